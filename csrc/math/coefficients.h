/* Written by tools/fit_coefficients.py. Polynomials run from the constant term up. */
#pragma once

#include "../simd/simd.h"

#if FA_BITS == 32
/* r coth(r/2) = 2 + z P(z), z = r^2, |r| <= ln(2)/2. Weighted error 0.04 * 2^-24. */
static const real EXP_P[] = {0.166666254, -0.00276671909};
/* 2 atanh(w/2) = w + w z P(z), z = w^2, |w| <= 2/3. Weighted error 0.08 * 2^-24. */
static const real ATANH_P[] = {0.0833330154, 0.0125067914, 0.00218739803, 0.000547389616};
/* sin r = r + r z P(z), z = r^2, |r| <= pi/2. Weighted error 0.08 * 2^-24. */
static const real SINE_P[] = {-0.166666567, 0.0083330106, -0.000198062189, 2.59929675e-06};
/* x - tanh x = x z P(z), z = x^2, |x| <= 1. Weighted error 1.05 * 2^-24. */
static const real TANH_SHRINK_P[] = {0.333333313,   -0.133331314,  0.0539350249,  -0.0216609407,
                                     0.00822031591, -0.0025115856, 0.000421044737};
/* Phi(-a) exp(a^2/2) = P(a)/Q(a), a >= 0. Weighted error 0.33 * 2^-24. */
static const real MILLS_P[] = {13.7829132, 9.45356083, 2.9934113, 0.398834407};
static const real MILLS_Q[] = {27.5658283, 40.9013557, 24.8395386, 7.49347019, 1};
/* Sums whose leading terms are short, so that their multiples are exact. */
static const real LN2_PIECES[] = {0.693115234, 3.19461833e-05};
static const real PI_PIECES[] = {3.14160156, -8.9071691e-06, -1.74110315e-09};
#else
/* r coth(r/2) = 2 + z P(z), z = r^2, |r| <= ln(2)/2. Weighted error 0.01 * 2^-53. */
static const real EXP_P[] = {0.16666666666666602, -0.0027777777777012406, 6.6137563203960445e-05,
                             -1.6533900942617666e-06, 4.1380860070677488e-08};
/* 2 atanh(w/2) = w + w z P(z), z = w^2, |w| <= 2/3. Weighted error 0.01 * 2^-53. */
static const real ATANH_P[] = {
    0.083333333333332885,   0.012500000000048818,   0.0022321428553091476,  0.000434027811803643,
    8.8778047312674621e-05, 1.8782417975653225e-05, 4.0591462906581503e-06, 9.2360065938091367e-07,
    1.5909543446488527e-07, 8.1141985554350293e-08};
/* sin r = r + r z P(z), z = r^2, |r| <= pi/2. Weighted error 0.00 * 2^-53. */
static const real SINE_P[] = {-0.16666666666666666,    0.0083333333333331927,
                              -0.00019841269841206055, 2.7557319210416154e-06,
                              -2.5052106800085976e-08, 1.6058935932735994e-10,
                              -7.6428929482845153e-13, 2.7201478439859306e-15};
/* x - tanh x = x z P(z), z = x^2, |x| <= 1. Weighted error 2.00 * 2^-53. */
static const real TANH_SHRINK_P[] = {
    0.33333333333333326,     -0.13333333333330566,    0.053968253966262869,
    -0.021869488478065347,   0.0088632346315751058,   -0.0035921195996216288,
    0.0014557822616368295,   -0.00058980466486387325, 0.00023844880463862371,
    -9.5400368176654855e-05, 3.6788797644787698e-05,  -1.2882817303357833e-05,
    3.6951964051610051e-06,  -7.3765411934868731e-07, 7.3968194384882513e-08};
/* Phi(-a) exp(a^2/2) = P(a)/Q(a), a >= 0. Weighted error 0.50 * 2^-53. */
static const real MILLS_P[] = {32776.157893005577, 45679.212511759819, 31509.412195718578,
                               13647.834451494142, 4013.3998943362817, 817.05263590722529,
                               112.55358091779883, 9.6475329914662087, 0.39894228051842689};
static const real MILLS_Q[] = {65552.315786011139, 143661.60571405393,
                               144868.04367776291, 88487.235014405887,
                               36209.796177781303, 10340.22823644556,
                               2072.230143249014,  283.12998524526,
                               24.182779022162592, 1};
/* Sums whose leading terms are short, so that their multiples are exact. */
static const real LN2_PIECES[] = {0.69314718246459961, -1.904654299957768e-09};
static const real PI_PIECES[] = {3.1415926814079285, -2.7818135350798912e-08,
                                 1.2246467991473532e-16};
#endif

/* The bits of 1/(2 pi); the binary point follows the first word. */
static const uint64_t TURNS_PER_RADIAN[] = {
    0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410,
    0x7f9458eaf7aef158, 0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf,
    0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e,
    0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
    0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea};
