/* The exponential linear unit.
 *
 * Identity: x if x > 0, else alpha * (exp(x) - 1) */
#pragma once

#include "../math/exp.h"

INLINE vec elu_value(vec x, vec alpha) {
    vec left =
        vec_where_less_equal(-vanishing_beside(alpha), x, splat(0), at_least(x, EXP_FLOOR(0)));
    return where_negative(x, alpha * minus_one(split_exp(left, ONE_PIECE_LN2)), x);
}

/* Lifted, since alpha e^x may be normal where e^x is just short of it. */
INLINE vec elu_left_slope(vec x, vec alpha) {
    exp_parts e = split_exp(clip(x, EXP_FLOOR(LIFT), -NUDGE), LIFTED);
    return alpha * (e.growth * e.scale);
}
INLINE vec elu_slope(vec x, vec alpha) { return where(x > 0, 1, elu_left_slope(x, alpha)); }

/* Rounded to a narrower type, y may lie below -alpha. */
INLINE vec elu_slope_from_y(vec y, vec alpha) { return where(y > 0, 1, at_least(y + alpha, 0)); }
