/* log(sum(exp(distance))).
 *
 * The top's own 1 would swallow a small rest, so tops are counted apart and the logarithm is a
 * log1p. The terms are lifted, since many subnormal ones can add up to a normal rest. */
#pragma once

#include "../../math/exp.h"
#include "../../math/log.h"
#include "top.h"

enum { SUM_LIFT = 48 };
#define UNLIFT ((real)0x1p-48)

INLINE yield rest_and_tops(entry e) {
    vec term = exp_of_negative(distance(e), SUM_LIFT), rest = where_less(distance(e), 0, term, 0);
    fetch_ahead(e, X);
    return (yield){.sum = {rest, term - rest}, .kept = term};
}

INLINE vec log_of_sum(const tally *t) {
    return log1p_of_positive(mul_add(t->sum[0], UNLIFT, at_least(t->sum[1] * UNLIFT - 1, 0)));
}
