/* A tile is some steps down one axis, times a run of what lies inside it. If its rows are long and
 * their elements adjacent, the loop works on the user's memory. Otherwise the operands that need it
 * are staged through buffers that stay in the first-level cache.
 *
 * A job may end with a mask, which the loop never sees. Every output is then staged, and only the
 * entries that the mask keeps are copied out. */
#include "walk.h"

#include <stdlib.h>
#include <string.h>

#include "../runtime/kept.h"
#include "../runtime/layout.h"
#include "../runtime/sums.h"
#include "../runtime/threads.h"
#include "../simd/float_mode.h"

enum {
    STAGING_BYTES = 16 << 10,
    SMALL_SCRATCH = 8 << 10, /* bytes that a small thread's stack can spare */
    SHORT_ROW = 64,          /* elements; below it, staging beats starting a row */
    LONG_ROW = 1024,         /* elements; from here on, aligning the stores pays */
    LONGEST_FLAT_ROW = 256,  /* elements of short axes that a tile takes whole */
    PLAIN_ROWS = 16,
    PLAIN_BLOCKS = 128,        /* of a tile whose terms are added without compensation */
    DIRECT_TILE = 1 << 14,     /* elements */
    STREAMED_BYTES = 24 << 20, /* an output this large would not stay in a cache */
    CACHED_BYTES = 512 << 10,  /* an operand this small may be in the core's own cache */
    MEMORY_BOUND = 110,        /* the cost of a loop that keeps up with that cache */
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
    fa_loop loop;
    fa_layout layout;
    feed *feeds;
    fa_tile tile; /* what all tiles share */

    int down;  /* the axis; a row is all those inside it */
    bool flat; /* rows are short, and every operand is made dense, so the loop sees one long row */
    bool row_by_row, sums, masked;
    ptrdiff_t rows, columns;

    /* A row's first tile is `lead` columns short, so that the others start on a cache line. */
    ptrdiff_t tile_rows, tile_columns, lead, tiles_down, tiles_along, tiles, tasks;
    ptrdiff_t tile_planes; /* steps along the axis outside `down` */

    char *scratch;
    ptrdiff_t spare, bytes_a_seat;
    ptrdiff_t as_stored; /* in a masked job, the place for an output in its own type */
    fa_slabs slabs;
    char small[SMALL_SCRATCH];
} walk;

/* What a buffer holds. A broadcast operand is the same from tile to tile. */
typedef struct {
    char *source;
    ptrdiff_t rows, columns;
} held;

static bool is_read(const fa_operand *operand) {
    return operand->role == FA_INPUT || operand->role == FA_PARAMETER;
}

static ptrdiff_t step_down(const walk *w, int k) { return w->layout.axes[w->down].steps[k]; }
static ptrdiff_t step_along(const walk *w, int k) {
    return w->layout.axes[w->layout.ndim - 1].steps[k];
}

static void describe_box(fa_box *box, const walk *w, int k, ptrdiff_t rows, ptrdiff_t columns) {
    box->ndim = 0;
    fa_add_side(box, rows, step_down(w, k), columns);
    if (!w->flat || w->feeds[k].constant) return fa_add_side(box, columns, step_along(w, k), 1);
    for (int d = w->down + 1; d < w->layout.ndim; d++) {
        columns /= w->layout.axes[d].length;
        fa_add_side(box, w->layout.axes[d].length, w->layout.axes[d].steps[k], columns);
    }
}

static void run_loop(const walk *w, fa_tile *tile, fa_span *spans, ptrdiff_t rows,
                     ptrdiff_t columns) {
    tile->rows = w->flat || w->row_by_row ? 1 : rows;
    tile->columns = w->flat ? rows * columns : columns;
    tile->spans = spans;
    w->loop.run(tile);
    while (w->row_by_row && --rows) {
        for (int k = 0; k < w->job->count - w->masked; k++)
            spans[k].data += spans[k].row_step;
        w->loop.run(tile);
    }
}

static void run_tile(const walk *w, ptrdiff_t index, char *const *origins, char *scratch,
                     held *holds) {
    const fa_job *job = w->job;
    char *places[job->count];
    fa_span spans[job->count];
    fa_tile tile = w->tile;
    fa_box box;
    tile.scratch = scratch;
    ptrdiff_t row = 0, column = 0;
    for (int k = 0; k < job->count; k++)
        places[k] = origins[k];
    if (index) {
        column = index % w->tiles_along * w->tile_columns, index /= w->tiles_along;
        row = index % w->tiles_down * w->tile_rows, index /= w->tiles_down;
    }
    if (w->tile_planes > 1) {
        const fa_axis *outside = &w->layout.axes[w->down - 1];
        ptrdiff_t groups = fa_ceil_div(outside->length, w->tile_planes),
                  plane = index % groups * w->tile_planes;
        tile.planes = fa_min(w->tile_planes, outside->length - plane);
        index = index / groups * outside->length + plane;
    }
    fa_seek(places, &w->layout, 0, w->down, index);
    ptrdiff_t end = fa_min(column + w->tile_columns - w->lead, w->columns);
    tile.stream &= column >= w->lead;
    column = fa_max(column - w->lead, 0);
    ptrdiff_t rows = fa_min(w->tile_rows, w->rows - row), columns = end - column;
    fa_advance(places, &w->layout, w->down, row);
    fa_advance(places, &w->layout, w->layout.ndim - 1, column);

    int count = job->count - w->masked;
    char *keep = NULL; /* unless the tile has entries of both kinds */
    if (w->masked) {
        keep = scratch + w->feeds[count].buffer;
        describe_box(&box, w, count, rows, columns);
        fa_stage(
            (fa_transfer){&job->operands[count], places[count], keep, FA_BOOL, scratch + w->spare},
            &box, FA_GATHER);
        if (!*keep && !memcmp(keep, keep + 1, rows * columns - 1)) return;
        if (!memchr(keep, 0, rows * columns)) keep = NULL;
    }

    for (int k = 0; k < count; k++) {
        feed f = w->feeds[k];
        spans[k] = (fa_span){places[k], step_down(w, k),
                             w->tile_planes > 1 ? w->layout.axes[w->down - 1].steps[k] : 0};
        if (tile.adding >> k & 1) {
            spans[k] = (fa_span){scratch + f.buffer};
            memset(spans[k].data, 0, (f.constant ? w->loop.block : columns) * fa_size_of(f.type));
        }
        if (!f.staged || tile.adding >> k & 1) continue;
        bool read = is_read(&job->operands[k]);
        bool one_row = read && !step_down(w, k) && (!w->flat || f.constant);
        held wanted = {places[k], one_row ? 1 : rows, f.constant ? 1 : columns}, *has = &holds[k];
        spans[k] = (fa_span){scratch + f.buffer, one_row ? 0 : wanted.columns * fa_size_of(f.type)};
        if (!read || (has->source == wanted.source && has->rows >= wanted.rows &&
                      has->columns == wanted.columns))
            continue;
        describe_box(&box, w, k, wanted.rows, wanted.columns);
        fa_stage(
            (fa_transfer){&job->operands[k], places[k], spans[k].data, f.type, scratch + w->spare},
            &box, FA_GATHER);
        *has = wanted;
    }

    run_loop(w, &tile, spans, rows, columns);

    for (int k = 0; k < count; k++) {
        feed f = w->feeds[k];
        if (!f.staged || is_read(&job->operands[k])) continue;
        bool added = tile.adding >> k & 1;
        describe_box(&box, w, k, added ? 1 : rows, added && f.constant ? w->loop.block : columns);
        fa_transfer out = {&job->operands[k], places[k], scratch + f.buffer, f.type,
                           scratch + w->spare};
        if (job->operands[k].role == FA_SUM)
            fa_accumulate(&w->slabs, job->real, places[k], scratch + f.buffer, &box);
        else if (keep)
            scatter_kept(out, &box, keep, rows * columns, scratch + w->as_stored);
        else
            fa_stage(out, &box, FA_SCATTER);
    }
}

static void run_task(void *context, ptrdiff_t task, int seat) {
    const walk *w = context;
    char *origins[w->job->count];
    held holds[w->job->count];
    for (int k = 0; k < w->job->count; k++)
        origins[k] = w->feeds[k].data, holds[k].source = NULL;
    if (w->sums) fa_enter_slab(&w->slabs, w->job, task, origins);
    char *scratch = w->scratch ? fa_aligned(w->scratch) + seat * w->bytes_a_seat : NULL;
    ptrdiff_t end = fa_share(w->tiles, task + 1, w->tasks);
    for (ptrdiff_t index = fa_share(w->tiles, task, w->tasks); index < end; index++)
        run_tile(w, index, origins, scratch, holds);
}

/* Walks forwards through operand 0 wherever the user's view runs backwards. */
static void face_forwards(walk *w) {
    for (fa_axis *axis = w->layout.axes; axis < w->layout.axes + w->layout.ndim; axis++) {
        if (axis->steps[0] >= 0) continue;
        for (int k = 0; k < w->job->count; k++) {
            w->feeds[k].data += (axis->length - 1) * axis->steps[k];
            axis->steps[k] = -axis->steps[k];
        }
    }
}

/* Whether two or four rows make a block, and every operand can be used where it lies. */
static int choose_fold(const walk *w) {
    ptrdiff_t block = w->loop.takes_blocks_apart ? w->loop.block : 0;
    int fold = w->columns * 2 == block ? 2 : w->columns * 4 == block ? 4 : 1;
    for (int k = 0; fold > 1 && k < w->job->count; k++) {
        const fa_operand *operand = &w->job->operands[k];
        bool dense =
            step_along(w, k) == fa_size_of(w->job->real) && fa_stored_as(operand, w->job->real);
        if (step_down(w, k) ? !dense : step_along(w, k) && !dense) return 1;
    }
    return w->layout.axes[w->down].length >= 2 * fold ? fold : 1;
}

static void choose_rows(walk *w) {
    const fa_axis *axes = w->layout.axes;
    w->down = w->layout.ndim - 2, w->columns = axes[w->down + 1].length;
    bool ragged = w->columns < 4 * w->loop.block && w->columns % w->loop.block;
    w->tile.fold = w->masked ? 1 : choose_fold(w);
    w->flat = axes[w->down].length > 1 && w->tile.fold == 1 && (w->columns < SHORT_ROW || ragged);
    while (w->flat && w->down && w->columns * axes[w->down].length <= LONGEST_FLAT_ROW)
        w->columns *= axes[w->down--].length;
    w->rows = axes[w->down].length;
}

/* Whether an operand's elements lie `size` bytes apart all through what the loop sees as a row. */
static bool lies_evenly(const walk *w, int k, ptrdiff_t size) {
    int first = w->flat ? w->down : w->down + 1;
    for (int d = w->layout.ndim - 1; d >= first; size *= w->layout.axes[d--].length)
        if (w->layout.axes[d].steps[k] != size && w->layout.axes[d].length > 1) return false;
    return true;
}

/* The loop converts a 16-bit type as it loads and stores, if all outputs and inputs have it. */
static fa_dtype type_in_loop(const fa_job *job, int data) {
    fa_dtype dtype = job->operands[0].dtype;
    if (job->real != FA_FLOAT32 || (dtype != FA_FLOAT16 && dtype != FA_BFLOAT16)) return job->real;
    for (int k = 0; k < data; k++)
        if (job->operands[k].dtype != dtype || job->operands[k].precision != dtype)
            return job->real;
    return dtype;
}

/* Returns the bytes of staging that an element takes. */
static int choose_feeds(walk *w) {
    const fa_job *job = w->job;
    int data = 0, bytes = 0;
    bool vary = false, vary_down = false;
    while (data < job->count && job->operands[data].role <= FA_INPUT)
        data++;
    for (int k = data; k < job->count && job->operands[k].role == FA_PARAMETER; k++)
        vary |= !lies_evenly(w, k, 0), vary_down |= step_down(w, k) != 0;
    w->tile.dtype = w->loop.block ? job->real : type_in_loop(job, data), w->tile.params_vary = vary;
    w->row_by_row = vary && vary_down && !w->flat && !w->loop.block;

    for (int k = 0; k < job->count; k++) {
        const fa_operand *operand = &job->operands[k];
        feed *f = &w->feeds[k];
        f->type = k < data ? w->tile.dtype : operand->role == FA_MASK ? FA_BOOL : job->real;
        f->constant = w->loop.block ? is_read(operand) && lies_evenly(w, k, 0)
                                    : operand->role == FA_PARAMETER && !vary;
        bool adds = w->loop.takes_blocks_apart && operand->role == FA_SUM && !step_down(w, k) &&
                    (!w->flat || lies_evenly(w, k, 0));
        f->constant |= adds && lies_evenly(w, k, 0);
        w->tile.constants |= (uint64_t)f->constant << k, w->tile.adding |= (uint64_t)adds << k;
        f->staged = operand->role == FA_SUM || !fa_stored_as(operand, f->type) ||
                    !(f->constant || lies_evenly(w, k, fa_size_of(f->type)));
        f->staged |= w->masked && !is_read(operand);
        if (f->staged && !adds) bytes += fa_size_of(f->type);
    }
    return bytes;
}

/* Whether some operand runs the other way: down the rows. Square tiles then suit both. */
static bool crosses(const walk *w) {
    for (int k = 0; k < w->job->count; k++)
        if (step_down(w, k) && fa_abs(step_down(w, k)) < fa_abs(step_along(w, k))) return true;
    return false;
}

/* One long row is cut at the output's cache lines, which lets a large output bypass the cache. */
static void align_tiles(walk *w, ptrdiff_t room) {
    const fa_job *job = w->job;
    uintptr_t out = (uintptr_t)w->feeds[0].data;
    ptrdiff_t size = fa_size_of(w->tile.dtype);
    if (job->operands[0].role != FA_OUTPUT || out % size) return;
    w->tile_columns = room;
    if (out % FA_CACHE_LINE) w->lead = room - (ptrdiff_t)(-out % FA_CACHE_LINE) / size;
    w->tile.stream = w->columns * size >= STREAMED_BYTES && size > 2 && !job->fresh_output;
    for (int k = 1; k < job->count; k++)
        w->tile.stream &= is_read(&job->operands[k]) && w->feeds[k].data != w->feeds[0].data;
}

static void choose_tiles(walk *w, int staged_bytes, ptrdiff_t elements, int threads) {
    ptrdiff_t room = threads > 1 || w->tile.params_vary ? DIRECT_TILE : elements;
    ptrdiff_t unit = fa_max(w->loop.block, SHORT_ROW);
    if (staged_bytes)
        room = fa_max(STAGING_BYTES / staged_bytes / unit * unit, w->flat ? 4 * unit : unit);
    if (w->tile.adding) {
        ptrdiff_t most = w->flat ? elements : PLAIN_ROWS * w->columns;
        room = fa_min(staged_bytes ? room : elements, fa_min(most, PLAIN_BLOCKS * w->loop.block));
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
    if (w->loop.takes_blocks_apart && !staged_bytes && !w->sums && w->down &&
        w->tiles_down * w->tiles_along == 1) {
        ptrdiff_t planes = w->layout.axes[w->down - 1].length;
        w->tile_planes = fa_max(fa_min(room / (w->rows * w->columns), planes), 1);
        w->tiles = w->tiles / planes * fa_ceil_div(planes, w->tile_planes);
    }
}

/* A bit for each operand that runs on past an element, unless it is staged or streamed. */
static uint64_t worth_prefetching(const walk *w) {
    uint64_t operands = 0;
    for (int k = w->tile.stream; k < w->job->count; k++) {
        ptrdiff_t row = w->columns * fa_size_of(w->feeds[k].type);
        if (!w->feeds[k].staged && step_along(w, k) &&
            (row >= STAGING_BYTES || step_down(w, k) == row ||
             (w->tile.fold > 1 && step_down(w, k))))
            operands |= (uint64_t)1 << k;
    }
    return operands;
}

static bool allocate_scratch(walk *w, int threads) {
    ptrdiff_t elements = w->tile_rows * w->tile_columns, spare_size = 0, stored_size = 0;
    for (int k = 0; k < w->job->count; k++) {
        feed *f = &w->feeds[k];
        if (!f->staged) continue;
        f->buffer = w->spare;
        ptrdiff_t held = !(w->tile.adding >> k & 1) ? elements
                         : f->constant              ? w->loop.block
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
    size_t bytes = threads * w->bytes_a_seat + FA_CACHE_LINE;
    return (w->scratch = bytes <= sizeof w->small ? w->small : malloc(bytes));
}

static bool is_contiguous(const fa_operand *operand, ptrdiff_t elements) {
    ptrdiff_t size = fa_size_of(operand->dtype), step = size;
    for (int d = operand->ndim - 1; d >= 0; step *= operand->shape[d--])
        if (operand->strides[d] != step && operand->shape[d] > 1) return false;
    return step == elements * size;
}

/* A short call on clean arrays and plain numbers is a tile as it stands, and needs no plan. */
static __attribute__((noinline)) bool run_as_one_tile(const fa_job *job, fa_loop loop,
                                                      ptrdiff_t elements) {
    fa_span spans[job->count];
    _Alignas(FA_CACHE_LINE) char scratch[SMALL_SCRATCH];
    fa_tile tile = {1,
                    elements,
                    job->real,
                    .planes = 1,
                    .fold = 1,
                    .spans = spans,
                    .context = job->context,
                    .scratch = scratch};
    if (loop.scratch_bytes > SMALL_SCRATCH) return false;
    for (int k = 0; k < job->count; k++) {
        const fa_operand *operand = &job->operands[k];
        bool constant =
            !operand->ndim && (operand->role == FA_PARAMETER || (loop.block && is_read(operand)));
        bool dense = operand->role <= (loop.block ? FA_PARAMETER : FA_INPUT) &&
                     is_contiguous(operand, elements);
        if (!(constant || dense) || !fa_stored_as(operand, job->real)) return false;
        spans[k] = (fa_span){operand->data}, tile.constants |= (uint64_t)constant << k;
    }
    float_mode mode = enter_standard_mode();
    loop.run(&tile);
    leave_standard_mode(mode);
    return true;
}

static __attribute__((noinline)) bool run_in_tiles(const fa_job *job, fa_loop loop,
                                                   ptrdiff_t elements) {
    FA_LAY_OUT(layout, job, UINT64_MAX, 2);
    feed feeds[job->count];
    walk w;
    w.job = job, w.loop = loop, w.layout = layout, w.feeds = feeds;
    w.tile = (fa_tile){.planes = 1, .context = job->context};
    w.scratch = NULL, w.spare = fa_whole_lines(loop.scratch_bytes), w.lead = 0, w.sums = false;
    for (int k = 0; k < job->count; k++)
        feeds[k].data = job->operands[k].data, w.sums |= job->operands[k].role == FA_SUM;
    w.masked = job->operands[job->count - 1].role == FA_MASK;

    if (!w.sums) face_forwards(&w);
    choose_rows(&w);
    int staged_bytes = choose_feeds(&w);
    int threads = fa_threads_for(elements, job->cost * fa_size_of(job->real) / 4);
    choose_tiles(&w, staged_bytes, elements, threads);
    if ((job->cost <= MEMORY_BOUND && !loop.block) ||
        elements * fa_size_of(w.tile.dtype) > CACHED_BYTES)
        w.tile.prefetch = worth_prefetching(&w);

    if ((staged_bytes || loop.scratch_bytes) && !allocate_scratch(&w, threads)) return false;
    bool ready = !w.sums || fa_open_slabs(&w.slabs, job, w.tiles);
    w.tasks = w.sums ? w.slabs.count : fa_tasks_for(w.tiles, threads);
    if (ready) fa_parallel(threads, w.tasks, run_task, &w);
    if (ready && w.sums) fa_close_slabs(&w.slabs, job);
    if (w.scratch != w.small) free(w.scratch);
    return ready;
}

bool fa_walk(const fa_job *job, fa_loop loop) {
    ptrdiff_t elements = fa_elements(job->shape, job->ndim);
    if (elements == 0 || (elements < LONG_ROW && run_as_one_tile(job, loop, elements))) return true;
    return run_in_tiles(job, loop, elements);
}
