/* Softmax and its family. Each is a reduction or two over the row, then a pass that writes. */
#pragma once

#include "../fastact.h"
#include "../math/exp.h"
#include "../math/log.h"
#include "strip.h"

typedef struct {
    tally (*measure)(const strip *s);
    enum { ADD, LARGEST_OF } join;     /* how the tallies of segments make the row's */
    bool (*settle)(strip *s, tally t); /* notes the row's tally; true asks to measure again */
} reduction;

typedef struct {
    const reduction *reductions[2];
    void (*write)(const strip *s); /* a result for each entry */
    vec (*result)(const strip *s); /* one for each row */
    real padding, hidden_result;   /* what a hidden entry is read as, and gives */
    int cost;                      /* roughly picoseconds per float32 element */
} row_function;

/* ---- The top of the row ---- */

INLINE vec entry(const line *l, entries e) { return e.x; }

static tally find_top(const strip *s) { return (tally){largest_over(s, entry)}; }

static bool settle_top(strip *s, tally t) {
    s->known.top = t.first;
    s->known.shift = or_zero(t.first != -INF, t.first);
    s->infinite = any(t.first == INF);
    s->known.label_logit = t.second;
    s->known.level = splat(-1); /* where sparsemax starts */
    return false;
}

static const reduction TOP = {find_top, LARGEST_OF, settle_top};

/* ---- softmax ---- */

INLINE tally exp_term(const line *l, entries e) { return (tally){exp_of_negative(e.x, 0)}; }
static tally sum_exps(const strip *s) { return sum_over(s, DISTANCES | NUDGED | KEEP, exp_term); }

static bool settle_share(strip *s, tally t) {
    s->known.sum = t.first;
    s->known.level = or_zero(t.first != 0, 1 / t.first);
    return false;
}

static const reduction EXP_SUM = {sum_exps, ADD, settle_share};

INLINE vec share_of_kept(const line *l, entries e) { return e.x * l->known.level; }
INLINE vec share(const line *l, entries e) { return exp_of_negative(e.x, 0) * l->known.level; }

static void write_softmax(const strip *s) {
    if (s->whole_rows)
        write_over(s, KEPT, share_of_kept);
    else
        write_over(s, DISTANCES | NUDGED, share);
}

/* ---- log_softmax, logsumexp and the loss ----
 *
 * The top's own 1 would swallow a small rest, so tops are counted apart and the logarithm is a
 * log1p. The terms are lifted, since many subnormal ones can add up to a normal rest. */

enum { SUM_LIFT = 48 };
#define UNLIFT ((real)0x1p-48)

INLINE tally rest_term(const line *l, entries e) {
    vec term = exp_of_negative(e.x, SUM_LIFT), rest = where_less(e.x, 0, term, 0);
    return (tally){rest, term - rest};
}
static tally sum_rest(const strip *s) { return sum_over(s, DISTANCES | COUNT, rest_term); }
static tally sum_and_keep_rest(const strip *s) {
    return sum_over(s, DISTANCES | COUNT | KEEP, rest_term);
}

static bool settle_logarithm(strip *s, tally t) {
    s->known.sum = t.first + t.second;
    s->known.level =
        log1p_of_positive(mul_add(t.first, UNLIFT, at_least(t.second * UNLIFT - 1, 0)));
    return false;
}

static const reduction LOG_SUM = {sum_rest, ADD, settle_logarithm};
static const reduction KEPT_LOG_SUM = {sum_and_keep_rest, ADD, settle_logarithm};

INLINE vec log_share(const line *l, entries e) { return e.x - l->known.level; }
static void write_log_softmax(const strip *s) { write_over(s, DISTANCES, log_share); }

static vec logsumexp(const strip *s) { return s->known.top + s->known.level; }

/* The entry that a row's label names, or NULL if it is not in this segment. */
INLINE loose_real *labelled_entry(const strip *s, fa_span span, int row) {
    int64_t position = s->labels[row] - s->start;
    int line = s->side_by_side ? 0 : row;
    int64_t place = s->side_by_side ? position * LANES + row : position;
    bool here = position >= 0 && place < s->extents[line];
    return here ? (loose_real *)line_in(span, line) + place : NULL;
}

static tally find_top_and_label(const strip *s) {
    tally t = {largest_over(s, entry), splat(-INF)};
    for (int row = 0; row < LANES; row++) {
        const loose_real *logit = labelled_entry(s, s->x, row);
        if (logit) t.second[row] = *logit;
    }
    return t;
}

static const reduction TOP_AND_LABEL = {find_top_and_label, LARGEST_OF, settle_top};

static vec loss(const strip *s) {
    line rows = whole_strip(s);
    vec d = s->known.label_logit;
    to_distances(&rows, &d, 1, DISTANCES);
    return where_less(0, s->known.labelled, s->known.level - d, 0);
}

INLINE vec scaled_share_of_kept(const line *l, entries e) {
    return where_less(0, l->known.labelled, e.x * l->known.level * l->gradient_scale, 0);
}
INLINE vec scaled_share(const line *l, entries e) {
    return scaled_share_of_kept(l, (entries){exp_of_negative(e.x, SUM_LIFT)});
}

static void write_loss_gradient(const strip *s) {
    strip here = *s;
    settle_share(&here, (tally){s->known.sum});
    if (s->whole_rows)
        write_over(&here, KEPT, scaled_share_of_kept);
    else
        write_over(&here, DISTANCES, scaled_share);
    for (int row = 0; row < LANES; row++) {
        loose_real *gradient = labelled_entry(s, s->out, row);
        if (gradient) *gradient -= s->gradient_scale;
    }
}

/* ---- sparsemax ----
 *
 * max(d - level, 0), where the level makes it add up to 1. Starting from -1, each round takes the
 * level that would be right for the entries now above it (Michelot). It rises until it is. */

INLINE tally support_term(const line *l, entries e) {
    mask above = ~(e.x <= l->known.level);
    return (tally){or_zero(above, e.x), or_zero(above, splat(1))};
}
static tally sum_support(const strip *s) { return sum_over(s, DISTANCES | COUNT, support_term); }

static bool raise_level(strip *s, tally t) {
    vec level = (t.first - 1) / t.second;
    bool rose = any(level > s->known.level);
    s->known.sum = t.first;
    s->known.level = at_least(level, s->known.level);
    return rose;
}

static const reduction SPARSE_LEVEL = {sum_support, ADD, raise_level};

INLINE vec excess(const line *l, entries e) { return at_least(e.x - l->known.level, 0); }
static void write_sparsemax(const strip *s) { write_over(s, DISTANCES, excess); }

/* ---- hardmax ----
 *
 * The first top is the one whose negated place is largest: first among segments, then within one.
 */

INLINE vec place_of_top(const line *l, entries e) {
    return where(e.x == l->known.shift, -e.position, -INF);
}
INLINE vec one_if_nan(const line *l, entries e) { return or_zero(is_nan(e.x), splat(1)); }

static tally find_first_segment(const strip *s) {
    return (tally){where(largest_over(s, place_of_top) > -INF, -s->segment, -INF),
                   largest_over(s, one_if_nan)};
}

static bool settle_first_segment(strip *s, tally t) {
    s->known.level = t.first;
    s->known.sum = nan_where(t.second > 0, splat(0));
    return false;
}

static const reduction FIRST_TOP = {find_first_segment, LARGEST_OF, settle_first_segment};

INLINE vec one_hot(const line *l, entries e) {
    return or_zero(-e.position == l->known.level, splat(1)) + l->known.sum;
}

static void write_hardmax(const strip *s) {
    strip here = *s;
    here.known.level =
        where(s->known.level == (real)-s->segment, largest_over(s, place_of_top), -INF);
    write_over(&here, ENTRIES, one_hot);
}

/* ---- Backward passes ----
 *
 * Here x is y, and a hidden entry's g counts for nothing, whatever it is. */

static bool settle_mean(strip *s, tally t) {
    s->known.sum = t.first;
    s->known.level = t.first / t.second;
    return false;
}

INLINE tally weighted_term(const line *l, entries e) {
    return (tally){or_zero(e.x != 0, e.x * e.g)};
}
INLINE vec softmax_gradient(const line *l, entries e) {
    return or_zero(e.x != 0, e.x * (e.g - l->known.sum) * l->gradient_scale);
}
static tally sum_weighted(const strip *s) { return sum_over(s, WITH_G, weighted_term); }
static void write_softmax_gradient(const strip *s) { write_over(s, WITH_G, softmax_gradient); }

INLINE tally visible_term(const line *l, entries e) { return (tally){or_zero(e.x != -INF, e.g)}; }
INLINE vec log_softmax_gradient(const line *l, entries e) {
    return or_zero(e.x != -INF, (e.g - times_exp(l->known.sum, e.x)) * l->gradient_scale);
}
static tally sum_visible(const strip *s) { return sum_over(s, WITH_G, visible_term); }
static void write_log_gradient(const strip *s) { write_over(s, WITH_G, log_softmax_gradient); }

INLINE tally supported_term(const line *l, entries e) {
    return (tally){keep_nan(e.x, or_zero(e.x != 0, e.g)), or_zero(e.x != 0, splat(1))};
}
INLINE vec sparsemax_gradient(const line *l, entries e) {
    return or_zero(e.x != 0, e.g - l->known.level);
}
static tally sum_supported(const strip *s) { return sum_over(s, WITH_G | COUNT, supported_term); }
static void write_sparse_gradient(const strip *s) { write_over(s, WITH_G, sparsemax_gradient); }

static const reduction WEIGHTED_G = {sum_weighted, ADD, settle_mean};
static const reduction VISIBLE_G = {sum_visible, ADD, settle_mean};
static const reduction SUPPORTED_G = {sum_supported, ADD, settle_mean};

static const row_function ROW_FUNCTIONS[] = {
    [FA_SOFTMAX] = {{&TOP, &EXP_SUM}, write_softmax, NULL, -INF, 0, 350},
    [FA_LOG_SOFTMAX] = {{&TOP, &LOG_SUM}, write_log_softmax, NULL, -INF, -INF, 400},
    [FA_LOGSUMEXP] = {{&TOP, &LOG_SUM}, NULL, logsumexp, -INF, 0, 350},
    [FA_CROSS_ENTROPY] = {{&TOP_AND_LABEL, &KEPT_LOG_SUM}, write_loss_gradient, loss, -INF, 0, 400},
    [FA_SPARSEMAX] = {{&TOP, &SPARSE_LEVEL}, write_sparsemax, NULL, -INF, 0, 500},
    [FA_HARDMAX] = {{&TOP, &FIRST_TOP}, write_hardmax, NULL, -INF, 0, 350},
    [FA_SOFTMAX_BACKWARD] = {{&WEIGHTED_G}, write_softmax_gradient, NULL, 0, 0, 200},
    [FA_LOG_SOFTMAX_BACKWARD] = {{&VISIBLE_G}, write_log_gradient, NULL, -INF, 0, 500},
    [FA_SPARSEMAX_BACKWARD] = {{&SUPPORTED_G}, write_sparse_gradient, NULL, 0, 0, 200},
};
