/* The input, unchanged.
 *
 * Identity:     x
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: exact
 *   float32 slope: exact
 *   float64 value: exact
 *   float64 slope: exact */
#pragma once

#include "../math/basics.h"

INLINE vec identity_value(vec x) { return x; }
INLINE vec identity_slope(vec x) { return keep_nan(x, 1); }
#define identity_slope_from_y identity_slope
