"""Runs a formula with reductions: lines up its operands, and gives its jobs to the row engine.

_formula/arrangement.py and _formula/passes.py make what these classes hold.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stddef cimport ptrdiff_t

from . cimport arrays, c, core
from .arrays cimport Shape, as_tuple, describe, shape_of
from .core cimport Program
from .definition cimport remember
from .form cimport NOWHERE

import numpy as np

from .._functions import kernel_operands

cdef enum:
    NO_AXIS = 255

cdef object NO_BYTES = np.dtype([])
cdef double ZERO = 0
cdef dict KINDS = {
    "operand": c.FA_IN_OPERAND, "line": c.FA_IN_LINE,
    "row": c.FA_FOR_EACH_ROW, "same": c.FA_FOR_ALL_ROWS,
}
cdef dict ROLES = {
    "input": c.FA_INPUT, "output": c.FA_OUTPUT, "sum": c.FA_SUM,
    "row input": c.FA_ROW_INPUT, "row output": c.FA_ROW_OUTPUT,
}


cdef bytes axes_as_bytes(places):
    return bytes([NO_AXIS if axis is None else axis for axis in places])


@cython.final
cdef class Arranged:
    """How the operands and the results of a call lie along its axes."""

    def __cinit__(self, Form form not None, dict shapes not None):
        self.arrangement = made = form.signature.traced.arrange(shapes)
        self.pattern = remember(form.patterns, made.pattern, made.pattern)
        self.counts, self.summed = made.geometry.counts, made.summed
        self.shapes = [np.empty(shape, NO_BYTES) for shape, _ in made.results]
        results = zip(form.signature.results, made.results)
        by_name = made.operands | {declared.name: result[1] for declared, result in results}
        self.axes = [axes_as_bytes(by_name.get(n, ())) for n in kernel_operands(form.signature)]

        shape, along = made.geometry.shape, made.geometry.along
        if all([shape[axis] == 1 for axis in along]):  # nothing is reduced, so any rows will do
            along = range(len(shape))
        self.along, self.every_axis = sum([1 << axis for axis in along]), bytes(range(len(shape)))
        self.whole = np.empty(shape, NO_BYTES)
        self.of_rows = np.empty([1 if d in along else n for d, n in enumerate(shape)], NO_BYTES)


cdef Arranged arranged_for(Call *call, Form form):
    cdef c.fa_operand *operand
    cdef list shapes = [None] * form.count
    for k in range(form.count):
        if form.arguments[k].place != NOWHERE and <object>call.values[k] is not None:
            operand = &call.operands[form.arguments[k].place]
            shapes[k] = as_tuple(Shape(operand.ndim, operand.shape))
    key = tuple(shapes)
    if (found := form.arrangements.get(key)) is None:
        given = {name: shape for name, shape in zip(form.names, key) if shape is not None}
        found = remember(form.arrangements, key, Arranged(form, given))
    return <Arranged>found


cdef int read_source(c.fa_source *source, tuple given) except -1:
    source.kind, source.index = KINDS[given[0]], given[1]
    return 0


@cython.final
@cython.internal
cdef class Job:
    cdef c.fa_passes passes
    cdef list programs, arrays, roles
    cdef list memory  # of what the passes point to
    cdef Py_ssize_t constants
    cdef int cost, reduced_to

    def __cinit__(self, list operands, list passes, int lines, int numbers, int cost, reduced_to):
        self.programs, self.memory = [], []
        self.arrays = [NOWHERE if array is None else array for array, _ in operands]
        self.roles, self.cost = [ROLES[role] for _, role in operands], min(max(cost, 0), 1 << 24)
        self.reduced_to = NOWHERE if reduced_to is None else reduced_to
        cdef c.fa_pass *own = <c.fa_pass *>self.room(len(passes) * sizeof(c.fa_pass))
        for i in range(len(passes)):
            self.describe_pass(&own[i], passes[i])
        self.passes = c.fa_passes(own, NULL, len(passes), lines, numbers)

    cdef char *room(self, size_t size) except NULL:
        cdef bytearray memory = bytearray(size + 1)
        self.memory.append(memory)
        return memory

    cdef int describe_pass(self, c.fa_pass *own, given) except -1:
        listing, sources, own.over_rows, folds, own.writes, own.keeps = given
        cdef Program program = listing and Program(*listing)
        if len(sources) != (listing[1] if listing else 0) or (own.over_rows and not listing):
            raise ValueError("the program is malformed")
        if program is not None:
            own.program, own.first_constant = program.program, self.constants
            self.constants += program.constant_count
            self.programs.append(program)
        cdef c.fa_source *own_sources = <c.fa_source *>self.room(len(sources) * sizeof(c.fa_source))
        cdef c.fa_fold *own_folds = <c.fa_fold *>self.room(len(folds) * sizeof(c.fa_fold))
        for k in range(len(sources)):
            read_source(&own_sources[k], sources[k])
        for k in range(len(folds)):
            terms, own_folds[k].target, own_folds[k].is_maximum, own_folds[k].is_only_use = folds[k]
            read_source(&own_folds[k].terms, terms)
        own.sources, own.folds, own.fold_count = own_sources, own_folds, len(folds)
        return 0


cdef void line_up(
    c.fa_operand *operand, const unsigned char *axes, const c.fa_job *job, ptrdiff_t *room
) noexcept:
    """Gives it the job's axes, or for a number of each row, those across the rows."""
    cdef ptrdiff_t *shape = room
    cdef ptrdiff_t *strides = room + job.ndim
    cdef bint per_row = operand.role == c.FA_ROW_INPUT or operand.role == c.FA_ROW_OUTPUT
    cdef int ndim = 0, own = 0
    for d in range(job.ndim):
        while own < operand.ndim and (axes[own] == NO_AXIS or axes[own] < d):
            own += 1
        if per_row and job.along >> d & 1:
            continue
        if own < operand.ndim and axes[own] == d:
            shape[ndim], strides[ndim] = operand.shape[own], operand.strides[own]
        else:
            shape[ndim], strides[ndim] = 1, 0
        ndim += 1
    operand.shape, operand.strides, operand.ndim = shape, strides, ndim


@cython.final
cdef class Schedule:
    """A formula's jobs, and whether each temporary array has a number for each row or only one."""

    def __cinit__(self, int places, list jobs not None, list temporaries not None):
        self.places, self.temporaries = places, temporaries
        self.jobs = [Job(*each) for each in jobs]

    cdef int run(
        self, Call *call, Arranged arranged, const double *numbers, Py_ssize_t count
    ) except -1:
        cdef Shape of_rows = shape_of(arranged.of_rows)
        cdef list temporaries = [
            arrays.new_array(of_rows if each else Shape(0, NULL), call.job.real, None)
            for each in self.temporaries
        ]
        for job in self.jobs:
            run_job(<Job>job, call, arranged, temporaries, self.places, numbers, count)
        return 0


cdef int run_job(
    Job own,
    Call *call,
    Arranged arranged,
    list temporaries,
    int places,
    const double *numbers,
    Py_ssize_t count,
) except -1:
    cdef Shape shape = shape_of(arranged.whole if own.reduced_to == NOWHERE else arranged.of_rows)
    cdef c.fa_passes passes = own.passes
    cdef c.fa_job job = c.fa_job(
        call.job.real, shape.ndim, len(own.arrays), shape.lengths, NULL, own.cost,
        call.job.fresh_output, arranged.along, 0, &passes,
    )
    if own.reduced_to != NOWHERE:
        kept = arranged.axes[own.reduced_to] if own.reduced_to < places else b""
        job.along = sum([1 << d for d in range(job.ndim) if d not in kept])

    cdef size_t each = sizeof(c.fa_operand) + 2 * job.ndim * sizeof(ptrdiff_t)
    cdef c.fa_operand *operands = <c.fa_operand *>PyMem_Malloc(job.count * each + 8 * own.constants)
    if not operands:
        raise MemoryError
    cdef ptrdiff_t *room = <ptrdiff_t *>(operands + job.count)
    cdef double *constants = <double *>(room + 2 * job.ndim * job.count)
    cdef int array
    job.operands, passes.constants = operands, constants
    try:
        for k in range(job.count):
            array, axes = own.arrays[k], arranged.every_axis
            if array == NOWHERE:
                operands[k] = c.fa_operand(
                    <char *>&ZERO, NULL, NULL, 0, c.FA_INPUT, c.FA_FLOAT64, c.FA_FLOAT64, False
                )
            elif array < places:
                operands[k], axes = call.operands[array], arranged.axes[array]
            else:
                describe(&operands[k], temporaries[array - places], job.real)
                operands[k].precision = job.real
            operands[k].role = own.roles[k]
            line_up(&operands[k], <bytes>axes, &job, room + 2 * job.ndim * k)
        for program in own.programs:
            (<Program>program).fill(constants, numbers, count)
            constants += (<Program>program).constant_count
        return core.run_passes(&job)
    finally:
        PyMem_Free(operands)
