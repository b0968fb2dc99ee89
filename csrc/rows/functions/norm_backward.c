/* With n the normalised value and h = g weight, dx = (h - mean(h) - n mean(h n)) / spread, where
 * rms_norm lacks the mean(h). The weight's gradient is the sum of g n, and the bias's that of g. */
#include "../../math/unbounded.h"
#include "../batch.h"

typedef struct {
    tally found;
    vec count, shrink, pivot, mean, factor, stage, mean_h, mean_hn;
    vec gain[2];        /* 1 / spread, as two factors, since their product may overflow */
    vec extreme, power; /* an extreme row's h is in units of that power of two */
} facts;

#define TRAITS .periodic = 1 << WEIGHT | 1 << D_WEIGHT | 1 << D_BIAS
#include "extreme.h"
#include "moments.h"

INLINE vec weighted_g(entry e) {
    return given(e, WEIGHT) ? operand(e, G) * operand(e, WEIGHT) : operand(e, G);
}

INLINE yield centred_products(vec x, vec h) { return (yield){.sum = {x * x, x, h * x, h}}; }
INLINE yield centred_terms(entry e) { return centred_products(read_once(e.x), weighted_g(e)); }
PASS(sum_centred_terms, centred_terms, .sums = 4);

INLINE yield plain_terms(entry e) { return (yield){.sum = {e.x * e.x, weighted_g(e) * e.x}}; }
PASS(sum_plain_terms, plain_terms, .sums = 2);

INLINE yield centred_deviations(entry e) { return e.x = deviation(e), centred_terms(e); }
PASS(sum_centred_deviations, centred_deviations, .sums = 4, .may_rest = true);

INLINE yield plain_deviations(entry e) { return e.x = deviation(e), plain_terms(e); }
PASS(sum_plain_deviations, plain_deviations, .sums = 2, .may_rest = true);

INLINE yield gradients(entry e) {
    vec n = normalised(e), g = operand(e, G);
    vec dx = mul_add(-n, e.row->mean_hn, weighted_g(e) - e.row->mean_h) * e.row->gain[0] *
             e.row->gain[1];
    return (yield){.out = {dx}, .term = {g * n, g}};
}
PASS(write_gradients, gradients, .out = {OUT}, .term = {D_WEIGHT, D_BIAS});

/* A constant row's spread is eps alone, which may have underflowed when the row was shrunk. */
INLINE void note_gain(const batch *b, facts *row) {
    mask constant = (row->found.sum[0] == 0) & (row->shrink < 1);
    row->gain[0] = row->factor, row->gain[1] = row->shrink;
    if (b->settings[EPS] > 0 && any(constant)) {
        row->gain[0] = where(constant, 1 / vec_sqrt(splat(b->settings[EPS])), row->factor);
        row->gain[1] = where(constant, 1, row->shrink);
    }
}

/* ---- Extreme rows ---- */

#define LARGE_UNIT ((real)BY_PRECISION(0x1p64, 0x1p900))

INLINE unbounded whole_h(entry e) {
    unbounded g = unbound(operand(e, G)),
              weight = unbound(given(e, WEIGHT) ? operand(e, WEIGHT) : splat(1));
    return with_power(g.fraction * weight.fraction, g.power + weight.power);
}

INLINE yield extreme_terms(entry e) {
    unbounded whole = whole_h(e);
    vec h = in_units_of(whole, e.row->power);
    return (yield){.sum = {h, h * normalised(e)}, .largest = {whole.power}};
}
PASS(sum_extreme_terms, extreme_terms, .sums = 2, .maxima = 1, .rare = true);

INLINE mask is_large(vec g) { return magnitude(g) >= MODERATE; }

INLINE yield large_terms(entry e) {
    vec g = or_zero(is_large(operand(e, G)), operand(e, G)) / LARGE_UNIT;
    return (yield){.term = {or_zero(g != 0, g * normalised(e)), g}};
}
PASS(note_large_terms, large_terms, .term = {D_WEIGHT, D_BIAS}, .rare = true);

INLINE yield extreme_gradients(entry e) {
    yield y = gradients(e);
    vec h = in_units_of(whole_h(e), e.row->power);
    unbounded dx =
        with_power(mul_add(-normalised(e), e.row->mean_hn, h - e.row->mean_h), e.row->power);
    dx = unbounded_times(unbounded_times(dx, e.row->gain[0]), e.row->gain[1]);
    y.out[0] = if_extreme(e.row, dx, y.out[0]);
    UNROLLED(i, 2)
        y.term[i] = or_zero(~is_large(operand(e, G)), y.term[i]);
    return y;
}
PASS(write_extreme_gradients, extreme_gradients, .out = {OUT}, .term = {D_WEIGHT, D_BIAS},
     .rare = true);

static bool write_with_large_terms(batch *b) {
    add_large_terms(b, note_large_terms, LARGE_UNIT);
    return write_extreme_gradients(b);
}

static bool write_gradients_and_terms(batch *b) {
    return any_at_least(b, b->operands[G], MODERATE) ? write_with_large_terms(b)
                                                     : write_gradients(b);
}

RARE void finish_extreme_rows(batch *b, bool centred) {
    sum_unbounded(b, sum_extreme_terms);
    EACH_STRIP(row, b) {
        excuse_unless_finite(row, row->found.sum[1]);
        if (centred)
            row->mean_h = where_less(0, row->extreme, row->found.sum[0] / row->count, row->mean_h);
        row->mean_hn = where_less(0, row->extreme, row->found.sum[1] / row->count, row->mean_hn);
    }
    finish(b, write_with_large_terms);
}

/* h may have overflowed unless its means are moderate, and underflowed if its products with d are
 * tiny. But if they are 0 and d is not small, as where g is 0, the result is subnormal at most. In
 * a row that was shrunk, the two gains may pull opposite ways. */
INLINE mask is_doubtful(const facts *row, vec mean_hd) {
    vec means = magnitude(row->mean_h) + magnitude(row->mean_hn);
    mask harmless = (mean_hd == 0) & (row->found.sum[0] > row->count * (real)0x1p-24);
    mask tiny = (magnitude(mean_hd) < LEAST_SAFE * LEAST_SAFE) & ~harmless;
    return ~(means < MODERATE) | tiny | (row->shrink != 1);
}

INLINE yield size_of_h(entry e) {
    return (yield){.largest = {magnitude(weighted_g(e)), magnitude(operand(e, G))}};
}
PASS(largest_h, size_of_h, .maxima = 2, .rare = true);

/* Most doubtful rows, such as those whose x is all zeros, turn out to have an ordinary h. */
RARE bool confirm_extreme_rows(batch *b) {
    bool extreme = false;
    reduce(b, largest_h);
    EACH_STRIP(row, b) {
        vec h = row->found.largest[0];
        mask beyond = (h < LEAST_SAFE) | (h > 1 / LEAST_SAFE);
        extreme |= mark_extreme(row, (row->extreme > 0) & (row->found.largest[1] > 0) & beyond);
    }
    return extreme;
}

INLINE void norm_backward(batch *b, bool centred, pass *first, pass *again) {
    int products = centred ? 2 : 1;
    bool doubtful = false;
    measure_rows(b, centred, products, first, again);
    EACH_STRIP(row, b) {
        vec mean_hd = row->found.sum[products] / row->count;
        row->mean_h = centred ? row->found.sum[3] / row->count : splat(0);
        row->mean_hn =
            (centred ? mul_add(-row->mean, row->mean_h, mean_hd) : mean_hd) * row->factor;
        note_gain(b, row);
        doubtful |= mark_extreme(row, is_doubtful(row, mean_hd));
    }
    if (doubtful && confirm_extreme_rows(b)) return finish_extreme_rows(b, centred);
    finish(b, has(b, D_WEIGHT) || has(b, D_BIAS) ? write_gradients_and_terms : write_gradients);
}

static void layer_norm_backward(batch *b) {
    norm_backward(b, true, sum_centred_terms, sum_centred_deviations);
}
ROW_FUNCTION(layer_norm_backward)

static void rms_norm_backward(batch *b) {
    norm_backward(b, false, sum_plain_terms, sum_plain_deviations);
}
ROW_FUNCTION(rms_norm_backward)
