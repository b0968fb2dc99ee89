/* The parametric ReLU, whose slope below 0 is learnt.
 *
 * Identity:     x if x > 0, else alpha * x
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 0.50 ULP at -1.1766415e-38, 12%
 *   float32 slope: exact
 *   float64 value: 0.50 ULP at -2.225073858559771e-308, 12%
 *   float64 slope: exact */
#pragma once

#include "leaky_relu.h"

INLINE vec prelu_value(vec x, vec alpha) { return leaky_relu_value(x, alpha); }
#define prelu_slope leaky_relu_slope
INLINE void prelu_partials(vec *partials, vec x, vec alpha) { partials[0] = at_most(x, 0); }
