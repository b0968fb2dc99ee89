"""Arrays larger than memory: dask arrays stay lazy, and memory maps are changed in place."""

import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from calls import ROWS, SAME_SHAPE, each
from isolation import run_python
from numpy.testing import assert_allclose, assert_array_equal
from probes import allocating_under, pickled

import fastact as fa
from validation.bounds import assert_same_bits
from validation.samples import F16, F32, F64, normal

X, G = normal((6, 8)), normal((6, 8), seed=1)
LABELS = np.arange(6)
CHUNKS = (4, 3)


@pytest.fixture
def da():
    """dask.array, with a scheduler that fails the test if anything is computed unasked."""

    def refuse(*args, **kwargs):
        raise AssertionError("computed too early")

    with pytest.importorskip("dask").config.set(scheduler=refuse):
        yield pytest.importorskip("dask.array")


def assert_gives(lazy, expected, scheduler="synchronous"):
    result = lazy.compute(scheduler=scheduler)
    assert (lazy.dtype, lazy.shape) == (result.dtype, result.shape)
    assert (lazy.dtype, lazy.shape) == (expected.dtype, expected.shape)
    assert_array_equal(np.ma.getmaskarray(result), np.ma.getmaskarray(expected))
    assert_allclose(np.ma.filled(result, 0), np.ma.filled(expected, 0), rtol=2e-5)


@each(SAME_SHAPE)
def test_lazy_and_in_the_same_chunks(da, call):
    x = da.from_array(X, CHUNKS)
    for g in (G, da.from_array(G, (1, 5))):
        result = call(x, g)
        assert result.chunks == x.chunks
        assert_gives(result, call(X, G))


@each(ROWS)
def test_along_the_first_axis(da, call):
    assert_gives(call(da.from_array(X, CHUNKS), G, axis=0), call(X, G, axis=0))


@each(SAME_SHAPE)
def test_masked_blocks(da, call):
    x = np.ma.masked_greater(X, 2)
    assert_gives(call(da.from_array(x, CHUNKS), G), call(x, G))


@each(SAME_SHAPE)
def test_a_data_array_of_dask(da, call, xr):
    x, g = (xr.DataArray(a, {"row": LABELS}, ("row", "column")).chunk(3) for a in (X, G))
    result = call(x, g.T[:, ::-1])
    assert (result.name, result.chunks) == (None, x.chunks)
    assert_gives(result.data, call(X, G))


def test_any_operand_may_be_the_lazy_one(da):
    g = da.from_array(G, CHUNKS)
    assert_gives(fa.gelu.backward(g, x=X), fa.gelu.backward(G, x=X))
    assert_gives(fa.get("prelu", alpha=g[0])(X), fa.prelu(X, G[0]))
    assert_gives(
        fa.elu.backward(G, y=X, alpha=abs(g[0, 0])), fa.elu.backward(G, y=X, alpha=abs(G[0, 0]))
    )
    assert_gives(fa.relu(g.astype(int)), fa.relu(G.astype(int)))
    assert_gives(fa.prelu(g, np.float64(0.5)), fa.prelu(G, 0.5))


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [0, -1, None, (1, 0), ()])
def test_logsumexp(da, axis, keepdims):
    for x in (X, np.ma.masked_greater(X, 0)):
        result = fa.logsumexp(da.from_array(x, CHUNKS), axis, where=G > -3, keepdims=keepdims)
        assert_gives(result, fa.logsumexp(x, axis, where=G > -3, keepdims=keepdims))


def test_loss_and_glu(da):
    x, labels = da.from_array(X, CHUNKS), da.from_array(LABELS, 5)
    expected = fa.softmax_cross_entropy(X, LABELS, ignore_index=2)
    assert_gives(fa.softmax_cross_entropy(x, labels, ignore_index=2), expected)
    assert_gives(fa.softmax_cross_entropy(x.T, LABELS, axis=0, ignore_index=2), expected)
    assert_gives(fa.softmax_cross_entropy(x[3], 3), expected[3])
    assert_gives(fa.glu(x), fa.glu(X))
    assert_gives(fa.glu.backward(x[:3], x=x, axis=0), fa.glu.backward(X[:3], x=X, axis=0))


@pytest.mark.parametrize("where", [None, (G[0] > 0).astype(int)])
def test_causal_blocks_know_their_queries(da, where):
    for x in (X, X[:, :4]):
        keywords = {"causal": True, "where": None if where is None else where[: x.shape[1]]}
        assert_gives(fa.softmax(da.from_array(x, 2), **keywords), fa.softmax(x, **keywords))


@pytest.mark.parametrize("shape", [(), (8,), (6, 1), (1, 8), (6, 8)])
def test_a_parameters_gradient_adds_up_over_the_blocks(da, shape):
    slope = np.full(shape, 0.3, F32)
    dx, lazy = fa.srelu.backward_with_params(G, x=da.from_array(X, CHUNKS), a_left=slope)
    expected_dx, expected = fa.srelu.backward_with_params(G, x=X, a_left=slope)
    assert_gives(dx, expected_dx)
    for name in expected:
        assert_gives(lazy[name], expected[name])


def test_the_blocks_sums_do_not_overflow_float16(da):
    x, g = np.full(4, -6e4, F16), np.array([1, 1, -1, -1], F16)
    _, lazy = fa.prelu.backward_with_params(g, x=da.from_array(x, 2))
    assert_gives(lazy["alpha"], F32.type(0))


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_a_parameters_gradient_is_as_wide_as_the_parameter(da, dtype):
    x = da.from_array(np.full(4, -6e4, F16), 2)
    dx, lazy = fa.prelu.backward_with_params(1.0, x=x, alpha=np.full(1, 0.5, dtype))
    assert_gives(dx, np.full(4, 0.5, F16))
    assert_gives(lazy["alpha"], np.full(1, -24e4, dtype))


def test_causal_does_not_hide_an_additive_mask(da):
    lazy = fa.softmax(da.from_array(X, CHUNKS), where=np.repeat([0, -10000], 4), causal=True)
    with pytest.raises(ValueError, match="negative entry"):
        lazy.compute(scheduler="synchronous")


def test_unknown_chunk_sizes_and_empty_arrays(da):
    x = da.from_array(X, CHUNKS)
    rows, expected = x[x[:, 0] > 0], X[X[:, 0] > 0]
    assert_same_bits(fa.swiglu(rows, rows).compute(scheduler="sync"), fa.swiglu(expected, expected))
    assert_allclose(fa.softmax(rows).compute(scheduler="sync"), fa.softmax(expected), rtol=2e-5)
    assert_gives(fa.softmax(x[:0]), X[:0])
    assert_gives(fa.logsumexp(x[:, :0]), fa.logsumexp(X[:, :0]))


EMPTY_CHUNKS = [((1, 0), (8,)), ((0, 1, 0), (3, 0, 5)), ((2, 0, 4), (0, 8)), ((6,), (0, 1))]


@pytest.mark.parametrize("chunks", EMPTY_CHUNKS, ids=str)
def test_empty_chunks(da, chunks):
    x, g = (a[: sum(chunks[0]), : sum(chunks[1])] for a in (X, G))
    lazy = da.from_array(x, chunks)
    for call in SAME_SHAPE.values():
        assert_gives(call(lazy, g), call(x, g))
    assert_gives(fa.swiglu(lazy, lazy), fa.swiglu(x, x))
    labels = np.zeros(len(x), int)
    assert_gives(fa.softmax_cross_entropy(lazy, labels), fa.softmax_cross_entropy(x, labels))
    assert_gives(fa.logsumexp(lazy, 0), fa.logsumexp(x, 0))
    assert_gives(fa.softmax(lazy, causal=True), fa.softmax(x, causal=True))
    for alpha in (g, g[0], g[:, :1]):
        got, expected = (fa.prelu.backward_with_params(g, x=a, alpha=alpha)[1] for a in (lazy, x))
        assert_gives(got["alpha"], expected["alpha"])


def test_a_default_fill_value_does_not_warn(da):
    g = np.ma.masked_greater(G.astype(F16), 1)
    repr(g)  # this fixes its fill value, which overflows float16
    x = X.astype(F16)
    assert_gives(fa.swiglu(da.from_array(x, CHUNKS), g), fa.swiglu(x, g))


def test_query_planning():
    """In a process of its own, as dask reads the setting on import."""
    pytest.importorskip("dask.array")
    script = """
import dask.array as da, numpy as np, fastact as fa
from calls import SAME_SHAPE
x, g = np.random.default_rng(0).normal(size=(2, 6, 8))
for call in [
    *SAME_SHAPE.values(),
    lambda x, g: fa.glu(x),
    lambda x, g: fa.logsumexp(x),
    lambda x, g: fa.logsumexp(x, None),
    lambda x, g: fa.softmax(x, causal=True),
    lambda x, g: fa.softmax_cross_entropy(x, np.arange(6)),
    lambda x, g: fa.prelu.backward_with_params(g, x=x)[1]["alpha"],
    lambda x, g: fa.prelu.backward_with_params(g, x=x, alpha=g[0])[1]["alpha"],
]:
    for other in (g, da.from_array(g, (2, 5))):
        lazy = call(da.from_array(x, (4, 3)), other)
        np.testing.assert_allclose(lazy.compute(scheduler="sync"), call(x, g))
"""
    run_python(script, DASK_ARRAY__QUERY_PLANNING="True")


def test_joining_rows_keeps_blocks_within_dasks_chunk_size(da):
    x = da.zeros((64, 1024), chunks=(64, 16), dtype=F64)
    with pytest.importorskip("dask").config.set({"array.chunk-size": "64 KiB"}):
        result = fa.logsumexp(x)
    assert max(result.chunks[0]) * 1024 * 8 <= 64 * 1024
    assert_gives(result, np.full(64, np.log(1024)))


def test_equal_calls_share_their_tasks_and_others_do_not(da):
    x = da.from_array(X, CHUNKS)
    assert fa.elu(x, 2.0).name == fa.elu(x, 2.0).name
    different = [fa.elu(x), fa.elu(x, 2.0), fa.celu(x), fa.elu.grad(x), fa.softmax(x)]
    different += [fa.softmax(x, scale=2.0), fa.log_softmax(x)]
    assert len({result.name for result in different}) == len(different)
    assert_gives(pickled(fa.elu.grad(x)), fa.elu.grad(X))


@pytest.mark.parametrize(
    ("error", "match", "call"),
    [
        (TypeError, "out must be a NumPy array", lambda x: fa.relu(x, out=x)),
        (TypeError, "out must be a NumPy array", lambda x: fa.softmax(X, out=x)),
        (TypeError, "dask.array.store", lambda x: fa.relu(x, out=np.empty_like(X))),
        (TypeError, "grad_out", lambda x: fa.softmax_cross_entropy(x, LABELS, grad_out=X.copy())),
        (TypeError, "complex", lambda x: fa.relu(x.astype(complex))),
        (TypeError, "where", lambda x: fa.softmax(x, where=x)),
        (TypeError, "labels", lambda x: fa.softmax_cross_entropy(x, x[:, 0])),
        (ValueError, "beta", lambda x: fa.softplus(x, 0)),
        (ValueError, "pass x=", lambda x: fa.gelu.backward(x, y=x)),
        (ValueError, "g has shape", lambda x: fa.gelu.backward(x[:4], x=x)),
        (ValueError, "up has shape", lambda x: fa.swiglu(x, x[:1])),
        (ValueError, r"pass the shape \(6, 1\)", lambda x: fa.rms_norm(x, G[0], axis=0)),
        (ValueError, "even", lambda x: fa.glu(x[:, :3])),
        (ValueError, "causal", lambda x: fa.softmax(x, 0, causal=True)),
    ],
)
def test_bad_arguments_raise_before_anything_is_computed(da, error, match, call):
    with pytest.raises(error, match=match):
        call(da.from_array(X, CHUNKS))


def test_pandas_cannot_hold_a_lazy_result(da):
    with pytest.raises(TypeError, match="compute the dask operand"):
        fa.swiglu(pytest.importorskip("pandas").DataFrame(X), da.from_array(G))


def test_the_threaded_schedulers_workers_share_one_set_of_helpers(da, set_threads):
    threads = pytest.importorskip("psutil").Process().num_threads
    set_threads(2)
    x = normal((16, 2**17))
    expected = fa.gelu(x)  # this starts the helper
    before = threads()
    with ThreadPoolExecutor(4) as pool:
        result = fa.gelu(da.from_array(x, (2, -1))).compute(scheduler="threads", pool=pool)
        assert threads() <= before + 4
    assert_same_bits(result, expected)


def test_a_cluster_of_processes(monkeypatch, tmp_path):
    da = pytest.importorskip("dask.array")
    distributed = pytest.importorskip("distributed")
    for name in ("FASTACT_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    lazy = da.random.default_rng(0).standard_normal((16, 2**16), dtype=F32, chunks=(8, 2**14))
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path,
    }
    with (
        mock.patch.dict(os.environ),  # dask sets its workers' variables in this process
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        x = lazy.compute(scheduler=client)
        assert_gives(fa.softmax(fa.get("elu", alpha=2)(lazy)), fa.softmax(fa.elu(x, 2)), client)
        assert_gives(fa.logsumexp(lazy, 0), fa.logsumexp(x, 0), client)
        _, gradients = fa.prelu.backward_with_params(1.0, x=lazy)
        expected = fa.prelu.backward_with_params(1.0, x=x)[1]
        assert_gives(gradients["alpha"], expected["alpha"], client)
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        assert list(client.run(fa.get_num_threads).values()) == [1, 1]


@pytest.mark.parametrize("function", [fa.gelu, fa.softmax])
def test_a_memory_map_in_place(tmp_path, function):
    x = normal((256, 4096))
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r+")
    with allocating_under(x.nbytes / 100):
        assert function(mapped, out=mapped) is mapped
    mapped.flush()
    assert_same_bits(np.load(tmp_path / "x.npy"), function(x))
