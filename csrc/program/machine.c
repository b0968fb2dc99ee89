/* Runs a program, a block at a time. Compiled for each target. */
#include "../runtime/layout.h"
#include "../simd/storage.h"
#include "link.h"

INLINE ptrdiff_t head_bytes(const fa_program *program) {
    return fa_whole_lines(sizeof(machine) + program->operands * sizeof(place));
}

INLINE ptrdiff_t block_bytes(const fa_program *program) {
    return (ptrdiff_t)(program->operands + program->temporaries + 1) * BLOCK_BYTES;
}

ptrdiff_t machine_bytes(const fa_program *program) {
    return fa_whole_lines(head_bytes(program) + block_bytes(program) +
                          (ptrdiff_t)program->constant_count * HALF_BYTES +
                          linked_bytes(program, &program->parts[FA_USUAL]) +
                          linked_bytes(program, &program->parts[FA_CAREFUL]));
}

void start_machine(machine *m, fa_program_run run, const feeding *takes) {
    const fa_program *program = m->program = run.program;
    m->takes = *takes, m->own_blocks = (char *)m + head_bytes(program);
    char *room = m->half_blocks = m->own_blocks + block_bytes(program);
    for (int k = 0; k < program->constant_count; k++, room += HALF_BYTES)
        fill_half(room, (real)run.constants[k]);
    m->parts[FA_USUAL] = link_part(m, &program->parts[FA_USUAL], takes->fetched, room);
    m->room_for_careful = room + linked_bytes(program, &program->parts[FA_USUAL]);
    m->parts[FA_CAREFUL].last = NULL, m->prepare_careful = NULL, m->ready = true;
}

INLINE void point(const linked *part, const place *now) {
    for (const reference *r = part->references, *end = part->end; r < end; r++)
        r->in_step->data = now[r->operand].data, r->in_step->stride = now[r->operand].stride,
        r->in_step->gap = now[r->operand].gap;
}

/* Runs the blocks from `index` on, until their end or a check that fails. */
INLINE stopping_point run_until(const linked *part, ptrdiff_t index, ptrdiff_t end) {
    const step *s = part->last->first;
    vec unset[BLOCK] = {0};
    for (part->last->end = end;; s = (const step *)s->places) {
        stopping_point reached = CALL(s->run, s, unset);
        if (reached.step->run != pause_chain) return reached;
        s = reached.step, index = reached.index;
    }
}

/* What was stored before the check is right, and a sum must not have it twice. */
static __attribute__((noinline)) void run_carefully(machine *m, stopping_point failed) {
    linked *usual = &m->parts[FA_USUAL], *careful = &m->parts[FA_CAREFUL];
    if (!careful->last)
        *careful = link_part(m, &m->program->parts[FA_CAREFUL], 0, m->room_for_careful);
    operand_set stored = 0;
    for (const reference *r = usual->references; r < usual->end; r++)
        stored |= (operand_set)((const step *)r->in_step < failed.step) << r->operand;
    point(careful, m->now);
    for (const reference *r = careful->references; r < careful->end; r++)
        if ((stored & m->takes.adding) >> r->operand & 1) r->in_step->gap = DISCARDED;
    run_until(careful, failed.index, 0);
}

INLINE void prepare_careful(machine *m) {
    if (m->prepare_careful) m->prepare_careful(m->context);
    m->prepare_careful = NULL;
}

INLINE void run_whole(machine *m, ptrdiff_t count) {
    const linked *usual = &m->parts[FA_USUAL];
    point(usual, m->now);
    for (stopping_point at = {0}; at.index < count;) {
        at = run_until(usual, at.index, fa_min(at.index + usual->blocks_a_chain, count));
        if (__builtin_expect(at.step != (const step *)usual->last, 0))
            prepare_careful(m), run_carefully(m, at), at.index++;
    }
}

INLINE vec first_lanes(const char *p, ptrdiff_t count, vec padding) {
    return count > 0 ? load_up_to(p, count, padding) : padding;
}

/* The last `count` entries pass through the operands' own blocks. The first of them fills the other
 * lanes, so that those fail no check. A sum that is given totals is given these terms as they are.
 */
static __attribute__((noinline)) void run_rest(machine *m, ptrdiff_t index, ptrdiff_t count) {
    const fa_program *program = m->program;
    char *rests[program->operands];
    operand_set added_to = m->takes.adding;
    prepare_careful(m);
    EACH_OPERAND(k, (program->read | program->written) & ~m->takes.uniform) {
        place p = m->now[k];
        vec *own = (vec *)own_block(m, k);
        rests[k] = p.data + (p.gap == GROUPS ? fa_ceil_div(index, GROUP) : index) * p.stride;
        m->now[k] = (place){(char *)own, 0, HALF_BYTES};
        if (p.gap == TOTALS || p.gap == GROUPS) added_to &= ~((operand_set)1 << k);
        if (program->read >> k & 1) {
            vec first = splat(*(const loose_real *)rests[k]);
            UNROLLED(i, BLOCK)
                own[i] = first_lanes(rests[k] + i * sizeof(vec), count - i * LANES, first);
        } else if (m->takes.adding >> k & 1) {
            UNROLLED(i, BLOCK)
                own[i] = splat(0);
        }
    }
    run_whole(m, 1);
    EACH_OPERAND(k, program->written) {
        const vec *v = (const vec *)own_block(m, k);
        char *to = rests[k];
        for (ptrdiff_t left = count; left > 0; left -= LANES, to += sizeof(vec), v++)
            store_up_to(to, added_to >> k & 1 ? *v + first_lanes(to, left, splat(0)) : *v, left);
    }
}

void run_blocks(machine *m, ptrdiff_t whole, ptrdiff_t rest) {
    if (whole) run_whole(m, whole);
    if (rest) run_rest(m, whole, rest);
}
