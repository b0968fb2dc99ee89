#include "layout.h"

static ptrdiff_t stride_of(const fa_job *job, const fa_operand *operand, int axis) {
    uint64_t lacking = fa_is_per_row(operand->role) ? job->along : 0;
    if (lacking >> axis & 1) return 0;
    int own = operand->ndim - job->ndim + axis;
    if (lacking) own += __builtin_popcountll(lacking >> axis);
    if (own < 0 || operand->shape[own] == 1) return 0;
    if (operand->role != FA_SUM) return operand->strides[own];
    return fa_elements(operand->shape + own + 1, operand->ndim - own - 1) * fa_size_of(job->real);
}

/* An axis that operand 0 is broadcast along goes outermost. */
static size_t reach(fa_axis axis) { return (size_t)fa_abs(axis.strides[0]) - 1; }

static bool continues(fa_axis outer, fa_axis inner, int count) {
    for (int k = 0; k < count; k++)
        if (outer.strides[k] != inner.strides[k] * inner.length) return false;
    return true;
}

fa_layout fa_lay_out(const fa_job *job, uint64_t chosen, int least, fa_axis *axes,
                     ptrdiff_t *strides) {
    static ptrdiff_t nowhere[FA_MAX_OPERANDS];
    int sorted = 0, merged = 0, count = job->count;
    for (int d = 0; d < job->ndim; d++) {
        if (!(chosen >> d & 1) || job->shape[d] == 1) continue;
        fa_axis axis = {job->shape[d], strides + sorted * count};
        for (int k = 0; k < count; k++)
            axis.strides[k] = job->operands[k].ndim ? stride_of(job, &job->operands[k], d) : 0;
        int place = sorted++;
        for (; place && reach(axes[place - 1]) < reach(axis); place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    for (int d = 0; d < sorted; d++) {
        fa_axis axis = axes[d];
        if (merged && continues(axes[merged - 1], axis, count))
            axis.length *= axes[--merged].length;
        axes[merged++] = axis;
    }
    for (; merged < least; merged++) {
        if (merged) axes[1] = axes[0];
        axes[0] = (fa_axis){1, nowhere};
    }
    return (fa_layout){merged, count, axes};
}
