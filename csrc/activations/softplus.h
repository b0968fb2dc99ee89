/* Softplus and its kin: a ramp with the corner rounded off. */
#pragma once

#include "sigmoids.h"

/* log(1 + e^-|x|): how far softplus lies above the ramp. */
INLINE vec softplus_excess(vec x) {
    exp_parts e = split_exp(at_least(minus_magnitude(x), EXP_FLOOR(0)), 0);
    return log1p_fraction(e.scale, e.down);
}

/* The ramp is taken from x, since beta x may overflow. */
INLINE vec softplus_value(vec x, vec beta) {
    vec z = beta * (x + NUDGE / beta);
    return mul_add(softplus_excess(z), 1 / beta, where_less(2 * NUDGE, z, x, 0));
}
INLINE vec softplus_slope(vec x, vec beta) { return sigmoid_value(beta * x); }
INLINE vec softplus_slope_from_y(vec y, vec beta) {
    return magnitude(exp_minus_one(minus_magnitude(beta * y)));
}

INLINE vec log_sigmoid_value(vec x) { return at_most(x, 0) - softplus_excess(nudged(x)); }
INLINE vec log_sigmoid_slope(vec x) { return sigmoid_value(-x); }

/* log(1 - e), with e = e^-x. While e <= 1/2 it is a log1p of -e. Beyond, 1 - e comes from expm1,
 * or is just x, and is doubled into (1/2, 1]. */
INLINE vec log1mexp_value(vec x) {
    exp_parts e = split_exp(clip(-x, EXP_FLOOR(0), -NUDGE), 0);
    doubled near = double_up_to(where_less(x, NUDGE, magnitude(x), -minus_one(e)), splat(1));
    vec change = where(near.doublings > 0, near.value - 1, -e.scale * e.up);
    vec y = mul_add(near.doublings, -LN2, log1p_fraction(change, splat(1)));
    return nan_where(~(x >= 0), where(x == 0, -INF, y));
}
INLINE vec log1mexp_slope(vec x) {
    exp_parts e = split_exp(at_least(minus_magnitude(x), EXP_FLOOR(0)), 0);
    return nan_where(x < 0, e.scale * e.up / magnitude(minus_one(e)));
}
#define log1mexp_IS_STEEP , YES
INLINE vec log1mexp_times_steep_slope(vec g, vec x) { return g / magnitude(x); }

/* The right triangle with legs |x| and sqrt(b), shrunk by the power of two that brings the longer
 * near 1, so that no square overflows or underflows. */
typedef struct {
    vec shrink, x_leg, b_leg, hypotenuse;
} triangle;

INLINE triangle squareplus_triangle(vec x, vec b) {
    vec root = vec_sqrt(magnitude(b)), size = clip(magnitude(x), root * NUDGE, LARGEST);
    vec longer = clip(size, at_least(root, SMALLEST_NORMAL), LARGEST / 2);
    vec shrink = (vec)((bits)splat(2 / SMALLEST_NORMAL) - ((bits)longer & (bits)splat(INF)));
    vec x_leg = size * shrink, b_leg = root * shrink;
    return (triangle){shrink, x_leg, b_leg,
                      root_of_normal(mul_add(x_leg, x_leg, small_square(b_leg)))};
}

/* The ramp, plus b / (2 (sqrt(x^2 + b) + |x|)), which does not cancel. */
INLINE vec squareplus_value(vec x, vec b) {
    triangle t = squareplus_triangle(x, b);
    vec excess = b / 2 * t.shrink / (t.hypotenuse + t.x_leg);
    return at_least(x, 0) + where_less(magnitude(x), INF, excess, 0);
}
INLINE vec squareplus_slope(vec x, vec b) {
    triangle t = squareplus_triangle(x, b);
    vec left = t.b_leg * t.b_leg / (2 * t.hypotenuse * (t.hypotenuse + t.x_leg));
    left = where(x == 0, 0.5, at_most(left, 0.5));
    return where_less(0, x, 1 - left, left);
}
