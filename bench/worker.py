"""The process in which one library runs. It answers pickled requests on its standard input."""

from __future__ import annotations

import os
import pickle
import sys
from importlib import import_module
from io import BufferedReader, FileIO
from typing import Any


def _start_torch() -> None:
    import torch

    torch.ones(1 << 20).add_(1)  # large enough to start its threads


def main(torch_order: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library that prints must not corrupt them

    def reply(value: Any) -> None:
        pickle.dump(value, replies)
        replies.flush()

    # The order of these imports is among the things measured.
    if torch_order == "imported first":
        _start_torch()
    import numpy as np

    from .stopwatch import Stopwatch

    if torch_order == "imported second":
        _start_torch()

    np.seterr(all="ignore")
    requests = BufferedReader(FileIO(sys.stdin.fileno(), closefd=False))
    setup = pickle.load(requests)
    library = import_module(f"{__package__}.libraries.with_{setup.library}")
    reply(library.configure(setup.fastact_threads or setup.threads))

    stopwatches: dict[Any, Stopwatch] = {}
    while requests.peek(1):
        case = pickle.load(requests)
        if case is None:
            stopwatches.clear()
            reply(None)
            continue
        if case not in stopwatches:
            stopwatches[case] = Stopwatch(library, case)
        stopwatches[case].take_turn()
        reply((stopwatches[case].seconds, tuple(stopwatches[case].wrong)))


if __name__ == "__main__":
    main(sys.argv[1])
