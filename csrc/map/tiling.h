/* How an elementwise job is cut into tiles, and how the loop gets at each operand.
 *
 * A tile is some positions down one axis, times a run of what lies inside it. If its rows are long
 * and their elements adjacent, the loop works on the user's memory. Otherwise the operands that
 * need it are staged through buffers that stay in the first-level cache. */
#pragma once

#include <stdlib.h>

#include "../runtime/layout.h"
#include "../runtime/roles.h"
#include "../runtime/sums.h"
#include "walk.h"

enum {
    STAGING_BYTES = 16 << 10,
    SMALL_SCRATCH = 8 << 10, /* bytes that a small thread's stack can spare */
    SHORT_ROW = 64,          /* elements; below it, staging beats starting a row */
    LONG_ROW = 4096,         /* elements; from here on, aligning the stores pays */
    STREAMED_ROW = 512,      /* elements; from here on, its two ragged ends do not matter */
    LONGEST_FLAT_ROW = 256,  /* elements of short axes that a tile takes whole */
    PLAIN_ROWS = 16,
    PLAIN_BLOCKS = 128,       /* of a tile whose terms are added without compensation */
    DIRECT_TILE = 1 << 14,    /* elements */
    CACHED_BYTES = 512 << 10, /* an operand this small may be in the core's own cache */
    MEMORY_BOUND = 75,        /* the cost of a loop that keeps up with that cache */
};

/* How the loop gets at one operand. */
typedef struct {
    char *data;
    fa_dtype type; /* as the loop sees it */
    bool staged;
    bool constant;    /* along a row, so that one element stands for it */
    ptrdiff_t buffer; /* its place in a seat's scratch */
} feed;

typedef struct {
    const fa_job *job;
    const fa_loop *loop;
    fa_layout layout;
    feed *feeds;
    fa_tile tile; /* what all tiles share */

    int down;  /* the axis; a row is all those inside it */
    bool flat; /* rows are short, and every operand is made dense, so the loop sees one long row */
    bool row_by_row, sums, masked, is_aligned;
    ptrdiff_t rows, columns;

    /* A row's first tile is `lead` columns short, so that the others start on a cache line. */
    ptrdiff_t tile_rows, tile_columns, lead, tiles_down, tiles_along, tiles, tasks;
    ptrdiff_t tile_planes; /* positions on the axis outside `down` */

    char *scratch;
    ptrdiff_t spare, bytes_a_seat;
    ptrdiff_t as_stored; /* in a masked job, the place for an output in its own type */
    fa_slabs slabs;
} walk;

/* ---- Rules that hold for a job of one row too ---- */

static bool may_be_constant(fa_takes takes, fa_role role) {
    return takes.any_constants ? fa_is_read(role) : role == FA_PARAMETER;
}

static bool fits_the_cache(ptrdiff_t elements, fa_dtype type) {
    return elements * fa_size_of(type) <= CACHED_BYTES;
}

/* Whether the loop would wait even for operands that fit it. */
static bool waits_for_the_cache(const fa_job *job, fa_takes takes) {
    return takes.cached_prefetch && job->cost <= MEMORY_BOUND;
}

static ptrdiff_t elements_to_cache_line(const char *p, ptrdiff_t size) {
    return (ptrdiff_t)(-(uintptr_t)p % FA_CACHE_LINE) / size;
}

/* ---- The plan ---- */

static ptrdiff_t stride_down(const walk *w, int k) { return w->layout.axes[w->down].strides[k]; }
static ptrdiff_t stride_along(const walk *w, int k) {
    return w->layout.axes[w->layout.ndim - 1].strides[k];
}

/* Walks forwards through operand 0 wherever the user's view runs backwards. */
static void face_forwards(walk *w) {
    for (fa_axis *axis = w->layout.axes; axis < w->layout.axes + w->layout.ndim; axis++) {
        if (axis->strides[0] >= 0) continue;
        for (int k = 0; k < w->job->count; k++) {
            w->feeds[k].data += (axis->length - 1) * axis->strides[k];
            axis->strides[k] = -axis->strides[k];
        }
    }
}

/* Whether two rows make a block, and every operand can be used where it lies. */
static bool can_fold(const walk *w) {
    if (!w->loop->takes.folded_rows || w->masked || w->columns * 2 != w->loop->block) return false;
    for (int k = 0; k < w->job->count; k++) {
        const fa_operand *operand = &w->job->operands[k];
        bool dense =
            stride_along(w, k) == fa_size_of(w->job->real) && fa_stored_as(operand, w->job->real);
        if (!dense && (stride_down(w, k) || stride_along(w, k))) return false;
        if (fa_abs(stride_down(w, k)) > FARTHEST_ROW) return false;
    }
    return w->layout.axes[w->down].length >= 4;
}

static void choose_rows(walk *w) {
    const fa_axis *axes = w->layout.axes;
    w->down = w->layout.ndim - 2, w->columns = axes[w->down + 1].length;
    bool ragged = w->columns < 4 * w->loop->block && w->columns % w->loop->block;
    w->tile.folded = can_fold(w);
    w->flat = axes[w->down].length > 1 && !w->tile.folded && (w->columns < SHORT_ROW || ragged);
    while (w->flat && w->down && w->columns * axes[w->down].length <= LONGEST_FLAT_ROW)
        w->columns *= axes[w->down--].length;
    w->rows = axes[w->down].length;
}

/* Whether an operand's elements lie `size` bytes apart all through what the loop sees as a row. */
static bool lies_evenly(const walk *w, int k, ptrdiff_t size) {
    int first = w->flat ? w->down : w->down + 1;
    for (int d = w->layout.ndim - 1; d >= first; size *= w->layout.axes[d--].length)
        if (w->layout.axes[d].strides[k] != size && w->layout.axes[d].length > 1) return false;
    return true;
}

/* The 16-bit type that all outputs and inputs have, or else the type computed in. */
static fa_dtype type_in_loop(const fa_job *job, int data) {
    fa_dtype dtype = job->operands[0].dtype;
    if (job->real != FA_FLOAT32 || !fa_is_half(dtype)) return job->real;
    for (int k = 0; k < data; k++)
        if (job->operands[k].dtype != dtype || job->operands[k].precision != dtype)
            return job->real;
    return dtype;
}

/* With sums, an input must outlast the loop, in case the terms need more range. So of an output and
 * the input that it lies on, one is staged: the input, unless the loop is to prefetch it or
 * keeps running sums. */
static bool is_staged_for_sums(const walk *w, const fa_operand *operand) {
    const fa_operand *operands = w->job->operands;
    bool is_output = operand->role == FA_OUTPUT;
    if (!w->sums) return false;
    bool input_stays = w->loop->takes.running_sums ||
                       !fits_the_cache(fa_elements(w->job->shape, w->job->ndim), w->job->real);
    if (input_stays ? !is_output : !fa_is_read(operand->role)) return false;
    for (const fa_operand *other = operands; other < operands + w->job->count; other++)
        if (other->data == operand->data && is_output != (other->role == FA_OUTPUT)) return true;
    return false;
}

/* Returns the bytes of staging that an element takes. */
static int choose_feeds(walk *w) {
    const fa_job *job = w->job;
    fa_takes takes = w->loop->takes;
    int data = 0, bytes = 0;
    bool vary = false, vary_down = false;
    while (data < job->count && fa_is_data(job->operands[data].role))
        data++;
    for (int k = data; k < job->count && job->operands[k].role == FA_PARAMETER; k++)
        vary |= !lies_evenly(w, k, 0), vary_down |= stride_down(w, k) != 0;
    w->tile.dtype = takes.half_types ? type_in_loop(job, data) : job->real;
    w->tile.params_vary = vary;
    w->row_by_row = vary && vary_down && !w->flat && !takes.any_constants;

    for (int k = 0; k < job->count; k++) {
        const fa_operand *operand = &job->operands[k];
        feed *f = &w->feeds[k];
        f->type = k < data ? w->tile.dtype : operand->role == FA_MASK ? FA_BOOL : job->real;
        f->constant = may_be_constant(takes, operand->role) &&
                      (takes.any_constants ? lies_evenly(w, k, 0) : !vary);
        bool adds = takes.running_sums && operand->role == FA_SUM && !stride_down(w, k) &&
                    (!w->flat || lies_evenly(w, k, 0));
        f->constant |= adds && lies_evenly(w, k, 0);
        w->tile.constants |= (uint64_t)f->constant << k, w->tile.adding |= (uint64_t)adds << k;
        f->staged = operand->role == FA_SUM || !fa_stored_as(operand, f->type) ||
                    !(f->constant || lies_evenly(w, k, fa_size_of(f->type)));
        f->staged |= w->masked && !fa_is_read(operand->role);
        if (f->staged && !adds) bytes += fa_size_of(f->type);
        /* This does not count for the size of a tile, so that a sum has the same bits in place. */
        f->staged |= is_staged_for_sums(w, operand);
    }
    return bytes;
}

/* Whether some operand runs the other way: down the rows. Square tiles then suit both. */
static bool crosses(const walk *w) {
    for (int k = 0; k < w->job->count; k++)
        if (stride_down(w, k) && fa_abs(stride_down(w, k)) < fa_abs(stride_along(w, k)))
            return true;
    return false;
}

/* One long row is cut at the output's cache lines, which lets a large output bypass the cache. */
static void align_tiles(walk *w, ptrdiff_t room) {
    const fa_job *job = w->job;
    const char *out = w->feeds[0].data;
    ptrdiff_t size = fa_size_of(w->tile.dtype), head = elements_to_cache_line(out, size);
    if (job->operands[0].role != FA_OUTPUT || (uintptr_t)out % size) return;
    w->tile_columns = room;
    if (head) w->lead = room - head;
    w->is_aligned = true;
}

static void choose_tiles(walk *w, int staged_bytes, ptrdiff_t elements, int threads) {
    ptrdiff_t room = threads > 1 || w->tile.params_vary ? DIRECT_TILE : elements;
    ptrdiff_t unit = fa_max(w->loop->block, SHORT_ROW);
    if (staged_bytes)
        room = fa_max(STAGING_BYTES / staged_bytes / unit * unit, w->flat ? 4 * unit : unit);
    if (w->tile.adding) {
        ptrdiff_t most = w->flat ? elements : PLAIN_ROWS * w->columns;
        room = fa_min(staged_bytes ? room : elements, fa_min(most, PLAIN_BLOCKS * w->loop->block));
    }
    w->tile_rows = w->rows, w->tile_columns = w->columns;
    w->tiles_down = w->tiles_along = w->tile_planes = 1;
    if (!staged_bytes && !w->sums && w->rows == 1 && w->columns >= LONG_ROW) align_tiles(w, room);
    if (w->lead || w->rows * w->columns > room || w->tile_columns < w->columns) {
        if (!w->lead) w->tile_columns = fa_min(w->tile_columns, room);
        if (staged_bytes && !w->flat && crosses(w))
            w->tile_columns = fa_min(w->columns, fa_max(room / w->rows / unit, 1) * unit);
        w->tile_rows = fa_max(fa_min(w->rows, room / w->tile_columns), 1);
        w->tiles_down = fa_ceil_div(w->rows, w->tile_rows);
        w->tiles_along = fa_ceil_div(w->columns + w->lead, w->tile_columns);
    }
    w->tiles = fa_positions(&w->layout, 0, w->down) * w->tiles_down * w->tiles_along;
    if (w->loop->takes.planes && !staged_bytes && !w->sums && w->down &&
        w->tiles_down * w->tiles_along == 1) {
        ptrdiff_t planes = w->layout.axes[w->down - 1].length;
        w->tile_planes = fa_max(fa_min(room / (w->rows * w->columns), planes), 1);
        w->tiles = w->tiles / planes * fa_ceil_div(planes, w->tile_planes);
    }
}

/* Whether an output lies apart from the inputs, and fills nearly all its cache lines. */
static bool can_stream(const walk *w, int k) {
    uintptr_t offsets = (uintptr_t)w->feeds[k].data;
    for (int d = 0; d < w->layout.ndim - 1; d++)
        offsets |= w->layout.axes[d].strides[k];
    for (int other = 0; other < w->job->count; other++)
        if (other != k && w->feeds[other].data == w->feeds[k].data) return false;
    if (w->feeds[k].staged || fa_is_half(w->feeds[k].type)) return false;
    if (!w->loop->takes.any_streams) return w->is_aligned;
    return w->flat || w->columns >= STREAMED_ROW || offsets % FA_CACHE_LINE == 0;
}

/* A bit for each output that is to bypass the cache. */
static uint64_t worth_streaming(const walk *w, ptrdiff_t elements) {
    uint64_t outputs = 0, able = 0;
    for (int k = 0; k < w->job->count; k++)
        outputs |= (uint64_t)(w->job->operands[k].role == FA_OUTPUT) << k;
    ptrdiff_t bytes = elements * __builtin_popcountll(outputs) * fa_size_of(w->tile.dtype);
    if (bytes < UNCACHED_BYTES || w->job->fresh_output) return 0;
    if (outputs != 1 && !w->loop->takes.any_streams) return 0;
    EACH_OPERAND(k, outputs)
        able |= (uint64_t)can_stream(w, k) << k;
    return able;
}

/* A bit for each operand that runs on past an element, unless it is staged or streamed. */
static uint64_t worth_prefetching(const walk *w) {
    uint64_t operands = 0;
    for (int k = 0; k < w->job->count; k++) {
        ptrdiff_t row = w->columns * fa_size_of(w->feeds[k].type);
        if (!w->feeds[k].staged && stride_along(w, k) &&
            (row >= STAGING_BYTES || stride_down(w, k) == row ||
             (w->tile.folded && stride_down(w, k))))
            operands |= (uint64_t)1 << k;
    }
    return operands & ~w->tile.streamed;
}

/* Returns its bytes. */
static size_t lay_out_scratch(walk *w, int threads) {
    ptrdiff_t elements = w->tile_rows * w->tile_columns, spare_size = 0, stored_size = 0;
    for (int k = 0; k < w->job->count; k++) {
        feed *f = &w->feeds[k];
        if (!f->staged) continue;
        f->buffer = w->spare;
        ptrdiff_t held = !(w->tile.adding >> k & 1) ? elements
                         : f->constant              ? w->loop->block
                                                    : w->tile_columns;
        w->spare += fa_whole_lines(held * fa_size_of(f->type));
        if (w->job->operands[k].role == FA_SUM) continue;
        spare_size = fa_max(spare_size, fa_spare_size(&w->job->operands[k], f->type));
        if (w->masked && w->job->operands[k].role == FA_OUTPUT &&
            !fa_stored_as(&w->job->operands[k], f->type))
            stored_size = fa_max(stored_size, fa_size_of(w->job->operands[k].dtype));
    }
    w->as_stored = w->spare, w->spare += fa_whole_lines(elements * stored_size);
    w->bytes_a_seat = w->spare + fa_whole_lines(elements * spare_size);
    return threads * w->bytes_a_seat + FA_CACHE_LINE;
}
