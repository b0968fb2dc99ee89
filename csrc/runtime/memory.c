/* Keeps freed results' memory for the next ones. The C library would hand it back to the system,
 * and faulting its pages in again takes ten times as long as most kernels. */
#include "memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../fastact.h"

enum { MOST_BLOCKS = 32, ALIGNMENT = 64 };

/* It lies just before the memory that it describes. */
typedef struct {
    void *start;
    size_t capacity;
    bool was_used;
} block;

enum { OVERHEAD = sizeof(block) + ALIGNMENT };

static fa_allocator source;
static size_t limit;
static block *kept[MOST_BLOCKS]; /* the oldest first */
static int count;
static _Atomic size_t held;

/* Nobody waits for it, so neither a fork nor a stopped thread can hang a call. */
static atomic_flag busy = ATOMIC_FLAG_INIT;
static bool try_lock(void) { return !atomic_flag_test_and_set(&busy); }
static void unlock(void) { atomic_flag_clear(&busy); }

static block *block_of(const void *memory) { return (block *)memory - 1; }
static void give_back(block *b) { source.free(source.context, b->start, b->capacity + OVERHEAD); }

static block *remove_at(int k) {
    block *b = kept[k];
    memmove(kept + k, kept + k + 1, (--count - k) * sizeof *kept);
    held -= b->capacity;
    return b;
}

/* The newest is the likeliest to be in the CPU's cache. At most a fifth of it goes to waste. */
static block *take(size_t size) {
    block *found = NULL;
    if (!try_lock()) return NULL;
    for (int k = count - 1; k >= 0 && !found; k--)
        if (size <= kept[k]->capacity && kept[k]->capacity - size <= size / 4) found = remove_at(k);
    unlock();
    return found;
}

/* Gives back the oldest until at most so much is held. Then keeps `newest`, if there is one. */
static bool trim(size_t bytes, int blocks, block *newest) {
    block *dropped[MOST_BLOCKS];
    int n = 0;
    if (!try_lock()) return false;
    while (held > bytes || count > blocks)
        dropped[n++] = remove_at(0);
    if (newest) kept[count++] = newest, held += newest->capacity;
    unlock();
    while (n)
        give_back(dropped[--n]);
    return true;
}

void fa_results_start(fa_allocator allocator, size_t most) { source = allocator, limit = most; }
size_t fa_results_held(void) { return held; }
void fa_results_release(void) { trim(0, 0, NULL); }
bool fa_result_was_used(const void *memory) { return block_of(memory)->was_used; }

void *fa_allocate(size_t size) {
    void *memory = malloc(size);
    return memory ? memory : (fa_results_release(), malloc(size));
}

void *fa_allocate_zeros(size_t size) {
    void *memory = calloc(1, size);
    return memory ? memory : (fa_results_release(), calloc(1, size));
}

void *fa_result_allocate(void *unused, size_t size) {
    block *b = take(size);
    if (b) return b->was_used = true, b + 1;
    if (size > PTRDIFF_MAX) return NULL;
    char *start = source.allocate(source.context, size + OVERHEAD);
    if (!start) fa_results_release(), start = source.allocate(source.context, size + OVERHEAD);
    if (!start) return NULL;
    b = block_of((void *)((uintptr_t)(start + OVERHEAD) & -(uintptr_t)ALIGNMENT));
    *b = (block){start, size};
    return b + 1;
}

void fa_result_free(void *unused, void *memory, size_t size) {
    if (!memory) return;
    block *b = block_of(memory);
    bool fits = FA_LEAST_KEPT <= b->capacity && b->capacity <= limit;
    if (!(fits && trim(limit - b->capacity, MOST_BLOCKS - 1, b))) give_back(b);
}

void *fa_result_allocate_zeros(void *unused, size_t length, size_t size) {
    if (__builtin_mul_overflow(length, size, &size)) return NULL;
    void *memory = fa_result_allocate(NULL, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *fa_result_resize(void *unused, void *memory, size_t size) {
    void *moved = fa_result_allocate(NULL, size);
    if (!moved || !memory) return moved;
    size_t capacity = block_of(memory)->capacity;
    memcpy(moved, memory, size < capacity ? size : capacity);
    fa_result_free(NULL, memory, capacity);
    return moved;
}
