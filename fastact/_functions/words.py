"""The words of formulas. A word's spelling, derivative and C step all follow from its entry here.

`code` is a C expression of the vectors a, b, c and d. The rules for derivatives are Python, in
which `f` has the words by name, y is the word's result, and da is the tangent of its operand a.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, IntEnum
from math import inf, nan, pi, sqrt
from typing import Any, NamedTuple

from .rules import Rule

MOST_STEPS, MOST_INPUTS, MOST_OUTSIDE_ARRAYS, MOST_RESULTS = 10_000, 20, 12, 8
SHORT_POWERS = frozenset((0, 1, 2, 3, 4, -1, -2, 0.5))  # exponents that need no logarithm

# These three move the running value: from any place, to a temporary one, and to an output.
MOVES = ("load", "save", "store")
# What lies beneath this word is work on numbers alone, which is done in float64.
NARROWED = "narrowed"


class Sign(IntEnum):
    """What is known of a value's sign, but for underflow. Each says more than the last."""

    ANY, NOT_NEGATIVE, POSITIVE = range(3)


class Family(Enum):
    """Words through which a pole's infinity may fail to reach the result."""

    PRODUCT, QUOTIENT, CHOICE = range(3)


class Pole(NamedTuple):
    """Where a word's slope is infinite. Near it, the word goes as this power of the distance."""

    at: float = 0.0
    operand: int = 0
    exponent: float | None = -1.0  # -1 stands for any infinite value, and None for operand b

    @property
    def is_root(self) -> bool:
        """Whether the word may be finite there."""
        return self.exponent is None or self.exponent > 0


class Word(NamedTuple):
    arity: int
    code: str = ""
    header: str | None = None  # the file of csrc/math in which an elementary function is written
    cost: int = 10  # roughly picoseconds per float32 element
    running: tuple[int, ...] = (0,)  # these operands may be in registers; the rest are in memory
    commutes: bool = False  # its first two operands

    numpy: tuple[str, ...] = ()  # the ufuncs that spell it
    scipy: tuple[str, ...] = ()  # those of scipy.special

    takes_conditions: int = 0  # so many operands are masks
    is_condition: bool = False
    of_booleans: str | None = None  # the word that NumPy means by it, if all are booleans
    keeps_booleans: tuple[int, ...] = ()  # it gives a boolean if these operands are booleans

    slopes: tuple[Rule, ...] = ()  # (f, y, *operands): the derivative by each operand
    tangent: Rule | None = None  # (f, y, *operands, *tangents), where the factors' order matters
    times_both: str | None = None  # a word for its product with two more, if it may overflow first
    smooth: bool = False  # it has every derivative wherever it is finite
    has_ties: bool = False  # it has a kink where a == b, or where its one operand is 0
    poles: tuple[Pole, ...] = ()
    ends_at_zero: bool = False  # it is finite at a = 0, and may be NaN below
    family: Family | None = None
    sign: Callable[..., Sign] = lambda *operands: Sign.ANY

    activation: str | None = None  # the built-in that it is a form of
    form: str = ""
    defaults: tuple[float, ...] = ()  # of that built-in's parameters


def positive(*operands: Sign) -> Sign:
    return Sign.POSITIVE


def not_negative(a: Sign, *others: Sign) -> Sign:
    return max(a, Sign.NOT_NEGATIVE)


def _as_first(a: Sign, *others: Sign) -> Sign:
    return a


def _of_sum(a: Sign, b: Sign) -> Sign:
    return max(a, b) if min(a, b) else Sign.ANY


def _constant(*slopes: float) -> tuple[Rule, ...]:
    return tuple(lambda *operands, slope=slope: slope for slope in slopes)


def _product(code: str, **more: Any) -> Word:
    slopes = lambda f, y, a, b: b, lambda f, y, a, b: a
    return Word(2, code, slopes=slopes, smooth=True, family=Family.PRODUCT, sign=min, **more)


def _quotient(code: str, **more: Any) -> Word:
    return Word(
        2, code, cost=80, running=(0, 1), smooth=True, family=Family.QUOTIENT, sign=min,
        # Steep terms stay apart until the divisor brings them down.
        tangent=lambda f, y, a, b, da, db: (da - db * y).merged(inf) / b,
        poles=(Pole(operand=1),), **more,
    )  # fmt: skip


def _extreme(code: str, shares: Rule, **more: Any) -> Word:
    def tangent(f: Any, y: Any, a: Any, b: Any, da: Any, db: Any) -> Any:
        return da.weighted(shares(f, a, b)) + db.weighted(shares(f, b, a))

    return Word(
        2, code, commutes=True, tangent=tangent, has_ties=True, family=Family.CHOICE, **more
    )


def _condition(arity: int, code: str, **more: Any) -> Word:
    return Word(arity, code, is_condition=True, **more)


def _elementary(code: str, header: str, cost: int = 250, **more: Any) -> Word:
    return Word(1, code, header, cost, **{"smooth": True, **more})


def _bell(rate: float, height: float) -> tuple[Rule]:
    return (lambda f, y, a: f.exp(a * a * -rate) * height,)


def _share(f: Any, a: Any, b: Any) -> Any:
    """e^a / (e^a + e^b). A finite tie must stay a - b, which the second derivative needs."""
    return f.sigmoid(f.where((a == b) & (abs(b) == inf), 0, a - b))


def _of_arctan(f: Any, y: Any, a: Any, da: Any) -> Any:
    """1 / (1 + a^2) in two factors, as that underflows before its product does."""
    size = f.where(abs(a) <= 1, 1, abs(a))
    small = f.where(abs(a) <= 1, a, 1 / size)
    return da * (1 / size / (1 + small * small)) * (1 / size)


def _lower_power(f: Any, y: Any, a: Any, b: Any, da: Any) -> Any:
    """da * a^(b - 1). For b < 0 that power underflows before the product does, so it is y / a."""
    if b.constant is not None:
        return da / a * y if b.constant < 0 else da * a ** (b.constant - 1)
    return da / f.where(b < 0, a, 1) * f.where(b < 0, y, a ** (b - 1))


def _of_power(f: Any, y: Any, a: Any, b: Any, da: Any, db: Any) -> Any:
    return (da and _lower_power(f, y, a, b, da) * b) + (db and (db * f.log(a)).times_steep(y))


def of_exponential(f: Any, y: Any, a: Any, da: Any) -> Any:
    return da.times_steep(y)


# fmt: off
ARITHMETIC = {
    "negative": Word(1, "-a", numpy=("negative",), slopes=_constant(-1), smooth=True),
    "absolute": Word(
        1, "magnitude(a)", numpy=("absolute", "fabs"), keeps_booleans=(0,),
        slopes=(lambda f, y, a: f.sign(a),), has_ties=True, sign=not_negative,
    ),
    "sign": Word(
        1, "vec_where_less(splat(0), magnitude(a), times_sign(splat(1), a), magnitude(a))",
        numpy=("sign",), slopes=_constant(0),
    ),
    "square": Word(
        1, "a * a", numpy=("square",), smooth=True, sign=not_negative,
        tangent=lambda f, y, a, da: da * a * 2 if da.can_double else da * (a + a),
    ),
    "sqrt": Word(
        1, "vec_sqrt(a)", cost=100, numpy=("sqrt",), slopes=(lambda f, y, a: 0.5 / abs(y),),
        poles=(Pole(exponent=0.5),), ends_at_zero=True, sign=_as_first,
    ),
    "add": Word(
        2, "a + b", commutes=True, numpy=("add",), of_booleans="either",
        slopes=_constant(1, 1), smooth=True, sign=_of_sum,
    ),
    "subtract": Word(
        2, "a - b", running=(0, 1), numpy=("subtract",), slopes=_constant(1, -1), smooth=True,
    ),
    "multiply": _product("a * b", commutes=True, numpy=("multiply",), of_booleans="both"),
    "divide": _quotient("a / b", numpy=("divide",)),
    "maximum": _extreme(
        "keep_nan(b, vec_max(b, a))", lambda f, a, b: f.share_of_maximum(a, b),
        numpy=("maximum",), of_booleans="either", sign=max,
    ),
    "minimum": _extreme(
        "keep_nan(b, vec_min(b, a))", lambda f, a, b: f.share_of_maximum(b, a),
        numpy=("minimum",), of_booleans="both", sign=min,
    ),

    # A condition is a mask, held as a vector.
    "less": _condition(2, "a < b", running=(0, 1), numpy=("less",)),
    "less_equal": _condition(2, "a <= b", running=(0, 1), numpy=("less_equal",)),
    "equal": _condition(2, "a == b", commutes=True, numpy=("equal",)),
    "both": _condition(
        2, "(mask)a & (mask)b", commutes=True, takes_conditions=2,
        numpy=("logical_and", "bitwise_and"),
    ),
    "either": _condition(
        2, "(mask)a | (mask)b", commutes=True, takes_conditions=2,
        numpy=("logical_or", "bitwise_or"),
    ),
    "invert": _condition(1, "~(mask)a", takes_conditions=1, numpy=("logical_not", "invert")),
    "where": Word(
        3, "vec_where((mask)a, b, c)", running=(0, 1, 2), takes_conditions=1,
        keeps_booleans=(1, 2), tangent=lambda f, y, a, b, c, da, db, dc: db.where(a, dc),
        family=Family.CHOICE, sign=lambda a, b, c: min(b, c),
    ),

    # Only derivatives use these. csrc/math/products.h says what each does with 0 and infinity.
    "chain": _product("product_or_zero(a, b)", commutes=True),
    "weighted": _product("weighted(a, b)", running=(0, 1)),
    "quotient": _quotient("quotient_or_zero(a, b)"),
    "share_of_maximum": Word(2, "share_of_maximum(a, b)", running=(0, 1), slopes=_constant(0, 0)),
    "times_both": Word(
        3, "times_both(a, b, c)", cost=30,
        slopes=(
            lambda f, y, a, b, c: b * c, lambda f, y, a, b, c: a * c, lambda f, y, a, b, c: a * b,
        ),
    ),
    NARROWED: Word(
        1, running=(), tangent=lambda f, y, a, da: da.through(f.narrowed),
        smooth=True, sign=_as_first,
    ),

    # The planner makes these of two steps. Each step rounds, as in NumPy, unless they are fused.
    "multiply_add": Word(3, "a * b + c", running=(0, 2), commutes=True),
    "multiply_subtract": Word(3, "a * b - c", running=(0, 2), commutes=True),
    "subtract_product": Word(3, "c - a * b", running=(0, 2), commutes=True),
    "fused_multiply_add": Word(3, "mul_add(a, b, c)", running=(0, 2), commutes=True),
    "fused_multiply_subtract": Word(3, "mul_add(a, b, -c)", running=(0, 2), commutes=True),
    "fused_subtract_product": Word(3, "mul_add(-a, b, c)", running=(0, 2), commutes=True),
    "where_less": Word(4, "vec_where_less(a, b, c, d)", cost=20, running=(0, 1, 2, 3)),
    "where_less_equal": Word(4, "vec_where_less_equal(a, b, c, d)", cost=20, running=(0, 1, 2, 3)),
    "at_least": Word(2, "vec_max(b, a)"),  # b is a number, and not NaN
    "at_most": Word(2, "vec_min(b, a)"),
}

ELEMENTARY = {
    "exp": _elementary(
        "gradual_exp(a)", "exp.h", 90, numpy=("exp",),
        tangent=of_exponential, times_both="exponential_grad_times_both", sign=positive,
    ),
    "expm1": _elementary(
        "whole_expm1(a)", "expm1.h", numpy=("expm1",),
        tangent=lambda f, y, a, da: da.times_steep(f.exp(a)),
    ),
    "log": _elementary(
        "whole_log(a)", "logarithm.h", numpy=("log",),
        tangent=lambda f, y, a, da: da / f.where(a < 0, nan, abs(a)), poles=(Pole(),),
    ),
    "log1p": _elementary(
        "whole_log1p(a)", "logarithm.h", numpy=("log1p",),
        slopes=(lambda f, y, a: f.where(a < -1, nan, 1 / (1 + a)),), poles=(Pole(-1.0),),
    ),
    "sin": _elementary(
        "sine(a)", "trigonometry.h", numpy=("sin",), slopes=(lambda f, y, a: f.cos(a),),
    ),
    "cos": _elementary(
        "cosine(a)", "trigonometry.h", numpy=("cos",), slopes=(lambda f, y, a: -f.sin(a),),
    ),
    "arctan": _elementary("arctangent(a)", "trigonometry.h", numpy=("arctan",), tangent=_of_arctan),
    "erf": _elementary(
        "error_function(a)", "erf.h", 350, scipy=("erf",), slopes=_bell(1, 2 / sqrt(pi)),
    ),
    "erfc": _elementary(
        "complementary_error_function(a)", "erf.h", 350, scipy=("erfc",),
        slopes=_bell(1, -2 / sqrt(pi)), sign=positive,
    ),
    "ndtr": _elementary(
        "normal_cdf(a)", "erf.h", 350, scipy=("ndtr",),
        slopes=_bell(0.5, 1 / sqrt(2 * pi)), sign=positive,
    ),
    "logaddexp": Word(
        2, "log_add_exp(a, b)", "log_add_exp.h", 400, commutes=True, numpy=("logaddexp",),
        slopes=(lambda f, y, a, b: _share(f, a, b), lambda f, y, a, b: _share(f, b, a)),
        smooth=True,
    ),
    "power": Word(
        2, "power(a, b)", "power.h", 900, running=(0, 1), numpy=("power",), tangent=_of_power,
        poles=(Pole(exponent=None),), ends_at_zero=True, sign=_as_first,
    ),
}
# fmt: on

# NumPy's ufuncs that are written in the others.
COMPOSED: dict[str, Rule] = {
    "positive": lambda f, a: a,
    "reciprocal": lambda f, a: f.divide(1, a),
    "greater": lambda f, a, b: f.less(b, a),
    "greater_equal": lambda f, a, b: f.less_equal(b, a),
    "not_equal": lambda f, a, b: f.invert(f.equal(a, b)),
    "logical_xor": lambda f, a, b: f.not_equal(f.logical_not(a), f.logical_not(b)),
    "bitwise_xor": lambda f, a, b: f.logical_xor(a, b),
}
ONLY_OF_BOOLEANS = ("bitwise_and", "bitwise_or", "bitwise_xor", "invert")
