/* Products with the sigmoid and its slope, which keep their digits in the tails. */
#pragma once

#include "exp.h"

/* factor e / (1 + e)^2 with e = e^-|x|: the sigmoid's slope, not rebuilt from a saturated value.
 * For any x, and a factor that is a small power of two. Error: 4.2 ULP. */
INLINE vec times_sigmoid_slope(real factor, vec x, int lifting) {
    exp_parts e =
        split_exp(clip(minus_magnitude(x), EXP_FLOOR(lift_for(lifting)), -NUDGE), lifting);
    return at_most(e.decay / (e.sum * e.sum) * (factor * e.scale), factor / 4);
}

/* x sigmoid(z), from the LIFTED parts of e^z. Past `saturation` it is x, whatever they hold.
 * For z from the lifted floor up. Error: 2.4 ULP with split_exp's parts, given z exactly. */
INLINE vec times_sigmoid(vec x, real saturation, exp_parts e) {
    return where_less(x, saturation, x * e.scale / e.sum, x);
}

/* Its derivative, sigmoid(z) (1 + w sigmoid(-z)) with w = x dz/dx: exactly 1 at saturation.
 * For z from the lifted floor to there. Error: 3.4 ULP of sigmoid(z) (1 + abs(w) sigmoid(-z)) with
 * split_exp's parts; the result itself crosses zero. */
INLINE vec times_sigmoid_derivative(vec w, exp_parts e) {
    vec sum = e.scale + e.decay;
    return mul_add(w, e.decay, sum) / (sum * sum) * e.scale;
}
