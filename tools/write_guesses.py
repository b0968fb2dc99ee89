"""Writes the last section of docs/coming-from.md: python -m tools.write_guesses"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from fastact._functions.guesses import KEYWORDS, NAMES, PADDING_LABELS

PAGE = Path(__file__).resolve().parent.parent / "docs/coming-from.md"
HEADING = "\n## Wrong guesses\n"


def code(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def section() -> str:
    names = [row(code(n.guesses.split()), code([n.right]), n.note) for n in NAMES]
    keywords = [
        row(
            code(f"{guess}={k.value}" for guess in k.guesses.split()),
            code(k.functions.split()) or "Any that takes it",
            code([k.right]) if k.right else "Nothing",
            k.note,
        )
        for k in KEYWORDS
    ]
    lines = [
        "<!-- tools/write_guesses.py writes this section. -->",
        "",
        "fastact does not accept the following names and keywords from other libraries. Each",
        "raises an error that tells you what to write. So does using a name that only `fa.get`",
        "knows as an attribute, such as `fa.hardswish`.",
        "",
        row("Name", "Write", "Note"),
        row(*["---"] * 3),
        *names,
        "",
        row("Keyword", "Function", "Write", "Note"),
        row(*["---"] * 4),
        *keywords,
        "",
        "`backward` takes only the gradient by position: write `fa.gelu.backward(g, x=x)`.",
        f"No label is skipped by default: pass padding ({code(PADDING_LABELS)}) as `ignore_index`.",
    ]
    return "\n" + "\n".join(lines) + "\n"


def page() -> str:
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(HEADING)
    _, heading, after = rest.partition("\n## ")
    return before + HEADING + section() + heading + after


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
