/* A ReLU with a small wave below 0.
 *
 * Identity: x if x > 0, else epsilon * (sin(x) - cos(x)) */
#pragma once

#include "../math/sine.h"

/* epsilon (sin x -+ cos x), for x <= 0. Only a flat wave has a limit at -inf. The amplitude,
 * sqrt(2) epsilon, may overflow where the wave does not. */
INLINE vec wave(vec x, vec epsilon, int sign) {
    vec half_amplitude = epsilon * (real)0.70710678118654752440;
    vec sine = shifted_sine(clip(x, where(epsilon == 0, -1, -INF), -NUDGE), sign);
    return half_amplitude * (sine + sine);
}
INLINE vec sine_relu_value(vec x, vec epsilon) { return where(x > 0, x, wave(x, epsilon, -1)); }
INLINE vec sine_relu_slope(vec x, vec epsilon) { return where(x > 0, 1, wave(x, epsilon, 1)); }
INLINE vec sine_relu_times_steep_slope(vec g, vec x, vec epsilon) {
    return g * wave(x, epsilon / 2, 1) * 2;
}
