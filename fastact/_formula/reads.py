"""What a function's code reads from outside itself.

A function is *closed* if it names only pure functions, closed functions and values that cannot
change, and assigns to nothing outside. It then does the same for as long as each name gives the
same object. Anything in doubt makes it open, which costs a little time and is always right.
"""

from __future__ import annotations

import builtins
import dis
import functools
import inspect
import sys
from collections.abc import Sequence
from itertools import islice, pairwise
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .._binding.definition import MISSING, fetch
from .._binding.function import Function
from .._binding.tape import apply_word, stop_gradient
from .conversions import stand_in_for
from .pickles import Replay

Path = tuple[Any, ...]  # as `fetch` takes it

_LIBRARIES = ("numpy", "scipy", "math", "operator", "functools", "fastact")
_BUILT_INS = """abs all any bool dict divmod enumerate float int isinstance len list map max min pow
range reversed round sorted str sum tuple zip"""
_FROM_NUMPY = "arange dtype errstate finfo isscalar linspace ndarray"
_PURE = {
    id(each)
    for each in (
        functools.reduce,
        apply_word,
        stop_gradient,
        *(getattr(builtins, name) for name in _BUILT_INS.split()),
        *(getattr(np, name) for name in _FROM_NUMPY.split()),
    )
}
_OPENING = (
    "STORE_GLOBAL",
    "DELETE_GLOBAL",
    "STORE_ATTR",
    "DELETE_ATTR",
    "IMPORT_NAME",
    "LOAD_NAME",
)
_FILLERS = ("EXTENDED_ARG", "PRECALL", "NOP", "NOT_TAKEN")
_CHANGING = "append clear extend fill insert pop popitem put remove resize reverse setdefault sort"
_METHODS = ("grad", "grad2", "backward", "backward_with_params")
_LOOK_UPS = ("get", "get_gated")  # fastact's own
_MOST_FUNCTIONS = 200


def is_scalar(value: Any) -> bool:
    plain = type(value) in (bool, int, float, str) or value is None
    return plain or (issubclass(type(value), np.generic) and not isinstance(value, np.void))


def has_number(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(has_number, value))
    return is_scalar(value) and not isinstance(value, bool | str | None)


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(name).partition(".")[0]


def _is_pure(value: Any) -> bool:
    if isinstance(value, np.ufunc):
        modules = np, sys.modules.get("scipy.special")
        return any(getattr(module, value.__name__, None) is value for module in modules)
    if isinstance(value, type) and issubclass(value, np.generic | BaseException):
        return _package(value) in ("numpy", "builtins", "ml_dtypes")
    if isinstance(value, type(np.clip)):
        return not value.__name__.startswith("save")
    from_c = isinstance(value, BuiltinFunctionType) and _package(value) in ("math", "_operator")
    return (
        from_c
        or bool(stand_in_for(value))
        or id(value) in _PURE
        or isinstance(value, np.dtype | Replay)
    )


def _is_plain_attribute(holder: Any, name: str) -> bool:
    """Whether reading it runs no code."""
    found = inspect.getattr_static(holder, name, MISSING)
    is_own = name in getattr(holder, "__dict__", ()) and not isinstance(holder, type)
    if isinstance(holder, type) and isinstance(found, FunctionType | staticmethod):
        return True
    return found is not MISSING and (is_own or not hasattr(type(found), "__get__"))


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]


def _is_attribute(instruction: dis.Instruction) -> bool:
    return instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")


def _is_subscript(pair: Sequence[dis.Instruction]) -> bool:
    return pair[0].opname in ("LOAD_CONST", "LOAD_SMALL_INT") and (
        pair[1].opname == "BINARY_SUBSCR" or pair[1].argrepr == "[]"
    )


def _local(instruction: dis.Instruction) -> Any:
    """The name of the last variable that an instruction loads, if it loads any."""
    if "LOAD_FAST" not in instruction.opname and instruction.opname != "LOAD_DEREF":
        return None
    return instruction.argval[-1] if isinstance(instruction.argval, tuple) else instruction.argval


def _attributes_of_first_argument(function: Any) -> list[str] | None:
    """Those that it reads, unless it does anything else with that argument."""
    if not isinstance(function, FunctionType) or not function.__code__.co_argcount:
        return None
    code, names = function.__code__, []
    first = code.co_varnames[0]
    for each, after in pairwise(_instructions(code)):
        variables = each.argval if isinstance(each.argval, tuple) else (each.argval,)
        if "_FAST" in each.opname and first in variables:
            if _local(each) != first or variables.count(first) > 1 or not _is_attribute(after):
                return None
            names.append(after.argval)
    return None if first in code.co_cellvars else names


def _only_reads_attributes(function: Any) -> bool:
    return _attributes_of_first_argument(function) is not None


def only_passes_on(wrapper: FunctionType) -> bool:
    """Whether a wrapper does nothing with its *args and **kwargs but call something with them."""
    code = wrapper.__code__
    starred = filter(None, inspect.getargs(code)[1:])
    loads = [a for a in _instructions(code) if "LOAD_FAST" in a.opname or a.opname == "LOAD_DEREF"]
    names = [n for a in loads for n in (a.argval if isinstance(a.argval, tuple) else [a.argval])]
    return all(names.count(name) <= 1 for name in starred)


def uses_first_argument_as_object(function: Any) -> bool:
    """Whether it reads nothing of that argument but attributes which no array has."""
    names = _attributes_of_first_argument(function)
    return names is not None and not any(hasattr(np.ndarray, name) for name in names)


class Reads:
    """Examines a function and those that it names. `instance` is a method's object."""

    def __init__(self, function: Any, instance: Any = None) -> None:
        self.closed = True
        self.is_inert = True  # closed, or open only for reading lists, arrays and the like
        self.matches_sequences = False
        self.paths: list[Path] = []
        self.has_numbers = False  # other than those at the ends of the paths
        self.tells_types_apart = False  # by `is` or isinstance
        # No symbol can answer `type(x) is ...`. These are the function's own arguments that are
        # asked, and any other function that asks.
        self.typed_arguments: set[str] = set()
        self.asker: str | None = None

        self._instance, self._seen = instance, set[Any]()
        self._owner = None if instance is None else type(instance)
        self._top = inspect.unwrap(function) if isinstance(function, FunctionType) else None
        self._waiting: list[FunctionType] = []
        self._visit(function, top=True)
        self._home = _package(self._waiting[0]) if self._waiting else None
        while self._waiting:
            each = self._waiting.pop()
            cells = dict(zip(each.__code__.co_freevars, each.__closure__ or (), strict=True))
            self._scan(each, each.__code__, cells)
        if instance is not None and not _only_reads_attributes(function):
            self._open()
        del self._instance, self._owner, self._seen, self._top

    def _open(self, is_inert: bool = False) -> None:
        self.closed = False
        self.is_inert &= is_inert

    def _note(self, path: Path) -> None:
        if (key := (id(path[0]), *path[1:])) not in self._seen:
            self._seen.add(key)
            self.paths.append(path)

    def _visit_all(self, values: Any) -> None:
        self.has_numbers |= has_number(tuple(values))
        for each in values:
            self._visit(each)

    def _visit(self, value: Any, top: bool = False) -> None:
        if is_scalar(value) or _is_pure(value):
            self.tells_types_apart |= value is isinstance
        elif type(value) is tuple:
            for each in value:
                self._visit(each)
        elif isinstance(value, functools.partial):
            for name in value.keywords:
                self._note((value, True, "keywords", False, name))
            self._visit_all([value.func, *value.args, *value.keywords.values()])
        elif isinstance(value, Function):
            self._visit_all(list(getattr(getattr(value, "__self__", value), "_bound", {}).values()))
            if (entrance := value._form.signature.entrance) is not None:
                if entrance.definition.takes_instance:
                    self._open()
                self._visit(entrance.definition.function)
        elif isinstance(value, FunctionType):
            self._visit_function(value, top)
        elif isinstance(value, list | tuple | dict | np.ndarray):
            self._open(is_inert=True)
            if not isinstance(value, np.ndarray) and id(value) not in self._seen:
                self._seen.add(id(value))
                items = value.values() if isinstance(value, dict) else value
                self._visit_all([each for each in islice(items, 1000) if not is_scalar(each)])
        else:
            self._open()
            if isinstance(value, MethodType):
                self._owner = self._owner or type(value.__self__)
                self._visit(value.__func__)
            elif top and isinstance(call := getattr(type(value), "__call__", None), FunctionType):  # noqa: B004
                self._owner = type(value)
                self._visit(call)

    def _visit_function(self, function: FunctionType, top: bool) -> None:
        if function in self._seen:
            return
        self._seen.add(function)
        foreign = _package(function) in (*_LIBRARIES[:2], *sys.stdlib_module_names)
        if foreign or len(self._seen) > _MOST_FUNCTIONS or function.__qualname__ in _LOOK_UPS:
            self._open(is_inert=_package(function) == "fastact")
            return
        self._waiting.append(function)
        if vars(function).keys() - {"__wrapped__"}:
            self._open()
        if not top:  # the decorated function is given all its arguments
            for name in ("__code__", "__defaults__", "__kwdefaults__"):
                self._note((function, True, name))
            for each in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
                self._visit(each)

    def _scan(self, function: FunctionType, code: CodeType, cells: dict[str, Any]) -> None:
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                self._scan(function, inner, {k: cells[k] for k in inner.co_freevars if k in cells})
        instructions = _instructions(code)
        for k, (name, value) in enumerate((each.opname, each.argval) for each in instructions):
            after = instructions[k + 1 : k + 16]
            if name in _OPENING or (name in ("STORE_DEREF", "DELETE_DEREF") and value in cells):
                self._open(is_inert=name == "IMPORT_NAME" and value.split(".")[0] in _LIBRARIES)
            elif name in ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE"):
                self.is_inert = False
            elif name == "CHECK_EXC_MATCH":  # work on a number's symbol is put off, errors and all
                self._open(is_inert=True)
            elif name == "IS_OP" or name.endswith("_NONE") or name.startswith("MATCH_"):
                self.tells_types_apart = True
                self.matches_sequences |= name == "MATCH_SEQUENCE"
            elif name == "LOAD_DEREF" and value in cells:
                self._follow((cells[value], True, "cell_contents"), after)
            elif self._is_instance(code, _local(instructions[k])):
                self._follow((None,), after)
            elif name == "LOAD_GLOBAL" and value not in function.__globals__:
                self._note((function.__globals__, False, value))
                self._visit(getattr(builtins, value, MISSING))
                if value == "type":
                    self._note_asker(function, code, after)
            elif name == "LOAD_GLOBAL":
                self._follow((function.__globals__, False, value), after)
            elif name in ("LOAD_ATTR", "LOAD_METHOD"):
                self.is_inert &= value not in (*_CHANGING.split(), "update", "random")
                if value.startswith("__"):
                    self._open()
                method = inspect.getattr_static(self._owner, value, None) if self._owner else None
                if isinstance(method := getattr(method, "__func__", method), FunctionType):
                    self._visit(method)

    def _is_instance(self, code: CodeType, variable: Any) -> bool:
        is_top = self._instance is not None and code is getattr(self._top, "__code__", None)
        return is_top and variable == code.co_varnames[0]

    def _follow(self, path: Path, after: list[dis.Instruction]) -> None:
        """Along the attributes and the items that the code takes straight away."""
        value, library = fetch(path, self._instance), False
        while len(after) > 1 and not (is_scalar(value) or isinstance(value, np.ufunc)):
            if isinstance(value, Function) and after[0].argval in _METHODS:
                break
            if not library and isinstance(value, ModuleType) and _package(value) in _LIBRARIES:
                self._note(path)  # what these hold stays as it is
                library = True
            if _is_attribute(after[0]) and (library or _is_plain_attribute(value, after[0].argval)):
                if library and not isinstance(value, ModuleType):
                    break
                path, after = (*path, True, after[0].argval), after[1:]
            elif (
                _is_subscript(after) and type(value) in (dict, list) and is_scalar(after[0].argval)
            ):
                path, after = (*path, False, after[0].argval), after[2:]
            else:
                break
            value = fetch(path, self._instance)
        if not library:
            self._note(path)
        if path[0] is None:  # or a shortcut would keep part of the object alive
            self.closed &= is_scalar(value) or _is_pure(value)
        self._visit(value)

    def _note_asker(
        self, function: FunctionType, code: CodeType, after: list[dis.Instruction]
    ) -> None:
        """If the code takes the type of one of its variables, for more than a message."""
        later = [each for each in after if each.opname != "PUSH_NULL"]
        variable = _local(later[0])
        if variable in (None, "self", "cls") or len(later) < 3 or later[1].opname != "CALL":
            return
        if later[2].argval == "__name__" or later[2].opname.startswith(("FORMAT_", "CONVERT_")):
            return
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if self._top is not None and code is self._top.__code__ and variable in arguments:
            self.typed_arguments.add(variable)
        elif _package(function) == self._home and {"ndarray", "__module__"} & {*code.co_names}:
            self.asker = f"type({variable}) in {code.co_name}"
