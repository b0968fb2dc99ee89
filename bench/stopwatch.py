"""Check and time every spelling of one case, inside a worker."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from time import perf_counter
from timeit import Timer
from types import ModuleType
from typing import Any

import numpy as np

from .case import Case
from .check import Convert, make_check
from .contest import Contest, peak_bytes
from .expected import prepare
from .formula import parts
from .libraries import Spelling
from .operands import Array, make_operands
from .problem import Problem

_BATCH = 0.001  # seconds: short, so that some batches escape the machine's other work
_TURN = 0.008
_LONG_CALL = 0.03  # needs no warming up, and is repeated only every fourth turn
_TRIAL_TURNS = 3
_CONTENDER = 2  # after the trial, a spelling this many times slower than the best is left out


class _Batch:
    """One spelling, ready to be run many times."""

    def __init__(self, spelling: Spelling) -> None:
        self.names = dict(spelling.names)
        self._allocates = "out" not in spelling.names
        # timeit puts the code in a function, where `t += 1` would make t a local.
        used = compile(spelling.code, "<spelling>", "exec").co_names
        shared = ", ".join({"out", *(name for name in used if name in self.names)})
        self._calls = Timer(spelling.code, f"global {shared}", globals=self.names)
        self._wait = Timer(spelling.wait, globals=self.names) if spelling.wait else None

    def seconds(self, calls: int) -> float:
        return self._calls.timeit(calls) + (self._wait.timeit(1) if self._wait else 0)

    def release(self) -> None:
        """Free a new result, or every spelling would hold one."""
        if self._allocates:
            self.names.pop("out", None)


class Stopwatch:
    def __init__(self) -> None:
        self._restore: Callable[[], None] | None = None  # an input that a call overwrites
        self._batches: dict[str, _Batch] = {}
        self._turns = 0
        self.seconds: dict[str, float] = {}
        self.wrong: list[str] = []
        self.peak_bytes: dict[str, int] = {}
        self.results: dict[str, Array] = {}  # their judged rows

    @classmethod
    def of_contest(cls, contest: Contest, rivals: bool) -> Stopwatch:
        """For the rivals, or else for the call."""
        self = cls()
        checked = not (rivals and contest.yardstick)
        expected = contest.expected() if checked else None
        for code in contest.rivals if rivals else [contest.call]:
            batch = _Batch(Spelling(code, code, contest.names()))
            batch.seconds(1)
            if not checked or contest.agree(batch.names["out"], expected):
                self._batches[code] = batch
                self.peak_bytes[code] = peak_bytes(code, batch.names)
            else:
                self.wrong.append(code)
        return self

    @classmethod
    def of_case(cls, library: ModuleType, case: Case) -> Stopwatch:
        self, operands = cls(), make_operands(case)
        if case.in_place:
            self._restore = partial(np.copyto, operands["x"], operands["x"].copy())

        check = make_check(case, operands)
        spellings = library.spellings(case, operands)
        self._admit(spellings, operands["out"], check, library.to_numpy, case.judged_rows)
        return self

    @classmethod
    def of_problem(cls, library: ModuleType, problem: Problem) -> Stopwatch:
        self, (operands, check) = cls(), prepare(problem)
        self._admit(library.solutions(problem, operands), operands["out"], check, library.to_numpy)
        if problem.call in self._batches:
            names = self._batches[problem.call].names
            self.peak_bytes[problem.call] = peak_bytes(problem.call, names)
        return self

    def _admit(
        self,
        spellings: Iterable[Spelling],
        out: Any,
        check: Callable[[Any, Convert], bool],
        convert: Convert,
        judged: slice | None = None,
    ) -> None:
        for spelling in spellings:
            for part in parts(out):
                part.fill(123)  # or one spelling could pass on the result of the last
            batch = _Batch(spelling)
            self._per_call(batch, 1)
            if check(batch.names["out"], convert):
                self._batches[spelling.label] = batch
                if judged:
                    self.results[spelling.label] = convert(batch.names["out"])[judged].copy()
            else:
                self.wrong.append(spelling.label)
            batch.release()

    def _per_call(self, batch: _Batch, calls: int) -> float:
        if self._restore:
            # Applied to its own result again and again, a function drifts to easy or odd values.
            self._restore()
            calls = 1
        return batch.seconds(calls) / calls

    def take_turn(self) -> None:
        """Time each spelling for a moment, and keep its best in `seconds`."""
        fastest = min(self.seconds.values(), default=math.inf)
        for label, batch in self._batches.items():
            best = self.seconds.get(label, math.inf)
            if self._turns >= _TRIAL_TURNS and best > _CONTENDER * fastest:
                continue
            if _LONG_CALL < best < math.inf and self._turns % 4 != 1:
                continue
            # The first batch refills the caches and wakes the threads.
            warm_up = self._per_call(batch, max(1, int(_BATCH / best)))
            if warm_up > _LONG_CALL:
                self.seconds[label] = min(best, warm_up)
                batch.release()
                continue
            calls = math.ceil(_BATCH / min(warm_up, best))
            deadline = perf_counter() + _TURN
            best = min(best, self._per_call(batch, calls))
            while perf_counter() < deadline:
                best = min(best, self._per_call(batch, calls))
            self.seconds[label] = best
            batch.release()
        self._turns += 1
