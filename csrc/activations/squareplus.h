/* A smooth ReLU with no exponential.
 *
 * Identity: (x + sqrt(x**2 + b)) / 2 */
#pragma once

#include "../math/basics.h"

/* The right triangle with legs |x| and sqrt(b), shrunk by the power of two that brings the second
 * near 1. A first leg too long to square is the hypotenuse itself. */
typedef struct {
    vec shrink, x_leg, b_square, hypotenuse;
} triangle;

INLINE triangle squareplus_triangle(vec x, vec b) {
    vec root = vec_sqrt(magnitude(b)), shrink = inverse_octave(root);
    vec x_leg = at_least(magnitude(x), root * NUDGE) * shrink, short_leg = at_most(x_leg, 0x1p30);
    vec b_square = b * shrink * shrink;
    vec hypotenuse = root_of_normal(mul_add(short_leg, short_leg, nudged(b_square)));
    return (triangle){shrink, x_leg, b_square, at_least(hypotenuse, x_leg)};
}

/* The ramp, plus b / (2 (sqrt(x^2 + b) + |x|)), which does not cancel. */
INLINE vec squareplus_value(vec x, vec b) {
    triangle t = squareplus_triangle(x, b);
    return at_least(x, 0) + b * t.shrink / 2 / (t.hypotenuse + t.x_leg);
}
INLINE vec squareplus_slope(vec x, vec b) {
    triangle t = squareplus_triangle(x, b);
    vec left = t.b_square / 2 / (t.hypotenuse * (t.hypotenuse + t.x_leg));
    left = where(x == 0, 0.5, at_most(left, 0.5));
    return where_less(0, x, 1 - left, left);
}
