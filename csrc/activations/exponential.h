/* The exponential.
 *
 * Identity:     exp(x)
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 1.40 ULP at 88.721245, 35%
 *   float32 slope: 1.40 ULP at 88.721245, 18%
 *   float64 value: 1.26 ULP at 709.7827128875384, 31%
 *   float64 slope: 1.26 ULP at 709.7827128875384, 16% */
#pragma once

#include "../math/exp.h"

INLINE vec exponential_value(vec x) { return whole_exp(x); }
#define exponential_slope exponential_value
INLINE vec exponential_slope_from_y(vec y) { return y; }
#define exponential_times_steep_slope times_huge_exp
