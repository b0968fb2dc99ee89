"""Check and time every candidate of one entry, inside a worker."""

from __future__ import annotations

import math
import tracemalloc
from collections.abc import Callable, Iterable
from functools import partial
from time import perf_counter
from timeit import Timer
from typing import Any

import numpy as np

from .check import Expected
from .library import Candidate, Entry, Timing
from .operands import Array, Operands, make_inputs
from .row import Row
from .source import parts

_RUN = 0.001  # seconds: short, so that some runs of calls escape the machine's other work
_TURN = 0.008
_BRIEF = 0.1  # of those two, for a row that asks for it
_LONG_CALL = 0.03  # needs no warming up, and is repeated only every fourth turn
_TRIAL_TURNS = 3
_CONTENDER = 2  # after the trial, a candidate this many times slower than the best is left out


class _Loop:
    """One candidate, ready to be run many times."""

    def __init__(self, candidate: Candidate) -> None:
        self.names = dict(candidate.names)
        self._allocates = "out" not in candidate.names
        # timeit puts the code in a function, where `t += 1` would make t a local.
        used = compile(candidate.code, "<spelling>", "exec").co_names
        shared = ", ".join({"out", *(name for name in used if name in self.names)})
        self._calls = Timer(candidate.code, f"global {shared}", globals=self.names)
        self._wait = Timer(candidate.wait, globals=self.names) if candidate.wait else None

    def seconds(self, calls: int) -> float:
        return self._calls.timeit(calls) + (self._wait.timeit(1) if self._wait else 0)

    def peak_bytes(self) -> int:
        """The most that Python and NumPy hold at once for a call, beyond its operands."""
        tracemalloc.start()
        try:
            self.seconds(1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def release(self) -> None:
        """Free a new result, or every candidate would hold one."""
        if self._allocates:
            self.names.pop("out", None)


class Stopwatch:
    def __init__(
        self, entry: Entry, candidates: Callable[[str, Row, Operands], Iterable[Candidate]]
    ) -> None:
        library, row, _ = entry
        self.timing = Timing(entry)
        self.judged: dict[str, Array] = {}  # the part of each result whose error is measured
        self._loops: dict[str, _Loop] = {}
        self._turns = 0
        self._restore: Callable[[], None] | None = None  # an input that a call overwrites
        if not (spellings := row.spellings.get(library.name)):
            return
        operands = make_inputs(row)
        expected = Expected(row, operands)
        if "out" not in operands:
            operands["out"] = expected.new_out()
        out = operands["out"]
        if any(value is out for name, value in operands.items() if name != "out"):
            self._restore = partial(np.copyto, out, out.copy())
        for spelling in spellings:
            try:
                for candidate in candidates(spelling, row, operands):
                    self._admit(candidate, out, expected)
            except Exception as error:  # a peer may refuse a layout, a dtype or a tuple of axes
                if library.name == "fastact":
                    raise
                self.timing.wrong.append(f"{spelling}  # {error!r}")

    def _admit(self, candidate: Candidate, out: Any, expected: Expected) -> None:
        (library, row, _), loop = self.timing.entry, _Loop(candidate)
        for part in parts(out):
            if isinstance(part, np.ndarray):
                part.fill(123)  # or one candidate could pass on the result of the last
        self._per_call(loop, 1)
        results = list(map(candidate.to_numpy, parts(loop.names.get("out", ()))))
        if expected.admits(results):
            self._loops[candidate.label] = loop
            if row.bounded_as:
                self.judged[candidate.label] = results[0][row.judged].copy()
            if library.traced and not row.brief:
                self.timing.peak_bytes[candidate.label] = loop.peak_bytes()
        else:
            self.timing.wrong.append(candidate.label)
        loop.release()

    def _per_call(self, loop: _Loop, calls: int) -> float:
        if self._restore:
            # Applied to its own result again and again, a function drifts to easy or odd values.
            self._restore()
            calls = 1
        return loop.seconds(calls) / calls

    def take_turn(self) -> None:
        """Time each candidate for a moment, and keep its best in `seconds`."""
        fastest = min(self.timing.seconds.values(), default=math.inf)
        pace = _BRIEF if self.timing.entry.row.brief else 1
        run, trial = pace * _RUN, math.ceil(pace * _TRIAL_TURNS)
        for label, loop in self._loops.items():
            best = self.timing.seconds.get(label, math.inf)
            if self._turns >= trial and best > _CONTENDER * fastest:
                continue
            if _LONG_CALL < best < math.inf and self._turns % 4 != 1:
                continue
            # The first run refills the caches and wakes the threads.
            warm_up = self._per_call(loop, max(1, int(run / best)))
            if warm_up > _LONG_CALL:
                self.timing.seconds[label] = min(best, warm_up)
                loop.release()
                continue
            calls = math.ceil(run / min(warm_up, best))
            deadline = perf_counter() + pace * _TURN
            best = min(best, self._per_call(loop, calls))
            while perf_counter() < deadline:
                best = min(best, self._per_call(loop, calls))
            self.timing.seconds[label] = best
            loop.release()
        self._turns += 1
