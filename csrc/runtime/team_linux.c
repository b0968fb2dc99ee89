/* Helpers are the team of an OpenMP parallel region.
 *
 * A thread of ours leads it, and a caller only rings for that thread. So the caller never waits for
 * the team to gather, and is never the leader that libgomp would hang after a fork. The leader ends
 * when it is idle, which ends its team, and the next call starts another. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "region.h"
#include "room_linux.h"
#include "team.h"

enum {
    STACK_BYTES = 256 << 10,
    IDLE_SECONDS = 1, /* a process lives as long as any of its threads */
    MOST_CPUS = 8192, /* that a kernel can have; a cpu_set_t holds only 1,024 */
};

enum { ABSENT, IDLE, CALLED };
enum { PRIVATE_WAIT = 128, PRIVATE_WAKE = 129 }; /* musl comes without <linux/futex.h> */

static atomic_int leader; /* its state, which is also its futex */
static atomic_int alive, wanted, creatable = FA_MAX_THREADS;
static _Atomic pid_t caller;
static atomic_int callers_cpu;
static time_t last_look = -1; /* at the limits */
static const char *groups = "";
static fa_region *run_region;
static int (*get_max_threads)(void); /* which threadpoolctl sets */

typedef cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Signals are for the program's own threads, so a helper inherits a mask. A blocked fault, as from
 * a truncated memory map, would kill without running its handler. */
static bool start_thread(pthread_t *thread, void *routine(void *), void *argument) {
    sigset_t all, before;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, &attributes, routine, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    alive += started;
    return started;
}

/* ---- Recruits: threads that are made before libgomp asks, when failing is still harmless ---- */

typedef struct {
    pthread_t thread;
    sem_t enlisted;
    void *(*routine)(void *), *argument;
} recruit;

static recruit recruits[FA_MAX_THREADS];
static int recruits_waiting;

static void *wait_to_enlist(void *place) {
    recruit *self = place;
    while (sem_wait(&self->enlisted)) {
    }
    return self->routine(self->argument);
}

static bool add_recruit(void) {
    recruit *next = &recruits[recruits_waiting];
    sem_init(&next->enlisted, 0, 0);
    return start_thread(&next->thread, wait_to_enlist, next) && ++recruits_waiting;
}

static pthread_t enlist(void *routine(void *), void *argument) {
    recruit *next = &recruits[--recruits_waiting];
    next->routine = routine, next->argument = argument;
    sem_post(&next->enlisted);
    return next->thread;
}

/* ---- The team ---- */

/* A helper moves to its caller's CPUs, or it would keep those of the caller that started it. It
 * leaves out the one that the caller is on: while BLAS's idle workers spin on the others, the
 * system would often wake it there. */
static void follow_caller(void) {
    cpus mine, theirs;
    if (sched_getaffinity(0, sizeof mine, mine) || sched_getaffinity(caller, sizeof theirs, theirs))
        return;
    if (CPU_COUNT_S(sizeof theirs, theirs) > 1) CPU_CLR_S(callers_cpu, sizeof theirs, theirs);
    if (!CPU_EQUAL_S(sizeof mine, mine, theirs)) sched_setaffinity(0, sizeof theirs, theirs);
}

static void help(void *unused) {
    follow_caller();
    fa_help();
}

/* False if no call came in time. */
static bool wait_for_call(void) {
    struct timespec patience = {IDLE_SECONDS, 0};
    while (leader == IDLE && (syscall(SYS_futex, &leader, PRIVATE_WAIT, IDLE, &patience) == 0 ||
                              errno != ETIMEDOUT)) {
    }
    return leader == CALLED;
}

/* The team only grows, since libgomp would end the threads that a smaller region leaves out, and
 * ask for new ones later. One that has been too large for a while ends as a whole. A region of the
 * leader alone leaves the others asleep. */
static void *lead(void *unused) {
    int size = 1;
    double last_needed = seconds();
    pthread_detach(pthread_self());
    pthread_setname_np(pthread_self(), "fastact");
    do {
        leader = IDLE; /* before the work, so that a call that comes meanwhile is not lost */
        int helpers = wanted;
        while (size < helpers && add_recruit())
            size++;
        if (size < helpers) creatable = size + 1;
        if (size <= helpers) last_needed = seconds();
        run_region(helpers > 1 ? size : 1, help, enlist);
    } while (size < creatable && seconds() - last_needed < IDLE_SECONDS && wait_for_call());
    alive -= size;
    leader = ABSENT;
    return NULL;
}

static void ring(void) {
    pthread_t thread;
    int before = atomic_exchange(&leader, CALLED);
    if (before == IDLE) syscall(SYS_futex, &leader, PRIVATE_WAKE, 1);
    if (before != ABSENT || start_thread(&thread, lead, NULL)) return;
    leader = ABSENT;
    creatable = 1;
}

/* The limits are read before the team grows, and once a second, so that it also shrinks. */
void fa_team_wake(int helpers) {
    time_t now = (time_t)seconds();
    if (now != last_look || (helpers < creatable && alive < helpers)) {
        long present = alive, allowed = present + room_for(helpers - present, groups);
        creatable = allowed < helpers ? (int)fa_max(allowed, 0) + 1 : FA_MAX_THREADS;
        last_look = now;
    }
    wanted = helpers = (int)fa_min(helpers, creatable - 1);
    caller = (pid_t)syscall(SYS_gettid);
    callers_cpu = sched_getcpu();
    if (helpers) ring();
}

/* A helper that is running finishes within moments. One that is not needs this CPU. */
void fa_team_wait(int patience) {
    if (patience < 200)
        sched_yield();
    else
        usleep(20);
}

void fa_team_limit(fa_thread_limits *limits, bool within_affinity) {
    cpus allowed;
    if (within_affinity && sched_getaffinity(0, sizeof allowed, allowed) == 0)
        limits->affinity = (int)fa_min(CPU_COUNT_S(sizeof allowed, allowed), FA_MAX_THREADS);
    limits->runtime = run_region ? get_max_threads() : 1;
    limits->creatable = creatable;
}

static void after_fork(void) {
    leader = ABSENT;
    alive = recruits_waiting = 0;
    creatable = FA_MAX_THREADS;
    fa_forget_job();
}

/* Through the handle, as the symbol would bind to whichever libgomp came first, such as torch's. */
const char *fa_threads_start(const char *library, const char *cgroups) {
    const char *copy = strdup(cgroups);
    if (!copy) return "out of memory";
    groups = copy;
    if (run_region) return NULL;
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle || !(get_max_threads = dlsym(handle, "omp_get_max_threads")) ||
        !(run_region = dlsym(handle, "fastact_region")))
        return dlerror();
    pthread_atfork(NULL, NULL, after_fork);
    return NULL;
}

const char *fa_threads_runtime(void) { return run_region ? "OpenMP, in a private libgomp" : NULL; }
