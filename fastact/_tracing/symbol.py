"""What a traced function is given in place of arrays. Each operation on one adds to a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .graph import CONDITIONS, Graph

MOST_STEPS = 10_000


def _scalar(value: Any) -> Any:
    """NumPy hands over the scalar in `np.float32(0) < x` as an array."""
    return value[()] if type(value) is np.ndarray and not value.ndim else value


class Trace(Graph):
    """A graph that a user's code adds to."""

    def __init__(self, arity: int, limit: float = MOST_STEPS) -> None:
        super().__init__(arity)
        self.steps_left = limit

    def count(self, steps: int = 1) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise ValueError(f"the formula has more than {MOST_STEPS:,} steps")

    def is_condition(self, value: Any) -> bool:
        if isinstance(value, Symbol):
            return self.nodes[self.node(value)].word in CONDITIONS
        return isinstance(_scalar(value), bool | np.bool_)

    def node(self, value: Any) -> int:
        if isinstance(value, Symbol):
            if value.trace is not self:
                raise TypeError("a value was kept from another trace; pass it as an argument")
            return value.node
        value = _scalar(value)
        if isinstance(value, int | float) or (
            isinstance(value, np.generic) and np.can_cast(value.dtype, np.longdouble)
        ):
            return self.constant(float(value))
        if isinstance(value, list | tuple) or bool(getattr(value, "shape", None)):
            raise TypeError(
                f"a traced function cannot use an outside {type(value).__name__}; "
                f"pass it as an argument"
            )
        raise TypeError(f"a traced function computes with real numbers, not {type(value).__name__}")

    def number(self, value: Any) -> int:
        """A condition counts as 0 or 1."""
        if isinstance(value, Symbol) and self.is_condition(value):
            return self.apply("where", value.node, self.constant(1.0), self.constant(0.0))
        return self.node(value)

    def condition(self, value: Any) -> int:
        """A number holds where it is not 0."""
        if isinstance(value, Symbol) and self.is_condition(value):
            return value.node
        return self.apply("invert", self.apply("equal", self.node(value), self.constant(0.0)))

    def word(self, name: str, *values: Any) -> Symbol:
        return Symbol(self, self.apply(name, *map(self.number, values)))

    def logical(self, name: str, *values: Any) -> Symbol:
        return Symbol(self, self.apply(name, *map(self.condition, values)))


def _bitwise(name: str) -> Callable[..., Symbol]:
    def apply(trace: Trace, *values: Any) -> Symbol:
        if not all(map(trace.is_condition, values)):
            raise TypeError("&, | and ~ take conditions, such as (x > 0) & (x < 1)")
        return trace.logical(name, *values)

    return apply


def _add(trace: Trace, a: Any, b: Any) -> Symbol:
    conditions = trace.is_condition(a) and trace.is_condition(b)  # NumPy adds booleans so
    return trace.logical("either", a, b) if conditions else trace.word("add", a, b)


def _multiply(trace: Trace, a: Any, b: Any) -> Symbol:
    conditions = trace.is_condition(a) and trace.is_condition(b)
    return trace.logical("both", a, b) if conditions else trace.word("multiply", a, b)


# Powers that a few roundings give.
_POWERS: dict[float | None, Callable[[Symbol], Any]] = {
    0: lambda x: Symbol(x.trace, x.trace.constant(1.0)),
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    4: lambda x: (x * x) * (x * x),
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / x / x,
    0.5: np.sqrt,
}


def _power(trace: Trace, base: Any, exponent: Any) -> Any:
    simple = _POWERS.get(trace.value_of(trace.number(exponent)))
    if simple:
        return simple(Symbol(trace, trace.number(base)))
    return trace.word("power", base, exponent)


def _where(trace: Trace, condition: Any, *branches: Any) -> Symbol:
    if len(branches) != 2:
        raise TypeError("a traced function's np.where needs a condition and two values")
    if all(map(trace.is_condition, branches)):
        otherwise = trace.logical("both", trace.logical("invert", condition), branches[1])
        return trace.logical("either", trace.logical("both", condition, branches[0]), otherwise)
    chosen = trace.apply("where", trace.condition(condition), *map(trace.number, branches))
    return Symbol(trace, chosen)


def _clip(
    trace: Trace, a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    for word, bound in ("maximum", a_min), ("maximum", min), ("minimum", a_max), ("minimum", max):
        a = a if bound is None else trace.word(word, a, bound)
    return a


_CLIP_KEYWORDS = ("a", "a_min", "a_max", "min", "max")


def _named(word: str) -> Callable[..., Symbol]:
    return lambda trace, *values: trace.word(word, *values)


_THEMSELVES = """subtract divide negative absolute sign square sqrt maximum minimum less less_equal
equal expm1 log log1p logaddexp sin cos arctan erf erfc ndtr"""

# By the names that NumPy's and SciPy's functions have.
_WORDS: dict[str, Callable[..., Any]] = {
    **{name: _named(name) for name in _THEMSELVES.split()},
    "add": _add,
    "multiply": _multiply,
    "power": _power,
    "positive": lambda trace, a: a,
    "fabs": _named("absolute"),
    "reciprocal": lambda trace, a: trace.word("divide", 1, a),
    "greater": lambda trace, a, b: trace.word("less", b, a),
    "greater_equal": lambda trace, a, b: trace.word("less_equal", b, a),
    "not_equal": lambda trace, a, b: trace.logical("invert", trace.word("equal", a, b)),
    "bitwise_and": _bitwise("both"),
    "bitwise_or": _bitwise("either"),
    "invert": _bitwise("invert"),
    "logical_and": lambda trace, a, b: trace.logical("both", a, b),
    "logical_or": lambda trace, a, b: trace.logical("either", a, b),
    "logical_not": lambda trace, a: trace.logical("invert", a),
    "exp": _named("exponential_value"),
    "tanh": _named("tanh_value"),
    "expit": _named("sigmoid_value"),
    "where": _where,
    "clip": _clip,
}


def unknown_word(name: str) -> TypeError:
    return TypeError(
        f"a traced function cannot use {name}; docs/formulas.md lists the words that it can"
    )


class Symbol(NDArrayOperatorsMixin):
    __slots__ = ("node", "trace")
    trace: Trace
    node: int
    # An outside Series or masked array then leaves the operator to us, and is refused by name.
    __pandas_priority__ = __array_priority__ = 10_000

    def __init__(self, trace: Trace, node: int) -> None:
        self.trace, self.node = trace, node

    def _say(self, name: str, values: Any, keywords: dict[str, Any]) -> Any:
        if name not in _WORDS:
            raise unknown_word(name)
        if extra := [key for key in keywords if name != "clip" or key not in _CLIP_KEYWORDS]:
            raise unknown_word(f"{name} with {', '.join(extra)}=")
        before = self.trace.steps_left
        result = _WORDS[name](self.trace, *values, **keywords)
        self.trace.count(self.trace.steps_left == before)
        return result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *values: Any, **keywords: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return self._say(name, values, keywords)

    def __array_function__(
        self, function: Any, types: Any, values: Any, keywords: dict[str, Any]
    ) -> Any:
        if function not in (np.where, np.clip):  # np.emath.sqrt, for one, only has a word's name
            raise unknown_word(f"{function.__module__}.{function.__name__}")
        return self._say(function.__name__, values, keywords)

    def _rebinding(self, other: Any) -> Any:
        """`x += 1` then means `x = x + 1`, as it does for a number."""
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = __iand__ = __ior__ = _rebinding

    def clip(self, *bounds: Any, **keywords: Any) -> Any:
        return self._say("clip", (self, *bounds), keywords)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a traced function runs once for all elements, so `if`, `and`, `or`, max and min "
            "cannot look at one; use np.where, &, |, np.maximum and np.minimum"
        )

    def __float__(self) -> NoReturn:
        raise unknown_word("float() or the math module")

    def __int__(self) -> NoReturn:
        raise unknown_word("int()")

    def __round__(self, *_: Any) -> NoReturn:
        raise unknown_word("round()")

    def __len__(self) -> NoReturn:
        raise unknown_word("len()")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise unknown_word("np.asarray, or a function that converts its argument to an array")

    def __getitem__(self, _: Any) -> NoReturn:
        raise unknown_word("indexing")

    def __getattr__(self, name: str) -> NoReturn:
        if hasattr(np.ndarray, name) and not name.startswith("_"):
            raise unknown_word(f".{name}")
        raise AttributeError(name)
