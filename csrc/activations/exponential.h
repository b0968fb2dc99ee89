/* The exponential.
 *
 * Identity: exp(x) */
#pragma once

#include "../math/exp.h"

INLINE vec exponential_value(vec x) { return whole_exp(x); }
#define exponential_slope exponential_value
INLINE vec exponential_slope_from_y(vec y) { return y; }
#define exponential_times_steep_slope times_huge_exp
