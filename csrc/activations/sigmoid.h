/* The logistic function.
 *
 * Identity: 1 / (1 + exp(-x)) */
#pragma once

#include "../math/logistic.h"

/* e^-x is scale / decay. At the ceiling that is infinite, and the result 0. */
INLINE vec sigmoid_value(vec x) {
    exp_parts e = split_exp(clip(NUDGE - x, -EXP_SATURATION, EXP_CEILING), IN_EIGHTHS);
    return e.decay / (e.decay + e.scale);
}

INLINE vec sigmoid_slope(vec x) { return times_sigmoid_slope(1, x, LIFTED | IN_EIGHTHS); }
INLINE vec sigmoid_slope_from_y(vec y) { return y * (1 - y); }
