/* rms_norm = v / sqrt(mean(v^2) + eps) weight, with v = x + input_bias + residual.
 *
 * If a row's squares leave the safe range, it is first shrunk by a power of two, which changes no
 * digit. */
#include "../../math/basics.h"
#include "../batch.h"

typedef struct {
    tally found;
    vec count, shrink, factor;
} facts;

#include "../pass.h"

#define LEAST_SAFE ((real)BY_PRECISION(0x1p-80, 0x1p-900))

INLINE yield one(entry e) { return (yield){.sum = {splat(1)}}; }
PASS(count_entries, one, .sums = 1);

INLINE yield square(entry e) { return (yield){.sum = {e.x * e.x}}; }
PASS(sum_squares, square, .sums = 1);

INLINE yield added_square(entry e) {
    if (given(e, INPUT_BIAS)) e.x += operand(e, INPUT_BIAS);
    if (given(e, RESIDUAL)) e.x += operand(e, RESIDUAL);
    return (yield){.sum = {e.x * e.x}, .kept = e.x};
}
PASS(add_and_sum_squares, added_square, .sums = 1, .keeps = true);

INLINE yield size(entry e) { return (yield){.largest = {magnitude(e.x)}}; }
PASS(largest_size, size, .maxima = 1);

INLINE yield shrunk_square(entry e) { return e.x *= e.row->shrink, square(e); }
PASS(sum_shrunk_squares, shrunk_square, .sums = 1);

INLINE yield normalised(entry e) {
    vec y = e.x * e.row->shrink * e.row->factor;
    fetch_ahead(e, X);
    return (yield){.out = {given(e, WEIGHT) ? y * operand(e, WEIGHT) : y, e.x}};
}
PASS(write_normalised, normalised, .out = {OUT, TOTAL});

/* False if some row's squares were not safe. */
static bool note_factors(batch *b) {
    bool safe = true;
    EACH_STRIP(row, b) {
        vec square = row->found.sum[0] / row->count + b->settings[EPS] * row->shrink * row->shrink;
        safe &= !any((square < LEAST_SAFE) | (square == INF));
        row->factor = nan_where(square == INF, or_zero(square != 0, 1 / vec_sqrt(square)));
    }
    return safe;
}

static void rms_norm(batch *b) {
    if (has(b, PRESENT)) reduce(b, count_entries);
    EACH_STRIP(row, b)
        row->count = has(b, PRESENT) ? row->found.sum[0] : splat((real)b->row_length),
        row->shrink = splat(1);
    reduce(b, has(b, INPUT_BIAS) || has(b, RESIDUAL) ? add_and_sum_squares : sum_squares);
    if (!note_factors(b)) {
        reduce(b, largest_size);
        EACH_STRIP(row, b)
            row->shrink =
                inverse_octave(at_least(row->found.largest[0], vec_sqrt(splat(b->settings[EPS]))));
        reduce(b, sum_shrunk_squares);
        note_factors(b);
    }
    finish(b, write_normalised);
}
ROW_FUNCTION(rms_norm)
