/* With d = x - max(x) and a target q for each class, the loss is sum(q) log(sum(e^d)) - sum(q d),
 * and its gradient sum(q) softmax - q. A term whose q is 0 is left out, whatever its x.
 *
 * q = class_weight ((1 - smoothing) label + smoothing / classes). The part that a hard label gives
 * is a single entry, so without smoothing no pass needs q at all. */
#include "../../math/extended.h"
#include "../../math/unbounded.h"
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, label_logit, label_weight, even_target, share, total_target, scale;
    vec lift; /* taken from the scale, and given to the share */
    vec label_gradient, extreme, power;

    /* These are for extreme rows. The slope is sum(q) times the top's share. */
    vec soft, whole_scale, logarithm, top_share;
    unbounded whole_target, whole_loss, slope;
} facts;

#include "count.h"
#include "extreme.h"
#include "log_sum.h"

INLINE bool is_ignored(const batch *b, int row) {
    return has(b, IGNORE_INDEX) && indexes(b, LABELS)[row] == *indexes(b, IGNORE_INDEX);
}

/* The entry that a row's label names; NULL if it is ignored, or not in this segment. */
INLINE loose_real *labelled_entry(const batch *b, lines l, int row) {
    return is_ignored(b, row) ? NULL : single_entry(b, l, row, indexes(b, LABELS)[row]);
}

/* The second maximum is the label's logit. The sums are whether there is one, and its weight. */
static bool largest_and_label(batch *b) {
    EACH_STRIP(row, b)
        row->found.largest[1] = splat(-INF), row->found.sum[0] = row->found.sum[1] = splat(0);
    for (int row = 0; row < b->rows; row++) {
        const loose_real *logit = labelled_entry(b, *b->current, row);
        tally *found = &((facts *)b->known)[row / LANES].found;
        if (!logit) continue;
        found->largest[1][row % LANES] = *logit, found->sum[0][row % LANES] = 1;
        found->sum[1][row % LANES] =
            has(b, CLASS_WEIGHT) ? *labelled_entry(b, b->operands[CLASS_WEIGHT], row) : 1;
    }
    return largest_entry(b);
}

typedef enum { NO_TARGETS, EVEN_TARGETS, SOFT_TARGETS } targets;

INLINE vec unweighted_target(entry e, targets kind) {
    vec q = e.row->even_target;
    return kind == SOFT_TARGETS ? mul_add(operand(e, LABELS), 1 - setting(e, LABEL_SMOOTHING), q)
                                : q;
}

INLINE vec target(entry e, targets kind) {
    vec q = unweighted_target(e, kind);
    return given(e, CLASS_WEIGHT) ? q * operand(e, CLASS_WEIGHT) : q;
}

/* Other rows keep x itself, so that a neighbour's infinity does not round their distances. */
INLINE yield levelled_entry(entry e) {
    return (yield){.kept = where(e.row->top == INF, distance_below(e.x, e.row->top, 1), e.x)};
}
PASS(level_infinite_rows, levelled_entry, .keeps = true);

/* A small loss is the rest itself, so the distance's rounding may not reach the exponential. */
INLINE vec lifted_term(entry e) {
    vec floor = splat(EXP_FLOOR(SUM_LIFT));
    extended d = exact_sum(vec_min(-e.row->shift, e.x), vec_max(-e.row->shift, e.x));
    d = (extended){at_least(d.high, floor), where_less(floor, d.high, d.low, 0)};
    octave o = nearest_octave(d.high, splat(LOG2_E), SUM_LIFT);
    return mul_add(o.scale, growth_beyond(d, o.n), o.scale);
}

/* Such a rest is its own logarithm. */
INLINE mask has_tiny_rest(const tally *t) {
    return (t->sum[0] < (real)0x1p-16) & (t->sum[1] * UNLIFT < 2);
}

/* A tiny rest is weighted while lifted, as it may be subnormal. */
INLINE vec times_log_of_sum(vec weight, const tally *t) {
    return where(has_tiny_rest(t), weight * t->sum[0] * UNLIFT,
                 product_or_zero(weight, log_of_sum(t)));
}

INLINE yield terms(entry e, targets kind) {
    vec term = lifted_term(e), rest = where_less(distance(e), 0, term, 0);
    yield y = {.sum = {rest, term}, .kept = term};
    fetch_ahead(e, X);
    if (kind) y.sum[2] = target(e, kind), y.sum[3] = product_or_zero(y.sum[2], distance(e));
    return y;
}

INLINE yield gradient(entry e, targets kind) {
    vec share = e.x * e.row->share;
    vec slope = kind ? mul_add(share, e.row->total_target, -target(e, kind) * e.row->lift)
                     : share * e.row->total_target;
    return (yield){.out = {where_less(0, magnitude(e.row->scale), slope * e.row->scale, 0)}};
}

INLINE yield hard_terms(entry e) { return terms(e, NO_TARGETS); }
INLINE yield fetching_terms(entry e) { return fetch_ahead(e, GRADIENT), hard_terms(e); }
INLINE yield even_terms(entry e) { return terms(e, EVEN_TARGETS); }
INLINE yield soft_terms(entry e) { return terms(e, SOFT_TARGETS); }
PASS(sum_hard_terms, hard_terms, .sums = 2);
PASS(keep_hard_terms, fetching_terms, .sums = 2, .keeps = true);
PASS(keep_even_terms, even_terms, .sums = 4, .keeps = true);
PASS(keep_soft_terms, soft_terms, .sums = 4, .keeps = true);

INLINE yield hard_gradient(entry e) { return gradient(e, NO_TARGETS); }
INLINE yield even_gradient(entry e) { return gradient(e, EVEN_TARGETS); }
INLINE yield soft_gradient(entry e) { return gradient(e, SOFT_TARGETS); }
PASS(write_hard_gradient, hard_gradient, .out = {GRADIENT});
PASS(write_even_gradient, even_gradient, .out = {GRADIENT});
PASS(write_soft_gradient, soft_gradient, .out = {GRADIENT});

/* A hard label's own entry takes one more term. In an extreme row it is worked out whole. */
static void write_labels(batch *b, bool extreme) {
    for (int row = 0; row < b->rows; row++) {
        loose_real *gradient = labelled_entry(b, b->operands[GRADIENT], row);
        const facts *strip = (facts *)b->known + row / LANES;
        if (gradient && extreme && strip->extreme[row % LANES]) *gradient = -0.0;
        if (gradient) *gradient += strip->label_gradient[row % LANES];
    }
}

static bool write_labelled_gradient(batch *b) {
    (b->settings[LABEL_SMOOTHING] ? write_even_gradient : write_hard_gradient)(b);
    return write_labels(b, false), false;
}

/* ---- Extreme rows, whose tops are finite. Their passes start again from the logits. ---- */

INLINE targets kind_of(entry e) { return e.row->soft[0] ? SOFT_TARGETS : EVEN_TARGETS; }

INLINE unbounded whole_target(entry e) {
    unbounded q = unbound(unweighted_target(e, kind_of(e)));
    return given(e, CLASS_WEIGHT) ? unbounded_times(q, operand(e, CLASS_WEIGHT)) : q;
}

INLINE unbounded whole_depth(vec x, const facts *row) {
    return unbounded_difference(unbound(row->top), unbound(x));
}

RARE unbounded whole_term(vec x, vec top) {
    extended d = exact_sum(vec_min(-top, x), vec_max(-top, x));
    return unbounded_times(unbounded_exp(d.high), 1 + where_less(magnitude(d.low), 1, d.low, 0));
}

INLINE unbounded weighted_depth(entry e) {
    return unbounded_product(whole_target(e), whole_depth(e.x, e.row));
}

INLINE unbounded term_below_top(entry e) {
    return whole_term(where_less(e.x, e.row->top, e.x, -INF), e.row->top);
}

UNBOUNDED_SUM(sum_whole_targets, whole_target);
UNBOUNDED_SUM(sum_weighted_depths, weighted_depth);
UNBOUNDED_SUM(sum_whole_rest, term_below_top);

INLINE unbounded whole_gradient(vec x, vec top, unbounded slope, unbounded q, vec scale) {
    return unbounded_times(unbounded_difference(unbounded_product(whole_term(x, top), slope), q),
                           scale);
}

INLINE yield extreme_gradient(entry e) {
    const facts *row = e.row;
    unbounded careful =
        whole_gradient(e.x, row->top, row->slope, whole_target(e), row->whole_scale);
    e.x = levelled_entry(e).kept, e.x = lifted_term(e);
    return (yield){.out = {if_extreme(row, careful, gradient(e, kind_of(e)).out[0])}};
}
PASS(write_extreme_soft_gradient, extreme_gradient, .out = {GRADIENT}, .rare = true);

static bool write_extreme_labelled_gradient(batch *b) {
    write_extreme_soft_gradient(b);
    return write_labels(b, true), false;
}

INLINE unbounded label_part(const batch *b, const facts *row) {
    return unbounded_times(unbound(row->label_weight), splat(1 - b->settings[LABEL_SMOOTHING]));
}

RARE void finish_extreme_rows(batch *b, bool soft) {
    start_again(b);
    EACH_STRIP(row, b) {
        row->soft = splat(soft), row->whole_scale = *for_rows(b, GRAD_SCALE, row);
        row->logarithm = or_zero(~has_tiny_rest(&row->found), log_of_sum(&row->found));
        row->top_share = 1 / (row->found.sum[1] * UNLIFT);
    }
    sum_unbounded(b, sum_whole_targets);
    EACH_STRIP(row, b)
        row->whole_target = unbounded_sum(found_sum(row), label_part(b, row));
    sum_unbounded(b, sum_weighted_depths);
    EACH_STRIP(row, b)
        row->whole_loss =
            unbounded_sum(found_sum(row), unbounded_product(label_part(b, row),
                                                            whole_depth(row->label_logit, row)));
    sum_unbounded(b, sum_whole_rest);
    EACH_STRIP(row, b) {
        unbounded logarithm =
            with_power(where_less(0, row->logarithm, row->logarithm, row->found.sum[0]),
                       where_less(0, row->logarithm, 0, row->power));
        unbounded loss =
            unbounded_sum(row->whole_loss, unbounded_product(row->whole_target, logarithm));
        *for_rows(b, LOSS, row) = if_extreme(row, loss, *for_rows(b, LOSS, row));
        row->slope = unbounded_times(row->whole_target, row->top_share);
        unbounded q = unbounded_times(unbound(row->label_weight),
                                      1 - b->settings[LABEL_SMOOTHING] + row->even_target);
        unbounded at_label =
            whole_gradient(row->label_logit, row->top, row->slope, q, row->whole_scale);
        row->label_gradient = if_extreme(row, at_label, row->label_gradient);
    }
    if (has(b, GRADIENT))
        finish(b, soft ? write_extreme_soft_gradient : write_extreme_labelled_gradient);
}

/* Huge weights may overflow, and bring up terms that were flushed. Tiny ones may have underflowed.
 * An infinite loss may come from a distance that overflowed before it was weighted. */
INLINE mask is_extreme(const batch *b, const facts *row, vec gain, vec loss, bool soft) {
    mask tiny = row->total_target < (real)0x1p-40;
    if (!(soft && has(b, CLASS_WEIGHT))) tiny &= row->total_target > 0;
    mask beyond = tiny | ~(gain <= MOST_PLAIN_FACTOR) | (loss == INF);
    return beyond & (magnitude(row->top) < INF) & (row->found.sum[1] > 0);
}

static void cross_entropy(batch *b, bool soft) {
    real smoothing = b->settings[LABEL_SMOOTHING];
    bool counts = smoothing && has(b, PRESENT), extreme = false;
    bool weighted = soft || smoothing || has(b, CLASS_WEIGHT);
    EACH_STRIP(row, b)
        weighted |= any_less(splat(1), magnitude(*for_rows(b, GRAD_SCALE, row)));
    if (weighted) preserve_input(b);
    if (counts) reduce(b, count_entries);
    EACH_STRIP(row, b)
        row->even_target =
            smoothing ? smoothing / (counts ? row->found.sum[0] : splat((real)b->row_length))
                      : splat(0);
    reduce(b, soft ? largest_entry : largest_and_label);
    EACH_STRIP(row, b) {
        row->label_logit = soft ? splat(0) : row->found.largest[1];
        row->label_weight = soft ? splat(0) : row->found.sum[1];
        if (!soft) row->even_target = or_zero(row->found.sum[0] > 0, row->even_target);
    }
    if (!note_tops(b)) {
        reduce(b, level_infinite_rows);
        EACH_STRIP(row, b)
            row->shift = or_zero(row->top != INF, row->shift);
    }
    reduce(b, soft               ? keep_soft_terms
              : smoothing        ? keep_even_terms
              : has(b, GRADIENT) ? keep_hard_terms
                                 : sum_hard_terms);
    EACH_STRIP(row, b) {
        vec sum = row->found.sum[1], label_target = row->label_weight * (1 - smoothing);
        vec below = product_or_zero(label_target, distance_below(row->label_logit, row->top, 1));
        row->total_target = label_target;
        if (soft || smoothing) row->total_target += row->found.sum[2], below += row->found.sum[3];
        vec loss = *for_rows(b, LOSS, row) =
            times_log_of_sum(row->total_target, &row->found) - below;
        row->share = or_zero(sum != 0, 1 / sum);
        row->scale = or_zero(row->total_target != 0, *for_rows(b, GRAD_SCALE, row));
        row->label_gradient = -label_target * row->scale, row->lift = splat(1);
        if (!weighted) continue;
        vec gain =
            at_least(row->total_target, 1) * at_least(magnitude(*for_rows(b, GRAD_SCALE, row)), 1);
        extreme |= mark_extreme(row, is_extreme(b, row, gain, loss, soft));
        vec factor = magnitude(row->scale) * at_least(row->total_target, 1);
        row->lift = lift_for_factor(or_zero(gain <= MOST_PLAIN_FACTOR, factor));
        row->share *= row->lift, row->scale /= row->lift;
    }
    if (extreme) return finish_extreme_rows(b, soft);
    if (has(b, GRADIENT)) finish(b, soft ? write_soft_gradient : write_labelled_gradient);
}

/* A long row that is ignored ends before its first entry, and so costs no arithmetic. */
static void softmax_cross_entropy(batch *b) {
    bool skips = has(b, IGNORE_INDEX) && !b->side_by_side && b->row_length >= 64;
    double limits[skips ? b->rows : 1];
    for (int row = 0; skips && row < b->rows; row++)
        limits[row] = is_ignored(b, row) ? 0 : (double)b->row_length;
    b->limits = skips ? limits : NULL;
    cross_entropy(b, false);
}
ROW_FUNCTION(softmax_cross_entropy)

static void soft_cross_entropy(batch *b) { cross_entropy(b, true); }
ROW_FUNCTION(soft_cross_entropy)
