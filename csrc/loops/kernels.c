/* A kernel for each form of each activation in the table. */
#include "../activations/exponentials.h"
#include "../activations/piecewise.h"
#include "../activations/self_gated.h"
#include "../activations/sigmoids.h"
#include "../activations/softplus.h"
#include "map.h"

#define PARAMS_0
#define PARAMS_1 , p[0]
#define PARAMS_2 PARAMS_1, p[1]
#define PARAMS_3 PARAMS_2, p[2]
#define PARAMS_4 PARAMS_3, p[3]

#define IF_YES(...) __VA_ARGS__
#define IF_NO(...)

/* IF_YES for an activation that defines name_IS_STEEP as ", YES", and IF_NO for the others. */
#define SECOND_(first, second, ...) second
#define SECOND(...) SECOND_(__VA_ARGS__)
#define IF_STEEP(name) FA_PASTE(IF_, SECOND(name##_IS_STEEP, NO, ))

/* Defines a kernel of the given shape, whose last argument sets its factors f from x and p. */
#define KERNEL(name, outputs, inputs, params, terms, ...)                                          \
    INLINE void name##_formula(vec *f, vec x, const vec *p) { __VA_ARGS__; }                       \
    static void name(const fa_tile *tile) {                                                        \
        map(name##_formula, (shape){outputs, inputs, params, terms, NULL}, tile);                  \
    }

/* clang-format off */
#define DEFINE_KERNELS(name, n, cost, from_y, partials, gates)                                     \
    KERNEL(value_##name,    1, 1, n, 0, f[0] = name##_value(x PARAMS_##n))                         \
    KERNEL(slope_##name,    1, 1, n, 0, f[0] = name##_slope(x PARAMS_##n))                         \
    IF_STEEP(name)(                                                                                \
        INLINE void steep_##name(vec *g, vec x, const vec *p) {                                    \
            *g = name##_times_steep_slope(*g, x PARAMS_##n);                                       \
        })                                                                                         \
    static void backward_##name(const fa_tile *tile) {                                             \
        shape s = {1, 2, n, 0, NULL};                                                              \
        IF_STEEP(name)(s.steep = steep_##name;)                                                    \
        map(slope_##name##_formula, s, tile);                                                      \
    }                                                                                              \
    IF_##from_y(                                                                                   \
        KERNEL(from_y_##name, 1, 2, n, 0, f[0] = name##_slope_from_y(x PARAMS_##n)))               \
    IF_##partials(                                                                                 \
        KERNEL(params_##name, 1, 2, n, n, slope_##name##_formula(f, x, p);                         \
                                          name##_partials(f + 1, x PARAMS_##n)))                   \
    IF_##gates(                                                                                    \
        KERNEL(gated_##name,          1, 2, n, 0, value_##name##_formula(f, x, p))                 \
        KERNEL(gated_backward_##name, 2, 3, n, 0, slope_##name##_formula(f, x, p);                 \
                                                  value_##name##_formula(f + 1, x, p)))

#define LIST_KERNELS(name, n, cost, from_y, partials, gates) {                                     \
    [FA_VALUE] = value_##name,                                                                     \
    [FA_SLOPE] = slope_##name,                                                                     \
    [FA_BACKWARD] = backward_##name,                                                               \
    IF_##from_y([FA_BACKWARD_FROM_Y] = from_y_##name,)                                             \
    IF_##partials([FA_BACKWARD_PARAMS] = params_##name,)                                           \
    IF_##gates([FA_GATED] = gated_##name, [FA_GATED_BACKWARD] = gated_backward_##name,)            \
},
/* clang-format on */

FA_ACTIVATIONS(DEFINE_KERNELS)

fa_kernel_table PER_TARGET(fa_kernels) = {FA_ACTIVATIONS(LIST_KERNELS)};
