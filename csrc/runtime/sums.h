/* Outputs that are sums, such as a parameter's gradient.
 *
 * Each task adds into a slab of its own: every sum in the type computed in, and then their rounding
 * errors. The number of slabs depends on the shapes alone, so the order of additions does too. */
#pragma once

#include "stage.h"

typedef struct {
    char *memory;
    ptrdiff_t count, bytes; /* a slab has so many bytes of sums, and as many of errors */
} fa_slabs;

/* Makes up to `most` slabs for a job's sums. False if memory ran out. */
bool fa_open_slabs(fa_slabs *slabs, const fa_job *job, ptrdiff_t most);

/* Points each sum's place at its part of a task's slab. */
void fa_enter_slab(const fa_slabs *slabs, const fa_job *job, ptrdiff_t task, char **places);

/* Adds a box of terms, which it may change, to the sums. A step of 0 adds many terms to one. */
void fa_accumulate(const fa_slabs *slabs, fa_dtype real, char *sums, char *terms,
                   const fa_box *box);

/* Writes the totals to the job's operands, and frees the slabs. */
void fa_close_slabs(fa_slabs *slabs, const fa_job *job);

typedef void fa_adder(char *sums, ptrdiff_t errors, void *terms, const fa_side *sides, int ndim);
