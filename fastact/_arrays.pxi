# What may come in, where results may go, and when an input must be copied first.

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_HALF
        NPY_USERDEF
    ndarray PyArray_NewLikeArray(ndarray like, cnp.NPY_ORDER order, cnp.dtype dtype, int subclass)

cdef enum:
    NOT_FLOATING = -1

# NumPy's search for a shared element is exponential at worst; past this effort, assume one.
cdef object OVERLAP_EFFORT = 10_000

cdef cnp.dtype FLOAT32 = np.dtype(np.float32), FLOAT64 = np.dtype(np.float64)


cdef inline int storage_of(ndarray a) except -2:
    cdef int number = cnp.PyArray_TYPE(a)
    if number == cnp.NPY_FLOAT:
        return c.FA_FLOAT32
    if number == cnp.NPY_DOUBLE:
        return c.FA_FLOAT64
    if number == NPY_HALF:
        return c.FA_FLOAT16
    if number >= NPY_USERDEF and (<type>a.descr.typeobj).__name__ == "bfloat16":
        return c.FA_BFLOAT16
    return NOT_FLOATING


cdef inline cnp.dtype native_dtype(ndarray a):
    return a.descr if cnp.PyArray_ISNOTSWAPPED(a) else a.descr.newbyteorder("=")


cdef inline bint is_python_number(value) noexcept:
    return type(value) is float or isinstance(value, int)


cpdef ndarray as_floating(value, str name):
    """An array of one of the four floating types; the same memory if it is one already."""
    if type(value) is ndarray and storage_of(value) != NOT_FLOATING:
        return value
    if is_python_number(value):
        return np.asarray(float(value))
    cdef ndarray array = as_array(value, name)
    if storage_of(array) == NOT_FLOATING and array.dtype.kind not in "biu":
        if array.dtype == object and not array.ndim and array.item() is value:
            raise TypeError(f"{name} must be a number or an array, not {type(value).__name__}")
        raise TypeError(
            f"{name} has dtype {array.dtype}; fastact takes float16, bfloat16, float32, float64, "
            "integers and booleans"
        )
    if storage_of(array) == NOT_FLOATING or isinstance(value, (list, tuple)):
        return converted(array, FLOAT64)
    return array


cpdef ndarray compact(ndarray a):
    """The same values, with every broadcast axis cut to length 1."""
    cdef int d
    for d in range(a.ndim):
        if a.strides[d] == 0 and a.shape[d] > 1:
            return a[tuple([slice(1 if stride == 0 else None) for stride in (<object>a).strides])]
    return a


cpdef ndarray converted(ndarray a, dtype):
    """A copy in this dtype, in which broadcast axes stay broadcast."""
    cdef ndarray distinct = compact(a)
    with np.errstate(all="ignore"):
        copy = distinct.astype(dtype)
    return copy if distinct is a else np.broadcast_to(copy, (<object>a).shape)


cpdef tuple promoted(ndarray a, other, str name):
    """An array and another operand, in their common dtype. A Python number adapts, as in NumPy."""
    cdef ndarray b = as_floating(other, name)
    if cnp.PyArray_TYPE(a) == cnp.PyArray_TYPE(b):
        return a, b
    if is_python_number(other):
        b = converted(b, native_dtype(a))
        if isfinite(other) and not isfinite(b.item()):
            raise ValueError(f"{name} is {other}, which overflows {b.dtype}; pass a NumPy scalar")
        return a, b
    wide = storage_of(a) == c.FA_FLOAT64 or storage_of(b) == c.FA_FLOAT64
    cdef cnp.dtype common = FLOAT64 if wide else FLOAT32
    return (
        a if cnp.PyArray_TYPE(a) == common.type_num else converted(a, common),
        b if cnp.PyArray_TYPE(b) == common.type_num else converted(b, common),
    )


def gate_and_up(gate, up):
    cdef ndarray a, b
    a, b = pair = promoted(as_floating(gate, "gate"), as_floating(up, "up"), "up")
    if not cnp.PyArray_SAMESHAPE(a, b):
        raise ValueError(f"gate has shape {(<object>a).shape}, but up has {(<object>b).shape}")
    return pair


cpdef int check_broadcasts(ndarray a, ndarray target, str name) except -1:
    cdef int d, extra = target.ndim - a.ndim
    cdef bint fits = extra >= 0
    for d in range(a.ndim):
        fits = fits and (a.shape[d] == 1 or a.shape[d] == target.shape[d + extra])
    if not fits:
        raise ValueError(
            f"{name} has shape {(<object>a).shape}, which does not broadcast to "
            f"{(<object>target).shape}"
        )
    return 0


cdef bint may_repeat_elements(ndarray a) noexcept:
    """False if each axis steps over all that the finer ones span, as in any slice or transpose."""
    cdef int d, finer
    cdef cnp.npy_intp span
    for d in range(a.ndim):
        span = cnp.PyArray_ITEMSIZE(a)
        for finer in range(a.ndim):
            if finer != d and abs(a.strides[finer]) <= abs(a.strides[d]):
                span += abs(a.strides[finer]) * (a.shape[finer] - 1)
        if a.shape[d] > 1 and abs(a.strides[d]) < span:
            return True
    return False


cdef ndarray new_like(ndarray like):
    cdef cnp.dtype dtype = native_dtype(like)
    Py_INCREF(dtype)  # the call takes this reference
    return PyArray_NewLikeArray(like, cnp.NPY_KEEPORDER, dtype, 0)


cpdef ndarray destination(out, ndarray like, str name):
    """The array to compute a result into: `out` if it can be, or else a new one."""
    if out is None:
        return new_like(like)
    if not isinstance(out, ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(out).__name__}")
    cdef ndarray array = out
    if storage_of(array) == NOT_FLOATING and array.dtype.kind != "f":
        raise TypeError(f"{name} has dtype {array.dtype}, which is not a floating type")
    if not cnp.PyArray_SAMESHAPE(array, like):
        raise ValueError(f"{name} has shape {out.shape}, but the result has {(<object>like).shape}")
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError(f"{name} is read-only")
    if not cnp.PyArray_ISONESEGMENT(array):
        if compact(array) is not array:
            raise ValueError(f"{name} has a zero stride, so it holds one element several times")
        if may_repeat_elements(array):
            return new_like(like)
    return array if cnp.PyArray_TYPE(array) == cnp.PyArray_TYPE(like) else new_like(like)


cpdef deliver(out, ndarray result):
    """What a call returns, once its destination has been computed."""
    if out is None:
        return result if result.ndim else result[()]
    if out is not result:
        with np.errstate(all="ignore"):
            np.copyto(out, result, casting="unsafe")
    return out


cdef inline (char *, char *) extent_of(ndarray a) noexcept:
    cdef char *low = cnp.PyArray_BYTES(a)
    cdef char *high = low + cnp.PyArray_ITEMSIZE(a)
    cdef int d
    for d in range(a.ndim):
        if a.strides[d] < 0:
            low += a.strides[d] * (a.shape[d] - 1)
        else:
            high += a.strides[d] * (a.shape[d] - 1)
    return low, high


cpdef bint share_memory(ndarray a, ndarray b) except -1:
    a_low, a_high = extent_of(a)
    b_low, b_high = extent_of(b)
    return a_low < b_high and b_low < a_high and np.may_share_memory(a, b, OVERLAP_EFFORT)


cdef inline bint same_elements(ndarray a, ndarray b) noexcept:
    cdef int d
    if cnp.PyArray_BYTES(a) != cnp.PyArray_BYTES(b) or not cnp.PyArray_SAMESHAPE(a, b):
        return False
    for d in range(a.ndim):
        if a.shape[d] > 1 and a.strides[d] != b.strides[d]:
            return False
    return cnp.PyArray_ITEMSIZE(a) == cnp.PyArray_ITEMSIZE(b)


cdef inline ndarray safe_from(ndarray a, ndarray out):
    """`a`, or a copy if writing `out` could change an element before it is read."""
    if same_elements(a, out) or not share_memory(a, out):
        return a
    return converted(a, a.descr)
