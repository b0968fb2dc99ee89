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
    UNROLLED(i, MOST_OUTPUTS)
        y->out[i] = where(live, y->out[i], hidden), y->term[i] = or_zero(live, y->term[i]);
}

INLINE void write_lanes(entry e, int k, ptrdiff_t offset, vec v) {
    char *p = address(e, k) + offset;
    if (is_native(e.dtype))
        store_up_to(p, v, e.lanes);
    else if (e.lanes < LANES)
        store_some(p, v, e.lanes, e.dtype);
    else
        store(p, &v, 1, e.dtype);
}

INLINE entry further(entry e, int part) { return e.part = part, e; }

/* Writes the last batch's output. The pass first meets that memory here, or in what it keeps. */
INLINE void write_deferred(entry e, int count, const yield *y, pass_shape s) {
    ptrdiff_t back = e.line->to_last[s.deferred],
              first_met = back - s.keeps * e.line->to_last[KEPT];
    UNROLLED(k, count)
        __builtin_prefetch(address(further(e, k), s.deferred) + first_met + WRITE_AHEAD);
    if (__builtin_expect(e.line->deferred, 1))
        UNROLLED(k, count)
            write_lanes(further(e, k), s.deferred, back, y[k].deferred);
}

/* Several whole vectors, or one that may be cut short. Every load comes before every store. */
INLINE void turn(entry e, int count, bool masked, pass_formula f, pass_shape s, running *r) {
    yield y[TURN];
    UNROLLED(k, count) {
        entry here = further(e, k);
        here.x = operand(here, CURRENT);
        y[k] = f(here);
    }
    if (__builtin_expect(masked, 0))
        UNROLLED(k, count)
            hide(&y[k], s, load_flags(address(further(e, k), MASK)), e.line->hidden);
    if (e.lanes < LANES) {
        UNROLLED(i, s.sums)
            y->sum[i] = where_less(lane_numbers(), (real)e.lanes, y->sum[i], 0);
        UNROLLED(i, s.maxima)
            y->largest[i] = where_less(lane_numbers(), (real)e.lanes, y->largest[i], -INF);
        UNROLLED(i, MOST_OUTPUTS)
            y->term[i] = where_less(lane_numbers(), (real)e.lanes, y->term[i], 0);
    }

    UNROLLED(i, s.sums) {
        vec terms[TURN];
        UNROLLED(k, count)
            terms[k] = y[k].sum[i];
        r->sum[i] += sum_of(terms, count);
    }
    UNROLLED(i, s.maxima)
        UNROLLED(k, count)
            r->largest[i][k % 4] = vec_max(y[k].largest[i], r->largest[i][k % 4]);
    if (s.deferred) write_deferred(e, count, y, s);
    UNROLLED(k, s.keeps * count)
        write_lanes(further(e, k), KEPT, 0, y[k].kept);
    UNROLLED(i, MOST_OUTPUTS) {
        if (s.out[i] && (i == 0 || given(e, s.out[i])))
            UNROLLED(k, count)
                write_lanes(further(e, k), s.out[i], 0, y[k].out[i]);
        if (s.term[i] && given(e, s.term[i]))
            UNROLLED(k, count)
                *(vec *)address(further(e, k), s.term[i]) += y[k].term[i];
    }
}

/* A line of so many whole vectors, and `rest` lanes more. */
INLINE tally run_line(entry e, ptrdiff_t vectors, ptrdiff_t rest, pass_formula f, pass_shape s) {
    running r = {0};
    total totals[MOST_SUMS] = {0};
    bool masked = !s.chained && given(e, MASK);
    UNROLLED(i, MOST_MAXIMA * 4)
        r.largest[i / 4][i % 4] = splat(-INF);
    int width = s.rare ? 1 : TURN, chunk = CHUNK / TURN * width;
    for (ptrdiff_t end = s.sums ? chunk : vectors;; end += chunk) {
        for (ptrdiff_t stop = end < vectors ? end : vectors; e.index + width <= stop;
             e.index += width)
            turn(e, width, masked, f, s, &r);
        if (end >= vectors) break;
        UNROLLED(i, s.sums)
            totals[i] = plus(totals[i], r.sum[i]), r.sum[i] = splat(0);
    }
    for (ptrdiff_t left = (vectors - e.index) * LANES + rest; left > 0; left -= LANES, e.index++) {
        if (!e.side_by_side) e.lanes = left;
        turn(e, 1, masked, f, s, &r);
    }
    tally t;
    UNROLLED(i, s.sums)
        t.sum[i] = vectors <= chunk ? r.sum[i] : totals[i].sum + (error_of(totals[i]) + r.sum[i]);
    UNROLLED(i, s.maxima) {
        vec *m = r.largest[i];
        t.largest[i] = vectors < TURN ? m[0] : vec_max(vec_max(m[0], m[1]), vec_max(m[2], m[3]));
    }
    return t;
}

/* The same, with the same bits, for fewer vectors than a turn takes. */
INLINE tally run_short_line(entry e, int vectors, int rest, pass_formula f, pass_shape s) {
    running r = {0};
    bool masked = !s.chained && given(e, MASK);
    UNROLLED(i, MOST_MAXIMA)
        r.largest[i][0] = splat(-INF);
#pragma GCC unroll 1
    for (; e.index < vectors; e.index++)
        turn(e, 1, masked, f, s, &r);
    if (rest) e.lanes = rest % LANES, turn(e, 1, masked, f, s, &r);
    tally t;
    UNROLLED(i, s.sums)
        t.sum[i] = r.sum[i];
    UNROLLED(i, s.maxima)
        t.largest[i] = r.largest[i][0];
    return t;
}

/* The compiler keeps in registers the parts that a formula uses, and drops the others. */
INLINE line first_line(const batch *b) {
    line l;
    UNROLLED(k, OPERAND_COUNT)
        l.operands[k] = b->operands[k], l.settings[k] = b->settings[k], l.given[k] = has(b, k);
    l.operands[CURRENT] = *b->current, l.operands[KEPT] = *b->kept, l.operands[MASK] = *b->mask;
    l.given[MASK] = b->mask->data, l.hidden = b->hidden, l.segment = b->segment;
    UNROLLED(k, PLACES) {
        /* Unsigned, as an operand that has no lines has any stride. */
        size_t whole =
            k == KEPT && b->kept == &b->work ? 0 : b->rows * (size_t)l.operands[k].line_stride;
        l.to_next[k] = b->leads * whole, l.to_last[k] = b->deferred * -whole;
        l.wrap[k] = b->periodic >> k & 1 ? b->period - 1 : SIZE_MAX;
    }
    l.deferred = b->deferred;
    return l;
}

INLINE void next_line(line *l) {
    UNROLLED(k, PLACES)
        l->operands[k].data = (char *)((uintptr_t)l->operands[k].data + l->operands[k].line_stride);
}

INLINE void next_strip(line *l, const batch *b, pass_shape s) {
    UNROLLED(i, MOST_OUTPUTS)
        if (s.term[i] && l->given[s.term[i]] && !l->operands[s.term[i]].line_stride)
            l->operands[s.term[i]].data += b->strip_pitch;
}

INLINE bool rests(const batch *b, const facts *known, pass_shape s) {
    ptrdiff_t strip = known - (const facts *)b->known;
    return s.may_rest && strip < 64 && b->resting >> strip & 1;
}

INLINE void run_side_by_side(batch *b, pass_formula f, pass_shape s) {
    line l = first_line(b);
    ptrdiff_t length = b->length;
    EACH_STRIP(known, b) {
        if (rests(b, known, s) && (next_line(&l), true)) continue;
        facts row = *known;
        tally t = run_line((entry){&l, &row, {0}, true, 0, LANES}, length, 0, f, s);
        UNROLLED(i, s.sums)
            known->found.sum[i] = t.sum[i];
        UNROLLED(i, s.maxima)
            known->found.largest[i] = t.largest[i];
        next_line(&l);
    }
}

/* One row's facts in every lane. */
INLINE void spread(facts *row, const facts *strip, int lane) {
    enum { COUNT = (sizeof(facts) - sizeof(tally)) / sizeof(vec), MOST_UNROLLED = 16 };
    UNROLLED(part, (COUNT + MOST_UNROLLED - 1) / MOST_UNROLLED)
        UNROLLED(j, MOST_UNROLLED) {
            int i = part * MOST_UNROLLED + j;
            if (i < COUNT)
                ((vec *)(&row->found + 1))[i] = splat(((const vec *)(&strip->found + 1))[i][lane]);
        }
}

/* Rows that fill less than a vector, or less than a turn, get loops in which the compiler knows it.
 */
typedef enum { NARROW, SHORT, ANY_LENGTH } row_size;

/* `lanes` has room for what each row of a strip leaves, of each sum and then of each maximum. */
INLINE void run_along(batch *b, pass_formula f, pass_shape s, row_size size, fa_dtype dtype,
                      vec (*lanes)[LANES]) {
    line l = first_line(b);
    ptrdiff_t length = b->length;
    bool limited = !s.chained && b->limits;
    for (int first = 0, rows = b->rows; first < rows; first += LANES) {
        facts *known = (facts *)b->known + first / LANES, row;
        vec(*sums)[LANES] = lanes, (*maxima)[LANES] = lanes + s.sums;
        int count = rows - first < LANES ? rows - first : LANES, lane = 0;
        if (rests(b, known, s)) {
            UNROLLED(i, LANES)
                next_line(&l);
            continue;
        }
        do {
            size_t extent = size == ANY_LENGTH && limited ? extent_of(b, first + lane) : length;
            if (size == NARROW && (extent == 0 || extent >= LANES)) __builtin_unreachable();
            spread(&row, known, lane);
            entry e = {&l, &row, {0}, false, 0, LANES, .dtype = dtype};
            tally t = size == ANY_LENGTH ? run_line(e, extent / LANES, extent % LANES, f, s)
                      : size == SHORT    ? run_short_line(e, extent / LANES, extent % LANES, f, s)
                                         : run_short_line(e, 0, extent, f, s);
            UNROLLED(i, s.sums)
                sums[i][lane] = t.sum[i];
            UNROLLED(i, s.maxima)
                maxima[i][lane] = t.largest[i];
            next_line(&l);
        } while (++lane < count);
        next_strip(&l, b, s);
        UNROLLED(i, s.sums)
            known->found.sum[i] = fold_each(sums[i], count, vec_add);
        UNROLLED(i, s.maxima)
            known->found.largest[i] = fold_each(maxima[i], count, vec_max);
    }
}

/* The same for a rare pass, whose formula needs the room on the stack. */
INLINE void run_along_plainly(batch *b, pass_formula f, pass_shape s) {
    line l = first_line(b);
    for (int i = 0, lane = 0; i < b->rows; lane = ++i % LANES, next_line(&l)) {
        facts *known = (facts *)b->known + i / LANES, row;
        ptrdiff_t extent = extent_of(b, i);
        if (i && !lane) next_strip(&l, b, s);
        spread(&row, known, lane);
        entry e = {
            &l, &row, {0}, false, 0, LANES, .dtype = OWN_TRAITS.half_types ? b->dtype : NATIVE};
        tally t = run_line(e, extent / LANES, extent % LANES, f, s);
        mask from_here = lane_numbers() >= (real)lane;
        UNROLLED(k, s.sums)
            known->found.sum[k] = where(from_here, fold(t.sum[k], vec_add), known->found.sum[k]);
        UNROLLED(k, s.maxima)
            known->found.largest[k] =
                where(from_here, fold(t.largest[k], vec_max), known->found.largest[k]);
    }
}

INLINE bool run_lines(batch *b, pass_formula f, pass_shape s, vec (*lanes)[LANES]) {
    if (b->side_by_side && !s.chained)
        run_side_by_side(b, f, s);
    else if (s.rare)
        run_along_plainly(b, f, s);
    else if (OWN_TRAITS.half_types && !is_native(b->dtype) && b->dtype == FA_FLOAT16)
        run_along(b, f, s, ANY_LENGTH, FA_FLOAT16, lanes);
    else if (OWN_TRAITS.half_types && !is_native(b->dtype))
        run_along(b, f, s, ANY_LENGTH, FA_BFLOAT16, lanes);
    else if (__builtin_expect(b->length >= TURN * LANES, 1) || b->limits || b->length == 0)
        run_along(b, f, s, ANY_LENGTH, NATIVE, lanes);
    else if (b->length >= LANES)
        run_along(b, f, s, SHORT, NATIVE, lanes);
    else
        run_along(b, f, s, NARROW, NATIVE, lanes);
    if (s.keeps) b->current = b->kept;
    return s.keeps;
}
