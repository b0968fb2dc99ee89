"""With out=, a call allocates nothing of its arrays' size, whatever their dtypes and layouts."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from formulas import outer, rotate, snake
from isolation import linux_only, run_python
from probes import allocating_under

import fastact as fa
from validation.samples import BF16

COLUMNS = 1024

# `x` and `a` are data, `g` is data or a number, `keep` is a mask, and `out` and `more` are outs.
CALLS = {
    "value": "fa.gelu(x, out=out)",
    "grad": "fa.tanh.grad(x, out=out)",
    "backward": "fa.gelu.backward(g, x=x, out=out)",
    "in place": "fa.gelu.backward(g, x=out, out=out)",
    "slopes of full size": "fa.prelu(x, a, out=out)",
    "slopes from y": "fa.leaky_relu.backward(g, y=x, negative_slope=a, out=out)",
    "limits from y": "fa.hard_tanh.backward(g, y=x, min_val=a, max_val=a, out=out)",
    "with params": "fa.prelu.backward_with_params(g, x=x, alpha=a[0], out=out)",
    "gated": "fa.swiglu(x, a, out=out)",
    "gated backward": "fa.geglu.backward(g, gate=x, up=a, out=(out, more))",
    "glu": "fa.glu(x, out=out[:, : COLUMNS // 2])",
    "glu backward": "fa.glu.backward(a[: len(x) // 2], x=x, axis=0, out=out)",
    "softmax": "fa.softmax(x, where=keep, out=out)",
    "softmax in place": "fa.softmax(out, causal=True, out=out)",
    "softmax, first axis": "fa.softmax(x, 0, out=out)",
    "softmax of all": "fa.softmax(x, None, where=keep, out=out)",
    "log_softmax": "fa.log_softmax(x, out=out)",
    "softmax backward": "fa.softmax.backward(g, y=x, out=out)",
    "log_softmax backward of all": "fa.log_softmax.backward(g, y=x, axis=None, out=out)",
    "sparsemax": "fa.sparsemax(x, out=out)",
    "sparsemax backward": "fa.sparsemax.backward(g, y=x, out=out)",
    "hardmax": "fa.hardmax(x, out=out)",
    "logsumexp": "fa.logsumexp(x, where=keep)",
    "loss": "fa.softmax_cross_entropy(x, np.zeros(len(x), np.int32), grad_out=out)",
    "traced": "snake(x, a[0], out=out)",
    "traced, with params": "snake.backward_with_params(g, x=x, alpha=a[:, :1], out=out)",
    "fused": "rotate(x, out, a, out=(out, more))",
    "fused, of a row and a column": "outer(x, a[0], a[:, :1], out=out)",
    "fused backward": "rotate.backward((g, a), a=x, b=a, angle=1, out={'a': out, 'b': more})",
    "rms_norm": "fa.rms_norm(x, a[0], residual=a, residual_out=more, out=out)",
}

SWAPPED = np.dtype("f4").newbyteorder()
# The dtypes of x, of the other inputs, of the mask and of the outs; and g, if it is a number.
MIXES = [
    ("f4", "f4", "?", "f4", None),
    ("f4", "f8", "i8", "f4", None),
    ("f4", "f4", "?", "f4", np.float64(0.125)),
    ("f4", "f4", "u1", "f8", 0.125),
    ("f8", "f2", "?", "f2", np.array(2)),
    ("i1", "?", "?", "f4", None),
    (BF16, "i8", "?", BF16, None),
    (SWAPPED, np.dtype("f8").newbyteorder(), np.dtype("i2").newbyteorder(), SWAPPED, None),
]
GAP = 8  # elements
LAYOUTS = {
    "C": lambda flat, rows: flat[: rows * COLUMNS].reshape(rows, -1),
    "Fortran": lambda flat, rows: flat[: rows * COLUMNS].reshape(-1, rows).T,
    "gaps, reversed": lambda flat, rows: flat.reshape(rows, -1)[::-1, : GAP - 1 : -1],
    "unaligned": lambda flat, rows: np.ndarray((rows, COLUMNS), flat.dtype, flat.view("u1"), 1),
}
# Of x, of the other inputs and of the outs.
ARRANGEMENTS = [
    ("C", "C", "C"),
    ("Fortran", "C", "gaps, reversed"),
    ("gaps, reversed", "unaligned", "Fortran"),
    ("unaligned", "Fortran", "unaligned"),
]


def make_memory(rows):
    return np.ones((5, rows, 8 * (COLUMNS + GAP)), np.uint8)


def operands(memory, mix, arrangement):
    """All are views of `memory`, so that making them allocates nothing."""
    first, other, mask, result, g = mix
    kinds = {"x": (first, 0), "a": (other, 1), "keep": (mask, 1)}
    kinds |= {"out": (result, 2), "more": (result, 2)}
    names = {
        "fa": fa,
        "np": np,
        "COLUMNS": COLUMNS,
        "snake": snake,
        "rotate": rotate,
        "outer": outer,
    }
    for block, (name, (dtype, place)) in zip(memory, kinds.items(), strict=True):
        flat = block.ravel().view(dtype)[: len(block) * (COLUMNS + GAP)]
        names[name] = LAYOUTS[arrangement[place]](flat, len(block))
        names[name].fill(1)
    return names | {"g": names["a"] if g is None else g}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS, ids="/".join)
@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: "/".join(map(str, mix)))
def test_numpy_allocates_little(mix, arrangement):
    names = operands(make_memory(512), mix, arrangement)
    size = names["x"].size  # the bytes of a mask
    with pytest.raises(AssertionError, match="allocated"), allocating_under(size):
        fa.relu(names["x"])  # the measure is not blind
    for label, call in CALLS.items():
        exec(call, names)  # a formula's first call also plans it
        with allocating_under(size / 8, label):
            exec(call, names)


def resident_peak():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def assert_the_process_stays_small():
    """tracemalloc does not see what the C core allocates, but the system does."""
    memory, size = make_memory(8192), 8192 * COLUMNS
    for mix, arrangement in zip(MIXES, itertools.cycle(ARRANGEMENTS)):  # loads the kernels' pages
        names = operands(make_memory(8), mix, arrangement)
        for call in CALLS.values():
            exec(call, names)
    before = resident_peak()
    for mix, arrangement in zip(MIXES, itertools.cycle(ARRANGEMENTS)):
        names = operands(memory, mix, arrangement)
        for label, call in CALLS.items():
            exec(call, names)
            # Each thread has buffers, of a fixed size up to 2 MB.
            assert resident_peak() - before < size * 3 / 4, (label, mix, arrangement)
    np.ones(2 * size, np.uint8)
    assert resident_peak() - before > size, "the measure is blind"


@linux_only
def test_the_core_allocates_little():
    if "libasan" in Path("/proc/self/maps").read_text():
        pytest.skip("the sanitizer holds on to freed memory")
    code = "import test_allocation; test_allocation.assert_the_process_stays_small()"
    # Large blocks then go back to the system, and the next one raises the count afresh.
    run_python(code, MALLOC_MMAP_THRESHOLD_="65536", FASTACT_NUM_THREADS="2")
