/* The sweep's inner loops. BLOCK and TERMS come from the command line. */
#include <math.h>
#include <stdint.h>
#include <string.h>

/* What the reference says of a block of consecutive floats. */
typedef struct {
    double coefficients[TERMS]; /* of the basis; NaN where the results must be NaN */
    double weight, weight_step; /* 1 / the allowed error, as a line through the block */
    double may_flush;           /* 1 where the exact results are subnormal */
    double least;               /* if not 0, the size of result that the weight is meant for */
} model;

/* 1 / the power of two at or below a normal size. */
static inline double inverse_octave(double size) {
    int64_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits = ((uint64_t)2046 << 52) - (bits >> 52 << 52);
    memcpy(&size, &bits, sizeof bits);
    return size;
}

/* A size with its index in the low bits, so that a plain maximum finds both. NaN ranks highest. */
static inline int64_t ranked(double size, int index) {
    int64_t bits;
    memcpy(&bits, &size, sizeof bits);
    return (bits & INT64_MAX & -BLOCK) | index;
}

/* For each block, the ranked largest error and largest share of the allowed error. */
void screen(int blocks, const float y[][BLOCK], const model models[], const double basis[][BLOCK],
            double low, double high, int64_t worst[][2]) {
    for (int b = 0; b < blocks; b++) {
        const model m = models[b];
        int64_t worst_error = 0, worst_share = 0;
        for (int i = 0; i < BLOCK; i++) {
            double exact = 0, got = y[b][i];
            for (int k = 0; k < TERMS; k++)
                exact += m.coefficients[k] * basis[k][i];
            /* An infinity stands for every number from 2^128 on. */
            double overflowed = fabs(exact) < 0x1p128 ? copysign(0x1p128, got) : exact;
            int past_the_end = (fabs(got) == INFINITY) & (got * exact > 0);
            double error = fabs((past_the_end ? overflowed : got) - exact);
            int excused = ((got == 0) & (m.may_flush != 0)) | ((got != got) & (exact != exact));
            error = excused ? 0 : error;
            double rescaled = error * m.least * inverse_octave(fabs(exact));
            error = m.least == 0 ? error : fabs(exact) < m.least ? INFINITY : rescaled;
            error = (got < low) | (got > high) ? INFINITY : error;

            int64_t by_error = ranked(error, i);
            int64_t by_share = ranked(error * (m.weight + i * m.weight_step), i);
            worst_error = by_error > worst_error ? by_error : worst_error;
            worst_share = by_share > worst_share ? by_share : worst_share;
        }
        worst[b][0] = worst_error;
        worst[b][1] = worst_share;
    }
}

/* NumPy and SciPy have neither of these for long double. */
void erf_in_place(int count, long double x[]) {
    for (int i = 0; i < count; i++)
        x[i] = erfl(x[i]);
}

void erfc_in_place(int count, long double x[]) {
    for (int i = 0; i < count; i++)
        x[i] = erfcl(x[i]);
}
