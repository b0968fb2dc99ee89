/* The ELU scaled to keep a layer's mean at 0 and its variance at 1.
 *
 * Identity: 1.0507 * elu(x, alpha=1.6733) */
#pragma once

#include "../math/exp.h"
#include "elu.h"

#define SELU_SCALE ((real)1.0507009873554804934)
#define SELU_DEPTH ((real)1.7580993408473768599) /* the scale times alpha */

/* A positive x stays positive however small, as the sign of y tells the slope. */
INLINE vec selu_value(vec x) {
    vec normal = if_normal(x + x, x);
    vec left = SELU_DEPTH * exp_minus_one(minus_magnitude(normal));
    return where_negative(normal, left, SELU_SCALE * at_least(x, 0));
}
INLINE vec selu_slope(vec x) {
    return where(x > 0, SELU_SCALE, elu_left_slope(x, splat(SELU_DEPTH)));
}
INLINE vec selu_slope_from_y(vec y) {
    return where(y > 0, SELU_SCALE, at_least(y + SELU_DEPTH, 0));
}
