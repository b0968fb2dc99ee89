/* Putting axes in the order that memory likes, and finding one's place along them. */
#pragma once

#include "../fastact.h"

static inline ptrdiff_t fa_min(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static inline ptrdiff_t fa_max(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
static inline ptrdiff_t fa_abs(ptrdiff_t a) { return a < 0 ? -a : a; }
static inline ptrdiff_t fa_ceil_div(ptrdiff_t a, ptrdiff_t b) { return (a + b - 1) / b; }

/* Sorts the axes so that operand 0's smallest stride comes last, and merges those that every one of
 * the `count` operands runs through evenly. At least `least_ndim` axes are left. */
void fa_simplify(fa_layout *layout, int count, int least_ndim);

/* The number of positions on the first `ndim` axes. */
ptrdiff_t fa_positions(const fa_layout *layout, int ndim);

/* Adds to each operand's offset that of the `index`-th position on the first `ndim` axes. */
static inline void fa_seek(const fa_layout *layout, int ndim, ptrdiff_t index, int count,
                           ptrdiff_t *offsets) {
    for (int d = ndim - 1; index; d--) {
        const fa_axis *axis = &layout->axes[d];
        ptrdiff_t step = d ? index % axis->length : index;
        for (int k = 0; k < count; k++)
            offsets[k] += step * axis->strides[k];
        index = d ? index / axis->length : 0;
    }
}
