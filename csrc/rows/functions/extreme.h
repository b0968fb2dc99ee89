/* An extreme row is one whose plain arithmetic would leave the range before its result does. It is
 * worked out in unbounded numbers, by rare passes that give the other rows their plain bits.
 *
 * The facts have `extreme`, which is 1 or 0, and `power`. */
#pragma once

#include "../../math/unbounded.h"
#include "../pass.h"

/* Defines a pass for `sum_unbounded`, from the formula of a term. */
#define UNBOUNDED_SUM(name, term)                                                                  \
    INLINE yield name##_part(entry e) {                                                            \
        unbounded t = term(e);                                                                     \
        return (yield){.sum = {in_units_of(t, e.row->power)}, .largest = {t.power}};               \
    }                                                                                              \
    PASS(name, name##_part, .sums = 1, .maxima = 1, .rare = true)

/* The first run finds the largest term's power of two, and the second adds in units of that. */
RARE void sum_unbounded(batch *b, pass *terms) {
    EACH_STRIP(row, b)
        row->power = splat(0);
    reduce(b, terms);
    EACH_STRIP(row, b)
        row->power = row->found.largest[0];
    reduce(b, terms);
}

INLINE unbounded found_sum(const facts *row) { return with_power(row->found.sum[0], row->power); }

/* True if there are any. */
INLINE bool mark_extreme(facts *row, mask extreme) {
    row->extreme = or_zero(extreme, splat(1));
    return any(extreme);
}

/* A row with an infinity or a NaN among its terms keeps what the plain arithmetic makes of it. */
INLINE void excuse_unless_finite(facts *row, vec sum) {
    row->extreme = where_less(magnitude(sum), INF, row->extreme, 0);
}

INLINE vec if_extreme(const facts *row, unbounded careful, vec plain) {
    return where_less(0, row->extreme, bounded(careful), plain);
}

/* The power of two at or below a size, from 1 up. Taken from a last factor and given to a first, it
 * changes no digit, and keeps the values between from underflowing before the result. */
INLINE vec lift_for_factor(vec size) { return 1 / inverse_octave(at_least(size, 1)); }
