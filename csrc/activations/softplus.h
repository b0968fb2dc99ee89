/* Softplus and its kin: a ramp with the corner rounded off. */
#pragma once

#include "sigmoids.h"

/* log(1 + e^-|x|): how far softplus lies above the ramp. */
INLINE vec softplus_excess(vec x) {
    exp_fraction e = split_exp(at_least(minus_magnitude(x), EXP_FLOOR), 0);
    return log1p_fraction(e.scale * e.num, e.den);
}

/* The ramp is taken from x, since beta x may overflow. */
INLINE vec softplus_value(vec x, vec beta) {
    vec z = beta * x;
    return softplus_excess(z) / beta + where_negative(z, splat(0), x);
}
INLINE vec softplus_slope(vec x, vec beta) { return sigmoid_value(beta * x); }
INLINE vec softplus_slope_from_y(vec y, vec beta) {
    return magnitude(expm1_of_negative(minus_magnitude(beta * y)));
}

INLINE vec log_sigmoid_value(vec x) { return at_most(x, 0) - softplus_excess(x); }
INLINE vec log_sigmoid_slope(vec x) { return sigmoid_value(-x); }

/* log(1 - e), with e = e^-x. While e <= 1/2 it is a log1p of -e. Beyond, 1 - e comes from expm1,
 * and is doubled into (1/2, 1]. */
INLINE vec log1mexp_value(vec x) {
    exp_fraction e = split_exp(at_least(minus_magnitude(x), EXP_FLOOR), 0);
    doubled near = double_up_to(magnitude(minus_one(e)), splat(1));
    vec change = where(near.doublings > 0, near.value - 1, -e.scale * exp_significand(e));
    vec y = mul_add(near.doublings, -LN2, log1p_fraction(change, splat(1)));
    return nan_where(~(x >= 0), where(x == 0, -INF, y));
}
INLINE vec log1mexp_slope(vec x) {
    exp_fraction e = split_exp(at_least(minus_magnitude(x), EXP_FLOOR), 0);
    return nan_where(x < 0, e.scale * exp_significand(e) / magnitude(minus_one(e)));
}

/* The right triangle with legs |x| and sqrt(b), divided by the longer leg, so that no square
 * overflows or underflows. */
typedef struct {
    vec longer, x_leg, b_leg, hypotenuse;
} triangle;

INLINE triangle squareplus_triangle(vec x, vec b) {
    vec size = magnitude(x), root = vec_sqrt(magnitude(b));
    vec longer = at_least(size, root);
    vec ratio = or_zero(longer != 0, at_most(size, root) / longer);
    mask far = size > root;
    return (triangle){longer, where(far, 1, ratio), where(far, ratio, 1),
                      vec_sqrt(small_square(ratio) + 1)};
}

/* Below 0 the sum cancels, and is written b / (2 (sqrt(x^2 + b) + |x|)). */
INLINE vec squareplus_value(vec x, vec b) {
    triangle t = squareplus_triangle(x, b);
    vec mean = (t.hypotenuse + t.x_leg) * (real)0.5;
    return where_negative(x, vec_sqrt(magnitude(b)) / 4 * t.b_leg / mean, t.longer * mean);
}
INLINE vec squareplus_slope(vec x, vec b) {
    triangle t = squareplus_triangle(x, b);
    vec left = t.b_leg * t.b_leg / (2 * t.hypotenuse * (t.hypotenuse + t.x_leg));
    return where_negative(x, left, 1 - left);
}
