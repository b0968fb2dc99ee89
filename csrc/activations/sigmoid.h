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

/* e^-x is scale / decay. At the ceiling that is infinite, and the result 0. */
#define sigmoid_value_abreast 6
INLINE vec sigmoid_value(vec x) {
    exp_parts e = split_exp(clip(NUDGE - x, -EXP_SATURATION, EXP_CEILING), IN_EIGHTHS);
    return e.decay / (e.decay + e.scale);
}

INLINE vec sigmoid_slope(vec x) { return times_sigmoid_slope(1, x, LIFTED | IN_EIGHTHS); }
INLINE vec sigmoid_slope_from_y(vec y) { return y * (1 - y); }
