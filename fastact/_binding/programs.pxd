from .call cimport Call
from .form cimport Form
from .passes cimport Arranged


cdef int run(Call *call, Form form, Arranged arranged) except -1
