"""Writes the tables of words in the manual: python -m tools.write_words"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fastact._formula import spellings, statistics
from fastact._formula.composed import FUNCTIONS
from fastact._formula.conversions import STAND_INS
from fastact._functions import WORDS

DOCS = Path(__file__).resolve().parent.parent / "docs"
TABLE = re.compile(r"(?<=<!-- tools/write_words.py writes this table. -->\n\n)(\|.*\n)+")
ELEMENTWISE = ("logaddexp", "sigmoid_cross_entropy")


def spelled_in(module: object) -> list[object]:
    name = getattr(module, "__name__", "")
    return [k for k, how in statistics.SPELLINGS.items() if getattr(how, "__module__", "") == name]


def functions(keys: Iterable[object]) -> list[str]:
    own = [key for key in keys if getattr(key, "__module__", "").startswith("numpy")]
    return [f"{f.__module__}.{f.__name__}".removeprefix("numpy.") for f in own if f is not np.ufunc]


def methods(keys: Iterable[object]) -> list[str]:
    return [key[1:] for key in keys if isinstance(key, str) and key.startswith(".")]


def table(rows: dict[str, Iterable[str]]) -> str:
    cells = {kind: ", ".join(f"`{w}`" for w in sorted(set(words))) for kind, words in rows.items()}
    return "| Kind | Words |\n|---|---|\n" + "".join(f"| {k} | {v} |\n" for k, v in cells.items())


def tables() -> dict[str, str]:
    plain, reducing = spelled_in(spellings), spelled_in(statistics)
    ufuncs = [key.__name__ for key in statistics.SPELLINGS if isinstance(key, np.ufunc)]
    of_ufuncs = [key for key in reducing if isinstance(key, str) and key.endswith(".reduce")]
    elementwise = {
        "NumPy's ufuncs": ufuncs,
        "NumPy's other functions": [*functions(plain), *STAND_INS["numpy"]],
        "An array's methods and attributes": [*methods(plain), "copy", "dtype", "shape"],
        "`scipy.special`": [name for word in WORDS.values() for name in word.scipy],
        "fastact's functions": [*ELEMENTWISE, "stop_gradient"],
    }
    reductions = {
        "NumPy's functions": [*functions(reducing), *of_ufuncs],
        "An array's methods": methods(reducing),
        "`scipy.special`": STAND_INS["scipy"],
        "fastact's functions": FUNCTIONS.keys() - ELEMENTWISE,
    }
    return {"formulas.md": table(elementwise), "reductions.md": table(reductions)}


def pages() -> dict[Path, str]:
    return {
        DOCS / name: TABLE.sub(text, (DOCS / name).read_text(encoding="utf-8"))
        for name, text in tables().items()
    }


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")
