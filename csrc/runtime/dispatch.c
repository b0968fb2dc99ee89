/* Which compilation of the loops runs, and what the table says of each activation. */
#include <stdatomic.h>
#include <string.h>

#include "../loops/loops.h"

static bool has_baseline(void) { return true; }

#if defined(__x86_64__)
#include <cpuid.h>

/* Whether the CPU has all these features, and the operating system saves all these registers. */
static bool x86_has(unsigned leaf_1_ecx, unsigned leaf_7_ebx, unsigned registers) {
    unsigned a, b, c, d;
    leaf_1_ecx |= bit_OSXSAVE;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & leaf_1_ecx) != leaf_1_ecx) return false;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & leaf_7_ebx) != leaf_7_ebx) return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & registers) == registers;
}

enum { XMM_AND_YMM = 0x06, MASKS_AND_ZMM = 0xe0 };

static bool has_avx2(void) { return x86_has(bit_AVX | bit_FMA | bit_F16C, bit_AVX2, XMM_AND_YMM); }

static bool has_avx512(void) {
    unsigned parts = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
    return has_avx2() && x86_has(0, parts, MASKS_AND_ZMM);
}

#define ISAS(X) X(baseline) X(avx2) X(avx512)
#elif defined(__aarch64__)
static bool has_neon(void) { return true; }

#define ISAS(X) X(baseline) X(neon)
#else
#define ISAS(X) X(baseline)
#endif

#define DECLARE_TARGET(target)                                                                     \
    extern fa_kernel_table fa_kernels_##target;                                                    \
    fa_accumulator fa_accumulate_##target;                                                         \
    fa_row_runner fa_rows_##target;
#define DECLARE_ISA(isa) DECLARE_TARGET(isa##_32) DECLARE_TARGET(isa##_64)
ISAS(DECLARE_ISA)

#define LOOPS(target) {&fa_kernels_##target, fa_accumulate_##target, fa_rows_##target}
#define DESCRIBE_ISA(isa) {#isa, has_##isa, {LOOPS(isa##_32), LOOPS(isa##_64)}},
static const struct {
    const char *name;
    bool (*supported)(void);
    fa_loops loops[2];
} isas[] = {ISAS(DESCRIBE_ISA)};

static atomic_int current;

int fa_isa_count(void) { return sizeof isas / sizeof *isas; }
const char *fa_isa_name(int isa) { return isas[isa].name; }
bool fa_isa_supported(int isa) { return isas[isa].supported(); }
void fa_use_isa(int isa) { current = isa; }
int fa_current_isa(void) { return current; }

const fa_loops *fa_loops_for(fa_dtype dtype) { return &isas[current].loops[dtype == FA_FLOAT64]; }

bool fa_rows(fa_row_job *job) { return fa_loops_for(job->dtype)->rows(job); }

#define DESCRIBE_ACTIVATION(name, params, cost, ...) {#name, params, cost},
static const struct {
    const char *name;
    int params, cost;
} activations[] = {FA_ACTIVATIONS(DESCRIBE_ACTIVATION)};

int fa_find_activation(const char *name) {
    for (int i = 0; i < FA_ACTIVATION_COUNT; i++)
        if (strcmp(activations[i].name, name) == 0) return i;
    return -1;
}

int fa_parameter_count(int activation) { return activations[activation].params; }
int fa_cost(int activation) { return activations[activation].cost; }
