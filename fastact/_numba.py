"""Teaches Numba the built-in functions. Only Numba imports this, through its entry point.

Compiled code names what it calls by symbols, never by addresses, so that it can be cached.
"""

from __future__ import annotations

from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

import fastact

from ._binding import direct
from ._functions.activations import DESCRIPTIONS
from ._functions.vocabulary import Argument, Extent, Role
from ._objects import Activation, Method, PublicFunction
from ._runtime.caching import cached

# By name, so that type checks give one answer with Numba and without it.
binding, ir = import_module("llvmlite.binding"), import_module("llvmlite.ir")
cgutils, types = import_module("numba.core.cgutils"), import_module("numba.core.types")
extending = import_module("numba.extending")
templates = import_module("numba.core.typing.templates")
TypingError = import_module("numba.core.errors").TypingError

_ROWS = ("softmax", "log_softmax", "logsumexp")
_CALL = "fastact.call.1"  # the number changes with direct.call's arguments
_NUMBERS = (types.Float, types.Integer, types.Boolean)
_BUILT_IN: dict[Any, Any] = {}  # the functions that work here, by their forms
_OWNERS: dict[Any, Activation] = {}  # of Numba's types, for `grad`


def init() -> None:
    activations = [getattr(fastact, name) for name in DESCRIPTIONS]
    rows = [getattr(fastact, name) for name in _ROWS]
    binding.add_symbol(_CALL, direct.call_address())
    for function in (*activations, *(each.grad for each in activations), *rows):
        _BUILT_IN[function._form] = function
        binding.add_symbol(_symbol(function._form), direct.form_address(function._form))
    for kind in (PublicFunction, Method):
        extending.typeof_impl.register(kind)(lambda function, _: _type_of(function))
    templates.infer_getattr(_Methods)
    extending.lower_getattr(types.Function, "grad")(lambda context, *_: context.get_dummy_value())


def _symbol(form: Any) -> str:
    return f"fastact.form.{form.owner}"


def _is_number(argument: Argument) -> bool:
    return argument.role in (Role.PARAMETER, Role.SETTING) and argument.default is not None


class _Methods(templates.AttributeTemplate):  # type: ignore[misc, name-defined]
    key = types.Function

    def generic_resolve(self, kind: Any, name: str) -> Any:
        if kind not in _OWNERS or name == "__call__":
            return None
        if name == "grad":
            return _type_of(_OWNERS[kind].grad)
        raise TypingError(f"of an activation's attributes, only grad works in Numba, not {name}")


def _type_of(function: Any) -> Any:
    if function._form not in _BUILT_IN:
        return _refusing(
            f"{function!r} does not work in Numba; "
            f"the built-in activations, their grad, {', '.join(_ROWS)} do"
        )
    arguments = function._form.signature.arguments
    bound = [v for a, v in zip(arguments, function._defaults, strict=True) if _is_number(a)]
    if not all(isinstance(v, int | float | np.integer | np.floating) for v in bound):
        return _refusing(f"in Numba, {function._form.owner}'s bound parameters must be numbers")
    # As text, since -0.0 == 0.0.
    kind = _overloaded(function._form, tuple(repr(float(v)) for v in bound))
    if isinstance(function, Activation):
        _OWNERS.setdefault(kind, function)
    return kind


@cached
def _refusing(message: str) -> Any:
    def generic(*_: Any) -> None:
        raise TypingError(message)

    members = {"key": message, "generic": generic}
    return types.Function(type("Refusal", (templates.AbstractTemplate,), members))


@cached
def _overloaded(form: Any, bound: tuple[str, ...]) -> Any:
    def choose(*args: Any, **keywords: Any) -> Any:
        try:
            given = signature(_BUILT_IN[form]).bind(*args, **keywords).arguments
        except TypeError as error:
            raise TypingError(f"{form.owner}: {error}") from None
        given = {name: types.unliteral(kind) for name, kind in given.items()}
        _check(form, given)
        return _implementation(form, given, bound)

    choose.__name__ = choose.__qualname__ = form.owner
    return types.Function(templates.make_overload_template(choose, choose, {}, False, "never"))


def _real(x: Any) -> Any:
    return types.float32 if getattr(x, "dtype", x) == types.float32 else types.float64


def _order(x: Any) -> str:
    return "F" if x.layout == "F" else "C"


def _check(form: Any, given: dict[str, Any]) -> None:
    def need(holds: bool, name: str, wanted: str) -> None:
        if not holds:
            raise TypingError(
                f"in Numba, {form.owner}'s {name} must be {wanted}, not {given[name]}"
            )

    x = given["x"]
    is_array = isinstance(x, types.Array)
    element = x.dtype if is_array else x
    numeric = isinstance(element, _NUMBERS) and element != types.float16
    need(numeric, "x", "of float32, float64 or integers")
    need(not form.signature.source or (is_array and x.ndim == 1), "x", "a 1-D array")
    need(not is_array or x.ndim > 0, "x", "a scalar, or an array with an axis")
    for argument in form.signature.arguments[1:]:
        name, kind = argument.name, given.get(argument.name)
        if kind is None or (kind == types.none and argument.default is None):
            continue
        if _is_number(argument):
            need(isinstance(kind, _NUMBERS), name, "a number")
        elif argument.role is Role.AXES:
            need(isinstance(kind, types.Integer), name, "an integer")
        elif name == "out" and is_array and form.signature.results[0].extent is Extent.WHOLE:
            wanted = types.Array(_real(x), x.ndim, _order(x))
            need(kind in (wanted, wanted.copy(layout="A")), name, f"a writable {wanted}")
        else:
            need(False, name, "left out")


def _implementation(form: Any, given: dict[str, Any], bound: tuple[str, ...]) -> Any:
    """Numba reads a function's arguments from its code, so this is written as source."""
    arguments, x = form.signature.arguments, given["x"]
    numbers = dict(zip((a.name for a in arguments if _is_number(a)), bound, strict=True))
    header = ", ".join(f"{a.name}={numbers.get(a.name)}" for a in arguments[1:])
    values = "".join(f"np.float64({a.name}), " if _is_number(a) else "0.0, " for a in arguments)
    real, is_array = f"np.{_real(x)}", isinstance(x, types.Array)
    fresh = given.get("out", types.none) == types.none
    scalar = not is_array or form.signature.results[0].extent is Extent.ROW

    lines = [f"def call(x, {header}):"]

    def refuse(condition: str, message: str) -> None:
        lines.append(f"if {condition}: raise ValueError({f'{form.owner}{message}'!r})")

    if "axis" in given:
        refuse("axis != 0 and axis != -1", "'s axis must be 0 or -1 for a 1-D array")
    if not fresh:
        refuse("out.shape != x.shape", "'s out must have the shape of x")
        flag = f"out.flags.{_order(x).lower()}_contiguous"
        refuse(f"out.size and not {flag}", f"'s out must be {_order(x)}-contiguous in Numba")
    if not is_array:
        lines.append(f"data = {real}(x)")
    elif x.dtype != _real(x):
        lines.append(f"data = x.astype({real})")
    else:  # Numba does not know that the rows of `for row in matrix` are contiguous
        lines.append("data = np.ascontiguousarray(x)" if x.layout == "A" else "data = x")
    lines.append(f"y = {'None' if scalar else 'np.empty_like(data)' if fresh else 'out'}")
    lines.append(f"status, number = run(data, y, ({values}))")
    for k, argument in enumerate(arguments):
        if _is_number(argument):
            wanted = [argument.domain.words] if argument.domain else []
            wanted += [f"at most {argument.at_most}"] if argument.at_most else []
            message = f"'s {argument.name} must be {', and '.join(wanted)}, in {_real(x)}"
            refuse(f"status == {k}", message)
    lines += ["if status: raise MemoryError()", f"return {'number' if scalar else 'y'}"]
    names = {"__name__": __name__, "np": np, "inf": np.inf, "run": _runner(_symbol(form), fresh)}
    exec("\n    ".join(lines), names)
    call: Any = names["call"]
    # Numba links by name, and two processes' caches must not give one name to different code.
    call.__qualname__ = "_".join([form.owner, *bound, *given])
    return call


@cached
def _runner(symbol: str, fresh: bool) -> Any:
    """Gives direct.call's status, and the result if `out` is None."""

    def generate(context: Any, builder: Any, typed: Any, args: Any) -> Any:
        real, byte, int32 = typed.return_type[1], ir.IntType(8), ir.IntType(32)
        number = cgutils.alloca_once_value(builder, context.get_constant(real, 0))
        x = out = number
        length = context.get_constant(types.intp, 1)
        if isinstance(typed.args[0], types.Array):
            array = context.make_array(typed.args[0])(context, builder, args[0])
            x, length = array.data, array.nitems
        else:
            builder.store(args[0], number)
        if isinstance(typed.args[1], types.Array):
            out = context.make_array(typed.args[1])(context, builder, args[1]).data
        form = builder.module.globals.get(symbol) or ir.GlobalVariable(builder.module, byte, symbol)
        numbers = cgutils.alloca_once_value(builder, args[2])
        x, out, numbers = (builder.bitcast(p, cgutils.voidptr_t) for p in (x, out, numbers))
        passed = [form, x, out, length, numbers, int32(int(real == types.float64)), int32(+fresh)]
        shape = ir.FunctionType(int32, [each.type for each in passed])
        status = builder.call(cgutils.get_or_insert_function(builder.module, shape, _CALL), passed)
        return context.make_tuple(builder, typed.return_type, [status, builder.load(number)])

    def run(context: Any, x: Any, out: Any, numbers: Any) -> Any:
        return types.Tuple([types.int32, _real(x)])(x, out, numbers), generate

    return extending.intrinsic(run)
