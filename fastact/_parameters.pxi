# An activation's parameters: matched to their names, rounded to the type computed in, and checked.

cdef enum:
    NUMBER
    FINITE
    INVERTIBLE
    NON_NEGATIVE

cdef tuple DOMAINS = (Domain.NUMBER, Domain.FINITE, Domain.INVERTIBLE, Domain.NON_NEGATIVE)


cdef union Number:
    float single
    double double_


cdef inline bint in_domain(double value, int domain, bint wide) noexcept:
    if not wide:
        value = <float>value
    if domain == NUMBER:
        return not isnan(value)
    if domain == INVERTIBLE:
        return isfinite(value) and fabs(value) >= (DBL_MIN if wide else FLT_MIN)
    return isfinite(value) and (domain == FINITE or value >= 0)


cdef inline uint32_t doubt(const char *single, uint32_t least, uint32_t sign) noexcept:
    """The top bit is set for a float32 that is not finite, is below `least`, or has `sign`."""
    cdef uint32_t bits, size
    memcpy(&bits, single, 4)
    size = bits & 0x7FFFFFFFU
    return (size + 0x800000U) | (size - least) | (bits & sign)


cdef inline bint surely_in_domain(const char *singles, cnp.npy_intp size, int domain) noexcept:
    """A quick look at many float32. Blocks of a fixed length let the compiler use vectors."""
    cdef uint32_t least = 0x800000U if domain == INVERTIBLE else 0U
    cdef uint32_t sign = 0x80000000U if domain == NON_NEGATIVE else 0U
    cdef uint32_t doubts = 0
    cdef cnp.npy_intp block, i
    for block in range(size // 64):
        for i in range(64):
            doubts |= doubt(singles + 4 * (64 * block + i), least, sign)
    for i in range(size - size % 64, size):
        doubts |= doubt(singles + 4 * i, least, sign)
    return not doubts >> 31


cdef double number_as_output(double value, int storage) noexcept:
    """`as_output` for one number, without arrays: the nearest multiple of the type's ULP."""
    cdef int power
    value = <float>value
    if storage == c.FA_FLOAT32 or not isfinite(value):
        return value
    frexp(value, &power)
    power = max(power - 11, -24) if storage == c.FA_FLOAT16 else max(power - 8, -133)
    value = ldexp(rint(ldexp(value, -power)), power)
    return value * INFINITY if storage == c.FA_FLOAT16 and fabs(value) > 65504 else <float>value


cdef ndarray as_output(ndarray values, cnp.dtype dtype, bint wide):
    """The values as a forward pass in float32 stores them, held in the type now computed in."""
    stored = converted(converted(values, FLOAT32), dtype)
    return converted(stored, FLOAT64 if wide else FLOAT32)


@cython.final
cdef class Parameters:
    """What one activation's parameters are called and may be, and their values if none is given."""

    cdef str owner
    cdef tuple names
    cdef list defaults
    cdef int count, folding
    cdef int domains[c.FA_MAX_PARAMS]
    cdef bint clips[c.FA_MAX_PARAMS]
    cdef bint ordered

    def __init__(self, description, dict bound):
        self.owner = description.name
        self.names = tuple([parameter.name for parameter in description.parameters])
        self.count = len(self.names)
        self.ordered = description.ordered
        folding = description.from_y_unless_negative
        self.folding = self.names.index(folding) if folding else -1
        for k, parameter in enumerate(description.parameters):
            self.domains[k] = DOMAINS.index(parameter.domain)
            self.clips[k] = parameter.clips
        self.defaults = [parameter.default for parameter in description.parameters]
        self.defaults = self.match((), bound)
        # A container may be lazy, or hide anything under a mask: each call checks it instead.
        if bound and not any_container_in(self.defaults):
            for k in range(self.count):
                self.array(k, self.defaults[k], True)
            self.check_order(self.defaults, True)

    cdef inline int find(self, name, int first) noexcept:
        """The place of this very string among the names from `first` on, or -1."""
        cdef int k
        for k in range(first, self.count):
            if self.names[k] is name:
                return k
        return -1

    cdef list match(self, tuple args, dict kwargs):
        """A value for each parameter, in order."""
        if not args and not kwargs:
            return self.defaults
        if len(args) > self.count:
            raise TypeError(f"{self.owner} got too many arguments; {self.describe()}")
        cdef list values = list(self.defaults)
        cdef int k, matched = 0
        for k in range(self.count):
            if k < len(args):
                values[k] = args[k]
            elif self.names[k] in kwargs:
                values[k] = kwargs[self.names[k]]
                matched += 1
        if matched < len(kwargs):
            for name in kwargs:
                if name not in self.names:
                    raise TypeError(f"{self.owner} has no parameter {name!r}; {self.describe()}")
                if name in self.names[:len(args)]:
                    raise TypeError(f"{self.owner} got multiple values for {name!r}")
        return values

    cdef str describe(self):
        return f"it takes {', '.join(self.names) or 'no parameters'}, and out by keyword"

    cdef inline int check(self, int k, double given, bint wide) except -1:
        if in_domain(given, self.domains[k], wide):
            return 0
        rounded = " in float32" if in_domain(given, self.domains[k], True) else ""
        raise ValueError(
            f"{self.owner}'s {self.names[k]} must be {DOMAINS[self.domains[k]].value}{rounded}, "
            f"but is {given}"
        )

    cdef ndarray array(self, int k, value, bint wide):
        """A dense, native array of the type computed in, no larger than the distinct values."""
        cdef ndarray given = compact(as_floating(value, self.names[k])), rounded
        cdef cnp.npy_intp i, size = cnp.PyArray_SIZE(given)
        if not wide and cnp.PyArray_TYPE(given) == cnp.NPY_FLOAT:
            given = cnp.PyArray_FROM_OTF(given, cnp.NPY_FLOAT, cnp.NPY_ARRAY_IN_ARRAY)
            singles = <float *>cnp.PyArray_DATA(given)
            if not surely_in_domain(<char *>singles, size, self.domains[k]):
                for i in range(size):
                    self.check(k, singles[i], wide)
            return given

        given = cnp.PyArray_FROM_OTF(given, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)
        cdef const double *values = <double *>cnp.PyArray_DATA(given)
        for i in range(size):
            self.check(k, values[i], wide)
        if wide:
            return given
        rounded = cnp.PyArray_EMPTY(given.ndim, given.shape, cnp.NPY_FLOAT, 0)
        for i in range(size):
            (<float *>cnp.PyArray_DATA(rounded))[i] = <float>values[i]
        return rounded

    cdef int check_order(self, list values, bint wide) except -1:
        if not self.ordered:
            return 0
        low, high = values[0], values[1]
        if is_python_number(low) and is_python_number(high):
            crossed = low > high
        else:
            crossed = np.any(self.array(0, low, wide) > self.array(1, high, wide))
        if crossed:
            raise ValueError(f"{self.owner}'s {self.names[0]} must not exceed {self.names[1]}")
        return 0

    cdef bint folds(self, list values) except -1:
        """Whether some output comes from two inputs with different slopes."""
        if self.folding < 0:
            return False
        value = values[self.folding]
        if is_python_number(value):
            return value < 0
        if container_kind(value) == "masked":
            value = value.filled(0)
        return np.any(self.array(self.folding, value, True) < 0)
