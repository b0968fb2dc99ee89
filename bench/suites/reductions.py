"""Formulas with reductions, each with its derivative by hand, in rows of several kinds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import prod
from typing import NamedTuple

from ..harness.row import Row, drawn
from ..harness.runner import Runner
from ..harness.source import definition, differentiated, translations
from ..libraries import COMPILERS
from .comparisons import Names, Tables, ours, with_first, with_peers
from .rows import IN_CACHE

_GROUPS = {"NumPy as written": ("numpy",), "JAX or torch.compile": COMPILERS}
_NORMAL, _COLUMN = ("3 * z", "entry"), ("1 + 0.1 * z", "column")
_OURS = {word: [f"fa.{word}({{0}})"] for word in ("sigmoid", "silu")} | {
    "log_softmax": ["fa.log_softmax({0}, {1})"]
}


class Rows(NamedTuple):
    label: str
    shape: tuple[int, ...]
    axis: int

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """By what an array has a number for."""
        along = [axis == self.axis for axis in range(len(self.shape))]
        pairs = list(zip(self.shape, along, strict=True))
        return {
            "entry": self.shape,
            "row": tuple(1 if is_along else n for n, is_along in pairs),
            "column": tuple(n if is_along else 1 for n, is_along in pairs),
            "all": (),
        }

    def spelled(self, text: str) -> str:
        """Of a formula whose `total`, `average` and `top` are those of each row."""
        others = tuple(axis for axis in range(len(self.shape)) if axis != self.axis)
        along, across = (f"axis={each}, keepdims=True" for each in (self.axis, others))
        words = {"total": "sum", "average": "mean", "top": "amax"}
        ways = {word: [f"{name}({{0}}, {along})"] for word, name in words.items()}
        ways["down"] = [f"sum({{0}}, {across})" if others else "{0}"]
        ways["log_softmax"] = [f"log_softmax({{0}}, {self.axis})"]
        return next(translations(text, ways))


def kinds_of_rows(size: int) -> list[Rows]:
    return [
        *(Rows(f"rows of {n:,}", (size // n, n), 1) for n in (16, 128, 1024)),
        Rows("first axis of 128", (128, size // 128), 0),
        Rows("everything", (size,), 0),
    ]


class Formula(NamedTuple):
    label: str
    value: str
    by_hand: str
    result: str = "entry"
    others: Mapping[str, tuple[str, str]] = {}  # than x: each one's values, and its kind of shape
    wrt: tuple[str, ...] = ("x",)

    def kinds(self, *gradients: str) -> dict[str, tuple[str, str]]:
        return {"x": _NORMAL, **self.others, **dict.fromkeys(gradients, ("z", self.result))}

    def inputs(self, rows: Rows, *gradients: str) -> dict[str, str]:
        return {
            name: drawn(values, ", ".join(map(str, rows.shapes[kind])))
            for name, (values, kind) in self.kinds(*gradients).items()
        }

    def row(self, rows: Rows, method: str, dtype: str) -> Row:
        value, names = rows.spelled(self.value), list(self.inputs(rows))
        setup = f"@fa.fuse\n{definition('fused', names, next(translations(value, _OURS)))}"
        label, texts, inputs = f"{self.label}, {rows.label}", [value], self.inputs(rows)
        call = f"fused({', '.join(names)}, out=out)"
        if method != "__call__":
            label, inputs = f"{label}, {method}", self.inputs(rows, "g")
            texts = [rows.spelled(self.by_hand), differentiated(value, self.wrt, "g")]
            setup += f"\ninto = dict(zip({self.wrt}, {'out' if len(self.wrt) > 1 else '[out]'}))"
            keywords = ", ".join(f"{name}={name}" for name in names)
            call = f"fused.{method}(g, {keywords}, out=into, wrt={self.wrt})"
        ways = {"fastact": [call], "numpy": texts[:1], **dict.fromkeys(COMPILERS, texts)}
        return Row(label, inputs, ways, texts[0], dtype, width=prod(rows.shape), setup=setup)


_FOCAL = "s = 2 * y - 1; q = sigmoid(s * x)"

FORMULAS = (
    Formula(
        "L2 normalisation",
        "x / sqrt(total(x * x))",
        "r = 1 / sqrt(total(x * x)); y = x * r; (g - y * total(g * y)) * r",
    ),
    Formula(
        "entropy of a softmax",
        "l = log_softmax(x); -total(exp(l) * l)",
        "l = log_softmax(x); p = exp(l); g * p * (total(p * l) - l)",
        "row",
    ),
    Formula(
        "KL of two softmaxes",
        "a = log_softmax(t); total(exp(a) * (a - log_softmax(x)))",
        "g * (exp(log_softmax(x)) - exp(log_softmax(t)))",
        "row",
        {"t": _NORMAL},
    ),
    Formula(  # Mamba 2
        "gated RMS norm",
        "z = x * silu(gate); z / sqrt(average(z * z) + 1e-6) * w",
        "s = sigmoid(gate); a = gate * s; z = x * a; r = 1 / sqrt(average(z * z) + 1e-6); "
        "n = z * r; h = g * w; d = (h - n * average(h * n)) * r; "
        "d * a, d * x * (s + a * (1 - s)), down(g * n)",
        others={"gate": _NORMAL, "w": _COLUMN},
        wrt=("x", "gate", "w"),
    ),
    Formula(
        "cosine similarity",
        "total(x * y) / sqrt(total(x * x) * total(y * y))",
        "a = total(x * x); b = total(y * y); r = g / sqrt(a * b); c = total(x * y) * r; "
        "y * r - x * (c / a), x * r - y * (c / b)",
        "row",
        {"y": _NORMAL},
        ("x", "y"),
    ),
    Formula(  # Sabour et al., 2017
        "capsule's squash",
        "s = total(x * x); s / (1 + s) * x / sqrt(s)",
        "s = total(x * x); k = sqrt(s) / (1 + s); "
        "g * k + x * (total(g * x) * k * (1 - s) / (s * (1 + s)))",
    ),
    Formula(  # Lin et al., 2017
        "mean focal loss",
        f"{_FOCAL}; average(-(1 - q) ** 2 * log(q))",
        f"{_FOCAL}; u = 1 - q; g / total(ones_like(x)) * s * u * u * (2 * q * log(q) - u)",
        "row",
        {"y": ("1.0 * (z > 0)", "entry")},
    ),
    Formula(
        "Student-t likelihood",
        "z = (y - x) / sigma; total(-2.5 * log1p(z * z / 4) - log(sigma))",
        "z = (y - x) / sigma; d = g * 5 * z / (4 + z * z) / sigma; d, sum(d * z - g / sigma)",
        "row",
        {"y": _NORMAL, "sigma": ("1.5 + 0 * z", "all")},
        ("x", "sigma"),
    ),
)

_LIKE_BUILT_INS = {
    "fa.softmax(x, {axis}, out=out)": Formula("softmax", "e = exp(x - top(x)); e / total(e)", ""),
    "fa.layer_norm(x, w, b, axis={axis}, out=out)": Formula(
        "layer_norm",
        "d = x - average(x); d / sqrt(average(d * d) + 1e-5) * w + b",
        "",
        others={"w": _COLUMN, "b": _COLUMN},
    ),
}


def rows_for(size: int, dtype: str) -> Iterator[Row]:
    for method in "__call__", "backward":
        for each in FORMULAS:
            yield from (each.row(rows, method, dtype) for rows in kinds_of_rows(size))


def reductions(
    runner: Runner, size: int = IN_CACHE, dtype: Names = ("float32",), threads: int = 1
) -> Tables:
    """8 formulas with reductions and their gradients, against NumPy and the compilers"""
    for name in dtype:
        title = f"Formulas with reductions, {size:,} {name}"
        yield from with_peers(runner, title, list(rows_for(size, name)), threads, groups=_GROUPS)


def reduction_costs(runner: Runner, size: int = IN_CACHE) -> Tables:
    """formulas over the built-ins that they spell, and `value_and_grad` over `backward`"""
    lines, kinds = {}, kinds_of_rows(size)
    for call, each in _LIKE_BUILT_INS.items():
        for rows in kinds:
            row = each.row(rows, "__call__", "float32")
            ways = {"fastact": [call.format(axis=rows.axis)]}
            lines[row.label] = [ours(Row(row.label, row.inputs, ways, width=row.width)), ours(row)]
    yield with_first(
        runner, "Formulas over the built-ins, one thread", ["built-in", "formula"], lines
    )

    methods = "backward", "value_and_grad"
    lines = {
        f"{each.label}, {kinds[1].label}": [
            ours(each.row(kinds[1], name, "float32")) for name in methods
        ]
        for each in FORMULAS
    }
    yield with_first(runner, "`value_and_grad` over `backward`, one thread", methods, lines)
