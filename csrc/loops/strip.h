/* A strip: up to LANES rows as dense lines of numbers, whatever the user's layout.
 *
 * Either each row is a line, or the rows lie side by side in a single line, one to a lane. Both
 * ways, what is known of the rows is one vector with a lane for each, so they share each division
 * and logarithm. A row too long for the cache is visited a segment at a time. */
#pragma once

#include "../math/basics.h"
#include "../math/sum.h"
#include "../simd/storage.h"
#include "loops.h"

typedef struct {
    vec top, label_logit, sum, level;
    vec shift;    /* the top, but 0 for -inf */
    vec labelled; /* 1, or 0 in a row that is ignored */
} row_facts;

typedef struct {
    fa_span x, g;      /* hidden entries of x hold the padding */
    fa_span kept, out; /* either may be where x is, or where the other is */
    mask extents;      /* of each line; what lies beyond is read as padding */
    int lines;
    bool even;       /* all have the same extent */
    ptrdiff_t ahead; /* bytes from x to memory worth fetching during the arithmetic */

    bool side_by_side;
    bool whole_rows;          /* so what one pass leaves in `kept` is there for the next */
    ptrdiff_t segment, start; /* the segment's number and first position */
    real padding;
    real scale; /* of the logits; positive, as x has taken its sign */
    real gradient_scale;
    int64_t labels[LANES];

    row_facts known;
    bool infinite; /* some top is +inf */
} strip;

INLINE char *line_in(fa_span span, int j) { return span.data + j * span.row_step; }

/* One line, with the facts of each lane's row. The compiler drops what a pass does not use. */
typedef struct {
    char *x, *g, *kept, *out;
    ptrdiff_t extent, ahead;
    bool side_by_side, plain;
    real padding, scale, gradient_scale;
    row_facts known;
} line;

/* A reduction's two results. */
typedef struct {
    vec first, second;
} tally;

INLINE line whole_strip(const strip *s) {
    return (line){.ahead = s->ahead,
                  .side_by_side = s->side_by_side,
                  .plain = !s->infinite && s->scale == 1,
                  .padding = s->padding,
                  .scale = s->scale,
                  .gradient_scale = s->gradient_scale,
                  .known = s->known};
}

INLINE const line *go_to_line(line *l, const strip *s, int j, ptrdiff_t extent) {
    l->x = line_in(s->x, j), l->g = line_in(s->g, j);
    l->kept = line_in(s->kept, j), l->out = line_in(s->out, j);
    l->extent = extent;
    if (l->side_by_side) return l;
    const row_facts *k = &s->known;
    l->known = (row_facts){splat(k->top[j]),   splat(k->label_logit[j]), splat(k->sum[j]),
                           splat(k->level[j]), splat(k->shift[j]),       splat(k->labelled[j])};
    return l;
}

/* What a pass is given as x, and what else it does. */
enum {
    ENTRIES = 0,
    DISTANCES = 1, /* below the top */
    NUDGED = 2,    /* a top near 0 is nudged, so that distances are not subnormal */
    KEPT = 4,      /* what the pass before left in `kept` */
    KEEP = 8,      /* leave first + second in `kept` */
    COUNT = 16,    /* add up the second results too; they must add exactly */
    WITH_G = 32,
};

/* scale (x - top), which is 0 at a top of +inf too. Under a small scale both are halved first, as
 * their difference may overflow where the result does not. */
INLINE void to_distances(const line *l, vec *x, int count, int options) {
    vec shift = l->known.shift;
    if (l->plain) {
        UNROLLED(k, count)
            x[k] -= options & NUDGED ? nudged(shift) : shift;
    } else {
        real half = l->scale < 1 ? 0.5 : 1;
        UNROLLED(k, count)
            x[k] = or_zero(x[k] != shift, mul_add(x[k], half, shift * -half) * (l->scale / half));
    }
}

/* A vector of entries: x, the incoming gradient, and the position in the segment. */
typedef struct {
    vec x, g, position;
} entries;

/* Four whole vectors from the line's i-th number, or one that may be cut short. */
INLINE void read_vectors(vec *v, const line *l, const char *p, ptrdiff_t i, int count, real fill) {
    p += i * sizeof(real);
    if (count == 1 && l->extent - i < LANES)
        v[0] = load_first(p, (int)(l->extent - i), splat(fill));
    else
        load(v, count, p, NATIVE);
}

INLINE void write_vectors(const vec *v, const line *l, char *p, ptrdiff_t i, int count) {
    p += i * sizeof(real);
    if (count == 1 && l->extent - i < LANES)
        store_first(p, v[0], (int)(l->extent - i));
    else
        store(p, v, count, NATIVE);
}

INLINE void read_entries(entries *e, const line *l, ptrdiff_t i, int count, int options) {
    vec x[4], g[4];
    read_vectors(x, l, options & KEPT ? l->kept : l->x, i, count, l->padding);
    if (options & WITH_G) read_vectors(g, l, l->g, i, count, 0);
    if (options & DISTANCES) to_distances(l, x, count, options);
    UNROLLED(k, count) {
        ptrdiff_t at = i + k * LANES;
        e[k] = (entries){x[k], options & WITH_G ? g[k] : splat(0),
                         l->side_by_side ? splat((real)(at / LANES)) : lane_numbers() + (real)at};
    }
}

/* Runs step(l, i, count, ...) along the line, four vectors at a time while there are so many. */
#define IN_FOURS(step, l, ...)                                                                     \
    do {                                                                                           \
        ptrdiff_t i = 0;                                                                           \
        for (; i + 4 * LANES <= (l)->extent; i += 4 * LANES)                                       \
            step(l, i, 4, __VA_ARGS__);                                                            \
        for (; i < (l)->extent; i += LANES)                                                        \
            step(l, i, 1, __VA_ARGS__);                                                            \
    } while (0)

/* Runs step(l, j, ...) on each line, of which there is always a first. Narrow lines get a loop of
 * their own, in which the compiler knows that IN_FOURS comes to a single step. */
#define EACH_LINE(step, s, ...)                                                                    \
    do {                                                                                           \
        line l = whole_strip(s);                                                                   \
        ptrdiff_t first = (s)->extents[0];                                                         \
        int j = 0, lines = (s)->lines;                                                             \
        if ((s)->even && !l.side_by_side && first > 0 && first < LANES) {                          \
            do                                                                                     \
                step(go_to_line(&l, s, j, first), j, __VA_ARGS__);                                 \
            while (++j < lines);                                                                   \
        } else {                                                                                   \
            do                                                                                     \
                step(go_to_line(&l, s, j, (s)->extents[j]), j, __VA_ARGS__);                       \
            while (++j < lines);                                                                   \
        }                                                                                          \
    } while (0)

/* From a vector for each line, the vector with a lane for each row. */
INLINE vec over_rows(const strip *s, vec *by_line, vec combine(vec, vec)) {
    return s->side_by_side ? by_line[0] : fold_each(by_line, s->lines, combine);
}

typedef tally row_term(const line *l, entries e);
typedef vec row_formula(const line *l, entries e);

/* The few vectors left over are added plainly, so a short row pays nothing for compensation. */
typedef struct {
    total fours;
    vec rest, counted;
} line_sums;

INLINE void add_terms(const line *l, ptrdiff_t i, int count, int options, row_term term,
                      line_sums *sums) {
    entries e[4];
    vec first[4], second[4], kept[4];
    read_entries(e, l, i, count, options);
    UNROLLED(k, count) {
        tally t = term(l, e[k]);
        first[k] = t.first, second[k] = t.second;
        kept[k] = options & COUNT ? t.first + t.second : t.first;
    }
    if (count == 1)
        sums->rest += first[0];
    else
        sums->fours = plus(sums->fours, sum_of(first, count));
    if (options & COUNT) sums->counted += sum_of(second, count);
    if (options & KEEP) write_vectors(kept, l, l->kept, i, count);
    UNROLLED(k, count * (int)sizeof(vec) / 64) {
        __builtin_prefetch(l->x + l->ahead + i * sizeof(real) + k * 64);
        __builtin_prefetch(l->out + i * sizeof(real) + k * 64);
    }
}

INLINE void sum_line(const line *l, int j, int options, row_term term, vec *first, vec *second) {
    line_sums sums = {0};
    IN_FOURS(add_terms, l, options, term, &sums);
    first[j] =
        l->extent < 4 * LANES ? sums.rest : sums.fours.sum + (error_of(sums.fours) + sums.rest);
    second[j] = sums.counted;
}

INLINE tally sum_over(const strip *restrict s, int options, row_term term) {
    vec firsts[LANES], seconds[LANES];
    EACH_LINE(sum_line, s, options, term, firsts, seconds);
    return (tally){over_rows(s, firsts, vec_add),
                   options & COUNT ? over_rows(s, seconds, vec_add) : splat(0)};
}

INLINE void keep_largest(const line *l, ptrdiff_t i, int count, row_formula f, vec *largest) {
    entries e[4];
    read_entries(e, l, i, count, ENTRIES);
    UNROLLED(k, count)
        largest[k] = vec_max(f(l, e[k]), largest[k]);
}

INLINE void largest_in_line(const line *l, int j, row_formula f, vec *largest) {
    vec m[4] = {splat(-INF), splat(-INF), splat(-INF), splat(-INF)};
    IN_FOURS(keep_largest, l, f, m);
    largest[j] = l->extent < 4 * LANES ? m[0] : vec_max(vec_max(m[0], m[1]), vec_max(m[2], m[3]));
}

/* NaNs are passed over. */
INLINE vec largest_over(const strip *restrict s, row_formula f) {
    vec largest[LANES];
    EACH_LINE(largest_in_line, s, f, largest);
    return over_rows(s, largest, vec_max);
}

INLINE void write_entries(const line *l, ptrdiff_t i, int count, int options, row_formula f) {
    entries e[4];
    vec y[4];
    read_entries(e, l, i, count, options);
    UNROLLED(k, count)
        y[k] = f(l, e[k]);
    write_vectors(y, l, l->out, i, count);
}

INLINE void write_line(const line *l, int j, int options, row_formula f) {
    IN_FOURS(write_entries, l, options, f);
}

INLINE void write_over(const strip *restrict s, int options, row_formula f) {
    EACH_LINE(write_line, s, options, f);
}
