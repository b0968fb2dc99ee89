/* Runs a program on a tile, a block at a time. Compiled for each target. */
#include "../runtime/layout.h"
#include "../simd/storage.h"
#include "link.h"

enum { BYTES_AHEAD = 2048, ROWS_AHEAD = 2 };

/* A program at work on a thread's tiles. It is at the start of the scratch, which also has the
 * arrays that it points to, the blocks, and the linked parts. */
typedef struct {
    bool ready;
    bindings bound;
    linked parts[FA_PARTS]; /* the careful one has no steps until it is needed */
    char *room_for_careful;
    place now[];            /* of the operands */
} machine;

INLINE ptrdiff_t head_bytes(const fa_program *program) {
    return fa_whole_lines(sizeof(machine) + program->operands * (sizeof(place) + sizeof(int32_t)));
}

INLINE ptrdiff_t block_bytes(const fa_program *program) {
    return (ptrdiff_t)(program->operands + program->temporaries + 1) * BLOCK_BYTES;
}

ptrdiff_t PER_TARGET(fa_interpreter_bytes)(const fa_program *program) {
    return head_bytes(program) + block_bytes(program) +
           (ptrdiff_t)program->constant_count * HALF_BYTES +
           linked_bytes(program, &program->parts[FA_USUAL]) +
           linked_bytes(program, &program->parts[FA_CAREFUL]);
}

INLINE void fill_half(char *half, real number) {
    UNROLLED(i, BLOCK / 2)
        ((vec *)half)[i] = splat(number);
}

/* A bit for each operand whose rows end before the CPU's own prefetcher has caught on. */
INLINE uint64_t short_rows_with_gaps(const fa_tile *tile, int operands) {
    ptrdiff_t row = tile->columns * sizeof(real);
    uint64_t found = 0;
    if (tile->rows <= ROWS_AHEAD || tile->folded || row > BYTES_AHEAD) return 0;
    for (int k = 0; k < operands; k++)
        found |= (uint64_t)(tile->spans[k].row_stride > row + FA_CACHE_LINE) << k;
    return found;
}

/* The way through an operand, in the whole blocks of a tile. */
INLINE place place_in(const fa_tile *tile, int k, char *data) {
    int32_t row = (int32_t)tile->spans[k].row_stride;
    if (tile->constants >> k & 1) return (place){data, 0, ALL_IN_ONE};
    return tile->folded ? (place){data, 2 * row, row} : (place){data, BLOCK_BYTES, HALF_BYTES};
}

static void set_up(machine *m, const fa_tile *tile) {
    const fa_program_run *run = tile->context;
    const fa_program *program = run->program;
    int32_t *ahead = (int32_t *)(m->now + program->operands);
    uint64_t gapped = short_rows_with_gaps(tile, program->operands);
    uint64_t fetched = (tile->prefetch | gapped) & (program->read | program->written) & ~tile->constants;
    for (int k = 0; fetched && k < program->operands; k++)
        ahead[k] = (int32_t)(gapped >> k & 1 ? ROWS_AHEAD * tile->spans[k].row_stride
                                             : (ptrdiff_t)BYTES_AHEAD / BLOCK_BYTES * place_in(tile, k, NULL).stride);

    bindings *b = &m->bound;
    *b = (bindings){program, tile->constants & program->read, tile->adding,
                    tile->stream ? program->written : 0, ahead};
    b->own_blocks = (char *)m + head_bytes(program);
    char *room = b->half_blocks = b->own_blocks + block_bytes(program);
    for (int k = 0; k < program->constant_count; k++, room += HALF_BYTES)
        fill_half(room, (real)run->constants[k]);
    m->parts[FA_USUAL] = link_part(b, &program->parts[FA_USUAL], fetched, room);
    m->room_for_careful = room + linked_bytes(program, &program->parts[FA_USUAL]);
    m->parts[FA_CAREFUL].last = NULL, m->ready = true;
}

INLINE void point(const linked *part, const place *now) {
    for (const reference *r = part->references, *end = part->end; r < end; r++)
        *r->in_step = now[r->operand];
}

/* Runs the blocks from `index` on, until their end or a check that fails. */
INLINE position run_until(const linked *part, ptrdiff_t index, ptrdiff_t end) {
    const step *s = part->last->first;
    vec unset[BLOCK] = {0};
    for (part->last->end = end;; s = (const step *)s->places) {
        position reached = CALL(s->run, s, unset);
        if (reached.step->run != pause_chain) return reached;
        s = reached.step, index = reached.index;
    }
}

/* What was stored before the check is right, and a sum must not have it twice. */
static __attribute__((noinline)) void run_carefully(machine *m, position failed) {
    linked *usual = &m->parts[FA_USUAL], *careful = &m->parts[FA_CAREFUL];
    if (!careful->last)
        *careful = link_part(&m->bound, &m->bound.program->parts[FA_CAREFUL], 0, m->room_for_careful);
    uint64_t stored = 0;
    for (const reference *r = usual->references; r < usual->end; r++)
        stored |= (uint64_t)((const step *)r->in_step < failed.step) << r->operand;
    point(careful, m->now);
    for (const reference *r = careful->references; r < careful->end; r++)
        if ((stored & m->bound.adding) >> r->operand & 1) r->in_step->gap = DISCARDED;
    run_until(careful, failed.index, 0);
}

INLINE void run_blocks(machine *m, ptrdiff_t count) {
    const linked *usual = &m->parts[FA_USUAL];
    point(usual, m->now);
    for (position at = {0}; at.index < count;) {
        at = run_until(usual, at.index, fa_min(at.index + usual->blocks_a_chain, count));
        if (__builtin_expect(at.step->run == check, 0)) run_carefully(m, at), at.index++;
    }
}

INLINE vec first_lanes(const char *p, ptrdiff_t count, real padding) {
    return count > 0 ? load_up_to(p, count, splat(padding)) : splat(padding);
}

/* The rest of a row, `count` elements from block `index` on, passes through the operands' own
 * blocks. */
static void run_rest(machine *m, ptrdiff_t index, ptrdiff_t count) {
    const bindings *b = &m->bound;
    const fa_program *program = b->program;
    char *rests[program->operands];
    EACH_OPERAND(k, (program->read | program->written) & ~b->uniform) {
        vec *own = (vec *)own_block(b, k);
        rests[k] = m->now[k].data + index * m->now[k].stride;
        m->now[k] = (place){(char *)own, 0, HALF_BYTES};
        for (int i = 0; i < BLOCK && (program->read | b->adding) >> k & 1; i++)
            own[i] = b->adding >> k & 1 ? splat(0) : first_lanes(rests[k] + i * sizeof(vec), count - i * LANES, 1);
    }
    run_blocks(m, 1);
    EACH_OPERAND(k, program->written) {
        const vec *v = (const vec *)own_block(b, k);
        char *to = rests[k];
        for (ptrdiff_t left = count; left > 0; left -= LANES, to += sizeof(vec), v++)
            store_up_to(to, b->adding >> k & 1 ? *v + first_lanes(to, left, 0) : *v, left);
    }
}

void PER_TARGET(fa_interpret_tile)(const fa_tile *tile) {
    machine *m = (machine *)tile->scratch;
    if (!m->ready || tile->stream != (m->bound.streamed != 0)) set_up(m, tile);
    int operands = m->bound.program->operands;
    ptrdiff_t whole = (size_t)tile->columns / (BLOCK * LANES);
    ptrdiff_t rest = tile->columns - whole * BLOCK * LANES;
    for (ptrdiff_t plane = 0; plane < tile->planes; plane++) {
        for (ptrdiff_t row = 0, pairs; row < tile->rows; row += pairs ? 2 * pairs : 1) {
            pairs = tile->folded ? (tile->rows - row) >> 1 : 0;
            for (int k = 0; k < operands; k++) {
                const fa_span *span = &tile->spans[k];
                char *data = span->data + plane * span->plane_stride + row * span->row_stride;
                if (m->bound.uniform >> k & 1)
                    fill_half(own_block(&m->bound, k), *(loose_real *)data);
                else
                    m->now[k] = place_in(tile, k, data);
            }
            if (pairs || whole) run_blocks(m, pairs + whole);
            if (rest && !pairs) run_rest(m, whole, rest);
        }
    }
    if (tile->stream) end_streaming();
}

bool PER_TARGET(fa_interpret)(const fa_job *job) {
    const fa_program_run *run = job->context;
    fa_takes takes = {
        .any_constants = true, .folded_rows = true, .planes = true, .running_sums = true};
    return fa_walk(job, &(fa_loop){PER_TARGET(fa_interpret_tile), takes, BLOCK * LANES,
                                   PER_TARGET(fa_interpreter_bytes)(run->program),
                                   .in_float64 = IN_FLOAT64(fa_interpret_tile)});
}
