from .call cimport Call
from .form cimport Form


cdef int read(Call *call, Form form) except -1
