/* Activations made of straight lines and parabolas.
 *
 * Here and in the other families, name_value is f(x), name_slope is f'(x), name_slope_from_y is
 * f'(x) given f(x), and name_partials gives the derivative by each parameter. Where f'(x) can
 * overflow, name_IS_STEEP says so, and name_times_steep_slope is g f'(x) at those x. */
#pragma once

#include "../math/basics.h"

/* 1 where m holds, 0 where it does not, and NaN where x is. */
INLINE vec indicator(mask m, vec x) { return keep_nan(x, or_zero(m, splat(1))); }

INLINE vec identity_value(vec x) { return x; }
INLINE vec identity_slope(vec x) { return keep_nan(x, 1); }
#define identity_slope_from_y identity_slope

INLINE vec linear_value(vec x, vec slope) { return product(slope, x, vanishing_beside(slope)); }
INLINE vec linear_slope(vec x, vec slope) { return keep_nan(x, slope); }
#define linear_slope_from_y linear_slope

INLINE vec step_value(vec x, vec threshold) { return indicator(x >= threshold, x); }
INLINE vec step_slope(vec x, vec threshold) { return keep_nan(x, 0); }
#define step_slope_from_y step_slope

INLINE vec threshold_value(vec x, vec threshold, vec value) {
    return where(x <= threshold, value, x);
}
INLINE vec threshold_slope(vec x, vec threshold, vec value) { return indicator(x > threshold, x); }

/* ---- Rectifiers ---- */

INLINE vec relu_value(vec x) { return at_least(x, 0); }
INLINE vec relu_slope(vec x) { return indicator(x > 0, x); }
#define relu_slope_from_y relu_slope

INLINE vec relu2_value(vec x) {
    vec ramp = if_normal(x, relu_value(x));
    return ramp * ramp;
}
INLINE vec relu2_slope(vec x) { return relu_value(x) + relu_value(x); }
#define relu2_IS_STEEP , YES
INLINE vec relu2_times_steep_slope(vec g, vec x) { return g * x * 2; }

/* Between the corner and 0 the product is 0 or subnormal. A flat side has the limit 0 at -inf. */
INLINE vec leaky_relu_value(vec x, vec slope) {
    vec size = magnitude(slope);
    vec corner = where_less(1, size, 0, where_less(0, size, -LARGEST_SUBNORMAL, -INF));
    return where_less(x, corner, slope * where_less(x, corner, x, 0), at_least(x, 0));
}
INLINE vec leaky_relu_slope(vec x, vec slope) { return keep_nan(x, where(x > 0, 1, slope)); }
#define leaky_relu_slope_from_y leaky_relu_slope

#define prelu_value leaky_relu_value
#define prelu_slope leaky_relu_slope
INLINE void prelu_partials(vec *by, vec x, vec alpha) { by[0] = at_most(x, 0); }

/* The corner that x lies beyond, or x itself in the middle; and how far beyond. */
INLINE vec srelu_corner(vec x, vec t_left, vec t_right) {
    return where_less(t_left, x, at_most(x, t_right), at_least(x, t_left));
}
INLINE vec excess_over(vec x, vec corner) { return or_zero(x != corner, x - corner); }

INLINE vec srelu_line(vec x, vec t_left, vec a_left, vec t_right, vec a_right) {
    vec corner = srelu_corner(x, t_left, t_right), slope = where_less(t_left, x, a_right, a_left);
    return mul_add(slope, or_zero(slope != 0, excess_over(x, corner)), corner);
}

/* The excess may overflow where the result does not. At half the size it cannot. */
INLINE vec srelu_value(vec x, vec t_left, vec a_left, vec t_right, vec a_right) {
    vec y = srelu_line(x, t_left, a_left, t_right, a_right);
    mask overflowed = (magnitude(y) == INF) & (magnitude(x) < INF);
    if (__builtin_expect(!any(overflowed), 1)) return y;
    return where(overflowed, 2 * srelu_line(x / 2, t_left / 2, a_left, t_right / 2, a_right), y);
}

/* A corner at the far end of its own side is no corner: as NaN, not even infinity reaches it. */
INLINE mask srelu_left(vec x, vec t_left) { return x <= nan_where(t_left == -INF, t_left); }
INLINE mask srelu_right(vec x, vec t_left, vec t_right) {
    return (x >= nan_where(t_right == INF, t_right)) & ~srelu_left(x, t_left);
}

INLINE vec srelu_slope(vec x, vec t_left, vec a_left, vec t_right, vec a_right) {
    vec not_left = where(srelu_right(x, t_left, t_right), a_right, 1);
    return keep_nan(x, where(srelu_left(x, t_left), a_left, not_left));
}

INLINE void srelu_partials(vec *by, vec x, vec t_left, vec a_left, vec t_right, vec a_right) {
    mask left = srelu_left(x, t_left), right = srelu_right(x, t_left, t_right);
    vec excess = excess_over(x, srelu_corner(x, t_left, t_right));
    by[0] = keep_nan(x, or_zero(left, 1 - a_left));
    by[1] = keep_nan(x, or_zero(left, excess));
    by[2] = keep_nan(x, or_zero(right, 1 - a_right));
    by[3] = keep_nan(x, or_zero(right, excess));
}

/* ---- Clips ---- */

INLINE vec hard_tanh_value(vec x, vec low, vec high) { return clip(x, low, high); }
INLINE vec hard_tanh_slope(vec x, vec low, vec high) {
    return indicator((x > low) & (x < high), x);
}
#define hard_tanh_slope_from_y hard_tanh_slope

INLINE vec relu6_value(vec x) { return clip(x, 0, 6); }
INLINE vec relu6_slope(vec x) { return hard_tanh_slope(x, splat(0), splat(6)); }
#define relu6_slope_from_y relu6_slope

/* A subnormal rise is lost beside beta, unless beta puts a corner at 0. */
INLINE vec hard_sigmoid_rise(vec x, vec alpha, vec beta) {
    mask clear = magnitude(beta * (1 - beta)) > NUDGE;
    return product(alpha, x, or_zero(clear, vanishing_beside(alpha)));
}

/* Not fused: 1/6 is inexact, and only the rounded product is exactly -1/2 at the corner. */
INLINE vec hard_sigmoid_value(vec x, vec alpha, vec beta) {
    return clip(hard_sigmoid_rise(x, alpha, beta) + beta, 0, 1);
}
INLINE vec hard_sigmoid_slope(vec x, vec alpha, vec beta) {
    return alpha * hard_tanh_slope(hard_sigmoid_rise(x, alpha, beta), -beta, 1 - beta);
}

INLINE vec hard_swish_value(vec x) {
    x = if_normal(x, at_least(x, -3));
    return at_least(x * (at_most(x + 3, 6) * (real)(1.0 / 6)), -0.375); /* 1/6 may round up */
}
INLINE vec hard_swish_slope(vec x) {
    return where(x >= 3, 1, where(x <= -3, 0, (x + (real)1.5) * (real)(1.0 / 3)));
}

INLINE vec sparse_sigmoid_value(vec x) { return clip(mul_add(nudged(x), 0.5, 0.5), 0, 1); }
INLINE vec sparse_sigmoid_slope(vec x) {
    return keep_nan(x, or_zero(magnitude(x) < 1, splat(0.5)));
}

#define sparse_plus_slope sparse_sigmoid_value
INLINE vec sparse_plus_value(vec x) {
    return where(x >= 1, x, sparse_plus_slope(x) * sparse_plus_slope(x));
}

/* ---- Shrinks ---- */

INLINE vec hard_shrink_value(vec x, vec lambd) { return or_zero(~(magnitude(x) <= lambd), x); }
INLINE vec hard_shrink_slope(vec x, vec lambd) { return indicator(magnitude(x) > lambd, x); }

INLINE vec soft_shrink_value(vec x, vec lambd) { return x - clip(x, -lambd, lambd); }
#define soft_shrink_slope hard_shrink_slope
