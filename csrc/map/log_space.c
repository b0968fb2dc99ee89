/* logaddexp, and the binary cross-entropy. */
#include "../math/log_add_exp.h"
#include "each.h"

INLINE void logaddexp(vec *results, const vec *x) { results[0] = log_add_exp(x[0], x[1]); }
KERNEL(logaddexp, logaddexp, 1, 2)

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
 * left out, whatever x is. Error: 8 ULP; of its terms, for the gradient. */
INLINE void binary_loss(vec *results, const vec *inputs) {
    vec x = inputs[0], target = inputs[1], pos_weight = inputs[2], grad_scale = inputs[3];
    vec p = pos_weight * target, n = 1 - target;
    exp_parts e = split_exp(clip(minus_magnitude(x), EXP_FLOOR(LIFT), -NUDGE), LIFTED);
    vec wrong = where_less(x, 0, p, n), right = where_less(x, 0, n, p);
    vec loss = times_softplus(p + n, e) + product_or_zero(wrong, magnitude(x));
    vec doubt = e.scale / e.sum, slope = mul_add(wrong, 1 - doubt, -right * doubt);
    results[0] = where_less(0, p + n, loss, 0);
    results[1] =
        product_or_zero(where_less(0, p + n, where_less(x, 0, -slope, slope), 0), grad_scale);
}
KERNEL(sigmoid_cross_entropy, binary_loss, 1, 4)
KERNEL(sigmoid_cross_entropy_with_gradient, binary_loss, 2, 4)
