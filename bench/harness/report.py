"""What a run was made on, and the whole of it as JSON."""

from __future__ import annotations

import json
import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .library import Timing
from .process import cpu_count
from .tables import Table


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return found[1] if found else platform.processor() or platform.machine()


def describe_machine(versions: Mapping[str, str]) -> str:
    parts = [f"{_processor()}, {cpu_count()} CPUs", platform.system()]
    parts.append(f"Python {platform.python_version()}")
    parts += [f"{title} {version}" for title, version in versions.items()]
    return "; ".join(parts)


def _record(timing: Timing) -> dict[str, Any]:
    library, row, threads = timing.entry
    return {
        "library": "baseline" if library.build else library.name,
        "threads": threads,
        "row": {key: getattr(row, key) for key in ("label", "inputs", "dtype", "batch", "width")},
        "ns_per_element": timing.ns_per_element if timing.seconds else None,
    } | {key: value for key, value in vars(timing).items() if key != "entry"}


def save_json(tables: Sequence[Table], timings: Sequence[Timing], machine: str, path: Path) -> None:
    report = {
        "machine": machine,
        "tables": [{"title": t.title, "header": t.header, "rows": t.cells} for t in tables],
        "timings": list(map(_record, timings)),
    }
    path.write_text(json.dumps(report, indent=1) + "\n")
