"""Compare fastact's speed with NumPy/SciPy and whichever other peers are installed.

Each library runs in its own process, on the same CPUs. Every way to write a function in it is
checked against fastact.reference and then timed; the libraries take short turns, and the best time
counts. Inputs are normal, with a standard deviation of 3, and results are preallocated.
torch.compile needs a C++ compiler, and keeps its kernels in ~/.cache/fastact-bench.
oneDNN is a shared library, which is looked for under $DNNLROOT and in the active environment.
`make peers` installs the others.
"""

from __future__ import annotations

import argparse
import inspect
import re
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from .harness.process import BenchmarkError
from .harness.report import describe_machine, save_json
from .harness.runner import Runner
from .harness.tables import Table
from .libraries import ALL_PEERS, FASTACT, LIBRARIES, missing
from .suites import SUITES
from .suites.rows import DTYPES, FUNCTIONS

_SUITE_OPTIONS = ("function", "size", "dtype", "threads", "seed", "calls")


def _count(text: str) -> int:
    found = re.fullmatch(r"([1-9]\d*)([KM]?)", text.upper())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive count, such as 4096 or 16M")
    return int(found[1]) << {"": 0, "K": 10, "M": 20}[found[2]]


def _parser() -> argparse.ArgumentParser:
    suites = [f"  {name:<17}{suite.__doc__}" for name, suite in SUITES.items()]
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="\n".join(["suites:", *suites, f"  {'all':<17}each of these in turn"]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", default=["main"], help="see below")
    add("--function", nargs="+", choices=FUNCTIONS, metavar="NAME", help="gelu, glu.backward, ...")
    add(
        "--only",
        nargs="+",
        metavar="TEXT",
        default=(),
        help="the rows whose labels hold one of these",
    )
    add("--size", type=_count, help="elements; K is 1,024 and M is 1,048,576")
    add("--dtype", nargs="+", choices=DTYPES)
    add("--threads", type=_count)
    add("--seed", type=_count, help="of the sweep's random calls")
    add("--calls", type=_count, help="that the sweep draws (default: 1,000)")
    add("--peers", nargs="*", choices=ALL_PEERS, help="default: all that are installed")
    add("--avx2", action="store_true", help="hide AVX-512 from fastact and every peer")
    add("--baseline", type=Path, metavar="FOLDER", help="holds another fastact, timed as a peer")
    add("--rounds", type=_count, default=10, help="turns that each library takes (default: 10)")
    add("--json", type=Path, metavar="FILE", help="save the tables, and each spelling's time")
    add("--chart", type=Path, metavar="FILE", help="draw the comparisons with the peers")
    return parser


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    names = list(SUITES) if args.suites == ["all"] else args.suites
    options = {key: getattr(args, key) for key in _SUITE_OPTIONS if getattr(args, key)}
    for name in names:
        if name not in SUITES:
            parser.error(f"no suite is named {name!r}; choose from {', '.join(SUITES)}")
        for key in options.keys() - inspect.signature(SUITES[name]).parameters.keys():
            parser.error(f"the {name} suite takes no --{key}")
    if args.baseline and not (args.baseline / "fastact" / "__init__.py").is_file():
        parser.error(f"{args.baseline} holds no fastact package")
    if args.peers is None:
        args.peers = [peer for peer in ALL_PEERS if peer == "numpy" or not missing(peer)]
    needed = list(filter(None, map(missing, args.peers)))
    if args.chart and not find_spec("matplotlib"):
        needed.append("pip install matplotlib")
    if needed:
        parser.error(f"first run: {'; '.join(needed)}")
    for path in filter(None, (args.json, args.chart)):
        path.parent.mkdir(parents=True, exist_ok=True)

    tables: list[Table] = []
    peers = [LIBRARIES[peer] for peer in args.peers]
    if args.baseline:
        peers.append(FASTACT._replace(title="baseline", build=str(args.baseline.resolve())))
    runner = Runner(peers, args.rounds, args.only, args.avx2)
    for name in names:
        with closing(runner):
            for table in SUITES[name](runner, **options):
                if table.cells:
                    print(table.markdown(), end="\n\n", flush=True)
                    tables.append(table)
    if args.only and not tables:
        raise BenchmarkError(f"no row's label holds {' or '.join(args.only)}")
    machine = describe_machine(runner.versions)
    print(machine)

    if args.json:
        save_json(tables, runner.timings, machine, args.json)
    if args.chart:
        from .harness.chart import save_chart  # matplotlib is optional

        comparisons = [table for table in tables if table.charted]
        if not comparisons:
            raise BenchmarkError("--chart needs a suite that compares fastact with its peers")
        save_chart(comparisons, machine, args.chart)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"bench: {error}")
