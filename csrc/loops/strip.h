/* A strip: the dense vectors that the row functions compute on, whatever the user's layout.
 *
 * It is either one row, running along the lanes, or LANES rows side by side, one to a lane. The
 * arithmetic is the same; the first kind only has to fold its lanes after a reduction. A row too
 * long for the cache is visited a segment at a time. */
#pragma once

#include "../math/sum.h"

typedef struct {
    const loose_vec *x, *g; /* hidden entries of x hold the function's padding */
    loose_vec *out;
    vec *work; /* scratch, which may be where x is */
    ptrdiff_t vectors;
    const char *soon_read, *soon_written; /* memory worth fetching during the arithmetic */

    bool side_by_side;
    bool whole_rows;          /* so what one pass leaves in `work` is there for the next */
    ptrdiff_t segment, start; /* the segment's number and first position */
    real scale;               /* of the logits; positive, as x has taken its sign */
    real gradient_scale;
    int64_t labels[LANES];
    mask labelled;

    /* What is known so far of each lane's row. */
    bool infinite; /* some top is +inf */
    vec top, label_logit, sum, level;
    vec shift; /* the top, but 0 for -inf */
} strip;

/* A reduction's two results. */
typedef struct {
    vec first, second;
} tally;

/* The position in the segment of each entry of vector i. */
INLINE vec positions(const strip *s, ptrdiff_t i) {
    return s->side_by_side ? splat((real)i) : lane_numbers() + (real)(i * LANES);
}

INLINE vec over_row(const strip *s, vec v, vec combine(vec, vec)) {
    return s->side_by_side ? v : fold(v, combine);
}

/* scale (x - top), which is 0 at a top of +inf too. Under a small scale both are halved first, as
 * their difference may overflow where the result does not. */
INLINE void to_distances(const strip *s, vec *x, int count) {
    if (s->infinite | (s->scale != 1)) {
        real half = s->scale < 1 ? 0.5 : 1;
        UNROLLED(k, count) {
            vec d = mul_add(x[k], half, s->shift * -half) * (s->scale / half);
            x[k] = or_zero(x[k] != s->shift, d);
        }
    } else {
        UNROLLED(k, count)
            x[k] -= s->shift;
    }
}

/* What a pass is given for each entry, and what else it does. */
enum {
    ENTRIES = 0,
    DISTANCES = 1, /* below the top */
    KEPT = 2,      /* what the pass before left in `work` */
    KEEP = 4,      /* leave first + second in `work` */
    COUNT = 8,     /* add up the second results too; they must add exactly */
};

INLINE void read_entries(const strip *s, vec *x, ptrdiff_t i, int count, int options) {
    UNROLLED(k, count)
        x[k] = (options & KEPT ? (const loose_vec *)s->work : s->x)[i + k];
    if (options & DISTANCES) to_distances(s, x, count);
}

/* Runs step(s, i, count, ...) over the strip, four vectors at a time while there are so many. */
#define IN_FOURS(step, s, ...)                                                                     \
    do {                                                                                           \
        ptrdiff_t i = 0;                                                                           \
        for (; i + 4 <= (s)->vectors; i += 4)                                                      \
            step(s, i, 4, __VA_ARGS__);                                                            \
        for (; i < (s)->vectors; i++)                                                              \
            step(s, i, 1, __VA_ARGS__);                                                            \
    } while (0)

typedef tally row_term(const strip *s, vec x, ptrdiff_t i);
typedef vec row_formula(const strip *s, vec x, ptrdiff_t i);

INLINE void add_terms(const strip *s, ptrdiff_t i, int count, int options, row_term term,
                      total *sum, vec *counted) {
    vec x[4], first[4], second[4];
    read_entries(s, x, i, count, options);
    UNROLLED(k, count) {
        tally t = term(s, x[k], i + k);
        first[k] = t.first, second[k] = t.second;
    }
    *sum = plus(*sum, sum_of(first, count));
    if (options & COUNT) *counted += sum_of(second, count);
    if (options & KEEP)
        UNROLLED(k, count)
            s->work[i + k] = options & COUNT ? first[k] + second[k] : first[k];
    UNROLLED(line, count * (int)sizeof(vec) / 64) {
        __builtin_prefetch(s->soon_read + i * sizeof(vec) + line * 64);
        __builtin_prefetch(s->soon_written + i * sizeof(vec) + line * 64);
    }
}

INLINE tally sum_over(const strip *restrict s, int options, row_term term) {
    total sum = {0};
    vec counted = {0};
    IN_FOURS(add_terms, s, options, term, &sum, &counted);
    return (tally){over_row(s, value_of(sum), vec_add),
                   options & COUNT ? over_row(s, counted, vec_add) : counted};
}

INLINE void keep_largest(const strip *s, ptrdiff_t i, int count, row_formula f, vec *largest) {
    UNROLLED(k, count)
        largest[k] = vec_max(f(s, s->x[i + k], i + k), largest[k]);
}

/* NaNs are passed over. */
INLINE vec largest_over(const strip *restrict s, row_formula f) {
    vec m[4] = {splat(-INF), splat(-INF), splat(-INF), splat(-INF)};
    IN_FOURS(keep_largest, s, f, m);
    return over_row(s, vec_max(vec_max(m[0], m[1]), vec_max(m[2], m[3])), vec_max);
}

INLINE void write_entries(const strip *s, ptrdiff_t i, int count, int options, row_formula f) {
    vec x[4];
    read_entries(s, x, i, count, options);
    UNROLLED(k, count)
        x[k] = f(s, x[k], i + k);
    UNROLLED(k, count)
        s->out[i + k] = x[k];
}

INLINE void write_over(const strip *restrict s, int options, row_formula f) {
    IN_FOURS(write_entries, s, options, f);
}
