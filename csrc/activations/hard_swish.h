/* The SiLU with a hard sigmoid for its gate.
 *
 * Identity: x * clip(x + 3, 0, 6) / 6 */
#pragma once

#include "../math/basics.h"

INLINE vec hard_swish_value(vec x) {
    x = if_normal(x, at_least(x, -3));
    return at_least(x * (at_most(x + 3, 6) * (real)(1.0 / 6)), -0.375); /* 1/6 may round up */
}
INLINE vec hard_swish_slope(vec x) {
    return where(x >= 3, 1, where(x <= -3, 0, (x + (real)1.5) * (real)(1.0 / 3)));
}
