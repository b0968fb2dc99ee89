"""What is stated of each activation is true: its identity, its bound and its worst inputs."""

import numpy as np
import pytest
from marks import each_activation, each_precision
from pages import ROOT, read

import fastact
from fastact._functions.activations import DESCRIPTIONS
from validation import bounds, promises, records


@each_precision
@each_activation
def test_worst_inputs(isa, name, dtype):
    record = records.record(name)
    assert record, f"run python -m validation.sweep --write {name}"
    worst = [record.worst[form, dtype.name] for form in promises.FORMS]
    # A function that is exact everywhere has no worst input, so 1 stands in.
    x = np.array([float(at or 1) for each in worst for at in (each.at, each.share_at)], dtype)
    bound = bounds.elementwise(name, x, {})
    bound["value"].check(fastact.get(name)(x), at=x)
    bound["grad"].check(fastact.get(name).grad(x), at=x)


@pytest.mark.skipif(not (ROOT / "csrc").is_dir(), reason="needs the checkout")
@each_activation
def test_the_identity_is_the_declared_one(name):
    header = read(ROOT / "csrc" / "activations" / f"{name}.h").replace("\n * ", " ")
    assert f"Identity: {DESCRIPTIONS[name].formula} */" in " ".join(header.split())


def test_no_promise_is_for_a_misspelt_name():
    assert promises.EXCEPTIONS.keys() <= DESCRIPTIONS.keys()


@each_activation
def test_no_promise_allows_more_than_the_manual(name):
    value, slope = promises.promise(name).limits.values()
    assert value.ulps <= 4 and value.sensitivities <= 1
    assert slope.ulps <= 8 and slope.sensitivities <= 1 + value.sensitivities
