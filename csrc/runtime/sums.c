#include "sums.h"

#include <stdlib.h>

#include "../simd/float_mode.h"
#include "layout.h"

enum { MOST_SLABS = 64, LEAST_ELEMENTS_A_SLAB = 1 << 14 };

FA_DECLARE_TARGETS(fa_adder, fa_add)

static ptrdiff_t sums_in(const fa_operand *operand) {
    bool is_sum = operand->role == FA_SUM && operand->data;
    return is_sum ? fa_elements(operand->shape, operand->ndim) : 0;
}

bool fa_open_slabs(fa_slabs *slabs, const fa_job *job, ptrdiff_t most) {
    slabs->bytes = 0;
    for (int k = 0; k < job->count; k++)
        slabs->bytes += sums_in(&job->operands[k]) * fa_size_of(job->real);
    ptrdiff_t affordable =
        fa_elements(job->shape, job->ndim) / fa_max(LEAST_ELEMENTS_A_SLAB, 4 * slabs->bytes);
    slabs->count = fa_max(fa_min(affordable, fa_min(most, MOST_SLABS)), 1);
    return (slabs->memory = calloc(slabs->count, 2 * slabs->bytes + 1));
}

void fa_enter_slab(const fa_slabs *slabs, const fa_job *job, ptrdiff_t task, char **places) {
    char *next = slabs->memory + task * 2 * slabs->bytes;
    for (int k = 0; k < job->count; k++) {
        if (!sums_in(&job->operands[k])) continue;
        places[k] = next;
        next += sums_in(&job->operands[k]) * fa_size_of(job->real);
    }
}

void fa_accumulate(const fa_slabs *slabs, fa_dtype real, char *sums, char *terms,
                   const fa_box *box) {
    static fa_adder *const ADDERS[] = FA_LIST_TARGETS(fa_add);
    ADDERS[fa_target(real)](sums, slabs->bytes, terms, box->sides, box->ndim);
}

void fa_close_slabs(fa_slabs *slabs, const fa_job *job) {
    int size = fa_size_of(job->real);
    float_mode mode = enter_standard_mode();
    fa_box rest = {
        2, {{2 * (slabs->count - 1), 0, slabs->bytes / size}, {slabs->bytes / size, size, 1}}};
    if (slabs->count > 1)
        fa_accumulate(slabs, job->real, slabs->memory, slabs->memory + 2 * slabs->bytes, &rest);
    char *totals = slabs->memory;
    for (const fa_operand *sum = job->operands; sum < job->operands + job->count; sum++) {
        if (!sums_in(sum)) continue;
        fa_box all = {1, {{sums_in(sum), fa_size_of(sum->dtype), 1}}};
        fa_stage((fa_transfer){sum, sum->data, totals, job->real}, &all, FA_SCATTER);
        totals += sums_in(sum) * size;
    }
    leave_standard_mode(mode);
    free(slabs->memory);
}
