/* Copying only the entries that a mask keeps. The others are not written, even with what they hold.
 */
#pragma once

#include "../simd/simd.h"
#include "stage.h"

/* What is left out goes to a sink, as a branch would be mispredicted. */
INLINE void copy_kept_run(char *user, const char *dense, const char *keep, fa_side side, int size) {
    char sink[sizeof(long double)];
    ptrdiff_t i = 0;
#ifdef HAS_KEPT_STORE
    if (size <= 8 && side.stride == size && side.dense_stride == 1)
        for (ptrdiff_t each = sizeof(vec) / size; i + each <= side.length; i += each)
            store_kept(user + i * size, *(const loose_vec *)(dense + i * size), keep + i, size);
#endif
#pragma GCC unroll 4
    for (; i < side.length; i++) {
        uintptr_t kept = -(uintptr_t)(keep[i * side.dense_stride] != 0);
        uintptr_t to = ((uintptr_t)(user + i * side.stride) & kept) | ((uintptr_t)sink & ~kept);
        memcpy((char *)to, dense + i * side.dense_stride * size, size);
    }
}

static void copy_kept(char *user, const char *dense, const char *keep, const fa_side *sides,
                      int ndim, int size) {
    fa_side side = ndim ? *sides : (fa_side){1};
    if (ndim > 1)
        for (ptrdiff_t i = 0; i < side.length; i++)
            copy_kept(user + i * side.stride, dense + i * side.dense_stride * size,
                      keep + i * side.dense_stride, sides + 1, ndim - 1, size);
    else if (size == 2)
        copy_kept_run(user, dense, keep, side, 2);
    else if (size == 4)
        copy_kept_run(user, dense, keep, side, 4);
    else if (size == 8)
        copy_kept_run(user, dense, keep, side, 8);
    else
        copy_kept_run(user, dense, keep, side, sizeof(long double));
}
