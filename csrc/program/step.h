/* The steps of a program. Each takes the running value, a block of eight vectors, in registers, and
 * ends by jumping to the next. So a cheap step costs its arithmetic and little more. */
#pragma once

#include "../simd/simd.h"
#include "program.h"

enum { BLOCK = FA_BLOCK, HALF_BYTES = BLOCK / 2 * sizeof(vec), MOST_PLACES = 4, VARIANTS = 8 };

/* Where an operand, a constant or a temporary has its blocks. */
typedef struct {
    char *data;
    int32_t stride; /* from block to block */
    int32_t gap;    /* from half to half, which may be two short rows */
} place;

/* Windows' own convention would pass the vectors through memory. */
#ifdef _WIN64
#define IN_REGISTERS __attribute__((sysv_abi))
#else
#define IN_REGISTERS
#endif

typedef struct step step;

/* Where a chain of steps broke off. */
typedef struct {
    const step *step;
    ptrdiff_t index;
} stopping_point;

/* It works on the block at `index`. */
#define WORD_SIGNATURE(name)                                                                       \
    IN_REGISTERS stopping_point name(const step *s, ptrdiff_t index, vec v0, vec v1, vec v2,       \
                                     vec v3, vec v4, vec v5, vec v6, vec v7)

typedef WORD_SIGNATURE(word);

/* Reading a pointer costs as much as reading a vector, so a step holds its places itself. */
struct step {
    word *run;
    place from, to; /* if they have data, it loads the running value first, and stores it after */
    place places[]; /* the next step follows these */
};

#define RUNNING_VALUE {v0, v1, v2, v3, v4, v5, v6, v7}
#define CALL(word, s, v) (word)(s, index, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7])

/* GCC makes a jump of this call by itself. Clang must be told, or the stack grows with each step.
 */
#ifdef __clang__
#define JUMP(...) __attribute__((musttail)) return CALL(__VA_ARGS__)
#else
#define JUMP(...) return CALL(__VA_ARGS__)
#endif

typedef struct {
    loose_vec *pairs[BLOCK / 2];
} addresses;

INLINE addresses addresses_of(const place *p, ptrdiff_t index) {
    char *first = p->data + index * p->stride;
    loose_vec *low = (loose_vec *)first, *high = (loose_vec *)(first + p->gap);
    return (addresses){{low, low + 2, high, high + 2}};
}

INLINE real number_at(const place *p, ptrdiff_t index) {
    return *(const real *)(p->data + index * p->stride);
}

INLINE loose_vec *vector_in(addresses a, int i) { return a.pairs[i / 2] + i % 2; }

/* The vectors are volatile so as to be visited in order, which the CPU's prefetcher can follow. */
#define BEGIN_STEP(v)                                                                              \
    vec v[BLOCK] = RUNNING_VALUE;                                                                  \
    if (s->from.data) {                                                                            \
        addresses source = addresses_of(&s->from, index);                                          \
        UNROLLED(i, BLOCK)                                                                         \
            v[i] = *(volatile loose_vec *)vector_in(source, i);                                    \
    }

#define END_STEP(v, place_count)                                                                   \
    const step *next = (const step *)(s->places + (place_count));                                  \
    if (s->to.data) {                                                                              \
        addresses target = addresses_of(&s->to, index);                                            \
        UNROLLED(i, BLOCK)                                                                         \
            *(volatile loose_vec *)vector_in(target, i) = v[i];                                    \
    }                                                                                              \
    JUMP(next->run, next, v)

/* From its operands in order. It leaves any second result after them. */
typedef vec word_formula(vec *operands);

typedef struct {
    word_formula *formula;
    int arity, running; /* the running value is that operand, and the others have places */
    bool gives_two;     /* the second result goes to the place after theirs */

    /* A quicker formula gives the same bits wherever the risk is not above the limit. */
    word_formula *quick, *risk;
    real limit;
} word_shape;

INLINE int place_count(word_shape w) { return w.arity - 1 + w.gives_two; }

/* A step's operands, but for the running one. A `uniform` one, by its bit, is a single number. It
 * is read once, and so what a formula works out from it is worked out once. */
typedef struct {
    unsigned uniform;
    addresses in_memory[MOST_PLACES];
    vec numbers[MOST_PLACES];
} others;

INLINE others others_of(word_shape w, unsigned uniform, const step *s, ptrdiff_t index) {
    others o = {uniform};
    UNROLLED(k, place_count(w)) {
        o.in_memory[k] = addresses_of(&s->places[k], index);
        if (uniform >> k & 1) o.numbers[k] = splat(number_at(&s->places[k], index));
    }
    return o;
}

/* A formula of vector i. */
INLINE vec evaluate_at(word_formula f, word_shape w, const others *o, const vec *v, int i) {
    vec operands[MOST_PLACES + 1];
    UNROLLED(k, w.arity - 1)
        operands[k + (k >= w.running)] =
            o->uniform >> k & 1 ? o->numbers[k] : (vec)*vector_in(o->in_memory[k], i);
    operands[w.running] = v[i];
    vec result = f(operands);
    if (w.gives_two) *vector_in(o->in_memory[w.arity - 1], i) = operands[w.arity];
    return result;
}

/* Its code is there for a part of the block, and goes round a loop. */
INLINE void apply_long(word_formula f, word_shape w, others o, vec *v, int part) {
#pragma GCC unroll 1
    for (int i = 0; i < BLOCK; i += part) {
        vec y[BLOCK];
        UNROLLED(j, part)
            y[j] = evaluate_at(f, w, &o, v, j);
        UNROLLED(j, BLOCK)
            v[j] = j + part < BLOCK ? v[(j + part) % BLOCK] : y[j % part];
        UNROLLED(k, place_count(w))
            UNROLLED(j, BLOCK / 2 - part / 2)
                o.in_memory[k].pairs[j] = o.in_memory[k].pairs[j + part / 2];
    }
}

INLINE bool is_risky(word_shape w, const others *o, const vec *v) {
    vec largest[2] = {0};
    UNROLLED(i, BLOCK)
        largest[i % 2] = vec_max(evaluate_at(w.risk, w, o, v, i), largest[i % 2]);
    return any_less(splat(w.limit), vec_max(largest[0], largest[1]));
}

/* The linker picks a word's step from this. A short word has one for each choice of uniform
 * operands, by their bits. A long one has a step for any, and a step for when all are uniform. */
typedef struct {
    word *by_uniform[VARIANTS], *any, *all_uniform;
} word_steps;

#define WORD_STEPS(name) const word_steps PER_TARGET(FA_PASTE(fa_word_, name))

// clang-format off
#define EACH_VARIANT(X, ...)                                                                       \
    X(0, __VA_ARGS__) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__)                        \
    X(4, __VA_ARGS__) X(5, __VA_ARGS__) X(6, __VA_ARGS__) X(7, __VA_ARGS__)
// clang-format on

#define SHORT_STEP(uniform, name, ...)                                                             \
    static inline WORD_SIGNATURE(FA_PASTE(name, _##uniform)) {                                     \
        const word_shape w = {__VA_ARGS__};                                                        \
        BEGIN_STEP(v)                                                                              \
        others o = others_of(w, uniform, s, index);                                                \
        UNROLLED(i, BLOCK)                                                                         \
            v[i] = evaluate_at(w.formula, w, &o, v, i);                                            \
        END_STEP(v, place_count(w));                                                               \
    }
#define IF_IT_FITS_IN(uniform, name, arity)                                                        \
    uniform >> (arity - 1) ? NULL : FA_PASTE(name, _##uniform),

/* After its name, each kind of word takes the fields of its shape. */
#define SHORT_WORD(name, formula, arity, ...)                                                      \
    EACH_VARIANT(SHORT_STEP, name, formula, arity, __VA_ARGS__)                                    \
    WORD_STEPS(name) = {{EACH_VARIANT(IF_IT_FITS_IN, name, arity)}};

/* The `careful` step is the one that a risky block is left to. */
#define LONG_STEP(name, is_careful, careful, uniform, part, ...)                                   \
    static inline WORD_SIGNATURE(name) {                                                           \
        const word_shape w = {__VA_ARGS__};                                                        \
        BEGIN_STEP(v)                                                                              \
        others o = others_of(w, uniform, s, index);                                                \
        bool quick = w.risk && !is_careful;                                                        \
        if (quick && __builtin_expect(is_risky(w, &o, v), 0)) JUMP(careful, s, v);                 \
        apply_long(quick ? w.quick : w.formula, w, o, v, part);                                    \
        END_STEP(v, place_count(w));                                                               \
    }

#define WORD_IN_PARTS(name, careful, part, formula, arity, ...)                                    \
    LONG_STEP(careful, true, careful, 0, 2, formula, arity, __VA_ARGS__)                           \
    LONG_STEP(FA_PASTE(name, _any), false, careful, 0, part > 2 ? part / 2 : 2, formula, arity,    \
              __VA_ARGS__)                                                                         \
    LONG_STEP(FA_PASTE(name, _all), false, careful, (1 << (arity - 1)) - 1, part, formula, arity,  \
              __VA_ARGS__)                                                                         \
    WORD_STEPS(name) = {.any = arity > 1 ? FA_PASTE(name, _any) : NULL, FA_PASTE(name, _all)};

#define LONG_WORD(name, ...)                                                                       \
    WORD_IN_PARTS(name, FA_PASTE(name, _careful), (sizeof(vec) == 64 ? BLOCK : BLOCK / 2),         \
                  __VA_ARGS__)
#define BRANCHING_WORD(name, ...) WORD_IN_PARTS(name, FA_PASTE(name, _careful), 2, __VA_ARGS__)
