/* Rounding to whole numbers, and to narrower floating types. All of it is exact. */
#pragma once

#include "basics.h"

/* Ties go to the even one. From 2^FRACTION_BITS on, every number is whole. */
INLINE vec nearest_whole(vec x) {
    const real unit_spacing = TWO_TO_THE(FRACTION_BITS);
    vec a = magnitude(x);
    return where_less(a, unit_spacing, times_sign(a + unit_spacing - unit_spacing, x), x);
}

INLINE vec whole_below(vec x) {
    vec near = nearest_whole(x);
    return where_less(x, near, near - 1, near);
}

INLINE vec whole_towards_zero(vec x) { return times_sign(whole_below(magnitude(x)), x); }

/* The nearest number of a type with so many bits of fraction, this least normal number and this
 * largest one. Normal numbers are rounded by their bits, and the others by an addition. */
INLINE vec nearest_of_type(vec x, int fraction_bits, real least, real largest) {
    int dropped = FRACTION_BITS - fraction_bits;
    if (dropped == 0) return x;
    real_bits lost = ((real_bits)1 << dropped) - 1;
    bits a = (bits)magnitude(x);
    vec normal = (vec)((a + lost / 2 + (a >> dropped & 1)) & ~lost);
    real rounder = least * TWO_TO_THE(dropped);
    vec y = where_less((vec)a, least, (vec)a + rounder - rounder, normal);
    return keep_nan(x, times_sign(where_less(largest, y, INF, y), x));
}
