"""The sweep as small tasks, run on every core and remembered as they finish."""

from __future__ import annotations

import hashlib
import pickle
import signal
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastact
from fastact._binding import core
from validation import records
from validation.samples import BF16, F16
from validation.words import UNARY, WORDS

from . import ROOT, float32, float64, words
from .measure import FORMS, Finding, Kernels, Worst, kernels_of

_HALF_TYPES = {"float16": F16, "bfloat16": BF16}
_TASK_BLOCKS = 2048


class Task(NamedTuple):
    name: str
    dtype: str
    parts: range = range(0)
    forms: tuple[str, ...] = FORMS


def _sampled(name: str) -> dict[str, int]:
    """The number of parts in the sample of each dtype that has one."""
    if name not in WORDS:
        return {"float64": float64.PARTS}
    return dict.fromkeys(("float64",) if name in UNARY else records.DTYPES, words.PARTS)


def plan(names: Sequence[str], stride: int, forms: tuple[str, ...] = FORMS) -> Iterator[Task]:
    blocks = range(0, float32.BLOCKS, stride)
    for name in names:
        if name in WORDS and "value" not in forms:
            continue
        for dtype, parts in _sampled(name).items():
            yield from (Task(name, dtype, range(i, i + 1), forms) for i in range(0, parts, stride))
        if "float32" in _sampled(name):
            continue
        yield from (Task(name, dtype, forms=forms) for dtype in _HALF_TYPES)
        for i in range(0, len(blocks), _TASK_BLOCKS):
            yield Task(name, "float32", blocks[i : i + _TASK_BLOCKS], forms)


@np.errstate(all="ignore")
def sweep_half_type(kernels: Kernels, dtype: np.dtype) -> dict[str, Finding]:
    """Every input must give the bits of the float32 result, rounded once."""
    x, found = np.arange(2**16, dtype=np.uint16).view(dtype), {}
    for form, kernel in kernels.items():
        got, expected = kernel(x), kernel(x.astype(np.float32)).astype(dtype)
        wrong = got.view(np.uint16) != expected.view(np.uint16)
        wrong &= ~(np.isnan(got) & np.isnan(expected))
        found[form] = Finding(
            len(x), int(wrong.sum()), share=Worst.of(np.where(wrong, np.inf, 0), x)
        )
    return found


def perform(task: Task) -> dict[str, Finding]:
    kernels = {form: each for form, each in kernels_of(task.name).items() if form in task.forms}
    if task.dtype in _HALF_TYPES:
        return sweep_half_type(kernels, _HALF_TYPES[task.dtype])
    if task.name in WORDS and task.dtype in _sampled(task.name):
        return words.sweep(task.name, kernels, np.dtype(task.dtype), task.parts)
    return (float32 if task.dtype == "float32" else float64).sweep(task.name, kernels, task.parts)


def fingerprint() -> str:
    """Changes with the kernels, the instruction set, the reference, the bounds and the sweep."""
    files = [
        Path(core.__file__),
        *sorted(Path(fastact.__file__).parent.rglob("*.py")),
        *sorted(Path(__file__).parent.glob("*.[pc]*")),
        *sorted((ROOT / "validation").glob("*.py")),
    ]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    return f"{fastact.info()['isa']}-{digest.hexdigest()[:16]}"


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops the sweep
    fastact.set_num_threads(1)


def run(tasks: Sequence[Task], state: Path) -> Iterator[tuple[Task, dict[str, Finding]]]:
    """Each task's findings. Those that this very build has left in `state` are not found again."""
    state.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(state / f"{fingerprint()}.db", isolation_level=None)) as journal:
        journal.execute("PRAGMA synchronous = OFF")
        journal.execute("CREATE TABLE IF NOT EXISTS done (task, findings)")
        done = dict(journal.execute("SELECT * FROM done"))
        pending = [task for task in tasks if repr(task) not in done]
        yield from ((task, pickle.loads(done[repr(task)])) for task in tasks if repr(task) in done)
        pool = ProcessPoolExecutor(initializer=_start_worker)
        try:
            for task, found in zip(pending, pool.map(perform, pending), strict=True):
                journal.execute("INSERT INTO done VALUES (?, ?)", (repr(task), pickle.dumps(found)))
                yield task, found
        finally:
            pool.shutdown(cancel_futures=True)
