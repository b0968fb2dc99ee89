/* One job at a time is open to the process's helper threads.
 *
 * The caller starts on it at once, and waits only for helpers that have joined. So a helper that is
 * slow to wake, or that another library's spinning pool keeps off the CPU, costs nothing. A second
 * caller finds the job taken and computes alone, and a helper then leaves to make room for it. */
#include "threads.h"

#include <stdatomic.h>

#include "../simd/float_mode.h"
#include "dispatch.h"
#include "layout.h"
#include "team.h"

/* Waking a helper takes some microseconds; each thread should get several times that to do. */
#define PICOSECONDS_A_THREAD 20e6

static atomic_int requested = 1;
static atomic_bool follow_affinity;

static struct {
    atomic_bool taken, open;
    atomic_int helping, next_seat, other_callers;
    int seats, runs;
    fa_task *task;
    void *context;
} job;

/* Each seat starts on a run of neighbouring tasks, and then helps with the others'. So it streams
 * through memory of its own, and two threads seldom fault in the same huge page. */
enum { MOST_RUNS = 64 };
enum { LONGEST_CACHE_LINE = 128 }; /* as on Apple's Arm; x86 fetches its lines in pairs */
static struct {
    _Alignas(LONGEST_CACHE_LINE) atomic_ptrdiff_t next;
    ptrdiff_t end;
} runs[MOST_RUNS];

void fa_threads_set(int count, bool within_affinity) {
    requested = count;
    follow_affinity = within_affinity;
}

fa_thread_limits fa_threads_limits(void) {
    fa_thread_limits limits = {requested, FA_MAX_THREADS, FA_MAX_THREADS, FA_MAX_THREADS};
    fa_team_limit(&limits, follow_affinity);
    return limits;
}

int fa_threads_for(ptrdiff_t elements, int picoseconds) {
    double work = (double)elements * picoseconds * fa_slowness;
    if (work < 2 * PICOSECONDS_A_THREAD || requested == 1) return 1;
    ptrdiff_t worth = (ptrdiff_t)(work / PICOSECONDS_A_THREAD);
    fa_thread_limits limits = fa_threads_limits();
    return (int)fa_min(fa_min(worth, limits.requested), fa_min(limits.affinity, limits.runtime));
}

static bool has_room(int seat) { return seat == 0 || seat + job.other_callers < job.seats; }

static void take_tasks(int seat) {
    float_mode mode = enter_standard_mode();
    for (int i = 0; i < job.runs; i++) {
        int run = (seat + i) % job.runs;
        for (ptrdiff_t task; has_room(seat) && (task = runs[run].next++) < runs[run].end;)
            job.task(job.context, task, seat);
    }
    leave_standard_mode(mode);
}

/* A helper announces itself and then looks; the caller closes and then counts. With sequentially
 * consistent atomics, one of the two always sees the other. */
void fa_help(void) {
    job.helping++;
    if (job.open) take_tasks(job.next_seat++);
    job.helping--;
}

void fa_forget_job(void) {
    job.open = false;
    job.helping = job.other_callers = 0;
    job.taken = false;
}

void fa_parallel(int threads, ptrdiff_t tasks, fa_task *task, void *context) {
    threads = (int)fa_min(threads, tasks);
    if (threads < 2 || atomic_exchange(&job.taken, true)) {
        if (threads > 1) job.other_callers++;
        float_mode mode = enter_standard_mode();
        for (ptrdiff_t i = 0; i < tasks; i++)
            task(context, i, 0);
        leave_standard_mode(mode);
        if (threads > 1) job.other_callers--;
        return;
    }
    job.task = task, job.context = context;
    job.seats = threads, job.runs = (int)fa_min(threads, MOST_RUNS);
    job.next_seat = 1;
    for (int run = 0; run < job.runs; run++) {
        runs[run].next = fa_share(tasks, run, job.runs);
        runs[run].end = fa_share(tasks, run + 1, job.runs);
    }
    job.open = true;
    fa_team_wake(threads - 1);
    take_tasks(0);
    job.open = false;
    for (int patience = 0; job.helping; patience++)
        fa_team_wait(patience);
    job.taken = false;
}
