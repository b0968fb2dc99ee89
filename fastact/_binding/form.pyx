"""A signature in C structures: it matches a call's arguments to their places, and packs results."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport NAN
from numpy cimport ndarray

from .arrays cimport is_floating, storage_of
from .core cimport find_kernel, find_shortcut

import sys

import numpy as np

from .._functions import kernel_name, kernel_operands, vocabulary

cdef object REQUIRED = vocabulary.REQUIRED
cdef dict ROLES = dict(
    DATA=DATA, GRADIENT=GRADIENT, PARAMETER=PARAMETER, TARGET=TARGET, MASK=MASK, LABELS=LABELS,
    SETTING=SETTING, IGNORED_LABEL=IGNORED_LABEL, AXIS=AXIS, AXES=AXES, CAUSAL=CAUSAL,
    KEEPDIMS=KEEPDIMS, FLAG=FLAG, NUMBERS=NUMBERS, WANTED=WANTED, OUT=OUT, UNUSED=UNUSED,
)
cdef dict EXTENTS = dict(WHOLE=WHOLE, HALF=HALF, ROW=ROW, ENTRY=ENTRY)


cdef int index_in(tuple names, name) except -2:
    return names.index(name) if name in names else NOWHERE


cdef int floating_storage(dtype) except -2:
    storage = NOWHERE if dtype is None else storage_of(np.empty(0, dtype))
    return storage if is_floating(storage) else NOWHERE


@cython.final
cdef class Form:
    def __cinit__(self, str owner, signature):
        operands = kernel_operands(signature)
        self.chooses = signature.chooses
        if self.chooses:  # the walk takes it, after the kernel's own operands
            operands += (vocabulary.WHERE_TO_WRITE.name,)
        self.owner, self.signature = owner, signature
        self.names = tuple([sys.intern(argument.name) for argument in signature.arguments])
        self.count, self.result_count = len(self.names), len(signature.results)
        self.positional, self.places = signature.positional, len(operands)
        if max(self.count, self.result_count) > MOST_ARGUMENTS or self.places > c.FA_MAX_OPERANDS:
            raise ValueError(f"{owner} has too many arguments and results")
        self.rows, self.halves = signature.along_rows, signature.halves
        self.together, self.checks_values = signature.together, signature.checks_values
        self.plans = {} if signature.engine is vocabulary.Engine.PROGRAM else None
        self.entrance, self.alias = signature.entrance, signature.alias
        self.gives_dict, self.refuses = signature.gives_dict, signature.refusal is not None
        self.arrangements, self.patterns = ({}, {}) if signature.reduces else (None, None)
        self.reduces, self.widest = signature.reduces, floating_storage(signature.widest)
        self.cost, self.hidden = signature.cost, signature.hidden
        if not self.refuses and self.entrance is None:
            self.kernel = find_kernel(kernel_name(signature))
            self.shortcut = find_shortcut(signature.kernel) if signature.has_shortcut else NULL
        if signature.instead:
            self.instead_if = self.names.index(signature.instead[0])
            self.instead = Form(owner, signature.instead[1])

        self.arguments = <Argument *>PyMem_Malloc(self.count * sizeof(Argument))
        self.results = <Result *>PyMem_Malloc(self.result_count * sizeof(Result))
        if not self.arguments or not self.results:
            raise MemoryError
        self.first = self.axis = self.wanted = NOWHERE
        for k, given in enumerate(signature.arguments):
            domain = given.domain or vocabulary.NUMBER
            role = <Role>ROLES[given.role.name]
            self.arguments[k] = Argument(
                role=role,
                is_data=given.role in vocabulary.DATA_ROLES,
                may_be_array=given.role in vocabulary.ARRAY_ROLES,
                is_numeric=given.role in vocabulary.NUMERIC_ROLES,
                is_passed_on=role != OUT and role != UNUSED,
                extent=EXTENTS[given.extent.name],
                place=NOWHERE if role == OUT else index_in(operands, given.name),
                at_most=index_in(self.names, given.at_most),
                optional=given.default is None,
                exact=given.exact,
                clips=given.clips,
                per_entry=given.per_entry,
                floating=given.floating,
                kernel_widens=given.kernel_widens,
                neutral=NAN if given.neutral is None else given.neutral,
                checked=given.domain is not None,
                finite=domain.finite,
                invertible=domain.invertible,
                lowest=domain.lowest,
                highest=domain.highest,
            )
            if role == DATA and self.first == NOWHERE:
                self.first = k
            if role in (AXIS, AXES):
                self.axis = k
            if role == WANTED:
                self.wanted = k

        outs, out_names = [result.out for result in signature.results], []
        for k, result in enumerate(signature.results):
            shares_out = result.out and outs.count(result.out) > 1
            part = outs[:k].count(result.out) if shares_out else NOWHERE
            out_names.append(result.out if part == NOWHERE else f"{result.out}[{part}]")
            self.parts = max(self.parts, part + 1)
            self.results[k] = Result(
                extent=EXTENTS[result.extent.name],
                place=operands.index(result.name),
                out=index_in(self.names, result.out),
                gradient_of=index_in(self.names, result.gradient_of),
                when=index_in(self.names, result.when),
                storage=floating_storage(result.dtype),
                part=part,
                returned=result.returned,
            )
        self.out_names = tuple(out_names)
        dtypes = [result.dtype for result in signature.results]
        others = [dtype if floating_storage(dtype) == NOWHERE else None for dtype in dtypes]
        self.conversions = tuple(others) if any(others) else None
        self.single = not (
            self.gives_dict
            or signature.results[0].gradient_of
            or any([r.returned for r in signature.results[1:]])
        )

    def __dealloc__(self):
        PyMem_Free(self.arguments)
        PyMem_Free(self.results)

    cdef Form match(
        self,
        PyObject **values,
        tuple defaults,
        PyObject *const *args,
        Py_ssize_t count,
        PyObject *keywords,
    ):
        """Gives each argument its value, and returns the form that holds for them."""
        cdef int k
        if count > self.positional:
            raise too_many(self)
        for k in range(self.count):
            values[k] = args[k] if k < count else <PyObject *>defaults[k]
        for i in range(len(<tuple>keywords) if keywords else 0):
            name = (<tuple>keywords)[i]
            for k in range(self.count):
                if <PyObject *>self.names[k] == <PyObject *>name:
                    break
            else:
                k = self.first if name == self.alias else index_in(self.names, name)
            if k == NOWHERE:
                raise unknown(self, name)
            if k < count:
                raise TypeError(f"{self.owner} got multiple values for {name!r}")
            values[k] = args[count + i]

        cdef Form form = self
        if self.instead is not None and takes_other_form(self, values):
            form = self.instead
        for k in range(self.count):
            if form.arguments[k].role == UNUSED:
                if values[k] == <PyObject *>REQUIRED:
                    values[k] = <PyObject *>None
                if values[k] != <PyObject *>None:
                    raise misuse(self, k)
            elif (
                values[k] == <PyObject *>REQUIRED
                or (k == form.first and values[k] == <PyObject *>None and not form.together)
            ):
                raise misuse(self, k)
        if form.refuses:
            raise ValueError(form.signature.refusal)
        return form

    cdef int find_outs(self, PyObject **values, PyObject **outs) except -1:
        """For each result, the array that is to receive it, or None."""
        for k in range(self.result_count):
            out = self.results[k].out
            outs[k] = <PyObject *>None if out == NOWHERE else values[out]
            if self.results[k].part == NOWHERE or outs[k] == <PyObject *>None:
                continue
            several = <object>outs[k]
            if type(several) not in (tuple, list) or len(several) != self.parts:
                count = "a pair of" if self.parts == 2 else f"a tuple of {self.parts}"
                raise TypeError(f"{self.names[out]} must be {count} arrays")
            outs[k] = <PyObject *>several[self.results[k].part]
        return 0

    cpdef pack(self, list results):
        """What a call returns: its results, and then a dict of any gradients."""
        cdef list returned = []
        cdef dict gradients = None
        for k in range(self.result_count):
            if self.results[k].gradient_of == NOWHERE:
                if self.results[k].returned and results[k] is not None:
                    returned.append(results[k])
                continue
            if gradients is None:
                gradients = {}
                returned.append(gradients)
            if results[k] is not None:
                gradients[self.names[self.results[k].gradient_of]] = results[k]
        if gradients is None and self.gives_dict:
            returned.append({})
        return returned[0] if len(returned) == 1 else tuple(returned)


cdef inline Py_ssize_t axes_of(value) except -1:
    cdef Py_ssize_t depth = 0
    while isinstance(value, (list, tuple)) and value and depth < 64:
        value, depth = value[0], depth + 1
    if type(value) is ndarray:
        return depth + (<ndarray>value).ndim
    if isinstance(value, (list, tuple, range)):
        return depth + 1
    return depth + len(getattr(value, "shape", ()))


cdef bint is_integral(value, int axes) except -1:
    if axes and isinstance(value, (list, tuple)):
        for item in value:
            if not is_integral(item, axes - 1):
                return False
        return True
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    return kind in ("b", "i", "u") or isinstance(value, (int, range))


cdef inline bint takes_other_form(Form form, PyObject **values) except -1:
    value = <object>values[form.instead_if]
    if form.arguments[form.instead_if].role != LABELS:
        return value is not None
    cdef int axes = axes_of(value)
    # Integers with an axis too many are misshapen classes, and their error should say so.
    return 0 < axes == axes_of(<object>values[form.first]) and not is_integral(value, axes)


cdef str usage(Form form):
    by_keyword = [name for name in form.names[form.positional:] if name != vocabulary.PRESENT.name]
    by_position = ", ".join(form.names[:form.positional])
    return f"it takes {by_position}, and by keyword {', '.join(by_keyword)}"


cdef too_many(Form form):
    from .._functions.guesses import for_positions

    hint = for_positions(form.owner, form.signature)
    return TypeError(f"{form.owner} got too many arguments by position; {usage(form)}{hint}")


cdef unknown(Form form, keyword):
    from .._functions.guesses import for_keyword

    hint = for_keyword(form.owner, form.signature, keyword)
    return TypeError(  # in CPython's words, which polars looks for
        f"{form.owner} got an unexpected keyword argument {keyword!r}; {usage(form)}{hint}"
    )


cdef misuse(Form form, int k):
    if form.instead is not None and k == form.first and form.instead.first != k:
        choices = f"{form.names[k]}= and {form.names[form.instead.first]}="
        return TypeError(f"{form.owner} takes exactly one of {choices}")
    if form.instead is not None and form.instead.arguments[k].role == UNUSED:
        return TypeError(
            f"{form.owner} takes no {form.names[k]} with such {form.names[form.instead_if]}"
        )
    return TypeError(f"{form.owner} needs a number or an array for {form.names[k]}; {usage(form)}")
