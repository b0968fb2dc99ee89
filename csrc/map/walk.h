/* The walk cuts an elementwise job into tiles, and a loop computes each. */
#pragma once

#include "../runtime/dispatch.h"

enum { UNCACHED_BYTES = 24 << 20 }; /* an output this large would not stay in a cache */

/* Rows of adjacent elements. */
typedef struct {
    char *data;
    ptrdiff_t row_stride, plane_stride;
} fa_span;

/* A rectangle of work, with a span for each of the job's operands. A sum's takes its terms. */
typedef struct {
    ptrdiff_t rows, columns;
    fa_dtype dtype;    /* of the outputs and inputs; the others have the type computed in */
    bool params_vary;  /* along a row, and then not down the rows; else one element a row */
    bool stream;       /* the outputs are native, aligned to a cache line, and too large to cache */
    uint64_t prefetch; /* a bit for each span that the loop would wait for */
    uint64_t constants; /* a bit for each span that has one element a row */
    const fa_span *spans;
    void *context; /* the job's */
    char *scratch; /* the loop's own, aligned to a cache line */

    /* These are for a loop that takes blocks apart. */
    ptrdiff_t planes; /* of rows */
    int fold;         /* 1, or the 2 or 4 rows that make a block */
    uint64_t adding;  /* a bit for each sum that it adds into one row, or if constant one block */
} fa_tile;

typedef void fa_tile_loop(const fa_tile *tile);

typedef struct {
    fa_tile_loop *run;
    /* A loop that works in blocks of so many elements takes any operand as a constant, or not, and
     * only the type computed in. For the others, this is 0. */
    ptrdiff_t block;
    ptrdiff_t scratch_bytes;
    bool takes_blocks_apart; /* a block may be several short rows, and it adds up its own sums */

    /* These are for a job with sums. */
    int incoming;             /* an operand that every term is proportional to, or 0 */
    fa_tile_loop *in_float64; /* the same loop, for the tiles whose terms need more range */
} fa_loop;

bool fa_walk(const fa_job *job, fa_loop loop);
