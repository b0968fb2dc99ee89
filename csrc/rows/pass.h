/* The words that a row function is written in.
 *
 * Its file first defines `facts`: a `tally found`, and then a vector for each thing that it works
 * out about a row. The build names its operands, from its declaration, in OPERANDS.
 *
 * A pass applies a formula to every entry. Masks, limits and the ends of rows are dealt with here:
 * an entry that takes no part adds to no sum, is no maximum, and gets the hidden result. */
#pragma once

#include "../math/sum.h"
#include "batch.h"

/* A compiled pass holds its operands and results in registers, so it has limits that the engine has
 * not. It also keeps only one value, in operand 0's place. */
enum { MOST_OPERANDS = 12, MOST_OUTPUTS = 2, MOST_KEEPERS = 4 };

enum { OPERANDS, OPERAND_COUNT };
_Static_assert((int)OPERAND_COUNT <= MOST_OPERANDS, "too many operands");

/* A file may define the fields of its functions' traits. */
#ifndef TRAITS
#define TRAITS 0
#endif
static const row_traits OWN_TRAITS = {TRAITS};

/* Bytes that a chained pass fetches ahead, of what it reads and of what it writes. */
enum { READ_AHEAD = 4096, WRITE_AHEAD = 2048 };

/* A line has three places besides the operands'. */
enum { CURRENT = OPERAND_COUNT, KEPT, MASK, PLACES };

typedef struct {
    lines operands[PLACES];
    bool given[PLACES];
    real settings[OPERAND_COUNT], hidden;
    ptrdiff_t segment;
    ptrdiff_t to_next[PLACES], to_last[PLACES]; /* bytes to the neighbouring batches, or 0 */
    size_t wrap[PLACES];                        /* masks an offset to the operand's period */
    bool deferred;
} line;

/* A vector of entries, and the facts of each lane's row. */
typedef struct {
    const line *line;
    const facts *row;
    vec x; /* operand 0, or what a pass kept in its place */
    bool side_by_side;
    ptrdiff_t index, lanes; /* the turn's first vector; lanes from `lanes` on do not exist */
    int part;               /* of the turn */
    fa_dtype dtype;         /* as stored */
} entry;

/* What a formula gives for an entry. Its pass says which parts count. */
typedef struct {
    vec sum[MOST_SUMS], largest[MOST_MAXIMA];  /* to reduce along the row; NaNs are no maxima */
    vec kept;                                  /* to be x in later passes */
    vec out[MOST_OUTPUTS], term[MOST_OUTPUTS]; /* for outputs, and for sums across rows */
    vec deferred;                              /* for the last batch's output */
} yield;

typedef yield pass_formula(entry e);

typedef struct {
    int sums, maxima;
    bool keeps;
    int out[MOST_OUTPUTS],
        term[MOST_OUTPUTS]; /* the operands that receive those; all but the first may be absent */
    bool chained;           /* it runs only in a batch that follows or leads */
    int deferred;           /* the output that it writes for the last batch, if that deferred it */
    bool may_rest;          /* it passes over the strips that are `resting` */
    bool rare;              /* its code is to be short rather than fast */
} pass_shape;

/* Defines a pass, from its formula and its shape. */
#define PASS(name, formula, ...)                                                                   \
    static __attribute__((unused)) bool name(batch *b) {                                           \
        const pass_shape s = {__VA_ARGS__};                                                        \
        vec lanes[s.rare ? 1 : s.sums + s.maxima + !s.sums][LANES];                                \
        return run_lines(b, formula, s, lanes);                                                    \
    }

/* Makes `name`, which takes a batch, the kernel of that name. */
#define ROW_FUNCTION(name)                                                                         \
    extern row_function IN_FLOAT64(fa_rows_##name);                                                \
    row_function PER_TARGET(fa_rows_##name) = {name, sizeof(facts), MOST_KEEPERS,                  \
                                               .traits = {TRAITS},                                 \
                                               .in_float64 = &IN_FLOAT64(fa_rows_##name)};         \
    bool PER_TARGET(fa_##name)(const fa_job *job) {                                                \
        return PER_TARGET(fa_run_rows)(job, &PER_TARGET(fa_rows_##name), false);                   \
    }

/* ---- Between passes ---- */

#define EACH_STRIP(row, b)                                                                         \
    for (facts *row = (b)->known; row < (facts *)(b)->known + (b)->strips; row++)

INLINE bool has(const batch *b, int k) { return b->operands[k].data; }

/* Has the passes that `may_rest` visit a strip. Only the first 64 can rest. */
INLINE void wake(batch *b, const facts *row) {
    b->resting &= ~((uint64_t)1 << (row - (const facts *)b->known) % 64);
}

/* A strip's part of an operand that has one number for each row. */
INLINE vec *for_rows(const batch *b, int k, const facts *row) {
    return (vec *)b->operands[k].data + (row - (const facts *)b->known);
}

/* One entry of a row, by its position in the whole row; NULL if it is not in this segment. */
INLINE loose_real *single_entry(const batch *b, lines l, int row, double position) {
    if (!(position >= b->start && position < b->start + b->length)) return NULL;
    ptrdiff_t i = (ptrdiff_t)position - b->start;
    if (!b->side_by_side) return (loose_real *)(l.data + row * l.line_stride) + i;
    return (loose_real *)(l.data + row / LANES * l.line_stride + i * l.vector_stride) + row % LANES;
}

/* ---- In a formula ---- */

INLINE bool given(entry e, int k) { return e.line->given[k]; }
INLINE real setting(entry e, int k) { return e.line->settings[k]; }

INLINE char *address(entry e, int k) {
    const lines *l = &e.line->operands[k];
    if (OWN_TRAITS.periodic >> k & 1 && !e.side_by_side)
        return l->data + (e.index * sizeof(vec) & e.line->wrap[k]) + e.part * sizeof(vec);
    return l->data + (e.index + e.part) * (e.side_by_side ? l->vector_stride
                                           : k == MASK    ? LANES
                                                          : LANES * stored_size(e.dtype));
}

INLINE vec read_lanes(entry e, const char *p) {
    if (is_native(e.dtype)) return load_up_to(p, e.lanes, splat(0));
    if (e.lanes < LANES) return load_some(p, e.lanes, e.dtype);
    vec v;
    return load(&v, 1, p, e.dtype), v;
}

INLINE vec operand(entry e, int k) { return read_lanes(e, address(e, k)); }

/* The same entry of a neighbouring batch; or of this one, if there is none. */
INLINE vec in_last_batch(entry e, int k) {
    return read_lanes(e, address(e, k) + e.line->to_last[k]);
}
INLINE vec in_next_batch(entry e, int k) {
    __builtin_prefetch(address(e, k) + e.line->to_next[k] + READ_AHEAD);
    return read_lanes(e, address(e, k) + e.line->to_next[k]);
}

/* Within the segment, where a float32 still counts exactly. */
INLINE vec position(entry e) {
    if (e.side_by_side) return splat((real)e.index) + (real)e.part;
    return (lane_numbers() + (real)(e.part * LANES)) + (real)(e.index * LANES);
}

/* In a pass that is busy with arithmetic, asks for an output, or for an input's next batch. */
INLINE void fetch_ahead(entry e, int k) {
    __builtin_prefetch(address(e, k) + e.line->operands[k].ahead);
}

#include "lines.h"
