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

/* The sigmoids of |x| and of -|x|, whose product is the slope. */
INLINE vec sigmoid_value_and_slope(vec *slope, vec x) {
    int options = BARELY_LIFTED | IN_EIGHTHS;
    vec a = minus_magnitude(x);
    exp_parts e = split_exp(clip(a, EXP_FLOOR(lift_for(options)), -NUDGE), options);
    vec lesser = where_less(a, EXP_FLOOR(0) + LN2, 0, e.scale / e.sum), greater = 1 - lesser;
    *slope = lesser * greater;
    return where_less(x, 0, lesser, greater);
}
