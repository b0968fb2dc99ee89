/* Moving elements between a user's layout and a dense buffer. */
#pragma once

#include "../fastact.h"

/* Element (row, column) is at data + row * row_step + column * column_step. */
typedef struct {
    char *data;
    ptrdiff_t row_step, column_step;
} fa_grid;

/* Copies rows x columns elements of 1, 2, 4 or 8 bytes, reversing their bytes if `swap`. */
void fa_copy(fa_grid to, fa_grid from, ptrdiff_t rows, ptrdiff_t columns, int size, bool swap);
