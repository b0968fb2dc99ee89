/* Every kernel by name. The build writes kernel_list.h from the functions' declarations. */
#include <string.h>

#include "kernel_list.h"
#include "runtime/dispatch.h"

typedef bool entry_point(const fa_job *job);

struct fa_kernel {
    const char *name;
    entry_point *targets[FA_MOST_TARGETS];
};

#define DECLARE(symbol, name) FA_DECLARE_TARGETS(entry_point, symbol)
FA_KERNELS(DECLARE)

#define LIST(symbol, name) {name, FA_LIST_TARGETS(symbol)},
static const fa_kernel KERNELS[] = {FA_KERNELS(LIST)};

const fa_kernel *fa_find_kernel(const char *name) {
    for (size_t i = 0; i < sizeof KERNELS / sizeof *KERNELS; i++)
        if (strcmp(KERNELS[i].name, name) == 0) return &KERNELS[i];
    return NULL;
}

bool fa_run(const fa_kernel *kernel, const fa_job *job) {
    return kernel->targets[fa_target(job->real)](job);
}
