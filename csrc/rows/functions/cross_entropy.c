/* The loss log(sum(e^d)) - d[label], with d = x - max(x), and its gradient softmax - one-hot. */
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, label_logit, share;
    vec counted; /* 1, or 0 in a row that is ignored */
} facts;

#include "log_sum.h"

/* The entry that a row's label names; NULL if it is ignored, or not in this segment. */
INLINE loose_real *labelled_entry(const batch *b, lines l, int row) {
    double label = indexes(b, LABELS)[row];
    return has(b, IGNORE_INDEX) && label == *indexes(b, IGNORE_INDEX)
               ? NULL
               : single_entry(b, l, row, label);
}

/* The second maximum is the label's logit, and the first sum whether there is one. */
static bool largest_and_label(batch *b) {
    EACH_STRIP(row, b)
        row->found.largest[1] = splat(-INF), row->found.sum[0] = splat(0);
    for (int row = 0; row < b->rows; row++) {
        const loose_real *logit = labelled_entry(b, b->current, row);
        tally *found = &((facts *)b->known)[row / LANES].found;
        if (logit) found->largest[1][row % LANES] = *logit, found->sum[0][row % LANES] = 1;
    }
    return largest_entry(b);
}

PASS(sum_terms, rest_and_tops, .sums = 2);

INLINE yield fetching_terms(entry e) { return fetch_ahead(e, GRADIENT), rest_and_tops(e); }
PASS(sum_and_keep_terms, fetching_terms, .sums = 2, .keeps = true);

INLINE yield scaled_share(entry e) {
    vec gradient = e.x * e.row->share * setting(e, GRAD_SCALE);
    return (yield){.out = {where_less(0, e.row->counted, gradient, 0)}};
}
PASS(write_shares, scaled_share, .out = {GRADIENT});

static bool write_gradient(batch *b) {
    write_shares(b);
    for (int row = 0; row < b->rows; row++) {
        loose_real *gradient = labelled_entry(b, b->operands[GRADIENT], row);
        if (gradient) *gradient -= b->settings[GRAD_SCALE];
    }
    return false;
}

static void softmax_cross_entropy(batch *b) {
    reduce(b, largest_and_label);
    EACH_STRIP(row, b)
        row->label_logit = row->found.largest[1], row->counted = row->found.sum[0];
    if (!note_tops(b)) keep_distances(b, unscaled_distances);
    reduce(b, has(b, GRADIENT) ? sum_and_keep_terms : sum_terms);
    EACH_STRIP(row, b) {
        vec sum = row->found.sum[0] + row->found.sum[1];
        vec loss = log_of_sum(&row->found) - distance_below(row->label_logit, row->top, 1);
        *for_rows(b, LOSS, row) = where_less(0, row->counted, loss, 0);
        row->share = or_zero(sum != 0, 1 / sum);
    }
    if (has(b, GRADIENT)) finish(b, write_gradient);
}
ROW_FUNCTION(softmax_cross_entropy)
