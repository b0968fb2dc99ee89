/* sin x, cos x and arctan x, for any x. The errors are relative, beside the zeros too. */
#pragma once

#include "sine.h"

/* Up to NEAR_ANGLE, taking multiples of these pieces from an angle leaves all its digits. */
#ifdef HAS_FMA
#define HALF_TURN FUSED_PI_PIECES
#define NEAR_ANGLE ((real)BY_PRECISION(0x1p17, 0x1p40))
#else
#define HALF_TURN FINE_PI_PIECES
#define NEAR_ANGLE SINE_ORDINARY
#endif

/* Replaces r, in the lanes where x is beyond NEAR_ANGLE, by the angle in [-pi/2, pi/2] whose sine
 * is sin(x + quarters pi/2). A small angle has lost its leading bits, so it is found again from as
 * many doublings of x; two or more of those make whole turns of the quarters. */
static __attribute__((noinline, cold, unused)) vec reduce_far(vec r, vec x, int quarters) {
    const uint64_t quarter = (uint64_t)1 << 62;
    for (int i = 0; i < LANES; i++) {
        if (!(x[i] > NEAR_ANGLE && x[i] <= LARGEST)) continue;
        uint64_t turn = fraction_of_turn(x[i], 0) + quarters * quarter;
        int64_t rest = (int64_t)(turn << 1) / 2;
        double unit = (turn + quarter) >> 63 ? -PI * 0x1p-63 : PI * 0x1p-63;
        int doublings = __builtin_clzll(__builtin_llabs(rest) + 8) - 2;
        if (doublings > BY_PRECISION(24, 2)) {
            rest = (int64_t)fraction_of_turn(x[i], doublings);
            unit /= (double)((int64_t)1 << doublings);
        }
        r[i] = (real)((double)rest * unit);
    }
    return r;
}

/* sin(x + quarters pi/2), for x >= 0 and quarters = 0 or 1. With that angle equal to n pi + r, it
 * is sin((-1)^n r). */
INLINE vec turned_sine(vec x, int quarters) {
    vec rounded = quarters ? mul_add(x, 1 / PI, 0.5) + ROUNDER : mul_add(x, 1 / PI, ROUNDER);
    vec multiple = rounded - ROUNDER - (real)quarters / 2;
    vec r = x;
    UNROLLED(i, (int)(sizeof HALF_TURN / sizeof(real)))
        r = mul_add(multiple, -HALF_TURN[i], r);
    r = (vec)((bits)r ^ (bits)rounded << (FA_BITS - 1));
    if (__builtin_expect(any_less(splat(NEAR_ANGLE), x), 0)) r = reduce_far(r, x, quarters);
    return sine_near_zero(r, small_square(r));
}

INLINE vec sine(vec x) { return times_sign(turned_sine(magnitude(x), 0), x); }

INLINE vec cosine(vec x) { return turned_sine(magnitude(x), 1); }

/* Beyond 1, arctan a = pi/2 - arctan(1/a). */
INLINE vec arctangent(vec x) {
    vec a = magnitude(x), t = where_less(1, a, 1 / a, a), z = small_square(t);
    vec angle = mul_add(t, z * polynomial(z, ARCTAN_P), t);
    return times_sign(where_less(1, a, (real)(PI / 2) - angle, angle), x);
}
