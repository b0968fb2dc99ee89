/* Adds a box of terms into compensated sums. Compiled for each target. */
#include "../math/sum.h"
#include "../simd/storage.h"
#include "layout.h"
#include "sums.h"

/* `count` lanes, up to a vector's, that lie `stride` bytes apart. */
INLINE vec gather(const void *p, ptrdiff_t stride, ptrdiff_t count) {
    if (stride == sizeof(real) && count >= LANES) return *(const loose_vec *)p;
    if (stride == sizeof(real)) return load_first(p, (int)count, splat(0));
    vec v = {0};
    for (int i = 0; i < LANES && i < count; i++)
        v[i] = *(const real *)((const char *)p + i * stride);
    return v;
}

INLINE void scatter(void *p, vec v, ptrdiff_t stride, ptrdiff_t count) {
    if (stride == sizeof(real) && count >= LANES)
        *(loose_vec *)p = v;
    else if (stride == sizeof(real))
        store_first(p, v, (int)count);
    else
        for (int i = 0; i < LANES && i < count; i++)
            *(real *)((char *)p + i * stride) = v[i];
}

INLINE vec next_terms(const real *terms, ptrdiff_t count) {
    return gather(terms, sizeof(real), count);
}

INLINE void add_lanes(char *sums, ptrdiff_t errors, ptrdiff_t stride, vec terms, ptrdiff_t count) {
    total t = {gather(sums, stride, count), gather(sums + errors, stride, count)};
    t = settled(plus(t, terms));
    scatter(sums, t.sum, stride, count);
    scatter(sums + errors, t.error, stride, count);
}

/* The sum of a run, still spread over the lanes. */
INLINE vec sum_of_run(const real *terms, ptrdiff_t count) {
    if (count <= LANES) return next_terms(terms, count);
    vec rest = {0}, v[4];
    for (ptrdiff_t i = count & -(4 * LANES); i < count; i += LANES)
        rest += next_terms(terms + i, count - i);
    if (count < 4 * LANES) return rest;
    total t = {rest};
    for (ptrdiff_t i = 0; i + 4 * LANES <= count; i += 4 * LANES) {
        load(v, 4, (const char *)(terms + i), NATIVE);
        t = plus(t, sum_of(v, 4));
    }
    return value_of(t);
}

/* Leaves the totals of so many runs side by side, where the first one started. */
static void fold_runs(real *terms, fa_side runs, ptrdiff_t length) {
    for (ptrdiff_t first = 0; first < runs.length; first += LANES) {
        int count = (int)fa_min(runs.length - first, LANES);
        vec sums[LANES];
        for (int i = 0; i < count; i++)
            sums[i] = sum_of_run(terms + (first + i) * runs.dense_stride, length);
        scatter(terms + first, fold_each(sums, count, vec_add), sizeof(real), count);
    }
}

INLINE bool is_summed_run(fa_side side) { return side.stride == 0 && side.dense_stride == 1; }

/* What is left of a side of runs, once they are folded. */
INLINE fa_side totals_of(fa_side runs) {
    return (fa_side){runs.stride ? runs.length : 1, runs.stride ? runs.stride : sizeof(real), 1};
}

/* Leaves the sum of a side's slices in the first. Adding halves keeps the error at O(log n). */
static void fold_side(real *terms, fa_side side) {
    for (ptrdiff_t left = side.length; left > 1; left -= left / 2) {
        ptrdiff_t count = left / 2 * side.dense_stride;
        const real *upper = terms + (left - left / 2) * side.dense_stride;
        for (ptrdiff_t i = 0; i < count; i += LANES)
            scatter(terms + i, next_terms(terms + i, count - i) + next_terms(upper + i, count - i),
                    sizeof(real), count - i);
    }
}

bool PER_TARGET(fa_fold)(void *data, const fa_side *sides, int ndim) {
    const real limit = BY_PRECISION(FA_MODERATE_32, FA_MODERATE_64);
    real *terms = data;
    fa_side side = ndim ? *sides : (fa_side){1, 0, 1};
    if (ndim == 2 && is_summed_run(sides[1])) {
        if (side.stride == 0) fold_side(terms, side), side.length = 1;
        fold_runs(terms, side, sides[1].length), side = totals_of(side);
    } else if (ndim > 1 || side.dense_stride != 1) {
        bool moderate = true;
        if (side.stride == 0) fold_side(terms, side);
        for (ptrdiff_t i = 0; i < (side.stride ? side.length : 1); i++)
            moderate &= PER_TARGET(fa_fold)(terms + i * side.dense_stride, sides + 1, ndim - 1);
        return moderate;
    } else if (side.stride == 0) {
        return __builtin_fabs(*terms = fold(sum_of_run(terms, side.length), vec_add)[0]) < limit;
    }
    mask moderate = ~(mask){0};
    for (ptrdiff_t i = 0; i < side.length; i += LANES)
        moderate &= magnitude(next_terms(terms + i, side.length - i)) < limit;
    return !any(~moderate);
}

void PER_TARGET(fa_add)(char *sums, ptrdiff_t errors, const void *data, const fa_side *sides,
                        int ndim) {
    const real *terms = data;
    fa_side side = ndim ? *sides : (fa_side){1, 0, 1};
    if (ndim == 2 && is_summed_run(sides[1])) side = totals_of(side), ndim = 1;
    if (ndim > 1 || side.dense_stride != 1) {
        for (ptrdiff_t i = 0; i < (side.stride ? side.length : 1); i++)
            PER_TARGET(fa_add)(sums + i * side.stride, errors, terms + i * side.dense_stride,
                               sides + 1, ndim - 1);
    } else if (side.stride == 0) {
        add_lanes(sums, errors, 0, splat(*terms), 1);
    } else {
        for (ptrdiff_t i = 0, left = side.length; left > 0; i += LANES, left -= LANES)
            add_lanes(sums + i * side.stride, errors, side.stride, next_terms(terms + i, left),
                      left);
    }
}
