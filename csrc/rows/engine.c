/* Runs a row function on each batch, and each of its passes on each segment, on several threads.
 *
 * A segment is read afresh for each pass, and the passes that kept something are run on it again.
 * So a function is written as if its rows were always whole. Compiled for each target. */
#include <assert.h>
#include <stdlib.h>

#include "../math/sum.h"
#include "../runtime/memory.h"
#include "../runtime/threads.h"
#include "misfits.h"
#include "transfer.h"

/* The bytes that a small thread's stack can spare. Clang's passes have larger frames. */
#ifdef __clang__
enum { SMALL_SCRATCH = 4 << 10 };
#else
enum { SMALL_SCRATCH = 5 << 10 };
#endif

/* One pass over the segments of a batch. */
typedef struct {
    batch *rows;
    pass *pass;
    int stage;
    bool writes, kept;
} long_pass;

INLINE batch *batch_at(const plan *p, int seat) {
    return (batch *)(fa_aligned(p->scratch) + seat * p->bytes_a_seat);
}

INLINE tally *found_in(const batch *b, int strip) {
    return (tally *)((char *)b->known + strip * b->plan->function->fact_bytes);
}

INLINE tally *tally_of(const batch *b, ptrdiff_t segment, int strip) {
    return (tally *)(b->scratch + b->plan->tallies) + segment * b->strips + strip;
}

static void visit_segment(void *context, ptrdiff_t segment, int seat) {
    long_pass *s = context;
    batch *b = batch_at(s->rows->plan, s->rows->seat + seat);
    char *places[b->plan->job->count];
    find_segment(b, segment, places);
    read_segment(b, places);
    EACH_OPERAND(k, s->writes ? 0 : b->plan->outputs)
        b->operands[k] = b->work; /* so that no pass fetches them yet */
    for (int i = 0; i < b->keeper_count; i++)
        b->stage = b->keepers[i].stage, b->keepers[i].pass(b);
    b->stage = s->stage;
    if (s->pass(b) && segment == 0) s->kept = true;
    if (s->writes) deliver_segment(b, places);
    for (int strip = 0; strip < b->strips; strip++)
        *tally_of(s->rows, segment, strip) = *found_in(b, strip);
}

static void join_segments(const batch *b, int strip) {
    total sums[MOST_SUMS] = {0};
    tally *joined = found_in(b, strip);
    *joined = *tally_of(b, 0, strip);
    for (ptrdiff_t segment = 0; segment < b->segments; segment++) {
        const tally *t = tally_of(b, segment, strip);
        UNROLLED(i, MOST_SUMS)
            joined->sum[i] = (sums[i] = settled(plus(sums[i], t->sum[i]))).sum;
        UNROLLED(i, MOST_MAXIMA)
            joined->largest[i] = vec_max(t->largest[i], joined->largest[i]);
    }
}

static void visit_segments(batch *b, pass *visitor, bool writes) {
    plan *p = b->plan;
    for (int strip = 0; strip < b->strips; strip++)
        *found_in(b, strip) = (tally){0};
    for (int seat = 1; seat < p->threads_a_batch; seat++) {
        batch *helper = batch_at(p, seat);
        memcpy(helper, b, batch_bytes(p));
        prepare_seat(helper, p);
        memcpy(helper->known, b->known, b->strips * p->function->fact_bytes);
    }
    long_pass s = {b, visitor, b->stage, writes};
    fa_parallel(p->threads_a_batch, p->segments, visit_segment, &s);
    for (int strip = 0; strip < b->strips; strip++)
        join_segments(b, strip);
    if (!s.kept) return;
    assert(b->keeper_count < p->function->keepers);
    b->keepers[b->keeper_count++] = (keeper){visitor, s.stage};
}

void reduce(batch *b, pass *p) {
    if (b->segments == 1) return (void)p(b);
    visit_segments(b, p, false);
}

void finish(batch *b, pass *p) {
    if (b->row_length == 0) return;
    if (b->segments > 1) return visit_segments(b, p, true);
    p(b);
    deliver_segment(b, b->origins);
}

void add_large_terms(batch *b, pass *terms, double unit) {
    const plan *p = b->plan;
    if (!p->sums) return;
    add_terms(b, b->places, true);
    terms(b);
    EACH_OPERAND(k, p->sums) {
        fa_box box;
        describe_box(&box, b, k, term_lines(b, k));
        fa_add_apart(&p->slabs, b->places[k], b->operands[k].data, NATIVE, unit, &box);
        clear_terms(b, k);
    }
}

bool any_at_least(const batch *b, lines l, real size) {
    ptrdiff_t count = b->side_by_side ? b->strips : l.line_stride ? b->rows : 1;
    ptrdiff_t stride = b->side_by_side ? l.vector_stride : (ptrdiff_t)sizeof(vec);
    ptrdiff_t entries = b->length * (b->side_by_side ? LANES : 1);
    if (!b->side_by_side && l.line_stride == entries * (ptrdiff_t)sizeof(real))
        entries *= count, count = 1;
    vec largest[4] = {0};
    for (const char *line = l.data; count--; line += l.line_stride) {
        const char *next = line;
        ptrdiff_t left = entries;
        for (; left >= 4 * LANES; left -= 4 * LANES, next += 4 * stride)
            UNROLLED(i, 4)
                largest[i] =
                    vec_max(magnitude(*(const loose_vec *)(next + i * stride)), largest[i]);
        for (; left > 0; left -= LANES, next += stride)
            largest[0] = vec_max(magnitude(load_some(next, left, NATIVE)), largest[0]);
    }
    return any(vec_max(vec_max(largest[0], largest[1]), vec_max(largest[2], largest[3])) >= size);
}

void start_again(batch *b) {
    b->keeper_count = 0;
    if (b->segments == 1) read_segment(b, b->origins);
}

static void run_batch(batch *b, char *const *origins, ptrdiff_t index, bool last) {
    const plan *p = b->plan;
    ptrdiff_t row = index * p->batch_positions, positions = p->across.axes[p->row_axis].length;
    if (p->across.ndim == 1) {
        EACH_OPERAND(k, p->entries | p->row_inputs | p->row_outputs)
            b->origins[k] = origins[k] + row * row_stride(p, k);
    } else {
        memcpy(b->origins, origins, p->job->count * sizeof *origins);
        index = fa_seek(b->origins, &p->across, p->row_axis + 1, p->across.ndim, index);
        row = index % p->batches_a_run * p->batch_positions;
        fa_advance(b->origins, &p->across, p->row_axis, row);
        fa_seek(b->origins, &p->across, 0, p->row_axis, index / p->batches_a_run);
    }
    b->rows = (int)(fa_min(p->batch_positions, positions - row) * p->abreast.length);
    b->ends_run = last || row + p->batch_positions >= positions;
    b->strips = (b->rows + LANES - 1) / LANES, b->keeper_count = 0;
    b->follows = b->leads;
    b->leads = p->chained && !last && row + 2 * p->batch_rows <= positions;
    move_row_numbers(b, p->row_inputs, FA_GATHER);
    if (p->segments == 1) read_segment(b, b->origins);
    p->function->run(b);
    move_row_numbers(b, p->row_outputs, FA_SCATTER);
}

static void run_task(void *context, ptrdiff_t task, int seat) {
    plan *p = context;
    batch *b = batch_at(p, seat);
    char *origins[p->job->count];
    prepare_seat(b, p);
    b->seat = seat, b->side_by_side = p->side_by_side, b->hidden = (real)p->job->hidden;
    b->context = p->job->context, b->stage = 0, b->dtype = p->dtype;
    b->length = b->row_length = p->length, b->segments = p->segments;
    b->segment = b->start = b->lines_to_add = 0, b->leads = b->deferred = false;
    b->resting = 0, b->periodic = p->periodic, b->period = p->period * sizeof(real);
    b->strip_pitch = p->batch_rows > PLAIN_TERMS ? p->padded_pitch * sizeof(real) : 0;
    b->numbers = (real *)(b->scratch + p->numbers), b->number_pitch = padded_rows(p) * sizeof(real);
    b->packed = p->packed, b->down_rows = p->down_rows;
    b->is_uncached = p->is_uncached;
    b->operand_count = p->job->count, b->row_inputs = p->row_inputs;
    for (int k = 0; k < p->job->count; k++) {
        const fa_operand *operand = &p->job->operands[k];
        b->operands[k].data = origins[k] = operand->data;
        if (operand->role == FA_SETTING) b->settings[k] = (real)((const double *)operand->data)[0];
    }
    EACH_OPERAND(k, p->row_inputs | p->row_outputs)
        b->operands[k].data = b->scratch + p->feeds[k].buffer;
    b->limits = p->limits ? indexes(b, p->limits) : NULL;
    EACH_OPERAND(k, p->sums)
        memset(b->scratch + p->feeds[k].buffer, 0, buffer_entries(p) * sizeof(real));
    if (p->sums) fa_enter_slab(&p->slabs, p->job, task, origins);
    ptrdiff_t end = fa_share(p->batches, task + 1, p->tasks);
    for (ptrdiff_t index = fa_share(p->batches, task, p->tasks); index < end; index++)
        run_batch(b, origins, index, index + 1 == end);
}

bool PER_TARGET(fa_run_rows)(const fa_job *job, row_function *function, bool nested) {
    FA_LAY_OUT(across, job, ~job->along, 1);
    FA_LAY_OUT(along, job, job->along, 1);
    feed feeds[job->count];
    plan p;
    p.job = job, p.function = function, p.feeds = feeds, p.failed = false;
    p.across = across, p.along = along;
    p.length = fa_positions(&along, 0, along.ndim);
    ptrdiff_t rows = fa_positions(&across, 0, across.ndim);
    if (rows == 0) return true;
    if (p.length == 0) p.along.ndim = 1, p.along.axes[0].length = 0;
    p.is_uncached = rows * p.length > UNCACHED_ENTRIES;

    sort_operands(&p);
    choose_direction(&p);
    cut_batches(&p);
    cut_rows(&p);
    choose_dtype(&p);
    find_periodic(&p);
    lay_out_scratch(&p);

    int threads = fa_threads_for(rows * p.length, job->cost * (FA_BITS / 32));
    bool within_rows = p.batches < 4 * threads && p.segments > p.batches && !p.sums;
    p.threads_a_batch = within_rows ? threads : 1;
    size_t bytes = threads * p.bytes_a_seat + FA_CACHE_LINE;
    bool on_stack = bytes <= SMALL_SCRATCH && !nested;
    char small[on_stack ? bytes : 1];
    if (!(p.scratch = on_stack ? small : fa_allocate(bytes))) return false;
    bool ready = !p.sums || fa_open_slabs(&p.slabs, job, p.batches);
    p.tasks = p.sums ? p.slabs.count : fa_tasks_for(p.batches, within_rows ? 1 : threads);
    if (ready) fa_parallel(within_rows ? 1 : threads, p.tasks, run_task, &p);
    if (ready && p.sums) ready = fa_close_slabs(&p.slabs, job);
    if (!on_stack) free(p.scratch);
    return ready && !p.failed;
}
