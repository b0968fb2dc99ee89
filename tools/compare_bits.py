"""Compares the bits of every elementwise and gated function between two machines.

    python -m tools.compare_bits record FILE     on one machine
    python -m tools.compare_bits check FILE      on the other

The file holds the operands too, since NumPy would not generate the same ones everywhere.
FASTACT_ISA chooses the instruction set.
"""

from __future__ import annotations

import argparse
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fastact as fa
from fastact._functions.gated import GATES
from validation.bounds import assert_same_bits
from validation.samples import CASES, FULL, HALF, LEARNABLE, defaults, forms, operands

Case = tuple[str, dict[str, float], np.ndarray, np.ndarray]


def cases() -> Iterator[Case]:
    for dtype in FULL + HALF:
        for name, params in CASES:
            yield name, params, *operands(name, dtype, params)
        for unit in ("glu", *GATES):
            yield unit, {}, *operands("silu", dtype, {})


def results(name: str, params: dict[str, float], g: np.ndarray, x: np.ndarray) -> dict[str, Any]:
    if name == "glu":
        halves = np.stack([g, x])
        return {"value": fa.glu(halves, 0), "backward": fa.glu.backward(g[::-1], x=halves, axis=0)}
    if name in GATES:
        unit = getattr(fa, name)
        return {"value": unit(x, g), "backward": unit.backward(g[::-1], gate=x, up=g)}
    found = {form: function(g, x) for form, function in forms(fa.get(name, **params)).items()}
    if name in LEARNABLE:
        # With a parameter for each element, no gradient is a sum, whose order would be free.
        each = {key: np.full(x.shape, value) for key, value in (defaults(name) | params).items()}
        dx, gradients = fa.get(name).backward_with_params(g, x=x, **each)
        found |= {"backward with parameters": dx, **gradients}
    return found


def record(file: Path) -> None:
    file.write_bytes(pickle.dumps((fa.info()["isa"], [(c, results(*c)) for c in cases()])))


def check(file: Path) -> None:
    theirs, recorded = pickle.loads(file.read_bytes())
    calls = numbers = faults = 0
    for (name, params, g, x), expected in recorded:
        for form, got in results(name, params, g, x).items():
            calls, numbers = calls + 1, numbers + np.size(got)
            try:
                assert_same_bits(got, expected[form], f"{name} {params} {form} in {x.dtype}")
            except AssertionError as fault:
                faults += 1
                print(fault)
    print(f"{fa.info()['isa']} and {theirs} differ in {faults} of {calls} results ", end="")
    print(f"({numbers:,} numbers).")
    sys.exit(faults > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    (record if arguments.action == "record" else check)(arguments.file)
