/* Putting axes in the order that memory likes, and finding one's place along them. */
#pragma once

#include "roles.h"

enum { FA_CACHE_LINE = 64 };

static inline ptrdiff_t fa_min(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static inline ptrdiff_t fa_max(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
static inline ptrdiff_t fa_abs(ptrdiff_t a) { return a < 0 ? -a : a; }
static inline ptrdiff_t fa_ceil_div(ptrdiff_t a, ptrdiff_t b) { return (a + b - 1) / b; }
static inline ptrdiff_t fa_whole_lines(ptrdiff_t n) {
    return (n + FA_CACHE_LINE - 1) & -FA_CACHE_LINE;
}
static inline char *fa_aligned(char *p) { return p + -(uintptr_t)p % FA_CACHE_LINE; }

static inline int fa_size_of(fa_dtype dtype) {
    static const char SIZES[] = {[FA_BOOL] = 1,     [FA_INT8] = 1,
                                 [FA_UINT8] = 1,    [FA_FLOAT16] = 2,
                                 [FA_BFLOAT16] = 2, [FA_INT16] = 2,
                                 [FA_UINT16] = 2,   [FA_FLOAT32] = 4,
                                 [FA_INT32] = 4,    [FA_UINT32] = 4,
                                 [FA_FLOAT64] = 8,  [FA_INT64] = 8,
                                 [FA_UINT64] = 8,   [FA_LONG_DOUBLE] = sizeof(long double)};
    return SIZES[dtype];
}

static inline bool fa_is_half(fa_dtype dtype) {
    return dtype == FA_FLOAT16 || dtype == FA_BFLOAT16;
}

static inline ptrdiff_t fa_elements(const ptrdiff_t *shape, int ndim) {
    ptrdiff_t elements = 1;
    for (int d = 0; d < ndim; d++)
        elements *= shape[d];
    return elements;
}

typedef struct {
    ptrdiff_t length;
    ptrdiff_t *strides; /* of each operand, in bytes; 0 where it is broadcast */
} fa_axis;

/* The axes that a job's operands are walked along together. */
typedef struct {
    int ndim, count;
    fa_axis *axes;
} fa_layout;

/* The most axes that a layout of the job's `chosen` ones can have. */
static inline int fa_room_for(const fa_job *job, uint64_t chosen) {
    int long_axes = 0;
    for (int d = 0; d < job->ndim; d++)
        long_axes += (chosen >> d & 1) && job->shape[d] != 1;
    return long_axes < 2 ? 2 : long_axes;
}

/* Declares the layout of a job's `chosen` axes, a bit for each, in the caller's frame. They are
 * sorted so that operand 0's smallest stride comes last, and merged where every operand runs
 * through evenly. At least `least` are left. A sum's strides are those of the type computed in. */
#define FA_LAY_OUT(name, job, chosen, least)                                                       \
    fa_axis name##_axes[fa_room_for(job, chosen)];                                                 \
    ptrdiff_t name##_strides[sizeof name##_axes / sizeof(fa_axis) * (job)->count];                 \
    fa_layout name = fa_lay_out(job, chosen, least, name##_axes, name##_strides)

fa_layout fa_lay_out(const fa_job *job, uint64_t chosen, int least, fa_axis *axes,
                     ptrdiff_t *strides);

/* The number of positions on the axes from `first` up to `end`. */
static inline ptrdiff_t fa_positions(const fa_layout *layout, int first, int end) {
    ptrdiff_t positions = 1;
    for (int d = first; d < end; d++)
        positions *= layout->axes[d].length;
    return positions;
}

/* Moves each operand by `count` positions along an axis. */
static inline void fa_advance(char **places, const fa_layout *layout, int axis, ptrdiff_t count) {
    for (int k = 0; count && k < layout->count; k++)
        places[k] += count * layout->axes[axis].strides[k];
}

/* Moves each operand to the `index`-th position on the axes from `first` up to `end`. Returns what
 * is left of the index, for the axes before those. */
static inline ptrdiff_t fa_seek(char **places, const fa_layout *layout, int first, int end,
                                ptrdiff_t index) {
    for (int d = end - 1; index && d >= first; d--) {
        fa_advance(places, layout, d, index % layout->axes[d].length);
        index /= layout->axes[d].length;
    }
    return index;
}
