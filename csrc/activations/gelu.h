/* The Gaussian error linear unit, exact; Phi is the standard normal CDF.
 *
 * Identity:     x * Phi(x)
 * Value bound:  4 ULP + sensitivity
 * Slope bound:  8 ULP + 2 sensitivity
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 171 ULP at -11.333964, 75% at -0.75235915
 *   float32 slope: 1e7 ULP at -0.75179154, 62% at -0.003136618
 *   float64 value: 2e3 ULP at -32.728759512096254, 65% at -0.8256444855210028
 *   float64 slope: 2e16 ULP at -0.7517915246935645, 52% at -0.00018551722029885306 */
#pragma once

#include "../math/normal.h"

/* max(x, 0) - a Phi(-a), with a = |x|. */
INLINE vec gelu_value(vec x) {
    vec a = if_normal(x, at_most(magnitude(x), NORMAL_END));
    exp_parts bell = split_bell(a, 0);
    vec ratio = mills_ratio(a);
    return mul_add(-(a * bell.scale), mul_add(ratio, bell.growth_minus_one, ratio),
                   if_normal(x, at_least(x, 0)));
}

/* At -a it is Phi(-a) - a phi(a), and at a it is 1 less that. */
INLINE vec gelu_slope(vec x) {
    vec a = clip(magnitude(x), NUDGE, NORMAL_DEEP_END);
    exp_parts bell = split_bell(a, SHORT_POLYNOMIAL | LIFTED);
    vec left = mul_add(a, -NORMAL_PEAK, mills_ratio(a)) * bell.growth * bell.scale;
    return where_less(0, x, 1 - left, left);
}
