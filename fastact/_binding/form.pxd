cimport cython
from cpython.object cimport PyObject

from . cimport c


cdef enum:
    MOST_ARGUMENTS = 64
    MOST_RESULTS = 32
    NOWHERE = -1

# fastact._functions.vocabulary has their meanings.
cdef enum Role:
    DATA, GRADIENT, PARAMETER, TARGET, MASK, LABELS, SETTING, IGNORED_LABEL
    AXIS, AXES, CAUSAL, KEEPDIMS, FLAG, NUMBERS, WANTED, OUT, UNUSED

cdef enum Extent:
    WHOLE, HALF, ROW, ENTRY


cdef struct Argument:
    Role role
    Extent extent
    int place  # among the kernel's operands
    int at_most  # an argument
    bint is_data, may_be_array, is_numeric  # by its role
    bint is_passed_on  # by name to containers, which take the outs apart from the rest
    bint optional, exact, clips, per_entry, floating, kernel_widens
    bint checked, finite, invertible
    double lowest, highest, neutral  # the last is NaN if there is none


cdef struct Result:
    Extent extent
    int place
    int out, gradient_of, when  # arguments
    int storage  # if it is cast to a floating type
    int part  # of a tuple that `out` is
    bint returned


@cython.final
cdef class Form:
    cdef readonly object signature
    cdef readonly str owner
    cdef tuple names, out_names
    cdef readonly Form instead
    cdef const c.fa_kernel *kernel
    cdef const c.fa_shortcut *shortcut  # or NULL
    cdef int count, positional, result_count, places, first, axis, wanted, instead_if, parts, cost
    cdef bint rows, halves, single, together, checks_values, gives_dict, refuses
    cdef bint reduces  # it is a formula with reductions
    cdef int widest  # the storage that a formula casts a number to, if it does
    cdef tuple conversions  # by result, any other dtype that it is cast to
    cdef bint chooses  # it takes an elementwise `where`
    cdef dict plans  # of a traced function, by the kind of call
    cdef object last_plan
    cdef dict arrangements, patterns  # of one with reductions: by the shapes, and each by itself
    cdef object entrance  # of a user's function, whose recordings have the forms that compute
    cdef object alias  # another name for the first operand
    cdef public object callee  # what stands for it among the steps of a formula
    cdef double hidden
    cdef Argument *arguments
    cdef Result *results

    cdef Form match(
        self,
        PyObject **values,
        tuple defaults,
        PyObject *const *args,
        Py_ssize_t count,
        PyObject *keywords,
    )
    cdef int find_outs(self, PyObject **values, PyObject **outs) except -1
    cpdef pack(self, list results)
