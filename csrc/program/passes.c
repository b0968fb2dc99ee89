/* A formula with reductions, as a row function whose passes run programs. Compiled for each target.
 *
 * A program sees a batch as a tile. Long rows are its rows, and what is known of each is a constant.
 * Short rows, and rows side by side, are packed: the tile runs on through them, and what is known of
 * each row is first spread over its entries. */
#include "../rows/batch.h"
#include "../runtime/layout.h"
#include "program.h"

typedef struct {
    tally found;
} facts;

#include "../rows/pass.h"

enum { BLOCK = FA_BLOCK * LANES, PIECE = 1024 }; /* entries */
_Static_assert((int)FA_MOST_FOLDS <= MOST_SUMS && (int)FA_MOST_MAXIMA <= MOST_MAXIMA, "a tally is too small");

/* ---- Programs ---- */

/* A thread's room starts with this, and goes on with each pass's interpreter. */
typedef struct {
    bool ready;
    char *interpreters[];
} directory;

INLINE ptrdiff_t interpreter_bytes(const fa_pass *p) {
    return p->program ? fa_whole_lines(PER_TARGET(fa_interpreter_bytes)(p->program)) : 0;
}

INLINE ptrdiff_t directory_bytes(const fa_passes *all) {
    return fa_whole_lines(sizeof(directory) + all->count * sizeof(char *));
}

static char *interpreter_for(batch *b, const fa_pass *p) {
    const fa_passes *all = b->context;
    directory *d = (directory *)b->room;
    char *next = b->room + directory_bytes(all);
    for (int i = 0; !d->ready && i < all->count; next += interpreter_bytes(&all->passes[i++]))
        if (all->passes[i].program) *(d->interpreters[i] = next) = 0;
    d->ready = true;
    return d->interpreters[p - all->passes];
}

INLINE real *numbers_at(const batch *b, int index, int operands) {
    if (index < operands) return (real *)b->operands[index].data;
    return (real *)((char *)b->numbers + (index - operands) * b->number_pitch);
}

INLINE const lines *lines_of(const batch *b, fa_source s) {
    return s.kind == FA_IN_LINE ? &b->kept_apart[s.index] : &b->operands[s.index];
}

/* Each row's number, for each of its entries. A row's last vector runs over into the next. */
static void spread_along(loose_real *to, const real *numbers, int rows, ptrdiff_t length) {
    if (length <= LANES)
        for (int row = 0; row < rows; row++, to += length)
            *(loose_vec *)to = splat(numbers[row]);
    else
        for (int row = 0; row < rows; row++, to += length) {
            vec number = splat(numbers[row]);
            for (ptrdiff_t i = 0; i < length; i += LANES)
                *(loose_vec *)(to + i) = number;
        }
}

static void spread_side_by_side(vec *to, const vec *numbers, int strips, ptrdiff_t entries) {
    for (ptrdiff_t i = 0; i < entries; i++)
        for (int strip = 0; strip < strips; strip++)
            *to++ = numbers[strip];
}

static void run_program(batch *b, const fa_pass *p) {
    const fa_passes *all = b->context;
    int count = p->program->operands, operands = b->operand_count;
    fa_span spans[count];
    fa_program_run run = {p->program, all->constants + p->first_constant};
    fa_tile tile = {b->rows, b->length, NATIVE, .spans = spans, .context = &run, .planes = 1};
    tile.scratch = interpreter_for(b, p);

    /* Side by side, a tile's row is a piece of whole blocks, and one piece of numbers serves all. */
    ptrdiff_t width = b->work.vector_stride / sizeof(real), rest = 0;
    if (p->over_rows) {
        tile.rows = 1, tile.columns = (b->rows + BLOCK - 1) & -BLOCK;
    } else if (b->side_by_side) {
        ptrdiff_t piece = fa_min(fa_ceil_div(PIECE, FA_BLOCK * width) * FA_BLOCK, b->length);
        tile.rows = b->length / piece, tile.columns = piece * width, rest = b->length % piece * width;
    } else if (b->packed) {
        tile.rows = 1, tile.columns = b->rows * b->length;
    }

    const lines *spare = b->kept_apart + all->lines;
    for (int k = 0; k < count; k++) {
        fa_source s = p->sources[k];
        if (s.kind == FA_IN_OPERAND || s.kind == FA_IN_LINE) {
            ptrdiff_t stride = b->side_by_side ? tile.columns * (ptrdiff_t)sizeof(real) : lines_of(b, s)->line_stride;
            spans[k] = (fa_span){lines_of(b, s)->data, stride};
            continue;
        }
        real *numbers = numbers_at(b, s.index, operands);
        spans[k] = (fa_span){(char *)numbers, s.kind == FA_FOR_EACH_ROW ? sizeof(real) : 0};
        if (p->over_rows && (s.kind == FA_FOR_EACH_ROW || p->program->written >> k & 1)) continue;
        if (s.kind == FA_FOR_ALL_ROWS || !b->packed || b->most_rows == 1) {
            tile.constants |= (uint64_t)1 << k;
            continue;
        }
        spans[k] = (fa_span){spare++->data};
        if (b->side_by_side)
            spread_side_by_side((vec *)spans[k].data, (vec *)numbers, (int)(width / LANES), tile.columns / width);
        else
            spread_along((loose_real *)spans[k].data, numbers, b->rows, b->length);
    }
    PER_TARGET(fa_interpret_tile)(&tile);
    if (!rest) return;
    for (int k = 0; k < count; k++)
        spans[k].data += tile.rows * spans[k].row_stride;
    tile.rows = 1, tile.columns = rest;
    PER_TARGET(fa_interpret_tile)(&tile);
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

/* A maximum has a sum too, which is NaN if the row has one. */
static void fold_one(batch *b, const fa_fold *f) {
    b->current = lines_of(b, f->terms);
    if (!f->is_maximum) return (void)add_up(b);
    find_largest(b);
    bool may_have_nan = false;
    EACH_STRIP(row, b)
        may_have_nan |= any_less(splat(LARGEST), row->found.largest[0]), row->found.sum[0] = splat(0);
    if (may_have_nan) find_nan(b);
}

/* Each fold leaves its result in the tally's first places, so the first fold comes last. The maxima
 * are the first folds. */
static bool reducing_pass(batch *b) {
    const fa_pass *p = &((const fa_passes *)b->context)->passes[b->stage];
    if (p->program && b->length) run_program(b, p);
    bool only_keeps = b->keeper_count && b->stage <= b->keepers[b->keeper_count - 1].stage;
    for (int i = only_keeps ? 0 : p->fold_count; i--;) {
        fold_one(b, &p->folds[i]);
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
        vec *numbers = (vec *)numbers_at(b, p->folds[i].target, b->operand_count);
        EACH_STRIP(row, b) {
            vec sum = row->found.sum[i];
            *numbers++ = p->folds[i].is_maximum ? keep_nan(sum, row->found.largest[i]) : sum;
        }
    }
}

/* A compiled pass finds its operand by a fixed place, so each sum takes that in turn. */
static bool add_to_sums(batch *b, pass *add) {
    const fa_pass *p = &((const fa_passes *)b->context)->passes[b->stage];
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
    const fa_pass *p = &((const fa_passes *)b->context)->passes[b->stage];
    if (p->program) run_program(b, p);
    bool large = false;
    for (const fa_fold *f = p->folds; f < p->folds + p->fold_count; f++)
        large |= any_at_least(b, *lines_of(b, f->terms), MODERATE);
    if (large) add_large_terms(b, add_large_to_sums, LARGE_UNIT);
    return large ? false : add_to_sums(b, add_to_terms);
}

/* Lanes without a row are computed too, and must not hold what would slow that. */
static void clear_numbers(batch *b, const fa_passes *all) {
    for (int index = 0; index < all->numbers; index++) {
        bool is_used = index >= b->operand_count || b->row_inputs >> index & 1;
        real *numbers = is_used ? numbers_at(b, index, b->operand_count) : NULL;
        for (size_t i = b->strips; is_used && i < b->number_pitch / sizeof(vec); i++)
            ((vec *)numbers)[i] = splat(1);
    }
}

static void run_passes(batch *b) {
    const fa_passes *all = b->context;
    if (!((directory *)b->room)->ready) clear_numbers(b, all);
    for (int i = 0; i < all->count; i++) {
        const fa_pass *p = &all->passes[b->stage = i];
        if (p->over_rows)
            run_program(b, p);
        else if (p->writes)
            finish(b, writing_pass);
        else
            reduce(b, reducing_pass), take_folds(b, p);
    }
}

bool PER_TARGET(fa_interpret_rows)(const fa_job *job) {
    const fa_passes *all = job->context;
    ptrdiff_t room = directory_bytes(all), most_spread = 0;
    for (const fa_pass *p = all->passes; p < all->passes + all->count; p++) {
        int spread = 0;
        for (int k = 0; p->program && !p->over_rows && k < p->program->operands; k++)
            spread += p->sources[k].kind == FA_FOR_EACH_ROW;
        room += interpreter_bytes(p), most_spread = fa_max(most_spread, spread);
    }
    row_function function = {run_passes, sizeof(facts), all->count, (int)(all->lines + most_spread),
                             {.block = BLOCK, .small_batches = true},
                             .numbers = all->numbers - job->count, .room = room};
    return PER_TARGET(fa_run_rows)(job, &function, true);
}
