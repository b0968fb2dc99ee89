/* The whole interface of the C core. It knows nothing of Python or NumPy.
 *
 * A job is a kernel and its operands. The caller has checked their shapes and values, and that each
 * output either is an input, element for element, or shares no memory with it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FA_MAX_OPERANDS = 64 };

/* How elements are stored. Only float32 and float64 are computed in. */
typedef enum {
    FA_FLOAT32,
    FA_FLOAT64,
    FA_FLOAT16,
    FA_BFLOAT16,
    FA_LONG_DOUBLE,
    FA_BOOL,
    FA_INT8,
    FA_UINT8,
    FA_INT16,
    FA_UINT16,
    FA_INT32,
    FA_UINT32,
    FA_INT64,
    FA_UINT64,
} fa_dtype;

/* An elementwise job has outputs, inputs, parameters and sums, in that order unless it runs a
 * program, and may end with a mask. The roles named FA_ROW lack the axes that the rows lie along.
 */
typedef enum {
    FA_OUTPUT,
    FA_INPUT,
    FA_PARAMETER, /* an input that is usually small, and broadcast */
    FA_SUM,     /* an output, added up along the axes that it is broadcast to; C-contiguous then */
    FA_MASK,    /* an entry takes no part in its row where this is 0 */
    FA_SETTING, /* one aligned double */
    FA_ROW_OUTPUT,
    FA_ROW_INPUT,
    FA_ROW_INDEX, /* a whole number, read exactly */
    FA_ROW_LIMIT, /* entries from this one on take no part */
} fa_role;

/* An array that broadcasts to its job's shape. A row function's may be absent, and have no data. */
typedef struct {
    char *data;                       /* of any alignment */
    const ptrdiff_t *shape, *strides; /* the strides in bytes */
    int ndim;
    fa_role role;
    fa_dtype dtype;
    fa_dtype precision; /* values are rounded to this type too, on their way in or out */
    bool swapped;       /* in the other byte order */
} fa_operand;

typedef struct {
    fa_dtype real; /* the type computed in */
    int ndim, count;
    const ptrdiff_t *shape;
    const fa_operand *operands;
    int cost; /* picoseconds a float32 element with AVX-512; it decides what threads are worth */
    bool fresh_output; /* never written before, so the first touch brings it into the cache */
    uint64_t along;    /* a bit for each axis that the rows lie along */
    double hidden;     /* the result of an entry that takes no part */
    void *context;     /* for the kernel alone */
} fa_job;

typedef struct fa_kernel fa_kernel;

/* The kernel of this name, which spells out its operands; NULL if it was not built. */
const fa_kernel *fa_find_kernel(const char *name);

/* False if memory ran out. Nothing has then been written, unless a part of the job turned out to
 * need more range than its type has. */
bool fa_run(const fa_kernel *kernel, const fa_job *job);

/* Some kernels have a shortcut for a few dense numbers of the type computed in, which needs no job
 * and gives the same bits. `numbers` are the kernel's parameters or settings, and none is a misfit.
 * The thread must be in the standard floating-point mode: asking takes longer than a shortcut does.
 * False, with nothing written, if these take a job after all. */
bool fa_in_standard_mode(void);
typedef struct fa_shortcut fa_shortcut;
const fa_shortcut *fa_find_shortcut(const char *kernel); /* by its bare name */
bool fa_take_shortcut(const void *x, void *out, ptrdiff_t length, const double *numbers,
                      const fa_shortcut *shortcut, fa_dtype real);

/* The context of the kernel "within(2)", which takes values and their highest. A value passes if
 * it is the excused one, or is from the lowest to the highest and has at least the least size.
 * A misfit is finite and not 0, but beyond the normal float32 numbers. */
typedef struct {
    double lowest, least_size, excused;
    bool seeks_misfits;               /* in a float64 job */
    volatile bool failed, has_misfit; /* only ever set, by whichever thread sees it */
} fa_range;

/* ---- Programs, which the elementwise kernel "interpret" runs ---- */

/* A step changes the running value. Its other operands are places: the job's operands, then the
 * constants, then the temporaries. */
typedef struct {
    int word;
    uint32_t places[4];
} fa_step;

typedef struct fa_program fa_program;

int fa_find_word(const char *name); /* -1 if there is none */

/* NULL if the steps are malformed, or memory ran out. */
fa_program *fa_make_program(const fa_step *steps, int count, int operands, int constants,
                            int temporaries, bool *malformed);

/* The kernel's context. The constants may differ from one run to the next. */
typedef struct {
    const fa_program *program;
    const double *constants;
} fa_program_run;

/* Whether a job has the operands that a program reads and writes. Only then may it be run. */
bool fa_program_fits(const fa_program *program, const fa_job *job);

void fa_free_program(fa_program *program);

/* ---- Formulas with reductions, which the row kernel "interpret_rows" runs ---- */

/* Where a program finds one of its operands. Lines and numbers are scratch, for a value of each
 * entry and of each row. The first numbers are those of the job's own operands. */
typedef enum { FA_IN_OPERAND, FA_IN_LINE, FA_FOR_EACH_ROW, FA_FOR_ALL_ROWS } fa_source_kind;

typedef struct {
    fa_source_kind kind;
    int index;
} fa_source;

/* Its target is one of the numbers; or, in a pass that writes, it may be one of the job's sums. */
typedef struct {
    fa_source terms;
    int target;
    bool is_maximum;
    bool is_only_use; /* of a line that the pass writes, and so may add up in part */
} fa_fold;

/* It runs any program on each entry, and then folds some lines; or it runs one on each row. */
typedef struct {
    const fa_program *program;
    const fa_source *sources;
    const fa_fold *folds;
    int first_constant, fold_count;
    bool over_rows;
    bool writes; /* the outputs and the sums, and so it is the last over the entries */
    bool keeps;  /* a later pass reads one of the lines that it writes */
} fa_pass;

/* The kernel's context. */
typedef struct {
    const fa_pass *passes;
    const double *constants;
    int count, lines, numbers;
} fa_passes;

/* Whether a job has what the passes read and write. Only then may they be run. */
bool fa_passes_fit(const fa_passes *passes, const fa_job *job);

/* ---- Memory for results, which is kept for the next ones when it is freed ---- */

enum { FA_LEAST_KEPT = 128 << 10 }; /* bytes; the C library keeps smaller blocks by itself */

typedef struct {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *memory, size_t size);
} fa_allocator;

/* Once, before the rest: where new memory comes from, and the most bytes to keep. */
void fa_results_start(fa_allocator source, size_t limit);
size_t fa_results_held(void);
void fa_results_release(void);

/* An allocator in the manner of `fa_allocator`. Its memory starts on a cache line. */
void *fa_result_allocate(void *unused, size_t size);
void *fa_result_allocate_zeros(void *unused, size_t length, size_t size);
void *fa_result_resize(void *unused, void *memory, size_t size);
void fa_result_free(void *unused, void *memory, size_t size);
bool fa_result_was_used(const void *memory); /* by an earlier result, so that its pages exist */

/* ---- Instruction sets, slowest first ---- */

int fa_isa_count(void);
const char *fa_isa_name(int isa);
bool fa_isa_supported(int isa);
void fa_use_isa(int isa);
int fa_current_isa(void);

/* ---- Threads ---- */

#define FA_MAX_THREADS 1024

/* Loads the threading runtime, from `library` where it is one that we ship. Returns NULL, or why
 * that failed, and every call is then serial. `cgroups` has the folder of each control group that
 * may limit our threads, with a newline after it. */
const char *fa_threads_start(const char *library, const char *cgroups);
const char *fa_threads_runtime(void); /* its name; NULL if there is none, or it did not load */

/* Use `count` threads; if `within_affinity`, no more than the calling thread has CPUs. */
void fa_threads_set(int count, bool within_affinity);

/* What bounds the calling thread's count. Each is FA_MAX_THREADS when it does not apply. */
typedef struct {
    int requested, affinity, runtime, creatable;
} fa_thread_limits;

fa_thread_limits fa_threads_limits(void);
