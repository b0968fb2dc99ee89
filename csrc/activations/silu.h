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
 *   float32 value: 2.40 ULP at -16.69629, 60%
 *   float32 slope: 2e7 ULP at -1.2784646, 42% at -0.09273252
 *   float64 value: 1.95 ULP at -36.888771691899976, 49%
 *   float64 slope: 7e15 ULP at -1.2784645427610737, 48% at -2.727086216204694 */
#pragma once

#include "../math/logistic.h"

#define silu_value_abreast 6
INLINE vec silu_value(vec x) {
    x = if_normal(x, at_least(x, EXP_FLOOR(LIFT)));
    return times_sigmoid(x, EXP_SATURATION, split_exp(x, LIFTED | IN_EIGHTHS));
}
#define silu_slope_abreast 8
INLINE vec silu_slope(vec x) {
    x = clip(nudged(x), EXP_FLOOR(LIFT), EXP_SATURATION);
    return times_sigmoid_derivative(x, split_exp2(x, splat(LOG2_E), LIFTED | IN_EIGHTHS));
}
