"""An array's layout changes nothing, and nothing outside `out` is touched."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import (
    arrays,
    broadcasting_to,
    clean,
    contiguous,
    dtypes,
    layouts,
    shapes,
    surroundings,
)
from marks import each_activation, each_dtype
from probes import allocating_under

import fastact
from fastact._functions.gated import GATES
from validation import bounds, row_oracle
from validation.bounds import assert_same_bits
from validation.samples import F16, F32, FULL, LEARNABLE, PARAMETRIC, defaults, forms, normal


def check_against_clean_copies(data, function, operands, note=""):
    """The same bits as from clean copies, as a new array and in an awkward `out` of any dtype."""
    copies = [clean(operand) for operand in operands]
    expected = np.asarray(function(*copies))
    assert_same_bits(function(*operands), expected, note)

    out = data.draw(arrays(expected.shape, data.draw(st.just(expected.dtype) | dtypes), True))
    before = surroundings(out)
    assert function(*operands, out=out) is out
    with np.errstate(all="ignore"):
        assert_same_bits(clean(out), expected.astype(clean(out).dtype), note)
    assert surroundings(out) == before
    for operand, copy in zip(operands, copies, strict=True):
        assert_same_bits(clean(operand), copy, "an input changed")


@settings(max_examples=200)
@given(st.data(), st.sampled_from(fastact.ACTIVATIONS), shapes(), dtypes)
def test_elementwise(fa, data, name, shape, dtype):
    form, function = data.draw(st.sampled_from(list(forms(fa.get(name)).items())))
    g_shape = data.draw(st.just(shape) | broadcasting_to(shape))
    g = data.draw(arrays(g_shape, data.draw(st.just(dtype) | dtypes)))
    check_against_clean_copies(data, function, [g, data.draw(arrays(shape, dtype))], form)


@settings(max_examples=70)
@given(st.data(), st.sampled_from(PARAMETRIC), shapes(), dtypes)
def test_array_parameters(isa, data, name, shape, dtype):
    key = data.draw(st.sampled_from(list(defaults(name))))
    own_shape = data.draw(broadcasting_to(shape))
    values = np.asarray(0.1 + abs(np.tanh(normal(own_shape))) / 2).astype(data.draw(dtypes))
    parameter = data.draw(layouts(own_shape)).holding(values)
    form, function = data.draw(st.sampled_from(list(forms(fastact.get(name)).items())))
    operands = [data.draw(arrays(shape, dtype)), data.draw(arrays(shape, dtype)), parameter]
    check_against_clean_copies(
        data, lambda g, x, p, **out: function(g, x, **{key: p}, **out), operands, form
    )


@settings(max_examples=70)
@given(st.data(), shapes(), st.sampled_from(FULL))
def test_parameter_gradients(fa, data, shape, dtype):
    g, x = data.draw(arrays(shape, dtype)), data.draw(arrays(shape, dtype))
    alpha = data.draw(arrays(data.draw(broadcasting_to(shape)), dtype))
    out = data.draw(st.none() | arrays(shape, dtype, writable=True))
    dx, gradients = fa.prelu.backward_with_params(g, x=x, alpha=alpha, out=out)
    assert_same_bits(clean(dx), fa.prelu.backward(clean(g), x=clean(x), alpha=clean(alpha)))
    terms = bounds.widened(g) * np.minimum(bounds.widened(x), 0)
    row_oracle.sum_to(terms, abs(terms), alpha.shape, dtype).check(gradients["alpha"])


@settings(max_examples=50)
@given(st.data(), st.sampled_from(list(GATES)), shapes(), dtypes)
def test_gated(isa, data, unit, shape, dtype):
    unit = getattr(fastact, unit)
    g, gate, up = (data.draw(arrays(shape, dtype)) for _ in range(3))
    check_against_clean_copies(data, unit, [gate, up])

    expected = unit.backward(clean(g), gate=clean(gate), up=clean(up))
    out = tuple(data.draw(arrays(shape, dtype, writable=True)) for _ in range(2))
    before = list(map(surroundings, out))
    unit.backward(g, gate=gate, up=up, out=out)
    assert_same_bits([clean(each) for each in out], expected)
    assert list(map(surroundings, out)) == before


@given(st.data(), shapes(min_dims=1), dtypes)
def test_glu(fa, data, shape, dtype):
    axis = data.draw(st.integers(0, len(shape) - 1))
    x = data.draw(arrays((*shape[:axis], 2 * shape[axis], *shape[axis + 1 :]), dtype))
    check_against_clean_copies(data, lambda x, **out: fa.glu(x, axis, **out), [x])
    check_against_clean_copies(
        data,
        lambda g, x, **out: fa.glu.backward(g, x=x, axis=axis, **out),
        [data.draw(arrays(shape, dtype)), x],
    )


def into_any_out(data, function, shape, dtype):
    """A clean copy of what `function` writes to an awkward `out`, or returns without one."""
    out = data.draw(st.none() | arrays(shape, dtype, writable=True))
    if out is None:
        return clean(function(None))
    before = surroundings(out)
    assert function(out) is out
    assert surroundings(out) == before
    return clean(out)


# The bits of a row may differ between layouts, so these are held to their bounds.
@pytest.mark.parametrize("name", list(row_oracle.BACKWARD))
@settings(max_examples=70)
@given(st.data(), shapes(min_dims=1, empty=False), st.sampled_from(FULL))
def test_rows(isa, name, data, shape, dtype):
    function, axes = getattr(fastact, name), st.integers(0, len(shape) - 1)
    g, x = data.draw(arrays(shape, dtype)), data.draw(arrays(shape, dtype))
    several = st.none() | st.lists(axes, min_size=1, unique=True).map(tuple)
    axis = data.draw(axes if name == "sparsemax" else axes | several)
    y = into_any_out(data, lambda out: function(x, axis, out=out), shape, dtype)
    row_oracle.forward(name, clean(x), axis).check(y)

    y = data.draw(layouts(shape, writable=True)).holding(y)
    dx = into_any_out(data, lambda out: function.backward(g, y=y, axis=axis, out=out), shape, dtype)
    row_oracle.BACKWARD[name](clean(g), clean(y), axis).check(dx)


@settings(max_examples=70)
@given(st.data(), shapes(min_dims=1, empty=False), st.sampled_from(FULL))
def test_masks(isa, data, shape, dtype):
    axis = data.draw(st.integers(0, len(shape) - 1))
    x, mask_shape = data.draw(arrays(shape, dtype)), data.draw(broadcasting_to(shape))
    kind = data.draw(st.sampled_from([bool, np.int8, np.int32, np.int64]))
    where = data.draw(layouts(mask_shape)).holding(np.asarray(normal(mask_shape) > -2, kind))
    rows = row_oracle.Rows(clean(x), axis, where=clean(where))
    y = into_any_out(data, lambda out: fastact.softmax(x, axis, where=where, out=out), shape, dtype)
    bounds.softmax(rows).check(y)
    bounds.logsumexp(rows).check(fastact.logsumexp(x, axis, where=where, keepdims=True))


@settings(max_examples=70)
@given(st.data(), shapes(min_dims=1, empty=False), st.sampled_from(FULL))
def test_loss(isa, data, shape, dtype):
    axis = data.draw(st.integers(0, len(shape) - 1))
    x, grad = data.draw(arrays(shape, dtype)), data.draw(arrays(shape, dtype, writable=True))
    outer = shape[:axis] + shape[axis + 1 :]
    labels = np.asarray(np.random.default_rng(0).integers(shape[axis], size=outer))
    kind = data.draw(st.sampled_from([np.int64, np.int32, np.uint16]))
    labels = data.draw(layouts(outer)).holding(labels.astype(kind))
    before, rows = surroundings(grad), row_oracle.Rows(clean(x), axis)
    loss = fastact.softmax_cross_entropy(x, labels, axis=axis, grad_out=grad)
    bounds.loss(rows, clean(labels)).check(loss)
    bounds.loss_gradient(rows, clean(labels)).check(clean(grad))
    assert surroundings(grad) == before


@given(st.data(), shapes(min_dims=1), dtypes)
def test_hardmax(isa, data, shape, dtype):
    axis = data.draw(st.integers(0, len(shape) - 1))
    x = data.draw(arrays(shape, dtype))
    check_against_clean_copies(data, lambda x, **out: fastact.hardmax(x, axis, **out), [x])


@each_dtype
@each_activation
def test_no_length_reads_past_the_end(isa, name, dtype):
    values = normal(70, dtype)
    x, out = contiguous(values), contiguous(values)
    for form, function in forms(fastact.get(name)).items():
        got = [function(x[i:], x[i:], out=out[i:]).copy() for i in range(70)]
        whole = function(values, values)
        assert_same_bits(np.concatenate(got), np.concatenate([whole[i:] for i in range(70)]), form)


ROW_CALLS = {
    "softmax": lambda x, keep, axis: fastact.softmax(x, axis),
    "masked": lambda x, keep, axis: fastact.log_softmax(x, axis, where=keep),
    "causal": lambda x, keep, axis: fastact.softmax(x, causal=True),
    "logsumexp": lambda x, keep, axis: fastact.logsumexp(x, axis),
    "backward": lambda x, keep, axis: fastact.softmax.backward(x, y=x, axis=axis),
    "log backward": lambda x, keep, axis: fastact.log_softmax.backward(x, y=x, axis=axis),
    "sparsemax": lambda x, keep, axis: fastact.sparsemax(x, axis),
    "hardmax": lambda x, keep, axis: fastact.hardmax(x, axis),
    "swiglu": lambda x, keep, axis: fastact.swiglu.backward(x, gate=x, up=x),
    **{
        name: lambda x, keep, axis, name=name: fastact.get(name).backward_with_params(x, x=x)[0]
        for name in LEARNABLE
    },
}


@each_dtype
@pytest.mark.parametrize("axis", [0, -1])
def test_no_row_length_reads_past_the_end(isa, axis, dtype):
    for length in range(1, 36):
        x, keep = normal((3, length), dtype), normal((3, length), seed=1) > -2
        placed = contiguous(x), contiguous(keep)
        for name, call in ROW_CALLS.items():
            assert_same_bits(call(*placed, axis), call(x, keep, axis), f"{name} of {length}")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_a_new_result_keeps_the_memory_order(api, order):
    x = normal((4, 5, 6)).transpose(order)
    results = [api.gelu(x), api.gelu.grad(x), api.gelu.backward(x, x=x), api.swiglu(x, x)]
    results += [api.softmax(x), api.log_softmax(x, 0), api.sparsemax(x), api.hardmax(x)]
    assert [result.strides for result in results] == [x.strides] * len(results)


IN_PLACE = {
    "value": lambda a, b: fastact.gelu(a, out=a),
    "other half": lambda a, b: fastact.gelu(a, out=b),
    "backward": lambda a, b: fastact.gelu.backward(b, x=a, out=b),
    "broadcast g": lambda a, b: fastact.tanh.backward(b[0], y=a, out=a),
    "slope by column": lambda a, b: fastact.prelu(a, b[0], out=a),
    "slope by row": lambda a, b: fastact.prelu(a, b[:, :1], out=a),
    "learning": lambda a, b: fastact.prelu.backward_with_params(b, x=a, alpha=a[0], out=b),
    "gated": lambda a, b: fastact.swiglu(a, b, out=a),
    "gated backward": lambda a, b: fastact.swiglu.backward(1.0, gate=a, up=b, out=(a, b)),
    "softmax": lambda a, b: fastact.softmax(a, out=a),
    "first axis": lambda a, b: fastact.softmax(a, 0, out=a),
    "masked": lambda a, b: fastact.softmax(a, where=np.arange(a.shape[1]) % 3, causal=True, out=a),
    "softmax backward": lambda a, b: fastact.softmax.backward(b, y=a, out=b),
    "loss": lambda a, b: fastact.softmax_cross_entropy(a, np.zeros(len(a), int), grad_out=a),
}


@pytest.mark.parametrize("dtype", [F32, F16], ids=str)
@pytest.mark.parametrize("call", IN_PLACE)
def test_in_place_on_a_column_slice_copies_nothing(call, dtype):
    a, b = np.hsplit(np.full((2048, 2 * 520), 0.5, dtype), 2)
    IN_PLACE[call](a, b)  # whatever the first call imports is no copy
    with allocating_under(a.size / 4):  # even an expanded mask takes a byte for each element
        IN_PLACE[call](a, b)


def free_memory():
    """In bytes, within a container's limit; 0 where the system does not say."""
    try:
        free = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError):
        return 0
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        if os.path.exists(path):
            with open(path) as file:
                limit = file.read().strip()
            free = min(free, int(limit)) if limit.isdigit() else free
    return free


@pytest.mark.skipif(free_memory() < 7 * 2**30, reason="needs 4 GiB, and room to spare")
def test_more_elements_than_an_int_counts():
    x = np.zeros(2**31 + 77, F16)
    x[-1] = 1
    fastact.threshold(x, 0.5, 3.0, out=x)
    assert x[-1] == 1
    three = np.array(3, F16).view(np.uint16)
    assert x[:-1].view(np.uint16).min() == x[:-1].view(np.uint16).max() == three
    # A stride of 2**32 bytes, too.
    x[-1] = -2
    assert fastact.relu6(x[76 :: 2**31]).tolist() == [3, 0]
