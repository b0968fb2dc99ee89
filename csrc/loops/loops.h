/* What the loops give the runtime. They are compiled for each instruction set and precision. */
#pragma once

#include "../activations/table.h"
#include "../fastact.h"

#define FA_ENUMERATE(name, ...) FA_ACTIVATION_##name,
enum { FA_ACTIVATIONS(FA_ENUMERATE) FA_ACTIVATION_COUNT };

/* Rows of adjacent elements. */
typedef struct {
    char *data;
    ptrdiff_t row_step;
} fa_span;

/* A rectangle of work. The spans are in the order of fa_form, but where that has a parameter's
 * gradient, a tile has the terms that are to be added to it. */
typedef struct {
    ptrdiff_t rows, columns;
    fa_dtype dtype;
    bool params_vary;  /* along a row, and then not down the rows; else one element a row */
    bool stream;       /* the outputs are native, aligned to a cache line, and too large to cache */
    unsigned prefetch; /* a bit for each span that the kernel would wait for */
    fa_span spans[FA_MAX_OPERANDS];
} fa_tile;

typedef void fa_kernel(const fa_tile *tile);
typedef fa_kernel *const fa_kernel_table[FA_ACTIVATION_COUNT][FA_FORMS];

/* Running sums, and their rounding errors, which lie `errors` bytes further on. */
typedef struct {
    char *data;
    ptrdiff_t row_step, column_step, errors;
} fa_sums;

/* Adds a dense rectangle of terms to the sums. A step of 0 adds many terms to one. */
typedef void fa_accumulator(fa_sums sums, const void *terms, ptrdiff_t rows, ptrdiff_t columns);

typedef bool fa_row_runner(fa_row_job *job);

typedef struct {
    fa_kernel_table *kernels;
    fa_accumulator *accumulate;
    fa_row_runner *rows;
} fa_loops;

/* The loops of the current instruction set that compute this dtype. */
const fa_loops *fa_loops_for(fa_dtype dtype);

int fa_parameter_count(int activation);
int fa_cost(int activation);
