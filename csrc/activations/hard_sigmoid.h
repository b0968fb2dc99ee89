/* A sigmoid of three straight pieces.
 *
 * Identity:     clip(alpha * x + beta, 0, 1)
 * Value bound:  4 ULP + sensitivity
 * Slope bound:  8 ULP + 2 sensitivity
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 3e6 ULP at -2.9999998, 8% at 0.7500005
 *   float32 slope: exact
 *   float64 value: 5e15 ULP at -3.0, 8% at 0.7529501488538517
 *   float64 slope: 6e15 ULP at 3.0, 50% */
#pragma once

#include "hard_tanh.h"

/* A subnormal product is lost beside beta, unless beta puts a corner at 0. */
INLINE vec hard_sigmoid_product(vec x, vec alpha, vec beta) {
    mask clear = magnitude(beta * (1 - beta)) > NUDGE;
    return product(alpha, x, or_zero(clear, vanishing_beside(alpha)));
}

/* Not fused: 1/6 is inexact, and only the rounded product is exactly -1/2 at the corner. */
INLINE vec hard_sigmoid_value(vec x, vec alpha, vec beta) {
    return clip(hard_sigmoid_product(x, alpha, beta) + beta, 0, 1);
}
INLINE vec hard_sigmoid_slope(vec x, vec alpha, vec beta) {
    return alpha * hard_tanh_slope(hard_sigmoid_product(x, alpha, beta), -beta, 1 - beta);
}
