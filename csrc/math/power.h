/* x^y = e^(y log x), for any x and y, with the special cases of C's pow. */
#pragma once

#include "extended.h"
#include "logarithm.h"

/* log x, from its parts. It is 2 atanh(w/2) as in log.h, but the terms w and w^3/12 keep their
 * roundings. The error is under an ULP of 1 when multiplied up to where e^x overflows. */
INLINE extended extended_log(doubled near) {
    vec change = near.value - 1, half = change * (real)0.5, inverse = 1 / (half + 1);
    vec w = change * inverse, w_excess = product_less(w, half, change - w) * inverse;
    extended z = exact_product(w, w), cube = exact_product(w, z.high);
    vec head = mul_add(cube.high, TWELFTH, w);
    vec rest = product_less(cube.high, splat(TWELFTH), head - w);
    vec slope = mul_add(mul_add(z.high, 0.0625, 0.25), z.high, 1); /* of the series, by w */
    rest = mul_add(mul_add(w, z.low, cube.low), TWELFTH, mul_add(-w_excess, slope, rest));
    rest = mul_add(cube.high, polynomial(z.high, FINE_ATANH_P), rest);
    extended sum = exact_sum(near.doublings * -LN2_PIECES[0], head);
    return exact_sum(sum.high, mul_add(near.doublings, -LN2_PIECES[1], sum.low) + rest);
}

/* For finite x > 0, from its parts. */
INLINE vec power_of_positive(doubled x, vec y) {
    const real reach = -2 * EXP_FLOOR(0) - 1;
    extended logarithm = extended_log(x), t = exact_product(y, logarithm.high);
    t.low = where_less(magnitude(t.high), reach, mul_add(y, logarithm.low, t.low), 0);
    t.high = clip(t.high, -reach, reach);
    vec n = mul_add(t.high, LOG2_E, ROUNDER) - ROUNDER;
    return times_power_of_two(growth_beyond(t, n) + 1, n);
}

/* For a size from 0 to infinity, which counts as whole. */
INLINE mask is_whole(vec size) {
    const real unit_spacing = TWO_TO_THE(FRACTION_BITS);
    return (size >= unit_spacing) | (size + unit_spacing - unit_spacing == size);
}

/* x^y, given abs(x)^y where x is finite and not 0. */
INLINE vec with_special_powers(vec result, vec x, vec y) {
    vec base = magnitude(x), exponent = magnitude(y), trend = times_sign(base - 1, y);
    mask ordinary = (base > 0) & (base < INF), whole = is_whole(exponent);
    result =
        where(ordinary, result, nan_where(is_nan(x) | is_nan(y), or_zero(trend > 0, splat(INF))));
    result = where((y == 0) | (x == 1) | ((base == 1) & whole), 1, result);
    result = times_sign(result, or_zero(whole & ~is_whole(exponent * (real)0.5), x));
    return nan_where(ordinary & (x < 0) & ~whole, result);
}

INLINE vec power(vec x, vec y) {
    return with_special_powers(power_of_positive(any_around_one(magnitude(x)), y), x, y);
}

/* The quick formula takes a normal x above 0, and a finite y. A NaN becomes infinity here. */
INLINE vec power_of_normal(vec x, vec y) { return power_of_positive(around_one(x), y); }
INLINE vec risk_of_power(vec x, vec y) {
    return where_less(LARGEST_SUBNORMAL, x, vec_min(x + magnitude(y), splat(INF)), INF);
}
