/* A tanh of three straight pieces.
 *
 * Identity: clip(x, min_val, max_val) */
#pragma once

#include "../math/basics.h"

INLINE vec hard_tanh_value(vec x, vec low, vec high) { return clip(x, low, high); }
INLINE vec hard_tanh_slope(vec x, vec low, vec high) {
    return indicator((x > low) & (x < high), x);
}
#define hard_tanh_slope_from_y hard_tanh_slope
