/* Checks a program once, so that the interpreter need not. The build writes word_list.h. */
#include "program.h"

#include <stdlib.h>
#include <string.h>

#include "../runtime/memory.h"
#include "../runtime/roles.h"
#include "word_list.h"

enum { MOST_PLACES = 1 << 22, MOST_STEPS = 1 << 26 };

#define DESCRIBE(name, places) {#name, places},
static const struct {
    const char *name;
    int places;
} WORDS[] = {FA_WORDS(DESCRIBE)};

enum { WORD_COUNT = sizeof WORDS / sizeof *WORDS };

FA_DECLARE_TARGETS(fa_linker, fa_link)

int fa_find_word(const char *name) {
    for (int i = 0; i < WORD_COUNT; i++)
        if (strcmp(WORDS[i].name, name) == 0) return i;
    return -1;
}

/* Only `save` writes a temporary, and only `store` an operand, which no step may then read. A
 * program begins with `load`, and ends with `store`. */
static bool check_steps(fa_program *program, const fa_step *steps, int count) {
    int save = fa_find_word("save"), store = fa_find_word("store");
    uint32_t operands = program->operands, first_temporary = operands + program->constant_count;
    if (!count || steps->word != fa_find_word("load") || steps[count - 1].word != store)
        return false;
    for (const fa_step *s = steps; s < steps + count; s++) {
        if (s->word < 0 || s->word >= WORD_COUNT) return false;
        uint32_t lowest = s->word == save ? first_temporary : 0;
        uint32_t end = s->word == store ? operands : first_temporary + program->temporaries;
        for (const uint32_t *place = s->places; place < s->places + WORDS[s->word].places;
             place++) {
            if (*place < lowest || *place >= end) return false;
            if (*place < operands)
                *(s->word == store ? &program->written : &program->read) |= (uint64_t)1 << *place;
        }
    }
    program->last_output = steps[count - 1].places[0];
    return !(program->read & program->written);
}

fa_program *fa_make_program(const fa_step *steps, int count, int operands, int constant_count,
                            int temporaries, bool *malformed) {
    static fa_linker *const LINKERS[] = FA_LIST_TARGETS(fa_link);
    *malformed = (unsigned)count > MOST_STEPS || operands < 1 || operands > FA_MAX_OPERANDS ||
                 (unsigned)constant_count > MOST_PLACES || (unsigned)temporaries > MOST_PLACES;
    if (*malformed) return NULL;
    fa_program *program = fa_allocate_zeros(sizeof *program);
    if (!program) return NULL;
    program->operands = operands, program->temporaries = temporaries;
    program->constant_count = constant_count;
    bool ready = check_steps(program, steps, count);
    *malformed = !ready;
    for (int target = 0; ready && target < 2 * fa_isa_count(); target++)
        if (fa_isa_supported(target / 2))
            ready = (program->linked[target] = LINKERS[target](program, steps, count));
    if (!ready) fa_free_program(program);
    return ready ? program : NULL;
}

bool fa_program_fits(const fa_program *program, const fa_job *job) {
    uint64_t outputs = 0;
    for (int k = 0; k < job->count; k++)
        outputs |= (uint64_t)fa_is_written(job->operands[k].role) << k;
    bool masked = job->count && job->operands[job->count - 1].role == FA_MASK; /* the walk's */
    return job->count - masked == program->operands && outputs == program->written;
}

void fa_free_program(fa_program *program) {
    for (int target = 0; program && target < FA_MOST_TARGETS; target++)
        free(program->linked[target]);
    free(program);
}
