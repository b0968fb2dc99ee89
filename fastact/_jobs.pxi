# From checked arrays to the C core's jobs.

cdef enum:
    LONG_ENOUGH_TO_SHARE = 2048  # elements; a shorter call ends before the GIL could change hands


cdef inline cnp.npy_intp stride_along(ndarray a, int axis, int ndim) noexcept:
    """a's stride along one of `ndim` axes that it is broadcast to."""
    axis -= ndim - a.ndim
    return a.strides[axis] if axis >= 0 and a.shape[axis] != 1 else 0


cdef inline c.fa_operand operand_of(ndarray a) noexcept:
    return c.fa_operand(cnp.PyArray_BYTES(a), not cnp.PyArray_ISNOTSWAPPED(a))


cdef struct MapCall:
    c.fa_map_job job
    int operands
    Number numbers[c.FA_MAX_PARAMS]  # where parameters that are plain numbers live


cdef inline int start_map(
    MapCall *call, int activation, c.fa_form form, ndarray result, bint fresh
) except -1:
    call.job.activation, call.job.form, call.job.fresh_output = activation, form, fresh
    call.job.dtype = <c.fa_dtype>storage_of(result)
    call.job.layout.ndim = result.ndim
    cdef int d
    for d in range(result.ndim):
        call.job.layout.axes[d].length = result.shape[d]
    call.operands = 0
    add_array(call, result)
    return 0


cdef inline void add_array(MapCall *call, ndarray a) noexcept:
    """The caller keeps the array alive."""
    cdef int d, ndim = call.job.layout.ndim
    for d in range(ndim):
        call.job.layout.axes[d].strides[call.operands] = stride_along(a, d, ndim)
    call.job.operands[call.operands] = operand_of(a)
    call.operands += 1


cdef inline void add_number(MapCall *call, int k, double value) noexcept:
    if call.job.dtype == c.FA_FLOAT64:
        call.numbers[k].double_ = value
    else:
        call.numbers[k].single = <float>value
    cdef int d
    for d in range(call.job.layout.ndim):
        call.job.layout.axes[d].strides[call.operands] = 0
    call.job.operands[call.operands] = c.fa_operand(<char *>&call.numbers[k], False)
    call.operands += 1


cdef inline int run_map(MapCall *call, ndarray result) except -1:
    cdef bint done
    if cnp.PyArray_SIZE(result) < LONG_ENOUGH_TO_SHARE:
        done = c.fa_map(&call.job)
    else:
        with nogil:
            done = c.fa_map(&call.job)
    if not done:
        raise MemoryError
    return 0


def run_gated(str activation, tuple results, tuple inputs, bint fresh):
    """Forward, (y,) from (gate, up); or backward, (d_gate, d_up) from (gate, up, g)."""
    cdef MapCall call
    cdef c.fa_form form = c.FA_GATED if len(results) == 1 else c.FA_GATED_BACKWARD
    start_map(&call, c.fa_find_activation(activation), form, results[0], fresh)
    for result in results[1:]:
        add_array(&call, result)
    safe = []
    for a in inputs:
        for result in results:
            a = safe_from(a, result)
        safe.append(a)
        add_array(&call, a)
    run_map(&call, results[0])


cdef dict ROW_FUNCTIONS = {
    "softmax": c.FA_SOFTMAX,
    "log_softmax": c.FA_LOG_SOFTMAX,
    "logsumexp": c.FA_LOGSUMEXP,
    "softmax_cross_entropy": c.FA_CROSS_ENTROPY,
    "sparsemax": c.FA_SPARSEMAX,
    "hardmax": c.FA_HARDMAX,
    "softmax.backward": c.FA_SOFTMAX_BACKWARD,
    "log_softmax.backward": c.FA_LOG_SOFTMAX_BACKWARD,
    "sparsemax.backward": c.FA_SPARSEMAX_BACKWARD,
}


def run_rows(
    str function,
    ndarray x,
    tuple axes,
    *,
    ndarray out=None,
    ndarray g=None,
    ndarray mask=None,
    ndarray limits=None,
    ndarray labels=None,
    ndarray results=None,
    double scale=1,
    double gradient_scale=1,
):
    """Every array broadcasts to x; the last three have length 1 along the axes."""
    cdef c.fa_row_job job
    cdef c.fa_layout *layout
    cdef c.fa_axis *axis
    cdef int d, k
    cdef bint done
    if cnp.PyArray_SIZE(x) == 0:
        return

    cdef list arrays = [x, out, g, mask, limits, labels, results]
    for k in range(c.FA_ROW_OPERANDS):
        if arrays[k] is None:
            job.operands[k] = c.fa_operand(NULL, False)
            continue
        if out is not None:
            arrays[k] = safe_from(arrays[k], out)
        job.operands[k] = operand_of(arrays[k])

    job.across.ndim = job.along.ndim = 0
    for d in range(x.ndim):
        layout = &job.along if d in axes else &job.across
        axis = &layout.axes[layout.ndim]
        layout.ndim += 1
        axis.length = x.shape[d]
        for k in range(c.FA_ROW_OPERANDS):
            axis.strides[k] = 0 if arrays[k] is None else stride_along(arrays[k], d, x.ndim)

    job.function, job.dtype = ROW_FUNCTIONS[function], <c.fa_dtype>storage_of(x)
    job.scale, job.gradient_scale = scale, gradient_scale
    if cnp.PyArray_SIZE(x) < LONG_ENOUGH_TO_SHARE:
        done = c.fa_rows(&job)
    else:
        with nogil:
            done = c.fa_rows(&job)
    if not done:
        raise MemoryError
