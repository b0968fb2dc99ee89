/* Polynomials, powers of two and other small tools of the elementary functions. */
#pragma once

#include "coefficients.h"

#define LN2 ((real)0.69314718055994530942)
#define LOG2_E ((real)1.44269504088896340736)

/* Added to a small number, this rounds it to an integer and leaves that in the low bits. */
#define ROUNDER ((real)BY_PRECISION(0x1.8p23, 0x1.8p52))

INLINE vec horner(vec x, const real *coefficients, int count) {
    real leading = coefficients[count - 1];
    vec sum =
        leading == 1 ? x + coefficients[count - 2] : mul_add(x, leading, coefficients[count - 2]);
    UNROLLED(i, count - 2)
        sum = mul_add(sum, x, coefficients[count - 3 - i]);
    return sum;
}

#define polynomial(x, table) horner(x, table, (int)(sizeof table / sizeof *table))

/* x^2 as a polynomial's argument. The addend is too small to show in any of them, and keeps
 * subnormals, which are slow, out of the arithmetic. */
INLINE vec small_square(vec x) { return mul_add(x, x, BY_PRECISION(0x1p-60, 0x1p-120)); }

/* 2^n, from ROUNDER + EXPONENT_BIAS + n. It is 0 for n = -EXPONENT_BIAS. */
INLINE vec power_of_two(vec biased) { return (vec)((bits)biased << FRACTION_BITS); }

/* The exponent field of a positive number, as a number. */
INLINE vec exponent_field(bits b) {
    return (vec)(b >> FRACTION_BITS | (bits)splat(ROUNDER)) - ROUNDER;
}

/* How far x may go in a product with `factor`: a factor of 0 must meet no infinity, so that the
 * product is its limit, 0. The largest finite number has the bits of infinity, less one. */
INLINE vec reach_of(vec factor) { return (vec)((mask)splat(INF) + (factor == 0)); }

INLINE vec product(vec factor, vec x) {
    return factor * clip(x, -reach_of(factor), reach_of(factor));
}
