"""The limits that Linux control groups put on this process."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator


def _read(path: str) -> str:
    """A file's text; none if there is no such file, as on most systems and in most groups."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _lines(path: str) -> Iterator[str]:
    """The kernel escapes only space, tab, newline and backslash; a name may hold other blanks."""
    return filter(None, _read(path).split("\n"))


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)


def _group_folders(proc: str, controller: str) -> Iterator[str]:
    """The folder of our group and of each one above it, in either version of cgroups."""
    groups = {}
    for line in _lines(f"{proc}/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = path

    mounts: dict[str, list[tuple[str, list[str]]]] = {kind: [] for kind in groups}
    for line in _lines(f"{proc}/mountinfo"):
        mount, _, filesystem = (part.split(" ") for part in line.partition(" - "))
        kind, options = filesystem[0], filesystem[-1].split(",")
        if kind in groups and (kind != "cgroup" or controller in options):
            below = os.path.relpath(groups[kind], _unescaped(mount[3])).split("/")
            mounts[kind].append((_unescaped(mount[4]), below))

    for found in mounts.values():
        # If no mount holds the group, a container has mounted it under another name, and first.
        ours = [each for each in found if ".." not in each[1]]
        for point, below in ours or [(point, []) for point, _ in found[:1]]:
            for depth in range(len(below) + 1):
                yield os.path.join(point, *below[:depth])


def cpu_quota(proc: str = "/proc/self") -> float | None:
    """The tightest quota, in CPUs, or None if there is none."""
    quotas = []
    for folder in _group_folders(proc, "cpu"):
        fields = _read(f"{folder}/cpu.max").split() or [
            _read(f"{folder}/cpu.cfs_{name}_us").strip() for name in ("quota", "period")
        ]
        if len(fields) == 2 and all(field.isdecimal() and int(field) for field in fields):
            quotas.append(int(fields[0]) / int(fields[1]))
    return min(quotas, default=None)


def groups_limiting_threads(proc: str = "/proc/self") -> list[str]:
    """The folders that have a pids.max. The core reads it as it goes, since usage changes."""
    folders = map(os.path.normpath, _group_folders(proc, "pids"))
    return [folder for folder in dict.fromkeys(folders) if os.path.exists(f"{folder}/pids.max")]
