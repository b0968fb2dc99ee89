"""What a user's function is given in place of arrays, and the tape that records what it does.

A step is a word and the nodes that it takes. The arguments are the first nodes, and each step is
one more. Whatever else the function brings in is a leaf, whose value stays out of the steps. So a
function that is run again with other numbers and arrays gives the same steps.
"""

cimport cython
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport uint32_t
from numpy cimport ndarray

from . cimport arrays

import functools
import itertools
import math
import operator
import sys
from copy import copy as shallow_copy

import numpy as np

from .._functions import words

cdef Py_ssize_t MOST_OUTSIDE_ARRAYS = words.MOST_OUTSIDE_ARRAYS, MOST_STEPS = words.MOST_STEPS
cdef frozenset SHORT_POWERS = words.SHORT_POWERS
cdef tuple NUMBER = ("number",), SINGLE = ("single",), TRUTH = ("truth",), OUTSIDE = ("outside",)
cdef object WHERE = np.where, SCALAR = np.generic
cdef object ADD = operator.add, SUB = operator.sub, MUL = operator.mul
cdef object TRUEDIV = operator.truediv, POW = operator.pow
cdef object SERIALS = itertools.count()
cdef uint32_t EVERY_ARGUMENT = ~<uint32_t>0
cdef tuple LOOKS = ("ndim", "shape", "size", "dtype", "isscalar")  # these take no value away
cdef tuple OF_NUMBERS_TOO = ("clip", "copy", "sinc")  # so that those keep their gradients
cdef tuple COMPARISONS = ("less", "less_equal", "equal", "not_equal", "greater", "greater_equal")
cdef tuple PYTHONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)

STORED = (
    "a traced function cannot store a value outside itself, as it has only a symbol for it; "
    "return the value, or store it where the function is called"
)
PICKED = (
    "a traced function can combine x[mask] only with numbers and with entries picked by the same "
    "mask, and only assign it through that mask; use np.where(mask, x, 0) instead"
)
ANY_ARRAY = np.empty(0)  # stands for an argument when a function is run before any call


class Undecided(Exception):
    """What the function does depends on an array that it has not been given yet."""


class Shape(tuple):
    """It remembers whose it is, so that `np.zeros(x.shape)` can be a symbol too."""

    def __reduce__(self):
        return tuple, (tuple(self),)


def unknown_word(name):
    from .._functions.guesses import for_word

    return TypeError(f"a traced function cannot use {name}; {for_word(name)}")


cdef Tape new_tape(arguments, names, dict spellings):
    cdef Tape tape = Tape.__new__(Tape)
    tape.arguments, tape.names, tape.arity = arguments, names, len(arguments)
    tape.steps, tape.numbers, tape.spellings = [], [], spellings
    tape.serial, tape.is_open = next(SERIALS), True
    return tape


cdef Tape innermost(tuple values):
    """A formula that another calls may read that one's symbols from its closure."""
    cdef Tape tape = None
    for value in values:
        if isinstance(value, Symbol):
            other = (<Symbol>value).tape
            if tape is None or other.serial > tape.serial:
                tape = other
    if tape is not None and not tape.is_open and not all_known(values):
        raise TypeError(f"a value was kept from another trace: {STORED}")
    return tape


@cython.final
cdef class Tape:
    cdef Symbol symbol(self, Py_ssize_t node, uint32_t sources, bint scalar, bint known):
        cdef Symbol made = Symbol.__new__(Symbol) if scalar else Symbols.__new__(Symbols)
        made.tape, made.node, made.sources = self, node, sources
        made.scalar, made.known, made.mask = scalar, known, -1
        self.known_alive += known
        self.arrays_alive += not known
        return made

    cdef Symbol argument(self, int k, bint scalar, bint known, bint owned):
        cdef Symbol made = self.symbol(k, <uint32_t>1 << k, scalar, known)
        made.owned = owned
        return made

    cdef refuse(self, error, uint32_t sources):
        """It is raised again at the end, in case the function catches it and goes another way."""
        error.sources = 0 if self.watched else sources
        self.refusal = error
        raise error

    cdef Py_ssize_t node_of(self, value) except -1:
        if isinstance(value, Symbol) and (<Symbol>value).tape is self:
            if (<Symbol>value).mask >= 0:
                self.refuse(TypeError(PICKED), EVERY_ARGUMENT)
            return (<Symbol>value).node
        return self.leaf(value)

    cdef Py_ssize_t leaf(self, value) except -1:
        if isinstance(value, Symbol) and not (<Symbol>value).tape.is_open:
            value = (<Symbol>value).tape.value_of(<Symbol>value)
        if type(value) is ndarray and not (<ndarray>value).ndim:
            value = value[()]
        if isinstance(value, Symbol):
            step, value = OUTSIDE, snapshot(self, value)
        elif isinstance(value, float):
            step, value = NUMBER, float(value)
        elif type(value) is bool or type(value) is np.bool_:
            step, value = TRUTH, float(value)
        elif isinstance(value, int) or isinstance(value, np.integer):
            step, value = NUMBER, arrays.exact_float(int(value), "the formula")
        elif isinstance(value, SCALAR) and np.can_cast(value.dtype, np.longdouble):
            step, value = NUMBER if value.itemsize > 4 else SINGLE, float(value)
        else:
            step, value = OUTSIDE, snapshot(self, value)
        if step is not OUTSIDE:
            self.numbers.append(value)
        elif self.outside is None:
            self.outside = [value]
        elif (node := find_outside(self, value)) >= 0:
            return node
        elif len(self.outside) == MOST_OUTSIDE_ARRAYS:
            message = f"a formula can read at most {MOST_OUTSIDE_ARRAYS} arrays from outside"
            self.refuse(ValueError(f"{message}; split it in two"), EVERY_ARGUMENT)
        else:
            self.outside.append(value)
        self.steps.append(step)
        return self.arity + len(self.steps) - 1

    cdef apply(self, word, python, tuple operands):
        """`python` would give the same from the values of known symbols."""
        if not self.is_open:
            return in_python(python, operands)
        cdef uint32_t sources = 0
        cdef bint scalar = True, known = python is not None, any_whole = False, any_picked = False
        cdef Py_ssize_t count = len(operands), mask = -1
        cdef tuple step = PyTuple_New(count + 1)
        Py_INCREF(word)
        PyTuple_SET_ITEM(step, 0, word)
        for k in range(count):
            value = operands[k]
            if isinstance(value, Symbol) and (<Symbol>value).tape is self:
                node = <object>(<Symbol>value).node
                sources |= (<Symbol>value).sources
                scalar &= (<Symbol>value).scalar
                known &= (<Symbol>value).known
                if (<Symbol>value).mask < 0:
                    any_whole |= not (<Symbol>value).scalar
                else:
                    any_whole |= any_picked and mask != (<Symbol>value).mask
                    any_picked, mask = True, (<Symbol>value).mask
            else:
                node = <object>self.leaf(value)
                if self.steps[<Py_ssize_t>node - self.arity] is OUTSIDE:
                    scalar, any_whole = False, True
                if k == 1 and word == "power" and ends_with_short_power(self):
                    self.steps[len(self.steps) - 1] = "constant", self.numbers.pop()
            Py_INCREF(node)
            PyTuple_SET_ITEM(step, k + 1, node)
        self.steps.append(step)
        if any_picked and (any_whole or type(word) is tuple):
            self.refuse(TypeError(PICKED), EVERY_ARGUMENT)
        self.reduces |= type(word) is tuple
        self.size += 1 if type(word) is str or type(word) is tuple else word.size
        if self.size > MOST_STEPS:
            message = f"the formula has more than {MOST_STEPS:,} steps"
            self.refuse(ValueError(message), EVERY_ARGUMENT)
        scalar &= word != "where"  # which gives a 0-d array
        if type(word) is tuple:
            scalar = word[0] != "view" and word[1] is None and not word[2]
        made = self.symbol(self.arity + len(self.steps) - 1, sources, scalar, known and scalar)
        made.mask = mask
        if made.known:
            if self.pending is None:
                self.pending = []
            taken = [(step[k + 1],) if is_ours(self, v) else v for k, v in enumerate(operands)]
            self.pending.append((made.node, python, taken))
        return made

    cdef list call(self, callee, tuple operands, list outs):
        """The results of one of fastact's own functions."""
        cdef Symbol first = self.apply(callee, None, operands)
        results = [first]
        for k in range(1, len(outs)):
            self.steps.append(("result", first.node, k))
            results.append(
                self.symbol(self.arity + len(self.steps) - 1, first.sources, first.scalar, False)
            )
            (<Symbol>results[k]).mask = first.mask
        return [a if out is None else written(out, a) for a, out in zip(results, outs)]

    cdef Py_ssize_t first_alike(self, Py_ssize_t node) except -1:
        """So that `x < 0` is the same mask each time that it is written."""
        if self.alike is None:
            self.alike, self.first_of = list(range(self.arity)), {None: 0}
        for k in range(len(self.alike), node + 1):
            step = self.steps[k - self.arity]
            if step is NUMBER or step is SINGLE or step is TRUTH:  # None counts these
                key = self.numbers[self.first_of[None]].hex()
                self.first_of[None] += 1
            elif step is OUTSIDE or step[0] in ("constant", "result"):
                key = k if step is OUTSIDE else step
            else:
                key = (step[0], *[self.alike[each] for each in step[1:]])
            self.alike.append(self.first_of.setdefault(key, k))
        return self.alike[node]

    cdef look(self, Symbol symbol, str aspect):
        """A symbol's shape or dtype. The recording then holds only for arguments like these."""
        innermost((symbol,))
        if symbol.mask >= 0 and aspect == "shape":
            self.refuse(TypeError(PICKED), EVERY_ARGUMENT)
        self.measured |= symbol.sources
        given = {}
        for k in range(self.arity):
            if symbol.sources >> k & 1:
                if (argument := self.arguments[k]) is ANY_ARRAY:
                    self.refuse(Undecided(), 0)
                is_plain = type(argument) is ndarray
                given[k] = (
                    getattr(argument, aspect) if is_plain else self.spellings[aspect](argument)
                )
        if symbol.node < self.arity:
            return given[symbol.node] if aspect == "shape" else np.dtype(given[symbol.node])
        outside = [getattr(each, aspect) for each in self.outside or ()]
        follow = self.spellings[f"{aspect} of a step"]
        return follow(self.arity, self.steps, given, outside, symbol.node)

    cdef concrete(self, Symbol symbol, bint pins):
        """A known symbol's value. If that `pins` it, its arguments can have no gradient."""
        self.consulted |= symbol.sources
        self.pinned |= symbol.sources if pins else 0
        return self.value_of(symbol)

    cdef value_of(self, Symbol symbol):
        innermost((symbol,))
        self.watched |= symbol.sources
        if self.values is None:
            self.values = dict(enumerate(self.arguments))
        pending, self.pending = self.pending or (), None
        for node, python, taken in pending:
            operands = [self.values[each[0]] if type(each) is tuple else each for each in taken]
            with np.errstate(all="ignore"):
                self.values[node] = python(*operands)
        return self.values[symbol.node]

    cdef int close(self) except -1:
        self.is_open, self.serial, self.refusal, self.first_of = False, -1, None, None
        if self.known_alive:
            self.arguments = [a if arrays.is_plain(a) else None for a in self.arguments]
            self.values = self.values and self.values | dict(enumerate(self.arguments))
        else:
            self.arguments = self.values = self.pending = None
        return 0


cdef inline bint is_ours(Tape tape, value) noexcept:
    return isinstance(value, Symbol) and (<Symbol>value).tape is tape


cdef bint ends_with_short_power(Tape tape) except -1:
    """NumPy too takes another way for these exponents, and its results have other bits."""
    step = tape.steps[len(tape.steps) - 1]
    is_number = step is NUMBER or step is SINGLE
    return is_number and tape.numbers[len(tape.numbers) - 1] in SHORT_POWERS


cdef snapshot(Tape tape, value):
    """An outside array as it is now, since the function may go on to change it."""
    if isinstance(value, Symbol):
        innermost((value,))
        return value
    if value is None or isinstance(value, (str, SCALAR)) or not arrays.is_plain(value):
        kind = type(value).__name__
        for name, argument in zip(tape.names, tape.arguments):
            if argument is value:
                tape.refuse(TypeError(f"{name} must be a number or an array, not {kind}"), 0)
        if getattr(value, "shape", None):
            message = f"cannot use an outside {kind}; pass it as an argument"
        else:
            message = f"computes with real numbers, not {kind}"
        tape.refuse(TypeError(f"a traced function {message}"), EVERY_ARGUMENT)
    return arrays.copy_of(arrays.as_operand(value, "an outside array"))


cdef Py_ssize_t find_outside(Tape tape, value) except -2:
    """The node of an earlier snapshot with the same bytes, or -1."""
    nodes = [k for k, step in enumerate(tape.steps) if step is OUTSIDE]
    for node, earlier in zip(nodes, tape.outside):
        if earlier is value or (
            type(earlier) is type(value) is ndarray
            and (earlier.shape, earlier.dtype) == (value.shape, value.dtype)
            and earlier.flat[:8].tobytes() == value.flat[:8].tobytes()
            and earlier.tobytes() == value.tobytes()
        ):
            return tape.arity + node
    return -1


# ---- Operations ----

cdef Tape tape_of(tuple values):
    if (tape := innermost(values)) is None:
        raise TypeError("this call needs a traced array for its first operand, and not only later")
    return tape


def apply_word(word, *operands, beside=None):
    """Any step, on the tape of its operands or of the symbol `beside` them."""
    return tape_of((beside, *operands)).apply(word, None, operands)


def apply_callee(callee, *operands, beside=None):
    return tape_of((beside, *operands)).call(callee, operands, [None] * callee.results)


cdef bint all_known(tuple values) noexcept:
    for value in values:
        if isinstance(value, Symbol) and not (<Symbol>value).known:
            return False
    return True


cdef bint all_pythons(tuple values) except -1:
    """Whether all are Python's own numbers, or other objects that NumPy has no say in."""
    for value in values:
        if not isinstance(value, Symbol):
            if isinstance(value, (ndarray, SCALAR)):
                return False
        elif not (<Symbol>value).known or (<Symbol>value).sources & (<Symbol>value).tape.numpys:
            return False
    return True


cdef in_python(python, tuple values, bint pins=True):
    return python(*[
        (<Symbol>v).tape.concrete(<Symbol>v, pins) if isinstance(v, Symbol) else v for v in values
    ])


cdef refuse(error, tuple values):
    cdef uint32_t sources = 0
    cdef Tape tape = innermost(values)
    if tape is None:
        raise error
    for value in values:
        sources |= (<Symbol>value).sources if is_ours(tape, value) else 0
    tape.refuse(error, sources)


cdef no_word(name, python, tuple values, bint pins=True):
    """Python computes it, if it is of numbers and sequences alone."""
    if not all_known(values):
        refuse(unknown_word(name), values)
    return in_python(python, values, pins)


cdef inline bint is_sequence(value) noexcept:
    return type(value) is list or type(value) is tuple or type(value) is str


cdef arithmetic(word, python, a, b):
    cdef tuple values = (a, b)
    if (is_sequence(a) or is_sequence(b)) and all_known(values):  # such as [w] * n
        return in_python(python, values)
    return innermost(values).apply(word, python, values)


cdef logic(word, python, tuple values, bint pins):
    """Python's numbers give its own booleans, for which `~`, `+` and `is` have other meanings."""
    for value in values:
        if (value is None or is_sequence(value)) and all_known(values):
            return in_python(python, values, pins)
    if all_pythons(values):
        return in_python(python, values, pins)
    return innermost(values).apply(word, python, values)


cpdef written(out, result):
    """`out`, which has taken on a result under all its names."""
    cdef Symbol target, source
    if not isinstance(out, Symbol):
        refuse(TypeError(STORED), (result,))
    target = <Symbol>out
    if target.owned or not is_ours(target.tape, result):
        name = target.tape.names[target.node] if target.owned else "x"
        refuse(
            TypeError(
                f"a traced function cannot change {name}, an array that its caller owns. Start "
                f"with {name} = {name}.copy(), return the result, and to work in place call "
                f"the function with out={name}"
            ),
            (out,),
        )
    if target.shared:
        message = "a traced function cannot change an array that it has a view of; copy it first"
        refuse(TypeError(message), (out,))
    source = target.tape.apply("written", None, (out, result))
    target.tape.size -= 1
    target.tape.known_alive -= target.known
    target.tape.arrays_alive += target.known
    target.node, target.sources, target.known = source.node, source.sources, False
    return target


cdef updated(Symbol self, result):
    is_scalar = self.scalar or (self.tape.reduces and self.mask < 0 and self.shape == ())
    return result if is_scalar and not self.owned else written(self, result)


def stop_gradient(v, /):
    """v itself. In a formula its slope is 0, as in x + stop_gradient(np.round(x) - x)."""
    if not isinstance(v, Symbol):
        return v
    return innermost((v,)).apply("stop_gradient", shallow_copy, (v,))


def is_array_symbol(value):
    """One for a 0-d array is known, and yet counts."""
    cdef Symbol symbol = value if isinstance(value, Symbol) else None
    if symbol is None:
        return False
    return not symbol.known or (symbol.scalar and symbol.owned and symbol.tape.is_open)


def refuse_for(error, *values):
    refuse(error, values)


def copy_of(Symbol original not None):
    cdef Symbol made = innermost((original,)).symbol(original.node, original.sources, False, False)
    made.mask = original.mask
    return made


def view_of(Symbol array not None, tuple axes):
    """`axes` has the array's own, in order, and None for each new one of length 1."""
    cdef Symbol made = innermost((array,)).apply(("view", axes), None, (array,))
    array.shared = made.shared = True
    return made


def like_shape(shape):
    """A symbol that has this shape, if the shape was taken from one."""
    if type(shape) is not Shape or not (<Tape>shape.tape).is_open:
        return None
    return (<Tape>shape.tape).symbol(shape.node, shape.sources, False, False)


def picked(Symbol array not None, mask):
    """array[mask], which has all the entries until it is assigned."""
    cdef Tape tape = innermost((array, mask))
    if array.mask >= 0 or (isinstance(mask, Symbol) and (<Symbol>mask).mask >= 0):
        tape.refuse(TypeError(PICKED), EVERY_ARGUMENT)
    is_sure = is_ours(tape, mask) and (<Symbol>mask).sources == array.sources
    if not (is_sure and tape.outside is None and not tape.reduces) and array.shape != mask.shape:
        tape.refuse(
            TypeError(
                f"a traced function takes only a mask of the array's own shape, {array.shape}, but "
                f"this one has {mask.shape}; use np.where"
            ),
            0,
        )
    cdef Symbol made = copy_of(tape.apply("picked", None, (array, mask)))
    made.mask = tape.first_alike(tape.steps[made.node - tape.arity][2])
    return made


def assign(Symbol array not None, mask, value):
    """array[mask] = value"""
    cdef Symbol entries = picked(array, mask)
    entries = entries.tape.apply("full_like", None, (entries, value))
    entries.mask = -1
    written(array, entries.tape.apply("where", None, (mask, entries, array)))


cdef bint any_array_symbol(values) except -1:
    for value in values:
        if is_array_symbol(value) or (type(value) in (list, tuple) and any_array_symbol(value)):
            return True
    return False


cdef spelling_of(Tape tape, ufunc):
    """By identity, since a user's own ufunc may have any name."""
    word = tape.spellings.get(ufunc)
    if word is None and getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc:
        return tape.spellings.get(ufunc.__name__)
    return word


@cython.no_gc  # a closed tape holds nothing that could make a cycle
cdef class Symbol:
    """One that is known outlives its tape as the number that it stands for."""

    # An outside Series or masked array then leaves the operator to us, and is refused by name.
    __pandas_priority__ = __array_priority__ = 10_000

    def __dealloc__(self):
        if self.tape is not None:
            self.tape.known_alive -= self.known
            self.tape.arrays_alive -= not self.known

    @property
    def __class__(self):
        if self.known:
            return self.tape.value_of(self).__class__
        return np.float64 if self.scalar and not self.owned else ndarray

    def __array_ufunc__(self, ufunc, method, *values, out=None, **keywords):
        word = spelling_of(self.tape, ufunc) if method == "__call__" else None
        if out is not None and not isinstance(out[0], Symbol):
            refuse(TypeError(f"{STORED}. For `y += x` on a plain ndarray, write y = y + x"), values)
        if word is not None and keywords and (out is not None or not all_known(values)):
            return self.tape.spellings[np.ufunc](ufunc, *values, out=out and out[0], **keywords)
        spelling = self.tape.spellings.get(f"{ufunc.__name__}.reduce")
        if method == "reduce" and not self.known and spelling:
            return spelling(*values, out=out, **keywords)
        if word is None or keywords:
            name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
            name += f" with {', '.join(keywords)}=" if word else ""
            if out is not None or any([isinstance(each, Symbol) for each in keywords.values()]):
                refuse(unknown_word(name), (self, *values))
            return no_word(name, functools.partial(getattr(ufunc, method), **keywords), values)
        if out is not None:
            return written(out[0], innermost((self, *values)).apply(word, None, values))
        return innermost(values).apply(word, ufunc, values)

    def __array_function__(self, function, types, values, keywords):
        if function is WHERE and len(values) == 3:
            return innermost(values).apply("where", WHERE, values)
        spelling = self.tape.spellings.get(function)
        if spelling is not None and (
            (self.scalar and function.__name__ in OF_NUMBERS_TOO)
            or any_array_symbol(values)
            or any_array_symbol(keywords.values())
        ):
            return spelling(*values, **keywords)
        if not self.known:
            refuse(unknown_word(f"{function.__module__}.{function.__name__}"), (self,))
        if function.__name__ in LOOKS:
            return in_python(function, values, False)
        return function.__wrapped__(*values, **keywords)

    def copy(self, order=None):
        if self.known and not self.scalar:
            return in_python(shallow_copy, (self,))
        return copy_of(self) if self.owned or not self.scalar else self

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        return self.copy()

    def __reduce__(self):
        if not self.known:
            refuse(TypeError(STORED), (self,))
        return operator.getitem, ([in_python(shallow_copy, (self,))], 0)

    @property
    def shape(self):
        if self.known:
            return in_python(operator.attrgetter("shape"), (self,), False)
        shape = Shape(self.tape.look(self, "shape"))
        shape.tape, shape.node, shape.sources = self.tape, self.node, self.sources
        return shape

    @property
    def dtype(self):
        if self.known:
            return in_python(operator.attrgetter("dtype"), (self,), False)
        return self.tape.look(self, "dtype")

    def __neg__(self):
        return innermost((self,)).apply("negative", operator.neg, (self,))

    def __pos__(self):
        return innermost((self,)).apply("positive", operator.pos, (self,))

    def __abs__(self):
        return innermost((self,)).apply("absolute", operator.abs, (self,))

    def __invert__(self):
        return logic("invert", operator.invert, (self,), True)

    def __richcmp__(self, other, int relation):
        return logic(COMPARISONS[relation], PYTHONS[relation], (self, other), False)

    def __add__(self, other):
        return arithmetic("add", ADD, self, other)

    def __radd__(self, other):
        return arithmetic("add", ADD, other, self)

    def __iadd__(self, other):
        return updated(self, arithmetic("add", ADD, self, other))

    def __sub__(self, other):
        return arithmetic("subtract", SUB, self, other)

    def __rsub__(self, other):
        return arithmetic("subtract", SUB, other, self)

    def __isub__(self, other):
        return updated(self, arithmetic("subtract", SUB, self, other))

    def __mul__(self, other):
        return arithmetic("multiply", MUL, self, other)

    def __rmul__(self, other):
        return arithmetic("multiply", MUL, other, self)

    def __imul__(self, other):
        return updated(self, arithmetic("multiply", MUL, self, other))

    def __truediv__(self, other):
        return arithmetic("divide", TRUEDIV, self, other)

    def __rtruediv__(self, other):
        return arithmetic("divide", TRUEDIV, other, self)

    def __itruediv__(self, other):
        return updated(self, arithmetic("divide", TRUEDIV, self, other))

    def __pow__(self, other):
        return arithmetic("power", POW, self, other)

    def __rpow__(self, other):
        return arithmetic("power", POW, other, self)

    def __ipow__(self, other):
        return updated(self, arithmetic("power", POW, self, other))

    def __and__(self, other):
        return logic("bitwise_and", operator.and_, (self, other), True)

    def __rand__(self, other):
        return logic("bitwise_and", operator.and_, (other, self), True)

    def __iand__(self, other):
        return updated(self, self & other)

    def __or__(self, other):
        return logic("bitwise_or", operator.or_, (self, other), True)

    def __ror__(self, other):
        return logic("bitwise_or", operator.or_, (other, self), True)

    def __ior__(self, other):
        return updated(self, self | other)

    def __xor__(self, other):
        return logic("bitwise_xor", operator.xor, (self, other), True)

    def __rxor__(self, other):
        return logic("bitwise_xor", operator.xor, (other, self), True)

    def __ixor__(self, other):
        return updated(self, self ^ other)

    # What follows has no word.

    def __floordiv__(self, other):
        return no_word("// (floor_divide)", operator.floordiv, (self, other))

    def __rfloordiv__(self, other):
        return no_word("// (floor_divide)", operator.floordiv, (other, self))

    def __mod__(self, other):
        return no_word("% (remainder)", operator.mod, (self, other))

    def __rmod__(self, other):
        return no_word("% (remainder)", operator.mod, (other, self))

    def __matmul__(self, other):
        return no_word("@ (matmul)", operator.matmul, (self, other))

    def __rmatmul__(self, other):
        return no_word("@ (matmul)", operator.matmul, (other, self))

    def __lshift__(self, other):
        return no_word("<<", operator.lshift, (self, other))

    def __rlshift__(self, other):
        return no_word("<<", operator.lshift, (other, self))

    def __rshift__(self, other):
        return no_word(">>", operator.rshift, (self, other))

    def __rrshift__(self, other):
        return no_word(">>", operator.rshift, (other, self))

    def __divmod__(self, other):
        return no_word("divmod()", divmod, (self, other))

    def __rdivmod__(self, other):
        return no_word("divmod()", divmod, (other, self))

    def __float__(self):
        return no_word("float() or the math module", float, (self,))

    def __int__(self):
        return no_word("int()", int, (self,))

    def __index__(self):
        return no_word("an array as an integer", operator.index, (self,))

    def __trunc__(self):
        return no_word("math.trunc", math.trunc, (self,))

    def __floor__(self):
        return no_word("math.floor", math.floor, (self,))

    def __ceil__(self):
        return no_word("math.ceil", math.ceil, (self,))

    def __round__(self, *digits):
        return no_word("round()", round, (self, *digits))

    def __array__(self, dtype=None, copy=None):
        name = "a function that converts its argument to an array"
        return no_word(name, np.array, (self, dtype))

    def __hash__(self):
        return no_word("an array as a key", hash, (self,))

    def __repr__(self):
        if self.known:
            return in_python(repr, (self,))
        return "<an array that fastact is tracing>"

    def __str__(self):
        return in_python(str, (self,)) if self.known else repr(self)

    def __format__(self, specification):
        return in_python(format, (self, specification)) if self.known else repr(self)

    def __bool__(self):
        if not self.known:
            refuse(
                TypeError(
                    "a traced function runs once for all elements, so `if`, `and`, `or`, max and "
                    "min cannot look at one; use np.where, &, |, np.maximum and np.minimum, and "
                    "check the inputs where the function is called"
                ),
                (self,),
            )
        return in_python(bool, (self,), False)

    def __getattr__(self, name):
        if name.startswith("_") or not (self.known or hasattr(ndarray, name)):
            raise AttributeError(name)
        is_traced = is_array_symbol(self) or (self.scalar and name in OF_NUMBERS_TOO)
        if is_traced and (spelling := self.tape.spellings.get(f".{name}")) is not None:
            return spelling(self) if name in LOOKS else functools.partial(spelling, self)
        return no_word(f".{name}", getattr, (self, name), name not in LOOKS)


@cython.final
@cython.no_gc
cdef class Symbols(Symbol):
    """An array or a sequence. A number must not look as if it had items."""

    def __iter__(self):
        return no_word("a loop over an array", iter, (self,))

    def __len__(self):
        return in_python(len, (self,), False) if self.known else self.shape[0]

    def __getitem__(self, index):
        if all_known((self, index)):
            return in_python(operator.getitem, (self, index))
        return self.tape.spellings[operator.getitem](self, index)

    def __setitem__(self, index, value):
        if all_known((self, index, value)):
            in_python(operator.setitem, (self, index, value))
        else:
            self.tape.spellings[operator.setitem](self, index, value)
