"""Plain arrays: what may come in, where results may go, and which share memory."""

from cpython.ref cimport Py_INCREF
from libc.math cimport INFINITY, fabs, frexp, isfinite, ldexp, rint

from . cimport core

import numpy as np

from .core import release_kept

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_HALF
        NPY_USERDEF
    ndarray PyArray_NewLikeArray(ndarray like, cnp.NPY_ORDER order, cnp.dtype dtype, int subclass)
    PyTypeObject PyArray_Type
    ndarray PyArray_NewFromDescr(
        PyTypeObject *cls, cnp.dtype dtype, int ndim, const cnp.npy_intp *shape,
        const cnp.npy_intp *strides, void *data, int flags, void *like,
    )
    object PyArray_Scalar(void *data, cnp.dtype dtype, void *base)

cdef extern from "numpy/arrayscalars.h":
    ctypedef struct PyDoubleScalarObject:
        double obval

    object PyType_GenericAlloc(PyTypeObject *cls, Py_ssize_t items)

cnp.import_array()

# NumPy's search for a shared element is exponential at worst; past this effort, assume one.
cdef object OVERLAP_EFFORT = 10_000
cdef object SCALAR = np.generic, MEMMAP = np.memmap

# By storage. bfloat16 is noted when an array of it is first seen, so ml_dtypes is never imported.
cdef list FLOATING = [np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.float16), None]


cdef int other_storage(ndarray a) except -2:
    cdef int number = cnp.PyArray_TYPE(a), size = cnp.PyArray_ITEMSIZE(a)
    if number == NPY_HALF:
        return c.FA_FLOAT16
    if number == cnp.NPY_BOOL:
        return c.FA_BOOL
    if cnp.PyArray_ISINTEGER(a):
        return c.FA_INT8 + (6 if size == 8 else size & ~1) + cnp.PyArray_ISUNSIGNED(a)
    if number >= NPY_USERDEF and (<type>a.descr.typeobj).__name__ == "bfloat16":
        if FLOATING[c.FA_BFLOAT16] is None:
            FLOATING[c.FA_BFLOAT16] = np.dtype(a.dtype.type)
        return c.FA_BFLOAT16
    if number == cnp.NPY_LONGDOUBLE:  # where it is a double, NumPy calls it float64 and mixes them
        return c.FA_FLOAT64 if size == 8 else c.FA_LONG_DOUBLE
    return UNSUPPORTED


cdef tuple as_tuple(Shape shape):
    return tuple([shape.lengths[d] for d in range(shape.ndim)])


cdef bint holds_plain_items(items, int depth) except -1:
    if depth > 64:
        return False  # whoever reads it next can name it in the error
    for item in items:
        if isinstance(item, (list, tuple)):
            if not holds_plain_items(item, depth + 1):
                return False
        elif not (is_python_number(item) or is_plain(item)):
            return False
    return True


cpdef bint is_plain(value) except -1:
    """Whether a value can carry nothing but numbers. A ufunc gives an ndarray for a memmap, too."""
    if type(value) is ndarray or type(value) is MEMMAP or value is None or is_python_number(value):
        return True
    if is_float64_scalar(value):
        return True
    if isinstance(value, (list, tuple)):
        return holds_plain_items(value, 1)
    return issubclass(type(value), SCALAR)  # a symbol passes for one with isinstance


cpdef ndarray as_array(value, str name):
    try:
        return cnp.PyArray_FROM_OF(value, cnp.NPY_ARRAY_ENSUREARRAY)
    except ValueError as error:
        raise ValueError(f"cannot read {name}, a {type(value).__name__}: {error}") from error


cpdef ndarray as_numbers(value, str name):
    """A plain value as an array of real numbers: its own memory, or a list's values in float64."""
    cdef ndarray array = as_array(float(value) if is_python_number(value) else value, name)
    if storage_of(array) in (UNSUPPORTED, c.FA_LONG_DOUBLE):
        if array.dtype == object and not array.ndim and array.item() is value:
            raise TypeError(f"{name} must be a number or an array, not {type(value).__name__}")
        raise TypeError(
            f"{name} has dtype {array.dtype}; fastact takes float16, bfloat16, float32, float64, "
            "integers and booleans"
        )
    return array.astype(np.float64, copy=False) if isinstance(value, (list, tuple)) else array


cdef ndarray as_operand(value, str name):
    """The same for a formula, in which booleans are conditions and integers must be exact."""
    cdef ndarray array = as_array(value, name)
    if not isinstance(value, (list, tuple)) or array.dtype.kind in "biu" and array.size:
        wide = array.dtype.kind in "iu" and array.itemsize < 8 and not isinstance(value, ndarray)
        return array.astype(np.float64) if wide else as_numbers(array, name)
    if array.dtype == object and all([type(item) in (int, float) for item in array.flat]):
        floats = [a if type(a) is float else exact_float(a, name) for a in array.flat]
        return np.reshape(floats, (<object>array).shape)
    return as_numbers(array, name).astype(np.float64, copy=False)


cpdef double exact_float(integer, str name) except? -1:
    """Raises if float64 cannot hold the Python integer."""
    if integer.bit_length() <= 1023 and float(integer) == integer:
        return integer
    spelled = integer if integer.bit_length() < 256 else f"of {integer.bit_length()} bits"
    raise ValueError(
        f"{name} has the integer {spelled}, which float64 cannot hold exactly; subtract an offset "
        "first, or convert it with float() or .astype(float) to accept the rounding"
    )


cdef int check_exact(ndarray integers, str name) except -1:
    """The same for 64-bit integers. One fits if its bits, less the trailing zeros, do."""
    for piece in np.nditer(compact(integers), ["external_loop", "buffered", "zerosize_ok"]):
        size = np.abs(piece).astype(np.uint64)
        lowest_bit = size & -size
        for integer in piece[size >> np.uint64(53) >= np.maximum(lowest_bit, np.uint64(1))][:1]:
            exact_float(int(integer), name)
    return 0


cdef bint fits(Shape shape, Shape target, bint exactly) noexcept:
    """Whether one shape is another, or else broadcasts to it."""
    cdef int extra = target.ndim - shape.ndim
    if extra < 0 or (exactly and extra):
        return False
    for d in range(shape.ndim):
        if shape.lengths[d] != target.lengths[d + extra] and (exactly or shape.lengths[d] != 1):
            return False
    return True


cdef int broadcast(ptrdiff_t *lengths, int ndim, Shape other) noexcept:
    """Grows a shape to take in another, and returns its number of axes. A clash changes nothing."""
    cdef int extra = other.ndim - ndim, d
    for d in range(other.ndim - 1 if extra > 0 else -1, -1, -1):
        lengths[d] = lengths[d - extra] if d >= extra else 1
    ndim = max(ndim, other.ndim)
    for d in range(1, other.ndim + 1):
        if lengths[ndim - d] == 1:
            lengths[ndim - d] = other.lengths[other.ndim - d]
    return ndim


cdef ndarray new_array(Shape shape, int storage, ndarray like):
    """In the memory order of `like`, if that has as many axes. It may hold anything."""
    return allocated(shape, <cnp.dtype>FLOATING[storage], like)


cdef inline ndarray allocated(Shape shape, cnp.dtype dtype, ndarray like):
    cdef size_t size = dtype.itemsize
    for d in range(shape.ndim):
        size *= shape.lengths[d]
    if size < c.FA_LEAST_KEPT:
        return empty(shape, dtype, like)
    return in_kept_memory(shape, dtype, like)


cdef ndarray in_kept_memory(Shape shape, cnp.dtype dtype, ndarray like):
    handler = core.switch_to_kept_memory()
    try:
        return empty(shape, dtype, like)
    except MemoryError:
        release_kept()
        return empty(shape, dtype, like)
    finally:
        if handler is not None:
            core.switch_back(handler)


cdef inline ndarray empty(Shape shape, cnp.dtype dtype, ndarray like):
    cdef const cnp.npy_intp *lengths = <const cnp.npy_intp *>shape.lengths
    if like is None or like.ndim != shape.ndim or cnp.PyArray_IS_C_CONTIGUOUS(like):
        Py_INCREF(dtype)  # the call takes this reference
        return PyArray_NewFromDescr(&PyArray_Type, dtype, shape.ndim, lengths, NULL, NULL, 0, NULL)
    if not fits(shape_of(like), shape, True):
        return np.empty_like(like, dtype, shape=as_tuple(shape))
    Py_INCREF(dtype)
    return PyArray_NewLikeArray(like, cnp.NPY_KEEPORDER, dtype, 0)


cdef new_scalar(void *data, int storage):
    if storage != c.FA_FLOAT64:
        return PyArray_Scalar(data, <cnp.dtype>FLOATING[storage], NULL)
    scalar = PyType_GenericAlloc(&PyDoubleArrType_Type, 0)
    (<PyDoubleScalarObject *>scalar).obval = (<double *>data)[0]
    return scalar


cdef ndarray compact(ndarray a):
    """The same values, with every broadcast axis cut to length 1."""
    for d in range(a.ndim):
        if a.strides[d] == 0 and a.shape[d] > 1:
            return a[tuple([slice(1 if stride == 0 else None) for stride in (<object>a).strides])]
    return a


cdef ndarray copy_of(ndarray a):
    """Broadcast axes stay broadcast."""
    cdef ndarray distinct = compact(a)
    cdef ndarray copy = allocated(shape_of(distinct), a.descr, distinct)
    cnp.PyArray_CopyInto(copy, distinct)
    return copy if distinct is a else np.broadcast_to(copy, (<object>a).shape)


cdef bint may_repeat_elements(ndarray a) noexcept:
    """False if each axis steps over all that the finer ones span, as in any slice or transpose."""
    cdef cnp.npy_intp span
    for d in range(a.ndim):
        span = cnp.PyArray_ITEMSIZE(a)
        for finer in range(a.ndim):
            if finer != d and abs(a.strides[finer]) <= abs(a.strides[d]):
                span += abs(a.strides[finer]) * (a.shape[finer] - 1)
        if a.shape[d] > 1 and abs(a.strides[d]) < span:
            return True
    return False


cpdef bint can_receive(out, str name) except -1:
    """Raises if `out` is unfit for a result. False if it must be filled from a temporary array."""
    if not isinstance(out, ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(out).__name__}")
    cdef ndarray array = <ndarray>out
    if not (is_floating(storage_of(array)) or storage_of(array) == c.FA_LONG_DOUBLE):
        raise TypeError(f"{name} has dtype {array.dtype}, which is not a floating type")
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError(f"{name} is read-only")
    if cnp.PyArray_ISONESEGMENT(array):
        return True
    if compact(array) is not array:
        raise ValueError(f"{name} has a zero stride, so it holds one element several times")
    return not may_repeat_elements(array)


cdef inline (char *, char *) extent_of(ndarray a) noexcept:
    cdef char *low = cnp.PyArray_BYTES(a)
    cdef char *high = low + cnp.PyArray_ITEMSIZE(a)
    for d in range(a.ndim):
        if a.strides[d] < 0:
            low += a.strides[d] * (a.shape[d] - 1)
        else:
            high += a.strides[d] * (a.shape[d] - 1)
    return low, high


cdef bint share_memory(ndarray a, ndarray b) except -1:
    a_low, a_high = extent_of(a)
    b_low, b_high = extent_of(b)
    return a_low < b_high and b_low < a_high and np.may_share_memory(a, b, OVERLAP_EFFORT)


cdef bint same_elements(const c.fa_operand *a, const c.fa_operand *b) noexcept:
    """Whether each element of one starts where the other's does."""
    if a.data != b.data or not fits(Shape(a.ndim, a.shape), Shape(b.ndim, b.shape), True):
        return False
    for d in range(a.ndim):
        if a.shape[d] > 1 and a.strides[d] != b.strides[d]:
            return False
    return True


cdef double rounded(double value, int storage) noexcept:
    """The nearest number of a floating type."""
    cdef int power
    if storage == c.FA_FLOAT64 or not isfinite(value):
        return value
    if storage == c.FA_FLOAT32:
        return <float>value
    frexp(value, &power)
    power = max(power - 11, -24) if storage == c.FA_FLOAT16 else max(power - 8, -133)
    value = ldexp(rint(ldexp(value, -power)), power)
    return value * INFINITY if storage == c.FA_FLOAT16 and fabs(value) > 65504 else <float>value
