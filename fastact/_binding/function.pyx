"""The callable that every public function and method is."""

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject
from libc.stdint cimport uint32_t
from numpy cimport import_array, ndarray

from .arrays cimport is_plain, is_python_number
from .definition cimport Definition, Entrance, Found, Route, remember
from .form cimport MOST_ARGUMENTS, MOST_RESULTS, NOWHERE, Form, Role
from .job cimport compute
from .shortcut cimport by_shortcut
from .tape cimport Symbol, innermost, written

from collections.abc import Mapping

from .._functions import vocabulary
from .tape import unknown_word

import_array()

cdef object REQUIRED = vocabulary.REQUIRED

cdef extern from "Python.h":
    """
    #define fa_enable_vectorcall(instance, slot) ( \
        Py_TYPE(instance)->tp_vectorcall_offset = (char *)(slot) - (char *)(instance), \
        Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL)
    """
    ctypedef object (*vectorcallfunc)(object, PyObject *const *, size_t, PyObject *)
    Py_ssize_t PyVectorcall_NARGS(size_t flagged_count)
    object PyVectorcall_Call(object, object, object)
    object PyObject_GenericGetDict(object, void *)
    int PyObject_GenericSetDict(object, object, void *) except -1
    void fa_enable_vectorcall(object instance, vectorcallfunc *slot)


cdef inline bint is_foreign(PyObject *value) except -1:
    if value == <PyObject *>None or type(<object>value) is ndarray or type(<object>value) is float:
        return False
    return not is_plain(<object>value)


cdef inline bint any_foreign(Form form, PyObject **values, PyObject **outs) except -1:
    for k in range(form.count):
        if form.arguments[k].is_numeric and is_foreign(values[k]):
            return True
    for k in range(form.result_count):
        if is_foreign(outs[k]):
            return True
    return False


@cython.final
@cython.internal
cdef class Remainder:
    """A call that lacks only one operand."""

    cdef Function function
    cdef Form form
    cdef list values
    cdef int lacking

    def __call__(self, operand):
        cdef PyObject *values[MOST_ARGUMENTS]
        for k in range(self.form.count):
            values[k] = <PyObject *>(operand if k == self.lacking else self.values[k])
        return run(self.function, self.form, values)


cdef on_a_lone_container(Function function, Form form, PyObject **values, PyObject **outs):
    """The result by a container's short way, or None if the call is not one for that."""
    cdef int lacking = NOWHERE
    if form.reduces:
        return None
    if form.axis != NOWHERE or form.result_count > 1 or not form.single:
        return None
    if <object>outs[0] is not None:
        return None
    for k in range(form.count):
        value = <object>values[k]
        if not form.arguments[k].is_numeric or value is None:
            continue
        if lacking == NOWHERE and form.arguments[k].role == Role.DATA and is_foreign(values[k]):
            lacking = k
        elif not is_python_number(value) or form.arguments[k].role == Role.MASK:
            return None
    if lacking == NOWHERE or (way := function._way_for(type(<object>values[lacking]))) is None:
        return None
    cdef Remainder remainder = Remainder.__new__(Remainder)
    remainder.function, remainder.form, remainder.lacking = function, form, lacking
    remainder.values = [<object>values[k] for k in range(form.count)]
    try:
        return way(<object>values[lacking], remainder)
    except (TypeError, ValueError, RuntimeError):
        return None  # the general way names the cause, or finds it hidden under a mask


cdef on_symbols(Function function, Form form, PyObject **values, PyObject **outs, newest):
    """A call from inside a traced function becomes one of its steps."""
    if form.callee is None:
        form.callee = function._as_callee(form)
    last = <object>values[form.count - 1]
    if form.chooses and last is not None and last is not True:
        raise unknown_word("where=")
    receivers = [<object>outs[k] for k in range(form.result_count)]
    if callable(form.callee):  # it is written in other words
        made = form.callee(**{
            form.names[k]: <object>values[k]
            for k in range(form.count - form.chooses) if form.arguments[k].is_passed_on
        })
        for k, out in enumerate(receivers):
            if out is not None and made[k] is None:
                raise unknown_word(f"{form.owner} with {form.out_names[k]}=")
        return form.pack([a if out is None else written(out, a) for a, out in zip(made, receivers)])
    operands = tuple([<object>values[<int>k] for k in form.callee.positions])
    if form.arguments[0].role == Role.NUMBERS:
        operands += <tuple>values[0]
    return form.pack(innermost((newest,)).call(form.callee, operands, receivers))


cdef inline run(Function function, Form form, PyObject **values):
    cdef PyObject *outs[MOST_RESULTS]
    if form.shortcut and function._runner is None:
        if (result := by_shortcut(form, values)) is not None:
            return result
    form.find_outs(values, outs)
    if not any_foreign(form, values, outs):
        return compute(form, values, outs, function._runner, True)
    newest = None
    for k in range(form.count + form.result_count):
        value = <object>(values[k] if k < form.count else outs[k - form.count])
        if isinstance(value, Symbol):
            if newest is None or (<Symbol>value).tape.serial > (<Symbol>newest).tape.serial:
                newest = value
    if newest is not None and ((<Symbol>newest).tape.is_open or not (<Symbol>newest).known):
        return on_symbols(function, form, values, outs, newest)
    if (result := on_a_lone_container(function, form, values, outs)) is not None:
        return result
    arguments = {
        form.names[k]: <object>values[k]
        for k in range(form.count) if form.arguments[k].is_passed_on
    }
    return function._call_on_others(
        form, arguments, tuple([<object>outs[k] for k in range(form.result_count)])
    )


cdef run_recording(Found found, Route route, PyObject **given):
    cdef PyObject *values[MOST_ARGUMENTS]
    _alive = found.fill(route, given, values)
    return run(<Function>route.function, route.form, values)


cdef with_some_gradients(Function function, Form form, instance, PyObject **values):
    """Of an activation's parameters. That of x is given in any case."""
    cdef Entrance entrance = <Entrance>form.entrance
    cdef uint32_t differentiated = 1
    wrt = <object>values[form.wanted]
    wanted = tuple([name for name in ((wrt,) if isinstance(wrt, str) else wrt) if name != "x"])
    values[form.wanted] = <PyObject *>None
    if entrance is None:
        check_wanted(wanted, [result.gradient_of for result in form.signature.results[1:]])
        dx, gradients = run(function, form, values)
        return dx, {name: each for name, each in gradients.items() if name in wanted}
    for k, name in enumerate(entrance.definition.names):
        differentiated |= <uint32_t>(name in wanted) << <int>k
    cdef Found found = entrance.find(instance, values, differentiated)
    recording, method = found.recording, (wanted, (0,), False)
    if (route := recording.routes.get(method)) is None:
        parameters = recording.operands[1:]
        check_wanted(wanted, [name for name in parameters if name in recording.differentiable])
        route = Route(entrance.definition._route(recording, method), entrance.names)
        remember(recording.routes, method, route)
    return run_recording(found, route, values)


cdef check_wanted(tuple wanted, list possible):
    if not set(wanted) <= set(possible):
        raise ValueError(f"wrt is {wanted}, but must name some of {tuple(possible)}")


cdef call_formula(Function function, PyObject *const *args, Py_ssize_t count, PyObject *keywords):
    cdef PyObject *values[MOST_ARGUMENTS]
    cdef Entrance entrance = <Entrance>function._form.entrance
    instance = function._instance
    if instance is None and entrance.definition.takes_instance:
        if not count:
            raise TypeError(f"{function._form.owner} is a method, and needs its object")
        instance, args, count = <object>args[0], args + 1, count - 1
    cdef Form form = function._form.match(values, function._defaults, args, count, keywords)
    if form.wanted != NOWHERE and values[form.wanted] != <PyObject *>None:
        return with_some_gradients(function, form, instance, values)
    cdef Found found = entrance.find(instance, values, entrance.differentiated)
    return run_recording(found, found.route, values)


cdef call_built_in(Function function, PyObject *const *args, Py_ssize_t count, PyObject *keywords):
    cdef PyObject *values[MOST_ARGUMENTS]
    cdef Form form = function._form.match(values, function._defaults, args, count, keywords)
    if form.wanted != NOWHERE and values[form.wanted] != <PyObject *>None:
        return with_some_gradients(function, form, None, values)
    return run(function, form, values)


cdef call(function, PyObject *const *args, size_t flagged_count, PyObject *keywords):
    """Python calls this with no tuple and no dict, which would take a third of a short call."""
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    if (<Function>function)._form.entrance is None:
        return call_built_in(<Function>function, args, count, keywords)
    return call_formula(<Function>function, args, count, keywords)


cdef class Function:
    """Calls its form's kernel, or else its runner.

    A subclass supplies `_call_on_others(form, arguments, outs)`, for operands that are not plain;
    `_way_for(cls)`, for a lone one of those; and `_as_callee(form)`, for symbols.
    """

    cdef vectorcallfunc vectorcall
    cdef object __weakref__
    cdef readonly Form _form
    cdef readonly tuple _defaults
    cdef readonly object _runner
    cdef public object _instance  # that a method is bound to

    def __cinit__(self):
        self.vectorcall = call
        fa_enable_vectorcall(self, &self.vectorcall)

    def __init__(self, Form form not None, dict bound not None, runner):
        self._form, self._runner = form, runner
        self._defaults = tuple([bound.get(a.name, a.default) for a in form.signature.arguments])

    def __call__(self, *args, **keywords):
        return PyVectorcall_Call(self, args, keywords)

    def _bound_to(self, instance):
        return bound_to(self, instance)

    def _compute(self, Form form not None, dict arguments not None, tuple outs not None):
        """Each declared result, or None, for plain arguments by name and an out for each result."""
        cdef PyObject *values[MOST_ARGUMENTS]
        cdef PyObject *receivers[MOST_RESULTS]
        if len(outs) != form.result_count:
            raise ValueError(f"{form.owner} has {form.result_count} results")
        for k in range(form.count):
            value = arguments[form.names[k]] if form.arguments[k].is_passed_on else None
            values[k] = <PyObject *>value
        for k in range(form.result_count):
            receivers[k] = <PyObject *>outs[k]
            if form.results[k].when == form.results[k].out >= 0:
                values[form.results[k].out] = receivers[k]
        return compute(form, values, receivers, self._runner, False)


cdef Function bound_to(Function function, instance):
    """It shares the attributes, since one is made at each call of a user's method."""
    cdef Function bound = Function.__new__(type(function))
    bound._form, bound._defaults = function._form, function._defaults
    bound._runner, bound._instance = function._runner, instance
    PyObject_GenericSetDict(bound, PyObject_GenericGetDict(function, NULL), NULL)
    return bound


cdef class Bindable(Function):
    """A user's function. A subclass supplies `_as_method()`, for one that was not declared so."""

    cdef public bint _binds_class

    def __get__(self, instance, owner):
        if self._binds_class:
            instance = owner or type(instance)
        if instance is None or self._instance is not None:
            return self
        if (<Entrance>self._form.entrance).definition.takes_instance:
            return bound_to(self, instance)
        method = self._as_method()
        return self if method is None else bound_to(method, instance)


cdef class Differentiable(Bindable):
    """A fused function. A subclass supplies `_refuse_names(method, inputs)` and
    `_route(recording, wrt, gradients, with_values)`."""

    def backward(self, g, /, *, out=None, wrt=None, **inputs):
        """The gradient of each input, in that input's shape, from `g`, those of the results.

        With several results, `g` is a tuple, with None for any that the loss does not depend on.
        `wrt` names the inputs whose gradients are wanted; the default is all that have one. `out`
        has an array to receive any of those, by name.
        """
        return differentiate(self, g, out, wrt, inputs, False)

    def value_and_grad(self, g=None, /, *, wrt=None, out=None, **inputs):
        """The results and `backward`'s dict, from one forward pass.

        Without `g`, the gradients are those of the sum of all the results.
        """
        *results, gradients = differentiate(self, g, out, wrt, inputs, True)
        return results[0] if len(results) == 1 else tuple(results), gradients


cdef inline bint read_by_name(Definition definition, dict inputs, PyObject **values) except -1:
    """False if one is missing or unknown."""
    cdef Py_ssize_t known = 0
    for k in range(len(definition.names)):
        values[k] = PyDict_GetItemWithError(inputs, definition.names[k])
        known += values[k] != NULL
        if not values[k]:
            values[k] = PyDict_GetItemWithError(definition.defaults, definition.names[k])
        if values[k] == <PyObject *>REQUIRED:
            return False
    return known == len(inputs)


cdef differentiate(Function self, g, out, wrt, dict inputs, bint with_values):
    cdef Definition definition = (<Entrance>self._form.entrance).definition
    cdef PyObject *given[MOST_ARGUMENTS]  # the inputs, the gradients, and the outs
    cdef Py_ssize_t count = len(definition.names), received = 0
    cdef uint32_t differentiated = ~<uint32_t>0, present = 0
    cdef bint is_unbound = definition.takes_instance and self._instance is None
    if not read_by_name(definition, inputs, given) or is_unbound:
        self._refuse_names("value_and_grad" if with_values else "backward", inputs)
    if not (out is None or type(out) is dict):
        if not isinstance(out, Mapping):
            raise TypeError(f"out must be a dict of arrays by name, not {type(out).__name__}")
        out = dict(out)
    if wrt is not None:
        wrt, differentiated = (wrt,) if isinstance(wrt, str) else tuple(wrt), 0
        for k in range(count):
            differentiated |= <uint32_t>(definition.names[k] in wrt) << k

    cdef Found found = (<Entrance>definition.by_name).find(self._instance, given, differentiated)
    results = len(found.recording.results)
    if results > 1 and not (g is None and with_values):
        if not (isinstance(g, (tuple, list)) and len(g) == results):
            raise TypeError(f"{self.name} has {results} results, so g must be a tuple of {results}")
    every = () if g is None else tuple(g) if results > 1 else (g,)
    for k in range(len(every)):
        if every[k] is not None:
            given[count], present = <PyObject *>every[k], present | 1u << k
            count += 1
    key = wrt, present << 2 | (g is None) << 1 | with_values
    cdef Route route = found.recording.routes.get(key)
    if route is None:
        route = self._route(found.recording, wrt, every, with_values)
        remember(found.recording.routes, key, route)

    outs = [None if out is None else (<dict>out).get(name) for name in route.wanted]
    for k in range(len(outs)):
        given[count + k] = <PyObject *>outs[k]
        received += outs[k] is not None
    if out and received < len(out) and (extra := out.keys() - route.wanted):
        raise ValueError(
            f"out has {min(extra, key=str)!r}, which is not among the gradients {route.wanted}"
        )
    return run_recording(found, route, given)
