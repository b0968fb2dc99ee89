/* The one elementwise loop. Inlined with a formula and a shape, it becomes a kernel. */
#pragma once

#include "../simd/storage.h"
#include "loops.h"

/* Vectors a pass. A formula is one long chain, and it takes several to fill the pipelines. */
enum { PASS = 4 };

/* The CPU's own prefetcher is late for stores, and stops at each page. */
enum { BYTES_AHEAD = 2048 };

/* From x and the parameters, a factor for each output, and then for each parameter's gradient. */
typedef void formula(vec *factors, vec x, const vec *params);

/* Each result is its factor, times the last input if there are several; with three inputs, the
 * first result takes the middle one too. That covers f(x), g f'(x) and the gated units. */
typedef struct {
    int outputs, inputs, params, terms;
} shape;

/* Where a pass is. The operands share one offset, since advancing a pointer for each would take
 * turns from the vector arithmetic. */
typedef struct {
    char *row[FA_MAX_OPERANDS];
    ptrdiff_t column, offset; /* the second in bytes, as stored */
    ptrdiff_t lanes;          /* that exist, in a pass of a single vector */
    fa_dtype dtype;
    bool prefetch, stream;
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

/* The larger goes first, or a small factor's product with it could underflow before the whole. */
INLINE vec times_both(vec factor, vec a, vec b) {
    vec a_size = magnitude(a), b_size = magnitude(b);
    return factor * where_less(a_size, b_size, b, a) * where_less(a_size, b_size, a, b);
}

/* Every load comes before every store, so an output may be any of the inputs. */
INLINE void pass(formula f, shape s, int count, const cursor *at, const vec *row_params) {
    int first_param = s.outputs + s.inputs, results = s.outputs + s.terms;
    ptrdiff_t offset = at->offset, native_offset = at->column * sizeof(real), lanes = at->lanes;
    vec x[PASS], last[PASS], middle[PASS], varying[FA_MAX_PARAMS][PASS], y[1 + FA_MAX_PARAMS][PASS];

    if (count > 1 && __builtin_expect(at->prefetch, 0))
        UNROLLED(k, first_param)
            if (k >= s.outputs || !at->stream) fetch_ahead(at->row[k] + offset);
    read_span(x, count, at->row[s.outputs] + offset, lanes, at->dtype);
    if (!row_params)
        UNROLLED(k, s.params)
            read_span(varying[k], count, at->row[first_param + k] + native_offset, lanes, NATIVE);
    UNROLLED(i, count) {
        vec params[FA_MAX_PARAMS], factors[1 + FA_MAX_PARAMS];
        UNROLLED(k, s.params)
            params[k] = row_params ? row_params[k] : varying[k][i];
        f(factors, x[i], params);
        UNROLLED(k, results)
            y[k][i] = factors[k];
    }
    if (s.inputs > 1) read_span(last, count, at->row[first_param - 1] + offset, lanes, at->dtype);
    if (s.inputs > 2) read_span(middle, count, at->row[first_param - 2] + offset, lanes, at->dtype);
    if (s.inputs > 1)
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

INLINE void map_rows(formula f, shape s, const fa_tile *tile, bool params_vary) {
    int first_param = s.outputs + s.inputs, spans = first_param + s.params + s.terms;
    ptrdiff_t columns = tile->columns, size = stored_size(tile->dtype), steps[FA_MAX_OPERANDS];
    ptrdiff_t whole = columns - columns % (PASS * LANES);
    cursor at = {.dtype = tile->dtype, .prefetch = tile->prefetch, .stream = tile->stream};
    UNROLLED(k, spans)
        at.row[k] = tile->spans[k].data, steps[k] = tile->spans[k].row_step;

    for (ptrdiff_t rows = tile->rows; rows; rows--) {
        vec constant[FA_MAX_PARAMS];
        if (!params_vary)
            UNROLLED(k, s.params)
                constant[k] = splat(*(real *)at.row[first_param + k]);
        const vec *row_params = params_vary ? NULL : constant;

        for (at.column = at.offset = 0; at.offset < whole * size;) {
            pass(f, s, PASS, &at, row_params);
            at.column += PASS * LANES, at.offset += PASS * LANES * size;
        }
        for (at.column = whole; __builtin_expect(at.column < columns, 0); at.column += LANES) {
            at.offset = at.column * size, at.lanes = columns - at.column;
            pass(f, s, 1, &at, row_params);
        }
        UNROLLED(k, spans)
            at.row[k] += steps[k];
    }
}

INLINE void map(formula f, shape s, const fa_tile *tile) {
    if (s.params && tile->params_vary)
        map_rows(f, s, tile, true);
    else
        map_rows(f, s, tile, false);
    if (tile->stream) end_streaming();
}
