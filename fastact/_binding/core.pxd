cimport cython

from . cimport c


cdef const c.fa_kernel *find_kernel(str name) except NULL
cdef int run(const c.fa_kernel *kernel, const c.fa_job *job) except -1


@cython.final
cdef class Program:
    cdef c.fa_program *program
    cdef int cost

    cdef int run(self, c.fa_job *job) except -1
