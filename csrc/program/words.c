/* The cheap words of programs. A condition is a mask, held as a vector. */
#include "../math/products.h"
#include "step.h"

#define FORMULA(name, expression)                                                                  \
    INLINE vec name##_formula(const vec *operands) {                                               \
        __attribute__((unused)) const vec *x = operands;                                           \
        return (vec)(expression);                                                                  \
    }
#define AT(name, running, arity) WORD(name, running, SHORT, name##_formula, arity)

/* Each is named for the operands that may be the running value. */
#define FIRST(name, arity, expression) FORMULA(name, expression) AT(name, 0, arity)
#define EITHER(name, expression) FIRST(name, 2, expression) AT(name, 1, 2)
#define FACTOR_OR_TERM(name, expression) FIRST(name, 3, expression) AT(name, 2, 3)
#define ANY_OF_THREE(name, expression) FACTOR_OR_TERM(name, expression) AT(name, 1, 3)
#define ANY_OF_FOUR(name, expression)                                                              \
    FIRST(name, 4, expression) AT(name, 1, 4) AT(name, 2, 4) AT(name, 3, 4)

/* clang-format off */
FIRST(negative, 1, -x[0])
FIRST(absolute, 1, magnitude(x[0]))
FIRST(sign, 1, vec_where_less(splat(0), magnitude(x[0]), times_sign(splat(1), x[0]), magnitude(x[0])))
FIRST(square, 1, x[0] * x[0])
FIRST(sqrt, 1, vec_sqrt(x[0]))

FIRST(add, 2, x[0] + x[1])
EITHER(subtract, x[0] - x[1])
FIRST(multiply, 2, x[0] * x[1])
EITHER(divide, x[0] / x[1])

/* Two steps in one: each rounds, as in NumPy, unless they are fused. */
FACTOR_OR_TERM(multiply_add, x[0] * x[1] + x[2])
FACTOR_OR_TERM(multiply_subtract, x[0] * x[1] - x[2])
FACTOR_OR_TERM(subtract_product, x[2] - x[0] * x[1])
FACTOR_OR_TERM(fused_multiply_add, mul_add(x[0], x[1], x[2]))
FACTOR_OR_TERM(fused_multiply_subtract, mul_add(x[0], x[1], -x[2]))
FACTOR_OR_TERM(fused_subtract_product, mul_add(-x[0], x[1], x[2]))

FIRST(chain, 2, product_or_zero(x[0], x[1]))
EITHER(weighted, weighted(x[0], x[1]))
EITHER(quotient, quotient_or_zero(x[0], x[1]))
EITHER(share_of_maximum, share_of_maximum(x[0], x[1]))
FIRST(times_both, 3, times_both(x[0], x[1], x[2]))

/* The first two keep a NaN from either side. The bound of the others is a number. */
FIRST(maximum, 2, keep_nan(x[1], vec_max(x[1], x[0])))
FIRST(minimum, 2, keep_nan(x[1], vec_min(x[1], x[0])))
FIRST(at_least, 2, vec_max(x[1], x[0]))
FIRST(at_most, 2, vec_min(x[1], x[0]))

EITHER(less, x[0] < x[1])
EITHER(less_equal, x[0] <= x[1])
FIRST(equal, 2, x[0] == x[1])
FIRST(both, 2, (mask)x[0] & (mask)x[1])
FIRST(either, 2, (mask)x[0] | (mask)x[1])
FIRST(invert, 1, ~(mask)x[0])
ANY_OF_THREE(where, vec_where((mask)x[0], x[1], x[2]))
ANY_OF_FOUR(where_less, vec_where_less(x[0], x[1], x[2], x[3]))
ANY_OF_FOUR(where_less_equal, vec_where_less_equal(x[0], x[1], x[2], x[3]))
/* clang-format on */

WORD_SIGNATURE(PER_TARGET(fa_word_load)) {
    vec v[BLOCK];
    load_block(v, block_at(&places[s->places[0]], index));
    GO_ON(v);
}

WORD_SIGNATURE(PER_TARGET(fa_word_save)) {
    vec v[BLOCK] = RUNNING_VALUE;
    save_block(v, &places[s->places[0]]);
    GO_ON(v);
}

WORD_SIGNATURE(PER_TARGET(fa_word_store)) {
    vec v[BLOCK] = RUNNING_VALUE;
    const place *output = &places[s->places[0]];
    store_block(v, output->data + index * output->step, output, index);
    GO_ON(v);
}
