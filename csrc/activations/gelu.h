/* The Gaussian error linear unit, exact; Phi is the standard normal CDF.
 *
 * Identity: x * Phi(x) */
#pragma once

#include "../math/exp.h"

/* At -a, the value and the slope are each a line times 2^(a rate). The rate is nearly a line too,
 * and a small fraction makes up the rest. So the tail keeps its digits, where 1 + erf(-a) has none.
 * The fit is loosest far out, where rounding a costs more anyway. */
#define GELU_RATE(a, fit) (polynomial(a, fit##_W) + polynomial(a, fit##_P) / polynomial(a, fit##_Q))

/* Where the value stops being normal, where the slope is 0, and where its power is at the floor. */
#define GELU_END ((real)BY_PRECISION(13.15, 37.62))
#define GELU_DIP 0.75179152469356445746
#define GELU_SLOPE_END ((real)BY_PRECISION(14.7215, 38.7704))

/* max(x, 0) - a Phi(-a), with a = |x|. */
INLINE handoff gelu_value_opening(vec x) {
    vec a = if_normal(x, where_less(magnitude(x), GELU_END, magnitude(x), 0));
    return (handoff){a, GELU_RATE(a, GELU)};
}
INLINE vec gelu_value_closing(vec x, vec a, vec rate) {
    exp_parts tail = split_exp2(a, rate, -1, LIFT);
    return mul_add(-(a * tail.scale), tail.growth, if_normal(x, at_least(x, 0)));
}
WHOLE_FORMULA(gelu_value)

/* At a, it is 1 less the slope at -a. */
INLINE handoff gelu_slope_opening(vec x) {
    vec a = clip(magnitude(x), NUDGE, GELU_SLOPE_END);
    return (handoff){a, GELU_RATE(a, GELU_SLOPE)};
}
INLINE vec gelu_slope_closing(vec x, vec a, vec rate) {
    exp_parts tail = split_exp2(a, rate, 0, LIFT);
    vec left = mul_add(a, -0.5 / GELU_DIP, 0.5) * tail.scale * tail.growth;
    return where_negative(x, left, 1 - left);
}
WHOLE_FORMULA(gelu_slope)
