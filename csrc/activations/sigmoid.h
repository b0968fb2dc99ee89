/* The logistic function. */
#pragma once

#include "../math/logistic.h"

/* e^x / (1 + e^x). The sum is the scale plus something, so this never exceeds 1. */
INLINE vec sigmoid_value(vec x) {
    exp_parts e = split_exp(clip(nudged(x), EXP_FLOOR(0), EXP_SATURATION), 0);
    return e.scale / e.sum;
}

INLINE vec sigmoid_slope(vec x) { return times_sigmoid_slope(1, x); }
INLINE vec sigmoid_slope_from_y(vec y) { return y * (1 - y); }
