"""Runs a traced function: first the work on its small operands alone, and then the rest."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t

from . cimport arrays, c
from .arrays cimport Shape, describe
from .core cimport Program

cdef enum:
    WORTH_HOISTING = 2048  # elements
    SMALL_SHARE = 32  # an operand is small if the call has so many times its elements
    MOST_HOISTED = 12  # so that together they stay well below the size of the call
    MOST_OPERANDS_HOISTED = 30  # each input and gradient, and a result; they are on the stack


cdef ptrdiff_t elements_in(int ndim, const ptrdiff_t *shape) noexcept:
    cdef ptrdiff_t elements = 1
    for d in range(ndim):
        elements *= shape[d]
    return elements


cdef uint64_t small_operands(Call *call, Form form) noexcept:
    """A bit for each. They must be small together: a row and a column make a whole array."""
    cdef ptrdiff_t elements = elements_in(call.job.ndim, call.job.shape), size
    cdef uint64_t small = 0, axes = 0, more  # counted from the last
    cdef c.fa_operand *operand
    for k in range(form.places if elements >= WORTH_HOISTING else 0):
        operand, more, size = &call.operands[k], axes, 1
        for d in range(operand.ndim):
            more |= <uint64_t>(operand.shape[operand.ndim - 1 - d] != 1) << d
        for d in range(call.job.ndim):
            size *= call.job.shape[call.job.ndim - 1 - d] if more >> d & 1 else 1
        if size <= elements // SMALL_SHARE:
            small, axes = small | <uint64_t>1 << k, more
    return small


cdef check_hoisted(Form form, hoisted):
    """The core checks each program, but these places index our own arrays."""
    fits = form.places + len(hoisted) <= c.FA_MAX_OPERANDS
    for places, _ in hoisted:
        fits &= len(places) < MOST_OPERANDS_HOISTED and set(places) <= set(range(form.places))
    if not fits:
        raise ValueError("the program is malformed")


cdef tuple programs_for(Call *call, Form form):
    """They depend on which operands are small, and on whether an output is an input."""
    cdef dict known = form.programs[call.in_place]
    key = <object>small_operands(call, form)
    found = known.get(key)
    if found is None:
        room = min(c.FA_MAX_OPERANDS - form.places, MOST_HOISTED)
        hoisted, main = form.signature.traced.plan(form.signature, key, call.in_place, room)
        check_hoisted(form, hoisted)
        before = [(places, Program(*each)) for places, each in hoisted]
        found = known[key] = before, Program(*main)
    return <tuple>found


cdef hoist(Call *call, tuple places, Program program):
    cdef c.fa_operand operands[MOST_OPERANDS_HOISTED]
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
    program.run(&job, NULL, 0)
    call.operands[call.job.count] = operands[0]
    call.operands[call.job.count].role = c.FA_PARAMETER
    call.job.count += 1
    return result


cdef int run(Call *call, Form form) except -1:
    cdef tuple programs = programs_for(call, form)
    cdef c.fa_operand last = call.operands[call.job.count - 1]
    call.job.count -= last.role == c.FA_MASK  # it must follow the hoisted operands
    if programs[0]:
        _alive = [hoist(call, places, program) for places, program in programs[0]]
    if last.role == c.FA_MASK:
        call.operands[call.job.count] = last
        call.job.count += 1
    return (<Program>programs[1]).run(&call.job, NULL, 0)
