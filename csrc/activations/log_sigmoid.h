/* The logarithm of the sigmoid.
 *
 * Identity:     log(sigmoid(x))
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 3.21 ULP at 5.695626, 80%
 *   float32 slope: 2.84 ULP at 6.384843, 35%
 *   float64 value: 3.26 ULP at 0.5094440551687427, 81%
 *   float64 slope: 2.43 ULP at 27.1132367911856, 30% */
#pragma once

#include "sigmoid.h"
#include "softplus.h"

INLINE vec log_sigmoid_value(vec x) { return at_most(x, 0) - softplus_excess(nudged(x)); }
INLINE vec log_sigmoid_slope(vec x) { return sigmoid_value(-x); }
