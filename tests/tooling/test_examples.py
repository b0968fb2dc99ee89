"""The examples give right results. The transformers run on tiny random weights."""

import importlib.util
import json
import re
import sys

import numpy as np
import pytest
from formulas import snake
from pages import ROOT

import fastact as fa
from fastact import reference

EXAMPLES = ROOT / "examples"
if not EXAMPLES.is_dir():
    pytest.skip("the examples are not here", allow_module_level=True)
pytest.importorskip("scipy")

WIDTH, HEADS, POSITIONS = 24, 3, 600


@pytest.fixture
def example():
    """An example, or a module of the benchmark that times them as whole models."""
    return lambda name: importlib.import_module(
        f"bench.{name}" if name.startswith("models.") else f"examples.{name}"
    )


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

    model = example("embeddings").Bert(*example("checkpoint").load(str(tmp_path))[:2])
    sentences = [[3, 1, 4, 1, 5], [9, 2], [6, 5, 3]]
    got = model.embed(sentences)
    np.testing.assert_allclose(got, [textbook(ids) for ids in sentences], atol=1e-5)
    model.ops = example("models.tuned_numpy").TunedNumPy()  # the comparison has no padding
    np.testing.assert_allclose(model.embed(sentences), got, atol=1e-5)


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

    model = example("generate").GPT2(*example("checkpoint").load(str(tmp_path))[:2])
    for start, end in [(0, 4), (4, 6), (6, 7)]:
        got = model.logits(ids[start:end], start)
        np.testing.assert_allclose(got, expected[end - 1], atol=1e-4)


def test_embeddings_finds_the_query_itself(run, bert, tmp_path):
    (tmp_path / "passages.txt").write_text("the ferry\nthe baker starts work\nsheep\n")
    options = "--passages", tmp_path / "passages.txt", "--query", "the baker starts work"
    printed = run("embeddings", "--model", tmp_path, *options)
    assert "1.00  the baker starts work" in printed


def test_generate(run, gpt2, tmp_path):
    printed = run("generate", "--model", tmp_path, "--prompt", "the ferry", "--tokens", 3)
    assert re.fullmatch(r"\.\.\.the ferry \[\S+ \S+ \S+ \]\n", printed)


@pytest.fixture(params=["fastact", "NumPy"])
def ops(request, example):
    return {
        "fastact": example("models.fastact_ops").FASTACT,
        "NumPy": example("models.tuned_numpy").TunedNumPy(training=True),
    }[request.param]


def torch_gpt_loss(torch, weights, windows):
    functional = torch.nn.functional

    def dense(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(x, name):
        return functional.layer_norm(x, [WIDTH], weights[f"{name}.weight"], weights[f"{name}.bias"])

    ids, labels = windows[:, :-1], windows[:, 1:]
    x = weights["symbols"][ids] + weights["positions"][: ids.shape[1]]
    for block in ("h.0", "h.1"):
        qkv = dense(norm(x, f"{block}.ln_1"), f"{block}.qkv").unflatten(2, (3, HEADS, -1))
        mixed = functional.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + dense(mixed.transpose(1, 2).flatten(2), f"{block}.mix")
        up = dense(norm(x, f"{block}.ln_2"), f"{block}.up")
        x = x + dense(functional.gelu(up, approximate="tanh"), f"{block}.down")
    return functional.cross_entropy(dense(norm(x, "ln_f"), "head").transpose(1, 2), labels)


def test_gpt_has_torchs_loss_and_gradients(example, ops, torch):
    rng = np.random.default_rng(0)
    model = example("gpt").GPT(symbols=11, layers=2, width=WIDTH, heads=HEADS, context=9)
    model.ops = ops
    model.state[0] = rng.normal(0, 0.4, model.state.shape[1])  # so that no bias is 0
    for _ in range(2):  # the second step finds the first's buffers
        windows = rng.integers(11, size=(3, 8))
        weights = {n: torch.tensor(w).double().requires_grad_() for n, w in model.weights.items()}
        loss = torch_gpt_loss(torch, weights, torch.tensor(windows))
        loss.backward()
        assert model.step(windows) == pytest.approx(loss.item(), rel=1e-5)
        for name, gradient in model.gradients.items():
            np.testing.assert_allclose(
                gradient, weights[name].grad.numpy(), atol=2e-6, err_msg=name
            )


def test_gpt_steps_as_adamw_does_and_decays_only_matrices(example, ops):
    model = example("gpt").GPT(symbols=11, layers=1, width=WIDTH, heads=HEADS, context=9)
    model.ops = ops
    expected = {name: value.astype(np.float64) for name, value in model.weights.items()}
    means, squares = dict.fromkeys(expected, 0), dict.fromkeys(expected, 0)
    for step in (1, 2, 3):
        model.step(np.random.default_rng(step).integers(11, size=(3, 8)), rate=0.01, decay=0.5)
        for name, g in model.gradients.items():
            means[name] = 0.9 * means[name] + 0.1 * g
            squares[name] = 0.99 * squares[name] + 0.01 * g**2
            mean, square = means[name] / (1 - 0.9**step), squares[name] / (1 - 0.99**step)
            decay = 0.5 * expected[name] * (g.ndim == 2)
            expected[name] -= 0.01 * (mean / (np.sqrt(square) + 1e-8) + decay)
            np.testing.assert_allclose(model.weights[name], expected[name], atol=1e-6, err_msg=name)


def test_gpt_learns_a_text_and_writes_it(run, tmp_path):
    (tmp_path / "text.txt").write_text("the ferry sails at noon. " * 20)
    sizes = "--layers", 1, "--width", 32, "--batch", 8, "--context", 12, "--steps", 200
    printed = run("gpt", "--text", tmp_path / "text.txt", *sizes)
    losses = [float(found) for found in re.findall(r"loss ([\d.]+)", printed)]
    assert losses[0] > 2.5 and losses[-1] < 0.3
    assert printed.count("the ferry sails at noon.") >= 5


def test_lstm_matches_torch(example, ops, torch):
    model, theirs = (
        example("models.lstm").LSTM(features=5, units=7, steps=6, batch=3),
        torch.nn.LSTM(5, 7),
    )
    model.ops = ops
    order = np.arange(28).reshape(4, 7)[[0, 1, 3, 2]].ravel()  # torch has the output gate last
    values = model.input_weight[:-1], model.state_weight, model.input_weight[-1], np.zeros(28)
    x = np.random.default_rng(0).standard_normal((6, 3, 5), np.float32)
    with torch.no_grad():
        for parameter, value in zip(theirs.parameters(), values, strict=True):
            parameter[:] = torch.tensor(value.T[order])
        expected = theirs(torch.tensor(x))[0].numpy()
    for _ in range(2):  # a call starts from no state
        np.testing.assert_allclose(model(x), expected, atol=1e-6)


@pytest.mark.parametrize("name, checkpoint", [("minilm", "bert"), ("distilgpt2", "gpt2")])
def test_the_comparison_prints_shares_and_ratios(run, request, tmp_path, name, checkpoint):
    pytest.importorskip("threadpoolctl")
    request.getfixturevalue(checkpoint)
    row = run("models.__main__", name, f"--{name}", tmp_path, "--seconds", 0).splitlines()[-1]
    shares = [float(found) for found in re.findall(r"(-?[\d.]+)%", row)]
    assert len(shares) == 3 and min(shares) > 0
    onnx = name == "minilm" and all(map(importlib.util.find_spec, ["onnx", "onnxruntime"]))
    assert len(re.findall(r"\d×", row)) == 2 + onnx


@pytest.mark.parametrize("other", [1.01, np.nan])
def test_a_disagreement_stops_the_comparison(example, other):
    with pytest.raises(SystemExit, match="other and one disagree"):
        example("models.timing").check({"one": np.ones(1), "other": np.array([other])})


def test_both_samplers_find_the_posterior_of_a_logistic_regression(example, run):
    linear = pytest.importorskip("sklearn.linear_model")
    hmc, rng = example("hmc"), np.random.default_rng(0)
    features = rng.standard_normal((400, 3))
    outcomes = 1.0 * (rng.logistic(size=400) < features @ [1, -0.5, 0])
    mode = linear.LogisticRegression(fit_intercept=False).fit(features, outcomes).coef_[0]
    plain, derived = (
        hmc.sample(each, features, outcomes, 8, 40)[0] for each in (hmc.by_hand, hmc.derived)
    )
    np.testing.assert_allclose(derived, plain, atol=1e-6)
    np.testing.assert_allclose(derived.mean(0), mode, atol=0.05)
    assert "differ by at most 0.0" in run("hmc", "--chains", 2, "--draws", 10)
