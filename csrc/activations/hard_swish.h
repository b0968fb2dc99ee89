/* The SiLU with a hard sigmoid for its gate.
 *
 * Identity:     x * clip(x + 3, 0, 6) / 6
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 2.48 ULP at 0.0019451381, 62%
 *   float32 slope: 1.33 ULP at 2.5000036, 17%
 *   float64 value: 2.42 ULP at 0.007565004172951584, 61%
 *   float64 slope: 1.33 ULP at 2.876925937026002, 17% */
#pragma once

#include "../math/basics.h"

INLINE vec hard_swish_value(vec x) {
    x = if_normal(x, at_least(x, -3));
    return at_least(x * (at_most(x + 3, 6) * (real)(1.0 / 6)), -0.375); /* 1/6 may round up */
}
INLINE vec hard_swish_slope(vec x) {
    return where(x >= 3, 1, where(x <= -3, 0, (x + (real)1.5) * (real)(1.0 / 3)));
}
