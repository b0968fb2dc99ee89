/* Kernels need rounding to nearest, subnormals kept and no traps, whatever mode another library
 * left this thread in. The register is written only if it says otherwise. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

typedef unsigned float_mode;
enum { STANDARD_MODE = 0x1f80, STATUS_FLAGS = 0x3f };
static inline float_mode read_mode(void) { return _mm_getcsr(); }
static inline void write_mode(float_mode mode) { _mm_setcsr(mode); }

#elif defined(__aarch64__)
typedef uint64_t float_mode;
enum { STANDARD_MODE = 0, STATUS_FLAGS = 0 };
static inline float_mode read_mode(void) {
    float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static inline void write_mode(float_mode mode) { __asm__ volatile("msr fpcr, %0" ::"r"(mode)); }

#else
#include <fenv.h>

typedef int float_mode;
enum { STANDARD_MODE = FE_TONEAREST, STATUS_FLAGS = 0 };
static inline float_mode read_mode(void) { return fegetround(); }
static inline void write_mode(float_mode mode) { fesetround(mode); }
#endif

static inline bool is_standard(float_mode mode) { return (mode & ~STATUS_FLAGS) == STANDARD_MODE; }

static inline float_mode enter_standard_mode(void) {
    float_mode before = read_mode();
    if (!is_standard(before)) write_mode(STANDARD_MODE);
    return before;
}

static inline void leave_standard_mode(float_mode before) {
    if (!is_standard(before)) write_mode(before);
}
