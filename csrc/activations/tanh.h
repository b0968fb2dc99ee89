/* The hyperbolic tangent.
 *
 * Identity:     tanh(x)
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 2.68 ULP at 0.17809929, 67%
 *   float32 slope: 4.20 ULP at 8.327834, 52%
 *   float64 value: 2.96 ULP at -0.20566623757967709, 74%
 *   float64 slope: 3.61 ULP at 18.404442085542314, 45% */
#pragma once

#include "../math/logistic.h"

/* e^(2a) = 2^n (R + r) / (R - r), where R = r coth r is so flat that few terms fit it. With
 * h = (2^n - 1) / 2, that makes tanh a = (h (R + r) + r) / (h (R + r) + R). */
typedef struct {
    vec h, r;
} tanh_parts;

/* n is the one that suits `near`. */
INLINE tanh_parts split_tanh(vec a, vec near) {
    octave o = nearest_octave(near, splat(2 * LOG2_E), -1);
    return (tanh_parts){o.scale - (real)0.5, mul_add(o.n, -LN2 / 2, a)};
}
INLINE vec tanh_numerator(tanh_parts t, vec R) { return mul_add(t.h, R + t.r, t.r); }
INLINE vec tanh_denominator(tanh_parts t, vec R) { return mul_add(t.h, R + t.r, R); }

INLINE vec tanh_value(vec x) {
    vec a = if_normal(x, at_most(magnitude(x), EXP_SATURATION / 2));
    tanh_parts t = split_tanh(a, a);
    vec z = small_square(t.r), R = mul_add(z, polynomial(z, COTH_P), 1);
    return times_sign(tanh_numerator(t, R) / tanh_denominator(t, R), x);
}
INLINE vec tanh_slope(vec x) { return times_sigmoid_slope(4, x + x, BARELY_LIFTED); }
INLINE vec tanh_slope_from_y(vec y) { return (1 - y) * (1 + y); }
