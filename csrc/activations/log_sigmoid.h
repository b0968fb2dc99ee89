/* The logarithm of the sigmoid.
 *
 * Identity:     log(sigmoid(x))
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 2.59 ULP at 0.43908945, 65%
 *   float32 slope: 2.45 ULP at 16.64359, 31%
 *   float64 value: 2.78 ULP at 0.45771396085737936, 69%
 *   float64 slope: 2.29 ULP at 36.769568002887084, 29% */
#pragma once

#include "sigmoid.h"
#include "softplus.h"

INLINE vec log_sigmoid_value(vec x) { return at_most(x, 0) - softplus_excess(nudged(x)); }
INLINE vec log_sigmoid_slope(vec x) { return sigmoid_value(-x); }
