/* logaddexp, and the binary cross-entropy. */
#include "../math/log_add_exp.h"
#include "each.h"

INLINE void logaddexp(vec *results, const vec *x) { results[0] = log_add_exp(x[0], x[1]); }
KERNEL(logaddexp, logaddexp, 1, 2)

/* p softplus(-x) + n softplus(x), with p = pos_weight target and n = 1 - target. Both are a ramp
 * plus log(1 + e^-|x|). The gradient is n sigmoid(x) - p sigmoid(-x). A term whose weight is 0 is
 * left out, whatever x is. Error: 8 ULP; of its terms, for the gradient. */
INLINE void binary_loss(vec *results, const vec *inputs) {
    vec x = inputs[0], target = inputs[1], pos_weight = inputs[2], grad_scale = inputs[3];
    vec p = pos_weight * target, n = 1 - target;
    exp_parts e = split_exp(clip(minus_magnitude(x), EXP_FLOOR(0), -NUDGE), 0);
    vec wrong = where_less(x, 0, p, n), right = where_less(x, 0, n, p);
    vec loss =
        mul_add(p + n, log1p_fraction(e.scale, e.decay), product_or_zero(wrong, magnitude(x)));
    vec doubt = e.scale / e.sum, slope = mul_add(wrong, 1 - doubt, -right * doubt);
    results[0] = where_less(0, p + n, loss, 0);
    results[1] =
        product_or_zero(where_less(0, p + n, where_less(x, 0, -slope, slope), 0), grad_scale);
}
KERNEL(sigmoid_cross_entropy, binary_loss, 1, 4)
KERNEL(sigmoid_cross_entropy_with_gradient, binary_loss, 2, 4)
