/* AVX2, with FMA and F16C. */
#pragma once

#include <immintrin.h>

#define LANES BY_PRECISION(8, 4)
#define REGISTERS 16
#include "types.h"

#define AVX(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)

#define HAS_FMA
INLINE vec vec_mul_add(vec a, vec b, vec c) { return AVX(fmadd)(a, b, c); }
INLINE vec vec_max(vec a, vec b) { return AVX(max)(a, b); }
INLINE vec vec_min(vec a, vec b) { return AVX(min)(a, b); }
INLINE vec vec_sqrt(vec x) { return AVX(sqrt)(x); }
INLINE vec where_negative(vec s, vec a, vec b) { return AVX(blendv)(b, a, s); }
INLINE vec vec_where(mask m, vec a, vec b) { return where_negative((vec)m, a, b); }
INLINE bool any(mask m) { return AVX(movemask)((vec)m); }
INLINE void store_streaming(void *p, vec v) { AVX(stream)(p, v); }
INLINE void stream_in_pieces(void *p, vec v) {
    _mm_stream_ps(p, _mm256_castps256_ps128((__m256)v));
    _mm_stream_ps((float *)p + 4, _mm256_extractf128_ps((__m256)v, 1));
}
INLINE void end_streaming(void) { _mm_sfence(); }

/* The permutation moves 32 bits, so a wider entry comes in halves. */
INLINE bits look_up(const real_mask table[8], bits i) {
    typedef uint32_t __attribute__((vector_size(32))) words;
#define TABLE_FROM_BIT(shift)                                                                      \
    (__m256i)(words) {                                                                             \
        table[0] >> shift, table[1] >> shift, table[2] >> shift, table[3] >> shift,                \
            table[4] >> shift, table[5] >> shift, table[6] >> shift, table[7] >> shift             \
    }
#if FA_BITS == 32
    return (bits)_mm256_permutevar8x32_epi32(TABLE_FROM_BIT(0), (__m256i)i);
#else
    __m256i twice = _mm256_shuffle_epi32((__m256i)i, 0xa0);
    return (bits)_mm256_blend_epi32(_mm256_permutevar8x32_epi32(TABLE_FROM_BIT(0), twice),
                                    _mm256_permutevar8x32_epi32(TABLE_FROM_BIT(32), twice), 0xaa);
#endif
}

#if FA_BITS == 32
#define HAS_IF_NORMAL
INLINE vec if_normal(vec x, vec y) {
    return (vec)_mm256_sign_epi32((__m256i)y, (__m256i)((bits)x & (bits)AVX(set1)(INF)));
}
#endif

/* The masked store is left unused: AMD's cores run it from microcode. */
#define HAS_MASKED_LOAD
INLINE vec load_first(const void *p, int count, vec fill) {
    mask wanted = BY_PRECISION(((mask){0, 1, 2, 3, 4, 5, 6, 7}), ((mask){0, 1, 2, 3})) < count;
    return vec_where(wanted, AVX(maskload)(p, (__m256i)wanted), fill);
}

INLINE mask load_flags(const void *p) {
    int64_t bytes = 0;
    memcpy(&bytes, p, LANES);
    return (mask)BY_PRECISION(_mm256_cvtepu8_epi32, _mm256_cvtepu8_epi64)((__m128i){bytes}) > 0;
}

#if FA_BITS == 32
INLINE bits widen(bits16 h) { return (bits)_mm256_cvtepu16_epi32((__m128i)h); }
INLINE bits16 narrow(bits b) {
    __m256i v = (__m256i)b;
    return (bits16)_mm_packus_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));
}
INLINE vec from_float16(bits16 h) { return _mm256_cvtph_ps((__m128i)h); }
INLINE bits16 to_float16(vec v) { return (bits16)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT); }
#endif
