#include "sums.h"

#include <math.h>
#include <stdlib.h>

#include "../simd/float_mode.h"
#include "layout.h"
#include "memory.h"

enum { MOST_SLABS = 64, LEAST_ELEMENTS_A_SLAB = 1 << 14 };

typedef struct {
    double sum, error;
} compensated;

typedef struct {
    compensated moderate, large; /* the second in units of FA_MODERATE_64 */
} wide_sum;

struct fa_apart {
    volatile bool lost;
    wide_sum *sums[]; /* for each slab, from when it first needs them */
};

FA_DECLARE_TARGETS(fa_folder, fa_fold)
FA_DECLARE_TARGETS(fa_adder, fa_add)

static ptrdiff_t sums_in(const fa_operand *operand) {
    bool is_sum = operand->role == FA_SUM && operand->data;
    return is_sum ? fa_elements(operand->shape, operand->ndim) : 0;
}

bool fa_open_slabs(fa_slabs *slabs, const fa_job *job, ptrdiff_t most) {
    slabs->bytes = 0, slabs->size = fa_size_of(job->real);
    for (int k = 0; k < job->count; k++)
        slabs->bytes += sums_in(&job->operands[k]) * fa_size_of(job->real);
    ptrdiff_t affordable =
        fa_elements(job->shape, job->ndim) / fa_max(LEAST_ELEMENTS_A_SLAB, 4 * slabs->bytes);
    slabs->count = fa_max(fa_min(affordable, fa_min(most, MOST_SLABS)), 1);
    size_t all = slabs->count * 2 * slabs->bytes;
    slabs->memory =
        fa_allocate_zeros(all + sizeof(struct fa_apart) + slabs->count * sizeof(wide_sum *));
    if (slabs->memory) slabs->apart = (struct fa_apart *)(slabs->memory + all);
    return slabs->memory;
}

void fa_enter_slab(const fa_slabs *slabs, const fa_job *job, ptrdiff_t task, char **places) {
    char *next = slabs->memory + task * 2 * slabs->bytes;
    for (int k = 0; k < job->count; k++) {
        if (!sums_in(&job->operands[k])) continue;
        places[k] = next;
        next += sums_in(&job->operands[k]) * fa_size_of(job->real);
    }
}

bool fa_fold_terms(fa_dtype real, char *terms, const fa_box *box) {
    static fa_folder *const FOLDERS[] = FA_LIST_TARGETS(fa_fold);
    return FOLDERS[fa_target(real)](terms, box->sides, box->ndim);
}

void fa_add_folded(const fa_slabs *slabs, fa_dtype real, char *sums, const char *terms,
                   const fa_box *box) {
    static fa_adder *const ADDERS[] = FA_LIST_TARGETS(fa_add);
    ADDERS[fa_target(real)](sums, slabs->bytes, terms, box->sides, box->ndim);
}

/* Knuth's two-sum. */
static void add_to(compensated *c, double term) {
    double sum = c->sum + term, taken = sum - c->sum;
    if (isfinite(sum)) c->error += (c->sum - (sum - taken)) + (term - taken);
    c->sum = sum;
}

static double number_at(const char *numbers, int size, ptrdiff_t i) {
    return size == sizeof(float) ? ((const float *)numbers)[i] : ((const double *)numbers)[i];
}

static void add_sides_apart(wide_sum *sums, int sum_size, const char *terms, int term_size,
                            double unit, const fa_side *sides, int ndim) {
    fa_side side = ndim ? *sides : (fa_side){1, 0, 1};
    wide_sum *sum = sums;
    for (ptrdiff_t i = 0, stride = side.stride / sum_size; i < side.length; i++, sum += stride) {
        const char *next = terms + i * side.dense_stride * term_size;
        double term = number_at(next, term_size, 0);
        if (ndim > 1)
            add_sides_apart(sum, sum_size, next, term_size, unit, sides + 1, ndim - 1);
        else if (fabs(term * unit) < FA_MODERATE_64)
            add_to(&sum->moderate, term * unit);
        else
            add_to(&sum->large, term * (unit / FA_MODERATE_64));
    }
}

void fa_lose_terms(const fa_slabs *slabs) { slabs->apart->lost = true; }

void fa_add_apart(const fa_slabs *slabs, const char *sums, const char *terms, fa_dtype type,
                  double unit, const fa_box *box) {
    ptrdiff_t offset = sums - slabs->memory, slab = offset / (2 * slabs->bytes);
    wide_sum **own = &slabs->apart->sums[slab];
    if (!*own) *own = fa_allocate_zeros(slabs->bytes / slabs->size * sizeof(wide_sum));
    if (!*own) return fa_lose_terms(slabs);
    add_sides_apart(*own + offset % (2 * slabs->bytes) / slabs->size, slabs->size, terms,
                    fa_size_of(type), unit, box->sides, box->ndim);
}

/* The first slab's sums and all that was added apart, in float64; NULL if nothing was. */
static double *wide_totals(const fa_slabs *slabs) {
    wide_sum *const *apart = slabs->apart->sums;
    ptrdiff_t first = 0, count = slabs->bytes / slabs->size;
    while (first < slabs->count && !apart[first])
        first++;
    if (first == slabs->count) return NULL;
    double *totals = fa_allocate(count * sizeof(double));
    if (!totals) fa_lose_terms(slabs);
    for (ptrdiff_t i = 0; totals && i < count; i++) {
        wide_sum all = {{number_at(slabs->memory, slabs->size, i)}};
        for (ptrdiff_t slab = first; slab < slabs->count; slab++) {
            if (!apart[slab]) continue;
            wide_sum part = apart[slab][i];
            add_to(&all.moderate, part.moderate.sum), add_to(&all.moderate, part.moderate.error);
            add_to(&all.large, part.large.sum), add_to(&all.large, part.large.error);
        }
        double moderate = all.moderate.sum + all.moderate.error;
        double large = all.large.sum + all.large.error;
        totals[i] = large ? (large + moderate / FA_MODERATE_64) * FA_MODERATE_64 : moderate;
    }
    for (ptrdiff_t slab = first; slab < slabs->count; slab++)
        free(apart[slab]);
    return totals;
}

bool fa_close_slabs(fa_slabs *slabs, const fa_job *job) {
    int size = slabs->size;
    float_mode mode = enter_standard_mode();
    fa_box rest = {
        2, {{2 * (slabs->count - 1), 0, slabs->bytes / size}, {slabs->bytes / size, size, 1}}};
    if (slabs->count > 1) {
        fa_fold_terms(job->real, slabs->memory + 2 * slabs->bytes, &rest);
        fa_add_folded(slabs, job->real, slabs->memory, slabs->memory + 2 * slabs->bytes, &rest);
    }
    double *wide = wide_totals(slabs);
    char *totals = wide ? (char *)wide : slabs->memory;
    fa_dtype type = wide ? FA_FLOAT64 : job->real;
    for (const fa_operand *sum = job->operands; sum < job->operands + job->count; sum++) {
        if (!sums_in(sum)) continue;
        fa_box all = {1, {{sums_in(sum), fa_size_of(sum->dtype), 1}}};
        fa_stage((fa_transfer){sum, sum->data, totals, type}, &all, FA_SCATTER);
        totals += sums_in(sum) * fa_size_of(type);
    }
    leave_standard_mode(mode);
    bool complete = !slabs->apart->lost;
    free(wide), free(slabs->memory);
    return complete;
}
