/* The kernels of one activation. The build compiles this for each, and sets from its declaration:
 *
 * - NAME and PARAMETERS: activations/NAME.h has NAME_value and NAME_slope, of x and so many more.
 * - FROM_Y: it has NAME_slope_from_y, which is f'(x) given f(x).
 * - STEEP: it has NAME_times_steep_slope, which is g f'(x) where f'(x) overflows.
 * - LEARNABLE: it has NAME_terms, which gives g times the derivative by each parameter.
 * - PAIRED: it has NAME_value_and_slope, which costs programs less than the two apart.
 * - GATES: a gated unit is made of it.
 * - VALUE_ABREAST, VALUE_OR_ELSE and VALUE_LAGGED: the fields of its value's Sprint. With the last
 *   it has NAME_value_opening and NAME_value_closing. Likewise for SLOPE. */
#include "../program/step.h"
#include "loop.h"
#include "shortcut.h"

/* clang-format off */
#include FA_QUOTE(../activations/NAME.h)
/* clang-format on */

/* A formula's arguments `a` are x and then the parameters. */
#define PARAMS_0
#define PARAMS_1 , a[1]
#define PARAMS_2 PARAMS_1, a[2]
#define PARAMS_3 PARAMS_2, a[3]
#define PARAMS_4 PARAMS_3, a[4]
#define X_AND_PARAMS a[0] FA_PASTE(PARAMS_, PARAMETERS)

#define OWN(word) FA_PASTE(NAME, _##word)

#define OWN_KERNEL(form, formula, ...)                                                             \
    MAP_KERNEL(OWN(form), formula, .inputs = 1, .params = PARAMETERS, __VA_ARGS__)

INLINE void value(vec *f, const vec *a) { f[0] = OWN(value)(X_AND_PARAMS); }
INLINE void slope(vec *f, const vec *a) { f[0] = OWN(slope)(X_AND_PARAMS); }

/* These also fail on a name that the build has not set, which an #if would take for 0. */
_Static_assert(!VALUE_LAGGED || VALUE_ABREAST + VALUE_OR_ELSE == 0, "the value has two sprints");
_Static_assert(!SLOPE_LAGGED || SLOPE_ABREAST + SLOPE_OR_ELSE == 0, "the slope has two sprints");

#define IF_IT_FITS(vectors, otherwise) (4 * (vectors) <= REGISTERS ? (vectors) : (otherwise))
#define ABREAST(FORM) IF_IT_FITS(FORM##_ABREAST, IF_IT_FITS(FORM##_OR_ELSE, 0))
#define SPLIT(form) ((split_formula){OWN(form##_opening), OWN(form##_closing)})

#if VALUE_LAGGED
#define SPRINT_value(row, g) run_lagged(row, g, SPLIT(value))
#elif ABREAST(VALUE)
#define SPRINT_value(row, g) run_abreast(row, g, value, ABREAST(VALUE))
#else
#define SPRINT_value(row, g) 0
#endif
#if SLOPE_LAGGED
#define SPRINT_slope(row, g) run_lagged(row, g, SPLIT(slope))
#elif ABREAST(SLOPE)
#define SPRINT_slope(row, g) run_abreast(row, g, slope, ABREAST(SLOPE))
#else
#define SPRINT_slope(row, g) 0
#endif

/* The kernel that gives the value or the slope, times a factor if there is one. */
#define PLAIN_KERNEL(form, formula, times_g)                                                       \
    static __attribute__((noinline)) size_t form##_sprint(const stretch *row) {                    \
        return row->stream ? SPRINT_##formula(streaming(*row, true), times_g)                      \
                           : SPRINT_##formula(streaming(*row, false), times_g);                    \
    }                                                                                              \
    OWN_KERNEL(form, formula, .outputs = 1, .factors = times_g, .sprint = form##_sprint)

PLAIN_KERNEL(value, value, false)
PLAIN_KERNEL(grad, slope, false)
MAP_SHORTCUT(OWN(value), value, PARAMETERS)
MAP_SHORTCUT(OWN(grad), slope, PARAMETERS)

/* The same two as words of programs. */
INLINE vec value_word(vec *a) { return OWN(value)(X_AND_PARAMS); }
INLINE vec slope_word(vec *a) { return OWN(slope)(X_AND_PARAMS); }
LONG_WORD(OWN(value_0), value_word, 1 + PARAMETERS, 0)
LONG_WORD(OWN(grad_0), slope_word, 1 + PARAMETERS, 0)

#ifdef PAIRED
INLINE vec pair_word(vec *a) { return OWN(value_and_slope)(a + 1 + PARAMETERS, X_AND_PARAMS); }
LONG_WORD(OWN(pair_0), pair_word, 1 + PARAMETERS, .gives_two = true)
#endif

#ifdef STEEP
INLINE void steep(vec *g, const vec *a) { *g = OWN(times_steep_slope)(*g, X_AND_PARAMS); }
OWN_KERNEL(backward, slope, .outputs = 1, .factors = 1, .steep = steep)

/* g h f'(x) where f'(x) overflows. If g h is not normal, the least number goes in for it. */
static __attribute__((noinline)) vec steep_times_both(const vec *a, vec g, vec h) {
    const real least = SMALLEST_NORMAL - LARGEST_SUBNORMAL;
    mask lost = (magnitude(g * h) < SMALLEST_NORMAL) & (g != 0) & (h != 0);
    vec larger = where_less(magnitude(g), magnitude(h), h, g);
    vec smaller = where_less(magnitude(g), magnitude(h), g, h), product = where(lost, least, g * h);
    steep(&product, a);
    return product * where(lost, smaller / least * larger, 1);
}

/* The word for g h f'(x), of x, the parameters, g and h. */
INLINE vec slope_times_both_word(vec *a) {
    vec g = a[PARAMETERS + 1], h = a[PARAMETERS + 2];
    vec f = slope_word(a), product = times_both(f, g, h);
    mask overflowed = (magnitude(f) == INF) & (magnitude(a[0]) < INF);
    if (__builtin_expect(!any(overflowed), 1)) return product;
    return where(overflowed, steep_times_both((vec[]){X_AND_PARAMS}, g, h), product);
}
BRANCHING_WORD(OWN(grad_times_both_0), slope_times_both_word, 3 + PARAMETERS, 0)
#else
PLAIN_KERNEL(backward, slope, true)
#endif

#ifdef FROM_Y
INLINE void slope_from_y(vec *f, const vec *a) { f[0] = OWN(slope_from_y)(X_AND_PARAMS); }
OWN_KERNEL(backward_from_y, slope_from_y, .outputs = 1, .factors = 1)
#endif

#ifdef LEARNABLE
/* Here g is a second input, since it may have to go into a term before the other factors do. */
INLINE void gradients(vec *f, const vec *arguments) {
    vec g = arguments[1], a[1 + MOST_PARAMS] = {arguments[0]};
    UNROLLED(k, PARAMETERS)
        a[1 + k] = arguments[2 + k];
    slope(f, a), f[0] *= g, OWN(terms)(f + 1, g, X_AND_PARAMS);
}
MAP_KERNEL(OWN(backward_with_params), gradients, .outputs = 1, .inputs = 2, .params = PARAMETERS,
           .terms = PARAMETERS)
#endif

#ifdef GATES
INLINE void slope_and_value(vec *f, const vec *a) { slope(f, a), value(f + 1, a); }
PLAIN_KERNEL(gated, value, true)
OWN_KERNEL(gated_backward, slope_and_value, .outputs = 2, .factors = 2)
#endif
