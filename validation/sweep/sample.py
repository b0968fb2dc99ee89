"""Dense samples, for where not every input can be run."""

from __future__ import annotations

import numpy as np

from validation import samples

from .measure import Array


@np.errstate(all="ignore")
def dense(dtype: np.dtype, count: int, seed: int) -> Array:
    """Finite inputs of every exponent, in the ordinary range, and around kinks and zeros."""
    rng, info, n = np.random.default_rng(seed), np.finfo(dtype), count // 8
    landmarks = samples.landmarks(dtype)
    near = rng.choice([*landmarks, *-landmarks], n)
    reach = 0.75 * info.maxexp  # past where exp overflows and vanishes
    parts = [
        rng.integers(2**info.bits, size=n, dtype=f"u{dtype.itemsize}").view(dtype),
        near * (1 + samples.factors(n, np.float64, (-info.nmant - 1, -2), rng)),
        samples.factors(n, dtype, (-info.nmant - 2, 7), rng),
        rng.normal(0, 3, 2 * n),
        rng.uniform(0, 1, n),
        rng.uniform(-45, 45, n),
        rng.uniform(-reach, reach, n),
    ]
    x = np.concatenate(parts).astype(dtype)
    return np.where(np.isfinite(x), x, np.copysign(info.max, x))
