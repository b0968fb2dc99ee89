#include "layout.h"

/* An axis that operand 0 is broadcast along goes outermost. */
static size_t reach(const fa_axis *axis) { return (size_t)fa_abs(axis->strides[0]) - 1; }

static bool continues(const fa_axis *outer, const fa_axis *inner, int count) {
    for (int k = 0; k < count; k++)
        if (outer->strides[k] != inner->strides[k] * inner->length) return false;
    return true;
}

void fa_simplify(fa_layout *layout, int count, int least_ndim) {
    fa_axis *axes = layout->axes;
    int sorted = 0, merged = 0;
    for (int d = 0; d < layout->ndim; d++) {
        fa_axis axis = axes[d];
        if (axis.length == 1) continue;
        int place = sorted++;
        for (; place && reach(&axes[place - 1]) < reach(&axis); place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    for (int d = 0; d < sorted; d++) {
        fa_axis axis = axes[d];
        if (merged && continues(&axes[merged - 1], &axis, count))
            axis.length *= axes[--merged].length;
        axes[merged++] = axis;
    }
    for (; merged < least_ndim; merged++) {
        for (int d = merged; d > 0; d--)
            axes[d] = axes[d - 1];
        axes[0] = (fa_axis){.length = 1};
    }
    layout->ndim = merged;
}

ptrdiff_t fa_positions(const fa_layout *layout, int ndim) {
    ptrdiff_t positions = 1;
    for (int d = 0; d < ndim; d++)
        positions *= layout->axes[d].length;
    return positions;
}
