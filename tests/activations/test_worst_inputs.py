"""Each activation's header tells the truth: its identity, its bound and its worst inputs."""

import numpy as np
from marks import each_activation, each_precision

import fastact
from fastact._functions.activations import DESCRIPTIONS
from validation import bounds, headers


@each_precision
@each_activation
def test_worst_inputs(isa, name, dtype):
    record = headers.record(name)
    assert record, f"run python -m tools.sweep --write {name}"
    worst = [record.worst[form, dtype.name] for form in headers.FORMS]
    # A function that is exact everywhere has no worst input, so 1 stands in.
    x = np.array([float(at or 1) for each in worst for at in (each.at, each.share_at)], dtype)
    bound = bounds.elementwise(name, x, {})
    bound["value"].check(fastact.get(name)(x), at=x)
    bound["grad"].check(fastact.get(name).grad(x), at=x)


@each_activation
def test_the_identity_is_the_declared_one(name):
    assert headers.promise(name).identity == DESCRIPTIONS[name].formula


@each_activation
def test_no_header_allows_more_than_the_manual(name):
    value, slope = headers.promise(name).limits.values()
    assert value.ulps <= 4 and value.sensitivities <= 1
    assert slope.ulps <= 8 and slope.sensitivities <= 1 + value.sensitivities
