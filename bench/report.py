"""What a run was made on, and the whole of it as JSON."""

from __future__ import annotations

import json
import math
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from .case import Timing
from .libraries import LIBRARIES
from .process import cpu_count
from .tables import Table


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return found[1] if found else platform.processor() or platform.machine()


def describe_machine(versions: Mapping[str, str]) -> str:
    parts = [f"{_processor()}, {cpu_count()} CPUs", platform.system()]
    parts.append(f"Python {platform.python_version()}")
    parts += [f"{LIBRARIES[name].title} {version}" for name, version in versions.items()]
    return "; ".join(parts)


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else value


def save_json(tables: Sequence[Table], timings: Sequence[Timing], machine: str, path: Path) -> None:
    report = {
        "machine": machine,
        "tables": [{"title": t.title, "header": t.header, "rows": t.rows} for t in tables],
        "timings": [
            asdict(timing) | {"ns_per_element": _or_none(timing.ns_per_element)}
            for timing in timings
        ],
    }
    path.write_text(json.dumps(report, indent=1) + "\n")
