"""The callable that every public function and method is."""

from cpython.object cimport PyObject
from numpy cimport ndarray

from .arrays cimport is_plain
from .form cimport MOST_ARGUMENTS, MOST_RESULTS, Form, Role
from .job cimport compute

cdef extern from "Python.h":
    """
    #define fa_enable_vectorcall(instance, slot) ( \
        Py_TYPE(instance)->tp_vectorcall_offset = (char *)(slot) - (char *)(instance), \
        Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL)
    """
    ctypedef object (*vectorcallfunc)(object, PyObject *const *, size_t, PyObject *)
    Py_ssize_t PyVectorcall_NARGS(size_t flagged_count)
    object PyVectorcall_Call(object, object, object)
    void fa_enable_vectorcall(object instance, vectorcallfunc *slot)


cdef inline bint is_foreign(PyObject *value) except -1:
    if value == <PyObject *>None or type(<object>value) is ndarray or type(<object>value) is float:
        return False
    return not is_plain(<object>value)


cdef inline bint any_foreign(Form form, PyObject **values, PyObject **outs) except -1:
    for k in range(form.count):
        if form.arguments[k].role <= Role.SETTING and is_foreign(values[k]):
            return True
    for k in range(form.result_count):
        if is_foreign(outs[k]):
            return True
    return False


cdef call(callable, PyObject *const *args, size_t flagged_count, PyObject *keywords):
    """Python calls this with no tuple and no dict, which would take a third of a short call."""
    cdef Function self = <Function>callable
    cdef PyObject *values[MOST_ARGUMENTS]
    cdef PyObject *outs[MOST_RESULTS]
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    cdef Form form = self._form.match(
        values, self._defaults, args, count, <tuple>keywords if keywords else None
    )
    form.find_outs(values, outs)
    if not any_foreign(form, values, outs):
        return compute(form, values, outs, self._runner, True)
    arguments = {
        form.names[k]: <object>values[k]
        for k in range(form.count) if form.arguments[k].role < Role.OUT
    }
    return self._call_on_others(
        form, arguments, tuple([<object>outs[k] for k in range(form.result_count)])
    )


cdef class Function:
    """Calls its form's kernel, or else its runner.

    A subclass supplies `_call_on_others(form, arguments, outs)`, for operands that are not plain.
    """

    cdef vectorcallfunc vectorcall
    cdef dict __dict__
    cdef object __weakref__
    cdef readonly Form _form
    cdef readonly tuple _defaults
    cdef readonly object _runner

    def __cinit__(self):
        self.vectorcall = call
        fa_enable_vectorcall(self, &self.vectorcall)

    def __init__(self, Form form not None, dict bound not None, runner):
        self._form, self._runner = form, runner
        self._defaults = tuple([bound.get(a.name, a.default) for a in form.signature.arguments])

    def __call__(self, *args, **keywords):
        return PyVectorcall_Call(self, args, keywords)

    def _compute(self, Form form not None, dict arguments not None, tuple outs not None):
        """Each declared result, or None, for plain arguments by name and an out for each result."""
        cdef PyObject *values[MOST_ARGUMENTS]
        cdef PyObject *receivers[MOST_RESULTS]
        if len(outs) != form.result_count:
            raise ValueError(f"{form.owner} has {form.result_count} results")
        for k in range(form.count):
            value = arguments[form.names[k]] if form.arguments[k].role < Role.OUT else None
            values[k] = <PyObject *>value
        for k in range(form.result_count):
            receivers[k] = <PyObject *>outs[k]
            if form.results[k].when == form.results[k].out >= 0:
                values[form.results[k].out] = receivers[k]
        return compute(form, values, receivers, self._runner, False)
