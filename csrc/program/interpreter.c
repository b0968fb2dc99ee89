/* Runs a program on a tile, a block at a time. Compiled for each target. */
#include <stdlib.h>

#include "../map/walk.h"
#include "../runtime/memory.h"
#include "../simd/storage.h"
#include "program.h"
#include "step.h"
#include "word_list.h"

enum {
    BLOCK_BYTES = BLOCK * sizeof(vec),
    BYTES_AHEAD = 2048,
    ROWS_AHEAD = 2,
    LONGEST_CHAIN = 32, /* of steps, should a compiler make calls of their jumps */
};

#define DECLARE(name, ...) __attribute__((visibility("hidden"))) word PER_TARGET(fa_word_##name);
#define LIST(name, ...) PER_TARGET(fa_word_##name),
FA_WORDS(DECLARE)
static word *const WORDS[] = {FA_WORDS(LIST)};

/* A chain of steps begins with a `load`, which the loop does itself, and ends with one of these. */
static WORD_SIGNATURE(save_and_pause) {
    vec v[BLOCK] = RUNNING_VALUE;
    save_block(v, &places[s->places[0]]);
    return s + 1;
}

static WORD_SIGNATURE(store_and_stop) {
    vec v[BLOCK] = RUNNING_VALUE;
    store_block(v, target, &places[s->places[0]], index);
    return NULL;
}

/* A program's places: the operands, the constants, the temporaries, and one for between chains. */
INLINE int places_of(const fa_program *program) {
    return program->operands + program->constant_count + program->temporaries + 1;
}

void *PER_TARGET(fa_link)(const fa_program *program, const fa_step *given, int count) {
    step *steps = fa_allocate((count + 2 * (count / LONGEST_CHAIN)) * sizeof(step)), *next = steps;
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

/* Places are set and copied a field at a time: a wide load would stall behind the narrow stores. */
INLINE void make_dense(place *p, vec *own_block) {
    p->data = (char *)own_block, p->stride = 0, p->near = 2 * sizeof(vec), p->far = 4 * sizeof(vec);
    p->uniform = false, p->writing = STORE;
}

INLINE void copy_place(place *to, const volatile place *from) {
    to->data = from->data, to->stride = from->stride, to->near = from->near, to->far = from->far;
    to->uniform = from->uniform, to->writing = from->writing;
}

INLINE void fill(place *p, real number) {
    UNROLLED(i, BLOCK)
        ((vec *)p->data)[i] = splat(number);
    p->uniform = true;
}

/* Prefetches for the operands in `fetched`, each so many bytes `ahead`. */
INLINE void run_blocks(const fa_program *program, const step *steps, const place *places,
                       ptrdiff_t count, uint64_t fetched, const ptrdiff_t *ahead) {
    place first = places[steps->places[0]], last = places[program->last_output];
    for (ptrdiff_t index = 0; index < count; index++) {
        char *target = last.data + index * last.stride;
        vec v[BLOCK];
        for (uint64_t left = fetched; __builtin_expect(left != 0, 0); left &= left - 1) {
            int k = __builtin_ctzll(left);
            block later =
                block_from(places[k].data + index * places[k].stride + ahead[k], &places[k]);
            UNROLLED(line, BLOCK_BYTES / 64)
                __builtin_prefetch((char *)vector_in(later, line * 64 / (int)sizeof(vec)));
        }
        const step *s = steps;
        load_block(v, block_at(&first, index));
        for (s = NEXT_STEP(v); __builtin_expect(s != NULL, 0); s = NEXT_STEP(v))
            load_block(v, block_at(&places[s->places[0]], index));
    }
}

INLINE vec first_lanes(const char *p, ptrdiff_t count, real padding) {
    if (count >= LANES) return *(const loose_vec *)p;
    if (count > 0) return load_first(p, (int)count, splat(padding));
    return splat(padding);
}

/* The rest of a row, `count` elements from `offset`, passes through each operand's own block. */
static void run_rest(const fa_program *program, const step *steps, place *places, vec *blocks,
                     char *const *rows, ptrdiff_t offset, ptrdiff_t count) {
    place kept[program->operands];
    for (int k = 0; k < program->operands; k++) {
        copy_place(&kept[k], &places[k]);
        if (kept[k].uniform) continue;
        make_dense(&places[k], blocks + k * BLOCK);
        for (int i = 0; i < BLOCK && program->read >> k & 1; i++)
            blocks[k * BLOCK + i] =
                first_lanes(rows[k] + offset + i * sizeof(vec), count - i * LANES, 1);
    }
    run_blocks(program, steps, places, 1, 0, NULL);
    for (int k = 0; k < program->operands; k++) {
        copy_place(&places[k], &kept[k]);
        char *to = rows[k] + (kept[k].writing == ADD_UP ? 0 : offset);
        bool adds = kept[k].writing == ADD || kept[k].writing == ADD_UP;
        const vec *v = blocks + k * BLOCK;
        for (ptrdiff_t left = program->written >> k & 1 ? count : 0; left > 0;
             left -= LANES, to += sizeof(vec), v++) {
            vec result = adds ? *v + first_lanes(to, left, 0) : *v;
            if (left >= LANES)
                *(loose_vec *)to = result;
            else
                store_first(to, result, (int)left);
        }
    }
}

/* `fold` rows make a block. */
INLINE void follow_operand(place *p, const fa_tile *tile, int k, int fold) {
    ptrdiff_t row = tile->spans[k].row_stride;
    bool constant = tile->constants >> k & 1, adds = tile->adding >> k & 1;
    if (!constant) p->stride = fold > 1 ? fold * row : BLOCK_BYTES;
    if (!constant && fold > 1) p->far = fold / 2 * row;
    if (!constant && fold > 2) p->near = row;
    p->writing = adds ? (constant ? ADD_UP : ADD) : tile->stream ? STREAM : STORE;
}

/* A bit for each operand whose rows end before the CPU's own prefetcher has caught on. */
INLINE uint64_t short_rows_with_gaps(const fa_tile *tile, int operands) {
    ptrdiff_t row = tile->columns * sizeof(real);
    uint64_t found = 0;
    for (int k = 0; k < operands && tile->fold == 1 && row <= BYTES_AHEAD; k++)
        found |= (uint64_t)(tile->spans[k].row_stride > row) << k;
    return tile->rows > ROWS_AHEAD ? found & ~tile->constants : 0;
}

fa_tile_loop IN_FLOAT64(fa_interpret_tile);

void PER_TARGET(fa_interpret_tile)(const fa_tile *tile) {
    const fa_program_run *run = tile->context;
    const fa_program *program = run->program;
    const step *steps = program->linked[fa_target(NATIVE)];
    int operands = program->operands, count = places_of(program), fold = tile->fold;
    vec *blocks = (vec *)tile->scratch;
    place *places = (place *)(blocks + (ptrdiff_t)count * BLOCK);
    char *rows[operands];
    for (int k = 0; k < count; k++) {
        make_dense(&places[k], blocks + (ptrdiff_t)k * BLOCK);
        if (k < operands) follow_operand(&places[k], tile, k, fold);
        if (k >= operands && k - operands < program->constant_count)
            fill(&places[k], (real)run->constants[k - operands]);
    }

    ptrdiff_t whole = (size_t)tile->columns / (BLOCK * LANES);
    ptrdiff_t rest = tile->columns - whole * BLOCK * LANES;
    uint64_t gapped = short_rows_with_gaps(tile, operands);
    uint64_t fetched = (tile->prefetch | gapped) & (program->read | program->written);
    uint64_t filled = tile->constants & ~tile->adding;
    ptrdiff_t ahead[operands];
    for (int k = 0; k < operands; k++)
        ahead[k] = gapped >> k & 1 ? ROWS_AHEAD * tile->spans[k].row_stride
                                   : BYTES_AHEAD / BLOCK_BYTES * places[k].stride;
    for (ptrdiff_t plane = 0; plane < tile->planes; plane++) {
        for (ptrdiff_t row = 0, folded; row < tile->rows; row += folded ? folded * fold : 1) {
            for (int k = 0; k < operands; k++) {
                const fa_span *span = &tile->spans[k];
                rows[k] = span->data + plane * span->plane_stride + row * span->row_stride;
                if (!(filled >> k & 1))
                    places[k].data = rows[k];
                else if (!places[k].uniform || span->row_stride || span->plane_stride)
                    fill(&places[k], *(const loose_real *)rows[k]);
            }
            folded = fold == 1 ? 0 : (tile->rows - row) >> fold / 2;
            run_blocks(program, steps, places, folded ? folded : whole, fetched, ahead);
            if (rest && !folded)
                run_rest(program, steps, places, blocks, rows, whole * BLOCK_BYTES, rest);
        }
    }
    if (tile->stream) end_streaming();
}

bool PER_TARGET(fa_interpret)(const fa_job *job) {
    const fa_program_run *run = job->context;
    ptrdiff_t scratch = places_of(run->program) * (ptrdiff_t)(BLOCK_BYTES + sizeof(place));
    fa_takes takes = {
        .any_constants = true, .folded_rows = true, .planes = true, .running_sums = true};
    return fa_walk(job, &(fa_loop){PER_TARGET(fa_interpret_tile), takes, BLOCK * LANES, scratch,
                                   .in_float64 = IN_FLOAT64(fa_interpret_tile)});
}
