"""The C core, which is linked in here: kernels, programs, memory, instruction sets and threads."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.string cimport strcpy

cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void *ctx
        void *(*malloc)(void *, size_t) noexcept nogil
        void *(*calloc)(void *, size_t, size_t) noexcept nogil
        void *(*realloc)(void *, void *, size_t) noexcept nogil
        void (*free)(void *, void *, size_t) noexcept nogil

    ctypedef struct PyDataMem_Handler:
        char name[127]
        unsigned char version
        PyDataMemAllocator allocator

    PyObject *PyDataMem_DefaultHandler
    object PyDataMem_GetHandler()
    object PyDataMem_SetHandler(object handler)
    PyObject *PyArray_HANDLER(cnp.ndarray array)

cnp.import_array()

MAX_THREADS = c.FA_MAX_THREADS

cdef enum:
    LONG_ENOUGH_TO_SHARE = 2048  # elements; a shorter call ends before the GIL could change hands


cdef const c.fa_kernel *find_kernel(str name) except NULL:
    cdef const c.fa_kernel *kernel = c.fa_find_kernel(name)
    if not kernel:
        raise LookupError(f"the kernel {name} was not built; build fastact again")
    return kernel


cdef int run(const c.fa_kernel *kernel, const c.fa_job *job) except -1:
    cdef Py_ssize_t elements = 1
    cdef bint done
    for d in range(job.ndim):
        elements *= job.shape[d]
    if elements < LONG_ENOUGH_TO_SHARE:
        done = c.fa_run(kernel, job)
    else:
        with nogil:
            done = c.fa_run(kernel, job)
    if not done:
        raise MemoryError
    return 0


cdef const c.fa_shortcut *find_shortcut(str kernel) except? NULL:
    return c.fa_find_shortcut(kernel)


cdef bint take_shortcut(
    const void *x,
    void *out,
    ptrdiff_t length,
    const double *numbers,
    const c.fa_shortcut *shortcut,
    c.fa_dtype real,
) noexcept:
    return c.fa_in_standard_mode() and c.fa_take_shortcut(x, out, length, numbers, shortcut, real)


cdef const c.fa_kernel *INTERPRET = find_kernel("interpret")
cdef const c.fa_kernel *INTERPRET_ROWS = find_kernel("interpret_rows")


cdef int run_passes(const c.fa_job *job) except -1:
    if not c.fa_passes_fit(<const c.fa_passes *>job.context, job):
        raise ValueError("the program does not fit its operands")
    return run(INTERPRET_ROWS, job)


@cython.final
cdef class Program:
    """Steps, each a word and its places, which the core has checked.

    A constant is a float, or the int that is its position among the numbers of a run.
    """

    def __cinit__(
        self,
        list steps not None,
        int operands,
        list constants not None,
        int temporaries,
        int cost,
    ):
        cdef c.fa_step *listed = <c.fa_step *>PyMem_Calloc(len(steps) + 1, sizeof(c.fa_step))
        cdef c.c_bool malformed = False
        self.constant_count = len(constants)
        self.constants = <Constant *>PyMem_Calloc(len(constants) + 1, sizeof(Constant))
        try:
            if not listed or not self.constants:
                raise MemoryError
            found = {word: c.fa_find_word(word) for word, _ in dict(steps).items()}
            for i in range(len(steps)):
                word, places = steps[i]
                listed[i].word = found[word]
                for k in range(min(len(places), 4)):
                    listed[i].places[k] = places[k]
            for i, constant in enumerate(constants):
                if type(constant) is int:
                    self.constants[i].position = <unsigned int>constant
                    self.numbers_needed = max(self.numbers_needed, constant + 1)
                else:
                    self.constants[i] = Constant(constant, -1)
            self.cost = min(max(cost, 0), 1 << 24)  # any more changes nothing, and could overflow
            self.program = c.fa_make_program(
                listed, len(steps), operands, len(constants), temporaries, &malformed
            )
        finally:
            PyMem_Free(listed)
        if not self.program:
            raise ValueError("the program is malformed") if malformed else MemoryError()

    def __dealloc__(self):
        c.fa_free_program(self.program)
        PyMem_Free(self.constants)

    cdef int fill(self, double *constants, const double *numbers, Py_ssize_t count) except -1:
        if count < self.numbers_needed:
            raise ValueError("the program does not fit its numbers")
        for i in range(self.constant_count):
            position = self.constants[i].position
            constants[i] = self.constants[i].value if position < 0 else numbers[position]
        return 0

    cdef int run(self, c.fa_job *job, const double *numbers, Py_ssize_t count) except -1:
        cdef double few[FEW_NUMBERS]
        if not c.fa_program_fits(self.program, job):
            raise ValueError("the program does not fit its operands")
        cdef double *constants = room_for(self.constant_count, few)
        cdef c.fa_program_run context = c.fa_program_run(self.program, constants)
        job.context, job.cost = &context, self.cost
        try:
            self.fill(constants, numbers, count)
            return run(INTERPRET, job)
        finally:
            release(constants, few)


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


def addresses():
    """For callers that have no GIL."""
    return {
        "run": <size_t>&c.fa_run,
        "take_shortcut": <size_t>&c.fa_take_shortcut,
        "in_standard_mode": <size_t>&c.fa_in_standard_mode,
    }


def shortcut_address(str kernel):
    return <size_t>find_shortcut(kernel)


# ---- Memory for results ----

cdef PyDataMem_Handler handler_of_results
cdef object KEEPING = None  # its capsule, unless nothing is to be kept


def keep_results(size_t limit):
    """New memory still comes from NumPy, which decides about huge pages."""
    global KEEPING
    if KEEPING is not None or not limit:
        return
    cdef PyDataMemAllocator source = (
        <PyDataMem_Handler *>PyCapsule_GetPointer(<object>PyDataMem_DefaultHandler, "mem_handler")
    ).allocator
    c.fa_results_start(c.fa_allocator(source.ctx, source.malloc, source.free), limit)
    strcpy(handler_of_results.name, "fastact")
    handler_of_results.version = 1
    handler_of_results.allocator = PyDataMemAllocator(
        NULL, c.fa_result_allocate, c.fa_result_allocate_zeros, c.fa_result_resize, c.fa_result_free
    )
    KEEPING = PyCapsule_New(&handler_of_results, "mem_handler", NULL)


def bytes_kept():
    return c.fa_results_held()


def release_kept():
    c.fa_results_release()


cdef switch_to_kept_memory():
    """Returns the handler to switch back to; or None if the program has one of its own."""
    if KEEPING is None or PyDataMem_GetHandler() is not <object>PyDataMem_DefaultHandler:
        return None
    return PyDataMem_SetHandler(KEEPING)


cdef int switch_back(handler) except -1:
    PyDataMem_SetHandler(handler)
    return 0


cdef bint has_used_memory(array) noexcept:
    """Of a new array."""
    return (
        PyArray_HANDLER(<cnp.ndarray>array) == <PyObject *>KEEPING
        and c.fa_result_was_used(cnp.PyArray_DATA(<cnp.ndarray>array))
    )
