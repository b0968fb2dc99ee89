/* Logarithms, all by log(a/b) = 2 atanh((a - b) / (a + b)) with a/b in [1/2, 2]. */
#pragma once

#include "basics.h"

/* log(a/b), for a/b in [1/2, 2], given a - b and (a + b)/2. The caller forms them, as it knows how
 * not to cancel. Error: 1.5 ULP, given those exactly. */
INLINE vec log_near_one(vec difference, vec mean) {
    vec w = difference / mean;
    vec z = small_square(w);
    return mul_add(w, z * polynomial(z, ATANH_P), w);
}

/* log(1 + numerator/denominator), for a fraction in [-1/2, 1]. Error: 2.3 ULP. */
INLINE vec log1p_fraction(vec numerator, vec denominator) {
    return log_near_one(numerator, mul_add(numerator, 0.5, denominator));
}

/* log(1 + x), for x from 0 to LARGEST / 4. Error: 2.1 ULP. */
INLINE vec log1p_of_positive(vec x) {
    vec k = exponent_field((bits)(x + 1)) - EXPONENT_BIAS;
    vec shrink = power_of_two(-k);
    return mul_add(k, LN2, log1p_fraction(mul_add(x, shrink, shrink - 1), splat(1)));
}

/* a = value / 2^doublings */
typedef struct {
    vec value, doublings;
} doubled;

/* 2^BOOST a, which is normal, with no slow multiplication. Adding to a subnormal's exponent field
 * gives half of that plus a leading bit, which the second term takes off.
 * Exact, for 0 < a <= 1. */
enum { BOOST = FRACTION_BITS + 2 };
INLINE vec boosted(vec a) {
    vec raised = (vec)((bits)a + ((real_bits)BOOST << FRACTION_BITS));
    return at_most(raised, mul_add(raised, 2, -SMALLEST_NORMAL * TWO_TO_THE(BOOST)));
}

/* Doubles a until it lies in (b/2, b], for 0 < a <= b <= 1. Subnormal a are welcome. Exact. */
INLINE doubled double_up_to(vec a, vec b) {
    real boost = TWO_TO_THE(BOOST);
    bits from = (bits)boosted(a), to = (bits)(b * boost);
    bits octaves = (to - from) >> FRACTION_BITS << FRACTION_BITS;
    return (doubled){(vec)(from + octaves) * (1 / boost), exponent_field(octaves)};
}
