from cpython.object cimport PyObject

from .form cimport Form


cdef compute(Form form, PyObject **values, PyObject **outs, runner, bint packed)
