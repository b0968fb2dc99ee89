/* Loads and stores that convert between the stored type and the one computed in. */
#pragma once

#include "../fastact.h"
#include "simd.h"

#define NATIVE BY_PRECISION(FA_FLOAT32, FA_FLOAT64)

INLINE bool is_native(fa_dtype dtype) { return FA_BITS == 64 || dtype == FA_FLOAT32; }
INLINE ptrdiff_t stored_size(fa_dtype dtype) { return is_native(dtype) ? sizeof(real) : 2; }

#if FA_BITS == 32
typedef bits16 loose_bits16 __attribute__((aligned(1), may_alias));

INLINE vec from_bfloat16(bits16 h) { return (vec)(widen(h) << 16); }

/* To nearest, ties to even. A NaN's payload could carry into its sign, so it is replaced. */
INLINE bits16 to_bfloat16(vec v) {
    bits b = (bits)v;
    bits rounded = b + 0x7fff + (b >> 16 & 1);
    return narrow((rounded | (bits)is_nan(v)) >> 16);
}
#endif

/* The dtype is tested once for all `count` vectors, so one loop serves every stored type. */
INLINE void load(vec *v, int count, const char *p, fa_dtype dtype) {
    if (__builtin_expect(is_native(dtype), 1)) {
        UNROLLED(i, count)
            v[i] = ((const loose_vec *)p)[i];
#if FA_BITS == 32
    } else if (dtype == FA_FLOAT16) {
        UNROLLED(i, count)
            v[i] = from_float16(((const loose_bits16 *)p)[i]);
    } else {
        UNROLLED(i, count)
            v[i] = from_bfloat16(((const loose_bits16 *)p)[i]);
#endif
    }
}

INLINE void store(char *p, const vec *v, int count, fa_dtype dtype) {
    if (__builtin_expect(is_native(dtype), 1)) {
        UNROLLED(i, count)
            ((loose_vec *)p)[i] = v[i];
#if FA_BITS == 32
    } else if (dtype == FA_FLOAT16) {
        UNROLLED(i, count)
            ((loose_bits16 *)p)[i] = to_float16(v[i]);
    } else {
        UNROLLED(i, count)
            ((loose_bits16 *)p)[i] = to_bfloat16(v[i]);
#endif
    }
}

/* An even number of bytes, up to a vector's, as two moves of a fixed size that overlap. */
INLINE void copy_few(char *to, const char *from, size_t size) {
    UNROLLED(i, 6) {
        size_t piece = sizeof(vec) >> i;
        if (piece >= 2 && size >= piece) {
            memcpy(to, from, piece);
            memcpy(to + size - piece, from + size - piece, piece);
            return;
        }
    }
}

/* The first `count` lanes, short of a whole vector. No other memory is touched. */
#ifndef HAS_MASKED_LOAD
INLINE vec load_first(const char *p, int count, vec fill) {
    UNROLLED(i, LANES - 1) {
        real lane = fill[i];
        if (i < count) memcpy(&lane, p + i * sizeof lane, sizeof lane);
        fill[i] = lane;
    }
    return fill;
}
#endif

#ifndef HAS_MASKED_STORE
INLINE void store_first(char *p, vec v, int count) {
    copy_few(p, (const char *)&v, count * sizeof(real));
}
#endif

/* The same for a count that may reach a whole vector, or go beyond. */
INLINE vec load_up_to(const char *p, ptrdiff_t count, vec fill) {
    if (count < LANES) return load_first(p, (int)count, fill);
    return *(const loose_vec *)p;
}

INLINE void store_up_to(char *p, vec v, ptrdiff_t count) {
    if (count < LANES)
        store_first(p, v, (int)count);
    else
        *(loose_vec *)p = v;
}

/* The same for any stored type. The other lanes are 0. */
static __attribute__((noinline, unused)) vec load_some(const char *p, ptrdiff_t count,
                                                       fa_dtype dtype) {
    vec v, padded = {0};
    if (count < LANES) {
        if (is_native(dtype)) return load_first(p, (int)count, padded);
        copy_few((char *)&padded, p, count * stored_size(dtype));
        p = (const char *)&padded;
    }
    load(&v, 1, p, dtype);
    return v;
}

static __attribute__((noinline, unused)) void store_some(char *p, vec v, ptrdiff_t count,
                                                         fa_dtype dtype) {
    vec padded;
    store(count < LANES ? (char *)&padded : p, &v, 1, dtype);
    if (count < LANES) copy_few(p, (const char *)&padded, count * stored_size(dtype));
}
