/* Scattering only the entries that a mask keeps. */
#pragma once

#include <string.h>

#include "layout.h"
#include "stage.h"

/* What is left out goes to a sink, as a branch would be mispredicted. */
static inline __attribute__((always_inline)) void
copy_kept_run(char *user, const char *dense, const char *keep, fa_side side, size_t size) {
    char sink[sizeof(long double)];
    for (ptrdiff_t i = 0; i < side.length; i++) {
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

/* `keep` has a byte for each of the `count` entries, and `as_stored` room to convert them. */
static void scatter_kept(fa_transfer t, const fa_box *box, const char *keep, ptrdiff_t count,
                         char *as_stored) {
    int size = fa_size_of(t.operand->dtype);
    if (!fa_stored_as(t.operand, t.dense_type)) {
        fa_box run;
        run.ndim = 0;
        fa_add_side(&run, count, size, 1);
        fa_stage((fa_transfer){t.operand, as_stored, t.dense, t.dense_type, t.spare}, &run,
                 FA_SCATTER);
        t.dense = as_stored;
    }
    copy_kept(t.user, t.dense, keep, box->sides, box->ndim, size);
}
