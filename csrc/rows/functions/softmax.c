/* softmax = e^d / sum(e^d) and log_softmax = d - log(sum(e^d)), with d = z - max(z) and
 * z = scale x + bias.
 *
 * With a bias, z is kept times a power of two so small that it cannot overflow. */
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, octaves, share, logarithm, last_shift;
    vec shrink,
        stretch; /* that power of two; and what the distances are still to be multiplied by */
} facts;

#include "../shortcut.h"
#include "log_sum.h"
#include "scaled.h"

/* Shrunk by this and by the scale's power of two, the terms of z add up to 5/8 of the range. */
enum { LEAST_STRETCH = 8 };

INLINE bool is_moderate(real scale) { return scale >= 0x1p-20 && scale <= 0x1p10; }

/* A bias of -inf masks its entry, whatever that holds. */
INLINE yield with_bias(entry e, vec x, real scale) {
    vec bias = operand(e, BIAS), z = mul_add(x, scale * e.row->shrink, bias * e.row->shrink);
    return new_entry(vec_where_less_equal(bias, splat(-INF), bias, z));
}

INLINE yield biased(entry e) { return with_bias(e, e.x, setting(e, SCALE)); }
PASS(largest_biased, biased, .maxima = 1, .keeps = true);
PASS(look_at_biased, biased, .maxima = 1, .rare = true);

INLINE yield levelled_and_biased(entry e) { return with_bias(e, signed_entry(e), 1); }
PASS(largest_levelled, levelled_and_biased, .maxima = 1, .keeps = true);

/* A float64 bias that rounds to -inf, as the usual mask does, is harmless beside a moderate top if
 * its own scale x is below that size too. The second maximum is huge where that may not hold. */
INLINE yield biased_with_reach(entry e) {
    yield y = biased(e);
    vec reach = mul_add(e.x, setting(e, SCALE), at_least(operand(e, BIAS), 0));
    return y.largest[1] = vec_min(reach, splat(INF)) /* NaN becomes inf */, y;
}
PASS(largest_with_reach, biased_with_reach, .maxima = 2, .keeps = true);

static bool misfits_may_count(const batch *b) {
    bool may_count = false;
    EACH_STRIP(row, b)
        may_count |=
            any_less(splat(MODERATE), vec_max(row->found.largest[1], -row->found.largest[0]));
    return may_count;
}

/* In two factors, as the inverse of the least shrink overflows. */
INLINE yield biased_distance(entry e) {
    return (yield){.kept = distance_below(e.x, e.row->top, LEAST_STRETCH) * e.row->stretch};
}
PASS(biased_distances, biased_distance, .keeps = true);

/* Under a huge scale the bias could underflow when shrunk, so only rows with a huge top are. */
static void shrink_only_huge_rows(batch *b) {
    reduce(b, look_at_biased);
    EACH_STRIP(row, b) {
        mask huge = ~(magnitude(row->found.largest[0]) * row->stretch < MODERATE);
        row->shrink = where(huge, row->shrink, (real)1 / LEAST_STRETCH);
        row->stretch = where(huge, row->stretch, 1);
    }
}

static real find_biased_distances(batch *b) {
    real scale = b->settings[SCALE];
    vec inverse = splat(1), octave = inverse;
    if (size_of(scale) >= 2) inverse = inverse_octave(splat(size_of(scale))), octave = 1 / inverse;
    real stretch = LEAST_STRETCH * octave[0];
    bool narrowed = FA_BITS == 32 && is_narrowed(b, BIAS), foldable = is_moderate(stretch);
    EACH_STRIP(row, b)
        row->shrink = inverse / (real)LEAST_STRETCH, row->stretch = octave;
    if (narrowed) preserve_input(b);
    if (stretch > MODERATE) shrink_only_huge_rows(b);
    reduce(b, scale == 0 ? largest_levelled : narrowed ? largest_with_reach : largest_biased);
    if (narrowed && (scale == 0 || !foldable || misfits_may_count(b)) && hand_over_misfits(b, BIAS))
        return 0;
    note_tops(b);
    /* Without FMA, log_softmax's stretched z could overflow where its distance does not. */
    EACH_STRIP(row, b)
        foldable &= !any_less(splat(MODERATE), magnitude(row->shift));
    if (foldable) return stretch;
    keep_distances(b, biased_distances);
    return 1;
}

/* Leaves distance(e) to give d over the factor that it returns. That is a power of two, unless the
 * function `takes_scale`; or 0, if the batch has been computed in float64 instead. */
static real find_distances(batch *b, bool takes_scale, bool chained) {
    if (has(b, BIAS)) return find_biased_distances(b);
    real given = b->settings[SCALE], scale = size_of(given);
    if (!(chained && b->follows)) reduce(b, given > 0 ? largest_entry : largest_signed);
    if (note_tops(b) && (scale == 1 || (takes_scale && is_moderate(scale)))) return scale;
    keep_distances(b, scaled_distances);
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
    return y.deferred = in_last_batch(e, KEPT) * e.row->share, y;
}
PASS(sum_exponentials, fetching_exponential, .sums = 1, .keeps = true);
PASS(sum_chained_exponentials, chained_exponential, .sums = 1, .maxima = 1, .keeps = true,
     .chained = true, .deferred = OUT);

INLINE yield share(entry e) { return (yield){.out = {e.x * e.row->share}}; }
INLINE yield masked_share(entry e) { return unless_masked(e, share(e)); }
PASS(write_shares, share, .out = {OUT});
PASS(write_masked_shares, masked_share, .out = {OUT});

INLINE void note_octaves(facts *row, real stretch) {
    row->shift = nudged(row->shift), row->octaves = splat((real)(stretch * WIDE_LOG2_E));
}

static void softmax(batch *b) {
    bool chained = is_chained(b) && !has(b, BIAS) && is_moderate(b->settings[SCALE]);
    real stretch = find_distances(b, true, chained);
    if (!stretch) return;
    EACH_STRIP(row, b)
        note_octaves(row, stretch), row->logarithm = splat(0);
    reduce(b, chained ? sum_chained_exponentials : sum_exponentials);
    EACH_STRIP(row, b)
        row->share = or_zero(row->found.sum[0] != 0, 1 / row->found.sum[0]);
    b->deferred = chained && next_can_finish(b);
    if (!b->deferred) finish(b, bias_may_hide_nan(b) ? write_masked_shares : write_shares);
}
ROW_FUNCTION(softmax)

INLINE void short_softmax(short_row *r, char *out, ptrdiff_t length) {
    note_octaves(&r->row, 1);
    reduce_shortly(r, exponential, (pass_shape){.sums = 1, .keeps = true});
    r->row.share = 1 / r->row.found.sum[0];
    finish_shortly(r, share, out, length);
}
ROW_SHORTCUT(softmax, short_softmax)

/* Here the shift is stretched already. */
INLINE vec stretched_distance(entry e) { return mul_add(e.x, e.row->stretch, -e.row->shift); }

INLINE yield fetching_terms(entry e) {
    return fetch_ahead(e, X), fetch_ahead(e, OUT), rest_and_all(stretched_distance(e));
}
INLINE yield chained_terms(entry e) {
    yield y = with_next_tops(e, term_at_distance(e));
    return y.deferred = (in_last_batch(e, X) - e.row->last_shift) - e.row->logarithm, y;
}
PASS(sum_terms, fetching_terms, .sums = 2);
PASS(sum_chained_terms, chained_terms, .sums = 2, .maxima = 1, .chained = true, .deferred = OUT);

INLINE yield log_share(entry e) {
    return (yield){.out = {stretched_distance(e) - e.row->logarithm}};
}
INLINE yield masked_log_share(entry e) { return unless_masked(e, log_share(e)); }
PASS(write_log_shares, log_share, .out = {OUT});
PASS(write_masked_log_shares, masked_log_share, .out = {OUT});

static void log_softmax(batch *b) {
    bool chained = is_chained(b) && !has(b, BIAS) && b->settings[SCALE] == 1;
    real stretch = find_distances(b, false, chained);
    if (!stretch) return;
    EACH_STRIP(row, b)
        row->stretch = splat(stretch), row->shift *= stretch;
    reduce(b, chained ? sum_chained_terms : sum_terms);
    EACH_STRIP(row, b)
        row->logarithm = log_of_sum(&row->found), row->last_shift = row->shift;
    b->deferred = chained && b->leads && b->current != b->kept;
    if (!b->deferred) finish(b, bias_may_hide_nan(b) ? write_masked_log_shares : write_log_shares);
}
ROW_FUNCTION(log_softmax)

INLINE void short_log_softmax(short_row *r, char *out, ptrdiff_t length) {
    reduce_shortly(r, term_at_distance, (pass_shape){.sums = 2});
    r->row.stretch = splat(1), r->row.logarithm = log_of_sum(&r->row.found);
    finish_shortly(r, log_share, out, length);
}
ROW_SHORTCUT(log_softmax, short_log_softmax)
