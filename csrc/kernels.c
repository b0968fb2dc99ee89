/* Every kernel by name. The build writes kernel_list.h from the functions' declarations. */
#include <string.h>

#include "kernel_list.h"
#include "runtime/dispatch.h"
#include "simd/float_mode.h"

typedef bool entry_point(const fa_job *job);

struct fa_kernel {
    const char *name;
    entry_point *targets[FA_MOST_TARGETS];
};

#define DECLARE(symbol, name) FA_DECLARE_TARGETS(entry_point, symbol)
FA_KERNELS(DECLARE)

#define LIST(symbol, name) {name, FA_LIST_TARGETS(symbol)},
static const fa_kernel KERNELS[] = {FA_KERNELS(LIST)};

typedef bool short_entry(const void *x, void *out, ptrdiff_t length, const double *numbers);

struct fa_shortcut {
    const char *name;
    short_entry *targets[FA_MOST_TARGETS];
};

#define DECLARE_SHORT(symbol, name) FA_DECLARE_TARGETS(short_entry, symbol)
FA_SHORTCUTS(DECLARE_SHORT)
static const fa_shortcut SHORTCUTS[] = {FA_SHORTCUTS(LIST)};

bool fa_in_standard_mode(void) { return is_standard(read_mode()); }

const fa_shortcut *fa_find_shortcut(const char *kernel) {
    for (size_t i = 0; i < sizeof SHORTCUTS / sizeof *SHORTCUTS; i++)
        if (strcmp(SHORTCUTS[i].name, kernel) == 0) return &SHORTCUTS[i];
    return NULL;
}

bool fa_take_shortcut(const void *x, void *out, ptrdiff_t length, const double *numbers,
                      const fa_shortcut *shortcut, fa_dtype real) {
    return shortcut->targets[fa_target(real)](x, out, length, numbers);
}

const fa_kernel *fa_find_kernel(const char *name) {
    for (size_t i = 0; i < sizeof KERNELS / sizeof *KERNELS; i++)
        if (strcmp(KERNELS[i].name, name) == 0) return &KERNELS[i];
    return NULL;
}

bool fa_run(const fa_kernel *kernel, const fa_job *job) {
    return kernel->targets[fa_target(job->real)](job);
}
