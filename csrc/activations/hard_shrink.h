/* Small inputs become 0.
 *
 * Identity:     x if abs(x) > lambd, else 0
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: exact
 *   float32 slope: exact
 *   float64 value: exact
 *   float64 slope: exact */
#pragma once

#include "../math/basics.h"

INLINE vec hard_shrink_value(vec x, vec lambd) { return or_zero(~(magnitude(x) <= lambd), x); }
INLINE vec hard_shrink_slope(vec x, vec lambd) { return indicator(magnitude(x) > lambd, x); }
