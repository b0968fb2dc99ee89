/* softmax = e^d / sum(e^d) and log_softmax = d - log(sum(e^d)), with d = z - max(z), z = scale x.
 */
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, octaves, share, logarithm;
} facts;

#include "log_sum.h"

/* x takes the scale's sign. A scale of 0 levels the finite entries, and then counts as 1. */
INLINE real size_of(real scale) { return scale == 0 ? 1 : __builtin_fabs(scale); }

INLINE yield signed_entry(entry e) {
    vec x = setting(e, SCALE) < 0 ? -e.x : or_zero(~(magnitude(e.x) < INF), e.x);
    return (yield){.largest = {x}, .kept = x};
}
PASS(largest_signed, signed_entry, .maxima = 1, .keeps = true);

static bool find_tops(batch *b) {
    reduce(b, b->settings[SCALE] > 0 ? largest_entry : largest_signed);
    return note_tops(b);
}

INLINE yield scaled_distance(entry e) {
    return (yield){.kept = distance_below(e.x, e.row->top, size_of(setting(e, SCALE)))};
}
PASS(scaled_distances, scaled_distance, .keeps = true);

INLINE yield exponential(entry e) {
    vec term = exp2_of_negative(distance(e), e.row->octaves, 0);
    fetch_ahead(e, X), fetch_ahead(e, OUT);
    return (yield){.sum = {term}, .kept = term};
}
PASS(sum_exponentials, exponential, .sums = 1, .keeps = true);

INLINE yield share(entry e) { return (yield){.out = {e.x * e.row->share}}; }
PASS(write_shares, share, .out = {OUT});

/* A moderate scale goes into the exponential for nothing. */
static void softmax(batch *b) {
    real scale = size_of(b->settings[SCALE]);
    if (!find_tops(b) || scale < 0x1p-20 || scale > 0x1p10)
        keep_distances(b, scaled_distances), scale = 1;
    EACH_STRIP(row, b)
        row->shift = nudged(row->shift), row->octaves = splat((real)(scale * WIDE_LOG2_E));
    reduce(b, sum_exponentials);
    EACH_STRIP(row, b)
        row->share = or_zero(row->found.sum[0] != 0, 1 / row->found.sum[0]);
    finish(b, write_shares);
}
ROW_FUNCTION(softmax)

INLINE yield fetching_terms(entry e) { return fetch_ahead(e, OUT), rest_and_tops(e); }
PASS(sum_terms, fetching_terms, .sums = 2);

INLINE yield log_share(entry e) { return (yield){.out = {distance(e) - e.row->logarithm}}; }
PASS(write_log_shares, log_share, .out = {OUT});

static void log_softmax(batch *b) {
    if (!find_tops(b) || size_of(b->settings[SCALE]) != 1) keep_distances(b, scaled_distances);
    reduce(b, sum_terms);
    EACH_STRIP(row, b)
        row->logarithm = log_of_sum(&row->found);
    finish(b, write_log_shares);
}
ROW_FUNCTION(log_softmax)
