/* Compiled once for each instruction set, with float32 lanes. */
#include "stage.h"

#include "convert.h"
#include "copy.h"
#include "kept.h"

enum { WORTH_A_CALL = 32 }; /* adjacent elements, for converting them where they lie */

/* The elements from a box's first in the buffer to its last. */
static ptrdiff_t dense_span(const fa_box *box) {
    ptrdiff_t span = 1;
    for (int d = 0; d < box->ndim; d++)
        span += (box->sides[d].length - 1) * box->sides[d].dense_stride;
    return span;
}

/* Moves a box in planes. Each has the innermost side, and the longest of the others. */
static void move_planes(fa_transfer t, const fa_box *box, fa_direction way) {
    fa_side columns = box->ndim ? box->sides[box->ndim - 1] : (fa_side){1, 0, 1}, rows = {1, 0, 0};
    int longest = -1, size = fa_size_of(t.dense_type);
    ptrdiff_t planes = 1;
    for (int d = 0; d < box->ndim - 1; d++) {
        planes *= box->sides[d].length;
        if (box->sides[d].length >= rows.length) rows = box->sides[longest = d];
    }
    for (ptrdiff_t plane = 0; plane * rows.length < planes; plane++) {
        grid user = {t.user, rows.stride, columns.stride};
        grid dense = {t.dense, rows.dense_stride * size, columns.dense_stride * size};
        ptrdiff_t index = plane;
        for (int d = box->ndim - 2; index; d--) {
            fa_side side = box->sides[d];
            if (d == longest) continue;
            user.data += index % side.length * side.stride;
            dense.data += index % side.length * side.dense_stride * size;
            index /= side.length;
        }
        bool in = way == FA_GATHER;
        grid to = in ? dense : user, from = in ? user : dense;
        if (t.dense_type == t.operand->dtype)
            copy(to, from, rows.length, columns.length, size, t.operand->swapped);
        else
            for (ptrdiff_t row = 0; row < rows.length; row++)
                convert(moved(to, row, 0).data, in ? t.dense_type : t.operand->dtype,
                        moved(from, row, 0).data, in ? t.operand->dtype : t.dense_type,
                        columns.length);
    }
}

static bool converts_in_place(const fa_operand *operand, const fa_box *box) {
    if (operand->swapped || !box->ndim) return !operand->swapped;
    fa_side last = box->sides[box->ndim - 1];
    return last.stride == fa_size_of(operand->dtype) && last.dense_stride == 1 &&
           (last.length >= WORTH_A_CALL || box->ndim == 1);
}

/* By way of float32, as a function that computes in that type would. */
static void round_to(fa_dtype precision, fa_transfer t, ptrdiff_t count) {
    char *singles = t.dense_type == FA_FLOAT32 ? t.dense : t.spare, *narrowed = t.spare + 4 * count;
    if (singles != t.dense) convert(singles, FA_FLOAT32, t.dense, t.dense_type, count);
    if (precision != FA_FLOAT32) {
        convert(narrowed, precision, singles, FA_FLOAT32, count);
        convert(singles, FA_FLOAT32, narrowed, precision, count);
    }
    if (singles != t.dense) convert(t.dense, t.dense_type, singles, FA_FLOAT32, count);
}

void PER_TARGET(fa_stage)(fa_transfer t, const fa_box *box, fa_direction way) {
    if (way == FA_SCATTER_KEPT)
        return copy_kept(t.user, t.dense, t.spare, box->sides, box->ndim, fa_size_of(t.dense_type));
    fa_dtype stored = t.operand->dtype, precision = t.operand->precision;
    bool rounds = precision != stored && fa_size_of(precision) < fa_size_of(t.dense_type);
    if (rounds && way == FA_SCATTER) round_to(precision, t, dense_span(box));
    if (stored == t.dense_type || converts_in_place(t.operand, box)) {
        move_planes(t, box, way);
    } else {
        if (way == FA_SCATTER) convert(t.spare, stored, t.dense, t.dense_type, dense_span(box));
        move_planes((fa_transfer){t.operand, t.user, t.spare, stored}, box, way);
        if (way == FA_GATHER) convert(t.dense, t.dense_type, t.spare, stored, dense_span(box));
    }
    if (rounds && way == FA_GATHER) round_to(precision, t, dense_span(box));
}
