/* layer_norm = (v - mean(v)) / sqrt(variance(v) + eps) weight + bias, and
 * rms_norm = v / sqrt(mean(v^2) + eps) weight, with v = x + input_bias + residual. */
#include "../batch.h"

typedef struct {
    tally found;
    vec count, shrink, pivot, mean, factor, stage;
    vec part; /* of v that is kept: 1, or a quarter where v overflows */
} facts;

#define TRAITS .periodic = 1 << WEIGHT | 1 << BIAS | 1 << INPUT_BIAS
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
PASS(sum_deviations, deviation_powers, .sums = 2, .may_rest = true);

/* n weight + bias, which may be in range though the product is not. */
INLINE vec affine(vec n, vec weight, vec bias) {
    vec y = mul_add(n, weight, bias);
#ifndef HAS_FMA
    mask overflowed = magnitude(y) == INF;
    if (__builtin_expect(any(overflowed), 0))
        return where(overflowed, 2 * mul_add(n, weight / 2, bias / 2), y);
#endif
    return y;
}

INLINE yield weighted(entry e) {
    vec y = normalised(e);
    if (given(e, BIAS))
        y = affine(y, given(e, WEIGHT) ? operand(e, WEIGHT) : splat(1), operand(e, BIAS));
    else if (given(e, WEIGHT))
        y *= operand(e, WEIGHT);
    return (yield){.out = {y, e.x}};
}
PASS(write_weighted, weighted, .out = {OUT, TOTAL});

INLINE yield added_parts(entry e) {
    e.x *= e.row->part;
    if (given(e, INPUT_BIAS)) e.x += operand(e, INPUT_BIAS) * e.row->part;
    if (given(e, RESIDUAL)) e.x += operand(e, RESIDUAL) * e.row->part;
    return (yield){.kept = e.x};
}
PASS(add_parts, added_parts, .keeps = true, .rare = true);

INLINE yield weighted_part(entry e) {
    return (yield){.out = {weighted(e).out[0], e.x / e.row->part}};
}
PASS(write_weighted_parts, weighted_part, .out = {OUT, TOTAL}, .rare = true);

/* Beside a v that overflows, eps is nothing, and so a quarter of v has the same normalised value.
 */
static __attribute__((noinline)) void finish_in_parts(batch *b, bool centred) {
    EACH_STRIP(row, b)
        row->part = where(is_nan(row->factor), 0.25, 1);
    start_again(b);
    reduce(b, add_parts);
    measure_rows(b, centred, 0, sum_powers, sum_deviations);
    finish(b, write_weighted_parts);
}

INLINE void norm(batch *b, bool centred, pass *without_addends) {
    bool adds = has(b, INPUT_BIAS) || has(b, RESIDUAL), overflowed = false;
    if (adds) preserve_input(b);
    measure_rows(b, centred, 0, adds ? add_and_sum_powers : without_addends, sum_deviations);
    EACH_STRIP(row, b)
        overflowed |= adds && any(is_nan(row->factor) & (row->count > 0));
    if (overflowed) return finish_in_parts(b, centred);
    finish(b, write_weighted);
}

static void layer_norm(batch *b) { norm(b, true, sum_powers); }
ROW_FUNCTION(layer_norm)

static void rms_norm(batch *b) { norm(b, false, sum_squares); }
ROW_FUNCTION(rms_norm)
