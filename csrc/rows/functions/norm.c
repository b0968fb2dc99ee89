/* layer_norm = (v - mean(v)) / sqrt(variance(v) + eps) weight + bias, and
 * rms_norm = v / sqrt(mean(v^2) + eps) weight, with v = x + input_bias + residual. */
#include "../batch.h"

typedef struct {
    tally found;
    vec count, shrink, pivot, mean, factor, stage;
} facts;

#include "moments.h"

INLINE yield powers(entry e) { return (yield){.sum = {e.x * e.x, e.x}, .kept = e.x}; }
PASS(sum_squares, powers, .sums = 1);
PASS(sum_powers, powers, .sums = 2);

INLINE yield added_powers(entry e) {
    if (given(e, INPUT_BIAS)) e.x += operand(e, INPUT_BIAS);
    if (given(e, RESIDUAL)) e.x += operand(e, RESIDUAL);
    return powers(e);
}
PASS(add_and_sum_powers, added_powers, .sums = 2, .keeps = true);

INLINE yield deviation_powers(entry e) { return e.x = deviation(e), powers(e); }
PASS(sum_deviations, deviation_powers, .sums = 2);

INLINE yield weighted(entry e) {
    vec y = normalised(e);
    if (given(e, WEIGHT)) y *= operand(e, WEIGHT);
    if (given(e, BIAS)) y += operand(e, BIAS);
    return (yield){.out = {y, e.x}};
}
PASS(write_weighted, weighted, .out = {OUT, TOTAL});

INLINE bool has_addends(const batch *b) { return has(b, INPUT_BIAS) || has(b, RESIDUAL); }

static void layer_norm(batch *b) {
    measure_rows(b, true, 0, has_addends(b) ? add_and_sum_powers : sum_powers, sum_deviations);
    finish(b, write_weighted);
}
ROW_FUNCTION(layer_norm)

static void rms_norm(batch *b) {
    measure_rows(b, false, 0, has_addends(b) ? add_and_sum_powers : sum_squares, sum_deviations);
    finish(b, write_weighted);
}
ROW_FUNCTION(rms_norm)
