/* Adds the terms of a parameter's gradient into its compensated sums. */
#include "../math/sum.h"
#include "../simd/storage.h"
#include "loops.h"

/* `count` lanes, up to a vector's, that lie `step` bytes apart. */
INLINE vec gather(const char *p, ptrdiff_t step, ptrdiff_t count) {
    if (count >= LANES && step == sizeof(real)) return *(const loose_vec *)p;
    vec v = {0};
    for (int i = 0; i < LANES && i < count; i++)
        v[i] = *(const real *)(p + i * step);
    return v;
}

INLINE void scatter(char *p, vec v, ptrdiff_t step, ptrdiff_t count) {
    if (count >= LANES && step == sizeof(real))
        *(loose_vec *)p = v;
    else
        for (int i = 0; i < LANES && i < count; i++)
            *(real *)(p + i * step) = v[i];
}

INLINE vec next_terms(const real *terms, ptrdiff_t count) {
    return gather((const char *)terms, sizeof(real), count);
}

INLINE total read_sums(fa_sums s, ptrdiff_t count) {
    return (total){gather(s.data, s.column_step, count),
                   gather(s.data + s.errors, s.column_step, count)};
}

INLINE void write_sums(fa_sums s, total t, ptrdiff_t count) {
    t = settled(t);
    scatter(s.data, t.sum, s.column_step, count);
    scatter(s.data + s.errors, t.error, s.column_step, count);
}

static void add_to_one(fa_sums s, const real *terms, ptrdiff_t count) {
    total t = {0};
    ptrdiff_t i = 0;
    for (vec v[4]; i + 4 * LANES <= count; i += 4 * LANES) {
        load(v, 4, (const char *)(terms + i), NATIVE);
        t = plus(t, sum_of(v, 4));
    }
    for (; i < count; i += LANES)
        t = plus(t, next_terms(terms + i, count - i));
    write_sums(s, plus(read_sums(s, 1), fold(value_of(t), vec_add)), 1);
}

static void add_to_each_column(fa_sums s, const real *terms, ptrdiff_t rows, ptrdiff_t columns) {
    for (ptrdiff_t left = columns; left > 0; left -= LANES) {
        total t = read_sums(s, left);
        for (ptrdiff_t row = 0; row < rows; row++)
            t = plus(t, next_terms(terms + row * columns, left));
        write_sums(s, t, left);
        terms += LANES;
        s.data += LANES * s.column_step;
    }
}

void PER_TARGET(fa_accumulate)(fa_sums s, const void *data, ptrdiff_t rows, ptrdiff_t columns) {
    const real *terms = data;
    ptrdiff_t together = s.row_step == 0 ? rows : 1; /* rows that share their sums */
    for (ptrdiff_t row = 0; row < rows; row += together, s.data += s.row_step) {
        if (s.column_step == 0)
            add_to_one(s, terms + row * columns, together * columns);
        else
            add_to_each_column(s, terms + row * columns, together, columns);
    }
}
