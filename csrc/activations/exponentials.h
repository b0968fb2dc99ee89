/* The exponential, and the linear units whose negative side is a curve. */
#pragma once

#include "../math/exp.h"
#include "../math/sine.h"

INLINE vec exponential_value(vec x) { return whole_exp(x); }
#define exponential_slope exponential_value
INLINE vec exponential_slope_from_y(vec y) { return y; }
#define exponential_IS_STEEP , YES
#define exponential_times_steep_slope times_huge_exp

INLINE vec elu_value(vec x, vec alpha) {
    vec left = where_less(x, -vanishing_beside(alpha), at_least(x, EXP_FLOOR(0)), 0);
    return where_less(x, 0, alpha * minus_one(split_exp(left, ROUGH)), x);
}

/* Lifted, since alpha e^x may be normal where e^x is just short of it. */
INLINE vec elu_left_slope(vec x, vec alpha) {
    exp_parts e = split_exp(clip(x, EXP_FLOOR(LIFT), -NUDGE), LIFTED);
    return alpha * (e.up * e.scale);
}
INLINE vec elu_slope(vec x, vec alpha) { return where(x > 0, 1, elu_left_slope(x, alpha)); }

/* Rounded to a narrower type, y may lie below -alpha. */
INLINE vec elu_slope_from_y(vec y, vec alpha) { return where(y > 0, 1, at_least(y + alpha, 0)); }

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

/* A negative alpha makes the exponent positive. Past saturation, the 1 no longer counts. */
INLINE vec celu_value(vec x, vec alpha) {
    vec t = where_less(x, -vanishing_beside(1 / alpha), x, 0) * (1 / alpha);
    vec curve = alpha * exp_minus_one(t);
    if (__builtin_expect(any(t > EXP_SATURATION), 0))
        curve = where(t > EXP_SATURATION, times_exp(alpha, t), curve);
    return where_less(x, 0, curve, x);
}
INLINE vec celu_slope(vec x, vec alpha) { return exponential_value(at_most(x, 0) * (1 / alpha)); }
#define celu_IS_STEEP , YES
INLINE vec celu_times_steep_slope(vec g, vec x, vec alpha) {
    return times_huge_exp(g, x * (1 / alpha));
}

/* epsilon (sin x -+ cos x), for x <= 0. Only a flat wave has a limit at -inf. The amplitude,
 * sqrt(2) epsilon, may overflow where the wave does not. */
INLINE vec wave(vec x, vec epsilon, int sign) {
    vec half_amplitude = epsilon * (real)0.70710678118654752440;
    vec sine = shifted_sine(clip(x, where(epsilon == 0, -1, -INF), -NUDGE), sign);
    return half_amplitude * (sine + sine);
}
INLINE vec sine_relu_value(vec x, vec epsilon) { return where(x > 0, x, wave(x, epsilon, -1)); }
INLINE vec sine_relu_slope(vec x, vec epsilon) { return where(x > 0, 1, wave(x, epsilon, 1)); }
#define sine_relu_IS_STEEP , YES
INLINE vec sine_relu_times_steep_slope(vec g, vec x, vec epsilon) {
    return g * wave(x, epsilon / 2, 1) * 2;
}
