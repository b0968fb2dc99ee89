/* With n the normalised value and h = g weight, dx = (h - mean(h) - n mean(h n)) / spread, where
 * rms_norm lacks the mean(h). The weight's gradient is the sum of g n, and the bias's that of g. */
#include "../batch.h"

typedef struct {
    tally found;
    vec count, shrink, pivot, mean, factor, stage, mean_h, mean_hn;
    vec gain[2]; /* 1 / spread, as two factors, since their product may overflow */
} facts;

#include "moments.h"

INLINE vec weighted_g(entry e) {
    return given(e, WEIGHT) ? operand(e, G) * operand(e, WEIGHT) : operand(e, G);
}

INLINE yield centred_terms(entry e) {
    vec h = weighted_g(e);
    return (yield){.sum = {e.x * e.x, e.x, h * e.x, h}};
}
PASS(sum_centred_terms, centred_terms, .sums = 4);

INLINE yield plain_terms(entry e) { return (yield){.sum = {e.x * e.x, weighted_g(e) * e.x}}; }
PASS(sum_plain_terms, plain_terms, .sums = 2);

INLINE yield centred_deviations(entry e) { return e.x = deviation(e), centred_terms(e); }
PASS(sum_centred_deviations, centred_deviations, .sums = 4);

INLINE yield plain_deviations(entry e) { return e.x = deviation(e), plain_terms(e); }
PASS(sum_plain_deviations, plain_deviations, .sums = 2);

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

static void layer_norm_backward(batch *b) {
    measure_rows(b, true, 2, sum_centred_terms, sum_centred_deviations);
    EACH_STRIP(row, b) {
        row->mean_h = row->found.sum[3] / row->count;
        row->mean_hn =
            mul_add(-row->mean, row->mean_h, row->found.sum[2] / row->count) * row->factor;
        note_gain(b, row);
    }
    finish(b, write_gradients);
}
ROW_FUNCTION(layer_norm_backward)

static void rms_norm_backward(batch *b) {
    measure_rows(b, false, 1, sum_plain_terms, sum_plain_deviations);
    EACH_STRIP(row, b) {
        row->mean_h = splat(0), row->mean_hn = row->found.sum[1] / row->count * row->factor;
        note_gain(b, row);
    }
    finish(b, write_gradients);
}
ROW_FUNCTION(rms_norm_backward)
