/* The kernels of one activation. The build compiles this for each, and sets from its declaration:
 *
 * - NAME and PARAMETERS: activations/NAME.h has NAME_value and NAME_slope, of x and so many more.
 * - FROM_Y: it has NAME_slope_from_y, which is f'(x) given f(x).
 * - STEEP: it has NAME_times_steep_slope, which is g f'(x) where f'(x) overflows.
 * - LEARNABLE: it has NAME_partials, which gives the derivative by each parameter.
 * - GATES: a gated unit is made of it.
 *
 * The header itself may ask for a sprint, for its value or likewise for its slope:
 *
 * - NAME_value_in_halves: it has NAME_value_opening and NAME_value_closing.
 * - NAME_value_abreast: so many vectors a pass are faster, given four registers for each. */
#include "../program/step.h"
#include "loop.h"

/* clang-format off */
#include FA_QUOTE(../activations/NAME.h)
/* clang-format on */

#define PARAMS_0
#define PARAMS_1 , p[0]
#define PARAMS_2 PARAMS_1, p[1]
#define PARAMS_3 PARAMS_2, p[2]
#define PARAMS_4 PARAMS_3, p[3]
#define APPLY(function, ...) function(__VA_ARGS__)
#define FORMULA(form, ...) APPLY(FA_PASTE(NAME, _##form), __VA_ARGS__ FA_PASTE(PARAMS_, PARAMETERS))

/* A kernel, from its formula and the rest of its shape. */
#define KERNEL(form, formula, ...)                                                                 \
    static void form##_loop(const fa_tile *tile) {                                                 \
        map(formula, (shape){.params = PARAMETERS, __VA_ARGS__}, tile);                            \
    }                                                                                              \
    bool PER_TARGET(FA_PASTE(FA_PASTE(fa_, NAME), _##form))(const fa_job *job) {                   \
        return fa_walk(job, (fa_loop){form##_loop});                                               \
    }

INLINE void value(vec *f, vec x, const vec *p) { f[0] = FORMULA(value, x); }
INLINE void slope(vec *f, vec x, const vec *p) { f[0] = FORMULA(slope, x); }

#define OWN(word) FA_PASTE(NAME, _##word)
#define HALVES(form)                                                                               \
    (split_formula) { OWN(form##_opening), OWN(form##_closing) }
#if OWN(value_in_halves)
#define SPRINT_value(row, g) run_in_halves(row, g, HALVES(value))
#elif OWN(value_abreast) && OWN(value_abreast) <= REGISTERS / 4
#define SPRINT_value(row, g) run_abreast(row, g, value, OWN(value_abreast))
#else
#define SPRINT_value(row, g) 0
#endif
#if OWN(slope_in_halves)
#define SPRINT_slope(row, g) run_in_halves(row, g, HALVES(slope))
#elif OWN(slope_abreast) && OWN(slope_abreast) <= REGISTERS / 4
#define SPRINT_slope(row, g) run_abreast(row, g, slope, OWN(slope_abreast))
#else
#define SPRINT_slope(row, g) 0
#endif

/* The kernel that gives the value or the slope, times a second input if there is one. */
#define PLAIN_KERNEL(form, formula, count)                                                         \
    static __attribute__((noinline)) size_t form##_sprint(const stretch *row) {                    \
        return row->stream ? SPRINT_##formula(streaming(*row, true), count > 1)                    \
                           : SPRINT_##formula(streaming(*row, false), count > 1);                  \
    }                                                                                              \
    KERNEL(form, formula, .outputs = 1, .inputs = count, .sprint = form##_sprint)

PLAIN_KERNEL(value, value, 1)
PLAIN_KERNEL(grad, slope, 1)

/* The same two as words of programs. */
INLINE vec value_word(const vec *operands) {
    vec f;
    return value(&f, operands[0], operands + 1), f;
}
INLINE vec slope_word(const vec *operands) {
    vec f;
    return slope(&f, operands[0], operands + 1), f;
}
WORD(FA_PASTE(NAME, _value), 0, LONG, value_word, 1 + PARAMETERS)
WORD(FA_PASTE(NAME, _grad), 0, LONG, slope_word, 1 + PARAMETERS)

#ifdef STEEP
INLINE void steep(vec *g, vec x, const vec *p) { *g = FORMULA(times_steep_slope, *g, x); }
KERNEL(backward, slope, .outputs = 1, .inputs = 2, .steep = steep)

/* a b f'(x) where f'(x) overflows. If a b is not normal, the least number goes in for it. */
static __attribute__((noinline)) vec steep_times_both(vec x, const vec *p, vec a, vec b) {
    const real least = SMALLEST_NORMAL - LARGEST_SUBNORMAL;
    mask lost = (magnitude(a * b) < SMALLEST_NORMAL) & (a != 0) & (b != 0);
    vec larger = where_less(magnitude(a), magnitude(b), b, a);
    vec smaller = where_less(magnitude(a), magnitude(b), a, b), product = where(lost, least, a * b);
    steep(&product, x, p);
    return product * where(lost, smaller / least * larger, 1);
}

/* The word for a b f'(x), of x, the parameters, a and b. */
INLINE vec slope_times_both_word(const vec *operands) {
    vec x = operands[0], a = operands[PARAMETERS + 1], b = operands[PARAMETERS + 2];
    vec f = slope_word(operands), product = times_both(f, a, b);
    mask overflowed = (magnitude(f) == INF) & (magnitude(x) < INF);
    if (__builtin_expect(!any(overflowed), 1)) return product;
    return where(overflowed, steep_times_both(x, operands + 1, a, b), product);
}
WORD(FA_PASTE(NAME, _grad_times_both), 0, BRANCHING, slope_times_both_word, 3 + PARAMETERS)
#else
PLAIN_KERNEL(backward, slope, 2)
#endif

#ifdef FROM_Y
INLINE void slope_from_y(vec *f, vec y, const vec *p) { f[0] = FORMULA(slope_from_y, y); }
KERNEL(backward_from_y, slope_from_y, .outputs = 1, .inputs = 2)
#endif

#ifdef LEARNABLE
INLINE void slopes(vec *f, vec x, const vec *p) { slope(f, x, p), FORMULA(partials, f + 1, x); }
fa_tile_loop IN_FLOAT64(OWN(terms_loop));
void PER_TARGET(OWN(terms_loop))(const fa_tile *tile) {
    map(slopes, (shape){.outputs = 1, .inputs = 2, .params = PARAMETERS, .terms = PARAMETERS},
        tile);
}
bool PER_TARGET(FA_PASTE(fa_, OWN(backward_with_params)))(const fa_job *job) {
    return fa_walk(job, (fa_loop){PER_TARGET(OWN(terms_loop)), .incoming = 2,
                                  .in_float64 = IN_FLOAT64(OWN(terms_loop))});
}
#endif

#ifdef GATES
INLINE void slope_and_value(vec *f, vec x, const vec *p) { slope(f, x, p), value(f + 1, x, p); }
PLAIN_KERNEL(gated, value, 2)
KERNEL(gated_backward, slope_and_value, .outputs = 2, .inputs = 3)
#endif
