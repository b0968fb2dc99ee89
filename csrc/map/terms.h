/* Adds the terms that a loop has left for a tile to the job's sums.
 *
 * If they are out of range, or nearly, they are worked out again in float64 and added apart. The
 * tile's outputs stay as they are. */
#pragma once

#include <fenv.h>
#include <math.h>

#include "../runtime/memory.h"
#include "visit.h"

#define EACH_SUM(k, w)                                                                             \
    for (int k = 0; k < (w)->job->count; k++)                                                      \
        if ((w)->job->operands[k].role == FA_SUM)

/* Adds the float64 terms of the entries whose mark is `chosen`. */
static void add_marked(const walk *w, const visit *v, const fa_tile *wide, const char *marks,
                       bool chosen, double unit) {
    fa_box box;
    EACH_SUM(k, w) {
        for (ptrdiff_t i = 0; i < wide->columns; i++)
            if (marks[i] != chosen) ((double *)wide->spans[k].data)[i] = 0;
        describe_box(&box, w, k, v->rows, v->columns);
        fa_add_apart(&w->slabs, v->places[k], wide->spans[k].data, FA_FLOAT64, unit, &box);
    }
}

/* Marks the entries with a term that overflows even float64, and scales down their incoming
 * gradient. One below 1 is not the cause. True if there are any. */
static bool shrink_overflows(const walk *w, const fa_tile *wide, char *marks) {
    double *incoming = (double *)wide->spans[w->loop->incoming].data;
    memset(marks, 0, wide->columns);
    if (!w->loop->incoming) return false;
    EACH_SUM(k, w)
        for (ptrdiff_t i = 0; i < wide->columns; i++)
            marks[i] |= isinf(((double *)wide->spans[k].data)[i]) && fabs(incoming[i]) >= 1;
    for (ptrdiff_t i = 0; i < wide->columns; i++)
        if (marks[i]) incoming[i] /= FA_MODERATE_64;
    return memchr(marks, 1, wide->columns);
}

/* The tile becomes one dense row of each operand. */
static __attribute__((noinline)) void add_terms_in_float64(const walk *w, const visit *v) {
    int count = w->job->count - w->masked;
    ptrdiff_t entries = v->rows * v->columns, bytes = fa_whole_lines(entries * sizeof(double));
    char *memory = fa_allocate((count + 1) * bytes + w->loop->scratch_bytes + FA_CACHE_LINE);
    if (!memory) return fa_lose_terms(&w->slabs);
    char *spare = fa_aligned(memory) + count * bytes;
    fa_span spans[count];
    fa_tile wide = {1, entries, FA_FLOAT64, .params_vary = true, .planes = 1};
    wide.spans = spans, wide.context = w->job->context, wide.scratch = spare + bytes;
    *wide.scratch = 0;
    for (int k = 0; k < count; k++) {
        const fa_operand *operand = &w->job->operands[k];
        spans[k] = (fa_span){fa_aligned(memory) + k * bytes};
        if (!fa_is_read(operand->role)) continue;
        fa_box box;
        describe_box(&box, w, k, v->rows, v->columns);
        fa_transfer in = {operand, v->places[k], spans[k].data, FA_FLOAT64, spare};
        fa_operand copy = {.dtype = w->feeds[k].type, .precision = w->feeds[k].type};
        if (is_staged_for_sums(w, operand)) {
            in.operand = &copy, in.user = transfer_of(w, v, k).dense;
            box = (fa_box){1, {{entries, fa_size_of(copy.dtype), 1}}};
        }
        fa_stage(in, &box, FA_GATHER);
    }
    w->loop->in_float64(&wide);
    bool shrunk = shrink_overflows(w, &wide, spare);
    add_marked(w, v, &wide, spare, false, 1);
    if (shrunk) w->loop->in_float64(&wide), add_marked(w, v, &wide, spare, true, FA_MODERATE_64);
    free(memory);
}

/* A term that underflowed looks like any 0, so only the CPU's flag tells. Stores of float16 raise
 * that all the time, and two of those numbers have a normal product. */
static bool watches_underflow(const walk *w) {
    return w->loop->incoming && w->job->real == FA_FLOAT32 && w->tile.dtype != FA_FLOAT16;
}

/* This comes before the loop runs. */
static void clear_underflow(const walk *w) {
    if (watches_underflow(w) && fetestexcept(FE_UNDERFLOW)) feclearexcept(FE_UNDERFLOW);
}

/* The terms as the loop left them. */
static void describe_terms(fa_box *box, const walk *w, const visit *v, int k) {
    bool added = w->tile.adding >> k & 1;
    describe_box(box, w, k, added ? 1 : v->rows,
                 added && w->feeds[k].constant ? w->loop->block : v->columns);
}

static void add_terms(const walk *w, const visit *v) {
    bool in_range = !(watches_underflow(w) && fetestexcept(FE_UNDERFLOW));
    fa_box box;
    EACH_SUM(k, w) {
        describe_terms(&box, w, v, k);
        in_range &= fa_fold_terms(w->job->real, transfer_of(w, v, k).dense, &box);
    }
    if (!in_range) return add_terms_in_float64(w, v);
    EACH_SUM(k, w) {
        describe_terms(&box, w, v, k);
        fa_add_folded(&w->slabs, w->job->real, v->places[k], transfer_of(w, v, k).dense, &box);
    }
}
