/* x times a gate that rises from 0 to 1.
 *
 * Far below 0 the gate turns subnormal before the product does. So its power of two is kept apart,
 * and multiplied in last. */
#pragma once

#include "../math/normal.h"
#include "sigmoids.h"

/* x sigmoid(z), for z >= EXP_DEEP_FLOOR and x finite where z is negative. */
INLINE vec times_sigmoid(vec x, vec z, int options) {
    exp_fraction e = split_exp(z, options | GRADUAL);
    vec gate = e.num / mul_add(e.scale, e.num, e.den);
    return where(z > EXP_SATURATION, x, x * gate * e.scale);
}

/* Its derivative, sigmoid(z) (1 + w sigmoid(-z)), where w = x dz/dx. For z from EXP_DEEP_FLOOR to
 * a little past EXP_SATURATION, where it is exactly 1. */
INLINE vec times_sigmoid_derivative(vec z, vec w, int options) {
    exp_fraction e = split_exp(z, options | GRADUAL);
    vec sum = mul_add(e.scale, e.num, e.den);
    return e.num * mul_add(w, e.den, sum) / (sum * sum) * e.scale;
}

INLINE vec silu_value(vec x) {
    x = at_least(x, EXP_DEEP_FLOOR);
    return times_sigmoid(x, x, 0);
}
INLINE vec silu_slope(vec x) {
    x = clip(x, EXP_DEEP_FLOOR, EXP_SATURATION);
    return times_sigmoid_derivative(x, x, ROUGH);
}

INLINE vec swish_value(vec x, vec beta) {
    vec z = product(beta, x);
    return times_sigmoid(where(z < EXP_DEEP_FLOOR, 0, x), at_least(z, EXP_DEEP_FLOOR), 0);
}
INLINE vec swish_slope(vec x, vec beta) { return silu_slope(product(beta, x)); }
INLINE void swish_partials(vec *by, vec x, vec beta) {
    vec slope = sigmoid_slope(product(beta, x));
    by[0] = or_zero(slope != 0, x * slope * x);
}

/* z = x (LINEAR + CUBIC x^2). At the two ends it is just inside the floor and just saturated. */
#define GELU_LINEAR ((real)1.5957691216057307118) /* 2 sqrt(2/pi) */
#define GELU_CUBIC ((real)(1.5957691216057307118 * 0.044715))
#define GELU_TANH_LOW ((real)BY_PRECISION(-11, -21.7))
#define GELU_TANH_HIGH ((real)BY_PRECISION(6, 7.75))

INLINE vec gelu_tanh_argument(vec x, real cubic) {
    return x * mul_add(small_square(x), cubic, GELU_LINEAR);
}
INLINE vec gelu_tanh_value(vec x) {
    x = at_least(x, GELU_TANH_LOW);
    return times_sigmoid(x, gelu_tanh_argument(x, GELU_CUBIC), ROUGH);
}
INLINE vec gelu_tanh_slope(vec x) {
    x = clip(x, GELU_TANH_LOW, GELU_TANH_HIGH);
    return times_sigmoid_derivative(gelu_tanh_argument(x, GELU_CUBIC),
                                    gelu_tanh_argument(x, 3 * GELU_CUBIC), ROUGH);
}

/* max(x, 0) - a Phi(-a), with a = |x|. */
INLINE vec gelu_value(vec x) {
    vec a = at_most(magnitude(x), NORMAL_END);
    exp_fraction bell = split_bell(a, 0);
    vec tail = a * mills_num(a) / mills_den(a);
    return mul_add(mul_add(tail, bell.rise / bell.den, tail), -bell.scale, at_least(x, 0));
}

/* At -a it is Phi(-a) - a phi(a), and at a it is 1 less that. */
INLINE vec gelu_slope(vec x) {
    vec a = at_most(magnitude(x), NORMAL_DEEP_END);
    exp_fraction bell = split_bell(a, GRADUAL);
    vec factor = mul_add(a, -NORMAL_PEAK, mills_num(a) / mills_den(a));
    vec left = factor * exp_significand(bell) * bell.scale;
    return where_negative(x, left, 1 - left);
}

/* With e = e^x and d = e^2 + 2e + 2, the gate tanh(log(1 + e)) is e (e + 2) / d. */
typedef struct {
    vec significand, scale, e, d;
} mish_terms;

INLINE mish_terms mish_expand(vec x, int options) {
    exp_fraction parts = split_exp(x, options | GRADUAL);
    vec significand = exp_significand(parts), e = significand * parts.scale;
    return (mish_terms){significand, parts.scale, e, mul_add(e, e + 2, 2)};
}

/* That quotient rounds too often. As a leading term less a correction it does not: the gate is
 * e - e (e^2 + e)/d on the left, and 1 - 2/d on the right. */
INLINE vec mish_value(vec x) {
    x = at_least(x, EXP_DEEP_FLOOR);
    mish_terms t = mish_expand(at_most(x, EXP_SATURATION), 0);
    mask left = x < (real)-0.5;
    vec correction = where(left, mul_add(t.e, t.e, t.e), 2) / t.d;
    vec left_gate = mul_add(-t.significand, correction, t.significand);
    return where(left, x * left_gate * t.scale, x * (1 - correction));
}

/* The gate, plus 4 x e (e + 1) / d^2. */
INLINE vec mish_slope(vec x) {
    x = clip(x, EXP_DEEP_FLOOR, EXP_SATURATION);
    mish_terms t = mish_expand(x, ROUGH);
    vec bracket = mul_add(4 * x, (t.e + 1) / t.d, t.e + 2);
    return t.significand * bracket / t.d * t.scale;
}
