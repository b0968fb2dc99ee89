"""How much of the memory of freed results is kept for new ones."""

from __future__ import annotations

import os
import sys

from .._binding import core

MIB = 2**20


def _limit_in_mib() -> int:
    text = os.environ.get("FASTACT_CACHE_MB", "").strip() or "128"
    if not text.isdecimal():
        raise ValueError(f"FASTACT_CACHE_MB must be a whole number of MiB, or 0, not {text!r}")
    return int(text)


LIMIT = min(_limit_in_mib() * MIB, sys.maxsize)


def start() -> None:
    core.keep_results(LIMIT)
