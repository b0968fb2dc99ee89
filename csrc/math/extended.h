/* Numbers of more than the working precision, for arguments whose rounding would be magnified. */
#pragma once

#include "exp.h"

/* high + low, where low is about an ULP of high or less. */
typedef struct {
    vec high, low;
} extended;

/* a b - c, where the two nearly cancel, with no error from rounding the product.
 * For products far from overflow and underflow. */
INLINE vec product_less(vec a, vec b, vec c) {
#ifdef HAS_FMA
    return mul_add(a, b, -c);
#else
    return (a * b - c) + lost_in_product(a * b, a, b);
#endif
}

INLINE extended exact_product(vec a, vec b) { return (extended){a * b, product_less(a, b, a * b)}; }

/* Exact if the first term is the larger in size, or is 0 (Dekker). */
INLINE extended exact_sum(vec larger, vec smaller) {
    vec sum = larger + smaller;
    return (extended){sum, (larger - sum) + smaller};
}

/* e^x / 2^n - 1, for the integer n nearest to x / ln 2. Error: under half an ULP of 1. */
INLINE vec growth_beyond(extended x, vec n) {
    vec r = mul_add(n, -LN2_PIECES[0], x.high) + mul_add(n, -LN2_PIECES[1], x.low);
    return mul_add(r, r * polynomial(r, EXP_P), r);
}
