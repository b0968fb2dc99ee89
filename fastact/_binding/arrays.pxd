cimport numpy as cnp
from cpython.object cimport Py_TYPE, PyTypeObject
from libc.stddef cimport ptrdiff_t
from numpy cimport ndarray

from . cimport c


cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyDoubleArrType_Type


cdef enum:
    UNSUPPORTED = -1


cdef struct Shape:
    int ndim
    const ptrdiff_t *lengths


cdef inline Shape shape_of(ndarray a) noexcept:
    return Shape(a.ndim, <const ptrdiff_t *>a.shape)


cdef inline bint is_python_number(value) noexcept:
    return type(value) is float or isinstance(value, int)


cdef inline bint is_float64_scalar(value) noexcept:
    """It is a Python float too, and can be read as one."""
    return Py_TYPE(value) == &PyDoubleArrType_Type


cdef inline bint is_floating(int storage) noexcept:
    return storage in (c.FA_FLOAT32, c.FA_FLOAT64, c.FA_FLOAT16, c.FA_BFLOAT16)


cdef inline int integer_bits(int storage) noexcept:
    """0 for what is not an integer type."""
    return (
        8 * (storage in (c.FA_INT8, c.FA_UINT8))
        + 16 * (storage in (c.FA_INT16, c.FA_UINT16))
        + 32 * (storage in (c.FA_INT32, c.FA_UINT32))
        + 64 * (storage in (c.FA_INT64, c.FA_UINT64))
    )


cdef inline int storage_of(ndarray a) except -2:
    cdef int number = cnp.PyArray_TYPE(a)
    if number == cnp.NPY_FLOAT:
        return c.FA_FLOAT32
    return c.FA_FLOAT64 if number == cnp.NPY_DOUBLE else other_storage(a)


cdef inline void describe(c.fa_operand *operand, ndarray a, int storage) noexcept:
    """All but its role and precision. The caller keeps the array alive."""
    operand.data, operand.ndim = cnp.PyArray_BYTES(a), a.ndim
    operand.shape, operand.strides = <ptrdiff_t *>a.shape, <ptrdiff_t *>a.strides
    operand.dtype, operand.swapped = <c.fa_dtype>storage, not cnp.PyArray_ISNOTSWAPPED(a)


cdef int other_storage(ndarray a) except -2
cdef tuple as_tuple(Shape shape)
cpdef bint is_plain(value) except -1
cpdef ndarray as_array(value, str name)
cpdef ndarray as_numbers(value, str name)
cdef ndarray as_operand(value, str name)
cpdef double exact_float(integer, str name) except? -1
cdef int check_exact(ndarray integers, str name) except -1
cdef bint fits(Shape shape, Shape target, bint exactly) noexcept
cdef int broadcast(ptrdiff_t *lengths, int ndim, Shape other) noexcept
cdef ndarray new_array(Shape shape, int storage, ndarray like)
cdef new_scalar(void *data, int storage)
cpdef bint can_receive(out, str name) except -1
cdef bint share_memory(ndarray a, ndarray b) except -1
cdef bint same_elements(const c.fa_operand *a, const c.fa_operand *b) noexcept
cdef ndarray copy_of(ndarray a)
cdef double rounded(double value, int storage) noexcept
