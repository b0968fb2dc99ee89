/* Runs an elementwise job, a tile at a time, on several threads.
 *
 * A job may end with a mask, which the loop never sees. Every output is then staged, and only the
 * entries that the mask keeps are copied out.
 *
 * If a tile's terms for the sums are out of range, or nearly, they are worked out again in float64
 * and added apart. Its outputs stay as they are. */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "../runtime/kept.h"
#include "../runtime/threads.h"
#include "../simd/float_mode.h"
#include "tiling.h"

/* What a buffer holds. A broadcast operand is the same from tile to tile. */
typedef struct {
    char *source;
    ptrdiff_t rows, columns;
} held;

/* One tile, on its way through a seat. */
typedef struct {
    fa_tile tile;
    ptrdiff_t rows, columns;
    char **places;    /* of the operands, in the user's memory */
    const char *keep; /* a byte for each entry, if the mask keeps only some */
} visit;

static void locate(const walk *w, visit *v, ptrdiff_t index) {
    ptrdiff_t row = 0, column = 0;
    if (index) {
        column = index % w->tiles_along * w->tile_columns, index /= w->tiles_along;
        row = index % w->tiles_down * w->tile_rows, index /= w->tiles_down;
    }
    if (w->tile_planes > 1) {
        ptrdiff_t planes = w->layout.axes[w->down - 1].length;
        ptrdiff_t groups = fa_ceil_div(planes, w->tile_planes);
        ptrdiff_t plane = index % groups * w->tile_planes;
        v->tile.planes = fa_min(w->tile_planes, planes - plane);
        index = index / groups * planes + plane;
    }
    ptrdiff_t end = fa_min(column + w->tile_columns - w->lead, w->columns);
    v->tile.stream &= column >= w->lead;
    column = fa_max(column - w->lead, 0);
    v->rows = fa_min(w->tile_rows, w->rows - row), v->columns = end - column;
    fa_seek(v->places, &w->layout, 0, w->down, index);
    fa_advance(v->places, &w->layout, w->down, row);
    fa_advance(v->places, &w->layout, w->layout.ndim - 1, column);
}

static void describe_box(fa_box *box, const walk *w, int k, ptrdiff_t rows, ptrdiff_t columns) {
    box->ndim = 0;
    fa_add_side(box, rows, stride_down(w, k), columns);
    if (!w->flat || w->feeds[k].constant) return fa_add_side(box, columns, stride_along(w, k), 1);
    for (int d = w->down + 1; d < w->layout.ndim; d++) {
        columns /= w->layout.axes[d].length;
        fa_add_side(box, w->layout.axes[d].length, w->layout.axes[d].strides[k], columns);
    }
}

static fa_transfer transfer_of(const walk *w, const visit *v, int k) {
    return (fa_transfer){&w->job->operands[k], v->places[k], v->tile.scratch + w->feeds[k].buffer,
                         w->feeds[k].type, v->tile.scratch + w->spare};
}

static void gather(const walk *w, const visit *v, int k, ptrdiff_t rows, ptrdiff_t columns) {
    fa_box box;
    describe_box(&box, w, k, rows, columns);
    fa_stage(transfer_of(w, v, k), &box, FA_GATHER);
}

/* False if the mask keeps nothing. */
static bool read_mask(const walk *w, visit *v) {
    int k = w->job->count - 1;
    const char *keep = v->tile.scratch + w->feeds[k].buffer;
    gather(w, v, k, v->rows, v->columns);
    if (memchr(keep, 0, v->rows * v->columns)) v->keep = keep;
    return *keep || memcmp(keep, keep + 1, v->rows * v->columns - 1);
}

/* Where the loop finds an operand. A staged input is gathered, unless its buffer has it already. */
static fa_span open_span(const walk *w, const visit *v, int k, held *has) {
    feed f = w->feeds[k];
    if (!f.staged)
        return (fa_span){v->places[k], stride_down(w, k),
                         w->tile_planes > 1 ? w->layout.axes[w->down - 1].strides[k] : 0};
    char *buffer = v->tile.scratch + f.buffer;
    if (w->tile.adding >> k & 1) {
        memset(buffer, 0, (f.constant ? w->loop->block : v->columns) * fa_size_of(f.type));
        return (fa_span){buffer};
    }
    bool read = fa_is_read(w->job->operands[k].role);
    bool one_row = read && !stride_down(w, k) && (!w->flat || f.constant);
    held wanted = {v->places[k], one_row ? 1 : v->rows, f.constant ? 1 : v->columns};
    if (read && (has->source != wanted.source || has->rows < wanted.rows ||
                 has->columns != wanted.columns)) {
        gather(w, v, k, wanted.rows, wanted.columns);
        *has = wanted;
    }
    return (fa_span){buffer, one_row ? 0 : wanted.columns * fa_size_of(f.type)};
}

static void run_loop(const walk *w, visit *v, fa_span *spans) {
    v->tile.rows = w->flat || w->row_by_row ? 1 : v->rows;
    v->tile.columns = w->flat ? v->rows * v->columns : v->columns;
    v->tile.spans = spans;
    w->loop->run(&v->tile);
    for (ptrdiff_t row = 1; w->row_by_row && row < v->rows; row++) {
        for (int k = 0; k < w->job->count - w->masked; k++)
            spans[k].data += spans[k].row_stride;
        w->loop->run(&v->tile);
    }
}

static void deliver(const walk *w, const visit *v, int k) {
    fa_transfer out = transfer_of(w, v, k);
    fa_box box;
    describe_box(&box, w, k, v->rows, v->columns);
    if (v->keep)
        scatter_kept(out, &box, v->keep, v->rows * v->columns, v->tile.scratch + w->as_stored);
    else
        fa_stage(out, &box, FA_SCATTER);
}

#define EACH_SUM(k, w)                                                                             \
    for (int k = 0; k < (w)->job->count; k++)                                                      \
        if ((w)->job->operands[k].role == FA_SUM)

/* Adds the float64 terms of the entries whose mark is `chosen`. */
static void add_marked(const walk *w, const visit *v, const fa_tile *wide, const char *marks,
                       bool chosen, double unit) {
    fa_box box;
    EACH_SUM(k, w) {
        for (ptrdiff_t i = 0; i < wide->columns; i++)
            if (marks[i] != chosen) ((double *)wide->spans[k].data)[i] = 0;
        describe_box(&box, w, k, v->rows, v->columns);
        fa_add_apart(&w->slabs, v->places[k], wide->spans[k].data, FA_FLOAT64, unit, &box);
    }
}

/* Marks the entries with a term that overflows even float64, and scales down their incoming
 * gradient. One below 1 is not the cause. True if there are any. */
static bool shrink_overflows(const walk *w, const fa_tile *wide, char *marks) {
    double *incoming = (double *)wide->spans[w->loop->incoming].data;
    memset(marks, 0, wide->columns);
    if (!w->loop->incoming) return false;
    EACH_SUM(k, w)
        for (ptrdiff_t i = 0; i < wide->columns; i++)
            marks[i] |= isinf(((double *)wide->spans[k].data)[i]) && fabs(incoming[i]) >= 1;
    for (ptrdiff_t i = 0; i < wide->columns; i++)
        if (marks[i]) incoming[i] /= FA_MODERATE_64;
    return memchr(marks, 1, wide->columns);
}

/* The tile becomes one dense row of each operand. */
static __attribute__((noinline)) void add_terms_in_float64(const walk *w, const visit *v) {
    int count = w->job->count - w->masked;
    ptrdiff_t entries = v->rows * v->columns, bytes = fa_whole_lines(entries * sizeof(double));
    char *memory = malloc((count + 1) * bytes + w->loop->scratch_bytes + FA_CACHE_LINE);
    if (!memory) return fa_lose_terms(&w->slabs);
    char *spare = fa_aligned(memory) + count * bytes;
    fa_span spans[count];
    fa_tile wide = {1, entries, FA_FLOAT64, .params_vary = true, .planes = 1, .fold = 1};
    wide.spans = spans, wide.context = w->job->context, wide.scratch = spare + bytes;
    for (int k = 0; k < count; k++) {
        const fa_operand *operand = &w->job->operands[k];
        spans[k] = (fa_span){fa_aligned(memory) + k * bytes};
        if (!fa_is_read(operand->role)) continue;
        fa_box box;
        describe_box(&box, w, k, v->rows, v->columns);
        fa_transfer in = {operand, v->places[k], spans[k].data, FA_FLOAT64, spare};
        fa_operand copy = {.dtype = w->feeds[k].type, .precision = w->feeds[k].type};
        if (is_staged_for_sums(w, operand)) {
            in.operand = &copy, in.user = transfer_of(w, v, k).dense;
            box = (fa_box){1, {{entries, fa_size_of(copy.dtype), 1}}};
        }
        fa_stage(in, &box, FA_GATHER);
    }
    w->loop->in_float64(&wide);
    bool shrunk = shrink_overflows(w, &wide, spare);
    add_marked(w, v, &wide, spare, false, 1);
    if (shrunk) w->loop->in_float64(&wide), add_marked(w, v, &wide, spare, true, FA_MODERATE_64);
    free(memory);
}

/* A term that underflowed looks like any 0, so only the CPU's flag tells. Stores of float16 raise
 * that all the time, and two of those numbers have a normal product. */
static bool watches_underflow(const walk *w) {
    return w->loop->incoming && w->job->real == FA_FLOAT32 && w->tile.dtype != FA_FLOAT16;
}

/* The terms as the loop left them. */
static void describe_terms(fa_box *box, const walk *w, const visit *v, int k) {
    bool added = w->tile.adding >> k & 1;
    describe_box(box, w, k, added ? 1 : v->rows,
                 added && w->feeds[k].constant ? w->loop->block : v->columns);
}

static void add_terms(const walk *w, const visit *v) {
    bool in_range = !(watches_underflow(w) && fetestexcept(FE_UNDERFLOW));
    fa_box box;
    EACH_SUM(k, w) {
        describe_terms(&box, w, v, k);
        in_range &= fa_fold_terms(w->job->real, transfer_of(w, v, k).dense, &box);
    }
    if (!in_range) return add_terms_in_float64(w, v);
    EACH_SUM(k, w) {
        describe_terms(&box, w, v, k);
        fa_add_folded(&w->slabs, w->job->real, v->places[k], transfer_of(w, v, k).dense, &box);
    }
}

static void run_tile(const walk *w, ptrdiff_t index, char *const *origins, char *scratch,
                     held *holds) {
    int count = w->job->count - w->masked;
    char *places[w->job->count];
    fa_span spans[count];
    for (int k = 0; k < w->job->count; k++)
        places[k] = origins[k];
    visit v;
    v.tile = w->tile, v.tile.scratch = scratch, v.places = places, v.keep = NULL;
    locate(w, &v, index);
    if (w->masked && !read_mask(w, &v)) return;
    for (int k = 0; k < count; k++)
        spans[k] = open_span(w, &v, k, &holds[k]);
    if (w->sums && watches_underflow(w) && fetestexcept(FE_UNDERFLOW)) feclearexcept(FE_UNDERFLOW);
    run_loop(w, &v, spans);
    if (w->sums) add_terms(w, &v);
    for (int k = 0; k < count; k++)
        if (w->feeds[k].staged && w->job->operands[k].role == FA_OUTPUT) deliver(w, &v, k);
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

static bool is_contiguous(const fa_operand *operand, ptrdiff_t elements) {
    ptrdiff_t size = fa_size_of(operand->dtype), stride = size;
    for (int d = operand->ndim - 1; d >= 0; stride *= operand->shape[d--])
        if (operand->strides[d] != stride && operand->shape[d] > 1) return false;
    return stride == elements * size;
}

/* Clean arrays and plain numbers are one row as they stand. If that is work for one thread, and
 * fits its cache, it needs no plan. */
static __attribute__((noinline)) bool run_as_one_row(const fa_job *job, const fa_loop *loop,
                                                     ptrdiff_t elements) {
    fa_span spans[job->count];
    _Alignas(FA_CACHE_LINE) char scratch[SMALL_SCRATCH];
    fa_tile tile = {.rows = 1, .dtype = job->real, .planes = 1, .fold = 1};
    tile.spans = spans, tile.context = job->context, tile.scratch = scratch;
    ptrdiff_t size = fa_size_of(job->real), head = 0;
    if (loop->scratch_bytes > SMALL_SCRATCH || !fits_the_cache(elements, job->real)) return false;
    for (int k = 0; k < job->count; k++) {
        const fa_operand *operand = &job->operands[k];
        bool constant = !operand->ndim && may_be_constant(loop->takes, operand->role);
        bool may_run_along =
            fa_is_data(operand->role) || (loop->takes.any_constants && fa_is_read(operand->role));
        bool dense = may_run_along && is_contiguous(operand, elements);
        if (!(constant || dense) || !fa_stored_as(operand, job->real)) return false;
        spans[k] = (fa_span){operand->data}, tile.constants |= (uint64_t)constant << k;
    }
    if (elements >= LONG_ROW) {
        head = elements_to_cache_line(spans[0].data, size);
        if (waits_for_the_cache(job, loop->takes)) tile.prefetch = ~tile.constants;
    }
    float_mode mode = enter_standard_mode();
    if (head) {
        tile.columns = head;
        loop->run(&tile);
        for (int k = 0; k < job->count; k++)
            spans[k].data += tile.constants >> k & 1 ? 0 : head * size;
    }
    tile.columns = elements - head;
    loop->run(&tile);
    leave_standard_mode(mode);
    return true;
}

static __attribute__((noinline)) bool run_in_tiles(const fa_job *job, const fa_loop *loop,
                                                   ptrdiff_t elements, int threads) {
    FA_LAY_OUT(layout, job, UINT64_MAX, 2);
    feed feeds[job->count];
    walk w;
    w.job = job, w.loop = loop, w.layout = layout, w.feeds = feeds;
    w.tile = (fa_tile){.planes = 1, .context = job->context};
    w.scratch = NULL, w.spare = fa_whole_lines(loop->scratch_bytes), w.lead = 0, w.sums = false;
    for (int k = 0; k < job->count; k++)
        feeds[k].data = job->operands[k].data, w.sums |= job->operands[k].role == FA_SUM;
    w.masked = job->operands[job->count - 1].role == FA_MASK;

    if (!w.sums) face_forwards(&w);
    choose_rows(&w);
    int staged_bytes = choose_feeds(&w);
    choose_tiles(&w, staged_bytes, elements, threads);
    if (waits_for_the_cache(job, loop->takes) || !fits_the_cache(elements, w.tile.dtype))
        w.tile.prefetch = worth_prefetching(&w);

    if ((staged_bytes || loop->scratch_bytes) && !allocate_scratch(&w, threads)) return false;
    bool ready = !w.sums || fa_open_slabs(&w.slabs, job, w.tiles);
    w.tasks = w.sums ? w.slabs.count : fa_tasks_for(w.tiles, threads);
    if (ready) fa_parallel(threads, w.tasks, run_task, &w);
    if (ready && w.sums) ready = fa_close_slabs(&w.slabs, job);
    if (w.scratch != w.small) free(w.scratch);
    return ready;
}

bool fa_walk(const fa_job *job, const fa_loop *loop) {
    ptrdiff_t elements = fa_elements(job->shape, job->ndim);
    if (elements == 0) return true;
    int threads = fa_threads_for(elements, job->cost * fa_size_of(job->real) / 4);
    return (threads == 1 && run_as_one_row(job, loop, elements)) ||
           run_in_tiles(job, loop, elements, threads);
}
