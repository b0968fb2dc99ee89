# A call on its way to being a job.
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t
from numpy cimport ndarray

from . cimport c
from .arrays cimport Shape, describe, storage_of
from .form cimport NOWHERE, Extent


cdef union Number:
    float single
    double double_


# For a shape that is no operand's own. No call has both, and the stack has room for only one.
cdef union Lengths:
    ptrdiff_t broadcast[64]  # of operands that broadcast together
    ptrdiff_t shortened[64]  # with the call's axes halved, or without them


cdef struct Call:
    c.fa_job job
    PyObject **values
    int dtype  # of the results
    bint has_misfit  # some operand is too large or small for float32, so it runs in float64
    bint in_place  # some output is an input
    PyObject *like  # None, or an array of the whole shape, whose memory order new results take
    bint in_python  # the reference computes it
    Shape shapes[3]  # by extent
    Lengths lengths
    # By the kernel's places:
    c.fa_operand operands[c.FA_MAX_OPERANDS]
    PyObject *held[c.FA_MAX_OPERANDS]  # a reference to the array, if it is one
    Number numbers[c.FA_MAX_OPERANDS]


cdef inline int promoted(int a, int b) noexcept:
    if a == NOWHERE or a == b:
        return b
    return c.FA_FLOAT64 if a == c.FA_FLOAT64 or b == c.FA_FLOAT64 else c.FA_FLOAT32


cdef inline int hold(Call *call, int place, ndarray array, c.fa_role role) except -1:
    describe(&call.operands[place], array, storage_of(array))
    call.operands[place].role = role
    Py_INCREF(array)
    Py_XDECREF(call.held[place])
    call.held[place] = <PyObject *>array
    return 0


cdef inline void hold_number(Call *call, int place, double value, c.fa_role role) noexcept:
    cdef c.fa_operand *operand = &call.operands[place]
    operand.data, operand.role = <char *>&call.numbers[place], role
    operand.dtype = c.FA_FLOAT64 if role == c.FA_SETTING else call.job.real
    if operand.dtype == c.FA_FLOAT64:
        call.numbers[place].double_ = value
    else:
        call.numbers[place].single = <float>value


cdef inline void hold_misfit(Call *call, int place, double value, c.fa_role role) noexcept:
    cdef c.fa_operand *operand = &call.operands[place]
    operand.data, operand.role, operand.dtype = <char *>&call.numbers[place], role, c.FA_FLOAT64
    call.numbers[place].double_, call.has_misfit = value, True


cdef inline tuple axes_in(uint64_t bits, int ndim):
    cdef int d
    return tuple([d for d in range(ndim) if bits >> d & 1])


cdef inline ndarray without_kept_axes(Call *call, ndarray array):
    """A view of an array for each row, if it has length 1 along the rows' axes."""
    cdef int d, ndim = call.shapes[<int>Extent.WHOLE].ndim
    for d in range(ndim):
        if array.ndim != ndim or (call.job.along >> d & 1 and array.shape[d] != 1):
            return array
    return array.squeeze(axes_in(call.job.along, ndim))
