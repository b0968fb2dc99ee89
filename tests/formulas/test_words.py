"""The elementary functions of traced formulas, each alone, on every instruction set."""

import shutil
import sys
from functools import cache

import numpy as np
import pytest
from marks import each_precision
from mpmath import mp
from pages import ROOT

from fastact._binding import core
from fastact._functions.words import ELEMENTARY
from validation import bounds, words
from validation.samples import F32, F64

each_word = pytest.mark.parametrize("name", words.WORDS)
needs_the_sweep = pytest.mark.skipif(
    not (ROOT / "tools").is_dir()
    or not shutil.which("cc")
    or sys.platform == "win32"
    or np.finfo(np.longdouble).nmant < 63,
    reason="needs the checkout, a Unix C compiler and a wide long double",
)


def check(name, *operands):
    bound = words.bound(name, *operands, judge=words.by_mpmath)
    bound.check(words.kernel(name)(*operands), at=operands[0])


@cache
def judged(name, dtype):
    pieces = words.sample(name, dtype, 1200, seed=0), words.specials(name, dtype)
    operands = list(map(np.concatenate, zip(*pieces, strict=True)))
    return operands, words.bound(name, *operands, judge=words.by_mpmath)


def test_no_word_is_left_out_or_allows_more_than_the_manual():
    limits = {name: word.ulps for name, word in words.WORDS.items()}
    assert limits == dict.fromkeys(ELEMENTARY, 4) | {"logaddexp": 8}


@each_precision
@each_word
def test_a_sample_is_within_the_bound_and_the_range(isa, name, dtype):
    operands, bound = judged(name, dtype)
    y, (low, high) = words.kernel(name)(*operands), words.WORDS[name].range
    bound.check(y, at=operands[0])
    assert not ((y < low) | (y > high)).any()


@each_precision
@each_word
def test_special_values_are_numpys_to_the_bit(isa, name, dtype):
    operands = words.specials(name, dtype)
    with np.errstate(all="ignore"):
        expected = words.by_numpy(name, *operands).astype(dtype)
    special = ~np.isfinite(expected) | np.isin(abs(expected), (0, 1))
    if name in words.UNARY:
        special |= ~np.isfinite(operands[0]) | (operands[0] == 0)
    bounds.assert_same_bits(words.kernel(name)(*operands)[special], expected[special])


@each_precision
@each_word
def test_worst_inputs(isa, name, dtype):
    record = words.record(name)
    assert record, f"run python -m validation.sweep --write {name}"
    check(name, *(np.array([float(at)], dtype) for at in record.worst[dtype.name][1].split(", ")))


def nearest_to_quarter_turns(dtype):
    """In each octave, the floats m 2^e whose m are the best denominators of 2^e / (pi/2)."""
    info, found = np.finfo(dtype), []
    with mp.workprec(info.maxexp + 200):
        for e in {*range(-info.nmant, 0), *range(0, info.maxexp - info.nmant, 1 + info.bits // 8)}:
            rest, before, m, best = mp.ldexp(2 / mp.pi, e), 0, 1, []
            while m < 2 ** (info.nmant + 1):
                best.append(m)
                rest = 1 / mp.frac(rest)
                before, m = m, int(rest) * m + before
            found += [np.ldexp(float(m), e) for m in best[-2:]]
    return np.array(found, dtype)


@each_precision
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_waves_keep_their_digits_beside_their_zeros(isa, name, dtype):
    x = nearest_to_quarter_turns(dtype)
    check(name, np.concatenate([x, -x / 2]))


@each_precision
@each_word
def test_bits_depend_on_neither_neighbours_nor_instruction_set(use_isa, name, dtype):
    pieces = words.sample(name, dtype, 2**15, seed=1), words.specials(name, dtype)
    operands = list(map(np.concatenate, zip(*pieces, strict=True)))
    order, with_fma = np.argsort(abs(operands[0])), []
    for isa in core.supported_isas():
        use_isa(isa)
        y = words.kernel(name)(*operands)
        bounds.assert_same_bits(words.kernel(name)(*(a[order] for a in operands)), y[order], isa)
        if bounds.has_fma(isa):
            with_fma.append(y)
            bounds.assert_same_bits(y, with_fma[0], isa)


@needs_the_sweep
@each_word
def test_the_sweeps_judges_agree_with_mpmath(name):
    from validation.sweep.words import by_long_double

    for dtype, judge in ((F32, words.by_numpy), (F64, by_long_double)):
        operands, bound = judged(name, dtype)
        other = judge(name, *operands)
        np.testing.assert_array_equal(np.isnan(other), np.isnan(bound.exact))
        at = abs(bound.exact) <= np.finfo(dtype).max
        assert np.all(abs(other[at] - bound.exact[at]) / bound.unit[at] <= 0.5)


@needs_the_sweep
@pytest.mark.parametrize(
    ("name", "at"), [("log", 0.99), ("erfc", 8.5), ("cos", 1.57), ("sin", 355), ("cos", -1.2e30)]
)
def test_the_sweep_finds_one_wrong_float32(name, at):
    from validation.sweep import float32

    def spoilt(x, **keywords):
        y = words.kernel(name)(x, **keywords)
        y.view(np.int32)[x == np.float32(at)] += 12
        return y

    block = int(np.float32(at).view(np.uint32)) // float32.BLOCK
    found = float32.sweep(name, {"value": spoilt}, range(block - 2, block + 2))["value"]
    assert (found.wrong, found.share.at) == (1, np.float32(at))


@needs_the_sweep
def test_the_page_has_the_recorded_figures():
    from validation.sweep import report

    assert report.worst_of_words() in report.PAGE.read_text("utf-8"), "run the sweep with --tables"
