"""The binary loss, and the softmax loss's soft labels, weights and smoothing."""

import mpmath
import numpy as np
import pytest
from exact_sums import assert_within_8_ulp, each_shape, exactly
from layouts import rearranged
from marks import each_half_type, each_precision
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from probes import allocating_under

import fastact
from validation.bounds import assert_same_bits
from validation.samples import normal

each_kind = pytest.mark.parametrize("soft", [False, True], ids=["hard", "soft"])


def with_gradient(loss, logits, *args, **options):
    gradient = np.full_like(logits, 7)
    return loss(logits, *args, grad_out=gradient, **options), gradient


def problem(shape, axis, soft, dtype=np.float64):
    """Logits, labels and every option."""
    rng = np.random.default_rng(1)
    classes, rows = shape[axis], tuple(np.delete(shape, axis))
    labels = rng.random(shape).astype(dtype) / classes if soft else rng.integers(classes, size=rows)
    options = {"class_weight": rng.random(classes) + 0.5, "grad_scale": rng.normal(size=rows)}
    return normal(shape, dtype), labels, options | {"axis": axis, "label_smoothing": 0.125}


def test_binary_traps(fa):
    logits = np.float32([-inf, inf, -inf, 45, nan, inf])
    loss, gradient = with_gradient(fa.sigmoid_cross_entropy, logits, [0, 1, 0.25, 1, 1, 0])
    assert_allclose(loss, [0, 0, inf, 2.8625186e-20, nan, inf], rtol=5e-7)
    assert_allclose(gradient, [0, 0, -0.25, -2.8625186e-20, nan, 1], rtol=5e-7)
    both = with_gradient(fa.sigmoid_cross_entropy, np.float32([-200]), [1], pos_weight=3)
    assert_array_equal(both, [[600], [-3]])


def test_binary_loss_in_place(api):
    x, t = normal(50).copy(), np.arange(50) % 2
    loss, gradient = with_gradient(api.sigmoid_cross_entropy, x, t)
    out = np.empty_like(x)
    assert api.sigmoid_cross_entropy(x, t, out=out, grad_out=x) is out
    assert_same_bits([out, x], [loss, gradient])


def test_binary_zero_weights_hide_any_logit(fa):
    logits, loss = np.float32([-inf, nan, inf, -5]), fa.sigmoid_cross_entropy
    assert_array_equal(with_gradient(loss, logits, [1] * 4, pos_weight=0), np.zeros((2, 4)))
    assert_array_equal(with_gradient(loss, logits, [1] * 4, grad_scale=0)[1], np.zeros(4))


@each_precision
def test_binary_loss_is_within_8_ulp(fa, dtype):
    rng, edge = np.random.default_rng(0), -np.log(np.finfo(dtype).tiny)
    x = np.r_[normal(90, spread=1), normal(90, spread=30), edge + rng.uniform(-3, 12, 60)]
    x = (x * rng.choice([1, 1, -1], 240)).astype(dtype)
    t = rng.choice([0, 1, 1, 0.3, 1e-6], 240).astype(dtype)
    w = rng.choice([1, 0.01, 3, 1e6], 240).astype(dtype)

    def loss(x, t, w):
        return w * t * mpmath.log1p(mpmath.exp(-x)) + (1 - t) * mpmath.log1p(mpmath.exp(x))

    assert_within_8_ulp(fa.sigmoid_cross_entropy(x, t, pos_weight=w), exactly(loss, x, t, w))


@pytest.mark.parametrize("kind", [bool, np.uint8, np.int64, np.float16, np.float64])
def test_targets_do_not_change_the_dtype(api, kind):
    loss = api.sigmoid_cross_entropy(np.float32([2, -1]), np.array([1, 0], kind))
    assert loss.dtype == np.float32
    assert_allclose(loss, np.log1p(np.exp([-2, -1])), rtol=1e-6)


def test_binary_loss_is_torchs(fa, torch):
    x, t, options = problem((9, 67), 1, True)
    t, w, scale = t * 67, options["class_weight"], options["grad_scale"][:, None]
    leaf = torch.tensor(x, requires_grad=True)
    expected = torch.nn.functional.binary_cross_entropy_with_logits(
        leaf, torch.tensor(t), pos_weight=torch.tensor(w), reduction="none"
    )
    (expected * torch.tensor(scale)).sum().backward()
    loss = fa.sigmoid_cross_entropy(x, t, pos_weight=w, grad_out=x, grad_scale=scale)
    assert_allclose(loss, expected.detach(), rtol=1e-12)
    assert_allclose(x, leaf.grad, atol=1e-14)


def test_softmax_traps(fa):
    logits, t = np.float32([0, np.log(3), -inf]), np.array([0.5, 1.5, 0])
    loss, gradient = with_gradient(fa.softmax_cross_entropy, logits, t[[1, 0, 2]])
    assert_allclose(loss, 1.5 * np.log(4) + 0.5 * np.log(4 / 3), rtol=1e-6)
    assert_allclose(gradient, [-1, 1, 0], rtol=1e-6)
    assert_allclose(fa.softmax_cross_entropy(logits[:2], 1, label_smoothing=0.2), 0.3975433, 5e-7)


def test_softmax_zero_weights_hide_any_logit(fa):
    logits = np.float32([[-inf, 0], [nan, 0], [inf, 0], [-inf, -inf]])
    loss = fa.softmax_cross_entropy
    for labels, options in [
        ([0] * 4, {"class_weight": [0, 1]}),
        ([-1] * 4, {"ignore_index": -1, "label_smoothing": 0.5, "class_weight": [1, 2]}),
        (np.zeros((4, 2)), {}),
    ]:
        assert not any(a.any() for a in with_gradient(loss, logits, labels, **options))
    assert not with_gradient(loss, logits, [0] * 4, grad_scale=np.zeros(4))[1].any()
    assert loss(logits[0], 1, class_weight=[0, 1], label_smoothing=0.5) == 0


def test_one_hot_labels_have_the_special_rows_of_hard_ones(fa):
    logits = np.float32([[-inf, 0, 0], [-inf] * 3, [inf, inf, 0], [0, inf, 0], [0, nan, 0]])
    hard = with_gradient(fa.softmax_cross_entropy, logits, [0] * 5)
    soft = with_gradient(fa.softmax_cross_entropy, logits, np.eye(3)[[0] * 5])
    assert_allclose(soft[0], [inf, inf, np.log(2), inf, nan], rtol=1e-6)
    assert_allclose(soft[1], hard[1], rtol=1e-6)


@each_precision
@each_kind
@pytest.mark.parametrize("smoothing", [0, 0.125])
def test_softmax_loss_is_within_8_ulp(fa, dtype, soft, smoothing):
    edge = -np.log(np.finfo(dtype).tiny)
    x = normal((40, 4), np.float64, 1)
    x[:, 1:] -= np.r_[np.linspace(-5, 70, 32), edge + np.arange(8)][:, None]
    x, w = x.astype(dtype), np.array([1e5, 0.5, 2, 1], dtype)
    t = np.eye(4, dtype=dtype)[[0] * 40]
    if soft:
        t[:32:2] = np.abs(normal((16, 4), dtype))

    def loss(x, t, w):
        rest = [mpmath.fsum(mpmath.exp(b - a) for b in x if b is not a) for a in x]
        return mpmath.fdot(w * ((1 - smoothing) * t + smoothing / 4), map(mpmath.log1p, rest))

    labels = t if soft else [0] * 40
    result = fa.softmax_cross_entropy(x, labels, class_weight=w, label_smoothing=smoothing)
    assert_within_8_ulp(result, exactly(loss, x, t, np.broadcast_to(w, x.shape)))


def test_an_infinite_row_leaves_its_neighbours_bits(fa):
    x = normal((20, 5), spread=20)
    labels = x.argmax(1)
    before = fa.softmax_cross_entropy(x, labels)
    x[0, 0] = inf
    assert_same_bits(fa.softmax_cross_entropy(x, labels)[1:], before[1:])


@each_shape
@each_kind
def test_softmax_loss_is_torchs(fa, shape, axis, soft, torch):
    x, labels, options = problem(shape, axis, soft)
    ignored = {} if soft else {"ignore_index": int(labels.flat[0])}
    leaf = torch.tensor(x, requires_grad=True)
    expected = torch.nn.functional.cross_entropy(
        leaf.movedim(axis, 1),
        torch.tensor(labels).movedim(axis, 1) if soft else torch.tensor(labels),
        torch.tensor(options["class_weight"]),
        reduction="none",
        label_smoothing=options["label_smoothing"],
        **ignored,
    )
    (expected * torch.tensor(options["grad_scale"])).sum().backward()
    loss = fa.softmax_cross_entropy(x, labels, grad_out=x, **options, **ignored)
    assert_allclose(loss, expected.detach(), rtol=1e-11)
    assert_allclose(x, leaf.grad, atol=1e-13)


def each_loss(api, shape=(6, 37), dtype=np.float32):
    """The function, its arrays and its options."""
    for soft in (False, True):
        x, labels, options = problem(shape, -1, soft, dtype)
        yield api.softmax_cross_entropy, x, labels, options
    targets = np.random.default_rng(2).random(shape).astype(dtype)
    yield api.sigmoid_cross_entropy, x, targets, {"pos_weight": options["class_weight"]}


@each_half_type
def test_half_types_round_the_float32_result(fa, dtype):
    for loss, x, labels, options in each_loss(fa, dtype=dtype):
        wide = with_gradient(loss, x.astype(np.float32), labels, **options)
        for got, expected in zip(with_gradient(loss, x, labels, **options), wide, strict=True):
            assert_same_bits(got, expected.astype(dtype))


def test_layouts(fa):
    for loss, x, labels, options in each_loss(fa, dtype=np.float64):
        expected, gradient = with_gradient(loss, x, labels, **options)
        for a, b in zip(rearranged(x), rearranged(labels)[::-1], strict=True):
            assert_allclose(loss(a, b, grad_out=a, **options), expected, rtol=1e-14)
            assert_allclose(a, gradient, atol=1e-14)


def test_the_gradient_may_overwrite_floating_labels(fa):
    for loss, x, labels, options in [*each_loss(fa)][1:]:
        expected, gradient = with_gradient(loss, x, labels, **options)
        assert_same_bits(loss(x, labels, grad_out=labels, **options), expected)
        assert_same_bits(labels, gradient)


@each_kind
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_vocabulary_allocates_nothing_of_its_size(soft, dtype):
    x, labels, options = problem((8, 50_257), -1, soft, dtype)
    with allocating_under(x.nbytes / 8):
        fastact.softmax_cross_entropy(x, labels, grad_out=x, **options)


HALVES = np.full((2, 3), 0.5)
LAST = np.arange(6).reshape(2, 3) == 5


@pytest.mark.parametrize(
    ("kind", "labels", "options", "named"),
    [
        *(("sigmoid", np.where(LAST, bad, HALVES), {}, "targets") for bad in (-0.1, 1.1, nan)),
        ("sigmoid", 2 * LAST, {}, "targets"),
        ("sigmoid", HALVES[:, :1], {}, "targets"),
        ("sigmoid", HALVES[0], {}, "targets"),
        ("sigmoid", HALVES, {"pos_weight": [1, 1, -1]}, "pos_weight"),
        ("sigmoid", HALVES, {"pos_weight": [1, 1]}, "pos_weight"),
        ("sigmoid", HALVES, {"grad_scale": [1, 1, inf]}, "grad_scale"),
        *(("softmax", np.where(LAST, bad, HALVES), {}, "labels") for bad in (-0.1, inf, nan)),
        ("softmax", HALVES[:1], {}, "labels"),
        ("softmax", [0.0, 1.0], {}, "labels"),
        ("softmax", HALVES, {"ignore_index": 0}, "ignore_index"),
        ("softmax", [0, 3], {"class_weight": [1, 1, 1]}, "label"),
        *(
            ("softmax", [0, 1], {"class_weight": bad}, "class_weight")
            for bad in ([1, 1], [1], HALVES, [1, 1, -1], [1, 1, nan])
        ),
        *(("softmax", [0, 1], {"label_smoothing": bad}, "smoothing") for bad in (-0.1, 1.1, nan)),
        *(("softmax", [0, 1], {"grad_scale": bad}, "grad_scale") for bad in ([1] * 3, [1, nan])),
    ],
)
def test_errors_come_before_any_write(api, kind, labels, options, named):
    logits = np.ones((2, 3))
    with pytest.raises((ValueError, TypeError), match=named):
        getattr(api, f"{kind}_cross_entropy")(logits, labels, grad_out=logits, **options)
    assert (logits == 1).all()


@pytest.mark.parametrize("form", [np.array, list])
def test_only_floating_labels_are_soft(api, form):
    logits = np.zeros((2, 2))
    assert_allclose(api.softmax_cross_entropy(logits, form([[1, 0], [0, 1.0]])), np.log(2))
    for labels in ([[1, 0], [0, 1]], [[0], [1]]):
        with pytest.raises(ValueError, match=r"labels.*\(2,\)"):
            api.softmax_cross_entropy(logits, form(labels))


@each_kind
@pytest.mark.parametrize("axis", [0, 1])
def test_labelled_operands_line_up(api, pd, xr, soft, axis):
    x, labels, options = problem((4, 4), axis, soft)
    expected = api.softmax_cross_entropy(x, labels, **options)
    weight, scale = options.pop("class_weight"), options.pop("grad_scale")
    t = pd.DataFrame(labels).iloc[::-1, ::-1] if soft else pd.Series(labels)[::-1]
    w, s = pd.Series(weight)[::-1], pd.Series(scale)[::-1]
    loss = api.softmax_cross_entropy(pd.DataFrame(x), t, class_weight=w, grad_scale=s, **options)
    pd.testing.assert_series_equal(loss, pd.Series(expected))

    dims = ("class", "row") if axis == 0 else ("row", "class")
    loss = api.softmax_cross_entropy(
        xr.DataArray(pd.DataFrame(x), dims=dims),
        xr.DataArray(t, dims=dims if soft else "row").T,
        class_weight=xr.DataArray(w, dims="class"),
        **options | {"axis": "class"},
    )
    assert loss.dims == ("row",)
    assert_allclose(loss, expected)


@each_kind
@pytest.mark.parametrize("axis", [0, 1])
def test_dask(api, soft, axis):
    da = pytest.importorskip("dask.array")
    x, labels, options = problem((4, 5), axis, soft)
    lazy = options | {
        name: da.from_array(options[name], 3) for name in ("class_weight", "grad_scale")
    }
    loss = api.softmax_cross_entropy(da.from_array(x, 2), da.from_array(labels, 3), **lazy)
    assert_allclose(loss.compute(scheduler="sync"), api.softmax_cross_entropy(x, labels, **options))


def test_binary_loss_of_containers(api):
    pd, da = pytest.importorskip("pandas"), pytest.importorskip("dask.array")
    x, t, loss = np.array([1.0, -2, 3]), np.array([True, False, False]), api.sigmoid_cross_entropy
    pd.testing.assert_series_equal(loss(pd.Series(x), pd.Series(t)[::-1]), pd.Series(loss(x, t)))
    assert_array_equal(loss(da.from_array(x, 2), t).compute(scheduler="sync"), loss(x, t))
    gradient = np.ma.zeros(3)
    masked = loss(x, np.ma.masked_equal([1, 0, -100], -100), grad_out=gradient)
    for got, expected in zip((masked, gradient), with_gradient(loss, x, t), strict=True):
        assert got.tolist() == [*expected[:2], None]


@each_kind
@pytest.mark.parametrize("hidden", ["logits", "class_weight"])
def test_a_masked_class_is_as_if_absent(fa, soft, hidden):
    x, labels, options = problem((4, 3), -1, soft)
    expected, gradient = with_gradient(fa.softmax_cross_entropy, x, labels, **options)
    wider = {"logits": x, "class_weight": options["class_weight"]}
    for name, a in wider.items():
        a = np.insert(a, 3, nan if name == hidden else 1, -1)
        wider[name] = np.ma.masked_invalid(a) if name == hidden else a
    out = np.ma.zeros((4, 4))
    labels = np.insert(labels, 3, 0.5, -1) if soft else labels
    loss = fa.softmax_cross_entropy(labels=labels, grad_out=out, **options | wider)
    assert_allclose(loss.filled(nan), expected)
    assert_allclose(out.filled(nan), np.insert(gradient, 3, nan, -1))
