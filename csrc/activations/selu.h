/* The ELU scaled to keep a layer's mean at 0 and its variance at 1.
 *
 * Identity:     1.0507 * elu(x, alpha=1.6733)
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 1.89 ULP at -0.15112717, 47%
 *   float32 slope: 2.03 ULP at -87.568245, 25%
 *   float64 value: 1.63 ULP at -0.33333333344006877, 41%
 *   float64 slope: 1.68 ULP at -708.6180805497819, 21% */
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
