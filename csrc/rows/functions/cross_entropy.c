/* With d = x - max(x) and a target q for each class, the loss is sum(q) log(sum(e^d)) - sum(q d),
 * and its gradient sum(q) softmax - q. A term whose q is 0 is left out, whatever its x.
 *
 * q = class_weight ((1 - smoothing) label + smoothing / classes). The part that a hard label gives
 * is a single entry, so without smoothing no pass needs q at all. */
#include "../../math/extended.h"
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, label_logit, label_target, even_target, share, total_target, scale;
} facts;

#include "count.h"
#include "log_sum.h"

/* The entry that a row's label names; NULL if it is ignored, or not in this segment. */
INLINE loose_real *labelled_entry(const batch *b, lines l, int row) {
    double label = indexes(b, LABELS)[row];
    bool ignored = has(b, IGNORE_INDEX) && label == *indexes(b, IGNORE_INDEX);
    return ignored ? NULL : single_entry(b, l, row, label);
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

INLINE vec target(entry e, targets kind) {
    vec q = e.row->even_target;
    if (kind == SOFT_TARGETS) q = mul_add(operand(e, LABELS), 1 - setting(e, LABEL_SMOOTHING), q);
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

/* A tiny rest is its own logarithm. It is weighted while lifted, as it may be subnormal. */
INLINE vec times_log_of_sum(vec weight, const tally *t) {
    mask tiny = (t->sum[0] < (real)0x1p-16) & (t->sum[1] * UNLIFT < 2);
    return where(tiny, weight * t->sum[0] * UNLIFT, product_or_zero(weight, log_of_sum(t)));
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
    vec slope =
        kind ? mul_add(share, e.row->total_target, -target(e, kind)) : share * e.row->total_target;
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

static bool write_labelled_gradient(batch *b) {
    (b->settings[LABEL_SMOOTHING] ? write_even_gradient : write_hard_gradient)(b);
    for (int row = 0; row < b->rows; row++) {
        loose_real *gradient = labelled_entry(b, b->operands[GRADIENT], row);
        const facts *strip = (facts *)b->known + row / LANES;
        if (gradient) *gradient -= strip->label_target[row % LANES] * strip->scale[row % LANES];
    }
    return false;
}

static void cross_entropy(batch *b, bool soft) {
    real smoothing = b->settings[LABEL_SMOOTHING];
    bool counts = smoothing && has(b, PRESENT);
    if (counts) reduce(b, count_entries);
    EACH_STRIP(row, b)
        row->even_target =
            smoothing ? smoothing / (counts ? row->found.sum[0] : splat((real)b->row_length))
                      : splat(0);
    reduce(b, soft ? largest_entry : largest_and_label);
    EACH_STRIP(row, b) {
        row->label_logit = row->found.largest[1];
        row->label_target = soft ? splat(0) : row->found.sum[1] * (1 - smoothing);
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
        vec sum = row->found.sum[1];
        vec below =
            product_or_zero(row->label_target, distance_below(row->label_logit, row->top, 1));
        row->total_target = row->label_target;
        if (soft || smoothing) row->total_target += row->found.sum[2], below += row->found.sum[3];
        *for_rows(b, LOSS, row) = times_log_of_sum(row->total_target, &row->found) - below;
        row->share = or_zero(sum != 0, 1 / sum);
        row->scale = or_zero(row->total_target != 0, *for_rows(b, GRAD_SCALE, row));
    }
    if (has(b, GRADIENT)) finish(b, soft ? write_soft_gradient : write_labelled_gradient);
}

static void softmax_cross_entropy(batch *b) { cross_entropy(b, false); }
ROW_FUNCTION(softmax_cross_entropy)

static void soft_cross_entropy(batch *b) { cross_entropy(b, true); }
ROW_FUNCTION(soft_cross_entropy)
