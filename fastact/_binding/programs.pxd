from .call cimport Call
from .form cimport Form


cdef int run(Call *call, Form form) except -1
