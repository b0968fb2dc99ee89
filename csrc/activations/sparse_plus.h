/* A smooth ReLU that is exactly 0 below -1. */
#pragma once

#include "sparse_sigmoid.h"

#define sparse_plus_slope sparse_sigmoid_value
INLINE vec sparse_plus_value(vec x) {
    return where(x >= 1, x, sparse_plus_slope(x) * sparse_plus_slope(x));
}
