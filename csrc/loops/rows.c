/* Runs a row function: cuts the job into batches and segments, and shares them among threads.
 *
 * The cuts depend on the layout alone, and segments are joined in order, so a row's bits do not
 * depend on the number of threads. */
#include <stdlib.h>

#include "../runtime/threads.h"
#include "batch.h"
#include "loops.h"

enum {
    L1_VECTORS = 256,                       /* for a strip of rows that fit */
    L2_VECTORS = (256 << 10) / sizeof(vec), /* for the longest segment */
    LEAST_SIDE_BY_SIDE = 128 / sizeof(vec), /* strips, to take whole cache lines */
};

typedef struct {
    row_plan plan;
    ptrdiff_t batches_a_run, batches, tasks;
    int threads_a_batch;
    vec *scratch;
    ptrdiff_t vectors_a_seat;
    vec *held; /* two batches a seat: a whole one, and its copy for a segment */
    ptrdiff_t vectors_a_batch;
} row_run;

/* One sweep over the segments of a batch whose rows are long: a reduction, or else the writing. */
typedef struct {
    const row_run *run;
    const batch *rows;
    int first_seat;
    const reduction *reduction;
    tally *tallies; /* for each segment and strip */
} sweep;

static batch *held_batch(const row_run *run, int seat, bool copy) {
    return (batch *)(run->held + (2 * seat + copy) * run->vectors_a_batch);
}

static tally *take_seat(batch *b, const row_run *run, int seat) {
    ptrdiff_t strips = run->plan.strips * run->plan.strip_pitch;
    b->raw = run->scratch + seat * run->vectors_a_seat;
    b->work = b->raw + run->plan.strip_pitch;
    b->g = b->work + strips;
    return (tally *)(b->g + (b->data[FA_ROW_G] ? strips : 0));
}

static void visit_segment(void *context, ptrdiff_t segment, int seat) {
    const sweep *job = context;
    batch *b = held_batch(job->run, job->first_seat + seat, true);
    memcpy(b, job->rows, job->run->vectors_a_batch * sizeof(vec));
    take_seat(b, job->run, job->first_seat + seat);
    read_segment(b, segment, !job->reduction);
    for (int k = 0; k < b->strips; k++) {
        if (job->reduction)
            job->tallies[segment * b->strips + k] = job->reduction->measure(&b->strip[k]);
        else
            write_strip(b, k);
    }
    if (!job->reduction) deliver_segment(b);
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
        s->lines = p->side_by_side ? 1 : rows_in(b, k), s->padding = p->function->padding;
        s->even = !b->data[FA_ROW_LIMIT], s->infinite = false;
        s->scale = (real)job->scale == 0 ? 1 : (real)__builtin_fabs(job->scale);
        s->gradient_scale = (real)job->gradient_scale;
        for (int lane = 0; b->data[FA_ROW_LABEL] && lane < LANES; lane++) {
            row = k * p->rows_a_strip + lane;
            s->labels[lane] = lane < rows_in(b, k) ? number_of(b, FA_ROW_LABEL, row) : -1;
            s->known.labelled[lane] = s->labels[lane] >= 0;
        }
    }
}

static void run_whole_rows(batch *b) {
    const reduction *const *steps = b->plan->function->reductions;
    read_segment(b, 0, b->data[FA_ROW_OUT]);
    for (int k = 0; k < b->strips; k++) {
        for (int step = 0; step < 2 && steps[step];)
            step += !steps[step]->settle(&b->strip[k], steps[step]->measure(&b->strip[k]));
        if (b->data[FA_ROW_OUT]) write_strip(b, k);
    }
    if (b->data[FA_ROW_OUT]) deliver_segment(b);
}

static void run_segments(batch *b, sweep job) {
    const row_plan *p = b->plan;
    for (int step = 0; step < 2 && (job.reduction = p->function->reductions[step]);) {
        fa_parallel(job.run->threads_a_batch, p->segments, visit_segment, &job);
        bool again = false;
        for (int k = 0; k < b->strips; k++)
            again |= job.reduction->settle(&b->strip[k], join_segments(&job, k));
        step += !again;
    }
    job.reduction = NULL;
    if (b->data[FA_ROW_OUT])
        fa_parallel(job.run->threads_a_batch, p->segments, visit_segment, &job);
}

static void run_batch(const row_run *run, ptrdiff_t index, int seat) {
    const row_plan *p = &run->plan;
    const row_function *f = p->function;
    batch *b = held_batch(run, seat, false);
    start_batch(b, run, index);
    tally *tallies = take_seat(b, run, seat);
    if (p->segments == 1)
        run_whole_rows(b);
    else
        run_segments(b, (sweep){run, b, seat, .tallies = tallies});

    for (int k = 0; f->result && k < b->strips; k++) {
        vec results = f->result(&b->strip[k]);
        for (int lane = 0; lane < rows_in(b, k); lane++)
            *(real *)row_of(b, FA_ROW_RESULT, k * p->rows_a_strip + lane) = results[lane];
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
    bool few_entries = p.length <= LANES / 4; /* worth transposing */
    p.side_by_side = (rows_are_nearer || few_entries) && neighbours > 1 && neighbours >= LANES / 2;

    ptrdiff_t entries_a_vector = p.side_by_side ? 1 : LANES;
    ptrdiff_t vectors = fa_ceil_div(p.length, entries_a_vector);
    ptrdiff_t lines = fa_max(fa_min(L1_VECTORS / vectors, fa_min(LANES, neighbours)), 1);
    p.rows_a_strip = p.side_by_side ? LANES : (int)lines;
    ptrdiff_t strips = p.side_by_side ? fa_max(2 * L1_VECTORS / vectors, LEAST_SIDE_BY_SIDE)
                                      : fa_max(L1_VECTORS / (vectors * lines), 1);
    p.strips = (int)fa_min(fa_min(strips, MOST_STRIPS), fa_ceil_div(neighbours, p.rows_a_strip));
    vectors = fa_min(vectors, L2_VECTORS / p.strips);
    p.segment_length = vectors * entries_a_vector;
    p.segments = fa_ceil_div(p.length, p.segment_length);
    p.pitch = vectors | 1; /* never a power of two, or the lines would share cache sets */
    p.strip_pitch = p.side_by_side ? p.pitch : lines * p.pitch;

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
    run.vectors_a_seat = buffers * p->strip_pitch + 2 * p->segments * p->strips;
    run.vectors_a_batch = fa_ceil_div(sizeof(batch) + p->strips * sizeof(strip), sizeof(vec));
    size_t bytes = (threads * (run.vectors_a_seat + 2 * run.vectors_a_batch) + 1) * sizeof(vec);
    char small[3 << 10]; /* a caller's whole stack may be 32 KiB */
    char *memory = bytes <= sizeof small ? small : malloc(bytes);
    if (!memory) return false;
    run.scratch = (vec *)(memory + -(uintptr_t)memory % sizeof(vec));
    run.held = run.scratch + threads * run.vectors_a_seat;
    fa_parallel(within_rows ? 1 : threads, run.tasks, run_batches, &run);
    if (memory != small) free(memory);
    return true;
}
