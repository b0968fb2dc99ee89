"""The manual's and the docstrings' examples run, its links resolve, and its gallery is current."""

import doctest
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from pages import DOCS, FENCE, ROOT, read, run

import fastact as fa
import fastact.plot
import fastact.reference

if not DOCS.is_dir():
    pytest.skip("the manual is not here", allow_module_level=True)

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
MAINTAINERS_PAGES = sorted(DOCS.glob("dev/*.md"))  # their code is excerpts, so it is not run
OPTIONAL = {
    *("autograd", "dask", "distributed", "jax", "matplotlib", "ml_dtypes", "numba", "onnx"),
    *(
        "onnxruntime",
        "pandas",
        "pint",
        "polars",
        "scipy",
        "sklearn",
        "threadpoolctl",
        "torch",
        "xarray",
    ),
}
DOCUMENTED = {
    "fastact": fa,
    "reference": fa.reference,
    "plot": fastact.plot.plot,
    **{name: getattr(fa, name) for name in fa.__all__},
}
WITH_EXAMPLES = [name for name, thing in DOCUMENTED.items() if ">>>" in (thing.__doc__ or "")]

in_checkout = pytest.mark.skipif(not (ROOT / "tools").is_dir(), reason="needs the whole checkout")


@pytest.fixture
def scratch(tmp_path, monkeypatch, set_threads):
    """Examples may write files, open figures and set the number of threads."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@contextmanager
def skipping_absent_libraries():
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"needs {error.name}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, scratch):
    absent = set()

    @contextmanager
    def going_on_without_libraries():
        try:
            yield
        except ModuleNotFoundError as error:
            if error.name not in OPTIONAL:
                raise
            absent.add(error.name)
        except NameError:  # a block that was left out may define the name
            if not absent:
                raise

    run(page, going_on_without_libraries)
    if absent:
        pytest.skip(f"{page.name} ran, but for the blocks that need {', '.join(sorted(absent))}")


def test_a_failing_block_is_reported_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\na = 1\n```\n\n```sh\nls\n```\n\n```python\nassert a == 2\n```\n")
    with pytest.raises(AssertionError) as failure:
        run(page)
    assert failure.traceback[-1].lineno + 1 == 10


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples_run(name, scratch):
    examples = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, {}, name, None, None)
    with skipping_absent_libraries():
        try:
            assert doctest.DebugRunner(verbose=False).run(examples).attempted
        except doctest.UnexpectedException as failure:
            raise failure.exc_info[1] from None


def test_every_activation_has_an_example():
    assert {"fastact", "plot", "softmax", "swiglu", *fa.ACTIVATIONS} <= set(WITH_EXAMPLES)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@in_checkout
@pytest.mark.parametrize("page", PAGES + MAINTAINERS_PAGES, ids=lambda page: page.name)
def test_links_and_images_resolve(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", read(page)))
    broken = []
    for link in re.findall(r'(?:\]\(|src="|href=")([^\s)"]+)', prose):
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        to_a_heading = anchor and target.suffix == ".md"
        if not target.exists() or (to_a_heading and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@in_checkout
def test_the_gallery_is_current():
    from tools import gallery

    assert read(gallery.PAGE) == gallery.page(), "run python -m tools.gallery"
    assert gallery.caption().encode() in gallery.PICTURE.read_bytes(), "run python -m tools.gallery"


@in_checkout
@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
@pytest.mark.parametrize("readme", ["# fastact\n", "```python\n```\n```sh\nfastact\n```\n"])
def test_the_install_check_needs_an_example(tmp_path, readme):
    (tmp_path / "README.md").write_text(readme)
    (tmp_path / "tools").mkdir()
    script = shutil.copy(ROOT / "tools" / "check_install.sh", tmp_path / "tools")
    done = subprocess.run([script, "no.whl", "numpy"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "python block is missing" in done.stderr
