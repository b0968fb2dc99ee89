/* The exponential, in parts.
 *
 * With x = n ln 2 + r and a small r, e^x is 2^n times e^r, which is a short polynomial. n is whole,
 * or a number of eighths. Formulas take the parts that suit them; the compiler drops the rest. */
#pragma once

#include "basics.h"

/* e^x = scale * growth = scale / decay, and 1 + e^x = sum / decay. */
typedef struct {
    vec scale, growth, decay, sum;
    vec growth_minus_one; /* e^r - 1, never lifted */
    vec power;            /* e^x, lifted as the scale is */
} exp_parts;

enum {
    /* Save an operation, and err as a small change of x would. */
    ONE_PIECE_LN2 = 1,
    /* Look up 2^n for n in eighths, which halves the polynomial. The scale then has a rounding of
     * its own, which e^x - 1 would magnify, and is too small in the octave above the floor. */
    IN_EIGHTHS = 2,
    /* Make the scale 2^LIFT larger, and the other parts to match. They then stay normal where e^x
     * does not, so a product that takes the scale last is right. */
    LIFTED = 4,
    /* The same by a factor of 16 only, so that few products are subnormal, and slow. */
    BARELY_LIFTED = 8,
    /* The same by just enough for x e^x, down to TIMES_EXP_END. */
    LIFTED_BY_X = 16,
};

/* With it, even x e^x rounds to about 0 in the octave above the floor. */
enum { LIFT = BY_PRECISION(30, 62) };

INLINE int lift_for(int options) {
    if (options & LIFTED_BY_X) return BY_PRECISION(8, 11);
    return options & LIFTED ? LIFT : options & BARELY_LIFTED ? 4 : 0;
}

/* The least argument under a given lift, where the scale is exactly 0; and without a lift, the
 * greatest, where it is infinite. */
#define EXP_FLOOR(lift) (-(EXPONENT_BIAS + (lift)) * LN2)
#define EXP_CEILING ((EXPONENT_BIAS + 1) * LN2)

/* From here on, e^-x is lost beside 1, even when multiplied by a few x. The scale here is exact. */
#define EXP_SATURATION (FA_BITS * LN2)

/* Below this, x e^x is subnormal. */
#define TIMES_EXP_END ((real)BY_PRECISION(-91.86, -714.97))

/* The integer n nearest to a b, and 2^(n + lift), for abs(n + lift) <= EXPONENT_BIAS. The scale
 * is exact, but 0 at the lower end. n alone is right while it is far below ROUNDER. */
typedef struct {
    vec n, scale;
} octave;

INLINE octave nearest_octave(vec a, vec b, int lift) {
    real rounder = ROUNDER + EXPONENT_BIAS + lift;
    vec biased = mul_add(a, b, rounder);
    return (octave){biased - rounder, power_from_biased(biased)};
}

/* The same to the nearest eighth. A shift gives the chord of 2^n, and the table the rest. */
INLINE octave nearest_eighth(vec a, vec b, int lift) {
    real rounder = ROUNDER / 8 + EXPONENT_BIAS + lift;
    vec biased = mul_add(a, b, rounder);
    bits chord = (bits)biased << (FRACTION_BITS - 3);
    return (octave){biased - rounder, (vec)(chord + look_up(EIGHTHS_OF_AN_OCTAVE, (bits)biased))};
}

/* x - n ln 2, for the n of an exponential. Only the last operation rounds. */
INLINE vec less_octaves(vec x, vec n) {
    return mul_add(n, -LN2_PIECES[1], mul_add(n, -LN2_PIECES[0], x));
}

/* factor P(sign r), where e^r = 1 + r + r^2 P(r), for the size of r that the options leave. */
INLINE vec exp_curve(real factor, int sign, vec r, int options) {
    return options & IN_EIGHTHS ? scaled_polynomial(factor, sign, r, FINE_EXP_P)
                                : scaled_polynomial(factor, sign, r, EXP_P);
}

/* e^x, for x from the floor up to where the scale overflows: (EXPONENT_BIAS - lift + 1/2) ln 2.
 * Error: 1.1 ULP in growth and in decay; ONE_PIECE_LN2 adds 0.3 abs(x). */
INLINE exp_parts split_exp(vec x, int options) {
    int lift = lift_for(options);
    octave o = options & IN_EIGHTHS ? nearest_eighth(x, splat(LOG2_E), lift)
                                    : nearest_octave(x, splat(LOG2_E), lift);
    vec r = options & ONE_PIECE_LN2 ? mul_add(o.n, -LN2, x) : less_octaves(x, o.n);
    real high = TWO_TO_THE(lift), low = 1 / high;
    vec to_growth = mul_add(r, exp_curve(low, 1, r, options), low);
    vec to_decay = mul_add(r, exp_curve(high, -1, r, options), -high);
    vec curve = exp_curve(1, 1, r, options);
    return (exp_parts){
        .scale = o.scale,
        .growth = mul_add(r, to_growth, low),
        .decay = mul_add(r, to_decay, high),
        /* A power of two mostly adds to 1 exactly. Any other scale must take the small term first,
         * or the left tail would be rounded twice. */
        .sum = options & IN_EIGHTHS ? mul_add(r, to_decay, o.scale) + high
                                    : mul_add(r, to_decay, o.scale + high),
        .growth_minus_one = mul_add(r, r * curve, r),
        .power = mul_add(o.scale, r * mul_add(r, curve, 1), o.scale),
    };
}

/* 2^(a b + shift), in eighths and in the same range, with the scale 2^lift larger. It is one
 * operation shorter than split_exp. Error: 0.9 ULP in growth and in decay, given a and b exactly.
 */
INLINE exp_parts split_exp2(vec a, vec b, int shift, int lift) {
    octave o = nearest_eighth(a, b, shift + lift);
    vec f = mul_add(a, b, -o.n), rise = f * polynomial(f, EXP2_P);
    real high = TWO_TO_THE(lift), low = 1 / high;
    vec to_decay = scaled_polynomial(-high, -1, f, EXP2_P);
    return (exp_parts){
        .scale = o.scale,
        .growth = mul_add(f, scaled_polynomial(low, 1, f, EXP2_P), low),
        .decay = mul_add(f, to_decay, high),
        .sum = mul_add(f, to_decay, o.scale) + high,
        .growth_minus_one = rise,
        .power = mul_add(o.scale, rise, o.scale),
    };
}

/* 2^(x rate) for x <= 0 < rate, or 0 where that is subnormal. Error: 1.2 ULP. */
INLINE vec exp2_of_negative(vec x, vec rate) {
    vec least = ((real)0.96 - EXPONENT_BIAS) / rate;
    return where_less(x, least, 0, split_exp2(x, rate, 0, 0).power);
}

/* 2^shift e^x for x <= 0. It is too small where it is subnormal.
 * Error: 1.1 + abs(x)/4 ULP, since log2(e) is rounded. */
INLINE vec exp_of_negative(vec x, int shift) {
    return split_exp2(at_least(x, EXP_FLOOR(shift)), splat(LOG2_E), shift, 0).power;
}

/* e^x - 1, from split_exp's parts, not LIFTED. Near 0 the scale is 1, so nothing cancels.
 * Error: 2 ULP. */
INLINE vec minus_one(exp_parts e) { return mul_add(e.scale, e.growth_minus_one, e.scale - 1); }

/* e^x - 1, for x up to where the scale overflows. Error: 1.2 ULP below 0, 2 + x/2 above. */
INLINE vec exp_minus_one(vec x) {
    return minus_one(split_exp(at_least(x, EXP_FLOOR(0)), ONE_PIECE_LN2));
}

/* e^x for any x. The scale stops at the last finite power of two. A wider polynomial covers the
 * half octave beyond, and then overflows by itself. Error: 1.4 ULP. */
INLINE vec whole_exp(vec x) {
    real rounder = ROUNDER + EXPONENT_BIAS;
    x = at_least(nudged(x), EXP_FLOOR(0));
    vec biased = at_most(mul_add(x, LOG2_E, rounder), rounder + EXPONENT_BIAS);
    vec r = less_octaves(x, biased - rounder);
    return power_from_biased(biased) * mul_add(r, polynomial(r, WIDE_EXP_P), 1);
}

/* 2^n e^r, for an r of up to ln(2)/2 in size. */
INLINE vec scaled_exp(vec r, vec n) {
    return times_power_of_two(mul_add(r, mul_add(r, polynomial(r, EXP_P), 1), 1), n);
}

/* e^x and 2^x for any x, with subnormal results too. */
INLINE vec gradual_exp(vec x) {
    x = clip(nudged(x), 2 * EXP_FLOOR(0), EXP_CEILING + 1);
    vec n = mul_add(x, LOG2_E, ROUNDER) - ROUNDER;
    return scaled_exp(less_octaves(x, n), n);
}

INLINE vec gradual_exp2(vec x) {
    x = clip(x, -2 * EXPONENT_BIAS, EXPONENT_BIAS + 2);
    vec n = x + ROUNDER - ROUNDER;
    return scaled_exp(nudged(x - n) * LN2, n);
}

/* factor * e^x for any x. The power of two comes in halves, as it may not itself be finite. At the
 * upper clamp both halves still are, and even the least normal factor overflows.
 * Error: 1.6 ULP. */
INLINE vec times_exp(vec factor, vec x) {
    x = clip(nudged(x), 2 * EXP_FLOOR(0), -2 * EXP_FLOOR(0) + (real)0.25);
    vec n = nearest_octave(x, splat(LOG2_E), 0).n;
    octave half = nearest_octave(n, splat(0.5), 0);
    vec rest = power_of_two(n - half.n);
    return factor * half.scale * split_exp(x, 0).growth * rest;
}

/* The same where e^x overflows, for a factor that may be subnormal. The power of two comes in
 * thirds: the first makes any factor normal, and at the clamp all three make it overflow.
 * Error: 1.7 ULP. */
INLINE vec times_huge_exp(vec factor, vec x) {
    x = clip(x, 0, (real)-2.5 * EXP_FLOOR(0));
    vec n = nearest_octave(x, splat(LOG2_E), 0).n;
    octave third = nearest_octave(n, splat((real)(1.0 / 3)), 0);
    vec rest = power_of_two(n - 2 * third.n);
    return factor * third.scale * split_exp(x, 0).growth * third.scale * rest;
}
