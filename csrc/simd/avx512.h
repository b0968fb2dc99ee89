/* AVX-512: the F, DQ, BW and VL parts, which every CPU with it since Skylake has. */
#pragma once

#include <immintrin.h>

#define LANES BY_PRECISION(16, 8)
#define REGISTERS 32
#include "types.h"

#define AVX(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#define COMPARE(name) BY_PRECISION(_mm512_##name##_ps_mask, _mm512_##name##_pd_mask)
#define SIGNS(v) BY_PRECISION(_mm512_movepi32_mask, _mm512_movepi64_mask)((__m512i)(v))

#define HAS_FMA
INLINE vec vec_mul_add(vec a, vec b, vec c) { return AVX(fmadd)(a, b, c); }
INLINE vec vec_max(vec a, vec b) { return AVX(max)(a, b); }
INLINE vec vec_min(vec a, vec b) { return AVX(min)(a, b); }
INLINE vec vec_sqrt(vec x) { return AVX(sqrt)(x); }
INLINE vec where_negative(vec s, vec a, vec b) { return AVX(mask_blend)(SIGNS(s), b, a); }
INLINE vec vec_where(mask m, vec a, vec b) { return (vec)((m & (mask)a) | (~m & (mask)b)); }
INLINE bool any(mask m) { return SIGNS(m); }
INLINE bits look_up(const real_mask table[8], bits i) {
#if FA_BITS == 32
    __m512i twice = _mm512_broadcast_i32x8(_mm256_loadu_si256((const __m256i *)table));
    return (bits)_mm512_permutexvar_epi32((__m512i)i, twice);
#else
    return (bits)_mm512_permutexvar_epi64((__m512i)i, _mm512_loadu_si512(table));
#endif
}
INLINE void store_streaming(void *p, vec v) { AVX(stream)(p, v); }
INLINE void stream_in_pieces(void *p, vec v) {
    _mm_stream_ps(p, _mm512_castps512_ps128((__m512)v));
    _mm_stream_ps((float *)p + 4, _mm512_extractf32x4_ps((__m512)v, 1));
    _mm_stream_ps((float *)p + 8, _mm512_extractf32x4_ps((__m512)v, 2));
    _mm_stream_ps((float *)p + 12, _mm512_extractf32x4_ps((__m512)v, 3));
}
INLINE void end_streaming(void) { _mm_sfence(); }

#define HAS_MASK_REGISTERS
INLINE vec vec_where_less(vec x, vec y, vec a, vec b) {
    return AVX(mask_mov)(b, COMPARE(cmplt)(x, y), a);
}
INLINE vec vec_where_less_equal(vec x, vec y, vec a, vec b) {
    return AVX(mask_mov)(b, COMPARE(cmple)(x, y), a);
}
INLINE vec product_or_zero(vec a, vec b) {
    vec zero = {0};
    return AVX(maskz_mul)(COMPARE(mask_cmpneq)(COMPARE(cmpneq)(a, zero), b, zero), a, b);
}
INLINE bool any_less(vec x, vec y) {
    return BY_PRECISION(_mm512_cmplt_ps_mask, _mm512_cmplt_pd_mask)(x, y);
}
#define HAS_IF_NORMAL
INLINE vec if_normal(vec x, vec y) {
    __m512i b = (__m512i)x, exponent = (__m512i)AVX(set1)(INF);
    return AVX(maskz_mov)(BY_PRECISION(_mm512_test_epi32_mask, _mm512_test_epi64_mask)(b, exponent),
                          y);
}

#define HAS_SCALING
INLINE vec times_power_of_two(vec x, vec n) { return AVX(scalef)(x, n); }

#define HAS_MASKED_LOAD
INLINE vec load_first(const void *p, int count, vec fill) {
    return AVX(mask_loadu)(fill, (1u << count) - 1, p);
}
#define HAS_MASKED_STORE
INLINE void store_first(void *p, vec v, int count) { AVX(mask_storeu)(p, (1u << count) - 1, v); }

#define HAS_KEPT_STORE
INLINE void store_kept(void *p, vec v, const char *flags, int size) {
    __m256i bytes = _mm256_maskz_loadu_epi8((uint32_t)-1 >> (32 - 64 / size), flags);
    __mmask32 kept = _mm256_test_epi8_mask(bytes, bytes);
    if (size == 2) _mm512_mask_storeu_epi16(p, kept, (__m512i)v);
    if (size == 4) _mm512_mask_storeu_epi32(p, (__mmask16)kept, (__m512i)v);
    if (size == 8) _mm512_mask_storeu_epi64(p, (__mmask8)kept, (__m512i)v);
}

INLINE mask load_flags(const void *p) {
    __m128i bytes = {0};
    memcpy(&bytes, p, LANES);
    return (mask)BY_PRECISION(_mm512_cvtepu8_epi32, _mm512_cvtepu8_epi64)(bytes) > 0;
}

#if FA_BITS == 32
INLINE bits widen(bits16 h) { return (bits)_mm512_cvtepu16_epi32((__m256i)h); }
INLINE bits16 narrow(bits b) { return (bits16)_mm512_cvtepi32_epi16((__m512i)b); }
INLINE vec from_float16(bits16 h) { return _mm512_cvtph_ps((__m256i)h); }
INLINE bits16 to_float16(vec v) { return (bits16)_mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT); }
#endif
