/* The parametric ReLU, whose slope below 0 is learnt. */
#pragma once

#include "leaky_relu.h"

#define prelu_value leaky_relu_value
#define prelu_slope leaky_relu_slope
INLINE void prelu_partials(vec *by, vec x, vec alpha) { by[0] = at_most(x, 0); }
