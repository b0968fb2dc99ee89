/* Products of the chain rule, in which a factor may be 0, infinite or out of range by itself. */
#pragma once

#include "basics.h"

/* a b, but 0 where a is. */
INLINE vec weighted(vec a, vec b) { return or_zero(a != 0, a * b); }

/* a / b, but 0 where a is 0 or b infinite. */
INLINE vec quotient_or_zero(vec a, vec b) {
    return or_zero((a != 0) & (magnitude(b) != INF), a / b);
}

/* The slope of max(a, b) by a: 1, 0, a half at a tie, and NaN if either is. */
INLINE vec share_of_maximum(vec a, vec b) {
    return where_less(b, a, 1, where_less(a, b, 0, nan_where(a != b, splat(0.5))));
}

/* The larger goes first, or a small factor's product with it could underflow before the whole. If
 * that overflows instead, the factor is above 1, and can go last. */
INLINE vec times_both(vec factor, vec a, vec b) {
    vec a_size = magnitude(a), b_size = magnitude(b);
    vec part = factor * where_less(a_size, b_size, b, a);
    vec whole = part * where_less(a_size, b_size, a, b);
    mask overflowed = magnitude(part) == INF;
    return __builtin_expect(any(overflowed), 0) ? where(overflowed, a * b * factor, whole) : whole;
}

/* A gradient by a tiny or a huge value may be out of range where the final one is not, as the 1/s
 * of log(s) is. So it is held times this: 1 if the value's cube is in range, and otherwise a normal
 * power of two that follows the value. */
INLINE vec gradient_scale(vec value) {
    const real root = BY_PRECISION(0x1p40, 0x1p340), lift = TWO_TO_THE(FRACTION_BITS + 1);
    vec size = where_less(magnitude(value), INF, magnitude(value), 0);
    vec scale = where_less(size, 1 / root, size * lift, where_less(root, size, size / lift, 1));
    return where_less(0, size, (vec)((bits)scale & (bits)splat(INF)), 1);
}

INLINE vec one_unless_scaled(vec value) { return nan_where(gradient_scale(value) != 1, splat(1)); }

/* a b / scale, but 0 where a or b is. */
INLINE vec unscaled_product(vec a, vec b, vec scale) {
    return or_zero((a != 0) & (b != 0), times_both(1 / scale, a, b));
}
