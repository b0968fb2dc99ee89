/* An ELU whose derivative is continuous for every alpha.
 *
 * Identity: x if x > 0, else alpha * (exp(x / alpha) - 1) */
#pragma once

#include "../math/exp.h"
#include "exponential.h"

/* A negative alpha makes the exponent positive. Past saturation, the 1 no longer counts. */
INLINE vec celu_value(vec x, vec alpha) {
    vec t = where_less(x, -vanishing_beside(1 / alpha), x, 0) * (1 / alpha);
    vec curve = alpha * exp_minus_one(t);
    if (__builtin_expect(any(t > EXP_SATURATION), 0))
        curve = where(t > EXP_SATURATION, times_exp(alpha, t), curve);
    return where_less(x, 0, curve, x);
}
INLINE vec celu_slope(vec x, vec alpha) { return exponential_value(at_most(x, 0) * (1 / alpha)); }
INLINE vec celu_times_steep_slope(vec g, vec x, vec alpha) {
    return times_huge_exp(g, x * (1 / alpha));
}
