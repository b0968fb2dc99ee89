/* The vector types, once an instruction set has said how many LANES it has. */
#pragma once

#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

#if FA_BITS == 32
typedef float real;
typedef uint32_t real_bits;
typedef int32_t real_mask;
#else
typedef double real;
typedef uint64_t real_bits;
typedef int64_t real_mask;
#endif

#define VECTOR_OF(type) type __attribute__((vector_size(LANES * sizeof(type))))
typedef VECTOR_OF(real) vec;
typedef VECTOR_OF(real_bits) bits;
typedef VECTOR_OF(real_mask) mask; /* what a comparison gives: all ones or all zeros */
typedef VECTOR_OF(uint16_t) bits16;

/* A vector in a user's array, which has no alignment to count on. */
typedef vec loose_vec __attribute__((aligned(1), may_alias));
typedef real loose_real __attribute__((aligned(1), may_alias));

enum {
    FRACTION_BITS = BY_PRECISION(23, 52),
    EXPONENT_BIAS = BY_PRECISION(127, 1023),
};

#define SIGN_BIT ((real_bits)1 << (FA_BITS - 1))
#define LARGEST BY_PRECISION(FLT_MAX, DBL_MAX)
#define SMALLEST_NORMAL BY_PRECISION(FLT_MIN, DBL_MIN)
#define LARGEST_SUBNORMAL (SMALLEST_NORMAL - BY_PRECISION(FLT_TRUE_MIN, DBL_TRUE_MIN))
#define INF ((real)__builtin_inf())
