/* sin x, cos x, tan x and arctan x, for any x. The errors are relative, beside the zeros too. */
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

/* The angle in [-pi/2, pi/2] whose sine is sin(x + quarters pi/2), for x >= 0 and quarters = 0 or
 * 1. With that angle equal to n pi + r, it is (-1)^n r. Unless x may be `far`, it is near. */
INLINE vec turned_angle(vec x, int quarters, bool far) {
    vec rounded = quarters ? mul_add(x, 1 / PI, 0.5) + ROUNDER : mul_add(x, 1 / PI, ROUNDER);
    vec multiple = rounded - ROUNDER - (real)quarters / 2;
    vec r = x;
    UNROLLED(i, (int)(sizeof HALF_TURN / sizeof(real)))
        r = mul_add(multiple, -HALF_TURN[i], r);
    r = (vec)((bits)r ^ (bits)rounded << (FA_BITS - 1));
    return far && any_less(splat(NEAR_ANGLE), x) ? reduce_far(r, x, quarters) : r;
}

INLINE vec turned_sine(vec x, int quarters, bool far) {
    vec r = turned_angle(magnitude(x), quarters, far);
    return sine_near_zero(r, small_square(r));
}

INLINE vec sine(vec x, bool far) { return times_sign(turned_sine(x, 0, far), x); }
INLINE vec cosine(vec x, bool far) { return turned_sine(x, 1, far); }

/* Of the sine's angle and the cosine's, the smaller is at most pi/4, and the other gives a sign. */
INLINE vec tangent(vec x, bool far) {
    vec s = turned_angle(magnitude(x), 0, far), c = turned_angle(magnitude(x), 1, far);
    vec r = where_less(magnitude(c), magnitude(s), c, s), z = small_square(r);
    vec t = mul_add(r, z * polynomial(z, TAN_P), r);
    return times_sign(
        where_less(magnitude(c), magnitude(s), times_sign(1 / t, s), times_sign(t, c)), x);
}

/* Beyond 1, arctan a = pi/2 - arctan(1/a). */
INLINE vec arctangent(vec x) {
    vec a = magnitude(x), t = where_less(1, a, 1 / a, a), z = small_square(t);
    vec angle = mul_add(t, z * polynomial(z, ARCTAN_P), t);
    return times_sign(where_less(1, a, (real)(PI / 2) - angle, angle), x);
}
