/* The inverse of the sigmoid; NaN outside [0, 1].
 *
 * Identity: log(x / (1 - x)) */
#pragma once

#include "../math/log.h"

/* -+log(a / b), where a is the lesser of x and 1 - x, which is exact, and b = 1 - a is not. So b
 * only chooses the power of two, and the difference and mean are formed from a. */
INLINE vec logit_value(vec x) {
    vec a = magnitude(at_most(x, 1 - x));
    doubled near = double_up_to(a, 1 - a);
    vec difference = ((real)0.5 - near.value) + ((real)0.5 - a);
    vec mean = mul_add(near.value - a, 0.5, 0.5);
    vec size = where(a == 0, INF, mul_add(near.doublings, LN2, log_near_one(difference, mean)));
    return nan_where((x < 0) | (x > 1), times_sign(size, x - (real)0.5));
}
INLINE vec logit_slope(vec x) { return nan_where((x < 0) | (x > 1), 1 / magnitude(x * (1 - x))); }
INLINE vec logit_times_steep_slope(vec g, vec x) { return g / magnitude(x * (1 - x)); }
