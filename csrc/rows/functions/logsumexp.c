/* logsumexp = max(x) + log(sum(e^(x - max(x)))). */
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift;
} facts;

#include "log_sum.h"

PASS(sum_terms, rest_and_tops, .sums = 2);

static void logsumexp(batch *b) {
    reduce(b, largest_entry);
    if (!note_tops(b)) keep_distances(b, unscaled_distances);
    reduce(b, sum_terms);
    EACH_STRIP(row, b)
        *for_rows(b, OUT, row) = row->top + log_of_sum(&row->found);
}
ROW_FUNCTION(logsumexp)
