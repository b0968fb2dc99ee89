/* The log of a complementary probability; NaN below 0.
 *
 * Identity:     log(1 - exp(-x))
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 2.60 ULP at 0.9508127, 65%
 *   float32 slope: 2.52 ULP at 0.40810978, 31%
 *   float64 value: 2.63 ULP at 0.9346652807289995, 66%
 *   float64 slope: 2.87 ULP at 0.4062671830149168, 36% */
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
