/* Adds a box of terms into compensated sums. Compiled for each target. */
#include "../math/sum.h"
#include "../simd/storage.h"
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

static vec sum_of_all(const real *terms, ptrdiff_t count) {
    total t = {0};
    ptrdiff_t i = 0;
    for (vec v[4]; i + 4 * LANES <= count; i += 4 * LANES) {
        load(v, 4, (const char *)(terms + i), NATIVE);
        t = plus(t, sum_of(v, 4));
    }
    for (; i < count; i += LANES)
        t = plus(t, next_terms(terms + i, count - i));
    return fold(value_of(t), vec_add);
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
    if (ndim > 1 || side.dense_stride != 1) {
        bool moderate = true;
        if (side.stride == 0) fold_side(terms, side);
        for (ptrdiff_t i = 0; i < (side.stride ? side.length : 1); i++)
            moderate &= PER_TARGET(fa_fold)(terms + i * side.dense_stride, sides + 1, ndim - 1);
        return moderate;
    }
    if (side.stride == 0) return __builtin_fabs(*terms = sum_of_all(terms, side.length)[0]) < limit;
    mask moderate = ~(mask){0};
    for (ptrdiff_t i = 0; i < side.length; i += LANES)
        moderate &= magnitude(next_terms(terms + i, side.length - i)) < limit;
    return !any(~moderate);
}

void PER_TARGET(fa_add)(char *sums, ptrdiff_t errors, const void *data, const fa_side *sides,
                        int ndim) {
    const real *terms = data;
    fa_side side = ndim ? *sides : (fa_side){1, 0, 1};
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
