/* e^x - 1, for any x. */
#pragma once

#include "exp.h"

/* Twice (e^x / 2 - 1/2), as the scale may overflow where the result does not. Halving it through
 * its exponent field takes infinity to the last power of two. */
INLINE vec whole_expm1(vec x) {
    exp_parts e = split_exp(clip(x, -EXP_SATURATION, (EXPONENT_BIAS + (real)1.25) * LN2), 0);
    vec scale = (vec)((bits)e.scale - ((real_bits)1 << FRACTION_BITS));
    vec half = mul_add(scale, e.growth_minus_one, scale - (real)0.5);
    return where_less(magnitude(x), NUDGE, x, half + half);
}
