"""The worst errors that the sweep has found, which it keeps in the JSON files of this folder."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from validation.promises import FORMS

RECORDS = Path(__file__).with_name("activations.json")
DTYPES = ("float32", "float64")


class Worst(NamedTuple):
    """The largest error and the largest share of the bound, with their inputs, as written."""

    ulps: str = "0.00"
    at: str = ""  # empty if every result is exact
    share: str = "0%"
    share_at: str = ""


class Record(NamedTuple):
    stride: int
    worst: dict[tuple[str, str], Worst]  # by form and dtype


def load(file: Path) -> dict[str, Any]:
    return json.loads(file.read_text("utf-8"))


def store(file: Path, name: str, entry: dict[str, Any]) -> None:
    """Each function has a line, so that a diff shows which ones changed."""
    entries = load(file) | {name: entry}
    lines = (f"  {json.dumps(key)}: {json.dumps(entries[key])}" for key in sorted(entries))
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def record(name: str) -> Record | None:
    """Of an activation's value and derivative. None until it has been swept."""
    if not (found := load(RECORDS).get(name)):
        return None
    worst = {(form, dtype): Worst(*found[form][dtype]) for form in FORMS for dtype in DTYPES}
    return Record(found["stride"], worst)


def write_record(name: str, new: Record) -> None:
    by_form = {form: {dtype: new.worst[form, dtype] for dtype in DTYPES} for form in FORMS}
    store(RECORDS, name, {"stride": new.stride} | by_form)
