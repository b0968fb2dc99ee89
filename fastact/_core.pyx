# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
# cython: freethreading_compatible=True, autotestdict=False
# cython: c_string_type=unicode, c_string_encoding=utf8
"""The binding to the C core. Its parts are the files included at the end."""

cimport cython
cimport numpy as cnp
from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.float cimport DBL_MIN, FLT_MAX, FLT_MIN
from libc.math cimport INFINITY, fabs, frexp, isfinite, isnan, ldexp, rint
from libc.stdint cimport uint32_t
from libc.string cimport memcpy
from numpy cimport ndarray

from . cimport _c as c

import sys

import numpy as np

from ._catalog import Domain

cnp.import_array()

MAX_THREADS = c.FA_MAX_THREADS


def supported_isas():
    """The instruction sets that this CPU runs, slowest first."""
    return tuple([c.fa_isa_name(i) for i in range(c.fa_isa_count()) if c.fa_isa_supported(i)])


def use_isa(str name):
    built = [c.fa_isa_name(i) for i in range(c.fa_isa_count())]
    if name not in supported_isas():
        fault = "this CPU lacks" if name in built else "unknown instruction set"
        raise ValueError(f"{fault} {name!r}; choose from {', '.join(supported_isas())}")
    c.fa_use_isa(built.index(name))


def current_isa():
    return c.fa_isa_name(c.fa_current_isa())


def start_threads(bytes library, bytes cgroups):
    """None, or why the threading runtime did not load."""
    cdef const char *error = c.fa_threads_start(library, cgroups)
    return (<bytes>error).decode(errors="replace") if error else None


def thread_runtime():
    cdef const char *name = c.fa_threads_runtime()
    return name if name else None


def set_threads(int count, bint within_affinity):
    c.fa_threads_set(count, within_affinity)


def thread_limits():
    return c.fa_threads_limits()


include "_foreign.pxi"
include "_arrays.pxi"
include "_axes.pxi"
include "_parameters.pxi"
include "_jobs.pxi"
include "_activation.pxi"
