/* A ReLU capped at 6.
 *
 * Identity:     clip(x, 0, 6)
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: exact
 *   float32 slope: exact
 *   float64 value: exact
 *   float64 slope: exact */
#pragma once

#include "hard_tanh.h"

INLINE vec relu6_value(vec x) { return clip(x, 0, 6); }
INLINE vec relu6_slope(vec x) { return hard_tanh_slope(x, splat(0), splat(6)); }
#define relu6_slope_from_y relu6_slope
