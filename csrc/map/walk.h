/* The walk cuts an elementwise job into tiles, and a loop computes each. */
#pragma once

#include "../runtime/dispatch.h"

enum { UNCACHED_BYTES = 24 << 20 }; /* an output this large would not stay in a cache */
enum { FARTHEST_ROW = 1 << 28 };    /* bytes to the next, for a stride that a step can hold */

/* Rows of adjacent elements. */
typedef struct {
    char *data;
    ptrdiff_t row_stride, plane_stride;
} fa_span;

/* A rectangle of work, with a span for each of the job's operands. A sum's takes its terms. */
typedef struct {
    ptrdiff_t rows, columns;
    fa_dtype dtype;     /* of the outputs and inputs; the others have the type computed in */
    bool params_vary;   /* along a row, and then not down the rows; else one element a row */
    uint64_t streamed;  /* a bit for each output that is to bypass the cache */
    uint64_t prefetch;  /* a bit for each span that the loop would wait for */
    uint64_t constants; /* a bit for each span that has one element a row */
    const fa_span *spans;
    void *context; /* the job's */
    char *scratch; /* the loop's own, aligned to a cache line; its first byte starts as 0 */

    /* These are 1, false and 0 unless the loop takes planes, folded rows and running sums. */
    ptrdiff_t planes; /* of rows */
    bool folded;      /* two rows make a block */
    uint64_t adding;  /* a bit for each sum that it adds into one row, or if constant one block */
} fa_tile;

typedef void fa_tile_loop(const fa_tile *tile);

/* Every loop takes rows of the type computed in. Its inputs run along the row, and its parameters
 * are either all constants or all the same in every row. The walk stages what else a job has,
 * unless the loop says that it takes that too. */
typedef struct {
    bool half_types;      /* outputs and inputs that all have the same 16-bit type */
    bool any_constants;   /* any input or parameter as a constant, or as a row of its own */
    bool folded_rows;     /* two short rows as one block */
    bool planes;          /* several planes of rows in a tile */
    bool running_sums;    /* a sum that it adds to, in place of a term for each entry */
    bool any_streams;     /* several outputs to stream, at any alignment */
    bool cached_prefetch; /* it is lean enough to gain by prefetching what the core's cache has */
} fa_takes;

typedef struct {
    fa_tile_loop *run;
    fa_takes takes;
    ptrdiff_t block; /* if set: a row's elements beyond a multiple of this are slow */
    ptrdiff_t scratch_bytes;

    /* These are for a job with sums. */
    int incoming;             /* an operand that every term is proportional to, or 0 */
    fa_tile_loop *in_float64; /* the same loop, for the tiles whose terms need more range */
} fa_loop;

bool fa_walk(const fa_job *job, const fa_loop *loop);
