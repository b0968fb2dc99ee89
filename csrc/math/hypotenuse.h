/* sqrt(a^2 + b^2), for any a and b. */
#pragma once

#include "basics.h"

/* Both are first brought near 1 by a power of two. An infinite one decides, even beside a NaN. */
INLINE vec hypotenuse(vec a, vec b) {
    a = magnitude(a), b = magnitude(b);
    vec scale = inverse_octave(vec_max(a, b)), p = a * scale, q = b * scale;
    return where((a == INF) | (b == INF), INF, vec_sqrt(p * p + q * q) / scale);
}
