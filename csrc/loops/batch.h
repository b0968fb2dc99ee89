/* A batch: neighbouring rows, and how a segment of them gets into strips and out again.
 *
 * Dense native rows are used where they lie. Anything else (another axis, a 16-bit type, a mask) is
 * staged through scratch that stays in the cache. */
#pragma once

#include "../runtime/copy.h"
#include "../runtime/layout.h"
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
    ptrdiff_t pitch, strip_pitch; /* vectors of scratch, for a line and for a strip */
    bool dense[FA_ROW_OPERANDS];  /* a vector's lanes are adjacent in this operand's memory */
} row_plan;

typedef struct {
    const row_plan *plan;
    char *data[FA_ROW_OPERANDS]; /* at the first row */
    int rows, strips;
    ptrdiff_t start, length; /* of the segment */
    vec *work, *g;           /* scratch, with a part for each strip */
    vec *raw; /* scratch for bytes as they are stored, which the strips use in turn */
    strip strip[];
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

/* For each row of strip k, how many of its entries in this segment come before its limit. */
INLINE mask visible_in(const batch *b, int k) {
    mask visible = (lane_numbers() < (real)rows_in(b, k)) & (real_mask)b->length;
    for (int j = 0; b->data[FA_ROW_LIMIT] && j < rows_in(b, k); j++) {
        int64_t limit = number_of(b, FA_ROW_LIMIT, k * b->plan->rows_a_strip + j);
        visible[j] = (real_mask)fa_max(fa_min(limit - b->start, b->length), 0);
    }
    return visible;
}

INLINE ptrdiff_t line_length(const batch *b) {
    return b->plan->side_by_side ? b->length * LANES : b->length;
}

/* Visits a line's first `extent` numbers in whole vectors; the last may overlap the one before. */
#define EACH_VECTOR(i, extent, b)                                                                  \
    for (ptrdiff_t i, next = 0, end = (extent), last = fa_max(line_length(b) - LANES, 0);          \
         i = fa_min(next, last), next < end; next += LANES)

INLINE fa_span scratch_lines(const batch *b, void *scratch, int size) {
    return (fa_span){scratch, b->plan->pitch * LANES * size};
}

/* Whether lines can be used in the user's memory. Converting and masking need a whole vector. */
INLINE bool in_place(const batch *b, int operand) {
    const row_plan *p = b->plan;
    bool as_they_are = is_native(p->job->dtype) && !b->data[FA_ROW_MASK];
    return p->dense[operand] && !p->side_by_side && (as_they_are || b->length >= LANES);
}

INLINE fa_span user_lines(const batch *b, int operand, int k) {
    const row_plan *p = b->plan;
    char *first = row_of(b, operand, k * p->rows_a_strip);
    return (fa_span){first + b->start * p->next_entry->strides[operand],
                     p->next_row->strides[operand]};
}

typedef enum { GATHER, SCATTER } direction;

/* Copies strip k, as it is stored, to or from scratch. */
static fa_span move_strip(const batch *b, int operand, int k, void *scratch, direction way) {
    const row_plan *p = b->plan;
    const fa_layout *along = &p->job->along;
    int size = operand == FA_ROW_MASK ? 1 : p->size;
    fa_span lines = scratch_lines(b, scratch, size);
    fa_grid dense = p->side_by_side ? (fa_grid){scratch, size, LANES * size}
                                    : (fa_grid){scratch, lines.row_step, size};
    for (ptrdiff_t position = b->start, end = b->start + b->length; position < end;) {
        ptrdiff_t offsets[FA_ROW_OPERANDS] = {0}, run = end - position;
        fa_seek(along, along->ndim, position, FA_ROW_OPERANDS, offsets);
        if (along->ndim > 1)
            run = fa_min(run, p->next_entry->length - position % p->next_entry->length);
        fa_grid user = {row_of(b, operand, k * p->rows_a_strip) + offsets[operand],
                        p->next_row->strides[operand], p->next_entry->strides[operand]};
        fa_copy(way == GATHER ? dense : user, way == GATHER ? user : dense, rows_in(b, k), run,
                size, p->job->operands[operand].swapped);
        dense.data += run * dense.column_step;
        position += run;
    }
    return lines;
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

INLINE fa_span stored_lines(const batch *b, int operand, int k, void *scratch) {
    return in_place(b, operand) ? user_lines(b, operand, k)
                                : move_strip(b, operand, k, scratch, GATHER);
}

static void convert(const batch *b, int lines, fa_span to, fa_dtype to_type, fa_span from,
                    fa_dtype from_type) {
    for (int j = 0; j < lines; j++) {
        char *target = line_in(to, j), *source = line_in(from, j);
        EACH_VECTOR(i, line_length(b), b) {
            vec v;
            load(&v, 1, source + i * stored_size(from_type), from_type);
            store(target + i * stored_size(to_type), &v, 1, to_type);
        }
    }
}

INLINE fa_span read_strip(const batch *b, int operand, int k, fa_span scratch) {
    fa_dtype dtype = b->plan->job->dtype;
    if (is_native(dtype)) return stored_lines(b, operand, k, scratch.data);
    convert(b, b->strip[k].lines, scratch, NATIVE, stored_lines(b, operand, k, b->raw), dtype);
    return scratch;
}

/* Puts `fill` in the masked entries, and in the lanes of a shared line that are past their row's
 * limit or have no row. Returns `to`, or `from` if it had nothing to do. */
INLINE fa_span conceal(const batch *b, int k, fa_span from, fa_span to, real fill) {
    const strip *s = &b->strip[k];
    if (b->data[FA_ROW_MASK]) {
        fa_span flags = stored_lines(b, FA_ROW_MASK, k, b->raw);
        for (int j = 0; j < s->lines; j++) {
            char *kept = line_in(flags, j), *target = line_in(to, j), *source = line_in(from, j);
            EACH_VECTOR(i, s->extents[j], b) {
                vec x = *(loose_vec *)(source + i * sizeof(real));
                *(loose_vec *)(target + i * sizeof(real)) = where(load_flags(kept + i), x, fill);
            }
        }
        from = to;
    }
    if (s->side_by_side && (b->data[FA_ROW_LIMIT] || rows_in(b, k) < LANES)) {
        mask visible = visible_in(b, k);
        vec *x = (vec *)from.data; /* such a line is always scratch */
        for (real_mask i = 0; i < b->length; i++)
            x[i] = where(visible > i, x[i], fill);
    }
    return from;
}

INLINE vec negated(const line *l, entries e) { return -e.x; }
INLINE vec levelled(const line *l, entries e) { return or_zero(~(magnitude(e.x) < INF), e.x); }

/* Negates the logits for a negative scale. A scale of 0 levels the finite ones. */
static fa_span take_sign(const strip *s, real scale) {
    if (scale < 0)
        write_over(s, ENTRIES, negated);
    else
        write_over(s, ENTRIES, levelled);
    return s->out;
}

/* Unless `may_write`, the strips' results go to scratch. */
static void read_segment(batch *b, ptrdiff_t segment, bool may_write) {
    const row_plan *p = b->plan;
    b->start = segment * p->segment_length;
    b->length = fa_min(p->segment_length, p->length - b->start);
    int moved_x = move_side_by_side(b, FA_ROW_X, b->work, GATHER);
    int moved_g = b->data[FA_ROW_G] ? move_side_by_side(b, FA_ROW_G, b->g, GATHER) : 0;

    for (int k = 0; k < b->strips; k++) {
        strip *s = &b->strip[k];
        s->segment = segment, s->start = b->start;
        s->extents = p->side_by_side ? (mask){(real_mask)line_length(b)} : visible_in(b, k);
        fa_span work = s->out = scratch_lines(b, b->work + k * p->strip_pitch, sizeof(real));
        s->g = scratch_lines(b, b->g + k * p->strip_pitch, sizeof(real));
        if (b->data[FA_ROW_G] && k >= moved_g) s->g = read_strip(b, FA_ROW_G, k, s->g);
        s->x = k < moved_x ? work : read_strip(b, FA_ROW_X, k, work);
        if (!((real)p->job->scale > 0)) s->x = take_sign(s, (real)p->job->scale);
        s->x = conceal(b, k, s->x, work, s->padding);

        if (may_write && is_native(p->job->dtype) && in_place(b, FA_ROW_OUT))
            s->out = user_lines(b, FA_ROW_OUT, k);
        /* A load stalls behind a partial store to the end of the row before. */
        s->kept = s->lines > 1 && b->length % LANES ? work : s->out;
        s->ahead = s->x.data == work.data ? 0
                   : p->segments == 1     ? s->lines * s->x.row_step
                                          : b->length * p->size;
    }
}

/* Computes strip k's results. Hidden entries have theirs, even in a row of NaN. */
static void write_strip(const batch *b, int k) {
    const strip *s = &b->strip[k];
    real hidden = b->plan->function->hidden_result;
    vec filler = splat(hidden);
    b->plan->function->write(s);
    if (any(is_nan(s->known.sum))) conceal(b, k, s->out, s->out, hidden);
    for (int j = 0; b->data[FA_ROW_LIMIT] && !s->side_by_side && j < s->lines; j++) {
        line rest = {.out = line_in(s->out, j) + s->extents[j] * sizeof(real),
                     .extent = b->length - s->extents[j]};
        for (ptrdiff_t i = 0; i < rest.extent; i += LANES)
            write_vectors(&filler, &rest, rest.out, i, 1);
    }
}

/* Sends the results that were not computed in place. */
static void deliver_segment(const batch *b) {
    fa_dtype dtype = b->plan->job->dtype;
    bool direct = in_place(b, FA_ROW_OUT);
    for (int k = move_side_by_side(b, FA_ROW_OUT, b->work, SCATTER); k < b->strips; k++) {
        fa_span stored = b->strip[k].out;
        if (!is_native(dtype)) {
            stored = direct ? user_lines(b, FA_ROW_OUT, k) : scratch_lines(b, b->raw, 2);
            convert(b, b->strip[k].lines, stored, dtype, b->strip[k].out, NATIVE);
        }
        if (!direct) move_strip(b, FA_ROW_OUT, k, stored.data, SCATTER);
    }
}
