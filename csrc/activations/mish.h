/* A smooth, self-gated ReLU.
 *
 * Identity: x * tanh(softplus(x)) */
#pragma once

#include "../math/exp.h"

/* With e = e^x and d = e^2 + 2e + 2, the gate tanh(log(1 + e)) is e (e + 2) / d. That quotient
 * rounds too often, but a leading term less a correction does not. So the gate is
 * e (1 - (e^2 + e)/d) up to e = 1, and 1 - 2/d from there. All is in the LIFTED unit. */
INLINE handoff mish_value_opening(vec x) {
    x = if_normal(x, at_least(x, EXP_FLOOR(lift_for(LIFTED_BY_X))));
    return (handoff){x, split_exp(x, LIFTED_BY_X | IN_EIGHTHS).power};
}
INLINE vec mish_value_closing(vec given, vec x, vec e) {
    const real one = TWO_TO_THE(lift_for(LIFTED_BY_X));
    vec lead = at_most(e, one);
    vec correction =
        mul_add(lead, lead + one, one * one * NUDGE) / mul_add(e, e + 2 * one, 2 * one * one);
    return where_less(
        x, EXP_SATURATION / 2,
        where_less(TIMES_EXP_END, x, x * mul_add(-lead, correction, lead), 0) * (1 / one), x);
}
WHOLE_FORMULA(mish_value)

/* e (e^3 + 4 e^2 + (4x + 6) e + 4x + 4) / d^2. It saturates twice as fast as a sigmoid. */
INLINE vec mish_slope(vec x) {
    x = clip(nudged(x), EXP_FLOOR(LIFT), EXP_SATURATION / 2);
    exp_parts parts = split_exp(x, ONE_PIECE_LN2 | LIFTED);
    vec e = parts.growth * parts.scale, d = mul_add(e, e + 2, 2);
    vec cubic = mul_add(mul_add(e + 4, e, mul_add(x, 4, 6)), e, mul_add(x, 4, 4));
    return where(x == EXP_SATURATION / 2, 1, parts.growth * cubic / (d * d) * parts.scale);
}
