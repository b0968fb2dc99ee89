"""float16 and bfloat16 give the float32 result, rounded once."""

import numpy as np
import pytest
from marks import each_activation, each_gated_unit, each_half_type

import fastact
from validation.bounds import assert_same_bits
from validation.samples import F32, LEARNABLE, PARAMETRIC, defaults, forms, normal


def every_number(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


def shuffled(dtype, seed):
    return np.random.default_rng(seed).permutation(every_number(dtype))


def assert_rounded_once(function, *operands, note=""):
    got = function(*operands)
    with np.errstate(all="ignore"):
        single = function(*(operand.astype(F32) for operand in operands))
        expected = np.asarray(single).astype(operands[0].dtype)
    assert_same_bits(got, expected, note)


@each_half_type
@each_activation
def test_every_input(isa, name, dtype):
    for form, function in forms(fastact.get(name)).items():
        assert_rounded_once(function, shuffled(dtype, 0), every_number(dtype), note=form)


@each_half_type
@pytest.mark.parametrize("name", PARAMETRIC)
def test_parameters_keep_the_precision_of_float32(isa, name, dtype):
    activation = fastact.get(name, **{key: value + 0.1001 for key, value in defaults(name).items()})
    assert_rounded_once(activation, every_number(dtype))


@each_half_type
@pytest.mark.parametrize("slope", [1.5, 1 + 2**-8, 1 + 2**-11, 2**-10, 2**-20])
def test_ties_subnormals_and_overflow_round_to_nearest_even(fa, slope, dtype):
    x = every_number(dtype)
    with np.errstate(all="ignore"):
        expected = (x.astype(F32) * np.float32(slope)).astype(dtype)
        # A subnormal float32 may come back as zero.
        kept = ~(abs(expected.astype(F32)) <= np.finfo(F32).tiny)
    assert_same_bits(fa.linear(x, slope)[kept], expected[kept])


@each_half_type
@each_gated_unit
def test_gated(isa, unit, dtype):
    unit = getattr(fastact, unit)
    g, gate, up = normal(2**16, dtype), every_number(dtype), shuffled(dtype, 1)
    assert_rounded_once(unit, gate, up)
    assert_rounded_once(lambda g, gate, up: unit.backward(g, gate=gate, up=up), g, gate, up)


@each_half_type
def test_glu(isa, dtype):
    x = np.stack([shuffled(dtype, 1), every_number(dtype)])
    assert_rounded_once(lambda x: fastact.glu(x, 0), x)
    assert_rounded_once(lambda g, x: fastact.glu.backward(g, x=x, axis=0), x[:1, ::-1], x)


@each_half_type
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(37, 1), (37, 3), (37, 10), (33, 67), (5, 1000), (2, 70_001)])
def test_rows(fa, shape, axis, dtype):
    x, g = normal(shape, dtype), normal(shape, dtype, seed=1)
    where = normal(shape[1], seed=2) > -2
    for function in (fa.softmax, fa.log_softmax, fa.sparsemax, fa.hardmax, fa.logsumexp):
        assert_rounded_once(lambda x, f=function: f(x, axis), x, note=repr(function))
    for function in (fa.softmax, fa.log_softmax, fa.sparsemax):
        y = function(x, axis)
        assert_rounded_once(lambda g, y, f=function: f.backward(g, y=y, axis=axis), g, y)
    assert_rounded_once(
        lambda x: fa.softmax(x, axis, scale=0.1001, where=where, causal=axis == 1), x
    )

    def loss_and_gradient(x):
        x, labels = x.copy(), np.arange(shape[1 - axis]) % shape[axis]
        return np.append(fa.softmax_cross_entropy(x, labels, axis=axis, grad_out=x), x)

    assert_rounded_once(loss_and_gradient, x)


@each_half_type
@pytest.mark.parametrize("name", LEARNABLE)
@pytest.mark.parametrize("shape", [(), (33,), (300, 1)])
def test_parameter_gradients(fa, name, shape, dtype):
    params = {key: np.full(shape, value) for key, value in defaults(name).items()}

    g, x = normal((300, 33), dtype), normal((300, 33), dtype, seed=1)
    dx, gradients = fa.get(name).backward_with_params(g, x=x, **params)
    single_dx, single = fa.get(name).backward_with_params(g.astype(F32), x=x.astype(F32), **params)
    assert_same_bits(dx, single_dx.astype(dtype))
    for key in params:  # these are not rounded to 16 bits at all
        assert_same_bits(gradients[key], single[key], key)
