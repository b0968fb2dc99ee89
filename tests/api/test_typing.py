"""What type checkers, editors and help() know."""

import doctest
import inspect
import json
import pydoc
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from pages import ROOT

import fastact
from fastact._functions import DECLARATIONS
from fastact._functions.activations import ACTIVATIONS, DESCRIPTIONS

RIGHT = """
from typing import assert_type
import numpy as np
from numpy.typing import NDArray
import fastact as fa

Single = NDArray[np.float32]

@fa.activation
def snake(x: Single, alpha: float = 1.0) -> Single:
    y: Single = x + np.sin(alpha * x)
    return y

@fa.fuse
def pair(a: Single, b: Single) -> tuple[Single, Single]:
    return a + b, a * b

def layer(act: fa.Activation, x: NDArray[np.float32]) -> bool:
    act.backward(x, y=act(x, out=x))
    return act.accepts_y

def program(x: NDArray[np.float32]) -> None:
    assert_type(fa.gelu(x), NDArray[np.float32])
    assert_type(fa.leaky_relu.grad(x, 0.2, out=x), NDArray[np.float32])
    fa.hard_tanh([1, 2], max_val=x)
    fa.elu.backward(x, y=x, alpha=2)
    dx, gradients = fa.prelu.backward_with_params(x, x=x, alpha=x)
    gradients["alpha"]
    layer(fa.relu, x), layer(fa.get("elu", alpha=2), x)
    fa.softmax.backward(x, y=fa.softmax(x, (0, 1), scale=2, causal=True))
    d_gate, d_up = fa.get_gated("silu").backward(x, gate=x, up=x)
    fa.reference.gelu(x), fa.info()["isa"].upper(), fa.ACTIVATIONS[0].upper()

    assert_type(fa.gelu.backward(x, x=x), Single)
    assert_type(fa.tanh.backward(1.0, y=x, out=x), Single)
    assert_type(fa.prelu.backward_with_params(x, x=x)[0], Single)
    assert_type(fa.get("elu")(x, 2), Single)
    assert_type(fa.get("elu").grad(x, alpha=2), Single)
    assert_type(fa.get("elu").backward(x, y=x), Single)
    assert_type(fa.softmax(x, where=x > 0), Single)
    assert_type(fa.log_softmax.backward(x, y=x, axis=None), Single)
    assert_type(fa.sparsemax(x, 0), Single)
    assert_type(fa.hardmax(x), Single)
    assert_type(fa.rms_norm(x, [1, 2], residual=x, residual_out=x), Single)
    assert_type(fa.glu.backward(fa.glu(x), x=x), Single)
    assert_type(fa.get_gated("silu")(x, x), Single)
    assert_type(fa.swiglu.backward(x, gate=x, up=x, out=(x, x)), tuple[Single, Single])
    assert_type(fa.logsumexp(x), Single | np.float32)
    assert_type(fa.softmax_cross_entropy(x, [0], grad_out=x), Single | np.float32)
    assert_type(fa.reference.softmax(x), Single)
    assert_type(fa.get(snake, alpha=2).grad(x), Single)
    assert_type(pair(x, b=2, out=(x, None)), tuple[Single, Single])
    pair.backward((x, None), a=x, b=2, wrt=["a"], out={"a": x})["a"]
    fa.gelu.backward(x.astype(np.float64), x=x), fa.gelu.name.upper(), fa.elu.params["alpha"]
"""

WRONG = [
    "fa.gleu(x)",
    "fa.expit(x)",
    "fa.reference.gleu(x)",
    "fa.gelu(x, 0.2)",
    "fa.gelu(x, alpha=0.2)",
    "fa.leaky_relu(x, slope=0.2)",
    "fa.leaky_relu.grad(x, slope=0.2)",
    "fa.leaky_relu(x, None)",
    "fa.relu(x, out=[0.0])",
    "fa.relu.gard(x)",
    "fa.tanh.backward(x, x)",
    "fa.tanh.backward(x)",
    "fa.tanh.backward(x, x=x, y=x)",
    "fa.gelu.backward(x, y=x)",
    "fa.gelu.backward_with_params(x, x=x)",
    "fa.prelu.backward_with_params(x, x=x, beta=1)",
    "fa.softmax(x, dim=1)",
    "fa.swiglu(x)",
    "fa.swiglu.backward(x, gate=x, up=x, out=x)",
    "fa.hardmax.backward(x, y=x)",
    "fa.sparsemax(x, (0, 1))",
    "fa.rms_norm(x, _present=x)",
    "fa.reference.gelu(x, 0.2)",
    "fa.activation(x)",
    "fa.get(pair)",
    "pair.grad(x, x)",
    "pair.backward((x, x), x, x)",
    "pair.backward((x, x), a=x, b=x, out=x)",
]
MIXED = RIGHT + "".join(f"    {line}\n" for line in WRONG)


@pytest.mark.skipif(not (ROOT / "tools").is_dir(), reason="the tools are not here")
def test_the_stubs_are_current():
    for path, text in runpy.run_path(str(ROOT / "tools/write_stubs.py"))["stubs"]().items():
        assert path.read_text(encoding="utf-8") == text, "run python -m tools.write_stubs"


def run_mypy(source, folder):
    pytest.importorskip("mypy")
    program = folder / "program.py"
    program.write_text(source)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", program]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_mypy_accepts_a_right_program_and_rejects_each_wrong_call(tmp_path):
    report, lines = run_mypy(MIXED, tmp_path).stdout, MIXED.splitlines()
    rejected = {lines[int(n) - 1].strip() for n in re.findall(r"program\.py:(\d+): error", report)}
    assert rejected == set(WRONG), report


def kept_types():
    """A program that asserts the result's type for every method of every function."""
    lines = ["from typing import assert_type", "import numpy as np", "import fastact as fa"]
    lines.append("from numpy.typing import NDArray")
    for dtype in ("float32", "float64"):
        array = f"NDArray[np.{dtype}]"
        lines.append(f"def of_{dtype}(x: {array}) -> None:")
        for name, declaration in DECLARATIONS.items():
            for method in declaration.methods:
                path = name if method == "__call__" else f"{name}.{method}"
                parameters = inspect.signature(eval(f"fastact.{path}")).parameters.values()
                given = [p.name for p in parameters if p.default is p.empty or p.name == "x"]
                call, kind = f"fa.{path}({', '.join(f'{key}=x' for key in given)})", array
                if path == "logsumexp" or path == "softmax_cross_entropy":
                    kind = f"{array} | np.{dtype}"  # one row gives a scalar
                elif method == "backward_with_params":
                    call += "[0]"
                elif method == "backward" and "gate" in given:
                    kind = f"tuple[{array}, {array}]"
                lines.append(f"    assert_type({call}, {kind})")
    return "\n".join(lines) + "\n"


def test_mypy_sees_every_result_keep_its_type(tmp_path):
    done = run_mypy(kept_types(), tmp_path)
    assert done.returncode == 0, done.stdout


def test_pyright_agrees(tmp_path):
    if not shutil.which("basedpyright"):
        pytest.skip("needs basedpyright")
    program = tmp_path / "program.py"
    program.write_text(kept_types() + MIXED)
    settings = {"typeCheckingMode": "standard", "extraPaths": [str(ROOT)]}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(settings))
    command = ["basedpyright", "--outputjson", "--pythonpath", sys.executable]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    lines = program.read_text().splitlines()
    errors = [e for e in json.loads(report)["generalDiagnostics"] if e["severity"] == "error"]
    assert {lines[e["range"]["start"]["line"]].strip() for e in errors} == set(WRONG), report


def shown_by_help(function):
    return pydoc.render_doc(function, renderer=pydoc.plaintext)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_help_gives_the_formula_range_and_parameters(name):
    entry, text = DESCRIPTIONS[name], shown_by_help(getattr(fastact, name))
    assert f"Formula: {entry.formula}" in text
    assert f"Range:   {entry.range}" in text
    assert all(f"{parameter.name} : " in text for parameter in entry.parameters)


@pytest.mark.parametrize("name", DECLARATIONS)
def test_help_describes_each_argument_of_each_method(api, name):
    for method in DECLARATIONS[name].methods:
        function = getattr(api, name)
        function = function if method == "__call__" else getattr(function, method)
        text, parameters = shown_by_help(function), inspect.signature(function).parameters
        assert f"{function.__qualname__}(" in text
        assert re.findall(r"^ +(\w+) : .+\n +\S", text, re.MULTILINE) == list(parameters)
        assert not [key for key in parameters if key.startswith("_")]


def test_backward_needs_neither_x_nor_y_in_particular(api):
    signature = inspect.signature(api.get("elu", alpha=2).backward)
    assert str(signature) == "(g, *, x=None, y=None, out=None, alpha=2, where=None)"


@pytest.mark.parametrize("name", DECLARATIONS)
def test_help_gives_an_example_that_runs(name):
    examples = doctest.DocTestParser().get_examples(shown_by_help(getattr(fastact, name)))
    source = "".join(example.source for example in examples)
    assert f"fa.{name}(" in source
    exec(source, {})
