"""Gated units: the bound of the gate's activation, plus 2 ULP."""

import numpy as np
import pytest
from marks import each_gated_unit, each_precision
from numpy.testing import assert_array_equal

from fastact._functions.gated import GATES
from validation import bounds
from validation.bounds import assert_same_bits
from validation.samples import factors, normal


def operands(gate_name, dtype):
    """Gates of every size with their bounds, g and up."""
    gate, bound = bounds.on_samples(gate_name, dtype, {})
    g, up = (factors(len(gate), dtype, (-20, 20), seed) for seed in (1, 2))
    return gate, bound, g, up


@each_precision
@each_gated_unit
def test_value(fa, unit, dtype):
    gate, bound = bounds.on_samples(GATES[unit], dtype, {})
    up = factors(len(gate), dtype, (-20, 20))
    bound["value"].times(up).check(getattr(fa, unit)(gate, up), at=gate)


@each_precision
@each_gated_unit
def test_backward(fa, unit, dtype):
    gate, bound, g, up = operands(GATES[unit], dtype)
    d_gate, d_up = getattr(fa, unit).backward(g, gate=gate, up=up)
    bound["grad"].times(g, up).check(d_gate, at=gate)
    bound["value"].times(g).check(d_up, at=gate)


@each_precision
def test_glu(fa, dtype):
    gate, bound, g, up = operands("sigmoid", dtype)
    x = np.concatenate([up, gate])
    bound["value"].times(up).check(fa.glu(x), at=gate)
    d_up, d_gate = np.split(fa.glu.backward(g, x=x), 2)
    bound["grad"].times(g, up).check(d_gate, at=gate)
    bound["value"].times(g).check(d_up, at=gate)


@pytest.mark.parametrize("axis", [0, 1, -2])
def test_glu_along_another_axis(fa, axis):
    x = normal((4, 6, 10))
    y, last = fa.glu(x, axis), np.moveaxis(x, axis, -1)
    assert_same_bits(np.moveaxis(y, axis, -1), fa.glu(last))
    dx = fa.glu.backward(y, x=x, axis=axis)
    assert_same_bits(np.moveaxis(dx, axis, -1), fa.glu.backward(fa.glu(last), x=last))


@each_precision
@each_gated_unit
def test_special_values(fa, unit, dtype):
    unit = getattr(fa, unit)
    gate = np.array([-np.inf, np.inf, np.nan, 50], dtype)
    up = np.array([2, -2, 2, np.nan], dtype)
    assert_array_equal(unit(gate, up), [0, -np.inf, np.nan, np.nan])
    d_gate, d_up = unit.backward(3, gate=gate, up=up)
    assert_array_equal(d_gate, [0, -6, np.nan, np.nan])
    assert_array_equal(d_up, [0, np.inf, np.nan, 150])


def test_backward_broadcasts_g_and_returns_its_out(api):
    g, gate, up = normal(9), normal((4, 9), seed=1), normal((4, 9), seed=2)
    expected = api.swiglu.backward(np.tile(g, (4, 1)), gate=gate, up=up)
    d_gate, d_up = api.swiglu.backward(g, gate=gate, up=up, out=(gate, up))
    assert d_gate is gate
    assert d_up is up
    assert_same_bits((d_gate, d_up), expected)
