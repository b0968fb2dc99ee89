/* The squared ReLU.
 *
 * Identity:     max(x, 0)**2
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 0.50 ULP at 9.225624e+18, 12%
 *   float32 slope: exact
 *   float64 value: 0.50 ULP at 2.8974925847072068e+135, 12%
 *   float64 slope: exact */
#pragma once

#include "relu.h"

INLINE vec relu2_value(vec x) {
    vec ramp = if_normal(x, relu_value(x));
    return ramp * ramp;
}
INLINE vec relu2_slope(vec x) { return relu_value(x) + relu_value(x); }
INLINE vec relu2_times_steep_slope(vec g, vec x) { return g * x * 2; }
