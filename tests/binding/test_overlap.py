"""However `out` overlaps an input, the result is as if the inputs had been copied first."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import clean, contiguous, dtypes, overlapping, shapes, surroundings
from marks import each_gated_unit

import fastact
from validation import bounds, row_oracle
from validation.bounds import assert_same_bits
from validation.samples import F16, F32, F64, FULL, forms, normal


@settings(max_examples=150)
@given(st.data(), st.sampled_from(fastact.ACTIVATIONS), shapes(), dtypes)
def test_elementwise(isa, data, name, shape, dtype):
    form, function = data.draw(st.sampled_from(list(forms(fastact.get(name)).items())))
    g, x, out = data.draw(overlapping(shape, dtype, 3))
    expected, before = function(clean(g), clean(x)), surroundings(out)
    function(g, x, out=out)
    assert_same_bits(clean(out), expected, form)
    assert surroundings(out) == before


@given(st.data(), shapes(), dtypes)
def test_gated(fa, data, shape, dtype):
    gate, up, out = data.draw(overlapping(shape, dtype, 3))
    expected = fa.swiglu(clean(gate), clean(up))
    assert_same_bits(clean(fa.swiglu(gate, up, out=out)), expected)

    g, gate, first = data.draw(overlapping(shape, dtype, 3))
    up, second = data.draw(overlapping(shape, dtype, 2))
    expected = fa.geglu.backward(clean(g), gate=clean(gate), up=clean(up))
    out = data.draw(st.sampled_from([(first, second), (second, first)]))
    fa.geglu.backward(g, gate=gate, up=up, out=out)
    assert_same_bits([clean(each) for each in out], expected)


@pytest.mark.parametrize("name", list(row_oracle.BACKWARD))
@given(st.data(), shapes(min_dims=1, empty=False), st.sampled_from(FULL))
def test_rows(isa, name, data, shape, dtype):
    function, axis = getattr(fastact, name), data.draw(st.integers(0, len(shape) - 1))
    x, out = data.draw(overlapping(shape, dtype, 2))
    x[...] = normal(shape, dtype)
    bound = row_oracle.forward(name, clean(x), axis)
    bound.check(clean(function(x, axis, out=out)))

    y, result = data.draw(overlapping(shape, dtype, 2))
    y[...], g = clean(out), normal(shape, dtype, seed=1)
    bound = row_oracle.BACKWARD[name](g, clean(y), axis)
    bound.check(clean(function.backward(g, y=y, axis=axis, out=result)))

    y = clean(out)
    x[...] = g
    bound.check(clean(function.backward(x, y=y, axis=axis, out=out)))


@given(st.data(), shapes(min_dims=1, empty=False), st.sampled_from(FULL))
def test_loss(isa, data, shape, dtype):
    x, grad = data.draw(overlapping(shape, dtype, 2))
    x[...] = normal(shape, dtype)
    labels = np.asarray(np.random.default_rng(0).integers(shape[-1], size=shape[:-1]))
    rows = row_oracle.Rows(clean(x))
    bounds.loss(rows, labels).check(fastact.softmax_cross_entropy(x, labels, grad_out=grad))
    bounds.loss_gradient(rows, labels).check(clean(grad))


@given(st.data(), shapes(min_dims=1), dtypes)
def test_hardmax(isa, data, shape, dtype):
    x, out = data.draw(overlapping(shape, dtype, 2))
    expected = fastact.hardmax(clean(x))
    assert_same_bits(clean(fastact.hardmax(x, out=out)), expected)


@pytest.mark.parametrize("shift", [-4099, -17, -1, 1, 17, 4099])
def test_a_shift_in_an_array_large_enough_for_threads(set_threads, shift):
    set_threads(3)
    a = contiguous(normal(400_000))
    x, out = (a[:-shift], a[shift:]) if shift > 0 else (a[-shift:], a[:shift])
    expected = fastact.tanh(x)
    assert_same_bits(fastact.tanh(x, out=out), expected)


def test_a_transpose_of_itself(fa):
    a = contiguous(normal((67, 67)))
    expected = fa.silu(a)
    assert_same_bits(fa.silu(a, out=a.T), expected)


@pytest.mark.parametrize(("given", "stored"), [(F32, F64), (F64, F32), (F16, F32), (F32, F16)])
def test_another_dtype_at_the_same_address(fa, given, stored):
    memory = contiguous(np.zeros(5000))
    x, out = memory.view(given)[:5000], memory.view(stored)[:5000]
    x[...] = normal(5000, given)
    expected = fa.tanh(x).astype(stored)
    assert_same_bits(fa.tanh(x, out=out), expected)


def test_a_broadcast_operand_inside_out(fa):
    x = normal((40, 50))
    for pick in (lambda a: a[0], lambda a: a[:, :1], lambda a: a[3, 3, ...]):
        a = contiguous(x)
        assert_same_bits(fa.prelu(a, pick(a), out=a), fa.prelu(x, pick(x)))
        a = contiguous(x)
        assert_same_bits(fa.elu.backward(pick(a), x=a, out=a), fa.elu.backward(pick(x), x=x))
        a = contiguous(x)
        repeated = np.broadcast_to(pick(a), a.shape)
        expected = fa.tanh(repeated)
        assert_same_bits(fa.tanh(repeated, out=a), expected)


def test_a_mask_inside_out(fa):
    a = contiguous(np.maximum(normal((40, 50)), 0))
    x, where = normal(a.shape, seed=1), a.view(np.int32)[0]
    bound = row_oracle.forward("softmax", x, where=where.copy())
    bound.check(fa.softmax(x, where=where, out=a))


@pytest.mark.parametrize("target", ["g", "x"])
def test_parameter_gradients_read_the_inputs_before_dx_lands(fa, target):
    operands, alpha = {"g": normal((40, 50)), "x": normal((40, 50), seed=1)}, normal(50, seed=2)
    dx, gradients = fa.prelu.backward_with_params(**operands, alpha=alpha)
    in_place = fa.prelu.backward_with_params(**operands, alpha=alpha, out=operands[target])
    assert_same_bits(in_place[0], dx)
    assert_same_bits(in_place[1]["alpha"], gradients["alpha"])


@each_gated_unit
@pytest.mark.parametrize("half", [0, 1])
def test_two_column_halves(fa, unit, half):
    unit, x = getattr(fa, unit), normal((9, 74))
    halves = np.hsplit(contiguous(x), 2)
    expected = unit(*halves)
    assert_same_bits(unit(*halves, out=halves[half]), expected)
    assert_same_bits(halves[1 - half], np.hsplit(x, 2)[1 - half])


def test_glu_into_its_own_input(fa):
    x, g = normal((9, 74)), normal((9, 37), seed=1)
    for columns in (slice(37), slice(37, None), slice(10, 47)):
        a = contiguous(x)
        assert_same_bits(fa.glu(a, out=a[:, columns]), fa.glu(x))
    a = contiguous(x)
    assert_same_bits(fa.glu.backward(g, x=a, out=a), fa.glu.backward(g, x=x))
