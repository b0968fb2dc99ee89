/* The input above a threshold, a constant up to it.
 *
 * Identity:     x if x > threshold, else value
 * Value bound:  4 ULP
 * Slope bound:  8 ULP
 *
 * Worst errors, and shares of the bound, from tools.sweep:
 *   float32 value: exact
 *   float32 slope: exact
 *   float64 value: exact
 *   float64 slope: exact */
#pragma once

#include "../math/basics.h"

INLINE vec threshold_value(vec x, vec threshold, vec value) {
    return where(x <= threshold, value, x);
}
INLINE vec threshold_slope(vec x, vec threshold, vec value) { return indicator(x > threshold, x); }
