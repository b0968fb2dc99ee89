/* OpenMP's parallel region, and what our copy of libgomp calls in place of the C library.
 *
 * libgomp reads the process's environment as it loads, and ends the process when it cannot have a
 * thread or memory. So the build renames those symbols in the copy, from NAME to fastact_NAME. It
 * renames GOMP_parallel too, or the pragma would bind to whichever libgomp came first. */
#include "region.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../fastact.h"

#define EXPORTED __attribute__((visibility("default")))
#define QUOTED_(text) #text
#define QUOTED(text) QUOTED_(text)

static fa_thread_giver *_Atomic giver;

EXPORTED fa_region fastact_region;

void fastact_region(int threads, void body(void *), fa_thread_giver *give) {
    giver = give;
#if defined(__clang__)
    /* This is what GCC makes of the pragma. Clang would make serial code of it, for libgomp. */
    void GOMP_parallel(void body(void *), void *data, unsigned threads, unsigned flags);
    GOMP_parallel(body, NULL, threads, 0);
#elif defined(_OPENMP)
#pragma omp parallel num_threads(threads)
    body(NULL);
#else
#error "without -fopenmp, the region would be serial"
#endif
}

/* ---- Settings: no spinning, and a count so high that only threadpoolctl can make it the limit */

static char *settings[] = {"OMP_WAIT_POLICY=passive", "OMP_NUM_THREADS=" QUOTED(FA_MAX_THREADS), 0};

EXPORTED char **fastact_environ = settings;

EXPORTED char *fastact_getenv(const char *name) {
    size_t length = strlen(name);
    for (char **each = settings; *each; each++)
        if (strncmp(*each, name, length) == 0 && (*each)[length] == '=') return *each + length + 1;
    return NULL;
}

EXPORTED char *fastact_secure_getenv(const char *name) { return fastact_getenv(name); }

/* ---- Threads and memory, which cannot fail */

EXPORTED int fastact_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                    void *routine(void *), void *argument) {
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes) pthread_attr_getdetachstate(attributes, &state);
    *thread = giver(routine, argument);
    if (state == PTHREAD_CREATE_DETACHED) pthread_detach(*thread);
    return 0;
}

/* No caller waits for a region to open, so its leader can wait for memory. An import cannot. */
#define PATIENTLY(allocation)                                                                      \
    void *memory;                                                                                  \
    while (!(memory = allocation) && size && giver)                                                \
        usleep(10000);                                                                             \
    return memory

EXPORTED void *fastact_malloc(size_t size) { PATIENTLY(malloc(size)); }
EXPORTED void *fastact_calloc(size_t count, size_t size) { PATIENTLY(calloc(count, size)); }
EXPORTED void *fastact_realloc(void *old, size_t size) { PATIENTLY(realloc(old, size)); }
EXPORTED void *fastact_memalign(size_t unit, size_t size) { PATIENTLY(memalign(unit, size)); }
EXPORTED void *fastact_aligned_alloc(size_t unit, size_t size) { PATIENTLY(memalign(unit, size)); }
