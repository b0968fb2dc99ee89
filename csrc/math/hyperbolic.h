/* sinh x, cosh x, arcsinh x and arctanh x, for any x. */
#pragma once

#include "exp.h"
#include "logarithm.h"

/* (e^a + sign e^-a) / 2 for a >= 0. With a = n ln 2 + r, the powers of two are added first and the
 * small terms apart, so nothing cancels near 0. A quarter of it cannot overflow early. */
INLINE vec half_of_exponentials(vec a, real sign) {
    a = clip(a, NUDGE, EXP_CEILING + 1);
    octave o = nearest_octave(a, splat(LOG2_E), -3);
    vec r = less_octaves(a, o.n), up = o.scale;
    vec down = sign * power_of_two(at_least(-3 - o.n, -FA_BITS));
    vec growth = mul_add(r, r * exp_curve(1, 1, r, 0), r);
    vec decay = mul_add(r, r * exp_curve(1, -1, r, 0), -r);
    return 4 * ((up + down) + mul_add(up, growth, down * decay));
}

INLINE vec hyperbolic_sine(vec x) {
    vec a = magnitude(x);
    return where_less(a, NUDGE, x, times_sign(half_of_exponentials(a, -1), x));
}

INLINE vec hyperbolic_cosine(vec x) { return half_of_exponentials(magnitude(x), 1); }

/* log(1 + t) with t = a + a^2 / (1 + sqrt(1 + a^2)); or log(2a) where the 1 is lost. Near 0 that
 * rounds too often, and a polynomial serves. */
INLINE vec inverse_hyperbolic_sine(vec x) {
    const real huge = TWO_TO_THE(FRACTION_BITS / 2 + 1);
    vec a = magnitude(x), square = small_square(a);
    vec t = where_less(a, huge, a + square / (1 + vec_sqrt(square + 1)), a);
    doubled near = around_one(where_less(a, huge, t + 1, a));
    vec scale = power_of_two(near.doublings);
    vec change = where_less(a, huge, mul_add(t, scale, scale - 1), near.value - 1);
    vec y = log_from_parts(change, where_less(a, huge, near.doublings, near.doublings - 1));
    vec small = mul_add(a, square * polynomial(square, ARCSINH_P), a);
    return times_sign(where_less(a, 0.5, small, where_less(a, INF, y, a)), x);
}

/* log(1 + 2a / (1 - a)) / 2. Up to 1/3 it is the very series that logarithms are made of. */
INLINE vec inverse_hyperbolic_tangent(vec x) {
    vec a = magnitude(x), z = 4 * small_square(a);
    vec small = mul_add(a, z * polynomial(z, ATANH_P), a);
    vec large = nan_where(a > 1, whole_log1p((a + a) / (1 - a)) * (real)0.5);
    return times_sign(where_less(a, 1.0 / 3, small, large), x);
}
