/* Running a job's tasks on as many threads as pay for themselves. */
#pragma once

#include "../fastact.h"

/* `seat` is below the number of threads, and no two tasks that run at once have the same. */
typedef void fa_task(void *context, ptrdiff_t task, int seat);

/* The threads that so many elements, at so much each, are worth. */
int fa_threads_for(ptrdiff_t elements, int picoseconds);

/* Runs every task once, in the standard floating-point mode, and returns when all are done. */
void fa_parallel(int threads, ptrdiff_t tasks, fa_task *task, void *context);

/* Enough tasks that a thread which starts late or stalls holds up little. */
static inline ptrdiff_t fa_tasks_for(ptrdiff_t items, int threads) {
    return threads == 1 ? 1 : items < 32 * threads ? items : 32 * threads;
}

/* The first of `items` that falls to a task; task number `tasks` gives the end. */
static inline ptrdiff_t fa_share(ptrdiff_t items, ptrdiff_t task, ptrdiff_t tasks) {
    return tasks == 1 ? items * task : items * task / tasks;
}
