/* A line through the origin.
 *
 * Identity: slope * x */
#pragma once

#include "../math/basics.h"

INLINE vec linear_value(vec x, vec slope) { return product(slope, x, vanishing_beside(slope)); }
INLINE vec linear_slope(vec x, vec slope) { return keep_nan(x, slope); }
#define linear_slope_from_y linear_slope
