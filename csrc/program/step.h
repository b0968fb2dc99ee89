/* The steps of a program. Each takes the running value, a block of eight vectors, in registers, and
 * ends by jumping to the next. So a cheap step costs its arithmetic and little more. */
#pragma once

#include "../math/sum.h"

enum { BLOCK = 8 };

/* Where the blocks of some operand, constant or temporary are. A block is four pairs of vectors, at
 * 0, near, far and near + far, so that it can take in two or four short rows. */
typedef struct {
    char *data;
    ptrdiff_t stride, near, far;                 /* the first is from block to block */
    bool uniform;                                /* it holds one number throughout */
    enum { STORE, STREAM, ADD, ADD_UP } writing; /* the last adds a block's vectors into one */
} place;

/* Windows' own convention would pass the vectors through memory. */
#ifdef _WIN64
#define IN_REGISTERS __attribute__((sysv_abi))
#else
#define IN_REGISTERS
#endif

typedef struct step step;

/* Returns the step at which a chain of them broke off, or NULL at the program's end. The last
 * step's `target` is passed along, because stores whose address comes late hold up the next block's
 * loads. */
#define WORD_SIGNATURE(name)                                                                       \
    IN_REGISTERS const step *name(const step *s, const place *places, ptrdiff_t index,             \
                                  char *target, vec v0, vec v1, vec v2, vec v3, vec v4, vec v5,    \
                                  vec v6, vec v7)

typedef WORD_SIGNATURE(word);

struct step {
    word *run;
    uint32_t places[4];
};

#define RUNNING_VALUE {v0, v1, v2, v3, v4, v5, v6, v7}
#define NEXT_STEP(v)                                                                               \
    s[1].run(s + 1, places, index, target, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7])

/* GCC makes a jump of this call by itself. Clang must be told, or the stack grows with each step.
 */
#ifdef __clang__
#define GO_ON(v) __attribute__((musttail)) return NEXT_STEP(v)
#else
#define GO_ON(v) return NEXT_STEP(v)
#endif

typedef struct {
    char *pairs[BLOCK / 2];
} block;

INLINE block block_from(char *first, const place *p) {
    return (block){{first, first + p->near, first + p->far, first + p->far + p->near}};
}
INLINE block block_at(const place *p, ptrdiff_t index) {
    return block_from(p->data + index * p->stride, p);
}

/* It is volatile so that vectors are visited in order, which the CPU's prefetcher can follow. */
INLINE volatile loose_vec *vector_in(block b, int i) {
    return (volatile loose_vec *)b.pairs[i / 2] + i % 2;
}

INLINE void load_block(vec *v, block b) {
    UNROLLED(i, BLOCK)
        v[i] = *vector_in(b, i);
}

INLINE void save_block(const vec *v, const place *p) {
    UNROLLED(i, BLOCK)
        ((vec *)p->data)[i] = v[i];
}

INLINE void store_block(const vec *v, char *first, const place *p, ptrdiff_t index) {
    block b = block_from(first, p);
    if (__builtin_expect(p->writing == STORE, 1))
        UNROLLED(i, BLOCK)
            *vector_in(b, i) = v[i];
    else if (p->writing == ADD)
        UNROLLED(i, BLOCK)
            *vector_in(b, i) += v[i];
    else if (p->writing == ADD_UP)
        ((vec *)first)[(size_t)index % BLOCK] += sum_of(v, BLOCK);
    else
        UNROLLED(i, BLOCK)
            store_streaming((vec *)vector_in(b, i), v[i]);
}

/* From its operands in order. */
typedef vec word_formula(const vec *operands);

INLINE bool all_uniform(int arity, const step *s, const place *places) {
    bool uniform = true;
    UNROLLED(k, arity - 1)
        uniform &= places[s->places[k]].uniform;
    return uniform;
}

/* Applies a formula to the running value, which is its operand number `running`. Its code is there
 * for a `part` of the block, and goes round a loop. Uniform operands are read once, and so what it
 * works out from them is worked out once. */
INLINE void apply_in_parts(word_formula f, int arity, int running, const step *s,
                           const place *places, ptrdiff_t index, vec *v, bool uniform, int part) {
    block blocks[4];
    vec operands[5];
    UNROLLED(k, arity - 1) {
        blocks[k] = block_at(&places[s->places[k]], index);
        if (uniform) operands[k + (k >= running)] = *(const vec *)places[s->places[k]].data;
    }
#pragma GCC unroll 1
    for (int i = 0; i < BLOCK; i += part) {
        vec results[BLOCK];
        UNROLLED(j, part) {
            UNROLLED(k, (arity - 1) * !uniform)
                operands[k + (k >= running)] = *vector_in(blocks[k], j);
            operands[running] = v[j], results[j] = f(operands);
        }
        UNROLLED(j, BLOCK)
            v[j] = j + part < BLOCK ? v[(j + part) % BLOCK] : results[j % part];
        UNROLLED(k, arity - 1)
            UNROLLED(j, BLOCK / 2 - part / 2)
                blocks[k].pairs[j] = blocks[k].pairs[j + part / 2];
    }
}

/* The parts for each kind of formula: with uniform operands, and otherwise. */
#define SHORT_FORMULA BLOCK, BLOCK
#define LONG_FORMULA sizeof(vec) == 64 ? BLOCK : BLOCK / 2, 2
#define BRANCHING_FORMULA 2, 2

INLINE void apply(word_formula f, int arity, int running, const step *s, const place *places,
                  ptrdiff_t index, vec *v, int uniform_part, int part) {
    if (all_uniform(arity, s, places))
        apply_in_parts(f, arity, running, s, places, index, v, true, uniform_part);
    else
        apply_in_parts(f, arity, running, s, places, index, v, false, part);
}

/* Defines the word `name` with the running value as operand `running`. */
#define WORD(name, running, length, formula, arity)                                                \
    WORD_SIGNATURE(PER_TARGET(FA_PASTE(FA_PASTE(fa_word_, name), _##running))) {                   \
        vec v[BLOCK] = RUNNING_VALUE;                                                              \
        apply(formula, arity, running, s, places, index, v, length##_FORMULA);                     \
        GO_ON(v);                                                                                  \
    }
