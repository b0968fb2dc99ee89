/* Lean loops for long rows of the type computed in, for the formulas that gain by one.
 *
 * Each becomes a function of its own, so that its constants have the registers to themselves. */
#pragma once

#include "../math/basics.h"
#include "walk.h"

enum { MOST_PARAMS = 4, MOST_ARGUMENTS = 2 + MOST_PARAMS, MOST_ABREAST = 8 };
enum { LAG = 8, SHORTEST_SPRINT = 4 * LAG }; /* vectors */

/* The CPU's own prefetcher is late for stores, and stops at each page. */
enum { BYTES_AHEAD = 2048 };

/* From the inputs and then the parameters, to the outputs and then the terms of sums. */
typedef void map_formula(vec *results, const vec *arguments);

typedef struct {
    loose_vec *out;
    const loose_vec *x, *g;
    size_t vectors;
    bool stream;
    real params[MOST_PARAMS];
} stretch;

/* Writes the result, perhaps times g, for the first so many vectors, and returns their number. */
typedef size_t sprint(const stretch *row);

/* Streaming or not, as a constant. Each way is then a loop with no branch to split its schedule. */
INLINE stretch streaming(stretch row, bool stream) { return row.stream = stream, row; }

INLINE void deliver(stretch row, size_t i, vec *y, int count, bool times_g) {
    UNROLLED(k, times_g * count)
        y[k] *= row.g[i + k];
    if (row.stream)
        UNROLLED(k, count)
            store_streaming(row.out + i + k, y[k]);
    else
        UNROLLED(k, count)
            row.out[i + k] = y[k];
    UNROLLED(line, (count * (int)sizeof(vec) + 63) / 64) {
        size_t ahead = i * sizeof(vec) + BYTES_AHEAD + line * 64;
        __builtin_prefetch((const char *)row.x + ahead);
        if (times_g) __builtin_prefetch((const char *)row.g + ahead);
        if (!row.stream) __builtin_prefetch((const char *)row.out + ahead);
    }
}

INLINE size_t run_abreast(stretch row, bool times_g, map_formula f, int count) {
    vec arguments[MOST_ARGUMENTS], y[MOST_ABREAST];
    UNROLLED(k, MOST_PARAMS)
        arguments[1 + k] = splat(row.params[k]);
    size_t i = 0;
    for (; i + count <= row.vectors; i += count) {
        UNROLLED(k, count)
            arguments[0] = row.x[i + k], f(&y[k], arguments);
        deliver(row, i, y, count, times_g);
    }
    return i;
}

typedef struct {
    handoff (*opening)(vec x);
    vec (*closing)(vec x, vec first, vec second);
} split_formula;

/* Takes `count` vectors a turn, with the opening `lag` vectors ahead. If the two are equal, what it
 * hands over stays in registers. */
INLINE size_t run_with_lag(stretch row, bool times_g, split_formula f, int count, int lag) {
    handoff ring[LAG];
    for (int k = 0; k < lag; k++)
        ring[k] = f.opening(row.x[k]);
    size_t i = 0;
    for (; i + lag + count <= row.vectors; i += count) {
        handoff *h = &ring[count == lag ? 0 : i % lag];
        vec y[LAG];
        UNROLLED(k, count)
            y[k] = f.closing(row.x[i + k], h[k].first, h[k].second);
        UNROLLED(k, count)
            h[k] = f.opening(row.x[i + k + lag]);
        deliver(row, i, y, count, times_g);
    }
    return i;
}

/* A CPU looks too few instructions ahead to overlap enough of a long formula's chains. So here the
 * opening runs some vectors before the closing, and each is a short chain that can start at once.
 * Stores of whole lines that go out to memory are faster with none of the ring's between them. */
INLINE size_t run_lagged(stretch row, bool times_g, split_formula f) {
    bool to_memory = row.stream || row.vectors > UNCACHED_BYTES / sizeof(vec);
    if (to_memory && sizeof(vec) == 64) return run_with_lag(row, times_g, f, 4, 4);
    return run_with_lag(row, times_g, f, 1, LAG);
}
