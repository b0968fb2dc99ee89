/* The log of a complementary probability; NaN below 0.
 *
 * Identity: log(1 - exp(-x)) */
#pragma once

#include "../math/exp.h"
#include "../math/log.h"

/* log(1 - e), with e = e^-x. While e <= 1/2 it is a log1p of -e. Beyond, 1 - e comes from expm1,
 * or is just x, and is doubled into (1/2, 1]. */
INLINE vec log1mexp_value(vec x) {
    exp_parts e = split_exp(clip(-x, EXP_FLOOR(0), -NUDGE), 0);
    doubled near = double_up_to(where_less(x, NUDGE, magnitude(x), -minus_one(e)), splat(1));
    vec change = where(near.doublings > 0, near.value - 1, -e.scale * e.growth);
    vec y = mul_add(near.doublings, -LN2, log1p_fraction(change, splat(1)));
    return nan_where(~(x >= 0), where(x == 0, -INF, y));
}
INLINE vec log1mexp_slope(vec x) {
    exp_parts e = split_exp(at_least(minus_magnitude(x), EXP_FLOOR(0)), 0);
    return nan_where(x < 0, e.scale * e.growth / magnitude(minus_one(e)));
}
INLINE vec log1mexp_times_steep_slope(vec g, vec x) { return g / magnitude(x); }
