/* An S-curve that saturates slowly.
 *
 * Identity: x / (1 + abs(x)) */
#pragma once

#include "../math/basics.h"

INLINE vec softsign_value(vec x) {
    vec size = if_normal(x, at_most(magnitude(x), LARGEST));
    return times_sign(size / (size + 1), x);
}
INLINE vec softsign_slope(vec x) {
    vec root = 1 / (magnitude(x) + 1);
    return root * root;
}
