/* The team of a build without threads: nobody. */
#include "team.h"

const char *fa_threads_start(const char *library, const char *cgroups) { return NULL; }
const char *fa_threads_runtime(void) { return NULL; }

void fa_team_limit(fa_thread_limits *limits, bool within_affinity) { limits->runtime = 1; }
void fa_team_wake(int helpers) {}
void fa_team_wait(int patience) {}
