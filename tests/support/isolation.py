"""Running code in a new process, where a hang or a crash fails one test and leaves no trace."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastact

TIME_OUT = 120  # seconds; only a hang should reach it
# A child imports what we did: this fastact first, then the tests and the validation package.
TESTS = Path(__file__).parents[1]
SEARCH_PATH = [Path(fastact.__file__).parents[1], *sorted(TESTS.glob("[a-z]*/")), TESTS.parent]

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
needs_threads = pytest.mark.skipif(
    fastact.info()["threads_set_by"] == "a build without threads", reason="built without threads"
)


def run_python(code, *, check=True, **variables):
    """With no threading variables but those given, and no BLAS threads to mistake for ours."""
    ignored = ("OMP_", "GOMP_", "FASTACT_NUM_THREADS")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(ignored)}
    environment["OPENBLAS_NUM_THREADS"] = "1"
    environment["PYTHONPATH"] = os.pathsep.join(map(str, SEARCH_PATH))
    process = subprocess.run(
        [sys.executable, "-P", "-c", code],
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=TIME_OUT,
    )
    assert not check or process.returncode == 0, process.stderr
    return process


def isolated(test):
    """Runs a test's body in a new process. Its arguments must be literals."""

    @functools.wraps(test)
    def launch(**arguments):
        module, name = test.__module__, test.__name__
        run_python(f"from {module} import {name}; {name}.__wrapped__(**{arguments!r})")

    return launch
