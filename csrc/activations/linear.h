/* A line through the origin.
 *
 * Identity:     slope * x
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

INLINE vec linear_value(vec x, vec slope) { return product(slope, x, vanishing_beside(slope)); }
INLINE vec linear_slope(vec x, vec slope) { return keep_nan(x, slope); }
#define linear_slope_from_y linear_slope
