/* logsumexp = top + log|sum(b e^d)|, with d = scale x - top, and its gradient
 * g scale b e^d / sum(b e^d). A term whose b is 0 is left out, whatever its x. */
#include "../../math/logarithm.h"
#include "../../math/unbounded.h"
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, largest_weight, share, incoming;
    vec clash;      /* NaN where infinite terms have both signs, else 0 */
    vec folded;     /* 1 in a row whose weights went into its distances */
    vec second_top; /* of those */
    vec g, extreme, power;
} facts;

#include "../shortcut.h"
#include "extreme.h"
#include "log_sum.h"
#include "scaled.h"

INLINE yield fetching_terms(entry e) { return fetch_ahead(e, X), term_at_distance(e); }
INLINE yield chained_terms(entry e) { return with_next_tops(e, term_at_distance(e)); }
PASS(sum_terms, fetching_terms, .sums = 2);
PASS(sum_chained_terms, chained_terms, .sums = 2, .maxima = 1, .chained = true);

/* The gradient needs no logarithm, so the tops can stay among the rest. */
INLINE yield kept_term(entry e) {
    vec term = exp_of_negative(distance(e), SUM_LIFT);
    fetch_ahead(e, X), fetch_ahead(e, DX);
    return (yield){.sum = {term}, .kept = term};
}
PASS(sum_and_keep_terms, kept_term, .sums = 1, .keeps = true);

INLINE yield weighted_entry(entry e) {
    yield y = new_entry(where(operand(e, B) == 0, -INF, signed_entry(e)));
    return y.largest[1] = magnitude(operand(e, B)), y;
}
PASS(largest_weighted, weighted_entry, .maxima = 2, .keeps = true);

INLINE yield top_weight(entry e) {
    vec weight = or_zero(distance(e) == 0, operand(e, B));
    return (yield){.largest = {weight, -weight}};
}
PASS(top_weights, top_weight, .maxima = 2);

static void note_clashes(batch *b) {
    reduce(b, top_weights);
    EACH_STRIP(row, b) {
        mask both = (row->found.largest[0] > 0) & (row->found.largest[1] > 0);
        row->clash = nan_where(both & (row->top == INF), splat(0));
    }
}

/* The rest, the tops, and the size of both. */
INLINE yield weighted_terms(entry e, vec d, vec weight) {
    vec term = weight * exp_of_negative(d, SUM_LIFT);
    fetch_ahead(e, X);
    return (yield){.sum = {where_less(d, 0, term, 0), where_less(d, 0, 0, term), magnitude(term)},
                   .kept = term};
}

INLINE yield plain_terms(entry e) { return weighted_terms(e, distance(e), operand(e, B)); }
PASS(sum_weighted_terms, plain_terms, .sums = 3);
PASS(keep_weighted_terms, plain_terms, .sums = 3, .keeps = true);

INLINE yield folded_entry(entry e) {
    return new_entry(distance(e) + or_zero(e.row->folded > 0, whole_log(magnitude(operand(e, B)))));
}
PASS(largest_folded, folded_entry, .maxima = 1, .keeps = true);

INLINE vec unfolded_weight(entry e) {
    return where(e.row->folded > 0, times_sign(splat(1), operand(e, B)), operand(e, B));
}
INLINE vec folded_distance(entry e) { return distance_below(e.x, e.row->second_top, 1); }
INLINE yield folded_terms(entry e) {
    return weighted_terms(e, folded_distance(e), unfolded_weight(e));
}
PASS(sum_folded_terms, folded_terms, .sums = 3);

/* Weights so far from 1 that a term could overflow, or one that was flushed could count. */
static bool needs_folding(batch *b) {
    bool needed = false;
    EACH_STRIP(row, b) {
        vec size = row->found.sum[2];
        vec least = at_least(row->largest_weight * (SMALLEST_NORMAL * (real)0x1p64), 0x1p-40);
        mask doubtful = ((size < least) & (row->top > -INF)) | (row->largest_weight > (real)0x1p30);
        row->folded = or_zero(doubtful, splat(1)), needed |= any(doubtful);
    }
    return needed;
}

/* Leaves two lifted sums: of the rest, and of the tops or, without b, of all. If it keeps the terms
 * and has no b, it leaves only the sum of all. True if it kept them, which folding rules out. */
static bool add_terms(batch *b, bool keep, bool may_chain) {
    bool plain = !has(b, B) && b->settings[SCALE] > 0,
         chained = plain && may_chain && is_chained(b);
    if (!(chained && b->follows))
        reduce(b, has(b, B) ? largest_weighted : plain ? largest_entry : largest_signed);
    EACH_STRIP(row, b)
        row->largest_weight = row->found.largest[1], row->second_top = row->clash = splat(0);
    bool finite = note_tops(b);
    if (!finite || size_of(b->settings[SCALE]) != 1) keep_distances(b, scaled_distances);
    if (!has(b, B)) {
        reduce(b, keep ? sum_and_keep_terms : chained ? sum_chained_terms : sum_terms);
        return keep;
    }
    if (!finite) note_clashes(b);
    reduce(b, sum_weighted_terms);
    if (needs_folding(b)) {
        reduce(b, largest_folded);
        EACH_STRIP(row, b)
            row->second_top = row->found.largest[0], row->shift = splat(0);
        reduce(b, sum_folded_terms);
        return false;
    }
    if (keep) reduce(b, keep_weighted_terms);
    return keep;
}

/* A small rest keeps its digits in a log1p. */
INLINE vec log_of_size(vec rest, vec tops) {
    mask small = magnitude(rest + rest) < magnitude(tops);
    return whole_log(magnitude(where(small, tops, rest + tops)) * UNLIFT) +
           whole_log1p(or_zero(small, rest / tops));
}

static void logsumexp(batch *b) {
    add_terms(b, false, true);
    EACH_STRIP(row, b) {
        vec sum, logarithm;
        if (has(b, B)) {
            vec rest = row->found.sum[0] + row->clash, tops = row->found.sum[1];
            sum = rest + tops, logarithm = row->second_top + log_of_size(rest, tops);
        } else {
            sum = row->found.sum[1], logarithm = log_of_sum(&row->found);
        }
        vec result = mul_add(row->top, size_of(b->settings[SCALE]), logarithm);
        *for_rows(b, OUT, row) = has(b, SIGN) ? result : nan_where(sum < 0, result);
        if (has(b, SIGN))
            *for_rows(b, SIGN, row) =
                keep_nan(result, or_zero(sum != 0, times_sign(splat(1), sum)));
    }
}
ROW_FUNCTION(logsumexp)

INLINE void short_logsumexp(short_row *r, char *out, ptrdiff_t length) {
    reduce_shortly(r, term_at_distance, (pass_shape){.sums = 2});
    *(loose_real *)out = (r->row.top + log_of_sum(&r->row.found))[0];
}
ROW_SHORTCUT(logsumexp, short_logsumexp)

INLINE yield gradient(entry e) {
    mask counts = (e.x != 0) & (e.row->incoming != 0);
    return (yield){.out = {or_zero(counts, e.x * e.row->share * e.row->incoming)}};
}
PASS(write_gradient, gradient, .out = {DX});

/* The same from the distances. The share is that of a lifted term. */
INLINE yield extreme_gradient(entry e) {
    e.x = distance(e);
    vec d = folded_distance(e), weight = given(e, B) ? unfolded_weight(e) : splat(1);
    unbounded slope = unbounded_times(unbounded_exp(d), weight);
    slope = unbounded_times(slope, e.row->share), slope.power += (real)SUM_LIFT;
    slope = unbounded_times(unbounded_times(slope, e.row->g), splat(setting(e, SCALE)));
    e.x = weight * exp_of_negative(d, SUM_LIFT);
    return (yield){.out = {if_extreme(e.row, slope, gradient(e).out[0])}};
}
PASS(write_extreme_gradient, extreme_gradient, .out = {DX}, .rare = true);

/* Under a huge g scale, even the terms that were flushed count. One that underflows counts too
 * where weights cancel, as the shares are then huge. */
static void logsumexp_backward(batch *b) {
    bool extreme = false;
    EACH_STRIP(row, b) {
        row->g = *for_rows(b, G, row), row->incoming = row->g * b->settings[SCALE];
        vec size = magnitude(row->incoming);
        mask tiny = (size < SMALLEST_NORMAL) & (row->g != 0) & (splat(b->settings[SCALE]) != 0);
        extreme |=
            mark_extreme(row, (tiny | (size > MOST_PLAIN_FACTOR)) & (magnitude(row->g) < INF));
    }
    bool kept = add_terms(b, !extreme, false);
    EACH_STRIP(row, b) {
        vec sum = row->found.sum[!has(b, B) && !kept];
        if (has(b, B)) sum += row->found.sum[1] + row->clash;
        row->share = 1 / sum, excuse_unless_finite(row, row->share);
        vec size = magnitude(row->incoming);
        if (!any_less(splat(1), size)) continue;
        vec lift = lift_for_factor(or_zero(size <= MOST_PLAIN_FACTOR, size));
        row->share *= lift, row->incoming /= lift;
    }
    finish(b, kept ? write_gradient : write_extreme_gradient);
}
ROW_FUNCTION(logsumexp_backward)
