"""Show where each model's time goes, and how much faster it is with fastact than without.

python -m bench.models [MODEL ...]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

import fastact as fa
from examples import embeddings, generate

from . import workloads
from .fastact_ops import FASTACT
from .timing import Metered, check, take_turns
from .tuned_numpy import TunedNumPy

COLUMNS = ["ms", "products", "fastact", "rest", "NumPy", "ONNX RT", "serial", "rounds", "gap"]


def measure(work: workloads.Workload, seconds: float) -> list[str]:
    """A cell for each of the columns."""

    def using(ops: Any, function: Callable[[], Any] = work.run) -> Any:
        work.model.ops = ops
        return function()

    def ratio(times: dict[str, Any], name: str) -> str:
        return f"{np.median(times[name] / times['fastact']):.2f}×"

    variants = {"fastact": FASTACT, "NumPy": TunedNumPy(work.training)}
    results = {name: using(ops, work.result).copy() for name, ops in variants.items()}
    gap = check(results | ({"ONNX Runtime": work.onnx()} if work.onnx else {}))

    runs = {name: partial(using, ops) for name, ops in variants.items()}
    times = take_turns(runs, seconds)
    # The meter costs a little, so it stays out of the runs that are compared.
    meter, serial, threads = Metered(FASTACT), Metered(FASTACT), fa.get_num_threads()

    def on_one_thread() -> None:
        fa.set_num_threads(1)
        using(serial)
        fa.set_num_threads(threads)

    metered = take_turns({"default": partial(using, meter), "serial": on_one_thread}, seconds / 2)
    total = metered["default"].sum()
    shares = meter.products, meter.others, total - meter.products - meter.others
    onnx = "-"
    if work.onnx:
        pair = {"fastact": runs["fastact"], "onnx": work.onnx}
        onnx = ratio(take_turns(pair, seconds, settle=True), "onnx")
    return [
        f"{1e3 * np.median(times['fastact']):.1f}",
        *(f"{share / total:.1%}" for share in shares),
        ratio(times, "NumPy"),
        onnx,
        f"{serial.others / meter.others:.2f}×",
        str(len(times["fastact"])),
        f"{gap:.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help="minilm, distilgpt2, gpt or lstm (default: all)")
    add("--seconds", type=float, default=11, help="how long each comparison lasts")
    add("--minilm", default=embeddings.MODEL, help="a Hugging Face name, or a folder")
    add("--distilgpt2", default=generate.MODEL, help="the same")
    args = parser.parse_args()
    makers = {
        "minilm": partial(workloads.minilm, args.minilm),
        "distilgpt2": partial(workloads.distilgpt2, args.distilgpt2),
        "gpt": workloads.gpt,
        "lstm": workloads.lstm,
    }
    if unknown := [name for name in args.models if name not in makers]:
        parser.error(f"there is no {unknown[0]}; choose from {', '.join(makers)}")

    print(f"fastact: {fa.info()['isa']}, {fa.get_num_threads()} threads")
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            kernels = pool.get("architecture", "its own choice of")
            print(f"{pool['internal_api']}: {kernels} kernels, {pool['num_threads']} threads")
    print("serial: the time of fastact's own calls on one thread, over that with the default\n")
    print(f"{'':36}{'share of the time':>27}{'speed over':>18}")
    print(f"{'':27}" + "".join(f"{column:>9}" for column in COLUMNS))
    for name in args.models or makers:
        work = makers[name]()
        cells = measure(work, args.seconds)
        print(f"{work.title:27}" + "".join(f"{cell:>9}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
