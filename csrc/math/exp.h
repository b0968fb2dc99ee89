/* The exponential, in parts.
 *
 * With x = n ln 2 + r and |r| <= ln(2)/2, e^x is a power of two times e^r, which is a short
 * polynomial. Formulas take the parts that suit them, and the compiler drops the others. */
#pragma once

#include "basics.h"

/* e^x = scale * up = scale / down, and 1 + e^x = sum / down. */
typedef struct {
    vec scale, up, down, sum;
    vec rise; /* up - 1, to its own last digit */
} exp_parts;

enum {
    /* Save a step, for more error: what a small change of x would cause, or in base 2 an ULP. */
    ROUGH = 1,
    /* Give 2^LIFT e^x, which stays normal where e^x does not. */
    LIFTED = 2,
    /* Let the scale be subnormal. It is still exact, so a product that takes it last is right. */
    GRADUAL = 4,
};

enum { LIFT = BY_PRECISION(48, 96) };
#define UNLIFT ((real)BY_PRECISION(0x1p-48, 0x1p-96))

/* The least argument, plain and LIFTED or GRADUAL. The scale there is exactly 0. */
#define EXP_FLOOR (-EXPONENT_BIAS * LN2)
#define EXP_DEEP_FLOOR (-(EXPONENT_BIAS + LIFT) * LN2)

/* From here on, e^-x is lost beside 1, even when multiplied by a few x. */
#define EXP_SATURATION ((real)BY_PRECISION(24, 44))

/* The integer n nearest to a b, and 2^n. */
typedef struct {
    vec n, scale;
} octave;

INLINE octave nearest_octave(vec a, vec b, int options) {
    real rounder = ROUNDER + EXPONENT_BIAS + (options & (LIFTED | GRADUAL) ? LIFT : 0);
    vec biased = mul_add(a, b, rounder), scale = power_of_two(biased);
    return (octave){biased - rounder, options & GRADUAL ? scale * UNLIFT : scale};
}

/* e^x, for x from the floor up to where the scale overflows. */
INLINE exp_parts split_exp(vec x, int options) {
    octave o = nearest_octave(x, splat(LOG2_E), options);
    vec r = options & ROUGH ? mul_add(o.n, -LN2, x)
                            : mul_add(o.n, -LN2_PIECES[1], mul_add(o.n, -LN2_PIECES[0], x));
    vec ahead = polynomial(r, EXP_P), behind = mul_add(r, mirrored_polynomial(r, EXP_P), -1);
    return (exp_parts){o.scale, mul_add(r, mul_add(r, ahead, 1), 1), mul_add(r, behind, 1),
                       mul_add(r, behind, o.scale + 1), mul_add(r, r * ahead, r)};
}

/* 2^(a b), in the same range. It is a step shorter, but its rise is good only beside 1. */
INLINE exp_parts split_exp2(vec a, vec b, int options) {
    octave o = nearest_octave(a, b, options);
    vec f = mul_add(a, b, -o.n);
    bool rough = options & ROUGH;
    vec ahead = rough ? polynomial(f, ROUGH_EXP2_P) : polynomial(f, EXP2_P);
    vec behind = rough ? mirrored_polynomial(f, ROUGH_EXP2_P) : mirrored_polynomial(f, EXP2_P);
    return (exp_parts){o.scale, mul_add(f, ahead, 1), mul_add(-f, behind, 1),
                       mul_add(-f, behind, o.scale + 1), f * ahead};
}

/* e^x - 1. Near 0 the scale is 1, and this is the rise, which does not cancel. */
INLINE vec minus_one(exp_parts e) { return mul_add(e.scale, e.rise, e.scale - 1); }

/* e^x - 1 for x <= 0. */
INLINE vec expm1_of_negative(vec x) { return minus_one(split_exp(at_least(x, EXP_FLOOR), ROUGH)); }

/* factor * e^x for any x. The power of two comes in halves, as it may not itself be finite. */
INLINE vec times_exp(vec factor, vec x) {
    x = clip(nudged(x), 2 * EXP_FLOOR, -2 * EXP_FLOOR - 2);
    vec n = nearest_octave(x, splat(LOG2_E), 0).n;
    octave half = nearest_octave(n, splat(0.5), 0);
    vec rest = power_of_two(n - half.n + (ROUNDER + EXPONENT_BIAS));
    return factor * half.scale * split_exp(x, 0).up * rest;
}
