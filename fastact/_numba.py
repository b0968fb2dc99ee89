"""Teaches Numba the built-in functions. Only Numba imports this, through its entry point.

Compiled code names what it calls by symbols, never by addresses, so that it can be cached.
"""

from __future__ import annotations

from functools import partial
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

import fastact

from ._api.objects import Method, PublicFunction
from ._binding import direct
from ._functions.activations import DESCRIPTIONS
from ._functions.vocabulary import Argument, Extent, Role
from ._runtime.caching import cached

# By name, so that type checks give one answer with Numba and without it.
binding, ir = import_module("llvmlite.binding"), import_module("llvmlite.ir")
cgutils, types = import_module("numba.core.cgutils"), import_module("numba.core.types")
extending = import_module("numba.extending")
numba_ir, ir_utils = import_module("numba.core.ir"), import_module("numba.core.ir_utils")
templates = import_module("numba.core.typing.templates")
TypingError = import_module("numba.core.errors").TypingError

_ROWS = ("softmax", "log_softmax", "logsumexp")
_CALL = "fastact.call.1"  # the number changes with direct.call's arguments
_NUMBERS = (types.Float, types.Integer, types.Boolean)
_BUILT_IN: dict[str, Any] = {}  # the functions that work here, by name
# It is 0 in a thread that Python does not know, such as a worker of prange, and needs no GIL.
_thread_state = types.ExternalFunction("PyGILState_GetThisThreadState", types.intp())


def init() -> None:
    activations = [getattr(fastact, name) for name in DESCRIPTIONS]
    rows = [getattr(fastact, name) for name in _ROWS]
    binding.add_symbol(_CALL, direct.call_address())
    for function in (*activations, *(each.grad for each in activations), *rows):
        _BUILT_IN[function._form.owner] = function
        binding.add_symbol(_symbol(function._form), direct.form_address(function._form))
    for kind in (PublicFunction, Method):
        extending.typeof_impl.register(kind)(lambda function, _: _type_of(function))
    extending.register_model(_Function)(extending.models.OpaqueModel)
    extending.unbox(_Function)(
        lambda kind, _, c: extending.NativeValue(c.context.get_dummy_value())
    )
    templates.infer_getattr(_Methods)
    extending.lower_getattr(_Function, "grad")(lambda context, *_: context.get_dummy_value())
    # The hook for calls sees no keywords, and finds a function only by a global's name.
    hooks = ir_utils.alias_analysis_extensions
    hooks[numba_ir.Assign] = partial(_note_alias, hooks.get(numba_ir.Assign))


def _note_alias(
    earlier_hook: Any, statement: Any, args: Any, typemap: Any, code: Any, *aliases: Any
) -> None:
    """Tells Numba that a result is `out`, or it would remove a write to either as unused."""
    if earlier_hook:
        earlier_hook(statement, args, typemap, code, *aliases)
    call = statement.value
    if not (isinstance(call, numba_ir.Expr) and call.op == "call"):
        return
    out = dict(call.kws).get("out")
    # Some passes run before types are known, and an alias too many does no harm.
    if out is not None and (not typemap or isinstance(typemap.get(call.func.name), _Function)):
        ir_utils._add_alias(statement.target.name, out.name, *aliases)


def _symbol(form: Any) -> str:
    return f"fastact.form.{form.owner}"


def _is_number(argument: Argument) -> bool:
    return argument.role in (Role.PARAMETER, Role.SETTING) and argument.default is not None


class _Function(types.Function):  # type: ignore[misc, name-defined]
    """A function and its bound numbers. The type says it all, so a value of it holds nothing."""

    def __init__(self, owner: str, bound: tuple[str, ...], refusal: str | None = None) -> None:
        self.owner, self.bound, self.refusal = owner, bound, refusal
        super().__init__(_refusing(refusal) if refusal else _overloaded(owner, bound))
        self.name = f"fastact.{owner}({', '.join(bound)})"

    @property
    def key(self) -> tuple[Any, ...]:
        return self.owner, self.bound, self.refusal

    def __reduce__(self) -> tuple[Any, ...]:
        """Numba's cache holds the types of a function's arguments."""
        return _Function, self.key


class _Methods(templates.AttributeTemplate):  # type: ignore[misc, name-defined]
    key = _Function

    def generic_resolve(self, kind: _Function, name: str) -> Any:
        if name == "__call__":
            return None
        if kind.refusal:
            raise TypingError(kind.refusal)
        if name == "grad" and kind.owner in DESCRIPTIONS:
            return _Function(f"{kind.owner}.grad", kind.bound)
        raise TypingError(
            f"{kind.owner}.{name} does not work in Numba; of the attributes, only grad of an "
            "activation does"
        )


def _type_of(function: Any) -> _Function:
    form = function._form
    if form.owner not in _BUILT_IN or _BUILT_IN[form.owner]._form is not form:
        working = f"the built-in activations, their grad, {', '.join(_ROWS)} do"
        return _Function(form.owner, (), f"{function!r} does not work in Numba; {working}")
    arguments = form.signature.arguments
    bound = [v for a, v in zip(arguments, function._defaults, strict=True) if _is_number(a)]
    if not all(isinstance(v, int | float | np.integer | np.floating) for v in bound):
        refusal = f"in Numba, {form.owner}'s bound parameters must be numbers"
        return _Function(form.owner, (), refusal)
    # As text, since -0.0 == 0.0.
    return _Function(form.owner, tuple(repr(float(v)) for v in bound))


@cached
def _refusing(message: str) -> Any:
    def generic(*_: Any) -> None:
        raise TypingError(message)

    return type("Refusal", (templates.AbstractTemplate,), {"key": message, "generic": generic})


@cached
def _overloaded(owner: str, bound: tuple[str, ...]) -> Any:
    def choose(*args: Any, **keywords: Any) -> Any:
        function = _BUILT_IN[owner]
        try:
            given = signature(function).bind(*args, **keywords).arguments
        except TypeError as error:
            raise TypingError(f"{owner}: {error}") from None
        given = {name: types.unliteral(kind) for name, kind in given.items()}
        _check(function._form, given)
        return _implementation(function._form, given, bound)

    choose.__name__ = choose.__qualname__ = owner
    return templates.make_overload_template(choose, choose, {}, False, "never")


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
    need(not form.signature.along_rows or (is_array and x.ndim == 1), "x", "a 1-D array")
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

    misfits = {}  # the message for each condition
    if "axis" in given:
        misfits["axis != 0 and axis != -1"] = "axis must be 0 or -1 for a 1-D array"
    if not fresh:
        misfits["out.shape != x.shape"] = "out must have the shape of x"
        flag = f"out.flags.{_order(x).lower()}_contiguous"
        misfits[f"out.size and not {flag}"] = f"out must be {_order(x)}-contiguous in Numba"
    faults = dict(misfits)
    for k, argument in enumerate(arguments):
        if _is_number(argument):
            wanted = [argument.domain.words] if argument.domain else []
            wanted += [f"at most {argument.at_most}"] if argument.at_most else []
            faults[f"status == {k}"] = (
                f"{argument.name} must be {', and '.join(wanted)}, in {_real(x)}"
            )

    if not is_array:
        data = f"{real}(x)"
    elif x.dtype != _real(x):
        data = f"x.astype({real})"
    else:  # Numba does not know that the rows of `for row in matrix` are contiguous
        data = "np.ascontiguousarray(x)" if x.layout == "A" else "x"
    lines = [
        f"def call(x, {header}):",
        f"data, status = {data}, -1",
        f"y = {'None' if scalar else 'np.empty_like(data)' if fresh else 'out'}",
        f"if not ({' or '.join(misfits) or False}):",
        f"    status, number = run(data, y, ({values}))",
        f"    if not status: return {'number' if scalar else 'y'}",
        # Numba would drop an exception here, and skip the rest of this thread's iterations.
        "if not thread_state():",
        f"    return {real}(np.nan)" if scalar else "    y.fill(np.nan); return y",
    ]
    for condition, fault in faults.items():
        message = f"{form.owner}'s {fault}"
        lines.append(f"if {condition}: raise ValueError({message!r})")
    lines.append("raise MemoryError()")
    names = {"__name__": __name__, "np": np, "inf": np.inf, "thread_state": _thread_state}
    names["run"] = _runner(_symbol(form), fresh)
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
