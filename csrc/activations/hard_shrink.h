/* Small inputs become 0.
 *
 * Identity: x if abs(x) > lambd, else 0 */
#pragma once

#include "../math/basics.h"

INLINE vec hard_shrink_value(vec x, vec lambd) { return or_zero(~(magnitude(x) <= lambd), x); }
INLINE vec hard_shrink_slope(vec x, vec lambd) { return indicator(magnitude(x) > lambd, x); }
