/* A sigmoid of three straight pieces.
 *
 * Identity: clip(alpha * x + beta, 0, 1) */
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
