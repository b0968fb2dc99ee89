cimport cython
from numpy cimport ndarray
from libc.stdint cimport uint64_t

from .call cimport Call
from .form cimport Form


@cython.final
cdef class Arranged:
    cdef object arrangement, pattern
    cdef tuple counts
    cdef list shapes, summed  # by result
    cdef list axes  # by the kernel's places: the job's axis for each of the operand's, as bytes
    cdef ndarray whole, of_rows  # only their shapes count
    cdef bytes every_axis
    cdef uint64_t along


@cython.final
cdef class Schedule:
    cdef list jobs, temporaries
    cdef int places

    cdef int run(
        self, Call *call, Arranged arranged, const double *numbers, Py_ssize_t count
    ) except -1


cdef Arranged arranged_for(Call *call, Form form)
