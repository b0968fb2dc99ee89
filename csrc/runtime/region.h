/* The interface of a small library of its own, which alone is linked to our copy of libgomp. */
#pragma once

#include <pthread.h>

/* Starts `routine` on a thread that already exists, and gives that thread. */
typedef pthread_t fa_thread_giver(void *routine(void *), void *argument);

/* Runs `body` on a team that the calling thread leads. `give` supplies any members that it lacks.
 */
typedef void fa_region(int threads, void body(void *), fa_thread_giver *give);
