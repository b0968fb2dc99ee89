/* Backward passes from the output y, which is x here. A masked entry is known by its y, and its g
 * counts for nothing, whatever it is. */
#include "../../math/exp.h"
#include "../batch.h"

typedef struct {
    tally found;
    vec sum;
} facts;

#include "../pass.h"

INLINE void sum_then_write(batch *b, pass *terms, pass *gradient) {
    reduce(b, terms);
    EACH_STRIP(row, b)
        row->sum = row->found.sum[0];
    finish(b, gradient);
}

INLINE yield scaled(entry e, mask present, vec gradient) {
    return (yield){.out = {or_zero(present, gradient * setting(e, SCALE))}};
}

/* scale y (g - sum(y g)) */
INLINE yield weighted(entry e) {
    fetch_ahead(e, OUT);
    return (yield){.sum = {or_zero(e.x != 0, e.x * operand(e, G))}};
}
INLINE yield softmax_gradient(entry e) {
    fetch_ahead(e, X), fetch_ahead(e, G);
    return scaled(e, e.x != 0, e.x * (operand(e, G) - e.row->sum));
}
PASS(sum_weighted, weighted, .sums = 1);
PASS(write_softmax_gradient, softmax_gradient, .out = {OUT});

static void softmax_backward(batch *b) { sum_then_write(b, sum_weighted, write_softmax_gradient); }
ROW_FUNCTION(softmax_backward)

/* scale (g - e^y sum(g)) */
INLINE yield visible(entry e) { return (yield){.sum = {or_zero(e.x != -INF, operand(e, G))}}; }
INLINE yield log_gradient(entry e) {
    fetch_ahead(e, X), fetch_ahead(e, G);
    return scaled(e, e.x != -INF, operand(e, G) - times_exp(e.row->sum, e.x));
}
PASS(sum_visible, visible, .sums = 1);
PASS(write_log_gradient, log_gradient, .out = {OUT});

static void log_softmax_backward(batch *b) { sum_then_write(b, sum_visible, write_log_gradient); }
ROW_FUNCTION(log_softmax_backward)

/* g less its mean, both where y is not 0 */
INLINE yield supported(entry e) {
    return (yield){
        .sum = {keep_nan(e.x, or_zero(e.x != 0, operand(e, G))), or_zero(e.x != 0, splat(1))}};
}
INLINE yield sparse_gradient(entry e) {
    return (yield){.out = {or_zero(e.x != 0, operand(e, G) - e.row->sum)}};
}
PASS(sum_supported, supported, .sums = 2);
PASS(write_sparse_gradient, sparse_gradient, .out = {OUT});

static void sparsemax_backward(batch *b) {
    reduce(b, sum_supported);
    EACH_STRIP(row, b)
        row->sum = row->found.sum[0] / row->found.sum[1];
    finish(b, write_sparse_gradient);
}
ROW_FUNCTION(sparsemax_backward)
