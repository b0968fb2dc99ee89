/* Logarithms, all by log(a/b) = 2 atanh((a - b) / (a + b)) with a/b in [1/2, 2]. */
#pragma once

#include "basics.h"

/* log(a/b), given a - b and (a + b)/2. The caller forms them, as it knows how not to cancel. */
INLINE vec log_near_one(vec difference, vec mean) {
    vec w = difference / mean;
    vec z = small_square(w);
    return mul_add(w, z * polynomial(z, ATANH_P), w);
}

/* log(1 + num/den), for num/den in [-1/2, 1]. */
INLINE vec log1p_fraction(vec num, vec den) { return log_near_one(num, mul_add(num, 0.5, den)); }

/* log(1 + x), for x >= 0 and well short of overflow. */
INLINE vec log1p_of_positive(vec x) {
    vec k = exponent_field((bits)(x + 1)) - EXPONENT_BIAS;
    vec shrink = power_of_two(ROUNDER + EXPONENT_BIAS - k);
    return mul_add(k, LN2, log1p_fraction(mul_add(x, shrink, shrink - 1), splat(1)));
}

/* a = value / 2^doublings */
typedef struct {
    vec value, doublings;
} doubled;

/* 2^BOOST a, which is normal, with no slow multiplication. Adding to a subnormal's exponent field
 * gives half of that plus a leading bit, which the second term takes off. */
enum { BOOST = FRACTION_BITS + 2 };
INLINE vec boosted(vec a) {
    vec raised = (vec)((bits)a + ((real_bits)BOOST << FRACTION_BITS));
    return at_most(raised, mul_add(raised, 2, -SMALLEST_NORMAL * ((real_bits)1 << BOOST)));
}

/* Doubles a until it lies in (b/2, b], for 0 < a <= b <= 1. Subnormal a are welcome. */
INLINE doubled double_up_to(vec a, vec b) {
    real boost = (real_bits)1 << BOOST;
    bits from = (bits)boosted(a), to = (bits)(b * boost);
    bits steps = (to - from) >> FRACTION_BITS << FRACTION_BITS;
    return (doubled){(vec)(from + steps) * (1 / boost), exponent_field(steps)};
}
