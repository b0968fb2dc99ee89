# The elementwise activation as users hold it.

cdef extern from "Python.h":
    """
    #define fa_enable_vectorcall(instance, slot) ( \
        Py_TYPE(instance)->tp_vectorcall_offset = (char *)(slot) - (char *)(instance), \
        Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL)
    """
    ctypedef object (*vectorcallfunc)(object, PyObject *const *, size_t, PyObject *)
    Py_ssize_t PyVectorcall_NARGS(size_t flagged_count)
    void fa_enable_vectorcall(object instance, vectorcallfunc *slot)

cdef str OUT = sys.intern("out")

cdef dict METHODS = {
    c.FA_VALUE: "__call__",
    c.FA_SLOPE: "grad",
    c.FA_BACKWARD: "backward",
    c.FA_BACKWARD_FROM_Y: "backward",
    c.FA_BACKWARD_PARAMS: "backward_with_params",
}


cdef call_directly(callable, PyObject *const *args, size_t flagged_count, PyObject *keywords):
    """`Activation.__call__` without its tuple and dicts, which take a third of a short call."""
    cdef Activation self = <Activation>callable
    cdef tuple names = <tuple>keywords if keywords else ()
    cdef Py_ssize_t i, k, count = PyVectorcall_NARGS(flagged_count)
    cdef bint understood = 1 <= count <= 1 + self.parameters.count
    cdef list values = self.parameters.defaults
    out = None
    for i in range(1, count + len(names) if understood else 0):
        if i >= count and names[i - count] is OUT:
            out = <object>args[i]
            continue
        k = i - 1 if i < count else self.parameters.find(names[i - count], count - 1)
        if k < 0:
            understood = False
            break
        if values is self.parameters.defaults:
            values = values[:]
        values[k] = <object>args[i]
    if understood:
        return self.apply(c.FA_VALUE, <object>args[0], None, out, values)
    positional = [<object>args[i] for i in range(count)]
    by_name = {names[i]: <object>args[count + i] for i in range(len(names))}
    return self.__call__(*positional, **by_name)


cdef class Activation:
    """An elementwise activation and its gradients. `fastact.get` finds one by name."""

    cdef vectorcallfunc vectorcall
    cdef dict __dict__
    cdef object __weakref__
    cdef readonly str name
    cdef object description
    cdef dict bound
    cdef Parameters parameters
    cdef int index
    cdef bint from_y

    def __cinit__(self, description, dict bound, str doc):
        self.vectorcall = call_directly
        fa_enable_vectorcall(self, &self.vectorcall)
        self.name = self.__name__ = description.name
        self.__doc__ = doc
        self.description, self.bound, self.from_y = description, bound, description.from_y
        self.parameters = Parameters(description, bound)
        self.index = c.fa_find_activation(self.name)
        if self.index < 0:
            raise LookupError(f"{self.name} is missing from csrc/activations/table.h")

    def __call__(self, x, *args, out=None, **params):
        return self.apply(c.FA_VALUE, x, None, out, self.parameters.match(args, params))

    def grad(self, x, *args, out=None, **params):
        """The derivative f'(x). It takes the same arguments as the activation itself."""
        return self.apply(c.FA_SLOPE, x, None, out, self.parameters.match(args, params))

    def backward(self, g, *, x=None, y=None, out=None, **params):
        """g * f'(x) in one pass, from the input `x` or, if `accepts_y`, from the output `y`.

        `g` broadcasts to x, and `out` may be `g` itself.
        """
        if (x is None) == (y is None):
            raise TypeError(f"{self.name}.backward takes exactly one of x= and y=")
        values = self.parameters.match((), params)
        if y is None:
            return self.apply(c.FA_BACKWARD, x, g, out, values)
        return self.apply(c.FA_BACKWARD_FROM_Y, y, g, out, values)

    def backward_with_params(self, g, *, x, out=None, **params):
        """`backward`, and a dict of each parameter's gradient in that parameter's shape."""
        if not self.description.learnable:
            raise TypeError(f"{self.name} has no learnable parameters; use backward")
        return self.apply(c.FA_BACKWARD_PARAMS, x, g, out, self.parameters.match((), params))

    @property
    def accepts_y(self):
        """Whether `backward` can work from the output, with the parameters that are bound."""
        return self.from_y and not self.parameters.folds(self.parameters.defaults)

    @property
    def params(self):
        """Each parameter's value: the one bound by `fastact.get`, or its default."""
        return dict(zip(self.parameters.names, self.parameters.defaults))

    @property
    def __signature__(self):
        from inspect import Parameter, Signature

        either = Parameter.POSITIONAL_OR_KEYWORD
        params = [Parameter(name, either, default=value) for name, value in self.params.items()]
        out = Parameter("out", Parameter.KEYWORD_ONLY, default=None)
        return Signature([Parameter("x", either), *params, out])

    def __repr__(self):
        if not self.bound:
            return f"fastact.{self.name}"
        settings = "".join([f", {name}={value!r}" for name, value in self.bound.items()])
        return f"fastact.get({self.name!r}{settings})"

    def __reduce__(self):
        from functools import partial

        from . import get

        return partial(get, self.name, **self.bound), ()

    def __deepcopy__(self, memo):
        from copy import deepcopy

        from . import get

        return get(self.name, **deepcopy(self.bound, memo))

    cdef apply_to_containers(self, c.fa_form form, x, g, out, list values):
        from ._containers import elementwise

        operands = {"y" if form == c.FA_BACKWARD_FROM_Y else "x": x}
        if form != c.FA_VALUE and form != c.FA_SLOPE:
            operands["g"] = g
        operands.update(zip(self.parameters.names, values))
        return elementwise(self.name, METHODS[form], operands, out)

    @cython.final
    cdef apply(self, c.fa_form form, given_x, given_g, out, list values):
        if (
            is_container(given_x)
            or is_container(given_g)
            or is_container(out)
            or any_container_in(values)
        ):
            return self.apply_to_containers(form, given_x, given_g, out, values)
        if form == c.FA_BACKWARD_FROM_Y and (not self.from_y or self.parameters.folds(values)):
            why = f" with a negative {self.description.from_y_unless_negative}" * self.from_y
            raise ValueError(f"{self.name}{why} cannot find its derivative from y=; pass x=")

        cdef ndarray x = as_floating(given_x, "y" if form == c.FA_BACKWARD_FROM_Y else "x")
        cdef ndarray given = x, g = None, parameter
        if form != c.FA_VALUE and form != c.FA_SLOPE:
            x, g = promoted(x, given_g, "g")
            check_broadcasts(g, x, "g")
        cdef ndarray result = destination(out, x, "out")

        cdef MapCall call
        start_map(&call, self.index, form, result, result is not out)
        x = safe_from(x, result)
        add_array(&call, x)
        if g is not None:
            g = safe_from(g, result)
            add_array(&call, g)

        cdef bint wide = call.job.dtype == c.FA_FLOAT64
        cdef bint narrow_y = (
            form == c.FA_BACKWARD_FROM_Y and cnp.PyArray_ITEMSIZE(given) < (8 if wide else 4)
        )
        cdef bint as_y
        cdef tuple alive = ()
        cdef double number
        cdef int k
        for k in range(self.parameters.count):
            value = values[k]
            as_y = narrow_y and self.parameters.clips[k]
            if is_python_number(value):
                number = value
                self.parameters.check(k, number, wide)
                if as_y:
                    number = number_as_output(number, storage_of(given))
                add_number(&call, k, number)
                continue
            parameter = as_floating(value, self.parameters.names[k])
            check_broadcasts(parameter, x, self.parameters.names[k])
            parameter = safe_from(self.parameters.array(k, parameter, wide), result)
            if as_y:
                parameter = as_output(parameter, native_dtype(given), wide)
            alive += (parameter,)
            add_array(&call, parameter)
        self.parameters.check_order(values, wide)

        if form != c.FA_BACKWARD_PARAMS:
            run_map(&call, result)
            return deliver(out, result)

        sums = [np.zeros(np.shape(value), FLOAT64 if wide else FLOAT32) for value in values]
        for total in sums:
            add_array(&call, total)
        run_map(&call, result)
        for k in range(0 if wide else self.parameters.count):
            if not is_python_number(values[k]):
                if storage_of(as_floating(values[k], self.parameters.names[k])) == c.FA_FLOAT64:
                    sums[k] = converted(sums[k], FLOAT64)
        gradients = {name: deliver(None, total) for name, total in zip(self.parameters.names, sums)}
        return deliver(out, result), gradients
