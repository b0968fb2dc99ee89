/* The sigmoid linear unit.
 *
 * Far below 0 the gate turns subnormal before the product does. So the exponential is LIFTED, and
 * the gate itself is never formed. A subnormal result is 0, as the division would stall on it.
 *
 * Identity: x * sigmoid(x) */
#pragma once

#include "../math/logistic.h"

INLINE vec silu_value(vec x) {
    x = if_normal(x, at_least(x, EXP_FLOOR(lift_for(LIFTED_BY_X))));
    exp_parts e = split_exp(x, LIFTED_BY_X | IN_EIGHTHS);
    return times_sigmoid(where_less(x, TIMES_EXP_END, 0, x), EXP_SATURATION, e);
}
INLINE vec silu_slope(vec x) {
    x = clip(nudged(x), EXP_FLOOR(LIFT), EXP_SATURATION);
    return times_sigmoid_derivative(x, split_exp2(x, splat(LOG2_E), 0, LIFT));
}
