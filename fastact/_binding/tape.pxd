cimport cython
from libc.stdint cimport uint32_t


cdef class Symbol


@cython.final
cdef class Tape:
    cdef list steps, numbers, outside
    cdef object arguments, names  # the function's
    cdef dict spellings  # _formula/spellings.py says what it has
    cdef dict values  # by node, of the known symbols
    cdef list pending  # the Python calls that would give the rest of those
    cdef Py_ssize_t arity, size, arrays_alive, known_alive, serial
    cdef bint is_open
    # The arguments that Python looked at, those whose values it used, and those that it took away.
    cdef uint32_t watched, consulted, pinned
    cdef uint32_t numpys  # those that are not Python's numbers
    cdef uint32_t measured  # those whose shape and dtype it looked at
    cdef bint reduces
    cdef list alike  # by node, the first node that has the same value
    cdef dict first_of  # that one, by its step
    cdef object refusal

    cdef Symbol symbol(self, Py_ssize_t node, uint32_t sources, bint scalar, bint known)
    cdef Symbol argument(self, int k, bint scalar, bint known, bint owned)
    cdef Py_ssize_t node_of(self, value) except -1
    cdef Py_ssize_t leaf(self, value) except -1
    cdef apply(self, word, python, tuple operands)
    cdef list call(self, callee, tuple operands, list outs)
    cdef Py_ssize_t first_alike(self, Py_ssize_t node) except -1
    cdef look(self, Symbol symbol, str aspect)
    cdef concrete(self, Symbol symbol, bint pins)
    cdef value_of(self, Symbol symbol)
    cdef int close(self) except -1
    cdef refuse(self, error, uint32_t sources)


cdef class Symbol:
    cdef Tape tape
    cdef Py_ssize_t node
    cdef uint32_t sources  # a bit for each argument that it depends on
    cdef bint scalar  # NumPy would have no array here, so `+=` makes a new value
    cdef bint known  # it stands for a number or a sequence, which Python may look at
    cdef bint owned  # by the caller
    cdef bint shared  # it is a view, or has one
    cdef Py_ssize_t mask  # the node by which its entries were picked, or -1


@cython.final
cdef class Symbols(Symbol):
    pass


cdef Tape new_tape(arguments, names, dict spellings)
cdef Tape innermost(tuple values)
cpdef written(out, result)
