/* The whole interface of the C core. It knows nothing of Python or NumPy.
 *
 * The caller has checked shapes and parameters, and that each output either is an input, element
 * for element, or shares no memory with it. Functions that return bool give false when memory
 * runs out, and have then written nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FA_MAX_DIMS = 64, FA_MAX_PARAMS = 4, FA_MAX_OPERANDS = 3 + 2 * FA_MAX_PARAMS };

/* How elements are stored. The 16-bit types are computed in float32. */
typedef enum { FA_FLOAT32, FA_FLOAT64, FA_FLOAT16, FA_BFLOAT16 } fa_dtype;

typedef struct {
    ptrdiff_t length;
    ptrdiff_t strides[FA_MAX_OPERANDS]; /* in bytes; 0 where an operand is broadcast */
} fa_axis;

/* The axes that several operands are walked along together. */
typedef struct {
    int ndim;
    fa_axis axes[FA_MAX_DIMS];
} fa_layout;

typedef struct {
    char *data;   /* of any alignment */
    bool swapped; /* in the other byte order */
} fa_operand;

/* ---- Elementwise activations and gated units ---- */

/* What to compute. The operands come in the order given, then the parameters. */
typedef enum {
    FA_VALUE,           /* y, x */
    FA_SLOPE,           /* f'(x), x */
    FA_BACKWARD,        /* dx, x, g */
    FA_BACKWARD_FROM_Y, /* dx, y, g */
    FA_BACKWARD_PARAMS, /* dx, x, g; after the parameters, a gradient for each */
    FA_GATED,           /* y, gate, up */
    FA_GATED_BACKWARD,  /* d_gate, d_up, gate, up, g */
    FA_FORMS
} fa_form;

/* Parameters and their gradients have the type computed in. A gradient is a dense array. */
typedef struct {
    int activation;
    fa_form form;
    fa_dtype dtype;
    bool fresh_output; /* never written before, so the first touch brings it into the cache */
    fa_operand operands[FA_MAX_OPERANDS];
    fa_layout layout; /* the call rearranges it */
} fa_map_job;

int fa_find_activation(const char *name); /* -1 if there is none */
bool fa_map(fa_map_job *job);

/* ---- Functions of whole rows ---- */

typedef enum {
    FA_SOFTMAX,
    FA_LOG_SOFTMAX,
    FA_LOGSUMEXP,
    FA_CROSS_ENTROPY,
    FA_SPARSEMAX,
    FA_HARDMAX,
    FA_SOFTMAX_BACKWARD,
    FA_LOG_SOFTMAX_BACKWARD,
    FA_SPARSEMAX_BACKWARD,
} fa_row_function;

/* The operands of a row job. One that is absent has no data, and strides of 0. */
enum {
    FA_ROW_X,      /* the logits, or y in a backward pass */
    FA_ROW_OUT,    /* the result, or the gradient of the loss */
    FA_ROW_G,      /* the incoming gradient */
    FA_ROW_MASK,   /* bytes; 0 hides an entry */
    FA_ROW_LIMIT,  /* an int64 for each row: entries from this one on are hidden */
    FA_ROW_LABEL,  /* an int64 for each row; a negative one ignores the row */
    FA_ROW_RESULT, /* a number for each row, of the type computed in */
    FA_ROW_OPERANDS
};

typedef struct {
    fa_row_function function;
    fa_dtype dtype;
    double scale, gradient_scale; /* multiply the logits, and a gradient that is written */
    fa_operand operands[FA_ROW_OPERANDS];
    fa_layout across; /* from one row to the next; the call rearranges both */
    fa_layout along;  /* within a row, which is not empty */
} fa_row_job;

bool fa_rows(fa_row_job *job);

/* ---- Instruction sets, slowest first ---- */

int fa_isa_count(void);
const char *fa_isa_name(int isa);
bool fa_isa_supported(int isa);
void fa_use_isa(int isa);
int fa_current_isa(void);

/* ---- Threads ---- */

enum { FA_MAX_THREADS = 1024 };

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
