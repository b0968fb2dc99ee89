"""The README becomes an index page with no dead links."""

import re
import shutil
import tomllib

import pytest
from pages import ROOT, read

import fastact as fa

if not (ROOT / "tools").is_dir():
    pytest.skip("the tools are not here", allow_module_level=True)


from tools.metadata import for_the_index, index_page

REPOSITORY = "https://example.org/o/r"
RELEASE = {"FASTACT_REPOSITORY": REPOSITORY, "FASTACT_COMMIT": "abc"}


@pytest.mark.parametrize(
    ("readme", "linked", "plain"),
    [
        ("[a\n`b`](docs/a.md#c)", f"[a\n`b`]({REPOSITORY}/blob/abc/docs/a.md#c)", "a\n`b`"),
        ("![chart](a.png)", f"![chart]({REPOSITORY}/raw/abc/a.png)", ""),
        ("[up](#top)", f"[up]({REPOSITORY}/blob/abc/README.md#top)", "up"),
        ("pip install .  # not on PyPI yet", "pip install fastact", "pip install fastact"),
    ],
)
def test_what_changes(readme, linked, plain):
    assert for_the_index(readme, REPOSITORY, "abc") == linked
    assert for_the_index(readme, "", "") == plain


@pytest.mark.parametrize("text", ["[a](https://example.org)", "`f[0](x)`", "```\n`\nf[0](x)\n```"])
def test_what_stays(text):
    assert for_the_index(text, REPOSITORY, "abc") == for_the_index(text, "", "") == text


@pytest.mark.parametrize("environment", [RELEASE, {"GITHUB_REPOSITORY": "another/project"}])
def test_our_readme(tmp_path, environment):
    shutil.copy(ROOT / "README.md", tmp_path)
    page = index_page(tmp_path, environment)
    text = page["long_description"]
    assert "pip install fastact" in text and "not on PyPI" not in text
    assert not re.findall(r'(?:\]\(|src="|href=")(?!https://).*', text)
    released = environment is RELEASE
    assert (f"{REPOSITORY}/raw/abc/" in text) == released
    assert bool(page["project_urls"]) == released


def test_a_wheel_keeps_its_sdists_page(tmp_path):
    text = f"2³²: [a]({REPOSITORY}/a)\n"
    info = f"Name: fastact\nProject-URL: Source, {REPOSITORY}\n\n{text}"
    (tmp_path / "PKG-INFO").write_text(info, encoding="utf-8")
    page = index_page(tmp_path, {})
    assert (page["long_description"], page["project_urls"]) == (text, {"Source": REPOSITORY})


@pytest.mark.parametrize("name", RELEASE)
def test_half_an_address_is_refused(name):
    with pytest.raises(SystemExit, match="or neither"):
        index_page(ROOT, {name: RELEASE[name]})


def test_the_versions_agree():
    assert tomllib.loads(read(ROOT / "pyproject.toml"))["project"]["version"] == fa.__version__
