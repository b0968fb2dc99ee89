"""From a call of a user's function to the recording that stands for it.

Running the function again on symbols is always right, and the steps then find their recording. A
*closed* function is spared that: all that it reads from outside can be checked by identity.
"""

cimport cython
from cpython.buffer cimport PyObject_CheckBuffer
from cpython.object cimport PyObject
from libc.math cimport copysign
from libc.stdint cimport uint32_t, uint64_t
from numpy cimport ndarray

from . cimport arrays
from .form cimport MOST_ARGUMENTS, Role
from .tape cimport Symbol, Tape, new_tape

import gc
from collections.abc import Sequence

import numpy as np

from .._functions import words
from . import tape as tapes

cdef int MOST_RESULTS = words.MOST_RESULTS

cdef extern from "Python.h":
    """
    static int fa_reads_without_code(PyObject *instance, PyObject *name) {
        PyObject *inherited = _PyType_Lookup(Py_TYPE(instance), name);
        return Py_TYPE(instance)->tp_getattro == PyObject_GenericGetAttr &&
               (!inherited || !Py_TYPE(inherited)->tp_descr_get ||
                Py_IS_TYPE(inherited, &PyMemberDescr_Type));
    }
    """
    bint reads_without_code "fa_reads_without_code"(object instance, object name)

cdef enum:
    MOST_REMEMBERED = 64
    # A method whose shortcut misses too often, as when its objects differ, is quicker without one.
    MOST_CREDIT = 256
    COST_OF_A_MISS = 4
    # In place of an argument's position in a call:
    OUTSIDE = -1
    ABSENT = -2

# What an argument is. The first five may become symbols.
cdef enum Kind:
    ARRAY, NUMBER, SCALAR, POINT, SEQUENCE, FLAG, OBJECT

cdef object MISSING = object()
globals()["MISSING"] = MISSING
cdef object GENERIC = np.generic, BOOL = np.bool_
cdef object NO_BYTES = np.dtype([])  # an array of these is only a shape


cpdef remember(dict cache, key, value):
    """Keeps a bounded number of values. If two threads make one, both get the first."""
    if len(cache) >= MOST_REMEMBERED:
        cache.pop(list(cache)[0], None)
    return cache.setdefault(key, value)


cdef inline Kind kind_of(value) except? OBJECT:
    if type(value) is ndarray:
        return ARRAY if (<ndarray>value).ndim else POINT
    if type(value) is float or type(value) is int:
        return NUMBER
    if value is None or type(value) is bool or type(value) is str:
        return FLAG
    return rarer_kind_of(value)


cdef Kind rarer_kind_of(value) except? OBJECT:
    if isinstance(value, Symbol):
        if (<Symbol>value).scalar:
            return SCALAR if (<Symbol>value).known else POINT
        return SEQUENCE if (<Symbol>value).known else ARRAY
    if isinstance(value, GENERIC):
        return FLAG if type(value) is BOOL or isinstance(value, (str, bytes)) else SCALAR
    cls = type(value)
    if hasattr(cls, "__array__") or hasattr(cls, "__array_ufunc__"):
        return ARRAY
    if isinstance(value, (str, bytes)):
        return OBJECT
    if isinstance(value, Sequence):
        return SEQUENCE
    is_array = PyObject_CheckBuffer(value) or hasattr(value, "__array_interface__")
    return ARRAY if is_array and not isinstance(value, type) else OBJECT


cpdef fetch(tuple path, instance):
    """A path is a holder, or None for a method's object, and then pairs: whether to take an
    attribute or an item, and which."""
    found = instance if path[0] is None else path[0]
    try:
        for k in range(1, len(path), 2):
            if path[k]:
                if path[0] is None and not reads_without_code(found, path[k + 1]):
                    return MISSING
                found = getattr(found, path[k + 1])
            elif type(found) is dict:
                found = (<dict>found).get(path[k + 1], MISSING)
            else:
                found = found[path[k + 1]]
    except (AttributeError, LookupError, TypeError, ValueError):
        return MISSING
    return found


cdef inline bint is_same(value, earlier) except -1:
    if value is earlier:
        return True
    if type(value) is not type(earlier) or value != earlier:
        return False
    is_zero = not isinstance(value, (str, bytes)) and value == 0
    return not is_zero or copysign(1, value) == copysign(1, earlier)


cdef class Definition:
    """A subclass supplies:

    - `_reads(instance)`: the paths that a closed function reads, their values, and whether any is
      a number. It gives None, and sets `is_open`, if the function is not closed.
    - `_record(steps, results, several, operands, differentiable, fixed)`: a new recording, with a
      dict of `routes`.
    - `_route(recording, method)`: the function that runs one of a recording's methods.
    """

    def __init__(
        self, function, tuple names, int positional, takes_instance, is_activation, dict spellings
    ):
        self.function, self.names, self.keywords = function, names, names[positional:]
        self.on_symbols = function
        self.takes_instance, self.is_activation = takes_instance, is_activation
        self.recordings, self.spellings = {}, spellings


@cython.final
cdef class Route:
    """A recording's function for one method, and where the call has each of its arguments."""

    def __cinit__(self, function, tuple names, tuple wanted=()):
        self.function, self.form, self.wanted = function, function._form, wanted
        for k, name in enumerate(self.form.names):
            is_outside = k and self.form.arguments[k].role == Role.PARAMETER
            unnamed = OUTSIDE if is_outside else ABSENT
            self.sources[k] = names.index(name) if name in names else unnamed


@cython.final
@cython.freelist(8)
cdef class Found:
    """A recording, and what it takes besides the call's arguments. For a closed function, it holds
    for as long as the `paths` give what was `read`, and the `watched` arguments stay the same."""

    cdef list fill(self, Route route, PyObject **given, PyObject **values):
        """A route takes the numbers and the outside arrays first. Returns what it had to make."""
        cdef list made = None
        values[0] = <PyObject *>self.numbers
        for k in range(1, route.form.count):
            source = route.sources[k]
            if source == OUTSIDE:
                values[k] = <PyObject *>self.outside[k - 1]
            else:
                values[k] = <PyObject *>None if source == ABSENT else given[source]
            if self.has_sequences and route.form.arguments[k].may_be_array:
                value = <object>values[k]
                if isinstance(value, (list, tuple)) and arrays.is_plain(value):
                    value = arrays.as_operand(value, route.form.names[k])
                    made, values[k] = (made or []) + [value], <PyObject *>value
        return made


cdef inline bint holds(Found found, instance, PyObject **given) except -1:
    for k in range(len(found.paths)):
        path = <tuple>found.paths[k]
        if len(path) == 3 and type(path[0]) is dict:  # a global
            if (<dict>path[0]).get(path[2], MISSING) is not found.read[k]:
                return False
        elif fetch(path, instance) is not found.read[k]:
            return False
    for position, earlier in found.watched:
        if not is_same(<object>given[<int>position], earlier):
            return False
    for position, shape, dtype in found.measured:
        array = <object>given[<int>position]
        if type(array) is not ndarray or (<ndarray>array).descr is not dtype:
            return False
        if not arrays.fits(arrays.shape_of(<ndarray>array), arrays.shape_of(<ndarray>shape), True):
            return False
    return True


@cython.final
cdef class Entrance:
    """One method of a user's function. `names` are its arguments, and `inputs` the function's."""

    def __cinit__(self, Definition definition not None, method, tuple names, tuple inputs):
        self.definition, self.method, self.names, self.shortcuts = definition, method, names, {}
        for k, name in enumerate(inputs[:32]):
            self.positions[k] = names.index(name)
        self.credit = MOST_CREDIT
        self.differentiated = ~<uint32_t>0 if method == "backward_with_params" else 0

    def found(self, instance, tuple arguments not None, uint32_t differentiated):
        cdef PyObject *given[MOST_ARGUMENTS]
        if not len(arguments) == len(self.names) <= MOST_ARGUMENTS:
            raise ValueError(f"the arguments are {self.names}")
        for k in range(len(arguments)):
            given[k] = <PyObject *>arguments[k]
        return self.find(instance, given, differentiated)

    cdef Found find(self, instance, PyObject **given, uint32_t differentiated):
        cdef Definition definition = self.definition
        cdef Kind kinds[32]
        cdef uint64_t key = 0
        cdef int count = len(definition.names), first = -1
        cdef bint has_arrays = False, has_objects = False, has_sequences = False, as_it_is
        for k in range(count):
            kinds[k] = kind_of(<object>given[self.positions[k]])
            has_arrays |= kinds[k] == ARRAY or kinds[k] == POINT
            has_objects |= kinds[k] == OBJECT and not (k == 0 and definition.is_activation)
            first = k if first < 0 and kinds[k] < FLAG else first
            as_it_is = kinds[k] == NUMBER and not differentiated >> k & 1
            key |= <uint64_t>(OBJECT + 1 if as_it_is else kinds[k]) << 3 * k
        cdef Found found
        if not (definition.is_open or has_objects):
            with cython.critical_section(self):
                found = self.last
            if found is None or found.kinds != key:
                found = self.shortcuts.get(key)
                with cython.critical_section(self):
                    self.last = found
            if found is not None and holds(found, instance, given):
                self.credit = min(self.credit + 1, MOST_CREDIT)
                return found
            self.credit -= COST_OF_A_MISS
            definition.is_open = definition.takes_instance and self.credit < 0

        # A formula is judged on arrays, so x stands for one whatever it is.
        if first < 0 and type(<object>given[self.positions[0]]) in (bool, BOOL):
            first = 0
        first = 0 if definition.is_activation else -1 if has_arrays else first
        for k in range(count):
            has_sequences |= kinds[k] == SEQUENCE
        if first >= 0 and kinds[first] != POINT:
            kinds[first] = ARRAY
        reads = None if definition.is_open else definition._reads(instance)
        reads = None if has_objects else reads
        arguments = [<object>given[self.positions[k]] for k in range(count)]
        found = Found.__new__(Found)
        found.kinds, found.has_sequences = key, has_sequences
        record(
            definition,
            instance,
            arguments,
            kinds,
            differentiated if reads is None or definition.takes_instance else ~<uint32_t>0,
            reads is not None and not has_sequences,
            reads is not None and not reads[2],
            found,
        )
        if self.method is not None:
            found.route = found.recording.routes.get(self.method)
            if found.route is None:
                route = Route(definition._route(found.recording, self.method), self.names)
                found.route = remember(found.recording.routes, self.method, route)
        if reads is not None:
            keep_shortcut(self, found, instance, reads, arguments, kinds, given)
        return found


cdef keep_shortcut(
    Entrance entrance,
    Found found,
    instance,
    tuple reads,
    list arguments,
    Kind *kinds,
    PyObject **given,
):
    pairs, measured = [], []
    for k, value in enumerate(arguments):
        if found.measuring >> <int>k & 1 and type(value) is ndarray:
            measured.append((entrance.positions[k], np.empty(value.shape, NO_BYTES), value.dtype))
        elif found.measuring >> <int>k & 1 and not arrays.is_python_number(value):
            return
        if kinds[k] == FLAG or found.looked_at >> <int>k & 1:
            if kinds[k] in (POINT, SEQUENCE) or isinstance(value, Symbol):  # it could change unseen
                return
            pairs.append((entrance.positions[k], value))
    found.paths, found.read, found.watched = reads[0], reads[1], tuple(pairs)
    found.measured = tuple(measured)
    if holds(found, instance, given):  # or another thread has changed what the function read
        entrance.shortcuts.pop(found.kinds, None)
        remember(entrance.shortcuts, found.kinds, found)
        with cython.critical_section(entrance):
            entrance.last = found


cdef int record(
    Definition definition,
    instance,
    list arguments,
    Kind *kinds,
    uint32_t symbolic_numbers,
    bint cannot_store,
    bint may_fix_numbers,
    Found found,
) except -1:
    """Runs the function, and fills in `found`."""
    cdef Tape tape = new_tape(arguments, definition.names, definition.spellings)
    cdef uint32_t operands = 0, doubtful = 0, used = 0, floats = 0, bit
    cdef list passed = [instance] if definition.takes_instance else []
    for k in range(len(arguments)):
        kind, bit, value = kinds[k], <uint32_t>1 << k, arguments[k]
        if definition.typed & bit and kind == ARRAY:
            tape.refuse(
                TypeError(
                    f"a traced function cannot compare type({definition.names[k]}), which is a "
                    "symbol's; use isinstance"
                ),
                bit,
            )
        as_it_is = definition.typed | (~symbolic_numbers if kind == NUMBER else 0)
        if kind >= FLAG or as_it_is & bit or (kind == SEQUENCE and definition.matches):
            passed.append(value)
            tape.watched |= bit if kind < FLAG else 0
            continue
        scalar = kind != ARRAY and kind != SEQUENCE
        known = kind != ARRAY and not (k == 0 and definition.is_activation)
        if isinstance(value, Symbol):
            known &= (<Symbol>value).known
        passed.append(tape.argument(k, scalar, known, kind != NUMBER and kind != SCALAR))
        operands |= bit
        floats |= bit if type(value) is float else 0
        tape.numpys |= bit if kind != NUMBER else 0
        if kind == SEQUENCE and (type(value) is tuple or not arrays.is_plain(value)):
            doubtful |= bit
    try:
        several, results = run(definition, tape, passed, &used)
    finally:
        tape.close()
    if not cannot_store:
        check_nothing_stored(tape)

    # What only Python used is no operand. A float that it only compared has a gradient of 0.
    operands &= used | ~(doubtful | tape.pinned | tape.consulted & ~floats)
    fixes = may_fix_numbers and not (tape.watched or tape.measured)
    found.numbers, found.outside = () if fixes else tuple(tape.numbers), tape.outside
    fixed = tuple([number.hex() for number in tape.numbers]) if fixes else None
    key = tuple(tape.steps), results, several, operands, operands & ~tape.pinned, fixed
    found.recording = definition.recordings.get(key)
    if found.recording is None:
        found.recording = remember(definition.recordings, key, definition._record(*key))
    found.looked_at, found.measuring = tape.watched, tape.measured
    return 0


cdef tuple run(Definition definition, Tape tape, list passed, uint32_t *used):
    """Whether the function returned a tuple, and its results' nodes."""
    cdef Py_ssize_t by_position = len(passed) - len(definition.keywords)
    try:
        if definition.keywords:
            keywords = dict(zip(definition.keywords, passed[by_position:]))
            returned = definition.on_symbols(*passed[:by_position], **keywords)
        else:
            returned = definition.on_symbols(*passed)
    finally:
        del passed[:]
    if tape.refusal is not None:
        raise tape.refusal
    several = isinstance(returned, tuple)
    if returned is None or (several and not 2 <= len(returned) <= MOST_RESULTS):
        message = f"a formula must return a result, or a tuple of 2 to {MOST_RESULTS}"
        tape.refuse(ValueError(message), ~<uint32_t>0)
    if type(returned) is list:
        message = "a formula returns a list, but several results must be a tuple"
        tape.refuse(TypeError(message), ~<uint32_t>0)
    nodes = []
    for result in returned if several else (returned,):
        nodes.append(tape.node_of(result))
        if isinstance(result, Symbol) and (<Symbol>result).tape is tape:
            used[0] |= (<Symbol>result).sources
    return several, tuple(nodes)


cdef inline int check_nothing_stored(Tape tape) except -1:
    """A symbol that outlives the call has been stored, unless only a cycle keeps it."""
    for generation in range(3):
        if not tape.arrays_alive:
            return 0
        gc.collect(generation)
    if tape.arrays_alive:
        raise TypeError(tapes.STORED)
    return 0
