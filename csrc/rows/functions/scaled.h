/* The top of scale x, which is that of the exact product even where that would overflow.
 *
 * x takes the scale's sign, and the distances its size. A scale of 0 levels the finite entries, and
 * then counts as 1. */
#pragma once

#include "top.h"

INLINE real size_of(real scale) { return scale == 0 ? 1 : __builtin_fabs(scale); }

INLINE vec signed_entry(entry e) {
    real scale = setting(e, SCALE);
    return scale > 0 ? e.x : scale < 0 ? -e.x : or_zero(~(magnitude(e.x) < INF), e.x);
}

INLINE yield new_entry(vec x) { return (yield){.largest = {x}, .kept = x}; }

INLINE yield signed_anew(entry e) { return new_entry(signed_entry(e)); }
PASS(largest_signed, signed_anew, .maxima = 1, .keeps = true);

INLINE yield scaled_distance(entry e) {
    return (yield){.kept = distance_below(e.x, e.row->top, size_of(setting(e, SCALE)))};
}
PASS(scaled_distances, scaled_distance, .keeps = true);
