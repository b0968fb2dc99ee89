/* The squared ReLU.
 *
 * Identity: max(x, 0)**2 */
#pragma once

#include "relu.h"

INLINE vec relu2_value(vec x) {
    vec ramp = if_normal(x, relu_value(x));
    return ramp * ramp;
}
INLINE vec relu2_slope(vec x) { return relu_value(x) + relu_value(x); }
INLINE vec relu2_times_steep_slope(vec g, vec x) { return g * x * 2; }
