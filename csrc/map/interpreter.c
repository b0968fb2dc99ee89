/* Runs a program on a tile, a block at a time. Compiled for each target. */
#include <stdlib.h>

#include "../simd/storage.h"
#include "program.h"
#include "step.h"
#include "walk.h"
#include "word_list.h"

enum {
    BLOCK_BYTES = BLOCK * sizeof(vec),
    BYTES_AHEAD = 2048,
    LONGEST_CHAIN = 32, /* of steps, should a compiler make calls of their jumps */
};

#define DECLARE(name, ...) __attribute__((visibility("hidden"))) word PER_TARGET(fa_word_##name);
#define LIST(name, ...) PER_TARGET(fa_word_##name),
FA_WORDS(DECLARE)
static word *const WORDS[] = {FA_WORDS(LIST)};

/* A chain of steps begins with a `load`, which the loop does itself, and ends with one of these. */
static WORD_SIGNATURE(save_and_pause) {
    vec v[BLOCK] = RUNNING_VALUE;
    store_block(v, block_at(&places[s->places[0]], 0), false);
    return s + 1;
}

static WORD_SIGNATURE(store_and_stop) {
    vec v[BLOCK] = RUNNING_VALUE;
    store_block(v, (block_vec *)target, places[s->places[0]].streams);
    return NULL;
}

/* A program's places: the operands, the constants, the temporaries, and one for between chains. */
INLINE int places_of(const fa_program *program) {
    return program->operands + program->constant_count + program->temporaries + 1;
}

void *PER_TARGET(fa_link)(const fa_program *program, const fa_step *given, int count) {
    step *steps = malloc((count + 2 * (count / LONGEST_CHAIN)) * sizeof(step)), *next = steps;
    uint32_t between = places_of(program) - 1;
    for (int i = 0; steps && i < count; i++) {
        if (i && i % LONGEST_CHAIN == 0) {
            *next++ = (step){save_and_pause, {between}};
            *next++ = (step){PER_TARGET(fa_word_load), {between}};
        }
        next->run = i == count - 1 ? store_and_stop : WORDS[given[i].word];
        memcpy(next++->places, given[i].places, sizeof given->places);
    }
    return steps;
}

INLINE void fill(place *p, char *block, real number) {
    UNROLLED(i, BLOCK)
        ((vec *)block)[i] = splat(number);
    p->data = block, p->moves = 0, p->uniform = true;
}

/* Runs the blocks of a row up to `end`, and prefetches for the operands in `fetched`. */
INLINE void run_blocks(const fa_program *program, const step *steps, const place *places,
                       ptrdiff_t end, uint64_t fetched) {
    place first = places[steps->places[0]];
    char *last = places[program->last_output].data;
    for (ptrdiff_t offset = 0; offset < end; offset += BLOCK_BYTES) {
        char *target = last + offset;
        vec v[BLOCK];
        for (uint64_t left = fetched; __builtin_expect(left != 0, 0); left &= left - 1)
            UNROLLED(line, BLOCK_BYTES / 64)
                __builtin_prefetch(places[__builtin_ctzll(left)].data + offset + BYTES_AHEAD +
                                   line * 64);
        const step *s = steps;
        load_block(v, block_at(&first, offset));
        for (s = GO_ON(v); __builtin_expect(s != NULL, 0); s = GO_ON(v))
            load_block(v, block_at(&places[s->places[0]], offset));
    }
}

INLINE void copy_lanes(char *to, const char *from, ptrdiff_t count, bool pad) {
    for (int i = 0; i < BLOCK && (pad || count > 0);
         i++, count -= LANES, to += sizeof(vec), from += sizeof(vec)) {
        if (count >= LANES)
            *(loose_vec *)to = *(const loose_vec *)from;
        else if (!pad)
            store_first(to, *(const vec *)from, (int)count);
        else if (count > 0)
            *(vec *)to = load_first(from, (int)count, splat(1));
        else
            *(vec *)to = splat(1);
    }
}

/* What is left of a row passes through each operand's own block. */
static void run_rest(const fa_program *program, const step *steps, place *places, char *blocks,
                     ptrdiff_t offset, ptrdiff_t count) {
    char *rows[FA_MAX_OPERANDS];
    for (int k = 0; k < program->operands; k++) {
        if (!places[k].moves) continue;
        rows[k] = places[k].data + offset;
        places[k].data = blocks + k * BLOCK_BYTES, places[k].streams = false;
        if (program->read >> k & 1) copy_lanes(places[k].data, rows[k], count, true);
    }
    run_blocks(program, steps, places, BLOCK_BYTES, 0);
    for (int k = 0; k < program->operands; k++)
        if (program->written >> k & 1) copy_lanes(rows[k], places[k].data, count, false);
}

static void run_tile(const fa_tile *tile) {
    const fa_program *program = tile->context;
    const step *steps = program->linked[fa_target(NATIVE)];
    int operands = program->operands, count = places_of(program);
    char *blocks = tile->scratch;
    place *places = (place *)(blocks + (ptrdiff_t)count * BLOCK_BYTES);
    for (int k = operands; k < count; k++) {
        char *block = blocks + (ptrdiff_t)k * BLOCK_BYTES;
        places[k] = (place){block};
        if (k - operands < program->constant_count)
            fill(&places[k], block, (real)program->constants[k - operands]);
    }

    ptrdiff_t rest = tile->columns % (BLOCK * LANES), end = (tile->columns - rest) * sizeof(real);
    uint64_t fetched = tile->prefetch & (program->read | program->written);
    for (ptrdiff_t row = 0; row < tile->rows; row++) {
        for (int k = 0; k < operands; k++) {
            char *data = tile->spans[k].data + row * tile->spans[k].row_step;
            if (!(tile->constants >> k & 1))
                places[k] = (place){data, -1, false, tile->stream};
            else if (row == 0 || tile->spans[k].row_step)
                fill(&places[k], blocks + k * BLOCK_BYTES, *(const loose_real *)data);
        }
        run_blocks(program, steps, places, end, fetched);
        if (rest) run_rest(program, steps, places, blocks, end, rest);
    }
    if (tile->stream) end_streaming();
}

bool PER_TARGET(fa_interpret)(const fa_job *job) {
    ptrdiff_t scratch = places_of(job->context) * (ptrdiff_t)(BLOCK_BYTES + sizeof(place));
    return fa_walk(job, (fa_loop){run_tile, BLOCK * LANES, scratch});
}
