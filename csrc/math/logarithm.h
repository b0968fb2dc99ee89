/* log x and log(1 + x), for any x. */
#pragma once

#include "log.h"

/* x = value / 2^doublings, with the value in [sqrt(1/2), sqrt(2)). Exact, for normal x > 0. */
INLINE doubled around_one(vec x) {
    bits least = (bits)splat((real)0.70710678118654752440);
    bits shifted = (bits)x + ((bits)splat(1) - least);
    bits fraction = (shifted & (bits)splat(LARGEST_SUBNORMAL)) + least;
    return (doubled){(vec)fraction, EXPONENT_BIAS - exponent_field(shifted)};
}

/* The same for subnormal x too. */
INLINE doubled any_around_one(vec x) {
    doubled near = around_one(where_less(x, SMALLEST_NORMAL, x * TWO_TO_THE(BOOST), x));
    near.doublings = where_less(x, SMALLEST_NORMAL, near.doublings + BOOST, near.doublings);
    return near;
}

/* log x, given x 2^doublings - 1. */
INLINE vec log_from_parts(vec change, vec doublings) {
    return mul_add(doublings, -LN2, log1p_fraction(change, splat(1)));
}

/* Where x is not positive and finite, it alone decides its logarithm y. */
INLINE vec with_special_logs(vec y, vec x) {
    return where_less(0, x, where_less(x, INF, y, x), nan_where(x != 0, splat(-INF)));
}

/* x itself above `low`, and otherwise infinity. A quick formula holds while that is finite. */
INLINE vec risk_below(real low, vec x) { return where_less(low, x, x, INF); }

INLINE vec log_of_normal(vec x) {
    doubled near = around_one(x);
    return log_from_parts(near.value - 1, near.doublings);
}

INLINE vec whole_log(vec x) {
    doubled near = any_around_one(x);
    return with_special_logs(log_from_parts(near.value - 1, near.doublings), x);
}

/* For x above -1 and below ROUNDER. The rounded 1 + x only chooses the power of two. */
INLINE vec log1p_of_moderate(vec x) {
    vec doublings = around_one(x + 1).doublings, scale = power_of_two(doublings);
    return log_from_parts(mul_add(x, scale, -(1 - scale)), doublings);
}

/* Beyond that range the 1 is lost. */
INLINE vec whole_log1p(vec x) {
    doubled near = around_one(x + 1);
    vec scale = power_of_two(near.doublings);
    vec change = where_less(x, ROUNDER, mul_add(x, scale, -(1 - scale)), near.value - 1);
    return with_special_logs(log_from_parts(change, near.doublings), x + 1);
}
