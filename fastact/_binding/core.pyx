"""The C core, which is linked into this module: its kernels, instruction sets and threads."""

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
