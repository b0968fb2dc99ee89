/* An elementwise formula, as a loop that runs its program on a tile. Compiled for each target. */
#include "../map/walk.h"
#include "../runtime/layout.h"
#include "machine.h"

enum { BYTES_AHEAD = 2048, ROWS_AHEAD = 2 };
enum { FEW_BLOCKS = 4, ROWS_A_LINE = 32 }; /* for going down the rows */

/* The operands whose rows end before the CPU's own prefetcher has caught on. */
INLINE operand_set short_rows_with_gaps(const fa_tile *tile, int operands) {
    ptrdiff_t row = tile->columns * sizeof(real);
    operand_set found = 0;
    if (tile->rows <= ROWS_AHEAD || tile->folded || row > BYTES_AHEAD) return 0;
    for (int k = 0; k < operands; k++)
        found |= (operand_set)(tile->spans[k].row_stride > row) << k;
    return found;
}

/* How a tile's blocks are strung into lines, each of which has a cost to start. */
typedef enum {
    ALONG_ROWS,
    DOWN_PAIRS, /* two rows make a block */
    DOWN_ROWS,  /* a line has the same block of each row */
} course;

INLINE course course_of(const fa_tile *tile, int operands) {
    if (tile->folded) return DOWN_PAIRS;
    ptrdiff_t blocks = (size_t)tile->columns / BLOCK_ENTRIES;
    if (tile->columns % BLOCK_ENTRIES || blocks > FEW_BLOCKS || blocks >= tile->rows)
        return ALONG_ROWS;
    for (int k = 0; k < operands; k++) {
        ptrdiff_t row = tile->spans[k].row_stride;
        if (tile->constants >> k & 1 ? row != 0 : fa_abs(row) > FARTHEST_ROW) return ALONG_ROWS;
    }
    return DOWN_ROWS;
}

INLINE place place_in(const fa_tile *tile, course c, int k, char *data) {
    int32_t row = (int32_t)tile->spans[k].row_stride;
    if (tile->constants >> k & 1) return (place){data, 0, ALL_IN_ONE};
    if (c == DOWN_PAIRS) return (place){data, 2 * row, row};
    return (place){data, c == DOWN_ROWS ? row : BLOCK_BYTES, HALF_BYTES};
}

static void start_on(machine *m, const fa_tile *tile) {
    fa_program_run run = *(const fa_program_run *)tile->context;
    const fa_program *program = run.program;
    int32_t ahead[program->operands];
    operand_set gapped = short_rows_with_gaps(tile, program->operands);
    feeding takes = {tile->constants & program->read, .adding = tile->adding, .ahead = ahead};
    takes.streamed = tile->streamed;
    takes.fetched = (tile->prefetch | gapped) & (program->read | program->written) &
                    ~(tile->constants | tile->streamed);
    EACH_OPERAND(k, takes.fetched) {
        ptrdiff_t row = tile->spans[k].row_stride, block = tile->folded ? 2 * row : BLOCK_BYTES;
        ahead[k] =
            (int32_t)(gapped >> k & 1 ? ROWS_AHEAD * row : BYTES_AHEAD / BLOCK_BYTES * block);
    }
    start_machine(m, run, &takes);
}

fa_tile_loop IN_FLOAT64(fa_interpret_tile);

INLINE void go_to(machine *m, const fa_tile *tile, course c, ptrdiff_t plane, ptrdiff_t row,
                  ptrdiff_t bytes) {
    for (int k = 0, operands = m->program->operands; k < operands; k++) {
        const fa_span *span = &tile->spans[k];
        char *data = span->data + plane * span->plane_stride + row * span->row_stride;
        if (m->takes.uniform >> k & 1)
            set_number(m, k, *(loose_real *)data);
        else
            m->now[k] = place_in(tile, c, k, tile->constants >> k & 1 ? data : data + bytes);
    }
}

/* Returns the rows that it has done. */
INLINE ptrdiff_t run_rows(machine *m, const fa_tile *tile, course c, ptrdiff_t plane,
                          ptrdiff_t row) {
    ptrdiff_t left = tile->rows - row, blocks = (size_t)tile->columns / BLOCK_ENTRIES;
    if (c == DOWN_ROWS) {
        ptrdiff_t rows = blocks > 1 ? fa_min(left, ROWS_A_LINE) : left;
        for (ptrdiff_t block = 0; block < blocks; block++)
            go_to(m, tile, c, plane, row, block * BLOCK_BYTES), run_blocks(m, rows, 0);
        return rows;
    }
    go_to(m, tile, c, plane, row, 0);
    if (c == DOWN_PAIRS && left > 1) return run_blocks(m, left / 2, 0), left & -2;
    return run_blocks(m, blocks, tile->columns % BLOCK_ENTRIES), 1;
}

void PER_TARGET(fa_interpret_tile)(const fa_tile *tile) {
    machine *m = (machine *)tile->scratch;
    if (!m->ready || tile->streamed != m->takes.streamed) start_on(m, tile);
    course c = course_of(tile, m->program->operands);
    for (ptrdiff_t plane = 0; plane < tile->planes; plane++)
        for (ptrdiff_t row = 0; row < tile->rows;)
            row += run_rows(m, tile, c, plane, row);
    if (tile->streamed) end_streaming();
}

bool PER_TARGET(fa_interpret)(const fa_job *job) {
    const fa_program_run *run = job->context;
    fa_takes takes = {.any_constants = true,
                      .folded_rows = true,
                      .planes = true,
                      .running_sums = true,
                      .any_streams = true};
    return fa_walk(job, &(fa_loop){PER_TARGET(fa_interpret_tile), takes, BLOCK_ENTRIES,
                                   machine_bytes(run->program),
                                   .in_float64 = IN_FLOAT64(fa_interpret_tile)});
}
