/* The vector vocabulary, for one instruction set (FA_ISA) and one precision (FA_BITS).
 *
 * Arithmetic, comparisons and bit operations are C's own operators on the compiler's vector types.
 * An instruction set's header has its LANES and REGISTERS, and adds what C cannot say:
 *
 *   vec_mul_add(a, b, c)      a b + c, rounded once if it HAS_FMA
 *   vec_max(a, b)             a > b ? a : b, and vec_min likewise: exactly so for NaN and zeros
 *   vec_sqrt(x)
 *   vec_where(m, a, b)        m ? a : b
 *   where_negative(s, a, b)   the same, by the sign bit of s
 *   any(m)
 *   look_up(table, i)         from 8 whole numbers, by the lowest 3 bits of i
 *   load_flags(p)             a mask from one byte a lane
 *   store_streaming(p, v)     an aligned store that bypasses the cache; end_streaming() orders them
 *   stream_in_pieces(p, v)    the same for an alignment of 16 bytes
 *   widen, narrow             between 16-bit and 32-bit lanes (float32 only)
 *   from_float16, to_float16  (float32 only)
 *
 * It may have store_kept(p, v, flags, size), which writes only the elements whose byte is not 0.
 * A few more words have plain definitions, here and in storage.h, unless it HAS_ better ones. */
#pragma once

#define FA_PASTE_(a, b) a##b
#define FA_PASTE(a, b) FA_PASTE_(a, b)
#define FA_QUOTE_(text) #text
#define FA_QUOTE(text) FA_QUOTE_(text)

#if FA_BITS == 32
#define BY_PRECISION(float32, float64) float32
#else
#define BY_PRECISION(float32, float64) float64
#endif

#include FA_QUOTE(FA_ISA.h)

/* This compilation's copy of a name: fa_rows -> fa_rows_avx2_32. */
#define PER_TARGET(name) FA_PASTE(FA_PASTE(name, FA_PASTE(_, FA_ISA)), FA_PASTE(_, FA_BITS))

/* A loop of a few turns, known when compiling, that leaves its vectors in registers. Told to
 * unroll, clang would do so before it knows the count. */
#ifdef __clang__
#define UNROLLED(i, count) for (int i = 0; i < (count); i++)
#else
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#endif

INLINE vec splat(real x) { return x - (vec){0}; }
INLINE vec as_it_is(vec x) { return x; }

/* These take numbers as well as vectors. Each of the last three keeps a NaN in x. */
#define VEC(x) _Generic((x), vec: as_it_is, default: splat)(x)
#define mul_add(a, b, c) vec_mul_add(VEC(a), VEC(b), VEC(c))
#define where(m, a, b) vec_where(m, VEC(a), VEC(b))
#define at_least(x, low) vec_max(VEC(low), x)
#define at_most(x, high) vec_min(VEC(high), x)
#define clip(x, low, high) at_most(at_least(x, low), high)

/* Stops a compiler from reading x again at each use, which is slow where it spans two cache lines.
 */
INLINE vec read_once(vec x) {
#ifdef __AVX__
    __asm__("" : "+v"(x));
#endif
    return x;
}

INLINE vec magnitude(vec x) { return (vec)((bits)x & ~SIGN_BIT); }
INLINE vec minus_magnitude(vec x) { return (vec)((bits)x | SIGN_BIT); }
INLINE vec times_sign(vec y, vec x) { return (vec)((bits)y ^ ((bits)x & SIGN_BIT)); }
INLINE vec or_zero(mask m, vec x) { return (vec)(m & (mask)x); }
INLINE vec nan_where(mask m, vec x) { return (vec)(m | (mask)x); }
INLINE mask is_nan(vec x) { return x != x; }

/* Choices that a CPU with mask registers folds into the instruction before, if told in one word:
 * x < y ? a : b; the same for <=; any(x < y); and a b, but 0 if either is. */
#define where_less(x, y, a, b) vec_where_less(VEC(x), VEC(y), VEC(a), VEC(b))
#ifndef HAS_MASK_REGISTERS
INLINE vec vec_where_less(vec x, vec y, vec a, vec b) { return vec_where(x < y, a, b); }
INLINE vec vec_where_less_equal(vec x, vec y, vec a, vec b) { return vec_where(x <= y, a, b); }
INLINE bool any_less(vec x, vec y) { return any(x < y); }
INLINE vec product_or_zero(vec a, vec b) { return or_zero((a != 0) & (b != 0), a * b); }
#endif

/* y, but 0 where x is subnormal. */
#ifndef HAS_IF_NORMAL
INLINE vec if_normal(vec x, vec y) { return or_zero((vec)((mask)x & (mask)splat(INF)) > 0, y); }
#endif

/* y, but NaN where x is: for a y that comparisons alone chose. */
#define keep_nan(x, y) nan_where(is_nan(x), VEC(y))

INLINE vec lane_numbers(void) {
    vec numbers = {0};
    UNROLLED(i, LANES)
        numbers[i] = (real)i;
    return numbers;
}

/* The lanes of a whose number lacks the bit d, with their partners' places taken by those of b; or,
 * where `upper` is d, the lanes that have it. */
#define FA_PICK_1(i, d, upper) ((i) & ~(d)) + (upper) + ((i) & (d) ? LANES : 0)
#define FA_PICK_2(i, ...) FA_PICK_1(i, __VA_ARGS__), FA_PICK_1((i) + 1, __VA_ARGS__)
#define FA_PICK_4(i, ...) FA_PICK_2(i, __VA_ARGS__), FA_PICK_2((i) + 2, __VA_ARGS__)
#define FA_PICK_8(i, ...) FA_PICK_4(i, __VA_ARGS__), FA_PICK_4((i) + 4, __VA_ARGS__)
#define FA_PICK_16(i, ...) FA_PICK_8(i, __VA_ARGS__), FA_PICK_8((i) + 8, __VA_ARGS__)
#define FA_PICK(a, b, d, upper)                                                                    \
    __builtin_shufflevector(a, b, FA_PASTE(FA_PICK_, LANES)(0, (d) % LANES, (upper) % LANES))

/* Halves the vectors by pairs, each pair into one. An odd one out pairs with itself. */
#define FA_FOLD_PAIRS(d)                                                                           \
    if (d < LANES) {                                                                               \
        UNROLLED(i, LANES / 2 / d) {                                                               \
            if (i && 2 * i >= count) break;                                                        \
            vec a = v[2 * i], b = 2 * i + 1 < count ? v[2 * i + 1] : a;                            \
            v[i] = combine(FA_PICK(a, b, d, 0), FA_PICK(a, b, d, d));                              \
        }                                                                                          \
        count = (count + 1) / 2;                                                                   \
    }

/* Lane i is all the lanes of v[i] combined, for up to LANES vectors, which are overwritten. The
 * other lanes repeat some of those. */
INLINE vec fold_each(vec *v, int count, vec combine(vec, vec)) {
    FA_FOLD_PAIRS(1);
    FA_FOLD_PAIRS(2);
    FA_FOLD_PAIRS(4);
    FA_FOLD_PAIRS(8);
    return v[0];
}

INLINE vec fold(vec v, vec combine(vec, vec)) { return fold_each(&v, 1, combine); }
