/* Products with the sigmoid and its slope, which keep their digits in the tails. */
#pragma once

#include "exp.h"

/* factor e / (1 + e)^2 with e = e^-|x|: the sigmoid's slope, not rebuilt from a saturated value. */
INLINE vec times_sigmoid_slope(real factor, vec x) {
    exp_parts e = split_exp(clip(minus_magnitude(x), EXP_FLOOR(LIFT), -NUDGE), LIFTED);
    return at_most(e.down / (e.sum * e.sum) * (factor * e.scale), factor / 4);
}

/* x sigmoid(z), from the LIFTED parts of e^z. Past `saturation` it is x, whatever they hold. */
INLINE vec times_sigmoid(vec x, real saturation, exp_parts e) {
    return where_less(x, saturation, x * e.scale / e.sum, x);
}

/* Its derivative, sigmoid(z) (1 + w sigmoid(-z)) with w = x dz/dx: exactly 1 at saturation. */
INLINE vec times_sigmoid_derivative(vec w, exp_parts e) {
    vec sum = e.scale + e.down;
    return mul_add(w, e.down, sum) / (sum * sum) * e.scale;
}
