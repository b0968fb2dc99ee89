/* Sums that do not drift: each addition's rounding error is caught and kept (Knuth's two-sum). */
#pragma once

#include "../simd/simd.h"

typedef struct {
    vec sum, error;
} total;

/* While the sum is finite, only the addition to the kept error rounds. */
INLINE total plus(total t, vec term) {
    vec sum = t.sum + term;
    vec taken = sum - t.sum;
    return (total){sum, t.error + ((t.sum - (sum - taken)) + (term - taken))};
}

/* The error of an infinite sum comes out as NaN, and counts as 0. */
INLINE vec error_of(total t) { return where_less(magnitude(t.error), INF, t.error, 0); }

/* Error: half an ULP, plus (n epsilon)^2 times the sum of the n terms' sizes. */
INLINE vec value_of(total t) { return t.sum + error_of(t); }

/* Moves what it can of the error into the sum. Do so every few thousand terms, or the error's own
 * rounding starts to show. Exact, if the sum is finite. */
INLINE total settled(total t) { return plus((total){t.sum, splat(0)}, error_of(t)); }

INLINE vec vec_add(vec a, vec b) { return a + b; }

/* The sum of one, four or eight vectors, in pairs: a term is rounded at most three times. */
INLINE vec sum_of(const vec *v, int count) {
    if (count == 1) return v[0];
    vec four = (v[0] + v[1]) + (v[2] + v[3]);
    return count == 4 ? four : four + ((v[4] + v[5]) + (v[6] + v[7]));
}
