/* The SiLU with a sharpness that can be learnt.
 *
 * Identity: x * sigmoid(beta * x) */
#pragma once

#include "../math/exp.h"
#include "../math/products.h"
#include "linear.h"
#include "sigmoid.h"
#include "silu.h"

/* Here x may be of any size beside z. So the gate goes in as two factors, normal and at most 1. */
INLINE vec swish_value(vec x, vec beta) {
    x = if_normal(x, x);
    vec z = mul_add(beta, or_zero(beta != 0, x), NUDGE);
    exp_parts e = split_exp(clip(z, EXP_FLOOR(LIFT), EXP_SATURATION), LIFTED | IN_EIGHTHS);
    return where_less(z, EXP_FLOOR(LIFT), 0, x) * at_most(e.scale, 1) *
           (at_least(e.scale, 1) / e.sum);
}
INLINE vec swish_slope(vec x, vec beta) { return silu_slope(linear_value(x, beta)); }

/* g x^2 sigmoid'(z). In the tails that goes as e^-|z|, which magnifies the rounding of z. */
INLINE void swish_terms(vec *terms, vec g, vec x, vec beta) {
    vec z = linear_value(x, beta), slope = sigmoid_slope(z);
    vec lost = where_less(2, magnitude(z), times_sign(lost_in_product(z, beta, x), z), 0);
    slope = where_less(0, slope, mul_add(-slope, lost, slope), slope);
    x = or_zero(slope != 0, x);
    terms[0] = times_both(x * slope, x, g);
}
