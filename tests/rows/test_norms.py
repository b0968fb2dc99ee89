"""Normalisation: within 8 ULP on every row, whatever its length, offset, size and layout."""

import numpy as np
import pytest
from layouts import REARRANGEMENTS, contiguous
from marks import each_half_type, each_precision, each_precision_with_headroom
from mpmath import mp
from numpy.testing import assert_allclose, assert_array_equal
from probes import allocating_under

import fastact
from validation import row_oracle
from validation.bounds import assert_same_bits
from validation.samples import F16, F32, F64, normal

each_norm = pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])
SEGMENTED = 70_001


def parameters(name, shape, dtype=F32):
    both = {"weight": normal(shape, dtype, seed=1), "bias": normal(shape, dtype, seed=2)}
    return both if name == "layer_norm" else {"weight": both["weight"]}


def check(fa, name, x, **options):
    row_oracle.norm(name, x, **options).check(getattr(fa, name)(x, **options))


def check_backward(fa, name, x, axis=-1, eps=1e-5, shape=None):
    g, given = normal(x.shape, x.dtype, seed=3), parameters(name, shape or x.shape[-1:], x.dtype)
    if shape is None and axis == 0:
        given = {key: value[None] for key, value in given.items()}
    norm, options = getattr(fa, name), {"x": x, "axis": axis, "eps": eps}
    dx, found = norm.backward_with_params(g, **given, **options)
    expected = row_oracle.norm_backward(name, g, **given, **options)
    assert list(found) == list(given)
    for key, value in {"x": dx, **found}.items():
        expected[key].check(value)
    assert_same_bits(norm.backward(g, weight=given["weight"], **options), dx)


def hard_rows(length, dtype):
    """Each size at each offset, and rows that one entry dominates or barely disturbs."""
    info, noise = np.finfo(dtype), normal(length, F64, 1, seed=length).clip(-3, 3)
    offsets = [0, 0.55, -3, 1000, 0.3 / float(info.eps)]
    shapes = [(noise + offset) / (3 + abs(offset)) for offset in offsets]
    spike = np.arange(length) == length // 2
    shapes += [spike * 1.0, 0.7 + spike * float(info.eps), np.where(spike, -1, 0.9)]
    root = float(info.max) ** 0.5
    sizes = [1, 1e-3, 1e-7, 1e9, root, 1 / root, info.max, info.tiny, info.smallest_subnormal * 50]
    return np.array([shape * float(size) for size in sizes for shape in shapes]).astype(dtype)


# Values


@each_norm
@each_precision
def test_every_length_and_axis(fa, name, dtype):
    shapes = [(3, n) for n in range(1, 36)] + [(37, 3), (33, 67), (9, 1000), (70, 2, 5)]
    for shape in shapes:
        x, given = normal(shape, dtype), parameters(name, (1, *shape[1:]), dtype)
        for axis in (0, -1):
            check(fa, name, x, axis=axis, **given)


@each_norm
@pytest.mark.parametrize("axis", [None, (0, 2), (-1, 1), (1,), 1], ids=str)
def test_several_axes(fa, name, axis):
    x = normal((5, 6, 19)) + 3
    check(fa, name, x, axis=axis, **parameters(name, (6, 1)))
    check_backward(fa, name, x, axis, shape=(6, 1))


@each_norm
def test_no_axes_make_rows_of_one_entry(fa, name):
    norm, x = getattr(fa, name), normal((5, 6, 19)) + 3
    assert_allclose(norm(x, axis=()), norm(x[..., None])[..., 0], rtol=1e-6)


@each_norm
@each_precision_with_headroom
@pytest.mark.parametrize("eps", [0, 1e-5])
def test_any_offset_and_magnitude(fa, name, eps, dtype):
    for length in (2, 7, 300):
        x = hard_rows(length, dtype)
        check(fa, name, x, eps=eps)
        check(fa, name, np.ascontiguousarray(x.T), axis=0, eps=eps)


@each_norm
@each_precision_with_headroom
def test_segmented_rows(fa, name, dtype):
    x = normal((3, SEGMENTED), dtype, 1) + np.array([[0.55], [1e5], [0]], dtype)
    x[2] *= np.finfo(dtype).max / 8
    check(fa, name, x, **parameters(name, SEGMENTED, dtype))
    check_backward(fa, name, x[1:2])
    check(fa, name, x[1, :70_000].reshape(-1, 20), axis=0)


@each_norm
@each_precision
def test_long_rows_of_few_values(fa, name, dtype):
    """Their rounding errors all lean one way."""
    for length in (4096, 30_000):
        x = np.array([np.resize(row, length) for row in ([1.1, -0.3], [0.7, 0.7, -0.4])], dtype)
        check(fa, name, np.vstack([x, np.where(np.arange(length), 0.1, 100).astype(dtype)]))


@each_norm
@each_precision
@pytest.mark.parametrize("axis", [0, 1])
def test_a_rows_bits_do_not_depend_on_its_neighbours(isa, name, axis, dtype):
    norm, g = getattr(fastact, name), normal((72, 72), dtype, seed=3)
    calm = normal((72, 72), dtype) + dtype.type(0.3)
    wild = calm.copy()
    wild[1::2], wild[3] = hard_rows(72, dtype)[::2], np.inf
    results = []
    for rows in (calm, wild):
        x = np.ascontiguousarray(np.moveaxis(rows, 1, axis))
        both = norm(x, axis=axis), norm.backward(g, x=x, axis=axis)
        results.append([np.moveaxis(each, axis, 1)[::2] for each in both])
    assert_same_bits(*results)


@each_norm
@each_half_type
def test_16_bits_are_float32_rounded_once(fa, name, dtype):
    norm, given = getattr(fa, name), parameters(name, 67)
    x, g = normal((9, 67), dtype), normal((9, 67), dtype, seed=3)
    wide_x, wide_g = x.astype(F32), g.astype(F32)
    total = np.empty_like(x)
    y = norm(x, **given, residual=g, residual_out=total)
    assert_same_bits(y, norm(wide_x, **given, residual=wide_g).astype(dtype))
    assert_same_bits(total, (wide_x + wide_g).astype(dtype))
    dx, found = norm.backward_with_params(g, x=x, **given)
    wide_dx, expected = norm.backward_with_params(wide_g, x=wide_x, **given)
    assert_same_bits(dx, wide_dx.astype(dtype))
    for key in given:
        assert_same_bits(found[key], expected[key])


def test_known_values(fa):
    assert_allclose(
        fa.layer_norm(F32.type([65536, 65538, 65540])), [-1.2247426, 0, 1.2247426], 3e-7
    )
    assert_array_equal(fa.rms_norm(np.array([300, 400], F16)), np.array([0.8485, 1.1314], F16))
    assert_allclose(fa.rms_norm(F32.type([3e25, -3e25, 0])), [1.2247449, -1.2247449, 0], 3e-7)
    assert_allclose(fa.rms_norm([1000, 0, 0, 0], eps=0.01)[0], 1.99999996, 1e-14)
    assert_same_bits(fa.layer_norm(np.zeros(8, F16), eps=1e-12), np.zeros(8, F16))
    dx = fa.layer_norm.backward(F32.type([1, 0, 0, 0]), x=np.zeros(4, F32), eps=1e-4)
    assert_allclose(dx, [75, -25, -25, -25], 3e-7)


@each_precision
@pytest.mark.parametrize("eps", [0, 1e-5])
def test_a_constant_row_gives_exactly_the_bias(fa, eps, dtype):
    info = np.finfo(dtype)
    values = [777.7, 0, -0.1, 1e-12, 1e-22, 1e19, info.max, info.tiny, info.smallest_subnormal * 3]
    for length in (1, 3, 1000, SEGMENTED):
        x = np.repeat(np.array(values, dtype)[:, None], length, 1)[: 2 if length > 1000 else None]
        given = parameters("layer_norm", length, dtype)
        bias = np.broadcast_to(given["bias"], x.shape)
        assert_array_equal(fa.layer_norm(x, **given, eps=eps), bias)
        assert not fa.layer_norm(np.ascontiguousarray(x.T), axis=0, eps=eps).any()
    assert_array_equal(fa.rms_norm(np.zeros(5, dtype), eps=eps), 0)


@each_norm
@each_precision
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_nan_or_an_infinity_makes_its_row_nan(fa, name, bad, dtype):
    norm = getattr(fa, name)
    for shape, axis in [((20, 1), 1), ((20, 37), 1), ((37, 20), 0), ((2, SEGMENTED), 1)]:
        x = normal(shape, dtype)
        np.moveaxis(x, axis, 1)[1, -1] = bad
        expected = np.broadcast_to(~np.isfinite(x).all(axis, keepdims=True), shape)
        assert_array_equal(np.isnan(norm(x, axis=axis)), expected)
        assert_array_equal(np.isnan(norm.backward(np.ones_like(x), x=x, axis=axis)), expected)


@each_norm
@pytest.mark.parametrize("shape", [(0, 4), (4, 0)], ids=str)
def test_empty_arrays(fa, name, shape):
    norm, x, given = getattr(fa, name), np.zeros(shape, F32), parameters(name, shape[1])
    assert norm(x, **given).shape == shape
    for gradient in norm.backward_with_params(x, x=x, **given)[1].values():
        assert_same_bits(gradient, np.zeros(shape[1], F32))


# Gradients


@each_norm
def test_the_gradients_oracle_against_mpmath(name):
    x, g, weight = normal((3, 5), F64)

    def loss(*values):
        mean = mp.fsum(values[:5]) / 5 if name == "layer_norm" else 0
        root = mp.sqrt(mp.fsum((v - mean) ** 2 for v in values[:5]) / 5 + 0.25)
        return mp.fsum(g[i] * values[5 + i] * (values[i] - mean) / root for i in range(5))

    with mp.workdps(40):
        exact = [
            float(mp.diff(loss, (*x, *weight), tuple(n))) for n in np.eye(10, dtype=int).tolist()
        ]
    found = row_oracle.norm_backward(name, g, x=x, weight=weight, eps=0.25)
    assert_allclose(np.float64([*found["x"].exact, *found["weight"].exact]), exact, 1e-13)


@each_norm
@each_precision
def test_gradients(fa, name, dtype):
    for shape in [(1, 1), (37, 3), (5, 64), (33, 67), (1031, 20)]:
        for axis in (0, -1):
            check_backward(fa, name, normal(shape, dtype) + 1, axis)
    for shape in [(1,), (4, 1, 1), (4, 1, 19), (6, 1), (4, 6, 19)]:
        check_backward(fa, name, normal((4, 6, 19), dtype), shape=shape)


@each_norm
@each_precision_with_headroom
def test_gradients_at_any_offset_and_magnitude(fa, name, dtype):
    x = hard_rows(40, dtype)
    check_backward(fa, name, x)
    check_backward(fa, name, x[:48], eps=0)  # beyond these, the gradient itself overflows


@each_norm
@pytest.mark.parametrize(("x_size", "g_size"), [(1e8, 1e32), (1e-5, 1e-36)])
def test_gradients_whose_products_with_x_leave_the_range(fa, name, x_size, g_size):
    x, g = normal((2, 20, 40)) * F32.type([x_size, g_size])[:, None, None]
    expected = row_oracle.norm_backward(name, g, x=x, weight=np.ones(40, F32), eps=0)
    expected["x"].check(getattr(fa, name).backward(g, x=x, eps=0))


@each_precision
def test_a_constant_rows_gradient_comes_from_eps_alone(fa, dtype):
    x = np.repeat(np.array([[0], [777.7], [1e18], [np.finfo(dtype).max]], dtype), 4, 1)
    g = np.array([1, 0, 0, 0], dtype)
    assert_allclose(fa.layer_norm.backward(g, x=x, eps=1e-4), [[75, -25, -25, -25]] * 4, 3e-7)
    assert_array_equal(fa.layer_norm.backward(g, x=x, eps=0), 0)


@each_norm
def test_a_shape_is_not_taken_for_the_weight(api, name):
    norm, x = getattr(api, name), normal((2, 3))
    for shape in [(3,), (2, 3)]:
        with pytest.raises(TypeError, match="normalized_shape"):
            norm(x, shape)
    assert_array_equal(norm(x, (2, 2, 2)), 2 * norm(x))


def test_rows_of_one_entry(fa):
    x, g = normal((2, 40, 1))
    assert_array_equal(fa.layer_norm(x, 3, 0.5), 0.5)
    dx, found = fa.layer_norm.backward_with_params(g, x=x, weight=F32.type([3]))
    assert_array_equal(dx, 0)
    assert found == {"weight": 0}


def test_only_given_parameters_have_gradients(api):
    x = normal((3, 4))
    assert api.layer_norm.backward_with_params(x, x=x)[1] == {}
    assert list(api.layer_norm.backward_with_params(x, x=x, bias=x[0])[1]) == ["bias"]


def test_every_row_is_counted_once(isa, set_threads):
    set_threads(3)
    x, ones = np.tile(F32.type([1, -1]), (1031, 256)), np.ones(512, F32)
    found = fastact.layer_norm.backward_with_params(ones, x=x, weight=ones, bias=ones, eps=0)[1]
    assert_array_equal(found["weight"], 1031 * x[0])
    assert_array_equal(found["bias"], 1031)


# The sum, and where results go


@each_norm
@pytest.mark.parametrize(
    ("shape", "axis"), [((9, 50), 1), ((9, 64), 1), ((5, 40), 0), ((1, SEGMENTED), 1)], ids=str
)
def test_either_output_may_be_either_input(fa, name, shape, axis):
    # Sixteenths add exactly, and the offset makes a row take several passes.
    x, residual, shift = np.round(normal((3, *shape)) * 16) / 16
    shift = shift[0] + 100
    total = x + shift + residual
    bound = row_oracle.norm(name, total, axis=axis)
    for out, residual_out in [(2, 3), (0, 1), (1, 0), (2, 0), (2, 1), (0, 2), (1, 2), (1, 4)]:
        held = [x.copy(), residual.copy(), np.empty_like(x), np.empty_like(x), None]
        sums = {"input_bias": shift, "residual": held[1], "residual_out": held[residual_out]}
        assert getattr(fa, name)(held[0], axis=axis, **sums, out=held[out]) is held[out]
        bound.check(held[out])
        if held[residual_out] is not None:
            assert_array_equal(held[residual_out], total)


@each_norm
def test_each_addend_alone_broadcasts(fa, name):
    x = np.round(normal((6, 20)) * 16)
    for addend in ({}, {"input_bias": x[0]}, {"residual": x[0]}, {"residual": x[:, :1]}):
        total, expected = np.empty_like(x), x + sum(addend.values())
        row_oracle.norm(name, expected).check(getattr(fa, name)(x, **addend, residual_out=total))
        assert_array_equal(total, expected)


@each_norm
@pytest.mark.parametrize("shape", [(9, 64), (1, SEGMENTED)], ids=str)
def test_backward_in_place(fa, name, shape):
    norm, both, given = getattr(fa, name), normal((2, *shape)), parameters(name, shape[1])
    dx, expected = norm.backward_with_params(both[0], x=both[1], **given)
    for out in (0, 1):
        held = both.copy()
        found = norm.backward_with_params(held[0], x=held[1], **given, out=held[out])[1]
        assert_same_bits(held[out], dx)
        assert_same_bits(found["weight"], expected["weight"])


@each_norm
def test_outputs_that_partly_overlap_inputs(fa, name):
    norm, held = getattr(fa, name), np.round(normal((2, 301, 40)) * 16)
    x, residual = held.copy()[:, :-1]
    sums = {"residual": held[1, :-1], "residual_out": held[0, 1:]}
    y = norm(held[0, :-1], held[1, 5], **sums, out=held[1, 1:])
    row_oracle.norm(name, x + residual, residual[5]).check(y)
    assert_array_equal(held[0, 1:], x + residual)


LAYOUTS = {"guarded": contiguous, **REARRANGEMENTS}


@each_norm
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(fa, name, layout):
    norm, arrange = getattr(fa, name), LAYOUTS[layout]
    (x, g), weight = np.round(normal((2, 19, 3, 37)) * 16), normal(37)
    out, total = arrange(0 * x), arrange(0 * x)
    norm(arrange(x), arrange(weight), residual=arrange(g), residual_out=total, out=out)
    row_oracle.norm(name, x + g, weight).check(out.astype(F32))
    assert_array_equal(total, x + g)
    found = norm.backward_with_params(arrange(g), x=arrange(x), weight=arrange(weight), out=out)[1]
    expected = row_oracle.norm_backward(name, g, x=x, weight=weight)
    expected["x"].check(out.astype(F32))
    expected["weight"].check(found["weight"])


@each_norm
def test_data_sets_the_dtype_and_parameters_do_not(api, name):
    norm, x = getattr(api, name), normal((3, 4))
    assert norm(x, np.ones(4), input_bias=np.ones(4)).dtype == F32
    assert norm(x, residual=np.ones(4)).dtype == norm([1, 2]).dtype == F64


@each_norm
@pytest.mark.parametrize("axis", [-1, 0, None])
def test_out_allocates_nothing_of_the_arrays_size(name, axis):
    norm, (x, out, total) = getattr(fastact, name), np.ones((3, 512, 512), F32)
    other, given = np.ones(x.shape, F16), parameters(name, (1, 512), F64)
    with allocating_under(x.nbytes / 16):
        norm(x, axis=axis, **given, input_bias=other, residual=total, residual_out=total, out=out)
        norm.backward_with_params(other, x=x, axis=axis, **given, out=x)


# Errors

BAD = {
    "negative eps": (ValueError, "eps", lambda out: {"eps": -1e-5}),
    "NaN eps": (ValueError, "eps", lambda out: {"eps": np.nan}),
    "axis": (ValueError, "axis", lambda out: {"axis": 2}),
    "repeated axis": (ValueError, "axis", lambda out: {"axis": (1, -1)}),
    "short weight": (ValueError, "weight", lambda out: {"weight": np.ones(3)}),
    "large weight": (ValueError, "weight", lambda out: {"weight": np.ones((2, 4, 4))}),
    "complex weight": (TypeError, "weight", lambda out: {"weight": np.ones(4, complex)}),
    "input_bias": (ValueError, "input_bias", lambda out: {"input_bias": np.ones(3)}),
    "large residual": (ValueError, "residual", lambda out: {"residual": np.ones((2, 4, 4), F32)}),
    "small total": (ValueError, "residual_out", lambda out: {"residual_out": np.ones(4, F32)}),
    "integer total": (
        TypeError,
        "residual_out",
        lambda out: {"residual_out": np.ones((4, 4), int)},
    ),
    "same outputs": (ValueError, "overlap", lambda out: {"residual_out": out}),
    "crossed outputs": (ValueError, "overlap", lambda out: {"residual_out": out.T}),
}


@each_norm
@pytest.mark.parametrize("case", BAD)
def test_errors_come_before_any_write(api, name, case):
    error, text, options = BAD[case]
    out, total = outputs = np.full((2, 4, 4), 7, F32)
    with pytest.raises(error, match=text):
        getattr(api, name)(normal((4, 4)), **{"residual_out": total, **options(out)}, out=out)
    assert_array_equal(outputs, 7)


@each_norm
def test_a_1d_parameter_must_lie_along_a_normalised_axis(api, name):
    norm, x = getattr(api, name), normal((2, 4, 4))
    for key, value in parameters(name, 4).items():
        with pytest.raises(ValueError, match=rf"{key}.*\(1, 4, 1\)"):
            norm(x, axis=1, **{key: value})
        with pytest.raises(ValueError, match=rf"{key}.*\(1, 4, 1\)"):
            norm.backward_with_params(x, x=x, axis=1, **{key: value})
        check(api, name, x, axis=1, **{key: value[:1]})
        check(api, name, x, axis=(0, 2), **{key: value})


# Other libraries' arrays


@each_norm
@pytest.mark.parametrize("axis", [0, 1])
def test_a_masked_entry_takes_no_part(fa, name, axis):
    norm, (x, g) = getattr(fa, name), normal((2, 20, 37), F64)
    hidden = normal(x.shape, seed=5) > 1
    hidden[3], x = True, x + 1000
    given = parameters(name, (1, 37), F64)

    def placed(a):
        return a.copy() if axis else a.T.copy()

    masked = np.ma.array(placed(np.where(hidden, np.nan, x)), mask=placed(hidden))
    options = {"axis": axis, **{key: placed(value) for key, value in given.items()}}
    y = norm(masked, **options)
    dx, found = norm.backward_with_params(placed(g), x=masked, **options)
    assert_array_equal([placed(y.mask), placed(dx.mask)], [hidden, hidden])
    sums = {key: np.zeros(37) for key in given}
    for i, keep in enumerate(~hidden):
        kept = {key: value[0, keep] for key, value in given.items()}
        row_dx, terms = norm.backward_with_params(g[i, keep], x=x[i, keep], **kept)
        assert_allclose(placed(y.data)[i, keep], norm(x[i, keep], **kept), atol=1e-12)
        assert_allclose(placed(dx.data)[i, keep], row_dx, atol=1e-12)
        for key in sums:
            sums[key][keep] += terms[key]
    for key in sums:
        assert_allclose(np.ravel(found[key]), sums[key], atol=1e-11)


@each_norm
def test_a_masked_residual_masks_both_results(api, name):
    norm, x = getattr(api, name), np.array([1.0, 2, 4])
    total = np.ma.zeros(3)
    y = norm(x, residual=np.ma.array([1, 50, 1.0], mask=[0, 1, 0]), residual_out=total)
    assert total.tolist() == [2, None, 5]
    assert_allclose(y.compressed(), norm([2, 5]))


@each_norm
@pytest.mark.parametrize("library", ["pandas", "xarray", "dask.array"])
def test_containers(name, library):
    module, norm = pytest.importorskip(library), getattr(fastact, name)
    wrap = {
        "pandas": lambda a: module.DataFrame(a),
        "xarray": lambda a: module.DataArray(a, dims=["token", "unit"]),
        "dask.array": lambda a: module.from_array(a, chunks=(2, -1)),
    }[library]
    (x, g), given = normal((2, 6, 5), F64), parameters(name, 5, F64)
    y = norm(wrap(x), **given, residual=wrap(g))
    dx, found = norm.backward_with_params(wrap(g), x=wrap(x), **given)
    plain_dx, expected = norm.backward_with_params(g, x=x, **given)
    assert type(y) is type(dx) is type(wrap(x))
    assert_allclose(y, norm(x, **given, residual=g), atol=1e-13)
    assert_allclose(dx, plain_dx, atol=1e-13)
    for key in given:
        assert_allclose(found[key], expected[key], atol=1e-13)
