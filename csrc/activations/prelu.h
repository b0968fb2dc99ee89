/* The parametric ReLU, whose slope below 0 is learnt.
 *
 * Identity: x if x > 0, else alpha * x */
#pragma once

#include "leaky_relu.h"

INLINE vec prelu_value(vec x, vec alpha) { return leaky_relu_value(x, alpha); }
#define prelu_slope leaky_relu_slope
INLINE void prelu_terms(vec *terms, vec g, vec x, vec alpha) { terms[0] = at_most(x, 0) * g; }
