from . cimport c


cdef const c.fa_kernel *find_kernel(str name) except NULL
cdef int run(const c.fa_kernel *kernel, const c.fa_job *job) except -1
