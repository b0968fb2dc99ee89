/* The derivative of sparse_plus.
 *
 * Identity: clip((x + 1) / 2, 0, 1) */
#pragma once

#include "../math/basics.h"

INLINE vec sparse_sigmoid_value(vec x) { return clip(mul_add(nudged(x), 0.5, 0.5), 0, 1); }
INLINE vec sparse_sigmoid_slope(vec x) {
    return keep_nan(x, or_zero(magnitude(x) < 1, splat(0.5)));
}
