/* A row's top, and each entry's distance below it. The facts have `top` and `shift`. */
#pragma once

#include "../../math/basics.h"
#include "../pass.h"

INLINE yield entry_itself(entry e) { return (yield){.largest = {e.x}}; }
PASS(largest_entry, entry_itself, .maxima = 1);

/* A chained pass that gives the next batch's entries as its maxima saves that batch this one. */
INLINE bool is_chained(const batch *b) { return b->follows || b->leads; }
INLINE yield with_next_tops(entry e, yield y) { return y.largest[0] = in_next_batch(e, X), y; }

/* scale (x - top), which is 0 at a top of +inf too. Under a small scale both are halved first, as
 * their difference may overflow where the result does not. */
INLINE vec distance_below(vec x, vec top, real scale) {
    real half = scale < 1 ? 0.5 : 1;
    top = or_zero(top != -INF, top);
    return or_zero(x != top, mul_add(x, half, top * -half) * (scale / half));
}

/* Notes the tops that a pass has found. Unless one is +inf, x - shift is then the distance. */
static bool note_tops(batch *b) {
    bool finite = true;
    EACH_STRIP(row, b) {
        row->top = row->found.largest[0];
        row->shift = or_zero(row->top != -INF, row->top);
        finite &= !any(row->top == INF);
    }
    return finite;
}

/* Runs a pass that keeps the distances themselves, so that they need no shift. */
static inline void keep_distances(batch *b, pass *distances) {
    reduce(b, distances);
    EACH_STRIP(row, b)
        row->shift = splat(0);
}

INLINE yield unscaled_distance(entry e) {
    return (yield){.kept = distance_below(e.x, e.row->top, 1)};
}
PASS(unscaled_distances, unscaled_distance, .keeps = true);

INLINE vec distance(entry e) { return e.x - e.row->shift; }
