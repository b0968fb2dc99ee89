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

/* Returns the step at which a chain of them broke off, or NULL at the program's end. */
#define WORD_SIGNATURE(name)                                                                       \
    IN_REGISTERS const step *name(const step *s, const place *places, ptrdiff_t offset, vec v0,    \
                                  vec v1, vec v2, vec v3, vec v4, vec v5, vec v6, vec v7)

typedef WORD_SIGNATURE(word);

struct step {
    word *run;
    uint32_t places[4];
};

#define RUNNING_VALUE {v0, v1, v2, v3, v4, v5, v6, v7}
#define GO_ON(v) s[1].run(s + 1, places, offset, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7])

INLINE loose_vec *block_at(const place *p, ptrdiff_t offset) {
    return (loose_vec *)(p->data + (offset & p->moves));
}

/* From its operands in order. */
typedef vec word_formula(const vec *operands);

/* Applies a formula to the running value, which is its operand number `running`. */
INLINE void apply(word_formula f, int arity, int running, const step *s, const place *places,
                  ptrdiff_t offset, vec *v) {
    const loose_vec *blocks[4];
    UNROLLED(k, arity - 1)
        blocks[k] = block_at(&places[s->places[k]], offset);
    UNROLLED(i, BLOCK) {
        vec operands[5];
        UNROLLED(k, arity - 1)
            operands[k + (k >= running)] = blocks[k][i];
        operands[running] = v[i];
        v[i] = f(operands);
    }
}

/* The same for a long formula, whose code is there for half a block and runs twice. What it works
 * out from parameters that are uniform, it works out once. */
INLINE void apply_by_halves(word_formula f, int arity, int running, const step *s,
                            const place *places, ptrdiff_t offset, vec *v) {
    const loose_vec *blocks[4];
    vec operands[5];
    bool uniform = true;
    UNROLLED(k, arity - 1) {
        blocks[k] = block_at(&places[s->places[k]], offset);
        operands[k + (k >= running)] = blocks[k][0];
        uniform &= places[s->places[k]].uniform;
    }
    if (uniform) {
#pragma GCC unroll 1
        for (int half = 0; half < 2; half++)
            UNROLLED(i, BLOCK / 2) {
                operands[running] = v[i];
                v[i] = v[i + BLOCK / 2], v[i + BLOCK / 2] = f(operands);
            }
        return;
    }
#pragma GCC unroll 1
    for (int i = 0; i < BLOCK; i += 2) {
        vec results[2];
        UNROLLED(j, 2) {
            UNROLLED(k, arity - 1)
                operands[k + (k >= running)] = blocks[k][i + j];
            operands[running] = v[j];
            results[j] = f(operands);
        }
        UNROLLED(j, BLOCK - 2)
            v[j] = v[j + 2];
        v[BLOCK - 2] = results[0], v[BLOCK - 1] = results[1];
    }
}

/* Defines the word `name` with the running value as operand `running`. */
#define WORD(name, running, applier, formula, arity)                                               \
    WORD_SIGNATURE(PER_TARGET(FA_PASTE(FA_PASTE(fa_word_, name), _##running))) {                   \
        vec v[BLOCK] = RUNNING_VALUE;                                                              \
        applier(formula, arity, running, s, places, offset, v);                                    \
        return GO_ON(v);                                                                           \
    }
