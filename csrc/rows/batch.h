/* What a row function is given: a batch of rows as lines of numbers, whatever the user's layout.
 *
 * Either each row is a line, or the rows lie side by side, one to a lane, and a line holds a
 * vector's worth of them. Both ways, what is known of LANES rows, a strip, is one vector with a
 * lane for each, so they share each division and logarithm. */
#pragma once

#include "../runtime/roles.h"
#include "../runtime/sums.h"
#include "../simd/storage.h"

enum { MOST_SUMS = 4, MOST_MAXIMA = 2 }; /* of one pass */
enum { TURN = 4 };                       /* vectors that a turn of its loop takes */

#define MODERATE ((real)BY_PRECISION(FA_MODERATE_32, FA_MODERATE_64))

/* What the last reduction found. A function's facts about a strip begin with one. */
typedef struct {
    vec sum[MOST_SUMS], largest[MOST_MAXIMA];
} tally;

/* One operand's lines. An absent operand has no data. */
typedef struct {
    char *data;
    ptrdiff_t line_stride, vector_stride; /* the second counts only side by side */
    ptrdiff_t ahead;                      /* bytes on to memory that is worth fetching meanwhile */
} lines;

typedef struct batch batch;

/* Visits the entries that the batch now holds. True if it kept something. */
typedef bool pass(batch *b);

/* A pass that kept something, and so is run again on each segment. */
typedef struct {
    pass *pass;
    int stage;
} keeper;

/* The part of an operand that its buffer has. */
typedef struct {
    char *source;
    ptrdiff_t rows, length;
} held;

struct batch {
    int rows, strips, operand_count;
    operand_set row_inputs;
    ptrdiff_t row_length;
    void *known;    /* the function's facts, for each strip */
    void *context;  /* the job's */
    real *settings; /* by operand */
    int stage; /* tells apart passes that share their code; each sees it as it was when first run */

    /* Rows too long for the cache are visited a segment at a time. */
    bool side_by_side;
    ptrdiff_t segments, segment, start, length;
    const lines *mask; /* bytes, or no data */
    const double *limits;
    real hidden;
    fa_dtype dtype; /* of every line: the type computed in, unless the function takes half types */
    uint64_t resting; /* a bit for each strip whose tally a pass that `may_rest` need not renew */

    /* A line that is the same all along repeats after a few vectors, in the `periodic` operands.
     * Rows may share a line of terms, and then each strip may have its own. Both are in bytes. */
    uint64_t periodic;
    size_t period, strip_pitch;

    /* A pass may keep one value in operand 0's place, by writing to `kept` and making that current.
     * It shares its memory with the first output. Any others have lines of their own. */
    const lines *current, *kept;
    lines *kept_apart;
    real *numbers; /* the function's own, for each row; each has `number_pitch` bytes */
    size_t number_pitch;
    char *room;       /* its own too, for this thread alone; the first byte starts as 0 */
    bool is_uncached; /* the job's arrays are too large for any cache */
    bool packed;      /* each operand's lines follow on from each other, but for a sum's */
    bool down_rows;   /* rows are a few whole blocks, and lie near enough for 32 bits */

    /* Where like batches come one after another, a pass that is busy with arithmetic can do its
     * neighbours' light work for nothing. The facts are then still the last batch's. */
    bool follows, leads; /* there is such a batch before this one; and after it */
    bool deferred;       /* the function has left a batch's output for the next one to write */

    /* These are the engine's own. */
    struct plan *plan;
    lines work; /* operand 0's buffer */
    int seat, keeper_count, lines_to_add;
    bool ends_run; /* the next batch, if any, may add to other sums */
    keeper *keepers;
    char *scratch, **origins;
    char *const *places; /* of the segment */
    held *holds;

    lines operands[]; /* one for each row, or a setting, is a plain array */
};

/* Runs a pass over whole rows, which leaves its tally in each strip's facts. */
void PER_TARGET(fa_reduce)(batch *b, pass *p);
#define reduce PER_TARGET(fa_reduce)

/* Runs the one pass that writes outputs. They may lie where the inputs do, so it comes last.
 * It leaves a tally too, unless the rows are empty. */
void PER_TARGET(fa_finish)(batch *b, pass *p);
#define finish PER_TARGET(fa_finish)

/* Within that pass, first runs one whose terms are not moderate, and count `unit` times. */
void PER_TARGET(fa_add_large_terms)(batch *b, pass *p, double unit);
#define add_large_terms PER_TARGET(fa_add_large_terms)

/* Within a pass: whether some lines have an entry of at least this size, masked or not. */
bool PER_TARGET(fa_any_at_least)(const batch *b, lines l, real size);
#define any_at_least PER_TARGET(fa_any_at_least)

/* Called before any pass, this stops what is kept from overwriting the user's operand 0. */
INLINE void preserve_input(batch *b) {
    if (b->kept->data == b->operands[0].data) b->kept = &b->work;
}

/* After `preserve_input`, forgets what the passes kept. */
void PER_TARGET(fa_start_again)(batch *b);
#define start_again PER_TARGET(fa_start_again)

/* Whether an operand is float64, and rounded on its way in. */
bool PER_TARGET(fa_is_narrowed)(const batch *b, int k);
#define is_narrowed PER_TARGET(fa_is_narrowed)

/* After `preserve_input`, in a job without sums: if the batch's part of such an operand has a
 * misfit that overflows, has the float64 kernel compute the batch. True if it did. */
bool PER_TARGET(fa_hand_over_misfits)(batch *b, int k);
#define hand_over_misfits PER_TARGET(fa_hand_over_misfits)

/* What a function may ask for, where that pays. */
typedef struct {
    uint64_t periodic;  /* a bit for each parameter and sum that is often the same along a row */
    bool half_types;    /* its passes keep nothing, and read and write those where they lie */
    int block;          /* if set: it takes so many entries at once, and short rows `packed` */
    bool small_batches; /* it has little arithmetic, and the next batch must fit the cache too */
} row_traits;

/* A function, and the room that it needs. */
typedef const struct row_function {
    void (*run)(batch *b);
    size_t fact_bytes; /* for each strip */
    int keepers;       /* the most passes that keep something in one batch */
    int kept_apart;    /* values that they keep in lines of their own */
    row_traits traits;
    const struct row_function *in_float64; /* the same function, if it hands over misfits */
    int numbers;                           /* for each row, besides its facts */
    size_t room;                           /* bytes */
} row_function;

/* Runs the function on each batch of a job. One that is `nested` in another has little stack. */
typedef bool row_engine(const fa_job *job, row_function *function, bool nested);
row_engine PER_TARGET(fa_run_rows), IN_FLOAT64(fa_run_rows);

/* Whole numbers, one for each row; or a setting, before it was rounded. */
INLINE const double *indexes(const batch *b, int k) { return (const double *)b->operands[k].data; }

/* How many entries of a row, in this segment, come before its limit. */
INLINE ptrdiff_t extent_of(const batch *b, int row) {
    if (!b->limits) return b->length;
    ptrdiff_t visible = (ptrdiff_t)b->limits[row] - b->start;
    return visible < 0 ? 0 : visible < b->length ? visible : b->length;
}
