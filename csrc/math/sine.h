/* sin(x - pi/4) and sin(x + pi/4), which are (sin x -+ cos x) / sqrt(2), for every finite x.
 * The error is absolute: 0.9 ULP of 1. */
#pragma once

#include "basics.h"

#define PI 3.14159265358979323846

/* Up to here, multiples of PI_PIECES are exact. */
#define SINE_ORDINARY ((real)BY_PRECISION(0x1p11, 0x1p24))

/* The fractional part of 2^doublings x / (2 pi), in units of 2^-64 (Payne and Hanek). For an angle
 * m 2^e, the bits of 1/(2 pi) above 2^-e give whole turns, so only the next 128 matter.
 * For finite x beyond SINE_ORDINARY, and up to 64 doublings. Error: a few units. */
static inline uint64_t fraction_of_turn(double x, int doublings) {
    uint64_t raw, window[2];
    memcpy(&raw, &x, sizeof raw);
    uint64_t m = (raw << 12 >> 12) | (uint64_t)1 << 52;
    int first_bit = (int)(raw << 1 >> 53) - 1075 + 64 + doublings, shift = first_bit % 64;
    const uint64_t *words = TURNS_PER_RADIAN + first_bit / 64;
    for (int i = 0; i < 2; i++)
        window[i] = words[i] << shift | words[i + 1] >> 1 >> (63 - shift);
    uint64_t turn = m * window[0] + (uint64_t)((double)m * (double)window[1] * 0x1p-64);
    return x < 0 ? -turn : turn;
}

/* Replaces r, in the lanes where x is huge, by an angle in [-pi/2, pi/2] with the wanted sine.
 * It is found in double, to about an ULP of that, and then rounded. */
static __attribute__((noinline, unused)) vec reduce_huge(vec r, vec x, int eighths) {
    const uint64_t quarter = (uint64_t)1 << 62;
    for (int i = 0; i < LANES; i++) {
        double size = __builtin_fabs(x[i]);
        if (!(size > SINE_ORDINARY && size <= LARGEST)) continue;
        uint64_t turn = fraction_of_turn(x[i], 0) + (uint64_t)eighths * (quarter / 2);
        if (turn + quarter > 2 * quarter) turn = 2 * quarter - turn; /* sin t = sin(pi - t) */
        r[i] = (real)((double)(int64_t)turn * (PI * 0x1p-63));
    }
    return r;
}

/* sin r, for abs(r) <= pi/2 and z = r^2. Error: 1.9 ULP. */
INLINE vec sine_near_zero(vec r, vec z) {
    return clip(mul_add(r, z * polynomial(z, SINE_P), r), -1, 1);
}

/* sin(x + eighths pi/4). With that angle equal to n pi + r, it is sin((-1)^n r).
 * For finite x, and eighths = -1 or 1. Error: 0.9 ULP of 1. */
INLINE vec shifted_sine(vec x, int eighths) {
    real shift = (real)eighths / 4;
    vec rounded = mul_add(x, 1 / PI, shift) + ROUNDER;
    vec multiple = rounded - ROUNDER - shift;
    vec r = x;
    UNROLLED(i, 3)
        r = mul_add(multiple, -PI_PIECES[i], r);
    r = (vec)((bits)r ^ (bits)rounded << (FA_BITS - 1));
    vec size = magnitude(x);
    if (__builtin_expect(any(size > SINE_ORDINARY), 0) &&
        any((size > SINE_ORDINARY) & (size < INF)))
        r = reduce_huge(r, x, eighths);
    return sine_near_zero(r, r * r);
}
