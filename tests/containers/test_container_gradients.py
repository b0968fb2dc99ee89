"""A gradient that is not summed comes back as a result does. A sum follows its own operand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastact as fa
from validation.samples import normal

A, B, G = (normal((4, 6), seed=seed) for seed in range(3))
HIDDEN = (A > 1) | (np.arange(6) == 2)
UNIT = fa.fuse(lambda gate, up: fa.silu(gate) * up)


class Tagged(np.ndarray):
    pass


def masked(values, mask=HIDDEN):
    return np.ma.MaskedArray(values.copy(), mask.copy())


def library(name):
    return pytest.importorskip(name)


def column(values):
    return library("pandas").Series(values.ravel(), dtype="Float32").mask(HIDDEN.ravel())


CONTAINERS = {
    "masked": masked,
    "subclass": lambda a: a.view(Tagged),
    "frame": lambda a: library("pandas").DataFrame(a, list("pqrs"), list("abcdef")),
    "nullable": column,
    "extension": lambda a: column(a).array,
    "xarray": lambda a: library("xarray").DataArray(a, {"r": list("pqrs"), "run": 1}, ("r", "c")),
    "polars": lambda a: library("polars").Series(a.ravel()).scatter(np.flatnonzero(HIDDEN), None),
    "astropy": lambda a: library("astropy.utils.masked").Masked(a, HIDDEN),
    "dask": lambda a: library("dask.array").from_array(masked(a), (1, 4), asarray=False),
}


def assert_alike(found, wanted):
    assert type(found) is type(wanted)
    if hasattr(found, "dask"):
        assert type(found._meta) is type(wanted._meta)
        found, wanted = found.compute(), wanted.compute()
    assert found.shape == wanted.shape
    assert list(map(list, getattr(found, "axes", []))) == list(
        map(list, getattr(wanted, "axes", []))
    )
    assert list(getattr(found, "coords", [])) == list(getattr(wanted, "coords", []))
    shown = [np.where(np.ma.getmask(a), np.nan, np.asarray(a)) for a in (found, wanted)]
    assert_allclose(*shown, rtol=1e-5)


@pytest.mark.parametrize("carrier", ["g", "gate", "up"])
@pytest.mark.parametrize("contain", CONTAINERS.values(), ids=CONTAINERS)
def test_any_operand_gives_every_gradient_its_container(contain, carrier):
    operands = {"g": G, "gate": A, "up": B}
    contained = contain(operands[carrier])
    operands = {name: a.reshape(contained.shape) for name, a in operands.items()}
    operands[carrier] = contained
    g = operands.pop("g")
    found = UNIT.backward(g, **operands).values()
    for gradient, wanted in zip(found, fa.swiglu.backward(g, **operands), strict=True):
        assert_alike(gradient, wanted)
    dx, gradients = fa.prelu.backward_with_params(g, x=operands["gate"], alpha=operands["up"])
    assert_alike(gradients["alpha"] * 0, dx * 0)


def test_the_masks_of_all_operands_combine(pd):
    other = np.roll(HIDDEN, 1)
    for gradient in UNIT.backward(masked(G), gate=masked(A, other), up=B).values():
        assert_array_equal(gradient.mask, HIDDEN | other)
    gradients = UNIT.backward(column(G), gate=pd.Series(A.ravel()), up=B.ravel())
    assert_array_equal(gradients["gate"].isna(), HIDDEN.ravel())


def test_a_polars_input_keeps_its_name_and_takes_the_nulls():
    up = library("polars").Series("up", B.ravel())
    gradient = UNIT.backward(CONTAINERS["polars"](G), gate=A.ravel(), up=up)["up"]
    assert gradient.name == "up"
    assert_array_equal(gradient.is_null(), HIDDEN.ravel())


def test_a_masked_out_takes_the_mask_unless_it_is_a_sum():
    out = {"gate": masked(B, ~HIDDEN), "up": masked(B[0], HIDDEN[0])}
    UNIT.backward(masked(G), gate=A, up=B[0], out=out)
    wanted = UNIT.backward(masked(G).filled(0), gate=A, up=B[0])
    assert_array_equal(out["gate"].mask, HIDDEN)
    assert_array_equal(out["gate"].data, np.where(HIDDEN, B, wanted["gate"]))
    assert out["up"].tolist() == wanted["up"].tolist()


@pytest.mark.parametrize("name", ["masked", "dask"])
@pytest.mark.parametrize("up", [B[:1], masked(B[:1], B[:1] > 1)], ids=["plain", "masked"])
def test_a_sum_has_only_its_own_mask(name, up):
    g = CONTAINERS[name](G)
    for sum_for in (
        lambda g: UNIT.backward(g, gate=A, up=up)["up"],
        lambda g: fa.prelu.backward_with_params(g, x=A, alpha=up)[1]["alpha"],
    ):
        found = sum_for(g).compute() if name == "dask" else sum_for(g)
        assert type(found) is type(up)
        assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(up))
        assert_allclose(found, sum_for(masked(G).filled(0)), rtol=1e-5)


def test_a_labelled_input_keeps_its_order_and_gains_coordinates(xr):
    cube = CONTAINERS["xarray"]
    up = cube(B).drop_vars("run")[::-1].T.rename("up")
    gradient = UNIT.backward(cube(G), gate=cube(A), up=up)["up"]
    wanted = cube(UNIT.backward(G, gate=A, up=B)["up"])[::-1].T.rename("up")
    xr.testing.assert_identical(gradient, wanted)
