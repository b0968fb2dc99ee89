/* Which compilation of a function runs. A target is an instruction set and a precision. */
#pragma once

#include "../fastact.h"

#if defined(__x86_64__)
#define FA_ISAS(X, ...) X(baseline, __VA_ARGS__) X(avx2, __VA_ARGS__) X(avx512, __VA_ARGS__)
#elif defined(__aarch64__)
#define FA_ISAS(X, ...) X(baseline, __VA_ARGS__) X(neon, __VA_ARGS__)
#else
#define FA_ISAS(X, ...) X(baseline, __VA_ARGS__)
#endif

/* Hidden, so that a compilation that is missing fails the link. */
#define FA_DECLARE_ISA(isa, type, name)                                                            \
    __attribute__((visibility("hidden"))) type name##_##isa##_32, name##_##isa##_64;
#define FA_LIST_ISA(isa, name) name##_##isa##_32, name##_##isa##_64,

#define FA_DECLARE_TARGETS(type, name) FA_ISAS(FA_DECLARE_ISA, type, name)
#define FA_LIST_TARGETS(name) {FA_ISAS(FA_LIST_ISA, name)}

/* In a file that is compiled for each target, the float64 compilation's copy of a name. */
#define IN_FLOAT64(name) FA_PASTE(FA_PASTE(name, FA_PASTE(_, FA_ISA)), _64)

enum { FA_MOST_TARGETS = 6 };

extern _Atomic int fa_isa;
extern _Atomic float fa_slowness; /* its kernels' times over those with AVX-512, roughly */

/* The place in such a list of the target that computes in this type. */
static inline int fa_target(fa_dtype real) { return 2 * fa_isa + (real == FA_FLOAT64); }
