# Checking the arguments of functions that work along an axis.

cdef int one_axis(axis, int ndim) except -1:
    try:
        number = PyNumber_Index(axis)
    except TypeError:
        raise TypeError(f"axis must be an integer, not {axis!r}") from None
    if not -ndim <= number < ndim:
        raise np.exceptions.AxisError(number, ndim)
    return number % ndim


cpdef tuple row_axis(axis, int ndim):
    """As in NumPy's reductions, a scalar passes for a row of one."""
    cdef int number = one_axis(axis, ndim or 1)
    return (number,) if ndim else ()


cpdef tuple row_axes(axis, int ndim):
    if axis is None:
        return tuple(range(ndim))
    if isinstance(axis, list):
        raise TypeError(f"axis must be an integer, a tuple or None, not the list {axis}")
    if not isinstance(axis, tuple):
        return row_axis(axis, ndim)
    axes = tuple([one_axis(each, ndim) for each in axis])
    if len(set(axes)) < len(axes):
        raise ValueError(f"repeated axis in {axis}")
    return axes


def halved_axis(axis, tuple shape):
    """The axis that `glu` cuts in two."""
    cdef int number = one_axis(axis, len(shape))
    if shape[number] % 2 == 1:
        raise ValueError(f"glu needs an even length along axis {number}, but it is {shape[number]}")
    return number


def checked_scale(scale, ndarray x, str name):
    if type(scale) is not float:
        array = as_floating(scale, name)
        if array.ndim:
            raise TypeError(f"{name} must be a single number, but has shape {np.shape(array)}")
        scale = float(array)
    if not fabs(scale) < (INFINITY if storage_of(x) == c.FA_FLOAT64 else FLT_MAX):
        raise ValueError(f"{name} must be finite in the type computed in, but is {scale}")
    return scale
