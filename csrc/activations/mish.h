/* A smooth, self-gated ReLU.
 *
 * Identity:     x * tanh(softplus(x))
 * Value bound:  4 ULP
 * Slope bound:  8 ULP + sensitivity
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 3.37 ULP at -0.2340225, 84%
 *   float32 slope: 3e7 ULP at -1.1924312, 62% at -0.22742829
 *   float64 value: 2.61 ULP at -0.22344078884307894, 65%
 *   float64 slope: 2e15 ULP at -1.1924312145154952, 52% at -2.3059540351924177 */
#pragma once

#include "../math/exp.h"

/* With e = e^x and d = e^2 + 2e + 2, the gate tanh(log(1 + e)) is e (e + 2) / d. */
typedef struct {
    vec growth, scale, e, d;
} mish_terms;

INLINE mish_terms mish_expand(exp_parts parts) {
    vec e = parts.growth * parts.scale;
    return (mish_terms){parts.growth, parts.scale, e, mul_add(e, e + 2, 2)};
}

/* That quotient rounds too often. As a leading term less a correction it does not: the gate is
 * e (1 - (e^2 + e)/d) on the left, and 1 - 2/d on the right. */
INLINE vec mish_value(vec x) {
    x = if_normal(x, at_least(x, EXP_FLOOR(LIFT)));
    mish_terms t = mish_expand(split_exp(at_most(x, EXP_SATURATION), LIFTED));
    vec lead = where_less(x, -0.5, t.growth, 1);
    vec correction = where_less(x, -0.5, mul_add(t.e, t.e, t.e), 2) / t.d;
    vec y = x * mul_add(-lead, correction, lead);
    return where_less(x, -0.5, y * t.scale, y);
}

/* e (e^3 + 4 e^2 + (4x + 6) e + 4x + 4) / d^2. It saturates twice as fast as a sigmoid. */
INLINE vec mish_slope(vec x) {
    x = clip(nudged(x), EXP_FLOOR(LIFT), EXP_SATURATION / 2);
    mish_terms t = mish_expand(split_exp(x, ONE_PIECE_LN2 | LIFTED));
    vec cubic = mul_add(mul_add(t.e + 4, t.e, mul_add(x, 4, 6)), t.e, mul_add(x, 4, 4));
    return where(x == EXP_SATURATION / 2, 1, t.growth * cubic / (t.d * t.d) * t.scale);
}
