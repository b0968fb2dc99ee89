# Other libraries' arrays. Whoever holds one has imported its library, so we never have to.

# The types that come back as what they were, outermost first: each may hold those after it.
cdef tuple CONTAINERS = (
    ("xarray", "xarray", "DataArray"),
    ("xarray", "xarray", "Variable"),
    ("pandas", "pandas", "DataFrame"),
    ("pandas", "pandas", "Series"),
    ("extension", "pandas.api.extensions", "ExtensionArray"),
    ("dask", "dask.array", "Array"),
)

cdef dict MODULES = sys.modules
cdef object NO_OVERRIDE = np.ndarray.__array_ufunc__
cdef object SCALAR = np.generic, MEMMAP = np.memmap

cdef extern from "Python.h":
    bint PyObject_CheckBuffer(object)


cdef bint is_a(value, str module, str name) except -1:
    return module in MODULES and isinstance(value, getattr(MODULES[module], name, ()))


cdef str unreadable(value):
    if hasattr(type(value), "todense"):
        return "it is sparse; pass its .todense()"
    if is_a(value, "dask.dataframe", "DataFrame") or is_a(value, "dask.dataframe", "Series"):
        return "it would be computed whole; use its .map_partitions()"
    return None


cdef inline bint is_plain(value) except -1:
    """A ufunc gives an ndarray for a memmap, too."""
    return type(value) is ndarray or type(value) is MEMMAP or isinstance(value, SCALAR)


cpdef str container_kind(value):
    if is_plain(value) or type(value) in (float, int, list, tuple) or value is None:
        return None
    for kind, module, name in CONTAINERS:
        if is_a(value, module, name):
            return kind
    if getattr(type(value), "__array_ufunc__", NO_OVERRIDE) is not NO_OVERRIDE:
        return None if unreadable(value) else "override"
    if isinstance(value, ndarray):
        return "masked" if is_a(value, "numpy.ma", "MaskedArray") else "subclass"
    return None


cdef inline bint is_container(value) except -1:
    if type(value) is ndarray or value is None or is_python_number(value):
        return False
    return container_kind(value) is not None


cdef inline bint any_container_in(list values) except -1:
    for value in values:
        if is_container(value):
            return True
    return False


def any_container(first, second=None, third=None, fourth=None, fifth=None, /):
    """A fixed number of arguments spares every call a tuple."""
    return (
        is_container(first)
        or is_container(second)
        or is_container(third)
        or is_container(fourth)
        or is_container(fifth)
    )


cdef ndarray tensor_as_array(tensor):
    torch = MODULES["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError("it requires gradients, which fastact does not track; pass its .detach()")
    if tensor.dtype != torch.bfloat16:
        return tensor.numpy()
    try:
        from ml_dtypes import bfloat16
    except ImportError:
        raise TypeError("NumPy has no bfloat16 without the ml_dtypes package") from None
    return tensor.view(torch.int16).numpy().view(bfloat16)


cdef bint holds_only_numbers(items, int depth) except -1:
    if depth > 64:
        raise ValueError("it is nested deeper than an array can be")
    for item in items:
        if is_python_number(item):
            continue
        if isinstance(item, (list, tuple)):
            if not holds_only_numbers(item, depth + 1):
                return False
        elif not is_plain(item):
            return False
    return True


cpdef ndarray as_array(value, str name):
    """Any array's own memory as an ndarray, or a list's values. It drops no unit and no mask."""
    if type(value) is ndarray:
        return value
    try:
        if isinstance(value, (list, tuple)):
            if holds_only_numbers(value, 1):
                return np.asarray(value)
        elif is_plain(value) or is_python_number(value):
            return np.asarray(value)
        elif unreadable(value):
            raise TypeError(unreadable(value))
        elif is_a(value, "torch", "Tensor"):
            return tensor_as_array(value)
        elif PyObject_CheckBuffer(value) and container_kind(value) is None:
            return np.asarray(value)

        from ._containers._protocols import bare

        return bare(value)
    except (TypeError, ValueError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"cannot read {name}, a {type(value).__name__}: {error}") from error
