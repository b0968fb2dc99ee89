"""The containers follow a signature alone, so they serve functions that they have never seen."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastact._binding.form import Form
from fastact._containers import run
from fastact._functions.vocabulary import (
    AXES,
    OUT,
    RESULT,
    WHERE,
    Argument,
    Extent,
    Result,
    Role,
    Signature,
)
from validation.samples import F64, normal

X, G = (normal((4, 6), seed=seed).astype(F64) for seed in (0, 1))
HIDDEN = X > 1
DATA, GRADIENT = Argument("a", Role.DATA), Argument("d", Role.GRADIENT)


class MadeUp:
    """A function whose plain calls are a formula in NumPy."""

    def __init__(self, formula, arguments, results, **more):
        signature = Signature("", arguments, 0, results, 0, refusal="it has no kernel", **more)
        self._form, self.formula = Form("made_up", signature), formula

    def __dask_tokenize__(self):
        return self.formula.__name__

    def _compute(self, form, arguments, outs):
        assert not any(map(np.ma.isMA, [*arguments.values(), *outs]))
        with np.errstate(all="ignore"):
            return self.formula(*outs, **arguments)

    def __call__(self, *outs, **arguments):
        return run(self, self._form, arguments, outs or (None,) * len(self._form.signature.results))


def summed_like(operand, terms):
    shape = (1,) * (terms.ndim - np.ndim(operand)) + np.shape(operand)
    return terms.sum(tuple(k for k, n in enumerate(shape) if n == 1)).reshape(np.shape(operand))


def pole(*outs, a, b, d):
    return [a + b, summed_like(a, d * b / (a - 1)), summed_like(b, d * a / (b - 1))]


def spread(*outs, a, d, w, axis, flag):
    rows = np.reshape(d, (-1, 1)) * a * (1 if w is None else w)
    return [rows, a.sum(axis) if flag else None, None if w is None else summed_like(w, rows)]


def doubled(out, a, where):
    return [np.multiply(a, 2, out=out, where=where)]


POLE = MadeUp(
    pole,
    (DATA, Argument("b", Role.DATA), GRADIENT),
    (Result("y"), Result("d_a", gradient_of="a"), Result("d_b", gradient_of="b")),
    together=True,
)
SPREAD = MadeUp(
    spread,
    (
        DATA,
        GRADIENT._replace(extent=Extent.ROW),
        Argument("w", Role.PARAMETER, None),
        AXES,
        Argument("flag", Role.FLAG, False),
    ),
    (
        Result("y"),
        Result("total", extent=Extent.ROW, when="flag"),
        Result("d_w", gradient_of="w", when="w"),
    ),
)


@pytest.fixture(params=["numpy.ma", "pandas", "xarray", "dask.array"])
def wrap(request):
    library = pytest.importorskip(request.param)
    return {
        "numpy.ma": lambda a, dims: library.asarray(a),
        "pandas": lambda a, dims: (library.Series, library.DataFrame)[a.ndim - 1](a),
        "xarray": lambda a, dims: library.DataArray(a, dims=list(dims)),
        "dask.array": lambda a, dims: library.from_array(a, 3),
    }[request.param]


def assert_alike(results, expected, given):
    assert type(results[0]) is type(given)
    for result, wanted in zip(results, expected, strict=True):
        assert np.shape(result) == np.shape(wanted)
        if wanted is None:
            assert result is None
        else:
            assert np.allclose(np.asarray(result), wanted)


def test_the_first_operand_need_not_be_the_largest(wrap):
    b = wrap(X, "rc")
    assert_alike(POLE(a=wrap(G[0], "c"), b=b, d=G), POLE(a=G[0], b=X, d=G), b)


def test_no_operand_need_have_the_whole_shape():
    da = pytest.importorskip("dask.array")
    a, b = X[0], G[:, :1]
    for wrap in (np.ma.asarray, lambda array: da.from_array(array, 3)):
        assert_alike(POLE(a=wrap(a), b=wrap(b), d=G), POLE(a=a, b=b, d=G), wrap(a))


@pytest.mark.parametrize("d", [G, 2.0], ids=["array", "number"])
def test_a_masked_entry_adds_nothing_whatever_the_slope_there(d):
    y, _, d_b = POLE(a=np.ma.MaskedArray(X, HIDDEN), b=G[0], d=d)
    assert_array_equal(y.mask, HIDDEN)
    assert_allclose(d_b, np.where(HIDDEN, 0, d * X / (G[0] - 1)).sum(0))
    _, d_a, _ = POLE(a=G[0], b=np.ma.MaskedArray(X, HIDDEN), d=d)
    assert_allclose(d_a, np.where(HIDDEN, 0, d * X / (G[0] - 1)).sum(0))
    a = np.where(HIDDEN, np.nan, X)
    _, d_a, d_b = POLE(a=a, b=G[0], d=np.ma.MaskedArray(d + 0 * X, HIDDEN))
    assert np.isfinite(d_b).all() and not d_a.data[HIDDEN].any()
    assert_array_equal(d_a.mask, HIDDEN)


@pytest.mark.parametrize("kept", [False, True])
@pytest.mark.parametrize(("w", "flag"), [(None, True), (G[0], False)], ids=["flag", "parameter"])
def test_a_gradient_for_each_row_and_optional_results(wrap, kept, w, flag):
    a, d, rest = wrap(X, "rc"), G[:, :1] if kept else G[:, 0], {"w": w, "axis": -1, "flag": flag}
    assert_alike(SPREAD(a=a, d=wrap(d, "rc"[: d.ndim]), **rest), SPREAD(a=X, d=d, **rest), a)


def test_an_elementwise_mask_leaves_out_and_its_mask_untouched():
    function, where = MadeUp(doubled, (DATA, WHERE, OUT), (RESULT,)), G > 0
    out = np.ma.MaskedArray(G.copy(), X < 0)
    assert function(out, a=np.ma.MaskedArray(X, HIDDEN), where=where)[0] is out
    assert_array_equal(out.mask, np.where(where, HIDDEN, X < 0))
    assert_array_equal(out.data, np.where(where & ~HIDDEN, 2 * X, G))
