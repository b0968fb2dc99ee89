/* erf x, erfc x and the normal distribution function, for any x. */
#pragma once

#include "exp.h"
#include "extended.h"

/* Here -a^2/2 is at the exponential's floor. */
#define NORMAL_END ((real)BY_PRECISION(13.268, 37.658))

/* 1 - e^-g, where g = -log erfc(a) is close to a parabola. At the clamp that rounds to 1. */
INLINE vec error_function(vec x) {
    vec a = at_most(magnitude(x), BY_PRECISION(4, 6));
    vec g = mul_add(a, polynomial(a, ERF_P), a);
    return times_sign(magnitude(minus_one(split_exp(-g, ONE_PIECE_LN2))), x);
}

/* v, the variable of the tails' polynomials, which takes all a >= 0 into [0, 1). */
INLINE vec squeezed(vec a) { return a / (a + BY_PRECISION(3, 5)); }

/* e^(-rate a^2) (1 + excess) / divisor, for a rate of 1 or 1/2, down to the exponential's floor.
 * The square is exact, and the two factors near 1 are multiplied without their ones. */
INLINE vec bell_tail(vec a, real rate, vec excess, vec divisor) {
    extended exponent = exact_product(a, a * -rate);
    octave o = nearest_octave(exponent.high, splat(LOG2_E), 0);
    vec growth = growth_beyond(exponent, o.n);
    return (1 + (mul_add(growth, excess, excess) + growth)) / divisor * o.scale;
}

INLINE vec complementary_error_function(vec x) {
    vec a = clip(magnitude(x), NUDGE, NORMAL_END * (real)0.70710678118654752440), v = squeezed(a);
    vec tail = bell_tail(a, 1, v * polynomial(v - (real)0.5, ERFC_P), mul_add(a, 2, 1));
    return where_negative(x, 2 - tail, tail);
}

/* Not through erfc, as the tail would magnify the rounding of x / sqrt(2). */
INLINE vec normal_cdf(vec x) {
    vec a = clip(magnitude(x), NUDGE, NORMAL_END), v = squeezed(a);
    vec tail = bell_tail(a, 0.5, v * polynomial(v - (real)0.5, NDTR_P), mul_add(a, 2, 2));
    return where_negative(x, tail, 1 - tail);
}
