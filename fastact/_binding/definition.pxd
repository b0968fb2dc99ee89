cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint32_t, uint64_t

from .form cimport MOST_ARGUMENTS, Form


cdef class Definition:
    cdef readonly object function
    cdef public object on_symbols  # the same, or a twin that can take a symbol to np.asarray
    cdef readonly tuple names
    cdef readonly bint takes_instance, is_activation
    cdef readonly dict recordings
    cdef public dict defaults
    cdef public object by_name  # an entrance that takes its arguments as they are
    cdef tuple keywords
    cdef dict spellings
    cdef public bint is_open
    cdef public bint matches  # it has a pattern that no symbol would pass for a sequence in
    cdef public uint32_t typed


@cython.final
cdef class Route:
    cdef readonly object function
    cdef Form form
    cdef tuple wanted  # the inputs whose gradients a fused function gives
    cdef int sources[MOST_ARGUMENTS]


@cython.final
@cython.freelist(8)
cdef class Found:
    cdef readonly object recording
    cdef readonly tuple numbers
    cdef readonly list outside
    cdef readonly uint32_t looked_at  # the arguments whose values Python used
    cdef Route route
    cdef tuple paths, read, watched, measured
    cdef uint32_t measuring  # the arguments whose shapes and dtypes Python used
    cdef uint64_t kinds  # of the arguments
    cdef bint has_sequences

    cdef list fill(self, Route route, PyObject **given, PyObject **values)


@cython.final
cdef class Entrance:
    cdef readonly Definition definition
    cdef readonly object method
    cdef tuple names
    cdef int positions[32]
    cdef uint32_t differentiated
    cdef int credit
    cdef dict shortcuts
    cdef Found last  # shortcut

    cdef Found find(self, instance, PyObject **given, uint32_t differentiated)


cpdef remember(dict cache, key, value)
