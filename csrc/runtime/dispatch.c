#include "dispatch.h"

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

/* macOS turns its registers on for a thread at their first use, and before 12.2 a signal could
 * corrupt the masks. */
static bool has_avx512(void) {
#ifdef __APPLE__
    return false;
#endif
    unsigned parts = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
    return has_avx2() && x86_has(0, parts, MASKS_AND_ZMM);
}

#elif defined(__aarch64__)
static bool has_neon(void) { return true; }
#endif

#define SLOWNESS_baseline 4
#define SLOWNESS_neon 3
#define SLOWNESS_avx2 1.6f
#define SLOWNESS_avx512 1

#define DESCRIBE(isa, ...) {#isa, has_##isa, SLOWNESS_##isa},
static const struct {
    const char *name;
    bool (*supported)(void);
    float slowness;
} isas[] = {FA_ISAS(DESCRIBE, )};

_Atomic int fa_isa;
_Atomic float fa_slowness = SLOWNESS_baseline;

int fa_isa_count(void) { return sizeof isas / sizeof *isas; }
const char *fa_isa_name(int isa) { return isas[isa].name; }
bool fa_isa_supported(int isa) { return isas[isa].supported(); }
void fa_use_isa(int isa) {
    fa_slowness = isas[isa].slowness;
    fa_isa = isa;
}
int fa_current_isa(void) { return fa_isa; }
