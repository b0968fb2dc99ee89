/* Adjacent elements from one type to another, each rounded once. */
#pragma once

#include "../simd/storage.h"
#include "layout.h"

#define LOOSE(type) __attribute__((aligned(1), may_alias)) type

/* Runs of a fixed length let the compiler use vectors. */
#define EACH_ELEMENT(to_type, from_type, value)                                                    \
    do {                                                                                           \
        typedef LOOSE(to_type) target;                                                             \
        typedef LOOSE(from_type) source;                                                           \
        ptrdiff_t i = 0;                                                                           \
        for (; i + 32 <= count; i += 32)                                                           \
            for (int j = 0; j < 32; j++) {                                                         \
                from_type x = ((const source *)from)[i + j];                                       \
                ((target *)to)[i + j] = value;                                                     \
            }                                                                                      \
        for (; i < count; i++) {                                                                   \
            from_type x = ((const source *)from)[i];                                               \
            ((target *)to)[i] = value;                                                             \
        }                                                                                          \
    } while (0)

#define FROM_ANY_TYPE(to_type, value)                                                              \
    switch (from_type) {                                                                           \
    case FA_FLOAT32: EACH_ELEMENT(to_type, float, value); break;                                   \
    case FA_FLOAT64: EACH_ELEMENT(to_type, double, value); break;                                  \
    case FA_INT8: EACH_ELEMENT(to_type, int8_t, value); break;                                     \
    case FA_UINT8: EACH_ELEMENT(to_type, uint8_t, value); break;                                   \
    case FA_INT16: EACH_ELEMENT(to_type, int16_t, value); break;                                   \
    case FA_UINT16: EACH_ELEMENT(to_type, uint16_t, value); break;                                 \
    case FA_INT32: EACH_ELEMENT(to_type, int32_t, value); break;                                   \
    case FA_UINT32: EACH_ELEMENT(to_type, uint32_t, value); break;                                 \
    case FA_INT64: EACH_ELEMENT(to_type, int64_t, value); break;                                   \
    case FA_UINT64: EACH_ELEMENT(to_type, uint64_t, value); break;                                 \
    default: EACH_ELEMENT(to_type, uint8_t, (uint8_t)(x | -x) >> 7); /* x != 0, with no branch */  \
    }

static __attribute__((noinline)) void cast(char *restrict to, fa_dtype to_type,
                                           const char *restrict from, fa_dtype from_type,
                                           ptrdiff_t count) {
    if (to_type == FA_FLOAT32) {
        FROM_ANY_TYPE(float, (float)x)
    } else if (to_type == FA_FLOAT64) {
        FROM_ANY_TYPE(double, (double)x)
    } else if (to_type == FA_BOOL) {
        FROM_ANY_TYPE(uint8_t, x != 0)
    } else if (from_type == FA_FLOAT32) {
        EACH_ELEMENT(long double, float, x);
    } else {
        EACH_ELEMENT(long double, double, x);
    }
}

/* Toward 0, with the last bit set if anything was lost, so that a second rounding does no harm. */
INLINE float rounded_to_odd(double x) {
    union {
        float value;
        uint32_t bits;
    } near = {(float)x};
    double size = __builtin_fabs(x), near_size = __builtin_fabs(near.value);
    near.bits = (near.bits - (near_size > size)) | (near_size != size);
    return near.value;
}

static void narrow_to_odd(char *restrict to, const char *restrict from, ptrdiff_t count) {
    EACH_ELEMENT(float, double, rounded_to_odd(x));
}

INLINE void recode(char *to, fa_dtype to_type, const char *from, fa_dtype from_type,
                   ptrdiff_t count) {
    ptrdiff_t i = 0, to_size = stored_size(to_type), from_size = stored_size(from_type);
    for (vec v[4]; i + 4 * LANES <= count; i += 4 * LANES) {
        load(v, 4, from + i * from_size, from_type);
        store(to + i * to_size, v, 4, to_type);
    }
    for (; i < count; i += LANES)
        store_some(to + i * to_size, load_some(from + i * from_size, count - i, from_type),
                   count - i, to_type);
}

/* One of the two types is float32 or float64, unless a mask is made from integers. */
static void convert(char *to, fa_dtype to_type, const char *from, fa_dtype from_type,
                    ptrdiff_t count) {
    if (!fa_is_half(to_type) && !fa_is_half(from_type)) {
        cast(to, to_type, from, from_type, count);
    } else if (to_type == FA_FLOAT32) {
        recode(to, FA_FLOAT32, from, from_type, count);
    } else if (from_type == FA_FLOAT32) {
        recode(to, to_type, from, FA_FLOAT32, count);
    } else {
        float singles[256];
        for (ptrdiff_t i = 0; i < count; i += 256) {
            ptrdiff_t piece = fa_min(count - i, 256);
            const char *source = from + i * fa_size_of(from_type);
            if (from_type == FA_FLOAT64)
                narrow_to_odd((char *)singles, source, piece);
            else
                convert((char *)singles, FA_FLOAT32, source, from_type, piece);
            convert(to + i * fa_size_of(to_type), to_type, (char *)singles, FA_FLOAT32, piece);
        }
    }
}
