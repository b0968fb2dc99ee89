/* The binary step.
 *
 * Identity: 1 if x >= threshold, else 0 */
#pragma once

#include "../math/basics.h"

INLINE vec step_value(vec x, vec threshold) { return indicator(x >= threshold, x); }
INLINE vec step_slope(vec x, vec threshold) { return keep_nan(x, 0); }
#define step_slope_from_y step_slope
