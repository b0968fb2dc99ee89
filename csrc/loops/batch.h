/* A batch: neighbouring rows, and how a segment of them gets into strips and out again.
 *
 * Dense native rows are used where they lie. Anything else (another axis, short rows, a 16-bit
 * type, a mask) is staged through scratch that stays in the cache. */
#pragma once

#include "../runtime/copy.h"
#include "../runtime/layout.h"
#include "../simd/storage.h"
#include "row_functions.h"

enum { MOST_STRIPS = 16 };

/* What is the same for every batch of a job. */
typedef struct {
    const fa_row_job *job;
    const row_function *function;
    const fa_axis *next_row, *next_entry; /* the innermost axes across and along */
    ptrdiff_t length;                     /* of a row */
    int size;                             /* of a stored element */
    bool side_by_side;
    int strips, rows_a_strip;
    ptrdiff_t segment_length, segments;
    ptrdiff_t pitch;             /* vectors from one strip's scratch to the next's */
    bool dense[FA_ROW_OPERANDS]; /* a strip's lanes are adjacent in this operand's memory */
} row_plan;

typedef struct {
    const row_plan *plan;
    char *data[FA_ROW_OPERANDS]; /* at the first row */
    int rows, strips;
    ptrdiff_t start, length; /* of the segment */
    vec *work, *g, *raw; /* scratch: a strip each of the first two, and one for bytes as stored */
    strip strip[MOST_STRIPS];
} batch;

INLINE int rows_in(const batch *b, int k) {
    return (int)fa_min(b->plan->rows_a_strip, b->rows - k * b->plan->rows_a_strip);
}

INLINE char *row_of(const batch *b, int operand, ptrdiff_t row) {
    return b->data[operand] + row * b->plan->next_row->strides[operand];
}

INLINE int64_t number_of(const batch *b, int operand, ptrdiff_t row) {
    int64_t number;
    memcpy(&number, row_of(b, operand, row), sizeof number);
    return number;
}

/* How many of a row's entries in this segment come before its limit. */
INLINE ptrdiff_t visible_in(const batch *b, ptrdiff_t row) {
    if (row >= b->rows) return 0;
    if (!b->data[FA_ROW_LIMIT]) return b->length;
    return fa_max(fa_min(number_of(b, FA_ROW_LIMIT, row) - b->start, b->length), 0);
}

/* The positions that strip k computes. A row by itself stops at its limit. */
INLINE ptrdiff_t extent_of(const batch *b, int k) {
    return b->plan->side_by_side ? b->length : visible_in(b, k);
}

/* Where strip k lies in the user's memory, if whole vectors can be used there. */
INLINE char *in_place(const batch *b, int operand, int k) {
    const row_plan *p = b->plan;
    bool usable = p->dense[operand] && !p->side_by_side && b->strip[k].vectors * LANES <= b->length;
    return usable ? row_of(b, operand, k) + b->start * p->next_entry->strides[operand] : NULL;
}

typedef enum { GATHER, SCATTER, FILL } direction;

/* Copies positions [from, to) of strip k, as stored, to or from a buffer. FILL repeats its first.
 */
static void move_entries(const batch *b, int operand, int k, ptrdiff_t from, ptrdiff_t to,
                         void *buffer, int size, direction way) {
    const row_plan *p = b->plan;
    const fa_layout *along = &p->job->along;
    fa_grid dense = {buffer,
                     way == FILL       ? 0
                     : p->side_by_side ? size
                                       : 0,
                     way == FILL ? 0 : p->rows_a_strip * size};
    while (from < to) {
        ptrdiff_t offsets[FA_ROW_OPERANDS] = {0}, position = b->start + from;
        fa_seek(along, along->ndim, position, FA_ROW_OPERANDS, offsets);
        ptrdiff_t run = to - from;
        if (along->ndim > 1)
            run = fa_min(run, p->next_entry->length - position % p->next_entry->length);
        fa_grid user = {row_of(b, operand, k * p->rows_a_strip) + offsets[operand],
                        p->next_row->strides[operand], p->next_entry->strides[operand]};
        fa_copy(way == GATHER ? dense : user, way == GATHER ? user : dense, rows_in(b, k), run,
                size, p->job->operands[operand].swapped);
        dense.data += run * dense.column_step;
        from += run;
    }
}

/* Where side-by-side rows are adjacent in memory, all full strips move together, so that each cache
 * line is visited once. Returns how many did. */
INLINE int move_side_by_side(const batch *b, int operand, vec *scratch, direction way) {
    const row_plan *p = b->plan;
    if (!p->side_by_side || !p->dense[operand]) return 0;
    int strips = b->rows / LANES;
    fa_dtype dtype = p->job->dtype;
    ptrdiff_t step = p->next_entry->strides[operand], width = LANES * p->size, pitch = p->pitch;
    char *user = b->data[operand] + b->start * step;
    for (ptrdiff_t i = 0, length = b->length; i < length; i++, user += step) {
        for (int k = 0; k < strips; k++) {
            __builtin_prefetch(user + 8 * step + k * width);
            if (way == GATHER)
                load(&scratch[k * pitch + i], 1, user + k * width, dtype);
            else
                store(user + k * width, &scratch[k * pitch + i], 1, dtype);
        }
    }
    return strips;
}

static const loose_vec *read_strip(const batch *b, int operand, int k, vec *scratch) {
    fa_dtype dtype = b->plan->job->dtype;
    char *stored = in_place(b, operand, k);
    if (!stored) {
        stored = (char *)(is_native(dtype) ? scratch : b->raw);
        move_entries(b, operand, k, 0, extent_of(b, k), stored, b->plan->size, GATHER);
    }
    if (is_native(dtype)) return (const loose_vec *)stored;
    for (ptrdiff_t i = 0, n = b->strip[k].vectors; i < n; i++)
        load(&scratch[i], 1, stored + i * sizeof(halves), dtype);
    return scratch;
}

/* Puts `fill` in the entries that are masked, past their row's limit or beyond the array. Returns
 * `from` if there are none, and otherwise `to`. */
static const loose_vec *conceal(const batch *b, int k, const loose_vec *from, loose_vec *to,
                                real fill) {
    const strip *s = &b->strip[k];
    ptrdiff_t vectors = s->vectors;
    if (b->data[FA_ROW_MASK]) {
        const char *flags = in_place(b, FA_ROW_MASK, k);
        if (!flags) {
            move_entries(b, FA_ROW_MASK, k, 0, extent_of(b, k), b->raw, 1, GATHER);
            flags = (const char *)b->raw;
        }
        for (ptrdiff_t i = 0; i < vectors; i++)
            to[i] = where(load_flags(flags + i * LANES), from[i], fill);
        from = to;
    }

    ptrdiff_t clear = extent_of(b, k); /* vectors before the first with a hidden entry */
    vec limits = splat((real)clear);
    if (!s->side_by_side) {
        clear /= LANES;
    } else if (b->data[FA_ROW_LIMIT] || rows_in(b, k) < LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            limits[lane] = (real)visible_in(b, k * LANES + lane);
            clear = fa_min(clear, (ptrdiff_t)limits[lane]);
        }
    }
    if (clear == vectors) return from;
    if (from != to) memcpy(to, from, clear * sizeof(vec));
    for (ptrdiff_t i = clear; i < vectors; i++)
        to[i] = where(positions(s, i) < limits, from[i], fill);
    return to;
}

/* Negates the logits for a negative scale. A scale of 0 levels the finite ones. */
static const loose_vec *take_sign(const strip *s, double scale) {
    for (ptrdiff_t i = 0; i < s->vectors; i++) {
        vec x = s->x[i];
        s->work[i] = scale < 0 ? -x : or_zero(~(magnitude(x) < INF), x);
    }
    return s->work;
}

static void read_segment(batch *b, ptrdiff_t segment) {
    const row_plan *p = b->plan;
    b->start = segment * p->segment_length;
    b->length = fa_min(p->segment_length, p->length - b->start);
    int moved_x = move_side_by_side(b, FA_ROW_X, b->work, GATHER);
    int moved_g = b->data[FA_ROW_G] ? move_side_by_side(b, FA_ROW_G, b->g, GATHER) : 0;

    for (int k = 0; k < b->strips; k++) {
        strip *s = &b->strip[k];
        s->segment = segment, s->start = b->start;
        s->vectors = p->side_by_side ? b->length : fa_ceil_div(extent_of(b, k), LANES);
        s->work = b->work + k * p->pitch;
        s->x = k < moved_x ? s->work : read_strip(b, FA_ROW_X, k, s->work);
        if (!((real)p->job->scale > 0)) s->x = take_sign(s, (real)p->job->scale);
        s->x = conceal(b, k, s->x, s->work, p->function->padding);
        vec *g = b->g + k * p->pitch;
        if (b->data[FA_ROW_G]) s->g = k < moved_g ? g : read_strip(b, FA_ROW_G, k, g);

        s->soon_read = s->soon_written = (const char *)s->work;
        if (p->side_by_side || !p->dense[FA_ROW_X]) continue;
        s->soon_read = p->segments == 1 ? row_of(b, FA_ROW_X, k + b->rows)
                                        : row_of(b, FA_ROW_X, k) + (b->start + b->length) * p->size;
        if (p->dense[FA_ROW_OUT] && p->segments == 1) s->soon_written = row_of(b, FA_ROW_OUT, k);
    }
}

/* Sends strip k's results, unless they were computed in place, and fills the part it skipped. */
static void deliver_strip(const batch *b, int k) {
    const row_plan *p = b->plan;
    const strip *s = &b->strip[k];
    fa_dtype dtype = p->job->dtype;
    char *direct = in_place(b, FA_ROW_OUT, k), *stored = (char *)s->work;
    if (!is_native(dtype)) {
        stored = direct ? direct : (char *)b->raw;
        for (ptrdiff_t i = 0, n = s->vectors; i < n; i++)
            store(stored + i * sizeof(halves), &s->work[i], 1, dtype);
    }
    ptrdiff_t extent = extent_of(b, k);
    if (!direct) move_entries(b, FA_ROW_OUT, k, 0, extent, stored, p->size, SCATTER);
    if (extent == b->length) return;
    vec fill = splat(p->function->hidden_result);
    store((char *)b->raw, &fill, 1, dtype);
    move_entries(b, FA_ROW_OUT, k, extent, b->length, b->raw, p->size, FILL);
}

static void write_segment(batch *b) {
    const row_plan *p = b->plan;
    for (int k = 0; k < b->strips; k++) {
        strip *s = &b->strip[k];
        char *direct = is_native(p->job->dtype) ? in_place(b, FA_ROW_OUT, k) : NULL;
        s->out = direct ? (loose_vec *)direct : s->work;
        p->function->write(s);
        if (any(is_nan(s->sum))) conceal(b, k, s->out, s->out, p->function->hidden_result);
    }
    for (int k = move_side_by_side(b, FA_ROW_OUT, b->work, SCATTER); k < b->strips; k++)
        deliver_strip(b, k);
}
