/* Checks values against an fa_range, before another job may write anything. */
#include "../simd/storage.h"
#include "walk.h"

INLINE mask outside(const fa_range *range, vec x, vec highest) {
    mask inside =
        (x >= (real)range->lowest) & (x <= highest) & (magnitude(x) >= (real)range->least_size);
    return ~(inside | (x == (real)range->excused));
}

/* The largest finite size and the least that is not 0, so far. */
typedef struct {
    vec largest, least;
} sizes;

INLINE sizes including(sizes s, vec x) {
    vec size = magnitude(x);
    return (sizes){where_less(size, INF, vec_max(size, s.largest), s.largest),
                   where_less(0, size, vec_min(size, s.least), s.least)};
}

INLINE void check(const fa_tile *tile, bool seeks_misfits) {
    fa_range *range = tile->context;
    mask failed = {0};
    sizes seen = {splat(1), splat(1)};
    for (ptrdiff_t row = 0; row < tile->rows; row++) {
        const char *values = tile->spans[0].data + row * tile->spans[0].row_stride;
        const char *bounds = tile->spans[1].data + row * tile->spans[1].row_stride;
        vec x, highest = splat(*(const loose_real *)bounds);
        ptrdiff_t i = 0, size = stored_size(tile->dtype);
        for (; !tile->params_vary && i + LANES <= tile->columns; i += LANES) {
            load(&x, 1, values + i * size, tile->dtype);
            failed |= outside(range, x, highest), seen = including(seen, x);
        }
        for (ptrdiff_t left; (left = tile->columns - i) > 0; i += LANES) {
            x = load_some(values + i * size, left, tile->dtype);
            if (tile->params_vary) highest = load_some(bounds + i * sizeof(real), left, NATIVE);
            failed |= outside(range, x, highest) & (lane_numbers() < (real)left);
            seen = including(seen, x);
        }
    }
    if (any(failed)) range->failed = true;
    if (seeks_misfits && any((seen.largest > FLT_MAX) | (seen.least < FLT_MIN)))
        range->has_misfit = true;
}

static void check_tile(const fa_tile *tile) {
    if (FA_BITS == 64 && ((const fa_range *)tile->context)->seeks_misfits)
        check(tile, true);
    else
        check(tile, false);
}

bool PER_TARGET(fa_within)(const fa_job *job) {
    return fa_walk(job, &(fa_loop){check_tile, {.half_types = true}});
}
