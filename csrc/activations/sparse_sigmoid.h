/* The derivative of sparse_plus.
 *
 * Identity:     clip((x + 1) / 2, 0, 1)
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 0.50 ULP at -1.5288593e-05, 13%
 *   float32 slope: exact
 *   float64 value: 0.50 ULP at 0.7831478819261853, 12%
 *   float64 slope: exact */
#pragma once

#include "../math/basics.h"

INLINE vec sparse_sigmoid_value(vec x) { return clip(mul_add(nudged(x), 0.5, 0.5), 0, 1); }
INLINE vec sparse_sigmoid_slope(vec x) {
    return keep_nan(x, or_zero(magnitude(x) < 1, splat(0.5)));
}
