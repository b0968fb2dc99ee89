/* The elementwise loop. Inlined with a formula and a shape, it becomes a kernel. */
#pragma once

#include "../math/products.h"
#include "../simd/storage.h"
#include "sprint.h"
#include "walk.h"

enum { MOST_SPANS = 3 + 2 * MOST_PARAMS };

/* Vectors a pass. A formula is one long chain, and it takes several to fill the pipelines. */
enum { PASS = 4 };

/* Each result is its factor, times the last input if there are several; with three inputs, the
 * first result takes the middle one too. That covers f(x), g f'(x) and the gated units. */
typedef struct {
    int outputs, inputs, params, terms;
    formula *steep; /* if set: turns the last input into the result, where the factor overflowed */
    sprint *sprint; /* if set: takes most of a long native row */
} shape;

/* Where a pass is. */
typedef struct {
    char *row[MOST_SPANS];
    ptrdiff_t row_stride[MOST_SPANS];
    ptrdiff_t column, offset; /* the second in bytes, as stored */
    ptrdiff_t lanes;          /* that exist, in a pass of a single vector */
    fa_dtype dtype;
    unsigned prefetch;
    bool stream;
} cursor;

INLINE void fetch_ahead(const char *p) {
    UNROLLED(line, PASS * (int)sizeof(vec) / 64)
        __builtin_prefetch(p + BYTES_AHEAD + line * 64);
}

INLINE void read_span(vec *v, int count, const char *p, ptrdiff_t lanes, fa_dtype dtype) {
    if (count == 1)
        v[0] = load_some(p, lanes, dtype);
    else
        load(v, count, p, dtype);
}

INLINE void write_span(const vec *v, int count, char *p, ptrdiff_t lanes, fa_dtype dtype,
                       bool stream) {
    if (count == 1)
        store_some(p, v[0], lanes, dtype);
    else if (__builtin_expect(stream, 0))
        UNROLLED(i, count)
            store_streaming(p + i * sizeof(vec), v[i]);
    else
        store(p, v, count, dtype);
}

/* g times each slope, which may have overflowed where the product does not. One branch serves the
 * whole pass, so that its vectors still interleave. */
INLINE void times_slopes(formula steep, int count, vec *slope, const vec *g, const vec *x,
                         vec params[PASS][MOST_PARAMS]) {
    vec largest = {0}, product[PASS];
    UNROLLED(i, count) {
        largest = vec_max(magnitude(slope[i]), largest); /* which passes over a NaN */
        product[i] = slope[i] * g[i];
    }
    if (__builtin_expect(any(largest == INF), 0))
        UNROLLED(i, count) {
            vec exact = g[i];
            steep(&exact, x[i], params[i]);
            product[i] =
                where((magnitude(slope[i]) == INF) & (magnitude(x[i]) < INF), exact, product[i]);
        }
    UNROLLED(i, count)
        slope[i] = product[i];
}

/* Every load comes before every store, so an output may be any of the inputs. */
INLINE void pass(formula f, shape s, int count, const cursor *at, vec params[PASS][MOST_PARAMS]) {
    int first_param = s.outputs + s.inputs, results = s.outputs + s.terms;
    ptrdiff_t offset = at->offset, native_offset = at->column * sizeof(real), lanes = at->lanes;
    vec x[PASS], last[PASS], middle[PASS], y[1 + MOST_PARAMS][PASS];

    if (count > 1 && __builtin_expect(at->prefetch, 0))
        UNROLLED(k, first_param)
            if (at->prefetch >> k & 1) fetch_ahead(at->row[k] + offset);
    read_span(x, count, at->row[s.outputs] + offset, lanes, at->dtype);
    UNROLLED(i, count) {
        vec factors[1 + MOST_PARAMS];
        f(factors, x[i], params[i]);
        UNROLLED(k, results)
            y[k][i] = factors[k];
    }
    if (s.inputs > 1) read_span(last, count, at->row[first_param - 1] + offset, lanes, at->dtype);
    if (s.inputs > 2) read_span(middle, count, at->row[first_param - 2] + offset, lanes, at->dtype);
    if (s.steep)
        times_slopes(s.steep, count, y[0], last, x, params);
    else if (s.inputs > 1)
        UNROLLED(k, results)
            UNROLLED(i, count)
                y[k][i] = s.inputs > 2 && k == 0 ? times_both(y[k][i], last[i], middle[i])
                                                 : y[k][i] * last[i];
    UNROLLED(k, s.outputs)
        write_span(y[k], count, at->row[k] + offset, lanes, at->dtype, at->stream);
    UNROLLED(k, s.terms)
        write_span(y[s.outputs + k], count, at->row[first_param + s.params + k] + native_offset,
                   lanes, NATIVE, false);
}

INLINE int spans_of(shape s) { return s.outputs + s.inputs + s.params + s.terms; }

INLINE void next_row(cursor *at, shape s) {
    UNROLLED(k, spans_of(s))
        at->row[k] += at->row_stride[k];
}

/* Each of the next two loops runs the way that the parameters stay the same, so that whatever a
 * formula works out from them alone is worked out once. */

INLINE void along_the_row(formula f, shape s, cursor at, ptrdiff_t columns) {
    ptrdiff_t size = stored_size(at.dtype);
    vec params[PASS][MOST_PARAMS];
    UNROLLED(i, PASS)
        UNROLLED(k, s.params)
            params[i][k] = splat(*(loose_real *)at.row[s.outputs + s.inputs + k]);
    if (s.sprint && is_native(at.dtype) && columns >= SHORTEST_SPRINT * LANES) {
        stretch row = {(loose_vec *)at.row[0], (loose_vec *)at.row[1],
                       (loose_vec *)at.row[s.inputs], columns / LANES, at.stream};
        UNROLLED(k, s.params)
            row.params[k] = params[0][k][0];
        at.column = s.sprint(&row) * LANES, at.offset = at.column * size;
    }
    for (ptrdiff_t last = (columns - PASS * LANES) * size; at.offset <= last;
         at.column += PASS * LANES, at.offset += PASS * LANES * size)
        pass(f, s, PASS, &at, params);
    for (; __builtin_expect(at.column < columns, 0); at.column += LANES) {
        at.offset = at.column * size, at.lanes = columns - at.column;
        pass(f, s, 1, &at, params);
    }
}

INLINE void down_the_rows(formula f, shape s, int count, cursor at, ptrdiff_t rows) {
    vec params[PASS][MOST_PARAMS], v[PASS];
    UNROLLED(k, s.params) {
        char *p = at.row[s.outputs + s.inputs + k] + at.column * sizeof(real);
        read_span(v, count, p, at.lanes, NATIVE);
        UNROLLED(i, count)
            params[i][k] = v[i];
    }
    at.offset = at.column * stored_size(at.dtype);
    do {
        pass(f, s, count, &at, params);
        next_row(&at, s);
    } while (--rows);
}

INLINE void map(formula f, shape s, const fa_tile *tile) {
    ptrdiff_t rows = tile->rows, columns = tile->columns;
    cursor at = {.dtype = tile->dtype, .stream = tile->stream};
    at.prefetch = tile->prefetch & ((1u << (s.outputs + s.inputs)) - 1);
    UNROLLED(k, spans_of(s))
        at.row[k] = tile->spans[k].data, at.row_stride[k] = tile->spans[k].row_stride;

    if (s.params && tile->params_vary) {
        for (; at.column + PASS * LANES <= columns; at.column += PASS * LANES)
            down_the_rows(f, s, PASS, at, rows);
        for (; (at.lanes = columns - at.column) > 0; at.column += LANES)
            down_the_rows(f, s, 1, at, rows);
    } else {
        for (; rows; rows--, next_row(&at, s))
            along_the_row(f, s, at, columns);
    }
    if (at.stream) end_streaming();
}
