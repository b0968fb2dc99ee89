/* A program at work on one thread. Its caller points it at some blocks of each operand, and runs
 * it.
 */
#pragma once

#include "../runtime/roles.h"
#include "step.h"

enum { BLOCK_BYTES = 2 * HALF_BYTES, BLOCK_ENTRIES = BLOCK * LANES };

/* A sum takes each entry of a block, unless it has one of these in place of its gap. */
enum {
    ALL_IN_ONE = -1, /* one of its eight vectors takes the block's total */
    TOTALS = -2,     /* it is given a vector for each block, which is its total */
    GROUPS = -3,     /* it is given a block for each group of blocks, which is their total */
    DISCARDED = -4,
};
enum { GROUP = 16 };

/* How a program meets its operands. */
typedef struct {
    operand_set uniform; /* a block has one number */
    operand_set varying; /* of those: it has a place, and so may have another for each block */
    operand_set adding, streamed, fetched;
    const int32_t *ahead; /* bytes, of those that are prefetched */
} feeding;

/* A place that follows an operand from line to line. */
typedef struct {
    place *in_step;
    ptrdiff_t operand;
} reference;

typedef struct {
    struct last_step *last;
    int blocks_a_chain;
    reference *references, *end;
} linked;

/* It is at the start of its scratch, which also has the blocks and the linked parts. */
typedef struct machine {
    bool ready;
    const fa_program *program;
    feeding takes;
    char *own_blocks;  /* of the operands, then of the temporaries, and one that joins chains */
    char *half_blocks; /* of the constants */
    linked parts[FA_PARTS]; /* the careful one is linked when it is first needed */
    char *room_for_careful;

    /* If set, it is called and unset before the careful part runs. */
    void (*prepare_careful)(void *context);
    void *context;

    place now[]; /* of the operands */
} machine;

ptrdiff_t PER_TARGET(fa_machine_bytes)(const fa_program *program);
#define machine_bytes PER_TARGET(fa_machine_bytes)

void PER_TARGET(fa_start_machine)(machine *m, fa_program_run run, const feeding *takes);
#define start_machine PER_TARGET(fa_start_machine)

/* Runs so many whole blocks, and then `rest` entries more. Every place must then be set again. */
void PER_TARGET(fa_run_blocks)(machine *m, ptrdiff_t whole, ptrdiff_t rest);
#define run_blocks PER_TARGET(fa_run_blocks)

INLINE char *own_block(const machine *m, ptrdiff_t k) { return m->own_blocks + k * BLOCK_BYTES; }

INLINE void fill_half(char *half, real number) {
    UNROLLED(i, BLOCK / 2)
        ((vec *)half)[i] = splat(number);
}

/* Of an operand that is uniform, and not varying. */
INLINE void set_number(machine *m, int k, real number) { fill_half(own_block(m, k), number); }

INLINE place dense_place(const void *data) {
    return (place){(char *)data, BLOCK_BYTES, HALF_BYTES};
}
