/* Sums that do not drift: each addition's rounding error is caught and kept (Knuth's two-sum). */
#pragma once

#include "../simd/simd.h"

typedef struct {
    vec sum, error;
} total;

INLINE total plus(total t, vec term) {
    vec sum = t.sum + term;
    vec taken = sum - t.sum;
    return (total){sum, t.error + ((t.sum - (sum - taken)) + (term - taken))};
}

/* Moves what it can of the error into the sum. Do so every few thousand terms, or the error's own
 * rounding starts to show. An infinite sum has no error. */
INLINE total settled(total t) {
    return plus((total){t.sum, splat(0)}, or_zero(magnitude(t.error) < INF, t.error));
}

INLINE vec value_of(total t) { return settled(t).sum; }

INLINE vec vec_add(vec a, vec b) { return a + b; }

/* The sum of one vector or of four, in pairs. */
INLINE vec sum_of(const vec *v, int count) {
    return count == 1 ? v[0] : (v[0] + v[1]) + (v[2] + v[3]);
}
