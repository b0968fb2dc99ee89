/* Helpers from the process's own thread pool. A second OpenMP runtime beside torch's may abort. */
#define WIN32_LEAN_AND_MEAN
#include <stdatomic.h>
#include <windows.h>

#include "team.h"

enum { MOST_GROUPS = 64, THREADS_IN_THE_POOL = 500 };

static PTP_WORK work;
static atomic_int on_their_way; /* counted, so that requests cannot pile up in a busy pool */

static void CALLBACK help(PTP_CALLBACK_INSTANCE instance, void *context, PTP_WORK unused) {
    on_their_way--;
    fa_help();
}

void fa_team_wake(int helpers) {
    for (int missing = helpers - on_their_way; missing > 0; missing--) {
        on_their_way++;
        SubmitThreadpoolWork(work);
    }
}

/* The shortest sleep is a tick of about 16 ms, so it is kept for a helper that has stalled. */
void fa_team_wait(int patience) {
    if (patience < 20000)
        SwitchToThread();
    else
        Sleep(1);
}

/* The masks cover one group of up to 64 CPUs. Before Windows 11 a process has that group alone, and
 * from then on it has them all, unless a mask leaves some out. */
static int usable_cpus(void) {
    HANDLE process = GetCurrentProcess();
    DWORD_PTR allowed, all;
    USHORT groups[MOST_GROUPS], count = MOST_GROUPS;
    if (GetProcessAffinityMask(process, &allowed, &all) && allowed != all)
        return __builtin_popcountll(allowed);
    if (!GetProcessGroupAffinity(process, &count, groups)) return FA_MAX_THREADS;
    int cpus = 0;
    for (int i = 0; i < count; i++)
        cpus += GetActiveProcessorCount(groups[i]);
    return cpus;
}

void fa_team_limit(fa_thread_limits *limits, bool within_affinity) {
    if (within_affinity) limits->affinity = usable_cpus();
    limits->creatable = 1 + THREADS_IN_THE_POOL;
    if (!work) limits->runtime = 1;
}

const char *fa_threads_start(const char *library, const char *cgroups) {
    if (!work) work = CreateThreadpoolWork(help, NULL, NULL);
    return work ? NULL : "the thread pool has no room for more work";
}

const char *fa_threads_runtime(void) { return "the Windows thread pool"; }
