/* Runs an elementwise job, a tile at a time, on several threads. */
#include "../runtime/memory.h"
#include "../runtime/threads.h"
#include "../simd/float_mode.h"
#include "terms.h"
#include "tiling.h"
#include "visit.h"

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
    if (w->sums) clear_underflow(w);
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
    if (w->loop->scratch_bytes) *scratch = 0;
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
    fa_tile tile = {.rows = 1, .dtype = job->real, .planes = 1};
    tile.spans = spans, tile.context = job->context, tile.scratch = scratch, *scratch = 0;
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
    w.scratch = NULL, w.spare = fa_whole_lines(loop->scratch_bytes), w.lead = 0;
    w.sums = w.is_aligned = false;
    for (int k = 0; k < job->count; k++)
        feeds[k].data = job->operands[k].data, w.sums |= job->operands[k].role == FA_SUM;
    w.masked = job->operands[job->count - 1].role == FA_MASK;

    if (!w.sums) face_forwards(&w);
    choose_rows(&w);
    int staged_bytes = choose_feeds(&w);
    choose_tiles(&w, staged_bytes, elements, threads);
    w.tile.streamed = worth_streaming(&w, elements);
    if (waits_for_the_cache(job, loop->takes) || !fits_the_cache(elements, w.tile.dtype))
        w.tile.prefetch = worth_prefetching(&w);

    /* A loop with sums takes much of the stack itself. */
    size_t bytes = staged_bytes || loop->scratch_bytes ? lay_out_scratch(&w, threads) : 0;
    bool on_stack = bytes <= (w.sums ? 0 : SMALL_SCRATCH);
    char small[on_stack ? bytes + 1 : 1];
    if (bytes && !(w.scratch = on_stack ? small : fa_allocate(bytes))) return false;
    bool ready = !w.sums || fa_open_slabs(&w.slabs, job, w.tiles);
    w.tasks = w.sums ? w.slabs.count : fa_tasks_for(w.tiles, threads);
    if (ready) fa_parallel(threads, w.tasks, run_task, &w);
    if (ready && w.sums) ready = fa_close_slabs(&w.slabs, job);
    if (!on_stack) free(w.scratch);
    return ready;
}

bool fa_walk(const fa_job *job, const fa_loop *loop) {
    ptrdiff_t elements = fa_elements(job->shape, job->ndim);
    if (elements == 0) return true;
    int threads = fa_threads_for(elements, job->cost * fa_size_of(job->real) / 4);
    return (threads == 1 && run_as_one_row(job, loop, elements)) ||
           run_in_tiles(job, loop, elements, threads);
}
