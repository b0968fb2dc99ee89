/* An elementwise formula, as a loop that runs its program on a tile. Compiled for each target. */
#include "../map/walk.h"
#include "../runtime/layout.h"
#include "machine.h"

enum { BYTES_AHEAD = 2048, ROWS_AHEAD = 2 };

/* The operands whose rows end before the CPU's own prefetcher has caught on. */
INLINE operand_set short_rows_with_gaps(const fa_tile *tile, int operands) {
    ptrdiff_t row = tile->columns * sizeof(real);
    operand_set found = 0;
    if (tile->rows <= ROWS_AHEAD || tile->folded || row > BYTES_AHEAD) return 0;
    for (int k = 0; k < operands; k++)
        found |= (operand_set)(tile->spans[k].row_stride > row) << k;
    return found;
}

INLINE place place_in(const fa_tile *tile, int k, char *data) {
    int32_t row = (int32_t)tile->spans[k].row_stride;
    if (tile->constants >> k & 1) return (place){data, 0, ALL_IN_ONE};
    return tile->folded ? (place){data, 2 * row, row} : dense_place(data);
}

static void start_on(machine *m, const fa_tile *tile) {
    fa_program_run run = *(const fa_program_run *)tile->context;
    const fa_program *program = run.program;
    int32_t ahead[program->operands];
    operand_set gapped = short_rows_with_gaps(tile, program->operands);
    feeding takes = {tile->constants & program->read, .adding = tile->adding, .ahead = ahead};
    takes.streamed = tile->stream ? program->written : 0;
    takes.fetched =
        (tile->prefetch | gapped) & (program->read | program->written) & ~tile->constants;
    EACH_OPERAND(k, takes.fetched)
        ahead[k] = gapped >> k & 1 ? (int32_t)(ROWS_AHEAD * tile->spans[k].row_stride)
                                   : BYTES_AHEAD / BLOCK_BYTES * place_in(tile, k, NULL).stride;
    start_machine(m, run, &takes);
}

fa_tile_loop IN_FLOAT64(fa_interpret_tile);

void PER_TARGET(fa_interpret_tile)(const fa_tile *tile) {
    machine *m = (machine *)tile->scratch;
    if (!m->ready || tile->stream != (m->takes.streamed != 0)) start_on(m, tile);
    int operands = m->program->operands;
    ptrdiff_t whole = (size_t)tile->columns / BLOCK_ENTRIES;
    ptrdiff_t rest = tile->columns - whole * BLOCK_ENTRIES;
    for (ptrdiff_t plane = 0; plane < tile->planes; plane++) {
        for (ptrdiff_t row = 0, pairs; row < tile->rows; row += pairs ? 2 * pairs : 1) {
            pairs = tile->folded ? (tile->rows - row) >> 1 : 0;
            for (int k = 0; k < operands; k++) {
                const fa_span *span = &tile->spans[k];
                char *data = span->data + plane * span->plane_stride + row * span->row_stride;
                if (m->takes.uniform >> k & 1)
                    set_number(m, k, *(loose_real *)data);
                else
                    m->now[k] = place_in(tile, k, data);
            }
            run_blocks(m, pairs + whole, pairs ? 0 : rest);
        }
    }
    if (tile->stream) end_streaming();
}

bool PER_TARGET(fa_interpret)(const fa_job *job) {
    const fa_program_run *run = job->context;
    fa_takes takes = {
        .any_constants = true, .folded_rows = true, .planes = true, .running_sums = true};
    return fa_walk(job, &(fa_loop){PER_TARGET(fa_interpret_tile), takes, BLOCK_ENTRIES,
                                   machine_bytes(run->program),
                                   .in_float64 = IN_FLOAT64(fa_interpret_tile)});
}
