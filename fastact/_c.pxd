# csrc/fastact.h, which documents all of this.
from libc.stddef cimport ptrdiff_t


cdef extern from "fastact.h" nogil:
    enum:
        FA_MAX_DIMS
        FA_MAX_PARAMS
        FA_MAX_OPERANDS
        FA_MAX_THREADS

    ctypedef enum fa_dtype:
        FA_FLOAT32
        FA_FLOAT64
        FA_FLOAT16
        FA_BFLOAT16

    ctypedef struct fa_axis:
        ptrdiff_t length
        ptrdiff_t strides[FA_MAX_OPERANDS]

    ctypedef struct fa_layout:
        int ndim
        fa_axis axes[FA_MAX_DIMS]

    ctypedef struct fa_operand:
        char *data
        bint swapped

    ctypedef enum fa_form:
        FA_VALUE
        FA_SLOPE
        FA_BACKWARD
        FA_BACKWARD_FROM_Y
        FA_BACKWARD_PARAMS
        FA_GATED
        FA_GATED_BACKWARD

    ctypedef struct fa_map_job:
        int activation
        fa_form form
        fa_dtype dtype
        bint fresh_output
        fa_operand operands[FA_MAX_OPERANDS]
        fa_layout layout

    int fa_find_activation(const char *name)
    bint fa_map(fa_map_job *job)

    ctypedef enum fa_row_function:
        FA_SOFTMAX
        FA_LOG_SOFTMAX
        FA_LOGSUMEXP
        FA_CROSS_ENTROPY
        FA_SPARSEMAX
        FA_HARDMAX
        FA_SOFTMAX_BACKWARD
        FA_LOG_SOFTMAX_BACKWARD
        FA_SPARSEMAX_BACKWARD

    enum:
        FA_ROW_X
        FA_ROW_OUT
        FA_ROW_G
        FA_ROW_MASK
        FA_ROW_LIMIT
        FA_ROW_LABEL
        FA_ROW_RESULT
        FA_ROW_OPERANDS

    ctypedef struct fa_row_job:
        fa_row_function function
        fa_dtype dtype
        double scale
        double gradient_scale
        fa_operand operands[FA_ROW_OPERANDS]
        fa_layout across
        fa_layout along

    bint fa_rows(fa_row_job *job)

    int fa_isa_count()
    const char *fa_isa_name(int isa)
    bint fa_isa_supported(int isa)
    void fa_use_isa(int isa)
    int fa_current_isa()

    ctypedef struct fa_thread_limits:
        int requested
        int affinity
        int runtime
        int creatable

    const char *fa_threads_start(const char *library, const char *cgroups)
    const char *fa_threads_runtime()
    void fa_threads_set(int count, bint within_affinity)
    fa_thread_limits fa_threads_limits()
