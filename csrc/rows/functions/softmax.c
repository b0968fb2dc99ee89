/* softmax = e^d / sum(e^d) and log_softmax = d - log(sum(e^d)), with d = z - max(z) and
 * z = scale x + bias. */
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, octaves, share, logarithm, last_shift;
} facts;

#include "log_sum.h"
#include "scaled.h"

/* A bias of -inf masks its entry, whatever that holds. */
INLINE yield with_bias(entry e, vec x, real scale) {
    vec bias = operand(e, BIAS);
    return new_entry(vec_where_less_equal(bias, splat(-INF), bias, mul_add(x, scale, bias)));
}

INLINE yield biased(entry e) { return with_bias(e, e.x, setting(e, SCALE)); }
PASS(largest_biased, biased, .maxima = 1, .keeps = true);

INLINE yield levelled_and_biased(entry e) { return with_bias(e, signed_entry(e), 1); }
PASS(largest_levelled, levelled_and_biased, .maxima = 1, .keeps = true);

INLINE bool is_moderate(real scale) { return scale >= 0x1p-20 && scale <= 0x1p10; }

/* Leaves distance(e) to give d over the scale that it returns, which is 1 unless it is moderate. */
static real find_distances(batch *b, bool takes_scale, bool chained) {
    real given = b->settings[SCALE], scale = has(b, BIAS) ? 1 : size_of(given);
    if (has(b, BIAS))
        reduce(b, given == 0 ? largest_levelled : largest_biased);
    else if (!(chained && b->follows))
        reduce(b, given > 0 ? largest_entry : largest_signed);
    if (note_tops(b) && (scale == 1 || (takes_scale && is_moderate(scale)))) return scale;
    keep_distances(b, has(b, BIAS) ? unscaled_distances : scaled_distances);
    return 1;
}

/* What the bias masks keeps its result even in a row of NaN. */
INLINE bool bias_may_hide_nan(const batch *b) {
    bool found = false;
    EACH_STRIP(row, b)
        found |= has(b, BIAS) && any(is_nan(row->found.sum[0] + row->logarithm));
    return found;
}

INLINE yield unless_masked(entry e, yield y) {
    return (yield){.out = {where(operand(e, BIAS) == -INF, e.line->hidden, y.out[0])}};
}

/* Whether the next batch can write this one's result. Not if it has a top of +inf, as it then keeps
 * its distances first. */
INLINE bool next_can_finish(const batch *b) {
    bool can = b->leads;
    EACH_STRIP(row, b)
        can &= !any(row->found.largest[0] == INF);
    return can;
}

INLINE yield exponential(entry e) {
    vec term = exp2_of_negative(distance(e), e.row->octaves);
    return (yield){.sum = {term}, .kept = term};
}
INLINE yield fetching_exponential(entry e) {
    return fetch_ahead(e, X), fetch_ahead(e, OUT), exponential(e);
}
INLINE yield chained_exponential(entry e) {
    yield y = with_next_tops(e, exponential(e));
    return y.owed = in_last_batch(e, KEPT) * e.row->share, y;
}
PASS(sum_exponentials, fetching_exponential, .sums = 1, .keeps = true);
PASS(sum_chained_exponentials, chained_exponential, .sums = 1, .maxima = 1, .keeps = true,
     .chained = true, .owed = OUT);

INLINE yield share(entry e) { return (yield){.out = {e.x * e.row->share}}; }
INLINE yield masked_share(entry e) { return unless_masked(e, share(e)); }
PASS(write_shares, share, .out = {OUT});
PASS(write_masked_shares, masked_share, .out = {OUT});

static void softmax(batch *b) {
    bool chained = is_chained(b) && !has(b, BIAS) && is_moderate(b->settings[SCALE]);
    real octaves = (real)(find_distances(b, true, chained) * WIDE_LOG2_E);
    EACH_STRIP(row, b)
        row->shift = nudged(row->shift), row->octaves = splat(octaves), row->logarithm = splat(0);
    reduce(b, chained ? sum_chained_exponentials : sum_exponentials);
    EACH_STRIP(row, b)
        row->share = or_zero(row->found.sum[0] != 0, 1 / row->found.sum[0]);
    b->owes = chained && next_can_finish(b);
    if (!b->owes) finish(b, bias_may_hide_nan(b) ? write_masked_shares : write_shares);
}
ROW_FUNCTION(softmax)

INLINE yield fetching_terms(entry e) {
    return fetch_ahead(e, X), fetch_ahead(e, OUT), rest_and_all(e);
}
INLINE yield chained_terms(entry e) {
    yield y = with_next_tops(e, rest_and_all(e));
    return y.owed = (in_last_batch(e, X) - e.row->last_shift) - e.row->logarithm, y;
}
PASS(sum_terms, fetching_terms, .sums = 2);
PASS(sum_chained_terms, chained_terms, .sums = 2, .maxima = 1, .chained = true, .owed = OUT);

INLINE yield log_share(entry e) { return (yield){.out = {distance(e) - e.row->logarithm}}; }
INLINE yield masked_log_share(entry e) { return unless_masked(e, log_share(e)); }
PASS(write_log_shares, log_share, .out = {OUT});
PASS(write_masked_log_shares, masked_log_share, .out = {OUT});

static void log_softmax(batch *b) {
    bool chained = is_chained(b) && !has(b, BIAS) && b->settings[SCALE] == 1;
    find_distances(b, false, chained);
    reduce(b, chained ? sum_chained_terms : sum_terms);
    EACH_STRIP(row, b)
        row->logarithm = log_of_sum(&row->found), row->last_shift = row->shift;
    b->owes = chained && b->leads && b->current != b->kept;
    if (!b->owes) finish(b, bias_may_hide_nan(b) ? write_masked_log_shares : write_log_shares);
}
ROW_FUNCTION(log_softmax)
