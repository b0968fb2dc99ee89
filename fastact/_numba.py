"""Teaches Numba the built-in functions. Only Numba imports this, through its entry point."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

import fastact

from ._api.objects import Method, PublicFunction
from ._functions.activations import DESCRIPTIONS
from ._functions.vocabulary import Argument, Extent, Role
from ._numba_calls import Call, add_symbols, order_of, real_type
from ._runtime.caching import cached

# By name, so that type checks give one answer with Numba and without it.
types = import_module("numba.core.types")
extending = import_module("numba.extending")
numba_ir, ir_utils = import_module("numba.core.ir"), import_module("numba.core.ir_utils")
templates = import_module("numba.core.typing.templates")
TypingError = import_module("numba.core.errors").TypingError

_ROWS = ("softmax", "log_softmax", "logsumexp")
_NUMBERS = (types.Float, types.Integer, types.Boolean)
_BUILT_IN: dict[str, Any] = {}  # the functions that work here, by name


def init() -> None:
    activations = [getattr(fastact, name) for name in DESCRIPTIONS]
    rows = [getattr(fastact, name) for name in _ROWS]
    functions = *activations, *(each.grad for each in activations), *rows
    _BUILT_IN.update({function._form.owner: function for function in functions})
    add_symbols([function._form for function in functions])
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
    """The template that types a call, whose key is also what lowers it."""
    function = _BUILT_IN[owner]
    form, header = function._form, signature(function)
    numbers = dict(zip(filter(_is_number, form.signature.arguments), bound, strict=True))

    def call_with(kinds: Iterable[Any]) -> Call:
        pairs = zip(header.parameters, kinds, strict=True)
        return Call(form, {n: k for n, k in pairs if not isinstance(k, types.Omitted)}, numbers)

    def generic(_: Any, args: Any, keywords: Any) -> Any:
        try:
            given = header.bind(*args, **keywords).arguments
        except TypeError as error:
            raise TypingError(f"{owner}: {error}") from None
        given = {name: types.unliteral(kind) for name, kind in given.items()}
        _check(form, given)
        kinds = [given.get(name, types.Omitted(None)) for name in header.parameters]
        return call_with(kinds).result_type(*kinds).replace(pysig=all_by_position)

    def lower(context: Any, builder: Any, typed: Any, values: Any) -> Any:
        by_name = dict(zip(header.parameters, values, strict=True))
        return call_with(typed.args).lower(context, builder, by_name)

    x, *rest = (p.replace(kind=p.POSITIONAL_OR_KEYWORD) for p in header.parameters.values())
    all_by_position = header.replace(parameters=[x, *(p.replace(default=None) for p in rest)])
    extending.lower_builtin(lower, types.VarArg(types.Any))(lower)
    members = {"key": staticmethod(lower), "generic": generic}
    return type(owner, (templates.AbstractTemplate,), members)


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
            wanted = types.Array(real_type(x), x.ndim, order_of(x))
            need(kind in (wanted, wanted.copy(layout="A")), name, f"a writable {wanted}")
        else:
            need(False, name, "left out")
