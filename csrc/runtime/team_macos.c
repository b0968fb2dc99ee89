/* Helpers from Grand Central Dispatch. A second OpenMP runtime beside torch's would abort.
 *
 * libdispatch crashes in a forked child if any library used it in the parent, as NumPy's BLAS
 * does. So a forked child computes alone. */
#include <dispatch/dispatch.h>
#include <libproc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "../simd/relax.h"
#include "team.h"

static bool forked;
static int cpus = 1;
static atomic_int on_their_way; /* counted, so that requests cannot pile up in a busy pool */

static void help(void *unused) {
    on_their_way--;
    fa_help();
}

/* Helpers get the caller's quality of service, which decides the kind of core that they run on. */
void fa_team_wake(int helpers) {
    if (forked) return;
    dispatch_queue_t queue = dispatch_get_global_queue(qos_class_self(), 0);
    for (int missing = helpers - on_their_way; missing > 0; missing--) {
        on_their_way++;
        dispatch_async_f(queue, NULL, help);
    }
}

/* A helper that is running finishes within moments. One that is not needs this CPU, but sched_yield
 * would drop the caller's priority for up to 10 ms. */
void fa_team_wait(int patience) {
    if (patience < 2000)
        relax();
    else
        usleep(20);
}

/* The pool runs no more threads at once than there are CPUs. */
void fa_team_limit(fa_thread_limits *limits, bool within_affinity) {
    limits->creatable = forked ? 1 : cpus;
}

static void after_fork(void) {
    forked = true;
    fa_forget_job();
}

/* The fork may have come before this library was loaded. It clears the flag that exec sets. */
const char *fa_threads_start(const char *library, const char *cgroups) {
    struct proc_bsdinfo self;
    if (proc_pidinfo(getpid(), PROC_PIDTBSDINFO, 0, &self, sizeof self) == sizeof self)
        forked = !(self.pbi_flags & PROC_FLAG_EXEC);
    cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    pthread_atfork(NULL, NULL, after_fork);
    return NULL;
}

const char *fa_threads_runtime(void) { return "Grand Central Dispatch"; }
