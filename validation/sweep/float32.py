"""Every float32 of some blocks: screened against a model, then judged by the reference."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from validation.words import WORDS

from . import models
from .measure import Array, Finding, Kernels, bounds_of, judge, range_of
from .native import BLOCK, library

BLOCKS = 2**32 // BLOCK
SUSPECT = 0.95  # the share of its bound from which a model's verdict is not taken
_BATCH = 8  # blocks at a time, which stay in the cache
_INDICES = np.arange(BLOCK, dtype=np.uint32)


def _floats(starts: Array, indices: Array) -> Array:
    return (starts[:, None] + indices).view(np.float32)


def _screen(
    kernel: Callable[..., Array], starts: Array, rows: Array, basis: Array, ends: tuple[float, ...]
) -> tuple[Array, Array, Array]:
    """Each block's worst inputs by ULP and by share, their results, and the worst share."""
    worst = np.empty((len(starts), 2), np.int64)
    results = np.empty(worst.shape, np.float32)
    bits, out = np.empty((_BATCH, BLOCK), np.uint32), np.empty((_BATCH, BLOCK), np.float32)
    for i in range(0, len(starts), _BATCH):
        batch, count = slice(i, i + _BATCH), min(_BATCH, len(starts) - i)
        x = np.add(starts[batch, None], _INDICES, out=bits[:count]).view(np.float32)
        y = kernel(x, out=out[:count])
        operands = (array.ctypes.data for array in (y, rows[batch], basis))
        library().screen(count, *operands, *ends, worst[batch].ctypes.data)
        results[batch] = y[np.arange(count)[:, None], worst[batch] % BLOCK]
    inputs = _floats(starts, (worst % BLOCK).astype(np.uint32))
    return inputs, results, (worst[:, 1] & -BLOCK).view(np.float64)


@np.errstate(all="ignore")
def sweep(name: str, kernels: Kernels, blocks: range) -> dict[str, Finding]:
    found = dict.fromkeys(kernels, Finding())
    all_starts = np.array(blocks, np.uint32) * np.uint32(BLOCK)
    steps = models.wave_steps(name, all_starts.view(np.float32))
    for step in np.unique(steps):
        starts, basis = all_starts[steps == step], models.basis(step)
        at_probes = bounds_of(name, _floats(starts, models.PROBES), kernels)
        least = models.LEAST_OF_WAVE if step and name in WORDS else 0
        for form, kernel in kernels.items():
            rows, trusted = models.fit(at_probes[form], basis, least)
            x, y, share = _screen(kernel, starts, rows, basis, range_of(name, form))
            cleared = trusted & (share < SUSPECT)
            worst = judge(name, form, x[cleared].ravel(), y[cleared].ravel())
            found[form] += replace(worst, inputs=BLOCK * int(cleared.sum()))
            for x in _floats(starts[~cleared], _INDICES):
                found[form] += judge(name, form, x, kernel(x))
    return found
