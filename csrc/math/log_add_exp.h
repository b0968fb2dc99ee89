/* log(e^a + e^b), for any a and b. */
#pragma once

#include "extended.h"
#include "log.h"

/* top + log(1 + e^gap), where gap = bottom - top. The gap's rounding shows only where top is the
 * smaller in size, and there it is caught exactly. Two equal infinities have the least gap.
 * The scale is boosted, as a subnormal e^gap can still count beside top.
 * Where top is negative, the ULP is at least that of the logarithm, which it may cancel. */
INLINE vec log_add_exp(vec a, vec b) {
    vec top = keep_nan(a, vec_max(a, b)), floor = splat(EXP_FLOOR(BOOST));
    extended gap = exact_sum(vec_min(a, b), -top);
    gap = (extended){vec_max(gap.high, floor), where_less(floor, gap.high, gap.low, 0)};
    octave o = nearest_octave(gap.high, splat(LOG2_E), BOOST);
    real unlift = 1 / TWO_TO_THE(BOOST);
    vec ratio = o.scale * mul_add(growth_beyond(gap, o.n), unlift, unlift);
    return top + log1p_fraction(ratio, splat(1));
}
