/* The exponential, as a fraction that is left undivided.
 *
 * With x = n ln 2 + r and |r| <= ln(2)/2,
 *
 *     e^x = 2^n (R + r) / (R - r),   where R = r coth(r/2) = 2 + r^2/6 - ...
 *
 * R is even and nearly flat: two terms fit it in float32, and five in float64. A sigmoid, a tanh or
 * a log1p divides anyway, and takes this fraction into its one division. */
#pragma once

#include "basics.h"

/* e^x = scale * num / den, and num = den + rise. */
typedef struct {
    vec scale, num, den, rise;
} exp_fraction;

enum {
    /* Let the error grow to what a small change of x would cause, and save a step. */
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

/* For x from the floor up to where the scale overflows. */
INLINE exp_fraction split_exp(vec x, int options) {
    real rounder = ROUNDER + EXPONENT_BIAS + (options & (LIFTED | GRADUAL) ? LIFT : 0);
    vec biased = mul_add(x, LOG2_E, rounder);
    vec n = biased - rounder;
    vec r = options & ROUGH ? mul_add(n, -LN2, x)
                            : mul_add(n, -LN2_PIECES[1], mul_add(n, -LN2_PIECES[0], x));
    vec z = small_square(r);
    vec den = mul_add(z, polynomial(z, EXP_P), -r) + 2;
    vec rise = r + r;
    vec scale = options & GRADUAL ? power_of_two(biased) * UNLIFT : power_of_two(biased);
    return (exp_fraction){scale, den + rise, den, rise};
}

/* e^x / scale, in [0.7, 1.42]. */
INLINE vec exp_significand(exp_fraction e) { return e.rise / e.den + 1; }

/* e^x for x <= 0; it may be 0 where it would be subnormal. */
INLINE vec exp_of_negative(vec x, int options) {
    real floor = options & (LIFTED | GRADUAL) ? EXP_DEEP_FLOOR : EXP_FLOOR;
    exp_fraction e = split_exp(at_least(x, floor), options);
    return mul_add(e.scale, e.rise / e.den, e.scale);
}

/* e^x - 1. Near 0 the scale is 1, and this is rise / den, which does not cancel. */
INLINE vec minus_one(exp_fraction e) { return mul_add(e.scale, e.rise / e.den, e.scale - 1); }

/* e^x - 1 for x <= 0. */
INLINE vec expm1_of_negative(vec x) { return minus_one(split_exp(at_least(x, EXP_FLOOR), ROUGH)); }

/* factor * e^x for any x. The power of two comes in halves, as it may not itself be finite. */
INLINE vec times_exp(vec factor, vec x) {
    x = clip(x, 2 * EXP_FLOOR, -2 * EXP_FLOOR - 2);
    real rounder = ROUNDER + EXPONENT_BIAS;
    vec n = mul_add(x, LOG2_E, rounder) - rounder;
    vec half = mul_add(n, 0.5, rounder);
    vec rest = n - (half - rounder) + rounder;
    return factor * power_of_two(half) * exp_significand(split_exp(x, 0)) * power_of_two(rest);
}
