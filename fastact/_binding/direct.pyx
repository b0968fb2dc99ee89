"""A call from compiled code, on one dense run of floats. It needs no GIL."""

from libc.math cimport NAN
from libc.stddef cimport ptrdiff_t
from libc.string cimport memmove

from . cimport c
from .domain cimport in_domain, is_misfit
from .form cimport NOWHERE, Argument, Extent, Form, Role

from . import core

cdef extern from "Python.h":
    void *PyGILState_GetThisThreadState() nogil

ctypedef c.c_bool (*Run)(const c.fa_kernel *, const c.fa_job *) noexcept nogil

cdef Run run = <Run><size_t>core.addresses()["run"]


cdef int call(
    Form form, char *x, char *out, ptrdiff_t length, double *numbers, bint wide, bint fresh
) noexcept nogil:
    """`numbers` has an entry for each argument.

    Returns 0, or -1 if memory ran out, or k if argument k is not allowed.
    """
    cdef c.fa_operand operands[c.FA_MAX_OPERANDS]
    cdef float singles[c.FA_MAX_OPERANDS]
    cdef c.fa_dtype real = c.FA_FLOAT64 if wide else c.FA_FLOAT32
    cdef ptrdiff_t size = 8 if wide else 4
    cdef Argument *argument
    cdef c.fa_operand *operand
    cdef c.fa_dtype computed_in = real
    cdef int k
    for k in range(form.places):
        operands[k] = c.fa_operand(NULL, NULL, NULL, 0, c.FA_INPUT, real, real, False)
    for k in range(1, form.count):
        argument = &form.arguments[k]
        if argument.optional or (argument.role != Role.PARAMETER and argument.role != Role.SETTING):
            continue
        if argument.checked and not in_domain(numbers[k], argument, wide):
            return k
        if argument.at_most != NOWHERE and numbers[k] > numbers[argument.at_most]:
            return k
        operand = &operands[argument.place]
        operand.data, operand.role = <char *>&numbers[k], c.FA_PARAMETER
        if is_misfit(numbers[k]):
            computed_in = operand.dtype = operand.precision = c.FA_FLOAT64
        if argument.role == Role.SETTING:
            operand.role = c.FA_SETTING
            operand.dtype = operand.precision = c.FA_FLOAT64
        elif operand.dtype == c.FA_FLOAT32:
            singles[k] = <float>numbers[k]
            operand.data = <char *>&singles[k]

    operand = &operands[form.results[0].place]
    if form.results[0].extent == Extent.ROW:
        operand.data, operand.role = out, c.FA_ROW_OUTPUT
    else:
        operand[0] = c.fa_operand(out, &length, &size, 1, c.FA_OUTPUT, real, real, False)
        if x != out and x < out + length * size and out < x + length * size:
            x = <char *>memmove(out, x, length * size)  # kernels may work exactly in place
    operands[form.arguments[0].place] = c.fa_operand(
        x, &length, &size, 1, c.FA_INPUT, real, real, False
    )
    # An elementwise form's last place is for `where`, which a job has only if it is given.
    cdef int count = form.places - form.chooses
    cdef c.fa_job job = c.fa_job(
        real, 1, count, &length, &operands[0], form.cost, fresh, form.rows, form.hidden, NULL
    )
    job.real = computed_in
    return 0 if run(form.kernel, &job) else -1


cdef bint can_raise() noexcept nogil:
    """False in a thread that Python does not know, such as a worker of prange."""
    return PyGILState_GetThisThreadState() != NULL


cdef void spoil(
    char *data, const ptrdiff_t *shape, const ptrdiff_t *strides, int ndim, bint wide
) noexcept nogil:
    """Fills an array with NaN."""
    for i in range(shape[0] if ndim else 0):
        spoil(data + i * strides[0], shape + 1, strides + 1, ndim - 1, wide)
    if not ndim and wide:
        (<double *>data)[0] = NAN
    elif not ndim:
        (<float *>data)[0] = NAN


def addresses():
    return {"call": <size_t>&call, "can_raise": <size_t>&can_raise, "spoil": <size_t>&spoil}


def form_address(Form form not None):
    return <size_t><void *>form
