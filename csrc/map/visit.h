/* How a tile's operands become spans, and its results reach the user.
 *
 * A job may end with a mask, which the loop never sees. Every output is then staged, and only the
 * entries that the mask keeps are copied out. */
#pragma once

#include <string.h>

#include "tiling.h"

/* What a buffer holds. A broadcast operand is the same from tile to tile. */
typedef struct {
    char *source;
    ptrdiff_t rows, columns;
} held;

/* One tile, on its way through a seat. */
typedef struct {
    fa_tile tile;
    ptrdiff_t rows, columns;
    char **places; /* of the operands, in the user's memory */
    char *keep;    /* a byte for each entry, if the mask keeps only some */
} visit;

static void locate(const walk *w, visit *v, ptrdiff_t index) {
    ptrdiff_t row = 0, column = 0;
    if (index) {
        column = index % w->tiles_along * w->tile_columns, index /= w->tiles_along;
        row = index % w->tiles_down * w->tile_rows, index /= w->tiles_down;
    }
    if (w->tile_planes > 1) {
        ptrdiff_t planes = w->layout.axes[w->down - 1].length;
        ptrdiff_t groups = fa_ceil_div(planes, w->tile_planes);
        ptrdiff_t plane = index % groups * w->tile_planes;
        v->tile.planes = fa_min(w->tile_planes, planes - plane);
        index = index / groups * planes + plane;
    }
    ptrdiff_t end = fa_min(column + w->tile_columns - w->lead, w->columns);
    if (column < w->lead) v->tile.streamed = 0;
    column = fa_max(column - w->lead, 0);
    v->rows = fa_min(w->tile_rows, w->rows - row), v->columns = end - column;
    fa_seek(v->places, &w->layout, 0, w->down, index);
    fa_advance(v->places, &w->layout, w->down, row);
    fa_advance(v->places, &w->layout, w->layout.ndim - 1, column);
}

static void describe_box(fa_box *box, const walk *w, int k, ptrdiff_t rows, ptrdiff_t columns) {
    box->ndim = 0;
    fa_add_side(box, rows, stride_down(w, k), columns);
    if (!w->flat || w->feeds[k].constant) return fa_add_side(box, columns, stride_along(w, k), 1);
    for (int d = w->down + 1; d < w->layout.ndim; d++) {
        columns /= w->layout.axes[d].length;
        fa_add_side(box, w->layout.axes[d].length, w->layout.axes[d].strides[k], columns);
    }
}

static fa_transfer transfer_of(const walk *w, const visit *v, int k) {
    return (fa_transfer){&w->job->operands[k], v->places[k], v->tile.scratch + w->feeds[k].buffer,
                         w->feeds[k].type, v->tile.scratch + w->spare};
}

static void gather(const walk *w, const visit *v, int k, ptrdiff_t rows, ptrdiff_t columns) {
    fa_box box;
    describe_box(&box, w, k, rows, columns);
    fa_stage(transfer_of(w, v, k), &box, FA_GATHER);
}

/* False if the mask keeps nothing. */
static bool read_mask(const walk *w, visit *v) {
    int k = w->job->count - 1;
    char *keep = v->tile.scratch + w->feeds[k].buffer;
    gather(w, v, k, v->rows, v->columns);
    if (memchr(keep, 0, v->rows * v->columns)) v->keep = keep;
    return *keep || memcmp(keep, keep + 1, v->rows * v->columns - 1);
}

/* Where the loop finds an operand. A staged input is gathered, unless its buffer has it already. */
static fa_span open_span(const walk *w, const visit *v, int k, held *has) {
    feed f = w->feeds[k];
    if (!f.staged)
        return (fa_span){v->places[k], stride_down(w, k),
                         w->tile_planes > 1 ? w->layout.axes[w->down - 1].strides[k] : 0};
    char *buffer = v->tile.scratch + f.buffer;
    if (w->tile.adding >> k & 1) {
        memset(buffer, 0, (f.constant ? w->loop->block : v->columns) * fa_size_of(f.type));
        return (fa_span){buffer};
    }
    bool read = fa_is_read(w->job->operands[k].role);
    bool one_row = read && !stride_down(w, k) && (!w->flat || f.constant);
    held wanted = {v->places[k], one_row ? 1 : v->rows, f.constant ? 1 : v->columns};
    if (read && (has->source != wanted.source || has->rows < wanted.rows ||
                 has->columns != wanted.columns)) {
        gather(w, v, k, wanted.rows, wanted.columns);
        *has = wanted;
    }
    return (fa_span){buffer, one_row ? 0 : wanted.columns * fa_size_of(f.type)};
}

static void deliver(const walk *w, const visit *v, int k) {
    fa_transfer out = transfer_of(w, v, k);
    fa_box box;
    describe_box(&box, w, k, v->rows, v->columns);
    if (v->keep && !fa_stored_as(out.operand, out.dense_type)) {
        fa_box run = {1, {{v->rows * v->columns, fa_size_of(out.operand->dtype), 1}}};
        char *as_stored = v->tile.scratch + w->as_stored;
        fa_stage((fa_transfer){out.operand, as_stored, out.dense, out.dense_type, out.spare}, &run,
                 FA_SCATTER);
        out.dense = as_stored, out.dense_type = out.operand->dtype;
    }
    if (v->keep) out.spare = v->keep;
    fa_stage(out, &box, v->keep ? FA_SCATTER_KEPT : FA_SCATTER);
}
