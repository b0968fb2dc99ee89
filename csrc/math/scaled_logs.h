/* Multiples of logarithms, which are rounded once: so log10(1000) is exactly 3. */
#pragma once

#include "power.h"

#define WIDE_LOG10_E 0.43429448190325182765

/* factor log x for any x, where the factor is its high part plus its low one. */
INLINE vec log_times_constant(vec x, real high, real low) {
    extended y = extended_log(any_around_one(x));
    vec product = y.high * high;
    vec rest =
        mul_add(y.low, high, mul_add(y.high, low, product_less(y.high, splat(high), product)));
    return with_special_logs(product + rest, x);
}

INLINE vec binary_log(vec x) {
    return log_times_constant(x, LOG2_E,
                              BY_PRECISION(WIDE_LOG2_E - LOG2_E, 2.0355273740931033e-17));
}

INLINE vec decimal_log(vec x) {
    real high = (real)WIDE_LOG10_E;
    return log_times_constant(x, high, BY_PRECISION(WIDE_LOG10_E - high, 1.098319650216765e-17));
}

/* a y, where y is the logarithm that b gave; but 0 where a is, unless b is NaN. */
INLINE vec weighted_log(vec a, vec y, vec b) { return or_zero((a != 0) | is_nan(b), a * y); }

INLINE vec times_log(vec a, vec b) {
    return weighted_log(a, with_special_logs(extended_log(any_around_one(b)).high, b), b);
}

/* What rounding took from 1 + b goes in to first order. */
INLINE vec times_log1p(vec a, vec b) {
    extended sum = exact_sum(vec_max(splat(1), b), vec_min(splat(1), b));
    extended y = extended_log(around_one(sum.high));
    vec logarithm = where(sum.high == 1, b, y.high + (y.low + sum.low / sum.high));
    return weighted_log(a, with_special_logs(logarithm, sum.high), b);
}
