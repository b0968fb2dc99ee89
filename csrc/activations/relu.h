/* The rectified linear unit.
 *
 * Identity: max(x, 0) */
#pragma once

#include "../math/basics.h"

INLINE vec relu_value(vec x) { return at_least(x, 0); }
INLINE vec relu_slope(vec x) { return indicator(x > 0, x); }
#define relu_slope_from_y relu_slope
