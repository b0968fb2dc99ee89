"""The metadata that depends on what is built, and where: the licence, the README and the URLs."""

from __future__ import annotations

import email
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

LICENCE = "BSD-3-Clause"
LIBGOMP_LICENCE = "GPL-3.0-or-later WITH GCC-exception-3.1"

CODE = r"(?s:```.*?```)|`[^`]*`"
LINK = r"(?P<image>!?)\[(?P<text>[^\[\]]*)\]\((?![a-z]+:)(?P<target>[^\s)]+)\)"


def licence(libgomp: bool) -> dict[str, Any]:
    if not libgomp:
        return {"license_expression": LICENCE, "license_files": ["LICENSE"]}
    return {
        "license_expression": f"{LICENCE} AND {LIBGOMP_LICENCE}",
        "license_files": ["LICENSE", "licenses/libgomp.txt"],
    }


def for_the_index(readme: str, repository: str, commit: str) -> str:
    """Relative links lead to the repository. Without one, only their text stays."""

    def resolved(found: re.Match[str]) -> str:
        image, text, target = found.group("image", "text", "target")
        if target is None:  # code
            return found[0]
        if not repository:
            return "" if image else text
        path = f"README.md{target}" if target.startswith("#") else target
        return f"{image}[{text}]({repository}/{'raw' if image else 'blob'}/{commit}/{path})"

    readme = re.sub(r"(?m)^pip install \.(?: +#.*)?$", "pip install fastact", readme)
    return re.sub(f"{CODE}|{LINK}", resolved, readme)


def index_page(root: Path = Path(), environment: Mapping[str, str] = os.environ) -> dict[str, Any]:
    # Not GitHub's own variables, which name another's repository when their CI installs fastact.
    repository = environment.get("FASTACT_REPOSITORY", "").rstrip("/")
    commit = environment.get("FASTACT_COMMIT", "")
    if bool(repository) != bool(commit):
        raise SystemExit("Set both FASTACT_REPOSITORY and FASTACT_COMMIT, or neither.")

    if not repository and (root / "PKG-INFO").exists():  # an sdist's wheel says what it says
        sdist = email.message_from_string((root / "PKG-INFO").read_text(encoding="utf-8"))
        text = sdist.get_payload()
        urls = dict(url.split(", ", 1) for url in sdist.get_all("Project-URL", []))
    else:
        text = for_the_index((root / "README.md").read_text(encoding="utf-8"), repository, commit)
        paths = {
            "Source": "",
            "Documentation": f"/tree/{commit}/docs",
            "Changelog": f"/blob/{commit}/CHANGELOG.md",
            "Issues": "/issues",
        }
        urls = {label: repository + path for label, path in paths.items() if repository}
    return {
        "long_description": text,
        "long_description_content_type": "text/markdown",
        "project_urls": urls,
    }
