"""A call on a few clean numbers takes no job. Byte-swapped ones do, and must give the same."""

import numpy as np
import pytest
from marks import each_case, each_precision

import fastact
from validation.bounds import assert_same_bits
from validation.samples import F64, landmarks, normal, with_specials


def swapped(x):
    return np.asarray(x).astype(np.asarray(x).dtype.newbyteorder())


@each_precision
@each_case()
def test_activations(isa, name, params, dtype):
    x = with_specials(np.r_[landmarks(dtype)[::7], normal(300, dtype)])
    for function in getattr(fastact, name), getattr(fastact, name).grad:
        expected = function(swapped(x), **params)
        for length in 3, 61:
            parts = np.array_split(x, x.size // length)
            assert_same_bits(np.concatenate([function(a, **params) for a in parts]), expected)
        if dtype == F64:
            numbers = [function(each, **params) for each in (*x[::9], *x[::9].tolist())]
            assert {type(each) for each in numbers} == {np.float64}
            assert_same_bits(np.array(numbers), np.tile(expected[::9], 2))


@each_precision
@pytest.mark.parametrize("function", [fastact.softmax, fastact.log_softmax, fastact.logsumexp])
def test_rows(isa, function, dtype):
    for length in range(66):
        for special in 0.5, -200, 1e30, np.inf, -np.inf, np.nan:
            x = normal(length, dtype, seed=length)
            x[length // 3 :: 11] = special
            got, expected = function(x), function(swapped(x))
            assert type(got) is type(expected)
            assert_same_bits(np.asarray(got), np.asarray(expected))


@pytest.mark.parametrize("function", [fastact.softmax, fastact.logsumexp])
@pytest.mark.parametrize("shape", [(1, 5), (1, 1, 5), (5, 1), (2, 5), (1, 1), (0, 5), (1, 0)])
def test_a_row_with_more_axes(function, shape):
    x = normal(shape, F64)
    for axis in -1, 0, 1, None:
        got, expected = function(x, axis), function(swapped(x), axis)
        assert np.shape(got) == np.shape(expected)
        assert_same_bits(np.asarray(got), np.asarray(expected))


@pytest.mark.parametrize("shift", [-3, 0, 3])
@pytest.mark.parametrize("function", [fastact.gelu, fastact.softmax])
def test_out_may_overlap(function, shift):
    memory = normal(20, F64)
    x, out = memory[5:15], memory[5 + shift : 15 + shift]
    expected = function(swapped(x))
    assert function(x, out=out) is out
    assert_same_bits(out, expected)


def test_options_are_not_passed_over():
    x = np.array([1.0, 2.0, 3.0])
    assert not fastact.softmax(x, where=False).any()
    assert fastact.logsumexp(x, keepdims=True).shape == (1,)
    assert_same_bits(fastact.softmax(x, scale=2.0), fastact.softmax(2 * x))
    assert not fastact.relu(x, out=np.zeros(3), where=False).any()
    for axis in 1, -2:
        with pytest.raises(np.exceptions.AxisError):
            fastact.softmax(x, axis)
    with pytest.raises(ValueError, match="must not exceed"):
        fastact.hard_tanh(x, 2.0, 1.0)
