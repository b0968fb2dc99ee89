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

INLINE vec entry(const strip *s, vec x, ptrdiff_t i) { return x; }

static tally find_top(const strip *s) { return (tally){largest_over(s, entry)}; }

static bool settle_top(strip *s, tally t) {
    s->top = t.first;
    s->shift = or_zero(t.first != -INF, t.first);
    s->infinite = any(t.first == INF);
    s->label_logit = t.second;
    s->level = splat(-1); /* where sparsemax starts */
    return false;
}

static const reduction TOP = {find_top, LARGEST_OF, settle_top};

/* ---- softmax ---- */

INLINE tally exp_term(const strip *s, vec d, ptrdiff_t i) { return (tally){exp_of_negative(d, 0)}; }
static tally sum_exps(const strip *s) { return sum_over(s, DISTANCES | KEEP, exp_term); }

static bool settle_share(strip *s, tally t) {
    s->sum = t.first;
    s->level = or_zero(t.first != 0, 1 / t.first);
    return false;
}

static const reduction EXP_SUM = {sum_exps, ADD, settle_share};

INLINE vec share_of_kept(const strip *s, vec e, ptrdiff_t i) { return e * s->level; }
INLINE vec share(const strip *s, vec d, ptrdiff_t i) { return exp_term(s, d, i).first * s->level; }

static void write_softmax(const strip *s) {
    if (s->whole_rows)
        write_over(s, KEPT, share_of_kept);
    else
        write_over(s, DISTANCES, share);
}

/* ---- log_softmax, logsumexp and the loss ----
 *
 * The top's own 1 would swallow a small rest, so tops are counted apart and the logarithm is a
 * log1p. The terms are lifted, since many subnormal ones can add up to a normal rest. */

enum { SUM_LIFT = 48 };
#define UNLIFT ((real)0x1p-48)

INLINE tally rest_term(const strip *s, vec d, ptrdiff_t i) {
    vec e = exp_of_negative(d, SUM_LIFT);
    return (tally){or_zero(d != 0, e), or_zero(d == 0, e)};
}
static tally sum_rest(const strip *s) { return sum_over(s, DISTANCES | COUNT, rest_term); }
static tally sum_and_keep_rest(const strip *s) {
    return sum_over(s, DISTANCES | COUNT | KEEP, rest_term);
}

static bool settle_logarithm(strip *s, tally t) {
    s->sum = t.first + t.second;
    s->level = log1p_of_positive(mul_add(t.first, UNLIFT, at_least(t.second * UNLIFT - 1, 0)));
    return false;
}

static const reduction LOG_SUM = {sum_rest, ADD, settle_logarithm};
static const reduction KEPT_LOG_SUM = {sum_and_keep_rest, ADD, settle_logarithm};

INLINE vec log_share(const strip *s, vec d, ptrdiff_t i) { return d - s->level; }
static void write_log_softmax(const strip *s) { write_over(s, DISTANCES, log_share); }

static vec logsumexp(const strip *s) { return s->top + s->level; }

/* Which real of the strip a lane's label names, or -1 if it is not in this segment. */
INLINE ptrdiff_t label_slot(const strip *s, int lane) {
    int64_t position = s->labels[lane] - s->start;
    int64_t slot = s->side_by_side ? position * LANES + lane : position;
    return position >= 0 && slot < s->vectors * LANES ? (ptrdiff_t)slot : -1;
}

static tally find_top_and_label(const strip *s) {
    tally t = {largest_over(s, entry), splat(-INF)};
    for (int lane = 0; lane < LANES; lane++) {
        ptrdiff_t slot = label_slot(s, lane);
        if (slot >= 0) t.second[lane] = s->x[slot / LANES][slot % LANES];
    }
    return t;
}

static const reduction TOP_AND_LABEL = {find_top_and_label, LARGEST_OF, settle_top};

static vec loss(const strip *s) {
    vec d = s->label_logit;
    to_distances(s, &d, 1);
    return or_zero(s->labelled, s->level - d);
}

INLINE vec scaled_share_of_kept(const strip *s, vec e, ptrdiff_t i) {
    return or_zero(s->labelled, e * s->level * s->gradient_scale);
}
INLINE vec scaled_share(const strip *s, vec d, ptrdiff_t i) {
    return scaled_share_of_kept(s, exp_of_negative(d, SUM_LIFT), i);
}

static void write_loss_gradient(const strip *s) {
    strip here = *s;
    settle_share(&here, (tally){s->sum});
    if (s->whole_rows)
        write_over(&here, KEPT, scaled_share_of_kept);
    else
        write_over(&here, DISTANCES, scaled_share);
    for (int lane = 0; lane < (s->side_by_side ? LANES : 1); lane++) {
        ptrdiff_t slot = label_slot(s, lane);
        if (slot >= 0) s->out[slot / LANES][slot % LANES] -= s->gradient_scale;
    }
}

/* ---- sparsemax ----
 *
 * max(d - level, 0), where the level makes it add up to 1. Starting from -1, each round takes the
 * level that would be right for the entries now above it (Michelot). It rises until it is. */

INLINE tally support_term(const strip *s, vec d, ptrdiff_t i) {
    mask above = ~(d <= s->level);
    return (tally){or_zero(above, d), or_zero(above, splat(1))};
}
static tally sum_support(const strip *s) { return sum_over(s, DISTANCES | COUNT, support_term); }

static bool raise_level(strip *s, tally t) {
    vec level = (t.first - 1) / t.second;
    bool rose = any(level > s->level);
    s->sum = t.first;
    s->level = at_least(level, s->level);
    return rose;
}

static const reduction SPARSE_LEVEL = {sum_support, ADD, raise_level};

INLINE vec excess(const strip *s, vec d, ptrdiff_t i) { return at_least(d - s->level, 0); }
static void write_sparsemax(const strip *s) { write_over(s, DISTANCES, excess); }

/* ---- hardmax ----
 *
 * The first top is the one whose negated place is largest: first among segments, then within one.
 */

INLINE vec place_of_top(const strip *s, vec x, ptrdiff_t i) {
    return where(x == s->shift, -positions(s, i), -INF);
}
INLINE vec one_if_nan(const strip *s, vec x, ptrdiff_t i) { return or_zero(is_nan(x), splat(1)); }

static tally find_first_segment(const strip *s) {
    return (tally){where(largest_over(s, place_of_top) > -INF, -s->segment, -INF),
                   largest_over(s, one_if_nan)};
}

static bool settle_first_segment(strip *s, tally t) {
    s->level = t.first;
    s->sum = nan_where(t.second > 0, splat(0));
    return false;
}

static const reduction FIRST_TOP = {find_first_segment, LARGEST_OF, settle_first_segment};

INLINE vec one_hot(const strip *s, vec x, ptrdiff_t i) {
    return or_zero(-positions(s, i) == s->level, splat(1)) + s->sum;
}

static void write_hardmax(const strip *s) {
    strip here = *s;
    here.level = where(s->level == (real)-s->segment, largest_over(s, place_of_top), -INF);
    write_over(&here, ENTRIES, one_hot);
}

/* ---- Backward passes. Here x is y, and a hidden entry's g counts for nothing, whatever it is.
 * ---- */

static bool settle_mean(strip *s, tally t) {
    s->sum = t.first;
    s->level = t.first / t.second;
    return false;
}

INLINE tally weighted_term(const strip *s, vec y, ptrdiff_t i) {
    return (tally){or_zero(y != 0, y * s->g[i])};
}
INLINE vec softmax_gradient(const strip *s, vec y, ptrdiff_t i) {
    return or_zero(y != 0, y * (s->g[i] - s->sum) * s->gradient_scale);
}
static tally sum_weighted(const strip *s) { return sum_over(s, ENTRIES, weighted_term); }
static void write_softmax_gradient(const strip *s) { write_over(s, ENTRIES, softmax_gradient); }

INLINE tally visible_term(const strip *s, vec y, ptrdiff_t i) {
    return (tally){or_zero(y != -INF, s->g[i])};
}
INLINE vec log_softmax_gradient(const strip *s, vec y, ptrdiff_t i) {
    return or_zero(y != -INF, (s->g[i] - times_exp(s->sum, y)) * s->gradient_scale);
}
static tally sum_visible(const strip *s) { return sum_over(s, ENTRIES, visible_term); }
static void write_log_gradient(const strip *s) { write_over(s, ENTRIES, log_softmax_gradient); }

INLINE tally supported_term(const strip *s, vec y, ptrdiff_t i) {
    return (tally){keep_nan(y, or_zero(y != 0, s->g[i])), or_zero(y != 0, splat(1))};
}
INLINE vec sparsemax_gradient(const strip *s, vec y, ptrdiff_t i) {
    return or_zero(y != 0, s->g[i] - s->level);
}
static tally sum_supported(const strip *s) { return sum_over(s, COUNT, supported_term); }
static void write_sparse_gradient(const strip *s) { write_over(s, ENTRIES, sparsemax_gradient); }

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
