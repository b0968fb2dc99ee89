/* logaddexp, and the binary cross-entropy. */
#include "../math/log_add_exp.h"
#include "../math/unbounded.h"
#include "loop.h"

INLINE void logaddexp(vec *results, const vec *x) { results[0] = log_add_exp(x[0], x[1]); }
MAP_KERNEL(logaddexp, logaddexp, .outputs = 1, .inputs = 2, .any_constants = true)

/* weight log(1 + e^x), from the LIFTED parts of e^x <= 1. A large weight takes the lift off, as
 * the logarithm alone may be subnormal where the product is not. */
INLINE vec times_softplus(vec weight, exp_parts e) {
    real unlift = 1 / TWO_TO_THE(LIFT);
    vec w = e.scale / (mul_add(e.scale, 0.5, e.decay) * unlift), z = small_square(w * unlift);
    vec lifted = mul_add(w, z * polynomial(z, ATANH_P), w);
    return (weight * where_less(1, weight, unlift, 1)) *
           (lifted * where_less(1, weight, 1, unlift));
}

/* p softplus(-x) + n softplus(x), with p = pos_weight target and n = 1 - target. Both are a ramp
 * plus log(1 + e^-|x|). The gradient is n sigmoid(x) - p sigmoid(-x). A term whose weight is 0 is
 * left out, whatever x is. Of p and n, the sign of x favours one and opposes the other.
 * Error: 8 ULP; of its terms, for the gradient. */
INLINE void binary_loss(vec *results, const vec *inputs) {
    vec x = inputs[0], target = inputs[1], pos_weight = inputs[2], grad_scale = inputs[3];
    vec p = pos_weight * target, n = 1 - target;
    exp_parts e = split_exp(clip(minus_magnitude(x), EXP_FLOOR(LIFT), -NUDGE), LIFTED);
    vec opposed = where_less(x, 0, p, n), favoured = where_less(x, 0, n, p);
    vec loss = times_softplus(p + n, e) + product_or_zero(opposed, magnitude(x));
    vec lesser = e.scale / e.sum; /* sigmoid(-|x|) */
    vec slope = mul_add(opposed, 1 - lesser, -favoured * lesser);
    results[0] = where_less(0, p + n, loss, 0);
    results[1] =
        product_or_zero(where_less(0, p + n, where_less(x, 0, -slope, slope), 0), grad_scale);
}

/* From this size of x on, e^-|x| is its own logarithm, and its product with n may underflow. So may
 * its product with a weight below the other. */
#define TAIL ((real)BY_PRECISION(55, 600))
#define FAINT_WEIGHT ((real)0x1p-40)

INLINE vec binary_risk(const vec *inputs) {
    return where_less(inputs[2], FAINT_WEIGHT, INF, magnitude(inputs[0]));
}

typedef struct {
    vec loss, gradient;
} loss_and_gradient;

/* The loss holds only in the tails. */
RARE loss_and_gradient unbounded_binary_loss(vec x, vec target, vec pos_weight, vec grad_scale) {
    unbounded p = unbounded_times(unbound(pos_weight), target), n = unbound(1 - target);
    unbounded opposed = {where_less(x, 0, p.fraction, n.fraction),
                         where_less(x, 0, p.power, n.power)};
    unbounded favoured = {where_less(x, 0, n.fraction, p.fraction),
                          where_less(x, 0, n.power, p.power)};
    unbounded e = unbounded_exp(minus_magnitude(x)), tail = unbounded_product(favoured, e);
    unbounded slope = unbounded_times(unbounded_difference(opposed, tail), 1 / (1 + bounded(e)));
    return (loss_and_gradient){
        bounded(unbounded_sum(tail, unbounded_times(opposed, magnitude(x)))),
        bounded(unbounded_times(slope, where_less(x, 0, -grad_scale, grad_scale)))};
}

/* A large weight may bring up an exponential that underflowed, and a large x or grad_scale a p. */
RARE void careful_binary_loss(vec *results, const vec *inputs) {
    binary_loss(results, inputs);
    vec size = magnitude(inputs[0]), target = inputs[1], pos_weight = inputs[2];
    mask heavy = (pos_weight * target > 1) | (magnitude(inputs[3]) > 1);
    mask faint = (pos_weight * target < SMALLEST_NORMAL) & (pos_weight > 0) & (target > 0);
    mask due = (binary_risk(inputs) > TAIL) &
               ((heavy & (size < -UNBOUNDED_EXP_FLOOR)) | (faint & (size < INF)));
    if (!any(due)) return;
    loss_and_gradient mended = unbounded_binary_loss(inputs[0], target, pos_weight, inputs[3]);
    results[0] = where(due & (size > TAIL), mended.loss, results[0]);
    results[1] = where(due, mended.gradient, results[1]);
}

#define BINARY_LOSS_KERNEL(name, results)                                                          \
    MAP_KERNEL(name, binary_loss, .outputs = results, .inputs = 4, .any_constants = true,          \
               .careful = careful_binary_loss, .risk = binary_risk, .limit = TAIL)
BINARY_LOSS_KERNEL(sigmoid_cross_entropy, 1)
BINARY_LOSS_KERNEL(sigmoid_cross_entropy_with_gradient, 2)
