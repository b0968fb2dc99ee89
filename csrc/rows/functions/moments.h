/* A row's mean and spread. With d = x shrink - pivot, its normalised value is (d - mean(d)) factor.
 *
 * One pass, with no shrink and no pivot, serves most rows. If the squares leave the safe range, the
 * row is shrunk by a power of two, which changes no digit. If the mean is large beside the spread,
 * the variance would cancel, so the mean becomes the pivot and the row is measured again.
 * Each row takes only the corrections that it needs, so its bits do not depend on its neighbours.
 *
 * The facts have `count`, `shrink`, `pivot`, `mean`, `factor` and `stage`. */
#pragma once

#include "../../math/basics.h"
#include "../pass.h"
#include "count.h"

#define LEAST_SAFE ((real)0x1p-40)
#define MOST_SAFE ((real)0x1p60)

enum { MOST_ROUNDS = 8 };
enum { AS_GIVEN, TO_SHRINK, SHRUNK }; /* a row's stages */

INLINE vec deviation(entry e) { return mul_add(e.x, e.row->shrink, -e.row->pivot); }
INLINE vec normalised(entry e) {
    return mul_add(deviation(e), e.row->factor, -e.row->mean * e.row->factor);
}

INLINE yield size(entry e) { return (yield){.largest = {magnitude(e.x)}}; }
PASS(largest_size, size, .maxima = 1);

static void shrink_rows(batch *b) {
    reduce(b, largest_size);
    EACH_STRIP(row, b) {
        mask due = row->stage == (real)TO_SHRINK;
        vec top = at_least(row->found.largest[0], vec_sqrt(splat(b->settings[EPS])));
        row->shrink = where(due, inverse_octave(top), row->shrink);
        row->pivot = or_zero(~due, row->pivot);
        row->stage = where(due, (real)SHRUNK, row->stage);
    }
}

INLINE mask is_off_centre(const facts *row) {
    vec square = row->found.sum[0] / row->count, mean = row->mean;
    return ((4 * mean * mean > square) | (square < SMALLEST_NORMAL / LEAST_SAFE)) &
           (magnitude(row->pivot + mean - row->pivot) > 0);
}

INLINE mask is_extreme(vec size) {
    return ~(size < MOST_SAFE * MOST_SAFE) | ((size > 0) & (size < LEAST_SAFE * LEAST_SAFE));
}

/* Both passes leave the sum of d^2 first and, if the rows are `centred`, that of d second. The
 * first pass may take d to be x. A gradient's products with d, in sum number `products` unless
 * that is 0, must stay in range too. */
INLINE void measure_rows(batch *b, bool centred, int products, pass *first, pass *again) {
    if (has(b, PRESENT)) reduce(b, count_entries);
    EACH_STRIP(row, b) {
        row->count = has(b, PRESENT) ? row->found.sum[0] : splat((real)b->row_length);
        row->shrink = splat(1), row->pivot = row->mean = splat(0);
        row->stage = splat(AS_GIVEN);
    }
    reduce(b, first);
    for (int round = 0;; round++) {
        bool unsafe = false, off_centre = false;
        b->resting = b->segments == 1 ? UINT64_MAX : 0;
        EACH_STRIP(row, b) {
            vec square = row->found.sum[0] / row->count;
            vec mean = row->mean = centred ? row->found.sum[1] / row->count : splat(0);
            vec spread = at_least(mul_add(-mean, mean, square), 0) +
                         b->settings[EPS] * row->shrink * row->shrink;
            row->factor = nan_where(square == INF, or_zero(spread != 0, 1 / vec_sqrt(spread)));
            mask due = (spread < LEAST_SAFE) | (square > MOST_SAFE);
            if (products) due |= is_extreme(magnitude(row->found.sum[products]));
            due &= row->stage == (real)AS_GIVEN;
            if (any(due)) unsafe = true, row->stage = where(due, (real)TO_SHRINK, row->stage);
            if (centred && any(is_off_centre(row))) off_centre = true, wake(b, row);
        }
        if (!(unsafe || off_centre) || round == MOST_ROUNDS) return;
        if (off_centre)
            EACH_STRIP(row, b)
                row->pivot += or_zero(is_off_centre(row), row->mean);
        if (unsafe) b->resting = 0, shrink_rows(b);
        reduce(b, again);
    }
}
