/* Backward passes from the output y, which is x here. A masked entry is known by its y, and its g
 * counts for nothing, whatever it is. */
#include "../../math/unbounded.h"
#include "../batch.h"

typedef struct {
    tally found;
    vec lift, scale; /* their product is the call's scale */
    vec sum, count, extreme, power;
    unbounded whole_sum;
} facts;

#define TRAITS .half_types = true, .small_batches = true
#include "extreme.h"

/* A number that is finite stays so when a moderate one is taken from it. */
INLINE bool note_sum(facts *row, vec sum) {
    row->sum = sum;
    return mark_extreme(row, ~(magnitude(sum) < MODERATE));
}

RARE void finish_extreme_rows(batch *b, pass *terms, pass *gradient) {
    sum_unbounded(b, terms);
    EACH_STRIP(row, b)
        row->whole_sum = found_sum(row), excuse_unless_finite(row, row->whole_sum.fraction);
    finish(b, gradient);
}

INLINE void sum_then_write(batch *b, pass *terms, pass *gradient, pass *extreme_terms,
                           pass *extreme_gradient) {
    vec scale = splat(b->settings[SCALE]), lift = splat(1);
    bool extreme = false;
    if (__builtin_fabs(scale[0]) > 1) lift = lift_for_factor(magnitude(scale)), scale /= lift;
    EACH_STRIP(row, b)
        row->lift = lift, row->scale = scale;
    reduce(b, terms);
    EACH_STRIP(row, b)
        extreme |= note_sum(row, row->found.sum[0]);
    if (extreme) return finish_extreme_rows(b, extreme_terms, extreme_gradient);
    finish(b, gradient);
}

INLINE vec lifted_g(entry e) { return operand(e, G) * e.row->lift; }

INLINE yield scaled(entry e, mask present, vec gradient) {
    return (yield){.out = {or_zero(present, gradient * e.row->scale)}};
}

INLINE yield scaled_if_extreme(entry e, mask present, unbounded gradient, yield plain) {
    gradient = unbounded_times(gradient, splat(setting(e, SCALE)));
    return (yield){.out = {or_zero(present, if_extreme(e.row, gradient, plain.out[0]))}};
}

/* scale y (g - sum(y g)) */
INLINE yield weighted(entry e) {
    e.x = read_once(e.x), fetch_ahead(e, OUT);
    return (yield){.sum = {or_zero(e.x != 0, e.x * lifted_g(e))}};
}
INLINE yield softmax_gradient(entry e) {
    e.x = read_once(e.x), fetch_ahead(e, X), fetch_ahead(e, G);
    return scaled(e, e.x != 0, e.x * mul_add(operand(e, G), e.row->lift, -e.row->sum));
}
PASS(sum_weighted, weighted, .sums = 1);
PASS(write_softmax_gradient, softmax_gradient, .out = {OUT});

INLINE unbounded extreme_weighted(entry e) {
    return unbounded_times(unbound(keep_nan(e.x, operand(e, G))), e.x);
}
INLINE yield extreme_softmax_gradient(entry e) {
    unbounded excess = unbounded_difference(unbound(operand(e, G)), e.row->whole_sum);
    return scaled_if_extreme(e, e.x != 0, unbounded_times(excess, e.x), softmax_gradient(e));
}
UNBOUNDED_SUM(sum_extreme_weighted, extreme_weighted);
PASS(write_extreme_softmax_gradient, extreme_softmax_gradient, .out = {OUT}, .rare = true);

static void softmax_backward(batch *b) {
    sum_then_write(b, sum_weighted, write_softmax_gradient, sum_extreme_weighted,
                   write_extreme_softmax_gradient);
}
ROW_FUNCTION(softmax_backward)

/* scale (g - e^y sum(g)) */
INLINE yield visible(entry e) { return (yield){.sum = {or_zero(e.x != -INF, lifted_g(e))}}; }
INLINE yield log_gradient(entry e) {
    e.x = read_once(e.x), fetch_ahead(e, X), fetch_ahead(e, G);
    return scaled(e, e.x != -INF, mul_add(operand(e, G), e.row->lift, -times_exp(e.row->sum, e.x)));
}
PASS(sum_visible, visible, .sums = 1);
PASS(write_log_gradient, log_gradient, .out = {OUT});

INLINE unbounded extreme_visible(entry e) { return unbound(or_zero(e.x != -INF, operand(e, G))); }
INLINE yield extreme_log_gradient(entry e) {
    unbounded share = unbounded_product(unbounded_exp(e.x), e.row->whole_sum);
    unbounded gradient = unbounded_difference(unbound(operand(e, G)), share);
    return scaled_if_extreme(e, e.x != -INF, gradient, log_gradient(e));
}
UNBOUNDED_SUM(sum_extreme_visible, extreme_visible);
PASS(write_extreme_log_gradient, extreme_log_gradient, .out = {OUT}, .rare = true);

static void log_softmax_backward(batch *b) {
    sum_then_write(b, sum_visible, write_log_gradient, sum_extreme_visible,
                   write_extreme_log_gradient);
}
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

INLINE unbounded extreme_supported(entry e) { return unbound(supported(e).sum[0]); }
UNBOUNDED_SUM(sum_extreme_supported, extreme_supported);

/* The mean is in range, whatever the sum is. */
RARE void mend_means(batch *b) {
    sum_unbounded(b, sum_extreme_supported);
    EACH_STRIP(row, b) {
        vec mean = times_two_to(row->found.sum[0] / row->count, row->power);
        excuse_unless_finite(row, row->found.sum[0]);
        row->sum = where_less(0, row->extreme, clip(mean, -LARGEST, LARGEST), row->sum);
    }
}

static void sparsemax_backward(batch *b) {
    bool extreme = false;
    reduce(b, sum_supported);
    EACH_STRIP(row, b) {
        row->count = row->found.sum[1], row->sum = row->found.sum[0] / row->count;
        extreme |= mark_extreme(row, ~(magnitude(row->found.sum[0]) < INF));
    }
    if (extreme) mend_means(b);
    finish(b, write_sparse_gradient);
}
ROW_FUNCTION(sparsemax_backward)
