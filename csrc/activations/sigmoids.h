/* S-shaped curves, and the inverse of one. */
#pragma once

#include "../math/exp.h"
#include "../math/log.h"

/* e^x / (1 + e^x). The sum is the scale plus something, so this never exceeds 1. */
INLINE vec sigmoid_value(vec x) {
    exp_parts e = split_exp(clip(nudged(x), EXP_FLOOR(0), EXP_SATURATION), 0);
    return e.scale / e.sum;
}

/* factor e / (1 + e)^2 with e = e^-|x|: the sigmoid's slope, not rebuilt from a saturated value. */
INLINE vec times_sigmoid_slope(real factor, vec x) {
    exp_parts e = split_exp(clip(minus_magnitude(x), EXP_FLOOR(LIFT), -NUDGE), LIFTED);
    return at_most(e.down / (e.sum * e.sum) * (factor * e.scale), factor / 4);
}

INLINE vec sigmoid_slope(vec x) { return times_sigmoid_slope(1, x); }
INLINE vec sigmoid_slope_from_y(vec y) { return y * (1 - y); }

/* e^(2a) = 2^n (R + r) / (R - r), where R = r coth r is so flat that few terms fit it. With
 * h = (2^n - 1) / 2, that makes tanh a = (h (R + r) + r) / (h (R + r) + R). */
typedef struct {
    vec h, r;
} tanh_parts;

/* n is the one that suits `near`. */
INLINE tanh_parts split_tanh(vec a, vec near) {
    octave o = nearest_octave(near, splat(2 * LOG2_E), 0);
    return (tanh_parts){mul_add(o.scale, 0.5, -0.5), mul_add(o.n, -LN2 / 2, a)};
}
INLINE vec tanh_num(tanh_parts t, vec R) { return mul_add(t.h, R + t.r, t.r); }
INLINE vec tanh_den(tanh_parts t, vec R) { return mul_add(t.h, R + t.r, R); }

INLINE vec tanh_value(vec x) {
    vec a = if_normal(x, at_most(magnitude(x), EXP_SATURATION / 2));
    tanh_parts t = split_tanh(a, a);
    vec z = small_square(t.r), R = mul_add(z, polynomial(z, COTH_P), 1);
    return times_sign(tanh_num(t, R) / tanh_den(t, R), x);
}
INLINE vec tanh_slope(vec x) { return times_sigmoid_slope(4, x + x); }
INLINE vec tanh_slope_from_y(vec y) { return (1 - y) * (1 + y); }

/* The same fraction. Below 1 the difference would cancel, so there n is 0 and it is r (R - 1) / R.
 * Near 0 that underflows. */
INLINE vec tanh_shrink_value(vec x) {
    vec size = magnitude(x);
    vec a = where_less(BY_PRECISION(0x1p-42, 0x1p-341), size, at_most(size, EXP_SATURATION), 0);
    tanh_parts t = split_tanh(a, where_less(size, 1, 0, a));
    vec z = t.r * t.r, excess = z * polynomial(z, WIDE_COTH_P), R = excess + 1;
    vec ratio = where_less(size, 1, t.r * excess, tanh_num(t, R)) / tanh_den(t, R);
    return times_sign(where_less(size, 1, ratio, size - ratio), x);
}
INLINE vec tanh_shrink_slope(vec x) { return tanh_value(x) * tanh_value(x); }

INLINE vec softsign_value(vec x) {
    vec size = if_normal(x, at_most(magnitude(x), LARGEST));
    return times_sign(size / (size + 1), x);
}
INLINE vec softsign_slope(vec x) {
    vec root = 1 / (magnitude(x) + 1);
    return root * root;
}

/* -+log(a / b), where a is the lesser of x and 1 - x, which is exact, and b = 1 - a is not. So b
 * only chooses the power of two, and the difference and mean are formed from a. */
INLINE vec logit_value(vec x) {
    vec a = magnitude(at_most(x, 1 - x));
    doubled near = double_up_to(a, 1 - a);
    vec difference = ((real)0.5 - near.value) + ((real)0.5 - a);
    vec mean = mul_add(near.value - a, 0.5, 0.5);
    vec size = where(a == 0, INF, mul_add(near.doublings, LN2, log_near_one(difference, mean)));
    return nan_where((x < 0) | (x > 1), times_sign(size, x - (real)0.5));
}
INLINE vec logit_slope(vec x) { return nan_where((x < 0) | (x > 1), 1 / magnitude(x * (1 - x))); }
#define logit_IS_STEEP , YES
INLINE vec logit_times_steep_slope(vec g, vec x) { return g / magnitude(x * (1 - x)); }
