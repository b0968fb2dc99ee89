"""Tensors, JAX arrays and buffers are read where they lie, and give an ndarray."""

import array
import ctypes
import sys

import numpy as np
import pytest
from calls import SAME_SHAPE, each
from isolation import run_python
from marks import each_dtype

import fastact as fa
from fastact._containers._reading import bare
from validation.bounds import assert_same_bits
from validation.samples import BF16, F32, normal

X, G = normal((4, 6)), normal((4, 6), seed=1)
LABELS = np.array([0, 5, 2, 3])


class HasArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values.copy() if copy else self.values

    def __gt__(self, other):
        return HasArray(self.values > other)


@pytest.fixture
def jax():
    """In a process of its own: once JAX has started, it warns of every later fork."""
    pytest.importorskip("jax")

    def run(script):
        prelude = "import jax, jax.numpy as jnp, numpy as np, pytest, fastact as fa\n"
        run_python(prelude + script)

    return run


def address(value):
    """Of the memory that the kernels are given."""
    return bare(value).ctypes.data


@each(SAME_SHAPE)
@pytest.mark.parametrize("kind", ["tensor", "__array__"])
def test_every_function_reads_them(kind, call):
    wrap = pytest.importorskip("torch").from_numpy if kind == "tensor" else HasArray
    result = call(wrap(X), wrap(G))
    assert type(result) is np.ndarray
    assert_same_bits(result, call(X, G))


def test_buffers_are_not_copied():
    values = X[0].copy()
    in_array, in_ctypes = array.array("f", values), (ctypes.c_float * 6)(*values)
    for given, start in [
        (HasArray(values), values.ctypes.data),
        (memoryview(values), values.ctypes.data),
        (in_array, in_array.buffer_info()[0]),
        (in_ctypes, ctypes.addressof(in_ctypes)),
    ]:
        assert address(given) == start
        assert_same_bits(fa.gelu(given), fa.gelu(values))


@each_dtype
def test_a_tensor_is_not_copied(torch, dtype):
    tensor = torch.from_numpy(X).to(getattr(torch, dtype.name)).T[1::2]
    assert address(tensor) == tensor.data_ptr()
    assert_same_bits(fa.gelu(tensor), fa.gelu(X.astype(dtype).T[1::2]))


def test_tensors_as_labels(torch):
    losses = fa.softmax_cross_entropy(torch.from_numpy(X), torch.from_numpy(LABELS))
    assert_same_bits(losses, fa.softmax_cross_entropy(X, LABELS))


def test_a_tensor_in_place(torch):
    tensor = torch.tensor(X)
    with pytest.raises(TypeError, match="out must be a NumPy array"):
        fa.gelu(tensor, out=tensor)
    fa.gelu(tensor, out=tensor.numpy())
    assert_same_bits(tensor.numpy(), fa.gelu(X))


@pytest.mark.parametrize("dtype", [F32, BF16], ids=str)
def test_a_tensor_that_requires_gradients(torch, dtype):
    weight = torch.tensor(G).to(getattr(torch, dtype.name)).requires_grad_()
    with pytest.raises(
        TypeError, match=r'alpha.*requires gradients.*"torch".*other-libraries.*detach'
    ):
        fa.prelu(X, weight)
    with torch.no_grad():
        assert_same_bits(fa.prelu(X, weight), fa.prelu(X, G.astype(dtype)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # torch's own
def test_a_tensors_tangent_is_not_dropped(torch):
    forward = torch.autograd.forward_ad
    with forward.dual_level():
        dual = forward.make_dual(torch.tensor(X), torch.tensor(G))
        with pytest.raises(TypeError, match="other-libraries"):
            fa.gelu(dual)
        assert_same_bits(fa.gelu(dual.detach()), fa.gelu(X))


@pytest.mark.parametrize(
    ("dtype", "eps"),
    [("float16", 2**-23), ("bfloat16", 2**-23), ("float32", 2**-23), ("float64", 2**-52)],
)
def test_the_default_eps_of_torchs_rms_norm(torch, dtype, eps):
    x = torch.full((4,), eps**0.5, dtype=getattr(torch, dtype))
    theirs = torch.nn.functional.rms_norm(x, (4,)).double().numpy()
    assert np.allclose(fa.rms_norm(x.double(), eps=eps), theirs, rtol=0.01)


@pytest.mark.parametrize(
    ("call", "traced"),
    [
        (fa.gelu, X),
        (fa.gelu, [1.0, 2.0]),
        (lambda a: fa.softmax([a, a]), 1.0),
        (lambda a: fa.softmax(X, scale=a), 1.0),
        (lambda a: fa.prelu(X, a), G),
        (lambda a: fa.gelu.backward(a, x=X), G),
    ],
)
def test_an_autograd_box_is_pointed_to_its_recipe(call, traced):
    autograd = pytest.importorskip("autograd")
    with pytest.raises(TypeError, match=r'keep the gradient.*"autograd".*other-libraries'):
        autograd.grad(lambda a: call(a).sum())(traced)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_that_cannot_be_read(torch, dtype):
    tensor = torch.tensor(X).to(getattr(torch, dtype))
    with pytest.raises(TypeError, match=r"cannot read x.*[Ss]parse"):
        fa.relu(tensor.to_sparse())
    with pytest.raises(TypeError, match=r"cannot read x.*meta"):
        fa.relu(tensor.to("meta"))


def test_a_bfloat16_tensor_without_ml_dtypes(torch, monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(TypeError, match="ml_dtypes"):
        fa.relu(torch.ones(2, dtype=torch.bfloat16))


@pytest.mark.parametrize("kind", ["csr_array", "coo_matrix"])
def test_scipys_sparse_arrays(kind):
    sparse = getattr(pytest.importorskip("scipy.sparse"), kind)
    with pytest.raises(TypeError, match=r"cannot read x.*sparse"):
        fa.relu(sparse(X))
    with pytest.raises(TypeError, match=r"cannot read where.*sparse"):
        fa.softmax(X, where=sparse(G > 0))


def test_a_dask_dataframe_is_not_computed():
    frame = pytest.importorskip("dask.dataframe", exc_type=ImportError).from_array(X)
    with pytest.raises(TypeError, match="map_partitions"):
        fa.relu(frame)
    assert_same_bits(frame.map_partitions(fa.relu).compute(), fa.relu(X))


def test_jax(jax):
    jax("""
from jax.experimental.sparse import BCOO
from fastact._containers._reading import bare
for dtype in (jnp.float32, jnp.float16, jnp.bfloat16):
    values = np.linspace(-3, 3, 64).astype(dtype)
    x = jnp.asarray(values)
    assert bare(x).ctypes.data == x.unsafe_buffer_pointer()
    for function in (fa.gelu, fa.softmax):
        y = function(x)
        assert (type(y), y.dtype, y.tobytes()) == (np.ndarray, dtype, function(values).tobytes())
for transform in (jax.jit, jax.vmap, jax.grad):
    with pytest.raises(TypeError, match='cannot read x.*Tracer.*"JAX".*other-libraries'):
        transform(lambda x: fa.gelu(x).sum())(x)
with pytest.raises(TypeError, match="cannot read x.*sparse"):
    fa.gelu(BCOO((jnp.ones(1), jnp.zeros((1, 1), int)), shape=(3,)))
""")


@pytest.mark.parametrize(
    ("x", "imported"),
    [
        ("[1.0, 2.0]", ""),
        ("memoryview(numpy.ones(2))", "fastact._containers"),
        ("numpy.ma.ones(2)", "fastact._containers"),
        ("__import__('pandas').Series([1.0, 2.0])", "fastact._containers pandas"),
    ],
)
def test_no_library_is_imported_that_the_user_has_not(x, imported):
    if "pandas" in x:
        pytest.importorskip("pandas")
    script = f"""
import sys, numpy, fastact as fa
x = {x}
fa.gelu(x), fa.softmax(x), fa.swiglu(x, x), fa.logsumexp(x)
watched = "dask fastact._containers jax ml_dtypes pandas scipy torch xarray".split()
print(*(name for name in watched if name in sys.modules))
"""
    assert run_python(script).stdout.strip() == imported
