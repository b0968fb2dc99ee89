"""fastact.plot draws the right curves, in a frame that shows them."""

import sys

import numpy as np
import pytest
from formulas import snake
from isolation import run_python
from numpy.testing import assert_allclose, assert_array_equal

import fastact as fa
from fastact.plot import plot


def breaks(axes):
    x = axes.lines[0].get_xdata()
    return x[np.flatnonzero(np.isnan(x)) + 1]


def test_each_activation_has_its_value_and_derivative(pyplot):
    figure = plot(*fa.ACTIVATIONS)
    assert isinstance(figure, pyplot.Figure)
    values, slopes = figure.axes
    for name, value, slope in zip(fa.ACTIVATIONS, values.lines, slopes.lines, strict=True):
        activation = fa.get(name)
        assert_array_equal(value.get_ydata(), activation(value.get_xdata()))
        assert_array_equal(slope.get_ydata(), activation.grad(slope.get_xdata()))
        assert value.get_color() == slope.get_color()
    looks = {(line.get_color(), line.get_linestyle()) for line in values.lines}
    assert len(looks) == len(fa.ACTIVATIONS)


@pytest.mark.parametrize("names", ["relu elu", "elu relu", "relu elu celu identity prelu linear"])
def test_curves_that_coincide_all_show(pyplot, names):
    from matplotlib.colors import to_rgb

    figure = plot(*names.split(), xlim=(-4, 4))
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())[..., :3] / 255
    for axes in figure.axes:
        left, right = (int(axes.transData.transform((x, 0))[0]) for x in (0.5, 4))
        for line in axes.lines:  # all are the same line here
            own = abs(pixels[:, left:right] - to_rgb(line.get_color())).max(axis=-1) < 0.02
            assert own.sum() >= 20, line.get_label()


def test_a_formula_is_drawn_and_named(pyplot):
    values, slopes = plot(snake, fa.get(snake, alpha=2)).axes
    assert [line.get_label() for line in values.lines] == ["snake", "snake(alpha=2)"]
    assert values.get_xlim() == (-4, 4)
    x = slopes.lines[1].get_xdata()
    assert_allclose(slopes.lines[1].get_ydata(), 1 + np.sin(4 * x), atol=1e-14)


def test_a_formula_borrows_nothing_from_a_built_in_of_its_name(pyplot):
    @fa.activation
    def logit(x, shift):
        return x + shift

    values, _ = plot(fa.get(logit, shift=1)).axes
    assert (values.lines[0].get_label(), values.get_xlim()) == ("logit(shift=1)", (-4, 4))
    with pytest.raises(ValueError, match="shift has no default"):
        plot(logit)


def test_bound_parameters_are_drawn_and_named(pyplot):
    figure = plot(fa.get("leaky_relu", negative_slope=0.5), "QuickGELU", fa.elu)
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["leaky_relu(negative_slope=0.5)", "swish(beta=1.702)", "elu"]
    assert figure.axes[0].lines[0].get_xydata()[0].tolist() == [-4, -2]


@pytest.mark.parametrize(
    ("activation", "in_value", "in_slope"),
    [
        (fa.step, [0], []),
        (fa.relu, [], [0]),
        (fa.relu6, [], [0, 6]),
        (fa.sine_relu, [0], [0]),
        (fa.hard_swish, [], [-3, 3]),
        (fa.get("hard_shrink", lambd=7), [-7, 7], [-7, 7]),
        (fa.get("threshold", threshold=-10, value=3), [-10], [-10]),
        (fa.get("hard_tanh", min_val=-np.inf, max_val=9), [], [9]),
        (fa.get("softplus", beta=1000), [], []),  # steep is not a jump
        (fa.elu, [], []),
        (fa.logit, [], []),
        (fa.log1mexp, [], []),
    ],
    ids=repr,
)
def test_lines_break_at_jumps_and_nowhere_else(pyplot, activation, in_value, in_slope):
    values, slopes = plot(activation).axes
    assert_allclose(breaks(values), in_value, atol=1e-9)
    assert_allclose(breaks(slopes), in_slope, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "xlim"), [("logit", (0, 1)), ("log1mexp", (0, 4)), ("exponential", (-4, 2))]
)
def test_steep_curves_do_not_flatten_the_rest(pyplot, name, xlim):
    alone, together = plot(name), plot(name, "relu6")
    assert alone.axes[0].get_xlim() == xlim
    for figure in (alone, together):
        figure.canvas.draw()
        assert all(2 < np.ptp(axes.get_ylim()) < 25 for axes in figure.axes)


def test_a_given_xlim_is_shown_whole(pyplot):
    values = plot("exponential", xlim=(3, 5)).axes[0]
    assert values.get_xlim() == (3, 5)
    assert values.get_ylim()[1] > np.exp(5)


@pytest.mark.parametrize(
    ("arguments", "xlim", "error", "message"),
    [
        ((), None, TypeError, "at least one"),
        (("gleu",), None, ValueError, "gelu"),
        ((fa.softmax,), None, TypeError, "elementwise"),
        ((["gelu"],), None, TypeError, "elementwise"),
        ((fa.get("prelu", alpha=np.ones(3)),), None, ValueError, "alpha is an array"),
        (("gelu",), (1, 1), ValueError, "xlim"),
        (("gelu",), (0, np.inf), ValueError, "xlim"),
    ],
)
def test_bad_arguments(arguments, xlim, error, message):
    with pytest.raises(error, match=message):
        plot(*arguments, xlim=xlim)


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[plot\]"'):
        plot("gelu")


def test_importing_does_not_load_matplotlib():
    code = "import sys, fastact.plot, fastact.__main__; assert 'matplotlib' not in sys.modules"
    run_python(code)
