/* Turns a part of a program into the steps that one machine runs. */
#pragma once

#include "moves.h"
#include "word_list.h"

enum { LONGEST_CHAIN = 32 }; /* of steps, should a compiler make calls of their jumps */

#define DECLARE(name, ...)                                                                         \
    __attribute__((visibility("hidden"))) extern const word_steps PER_TARGET(fa_word_##name);
#define LIST(name, ...) &PER_TARGET(fa_word_##name),
FA_WORDS(DECLARE)
static const word_steps *const WORDS[] = {[FA_MOVES] = FA_WORDS(LIST)};

/* Of a part's references and steps, at most. An operand is prefetched or expanded, but not both. */
INLINE size_t linked_bytes(const fa_program *program, const fa_part *part) {
    size_t steps = part->count + 2 * (part->count / LONGEST_CHAIN) + program->operands + 1;
    size_t places = part->places + 2 * program->operands;
    return !part->count ? 0
                        : (part->references + program->operands) * sizeof(reference) +
                              steps * sizeof(step) + places * sizeof(place);
}

INLINE bool is_in(operand_set set, const machine *m, uint32_t number) {
    return number < (uint32_t)m->program->operands && set >> number & 1;
}

INLINE bool is_uniform(const machine *m, uint32_t number) {
    int constant = (int)number - m->program->operands;
    return constant < 0 ? m->takes.uniform >> number & 1 : constant < m->program->constant_count;
}

/* Only a short word takes a uniform operand as a number, wherever that lies. */
INLINE bool takes_numbers(const fa_step *given) {
    return given->word >= FA_MOVES && WORDS[given->word]->by_uniform[0];
}

INLINE void bind(place *p, uint32_t number, bool as_number, const machine *m, linked *l) {
    int constant = (int)number - m->program->operands;
    if (constant >= m->program->constant_count)
        *p = (place){own_block(m, number - m->program->constant_count), 0, HALF_BYTES};
    else if (constant >= 0)
        *p = (place){m->half_blocks + (ptrdiff_t)constant * HALF_BYTES};
    else
        *p = (place){own_block(m, number)};
    if (is_in(~m->takes.uniform | (as_number ? m->takes.varying : 0), m, number))
        *l->end++ = (reference){p, number};
}

INLINE word *variant_for(const machine *m, const fa_step *given) {
    const word_steps *steps = WORDS[given->word];
    unsigned uniform = 0, all = (1u << fa_words[given->word].reads) - 1;
    for (int k = 0; k < fa_words[given->word].reads; k++)
        uniform |= (unsigned)is_uniform(m, given->places[k]) << k;
    if (steps->by_uniform[0]) return steps->by_uniform[uniform];
    return uniform == all ? steps->all_uniform : steps->any;
}

/* The step that a word has to itself, if it has one. */
INLINE word *step_for(const machine *m, const fa_step *given) {
    if (given->word >= FA_MOVES) return variant_for(m, given);
    if (given->word != FA_STORE) return given->word == FA_CHECK ? check : NULL;
    uint32_t k = given->places[0];
    return m->takes.adding >> k & 1 ? add_to_sum : m->takes.streamed >> k & 1 ? stream : NULL;
}

INLINE step *add_step(step **next, word *run, int place_count) {
    step *s = *next;
    s->run = run, s->from.data = s->to.data = NULL;
    *next = (step *)(s->places + place_count);
    return s;
}

/* The varying numbers that some step needs as a block. */
INLINE operand_set to_expand(const machine *m, const fa_part *part) {
    operand_set found = 0;
    for (const fa_step *s = part->steps; m->takes.varying && s < part->steps + part->count; s++)
        for (int k = 0; k < fa_words[s->word].reads && !takes_numbers(s); k++)
            if (is_in(m->takes.varying, m, s->places[k])) found |= (operand_set)1 << s->places[k];
    return found;
}

/* A step takes on the load before it, and a plain save or store after it. */
static linked link_part(const machine *m, const fa_part *part, operand_set fetched, char *room) {
    const fa_program *program = m->program;
    linked l = {.references = (reference *)room, .end = (reference *)room};
    step *first = (step *)(l.references + part->references + program->operands);
    step *next = first, *s = NULL;
    EACH_OPERAND(k, fetched | to_expand(m, part)) {
        place *places = add_step(&next, fetched >> k & 1 ? prefetch : expand, 2)->places;
        bind(places, k, true, m, &l);
        places[1] = (place){own_block(m, k), fetched >> k & 1 ? m->takes.ahead[k] : 0};
    }
    const fa_step *load = NULL;
    int length = 0;
    for (const fa_step *given = part->steps; given < part->steps + part->count; given++) {
        if (given->word == FA_LOAD && (load = given)) continue;
        word *run = step_for(m, given);
        if (run == check && given[1].word == FA_STORE && m->takes.adding >> given[1].places[0] & 1)
            run = check_and_add, given++;
        int places = run ? fa_words[given->word].reads + fa_words[given->word].writes : 0;
        if (run || load || s->to.data) {
            place joint = {NULL};
            if (++length % LONGEST_CHAIN == 0) {
                joint =
                    (place){own_block(m, program->operands + program->temporaries), 0, HALF_BYTES};
                add_step(&next, move, 0)->to = joint, add_step(&next, pause_chain, 0);
            }
            s = add_step(&next, run ? run : move, places), s->from = joint;
            if (load) bind(&s->from, load->places[0], false, m, &l), load = NULL;
        }
        for (int k = 0; k < places; k++)
            bind(&s->places[k], given->places[k], takes_numbers(given), m, &l);
        if (!run) bind(&s->to, given->places[0], false, m, &l);
    }
    *(l.last = (last_step *)next) = (last_step){next_block, first};
    l.blocks_a_chain = (LONGEST_CHAIN + length - 1) / length;
    return l;
}
