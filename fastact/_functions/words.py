"""The words of formulas. A word's spelling, derivative and C step all follow from its entry here.

`code` is a C expression of the vectors a, b, c and d. The rules for derivatives are Python, in
which `f` has the words by name, y is the word's result, and da is the tangent of its operand a.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, IntEnum
from math import inf, log, nan, pi, sqrt
from typing import Any, NamedTuple

from .rules import Rule

MOST_STEPS, MOST_INPUTS, MOST_OUTSIDE_ARRAYS, MOST_RESULTS = 10_000, 20, 12, 8
MOST_REDUCTIONS, MOST_OPERANDS = 32, 64
# Exponents that need no logarithm.
SHORT_POWERS = frozenset((0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 1.5, -1.5, 2.5))

# What lies beneath this word is work on numbers alone, which is done in float64.
NARROWED = "narrowed"
SECOND = "second"  # the other result of a word that gives two
FALLBACK = "fallback"  # a, or where that is not finite b, which is then all that is computed again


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
    cost: int = 10  # picoseconds per float32 element, with AVX-512
    # These operands may be in registers. With none it is no step, and its value is that of a.
    running: tuple[int, ...] = (0,)
    # A quicker expression. It has the same bits, unless the risk passes the limit in a block.
    quick: str = ""
    risk: str = ""
    limit: str = ""
    plain: str = ""  # a word with the same results wherever its own are finite
    reduces: bool = False  # so it is no step either, but the end of a pass
    gives_two: bool = False
    is_second: bool = False  # of those
    commutes: bool = False  # its first two operands

    numpy: tuple[str, ...] = ()  # the ufuncs that spell it
    scipy: tuple[str, ...] = ()  # those of scipy.special

    takes_conditions: int = 0  # so many operands are masks
    is_condition: bool = False
    of_booleans: str | None = None  # the word that NumPy means by it, if all are booleans
    keeps_booleans: tuple[int, ...] = ()  # it gives a boolean if these operands are booleans

    slopes: tuple[Rule, ...] = ()  # (f, y, *operands): the derivative by each operand
    tangent: Rule | None = None  # (f, y, *operands, *tangents), where the factors' order matters
    is_factor: bool = False  # that rule only multiplies, after all
    times_both: str | None = None  # a word for its product with two more, if it may overflow first
    smooth: bool = False  # it has every derivative wherever it is finite
    jumps: bool = (
        False  # so its operands must have the bits in a derivative that they have in a value
    )
    has_ties: bool = False  # it has a kink where a == b, or where its one operand is 0
    poles: tuple[Pole, ...] = ()
    ends_at_zero: bool = False  # it is finite at a = 0, and may be NaN below
    family: Family | None = None
    sign: Callable[..., Sign] = lambda *operands: Sign.ANY

    activation: str | None = None  # the built-in that it is a form of
    form: str = ""
    defaults: tuple[float, ...] = ()  # of that built-in's parameters

    @property
    def is_alias(self) -> bool:
        return not (self.running or self.reduces or self.is_second)

    @property
    def is_tame(self) -> bool:
        """Whether its slopes are plain factors, which may come in any order."""
        return not self.poles and (self.is_factor or not self.tangent)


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
        2, code, cost=80, running=(0, 1), smooth=True, family=Family.QUOTIENT,
        sign=lambda a, b: a if b is Sign.POSITIVE else Sign.ANY,  # or b may be -0.0
        # Steep terms stay apart until the divisor brings them down.
        tangent=lambda f, y, a, b, da, db: (da - db * y).merged(inf) / b,
        poles=(Pole(operand=1),), **more,
    )  # fmt: skip


def _extreme(code: str, shares: Rule, **more: Any) -> Word:
    def tangent(f: Any, y: Any, a: Any, b: Any, da: Any, db: Any) -> Any:
        return da.weighted(shares(f, a, b)) + db.weighted(shares(f, b, a))

    return Word(
        2,
        code,
        commutes=True,
        tangent=tangent,
        is_factor=True,
        has_ties=True,
        family=Family.CHOICE,
        **more,
    )


def _condition(arity: int, code: str, **more: Any) -> Word:
    return Word(arity, code, is_condition=True, jumps=True, **more)


def _elementary(code: str, header: str, cost: int = 130, **more: Any) -> Word:
    return Word(1, code, header, cost, **{"smooth": True, **more})


def _logarithm(code: str, header: str, factor: float = 1, **more: Any) -> Word:
    def tangent(f: Any, y: Any, a: Any, da: Any) -> Any:
        return da / f.where(a < 0, nan, abs(a)) * factor

    return _elementary(code, header, tangent=tangent, poles=(Pole(),), **more)


def _wave(name: str, **more: Any) -> Word:
    more |= {"quick": f"{name}(a, false)", "risk": "magnitude(a)", "limit": "NEAR_ANGLE"}
    return _elementary(f"{name}(a, true)", "trigonometry.h", **more)


def _times_log(code: str, logarithm: Rule, pole: float, **more: Any) -> Word:
    def tangent(f: Any, y: Any, a: Any, b: Any, da: Any, db: Any) -> Any:
        return da * logarithm(f, b) + db * f.quotient(a, f.where(b < pole, nan, abs(b - pole)))

    return Word(2, code, "scaled_logs.h", 300, (0, 1), tangent=tangent, **more)


def _whole(code: str, *numpy: str) -> Word:
    return Word(1, code, "rounding.h", 20, numpy=numpy, slopes=_constant(0), jumps=True)


def _rounded_to(fraction_bits: int, least: str, largest: str) -> Word:
    code = f"nearest_of_type(a, {fraction_bits}, {least}, {largest})"
    return Word(1, code, "rounding.h", 30, slopes=_constant(1), jumps=True)


def _bell(rate: float, height: float) -> tuple[Rule]:
    return (lambda f, y, a: f.exp(a * a * -rate) * height,)


def _share(f: Any, a: Any, b: Any) -> Any:
    """e^a / (e^a + e^b). A finite tie must stay a - b, which the second derivative needs."""
    return f.sigmoid(f.where((a == b) & (abs(b) == inf), 0, a - b))


def _cosine(f: Any, leg: Any, hypotenuse: Any) -> Any:
    """0 at the tip, and the limit for an infinite leg."""
    return f.where(abs(leg) == inf, f.sign(leg), f.quotient(leg, hypotenuse))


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
        numpy=("sign",), slopes=_constant(0), jumps=True,
    ),
    "times_sign": Word(
        2, "times_sign(a, b)", running=(0, 1), jumps=True,
        slopes=(lambda f, y, a, b: f.times_sign(1, b), *_constant(0)),
    ),
    "floor": _whole("whole_below(a)", "floor"),
    "trunc": _whole("whole_towards_zero(a)", "trunc"),
    "rint": _whole("nearest_whole(a)", "rint"),
    "as_float32": _rounded_to(23, "FLT_MIN", "FLT_MAX"),
    "as_float16": _rounded_to(10, "0x1p-14", "65504"),
    "as_bfloat16": _rounded_to(7, "FLT_MIN", "0x1.fep127"),
    "stop_gradient": Word(1, running=(), slopes=_constant(0), smooth=True, sign=_as_first),
    "square": Word(
        1, "a * a", numpy=("square",), smooth=True, sign=not_negative, is_factor=True,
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
    "chain": _product("product_or_zero(a, b)", cost=20, plain="multiply", commutes=True),
    "weighted": _product("weighted(a, b)", cost=15, plain="multiply", running=(0, 1)),
    "quotient": _quotient("quotient_or_zero(a, b)", plain="divide"),
    "share_of_maximum": Word(
        2, "share_of_maximum(a, b)", cost=25, running=(0, 1), slopes=_constant(0, 0), jumps=True,
    ),
    "times_share": Word(  # c times that share, or NaN
        3, "vec_where_less(b, a, c, vec_where_less(a, b, splat(0), mul_add(c, 0.5, a - b)))",
        cost=25, running=(0, 1, 2),
        slopes=(*_constant(0, 0), lambda f, y, a, b, c: f.share_of_maximum(a, b)),
    ),
    "times_both": Word(
        3, "times_both(a, b, c)", cost=30,
        slopes=(
            lambda f, y, a, b, c: b * c, lambda f, y, a, b, c: a * c, lambda f, y, a, b, c: a * b,
        ),
    ),
    "gradient_scale": Word(1, "gradient_scale(a)", cost=50, jumps=True),
    "one_unless_scaled": Word(1, "one_unless_scaled(a)", cost=60, jumps=True),
    "unscaled_product": Word(3, "unscaled_product(a, b, c)", cost=130, commutes=True),
    FALLBACK: Word(
        2, "vec_where_less(magnitude(a), splat(INF), a, b)", running=(0, 1), slopes=_constant(0, 1),
    ),
    NARROWED: Word(
        1, running=(), tangent=lambda f, y, a, da: da.through(f.narrowed),
        smooth=True, sign=_as_first,
    ),
    # b ** c, whose value a is known in shorter words.
    "as_power": Word(
        3, running=(), smooth=True, sign=_as_first,
        tangent=lambda f, y, a, b, c, da, db, dc: da + (dc and (dc * f.log(b)).times_steep(y)),
    ),

    # a - b, where b is the row's maximum. It is 0 in place of NaN, as from two infinities.
    "below": Word(2, "vec_min(a - b, splat(0))", slopes=_constant(1, -1), smooth=True),
    "with_exp": Word(2, running=(), slopes=_constant(1, 0), smooth=True),  # a, and b is exp(a)
    "with_slope_of": Word(2, running=(), slopes=_constant(0, 1), sign=_as_first),
    **{
        f"{level}_{kind}": Word(1, running=(), reduces=True)
        for level in ("row", "total")
        for kind in ("sum", "max")
    },

    # The planner makes these of two steps. Each step rounds, as in NumPy, unless they are fused.
    "multiply_add": Word(3, "a * b + c", running=(0, 2), commutes=True),
    "multiply_subtract": Word(3, "a * b - c", running=(0, 2), commutes=True),
    "subtract_product": Word(3, "c - a * b", running=(0, 2), commutes=True),
    "fused_multiply_add": Word(3, "mul_add(a, b, c)", running=(0, 2), commutes=True),
    "fused_multiply_subtract": Word(3, "mul_add(a, b, -c)", running=(0, 2), commutes=True),
    "fused_subtract_product": Word(3, "mul_add(-a, b, c)", running=(0, 2), commutes=True),
    "root": Word(1, "vec_sqrt(where(a == -INF, INF, a + 0))", cost=100),  # as pow would give it
    SECOND: Word(1, running=(), cost=0, is_second=True),
    "where_less": Word(4, "vec_where_less(a, b, c, d)", cost=20, running=(0, 1, 2, 3)),
    "where_less_equal": Word(4, "vec_where_less_equal(a, b, c, d)", cost=20, running=(0, 1, 2, 3)),
    "at_least": Word(2, "vec_max(b, a)"),  # b is a number, and not NaN
    "at_most": Word(2, "vec_min(b, a)"),
    "between": Word(3, "vec_min(c, vec_max(b, a))"),
}

ELEMENTARY = {
    "exp": _elementary(
        "gradual_exp(a)", "exp.h", 70, numpy=("exp",),
        tangent=of_exponential, times_both="exponential_grad_times_both", sign=positive,
    ),
    "expm1": _elementary(
        "whole_expm1(a)", "expm1.h", numpy=("expm1",),
        tangent=lambda f, y, a, da: da.times_steep(f.exp(a)),
    ),
    "exp2": _elementary(
        "gradual_exp2(a)", "exp.h", 70, numpy=("exp2",), sign=positive,
        tangent=lambda f, y, a, da: (da * log(2)).times_steep(y),
    ),
    "log": _logarithm(
        "whole_log(a)", "logarithm.h", numpy=("log",),
        quick="log_of_normal(a)", risk="risk_below(LARGEST_SUBNORMAL, a)", limit="LARGEST",
    ),
    "log2": _logarithm("binary_log(a)", "scaled_logs.h", 1 / log(2), cost=300, numpy=("log2",)),
    "log10": _logarithm("decimal_log(a)", "scaled_logs.h", 1 / log(10), cost=300, numpy=("log10",)),
    "log1p": _elementary(
        "whole_log1p(a)", "logarithm.h", numpy=("log1p",),
        quick="log1p_of_moderate(a)", risk="risk_below(-1, a)", limit="ROUNDER / 2",
        slopes=(lambda f, y, a: f.where(a < -1, nan, 1 / (1 + a)),), poles=(Pole(-1.0),),
    ),
    "xlogy": _times_log("times_log(a, b)", lambda f, b: f.log(b), 0, scipy=("xlogy",)),
    "xlog1py": _times_log("times_log1p(a, b)", lambda f, b: f.log1p(b), -1, scipy=("xlog1py",)),
    "sin": _wave("sine", numpy=("sin",), slopes=(lambda f, y, a: f.cos(a),)),
    "cos": _wave("cosine", numpy=("cos",), slopes=(lambda f, y, a: -f.sin(a),)),
    "tan": _wave("tangent", cost=220, numpy=("tan",), slopes=(lambda f, y, a: 1 + y * y,)),
    "sinh": _elementary(
        "hyperbolic_sine(a)", "hyperbolic.h", numpy=("sinh",),
        tangent=lambda f, y, a, da: da.times_steep(f.cosh(a)),
    ),
    "cosh": _elementary(
        "hyperbolic_cosine(a)", "hyperbolic.h", numpy=("cosh",), sign=positive,
        tangent=lambda f, y, a, da: da.times_steep(f.sinh(a)),
    ),
    "arcsinh": _elementary(
        "inverse_hyperbolic_sine(a)", "hyperbolic.h", 400, numpy=("arcsinh",),
        tangent=lambda f, y, a, da: da / f.hypot(a, 1),
    ),
    "arctanh": _elementary(
        "inverse_hyperbolic_tangent(a)", "hyperbolic.h", 280, numpy=("arctanh",),
        slopes=(lambda f, y, a: f.where(abs(a) > 1, nan, 1 / ((1 - a) * (1 + a))),),
        poles=(Pole(-1.0), Pole(1.0)),
    ),
    "hypot": Word(
        2, "hypotenuse(a, b)", "hypotenuse.h", 220, commutes=True, numpy=("hypot",),
        slopes=(lambda f, y, a, b: _cosine(f, a, y), lambda f, y, a, b: _cosine(f, b, y)),
        sign=lambda a, b: Sign.NOT_NEGATIVE,
    ),
    "arctan": _elementary("arctangent(a)", "trigonometry.h", numpy=("arctan",), tangent=_of_arctan),
    "erf": _elementary(
        "error_function(a)", "erf.h", 180, scipy=("erf",), slopes=_bell(1, 2 / sqrt(pi)),
    ),
    "erfc": _elementary(
        "complementary_error_function(a)", "erf.h", 180, scipy=("erfc",),
        slopes=_bell(1, -2 / sqrt(pi)), sign=positive,
    ),
    "ndtr": _elementary(
        "normal_cdf(a)", "erf.h", 180, scipy=("ndtr",),
        slopes=_bell(0.5, 1 / sqrt(2 * pi)), sign=positive,
    ),
    "logaddexp": Word(
        2, "log_add_exp(a, b)", "log_add_exp.h", 230, commutes=True, numpy=("logaddexp",),
        slopes=(lambda f, y, a, b: _share(f, a, b), lambda f, y, a, b: _share(f, b, a)),
        smooth=True,
    ),
    "power": Word(
        2, "power(a, b)", "power.h", 400, running=(0, 1), numpy=("power",), tangent=_of_power,
        quick="power_of_normal(a, b)", risk="risk_of_power(a, b)", limit="LARGEST",
        poles=(Pole(exponent=None),), ends_at_zero=True,
        sign=lambda a, b: a if b or a is Sign.POSITIVE else Sign.ANY,  # or it may be 1 / -0.0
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
    "ceil": lambda f, a: f.negative(f.floor(f.negative(a))),
    "copysign": lambda f, a, b: f.times_sign(f.absolute(a), b),
    "signbit": lambda f, a: f.less(f.times_sign(1, a), 0),
    "heaviside": lambda f, a, b: f.where(f.equal(a, 0), b, f.maximum(f.sign(a), 0)),
    "isnan": lambda f, a: f.not_equal(a, a),
    "isinf": lambda f, a: f.equal(f.absolute(a), inf),
    "isfinite": lambda f, a: f.less(f.absolute(a), inf),
    "fmax": lambda f, a, b: f.where(f.isnan(a), b, f.where(f.isnan(b), a, f.maximum(a, b))),
    "fmin": lambda f, a, b: f.where(f.isnan(a), b, f.where(f.isnan(b), a, f.minimum(a, b))),
    "float_power": lambda f, a, b: f.power(a, b),
}
ONLY_OF_BOOLEANS = ("bitwise_and", "bitwise_or", "bitwise_xor", "invert")
