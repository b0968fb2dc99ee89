/* The Gaussian error linear unit, exact; Phi is the standard normal CDF. */
#pragma once

#include "../math/normal.h"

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
