/* A program that has been checked. */
#pragma once

#include "../runtime/dispatch.h"

/* These words leave the running value as it is, but for the first, which takes it from any place.
 * It is saved in a temporary place, and stored in an output. If `check` finds it not finite, the
 * block is left to the program's careful part, which follows `otherwise`. */
enum { FA_LOAD, FA_SAVE, FA_STORE, FA_CHECK, FA_OTHERWISE, FA_MOVES };

/* A step names the places that its word reads, and then those that it writes. */
typedef struct {
    const char *name;
    int reads, writes;
} fa_word;
extern const fa_word fa_words[];

enum { FA_MOST_FOLDS = 4, FA_MOST_MAXIMA = 2 }; /* of a pass that reduces; maxima come first */
enum { FA_BLOCK = 8 };                          /* vectors */

enum { FA_USUAL, FA_CAREFUL, FA_PARTS };

typedef struct {
    const fa_step *steps;
    int count;
    int places, references; /* that its steps name; the second counts those of operands */
} fa_part;

/* Whether a pass's folds give numbers of the rows. Those of the pass that writes may instead add to
 * the job's sums. */
static inline bool fa_reduces(const fa_pass *pass, int operands) {
    return !pass->writes || (pass->fold_count && pass->folds->target >= operands);
}

struct fa_program {
    int operands, constant_count, temporaries;
    uint64_t read, written, usually_read; /* a bit for each operand */
    fa_part parts[FA_PARTS];
    fa_step steps[];
};
