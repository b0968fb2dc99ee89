/* A ReLU capped at 6.
 *
 * Identity: clip(x, 0, 6) */
#pragma once

#include "hard_tanh.h"

INLINE vec relu6_value(vec x) { return clip(x, 0, 6); }
INLINE vec relu6_slope(vec x) { return hard_tanh_slope(x, splat(0), splat(6)); }
#define relu6_slope_from_y relu6_slope
