/* x times a gate that rises from 0 to 1.
 *
 * Far below 0 the gate turns subnormal before the product does. So the exponential is LIFTED, and
 * the gate itself is never formed. */
#pragma once

#include "../math/normal.h"
#include "piecewise.h"
#include "sigmoids.h"

/* x sigmoid(z), from the LIFTED parts of e^z. Past `saturation` it is x, whatever they hold. */
INLINE vec times_sigmoid(vec x, real saturation, exp_parts e) {
    return where_less(x, saturation, x * e.scale / e.sum, x);
}

/* Its derivative, sigmoid(z) (1 + w sigmoid(-z)) with w = x dz/dx: exactly 1 at saturation. */
INLINE vec times_sigmoid_derivative(vec w, exp_parts e) {
    vec sum = e.scale + e.down;
    return mul_add(w, e.down, sum) / (sum * sum) * e.scale;
}

INLINE vec silu_value(vec x) {
    x = if_normal(x, at_least(x, EXP_FLOOR(LIFT)));
    return times_sigmoid(x, EXP_SATURATION, split_exp(x, LIFTED));
}
INLINE vec silu_slope(vec x) {
    x = clip(nudged(x), EXP_FLOOR(LIFT), EXP_SATURATION);
    return times_sigmoid_derivative(x, split_exp2(x, splat(LOG2_E), ROUGH | LIFTED));
}

/* Here x may be of any size beside z. So the scale goes in as two factors: the first keeps the gate
 * between 1/4 and 1, and the second is at most 1. */
INLINE vec swish_value(vec x, vec beta) {
    vec z = product(beta, x, splat(LARGEST_SUBNORMAL));
    exp_parts e = split_exp(clip(z, EXP_FLOOR(LIFT), EXP_SATURATION), LIFTED);
    real half = 1 << (LIFT - 1);
    vec gate = at_least(e.scale, half) / e.sum;
    return if_normal(x, where_less(z, EXP_FLOOR(LIFT), 0, x)) * gate *
           at_most(e.scale * (1 / half), 1);
}
INLINE vec swish_slope(vec x, vec beta) { return silu_slope(linear_value(x, beta)); }

/* x^2 sigmoid'(z). In the tails that goes as e^-|z|, which magnifies the rounding of z. */
INLINE void swish_partials(vec *by, vec x, vec beta) {
    vec z = linear_value(x, beta), slope = sigmoid_slope(z);
    vec lost = where_less(2, magnitude(z), times_sign(lost_in_product(z, beta, x), z), 0);
    slope = where_less(0, slope, mul_add(-slope, lost, slope), slope);
    by[0] = or_zero(slope != 0, x * slope * x);
}

/* z = x (LINEAR + CUBIC x^2). At the two ends it is at the floor and just saturated. */
#define GELU_LINEAR 1.5957691216057307118 /* 2 sqrt(2/pi) */
#define GELU_CUBIC (GELU_LINEAR * 0.044715)
#define GELU_TANH_LOW ((real)BY_PRECISION(-10.706, -21.322))
#define GELU_TANH_HIGH ((real)BY_PRECISION(6, 7.75))

INLINE exp_parts gelu_tanh_odds(vec x, int options) {
    vec rate = mul_add(small_square(x), GELU_CUBIC * WIDE_LOG2_E, GELU_LINEAR * WIDE_LOG2_E);
    return split_exp2(x, rate, options | LIFTED);
}
INLINE vec gelu_tanh_value(vec x) {
    x = if_normal(x, at_least(x, GELU_TANH_LOW));
    return times_sigmoid(x, GELU_TANH_HIGH, gelu_tanh_odds(x, 0));
}
INLINE vec gelu_tanh_slope(vec x) {
    x = clip(nudged(x), GELU_TANH_LOW, GELU_TANH_HIGH);
    vec w = x * mul_add(small_square(x), 3 * GELU_CUBIC, GELU_LINEAR);
    return times_sigmoid_derivative(w, gelu_tanh_odds(x, ROUGH));
}

/* max(x, 0) - a Phi(-a), with a = |x|. */
INLINE vec gelu_value(vec x) {
    vec a = if_normal(x, at_most(magnitude(x), NORMAL_END));
    exp_parts bell = split_bell(a, 0);
    vec ratio = mills(a);
    return mul_add(-(a * bell.scale), mul_add(ratio, bell.rise, ratio),
                   if_normal(x, at_least(x, 0)));
}

/* At -a it is Phi(-a) - a phi(a), and at a it is 1 less that. */
INLINE vec gelu_slope(vec x) {
    vec a = clip(magnitude(x), NUDGE, NORMAL_DEEP_END);
    exp_parts bell = split_bell(a, ROUGH | LIFTED);
    vec left = mul_add(a, -NORMAL_PEAK, mills(a)) * bell.up * bell.scale;
    return where_less(0, x, 1 - left, left);
}

/* With e = e^x and d = e^2 + 2e + 2, the gate tanh(log(1 + e)) is e (e + 2) / d. */
typedef struct {
    vec up, scale, e, d;
} mish_terms;

INLINE mish_terms mish_expand(exp_parts parts) {
    vec e = parts.up * parts.scale;
    return (mish_terms){parts.up, parts.scale, e, mul_add(e, e + 2, 2)};
}

/* That quotient rounds too often. As a leading term less a correction it does not: the gate is
 * e (1 - (e^2 + e)/d) on the left, and 1 - 2/d on the right. */
INLINE vec mish_value(vec x) {
    x = if_normal(x, at_least(x, EXP_FLOOR(LIFT)));
    mish_terms t = mish_expand(split_exp(at_most(x, EXP_SATURATION), LIFTED));
    vec lead = where_less(x, -0.5, t.up, 1);
    vec correction = where_less(x, -0.5, mul_add(t.e, t.e, t.e), 2) / t.d;
    vec y = x * mul_add(-lead, correction, lead);
    return where_less(x, -0.5, y * t.scale, y);
}

/* e (e^3 + 4 e^2 + (4x + 6) e + 4x + 4) / d^2. It saturates twice as fast as a sigmoid. */
INLINE vec mish_slope(vec x) {
    x = clip(nudged(x), EXP_FLOOR(LIFT), EXP_SATURATION / 2);
    mish_terms t = mish_expand(split_exp(x, ROUGH | LIFTED));
    vec cubic = mul_add(mul_add(t.e + 4, t.e, mul_add(x, 4, 6)), t.e, mul_add(x, 4, 4));
    return where(x == EXP_SATURATION / 2, 1, t.up * cubic / (t.d * t.d) * t.scale);
}
