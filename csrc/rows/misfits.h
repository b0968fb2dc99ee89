/* Hands the float64 kernel a batch that has a misfit: a float64 too large to round to float32. */
#pragma once

#include "plan.h"

bool is_narrowed(const batch *b, int k) {
    const fa_operand *operand = &b->plan->job->operands[k];
    return FA_BITS == 32 && operand->data && operand->dtype == FA_FLOAT64;
}

INLINE bool is_large_misfit(const char *number, bool swapped) {
    uint64_t stored;
    double size;
    memcpy(&stored, number, sizeof stored);
    stored = (swapped ? __builtin_bswap64(stored) : stored) << 1 >> 1;
    memcpy(&size, &stored, sizeof size);
    return (size > FLT_MAX) & (size <= DBL_MAX);
}

/* In the part of a float64 operand that starts at `data`, from an axis in. */
static bool has_large_misfit(const fa_operand *operand, const char *data, int axis) {
    ptrdiff_t stride = operand->strides[axis], length = stride ? operand->shape[axis] : 1;
    bool innermost = axis == operand->ndim - 1;
    for (ptrdiff_t i = 0; i < length; i++, data += stride)
        if (innermost ? is_large_misfit(data, operand->swapped)
                      : has_large_misfit(operand, data, axis + 1))
            return true;
    return false;
}

/* The batch becomes a job, whose first two axes run across its rows. */
bool hand_over_misfits(batch *b, int narrowed) {
    plan *p = b->plan;
    fa_job job = *p->job;
    ptrdiff_t shape[p->along.ndim + 2], strides[job.count][p->along.ndim + 2];
    fa_operand operands[job.count];
    job.real = FA_FLOAT64, job.ndim = p->along.ndim + 2, job.shape = shape, job.operands = operands;
    shape[0] = b->rows / p->abreast.length, shape[1] = p->abreast.length;
    for (int k = 0; k < job.count; k++) {
        fa_operand *operand = &operands[k];
        *operand = p->job->operands[k];
        if (!operand->data || operand->role == FA_SETTING) continue;
        operand->data = b->origins[k], operand->shape = shape, operand->strides = strides[k];
        operand->ndim = fa_is_per_row(operand->role) ? 2 : job.ndim;
        strides[k][0] = row_stride(p, k), strides[k][1] = p->abreast.strides[k];
        for (int d = 2; d < job.ndim; d++)
            shape[d] = p->along.axes[d - 2].length, strides[k][d] = p->along.axes[d - 2].strides[k];
    }
    job.along = (((uint64_t)1 << p->along.ndim) - 1) << 2,
    operands[narrowed].precision = FA_FLOAT64;
    if (!has_large_misfit(&operands[narrowed], operands[narrowed].data, 0)) return false;
    if (!IN_FLOAT64(fa_run_rows)(&job, p->function->in_float64, true)) p->failed = true;
    return true;
}
