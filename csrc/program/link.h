/* Turns a part of a program into the steps that one thread runs, on one kind of tile. */
#pragma once

#include "../math/sum.h"
#include "../runtime/roles.h"
#include "step.h"
#include "word_list.h"

enum {
    BLOCK_BYTES = 2 * HALF_BYTES,
    LONGEST_CHAIN = 32, /* of steps, should a compiler make calls of their jumps */
};

/* In place of a sum's gap: one of its vectors takes a block's total; or it takes nothing. */
enum { ALL_IN_ONE = -1, DISCARDED = -2 };

#define DECLARE(name, ...)                                                                         \
    __attribute__((visibility("hidden"))) extern const word_steps PER_TARGET(fa_word_##name);
#define LIST(name, ...) &PER_TARGET(fa_word_##name),
FA_WORDS(DECLARE)
static const word_steps *const WORDS[] = {[FA_MOVES] = FA_WORDS(LIST)};

/* ---- The steps that compute nothing ---- */

static WORD_SIGNATURE(move) {
    BEGIN_STEP(v)
    END_STEP(v, 0);
}

static WORD_SIGNATURE(add_to_sum) {
    BEGIN_STEP(v)
    addresses sum = addresses_of(s->places, index);
    if (s->places->gap == ALL_IN_ONE)
        sum.pairs[0][(size_t)index % BLOCK] += sum_of(v, BLOCK);
    else if (s->places->gap != DISCARDED)
        UNROLLED(i, BLOCK)
            *vector_in(sum, i) += v[i];
    END_STEP(v, 1);
}

static WORD_SIGNATURE(stream) {
    BEGIN_STEP(v)
    addresses target = addresses_of(s->places, index);
    UNROLLED(i, BLOCK)
        store_streaming((vec *)vector_in(target, i), v[i]);
    END_STEP(v, 1);
}

/* Its second place has the distance ahead, for a stride. */
static WORD_SIGNATURE(prefetch) {
    vec v[BLOCK] = RUNNING_VALUE;
    addresses now = addresses_of(s->places, index);
    UNROLLED(line, BLOCK_BYTES / 64)
        __builtin_prefetch((char *)vector_in(now, line * 64 / sizeof(vec)) + s->places[1].stride);
    END_STEP(v, 2);
}

static WORD_SIGNATURE(check) {
    BEGIN_STEP(v)
    vec total = sum_of(v, BLOCK);
    if (__builtin_expect(any_less(splat(LARGEST), vec_min(magnitude(total), splat(INF))), 0))
        return (position){s, index};
    END_STEP(v, 0);
}

static WORD_SIGNATURE(pause_chain) { return (position){s, index}; }

/* The last step goes on to the first, for the blocks before its end. */
typedef struct {
    word *run;
    const step *first;
    ptrdiff_t end;
} last_step;

static WORD_SIGNATURE(next_block) {
    const last_step *last = (const last_step *)s;
    vec v[BLOCK] = RUNNING_VALUE;
    if (++index >= last->end) return (position){s, index};
    JUMP(last->first->run, last->first, v);
}

/* ---- Linking ---- */

/* A place that follows an operand from row to row. */
typedef struct {
    place *in_step;
    ptrdiff_t operand;
} reference;

typedef struct {
    last_step *last;
    int blocks_a_chain;
    reference *references, *end;
} linked;

/* What the linker needs to know. Each mask has a bit for each operand. */
typedef struct {
    const fa_program *program;
    uint64_t uniform, adding, streamed;
    const int32_t *ahead;
    char *own_blocks;  /* of the operands, then of the temporaries, and one that joins chains */
    char *half_blocks; /* of the constants */
} bindings;

INLINE char *own_block(const bindings *b, ptrdiff_t k) { return b->own_blocks + k * BLOCK_BYTES; }

/* Of a part's references and steps, at most. */
INLINE size_t linked_bytes(const fa_program *program, const fa_part *part) {
    size_t steps = part->count + 2 * (part->count / LONGEST_CHAIN) + program->operands + 1;
    size_t places = part->places + 2 * program->operands;
    return !part->count ? 0
                        : (part->references + program->operands) * sizeof(reference) +
                              steps * sizeof(step) + places * sizeof(place);
}

INLINE bool is_uniform(const bindings *b, uint32_t number) {
    int constant = (int)number - b->program->operands;
    return constant < 0 ? b->uniform >> number & 1 : constant < b->program->constant_count;
}

INLINE void bind(place *p, uint32_t number, const bindings *b, linked *l) {
    int constant = (int)number - b->program->operands;
    if (constant >= b->program->constant_count)
        *p = (place){own_block(b, number - b->program->constant_count), 0, HALF_BYTES};
    else if (constant >= 0)
        *p = (place){b->half_blocks + (ptrdiff_t)constant * HALF_BYTES};
    else if (*p = (place){own_block(b, number)}, !is_uniform(b, number))
        *l->end++ = (reference){p, number};
}

INLINE word *variant_for(const bindings *b, const fa_step *given) {
    const word_steps *steps = WORDS[given->word];
    unsigned uniform = 0, all = (1u << fa_words[given->word].reads) - 1;
    for (int k = 0; k < fa_words[given->word].reads; k++)
        uniform |= (unsigned)is_uniform(b, given->places[k]) << k;
    if (steps->by_uniform[0]) return steps->by_uniform[uniform];
    return uniform == all ? steps->all_uniform : steps->any;
}

/* The step that a word has to itself, if it has one. */
INLINE word *step_for(const bindings *b, const fa_step *given) {
    if (given->word >= FA_MOVES) return variant_for(b, given);
    if (given->word != FA_STORE) return given->word == FA_CHECK ? check : NULL;
    uint32_t k = given->places[0];
    return b->adding >> k & 1 ? add_to_sum : b->streamed >> k & 1 ? stream : NULL;
}

INLINE step *add_step(step **next, word *run, int place_count) {
    step *s = *next;
    s->run = run, s->from.data = s->to.data = NULL;
    *next = (step *)(s->places + place_count);
    return s;
}

/* A step takes on the load before it, and a plain save or store after it. */
static linked link_part(const bindings *b, const fa_part *part, uint64_t fetched, char *room) {
    const fa_program *program = b->program;
    linked l = {.references = (reference *)room, .end = (reference *)room};
    step *first = (step *)(l.references + part->references + program->operands);
    step *next = first, *s = NULL;
    int length = 0;
    EACH_OPERAND(k, fetched) {
        place *places = add_step(&next, prefetch, 2)->places;
        bind(places, k, b, &l), places[1].stride = b->ahead[k];
    }
    const fa_step *load = NULL;
    for (int i = 0; i < part->count; i++) {
        const fa_step *given = &part->steps[i];
        if (given->word == FA_LOAD && (load = given)) continue;
        word *run = step_for(b, given);
        int places = run ? fa_words[given->word].reads + fa_words[given->word].writes : 0;
        if (run || load || s->to.data) {
            place joint = {NULL};
            if (++length % LONGEST_CHAIN == 0) {
                joint = (place){own_block(b, program->operands + program->temporaries), 0, HALF_BYTES};
                add_step(&next, move, 0)->to = joint, add_step(&next, pause_chain, 0);
            }
            s = add_step(&next, run ? run : move, places), s->from = joint;
            if (load) bind(&s->from, load->places[0], b, &l), load = NULL;
        }
        for (int k = 0; k < places; k++)
            bind(&s->places[k], given->places[k], b, &l);
        if (!run) bind(&s->to, given->places[0], b, &l);
    }
    *(l.last = (last_step *)next) = (last_step){next_block, first};
    l.blocks_a_chain = (LONGEST_CHAIN + length - 1) / length;
    return l;
}
