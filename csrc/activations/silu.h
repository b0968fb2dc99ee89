/* The sigmoid linear unit.
 *
 * Far below 0 the gate turns subnormal before the product does. So the exponential is LIFTED, and
 * the gate itself is never formed.
 *
 * Identity:     x * sigmoid(x)
 * Value bound:  4 ULP
 * Slope bound:  8 ULP + sensitivity
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 3.38 ULP at -27.581417, 85%
 *   float32 slope: 5e7 ULP at -1.2784646, 58% at -2.4694104
 *   float64 value: 2.86 ULP at -38.31772275366513, 71%
 *   float64 slope: 2e15 ULP at -1.278464542761074, 45% at -2.4028161945633437 */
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
