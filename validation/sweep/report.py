"""The sweep's findings on the terminal, in the records, and in docs/dev/sweep.md."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

import fastact
from validation import bounds, curvature, promises, records, words

from . import ROOT
from .measure import Finding, Worst

Findings = dict[tuple[str, str, str], Finding]  # by name, form and dtype

PAGE = ROOT / "docs" / "dev" / "sweep.md"
ROUNDED = 0.501  # ULP; the oracles have an error of their own


def label(name: str, form: str) -> str:
    return name if form == "value" else f"{name}.{form}"


def listed(functions: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"`{label(*function)}`" for function in functions)


def ulps(size: float) -> str:
    if size < 1000:
        return f"{size:.2f}" if size < 10 else f"{size:.0f}"
    return f"{size:.0e}".replace("e+0", "e").replace("e+", "e")


def percent(share: float) -> str:
    return f"{share:.0%}" if share < 10 else f"{ulps(share)}×"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def replace_section(marker: str, text: str) -> None:
    start, end = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    before, rest = PAGE.read_text("utf-8").split(start)
    PAGE.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}", "utf-8")


def _at(worst: Worst, dtype: str) -> str:
    operands = np.array(worst.at, np.float64 if dtype == "float64" else np.float32, ndmin=1)
    return ", ".join(map(str, operands))


def for_terminal(findings: Findings) -> str:
    """A line for each function in float32 and float64, and for a half type that is wrong."""
    line = "{:24}{:9}{:>14}{:>8}  {:25}{:>6}  {:25}{:>6}".format
    lines = [line("function", "dtype", "inputs", "ULP", "at", "share", "at", "wrong")]
    for (name, form, dtype), found in sorted(findings.items()):
        if dtype in records.DTYPES or found.wrong:
            error = ulps(found.ulps.size), _at(found.ulps, dtype)
            share = percent(found.share.size), _at(found.share, dtype)
            lines.append(
                line(label(name, form), dtype, f"{found.inputs:,}", *error, *share, found.wrong)
            )
    return "\n".join([*lines, "", verdict(findings)])


def verdict(findings: Findings) -> str:
    totals: dict[str, Finding] = {}
    for (_, _, dtype), found in sorted(findings.items()):
        totals[dtype] = totals.get(dtype, Finding()) + found
    counts = "; ".join(f"{t.wrong:,} of {t.inputs:,} in {dtype}" for dtype, t in totals.items())
    return f"Results out of bounds, with the `{fastact.info()['isa']}` kernels: {counts}."


def _as_written(found: Finding, dtype: str) -> records.Worst:
    if not (found.ulps.size or found.share.size):
        return records.Worst()
    size = found.ulps.size if found.ulps.size <= ROUNDED else max(found.ulps.size, 0.51)
    share = percent(found.share.size), _at(found.share, dtype)
    return records.Worst(ulps(size), _at(found.ulps, dtype), *share)


def write(findings: Findings, stride: int) -> None:
    """Into the records of those that were swept, and from all the records into the page."""
    of_words = {key: found for key, found in findings.items() if key[0] in words.WORDS}
    of_grad2 = {key: found for key, found in findings.items() if key[1] == "grad2"}
    rest = {key: findings[key] for key in findings.keys() - of_words.keys() - of_grad2.keys()}
    for part, writer in (
        (of_words, _write_words),
        (of_grad2, _write_grad2),
        (rest, _write_activations),
    ):
        if part:
            writer(part, stride)


def _write_words(findings: Findings, stride: int) -> None:
    for name in {name for name, _, _ in findings}:
        worst = {dtype: findings[name, "value", dtype].ulps for dtype in records.DTYPES}
        written = {dtype: (ulps(each.size), _at(each, dtype)) for dtype, each in worst.items()}
        words.write_record(name, words.Record(stride, written))
    replace_section("words", worst_of_words())


def _record(findings: Findings, name: str, stride: int) -> records.Record:
    worst = {
        (form, dtype): _as_written(found, dtype)
        for (swept, form, dtype), found in findings.items()
        if swept == name and dtype in records.DTYPES
    }
    return records.Record(stride, worst)


def _write_grad2(findings: Findings, stride: int) -> None:
    for name in {name for name, _, _ in findings}:
        curvature.write_record(name, _record(findings, name, stride))
    replace_section("grad2", worst_of_grad2())


def _write_activations(findings: Findings, stride: int) -> None:
    for name in {name for name, _, _ in findings}:
        new = _record(findings, name, stride)
        if len(new.worst) < len(promises.FORMS) * len(records.DTYPES):
            if not (old := records.record(name)):
                raise SystemExit(f"The first record of {name} needs both its value and its grad.")
            new = records.Record(max(stride, old.stride), old.worst | new.worst)
        records.write_record(name, new)
    replace_section("sweep", worst_errors())
    if len({key[:2] for key in findings}) == len(fastact.ACTIVATIONS) * len(promises.FORMS):
        replace_section("verdict", verdict(findings))


def _partial(name: str, stride: int) -> str:
    return f"**`{name}` had a partial sweep, with `--stride {stride}`.**"


def write_tables() -> None:
    """From the records as they stand. The verdict is not among them."""
    replace_section("sweep", worst_errors())
    replace_section("grad2", worst_of_grad2())
    replace_section("words", worst_of_words())


def worst_of_words() -> str:
    """The page's table of elementary functions."""
    rows, notes = [], []
    for name, word in words.WORDS.items():
        if record := words.record(name):
            cells = []
            for error, at in map(record.worst.get, records.DTYPES):
                x, _, y = at.partition(", ")
                cells += [error, x, y]
            rows.append([f"`{name}`", str(word.ulps), *cells])
            notes += [_partial(name, record.stride)] if record.stride > 1 else []
    columns = (cell for dtype in records.DTYPES for cell in (f"{dtype} ULP", "at x", "and y"))
    return "\n\n".join([table(["Function", "Bound in ULP", *columns], rows), *notes])


def worst_errors() -> str:
    """The page's table of values and slopes."""
    swept = _swept(records.record)
    notes = [_partial(name, each.stride) for name, each in swept.items() if each.stride > 1]
    return "\n\n".join([_worst(swept, lambda name: promises.promise(name).limits), *notes])


def worst_of_grad2() -> str:
    swept, notes = _swept(curvature.record), []
    for stride in sorted({each.stride for each in swept.values()} - {1}):
        names = listed((name, "grad2") for name, each in swept.items() if each.stride == stride)
        notes.append(f"**These had a partial sweep, with `--stride {stride}`:** {names}.")
    return "\n\n".join([_worst(swept, lambda name: {"grad2": bounds.grad2_limit(name)}), *notes])


def _swept(read: Callable[[str], records.Record | None]) -> dict[str, records.Record]:
    return {name: record for name in fastact.ACTIVATIONS if (record := read(name))}


def _worst(
    swept: dict[str, records.Record], limits: Callable[[str], dict[str, promises.Limit]]
) -> str:
    rows, rounded = [], []
    for name, record in swept.items():
        for form, limit in limits(name).items():
            worst = [record.worst[form, dtype] for dtype in records.DTYPES]
            if all(float(each.ulps) <= ROUNDED for each in worst):
                rounded.append((name, form))
                continue
            cells = (cell for each in worst for cell in (each.ulps, each.at, each.share))
            rows.append([listed([(name, form)]), *map(str, limit), *cells])
    columns = (cell for dtype in records.DTYPES for cell in (f"{dtype} ULP", "at x", "Share"))
    header = ["Function", "Bound in ULP", "Plus sensitivities", *columns]
    within = f"These are within half a ULP in both types: {listed(rounded)}."
    return "\n\n".join([table(header, rows), within])
