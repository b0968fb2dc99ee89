/* Helpers are threads of our own, which start on demand and end when idle. The caller wakes only
 * the first, and that one wakes the rest.
 *
 * They are not OpenMP's, as libgomp exits the process when it cannot create a thread. A private
 * copy of it is loaded only to hold the limit that threadpoolctl sets. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "room_linux.h"
#include "team.h"

enum {
    STACK_BYTES = 256 << 10,
    IDLE_SECONDS = 1, /* a process lives as long as any of its threads */
};

/* ---- The helpers ---- */

enum { ABSENT, IDLE, CALLED };
enum { PRIVATE_WAIT = 128, PRIVATE_WAKE = 129 }; /* musl comes without <linux/futex.h> */

static atomic_int team[FA_MAX_THREADS]; /* each helper's state, which is also its futex */
static atomic_int alive, wanted, creatable = FA_MAX_THREADS;
static _Atomic pid_t caller;
static atomic_int callers_cpu;
static time_t last_look = -1; /* at the limits */
static const char *groups = "";

static bool rouse(atomic_int *state);

/* A helper moves to its caller's CPUs, or it would keep those of the caller that started it. It
 * leaves out the one that the caller is on: while BLAS's idle workers spin on the others, the
 * system would often wake it there. */
static void follow_caller(void) {
    cpu_set_t mine, theirs;
    if (sched_getaffinity(0, sizeof mine, &mine) ||
        sched_getaffinity(caller, sizeof theirs, &theirs))
        return;
    if (CPU_COUNT(&theirs) > 1) CPU_CLR(callers_cpu, &theirs);
    if (!CPU_EQUAL(&mine, &theirs)) sched_setaffinity(0, sizeof theirs, &theirs);
}

/* False if no call came in time. The place is then given up, and the next call fills it anew. */
static bool wait_for_call(atomic_int *state) {
    struct timespec patience = {IDLE_SECONDS, 0};
    while (*state == IDLE &&
           (syscall(SYS_futex, state, PRIVATE_WAIT, IDLE, &patience) == 0 || errno != ETIMEDOUT)) {
    }
    return !atomic_compare_exchange_strong(state, &(int){IDLE}, ABSENT);
}

static void *serve(void *place) {
    atomic_int *state = place;
    pthread_setname_np(pthread_self(), "fastact");
    do {
        *state = IDLE; /* before the work, so that a call that comes meanwhile is not lost */
        follow_caller();
        for (int i = 1; state == team && i < wanted && rouse(&team[i]); i++) {
        }
        fa_help();
    } while (wait_for_call(state));
    alive--;
    return NULL;
}

/* Signals are for the program's own threads, so a helper inherits a mask. A blocked fault, as from
 * a truncated memory map, would kill without running its handler. */
static bool start_helper(atomic_int *state) {
    sigset_t all, before;
    pthread_attr_t attributes;
    pthread_t helper;
    if (pthread_attr_init(&attributes)) return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&helper, &attributes, serve, state) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    alive += started;
    return started;
}

/* Wakes a helper, or starts it. False if the system refuses. */
static bool rouse(atomic_int *state) {
    int before = atomic_exchange(state, CALLED);
    if (before == IDLE) syscall(SYS_futex, state, PRIVATE_WAKE, 1);
    if (before != ABSENT || start_helper(state)) return true;
    *state = ABSENT;
    creatable = (int)(state - team) + 1;
    return false;
}

/* The limits are read before the team grows, and once a second, so that it also shrinks. */
void fa_team_wake(int helpers) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (now.tv_sec != last_look || (helpers < creatable && team[helpers - 1] == ABSENT)) {
        long present = alive, allowed = present + room_for(helpers - present, groups);
        creatable = allowed < helpers ? (int)fa_max(allowed, 0) + 1 : FA_MAX_THREADS;
        last_look = now.tv_sec;
    }
    wanted = helpers = (int)fa_min(helpers, creatable - 1);
    caller = (pid_t)syscall(SYS_gettid);
    callers_cpu = sched_getcpu();
    if (helpers) rouse(team);
}

/* A helper that is running finishes within moments. One that is not needs this CPU. */
void fa_team_wait(int patience) {
    if (patience < 200)
        sched_yield();
    else
        usleep(20);
}

static void after_fork(void) {
    for (int i = 0; i < FA_MAX_THREADS; i++)
        atomic_init(&team[i], ABSENT);
    alive = 0;
    creatable = FA_MAX_THREADS;
    fa_forget_job();
}

/* ---- The limit that threadpoolctl sets ---- */

static int (*get_max_threads)(void);

void fa_team_limit(fa_thread_limits *limits, bool within_affinity) {
    cpu_set_t cpus;
    if (within_affinity && sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        limits->affinity = CPU_COUNT(&cpus);
    limits->runtime = get_max_threads ? get_max_threads() : 1;
    limits->creatable = creatable;
}

/* libgomp reads its settings as it loads. It is shown none that would make it print or pin this
 * thread, and a count so high that only threadpoolctl can make it the limit. The copy is never
 * freed, as another thread's getenv may still be reading it. */
static void *load_openmp(const char *library) {
    static char ceiling[32], **ours;
    char **theirs = environ;
    size_t count = 0, kept = 0;
    while (theirs && theirs[count])
        count++;
    if (!(ours = calloc(count + 2, sizeof *ours))) return NULL;
    for (size_t i = 0; i < count; i++)
        if (strncmp(theirs[i], "OMP_", 4) && strncmp(theirs[i], "GOMP_", 5))
            ours[kept++] = theirs[i];
    snprintf(ceiling, sizeof ceiling, "OMP_NUM_THREADS=%d", FA_MAX_THREADS);
    ours[kept] = ceiling;

    environ = ours;
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    environ = theirs;
    return handle;
}

/* Through the handle, as the symbol would bind to whichever libgomp came first, such as torch's. */
const char *fa_threads_start(const char *library, const char *cgroups) {
    const char *copy = strdup(cgroups);
    if (!copy) return "out of memory";
    groups = copy;
    if (get_max_threads) return NULL;
    void *runtime = load_openmp(library);
    if (!runtime) return dlerror();
    get_max_threads = dlsym(runtime, "omp_get_max_threads");
    pthread_atfork(NULL, NULL, after_fork);
    return NULL;
}

const char *fa_threads_runtime(void) {
    return get_max_threads ? "POSIX threads, capped through a private libgomp" : NULL;
}
