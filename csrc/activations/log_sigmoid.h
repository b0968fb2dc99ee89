/* The logarithm of the sigmoid.
 *
 * Identity: log(sigmoid(x)) */
#pragma once

#include "sigmoid.h"
#include "softplus.h"

INLINE vec log_sigmoid_value(vec x) { return at_most(x, 0) - softplus_excess(nudged(x)); }
INLINE vec log_sigmoid_slope(vec x) { return sigmoid_value(-x); }
