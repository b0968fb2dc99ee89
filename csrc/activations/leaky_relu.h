/* A ReLU that keeps a slope below 0.
 *
 * Identity: x if x > 0, else negative_slope * x */
#pragma once

#include "../math/basics.h"

/* Between the corner and 0 the product is 0 or subnormal. A flat side has the limit 0 at -inf. */
INLINE vec leaky_relu_value(vec x, vec slope) {
    vec size = magnitude(slope);
    vec corner = where_less(1, size, 0, where_less(0, size, -LARGEST_SUBNORMAL, -INF));
    return where_negative(x, slope * vec_where_less_equal(corner, x, splat(0), x), x);
}
INLINE vec leaky_relu_slope(vec x, vec slope) { return keep_nan(x, where(x > 0, 1, slope)); }
#define leaky_relu_slope_from_y leaky_relu_slope
