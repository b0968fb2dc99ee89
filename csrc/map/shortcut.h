/* A formula on a few numbers, for which a job would take longer than the arithmetic. */
#pragma once

#include "../simd/storage.h"
#include "sprint.h"

enum { LONGEST_SHORTCUT = SHORTEST_SPRINT * LANES };

/* A lone number is read and written as one, since a wider access would stall behind the caller's.
 */
INLINE bool map_shortly(map_formula f, int params, const char *x, char *out, ptrdiff_t length,
                        const double *numbers) {
    ptrdiff_t bytes = length * sizeof(real);
    if (length > LONGEST_SHORTCUT || (out > x && out < x + bytes)) return false;
    vec a[MOST_ARGUMENTS], y;
    UNROLLED(k, params)
        a[1 + k] = splat((real)numbers[k]);
    if (length == 1) {
        a[0] = splat(*(const loose_real *)x), f(&y, a), *(loose_real *)out = y[0];
    } else {
        for (; length > 0; length -= LANES, x += sizeof(vec), out += sizeof(vec))
            a[0] = load_up_to(x, length, splat(0)), f(&y, a), store_up_to(out, y, length);
    }
    return true;
}

#define MAP_SHORTCUT(name, formula, params)                                                        \
    bool PER_TARGET(FA_PASTE(fa_short_, name))(const void *x, void *out, ptrdiff_t length,         \
                                               const double *numbers) {                            \
        return map_shortly(formula, params, x, out, length, numbers);                              \
    }
