/* The steps that are no words of a formula: they move the running value, or steer the program. */
#pragma once

#include "../math/sum.h"
#include "machine.h"

static WORD_SIGNATURE(move) {
    BEGIN_STEP(v)
    END_STEP(v, 0);
}

/* Fills the half block at its second place with the number at its first. */
static WORD_SIGNATURE(expand) {
    vec v[BLOCK] = RUNNING_VALUE;
    fill_half(s->places[1].data, number_at(s->places, index));
    END_STEP(v, 2);
}

INLINE bool is_finite(vec total) {
    return !any_less(splat(LARGEST), vec_min(magnitude(total), splat(INF)));
}

static WORD_SIGNATURE(check) {
    BEGIN_STEP(v)
    if (__builtin_expect(!is_finite(sum_of(v, BLOCK)), 0)) return (stopping_point){s, index};
    END_STEP(v, 0);
}

INLINE void add_block(const place *sum, ptrdiff_t index, const vec *v, vec total) {
    vec *to = (vec *)(sum->data + index * sum->stride);
    if (sum->gap == TOTALS) {
        *to = total;
    } else if (sum->gap == ALL_IN_ONE) {
        to[(size_t)index % BLOCK] += total;
    } else if (sum->gap == GROUPS) {
        to = (vec *)(sum->data + (size_t)index / GROUP * sum->stride);
        if ((size_t)index % GROUP)
            UNROLLED(i, BLOCK)
                to[i] += v[i];
        else
            UNROLLED(i, BLOCK)
                to[i] = v[i];
    } else if (sum->gap != DISCARDED) {
        addresses each = addresses_of(sum, index);
        UNROLLED(i, BLOCK)
            *vector_in(each, i) += v[i];
    }
}

static WORD_SIGNATURE(add_to_sum) {
    BEGIN_STEP(v)
    bool needs_total = s->places->gap == TOTALS || s->places->gap == ALL_IN_ONE;
    add_block(s->places, index, v, needs_total ? sum_of(v, BLOCK) : splat(0));
    END_STEP(v, 1);
}

/* The two share the block's total. */
static WORD_SIGNATURE(check_and_add) {
    BEGIN_STEP(v)
    vec total = sum_of(v, BLOCK);
    if (__builtin_expect(!is_finite(total), 0)) return (stopping_point){s, index};
    add_block(s->places, index, v, total);
    END_STEP(v, 1);
}

static WORD_SIGNATURE(stream) {
    BEGIN_STEP(v)
    addresses target = addresses_of(s->places, index);
    uintptr_t offsets = (uintptr_t)vector_in(target, 0) | (uintptr_t)vector_in(target, BLOCK / 2);
    if (offsets % sizeof(vec) == 0)
        UNROLLED(i, BLOCK)
            store_streaming(vector_in(target, i), v[i]);
    else if (offsets % 16 == 0)
        UNROLLED(i, BLOCK)
            stream_in_pieces(vector_in(target, i), v[i]);
    else
        UNROLLED(i, BLOCK)
            *vector_in(target, i) = v[i];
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

static WORD_SIGNATURE(pause_chain) { return (stopping_point){s, index}; }

/* The last step goes on to the first, for the blocks before its end. */
typedef struct last_step {
    word *run;
    const step *first;
    ptrdiff_t end;
} last_step;

static WORD_SIGNATURE(next_block) {
    const last_step *last = (const last_step *)s;
    vec v[BLOCK] = RUNNING_VALUE;
    if (++index >= last->end) return (stopping_point){s, index};
    JUMP(last->first->run, last->first, v);
}
