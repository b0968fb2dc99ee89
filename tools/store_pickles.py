"""Stores a release's pickles for every later one to load: python -m tools.store_pickles

Run it with that release and NumPy 1.26, whose arrays every later NumPy reads. Each file holds a
dict from an expression to its value.
"""

from __future__ import annotations

import pickle
from pathlib import Path
from types import ModuleType

import numpy as np

import fastact

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "pickles"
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
]


def specimens(module: ModuleType) -> dict[str, object]:
    functions = [f"fa.{name}" for name in module.__all__ if name[0].islower()]
    return {text: eval(text, {"fa": module, "np": np}) for text in functions + BOUND + METHODS}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for module in (fastact, fastact.reference):
        for protocol in PROTOCOLS:
            name = f"{module.__name__}-{fastact.__version__}-protocol{protocol}.pickle"
            with (FOLDER / name).open("xb") as file:
                pickle.dump(specimens(module), file, protocol)


if __name__ == "__main__":
    main()
