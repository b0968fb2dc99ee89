/* Polynomials, powers of two and other small tools of the elementary functions.
 *
 * Each routine in this folder states its range and its error. An error in ULP is the worst in a
 * random sample of float32 and of float64, with FMA, where the result is normal. It is a guide:
 * the bounds that are promised, and swept, are in validation/promises.py and words.py. */
#pragma once

#include "coefficients.h"

#define LN2 ((real)0.69314718055994530942)
#define WIDE_LOG2_E 1.44269504088896340736
#define LOG2_E ((real)WIDE_LOG2_E)

/* Added to a small number, this rounds it to an integer and leaves that in the low bits. */
#define ROUNDER ((real)BY_PRECISION(0x1.8p23, 0x1.8p52))

/* factor P(sign x). Both go into the coefficients, exactly if the factor is a power of two.
 * Each term rounds once; coefficients.h has each polynomial's range and its own error. */
INLINE vec horner(real factor, int sign, vec x, const real *coefficients, int count) {
    factor *= count % 2 ? 1 : sign;
    vec sum = splat(coefficients[count - 1] * factor);
    UNROLLED(i, count - 1) {
        factor *= sign;
        real next = coefficients[count - 2 - i] * factor;
        sum = i == 0 && coefficients[count - 1] * factor * sign == 1 ? x + next
                                                                     : mul_add(sum, x, next);
    }
    return sum;
}

#define scaled_polynomial(factor, sign, x, table)                                                  \
    horner(factor, sign, x, table, (int)(sizeof table / sizeof *table))
#define polynomial(x, table) scaled_polynomial(1, 1, x, table)

/* A long formula is split into NAME_opening and NAME_closing, which the loop can run some
 * vectors apart. The first hands two vectors to the second. */
typedef struct {
    vec first, second;
} handoff;

#define WHOLE_FORMULA(name)                                                                        \
    INLINE vec name(vec x) {                                                                       \
        handoff h = name##_opening(x);                                                             \
        return name##_closing(x, h.first, h.second);                                               \
    }

/* A multiplication that takes or gives a subnormal costs up to 150 cycles; an addition costs
 * nothing more. These keep subnormals out of a formula's multiplications. */

/* For a function that is smooth and not 0 at 0, where so small a change does not show.
 * For any x; it moves by at most twice NUDGE. */
#define NUDGE ((real)BY_PRECISION(0x1p-40, 0x1p-70))
INLINE vec nudged(vec x) { return x + NUDGE; }

/* x^2 as a polynomial's argument, nudged likewise by 2^-60 or 2^-120. Rounded once. */
INLINE vec small_square(vec x) { return mul_add(x, x, BY_PRECISION(0x1p-60, 0x1p-120)); }

/* Up to this size, x and its product with `factor` are both subnormal, so the product may be 0. */
INLINE vec vanishing_beside(vec factor) {
    return where_less(1, magnitude(factor), 0, LARGEST_SUBNORMAL);
}

/* 2^n, for a constant n from 0 up. */
#define TWO_TO_THE(n) ((real)((real_bits)1 << (n)))

/* 2^n, from ROUNDER + EXPONENT_BIAS + n; and from a whole n itself. Exact up to n = EXPONENT_BIAS,
 * and 0 at the least n, which is -EXPONENT_BIAS. */
INLINE vec power_from_biased(vec biased) { return (vec)((bits)biased << FRACTION_BITS); }
INLINE vec power_of_two(vec n) { return power_from_biased(n + (ROUNDER + EXPONENT_BIAS)); }

/* x 2^n, rounded once, for an x near 1 and a whole n of up to twice the exponents' range. The power
 * comes in halves, which a shift of the biased n gives. */
#ifndef HAS_SCALING
INLINE vec times_power_of_two(vec x, vec n) {
    bits biased = (bits)(n + (ROUNDER + 2 * EXPONENT_BIAS)), half = biased >> 1 << FRACTION_BITS;
    return x * (vec)half * (vec)((biased << FRACTION_BITS) - half);
}
#endif

/* The normal power of two that brings a size nearest to [1, 2). Exact, from 0 to infinity. */
INLINE vec inverse_octave(vec size) {
    bits exponent = (bits)clip(size, SMALLEST_NORMAL, LARGEST / 2) & (bits)splat(INF);
    return (vec)((bits)splat(2 / SMALLEST_NORMAL) - exponent);
}

/* The exponent field of a positive number, as a number. Exact. */
INLINE vec exponent_field(bits b) {
    return (vec)(b >> FRACTION_BITS | (bits)splat(ROUNDER)) - ROUNDER;
}

/* The square root of a normal number, in multiplications, which outrun the divider. Halving and
 * negating the bits does so to the logarithm, and so guesses 1/sqrt(x) to 3.5%. A polynomial in
 * how far the guess is off does the rest. Error: 1.2 ULP. */
INLINE vec root_of_normal(vec x) {
    const real_bits guess =
        (real_bits)(1.5 * (EXPONENT_BIAS - 0.045) * ((real_bits)1 << FRACTION_BITS));
    vec inverse = (vec)(guess - ((bits)x >> 1));
    vec root = x * inverse, off = mul_add(-root, inverse, 1);
    return mul_add(root * off, polynomial(off, ROOT_P), root);
}

/* What rounding took from p = a b, with or without FMA: the upper halves multiply exactly.
 * For products far from overflow and underflow. Its own error is negligible beside p's ULP. */
INLINE vec lost_in_product(vec p, vec a, vec b) {
    const real_bits upper = ~(real_bits)0 << (FRACTION_BITS / 2 + 1);
    vec a_high = (vec)((bits)a & upper), b_high = (vec)((bits)b & upper);
    return mul_add(a - a_high, b, mul_add(a_high, b - b_high, a_high * b_high - p));
}

/* factor x, but 0 up to a negligible size of x, and at infinity too if the factor is 0.
 * For any x and a finite factor. Rounded once. */
INLINE vec product(vec factor, vec x, vec negligible) {
    vec size = magnitude(x), zero_or_nan = at_most(size, 0);
    return factor *
           where_less(where_less(0, magnitude(factor), negligible, INF), size, x, zero_or_nan);
}

/* 1 where m holds, 0 where it does not, and NaN where x is. Exact. */
INLINE vec indicator(mask m, vec x) { return keep_nan(x, or_zero(m, splat(1))); }
