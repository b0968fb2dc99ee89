# Other libraries' arrays. Whoever holds one has imported its library, so we never have to.

# The types that come back as what they were, outermost first: each may hold those after it.
cdef tuple CONTAINERS = (
    ("xarray", "xarray", "DataArray"),
    ("xarray", "xarray", "Variable"),
    ("pandas", "pandas", "DataFrame"),
    ("pandas", "pandas", "Series"),
    ("dask", "dask.array", "Array"),
    ("masked", "numpy.ma", "MaskedArray"),
)

cdef dict MODULES = sys.modules


cdef bint is_a(value, str module, str name) except -1:
    return module in MODULES and isinstance(value, getattr(MODULES[module], name, ()))


cpdef str container_kind(value):
    for kind, module, name in CONTAINERS:
        if is_a(value, module, name):
            return kind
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


cpdef ndarray as_array(value, str name):
    """Any array's own memory as an ndarray, or a list's values."""
    if type(value) is ndarray:
        return value
    try:
        if isinstance(value, (ndarray, list, tuple, np.generic)):
            return np.asarray(value)
        if hasattr(type(value), "todense"):
            raise TypeError("it is sparse; pass its .todense()")
        if is_a(value, "dask.dataframe", "DataFrame") or is_a(value, "dask.dataframe", "Series"):
            raise TypeError("it would be computed whole; use its .map_partitions()")
        return tensor_as_array(value) if is_a(value, "torch", "Tensor") else np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"cannot read {name}, a {type(value).__name__}: {error}") from error
