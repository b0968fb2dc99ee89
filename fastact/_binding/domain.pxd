"""The values that a parameter may take, in the type computed in."""

from libc.float cimport DBL_MAX, DBL_MIN, FLT_MAX, FLT_MIN
from libc.math cimport INFINITY, fabs

from .form cimport Argument


cdef inline (double, double, double) limits_of(Argument *argument, bint wide) noexcept nogil:
    """The lowest value, the highest, and the least size."""
    cdef double largest = INFINITY if not argument.finite else DBL_MAX if wide else FLT_MAX
    cdef double least = 0 if not argument.invertible else DBL_MIN if wide else FLT_MIN
    return max(argument.lowest, -largest), min(argument.highest, largest), least


cdef inline bint is_misfit(double value) noexcept nogil:
    """Whether float32 would make it infinite, or take its digits. "within" has the same rule."""
    return 0 < fabs(value) < FLT_MIN or FLT_MAX < fabs(value) < INFINITY


cdef inline bint in_domain(double value, Argument *argument, bint wide) noexcept nogil:
    cdef double lowest, highest, least
    lowest, highest, least = limits_of(argument, wide)
    if not wide:
        if is_misfit(value) and not argument.lowest <= value <= argument.highest:
            return False  # it will not be rounded into its domain
        value = <float>value
    return lowest <= value <= highest and fabs(value) >= least
