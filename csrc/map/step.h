/* The steps of a program. Each takes the running value, a block of eight vectors, in registers, and
 * ends by jumping to the next. So a cheap step costs its arithmetic and little more. */
#pragma once

#include "../simd/simd.h"

enum { BLOCK = 8 };

/* Where a block of some operand, constant or temporary is. */
typedef struct {
    char *data;
    ptrdiff_t moves; /* all ones if it runs along the row, else 0 */
    bool uniform;    /* it holds one number throughout */
    bool streams;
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
    IN_REGISTERS const step *name(const step *s, const place *places, ptrdiff_t offset,            \
                                  char *target, vec v0, vec v1, vec v2, vec v3, vec v4, vec v5,    \
                                  vec v6, vec v7)

typedef WORD_SIGNATURE(word);

struct step {
    word *run;
    uint32_t places[4];
};

#define RUNNING_VALUE {v0, v1, v2, v3, v4, v5, v6, v7}
#define GO_ON(v)                                                                                   \
    s[1].run(s + 1, places, offset, target, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7])

/* It is volatile so that its vectors are visited in order, which the CPU's prefetcher can follow.
 */
typedef volatile loose_vec block_vec;

INLINE block_vec *block_at(const place *p, ptrdiff_t offset) {
    return (block_vec *)(p->data + (offset & p->moves));
}

INLINE void load_block(vec *v, const block_vec *block) {
    UNROLLED(i, BLOCK)
        v[i] = block[i];
}

INLINE void store_block(const vec *v, block_vec *block, bool streams) {
    if (__builtin_expect(streams, 0))
        UNROLLED(i, BLOCK)
            store_streaming((vec *)block + i, v[i]);
    else
        UNROLLED(i, BLOCK)
            block[i] = v[i];
}

/* From its operands in order. */
typedef vec word_formula(const vec *operands);

/* Finds a step's other operands, and reads the first vector of each. True if they are all uniform.
 */
INLINE bool find_operands(const block_vec **blocks, vec *operands, int arity, int running,
                          const step *s, const place *places, ptrdiff_t offset) {
    bool uniform = true;
    UNROLLED(k, arity - 1) {
        blocks[k] = block_at(&places[s->places[k]], offset);
        operands[k + (k >= running)] = blocks[k][0];
        uniform &= places[s->places[k]].uniform;
    }
    return uniform;
}

/* Applies a formula to the running value, which is its operand number `running`. */
INLINE void apply(word_formula f, int arity, int running, const step *s, const place *places,
                  ptrdiff_t offset, vec *v) {
    const block_vec *blocks[4];
    vec operands[5];
    if (find_operands(blocks, operands, arity, running, s, places, offset)) {
        UNROLLED(i, BLOCK)
            operands[running] = v[i], v[i] = f(operands);
        return;
    }
    UNROLLED(i, BLOCK) {
        UNROLLED(k, (arity - 1) * (i > 0))
            operands[k + (k >= running)] = blocks[k][i];
        operands[running] = v[i], v[i] = f(operands);
    }
}

/* The same for a long formula. To keep the code short, it goes round a loop, a `part` of the block
 * at a time. What it works out from uniform parameters, it works out once. */
INLINE void apply_in_parts(word_formula f, int arity, int running, const block_vec **blocks,
                           vec *operands, vec *v, int part) {
#pragma GCC unroll 1
    for (int i = 0; i < BLOCK; i += part) {
        vec results[BLOCK];
        UNROLLED(j, part) {
            UNROLLED(k, (arity - 1) * (blocks != NULL))
                operands[k + (k >= running)] = blocks[k][i + j];
            operands[running] = v[j], results[j] = f(operands);
        }
        UNROLLED(j, BLOCK)
            v[j] = j + part < BLOCK ? v[(j + part) % BLOCK] : results[j % part];
    }
}

INLINE void apply_long(word_formula f, int arity, int running, const step *s, const place *places,
                       ptrdiff_t offset, vec *v) {
    const block_vec *blocks[4];
    vec operands[5];
    if (find_operands(blocks, operands, arity, running, s, places, offset))
        apply_in_parts(f, arity, running, NULL, operands, v, sizeof(vec) == 64 ? BLOCK : BLOCK / 2);
    else
        apply_in_parts(f, arity, running, blocks, operands, v, 2);
}

/* Defines the word `name` with the running value as operand `running`. */
#define WORD(name, running, applier, formula, arity)                                               \
    WORD_SIGNATURE(PER_TARGET(FA_PASTE(FA_PASTE(fa_word_, name), _##running))) {                   \
        vec v[BLOCK] = RUNNING_VALUE;                                                              \
        applier(formula, arity, running, s, places, offset, v);                                    \
        return GO_ON(v);                                                                           \
    }
