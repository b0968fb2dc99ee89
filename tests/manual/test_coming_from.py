"""What docs/coming-from.md says of other libraries is true of the ones installed."""

import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pages import DOCS, read

import fastact as fa

if not DOCS.is_dir():
    pytest.skip("the manual is not here", allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore")  # the other libraries' own

SECTIONS = dict(
    section.split("\n", 1) for section in read(DOCS / "coming-from.md").split("\n## ")[1:]
)
del SECTIONS["Wrong guesses"]  # test_guesses.py checks that one
EIGHTHS = np.arange(-64, 64, dtype=np.float32) / 8  # every kink is among them
OPERANDS = {
    "x": np.random.default_rng(0).permutation(EIGHTHS).reshape(8, 4, 4),
    "slopes": np.float32([0.1, 0.2, 0.3, 0.4]),
    "labels": np.arange(32, dtype=np.int64).reshape(8, 4) % 3,
    "mask": np.arange(128).reshape(8, 4, 4) % 3 > 0,
}
INFINITE_ROWS = np.float32([[-np.inf, -np.inf], [np.inf, 1]])

# Close enough for their float32, and too close for gelu to pass as gelu_tanh.
assert_close = partial(assert_allclose, rtol=1e-5, atol=5e-6)


def same_names(library):
    listed = re.search(r"by\s+these\s+names:(.*?)\n\n", SECTIONS[library], re.DOTALL)
    return re.findall(r"`(\w+)`", listed[1]) if listed else []


def rows(library):
    return re.findall(r"^\| `(.+?)` \| `(.+?)` \|", SECTIONS[library], re.MULTILINE)


def torch_library():
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    return SimpleNamespace(
        home=functional, names={"torch": torch, "F": functional}, array=torch.tensor
    )


def jax_library():
    jax = pytest.importorskip("jax")
    return SimpleNamespace(home=jax.nn, names={"jax": jax}, array=jax.numpy.asarray)


def keras_library():
    array = jax_library().array
    keras = pytest.importorskip("keras")
    return SimpleNamespace(home=keras.activations, names=vars(keras), array=array)


def scipy_library():
    special = pytest.importorskip("scipy.special")
    return SimpleNamespace(home=special, names={"special": special}, array=np.asarray)


def onnx_library():
    onnx = pytest.importorskip("onnx")
    evaluator = pytest.importorskip("onnx.reference").ReferenceEvaluator

    def run(operator, *arrays, **attributes):
        feeds = {f"input{i}": np.asarray(array) for i, array in enumerate(arrays)}
        node = onnx.helper.make_node(operator, feeds, ["y"], **attributes)
        inputs = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in feeds.items()
        ]
        outputs = [onnx.helper.make_empty_tensor_value_info("y")]
        graph = onnx.helper.make_graph([node], operator, inputs, outputs)
        return evaluator(onnx.helper.make_model(graph)).run(None, feeds)[0]

    operators = {schema.name: partial(run, schema.name) for schema in onnx.defs.get_all_schemas()}
    return SimpleNamespace(home=SimpleNamespace(**operators), names=operators, array=np.asarray)


LIBRARIES = {
    "torch": torch_library,
    "JAX": jax_library,
    "Keras": keras_library,
    "SciPy": scipy_library,
    "ONNX": onnx_library,
}


@pytest.fixture(autouse=True)
def keras_on_jax(monkeypatch, tmp_path):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))


def test_the_page_is_read():
    assert list(SECTIONS) == list(LIBRARIES)
    assert all(rows(library) for library in LIBRARIES)
    assert [library for library in LIBRARIES if not same_names(library)] == ["SciPy"]


@pytest.mark.parametrize(("library", "name"), [(k, n) for k in LIBRARIES for n in same_names(k)])
def test_same_name_same_function(library, name):
    peer = LIBRARIES[library]()
    assert_close(fa.get(name)(EIGHTHS), getattr(peer.home, name)(peer.array(EIGHTHS)))


@pytest.mark.parametrize(
    ("library", "theirs", "ours"), [(k, *row) for k in LIBRARIES for row in rows(k)]
)
def test_both_sides_of_a_row_agree(library, theirs, ours):
    peer = LIBRARIES[library]()
    operands = {name: peer.array(value) for name, value in OPERANDS.items()}
    expected = np.asarray(eval(theirs, {"np": np, **peer.names, **operands}))
    result = eval(ours, {"np": np, "fa": fa, **OPERANDS})
    assert result.shape == expected.shape
    assert_close(result, expected)


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_name_that_get_accepts_is_on_the_page(library):
    for name in dir(LIBRARIES[library]().home):
        try:
            fa.get(name)
        except ValueError:
            continue
        assert name != name.strip("_") or re.search(rf"[`.]{name}[`(]", SECTIONS[library]), name


def test_slopes_are_torchs_at_kinks_too(torch):
    for name in same_names("torch"):
        x = torch.tensor(EIGHTHS, requires_grad=True)
        getattr(torch.nn.functional, name)(x).sum().backward()
        assert_close(fa.get(name).grad(EIGHTHS), x.grad, err_msg=name)


def test_slopes_differ_from_jaxs_only_where_listed():
    jax = pytest.importorskip("jax")
    differences = {}
    for name in same_names("JAX"):
        x = EIGHTHS[EIGHTHS > 0] if name == "log1mexp" else EIGHTHS
        theirs = np.asarray(jax.jit(jax.vmap(jax.grad(getattr(jax.nn, name))))(x))
        differ = ~np.isclose(fa.get(name).grad(x), theirs, atol=1e-5)
        if differ.any():
            differences[name] = dict(zip(x[differ], theirs[differ], strict=True))
    assert differences == {
        "leaky_relu": {0: 1},
        "hard_tanh": {-1: 1, 1: 1},
        "sparse_sigmoid": {-1: 0.25, 1: 0.25},
    }


@pytest.mark.parametrize("library", ["torch", "JAX", "Keras", "SciPy"])
def test_infinite_rows_give_them_nan(library):
    peer = LIBRARIES[library]()
    assert np.isnan(np.asarray(peer.home.softmax(peer.array(INFINITE_ROWS), -1))).all()
    assert_array_equal(fa.softmax(INFINITE_ROWS), [[0, 0], [1, 0]])


def test_torchs_causal_mask_aligns_the_first_query(torch):
    weights = torch.nn.functional.scaled_dot_product_attention(
        torch.zeros(1, 2, 1), torch.zeros(1, 3, 1), torch.eye(3)[None], is_causal=True
    )
    assert_close(fa.softmax(np.zeros((1, 2, 3)), where=np.tri(2, 3, dtype=bool)), weights)
