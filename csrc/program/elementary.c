/* The words of programs that are elementary functions. Each is within 4 ULP. */
#include "../math/erf.h"
#include "../math/expm1.h"
#include "../math/log_add_exp.h"
#include "../math/logarithm.h"
#include "../math/power.h"
#include "../math/trigonometry.h"
#include "step.h"

#define ELEMENTARY(name, arity, expression)                                                        \
    INLINE vec name##_formula(const vec *x) { return expression; }                                 \
    WORD(name, 0, LONG, name##_formula, arity)

/* clang-format off */
ELEMENTARY(exp, 1, gradual_exp(x[0]))
ELEMENTARY(expm1, 1, whole_expm1(x[0]))
ELEMENTARY(log, 1, whole_log(x[0]))
ELEMENTARY(log1p, 1, whole_log1p(x[0]))
ELEMENTARY(sin, 1, sine(x[0]))
ELEMENTARY(cos, 1, cosine(x[0]))
ELEMENTARY(arctan, 1, arctangent(x[0]))
ELEMENTARY(erf, 1, error_function(x[0]))
ELEMENTARY(erfc, 1, complementary_error_function(x[0]))
ELEMENTARY(ndtr, 1, normal_cdf(x[0]))
ELEMENTARY(logaddexp, 2, log_add_exp(x[0], x[1]))
ELEMENTARY(power, 2, power(x[0], x[1]))
WORD(power, 1, LONG, power_formula, 2)
/* clang-format on */
