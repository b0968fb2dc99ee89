"""Stores a release's pickles for every later one to load: python -m tools.store_pickles

Run it with that release and NumPy 1.26, whose arrays every later NumPy reads. Each file holds a
dict from an expression to its value.
"""

from __future__ import annotations

import pickle
from itertools import product
from pathlib import Path
from types import ModuleType

import numpy as np
from scipy import special

import fastact

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "api" / "pickles"
PROTOCOLS = (0, 2, 4)  # an array's pickle under 5 does not pass cleanly between NumPy 1 and 2

BOUND = [
    "fa.get('quick_gelu')",
    "fa.get('elu', alpha=2)",
    "fa.get('hard_tanh', min_val=-0.5, max_val=np.float32(0.25))",
    "fa.get('leaky_relu', negative_slope=[0.1, 0.2, 0.3, 0.4])",
    "fa.get('swish', beta=np.float16([[0.5], [2]]))",
    "fa.get('srelu', a_left=np.linspace(0, 1, 4), t_right=0.5)",
    "(fa.get('prelu', alpha=(a := np.float32([0.1, 0.2, 0.3, 0.4]))), a)",
]
METHODS = [
    "fa.gelu.grad",
    "fa.tanh.backward",
    "fa.prelu.backward_with_params",
    "fa.get('elu', alpha=np.arange(4.0)).grad",
    "fa.softmax.backward",
    "fa.log_softmax.backward",
    "fa.sparsemax.backward",
    "fa.swiglu.backward",
    "fa.glu.backward",
    "fa.mish.grad2",
    "fa.layer_norm.backward_with_params",
    "fa.get('xielu', alpha_p=np.float32([0.5]))",
    "fa.get('laplace').grad",
    "fa.get_gated('relu2')",
    "fa.get_gated(fa.get('elu', alpha=2)).backward",
]

# Between them they have every word. No name finds a lambda, so each is stored as its steps.
_SNAKE = "fa.activation(lambda x, alpha=1.5: x + np.sin(alpha * x) ** 2 / alpha)"
_PAIR = "fa.fuse(lambda a, b, *, c=np.arange(4.0): (a * b - c / 3, np.logaddexp(a, b) ** c))"
FORMULAS = [
    _SNAKE,
    f"{_SNAKE}.grad",
    f"{_SNAKE}.backward_with_params",
    f"fa.get({_SNAKE}, alpha=np.float32([1, 2, 3, 4]))",
    f"fa.get_gated({_SNAKE})",
    "fa.activation(lambda x: x)",
    f"(lambda inner: fa.activation(lambda x: inner.grad(x) + inner.grad2(x, 2)))({_SNAKE})",
    _PAIR,
    f"{_PAIR}.backward",
    "fa.activation(lambda x: np.exp(x) + np.expm1(-x) * np.tanh(x) - np.cos(np.arctan(x)))",
    "fa.activation(lambda x: np.log(np.square(x) + 1) + np.log1p(np.sqrt(abs(x))) * np.sign(x))",
    "fa.activation(lambda x: special.erf(x) + special.erfc(x) * special.ndtr(x))",
    "fa.activation(lambda x: special.expit(x) ** -2)",
    "fa.activation(lambda x: np.where((x > 0) & (x <= 1) | ~(x != -0.0), -x, np.clip(x, -1, 2)))",
    "fa.activation(lambda x, a=0.3: np.maximum(x, a) + np.minimum(x, np.inf) * (x >= a))",
    "fa.activation(lambda x, a=2: fa.gelu(x) + fa.softplus.grad(x, a) + fa.mish.grad2(x))",
    "fa.fuse(lambda a, b: fa.swiglu(a, b) + fa.hard_tanh.backward(a, x=b, max_val=0.5))",
]


def specimens(module: ModuleType) -> dict[str, dict[str, object]]:
    """By the end of their file's name."""
    functions = [f"fa.{name}" for name in module.__all__ if name[0].islower()]
    names = {"fa": module, "np": np, "special": special}
    texts = {"": functions + BOUND + METHODS, "-formulas": FORMULAS}
    return {kind: {text: eval(text, names) for text in texts[kind]} for kind in texts}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for module in (fastact, fastact.reference):
        for (kind, stored), protocol in product(specimens(module).items(), PROTOCOLS):
            name = f"{module.__name__}-{fastact.__version__}-protocol{protocol}{kind}.pickle"
            with (FOLDER / name).open("xb") as file:
                pickle.dump(stored, file, protocol)


if __name__ == "__main__":
    main()
