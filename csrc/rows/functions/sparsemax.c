/* max(d - level, 0), with d = x - max(x), where the level makes the row add up to 1.
 *
 * Starting from -1, each round takes the level that would be right for the entries now above it
 * (Michelot). It rises until it is. */
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, level;
} facts;

#include "top.h"

INLINE yield support(entry e) {
    mask above = ~(distance(e) <= e.row->level);
    return (yield){.sum = {or_zero(above, distance(e)), or_zero(above, splat(1))}};
}
PASS(sum_support, support, .sums = 2);

INLINE yield excess(entry e) { return (yield){.out = {at_least(distance(e) - e.row->level, 0)}}; }
PASS(write_excess, excess, .out = {OUT});

static void sparsemax(batch *b) {
    reduce(b, largest_entry);
    if (!note_tops(b)) keep_distances(b, unscaled_distances);
    EACH_STRIP(row, b)
        row->level = splat(-1);
    for (bool rose = true; rose;) {
        reduce(b, sum_support);
        rose = false;
        EACH_STRIP(row, b) {
            vec level = (row->found.sum[0] - 1) / row->found.sum[1];
            rose |= any(level > row->level);
            row->level = at_least(level, row->level);
        }
    }
    finish(b, write_excess);
}
ROW_FUNCTION(sparsemax)
