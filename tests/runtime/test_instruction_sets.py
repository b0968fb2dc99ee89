"""Choosing an instruction set, and getting the same bits from each that has FMA."""

import os
import subprocess
import sys

import numpy as np
import pytest
from marks import each_case, each_dtype, each_gated_unit

import fastact
from fastact._binding import core as _core
from validation import bounds
from validation.samples import FULL, HALF, forms, operands

SUPPORTED = list(_core.supported_isas())
WITH_FMA = [isa for isa in SUPPORTED if bounds.has_fma(isa)]
needs_two = pytest.mark.skipif(len(WITH_FMA) < 2, reason="needs two instruction sets with FMA")


def import_with(choice):
    environment = {key: value for key, value in os.environ.items() if key != "FASTACT_ISA"}
    if choice is not None:
        environment["FASTACT_ISA"] = choice
    command = [sys.executable, "-c", "import fastact; print(fastact.info()['isa'])"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_the_widest_is_the_default():
    widest = max(SUPPORTED, key=["baseline", "neon", "avx2", "avx512"].index)
    assert import_with(None).stdout.strip() == widest


@pytest.mark.parametrize("name", SUPPORTED)
def test_the_environment_chooses(name):
    assert import_with(name).stdout.strip() == name


@pytest.mark.parametrize("name", sorted({"sse9", "avx2", "avx512", "neon"} - set(SUPPORTED)))
def test_a_choice_that_cannot_run_fails_the_import(name):
    process = import_with(name)
    assert process.returncode == 1
    message = process.stderr.splitlines()[-1]
    assert all(word in message for word in ("FASTACT_ISA", name, *SUPPORTED)), message


def test_info_follows_a_switch(isa):
    assert fastact.info()["isa"] == isa


def assert_all_agree(use_isa, compute, note):
    results = []
    for isa in WITH_FMA:
        use_isa(isa)
        results.append(compute())
    for isa, result in zip(WITH_FMA[1:], results[1:], strict=True):
        bounds.assert_same_bits(result, results[0], f"{note} on {isa}")


@needs_two
@each_case()
def test_elementwise_bits_agree(use_isa, name, params):
    for dtype in FULL + HALF:
        g, x = operands(name, dtype, params)
        for form, function in forms(fastact.get(name, **params)).items():
            assert_all_agree(use_isa, lambda f=function, g=g, x=x: f(g, x), f"{form} in {dtype}")


@needs_two
@each_dtype
@each_gated_unit
def test_gated_bits_agree(use_isa, unit, dtype):
    unit, (up, gate) = getattr(fastact, unit), operands("silu", dtype, {})
    assert_all_agree(use_isa, lambda: unit(gate, up), "value")
    assert_all_agree(use_isa, lambda: unit.backward(up[::-1], gate=gate, up=up), "backward")


@needs_two
@each_dtype
def test_glu_bits_agree(use_isa, dtype):
    x = np.stack(operands("sigmoid", dtype, {}))
    assert_all_agree(use_isa, lambda: fastact.glu(x, 0), "value")
    assert_all_agree(use_isa, lambda: fastact.glu.backward(x[:1, ::-1], x=x, axis=0), "backward")
