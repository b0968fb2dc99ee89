/* Outputs that are sums, such as a parameter's gradient.
 *
 * Each task adds into a slab of its own: every sum in the type computed in, and then their rounding
 * errors. The number of slabs depends on the shapes alone, so the order of additions does too.
 *
 * A slab takes only moderate terms, so it cannot overflow. The others are added apart, in float64
 * and with a unit of their own for the largest. */
#pragma once

#include "stage.h"

/* The sizes below which a term is moderate. */
#define FA_MODERATE_32 0x1p80
#define FA_MODERATE_64 0x1p900

typedef struct {
    char *memory;
    ptrdiff_t count, bytes; /* a slab has so many bytes of sums, and as many of errors */
    int size;               /* of a sum */
    struct fa_apart *apart; /* it follows the slabs in their memory */
} fa_slabs;

/* Makes up to `most` slabs for a job's sums. False if memory ran out. */
bool fa_open_slabs(fa_slabs *slabs, const fa_job *job, ptrdiff_t most);

/* Points each sum's place at its part of a task's slab. */
void fa_enter_slab(const fa_slabs *slabs, const fa_job *job, ptrdiff_t task, char **places);

/* In a box of terms, a stride of 0 gives many to one sum. This leaves the totals where the next
 * function looks for them, and says whether all the totals are moderate. */
bool fa_fold_terms(fa_dtype real, char *terms, const fa_box *box);

/* Adds those totals to the sums. */
void fa_add_folded(const fa_slabs *slabs, fa_dtype real, char *sums, const char *terms,
                   const fa_box *box);

/* Adds a box of terms of any size, each times `unit`, which is a power of two. */
void fa_add_apart(const fa_slabs *slabs, const char *sums, const char *terms, fa_dtype type,
                  double unit, const fa_box *box);

/* Notes that memory ran out for some terms. */
void fa_lose_terms(const fa_slabs *slabs);

/* Writes the totals to the job's operands, and frees the slabs. False if terms were lost. */
bool fa_close_slabs(fa_slabs *slabs, const fa_job *job);

typedef bool fa_folder(void *terms, const fa_side *sides, int ndim);
typedef void fa_adder(char *sums, ptrdiff_t errors, const void *terms, const fa_side *sides,
                      int ndim);
