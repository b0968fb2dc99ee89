cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stddef cimport ptrdiff_t

from . cimport c


cdef const c.fa_kernel *find_kernel(str name) except NULL
cdef int run(const c.fa_kernel *kernel, const c.fa_job *job) except -1
cdef const c.fa_shortcut *find_shortcut(str kernel) except? NULL
cdef bint take_shortcut(
    const void *x,
    void *out,
    ptrdiff_t length,
    const double *numbers,
    const c.fa_shortcut *shortcut,
    c.fa_dtype real,
) noexcept
cdef int run_passes(const c.fa_job *job) except -1
cdef switch_to_kept_memory()
cdef int switch_back(handler) except -1
cdef bint has_used_memory(array) noexcept


cdef enum:
    FEW_NUMBERS = 16  # fit on the stack


cdef inline double *room_for(Py_ssize_t count, double *few) except NULL:
    cdef double *room = few if count <= FEW_NUMBERS else <double *>PyMem_Malloc(8 * count)
    if not room:
        raise MemoryError
    return room


cdef inline void release(double *room, double *few) noexcept:
    if room != few:
        PyMem_Free(room)


cdef struct Constant:
    double value
    Py_ssize_t position  # or -1


@cython.final
cdef class Program:
    cdef c.fa_program *program
    cdef Constant *constants
    cdef Py_ssize_t constant_count, numbers_needed
    cdef int cost

    cdef int fill(self, double *constants, const double *numbers, Py_ssize_t count) except -1
    cdef int run(self, c.fa_job *job, const double *numbers, Py_ssize_t count) except -1
