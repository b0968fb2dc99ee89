"""Tests a wheel as cibuildwheel does, without its container: python -m tools.test_wheel WHEEL

A new environment gets only the wheel and the test groups, and a new folder only the test sources.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path


def main(wheel: str) -> None:
    settings = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["tool"]["cibuildwheel"]
    with tempfile.TemporaryDirectory() as folder:
        programs, tests = Path(folder, "env/bin"), Path(folder, "tests")
        venv.create(programs.parent, with_pip=True)
        groups = [f"--group={group}" for group in settings["test-groups"]]
        for wanted in ["pip>=25.1"], [wheel, *groups]:
            subprocess.run([programs / "pip", "install", "-q", *wanted], check=True)
        for source in map(Path, settings["test-sources"]):
            (tests / source).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, tests / source)
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        environment["PATH"] = f"{programs}{os.pathsep}{os.defpath}"
        command = " && ".join(settings["test-command"])
        sys.exit(subprocess.run(command, shell=True, cwd=tests, env=environment).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
