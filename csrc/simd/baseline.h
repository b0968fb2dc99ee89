/* What every CPU has: SSE2 on x86-64, and elsewhere whatever the compiler makes of plain C. */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define LANES BY_PRECISION(4, 2)
#define REGISTERS 16
#include "types.h"

#define EACH_LANE(type, value)                                                                     \
    ({                                                                                             \
        type lanes = {0};                                                                          \
        for (int i = 0; i < LANES; i++)                                                            \
            lanes[i] = (value);                                                                    \
        lanes;                                                                                     \
    })

INLINE vec vec_where(mask m, vec a, vec b) { return (vec)((m & (mask)a) | (~m & (mask)b)); }
INLINE vec where_negative(vec s, vec a, vec b) { return vec_where((mask)s >> (FA_BITS - 1), a, b); }
INLINE bits look_up(const real_mask table[8], bits index) {
    return EACH_LANE(bits, table[index[i] & 7]);
}
INLINE mask load_flags(const void *p) { return EACH_LANE(mask, ((const uint8_t *)p)[i] ? -1 : 0); }

#if defined(__FP_FAST_FMA) || defined(__ARM_FEATURE_FMA)
#define HAS_FMA
INLINE vec vec_mul_add(vec a, vec b, vec c) {
    return EACH_LANE(vec, BY_PRECISION(__builtin_fmaf, __builtin_fma)(a[i], b[i], c[i]));
}
#else
INLINE vec vec_mul_add(vec a, vec b, vec c) { return a * b + c; }
#endif

#ifdef __SSE2__
#define SSE(name) BY_PRECISION(_mm_##name##_ps, _mm_##name##_pd)
INLINE vec vec_max(vec a, vec b) { return SSE(max)(a, b); }
INLINE vec vec_min(vec a, vec b) { return SSE(min)(a, b); }
INLINE vec vec_sqrt(vec x) { return SSE(sqrt)(x); }
INLINE bool any(mask m) { return SSE(movemask)((vec)m); }
INLINE void store_streaming(void *p, vec v) { SSE(stream)(p, v); }
#define stream_in_pieces store_streaming
INLINE void end_streaming(void) { _mm_sfence(); }
#else
INLINE vec vec_max(vec a, vec b) { return vec_where(a > b, a, b); }
INLINE vec vec_min(vec a, vec b) { return vec_where(a < b, a, b); }
INLINE vec vec_sqrt(vec x) {
    return EACH_LANE(vec, BY_PRECISION(__builtin_sqrtf, __builtin_sqrt)(x[i]));
}
INLINE bool any(mask m) { return memcmp(&m, &(mask){0}, sizeof m) != 0; }
INLINE void store_streaming(void *p, vec v) { *(loose_vec *)p = v; }
#define stream_in_pieces store_streaming
INLINE void end_streaming(void) {}
#endif

#if FA_BITS == 32
INLINE bits widen(bits16 h) { return __builtin_convertvector(h, bits); }
INLINE bits16 narrow(bits b) { return __builtin_convertvector(b, bits16); }

/* A float16's bits, moved up by 13, are those of a float32 that is 2^112 times smaller. */
INLINE vec from_float16(bits16 h) {
    bits wide = widen(h);
    vec size = (vec)((wide & 0x7fff) << 13) * 0x1p112f;
    bits beyond_finite = (bits)(size >= 0x1p16f) & 0x7f800000;
    return (vec)((bits)size | beyond_finite | (wide >> 15 << 31));
}

/* Adding 2^13 times the leading power of two rounds away the 13 bits that do not fit. */
INLINE bits16 to_float16(vec v) {
    vec size = vec_min((vec)((bits)v & ~SIGN_BIT), (vec){0} + 0x1p16f);
    vec rounder = vec_max((vec)((bits)size & 0x7f800000), (vec){0} + 0x1p-14f) * 0x1p13f;
    bits rounded = (bits)((size + rounder - rounder) * 0x1p-112f) >> 13;
    return narrow(rounded | ((bits)(v != v) & 0x200) | ((bits)v >> 31 << 15));
}
#endif
