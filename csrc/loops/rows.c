/* Runs a row function: cuts the job into batches and segments, and shares them among threads.
 *
 * The cuts depend on the layout alone, and segments are joined in order, so a row's bits do not
 * depend on the number of threads. */
#include <stdlib.h>

#include "../runtime/threads.h"
#include "batch.h"
#include "loops.h"

enum {
    SHORT_ROW = 8 * LANES,                /* below it, folding lanes costs more than transposing */
    L1_VECTORS = (8 << 10) / sizeof(vec), /* for a batch of rows that fit */
    L2_VECTORS = (256 << 10) / sizeof(vec), /* for the longest segment */
    LEAST_SIDE_BY_SIDE = 128 / sizeof(vec), /* strips, to take whole cache lines */
};

typedef struct {
    row_plan plan;
    ptrdiff_t batches_a_run, batches, tasks;
    int threads_a_batch;
    vec *scratch;
    ptrdiff_t vectors_a_seat;
} row_run;

/* One sweep over the segments of a batch whose rows are long: a reduction, or else the writing. */
typedef struct {
    const row_run *run;
    const batch *rows;
    int first_seat;
    const reduction *reduction;
    tally *tallies; /* for each segment and strip */
} sweep;

static tally *take_seat(batch *b, const row_run *run, int seat) {
    ptrdiff_t strips = run->plan.strips * run->plan.pitch;
    b->raw = run->scratch + seat * run->vectors_a_seat;
    b->work = b->raw + run->plan.pitch;
    b->g = b->work + strips;
    return (tally *)(b->g + (b->data[FA_ROW_G] ? strips : 0));
}

static void visit_segment(void *context, ptrdiff_t segment, int seat) {
    const sweep *job = context;
    batch b = *job->rows;
    take_seat(&b, job->run, job->first_seat + seat);
    read_segment(&b, segment);
    if (!job->reduction) write_segment(&b);
    for (int k = 0; job->reduction && k < b.strips; k++)
        job->tallies[segment * b.strips + k] = job->reduction->measure(&b.strip[k]);
}

static tally join_segments(const sweep *job, int k) {
    total first = {0}, second = {0};
    tally largest = {splat(-INF), splat(-INF)};
    for (ptrdiff_t segment = 0; segment < job->run->plan.segments; segment++) {
        tally t = job->tallies[segment * job->rows->strips + k];
        first = settled(plus(first, t.first)), second = settled(plus(second, t.second));
        largest = (tally){vec_max(t.first, largest.first), vec_max(t.second, largest.second)};
    }
    return job->reduction->join == ADD ? (tally){first.sum, second.sum} : largest;
}

static void start_batch(batch *b, const row_run *run, ptrdiff_t index) {
    const row_plan *p = b->plan = &run->plan;
    const fa_row_job *job = p->job;
    ptrdiff_t offsets[FA_ROW_OPERANDS] = {0}, most = p->strips * p->rows_a_strip;
    ptrdiff_t row = index % run->batches_a_run * most;
    fa_seek(&job->across, job->across.ndim - 1, index / run->batches_a_run, FA_ROW_OPERANDS,
            offsets);
    for (int k = 0; k < FA_ROW_OPERANDS; k++) {
        char *data = job->operands[k].data;
        b->data[k] = data ? data + offsets[k] + row * p->next_row->strides[k] : NULL;
    }
    b->rows = (int)fa_min(most, p->next_row->length - row);
    b->strips = (int)fa_ceil_div(b->rows, p->rows_a_strip);

    for (int k = 0; k < b->strips; k++) {
        strip *s = &b->strip[k];
        s->side_by_side = p->side_by_side, s->whole_rows = p->segments == 1;
        s->scale = (real)job->scale == 0 ? 1 : (real)__builtin_fabs(job->scale);
        s->gradient_scale = (real)job->gradient_scale;
        for (int lane = 0; b->data[FA_ROW_LABEL] && lane < LANES; lane++) {
            row = p->side_by_side ? k * LANES + lane : k;
            s->labels[lane] = row < b->rows ? number_of(b, FA_ROW_LABEL, row) : -1;
            s->labelled[lane] = s->labels[lane] < 0 ? 0 : -1;
        }
    }
}

/* Each step is taken on every strip before the next, so that their latencies overlap. */
static void run_batch(const row_run *run, ptrdiff_t index, int seat) {
    const row_plan *p = &run->plan;
    const row_function *f = p->function;
    batch b;
    start_batch(&b, run, index);
    sweep job = {run, &b, seat, .tallies = take_seat(&b, run, seat)};
    bool whole = p->segments == 1;

    if (whole) read_segment(&b, 0);
    for (int step = 0; step < 2 && (job.reduction = f->reductions[step]); step++) {
        for (bool again = true; again;) {
            if (!whole) fa_parallel(run->threads_a_batch, p->segments, visit_segment, &job);
            again = false;
            for (int k = 0; k < b.strips; k++) {
                tally t = whole ? job.reduction->measure(&b.strip[k]) : join_segments(&job, k);
                again |= job.reduction->settle(&b.strip[k], t);
            }
        }
    }
    job.reduction = NULL;
    if (b.data[FA_ROW_OUT] && whole) write_segment(&b);
    if (b.data[FA_ROW_OUT] && !whole)
        fa_parallel(run->threads_a_batch, p->segments, visit_segment, &job);

    for (int k = 0; f->result && k < b.strips; k++) {
        vec results = f->result(&b.strip[k]);
        for (int lane = 0; lane < rows_in(&b, k); lane++)
            *(real *)row_of(&b, FA_ROW_RESULT, k * p->rows_a_strip + lane) = results[lane];
    }
}

static void run_batches(void *context, ptrdiff_t task, int seat) {
    const row_run *run = context;
    ptrdiff_t end = fa_share(run->batches, task + 1, run->tasks);
    for (ptrdiff_t index = fa_share(run->batches, task, run->tasks); index < end; index++)
        run_batch(run, index, seat);
}

static row_plan plan_rows(fa_row_job *job) {
    fa_simplify(&job->across, FA_ROW_OPERANDS, 1);
    fa_simplify(&job->along, FA_ROW_OPERANDS, 1);
    row_plan p = {job,
                  &ROW_FUNCTIONS[job->function],
                  &job->across.axes[job->across.ndim - 1],
                  &job->along.axes[job->along.ndim - 1],
                  fa_positions(&job->along, job->along.ndim),
                  (int)stored_size(job->dtype)};

    ptrdiff_t neighbours = p.next_row->length;
    bool rows_are_nearer =
        fa_abs(p.next_row->strides[FA_ROW_X]) < fa_abs(p.next_entry->strides[FA_ROW_X]);
    p.side_by_side = neighbours >= LANES / 2 && neighbours > 1 &&
                     (p.next_entry->length < SHORT_ROW || rows_are_nearer);
    p.rows_a_strip = p.side_by_side ? LANES : 1;

    ptrdiff_t entries_a_vector = LANES / p.rows_a_strip;
    ptrdiff_t vectors = fa_ceil_div(p.length, entries_a_vector);
    ptrdiff_t strips = p.side_by_side && rows_are_nearer
                           ? fa_max(L2_VECTORS / vectors, LEAST_SIDE_BY_SIDE)
                           : fa_max(L1_VECTORS / vectors, 1);
    p.strips = (int)fa_min(fa_min(strips, MOST_STRIPS), fa_ceil_div(neighbours, p.rows_a_strip));
    vectors = fa_min(vectors, L2_VECTORS / p.strips);
    p.segment_length = vectors * entries_a_vector;
    p.segments = fa_ceil_div(p.length, p.segment_length);
    p.pitch = (vectors | 3) + 3; /* never a power of two, or the strips would share cache sets */

    const fa_axis *lanes = p.side_by_side ? p.next_row : p.next_entry;
    for (int k = 0; k < FA_ROW_OPERANDS; k++)
        p.dense[k] = lanes->strides[k] == (k == FA_ROW_MASK ? 1 : p.size) && job->along.ndim == 1 &&
                     !job->operands[k].swapped;
    return p;
}

bool PER_TARGET(fa_rows)(fa_row_job *job) {
    ptrdiff_t rows = fa_positions(&job->across, job->across.ndim);
    if (rows == 0) return true;
    row_run run = {plan_rows(job)};
    const row_plan *p = &run.plan;
    run.batches_a_run = fa_ceil_div(p->next_row->length, p->strips * p->rows_a_strip);
    run.batches = rows / p->next_row->length * run.batches_a_run;

    int threads = fa_threads_for(rows * p->length, p->function->cost * (FA_BITS / 32));
    bool within_rows = p->segments > run.batches;
    run.threads_a_batch = within_rows ? threads : 1;
    run.tasks = fa_tasks_for(run.batches, within_rows ? 1 : threads);

    int buffers = 1 + p->strips * (job->operands[FA_ROW_G].data ? 2 : 1);
    run.vectors_a_seat = buffers * p->pitch + 2 * p->segments * p->strips;
    char *memory = malloc((threads * run.vectors_a_seat + 1) * sizeof(vec));
    if (!memory) return false;
    run.scratch = (vec *)(memory + -(uintptr_t)memory % sizeof(vec));
    fa_parallel(within_rows ? 1 : threads, run.tasks, run_batches, &run);
    free(memory);
    return true;
}
