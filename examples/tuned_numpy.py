"""The transformers' activations and softmax in NumPy and SciPy, as fast as we could make them.

They work in place on `out`, which must be x, a block at a time so that every pass is in cache.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.special import erf

from .transformer import Array

_BLOCK = 32_768  # elements
_SCRATCH = np.empty((3, _BLOCK), np.float32)


def _blocks(x: Array) -> Iterator[tuple[Array, Array]]:
    """Each block of a contiguous array, with three scratch rows of its length."""
    flat = x.reshape(-1)
    for start in range(0, flat.size, _BLOCK):
        block = flat[start : start + _BLOCK]
        yield block, _SCRATCH[:, : block.size]


def gelu(x: Array, out: Array) -> Array:
    for block, (t, _, _) in _blocks(x):
        erf(np.multiply(block, math.sqrt(0.5), out=t), out=t)
        t += 1
        block *= t
        block *= 0.5
    return out


def gelu_by_polynomial(x: Array, out: Array) -> Array:
    """SciPy's erf is not vectorised. Abramowitz and Stegun's 7.1.26 is, and is good to 1.5e-7."""
    for block, (size, t, tail) in _blocks(x):
        np.abs(block, out=size)
        k = math.sqrt(2) / 0.3275911
        np.divide(k, np.add(size, k, out=t), out=t)
        np.multiply(t, 1.061405429, out=tail)
        for coefficient in (-1.453152027, 1.421413741, -0.284496736, 0.254829592):
            tail += coefficient
            tail *= t
        np.square(block, out=t)
        t *= -0.5
        tail *= np.exp(t, out=t)
        tail *= size  # now |x|·erfc(|x|/√2), and gelu(x) is half of x + |x| less this
        block += size
        block -= tail
        block *= 0.5
    return out


def gelu_tanh(x: Array, out: Array) -> Array:
    """As x / (1 + exp(-2z)): NumPy's exp is quicker than its tanh."""
    slope = -2 * math.sqrt(2 / math.pi)
    with np.errstate(over="ignore"):
        for block, (t, _, _) in _blocks(x):
            np.square(block, out=t)
            t *= 0.044715 * slope
            t += slope
            t *= block
            np.exp(t, out=t)
            t += 1
            block /= t
    return out


@lru_cache(maxsize=1)
def _causal_mask(queries: int, keys: int) -> Array:
    return np.triu(np.full((queries, keys), -np.inf, np.float32), 1 + keys - queries)


def softmax(x: Array, out: Array, where: Array | bool = True, causal: bool = False) -> Array:
    """Over attention scores of shape (batch, heads, queries, keys), with one kind of mask."""
    batch, heads, queries, keys = x.shape
    if causal:
        masks = np.broadcast_to(_causal_mask(queries, keys), (batch, 1, queries, keys))
    else:
        masks = np.where(where, np.float32(0), np.float32(-np.inf))
    step = max(1, 2 * _BLOCK // (queries * keys))
    for scores, mask in zip(x, masks, strict=True):
        for head in range(0, heads, step):
            block = scores[head : head + step]
            block += mask
            block -= block.max(-1, keepdims=True)
            np.exp(block, out=block)
            block *= 1 / np.einsum("hqk->hq", block)[..., None]
    return out


ACTIVATIONS = {"gelu": gelu, "gelu_new": gelu_tanh, "gelu_pytorch_tanh": gelu_tanh}
