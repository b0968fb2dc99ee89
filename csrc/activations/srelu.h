/* The S-shaped ReLU, whose two corners and outer slopes are learnt.
 *
 * Identity: t_left + a_left * (x - t_left) if x <= t_left; t_right + a_right * (x - t_right)
 *           if x >= t_right; else x */
#pragma once

#include "../math/basics.h"

/* The corner that x lies beyond, or x itself in the middle; and how far beyond. */
INLINE vec srelu_corner(vec x, vec t_left, vec t_right) {
    return where_less(t_left, x, at_most(x, t_right), at_least(x, t_left));
}
INLINE vec excess_over(vec x, vec corner) { return or_zero(x != corner, x - corner); }

INLINE vec srelu_line(vec x, vec t_left, vec a_left, vec t_right, vec a_right) {
    vec corner = srelu_corner(x, t_left, t_right), slope = where_less(t_left, x, a_right, a_left);
    return mul_add(slope, or_zero(slope != 0, excess_over(x, corner)), corner);
}

/* From a huge corner, the excess may overflow where the result does not. Halved, it cannot. */
INLINE vec srelu_value(vec x, vec t_left, vec a_left, vec t_right, vec a_right) {
    vec y = srelu_line(x, t_left, a_left, t_right, a_right);
    vec farther = vec_max(magnitude(t_left), magnitude(t_right));
    if (__builtin_expect(!any_less(splat(0x1p100), farther), 1)) return y;
    mask overflowed = (magnitude(y) == INF) & (magnitude(x) < INF);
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

INLINE void srelu_terms(vec *terms, vec g, vec x, vec t_left, vec a_left, vec t_right,
                        vec a_right) {
    mask left = srelu_left(x, t_left), right = srelu_right(x, t_left, t_right);
    vec corner = srelu_corner(x, t_left, t_right);
    vec part = where_less(magnitude(excess_over(x, corner)), INF, 1, 0.5);
    vec excess = excess_over(x * part, corner * part), times = where_less(part, 1, 2, 1);
    terms[0] = keep_nan(x, or_zero(left, 1 - a_left)) * g;
    terms[1] = keep_nan(x, or_zero(left, excess)) * g * times;
    terms[2] = keep_nan(x, or_zero(right, 1 - a_right)) * g;
    terms[3] = keep_nan(x, or_zero(right, excess)) * g * times;
}
