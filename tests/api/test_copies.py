"""Pickles and copies treat a bound array as any object's attribute, and released pickles load."""

import copy
import inspect
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from probes import pickled

import fastact
from fastact._functions import DECLARATIONS
from validation.bounds import assert_same_bits
from validation.samples import normal

# tools/store_pickles.py writes these. They are never rewritten or removed.
STORED = sorted((Path(__file__).parent / "pickles").glob("*[0-9].pickle"))
STORED_FORMULAS = sorted((Path(__file__).parent / "pickles").glob("*-formulas.pickle"))
X, G = normal((2, 4)), normal((2, 4), seed=1)

each_stored = pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
each_deep_copy = pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])


def results(function):
    """What a function or a method gives for some arguments that suit it."""
    owner, method = function, "__call__"
    if hasattr(function, "__self__"):
        owner, method = function.__self__, function.__name__
    gated = isinstance(owner, fastact.GatedUnit)
    if not isinstance(owner, fastact.Activation) and "formula" in repr(owner) and not gated:
        y = owner(X, G)
        if method == "__call__":
            return y
        return np.concatenate([*function(y, a=X, b=G).values()], None)
    if method == "backward_with_params":
        dx, gradients = function(G, x=X)
        return np.concatenate([dx, *gradients.values()], None)
    if method != "backward":
        return function(X, G) if gated else function(X)
    if gated:
        return function(G, gate=X, up=G)
    if repr(owner).endswith("max"):
        return function(G, y=owner(X))
    return function(G[0, 0], x=X)


def assert_alike(got, expected, note):
    if isinstance(expected, tuple):
        activation, array = got
        assert activation.params["alpha"] is array, note
        got, expected = activation, expected[0]
    if got is not expected:
        assert got.__class__ is type(expected), note  # a stand-in has only this of its function
        assert repr(got) == repr(expected), note
        assert_same_bits(results(got), results(expected), note)


def stored_and_fresh(path, **names):
    """Each stored expression, what was pickled of it, and what it evaluates to."""
    fa = fastact.reference if "reference" in path.name else fastact
    for text, loaded in pickle.loads(path.read_bytes()).items():
        yield text, loaded, eval(text, {"fa": fa, "np": np, **names})


def modules_named(data):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(data)).load()
    return named


def test_each_releases_pickles_are_here():
    versions = [path.name.split("-")[1] for path in STORED + STORED_FORMULAS]
    assert (versions.count("0.1.0"), versions.count("0.2.0")) == (6, 12)


@pytest.mark.parametrize("path", STORED_FORMULAS, ids=lambda path: path.stem)
@pytest.mark.parametrize("duplicate", [lambda loaded: loaded, pickled], ids=["loaded", "again"])
def test_a_released_formula_loads(path, duplicate):
    """Its steps were simplified by that release's rules, which may change the last bits."""
    for text, loaded, fresh in stored_and_fresh(path, special=pytest.importorskip("scipy.special")):
        loaded = duplicate(loaded)
        assert (type(loaded), repr(loaded)) == (type(fresh), repr(fresh)), text
        assert (loaded.__doc__, str(inspect.signature(loaded))) == (
            fresh.__doc__,
            str(inspect.signature(fresh)),
        )
        np.testing.assert_allclose(results(loaded), results(fresh), 1e-5, 1e-6, err_msg=text)


@each_stored
def test_a_released_pickle_loads(path):
    for text, loaded, fresh in stored_and_fresh(path):
        assert_alike(loaded, fresh, text)


@each_stored
@each_deep_copy
def test_what_was_loaded_can_be_saved_and_copied(path, duplicate):
    for text, loaded, fresh in stored_and_fresh(path):
        assert_alike(duplicate(loaded), fresh, text)


@each_stored
@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_a_new_pickle_names_nothing_private(path, protocol):
    for text, loaded, fresh in stored_and_fresh(path):
        named = modules_named(pickle.dumps((loaded, fresh), protocol))
        assert not [name for name in named if name.startswith("fastact") and "._" in name], text


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_a_function_with_nothing_bound_is_its_own_copy(api, duplicate):
    for name in filter(str.islower, api.__all__):
        assert duplicate(getattr(api, name)) is getattr(api, name), name


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_a_method_with_nothing_bound_is_its_own_copy(api, duplicate):
    methods = [api.gelu.backward_with_params]  # it has nothing to learn, and only raises
    for name, declaration in DECLARATIONS.items():
        methods += [getattr(getattr(api, name), m) for m in declaration.methods if m != "__call__"]
    for method in methods:
        assert duplicate(method) == method
        assert b"V_" not in pickle.dumps(method, 0), method
        assert b"._" not in pickle.dumps(method, 0), method


def test_a_shallow_copy_of_a_method_shares_the_array(api):
    alpha = np.full(4, 0.25)
    assert copy.copy(api.get("prelu", alpha=alpha).grad).__self__.params["alpha"] is alpha


@each_deep_copy
def test_a_deep_copy_is_bound_to_the_copy_of_its_array(api, duplicate):
    alpha = np.full(4, 0.25)
    act = api.get("prelu", alpha=alpha)
    act2, grad2, other2, alpha2 = duplicate((act, act.grad, api.get("elu", alpha=alpha), alpha))
    assert act2.params["alpha"] is other2.params["alpha"] is alpha2
    alpha2 *= 2
    assert act2(-np.ones(4)).tolist() == [-0.5] * 4
    assert grad2(-np.ones(4)).tolist() == [0.5] * 4
    assert act(-np.ones(4)).tolist() == [-0.25] * 4


@each_deep_copy
@pytest.mark.parametrize("kind", [np.array, list])
def test_a_deep_copy_does_not_follow_the_original(api, duplicate, kind):
    alpha = kind([0.25, 0.5])
    act2 = duplicate(api.get("prelu", alpha=alpha))
    alpha[0] = 9
    assert act2([-1, -1]).tolist() == [-0.25, -0.5]


def test_a_shallow_copy_shares_the_array(api):
    alpha = np.full(4, 0.25)
    assert copy.copy(api.get("prelu", alpha=alpha)).params["alpha"] is alpha


def test_a_cloned_estimator_has_its_own_array(api):
    sklearn = pytest.importorskip("sklearn")
    preprocessing = pytest.importorskip("sklearn.preprocessing")
    alpha = np.full(4, 0.25)
    clone = sklearn.clone(preprocessing.FunctionTransformer(api.get("prelu", alpha=alpha)))
    alpha[:] = 9
    assert_same_bits(clone.fit_transform(X), api.prelu(X, 0.25))


def test_accepts_y_follows_a_bound_array(api):
    slopes = np.full(4, 0.25)
    act = api.get("leaky_relu", negative_slope=slopes)
    slopes[0] = -1
    assert not act.accepts_y
    assert not pickled(act).accepts_y
