"""The accuracy sweep. docs/accuracy.md gives its method."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STATE = ROOT / "build" / "sweep"

# The bounds and the samples are the test suite's own.
sys.path.append(str(ROOT / "tests"))
