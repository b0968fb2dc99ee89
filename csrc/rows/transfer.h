/* How a batch's operands become lines, and its results reach the user.
 *
 * Dense native rows are used where they lie. Anything else is staged through scratch. */
#pragma once

#include "plan.h"

INLINE fa_transfer transfer_of(const batch *b, int k, char *user) {
    const fa_operand *operand = &b->plan->job->operands[k];
    return (fa_transfer){operand, user, b->scratch + b->plan->feeds[k].buffer, staged_type(operand),
                         b->scratch + b->plan->spare};
}

INLINE lines lines_in(const plan *p, char *buffer, ptrdiff_t size, ptrdiff_t pitch) {
    return p->side_by_side ? (lines){buffer, LANES * size, pitch * size}
                           : (lines){buffer, pitch * size};
}

INLINE lines scratch_lines(const batch *b, int k) {
    const plan *p = b->plan;
    ptrdiff_t size = p->job->operands[k].role == FA_MASK ? 1 : sizeof(real);
    return lines_in(p, b->scratch + p->feeds[k].buffer, size, pitch_of(p, k));
}

/* So many rows of an operand, `spacing` entries apart in a buffer. */
INLINE void add_rows(fa_box *box, const plan *p, int k, ptrdiff_t rows, ptrdiff_t spacing) {
    fa_axis inner = p->abreast;
    if (inner.length == 1) return fa_add_side(box, rows, row_stride(p, k), spacing);
    fa_add_side(box, rows / inner.length, row_stride(p, k), inner.length * spacing);
    fa_add_side(box, inner.length, inner.strides[k], spacing);
}

/* The part of an operand that so many rows have in this segment. */
static void describe_box(fa_box *box, const batch *b, int k, ptrdiff_t rows) {
    const plan *p = b->plan;
    ptrdiff_t spacing = p->side_by_side ? p->pitch : 1, inner = p->inner;
    box->ndim = 0;
    if (!p->side_by_side) add_rows(box, p, k, rows, pitch_of(p, k));
    if (p->periodic >> k & 1) return fa_add_side(box, p->period, 0, 1);
    for (int d = p->cut_axis; d < p->along.ndim; d++) {
        ptrdiff_t length = d == p->cut_axis ? b->length / inner : p->along.axes[d].length;
        if (d > p->cut_axis) inner /= length;
        fa_add_side(box, length, p->along.axes[d].strides[k], inner * spacing);
    }
    if (p->side_by_side) add_rows(box, p, k, rows, 1);
}

/* Side by side: whether the passes visit lanes that have no row. */
INLINE bool lacks_rows(const batch *b) {
    return b->plan->function->traits.block ? b->rows < b->plan->pitch : b->rows % LANES;
}

/* The first row stands in for those. */
static void pad_side_by_side(const batch *b, lines l) {
    int last = b->strips - 1, strips = (int)(b->plan->pitch / LANES);
    mask present = lane_numbers() < (real)(b->rows - last * LANES);
    for (ptrdiff_t i = 0; i < b->length; i++) {
        vec *line = (vec *)(l.data + i * l.vector_stride), first = splat(*(real *)line);
        line[last] = where(present, line[last], first);
        for (int strip = last + 1; strip < strips; strip++)
            line[strip] = first;
    }
}

static void gather(batch *b, int k, char *user) {
    const plan *p = b->plan;
    lines *to = &b->operands[k];
    ptrdiff_t rows = b->rows;
    if (k && !p->side_by_side && !p->packed && !row_stride(p, k)) rows = 1, to->line_stride = 0;
    if (k && b->holds[k].source == user && b->holds[k].rows == rows &&
        b->holds[k].length == b->length)
        return;
    b->holds[k].source = user, b->holds[k].rows = rows, b->holds[k].length = b->length;

    /* Lanes without a row must not hold what an earlier batch left: it could steer the function.
     * A cast fills them from the spare buffer. */
    fa_transfer in = transfer_of(b, k, user);
    if (p->side_by_side && rows % LANES) {
        if (in.dense_type == NATIVE)
            for (ptrdiff_t i = 0; i < b->length; i++)
                ((vec *)(in.dense + i * to->vector_stride))[rows / LANES] = splat(0);
        else
            memset(in.dense, 0, b->length * to->vector_stride);
        if (in.operand->dtype != in.dense_type)
            memset(in.spare, 0, b->length * p->pitch * fa_size_of(in.operand->dtype));
    }
    fa_box box;
    describe_box(&box, b, k, rows);
    if (b->length) fa_stage(in, &box, FA_GATHER);
    if (p->side_by_side && p->function->traits.block && lacks_rows(b)) pad_side_by_side(b, *to);
}

/* Sets up what stays the same from one batch to the next. */
static void prepare_seat(batch *b, plan *p) {
    static const lines NO_MASK;
    int count = p->job->count;
    b->kept_apart = b->operands + count;
    b->keepers = (keeper *)(b->kept_apart + p->function->kept_apart);
    b->origins = (char **)(b->keepers + p->function->keepers);
    b->holds = (held *)(b->origins + count);
    b->settings = (real *)(b->holds + count);

    b->plan = p, b->scratch = (char *)b, b->known = b->scratch + p->known;
    if (p->function->room) *(b->room = b->scratch + p->room) = 0;
    b->work = scratch_lines(b, 0), b->kept = p->keep_in ? &b->operands[p->keep_in] : &b->work;
    b->mask = p->mask ? &b->operands[p->mask] : &NO_MASK;
    for (int k = 0; k < count; k++)
        b->holds[k].source = NULL;
    for (int i = 0; i < p->function->kept_apart; i++) {
        real *buffer = (real *)(b->scratch + p->kept_apart) + i * buffer_entries(p);
        b->kept_apart[i] = lines_in(p, (char *)buffer, sizeof(real), p->pitch);
    }
}

static void stage_lines(batch *b, int k, char *user) {
    fa_role role = b->plan->job->operands[k].role;
    b->operands[k] = scratch_lines(b, k);
    if (role == FA_SUM && shares_terms(b->plan, k)) b->operands[k].line_stride = 0;
    if (!fa_is_written(role)) gather(b, k, user);
}

/* Points the lines at a segment, which starts at `places`. */
INLINE void read_segment(batch *b, char *const *places) {
    const plan *p = b->plan;
    EACH_OPERAND(k, p->entries) {
        lines *l = &b->operands[k];
        if (!p->feeds[k].direct || (p->side_by_side && lacks_rows(b))) {
            stage_lines(b, k, places[k]);
        } else {
            l->data = places[k], l->ahead = p->feeds[k].ahead,
            l->vector_stride = entry_stride(p, k);
            l->line_stride = p->side_by_side ? (ptrdiff_t)sizeof(vec) : row_stride(p, k);
        }
    }
    b->current = &b->operands[0], b->places = places;
}

/* Moves to a segment of a long row, and leaves each operand's place there in `places`. */
static void find_segment(batch *b, ptrdiff_t segment, char **places) {
    const plan *p = b->plan;
    ptrdiff_t whole = p->along.axes[p->cut_axis].length, first = segment % p->pieces * p->piece;
    memcpy(places, b->origins, p->job->count * sizeof *places);
    fa_seek(places, &p->along, 0, p->cut_axis, segment / p->pieces);
    fa_advance(places, &p->along, p->cut_axis, first);
    b->segment = segment, b->start = (segment / p->pieces * whole + first) * p->inner;
    b->length = fa_min(p->piece, whole - first) * p->inner;
}

/* The lines that hold a sum's terms. */
INLINE int term_lines(const batch *b, int k) {
    return !shares_terms(b->plan, k) ? b->rows : b->strip_pitch ? b->strips : 1;
}

static void clear_terms(const batch *b, int k) {
    const plan *p = b->plan;
    real *terms = (real *)b->operands[k].data;
    if (p->periodic >> k & 1)
        for (int row = 0; row < b->rows; row++)
            memset(terms + row * p->padded_pitch, 0, b->period);
    else
        memset(terms, 0,
               (p->side_by_side ? b->length : term_lines(b, k)) * p->padded_pitch * sizeof(real));
}

/* Adds the terms that have gathered to their sums. Shared lines wait until they are full, unless
 * they are all that is wanted. */
static void add_terms(batch *b, char *const *places, bool shared_alone) {
    const plan *p = b->plan;
    bool full =
        shared_alone || b->ends_run || (b->lines_to_add += b->rows) + p->batch_rows > PLAIN_TERMS;
    EACH_OPERAND(k, p->sums) {
        if (shares_terms(p, k) ? !full : shared_alone) continue;
        fa_box box;
        describe_box(&box, b, k, term_lines(b, k));
        fa_fold_terms(NATIVE, b->operands[k].data, &box);
        fa_add_folded(&p->slabs, NATIVE, places[k], b->operands[k].data, &box);
        clear_terms(b, k);
    }
    if (full) b->lines_to_add = 0;
}

static void hide_past_limits(const batch *b, lines out) {
    vec filler = splat(b->hidden);
    for (int row = 0; row < b->rows; row++) {
        real *line = (real *)(out.data + row * out.line_stride);
        ptrdiff_t i = extent_of(b, row);
        for (; i + LANES <= b->length; i += LANES)
            *(loose_vec *)(line + i) = filler;
        if (i < b->length) store_first((char *)(line + i), filler, (int)(b->length - i));
    }
}

INLINE void deliver_segment(batch *b, char *const *places) {
    const plan *p = b->plan;
    EACH_OPERAND(k, p->outputs) {
        if (b->limits) hide_past_limits(b, b->operands[k]);
        if (b->operands[k].data == places[k]) continue;
        fa_box box;
        describe_box(&box, b, k, b->rows);
        fa_stage(transfer_of(b, k, places[k]), &box, FA_SCATTER);
    }
    if (p->sums) add_terms(b, places, false);
}

/* Moves operands that have one number for each row. */
INLINE void move_row_numbers(batch *b, operand_set operands, fa_direction way) {
    EACH_OPERAND(k, operands) {
        fa_transfer t = transfer_of(b, k, b->origins[k]);
        if (way == FA_GATHER && t.dense_type == NATIVE) ((vec *)t.dense)[b->strips - 1] = splat(0);
        fa_box box;
        box.ndim = 0;
        add_rows(&box, b->plan, k, b->rows, 1);
        fa_stage(t, &box, way);
    }
}
