/* A formula with reductions, as a row function whose passes run programs. Compiled for each target.
 */
#include "feeds.h"

typedef struct {
    tally found;
} facts;

#include "../rows/pass.h"

_Static_assert((int)FA_MOST_FOLDS <= MOST_SUMS && (int)FA_MOST_MAXIMA <= MOST_MAXIMA,
               "a tally is too small");

/* ---- Programs ---- */

/* A thread's room starts with this, and goes on with each pass's machine. */
typedef struct {
    bool ready;
    machine *machines[];
} directory;

INLINE ptrdiff_t bytes_for(const fa_pass *p) { return p->program ? machine_bytes(p->program) : 0; }

INLINE ptrdiff_t directory_bytes(const fa_passes *all) {
    return fa_whole_lines(sizeof(directory) + all->count * sizeof(machine *));
}

INLINE const fa_pass *current_pass(const batch *b) {
    return &((const fa_passes *)b->context)->passes[b->stage];
}

static void run_current_program(const batch *b) {
    const fa_passes *all = b->context;
    directory *d = (directory *)b->room;
    char *next = b->room + directory_bytes(all);
    for (int i = 0; !d->ready && i < all->count; next += bytes_for(&all->passes[i++]))
        if (all->passes[i].program) (d->machines[i] = (machine *)next)->ready = false;
    d->ready = true;
    run_program(d->machines[b->stage], b, current_pass(b));
}

/* ---- Folds ---- */

enum { LARGE_UNIT = 32 }; /* so that the terms which share a line cannot overflow there */

INLINE yield as_a_term(entry e) { return (yield){.sum = {e.x}, .term = {e.x}}; }
INLINE yield as_a_large_term(entry e) { return (yield){.term = {e.x / LARGE_UNIT}}; }
INLINE yield nan_on_top(entry e) { return (yield){.largest = {vec_min(e.x, splat(INF))}}; }
INLINE yield nan_alone(entry e) { return (yield){.sum = {or_zero(is_nan(e.x), e.x)}}; }

PASS(add_up, as_a_term, .sums = 1)
PASS(find_largest, nan_on_top, .maxima = 1)
PASS(find_nan, nan_alone, .sums = 1, .rare = true)
PASS(add_to_terms, as_a_term, .term = {TERMS})
PASS(add_to_large_terms, as_a_large_term, .term = {TERMS}, .rare = true)

/* Rows of a few whole vectors need no loop for each. The last row stands in for any that a strip
 * lacks. */
INLINE vec fold_strip(const char *data, ptrdiff_t stride, int rows, int vectors, bool is_maximum) {
    vec each[LANES];
    UNROLLED(lane, LANES) {
        const loose_vec *row = (const loose_vec *)(data + fa_min(lane, rows - 1) * stride);
        each[lane] = is_maximum ? vec_min(*row, splat(INF)) : (vec)*row;
        for (int i = 1; i < vectors; i++)
            each[lane] =
                is_maximum ? vec_max(vec_min(row[i], splat(INF)), each[lane]) : each[lane] + row[i];
    }
    return fold_each(each, LANES, is_maximum ? vec_max : vec_add);
}

INLINE void fold_few_vectors(batch *b, int vectors, bool is_maximum) {
    const char *data = b->current->data;
    ptrdiff_t stride = b->current->line_stride;
    int left = b->rows;
    EACH_STRIP(row, b) {
        *(is_maximum ? row->found.largest : row->found.sum) =
            left >= LANES ? fold_strip(data, stride, LANES, vectors, is_maximum)
                          : fold_strip(data, stride, left, vectors, is_maximum);
        data += LANES * stride, left -= LANES;
    }
}

static void fold_current(batch *b, bool is_maximum) {
    int vectors =
        b->side_by_side || b->length % LANES || b->rows < LANES / 2 || b->length > BLOCK_ENTRIES
            ? 0
            : (int)b->length / LANES;
    if (!vectors)
        (is_maximum ? find_largest : add_up)(b);
    else if (is_maximum)
        vectors == 1 ? fold_few_vectors(b, 1, true) : fold_few_vectors(b, vectors, true);
    else
        vectors == 1 ? fold_few_vectors(b, 1, false) : fold_few_vectors(b, vectors, false);
}

/* A maximum has a sum too, which is NaN if the row has one. */
static void fold_one(batch *b, const fa_pass *p, const fa_fold *f) {
    ptrdiff_t length = b->length;
    lines terms = *lines_of(b, f->terms);
    if (is_added_in_part(b, p, f)) terms = lines_of_terms_left(b, terms), b->length = terms_left(b);
    b->current = &terms, fold_current(b, f->is_maximum), b->length = length;
    if (!f->is_maximum) return;
    bool may_have_nan = false;
    EACH_STRIP(row, b)
        may_have_nan |= any_less(splat(LARGEST), row->found.largest[0]),
            row->found.sum[0] = splat(0);
    if (may_have_nan) find_nan(b);
}

/* Each fold leaves its result in the tally's first places, so the first fold comes last. The maxima
 * are the first folds. */
static bool reducing_pass(batch *b) {
    const fa_pass *p = current_pass(b);
    if (p->program && b->length) run_current_program(b);
    bool only_keeps = b->keeper_count && b->stage <= b->keepers[b->keeper_count - 1].stage;
    for (int i = only_keeps ? 0 : p->fold_count; i--;) {
        fold_one(b, p, &p->folds[i]);
        if (!i) break;
        EACH_STRIP(row, b) {
            row->found.sum[i] = row->found.sum[0];
            if (p->folds[i].is_maximum) row->found.largest[i] = row->found.largest[0];
        }
    }
    return p->keeps;
}

static void take_folds(batch *b, const fa_pass *p) {
    for (int i = 0; i < p->fold_count; i++) {
        vec *numbers = (vec *)numbers_at(b, p->folds[i].target);
        EACH_STRIP(row, b) {
            vec sum = row->found.sum[i];
            *numbers++ = p->folds[i].is_maximum ? keep_nan(sum, row->found.largest[i]) : sum;
        }
        pad_numbers(b, numbers_at(b, p->folds[i].target));
    }
}

/* A compiled pass finds its operand by a fixed place, so each sum takes that in turn. */
static bool add_to_sums(batch *b, pass *add) {
    const fa_pass *p = current_pass(b);
    for (const fa_fold *f = p->folds; f < p->folds + p->fold_count; f++) {
        lines terms = *lines_of(b, f->terms), usual = b->operands[TERMS];
        b->current = &terms, b->operands[TERMS] = b->operands[f->target];
        add(b);
        b->operands[TERMS] = usual;
    }
    return false;
}

static bool add_large_to_sums(batch *b) { return add_to_sums(b, add_to_large_terms); }

static bool writing_pass(batch *b) {
    const fa_pass *p = current_pass(b);
    if (p->program) run_current_program(b);
    bool large = false;
    for (const fa_fold *f = p->folds; f < p->folds + p->fold_count; f++)
        large |= any_at_least(b, *lines_of(b, f->terms), MODERATE);
    if (large) add_large_terms(b, add_large_to_sums, LARGE_UNIT);
    return large ? false : add_to_sums(b, add_to_terms);
}

static void run_passes(batch *b) {
    const fa_passes *all = b->context;
    EACH_OPERAND(k, b->row_inputs)
        pad_numbers(b, numbers_at(b, k));
    for (int i = 0; i < all->count; i++) {
        const fa_pass *p = &all->passes[b->stage = i];
        if (p->over_rows)
            run_current_program(b);
        else if (!fa_reduces(p, b->operand_count))
            finish(b, writing_pass);
        else
            (p->writes && b->row_length ? finish : reduce)(b, reducing_pass), take_folds(b, p);
    }
}

bool PER_TARGET(fa_interpret_rows)(const fa_job *job) {
    const fa_passes *all = job->context;
    ptrdiff_t room = directory_bytes(all), most_spread = 0;
    for (const fa_pass *p = all->passes; p < all->passes + all->count; p++) {
        int spread = 0;
        for (int k = 0; p->program && !p->over_rows && k < p->program->operands; k++)
            spread += p->sources[k].kind == FA_FOR_EACH_ROW;
        room += bytes_for(p), most_spread = fa_max(most_spread, spread);
    }
    row_function function = {run_passes,
                             sizeof(facts),
                             all->count,
                             (int)(all->lines + most_spread),
                             {.block = BLOCK_ENTRIES},
                             .numbers = all->numbers - job->count,
                             .room = room};
    return PER_TARGET(fa_run_rows)(job, &function, true);
}
