/* A smooth ReLU whose derivative is the sigmoid.
 *
 * Identity:     log(1 + exp(beta * x)) / beta
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 * Value factor: exp(beta * x)
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 2.59 ULP at -0.43908945, 65%
 *   float32 slope: 2.45 ULP at -16.64359, 31%
 *   float64 value: 2.81 ULP at -0.46702025244808876, 70%
 *   float64 slope: 2.22 ULP at -36.739806098607104, 28% */
#pragma once

#include "../math/exp.h"
#include "../math/log.h"
#include "sigmoid.h"

/* log(1 + e^-|x|): how far softplus lies above the ramp. */
INLINE vec softplus_excess(vec x) {
    exp_parts e = split_exp(at_most(magnitude(x), EXP_CEILING), IN_EIGHTHS);
    return log1p_fraction(e.decay, e.scale);
}

/* The ramp is taken from x, since beta x may overflow. */
#define softplus_value_abreast 8
INLINE vec softplus_value(vec x, vec beta) {
    vec z = beta * (x + NUDGE / beta);
    return mul_add(softplus_excess(z), 1 / beta, where_less(2 * NUDGE, z, x, 0));
}
INLINE vec softplus_slope(vec x, vec beta) { return sigmoid_value(beta * x); }
INLINE vec softplus_slope_from_y(vec y, vec beta) {
    return magnitude(exp_minus_one(minus_magnitude(beta * y)));
}
