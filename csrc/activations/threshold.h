/* The input above a threshold, a constant up to it.
 *
 * Identity: x if x > threshold, else value */
#pragma once

#include "../math/basics.h"

INLINE vec threshold_value(vec x, vec threshold, vec value) {
    return where(x <= threshold, value, x);
}
INLINE vec threshold_slope(vec x, vec threshold, vec value) { return indicator(x > threshold, x); }
