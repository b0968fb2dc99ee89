/* The input, unchanged.
 *
 * Identity: x */
#pragma once

#include "../math/basics.h"

INLINE vec identity_value(vec x) { return x; }
INLINE vec identity_slope(vec x) { return keep_nan(x, 1); }
#define identity_slope_from_y identity_slope
