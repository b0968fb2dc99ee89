"""The code that Numba compiles for a call.

It names what it calls by symbols, never by addresses, so that it can be cached. Most of it is
written as Python source, for the arguments that the call has.
"""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from typing import Any

import numpy as np

from ._binding import core, direct
from ._functions.vocabulary import NUMBER, Argument, Extent
from ._runtime.caching import cached

# By name, so that type checks give one answer with Numba and without it.
binding, ir = import_module("llvmlite.binding"), import_module("llvmlite.ir")
cgutils, types = import_module("numba.core.cgutils"), import_module("numba.core.types")
compiler, extending = import_module("numba.core.compiler"), import_module("numba.extending")

_SYMBOL = "fastact.{}.1"  # the number changes with the arguments of what it names
_BYTE, _INT32 = ir.IntType(8), ir.IntType(32)


def add_symbols(forms: Iterable[Any]) -> None:
    for name, address in (core.addresses() | direct.addresses()).items():
        binding.add_symbol(_SYMBOL.format(name), address)
    for form in forms:
        shortcut = core.shortcut_address(form.signature.kernel)
        binding.add_symbol(f"fastact.form.{form.owner}", direct.form_address(form))
        binding.add_symbol(f"fastact.short.{form.owner}", shortcut)


def real_type(x: Any) -> Any:
    return types.float32 if getattr(x, "dtype", x) == types.float32 else types.float64


def order_of(x: Any) -> str:
    return "F" if x.layout == "F" else "C"


def _is_ordinary(argument: Argument) -> str:
    """A condition under which a number is allowed, and no misfit. It is free for a constant."""
    name, domain = f"np.float64({argument.name})", argument.domain or NUMBER
    size = f"{float(np.finfo('f4').tiny)} <= abs({name}) <= {float(np.finfo('f4').max)}"
    size += f" or {name} == 0" * (not domain.invertible)
    highest = f"np.float64({argument.at_most})" if argument.at_most else domain.highest
    return f"{domain.lowest} <= {name} <= {highest} and ({size})"


class Call:
    """A function with arguments of the given types. `numbers` has each one's default, as text."""

    def __init__(self, form: Any, given: dict[str, Any], numbers: dict[Argument, str]) -> None:
        self.form, self.given, self.numbers, self.x = form, given, numbers, given["x"]
        self.arguments, self.real = form.signature.arguments, f"np.{real_type(self.x)}"
        self.is_array = isinstance(self.x, types.Array)
        self.fresh = given.get("out", types.none) == types.none
        self.gives_number = not self.is_array or form.signature.results[0].extent is Extent.ROW
        self.misshapen = {}  # the message for each condition
        if "axis" in given:
            self.misshapen["axis != 0 and axis != -1"] = "axis must be 0 or -1 for a 1-D array"
        if not self.fresh:
            order = order_of(self.x)
            self.misshapen["out.shape != x.shape"] = "out must have the shape of x"
            gapped = f"out.size and not out.flags.{order.lower()}_contiguous"
            self.misshapen[gapped] = f"out must be {order}-contiguous in Numba"

    @property
    def result_type(self) -> Any:
        if self.gives_number:
            return real_type(self.x)
        fresh = types.Array(real_type(self.x), self.x.ndim, order_of(self.x))
        return fresh if self.fresh else self.given["out"]

    def _result(self, data: str) -> str:
        return "None" if self.gives_number else f"np.empty_like({data})" if self.fresh else "out"

    def _by_shortcut(self) -> list[str]:
        if self.is_array and self.x.dtype != real_type(self.x):
            return []
        conditions = [*map(_is_ordinary, self.numbers), "not status"]
        if self.is_array:
            conditions += [f"x.flags.{order_of(self.x).lower()}_contiguous", "x.size <= 512"]
        packed = "".join(f"np.float64({a.name}), " for a in self.numbers) or "0.0,"
        data = "x" if self.is_array else f"{self.real}(x)"
        return [
            f"if {' and '.join(conditions)}:",
            f"    y = {self._result('x')}",
            f"    done, number = shortcut({data}, y, ({packed}))",
            f"    if done: return 0, {'number' if self.gives_number else 'y'}",
        ]

    def _as_a_job(self) -> list[str]:
        if not self.is_array:
            data = f"{self.real}(x)"
        elif self.x.dtype != real_type(self.x):
            data = f"x.astype({self.real})"
        else:  # Numba does not know that the rows of `for row in matrix` are contiguous
            data = "np.ascontiguousarray(x)" if self.x.layout == "A" else "x"
        values = (f"np.float64({a.name})" if a in self.numbers else "0.0" for a in self.arguments)
        number = f"{self.real}(np.nan) if status else number"
        return [
            f"data, number = {data}, {self.real}(0)",
            f"y = {self._result('data')}",
            f"if not status: status, number = job(data, y, ({', '.join(values)},))",
            f"return status, {number if self.gives_number else 'y'}",
        ]

    def _attempt(self) -> Any:
        """It gives a status and the result. A status below -1 counts the misshapen conditions."""
        lines = [
            f"{a.name} = {text}" for a, text in self.numbers.items() if a.name not in self.given
        ]
        lines += ["status = 0"]
        lines += [f"if {c}: status = {-2 - k}" for k, c in enumerate(self.misshapen)][::-1]
        lines += [*self._by_shortcut(), *self._as_a_job()]
        names = {"__name__": __name__, "np": np, "inf": np.inf}
        names["shortcut"] = _intrinsic(self.form.owner, "take_shortcut")
        names["job"] = _intrinsic(self.form.owner, "call", self.fresh)
        exec("\n    ".join([f"def attempt({', '.join(self.given)}):", *lines]), names)
        attempt: Any = names["attempt"]
        # Numba links by name, and two processes' caches must not give one name to different code.
        attempt.__qualname__ = "_".join([self.form.owner, *self.numbers.values(), *self.given])
        return attempt

    def _faults(self) -> dict[int, str]:
        faults = {-2 - k: fault for k, fault in enumerate(self.misshapen.values())}
        for argument in self.numbers:
            wanted = [argument.domain.words] if argument.domain else []
            wanted += [f"at most {argument.at_most}"] if argument.at_most else []
            faults[self.arguments.index(argument)] = (
                f"{argument.name} must be {', and '.join(wanted)}, in {real_type(self.x)}"
            )
        return faults

    def _raise(self, context: Any, builder: Any, status: Any, result: Any) -> None:
        context.nrt.decref(builder, self.result_type, result)
        for code, fault in self._faults().items():
            with builder.if_then(builder.icmp_signed("==", status, status.type(code))):
                message = f"{self.form.owner}'s {fault}"
                context.call_conv.return_user_exc(builder, ValueError, (message,))
        context.call_conv.return_user_exc(builder, MemoryError, ())

    def lower(self, context: Any, builder: Any, values: dict[str, Any]) -> Any:
        """Counting an array's references takes longer than a shortcut. Numba drops that only if
        the caller's own code raises the errors, and the arrays are merely lent to the rest."""
        lent = [_lent(context, builder, kind, values[name]) for name, kind in self.given.items()]
        typed = types.Tuple([types.int64, self.result_type])(*self.given.values())
        flags = compiler.Flags()
        flags.forceinline = flags.nrt = True
        compiled = context.compile_subroutine(
            builder, self._attempt(), typed, flags=flags, caching=False
        )
        answer = context.call_internal(builder, compiled.fndesc, typed, lent)
        status, result = cgutils.unpack_tuple(builder, answer)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
            # In a worker of prange, Numba would drop an exception and skip the thread's other work.
            with builder.if_then(
                cgutils.is_not_null(builder, _invoke(builder, "can_raise", _INT32))
            ):
                self._raise(context, builder, status, result)
            if not self.gives_number:
                _spoil(context, builder, self.result_type, result)
        if not self.fresh:
            result = values["out"]
            context.nrt.incref(builder, self.result_type, result)
        return result


def _lent(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if not isinstance(kind, types.Array):
        return value
    view = context.make_array(kind)(context, builder, value)
    view.meminfo = cgutils.get_null_value(view.meminfo.type)
    return view._getvalue()


def _spoil(context: Any, builder: Any, kind: Any, value: Any) -> None:
    array = context.make_array(kind)(context, builder, value)
    shape, strides = (cgutils.alloca_once_value(builder, v) for v in (array.shape, array.strides))
    pointers = (builder.bitcast(p, cgutils.voidptr_t) for p in (array.data, shape, strides))
    wide = _INT32(int(kind.dtype == types.float64))
    _invoke(builder, "spoil", ir.VoidType(), *pointers, _INT32(kind.ndim), wide)


def _invoke(builder: Any, name: str, returned: Any, *passed: Any) -> Any:
    shape = ir.FunctionType(returned, [each.type for each in passed])
    function = cgutils.get_or_insert_function(builder.module, shape, _SYMBOL.format(name))
    if name == "in_standard_mode":  # compiled code never changes that, so a loop may ask once
        function.attributes.add("readnone")
        function.attributes.add("nounwind")
    return builder.call(function, passed)


@cached
def _intrinsic(owner: str, entry: str, fresh: bool = False) -> Any:
    """It gives what that entry point returns, and the result if `out` is None."""

    def generate(context: Any, builder: Any, typed: Any, args: Any) -> Any:
        real = typed.return_type[1]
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
        numbers = cgutils.alloca_once_value(builder, args[2])
        x, out, numbers = (builder.bitcast(p, cgutils.voidptr_t) for p in (x, out, numbers))
        name = f"fastact.{'form' if entry == 'call' else 'short'}.{owner}"
        named = builder.module.globals.get(name) or ir.GlobalVariable(builder.module, _BYTE, name)
        wide = _INT32(int(real == types.float64))
        if entry == "call":
            passed: tuple[Any, ...] = named, x, out, length, numbers, wide, _INT32(+fresh)
            answer = _invoke(builder, entry, _INT32, *passed)
        else:
            done = cgutils.alloca_once_value(builder, _BYTE(0))
            standard = cgutils.is_not_null(builder, _invoke(builder, "in_standard_mode", _BYTE))
            with builder.if_then(standard, likely=True):
                passed = x, out, length, numbers, named, wide
                builder.store(_invoke(builder, entry, _BYTE, *passed), done)
            answer = builder.zext(builder.load(done), _INT32)
        return context.make_tuple(builder, typed.return_type, [answer, builder.load(number)])

    def run(context: Any, x: Any, out: Any, numbers: Any) -> Any:
        return types.Tuple([types.int32, real_type(x)])(x, out, numbers), generate

    return extending.intrinsic(run)
