/* One short row of logits, which stays in registers and takes no batch.
 *
 * It is padded with -inf, which adds nothing to a sum of exponentials. Its sums are in the order of
 * `run_short_line`, so the bits are the engine's. */
#pragma once

#include "pass.h"

typedef struct {
    int count;
    vec x[TURN];
    facts row; /* its top is finite */
} short_row;

/* Applies a formula to each vector, as `reduce` does. */
INLINE void reduce_shortly(short_row *r, pass_formula f, pass_shape s) {
    vec sums[MOST_SUMS] = {0};
    for (int i = 0; i < r->count; i++) {
        yield y = f((entry){.row = &r->row, .x = r->x[i]});
        UNROLLED(k, s.sums)
            sums[k] += y.sum[k];
        if (s.keeps) r->x[i] = y.kept;
    }
    UNROLLED(k, s.sums)
        r->row.found.sum[k] = fold(sums[k], vec_add);
}

INLINE void finish_shortly(const short_row *r, pass_formula f, char *out, ptrdiff_t length) {
    for (int i = 0; i < r->count; i++)
        store_up_to(out + i * sizeof(vec), f((entry){.row = &r->row, .x = r->x[i]}).out[0],
                    length - i * LANES);
}

typedef void short_function(short_row *r, char *out, ptrdiff_t length);

INLINE bool run_shortly(short_function f, int count, const char *x, char *out, ptrdiff_t length) {
    short_row r;
    vec top = splat(-INF);
    r.count = count;
    for (int i = 0; i < count; i++) {
        r.x[i] = load_up_to(x + i * sizeof(vec), length - i * LANES, splat(-INF));
        top = vec_max(r.x[i], top);
    }
    r.row.shift = r.row.top = fold(top, vec_max);
    if (!any_less(magnitude(r.row.top), splat(INF))) return false;
    return f(&r, out, length), true;
}

/* The only number is the scale. */
#define ROW_SHORTCUT(name, function)                                                               \
    bool PER_TARGET(fa_short_##name)(const void *x, void *out, ptrdiff_t length,                   \
                                     const double *numbers) {                                      \
        if (length < 1 || length >= TURN * LANES || *numbers != 1) return false;                   \
        if (length <= LANES) return run_shortly(function, 1, x, out, length);                      \
        return run_shortly(function, (int)(length + LANES - 1) / LANES, x, out, length);           \
    }
