# csrc/fastact.h, which documents all of this.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint32_t, uint64_t


cdef extern from "fastact.h" nogil:
    enum:
        FA_MAX_OPERANDS
        FA_MAX_THREADS

    ctypedef enum fa_dtype:
        FA_FLOAT32, FA_FLOAT64, FA_FLOAT16, FA_BFLOAT16, FA_LONG_DOUBLE, FA_BOOL
        FA_INT8, FA_UINT8, FA_INT16, FA_UINT16, FA_INT32, FA_UINT32, FA_INT64, FA_UINT64

    ctypedef enum fa_role:
        FA_OUTPUT, FA_INPUT, FA_PARAMETER, FA_SUM, FA_MASK, FA_SETTING
        FA_ROW_OUTPUT, FA_ROW_INPUT, FA_ROW_INDEX, FA_ROW_LIMIT

    ctypedef struct fa_operand:
        char *data
        const ptrdiff_t *shape
        const ptrdiff_t *strides
        int ndim
        fa_role role
        fa_dtype dtype
        fa_dtype precision
        bint swapped

    ctypedef struct fa_job:
        fa_dtype real
        int ndim
        int count
        const ptrdiff_t *shape
        const fa_operand *operands
        int cost
        bint fresh_output
        uint64_t along
        double hidden
        void *context

    ctypedef struct fa_kernel

    const fa_kernel *fa_find_kernel(const char *name)
    bint fa_run(const fa_kernel *kernel, const fa_job *job)

    ctypedef struct fa_shortcut

    bint fa_in_standard_mode()
    const fa_shortcut *fa_find_shortcut(const char *kernel)
    bint fa_take_shortcut(
        const void *x,
        void *out,
        ptrdiff_t length,
        const double *numbers,
        const fa_shortcut *shortcut,
        fa_dtype real,
    )

    ctypedef struct fa_range:
        double lowest
        double least_size
        double excused
        bint seeks_misfits
        bint failed
        bint has_misfit

    ctypedef struct fa_step:
        int word
        uint32_t places[4]

    ctypedef struct fa_program
    ctypedef unsigned char c_bool "bool"

    ctypedef struct fa_program_run:
        const fa_program *program
        const double *constants

    int fa_find_word(const char *name)
    fa_program *fa_make_program(
        const fa_step *steps,
        int count,
        int operands,
        int constants,
        int temporaries,
        c_bool *malformed,
    )
    bint fa_program_fits(const fa_program *program, const fa_job *job)
    void fa_free_program(fa_program *program)

    ctypedef enum fa_source_kind:
        FA_IN_OPERAND, FA_IN_LINE, FA_FOR_EACH_ROW, FA_FOR_ALL_ROWS

    ctypedef struct fa_source:
        fa_source_kind kind
        int index

    ctypedef struct fa_fold:
        fa_source terms
        int target
        bint is_maximum
        bint is_only_use

    ctypedef struct fa_pass:
        const fa_program *program
        const fa_source *sources
        const fa_fold *folds
        int first_constant
        int fold_count
        bint over_rows
        bint writes
        bint keeps

    ctypedef struct fa_passes:
        const fa_pass *passes
        const double *constants
        int count
        int lines
        int numbers

    bint fa_passes_fit(const fa_passes *passes, const fa_job *job)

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

    enum:
        FA_LEAST_KEPT

    ctypedef struct fa_allocator:
        void *context
        void *(*allocate)(void *, size_t) noexcept nogil
        void (*free)(void *, void *, size_t) noexcept nogil

    void fa_results_start(fa_allocator source, size_t limit)
    size_t fa_results_held()
    void fa_results_release()
    void *fa_result_allocate(void *unused, size_t size)
    void *fa_result_allocate_zeros(void *unused, size_t length, size_t size)
    void *fa_result_resize(void *unused, void *memory, size_t size)
    void fa_result_free(void *unused, void *memory, size_t size)
    bint fa_result_was_used(const void *memory)
