/* How a job is cut into batches and segments. That depends on the layout alone, so a row's bits do
 * not depend on the number of threads. */
#pragma once

#include "../runtime/layout.h"
#include "batch.h"

enum {
    MOST_ROWS = 256,
    BATCH_ENTRIES = (16 << 10) / sizeof(real),  /* so that its few operands fit the first cache */
    WHOLE_ENTRIES = (256 << 10) / sizeof(real), /* the most that is kept whole, in the second */
    SEGMENT_ENTRIES = (64 << 10) / sizeof(real),
    UNCACHED_ENTRIES = (8 << 20) / sizeof(real),
    LEAST_SIDE_BY_SIDE = 128 / sizeof(real), /* rows, to take whole cache lines */
    FEW_STREAMS = 8,   /* entries that a core can follow far apart, by itself */
    MOST_STREAMS = 64, /* the same with prefetching, if they do not crowd into a few cache sets */
    SET_SPAN = 1024,   /* bytes; strides of a multiple of this do */
    MOST_CACHED_STREAMS = 1024, /* in place of MOST_STREAMS, if they come from a cache */
    LONG_LINE = 256,            /* bytes; it is then worth going down any axis */
    LONG_IN_BLOCKS = 6,         /* of a row; from there on, it pays to take a row at a time */
    FARTHEST_BLOCK = 1 << 30,   /* bytes from the one before */
    PLAIN_TERMS = 16,           /* lines that are added without compensation */
};

/* How a batch gets at one operand. */
typedef struct {
    bool direct;      /* it can be used where it lies */
    ptrdiff_t ahead;  /* as in its lines */
    ptrdiff_t buffer; /* its place in a seat's scratch */
} feed;

typedef struct plan {
    const fa_job *job;
    row_function *function;
    volatile bool failed; /* for lack of memory, in a batch that was handed over */
    fa_layout across, along;
    bool is_uncached, side_by_side, packed, down_rows;
    fa_dtype dtype; /* of the entries, as the passes see them */

    /* Sets of the operands that are present, and the places of two. Operand 0 is neither. */
    operand_set entries, outputs, sums, row_inputs, row_outputs;
    int mask, limits;

    int row_axis;    /* across; a batch is some positions on it ... */
    fa_axis abreast; /* ... times all of this axis, which is taken out of `across` */
    ptrdiff_t batch_positions, batch_rows, batches_a_run, batches, tasks;

    int cut_axis; /* along; a segment is `piece` positions on it, times the `inner` entries inside
                   */
    ptrdiff_t length, piece, inner, pieces, segments;

    /* Scratch for a line of entries, or side by side for an entry of each row. */
    ptrdiff_t pitch, padded_pitch; /* a sum's lines are never packed */
    feed *feeds;
    int keep_in; /* an output whose memory takes what passes keep; or 0, for scratch */
    operand_set periodic;
    ptrdiff_t period; /* entries */
    bool chained;     /* batches lie one after another, unmasked, and are used where they lie */

    /* A seat's scratch has its batch, the buffers, and then these. */
    ptrdiff_t kept_apart, spare, known, tallies, numbers, room, bytes_a_seat;

    char *scratch;
    int threads_a_batch;
    fa_slabs slabs;
} plan;

static void sort_operands(plan *p) {
    p->entries = 1, p->outputs = p->sums = p->row_inputs = p->row_outputs = p->mask = p->limits = 0;
    for (int k = 1; k < p->job->count; k++) {
        fa_role role = p->job->operands[k].role;
        operand_set self = (operand_set)1 << k;
        if (!p->job->operands[k].data) continue;
        if (fa_is_per_entry(role)) p->entries |= self;
        if (role == FA_OUTPUT) p->outputs |= self;
        if (role == FA_SUM && p->length) p->sums |= self;
        if (role == FA_ROW_OUTPUT) p->row_outputs |= self;
        if (fa_is_read_per_row(role)) p->row_inputs |= self;
        if (role == FA_MASK) p->mask = k;
        if (role == FA_ROW_LIMIT) p->limits = k;
    }
}

INLINE ptrdiff_t row_stride(const plan *p, int k) { return p->across.axes[p->row_axis].strides[k]; }
INLINE ptrdiff_t entry_stride(const plan *p, int k) {
    return p->along.axes[p->along.ndim - 1].strides[k];
}

INLINE fa_dtype staged_type(const fa_operand *operand) {
    return operand->role == FA_MASK ? FA_BOOL : fa_is_position(operand->role) ? FA_FLOAT64 : NATIVE;
}

/* Whether each position on an axis has the same sums, and the same parameters to spread out. */
static bool shares_staging(const plan *p, fa_axis axis) {
    EACH_OPERAND(k, p->entries)
        if (axis.strides[k] && (p->sums >> k & 1 || (k && !entry_stride(p, k)))) return false;
    return true;
}

/* As in a group norm, whose batches then run down the samples of one group. */
static void prefer_shared_staging(plan *p) {
    fa_axis *last = &p->across.axes[p->across.ndim - 1];
    if (entry_stride(p, 0) != sizeof(real) || p->length * sizeof(real) < LONG_LINE) return;
    for (fa_axis *axis = last - 1; axis >= p->across.axes && !shares_staging(p, *last); axis--) {
        if (!shares_staging(p, *axis) || axis->length < 4) continue;
        fa_axis swapped = *axis;
        *axis = *last, *last = swapped;
    }
}

/* Rows go side by side if neighbours are nearer than entries, or entries too few for a vector. */
static void choose_direction(plan *p) {
    const fa_axis *axes = p->across.axes;
    p->row_axis = p->across.ndim - 1, p->abreast = (fa_axis){1, axes->strides};
    if (p->row_axis) prefer_shared_staging(p);
    bool nearer = fa_abs(row_stride(p, 0)) < fa_abs(entry_stride(p, 0));
    bool may_be_beside = (nearer || p->length <= LANES / 4) && !p->limits;
    ptrdiff_t neighbours = axes[p->row_axis].length;
    if (may_be_beside && p->row_axis && neighbours < 4 * LANES)
        p->abreast = axes[p->row_axis--], p->across.ndim--;
    else
        for (int d = p->row_axis - 1; d >= 0 && axes[p->row_axis].length < LANES / 2; d--)
            if (axes[d].length > axes[p->row_axis].length) p->row_axis = d;
    p->side_by_side =
        may_be_beside && axes[p->row_axis].length * p->abreast.length >= fa_max(LANES / 2, 2);
    if (!p->side_by_side && p->abreast.length > 1)
        p->row_axis = p->across.ndim++, p->abreast.length = 1;
}

/* Entries that crowd into a few cache sets are copied. The fewer sets, the longer runs it takes. */
static ptrdiff_t least_side_by_side(const plan *p) {
    ptrdiff_t rows = LEAST_SIDE_BY_SIDE;
    for (int span = 2 * SET_SPAN; span <= 4 * SET_SPAN; span *= 2)
        if (entry_stride(p, 0) % span == 0 && 2 * rows * p->length <= WHOLE_ENTRIES) rows *= 2;
    return rows;
}

static void cut_batches(plan *p) {
    ptrdiff_t positions = p->across.axes[p->row_axis].length;
    ptrdiff_t entries = p->function->traits.small_batches ? BATCH_ENTRIES / 2 : BATCH_ENTRIES;
    int block = p->function->traits.block;
    bool is_short = !p->side_by_side && p->length < LONG_IN_BLOCKS * block && positions > 1;
    p->down_rows = is_short && p->length % block == 0, p->packed = is_short && !p->down_rows;
    if (block) entries = SEGMENT_ENTRIES / (1 + p->function->kept_apart / 8);
    ptrdiff_t padded = p->side_by_side || p->packed ? p->length : (p->length + LANES - 1) & -LANES;
    ptrdiff_t rows =
        positions == 1 ? 1 : fa_min(entries / fa_max(padded, 1), block ? 4 * MOST_ROWS : MOST_ROWS);
    if (rows > LANES) rows &= -LANES;
    rows = fa_max(rows, p->side_by_side ? least_side_by_side(p) : 1);
    if (block && p->side_by_side) rows = fa_max(rows & -block, block);
    if (p->abreast.length > 1) rows /= p->abreast.length;
    p->batch_positions = fa_min(fa_max(rows, 1), positions);
    p->batch_rows = p->batch_positions * p->abreast.length;
    p->batches_a_run =
        p->batch_positions == positions ? 1 : fa_ceil_div(positions, p->batch_positions);
    p->batches = fa_positions(&p->across, 0, p->row_axis) * p->batches_a_run *
                 fa_positions(&p->across, p->row_axis + 1, p->across.ndim);
}

static void cut_rows(plan *p) {
    const fa_axis *axes = p->along.axes;
    p->cut_axis = 0, p->piece = axes[0].length, p->pieces = p->segments = 1;
    p->inner = fa_positions(&p->along, 1, p->along.ndim);
    int shares = 1 + p->function->kept_apart / 12; /* of the cache */
    if (p->length * p->batch_rows * shares > WHOLE_ENTRIES) {
        ptrdiff_t most = fa_max(SEGMENT_ENTRIES / shares / p->batch_rows, 1);
        while (p->inner > most)
            p->inner /= axes[++p->cut_axis].length;
        p->piece = fa_min(most / p->inner, axes[p->cut_axis].length);
        p->pieces = fa_ceil_div(axes[p->cut_axis].length, p->piece);
        p->segments = fa_positions(&p->along, 0, p->cut_axis) * p->pieces;
    }
    /* A line has an odd number of vectors, or the lines would share cache sets. */
    ptrdiff_t width = p->side_by_side ? p->batch_rows : p->piece * p->inner;
    p->padded_pitch = ((width + LANES - 1) / LANES | !p->side_by_side) * LANES;
    int block = p->side_by_side ? p->function->traits.block : 0;
    while (block && (p->padded_pitch < block ? block % p->padded_pitch : p->padded_pitch % block))
        p->padded_pitch += LANES;
    p->pitch = p->packed ? width : p->padded_pitch;
}

static ptrdiff_t most_streams(const plan *p, int k) {
    if (entry_stride(p, k) % SET_SPAN == 0) return FEW_STREAMS;
    return p->is_uncached ? MOST_STREAMS : MOST_CACHED_STREAMS;
}

static bool can_stay(const plan *p, int k) {
    const fa_operand *operand = &p->job->operands[k];
    bool has_values = fa_is_read(operand->role) || operand->role == FA_OUTPUT;
    if (!has_values || !fa_stored_as(operand, p->dtype)) return false;
    if (p->packed && row_stride(p, k) != p->length * (ptrdiff_t)sizeof(real)) return false;
    if (p->down_rows && fa_abs(row_stride(p, k)) > FARTHEST_BLOCK) return false;
    if (p->side_by_side && p->function->traits.block)
        return row_stride(p, k) == sizeof(real) && p->abreast.length == 1 && p->along.ndim == 1 &&
               p->batch_rows == p->pitch &&
               (p->pitch < p->function->traits.block
                    ? entry_stride(p, k) == p->pitch * (ptrdiff_t)sizeof(real)
                    : fa_abs(entry_stride(p, k)) <= FARTHEST_BLOCK);
    if (p->side_by_side)
        return row_stride(p, k) == sizeof(real) && p->abreast.length == 1 && p->along.ndim == 1 &&
               p->length <= most_streams(p, k);
    ptrdiff_t stride = fa_size_of(p->dtype);
    for (int d = p->along.ndim - 1; d >= p->cut_axis; stride *= p->along.axes[d--].length)
        if (p->along.axes[d].strides[k] != stride && p->along.axes[d].length > 1) return false;
    return true;
}

/* Rows of a 16-bit type stay where they are, if the function takes that and all of them can. */
static void choose_dtype(plan *p) {
    p->dtype = p->job->operands[0].dtype;
    bool stays = FA_BITS == 32 && p->function->traits.half_types && fa_is_half(p->dtype) &&
                 !p->side_by_side && p->length >= LANES;
    EACH_OPERAND(k, stays ? p->entries : 0)
        stays &= can_stay(p, k);
    if (!stays) p->dtype = NATIVE;
}

/* Whether all the rows of a run add to the same sums, and so can share lines of terms. */
INLINE bool shares_terms(const plan *p, int k) {
    for (int d = p->row_axis; d < p->across.ndim; d++)
        if (p->across.axes[d].strides[k]) return false;
    return !p->side_by_side && p->segments == 1;
}

/* A period is long enough that no more than PLAIN_TERMS terms meet. */
static void find_periodic(plan *p) {
    p->periodic = 0, p->period = TURN * LANES;
    if (p->side_by_side || p->piece * p->inner <= p->period) return;
    while (p->period * PLAIN_TERMS < p->piece * p->inner)
        p->period *= 2;
    EACH_OPERAND(k, p->entries & p->function->traits.periodic) {
        bool constant = !(p->sums >> k & 1 && shares_terms(p, k));
        for (int d = 0; d < p->along.ndim; d++)
            constant &= !p->along.axes[d].strides[k];
        p->periodic |= (operand_set)constant << k;
    }
}

/* An output must reach the cache anyway, so it may as well hold what is kept. But no input that is
 * read again may lie there, and a load stalls behind a partial store to the row before. */
static int output_to_keep_in(const plan *p) {
    if (!p->outputs || p->segments > 1 || p->side_by_side ||
        (p->length % LANES && p->batch_rows > 1))
        return 0;
    unsigned out = __builtin_ctzll(p->outputs);
    EACH_OPERAND(k, p->entries & ~(operand_set)1)
        if (k != out && p->job->operands[k].data == p->job->operands[out].data) return 0;
    return p->feeds[out].direct ? out : 0;
}

INLINE ptrdiff_t pitch_of(const plan *p, int k) {
    return p->sums >> k & 1 ? p->padded_pitch : p->pitch;
}

/* The numbers of a batch's rows fill whole strips, or whole blocks. */
INLINE ptrdiff_t padded_rows(const plan *p) {
    ptrdiff_t unit = p->function->traits.block ? p->function->traits.block : LANES;
    return (p->batch_rows + unit - 1) & -unit;
}

INLINE ptrdiff_t buffer_entries(const plan *p) {
    ptrdiff_t entries = p->padded_pitch * (p->side_by_side ? p->piece * p->inner : p->batch_rows);
    return fa_max(entries, p->function->traits.block);
}

/* A batch is followed by its arrays, in the order of `prepare_seat`. */
INLINE size_t batch_bytes(const plan *p) {
    return sizeof(batch) + p->function->kept_apart * sizeof(lines) +
           p->function->keepers * sizeof(keeper) +
           p->job->count * (sizeof(lines) + sizeof(char *) + sizeof(held) + sizeof(real));
}

/* Operand 0, what is kept in its place and the first output take turns in one buffer, unless the
 * function takes blocks. */
static void lay_out_scratch(plan *p) {
    ptrdiff_t entries = buffer_entries(p), strips = (p->batch_rows + LANES - 1) / LANES;
    ptrdiff_t next = fa_whole_lines(batch_bytes(p)), spare_size = 0;
    EACH_OPERAND(k, p->entries | p->row_inputs | p->row_outputs) {
        const fa_operand *operand = &p->job->operands[k];
        p->feeds[k].direct = can_stay(p, k);
        p->feeds[k].ahead = operand->role == FA_OUTPUT ? 0
                            : p->segments > 1          ? p->piece * p->inner * fa_size_of(p->dtype)
                                                       : p->batch_rows * row_stride(p, k);
        if (k && p->feeds[k].direct && !p->side_by_side) continue;
        spare_size = fa_max(spare_size, fa_spare_size(operand, staged_type(operand)));
        bool first_output = !p->function->traits.block && (p->outputs & -p->outputs) >> k & 1;
        p->feeds[k].buffer = first_output ? p->feeds[0].buffer : next;
        if (!first_output)
            next += fa_whole_lines((p->entries >> k & 1 ? entries : padded_rows(p)) *
                                   fa_size_of(staged_type(operand)));
    }
    p->keep_in = output_to_keep_in(p);
    p->chained =
        !p->side_by_side && p->segments == 1 && p->row_axis == p->across.ndim - 1 && !p->limits;
    EACH_OPERAND(k, p->entries)
        p->chained &= p->feeds[k].direct;
    p->kept_apart = next;
    p->spare = p->kept_apart + fa_whole_lines(p->function->kept_apart * entries * sizeof(real));
    p->known = p->spare + fa_whole_lines(entries * spare_size);
    p->tallies = p->known + strips * p->function->fact_bytes;
    p->numbers =
        fa_whole_lines(p->tallies + (p->segments > 1) * p->segments * strips * sizeof(tally));
    p->room = p->numbers + p->function->numbers * padded_rows(p) * sizeof(real);
    p->bytes_a_seat = fa_whole_lines(p->room + p->function->room);
}
