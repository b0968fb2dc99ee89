"""Plain functions with reductions: some that people write, and random ones."""

import random

import numpy as np

import fastact as fa


def l2_normalised(x, y, axis):
    return x / np.linalg.norm(x, axis=axis, keepdims=True)


def softmax(x, y, axis):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def layer_norm(x, y, axis):
    mean, variance = x.mean(axis, keepdims=True), x.var(axis, keepdims=True)
    return (x - mean) / np.sqrt(variance + 1e-5) * y


def cosine(x, y, axis):
    y = y + np.zeros_like(x)
    return np.sum(x * y, axis) / np.sqrt((x * x).sum(axis) * np.sum(y**2, axis=axis) + 1e-3)


def divergence(x, y, axis):
    target = fa.log_softmax(y + np.zeros_like(x), axis)
    return np.mean(np.sum(np.exp(target) * (target - fa.log_softmax(x, axis)), axis=axis))


def root_mean_square_error(x, y, axis):
    return np.sqrt(np.mean(np.square(x - y).sum(axis)))


def statistics(x, y, axis):
    z = x * y
    low, high = z.min(axis, keepdims=True), np.amax(z, axis, keepdims=True)
    scaled = (z - low) / (high - low + 1)
    return scaled, np.std(z, axis) + x.max(axis) * np.amin(x, axis) + abs(x).sum(axis), z.max()


def built_ins(x, y, axis):
    z = fa.rms_norm(x, axis=axis) * y + fa.layer_norm(x, axis=axis, eps=0.1)
    return fa.softmax(z, axis, scale=-0.5), fa.logsumexp(z, axis, b=y * y + 0 * x)


def unbroadcast_rows(x, y, axis):
    size = np.expand_dims(np.mean(abs(x), axis), tuple(range(x.ndim)) if axis is None else axis)
    return x / (1 + size) + y


def likelihood(x, y, axis):
    return np.sum(-2.5 * np.log1p((x - y) ** 2 / 4), axis), x.sum(axis)


WELL_KNOWN = [
    *(l2_normalised, softmax, layer_norm, cosine, divergence),
    *(root_mean_square_error, statistics, built_ins, unbroadcast_rows, likelihood),
]

_ENTRIES = (
    *("({e} + {v})", "({v} - {e})", "({e} * {v})", "({e} / (1.5 + abs({v})))", "np.tanh({e})"),
    *("np.exp(-abs({e}))", "np.sqrt({e} ** 2 + 1)", "np.where({e} > {v} + 0.0137, {e}, {v})"),
    *("fa.softmax({e}, axis)", "fa.silu({e})", "({e} + np.ones_like({e}))"),
)
_ROWS = (
    *(f"np.{name}({{e}}, axis, keepdims=True)" for name in ("sum", "mean", "max", "amin", "var")),
    *(f"{{e}}.{name}(axis, keepdims=True)" for name in ("mean", "min")),
    *("np.linalg.norm({e} + 9, axis=axis, keepdims=True)", "np.sin({r})", "({r} * {r} + s)"),
)
_RESULTS = (
    "{e}",
    "{e}",
    "{r}",
    "{e}.mean(axis)",
    "{r}.mean()",
    "np.tanh({e}.mean()) * s",
    "{r}.max()",
)


class RandomReduction:
    """Of a whole array x, an array y that broadcasts to it, and a number s."""

    def __init__(self, seed, length=4, sums_only=False):
        self._rng, self._names = random.Random(seed), {"e": ["x"], "r": []}
        self._rows = _ROWS[:2] if sums_only else _ROWS
        lines = []
        for k in range(length):
            kind = "r" if k == 0 else self._rng.choice("eer")
            lines.append(f"v{k} = {self._made(kind, 2)}")
            self._names[kind].append(f"v{k}")
        chosen = self._rng.choices(_RESULTS[: -1 if sums_only else None], k=self._rng.randint(1, 3))
        results = [self._fill(each, 2) for each in chosen]
        results[0] += f" + {self._names['r'][-1]}.mean()" if "mean()" in chosen[0] else ""
        self.source = "\n    ".join(
            ["def function(x, y, s, axis):", *lines, "return " + ", ".join(results)]
        )
        names = {"np": np, "fa": fa, "__name__": __name__}
        exec(self.source, names)
        self.function = names["function"]

    def _made(self, kind, depth):
        choices = _ENTRIES if kind == "e" else self._rows[: None if self._names["r"] else 7]
        return self._fill(self._rng.choice(choices), depth)

    def _value(self, kind, depth):
        if kind == "v":
            kind = self._rng.choice(["e", "r" if self._names["r"] else "e", "y", "s", "0.5"])
        if kind not in self._names:
            return kind
        is_old = self._names[kind] and (depth <= 0 or self._rng.random() < 0.4)
        return self._rng.choice(self._names[kind][-2:]) if is_old else self._made(kind, depth)

    def _fill(self, template, depth):
        first, *rest = template.split("{")
        return first + "".join(self._value(part[0], depth - 1) + part[2:] for part in rest)


def random_shapes(rng):
    """x's, y's and the axis. Squares, and axes of length 1, come up often."""
    shape = [int(n) for n in rng.choice([1, 2, 5, 5, 16, 19], rng.integers(1, 4))]
    if rng.random() < 0.3:
        shape[rng.integers(len(shape))] = int(rng.choice([64, 128, 300, 1024, 1100]))
    axes = [int(a) for a in rng.permutation(len(shape))]
    axis = [axes[0], axes[0] - len(shape), -1, tuple(axes[:2]), None][rng.integers(5)]
    other = [n if rng.random() < 0.6 else 1 for n in shape[rng.integers(len(shape) + 1) :]]
    return tuple(shape), tuple(other), axis
