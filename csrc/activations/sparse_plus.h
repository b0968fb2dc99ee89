/* A smooth ReLU that is exactly 0 below -1.
 *
 * Identity:     0 if x <= -1; x if x >= 1; else (x + 1)**2 / 4
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 1.91 ULP at 0.41397625, 48%
 *   float32 slope: 0.50 ULP at -1.5288593e-05, 6%
 *   float64 value: 1.91 ULP at 0.41371991889515114, 48%
 *   float64 slope: 0.50 ULP at 0.7831478819261853, 6% */
#pragma once

#include "sparse_sigmoid.h"

#define sparse_plus_slope sparse_sigmoid_value
INLINE vec sparse_plus_value(vec x) {
    return where(x >= 1, x, sparse_plus_slope(x) * sparse_plus_slope(x));
}
