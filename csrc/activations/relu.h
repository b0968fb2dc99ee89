/* The rectified linear unit.
 *
 * Identity:     max(x, 0)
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

INLINE vec relu_value(vec x) { return at_least(x, 0); }
INLINE vec relu_slope(vec x) { return indicator(x > 0, x); }
#define relu_slope_from_y relu_slope
