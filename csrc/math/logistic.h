/* Products with the sigmoid and its slope, which keep their digits in the tails. */
#pragma once

#include "exp.h"

/* factor e / (1 + e)^2 with e = e^-|x|: the sigmoid's slope, not rebuilt from a saturated value.
 * For any x, and a factor that is a small power of two. Error: 4.2 ULP, or 5.1 IN_EIGHTHS. */
INLINE vec times_sigmoid_slope(real factor, vec x, int options) {
    exp_parts e =
        split_exp(clip(minus_magnitude(x), EXP_FLOOR(lift_for(options)), -NUDGE), options);
    return at_most(e.decay / (e.sum * e.sum) * (factor * e.scale), factor / 4);
}

/* x sigmoid(z), from the LIFTED parts of e^z. Past `saturation` it is x, whatever they hold.
 * For z from the lifted floor up. Error: 3.4 ULP with split_exp's parts, given z exactly. */
INLINE vec times_sigmoid(vec x, real saturation, exp_parts e) {
    return where_less(x, saturation, x * e.scale / e.sum, x);
}

/* The derivative of x sigmoid(z), from the LIFTED parts of e^z: sigmoid(z) (1 + w sigmoid(-z)) with
 * w = x dz/dx. For z from the lifted floor to saturation, where it is exactly 1.
 * Error: 5.1 ULP of sigmoid(z) (1 + abs(w) sigmoid(-z)); the result itself crosses zero. */
INLINE vec times_sigmoid_derivative(vec w, exp_parts e) {
    vec sum = e.scale + e.decay;
    return mul_add(w, e.decay, sum) / (sum * sum) * e.scale;
}
