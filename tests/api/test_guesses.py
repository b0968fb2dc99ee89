"""A wrong guess raises, and the spelling that its error gives works."""

import inspect
import re
import runpy

import numpy as np
import pytest
from isolation import run_python
from numpy.testing import assert_allclose
from pages import DOCS, ROOT, read

import fastact as fa
from fastact._functions import DECLARATIONS
from fastact._functions.guesses import KEYWORDS, NAMES

X = np.linspace(-2, 3, 16).reshape(4, 4)
PATHS = [
    name if method == "__call__" else f"{name}.{method}"
    for name, declaration in DECLARATIONS.items()
    for method in declaration.methods
]


def run(code):
    names = {key: X.copy() for key in ("x", "y", "g", "gate", "up", "logits", "additive")}
    names |= {"fa": fa, "mask": X > 0, "targets": X > 0, "labels": np.arange(4), "w": X[3]}
    names |= {"k": 1, "t": 2, "a": 0.5, "b": X, "e": 0.1, "m": 4, "n": 4, "low": 0, "high": 1}
    names["formula"] = lambda x: x * x
    if code.startswith("fa.glu.backward"):
        names["g"] = X[:, :2].copy()
    if code.startswith("fa.logsumexp.backward"):
        names["g"] = X[0].copy()
    if code.startswith("fa.logaddexp"):
        names["a"] = X.copy()
    return eval(code, names)


def call(path, extra=""):
    parameters = inspect.signature(run(f"fa.{path}")).parameters.values()
    needed = [f"{p.name}={p.name}" for p in parameters if p.default is p.empty or p.name == "x"]
    return f"fa.{path}({', '.join([*needed, extra])})"


def complaint(code, kind=TypeError):
    with pytest.raises(kind) as error:
        run(code)
    return str(error.value)


@pytest.mark.parametrize("entry", NAMES, ids=lambda entry: entry.guesses.split()[0])
def test_a_name_gets_a_spelling_that_runs(entry):
    for guess in entry.guesses.split():
        assert f"Write {entry.right}." in complaint(f"fa.{guess}", AttributeError)
    run(entry.right)


@pytest.mark.parametrize(
    ("guess", "right"),
    [("hardswish", "hard_swish"), ("LayerNorm", "layer_norm"), ("gelu_new", "gelu_tanh")],
)
def test_another_spelling_of_a_name_gets_ours(guess, right):
    assert complaint(f"fa.{guess}", AttributeError).endswith(f"Write fa.{right}.")


def test_a_name_with_bound_parameters_goes_through_get():
    assert complaint("fa.quick_gelu", AttributeError).endswith("Write fa.get('quick_gelu').")


@pytest.mark.parametrize("entry", KEYWORDS, ids=lambda entry: entry.guesses.split()[0])
def test_whatever_is_offered_for_a_keyword_runs(entry):
    for guess in entry.guesses.split():
        wrong, helped = f"{guess}={entry.value}", set()
        for path in PATHS:
            if guess in inspect.signature(run(f"fa.{path}")).parameters:
                continue
            message = complaint(call(path, wrong))
            if offer := re.search(rf"For {re.escape(wrong)}, write (.+?)\.(?: |$)", message):
                right = offer[1].replace("nothing", "")
                run(call(right[3:]) if right.startswith("fa.") else call(path, right))
                helped.add(path)
        assert helped and helped >= set(entry.functions.split())


def test_temperature_divides():
    right = re.search(r"write (.+)\.", complaint("fa.softmax(x, temperature=t)"))[1]
    assert_allclose(run(f"fa.softmax(x, {right})"), fa.softmax(X / 2))


@pytest.mark.parametrize(
    "code",
    [
        "fa.relu(x, dim=1)",
        "fa.relu(x, mask=mask)",
        "fa.silu(x, approximate='tanh')",
        "fa.sparsemax(x, temperature=2)",
        "fa.logsumexp(x, inplace=True)",
        "fa.glu(x, inplace=True)",
        "fa.activation(lambda x, scale=1: x * scale)(x, temperature=2)",
        "fa.activation(lambda x, scale=1: x * scale).grad2(x, temperature=2)",
        "fa.gelu(x, 1)",
    ],
)
def test_nothing_is_offered_that_does_not_apply(code):
    assert "write" not in complaint(code).lower()


@pytest.mark.parametrize("path", [path for path in PATHS if ".backward" in path])
def test_backward_by_position_gets_its_keywords(path):
    run("fa." + re.search(r"Write (.+)\.$", complaint(f"fa.{path}(g, x)"))[1])


def test_a_padding_label_gets_ignore_index(api):
    labels = [0, 1, -100, 2]
    with pytest.raises(ValueError, match="write ignore_index=-100"):
        api.softmax_cross_entropy(X, labels)
    assert api.softmax_cross_entropy(X, labels, ignore_index=-100)[2] == 0
    for wrong, ignored in ((labels, 0), ([0, 1, 4, 2], None)):
        with pytest.raises(ValueError, match=r"for 4 classes$"):
            api.softmax_cross_entropy(X, wrong, ignore_index=ignored)


def test_only_an_error_loads_the_table():
    code = """
import sys, fastact as fa
fa.softmax_cross_entropy([[1.0, 2.0]], [0], axis=1), hasattr(fa, "__wrapped__")
assert "fastact._functions.guesses" not in sys.modules
fa.expit
"""
    assert run_python(code, check=False).stderr.endswith("Write fa.sigmoid(x).\n")


@pytest.mark.skipif(not DOCS.is_dir(), reason="the manual is not here")
def test_the_page_is_current():
    page = runpy.run_path(str(ROOT / "tools/write_guesses.py"))["page"]()
    assert read(DOCS / "coming-from.md") == page, "run make generated"
