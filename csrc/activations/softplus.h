/* A smooth ReLU whose derivative is the sigmoid.
 *
 * Identity: log(1 + exp(beta * x)) / beta */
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
INLINE vec softplus_value(vec x, vec beta) {
    vec z = beta * (x + NUDGE / beta);
    return mul_add(softplus_excess(z), 1 / beta, where_less(2 * NUDGE, z, x, 0));
}
INLINE vec softplus_slope(vec x, vec beta) { return sigmoid_value(beta * x); }
INLINE vec softplus_slope_from_y(vec y, vec beta) {
    return magnitude(exp_minus_one(minus_magnitude(beta * y)));
}
