"""No formula, and no program however malformed, crashes or strays. `make sanitize` runs these."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from formulas import DIFFERENTIABLE, WORDS, RandomFormula
from layouts import contiguous, surroundings
from numpy.testing import assert_allclose, assert_array_equal
from reducing import RandomReduction, random_shapes

import fastact as fa
from fastact._binding.core import Program
from fastact._binding.form import Form
from fastact._binding.function import Function
from fastact._functions import WORDS as STEPS
from fastact._functions.vocabulary import OUT, RESULT, Argument, Engine, Role, Signature, X
from validation.bounds import assert_same_bits
from validation.samples import FULL, HALF, normal

AWKWARD = (0.0, -0.0, 1.0, -1.0, 2.0, 2.0**29, 2.0**-29, 1e300, 1e-300, np.inf, -np.inf, np.nan)
SHAPES = [(), (0,), (1,), (7,), (129,), (33, 1), (3, 131), (70, 40)]


def awkward(rng, shape, dtype):
    values = normal(shape, dtype, seed=rng.randrange(99)).copy()
    with np.errstate(over="ignore"):
        values.reshape(-1)[::5] = rng.choice(AWKWARD)
    return contiguous(np.asarray(values))


def test_any_formula_runs_and_gives_the_same_in_place(isa):
    for seed in range(100):
        rng, words = random.Random(seed), (WORDS, DIFFERENTIABLE)[seed % 2]
        fused = fa.fuse(RandomFormula(seed, words, rng.choice([1, 3, 10, 80]), AWKWARD))
        shape, dtype = rng.choice(SHAPES), rng.choice(FULL + HALF)
        a, b, c = (awkward(rng, each, dtype) for each in (shape, shape, shape[1:]))
        if words is DIFFERENTIABLE:
            gradients = fused.backward((a, b), a=a, b=b, c=c)
            assert [each.shape for each in gradients.values()] == [shape, shape, shape[1:]]
        expected, before = fused(a, b, c), surroundings(a)
        fused(a, b, c, out=(b, a))
        assert_same_bits([b, a], expected)
        assert surroundings(a) == before


def test_any_reduction_runs_and_gives_the_same_in_place(isa, set_threads):
    set_threads(3)
    for seed in range(40):
        rng, fused = random.Random(seed), fa.fuse(RandomReduction(seed).function)
        shape, other, axis = random_shapes(np.random.default_rng(seed))
        if seed % 8 == 0:
            shape, other, axis = *rng.choice([((2, 40_001), ()), ((9001, 7), (7,))]), seed // 8 % 2
        dtype, axis = rng.choice(FULL + HALF), axis if isinstance(axis, int) else None
        x, y = awkward(rng, shape, dtype), awkward(rng, other, dtype)
        inputs, before = {"x": x, "y": y, "s": 0.7, "axis": axis}, surroundings(x)
        fused(**inputs)
        expected = fused.value_and_grad(**inputs)[1]["x"]
        fused.value_and_grad(**inputs, out={"x": x})
        assert_same_bits(x, expected)
        assert surroundings(x) == before


def test_thousands_of_values_waiting_at_once(isa):
    def formula(x):
        terms = [x + k for k in range(2400)]
        total = sum(terms)
        return sum(term / total for term in terms)

    assert_allclose(fa.activation(formula)(contiguous(normal(300, np.dtype(float)))), 1, 1e-12)


def test_the_most_arguments_and_results(isa):
    names = [f"a{k}" for k in range(20)]
    total = " + ".join(f"np.sin({name})" for name in names)
    results = ", ".join(f"{k} * ({total})" for k in range(1, 9))
    fused = fa.fuse(eval(f"lambda {', '.join(names)}: ({results})"))
    x = normal((64, 67), np.dtype(float))
    inputs = dict.fromkeys(names, x[0]) | {"a0": x}
    assert_allclose(fused(**inputs)[7], 8 * (np.sin(x) + 19 * np.sin(x[0])), atol=1e-12)
    gradients = fused.backward((np.ones_like(x),) * 8, **inputs)
    assert_allclose(gradients["a19"], 36 * 64 * np.cos(x[0]), rtol=1e-12)


# ---- Programs that no formula gives ----


def running(main, hoisted=()):
    """A function of x and a that runs these listings. Its places are out, x and a."""
    traced = SimpleNamespace(plan=lambda *_: (([], [], []), [], hoisted, main, None))
    arguments = (X, Argument("a", Role.PARAMETER), OUT)
    signature = Signature(
        "interpret", arguments, 2, (RESULT,), 0, engine=Engine.PROGRAM, traced=traced
    )
    return Function(Form("made up", signature), {}, None)


COPY = [("load", (1,)), ("store", (0,))]
MOVES = ("load", "save", "store", "check", "otherwise")
LARGE = 2048.0  # elements, from which work is hoisted
HOISTED = (COPY, 2, [], 0, 1)


def test_a_made_up_program_runs():
    steps = [("load", (1,)), ("add_0", (3,)), ("multiply_0", (4,)), ("store", (0,))]
    function = running((steps, 4, [2.0], 0, 1), [((2,), HOISTED)])
    assert_array_equal(function(np.arange(LARGE), 1), 2 * np.arange(LARGE) + 2)


@pytest.mark.parametrize(
    ("main", "hoisted"),
    [
        (([], 3, [], 0, 1), []),
        ((COPY[1:], 3, [], 0, 1), []),
        (([*COPY, ("negative_0", ())], 3, [], 0, 1), []),
        (([*COPY, ("no such word", ()), *COPY], 3, [], 0, 1), []),
        (([("load", (3,)), *COPY], 3, [], 0, 1), []),
        (([("load", (2**32 - 1,)), *COPY], 3, [], 0, 1), []),
        (([("load", (0,)), *COPY], 3, [], 0, 1), []),
        (([*COPY, ("store", (2,))], 3, [], 0, 1), []),
        (([*COPY, ("store", (3,))], 3, [1.0], 0, 1), []),
        (([*COPY, ("save", (1,)), *COPY], 3, [], 1, 1), []),
        (([*COPY, ("save", (3,)), *COPY], 3, [1.0], 1, 1), []),
        (([*COPY, ("save", (4,)), *COPY], 3, [], 1, 1), []),
        (([("load", (3,)), *COPY], 3, [0], 0, 1), []),
        (([*COPY, ("check", ()), *COPY], 3, [], 0, 1), []),
        (([*COPY, ("otherwise", ())], 3, [], 0, 1), []),
        (([*COPY, ("otherwise", ()), *COPY, ("check", ()), *COPY], 3, [], 0, 1), []),
        (([*COPY, ("otherwise", ()), *COPY, ("otherwise", ()), *COPY], 3, [], 0, 1), []),
        ((COPY, 2, [], 0, 1), []),
        ((COPY, 4, [], 0, 1), []),
        ((COPY, 65, [], 0, 1), []),
        ((COPY, 3, [], -1, 1), []),
        ((COPY, 3, [], 2**31 - 1, 1), []),
        ((COPY, 3, [], 0, 1), [((2,), HOISTED)]),
        ((COPY, 4, [], 0, 1), [((0,), HOISTED)]),
        ((COPY, 4, [], 0, 1), [((3,), HOISTED)]),
        ((COPY, 4, [], 0, 1), [((-1,), HOISTED)]),
        ((COPY, 4, [], 0, 1), [((2,) * 64, HOISTED)]),
        ((COPY, 64, [], 0, 1), [((2,), HOISTED)] * 62),
    ],
)
def test_a_malformed_program_is_refused(main, hoisted):
    out = np.zeros(int(LARGE))
    with pytest.raises(ValueError, match=r"malformed|does not fit"):
        running(main, hoisted)(np.arange(LARGE), 1.0, out=out)
    assert not out.any()


@pytest.mark.parametrize("steps", [[("load", (-1,))], [("load",)], [(1, (1,))], [None]])
def test_steps_of_the_wrong_type_are_refused(steps):
    with pytest.raises((TypeError, ValueError, OverflowError)):
        Program(steps, 3, [], 0, 1)


def test_random_programs_are_refused_or_stay_in_bounds(isa, set_threads):
    set_threads(2)
    words = [(f"{name}_{k}", word) for name, word in STEPS.items() for k in word.running]
    ran = 0
    for seed in range(600):
        rng = random.Random(seed)
        constants, temporaries = rng.randrange(3), rng.randrange(1, 4)
        end = 3 + constants + temporaries
        steps = [("store", (0,))] * rng.randrange(2)
        for name, word in rng.choices(words, k=rng.choice([0, 3, 31, 32, 33, 100])):
            read = [rng.randrange(1, end) for _ in range(word.arity - 1)]
            steps.append((name, read + [end - 1] * word.gives_two))
            if rng.random() < 0.2:
                steps.append(("save", (rng.randrange(end - temporaries, end),)))
        if rng.random() < 0.5:
            places = rng.choices([*range(end + 2), 64, 2**31], k=rng.randrange(6))
            steps.append((rng.choice([rng.choice(words)[0], *MOVES]), places))
        rng.shuffle(steps)
        if rng.random() < 0.95:
            steps = [("load", (rng.randrange(1, end),)), *steps, ("store", (0,))]
        if rng.random() < 0.3:
            usual = list(steps)
            usual.insert(rng.randrange(len(steps) + 1), ("check", ()))
            steps = [*usual, ("otherwise", ()), *steps]
        cost = rng.choice([-(2**31), -1, 0, 100, 2**31 - 1])
        function = running((steps, 3, rng.choices(AWKWARD, k=constants), temporaries, cost))
        shape, dtype = rng.choice(SHAPES), rng.choice(FULL + HALF)
        x, a, out = (awkward(rng, each, dtype) for each in (shape, shape[1:], shape))
        before = x.tobytes(), a.tobytes(), surroundings(out)
        try:
            function(x, a, out=out)
            ran += 1
        except ValueError as error:
            assert "program" in str(error)
        assert (x.tobytes(), a.tobytes(), surroundings(out)) == before
    assert 300 < ran < 550
