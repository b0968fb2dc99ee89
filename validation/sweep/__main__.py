"""Check every activation and elementary function against its bound. See docs/dev/sweep.md."""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing

from tqdm import tqdm

import fastact
from validation.words import WORDS

from . import STATE, report, tasks
from .measure import FORMS, Finding


def sweep(names: Sequence[str], stride: int, write: bool, forms: tuple[str, ...] = FORMS) -> int:
    findings: report.Findings = defaultdict(Finding)
    planned = list(tasks.plan(names, stride, forms))
    with closing(tasks.run(planned, STATE)) as finished:
        for task, by_form in tqdm(finished, total=len(planned), unit="task", disable=None):
            for form, found in by_form.items():
                key = task.name, form, task.dtype
                if found.wrong and not findings[key].wrong:
                    tqdm.write(f"out of bounds: {' '.join(key)} at {found.share.at!r}")
                findings[key] += found
    print(report.for_terminal(findings))
    if write:
        report.write(findings, stride)
    return int(any(found.wrong for found in findings.values()))


def main() -> int:
    parser = argparse.ArgumentParser("python -m validation.sweep", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help="activations or elementary functions (default: all)",
    )
    add("--stride", type=int, default=1, metavar="N", help="run one block of inputs in N")
    add("--form", action="append", choices=FORMS, help="run only this form; may be repeated")
    add("--write", action="store_true", help="refresh the records, and the page's tables")
    add("--tables", action="store_true", help="only rewrite the page's tables from the records")
    options = parser.parse_args()
    if options.tables:
        if options.names or options.form or options.stride != 1:
            parser.error("--tables sweeps nothing, so it takes no names, --form or --stride")
        report.write_tables()
        return 0
    known = [*fastact.ACTIVATIONS, *WORDS]
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no function {unknown[0]!r}; choose from {', '.join(known)}")
    if options.stride < 1:
        parser.error("--stride must be at least 1")
    forms = tuple(form for form in FORMS if form in (options.form or FORMS))
    if "value" not in forms and options.names and set(options.names) <= WORDS.keys():
        parser.error("an elementary function has only the form 'value'")
    names = list(dict.fromkeys(options.names or known))
    try:
        return sweep(names, options.stride, options.write, forms)
    except KeyboardInterrupt:
        print("Stopped. The same command resumes.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
