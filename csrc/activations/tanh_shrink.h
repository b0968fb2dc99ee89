/* A smooth soft shrink.
 *
 * Identity: x - tanh(x) */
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
