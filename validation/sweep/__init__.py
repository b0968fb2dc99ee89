"""The accuracy sweep. docs/dev/sweep.md gives its method."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STATE = ROOT / "build" / "sweep"
