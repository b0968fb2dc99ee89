/* An S-curve that saturates slowly.
 *
 * Identity:     x / (1 + abs(x))
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 1.50 ULP at 2047.3749, 37%
 *   float32 slope: 3.50 ULP at 1.678011e+07, 44%
 *   float64 value: 1.50 ULP at -2047.9177764909302, 37%
 *   float64 slope: 3.49 ULP at -1.00000017313096, 44% */
#pragma once

#include "../math/basics.h"

INLINE vec softsign_value(vec x) {
    vec size = if_normal(x, at_most(magnitude(x), LARGEST));
    return times_sign(size / (size + 1), x);
}
INLINE vec softsign_slope(vec x) {
    vec root = 1 / (magnitude(x) + 1);
    return root * root;
}
