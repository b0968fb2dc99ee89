/* A ReLU that keeps a slope below 0.
 *
 * Identity: x if x > 0, else negative_slope * x */
#pragma once

#include "../math/basics.h"

/* A flat side has the limit 0 at -inf. */
INLINE vec leaky_relu_value(vec x, vec slope) {
    return where_negative(x, slope * at_least(x, where_less(0, magnitude(slope), -INF, -1)), x);
}
INLINE vec leaky_relu_slope(vec x, vec slope) { return keep_nan(x, where(x > 0, 1, slope)); }
#define leaky_relu_slope_from_y leaky_relu_slope
