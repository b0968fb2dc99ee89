/* Helper threads from the platform. The build picks one team_*.c. */
#pragma once

#include "../fastact.h"

/* Asks for fa_help to be called soon on `helpers` other threads, and does not wait. They may come
 * late, in other numbers, or never. Only one thread calls this at a time. */
void fa_team_wake(int helpers);

/* Lets other threads run. `patience` counts the calls made in this wait. */
void fa_team_wait(int patience);

/* Lowers those of the limits that the platform sets; the affinity only if asked. */
void fa_team_limit(fa_thread_limits *limits, bool within_affinity);

/* From threads.c: takes tasks from the open job, if there is one. */
void fa_help(void);

/* From threads.c: for a forked child, in which the other threads have vanished mid-job. */
void fa_forget_job(void);
