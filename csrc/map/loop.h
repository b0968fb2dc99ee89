/* The elementwise loop. Inlined with a formula and a shape, it becomes a kernel. */
#pragma once

#include "../math/products.h"
#include "../simd/storage.h"
#include "sprint.h"
#include "walk.h"

enum { MOST_RESULTS = 1 + MOST_PARAMS, MOST_SPANS = 3 + 2 * MOST_PARAMS };

/* Vectors that a turn of the loop takes. A formula is one long chain, and it takes several to fill
 * the pipelines. */
enum { TURN = 4 };

/* A formula takes the inputs and the parameters, and gives the outputs and the terms of sums. Each
 * of those is then multiplied by the last factor, and the first output by both if there are two.
 * That covers f(x), g f'(x) and the gated units. */
typedef struct {
    int outputs, inputs, factors, params, terms; /* the spans, in their order */

    /* Any input may be one number a row. The loop then has the type computed in, and no other. */
    bool any_constants;

    /* Each of these may be absent. */
    sprint *sprint;       /* takes most of a long native row */
    map_formula *steep;   /* turns the factor into the product, where the result overflowed */
    map_formula *careful; /* stands in for the formula where some entry's risk is over the limit */
    vec (*risk)(const vec *arguments);
    real limit;
} map_shape;

INLINE int first_param(map_shape s) { return s.outputs + s.inputs + s.factors; }
INLINE int spans_of(map_shape s) { return first_param(s) + s.params + s.terms; }

/* Where a turn is. */
typedef struct {
    char *row[MOST_SPANS];
    ptrdiff_t row_stride[MOST_SPANS];
    ptrdiff_t column, offset;        /* the second in bytes, as stored */
    ptrdiff_t lanes;                 /* that exist, in a turn of a single vector */
    ptrdiff_t moves[MOST_ARGUMENTS]; /* all ones if an input runs along the row, else 0 */
    fa_dtype dtype;
    unsigned prefetch;
    bool stream;
} cursor;

/* A formula's arguments, for each vector of a turn. */
typedef vec turn_arguments[TURN][MOST_ARGUMENTS];

INLINE void fetch_ahead(const char *p) {
    UNROLLED(line, TURN * (int)sizeof(vec) / 64)
        __builtin_prefetch(p + BYTES_AHEAD + line * 64);
}

/* A last vector of any stored type takes a call. With one type, its code is short enough here. */
INLINE void read_span(map_shape s, vec *v, int count, const char *p, ptrdiff_t lanes,
                      fa_dtype dtype) {
    if (count == 1 && !s.any_constants)
        v[0] = load_some(p, lanes, dtype);
    else if (count == 1 && lanes < LANES)
        v[0] = load_first(p, (int)lanes, splat(0));
    else
        load(v, count, p, dtype);
}

INLINE void write_span(map_shape s, const vec *v, int count, char *p, ptrdiff_t lanes,
                       fa_dtype dtype, bool stream) {
    if (count == 1 && !s.any_constants)
        store_some(p, v[0], lanes, dtype);
    else if (count == 1 && lanes < LANES)
        store_first(p, v[0], (int)lanes);
    else if (__builtin_expect(stream, 0))
        UNROLLED(i, count)
            store_streaming(p + i * sizeof(vec), v[i]);
    else
        store(p, v, count, dtype);
}

/* A constant stays where it is, by a mask and not by a branch. */
INLINE void read_inputs(map_shape s, int count, const cursor *at, turn_arguments a) {
    UNROLLED(k, s.inputs) {
        ptrdiff_t offset =
            s.any_constants ? at->column * (ptrdiff_t)sizeof(real) & at->moves[k] : at->offset;
        vec v[TURN];
        read_span(s, v, count, at->row[s.outputs + k] + offset, at->lanes, at->dtype);
        UNROLLED(i, count)
            a[i][k] = v[i];
    }
}

INLINE bool needs_care(map_shape s, int count, turn_arguments a) {
    vec largest = {0};
    UNROLLED(i, count)
        largest = vec_max(s.risk(a[i]), largest);
    return any_less(splat(s.limit), largest);
}

/* The formula gets copies, so that the turn's own vectors stay in registers if it is a call. */
INLINE void evaluate(map_formula f, map_shape s, int count, turn_arguments a, vec y[][TURN]) {
    UNROLLED(i, count) {
        vec arguments[MOST_ARGUMENTS], results[MOST_RESULTS];
        UNROLLED(k, s.inputs + s.params)
            arguments[k] = a[i][k];
        f(results, arguments);
        UNROLLED(k, s.outputs + s.terms)
            y[k][i] = results[k];
    }
}

/* g times each slope, which may have overflowed where the product does not. One branch serves the
 * whole turn, so that its vectors still interleave. It reads x again, which saves registers. */
INLINE void times_slopes(map_shape s, int count, const cursor *at, vec *slope, const vec *g,
                         turn_arguments a) {
    vec largest = {0}, product[TURN];
    UNROLLED(i, count) {
        largest = vec_max(magnitude(slope[i]), largest); /* which passes over a NaN */
        product[i] = slope[i] * g[i];
    }
    if (__builtin_expect(any(largest == INF), 0)) {
        read_inputs(s, count, at, a);
        UNROLLED(i, count) {
            vec exact = g[i];
            s.steep(&exact, a[i]);
            mask overflowed = (magnitude(slope[i]) == INF) & (magnitude(a[i][0]) < INF);
            product[i] = where(overflowed, exact, product[i]);
        }
    }
    UNROLLED(i, count)
        slope[i] = product[i];
}

/* Every load comes before every store, so an output may be any of the inputs. */
INLINE void turn(map_formula f, map_shape s, int count, const cursor *at, turn_arguments a) {
    int params = first_param(s), terms = params + s.params;
    ptrdiff_t offset = at->offset, native_offset = at->column * sizeof(real), lanes = at->lanes;
    vec last[TURN], other[TURN], y[MOST_RESULTS][TURN];

    if (count > 1 && __builtin_expect(at->prefetch, 0))
        UNROLLED(k, params)
            if (at->prefetch >> k & 1) fetch_ahead(at->row[k] + offset);
    read_inputs(s, count, at, a);
    if (s.careful && __builtin_expect(needs_care(s, count, a), 0))
        evaluate(s.careful, s, count, a, y);
    else
        evaluate(f, s, count, a, y);
    if (s.factors) read_span(s, last, count, at->row[params - 1] + offset, lanes, at->dtype);
    if (s.factors > 1) read_span(s, other, count, at->row[params - 2] + offset, lanes, at->dtype);
    if (s.steep)
        times_slopes(s, count, at, y[0], last, a);
    else if (s.factors)
        UNROLLED(k, s.outputs + s.terms)
            UNROLLED(i, count)
                y[k][i] = s.factors > 1 && k == 0 ? times_both(y[k][i], last[i], other[i])
                                                  : y[k][i] * last[i];
    UNROLLED(k, s.outputs)
        write_span(s, y[k], count, at->row[k] + offset, lanes, at->dtype, at->stream);
    UNROLLED(k, s.terms)
        write_span(s, y[s.outputs + k], count, at->row[terms + k] + native_offset, lanes, NATIVE,
                   false);
}

INLINE void next_row(cursor *at, map_shape s) {
    UNROLLED(k, spans_of(s))
        at->row[k] += at->row_stride[k];
}

/* Each of the next two loops runs the way that the parameters stay the same, so that whatever a
 * formula works out from them alone is worked out once. */

INLINE void along_the_row(map_formula f, map_shape s, cursor at, ptrdiff_t columns) {
    ptrdiff_t size = stored_size(at.dtype);
    turn_arguments a;
    vec constants[MOST_ARGUMENTS][TURN];
    UNROLLED(i, TURN)
        UNROLLED(k, s.params)
            a[i][s.inputs + k] = splat(*(loose_real *)at.row[first_param(s) + k]);
    UNROLLED(k, s.inputs * s.any_constants) {
        if (at.moves[k]) continue;
        vec constant = splat(*(loose_real *)at.row[s.outputs + k]);
        UNROLLED(i, TURN)
            constants[k][i] = constant;
        at.row[s.outputs + k] = (char *)constants[k];
    }
    if (s.sprint && is_native(at.dtype) && columns >= SHORTEST_SPRINT * LANES) {
        stretch row = {(loose_vec *)at.row[0], (loose_vec *)at.row[1],
                       (loose_vec *)at.row[first_param(s) - 1], columns / LANES, at.stream};
        UNROLLED(k, s.params)
            row.params[k] = a[0][s.inputs + k][0];
        at.column = s.sprint(&row) * LANES, at.offset = at.column * size;
    }
    /* Where the type is known, the loop is faster counting columns than bytes. */
    for (ptrdiff_t last = (columns - TURN * LANES) * size;
         s.any_constants ? at.column + TURN * LANES <= columns : at.offset <= last;
         at.column += TURN * LANES, at.offset += TURN * LANES * size)
        turn(f, s, TURN, &at, a);
    for (; __builtin_expect(at.column < columns, 0); at.column += LANES) {
        at.offset = at.column * size, at.lanes = columns - at.column;
        turn(f, s, 1, &at, a);
    }
}

INLINE void down_the_rows(map_formula f, map_shape s, int count, cursor at, ptrdiff_t rows) {
    turn_arguments a;
    UNROLLED(k, s.params) {
        vec v[TURN];
        char *p = at.row[first_param(s) + k] + at.column * sizeof(real);
        read_span(s, v, count, p, at.lanes, NATIVE);
        UNROLLED(i, count)
            a[i][s.inputs + k] = v[i];
    }
    at.offset = at.column * stored_size(at.dtype);
    do {
        turn(f, s, count, &at, a);
        next_row(&at, s);
    } while (--rows);
}

INLINE void map(map_formula f, map_shape s, const fa_tile *tile) {
    ptrdiff_t rows = tile->rows, columns = tile->columns;
    cursor at = {.dtype = NATIVE};
    if (s.any_constants) {
        UNROLLED(k, s.inputs)
            at.moves[k] = tile->constants >> (s.outputs + k) & 1 ? 0 : -1;
    } else {
        at.dtype = tile->dtype, at.stream = tile->streamed;
        at.prefetch = tile->prefetch & ((1u << first_param(s)) - 1);
    }
    UNROLLED(k, spans_of(s))
        at.row[k] = tile->spans[k].data, at.row_stride[k] = tile->spans[k].row_stride;

    if (s.params && tile->params_vary) {
        for (; at.column + TURN * LANES <= columns; at.column += TURN * LANES)
            down_the_rows(f, s, TURN, at, rows);
        for (; (at.lanes = columns - at.column) > 0; at.column += LANES)
            down_the_rows(f, s, 1, at, rows);
    } else {
        for (; rows; rows--, next_row(&at, s))
            along_the_row(f, s, at, columns);
    }
    if (at.stream) end_streaming();
}

/* What the walk is told of the loop with this shape. */
INLINE fa_loop loop_of(map_shape s, fa_tile_loop *run, fa_tile_loop *in_float64) {
    if (s.any_constants) return (fa_loop){run, {.any_constants = true}, .block = LANES};
    fa_loop loop = {run, {.half_types = true, .cached_prefetch = true}};
    if (s.terms) loop.incoming = first_param(s) - 1, loop.in_float64 = in_float64;
    return loop;
}

/* Makes the kernel of this name, from its formula and its shape. */
#define MAP_KERNEL(name, formula, ...)                                                             \
    MAP_KERNEL_AS(FA_PASTE(fa_, name), FA_PASTE(fa_loop_, name), formula, (map_shape){__VA_ARGS__})
#define MAP_KERNEL_AS(kernel, loop, formula, ...)                                                  \
    fa_tile_loop IN_FLOAT64(loop);                                                                 \
    void PER_TARGET(loop)(const fa_tile *tile) { map(formula, __VA_ARGS__, tile); }                \
    bool PER_TARGET(kernel)(const fa_job *job) {                                                   \
        fa_loop declared = loop_of(__VA_ARGS__, PER_TARGET(loop), IN_FLOAT64(loop));               \
        return fa_walk(job, &declared);                                                            \
    }
