"""An elementwise `where` writes what np.copyto would, and nothing else."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal
from probes import allocating_under

import fastact as fa
from fastact import reference
from validation.samples import BF16


def formula(x, a=0.5):
    return x * np.tanh(a * 3)


def pair(a, b):
    return a * b, a - b


def calls(fa):
    own, fused = fa.activation(formula), fa.fuse(pair)
    return {
        "value": lambda x, **k: fa.gelu(x, **k),
        "grad": lambda x, **k: fa.silu.grad(x, **k),
        "grad2": lambda x, **k: fa.tanh.grad2(x, **k),
        "backward": lambda x, **k: fa.elu.backward(2.0, x=x, **k),
        "from y": lambda x, **k: fa.tanh.backward(x, y=x, **k),
        "parameter": lambda x, **k: fa.prelu(x, np.abs(x), **k),
        "own": lambda x, **k: own(x, 0.25, **k),
        "own backward": lambda x, **k: own.backward(x, x=x, **k),
        "gated": lambda x, **k: fa.swiglu(x, x, **k),
        "gated backward": lambda x, **k: fa.geglu.backward(x, gate=x, up=x, **k),
        "logaddexp": lambda x, **k: fa.logaddexp(0.5, x, **k),
        "fused": lambda x, **k: fused(2, x, **k),
    }


CALLS = {"core": calls(fa), "reference": calls(reference)}
LAYOUTS = [
    np.copy,
    lambda a: a.copy("F"),
    lambda a: np.flip(np.flip(a).copy()) if a.ndim else a,
    lambda a: np.stack([a, a], -1)[..., 0],
    lambda a: a.byteswap().view(a.dtype.newbyteorder()),
]
SHAPES = [(), (0, 3), (1,), (37,), (9001,), (70, 3), (5, 4, 6), (40, 64), (3, 9, 130)]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def noise(rng, shape, dtype):
    """Any bits, signalling NaNs among them."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(bytearray(rng.bytes(size)), dtype).reshape(shape)


@pytest.mark.parametrize("name", CALLS["core"])
@pytest.mark.parametrize("package", CALLS)
def test_any_type_layout_and_mask(package, name):
    rng, call = np.random.default_rng(0), CALLS[package][name]
    for shape in SHAPES * (12 if package == "core" else 1):
        x = np.array(rng.normal(size=shape), pick(rng, ["f2", "f4", "f4", "f8"]))
        x = pick(rng, LAYOUTS)(x)
        own = [n if rng.random() < 0.8 else 1 for n in shape][rng.integers(2) :]
        keep = np.array(rng.random(own) < pick(rng, [0, 0.5, 0.5, 0.5, 1]))
        where = pick(rng, LAYOUTS)(np.array(keep * 256).astype(pick(rng, ["?", "i2", "u8"])))
        results = call(x)
        results = results if isinstance(results, tuple) else (results,)
        outs = [
            pick(rng, LAYOUTS)(noise(rng, shape, pick(rng, ["f2", "f4", "f8"]))) for _ in results
        ]
        expected = [out.copy() for out in outs]
        for wanted, result in zip(expected, results, strict=True):
            np.copyto(wanted, result, where=keep)
        call(x, out=tuple(outs) if len(outs) > 1 else outs[0], where=where)
        assert [out.tobytes() for out in outs] == [wanted.tobytes() for wanted in expected]


@pytest.mark.parametrize("dtype", [np.dtype(np.longdouble), BF16], ids=str)
def test_rarer_types_of_out(dtype):
    x, out = np.arange(99.0), np.full(99, -1, dtype)
    assert_array_equal(fa.relu(x, out=out, where=x % 3 == 0), np.where(x % 3 == 0, x, -1))


@pytest.mark.parametrize("name", ["value", "own"])
def test_a_threaded_call_in_place_allocates_little(set_threads, name):
    rng, call = np.random.default_rng(1), CALLS["core"][name]
    x = rng.standard_normal(1 << 20, np.float32)
    where = rng.random(x.size) < 0.5
    where[:50_000], where[-50_000:] = False, True
    expected = np.where(where, call(x), x)
    set_threads(3)
    with allocating_under(x.size // 4):
        assert call(x, out=x, where=where) is x
    assert_array_equal(x, expected)


@pytest.mark.parametrize(
    "view",
    [lambda a: a.view("u4"), lambda a: a.view("u4")[::-1], lambda a: a.view("u1")[: a.size]],
)
def test_where_may_overlap_out(api, view):
    out = np.random.default_rng(2).integers(0, 2, 20_000).astype("f4")
    expected = np.where(view(out), 0, out) + 7 * (view(out) != 0)
    api.relu(np.full(out.size, 7, "f4"), out=out, where=view(out))
    assert_array_equal(out, expected)


def test_an_out_that_overlaps_x_or_itself(api):
    a = np.arange(6.0)
    api.relu(a[:-1], out=a[1:], where=[1, 1, 0, 1, 1])
    assert a.tolist() == [0, 0, 1, 3, 3, 4]
    a = np.full(3, -1.0)
    api.relu(np.ones((2, 2)), out=as_strided(a, (2, 2), (8, 8)), where=[[1, 0], [0, 0]])
    assert a.tolist() == [1, -1, -1]


@pytest.mark.parametrize("where", [True, None])
def test_no_mask_needs_no_out(api, where):
    assert api.relu([-1, 2], where=where).tolist() == [0, 2]
    assert api.relu(np.ma.masked_equal([-1, 2], 2), where=where).tolist() == [0, None]


@pytest.mark.parametrize(
    ("where", "error", "words"),
    [
        (np.ones(3), TypeError, "boolean or integer"),
        ([1, -1, 1], ValueError, "negative"),
        ([True, True], ValueError, "does not broadcast"),
        (np.ones((2, 3), bool), ValueError, "does not broadcast"),
    ],
)
def test_a_bad_mask_overwrites_nothing(api, where, error, words):
    x = np.full(3, -1.0)
    with pytest.raises(error, match=words):
        api.relu(x, out=x, where=where)
    assert (x == -1).all()


@pytest.mark.parametrize("package", CALLS)
def test_every_out_is_needed(package):
    x, out = np.ones(3), np.full(3, 9.0)
    for call in CALLS[package].values():
        with pytest.raises(TypeError, match=r"uninitialised.*out=np.zeros_like"):
            call(x, where=False)
    with pytest.raises(TypeError, match="for each result"):
        CALLS[package]["fused"](x, out=(out, None), where=x > 0)
    assert (out == 9).all()


def test_a_formula_can_neither_name_nor_pass_it():
    with pytest.raises(ValueError, match="called 'where'"):
        fa.fuse(lambda x, where: x * where)
    with pytest.raises(TypeError, match="where="):
        fa.fuse(lambda x: fa.relu(x, where=x > 0))


def test_where_may_be_the_mask_of_an_out():
    first, second = (np.ma.MaskedArray([9.0, 9.0], [True, False]) for _ in range(2))
    fa.fuse(pair)([3, 3], 2, out=(first, second), where=first.mask)
    assert (first.tolist(), second.tolist()) == ([6, 9], [1, 9])


def test_pandas_and_xarray_line_it_up(pd, xr):
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    out = fa.relu(frame, out=np.zeros((2, 2)), where=pd.Series({"b": True, "a": False}))
    assert out.tolist() == [[0, 3], [0, 4]]
    field, where = xr.DataArray(frame.values, dims=("r", "c")), xr.DataArray([0, 1], dims="r")
    assert fa.relu(field, out=np.zeros((2, 2)), where=where).tolist() == [[0, 0], [2, 4]]
    column = pd.Series([1.0, None, None], dtype="Float64")
    assert_array_equal(fa.relu(column, out=np.zeros(3), where=[1, 1, 0]), [1, np.nan, 0])


def test_a_lazy_array_is_refused_at_once():
    lazy = pytest.importorskip("dask.array").ones(4)
    with pytest.raises(TypeError, match="uninitialised"):
        fa.relu(lazy, where=lazy > 0)
