/* Every input moves towards 0, and stops there.
 *
 * Identity: sign(x) * max(abs(x) - lambd, 0) */
#pragma once

#include "hard_shrink.h"

INLINE vec soft_shrink_value(vec x, vec lambd) { return x - clip(x, -lambd, lambd); }
#define soft_shrink_slope hard_shrink_slope
