/* The sigmoid linear unit.
 *
 * Far below 0 the gate turns subnormal before the product does. So the exponential is LIFTED, and
 * the gate itself is never formed.
 *
 * Identity: x * sigmoid(x) */
#pragma once

#include "../math/logistic.h"

INLINE vec silu_value(vec x) {
    x = if_normal(x, at_least(x, EXP_FLOOR(LIFT)));
    return times_sigmoid(x, EXP_SATURATION, split_exp(x, LIFTED | IN_EIGHTHS));
}
INLINE vec silu_slope(vec x) {
    x = clip(nudged(x), EXP_FLOOR(LIFT), EXP_SATURATION);
    return times_sigmoid_derivative(x, split_exp2(x, splat(LOG2_E), 0, LIFT));
}
