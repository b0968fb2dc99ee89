"""Faults that users have reported against other libraries. Inputs are float32 unless stated."""

import numpy as np
import pytest
from isolation import run_python
from marks import each_activation, each_dtype, each_precision
from numpy.testing import assert_array_equal

import fastact
from validation import bounds, row_oracle
from validation.bounds import assert_same_bits
from validation.samples import F32, forms, normal, spread, with_specials


def f32(*values):
    return np.array(values, F32)


@pytest.mark.parametrize("name", ["gelu", "gelu_tanh", "silu", "mish", "hard_swish"])
def test_infinity_times_zero(fa, name):
    assert_array_equal(fa.get(name)(f32(-np.inf, np.inf)), [0, np.inf])
    assert_array_equal(fa.get(name).grad(f32(-np.inf, np.inf)), [0, 1])


@pytest.mark.parametrize(
    ("name", "form", "x", "digits"),
    [
        # The tail cancels.
        ("gelu", "value", -6, "-5.9195259e-09"),
        ("gelu_tanh", "value", -6, "-8.4396467e-11"),
        ("sigmoid", "value", -18, "1.522998e-08"),
        # A factor underflows before the result does.
        ("silu", "value", -90, "-7.37461e-38"),
        ("gelu", "value", -13, "-7.95231e-38"),
        # Small arguments cancel.
        ("elu", "value", -1e-8, "-1.000000e-08"),
        ("logit", "value", 0.5 - 2**-25, "-1.1920929e-07"),
        # A derivative is rebuilt from a saturated output.
        ("sigmoid", "grad", 20, "2.0611536e-09"),
        ("elu", "grad", -20, "2.0611536e-09"),
        # A subnormal input is flushed.
        ("logit", "value", 1e-40, "-9.2103e+01"),
    ],
)
def test_digits_that_are_often_lost(fa, name, form, x, digits):
    bound = bounds.elementwise(name, f32(x), {})[form]
    places = len(digits.split("e")[0].split(".")[1])
    assert f"{bound.exact[0]:.{places}e}" == digits
    bound.check(forms(fa.get(name))[form](None, f32(x)))


def test_gelu_keeps_five_digits_at_minus_six(fa):
    assert f"{fa.gelu(np.float32(-6)):.4e}" == "-5.9195e-09"


@each_precision
def test_a_corner_is_not_missed_by_rounding(fa, dtype):
    assert fa.hard_sigmoid(dtype.type(-3)) == 0
    assert fa.hard_sigmoid.grad(dtype.type(-3)) == 0


def test_no_intermediate_overflows(fa):
    assert fa.gelu_tanh.grad(f32(2e19)) == 1
    assert fa.hard_swish(f32(1e38)) == f32(1e38)
    assert fa.softplus(f32(100)) == 100


def test_softplus_has_no_kink(fa):
    assert fa.softplus.grad(f32(0)) == 0.5


@pytest.mark.parametrize("name", ["sigmoid", "tanh"])
def test_saturation_never_overshoots(fa, name):
    assert fa.get(name)(np.linspace(8, 20, 500_000, dtype=F32)).max() == 1


def test_the_branch_is_not_read_from_an_ambiguous_output(api):
    with pytest.raises(ValueError, match="x="):
        api.leaky_relu.backward(f32(1), y=f32(1), negative_slope=-0.5)


def test_integers_do_not_truncate_a_constant(api):
    assert api.hard_sigmoid(np.array([0], np.int32)) == 0.5


def test_the_top_entry_of_log_softmax_is_kept(fa):
    bound = row_oracle.forward("log_softmax", f32(0, -20))
    assert f"{bound.exact[0]:.7e}" == "-2.0611536e-09"
    bound.check(fa.log_softmax(f32(0, -20)))


@pytest.mark.parametrize(("shape", "axis"), [((2**25,), -1), ((2**25, 2), 0)])
def test_a_long_sum_does_not_drift(isa, shape, axis):
    x = np.zeros(shape, F32)
    fastact.softmax(x, axis, out=x)
    assert x.min() == x.max() == 2.0**-25


def test_a_fully_masked_row_is_zero(fa):
    assert_array_equal(fa.softmax(normal((3, 5)), where=False), 0)


@each_dtype
@each_activation
def test_leftover_elements_get_the_same_bits(isa, name, dtype):
    for form, function in forms(fastact.get(name)).items():
        for value in (-1.7, 0.3):
            x = np.full(65, value).astype(dtype)
            results = np.concatenate([function(x[:n], x[:n]) for n in range(1, 66)])
            assert_same_bits(results, np.full_like(results, results[0]), form)


@each_activation
def test_strides(fa, name):
    activation, a = fa.get(name), normal(200)
    assert_same_bits(activation(a[::3]), activation(a)[::3])
    assert_same_bits(activation(a[::-1]), activation(a)[::-1])
    b = np.full((4, 100), 7, F32)
    activation(a.reshape(4, 50), out=b[:, ::2])
    assert_same_bits(b[:, ::2], activation(a).reshape(4, 50))
    assert_array_equal(b[:, 1::2], 7)


def test_shifted_overlap(fa):
    a = normal(1000)
    expected = fa.tanh(a[:-1])
    assert_same_bits(fa.tanh(a[:-1], out=a[1:]), expected)


@pytest.mark.parametrize(
    ("module", "maker"), [("builtins", "list"), ("pandas", "DataFrame"), ("dask.array", "asarray")]
)
def test_out_is_never_a_hidden_copy(api, module, maker):
    x = normal((3, 2))
    out = getattr(pytest.importorskip(module), maker)(x)
    with pytest.raises(TypeError, match="out"):
        api.tanh(x, out=out)


@each_dtype
def test_no_false_warning(fa, dtype):
    with np.errstate(all="ignore"):
        x = with_specials(spread(F32)[::5]).astype(dtype)
    rows = x[len(x) % 4 :].reshape(-1, 4)
    with np.errstate(all="raise"):
        results = [f(x, x) for name in fa.ACTIVATIONS for f in forms(fa.get(name)).values()]
        results += [fa.swiglu(x, x), *fa.geglu.backward(x, gate=x, up=x), fa.glu(rows)]
        results += [fa.logsumexp(rows), fa.hardmax(rows), fa.swish.backward_with_params(x, x=x)[0]]
        for function in (fa.softmax, fa.log_softmax, fa.sparsemax):
            results.append(function.backward(rows, y=function(rows)))
        results.append(fa.softmax_cross_entropy(rows, np.zeros(len(rows), int), grad_out=rows))
        # Nor is a flag left behind, for NumPy's next operation to report.
        assert np.add(f32(1), f32(1)) == 2
    assert {result.dtype for result in results} == {dtype}


def test_no_warning_from_a_cast_into_out(api):
    with np.errstate(all="raise"):
        out = api.identity(np.array([1e300, 1e-300]), out=np.empty(2, np.float16))
    assert_array_equal(out, [np.inf, 0])


def test_subnormals_survive_the_import_and_a_call():
    script = """
import numpy as np, fastact
print(np.float32(1e-38) * np.float32(0.01) > 0)
fastact.gelu(np.ones(1 << 20, np.float32)), fastact.softmax(np.ones(9, np.float32))
print(np.float32(1e-38) * np.float32(0.01) > 0)
"""
    assert run_python(script).stdout.split() == ["True"] * 2
