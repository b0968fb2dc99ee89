"""Formulas as methods, with flags, and with values from outside."""

import copy
import functools
import gc
import math
import pickle
import sys
import types
import weakref
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from isolation import run_python
from numpy.testing import assert_allclose, assert_array_equal
from probes import pickled

import fastact as fa
from fastact._formula import traced

X = np.array([-1.0, 2.0])


@pytest.fixture
def plans(monkeypatch):
    """Gains an entry whenever a formula is planned."""
    made, plan = [], traced.prepared
    monkeypatch.setattr(traced, "prepared", lambda *given: made.append(given) or plan(*given))
    return made


# ---- Methods ----


class Leaky:
    def __init__(self, alpha=0.2):
        self.alpha = alpha

    @fa.activation
    def __call__(self, x, derivative=False):
        alpha = self.alpha
        return np.where(x >= 0, 1, alpha) if derivative else np.where(x >= 0, x, alpha * x)

    @fa.activation
    def leaky(self, z, slope=0.1):
        return np.where(z > 0, z, slope * z)

    @fa.fuse
    def mix(this, a, b):
        return this.alpha * a + b

    @staticmethod
    @fa.activation
    def static(z, scale=2):
        return scale * z

    @fa.activation
    def in_a_namespace(z, scale=2):
        return scale * z

    @staticmethod
    @fa.fuse
    def axpy(a, x, y):
        return a * x + y

    renamed = fa.activation(leaky.undecorated)
    factor = 3

    @fa.activation
    @classmethod
    def of_the_class(cls, x):
        return cls.factor * x

    @classmethod
    @fa.fuse
    def also_of_the_class(cls, x):
        return cls.factor * x

    attribute = fa.activation(lambda x, scale=2: scale * x)


def test_a_method():
    layer, other = Leaky(), Leaky(0.5)
    assert (layer(X).tolist(), other(X).tolist()) == ([-0.2, 2], [-0.5, 2])
    assert layer(X, derivative=True).tolist() == layer.__call__.grad(X).tolist() == [0.2, 1]
    assert layer.leaky(X, 0.2).tolist() == layer.leaky(z=X, slope=0.2).tolist() == [-0.2, 2]
    assert Leaky.leaky(layer, X).tolist() == [-0.1, 2]
    assert other.__call__.backward(X, x=X).tolist() == [-0.5, 2]
    assert layer.leaky.backward_with_params(1.0, x=X)[1] == {"slope": -1}
    assert other.mix(X, 1).tolist() == [0.5, 2]
    assert other.mix.backward(1.0, a=X, b=1)["a"].tolist() == [0.5, 0.5]


def test_other_kinds_of_method():
    for owner in Leaky, Leaky():
        assert_array_equal([owner.static(X), owner.attribute(X)], [2 * X] * 2)
        assert_array_equal([owner.of_the_class(X), owner.also_of_the_class(X)], [3 * X] * 2)
        assert_array_equal(owner.attribute(X, 3), 3 * X)
        assert_array_equal(owner.in_a_namespace(X, 4), 4 * X)
        assert_array_equal(owner.axpy(a=X, x=2, y=X), 3 * X)
    assert_array_equal(pickled(Leaky().renamed).grad(X), [0.1, 1])
    assert_array_equal(fa.activation(Leaky()).grad(X), [0.2, 1])
    assert_array_equal(type("Late", (), {"f": fa.fuse(lambda me, x, k=1: k * x)})().f(X, 3), 3 * X)


def test_a_bound_method_is_an_activation():
    layer = Leaky(0.5)
    assert isinstance(layer.leaky, fa.Activation) and layer.leaky.__self__ is layer
    assert fa.get(layer.leaky, slope=0.3).grad(X).tolist() == [0.3, 1]
    assert fa.get_gated(layer.__call__)(X, X).tolist() == [0.5, 4]
    assert fa.activation(lambda x: 2 * layer(x) + layer.__call__.grad(x))(X).tolist() == [-0.5, 5]


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
def test_a_bound_method_is_copied_with_its_object(duplicate):
    layer = Leaky(0.5)
    twin, call, grad, slope = duplicate(
        (layer, layer.__call__, layer.__call__.grad, fa.get(layer.__call__, derivative=True))
    )
    twin.alpha = 0.25
    assert [call(X)[0], grad(X)[0], slope(X)[0], layer(X)[0]] == [-0.25, 0.25, 0.25, -0.5]


def test_a_formula_of_a_bound_method_is_copied_with_its_object():
    class Layer:
        def __init__(self):
            self.k, self.f = 2, fa.activation(self.forward)

        def forward(self, x):
            return self.k * x

    twin = copy.deepcopy(Layer())
    twin.k = 5
    assert_array_equal(twin.f(X), 5 * X)


def test_a_property_is_read_once_for_each_call():
    class Counting(Leaky):
        reads = 0

        def __init__(self):
            pass

        @property
        def alpha(self):
            self.reads += 1
            return self.reads

    Leaky()(X)
    layer = Counting()
    assert [layer(X)[0] for _ in range(3)] == [-1, -2, -3]


# ---- Flags ----


@functools.cache
def inverse(a):
    return 1 / a


def flagged(x, double=False, mode="plain", bias=None, times=1, shape=(), f=np.tanh):
    y = x * 2 if double is True else x
    y = {"plain": y, "squashed": f(y)}[mode]
    for _ in range(times):
        y = y + (1 if bias is None else bias)
    return y * math.prod(shape)


@pytest.mark.parametrize("decorator", ["activation", "fuse"])
def test_flags_reach_the_function_as_they_are(api, decorator):
    decorated = getattr(api, decorator)(flagged)
    for _ in range(2):
        for keywords in (
            {},
            *({"double": each} for each in (True, 1, np.True_)),
            {"mode": "squashed"},
            {"mode": "squashed", "f": np.sin},
            {"bias": X},
            *({"bias": 0.5, "times": each} for each in (3, 2, np.int64(4))),
            *({"shape": each} for each in ((2, 3, 4), [2, 5, 1])),
        ):
            x = X.astype(np.float32)
            assert_allclose(decorated(x, **keywords), flagged(x, **keywords), 1e-6)
    assert decorated(x, times=np.int64(2), shape=(2, 3, 4)).dtype == np.float32


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: x if isinstance(x, np.ndarray) and isinstance(a, float) else -x,
        lambda x, a: x * a if a > 0 else x - a,
        lambda x, a: x * max(a, 0.25) + (a > 0) + (a > -5),
        lambda x, a: x / math.sqrt(abs(a)) + a // 1,
        lambda x, a: x if type(a) is float else -x,
        lambda x, a: x if np.isscalar(a) and not np.ndim(a) else -x,
        lambda x, a: sum([x] * int(abs(a) + 1)) * len(f"{a}"),
        lambda x, a: x * math.copysign(1, a * 0),
        lambda x, a: x if isinstance(a, Iterable) or hasattr(a, "__len__") else a * x,
        lambda x, a: x * inverse(a),
    ],
)
def test_a_number_that_python_uses(api, function):
    decorated = api.activation(function)
    for a in (0.5, -1.5, 2, 0.5, 2.0, np.float64(3)):
        dx = decorated.backward_with_params(1.0, x=X, a=a)[0]
        assert_array_equal(decorated(X, a), function(X, a))
        assert_allclose(dx, function(X + 1, a) - function(X, a))


def test_python_statements_see_what_they_would(api):
    def guarded(x, a):
        try:
            return x * (1 / a)
        except ZeroDivisionError:
            return x

    def matching(x, a):
        match a:
            case [low, high]:
                return np.clip(x, low, high)
        return x

    def is_text(value):
        return type(value) is str

    assert_array_equal(api.activation(guarded)(X, 0.0), X)
    assert_array_equal(api.activation(matching)(X, (0, 1)), [0, 1])
    assert_array_equal(api.activation(lambda x: x * is_text("a"))(X), X)
    assert api.fuse(lambda a, b: a * b)(True, False) == 0


def test_a_wrapper(api):
    def scaled(x, *, k=1.0):
        return k * x

    def injecting(*arguments, **keywords):
        keywords.setdefault("k", 4)
        return scaled(*arguments, **keywords)

    wraps = functools.wraps(scaled)
    assert_array_equal(api.activation(np.errstate(all="ignore")(scaled))(X, k=2), 2 * X)
    assert_array_equal(api.activation(wraps(lambda x, k=5: scaled(x, k=k)))(X), 5 * X)
    with pytest.raises(TypeError, match="name each"):
        api.activation(wraps(injecting))


def test_what_has_a_gradient(api):
    def function(x, a, n, d, flag=True):
        return sum(a * x if a > 0 else x for _ in range(n)) / math.sqrt(d)

    gradients = api.activation(function).backward_with_params(1.0, x=X, a=0.5, n=2, d=4.0)[1]
    assert gradients == {"a": 1}
    fused = api.fuse(function)
    assert list(fused.backward(1.0, x=X, a=0.5, n=2, d=4.0)) == ["x", "a"]
    with pytest.raises(ValueError, match="has no gradient"):
        fused.backward(1.0, x=X, a=0.5, n=2, d=4.0, wrt="d")
    assert api.activation(lambda x, on=True: x).backward_with_params(1.0, x=X)[1] == {}


def test_a_flag_chooses_the_results(api):
    both = api.fuse(lambda x, pair=False: (x, -x) if pair else x)
    assert_array_equal(both(X, True), [X, -X])
    assert_array_equal(both.backward((None, X), x=X, pair=True)["x"], -X)
    assert_array_equal(both.backward(X, x=X)["x"], X)


def test_a_question_that_no_symbol_can_answer_is_refused():
    def helper(v):
        return v if type(v) == np.ndarray else 0  # noqa: E721

    def careful(x):
        try:
            return x / x[0]
        except TypeError:
            return x

    for function in lambda x: x if type(x) is np.ndarray else 0, lambda x: helper(x):
        with pytest.raises(TypeError, match="use isinstance"):
            fa.activation(function)(X)
    with pytest.raises(TypeError, match="indexing"):
        fa.activation(careful)(X)


# ---- Outside values ----

FACTOR = 2


def times_factor(x):
    return FACTOR * x


def test_an_outside_value_is_read_at_each_call(api, monkeypatch, plans):
    factor, table, cell = 2, {"k": [2]}, np.array(2.0)
    settings, layer = types.SimpleNamespace(k=2), Leaky(2)
    inner = api.activation(lambda x: factor * x)
    functions = [
        api.activation(each)
        for each in (
            lambda x: factor * x,
            lambda x: table["k"][0] * x,
            lambda x: table.get("k")[-1] * x,
            lambda x: settings.k * x,
            lambda x: cell * x,
            lambda x: times_factor(x),
            lambda x: inner(x),
            lambda x: inner.grad(x) * x,
            lambda x: -layer(-x),
            functools.partial(lambda x, of: of.k * x, of=settings),
        )
    ]
    for value in (2, 3, 0.5, 1, 0, -0.0, *np.linspace(3, 4, 80)):
        factor = table["k"][0] = settings.k = cell[()] = layer.alpha = value
        monkeypatch.setattr(sys.modules[__name__], "FACTOR", value)
        assert_array_equal([f([1.0])[0] for f in functions], value)
        assert_array_equal([f.grad([1.0])[0] for f in functions], value)
    assert len(plans) == (2 * len(functions) if api is fa else 0)


def test_a_name_may_be_defined_or_replaced_later(api):
    outer = api.activation(lambda x: helper(x))

    def helper(x, k=2):
        return k * x

    assert outer(1.0) == 2
    helper.__defaults__ = (3,)
    assert outer(1.0) == 3
    helper = np.negative
    assert outer(1.0) == -1


def test_attributes_of_functions_are_followed(api):
    scaled = functools.partial(lambda x, k: k * x, k=1)

    @api.activation
    def own(x):
        return own.beta * scaled(x)

    for own.beta, scaled.keywords["k"] in (2, 1), (3, 1), (3, 2):
        assert own(1.0) == own.beta * scaled.keywords["k"]


def test_a_closed_function_is_not_run_again():
    runs = []

    def count(frame, event, _):
        runs.extend([frame] if event == "call" and frame.f_code.co_filename == __file__ else [])

    class Scale:
        k = 2

        @fa.activation
        def __call__(self, x):
            return self.k * x

    decorated, layer = fa.activation(times_factor), Scale()
    decorated(X), layer(X)
    sys.setprofile(count)
    try:
        decorated(X), layer(X)
    finally:
        sys.setprofile(None)
    assert not runs


def test_an_outside_array_is_an_operand_without_a_gradient(api, contain):
    weights = np.array([2.0, 3])
    scaled = api.activation(lambda x, a=1.0: a * weights * x)
    weights += 1
    assert scaled(X.astype(np.float32)).dtype == np.float32
    assert_array_equal(scaled(contain(X)), [-3, 8])
    dx, gradients = scaled.backward_with_params(1.0, x=X)
    assert (dx.tolist(), gradients) == ([3, 4], {"a": 5})
    column = np.array([[1.0], [2]])
    fused = api.fuse(lambda x: column * x)
    assert_array_equal(fused(np.ma.array(X)), column * X)
    assert fused.backward(1.0, x=X)["x"].tolist() == [3, 3]
    with pytest.raises(ValueError, match=r"outside array 1 has shape \(2, 1\)"):
        api.activation(lambda x: column * x)(X)


def test_an_outside_array_counts_as_it_was_when_it_was_used(api):
    buffer, mask = np.ones(2), np.array([True, False])

    def function(x):
        y = sum(x * buffer for _ in range(20))
        buffer[:] += 1
        return np.where(~mask + mask, y + buffer, 0)

    decorated = api.activation(function)
    assert [decorated(X).tolist() for _ in range(2)] == [[-18, 42], [-37, 83]]


def test_too_many_outside_arrays():
    rows = np.arange(26.0).reshape(13, 2)
    assert_array_equal(fa.fuse(lambda x: sum(x * a for a in rows[:12]))(X), X * rows[:12].sum(0))
    with pytest.raises(ValueError, match="at most 12 arrays"):
        fa.fuse(lambda x: sum(x * a for a in rows))(X)


def test_a_side_effect_happens_once_for_each_call(api, contain):
    rng, state = np.random.default_rng(0), types.SimpleNamespace(t=0)

    @api.activation
    def noisy(x):
        state.t += 1
        return x * state.t + rng.standard_normal()

    results = [noisy(contain(np.ones(2))) for _ in range(3)]
    assert state.t == 3
    expected = np.arange(1, 4) + np.random.default_rng(0).standard_normal(3)
    assert_array_equal([np.asarray(each)[0] for each in results], expected)


def test_a_traced_value_cannot_be_stored(api):
    kept, total = [], np.zeros(2)

    def accumulating(x):
        return total.__iadd__(x)

    def with_a_cycle(x):
        def again(n):
            return x if n == 0 else again(n - 1)

        return again(2)

    for function in lambda x: kept.append(x * 2) or x, accumulating:
        with pytest.raises(TypeError, match="cannot store a value outside"):
            api.activation(function)(X)
    with pytest.raises(TypeError, match="another trace"):
        api.activation(lambda x: x + kept[0])(X)
    with pytest.raises(TypeError, match="cannot store a value outside"):
        api.activation(lambda x, cache: cache.append(x) or x)(X, [])
    assert not total.any()
    assert_array_equal(api.activation(with_a_cycle)(X), X)


def test_a_formula_inside_another_reads_its_values(api):
    @api.fuse
    def outer(x, a):
        return api.activation(lambda v: a * v * v).grad(x)

    assert_array_equal(outer(X, X), 2 * X * X)
    assert_array_equal(outer.backward(1.0, x=X, a=3 * X)["a"], 2 * X)


# ---- The caches ----


def test_nothing_of_the_users_is_kept_alive(contain):
    class Settings:
        k = 2

    fused = fa.fuse(lambda x, of: of.k * x)
    layers, settings, x = [Leaky(), Leaky(np.ones(2))], Settings(), X.copy()
    for layer in layers:
        layer(contain(x)), layer.leaky.backward(x, x=x), layer.mix.backward(x, a=x, b=x)
    fused(x, settings)
    watched = [weakref.ref(each) for each in (*layers, layer.alpha, settings, x)]
    del layers, layer, settings, x
    gc.collect()
    assert [each() for each in watched] == [None] * 5


def test_recordings_are_bounded_and_safe_under_threads():
    @fa.activation
    def repeated(x, n):
        return sum(x for _ in range(n))

    def work(n):
        return repeated(X, n % 150 + 1)[1] + Leaky(n)(X)[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(450))) == [2 * (n % 150 + 1) - n for n in range(450)]
    assert len(repeated._definition.recordings) <= 64 + 4


# ---- Pickles ----


def test_a_lambda_goes_as_its_steps_with_what_it_read(api):
    scale, table = 2, {"shift": 1}
    stored = pickle.dumps(api.fuse(lambda x, m: scale * x * (m + m) + table["shift"]))
    scale = 3
    assert b"fastact._" not in stored and b"format" in stored
    loaded = pickle.loads(stored)
    assert (loaded(X, X > 0).tolist(), loaded(X, 1).tolist()) == ([1, 5], [-3, 9])


def test_a_lambda_that_only_reads_goes_as_its_steps(api):
    coefficients, cell = [1, 2], np.array(3.0)
    for function in (
        lambda x: sum(c * x for c in coefficients) * cell + X,
        lambda x: fa.get("gelu")(x),
    ):
        assert_allclose(pickled(api.activation(function))(X), function(X))


def test_a_function_with_a_flag_pickles_as_the_plain_one_would(monkeypatch):
    def twice(x, double=False):
        return 2 * x if double else x

    with pytest.raises((pickle.PicklingError, AttributeError), match="local"):
        pickle.dumps(fa.activation(twice))
    twice.__module__, twice.__qualname__ = "__main__", "twice"
    decorated = fa.activation(twice)
    monkeypatch.setattr(sys.modules["__main__"], "twice", decorated, raising=False)
    assert pickled(decorated) is decorated
    assert pickled(fa.activation(flagged))(X, True).tolist() == [-1, 5]


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="format 4; upgrade"):
        fa.restore_formula({"format": 4})


SCRIPT = """
import dask.array as da, numpy as np, fastact as fa
from cluster import local_client

weights = np.arange(10.0)

@fa.activation
def flagged(x, double=False):
    return weights * (2 * x if double else x)

class Layer:
    alpha = 0.5

    @fa.activation
    def __call__(self, x):
        return fa.leaky_relu(flagged(x, True), self.alpha)

x, layer = np.linspace(-3, 3, 40).reshape(4, 10), Layer()
lazy = da.from_array(x, (2, 5))
with local_client({folder!r}) as client:
    for call in (fa.get(flagged, double=True), layer, layer.__call__.grad):
        np.testing.assert_array_equal(call(lazy).compute(), call(x))
        np.testing.assert_array_equal(client.submit(call, x).result(), call(x))
    print("same")
"""


def test_flags_and_methods_reach_a_clusters_workers(tmp_path):
    pytest.importorskip("distributed")
    assert run_python(SCRIPT.format(folder=str(tmp_path))).stdout == "same\n"
