/* The loops of a pass. Inlined with a formula and a shape, they become its code. */
#pragma once

enum { CHUNK = 16 }; /* vectors that are added plainly, between compensated additions */

typedef struct {
    vec sum[MOST_SUMS], largest[MOST_MAXIMA][4];
} running;

INLINE void hide(yield *y, pass_shape s, mask live, real hidden) {
    UNROLLED(i, s.sums)
        y->sum[i] = or_zero(live, y->sum[i]);
    UNROLLED(i, s.maxima)
        y->largest[i] = where(live, y->largest[i], -INF);
    UNROLLED(i, 2)
        y->out[i] = where(live, y->out[i], hidden), y->term[i] = or_zero(live, y->term[i]);
}

INLINE void write_lanes(entry e, const lines *l, vec v) {
    char *p = address(e, l, sizeof(real));
    if (e.lanes < LANES)
        store_first(p, v, (int)e.lanes);
    else
        *(loose_vec *)p = v;
}

INLINE entry further(entry e, int vectors) { return e.index += vectors, e; }

/* Four whole vectors, or one that may be cut short. Every load comes before every store. */
INLINE void step(entry e, int count, formula f, pass_shape s, running *r) {
    const batch *b = e.b;
    yield y[4];
    UNROLLED(k, count) {
        entry here = further(e, k);
        here.x = read_lanes(here, &b->current);
        y[k] = f(here);
        if (s.keeps && e.lanes < LANES)
            y[k].kept = where_less(lane_numbers(), (real)e.lanes, y[k].kept, 0);
    }
    if (__builtin_expect(b->mask.data != NULL, 0))
        UNROLLED(k, count)
            hide(&y[k], s, load_flags(address(further(e, k), &b->mask, 1)), b->hidden);
    if (e.lanes < LANES) {
        UNROLLED(i, s.sums)
            y->sum[i] = where_less(lane_numbers(), (real)e.lanes, y->sum[i], 0);
        UNROLLED(i, s.maxima)
            y->largest[i] = where_less(lane_numbers(), (real)e.lanes, y->largest[i], -INF);
    }

    UNROLLED(i, s.sums)
        r->sum[i] +=
            count == 1 ? y->sum[i] : (y[0].sum[i] + y[1].sum[i]) + (y[2].sum[i] + y[3].sum[i]);
    UNROLLED(i, s.maxima)
        UNROLLED(k, count)
            r->largest[i][k] = vec_max(y[k].largest[i], r->largest[i][k]);
    UNROLLED(k, s.keeps * count)
        *(vec *)address(further(e, k), &b->kept, sizeof(real)) = y[k].kept;
    UNROLLED(i, 2) {
        if (s.out[i] && has(b, s.out[i]))
            UNROLLED(k, count)
                write_lanes(further(e, k), &b->operands[s.out[i]], y[k].out[i]);
        if (s.term[i] && has(b, s.term[i]))
            UNROLLED(k, count)
                *(vec *)address(further(e, k), &b->operands[s.term[i]], sizeof(real)) +=
                    y[k].term[i];
    }
}

INLINE running nothing_yet(void) {
    running r = {0};
    UNROLLED(i, MOST_MAXIMA)
        UNROLLED(k, 4)
            r.largest[i][k] = splat(-INF);
    return r;
}

/* A line of so many whole vectors, and `rest` lanes more. */
INLINE tally run_line(entry e, ptrdiff_t vectors, ptrdiff_t rest, formula f, pass_shape s) {
    running r = nothing_yet();
    total totals[MOST_SUMS] = {0};
    for (e.index = 0; e.index + 4 <= vectors;) {
        step(e, 4, f, s, &r);
        if ((e.index += 4) % CHUNK == 0)
            UNROLLED(i, s.sums)
                totals[i] = plus(totals[i], r.sum[i]), r.sum[i] = splat(0);
    }
    for (ptrdiff_t left = (vectors - e.index) * LANES + rest; left > 0; left -= LANES, e.index++) {
        if (!e.side_by_side) e.lanes = left;
        step(e, 1, f, s, &r);
    }
    tally t;
    UNROLLED(i, s.sums)
        t.sum[i] = vectors < CHUNK ? r.sum[i] : totals[i].sum + (error_of(totals[i]) + r.sum[i]);
    UNROLLED(i, s.maxima) {
        vec *m = r.largest[i];
        t.largest[i] = vectors < 4 ? m[0] : vec_max(vec_max(m[0], m[1]), vec_max(m[2], m[3]));
    }
    return t;
}

INLINE void run_side_by_side(batch *restrict b, formula f, pass_shape s) {
    for (int strip = 0; strip < b->strips; strip++) {
        facts *known = (facts *)b->known + strip, row = *known;
        tally t = run_line((entry){b, &row, {0}, true, strip, 0, LANES}, b->length, 0, f, s);
        UNROLLED(i, s.sums)
            known->found.sum[i] = t.sum[i];
        UNROLLED(i, s.maxima)
            known->found.largest[i] = t.largest[i];
    }
}

/* One row's facts in every lane. The compiler drops those that a formula does not use. */
INLINE void spread(facts *row, const facts *strip, int lane) {
    UNROLLED(i, (int)((sizeof(facts) - sizeof(tally)) / sizeof(vec)))
        ((vec *)(&row->found + 1))[i] = splat(((const vec *)(&strip->found + 1))[i][lane]);
}

/* `narrow` rows are shorter than a vector, and get a loop in which the compiler knows that. */
INLINE void run_along(batch *restrict b, formula f, pass_shape s, bool narrow) {
    for (int first = 0; first < b->rows; first += LANES) {
        facts *known = (facts *)b->known + first / LANES, row;
        vec sums[MOST_SUMS][LANES], maxima[MOST_MAXIMA][LANES];
        int count = b->rows - first < LANES ? b->rows - first : LANES, lane = 0;
        do {
            size_t extent = narrow ? b->length : extent_of(b, first + lane);
            if (narrow && extent == 0) __builtin_unreachable();
            spread(&row, known, lane);
            entry e = {b, &row, {0}, false, first + lane, 0, LANES};
            tally t = run_line(e, narrow ? 0 : extent / LANES, extent % LANES, f, s);
            UNROLLED(i, s.sums)
                sums[i][lane] = t.sum[i];
            UNROLLED(i, s.maxima)
                maxima[i][lane] = t.largest[i];
        } while (++lane < count);
        UNROLLED(i, s.sums)
            known->found.sum[i] = fold_each(sums[i], count, vec_add);
        UNROLLED(i, s.maxima)
            known->found.largest[i] = fold_each(maxima[i], count, vec_max);
    }
}

INLINE bool run_lines(batch *restrict b, formula f, pass_shape s) {
    if (b->side_by_side)
        run_side_by_side(b, f, s);
    else if (b->length > 0 && b->length < LANES && !b->limits)
        run_along(b, f, s, true);
    else
        run_along(b, f, s, false);
    return s.keeps;
}
