/* A smooth soft shrink.
 *
 * Identity:     x - tanh(x)
 * Value bound:  4 ULP + sensitivity
 * Slope bound:  8 ULP + 2 sensitivity
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 5.35 ULP at 1.0005658, 28% at 1.1488475
 *   float32 slope: 7.94 ULP at 0.17733182, 66% at 3.8368006
 *   float64 value: 6.20 ULP at -1.0000000000000207, 27%
 *   float64 slope: 7.74 ULP at 0.17731621697619696, 67% at -6.601548193217905 */
#pragma once

#include "../math/exp.h"
#include "tanh.h"

/* The same fraction. Below 1 the difference would cancel, so there n is 0 and it is r (R - 1) / R.
 * Near 0 that underflows. */
INLINE handoff tanh_shrink_value_opening(vec x) {
    vec size = magnitude(x);
    vec a = where_less(BY_PRECISION(0x1p-42, 0x1p-341), size, at_most(size, EXP_SATURATION), 0);
    tanh_parts t = split_tanh(a, where_less(size, 1, 0, a));
    return (handoff){t.h, t.r};
}
INLINE vec tanh_shrink_value_closing(vec x, vec h, vec r) {
    tanh_parts t = {h, r};
    vec size = magnitude(x);
    vec z = t.r * t.r, excess = z * polynomial(z, WIDE_COTH_P), R = excess + 1;
    vec ratio = where_less(size, 1, t.r * excess, tanh_numerator(t, R)) / tanh_denominator(t, R);
    return times_sign(where_less(size, 1, ratio, size - ratio), x);
}
WHOLE_FORMULA(tanh_shrink_value)

INLINE vec tanh_shrink_slope(vec x) { return tanh_value(x) * tanh_value(x); }
