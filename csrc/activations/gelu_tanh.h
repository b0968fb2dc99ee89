/* The tanh approximation of the GELU, as in GPT-2.
 *
 * Identity:     x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3))
 * Value bound:  4 ULP + sensitivity
 * Slope bound:  8 ULP + 2 sensitivity
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 120 ULP at -10.011056, 43% at -0.75165784
 *   float32 slope: 6e7 ULP at -0.75246143, 49% at -1.3984804
 *   float64 value: 1e3 ULP at -21.156026957783805, 58% at -0.7517913556714633
 *   float64 slope: 8e15 ULP at -0.7524614220710162, 53% at -1.5902695616082934 */
#pragma once

#include "../math/logistic.h"

/* z = x (LINEAR + CUBIC x^2). At the two ends it is at the floor and just saturated. */
#define GELU_LINEAR 1.5957691216057307118 /* 2 sqrt(2/pi) */
#define GELU_CUBIC (GELU_LINEAR * 0.044715)
#define GELU_TANH_LOW ((real)BY_PRECISION(-10.706, -21.322))
#define GELU_TANH_HIGH ((real)BY_PRECISION(6, 7.75))

INLINE exp_parts gelu_tanh_odds(vec x, int options) {
    vec rate = mul_add(small_square(x), GELU_CUBIC * WIDE_LOG2_E, GELU_LINEAR * WIDE_LOG2_E);
    return split_exp2(x, rate, options | LIFTED);
}
INLINE vec gelu_tanh_value(vec x) {
    x = if_normal(x, at_least(x, GELU_TANH_LOW));
    return times_sigmoid(x, GELU_TANH_HIGH, gelu_tanh_odds(x, 0));
}
INLINE vec gelu_tanh_slope(vec x) {
    x = clip(nudged(x), GELU_TANH_LOW, GELU_TANH_HIGH);
    vec w = x * mul_add(small_square(x), 3 * GELU_CUBIC, GELU_LINEAR);
    return times_sigmoid_derivative(w, gelu_tanh_odds(x, SHORT_POLYNOMIAL));
}
