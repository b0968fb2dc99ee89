/* Copying a plane of elements as they are stored. Inlined with a constant size, each memcpy here is
 * a single move of any alignment. */
#pragma once

#include "../simd/simd.h"
#include "layout.h"

/* Element (row, column) is at data + row * row_stride + column * column_stride. */
typedef struct {
    char *data;
    ptrdiff_t row_stride, column_stride;
} grid;

/* The CPU's own prefetcher does not follow long strides. Ours goes the shorter of these ways. */
enum { ROWS_AHEAD = 8, BYTES_AHEAD = 2048 };

typedef uint32_t block __attribute__((vector_size(16), aligned(1), may_alias));

INLINE grid moved(grid g, ptrdiff_t rows, ptrdiff_t columns) {
    g.data += rows * g.row_stride + columns * g.column_stride;
    return g;
}

INLINE grid transposed(grid g) { return (grid){g.data, g.column_stride, g.row_stride}; }

INLINE block *block_at(grid g, ptrdiff_t row, ptrdiff_t column) {
    return (block *)moved(g, row, column).data;
}

/* The even elements of a and b, and the odd ones, for elements of 4 or 8 bytes. */
INLINE block evens(block a, block b, int size) {
    return size == 4 ? __builtin_shufflevector(a, b, 0, 2, 4, 6)
                     : __builtin_shufflevector(a, b, 0, 1, 4, 5);
}

INLINE block odds(block a, block b, int size) {
    return size == 4 ? __builtin_shufflevector(a, b, 1, 3, 5, 7)
                     : __builtin_shufflevector(a, b, 2, 3, 6, 7);
}

INLINE void copy_each(grid to, grid from, ptrdiff_t rows, ptrdiff_t columns, int size, bool swap) {
    if (columns < 8 && rows > columns) {
        ptrdiff_t longer = rows;
        to = transposed(to), from = transposed(from), rows = columns, columns = longer;
    }
    for (ptrdiff_t row = 0; row < rows; row++) {
        char *target = moved(to, row, 0).data, *source = moved(from, row, 0).data;
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < columns; i++) {
            uint64_t value = 0;
            memcpy(&value, source + i * from.column_stride, size);
            if (swap) value = __builtin_bswap64(value);
            memcpy(target + i * to.column_stride, (char *)&value + (swap ? 8 - size : 0), size);
        }
    }
}

/* Squares of one block a side, turned in registers. A last square overlaps the one before it. */
INLINE void transpose(grid to, grid from, ptrdiff_t rows, ptrdiff_t columns, int size) {
    const int side = 16 / size;
    for (ptrdiff_t r = 0; r < rows; r += side) {
        for (ptrdiff_t c = 0; c < columns; c += side) {
            ptrdiff_t row = fa_min(r, rows - side), column = fa_min(c, columns - side);
            block v[4], turned[4];
            for (int i = 0; i < side; i++)
                v[i] = *block_at(from, row, column + i);
            for (int round = 1; round < side; round *= 2) {
                for (int i = 0; i < side / 2; i++) {
                    turned[i] = evens(v[2 * i], v[2 * i + 1], size);
                    turned[i + side / 2] = odds(v[2 * i], v[2 * i + 1], size);
                }
                for (int i = 0; i < side; i++)
                    v[i] = turned[i];
            }
            for (int i = 0; i < side; i++)
                *block_at(to, row + i, column) = v[i];
        }
    }
}

/* Blocks stop short of the last element, as the gap after it may lie outside the array. */
INLINE void every_other(grid to, grid from, ptrdiff_t rows, ptrdiff_t columns, int size) {
    ptrdiff_t blocks = (columns - 1) / (16 / size), done = blocks * (16 / size);
    for (ptrdiff_t row = 0; row < rows; row++) {
        block *target = block_at(to, row, 0), *source = block_at(from, row, 0);
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < blocks; i++)
            target[i] = evens(source[2 * i], source[2 * i + 1], size);
    }
    copy_each(moved(to, 0, done), moved(from, 0, done), rows, columns - done, size, false);
}

/* Rows of adjacent bytes, in pieces of a fixed size. A last piece overlaps the one before it. */
INLINE void copy_pieces(grid to, grid from, ptrdiff_t rows, ptrdiff_t bytes, int piece) {
    ptrdiff_t ahead =
        bytes * ROWS_AHEAD > BYTES_AHEAD ? fa_max(BYTES_AHEAD / bytes, 1) : ROWS_AHEAD;
    for (ptrdiff_t row = 0; row < rows; row++, to = moved(to, 1, 0), from = moved(from, 1, 0)) {
        for (ptrdiff_t i = 0; i == 0 || i < bytes - piece; i += piece) {
            if (i == 0 || piece == sizeof(vec)) {
                __builtin_prefetch(moved(from, ahead, 0).data + i);
                __builtin_prefetch(moved(to, ahead, 0).data + i);
            }
            memcpy(to.data + i, from.data + i, piece);
            if (piece > 2 && piece < (int)sizeof(vec)) break; /* the row is under two pieces */
        }
        memcpy(to.data + bytes - piece, from.data + bytes - piece, piece);
    }
}

static void copy_rows(grid to, grid from, ptrdiff_t rows, ptrdiff_t bytes) {
    if (bytes >= (ptrdiff_t)sizeof(vec))
        copy_pieces(to, from, rows, bytes, sizeof(vec));
    else if (bytes >= 32)
        copy_pieces(to, from, rows, bytes, 32);
    else if (bytes >= 16)
        copy_pieces(to, from, rows, bytes, 16);
    else if (bytes >= 8)
        copy_pieces(to, from, rows, bytes, 8);
    else
        copy_pieces(to, from, rows, bytes, 2);
}

/* An element in every place of a vector. */
INLINE bits repeated(const char *element, int size) {
    typedef uint64_t pairs __attribute__((vector_size(sizeof(vec))));
    uint64_t value = 0;
    memcpy(&value, element, size);
    if (size == 8) return (bits)(value + (pairs){0});
    return (uint32_t)value * (size == 1 ? 0x01010101u : size == 2 ? 0x10001u : 1) + (bits){0};
}

/* Each row from a single element. Where rows touch, one may spill into those that come later. */
INLINE void fill_rows(grid to, grid from, ptrdiff_t rows, ptrdiff_t columns, int size) {
    ptrdiff_t bytes = columns * size, last = bytes - (ptrdiff_t)sizeof(vec), row = 0;
    if (last >= 0) {
        for (; row < rows; row++) {
            char *target = moved(to, row, 0).data;
            vec v = (vec)repeated(moved(from, row, 0).data, size);
            for (ptrdiff_t i = 0; i < last; i += sizeof(vec))
                *(loose_vec *)(target + i) = v;
            *(loose_vec *)(target + last) = v;
        }
    } else if (to.row_stride == bytes) {
        for (ptrdiff_t safe = rows - (ptrdiff_t)sizeof(vec) / bytes; row < safe; row++)
            *(loose_vec *)moved(to, row, 0).data = (vec)repeated(moved(from, row, 0).data, size);
    }
    copy_each(moved(to, row, 0), moved(from, row, 0), rows - row, columns, size, false);
}

/* Rare enough to take a byte at a time. */
static void copy_long_doubles(grid to, grid from, ptrdiff_t rows, ptrdiff_t columns, int size,
                              bool swap) {
    for (ptrdiff_t row = 0; row < rows; row++)
        for (ptrdiff_t column = 0; column < columns; column++)
            for (int i = 0; i < size; i++)
                moved(to, row, column).data[i] =
                    moved(from, row, column).data[swap ? size - 1 - i : i];
}

INLINE void copy_sized(grid to, grid from, ptrdiff_t rows, ptrdiff_t columns, int size, bool swap) {
    bool blockwise = to.column_stride == size && columns * size >= 16;
    if (swap)
        copy_each(to, from, rows, columns, size, true);
    else if (to.column_stride == size && from.column_stride == size && columns > 1)
        copy_rows(to, from, rows, columns * size);
    else if (to.column_stride == size && from.column_stride == 0)
        fill_rows(to, from, rows, columns, size);
    else if (blockwise && size >= 4 && from.row_stride == size && rows * size >= 16)
        transpose(to, from, rows, columns, size);
    else if (blockwise && size >= 4 && from.column_stride == 2 * size)
        every_other(to, from, rows, columns, size);
    else
        copy_each(to, from, rows, columns, size, false);
}

/* Reverses each element's bytes if `swap`. */
static void copy(grid to, grid from, ptrdiff_t rows, ptrdiff_t columns, int size, bool swap) {
    if (rows > 1 && to.row_stride == size) {
        ptrdiff_t dense = rows;
        to = transposed(to), from = transposed(from), rows = columns, columns = dense;
    }
    switch (size) {
    case 1: copy_sized(to, from, rows, columns, 1, false); break;
    case 2: copy_sized(to, from, rows, columns, 2, swap); break;
    case 4: copy_sized(to, from, rows, columns, 4, swap); break;
    case 8: copy_sized(to, from, rows, columns, 8, swap); break;
    default: copy_long_doubles(to, from, rows, columns, size, swap);
    }
}
