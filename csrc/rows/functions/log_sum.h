/* log(sum(exp(distance))).
 *
 * The top's own 1 would swallow a small rest, so the rest is also added apart, and the logarithm is
 * a log1p. The terms are lifted, since many subnormal ones can add up to a normal rest. */
#pragma once

#include "../../math/exp.h"
#include "../../math/log.h"
#include "top.h"

enum { SUM_LIFT = 48 };
#define UNLIFT ((real)1 / ((uint64_t)1 << SUM_LIFT))

/* Times this, a term that was flushed is still far below the normal numbers. */
#define MOST_PLAIN_FACTOR ((real)0x1p24)

INLINE yield rest_and_all(vec distance) {
    vec term = exp_of_negative(distance, SUM_LIFT);
    return (yield){.sum = {where_less(distance, 0, term, 0), term}, .kept = term};
}

INLINE yield term_at_distance(entry e) { return rest_and_all(distance(e)); }

/* Below 2, there is only one top. */
INLINE vec log_of_sum(const tally *t) {
    vec all = t->sum[1] * UNLIFT;
    return log1p_of_positive(where_less(all, 2, t->sum[0] * UNLIFT, all - 1));
}
