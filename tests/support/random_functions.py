"""Random Python functions of the kinds that people write, as source."""

import random
import types

import numpy as np

NUMBERS = (0, 1, 2, -1, 3, 10, 49, 255, 0.5, 0.1, 0.7, -0.25, 1.5, 0.9999, 1e-3)
# Few enough that ties, zeros and the ends of domains come up all the time.
GRID = (0, 0, 1, -1, 0.5, 2, 3, 10, 49, 255, 0.7, 0.1, -0.25)

EXACT = (
    *(f"({{a}} {op} {{v}})" for op in "+-*/"),
    *(f"({{v}} {op} {{a}})" for op in "+-*/"),
    *("({a} * {v} + {v})", "({v} - {a} * {v})", "np.sqrt({a})", "(-{a})", "abs({a})"),
    *("({a} ** 2)", "np.square({a})", "np.reciprocal({a})", "{a}.copy()", "(+{a})"),
    *("np.where({c}, {a}, {v})", "({a} * {c})", "({c} + {a})", "twice({a})", "shift({a})"),
    *("({a} if flag else {a})", "({a} if p > 0.6 else {a})", "({a} * whole)"),
)
STEPPING = (
    *(f"np.{name}({{a}})" for name in ("floor", "ceil", "trunc", "rint", "round", "nan_to_num")),
    *(
        "np.round({a}, 1)",
        "np.copysign({a}, {a} + 0.3)",
        "np.heaviside({a}, {v})",
        "masked({a}, {c}, {a})",
    ),
    *(
        "np.select([{c}, {c}], [{a}, {a}], {a})",
        "({a} + np.ones_like({a}))",
        "np.full_like({a}, {n})",
    ),
    *("({a} * {c}.astype(x.dtype))", "({a} * np.isfinite({a}) + np.isnan({a}) + np.isinf({a}))"),
)
CHOICES = ("np.maximum({a}, {v})", "np.minimum({v}, {a})", "np.clip({a}, {n}, {v})")
SMOOTH = (
    "np.tanh({a})",
    "np.exp(-{a} * {a})",
    "np.sin({a})",
    "np.log1p({a} * {a})",
    "np.arcsinh({a})",
    "np.hypot({a}, 1.5)",
)
CONDITIONS = (
    *(f"({{a}} {op} {{v}})" for op in ("<", "<=", ">", ">=", "==", "!=")),
    *("mask", "other", "(~{c})", "({c} & {c})", "({c} | {c})", "({c} + {c})", "({c} * {c})"),
)
SCALARS = ("p", "(1 - p)", "(p * p - {n})", "(p / (k + 1))", "factor", "GLOBAL", "table['k']")

TEMPLATE = """
def double(y):
    y *= 2

def twice(y):
    z = y * 1
    double(z)
    return z

def masked(y, mask, other):
    y = y.copy()
    y[mask] = other[mask] * 3
    y[~mask] -= 0.5
    return y

def make(factor):
    def shift(y, by=0.5):
        return y + by * factor

    def function({self}x, z, mask, other, whole, p=0.5, k=2, flag=False):
        {body}

    def set_factor(value):
        nonlocal factor
        factor = value

    return function, set_factor
"""


class RandomFunction:
    """Of two arrays, two masks, an integer array, two Python numbers and a flag. It reads a
    closure, a global, a dict and an attribute, all of which `change` alters."""

    def __init__(self, seed, words=EXACT, length=6, method=False):
        self._rng, self._words, self._arrays = random.Random(seed), words, ["x", "z"]
        self._scalars = (*SCALARS, "self.alpha" if method else "settings.alpha")
        if seed % 3 == 0:  # it reads nothing from outside
            self._scalars = SCALARS[:4]
            self._words = [word for word in words if "shift" not in word]
        lines = [line for _ in range(length) for line in self._statement()]
        lines.append(f"return {self._arrays[-1]} + {self._array(1)}")
        self.source = TEMPLATE.format(self="self, " * method, body="\n        ".join(lines))
        self.names = {"__name__": __name__, "np": np, "table": {}}
        self.names["settings"] = self.settings = types.SimpleNamespace()
        exec(self.source, self.names)
        self.function, self._set_factor = self.names["make"](2)
        self.change()

    def change(self):
        numbers = self._rng.choices(NUMBERS, k=4)
        self.names["GLOBAL"], self.names["table"]["k"], self.settings.alpha = numbers[:3]
        self._set_factor(numbers[3])

    def _fill(self, template, depth):
        makers = {"a": self._array, "v": self._value, "c": self._condition, "n": self._number}
        first, *rest = template.split("{")
        return first + "".join(makers[part[0]](depth - 1) + part[2:] for part in rest)

    def _array(self, depth):
        if depth <= 0 or self._rng.random() < 0.2:
            return self._rng.choice(self._arrays[-4:])
        return self._fill(self._rng.choice(self._words), depth)

    def _number(self, depth):
        return f"({self._rng.choice(NUMBERS)})"

    def _value(self, depth):
        if self._rng.random() < 0.3:
            return self._fill(self._rng.choice(self._scalars), depth)
        return self._rng.choice([self._array, self._number])(depth)

    def _condition(self, depth):
        return self._fill(self._rng.choice(CONDITIONS if depth > 0 else CONDITIONS[:8]), depth)

    def _statement(self):
        name, made = f"v{len(self._arrays)}", self._arrays[2:]
        kind = self._rng.randrange(7) if made else 0
        old = self._rng.choice(made or [None])
        if kind == 3:
            lines = [f"{old} {self._rng.choice('+-*/')}= {self._value(1)}", f"{name} = {old} * 1"]
        elif kind == 4:
            lines = [f"{name} = {old}"]
        elif kind == 5:
            lines = [f"{name} = {old}", f"double({old})"]
        elif kind == 6:
            lines = [f"{name} = {old}.copy()", "for _ in range(k):", f"    {name} += {old}"]
        else:
            lines = [f"{name} = {self._array(2)} * 1"]
        self._arrays.append(name)
        return lines


def random_arguments(rng, dtype, size, on_grid=True):
    x, z = (rng.choice(GRID, (2, size)) if on_grid else rng.normal(1, 1, (2, size))).astype(dtype)
    mask, other = rng.random((2, size)) < 0.5
    arrays = {"x": x, "z": z, "mask": mask, "other": other}
    arrays["whole"] = rng.integers(-3, 4, size, np.int8)
    numbers = {"p": float(rng.choice([0.5, 0.9999, 0.1, 3])), "k": int(rng.integers(4))}
    return arrays | numbers | {"flag": bool(rng.integers(2))}
