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

/* log x, given x 2^doublings - 1. Where x is not positive and finite, it alone decides. */
INLINE vec log_from_parts(vec x, vec change, vec doublings) {
    vec y = mul_add(doublings, -LN2, log1p_fraction(change, splat(1)));
    return where_less(0, x, where_less(x, INF, y, x), nan_where(x != 0, splat(-INF)));
}

INLINE vec whole_log(vec x) {
    doubled near = any_around_one(x);
    return log_from_parts(x, near.value - 1, near.doublings);
}

/* The rounded 1 + x only chooses the power of two, until x is so large that the 1 is lost. */
INLINE vec whole_log1p(vec x) {
    doubled near = around_one(x + 1);
    vec scale = power_of_two(near.doublings);
    vec change = where_less(x, ROUNDER, mul_add(x, scale, -(1 - scale)), near.value - 1);
    return log_from_parts(x + 1, change, near.doublings);
}
