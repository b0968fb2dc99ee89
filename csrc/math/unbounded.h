/* Numbers with a float's digits and no limit to their range, for the rare formula whose result is
 * in range though a value on the way is not. Each operation rounds as the plain one does. */
#pragma once

#include "exp.h"

#define RARE static __attribute__((noinline, unused))

/* Beside a factor of up to three floats, e^x is still 0 from here down. */
#define UNBOUNDED_EXP_FLOOR (4 * EXP_FLOOR(0))

/* fraction 2^power. The fraction's size is in [1, 2), unless it is 0 or not finite. */
typedef struct {
    vec fraction, power;
} unbounded;

/* x 2^n for any whole n. The parts all go one way, so only the whole can leave the range. */
RARE vec times_two_to(vec x, vec n) {
    for (int i = 0; i < 3; i++) {
        vec part = clip(n, 1 - EXPONENT_BIAS, EXPONENT_BIAS);
        x *= power_of_two(part), n -= part;
    }
    return x;
}

/* x 2^power. A 0 gets a power below all others. */
RARE unbounded with_power(vec x, vec power) {
    mask subnormal = magnitude(x) < SMALLEST_NORMAL, ordinary = (x != 0) & (magnitude(x) < INF);
    bits normal = (bits)(x * where(subnormal, TWO_TO_THE(FRACTION_BITS), 1));
    vec fraction = (vec)((normal & ~(bits)splat(INF)) | (bits)splat(1));
    power += exponent_field(normal & ~SIGN_BIT) - EXPONENT_BIAS;
    power -= where(subnormal, (real)FRACTION_BITS, 0);
    return (unbounded){where(ordinary, fraction, x), where(ordinary, power, -0x1p20)};
}

INLINE unbounded unbound(vec x) { return with_power(x, splat(0)); }
INLINE vec bounded(unbounded a) { return times_two_to(a.fraction, a.power); }

/* a, in units of 2^power. */
INLINE vec in_units_of(unbounded a, vec power) { return times_two_to(a.fraction, a.power - power); }

/* a b, but 0 if either is. */
RARE unbounded unbounded_product(unbounded a, unbounded b) {
    return with_power(product_or_zero(a.fraction, b.fraction), a.power + b.power);
}

INLINE unbounded unbounded_times(unbounded a, vec b) { return unbounded_product(a, unbound(b)); }

RARE unbounded unbounded_sum(unbounded a, unbounded b) {
    vec power = vec_max(a.power, b.power);
    return with_power(in_units_of(a, power) + in_units_of(b, power), power);
}

INLINE unbounded unbounded_difference(unbounded a, unbounded b) {
    return unbounded_sum(a, (unbounded){-b.fraction, b.power});
}

/* e^x, for x <= 0. Error: 1.1 ULP. */
RARE unbounded unbounded_exp(vec x) {
    vec n = nearest_octave(x, splat(LOG2_E), 0).n;
    return with_power(where_less(x, UNBOUNDED_EXP_FLOOR, 0, split_exp(x, 0).growth), n);
}
