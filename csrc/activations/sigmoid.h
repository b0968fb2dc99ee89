/* The logistic function.
 *
 * Identity:     1 / (1 + exp(-x))
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 2.45 ULP at -16.64359, 61%
 *   float32 slope: 4.20 ULP at 16.655668, 52%
 *   float64 value: 2.22 ULP at -36.739806098607104, 55%
 *   float64 slope: 3.87 ULP at -36.78402077482301, 48% */
#pragma once

#include "../math/logistic.h"

/* e^x / (1 + e^x). The sum is the scale plus something, so this never exceeds 1. */
INLINE vec sigmoid_value(vec x) {
    exp_parts e = split_exp(clip(nudged(x), EXP_FLOOR(0), EXP_SATURATION), 0);
    return e.scale / e.sum;
}

INLINE vec sigmoid_slope(vec x) { return times_sigmoid_slope(1, x, LIFTED); }
INLINE vec sigmoid_slope_from_y(vec y) { return y * (1 - y); }
