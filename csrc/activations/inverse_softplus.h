/* The inverse of the softplus; NaN where that has no value.
 *
 * Identity: log(exp(beta * x) - 1) / beta */
#pragma once

#include "log1mexp.h"

/* log(beta x), where that product is too small to form. Each factor sheds its power of two, and
 * what is left is still so small that log(1 - e^-z) is log z. */
static __attribute__((noinline, unused)) vec log_of_tiny_product(vec beta, vec x) {
    vec lift = inverse_octave(magnitude(x)), other = inverse_octave(magnitude(beta));
    vec octaves =
        exponent_field((bits)lift) + exponent_field((bits)other) - (2 * EXPONENT_BIAS + 64);
    return mul_add(octaves, -LN2, log1mexp_value((x * lift) * (beta * other) * (real)0x1p-64));
}

/* x + log(1 - e^-z) / beta, with z = beta x. */
INLINE vec inverse_softplus_value(vec x, vec beta) {
    vec z = beta * x, logarithm = log1mexp_value(z);
    mask tiny = magnitude(z) < SMALLEST_NORMAL;
    if (__builtin_expect(any(tiny), 0))
        logarithm = where(tiny, log_of_tiny_product(beta, x), logarithm);
    return logarithm / beta + x;
}

/* 1 / (1 - e^-z) */
INLINE vec inverse_softplus_slope(vec x, vec beta) {
    return nan_where(times_sign(x, beta) < 0,
                     1 / magnitude(exp_minus_one(minus_magnitude(beta * x))));
}

/* g / z, dividing by the larger factor first. */
INLINE vec inverse_softplus_times_steep_slope(vec g, vec x, vec beta) {
    return g / at_least(magnitude(x), magnitude(beta)) / at_most(magnitude(x), magnitude(beta));
}
