"""The examples give right results. The transformers run on tiny random weights."""

import importlib
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from formulas import snake

import fastact as fa
from fastact import reference

EXAMPLES = Path(__file__).parent.parent / "examples"
if not EXAMPLES.is_dir():
    pytest.skip("the examples are not here", allow_module_level=True)
pytest.importorskip("scipy")

WIDTH, HEADS, POSITIONS = 24, 3, 600


@pytest.fixture
def example():
    return lambda name: importlib.import_module(f"examples.{name}")


@pytest.fixture
def run(example, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        example(name).main()
        return capsys.readouterr().out

    return run


@pytest.fixture
def run_digits(run, tmp_path):
    pytest.importorskip("sklearn")
    pytest.importorskip("matplotlib")
    with pytest.importorskip("threadpoolctl").threadpool_limits():  # undoes the example's limit
        yield lambda *arguments: run("digits", *arguments, "--pictures", tmp_path)


def test_digits_are_learnt(run_digits, tmp_path):
    printed = run_digits("relu", "srelu", "snake", "hardswish", "--epochs", 15)
    accuracies = [float(found) for found in re.findall(r"([\d.]+)% +[\d.]+ s", printed)]
    assert len(accuracies) == 7 and min(accuracies) >= 95  # hardswish has no plain twin
    assert fa.info()["isa"] in printed
    assert {path.name for path in tmp_path.iterdir()} == {"learning.png", "depth.png"}


def test_digits_suggests_a_name(run_digits, capsys):
    with pytest.raises(SystemExit):
        run_digits("gleu")
    assert "gelu" in capsys.readouterr().err


def test_plain_twins_give_the_same_gradients(example):
    plain, mlp = example("plain_numpy"), example("mlp")
    rng = np.random.default_rng(0)
    images, labels = rng.standard_normal((20, 6), np.float32), rng.integers(3, size=20)
    learnt = {
        "snake": {"alpha": 0.5},
        "prelu": {"alpha": 0.25},
        "srelu": {"t_left": -1, "a_left": 0.1, "t_right": 1, "a_right": 0.5},
    }
    for name, twin in plain.ACTIVATIONS.items():
        (loss, ours), (plain_loss, theirs) = (
            mlp.MLP([6, 8, 8, 3], *functions, learnt.get(name, {})).gradients(images, labels)
            for functions in [
                (snake if name == "snake" else fa.get(name), fa.softmax_cross_entropy),
                (twin, plain.softmax_cross_entropy),
            ]
        )
        assert loss == pytest.approx(plain_loss, rel=1e-5)
        for (_, got), (_, expected) in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-5, err_msg=name)


def save_model(folder, config, tables, layers):
    """Write a checkpoint with a tokenizer of the story's words; `layers` get a bias as well."""
    pytest.importorskip("tokenizers", minversion="1")
    save_file = pytest.importorskip("safetensors.numpy").save_file
    words = sorted(set(re.findall(r"\w+", (EXAMPLES / "story.txt").read_text())))
    vocabulary = {word: index for index, word in enumerate(["[UNK]", *words])}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"model": model}))
    (folder / "config.json").write_text(json.dumps(config))

    shapes = {f"{name}.weight": (rows or len(vocabulary), WIDTH) for name, rows in tables.items()}
    for name, (shape, outputs) in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": (outputs,)}
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    return {name: value.astype(np.float64) for name, value in weights.items()}


@pytest.fixture
def bert(tmp_path):
    config = {"num_attention_heads": HEADS, "num_hidden_layers": 1, "layer_norm_eps": 1e-5}
    config |= {"hidden_act": "gelu", "max_position_embeddings": POSITIONS}
    tables = {"word": None, "position": POSITIONS, "token_type": 2}
    square, norm = ((WIDTH, WIDTH), WIDTH), ((WIDTH,), WIDTH)
    layers = {f"attention.self.{name}": square for name in ("query", "key", "value")}
    layers |= {"attention.output.dense": square, "attention.output.LayerNorm": norm}
    layers |= {"intermediate.dense": ((40, WIDTH), 40), "output.dense": ((WIDTH, 40), WIDTH)}
    layers |= {"output.LayerNorm": norm}
    return save_model(
        tmp_path,
        config,
        {f"embeddings.{name}_embeddings": rows for name, rows in tables.items()},
        {f"encoder.layer.0.{name}": value for name, value in layers.items()}
        | {"embeddings.LayerNorm": norm},
    )


@pytest.fixture
def gpt2(tmp_path):
    config = {"n_head": HEADS, "n_layer": 2, "n_embd": WIDTH, "n_positions": POSITIONS}
    config |= {"layer_norm_epsilon": 1e-5, "activation_function": "gelu_new"}
    shapes = {"ln_1": (WIDTH,), "attn.c_attn": (WIDTH, 3 * WIDTH), "attn.c_proj": (WIDTH, WIDTH)}
    shapes |= {"ln_2": (WIDTH,), "mlp.c_fc": (WIDTH, 40), "mlp.c_proj": (40, WIDTH)}
    layers = {f"h.{n}.{name}": (shape, shape[-1]) for n in (0, 1) for name, shape in shapes.items()}
    layers["ln_f"] = ((WIDTH,), WIDTH)
    return save_model(tmp_path, config, {"wte": None, "wpe": POSITIONS}, layers)


def layer_norm(x, weights, name):
    normed = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    return normed * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def attention(q, k, v, where=None):
    heads = zip(*(np.split(part, HEADS, 1) for part in (q, k, v)), strict=True)
    scale = (WIDTH / HEADS) ** -0.5
    return np.hstack([reference.softmax(scale * q @ k.T, where=where) @ v for q, k, v in heads])


def test_embeddings_match_a_textbook_bert_without_padding(example, bert, tmp_path):
    def dense(x, name):
        name = f"encoder.layer.0.{name}"
        return x @ bert[f"{name}.weight"].T + bert[f"{name}.bias"]

    def textbook(ids):
        rows = {"word": ids, "position": range(len(ids)), "token_type": 0}
        x = sum(bert[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items())
        x = layer_norm(x, bert, "embeddings.LayerNorm")
        mixed = attention(*(dense(x, f"attention.self.{n}") for n in ("query", "key", "value")))
        x = x + dense(mixed, "attention.output.dense")
        x = layer_norm(x, bert, "encoder.layer.0.attention.output.LayerNorm")
        x = x + dense(reference.gelu(dense(x, "intermediate.dense")), "output.dense")
        pooled = layer_norm(x, bert, "encoder.layer.0.output.LayerNorm").mean(0)
        return pooled / np.linalg.norm(pooled)

    transformer = example("transformer")
    model = example("embeddings").Bert(*transformer.load(str(tmp_path))[:2])
    sentences = [[3, 1, 4, 1, 5], [9, 2], [6, 5, 3]]
    got = model.embed(sentences, transformer.Kernels(fa.gelu, fa.softmax))
    np.testing.assert_allclose(got, [textbook(ids) for ids in sentences], atol=1e-5)


def test_cached_logits_match_a_textbook_gpt2(example, gpt2, tmp_path):
    def dense(x, name):
        return x @ gpt2[f"{name}.weight"] + gpt2[f"{name}.bias"]

    ids = [2, 7, 1, 8, 2, 8, 1]
    x = gpt2["wte.weight"][ids] + gpt2["wpe.weight"][: len(ids)]
    for block in ("h.0", "h.1"):
        qkv = dense(layer_norm(x, gpt2, f"{block}.ln_1"), f"{block}.attn.c_attn")
        mixed = attention(*np.split(qkv, 3, 1), where=np.tri(len(ids), dtype=bool))
        x = x + dense(mixed, f"{block}.attn.c_proj")
        hidden = dense(layer_norm(x, gpt2, f"{block}.ln_2"), f"{block}.mlp.c_fc")
        x = x + dense(reference.gelu_tanh(hidden), f"{block}.mlp.c_proj")
    expected = layer_norm(x, gpt2, "ln_f") @ gpt2["wte.weight"].T

    transformer = example("transformer")
    model = example("generate").GPT2(*transformer.load(str(tmp_path))[:2])
    for start, end in [(0, 4), (4, 6), (6, 7)]:
        got = model.logits(ids[start:end], start, transformer.Kernels(fa.gelu_tanh, fa.softmax))
        np.testing.assert_allclose(got, expected[end - 1], atol=1e-4)


def test_embeddings_finds_the_query_itself(run, bert, tmp_path):
    (tmp_path / "passages.txt").write_text("the ferry\nthe baker starts work\nsheep\n")
    options = "--passages", tmp_path / "passages.txt", "--query", "the baker starts work"
    printed = run("embeddings", "--model", tmp_path, "--repeats", 1, *options)
    assert printed.count("agrees to") == 2 and "1.00  the baker starts work" in printed


def test_generate(run, gpt2, tmp_path):
    printed = run("generate", "--model", tmp_path, "--repeats", 1, "--tokens", 3)
    assert "512 tokens" in printed and "agrees to" in printed


def test_a_disagreement_stops_the_race(example, gpt2):
    with pytest.raises(SystemExit, match="disagree"):
        example("transformer").race(np.atleast_1d, {"one": 1.0, "other": np.nan}, 1, 1e-3)
