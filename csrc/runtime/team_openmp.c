/* Helpers from a private copy of GNU OpenMP.
 *
 * The copy has a soname of its own and is called through its handle, not through pragmas: symbols
 * would bind to whichever libgomp was loaded first, such as torch's, whose workers spin.
 *
 * libgomp keeps a team for every thread that opens a parallel region, makes that thread wait for
 * all its workers, and cannot revive a team after a fork. So one thread of ours, the leader, opens
 * every region, and callers only ring for it. A forked child starts a new leader. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "team.h"

static void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
static int (*get_max_threads)(void);

static bool has_leader;
static sem_t doorbell;
static atomic_int wanted, creatable = FA_MAX_THREADS;
static _Atomic pid_t caller;

static void nap(long microseconds) { nanosleep(&(struct timespec){0, microseconds * 1000}, NULL); }

static void *wait_at(void *gate) {
    while (sem_wait(gate)) {
    }
    return NULL;
}

/* How many of `count` more threads libgomp can be asked for. It exits the process when it cannot
 * create one, so try first, and for twice as many, in case others want some meanwhile. */
static int room_for(int count) {
    static pthread_t trials[2 * FA_MAX_THREADS];
    sem_t gate;
    int created = 0;
    sem_init(&gate, 0, 0);
    while (created < 2 * count && !pthread_create(&trials[created], NULL, wait_at, &gate))
        created++;
    for (int i = 0; i < created; i++)
        sem_post(&gate);
    for (int i = 0; i < created; i++)
        pthread_join(trials[i], NULL);
    sem_destroy(&gate);
    nap(1000); /* the kernel goes on counting a thread for a moment after its join */
    return created / 2;
}

/* A helper moves to its caller's CPUs, or it would keep those of the very first caller for good. */
static void help(void *unused) {
    cpu_set_t mine, theirs;
    if (sched_getaffinity(0, sizeof mine, &mine) == 0 &&
        sched_getaffinity(caller, sizeof theirs, &theirs) == 0 && !CPU_EQUAL(&mine, &theirs))
        sched_setaffinity(0, sizeof theirs, &theirs);
    fa_help();
}

/* The team only grows: libgomp ends the threads that a smaller region leaves out. */
static void *lead(void *unused) {
    pthread_setname_np(pthread_self(), "fastact"); /* the team inherits it */
    for (int team = 1;;) {
        wait_at(&doorbell);
        while (sem_trywait(&doorbell) == 0) {
        }
        int helpers = wanted;
        if (helpers > team && team + 1 < creatable) {
            team += room_for(helpers - team);
            if (team < helpers) creatable = team + 1;
        }
        parallel(help, NULL, helpers == 1 ? 1 : team, 0);
    }
    return NULL;
}

/* Signals are for the program's own threads. The leader inherits a mask, and its team the same.
 * A blocked fault, as from a truncated memory map, would kill without running its handler. */
static bool start_leader(void) {
    sigset_t all, before;
    pthread_t leader;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSEGV);
    sem_init(&doorbell, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&leader, NULL, lead, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) pthread_detach(leader);
    return started;
}

void fa_team_wake(int helpers) {
    if (!has_leader) {
        creatable = FA_MAX_THREADS;
        has_leader = start_leader();
    }
    wanted = helpers;
    caller = (pid_t)syscall(SYS_gettid);
    if (has_leader)
        sem_post(&doorbell);
    else
        creatable = 1;
}

/* A helper that is running finishes within moments. One that is not needs this CPU. */
void fa_team_wait(int patience) {
    if (patience < 200)
        sched_yield();
    else
        nap(20);
}

void fa_team_limit(fa_thread_limits *limits, bool within_affinity) {
    cpu_set_t cpus;
    if (within_affinity && sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        limits->affinity = CPU_COUNT(&cpus);
    limits->runtime = parallel ? get_max_threads() : 1;
    limits->creatable = creatable;
}

static void after_fork(void) {
    has_leader = false;
    fa_forget_job();
}

/* libgomp reads its settings once, as it loads. It is shown an environment in which its workers
 * sleep when idle, nothing is pinned, and its own count is so high that only threadpoolctl can make
 * it the limit. The copy is never freed, as another thread's getenv may still be reading it. */
static void *load_passive(const char *library) {
    static char ceiling[32], **ours;
    char **theirs = environ;
    size_t count = 0, kept = 0;
    while (theirs && theirs[count])
        count++;
    if (!(ours = calloc(count + 3, sizeof *ours))) return NULL;
    for (size_t i = 0; i < count; i++)
        if (strncmp(theirs[i], "OMP_", 4) && strncmp(theirs[i], "GOMP_", 5))
            ours[kept++] = theirs[i];
    snprintf(ceiling, sizeof ceiling, "OMP_NUM_THREADS=%d", FA_MAX_THREADS);
    ours[kept++] = ceiling;
    ours[kept++] = "OMP_WAIT_POLICY=passive";

    environ = ours;
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    environ = theirs;
    return handle;
}

const char *fa_threads_start(const char *library) {
    if (parallel) return NULL;
    void *runtime = load_passive(library);
    if (!runtime) return dlerror();
    get_max_threads = dlsym(runtime, "omp_get_max_threads");
    parallel = dlsym(runtime, "GOMP_parallel");
    pthread_atfork(NULL, NULL, after_fork);
    return NULL;
}

const char *fa_threads_runtime(void) {
    return parallel ? "GNU OpenMP (libgomp), a private copy" : NULL;
}
