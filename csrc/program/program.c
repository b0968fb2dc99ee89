/* Checks a program once, so that the interpreter need not. The build writes word_list.h. */
#include "program.h"

#include <stdlib.h>
#include <string.h>

#include "../runtime/memory.h"
#include "../runtime/roles.h"
#include "word_list.h"

enum { MOST_VALUES = 1 << 22, MOST_STEPS = 1 << 26, MOST_LINES = 1 << 16 };

#define DESCRIBE(name, reads, writes) {#name, reads, writes},
const fa_word fa_words[] = {[FA_LOAD] = {"load", 1},        [FA_SAVE] = {"save", 0, 1},
                            [FA_STORE] = {"store", 0, 1},   [FA_CHECK] = {"check"},
                            [FA_OTHERWISE] = {"otherwise"}, FA_WORDS(DESCRIBE)};

enum { WORD_COUNT = sizeof fa_words / sizeof *fa_words };

int fa_find_word(const char *name) {
    for (int i = 0; i < WORD_COUNT; i++)
        if (strcmp(fa_words[i].name, name) == 0) return i;
    return -1;
}

/* Only `store` writes an operand, and other words write only temporaries. A part begins with
 * `load`, and ends with `store`. */
static bool check_part(fa_program *program, fa_part *part, bool may_check) {
    uint32_t operands = program->operands, first_temporary = operands + program->constant_count;
    const fa_step *steps = part->steps, *last = steps + part->count - 1;
    if (!part->count || steps->word != FA_LOAD || last->word != FA_STORE) return false;
    for (const fa_step *s = steps; s <= last; s++) {
        if (s->word < 0 || s->word >= WORD_COUNT || s->word == FA_OTHERWISE) return false;
        if (s->word == FA_CHECK && !may_check) return false;
        fa_word word = fa_words[s->word];
        for (int k = 0; k < word.reads + word.writes; k++) {
            uint32_t place = s->places[k];
            uint32_t lowest = k >= word.reads && s->word != FA_STORE ? first_temporary : 0;
            uint32_t end = s->word == FA_STORE ? operands : first_temporary + program->temporaries;
            if (place < lowest || place >= end) return false;
            if (place < operands)
                *(k < word.reads ? &program->read : &program->written) |= (uint64_t)1 << place;
            part->places++, part->references += place < operands;
        }
    }
    return true;
}

static bool check_steps(fa_program *program, int count) {
    fa_part *usual = &program->parts[FA_USUAL], *careful = &program->parts[FA_CAREFUL];
    usual->steps = program->steps;
    while (usual->count < count && program->steps[usual->count].word != FA_OTHERWISE)
        usual->count++;
    bool has_two = usual->count < count;
    if (has_two) *careful = (fa_part){usual->steps + usual->count + 1, count - usual->count - 1};
    if (!check_part(program, usual, has_two)) return false;
    program->usually_read = program->read;
    return (!has_two || check_part(program, careful, false)) && !(program->read & program->written);
}

fa_program *fa_make_program(const fa_step *steps, int count, int operands, int constant_count,
                            int temporaries, bool *malformed) {
    *malformed = (unsigned)count > MOST_STEPS || operands < 1 || operands > FA_MAX_OPERANDS ||
                 (unsigned)constant_count > MOST_VALUES || (unsigned)temporaries > MOST_VALUES;
    if (*malformed) return NULL;
    fa_program *program = fa_allocate_zeros(sizeof *program + count * sizeof *steps);
    if (!program) return NULL;
    program->operands = operands, program->temporaries = temporaries;
    program->constant_count = constant_count;
    memcpy(program->steps, steps, count * sizeof *steps);
    if (!(*malformed = !check_steps(program, count))) return program;
    free(program);
    return NULL;
}

bool fa_program_fits(const fa_program *program, const fa_job *job) {
    uint64_t outputs = 0;
    for (int k = 0; k < job->count; k++)
        outputs |= (uint64_t)fa_is_written(job->operands[k].role) << k;
    bool masked = job->count && job->operands[job->count - 1].role == FA_MASK; /* the walk's */
    return job->count - masked == program->operands && outputs == program->written;
}

void fa_free_program(fa_program *program) { free(program); }

static bool source_fits(const fa_passes *all, const fa_job *job, const fa_pass *pass, fa_source s,
                        bool written) {
    bool of_entries = s.kind == FA_IN_OPERAND || s.kind == FA_IN_LINE;
    if (s.index < 0 || (of_entries ? pass->over_rows : written && !pass->over_rows)) return false;
    if (s.kind == FA_IN_LINE) return s.index < all->lines;
    if (s.index >= job->count) return !of_entries && s.index < all->numbers;
    fa_role role = job->operands[s.index].role;
    if (!of_entries) return role == (written ? FA_ROW_OUTPUT : FA_ROW_INPUT);
    return written ? role == FA_OUTPUT && pass->writes : role == FA_INPUT;
}

static bool pass_fits(const fa_passes *all, const fa_job *job, const fa_pass *pass) {
    for (int k = 0; pass->program && k < pass->program->operands; k++)
        if (!source_fits(all, job, pass, pass->sources[k], pass->program->written >> k & 1))
            return false;
    bool reduces = fa_reduces(pass, job->count);
    for (const fa_fold *f = pass->folds; f < pass->folds + pass->fold_count; f++) {
        if (f->is_maximum && f >= pass->folds + FA_MOST_MAXIMA) return false;
        bool has_terms = f->terms.kind == FA_IN_OPERAND || f->terms.kind == FA_IN_LINE;
        if (!has_terms || !source_fits(all, job, pass, f->terms, false)) return false;
        bool is_sum =
            (unsigned)f->target < (unsigned)job->count && job->operands[f->target].role == FA_SUM;
        bool is_number = f->target >= job->count && f->target < all->numbers;
        if (reduces ? !is_number : !is_sum || f->is_only_use) return false;
    }
    return !reduces || pass->fold_count <= FA_MOST_FOLDS;
}

bool fa_passes_fit(const fa_passes *all, const fa_job *job) {
    bool fits = job->count >= 2 && job->operands[0].role == FA_INPUT &&
                all->numbers >= job->count && all->numbers <= MOST_LINES &&
                (unsigned)all->lines <= MOST_LINES;
    for (int i = 0; fits && i < all->count; i++)
        fits = pass_fits(all, job, &all->passes[i]);
    return fits;
}
