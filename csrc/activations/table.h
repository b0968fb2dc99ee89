/* The one list of activations.
 *
 *   X(name, parameters, cost, has slope_from_y, has partials, gates a gated unit)
 *
 * The cost, roughly picoseconds per float32 element, decides how large an array is worth threads.
 */
#pragma once

/* clang-format off */
#define FA_ACTIVATIONS(X)                      \
    X(identity,       0,  70, YES, NO,  NO )   \
    X(linear,         1,  70, YES, NO,  NO )   \
    X(step,           1,  70, YES, NO,  NO )   \
    X(sigmoid,        0, 240, YES, NO,  YES)   \
    X(hard_sigmoid,   2, 100, NO,  NO,  NO )   \
    X(logit,          0, 450, NO,  NO,  NO )   \
    X(tanh,           0, 270, YES, NO,  NO )   \
    X(relu,           0,  70, YES, NO,  YES)   \
    X(leaky_relu,     1,  70, YES, NO,  NO )   \
    X(prelu,          1,  70, NO,  YES, NO )   \
    X(srelu,          4, 170, NO,  YES, NO )   \
    X(sine_relu,      1, 370, NO,  NO,  NO )   \
    X(elu,            1, 190, YES, NO,  NO )   \
    X(selu,           0, 240, YES, NO,  NO )   \
    X(softplus,       1, 400, YES, NO,  NO )   \
    X(gelu,           0, 370, NO,  NO,  YES)   \
    X(gelu_tanh,      0, 270, NO,  NO,  YES)   \
    X(silu,           0, 240, NO,  NO,  YES)   \
    X(mish,           0, 380, NO,  NO,  NO )   \
    X(relu6,          0,  70, YES, NO,  NO )   \
    X(relu2,          0,  70, NO,  NO,  NO )   \
    X(hard_tanh,      2,  70, YES, NO,  NO )   \
    X(hard_swish,     0,  90, NO,  NO,  NO )   \
    X(threshold,      2,  70, NO,  NO,  NO )   \
    X(hard_shrink,    1,  70, NO,  NO,  NO )   \
    X(soft_shrink,    1,  70, NO,  NO,  NO )   \
    X(tanh_shrink,    0, 380, NO,  NO,  NO )   \
    X(celu,           1, 290, NO,  NO,  NO )   \
    X(swish,          1, 400, NO,  YES, NO )   \
    X(log_sigmoid,    0, 390, NO,  NO,  NO )   \
    X(softsign,       0, 200, NO,  NO,  NO )   \
    X(squareplus,     1, 420, NO,  NO,  NO )   \
    X(sparse_plus,    0,  90, NO,  NO,  NO )   \
    X(sparse_sigmoid, 0,  70, NO,  NO,  NO )   \
    X(exponential,    0, 180, YES, NO,  NO )   \
    X(log1mexp,       0, 690, NO,  NO,  NO )
/* clang-format on */
