"""Reading and running the manual's pages."""

import re
import textwrap
from contextlib import nullcontext
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def run(page, each_block=nullcontext):
    """Runs a page's Python blocks in order, and returns the names that they define."""
    text, names = read(page), {"__name__": "__main__"}
    for block in FENCE.finditer(text):
        if block[1] == "python":
            above = "\n" * text.count("\n", 0, block.start(2))  # tracebacks give the page's lines
            with each_block():
                exec(compile(above + textwrap.dedent(block[2]), page, "exec"), names)
    return names
