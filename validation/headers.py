"""What the opening comment of csrc/activations/NAME.h states. docs/accuracy.md gives its form."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parent.parent / "csrc" / "activations"
FORMS = {"value": "value", "grad": "slope"}  # and a header's word for each
DTYPES = ("float32", "float64")

_LIMIT = re.compile(r"(\d+) ULP( \+ (?:(\d+) )?sensitivity)?")
_HEADING = "\n *\n * Worst errors, and shares of the bound, from "
_WORST = re.compile(
    r"^ \*   (\w+) (\w+): (?:exact|(\S+) ULP at (\S+), (\S+)(?: at (\S+))?)(?: \*/)?$", re.MULTILINE
)


class Limit(NamedTuple):
    ulps: int
    sensitivities: int

    def __str__(self) -> str:
        count = "" if self.sensitivities == 1 else f"{self.sensitivities} "
        return f"{self.ulps} ULP" + (f" + {count}sensitivity" if self.sensitivities else "")


class Promise(NamedTuple):
    """The part that is written by hand. Expressions are in NumPy, of x and the parameters."""

    identity: str
    limits: dict[str, Limit]  # by form
    inner_factors: dict[str, str]  # by form: what may be subnormal, and is then multiplied up
    amplitude: str | None  # of a wave at x <= 0, whose ULP the limits count


class Worst(NamedTuple):
    """The largest error and the largest share of the bound, with their inputs, as written."""

    ulps: str = "0.00"
    at: str = ""  # empty if every result is exact
    share: str = "0%"
    share_at: str = ""


class Record(NamedTuple):
    """The part that the sweep writes."""

    stride: int
    worst: dict[tuple[str, str], Worst]  # by form and dtype


def _parts(name: str) -> tuple[str, str, str]:
    """The comment's text, the sweep's record in it, and the code."""
    comment, code = (FOLDER / f"{name}.h").read_text("utf-8").split(" */\n", 1)
    text, _, record = comment.partition(_HEADING)
    return text, record, code


@cache
def promise(name: str) -> Promise:
    text = re.sub(r"\n \*  +", " ", _parts(name)[0])  # an indented line continues the last
    fields = dict(re.findall(r"^ \* ([A-Z][\w ]+): +(.*)$", text, re.MULTILINE))

    limits = {}
    for form, word in FORMS.items():
        found = _LIMIT.fullmatch(fields.get(f"{word.title()} bound", ""))
        if not found:
            raise ValueError(
                f"{name}.h must open with a line like ' * {word.title()} bound: 4 ULP'"
            )
        limits[form] = Limit(int(found[1]), int(found[3] or 1) if found[2] else 0)
    keys = {form: f"{word.title()} factor" for form, word in FORMS.items()}
    factors = {form: fields[key] for form, key in keys.items() if key in fields}
    return Promise(fields.get("Identity", ""), limits, factors, fields.get("Amplitude"))


def record(name: str) -> Record | None:
    """None until the activation has been swept."""
    text = _parts(name)[1]
    if not text:
        return None
    forms = {word: form for form, word in FORMS.items()}
    worst = {
        (forms[word], dtype): Worst(ulps, at, share, share_at or at) if at else Worst()
        for dtype, word, ulps, at, share, share_at in _WORST.findall(text)
    }
    stride = re.search(r"--stride (\d+)", text)
    return Record(int(stride[1]) if stride else 1, worst)


def write_record(name: str, new: Record) -> None:
    text, _, code = _parts(name)
    lines = ["tools.sweep:" if new.stride == 1 else f"tools.sweep --stride {new.stride}:"]
    for dtype in DTYPES:
        for form, word in FORMS.items():
            ulps, at, share, share_at = new.worst[form, dtype]
            found = f"{ulps} ULP at {at}, {share}" + ("" if share_at == at else f" at {share_at}")
            lines.append(f" *   {dtype} {word}: {found if at else 'exact'}")
    if record(name) != new:  # or it would be compiled again
        header = text + _HEADING + "\n".join(lines) + " */\n" + code
        (FOLDER / f"{name}.h").write_text(header, "utf-8")
