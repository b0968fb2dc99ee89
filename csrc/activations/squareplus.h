/* A smooth ReLU with no exponential.
 *
 * Identity:     (x + sqrt(x**2 + b)) / 2
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: 2.75 ULP at -0.0007723569, 69%
 *   float32 slope: 5.21 ULP at -0.009095311, 65%
 *   float64 value: 2.73 ULP at -6.833016618854397e-08, 68%
 *   float64 slope: 5.07 ULP at -1.1098534393037869e-05, 63% */
#pragma once

#include "../math/basics.h"

/* The right triangle with legs |x| and sqrt(b), shrunk by the power of two that brings the longer
 * near 1, so that no square overflows or underflows. */
typedef struct {
    vec shrink, x_leg, b_leg, hypotenuse;
} triangle;

INLINE triangle squareplus_triangle(vec x, vec b) {
    vec root = vec_sqrt(magnitude(b)), size = clip(magnitude(x), root * NUDGE, LARGEST);
    vec shrink = inverse_octave(at_least(size, root));
    vec x_leg = size * shrink, b_leg = root * shrink;
    return (triangle){shrink, x_leg, b_leg,
                      root_of_normal(mul_add(x_leg, x_leg, small_square(b_leg)))};
}

/* The ramp, plus b / (2 (sqrt(x^2 + b) + |x|)), which does not cancel. */
INLINE vec squareplus_value(vec x, vec b) {
    triangle t = squareplus_triangle(x, b);
    vec excess = b / 2 * t.shrink / (t.hypotenuse + t.x_leg);
    return at_least(x, 0) + where_less(magnitude(x), INF, excess, 0);
}
INLINE vec squareplus_slope(vec x, vec b) {
    triangle t = squareplus_triangle(x, b);
    vec left = t.b_leg * t.b_leg / (2 * t.hypotenuse * (t.hypotenuse + t.x_leg));
    left = where(x == 0, 0.5, at_most(left, 0.5));
    return where_less(0, x, 1 - left, left);
}
