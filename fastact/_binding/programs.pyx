"""Runs a traced function: first the work on its numbers and small operands, and then the rest."""

cimport cython
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t

from . cimport arrays, c, core
from .arrays cimport Shape, describe
from .core cimport FEW_NUMBERS, Program, release, room_for
from .definition cimport remember
from .domain cimport in_domain
from .form cimport NOWHERE, Role
from .passes cimport Schedule

from .._functions import kernel_name, words

cdef frozenset SHORT_POWERS = words.SHORT_POWERS

cdef enum:
    WORTH_HOISTING = 2048  # elements
    SMALL_SHARE = 32  # an operand is small if the call has so many times its elements
    MOST_HOISTED = 12  # so that together they stay well below the size of the call
    MOST_RESULTS_OF_A_PRELUDE = 6


cdef struct Kind:
    uint64_t small, booleans, integers, numbers  # a bit for each operand
    bint large, single, in_place


cdef ptrdiff_t elements_in(int ndim, const ptrdiff_t *shape) noexcept:
    cdef ptrdiff_t elements = 1
    for d in range(ndim):
        elements *= shape[d]
    return elements


cdef uint64_t small_operands(Call *call, Form form, ptrdiff_t elements) noexcept:
    """They must be small together: a row and a column make a whole array."""
    cdef ptrdiff_t size
    cdef uint64_t small = 0, axes = 0, more  # counted from the last
    cdef c.fa_operand *operand
    for k in range(form.places):
        operand, more, size = &call.operands[k], axes, 1
        for d in range(operand.ndim):
            more |= <uint64_t>(operand.shape[operand.ndim - 1 - d] != 1) << d
        for d in range(call.job.ndim):
            size *= call.job.shape[call.job.ndim - 1 - d] if more >> d & 1 else 1
        if size <= elements // SMALL_SHARE:
            small, axes = small | <uint64_t>1 << k, more
    return small


cdef inline void find_kind(Kind *kind, Call *call, Form form) noexcept:
    cdef ptrdiff_t elements = elements_in(call.job.ndim, call.job.shape)
    cdef bint wide, large = elements >= WORTH_HOISTING and not form.reduces
    cdef bint single = call.job.real == c.FA_FLOAT32
    cdef uint64_t booleans = 0, integers = 0, numbers = 0
    cdef c.fa_operand *operand
    for k in range(form.places):
        operand = &call.operands[k]
        if operand.role == c.FA_INPUT or operand.role == c.FA_PARAMETER:
            booleans |= <uint64_t>(operand.dtype == c.FA_BOOL) << k
            integers |= <uint64_t>(arrays.integer_bits(operand.dtype) > 0) << k
            if single and not operand.ndim and operand.data:
                wide = operand.dtype == c.FA_FLOAT64 or arrays.integer_bits(operand.dtype) > 0
                numbers |= <uint64_t>(wide or not call.held[k]) << k
    kind.small = small_operands(call, form, elements) if large else 0
    kind.booleans, kind.integers, kind.numbers = booleans, integers, numbers
    kind.large, kind.single, kind.in_place = large, single, call.in_place


@cython.final
@cython.internal
cdef class Planned:
    """The programs for one kind of call. _formula/plan.py says what each is for."""

    cdef Kind kind
    cdef list scalars, preludes, checks, hoisted
    cdef Py_ssize_t made  # numbers
    cdef Program main
    cdef Schedule schedule  # in its place, if the formula has reductions
    cdef object pattern  # that the schedule is for
    cdef const c.fa_kernel *kernel  # or NULL, if no built-in has the same loop
    cdef list exponents  # the positions of those that are arguments
    cdef dict by_exponents  # the plans for when some of them are short


cdef tuple hoisting(Form form, places, listing):
    """The core checks each program, but these places index our own arrays."""
    if len(places) >= c.FA_MAX_OPERANDS or not set(places) <= set(range(form.places)):
        raise ValueError("the program is malformed")
    return places, listing and Program(*listing)


cdef Planned plan(Form form, Kind kind, dict exponents, Arranged arranged):
    cdef Planned planned = Planned()
    room = min(c.FA_MAX_OPERANDS - form.places, MOST_HOISTED) if kind.large else 0
    arrangement = None if arranged is None else arranged.arrangement
    (scalars, preludes, checks), powers, *rest = form.signature.traced.plan(
        form.signature, kind, exponents, arrangement, room
    )
    if any([each[1] > MOST_RESULTS_OF_A_PRELUDE for each in preludes]):
        raise ValueError("the program is malformed")
    places = [form.arguments[k].place for k in range(form.count)]
    planned.kind, planned.scalars = kind, [places.index(place) for place in scalars]
    planned.preludes = [(each[1], Program(*each)) for each in preludes]
    planned.made = len(scalars) + sum([each[1] for each in preludes])
    planned.checks = [
        (check, [hoisting(form, p[0], p[1]) if isinstance(p, tuple) else p for p in parameters])
        for check, parameters in checks
    ]
    planned.exponents, planned.by_exponents = [places.index(each) for each in powers], {}
    if arranged is not None:
        planned.schedule, planned.pattern = Schedule(len(arranged.axes), *rest), arranged.pattern
        return planned
    hoisted, main, kernel = rest
    if len(hoisted) > room:
        raise ValueError("the program is malformed")
    planned.main = Program(*main)
    planned.hoisted = [hoisting(form, each[0], each[1]) for each in hoisted]
    planned.kernel = core.find_kernel(kernel_name(kernel)) if kernel else NULL
    return planned


cdef inline bint same_kind(Kind *a, Kind *b) noexcept:
    return (
        a.small == b.small and a.booleans == b.booleans and a.numbers == b.numbers
        and a.integers == b.integers and a.large == b.large
        and a.single == b.single and a.in_place == b.in_place
    )


cdef Planned remembered(Form form, const Kind *kind, Arranged arranged):
    key = None if arranged is None else arranged.pattern, tuple((<dict>kind[0]).values())
    planned = form.plans.get(key) or remember(form.plans, key, plan(form, kind[0], {}, arranged))
    with cython.critical_section(form):
        form.last_plan = planned
    return planned


cdef inline Planned planned_for(Call *call, Form form, Arranged arranged):
    cdef Kind kind
    cdef Planned planned
    find_kind(&kind, call, form)
    with cython.critical_section(form):
        planned = <Planned>form.last_plan
    if (
        planned is None
        or not same_kind(&planned.kind, &kind)
        or (arranged is not None and planned.pattern is not arranged.pattern)
    ):
        planned = remembered(form, &kind, arranged)
    return with_short_powers(planned, call, form, arranged) if planned.exponents else planned


cdef short_power(Call *call, Form form, int k):
    """The value of an exponent that is one of those, or else None."""
    if call.operands[form.arguments[k].place].ndim:
        return None
    cdef object value = <object>call.values[k]
    if not arrays.is_python_number(value):
        value = float(value)
    return value if value in SHORT_POWERS else None


cdef Planned with_short_powers(Planned planned, Call *call, Form form, Arranged arranged):
    """NumPy too takes another way for these exponents, and its results have other bits."""
    cdef object key = None
    for k in planned.exponents:
        if (power := short_power(call, form, k)) is not None:
            key = key, k, power
    if key is None:
        return planned
    if (found := planned.by_exponents.get(key)) is None:
        powers = {}
        for k in planned.exponents:
            if (power := short_power(call, form, k)) is not None:
                powers[form.arguments[<int>k].place] = float(power)
        found = remember(planned.by_exponents, key, plan(form, planned.kind, powers, arranged))
    return found


cdef int run_prelude(Program program, int results, double *numbers, Py_ssize_t count) except -1:
    """Its results follow the numbers that it is given."""
    cdef c.fa_operand operands[MOST_RESULTS_OF_A_PRELUDE]
    for k in range(results):
        operands[k] = c.fa_operand(
            <char *>&numbers[count + k], NULL, NULL, 0, c.FA_OUTPUT, c.FA_FLOAT64, c.FA_FLOAT64, 0
        )
    cdef c.fa_job job = c.fa_job(c.FA_FLOAT64, 0, results, NULL, &operands[0], 0, 0, 0, 0, NULL)
    return program.run(&job, numbers, count)


cdef hoist(
    Call *call, tuple places, Program program, const double *numbers, Py_ssize_t count
):
    cdef bytearray room = bytearray((1 + len(places)) * sizeof(c.fa_operand))  # spares the stack
    cdef c.fa_operand *operands = <c.fa_operand *><char *>room
    cdef c.fa_operand operand
    cdef ptrdiff_t lengths[64]
    cdef c.fa_job job = call.job
    job.ndim, job.count = 0, 1
    for place in places:
        operand = operands[job.count] = call.operands[<int>place]
        job.ndim = arrays.broadcast(&lengths[0], job.ndim, Shape(operand.ndim, operand.shape))
        job.count += 1
    result = arrays.new_array(Shape(job.ndim, &lengths[0]), job.real, None)
    describe(&operands[0], result, job.real)
    operands[0].role, operands[0].precision = c.FA_OUTPUT, job.real
    job.shape, job.operands = &lengths[0], &operands[0]
    program.run(&job, numbers, count)
    return result


cdef parameter_of(Call *call, source, const double *numbers, Py_ssize_t count):
    if type(source) is not tuple:
        return numbers[<Py_ssize_t>source] if type(source) is int else source
    places, program = <tuple>source
    if program is not None:
        return hoist(call, places, program, numbers, count)
    cdef int k = places[0]
    if call.held[k]:
        return <object>call.held[k]
    return call.numbers[k].single if call.job.real == c.FA_FLOAT32 else call.numbers[k].double_


cdef bint are_allowed(Form built_in, list parameters, bint wide) except -1:
    """False too if any is an array, which the built-in must look at itself."""
    for k in range(len(parameters)):
        value, argument = parameters[k], &built_in.arguments[k + 1]
        if type(value) is not float or not in_domain(value, argument, wide):
            return False
        if argument.at_most != NOWHERE and (value <= parameters[argument.at_most - 1]) is not True:
            return False
    return True


cdef int run(Call *call, Form form, Arranged arranged) except -1:
    cdef Planned planned = planned_for(call, form, arranged)
    cdef tuple given = <tuple>call.values[0] if form.arguments[0].role == Role.NUMBERS else ()
    if arranged is not None:
        given += arranged.counts
    cdef Py_ssize_t count = len(given)
    cdef double few[FEW_NUMBERS]
    cdef double *numbers = room_for(count + planned.made, few)
    cdef c.fa_operand last = call.operands[call.job.count - 1]
    cdef c.fa_operand *added
    try:
        for k in range(count):
            numbers[k] = given[k]
        for position in planned.scalars:
            numbers[count] = <object>call.values[<int>position]
            count += 1
        for results, program in planned.preludes:
            run_prelude(program, results, numbers, count)
            count += <int>results
        for check, sources in planned.checks:
            parameters = [parameter_of(call, source, numbers, count) for source in sources]
            if not are_allowed(check.form, parameters, call.job.real == c.FA_FLOAT64):
                check(parameters, "f8" if call.job.real == c.FA_FLOAT64 else "f4")
        if arranged is not None:
            return planned.schedule.run(call, arranged, numbers, count)
        if planned.kernel:
            call.job.cost = planned.main.cost
            return core.run(planned.kernel, &call.job)

        call.job.count -= last.role == c.FA_MASK  # it must follow the hoisted operands
        alive = [] if planned.hoisted else None
        for places, program in planned.hoisted:
            alive.append(result := hoist(call, places, program, numbers, count))
            added = &call.operands[call.job.count]
            describe(added, result, call.job.real)
            added.role, added.precision = c.FA_PARAMETER, call.job.real
            call.job.count += 1
        if last.role == c.FA_MASK:
            call.operands[call.job.count] = last
            call.job.count += 1
        return planned.main.run(&call.job, numbers, count)
    finally:
        release(numbers, few)
