/* The hyperbolic tangent.
 *
 * Identity: tanh(x) */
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

/* 1 - tanh^2 is (R - r) 2^n (R + r) over the denominator's square, and magnifies an error in r.
 * The fraction is halved above and below, to last until the second derivative is subnormal too. */
INLINE vec tanh_value_and_slope(vec *slope, vec x) {
    const real end = (EXP_CEILING + 1.25 * LN2) / 2;
    vec size = magnitude(x), a = if_normal(x, where_less(end, size, 0, size));
    octave o = nearest_octave(a, splat(2 * LOG2_E), -2);
    vec r = mul_add(o.n, -LN2_PIECES[1] / 2, mul_add(o.n, -LN2_PIECES[0] / 2, a));
    vec z = small_square(r), R = mul_add(z, polynomial(z, COTH_P), 1), h = o.scale - (real)0.25;
    vec inverse = 1 / mul_add(h, R + r, R / 2), value = mul_add(h, R + r, r / 2) * inverse;
    *slope = where_less(end, size, 0, (R - r) * inverse * ((R + r) * o.scale * inverse));
    return times_sign(where_less(EXP_SATURATION / 2, size, 1, at_most(value, 1)), x);
}
INLINE vec tanh_slope_from_y(vec y) { return (1 - y) * (1 + y); }
