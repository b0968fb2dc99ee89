/* A program that has been checked. */
#pragma once

#include "../runtime/dispatch.h"

struct fa_program {
    int operands, constant_count, temporaries, last_output;
    uint64_t read, written; /* a bit for each operand */
    void *linked[FA_MOST_TARGETS];
};

/* The steps as one target runs them; NULL if memory ran out. */
typedef void *fa_linker(const fa_program *program, const fa_step *steps, int count);
