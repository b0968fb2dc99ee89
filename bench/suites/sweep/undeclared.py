"""The calls that no declaration describes: formulas, containers, scalars and calls inside Numba."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ...harness.row import Row, drawn
from ...harness.source import definition, translations
from ...libraries import NJIT
from .. import reductions
from ..comparisons import dimensions
from ..rows import in_domain
from .case import Case


class Formula(NamedTuple):
    arguments: str  # x is the data; w and v are like it; b is a parameter; k a Python number
    value: str
    gradients: str  # for the arrays, but for b without its sum


USERS_FORMULAS = {
    "TeLU": Formula(
        "x", "x * tanh(exp(x))", "e = exp(x); t = tanh(e); g * (t + x * e * (1 - t * t))"
    ),
    "soft-capping": Formula("x", "30 * tanh(x / 30)", "t = tanh(x / 30); g * (1 - t * t)"),
    "Huber loss": Formula(
        "x w",
        "d = x - w; a = abs(d); where(a < 1, 0.5 * d * d, a - 0.5)",
        "d = g * clip(x - w, -1, 1); d, -d",
    ),
    "biased gate": Formula(
        "x w b",
        "w * sigmoid(x + b)",
        "s = sigmoid(x + b); d = g * w * s * (1 - s); d, g * s, d",
    ),
    "affine": Formula("x b", "x * b + 1", "g * b, g * x"),
    "x ** k": Formula("x k", "x ** k", "g * k * x ** (k - 1)"),
    "x ** -0.5": Formula("x", "abs(x) ** -0.5", "-0.5 * g / (x * sqrt(abs(x)))"),
    "x ** w": Formula("x w", "abs(x) ** w", "a = abs(x); p = g * a ** w; p * w / x, p * log(a)"),
    "dropout": Formula("x w", "x * w * 1.25", "g * w * 1.25, g * x * 1.25"),
}
_WORDS = {"sigmoid": ["fa.sigmoid({0})"]}


def formula_row(name: str, case: Case) -> Row:
    """The case's function is "formula" or "formula.backward"."""
    formula, lengths = USERS_FORMULAS[name], case.lengths()
    operands = {
        "x": case.array("3 * z + sign(z) / 64", lengths),
        "w": case.array("z > 0", lengths, "bool") if case.boolean else case.array("z", lengths),
        "b": drawn("z", case.lengths(only=case.varying)) + ".copy()",
        "k": "2",
    }
    inputs = {each: operands[each] for each in formula.arguments.split()}
    setup = f"@fa.fuse\n{definition('fused', inputs, next(translations(formula.value, _WORDS)))}"
    given, text = ", ".join(f"{each}={each}" for each in inputs), formula.value
    call = f"out = fused({given}{', out=out' * ('out' in case.options)})"
    if case.method == "backward":
        wrt, text = [each for each in inputs if each != "k"], formula.gradients
        call = f"out = *fused.backward(g, {given}, wrt={wrt}).values(),"
        inputs["g"] = case.array("z", lengths)
        if "b" in inputs:
            head, _, terms = text.rpartition(", ")
            axes = tuple(axis for axis in range(len(case.shape)) if axis not in case.varying)
            text = f"{head}, ({terms}){f'.sum({axes})' * bool(axes)}.reshape(b.shape)"
    ways = {"fastact": [call], "numpy": [text], "torch": [text]}
    if (
        case.method == "backward"
        and name == "affine"
        and case.varying == (0,)
        and len(case.shape) == 2
    ):
        ways["numpy"].append("g * b, row_dots(g, x)[:, None]")
    return Row(f"{name}: {case}", inputs, ways, text, case.real, *case.items, setup)


def reduction_row(formula: reductions.Formula, case: Case) -> Row:
    """The case's function is "reduction" or "reduction.backward"."""
    rows, method = reductions.Rows("", case.shape, *case.axes), case.method
    row = formula.row(rows, method, case.real)
    names = list(formula.inputs(rows))
    kinds = formula.kinds(*["g"] * (method == "backward"))
    inputs = {
        name: case.array(values, ", ".join(map(str, rows.shapes[kind])))
        if kind == "entry"
        else row.inputs[name]
        for name, (values, kind) in kinds.items()
    }
    given = ", ".join(f"{name}={name}" for name in names)
    call = f"out = fused({given})"
    if method == "backward":
        call = f"out = *fused.backward(g, {given}, wrt={formula.wrt}).values(),"
    ways = {"fastact": [call], "numpy": [row.reference], "torch": [row.reference]}
    setup = row.setup.partition("\ninto")[0]
    return replace(
        row, label=f"{formula.label}: {case}", inputs=inputs, spellings=ways, setup=setup
    )


# NumPy's or SciPy's one ufunc for it, of a container c.
UFUNCS = {
    "tanh": "tanh(c)",
    "exponential": "exp(c)",
    "relu": "maximum(c, 0)",
    "sigmoid": "expit(c)",
    "logit": "logit(c)",
    "softplus": "logaddexp(c, 0)",
    "log_sigmoid": "log_expit(c)",
}
_IN_TORCH = {"tanh": "tanh(x)", "exponential": "exp(x)", "relu": "relu(x)", "sigmoid": "sigmoid(x)"}
_PANDAS, _TORCH = "__import__('pandas')", "__import__('torch')"
_FRAME, _NULLABLE = f"{_PANDAS}.DataFrame(x)", ".astype(x.dtype.name.title()).mask(hidden)"


class Container(NamedTuple):
    package: str
    ndim: int
    made: str  # from the array x, and `hidden`
    values: str = "{}"  # what np.asarray shows of its result, from that of x


CONTAINERS = {
    "masked array": Container("numpy", 2, "ma.MaskedArray(x, hidden)"),
    "tensor": Container("torch", 2, f"{_TORCH}.from_numpy(x)"),
    "Series": Container("pandas", 1, f"{_PANDAS}.Series(x)"),
    "DataFrame": Container("pandas", 2, _FRAME),
    "mixed DataFrame": Container(
        "pandas", 2, f"{_FRAME}.astype(dict.fromkeys(range(0, x.shape[1], 2), float64))"
    ),
    "nullable Series": Container(
        "pandas", 1, f"{_PANDAS}.Series(x){_NULLABLE}", "where(hidden, nan, {})"
    ),
    "nullable DataFrame": Container("pandas", 2, _FRAME + _NULLABLE, "where(hidden, nan, {})"),
    "DataArray": Container(
        "xarray", 2, "__import__('xarray').DataArray(x, {'row': arange(len(x))}, ('row', 'column'))"
    ),
    "polars Series": Container("polars", 1, "__import__('polars').Series(x)"),
}


def container_row(kind: str, case: Case) -> Row:
    container, lengths = CONTAINERS[kind], case.lengths()
    inputs = {
        "x": case.array(in_domain(case.name), lengths),
        "hidden": drawn("z > 1.25", lengths, dtype="bool"),
    }
    ways = {"fastact": [f"out = fa.{case.name}(c)"], "numpy": [f"out = {UFUNCS[case.name]}"]}
    if kind == "tensor" and case.name in _IN_TORCH:
        ways["torch"] = [_IN_TORCH[case.name]]
    label = f"{case.name} of a {kind}, {dimensions(case.shape)} {case.dtype}"
    reference = container.values.format(f"fa.{case.name}(x)")
    return Row(label, inputs, ways, reference, case.real, *case.items, spares={"c": container.made})


def scalar_row(name: str, number: str) -> Row:
    """The number is text, such as "0.3" or "float64(0.3)"."""
    ways = {"fastact": [f"out = fa.{name}(c)"], "numpy": [f"out = {UFUNCS[name]}"]}
    return Row(f"{name} of {number}", {"c": number}, ways, dtype="float64")


# A plain loop's body, for the row x[i]; and what it makes of a single element v.
_TOP_AND_SUM = """n, top = x.shape[1], x[i, 0]
for j in range(1, n): top = max(top, x[i, j])
total = top - top
for j in range(n):
    term = exp(x[i, j] - top)
    total += term
"""
ROW_LOOPS = {
    "softmax": f"{_TOP_AND_SUM}    out[i, j] = term\nfor j in range(n): out[i, j] /= total",
    "logsumexp": f"{_TOP_AND_SUM}out[i] = top + log(total)",
}
SCALAR_LOOPS = {
    "relu": "max(v, 0)",
    "sigmoid": "1 / (1 + exp(-v))",
    "tanh": "tanh(v)",
    "softplus": "max(v, 0) + log1p(exp(-abs(v)))",
    "gelu": "0.5 * v * (1 + erf(v * 0.7071067811865476))",
}


def numba_row(name: str, length: int, dtype: str) -> Row:
    """500 calls in a loop, on rows of this length, or on scalars if it is 0."""
    into_a_row = length and name != "logsumexp"
    call = "function(x[i], out=out[i])" if into_a_row else "out[i] = function(x[i])"
    if name in ROW_LOOPS:
        plain = ROW_LOOPS[name]
    elif length:
        plain = f"for j in range(x.shape[1]): v = x[i, j]; out[i, j] = {SCALAR_LOOPS[name]}"
    else:
        plain = f"v = x[i]; out[i] = {SCALAR_LOOPS[name]}"
    inputs = {"x": drawn(shape=f"batch, {length or ''}")}
    setup = f"from {NJIT.module} import compiled; loop = compiled({call!r}, fa.{name})"
    ways = {"fastact": ["loop(x, out)"], NJIT.name: [plain]}
    label = f"{name} in Numba, {f'rows of {length}' if length else 'scalars'}, {dtype}"
    return Row(label, inputs, ways, f"fa.{name}(x)", dtype, 500, length or 1, setup)
