/* The tail of the standard normal distribution: Phi(-a) = e^(-a^2/2) P(a)/Q(a), for a >= 0.
 *
 * P/Q is a scaled Mills ratio. It falls like 1/a, so the tail keeps its digits all the way down,
 * where 1 + erf(-a) has none. The fit is loosest far out, where rounding a^2 costs more anyway. */
#pragma once

#include "exp.h"

#define NORMAL_PEAK ((real)0.39894228040143267794) /* 1/sqrt(2 pi) */

/* The greatest a, plain and LIFTED: there -a^2/2 is at the exponential's floor. */
#define NORMAL_END ((real)BY_PRECISION(13.268, 37.658))
#define NORMAL_DEEP_END ((real)BY_PRECISION(14.468, 38.098))

/* e^(-a^2/2), for a from 0 to its end. Error: 1.2 + 0.6 a^2 ULP, mostly from rounding a^2. */
INLINE exp_parts split_bell(vec a, int options) {
    return split_exp2(small_square(a), splat(-LOG2_E / 2), options);
}

/* P(a)/Q(a), for a from 0 to NORMAL_DEEP_END. Error: 4.1 + 1.1 a^2 ULP. */
INLINE vec mills_ratio(vec a) { return polynomial(a, MILLS_P) / polynomial(a, MILLS_Q); }
