/* The strided walk: cuts an elementwise job into tiles that a kernel can run.
 *
 * A tile is a rectangle of the two innermost axes. If its rows are long and their elements
 * adjacent, the kernel works on the user's memory. Otherwise the operands that need it are staged:
 * copied through a buffer that stays in the L1 cache. */
#include <stdlib.h>
#include <string.h>

#include "../loops/loops.h"
#include "../simd/float_mode.h"
#include "copy.h"
#include "layout.h"
#include "threads.h"

enum {
    CACHE_LINE = 64,
    STAGING_BYTES = 16 << 10,
    STACK_STAGING_BYTES = 8 << 10, /* a caller's whole stack may be 32 KiB */
    SHORT_ROW = 64,                /* elements; below it, staging beats starting a row */
    DIRECT_TILE = 1 << 14,         /* elements */
    STREAMED_BYTES = 24 << 20,     /* an output this large would not stay in a cache */
    CACHED_BYTES = 512 << 10,      /* an operand this small may be in the core's own cache */
    MEMORY_BOUND = 110,            /* the cost of a kernel that keeps up with that cache */
    MOST_SLABS = 64,
};

static const struct {
    int outputs, inputs, cost; /* the cost is in halves of the value's */
} FORMS[FA_FORMS] = {
    [FA_VALUE] = {1, 1, 2},           [FA_SLOPE] = {1, 1, 2},           [FA_BACKWARD] = {1, 2, 3},
    [FA_BACKWARD_FROM_Y] = {1, 2, 1}, [FA_BACKWARD_PARAMS] = {1, 2, 8}, [FA_GATED] = {1, 2, 3},
    [FA_GATED_BACKWARD] = {2, 3, 5},
};

typedef struct {
    fa_map_job *job;
    fa_kernel *kernel;
    fa_accumulator *accumulate;
    int outputs, first_param, first_sum, count; /* among the operands */
    int size[FA_MAX_OPERANDS];                  /* of an element */
    const fa_axis *down, *along;                /* the two innermost axes */

    bool staged[FA_MAX_OPERANDS];
    bool flat; /* every operand is dense within a tile, so the kernel sees one long row */
    bool params_vary, stream;
    unsigned prefetch;

    /* A row's first tile is `lead` columns short, so that the others start on a cache line. */
    ptrdiff_t tile_rows, tile_columns, lead, tiles_down, tiles_along, tiles, tasks;

    char *staging; /* a part for each seat */
    ptrdiff_t staging_a_seat;

    /* Each task has a slab of running sums: for every gradient, then for their errors. */
    char *slabs;
    ptrdiff_t sums_bytes, sums_offset[FA_MAX_OPERANDS + 1];
} walk;

/* What a staging buffer holds. A broadcast operand is the same from tile to tile. */
typedef struct {
    char *buffer, *source;
    ptrdiff_t rows, columns;
} stage;

static void run_tile(const walk *w, ptrdiff_t index, stage *stages, char *slab) {
    const fa_map_job *job = w->job;
    ptrdiff_t offsets[FA_MAX_OPERANDS] = {0}, row = 0, column = 0;
    if (index) {
        column = index % w->tiles_along * w->tile_columns, index /= w->tiles_along;
        row = index % w->tiles_down * w->tile_rows, index /= w->tiles_down;
        fa_seek(&job->layout, job->layout.ndim - 2, index, w->count, offsets);
    }
    ptrdiff_t end = fa_min(column + w->tile_columns - w->lead, w->along->length);
    bool aligned = column >= w->lead;
    column = fa_max(column - w->lead, 0);
    ptrdiff_t rows = fa_min(w->tile_rows, w->down->length - row), columns = end - column;

    fa_tile tile;
    tile.rows = w->flat ? 1 : rows, tile.columns = w->flat ? rows * columns : columns;
    tile.dtype = job->dtype, tile.params_vary = w->params_vary, tile.prefetch = w->prefetch;
    tile.stream = w->stream && aligned;

    fa_grid user[FA_MAX_OPERANDS], dense[FA_MAX_OPERANDS];
    for (int k = 0; k < w->count; k++) {
        char *base = k < w->first_sum ? job->operands[k].data : slab + w->sums_offset[k];
        ptrdiff_t row_step = w->down->strides[k], column_step = w->along->strides[k];
        user[k] = (fa_grid){base + offsets[k] + row * row_step + column * column_step, row_step,
                            column_step};
        tile.spans[k] = (fa_span){user[k].data, row_step};
        if (!w->staged[k]) continue;

        stage *s = &stages[k];
        dense[k] = (fa_grid){s->buffer, columns * w->size[k], w->size[k]};
        tile.spans[k] = (fa_span){s->buffer, dense[k].row_step};
        bool held = s->source == user[k].data && s->rows >= rows && s->columns == columns;
        if (k < w->outputs || k >= w->first_sum || held) continue;
        fa_copy(dense[k], user[k], rows, columns, w->size[k], job->operands[k].swapped);
        *s = (stage){s->buffer, user[k].data, rows, columns};
    }

    w->kernel(&tile);

    for (int k = 0; k < w->outputs; k++)
        if (w->staged[k])
            fa_copy(user[k], dense[k], rows, columns, w->size[k], job->operands[k].swapped);
    for (int k = w->first_sum; k < w->count; k++) {
        fa_sums sums = {user[k].data, user[k].row_step, user[k].column_step, w->sums_bytes};
        w->accumulate(sums, dense[k].data, rows, columns);
    }
}

static ptrdiff_t stage_bytes(const walk *w, int k) {
    if (!w->staged[k]) return 0;
    return fa_ceil_div(w->tile_rows * w->tile_columns * w->size[k], CACHE_LINE) * CACHE_LINE;
}

static void run_task(void *context, ptrdiff_t task, int seat) {
    const walk *w = context;
    stage stages[FA_MAX_OPERANDS];
    char *next = w->staging + seat * w->staging_a_seat;
    for (int k = 0; k < w->count; k++) {
        stages[k] = (stage){.buffer = next};
        next += stage_bytes(w, k);
    }
    char *slab = w->slabs ? w->slabs + task * 2 * w->sums_bytes : NULL;
    ptrdiff_t end = fa_share(w->tiles, task + 1, w->tasks);
    for (ptrdiff_t index = fa_share(w->tiles, task, w->tasks); index < end; index++)
        run_tile(w, index, stages, slab);
}

/* Walks forwards through the output wherever the user's view runs backwards. */
static void face_forwards(walk *w) {
    fa_map_job *job = w->job;
    for (int d = 0; d < job->layout.ndim; d++) {
        fa_axis *axis = &job->layout.axes[d];
        if (axis->strides[0] >= 0) continue;
        for (int k = 0; k < w->count; k++) {
            job->operands[k].data += (axis->length - 1) * axis->strides[k];
            axis->strides[k] = -axis->strides[k];
        }
    }
}

/* Returns the bytes of staging that an element takes. */
static int choose_staging(walk *w) {
    const ptrdiff_t *down = w->down->strides, *along = w->along->strides;
    w->flat = w->down->length > 1 && w->along->length < SHORT_ROW;
    w->params_vary = false;
    for (int k = w->first_param; k < w->first_sum; k++)
        w->params_vary |= along[k] != 0 || (w->flat && down[k] != 0);

    int bytes = 0;
    for (int k = 0; k < w->count; k++) {
        bool dense = along[k] == w->size[k] && (!w->flat || down[k] == along[k] * w->along->length);
        bool constant = k >= w->first_param && !w->params_vary;
        w->staged[k] = k >= w->first_sum || w->job->operands[k].swapped || !(dense || constant);
        if (w->staged[k]) bytes += w->size[k];
    }
    return bytes;
}

/* Whether some operand runs the other way: down the rows. Square tiles then suit both. */
static bool crosses(const walk *w) {
    for (int k = 0; k < w->first_param; k++)
        if (w->down->strides[k] && fa_abs(w->down->strides[k]) < fa_abs(w->along->strides[k]))
            return true;
    return false;
}

/* A bit for each operand that runs on past an element, unless it is staged or streamed. */
static unsigned worth_prefetching(const walk *w) {
    unsigned operands = 0;
    for (int k = w->stream ? w->outputs : 0; k < w->first_param; k++) {
        ptrdiff_t row = w->along->length * w->size[k];
        if (!w->staged[k] && (row >= STAGING_BYTES || w->down->strides[k] == row))
            operands |= 1u << k;
    }
    return operands;
}

static void choose_tiles(walk *w, ptrdiff_t elements, int threads) {
    int bytes = choose_staging(w);
    ptrdiff_t rows = w->down->length, columns = w->along->length;
    ptrdiff_t room = threads > 1 || w->params_vary ? DIRECT_TILE : elements + DIRECT_TILE;
    if (bytes) room = (STAGING_BYTES - w->count * CACHE_LINE) / bytes / SHORT_ROW * SHORT_ROW;

    w->lead = 0, w->stream = false;
    w->tile_columns = fa_min(columns, room);
    if (bytes && crosses(w))
        w->tile_columns = fa_min(columns, fa_max(room / rows / SHORT_ROW, 1) * SHORT_ROW);

    uintptr_t out = (uintptr_t)w->job->operands[0].data;
    if (!bytes && rows == 1 && columns >= 1024 && out % w->size[0] == 0) {
        w->tile_columns = DIRECT_TILE;
        if (out % CACHE_LINE)
            w->lead = DIRECT_TILE - (ptrdiff_t)(CACHE_LINE - out % CACHE_LINE) / w->size[0];
        w->stream = columns * w->size[0] >= STREAMED_BYTES && w->size[0] > 2 && w->outputs == 1 &&
                    !w->job->fresh_output;
        for (int k = w->outputs; k < w->first_param; k++)
            w->stream &= w->job->operands[k].data != w->job->operands[0].data;
    }
    w->tile_rows = fa_max(fa_min(rows, room / w->tile_columns), 1);
    for (int k = w->first_param; k < w->first_sum; k++)
        if (w->params_vary && !w->flat && w->down->strides[k]) w->tile_rows = 1;
    w->tiles_down = fa_ceil_div(rows, w->tile_rows);
    w->tiles_along = fa_ceil_div(columns + w->lead, w->tile_columns);
    w->tiles =
        fa_positions(&w->job->layout, w->job->layout.ndim - 2) * w->tiles_down * w->tiles_along;
}

/* The slabs depend on the shapes alone, so the order of additions does too. */
static bool allocate_slabs(walk *w, ptrdiff_t elements) {
    const fa_layout *layout = &w->job->layout;
    w->sums_bytes = 0;
    for (int k = w->first_sum; k < w->count; k++) {
        w->sums_offset[k] = w->sums_bytes;
        w->sums_bytes += w->size[k];
        for (int d = 0; d < layout->ndim; d++)
            w->sums_bytes += (layout->axes[d].length - 1) * layout->axes[d].strides[k];
    }
    w->sums_offset[w->count] = w->sums_bytes;
    ptrdiff_t affordable = elements / fa_max(DIRECT_TILE, 4 * w->sums_bytes);
    w->tasks = fa_max(fa_min(affordable, fa_min(w->tiles, MOST_SLABS)), 1);
    w->slabs = calloc(w->tasks, 2 * w->sums_bytes);
    return w->slabs;
}

static void add_up_slabs(const walk *w) {
    int size = w->size[w->first_sum];
    fa_sums first = {w->slabs, 0, size, w->sums_bytes};
    float_mode mode = enter_standard_mode();
    w->accumulate(first, w->slabs + 2 * w->sums_bytes, 2 * (w->tasks - 1), w->sums_bytes / size);
    leave_standard_mode(mode);
    for (int k = w->first_sum; k < w->count; k++)
        memcpy(w->job->operands[k].data, w->slabs + w->sums_offset[k],
               w->sums_offset[k + 1] - w->sums_offset[k]);
    free(w->slabs);
}

bool fa_map(fa_map_job *job) {
    fa_layout *layout = &job->layout;
    ptrdiff_t elements = fa_positions(layout, layout->ndim);
    if (elements == 0) return true;

    const fa_loops *loops = fa_loops_for(job->dtype);
    int params = fa_parameter_count(job->activation), real_size = job->dtype == FA_FLOAT64 ? 8 : 4;
    bool sums = job->form == FA_BACKWARD_PARAMS;
    walk w;
    w.job = job, w.slabs = NULL;
    w.kernel = (*loops->kernels)[job->activation][job->form], w.accumulate = loops->accumulate;
    w.outputs = FORMS[job->form].outputs;
    w.first_param = w.outputs + FORMS[job->form].inputs;
    w.first_sum = w.first_param + params;
    w.count = w.first_sum + (sums ? params : 0);
    bool narrow = job->dtype == FA_FLOAT16 || job->dtype == FA_BFLOAT16;
    for (int k = 0; k < w.count; k++)
        w.size[k] = narrow && k < w.first_param ? 2 : real_size;

    if (!sums) face_forwards(&w);
    fa_simplify(layout, w.count, 2);
    w.down = &layout->axes[layout->ndim - 2], w.along = w.down + 1;

    int picoseconds = fa_cost(job->activation) * FORMS[job->form].cost * real_size / 8;
    int threads = fa_threads_for(elements, picoseconds);
    choose_tiles(&w, elements, threads);
    bool waits = fa_cost(job->activation) <= MEMORY_BOUND || elements * w.size[0] > CACHED_BYTES;
    w.prefetch = waits ? worth_prefetching(&w) : 0;
    w.tasks = fa_tasks_for(w.tiles, threads);

    w.staging_a_seat = 0;
    for (int k = 0; k < w.count; k++)
        w.staging_a_seat += stage_bytes(&w, k);
    char small[STACK_STAGING_BYTES + CACHE_LINE];
    size_t bytes = threads * w.staging_a_seat + CACHE_LINE;
    char *memory = bytes <= sizeof small ? small : malloc(bytes);
    bool ready = memory && (!sums || allocate_slabs(&w, elements));
    if (ready) {
        w.staging = memory + -(uintptr_t)memory % CACHE_LINE;
        fa_parallel(threads, w.tasks, run_task, &w);
        if (sums) add_up_slabs(&w);
    }
    if (memory != small) free(memory);
    return ready;
}
