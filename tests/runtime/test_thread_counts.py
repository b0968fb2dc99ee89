"""The number of threads changes no bit of any result."""

from functools import partial

import numpy as np
import pytest
from declared import arguments_for, arrays_from, each_signature
from formulas import lstm_cell, rotate
from marks import each_dtype

import fastact as fa
from fastact._binding.form import Form
from fastact._binding.function import Function
from validation.bounds import assert_same_bits
from validation.samples import normal

# The data's shape, the axis, and the parameters' shape.
ELEMENTWISE = [((301, 1001), -1, ())]
SUMS = [
    ((500_003,), 0, ()),
    ((8, 16, 63, 65), -1, (16, 1, 1)),
    ((8_001, 67), -1, (67,)),
    ((170_001, 3), -1, (3,)),
]
ROWS = [
    ((30_001, 10), 1, (10,)),
    ((301, 1000), 1, (301, 1000)),
    ((1031, 300), 0, (300,)),
    ((1031, 300), None, (300,)),
    ((600_001,), 0, (600_001,)),
    ((3, 200_000), 1, (3, 200_000)),
    ((150_001, 3), 0, ()),
    ((5, 300, 201), 1, (300, 1)),
]


def assert_threads_change_nothing(set_threads, call, counts=(2, 3, 7)):
    set_threads(1)
    alone = list(call())
    for threads in counts:
        set_threads(threads)
        for k, (result, expected) in enumerate(zip(call(), alone, strict=True)):
            assert_same_bits(result, expected, f"result {k} on {threads} threads")


def costly(function, signature):
    """The same call, declared so slow that it takes every thread. A formula has its own cost."""
    if signature.is_formula or signature.second_of:
        return function
    return Function(Form("costly", signature._replace(cost=5_000, instead=None)), {}, None)


def cases_for(signature):
    has_sums = any(result.gradient_of for result in signature.results)
    return ROWS if signature.along_rows else SUMS if has_sums else ELEMENTWISE


@each_signature
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_signature(set_threads, function, signature, dtype):
    for case in cases_for(signature):
        given = arguments_for(signature, *case, dtype)
        call = partial(arrays_from, costly(function, signature), signature, given)
        assert_threads_change_nothing(set_threads, call)


@each_signature
def test_values_that_take_the_slower_ways(isa, set_threads, function, signature):
    for case in cases_for(signature):
        given = arguments_for(signature, *case, "float32", extreme=True)
        call = partial(arrays_from, costly(function, signature), signature, given)
        assert_threads_change_nothing(set_threads, call, [3])


@each_dtype
def test_formulas_of_halves_and_of_broadcast_operands(set_threads, dtype):
    a, b = np.hsplit(normal((301, 2 * 1031), dtype), 2)

    def results():
        yield from rotate.backward((a, b), a=a, b=b[:, :1], angle=b[0]).values()
        yield from lstm_cell(a, b, a, b, a[0])
        yield from (fa.swiglu(a, b), *fa.swiglu.backward(b, gate=a, up=b))

    assert_threads_change_nothing(set_threads, results)
