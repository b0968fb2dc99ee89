/* Checks values against an fa_range, before another job may write anything. */
#include "../simd/storage.h"
#include "walk.h"

INLINE mask outside(const fa_range *range, vec x, vec highest) {
    mask inside =
        (x >= (real)range->lowest) & (x <= highest) & (magnitude(x) >= (real)range->least_size);
    return ~(inside | (x == (real)range->excused));
}

static void check(const fa_tile *tile) {
    fa_range *range = tile->context;
    mask failed = {0};
    for (ptrdiff_t row = 0; row < tile->rows; row++) {
        const char *values = tile->spans[0].data + row * tile->spans[0].row_step;
        const char *bounds = tile->spans[1].data + row * tile->spans[1].row_step;
        vec x, highest = splat(*(const loose_real *)bounds);
        ptrdiff_t i = 0, size = stored_size(tile->dtype);
        for (; !tile->params_vary && i + LANES <= tile->columns; i += LANES) {
            load(&x, 1, values + i * size, tile->dtype);
            failed |= outside(range, x, highest);
        }
        for (ptrdiff_t left; (left = tile->columns - i) > 0; i += LANES) {
            x = load_some(values + i * size, left, tile->dtype);
            if (tile->params_vary) highest = load_some(bounds + i * sizeof(real), left, NATIVE);
            failed |= outside(range, x, highest) & (lane_numbers() < (real)left);
        }
    }
    if (any(failed)) range->failed = true;
}

bool PER_TARGET(fa_within)(const fa_job *job) { return fa_walk(job, (fa_loop){check}); }
