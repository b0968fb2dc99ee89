/* The logistic function.
 *
 * Identity:     1 / (1 + exp(-x))
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 2.84 ULP at -6.384843, 71%
 *   float32 slope: 5.06 ULP at 2.6382122, 63%
 *   float64 value: 2.40 ULP at -1.114105886291374, 60%
 *   float64 slope: 4.28 ULP at -49.9977348627408, 54% */
#pragma once

#include "../math/logistic.h"

/* e^-x is scale / decay. At the ceiling that is infinite, and the result 0. */
INLINE vec sigmoid_value(vec x) {
    exp_parts e = split_exp(clip(NUDGE - x, -EXP_SATURATION, EXP_CEILING), IN_EIGHTHS);
    return e.decay / (e.decay + e.scale);
}

INLINE vec sigmoid_slope(vec x) { return times_sigmoid_slope(1, x, LIFTED | IN_EIGHTHS); }
INLINE vec sigmoid_slope_from_y(vec y) { return y * (1 - y); }
