"""The inputs at which the sweep found each activation least accurate stay within their bounds."""

import json
from pathlib import Path

import bounds
import numpy as np
from samples import each_activation, each_precision

import fastact

# `python -m tools.sweep --write` refreshes it.
WORST = json.loads(Path(__file__).with_name("worst_inputs.json").read_text())


@each_precision
@each_activation
def test_worst_inputs(isa, name, dtype):
    # A function that is exact everywhere has no worst input, so 1 stands in.
    x = np.array(WORST[name][dtype.name] or [1], dtype)
    bound = bounds.elementwise(name, x, {})
    bound["value"].check(fastact.get(name)(x), at=x)
    bound["grad"].check(fastact.get(name).grad(x), at=x)
