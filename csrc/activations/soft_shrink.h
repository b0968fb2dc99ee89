/* Every input moves towards 0, and stops there.
 *
 * Identity:     sign(x) * max(abs(x) - lambd, 0)
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 0.50 ULP at 1.6777216e+07, 12%
 *   float32 slope: exact
 *   float64 value: 0.50 ULP at 8804198643279242.0, 12%
 *   float64 slope: exact */
#pragma once

#include "hard_shrink.h"

INLINE vec soft_shrink_value(vec x, vec lambd) { return x - clip(x, -lambd, lambd); }
#define soft_shrink_slope hard_shrink_slope
