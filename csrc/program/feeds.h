/* How a pass's program is run on a batch.
 *
 * What is known of the rows must reach each block in some way, which depends on how the rows lie.
 * So does the way in which a block of terms can be added up before it is stored. */
#pragma once

#include "../rows/batch.h"
#include "../runtime/layout.h"
#include "machine.h"

typedef enum {
    OVER_ROWS,    /* the program works on the numbers themselves */
    ROW_BY_ROW,   /* a line is a long row, which has its numbers all along */
    DOWN_ROWS,    /* a line has the same block of each row, and so another number for each block */
    PACKED,       /* one line runs through all the rows, whose numbers are spread over it first */
    SIDE_BY_SIDE, /* a line runs along a block's worth of rows, whose numbers are a block */
} way;

INLINE way way_of(const batch *b, const fa_pass *p) {
    if (p->over_rows) return OVER_ROWS;
    if (b->side_by_side) return SIDE_BY_SIDE;
    if (b->packed) return PACKED;
    return b->down_rows ? DOWN_ROWS : ROW_BY_ROW;
}

INLINE real *numbers_at(const batch *b, int index) {
    if (index < b->operand_count) return (real *)b->operands[index].data;
    return (real *)((char *)b->numbers + (index - b->operand_count) * b->number_pitch);
}

INLINE const lines *lines_of(const batch *b, fa_source s) {
    return s.kind == FA_IN_LINE ? &b->kept_apart[s.index] : &b->operands[s.index];
}

/* Side by side, the entries of a line in memory: a whole number of blocks, or a power of two. */
INLINE ptrdiff_t width_of(const batch *b) { return b->work.vector_stride / sizeof(real); }

/* ---- Terms that are added up in part ---- */

INLINE bool is_added_in_part(const batch *b, const fa_pass *p, const fa_fold *f) {
    return f->is_only_use && !f->is_maximum && way_of(b, p) != PACKED;
}

/* The terms that are then left of each row. */
INLINE ptrdiff_t terms_left(const batch *b) {
    if (!b->side_by_side) return b->length / BLOCK_ENTRIES * LANES + b->length % BLOCK_ENTRIES;
    ptrdiff_t a_block = fa_max(BLOCK_ENTRIES / width_of(b), 1);
    return fa_ceil_div(b->length / a_block, GROUP) * a_block + b->length % a_block;
}

INLINE lines lines_of_terms_left(const batch *b, lines whole) {
    if (!b->side_by_side) whole.line_stride = fa_ceil_div(terms_left(b), LANES) * sizeof(vec);
    return whole;
}

/* ---- Numbers ---- */

/* The first row stands in for those that a batch lacks, so that they fail no check. */
INLINE void pad_numbers(const batch *b, real *numbers) {
    vec first = splat(*numbers), *last = (vec *)numbers + b->strips - 1;
    *last = where_less(lane_numbers(), (real)(b->rows - (b->strips - 1) * LANES), *last, first);
    while (++last < (vec *)((char *)numbers + b->number_pitch))
        *last = first;
}

/* A row's last vector runs over into the next row, which then overwrites it. */
static void spread_along(loose_real *to, const real *numbers, int rows, ptrdiff_t length) {
    if (length <= LANES)
#pragma GCC unroll 4
        for (int row = 0; row < rows; row++, to += length)
            *(loose_vec *)to = splat(numbers[row]);
    else
        for (int row = 0; row < rows; row++, to += length) {
            vec number = splat(numbers[row]);
            for (ptrdiff_t i = 0; i < length; i += LANES)
                *(loose_vec *)(to + i) = number;
        }
}

/* A pass at work. Its numbers of each row have spare lines, in their order. */
typedef struct {
    const batch *b;
    const fa_pass *p;
    operand_set of_each_row;
} feeder;

INLINE char *spare_line(const feeder *f, int k) {
    int before = __builtin_popcountll(f->of_each_row & (((operand_set)1 << k) - 1));
    return f->b->kept_apart[((const fa_passes *)f->b->context)->lines + before].data;
}

static void spread_some(const feeder *f, operand_set which) {
    const batch *b = f->b;
    EACH_OPERAND(k, f->of_each_row & which) {
        const real *numbers = numbers_at(b, f->p->sources[k].index);
        if (!b->side_by_side)
            spread_along((loose_real *)spare_line(f, k), numbers, b->rows, b->length);
        else
            UNROLLED(i, BLOCK)
                ((vec *)spare_line(f, k))[i] =
                    ((const vec *)numbers)[i & (width_of(b) / LANES - 1)];
    }
}

static void spread_for_careful(void *context) {
    const feeder *f = context;
    spread_some(f, ~f->p->program->usually_read);
}

/* ---- Lines ---- */

INLINE bool is_same(fa_source a, fa_source b) { return a.kind == b.kind && a.index == b.index; }

static bool takes_source(const fa_pass *p, fa_source s) {
    for (int k = 0; p->program && k < p->program->operands; k++)
        if (is_same(p->sources[k], s)) return true;
    return false;
}

/* The last program that reads an input asks for its next batch, as memory would then be idle. */
static bool fetches_next_batch(const batch *b, const fa_pass *p, fa_source s) {
    const fa_passes *all = b->context;
    if (!b->is_uncached || b->segments > 1 || s.kind != FA_IN_OPERAND || p == all->passes)
        return false;
    while (++p < all->passes + all->count)
        if (takes_source(p, s)) return false;
    return lines_of(b, s)->ahead && fa_abs(lines_of(b, s)->ahead) <= INT32_MAX;
}

static void start_pass(machine *m, const batch *b, const fa_pass *p, way w) {
    int32_t ahead[p->program->operands];
    feeding takes = {.ahead = ahead};
    for (int k = 0; k < p->program->operands; k++) {
        fa_source s = p->sources[k];
        bool varies = s.kind == FA_FOR_EACH_ROW && (w == DOWN_ROWS || w == ROW_BY_ROW);
        takes.varying |= (operand_set)varies << k;
        takes.uniform |= (operand_set)(varies || s.kind == FA_FOR_ALL_ROWS) << k;
        if (fetches_next_batch(b, p, s))
            takes.fetched |= (operand_set)1 << k, ahead[k] = (int32_t)lines_of(b, s)->ahead;
        for (const fa_fold *f = p->folds; f < p->folds + p->fold_count; f++)
            if (s.kind == FA_IN_LINE && is_same(f->terms, s))
                takes.adding |= (operand_set)is_added_in_part(b, p, f) << k;
    }
    takes.uniform &= p->program->read, takes.adding &= p->program->written;
    const double *constants = ((const fa_passes *)b->context)->constants + p->first_constant;
    start_machine(m, (fa_program_run){p->program, constants}, &takes);
}

/* An operand's place in the first line, and the bytes from line to line. */
typedef struct {
    place first;
    ptrdiff_t to_next;
} feed_of_lines;

INLINE feed_of_lines entries_for(const batch *b, lines l, way w, bool added) {
    if (w == PACKED) return (feed_of_lines){dense_place(l.data)};
    if (w == SIDE_BY_SIDE) {
        int32_t stride = width_of(b) < BLOCK_ENTRIES ? BLOCK_BYTES : (int32_t)l.vector_stride;
        return (feed_of_lines){{l.data, stride, added ? GROUPS : HALF_BYTES}, BLOCK_BYTES};
    }
    if (added) l = lines_of_terms_left(b, l);
    int32_t along = added ? sizeof(vec) : BLOCK_BYTES, gap = added ? TOTALS : HALF_BYTES;
    if (w == ROW_BY_ROW) return (feed_of_lines){{l.data, along, gap}, l.line_stride};
    return (feed_of_lines){{l.data, (int32_t)l.line_stride, gap}, along};
}

INLINE feed_of_lines numbers_for(const feeder *f, int k, way w, bool is_spread) {
    char *numbers = (char *)numbers_at(f->b, f->p->sources[k].index);
    if (w == OVER_ROWS) return (feed_of_lines){dense_place(numbers)};
    if (f->p->sources[k].kind == FA_FOR_ALL_ROWS) return (feed_of_lines){{numbers}};
    if (w == ROW_BY_ROW) return (feed_of_lines){{numbers}, sizeof(real)};
    if (w == DOWN_ROWS) return (feed_of_lines){{numbers, sizeof(real)}};
    if (w == PACKED) return (feed_of_lines){dense_place(spare_line(f, k))};
    return (feed_of_lines){{is_spread ? spare_line(f, k) : numbers, 0, HALF_BYTES}, BLOCK_BYTES};
}

static void run_program(machine *m, const batch *b, const fa_pass *p) {
    way w = way_of(b, p);
    if (!m->ready) start_pass(m, b, p, w);
    ptrdiff_t count = 1, entries = b->rows * b->length; /* of lines, and in each */
    bool is_spread = w == PACKED || (w == SIDE_BY_SIDE && width_of(b) < BLOCK_ENTRIES);
    if (w == OVER_ROWS) entries = fa_ceil_div(b->rows, BLOCK_ENTRIES) * BLOCK_ENTRIES;
    if (w == ROW_BY_ROW) count = b->rows, entries = b->length;
    if (w == DOWN_ROWS) count = b->length / BLOCK_ENTRIES, entries = b->rows * BLOCK_ENTRIES;
    if (w == SIDE_BY_SIDE)
        count = fa_ceil_div(b->rows, BLOCK_ENTRIES),
        entries = b->length * fa_min(width_of(b), BLOCK_ENTRIES);

    int operands = p->program->operands;
    feeder f = {b, p};
    feed_of_lines feeds[operands];
    for (int k = 0; k < operands; k++) {
        fa_source s = p->sources[k];
        f.of_each_row |= (operand_set)(s.kind == FA_FOR_EACH_ROW) << k;
        feeds[k] = s.kind == FA_IN_OPERAND || s.kind == FA_IN_LINE
                       ? entries_for(b, *lines_of(b, s), w, m->takes.adding >> k & 1)
                       : numbers_for(&f, k, w, is_spread);
    }
    if (is_spread) {
        spread_some(&f, p->program->usually_read);
        m->prepare_careful = spread_for_careful, m->context = &f;
    }
    EACH_OPERAND(k, m->takes.uniform & ~m->takes.varying)
        set_number(m, k, *(const real *)feeds[k].first.data);
    for (ptrdiff_t line = 0; line < count; line++) {
        for (int k = 0; k < operands; k++) {
            place first = feeds[k].first;
            m->now[k] = (place){first.data + line * feeds[k].to_next, first.stride, first.gap};
        }
        run_blocks(m, (size_t)entries / BLOCK_ENTRIES, (size_t)entries % BLOCK_ENTRIES);
    }
}
