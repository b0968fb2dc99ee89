"""A call on a few clean numbers, for which making a job would take longer than the arithmetic.

It raises no error of its own: whatever is unusual is left to the job.
"""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy
from numpy cimport ndarray

from . cimport arrays, c, core
from .domain cimport in_domain, is_misfit
from .form cimport NOWHERE, Argument, Extent, Form, Role


cdef enum:
    FEW = 64


cdef inline bint is_clean(PyObject *value) noexcept:
    return (
        type(<object>value) is ndarray
        and cnp.NPY_FLOAT <= cnp.PyArray_TYPE(<ndarray>value) <= cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY_RO(<ndarray>value)
    )


cdef inline bint is_like(PyObject *out, PyObject *x) noexcept:
    return (
        is_clean(out)
        and is_clean(x)
        and cnp.PyArray_ISWRITEABLE(<ndarray>out)
        and cnp.PyArray_TYPE(<ndarray>out) == cnp.PyArray_TYPE(<ndarray>x)
        and cnp.PyArray_SAMESHAPE(<ndarray>out, <ndarray>x)
    )


cdef inline bint is_number(Argument *argument) noexcept:
    return argument.role in (Role.PARAMETER, Role.SETTING) and not argument.optional


cdef inline bint is_usual(Form form, PyObject **values, int k, bint wide) except -1:
    """Whether a parameter is an allowed float, or an option changes nothing."""
    cdef Argument *argument = &form.arguments[k]
    cdef double number
    if argument.role in (Role.CAUSAL, Role.KEEPDIMS, Role.FLAG):
        return <object>values[k] is False
    if not is_number(argument):
        return values[k] == <PyObject *>None or argument.role == Role.OUT or k == form.axis
    if type(<object>values[k]) is not float or is_misfit(number := <double><object>values[k]):
        return False
    if argument.checked and not in_domain(number, argument, wide):
        return False
    if argument.at_most == NOWHERE:
        return True
    highest = <object>values[argument.at_most]
    return type(highest) is float and number <= <double>highest


cdef inline bint is_one_row(
    Form form, PyObject **values, arrays.Shape shape, ptrdiff_t length
) except -1:
    """A result for each row must be a scalar."""
    axis = <object>values[form.axis]
    if not shape.ndim or (shape.ndim > 1 and form.results[0].extent != Extent.WHOLE):
        return False
    is_last = type(axis) is int and axis in (-1, shape.ndim - 1)
    return is_last and length == shape.lengths[shape.ndim - 1]


cdef inline by_shortcut(Form form, PyObject **values):
    """The result, or None if the call needs a job."""
    cdef double lone
    cdef double results[FEW]
    cdef double numbers[c.FA_MAX_OPERANDS]
    cdef PyObject *x = values[0]
    cdef PyObject *out = values[form.results[0].out]
    cdef arrays.Shape shape = arrays.Shape(0, NULL)
    cdef c.fa_dtype real = c.FA_FLOAT64
    cdef const void *data = &lone
    cdef ptrdiff_t length = 1
    if is_clean(x):
        shape, data = arrays.shape_of(<ndarray>x), cnp.PyArray_DATA(<ndarray>x)
        real = <c.fa_dtype>arrays.storage_of(<ndarray>x)
        for d in range(shape.ndim):
            length *= shape.lengths[d]
    elif type(<object>x) is float or arrays.is_float64_scalar(<object>x):
        lone = <object>x
    else:
        return None
    cdef bint is_whole = form.results[0].extent == Extent.WHOLE
    if length > FEW or (form.rows and not is_one_row(form, values, shape, length)):
        return None
    if out != <PyObject *>None and not (is_whole and is_like(out, x)):
        return None
    cdef int count = 0
    for k in range(1, form.count):
        if not is_usual(form, values, k, real == c.FA_FLOAT64):
            return None
        if is_number(&form.arguments[k]):
            numbers[count], count = <double><object>values[k], count + 1
    if not core.take_shortcut(data, results, length, numbers, form.shortcut, real):
        return None

    if out != <PyObject *>None:
        result = <object>out
    elif is_whole and shape.ndim:
        result = arrays.new_array(shape, real, None)
    else:
        return arrays.new_scalar(results, real)
    memcpy(cnp.PyArray_DATA(<ndarray>result), results, length * cnp.PyArray_ITEMSIZE(<ndarray>x))
    return result
