/* A smooth ReLU that is exactly 0 below -1.
 *
 * Identity: 0 if x <= -1; x if x >= 1; else (x + 1)**2 / 4 */
#pragma once

#include "sparse_sigmoid.h"

#define sparse_plus_slope sparse_sigmoid_value
INLINE vec sparse_plus_value(vec x) {
    return where(x >= 1, x, sparse_plus_slope(x) * sparse_plus_slope(x));
}
