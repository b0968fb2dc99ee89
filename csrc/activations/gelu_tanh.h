/* The tanh approximation of the GELU, as in GPT-2.
 *
 * Identity: x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3)) */
#pragma once

#include "../math/logistic.h"

/* z = x (LINEAR + CUBIC x^2). At the two ends it is at the floor and just saturated. */
#define GELU_LINEAR 1.5957691216057307118 /* 2 sqrt(2/pi) */
#define GELU_CUBIC (GELU_LINEAR * 0.044715)
#define GELU_TANH_LOW ((real)BY_PRECISION(-10.8638, -21.5852))
#define GELU_TANH_HIGH ((real)BY_PRECISION(5.68481, 7.66473))

INLINE exp_parts gelu_tanh_odds(vec x) {
    vec rate = mul_add(small_square(x), GELU_CUBIC * WIDE_LOG2_E, GELU_LINEAR * WIDE_LOG2_E);
    return split_exp2(x, rate, 0, LIFT);
}

INLINE vec gelu_tanh_value(vec x) {
    x = if_normal(x, at_least(x, GELU_TANH_LOW));
    return times_sigmoid(x, GELU_TANH_HIGH, gelu_tanh_odds(x));
}
INLINE vec gelu_tanh_slope(vec x) {
    x = clip(nudged(x), GELU_TANH_LOW, GELU_TANH_HIGH);
    vec w = x * mul_add(small_square(x), 3 * GELU_CUBIC, GELU_LINEAR);
    return times_sigmoid_derivative(w, gelu_tanh_odds(x));
}
