"""python -m fastact"""

import subprocess
import sys

import pytest

import fastact as fa
from fastact.__main__ import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def table(text):
    return dict(line.split(maxsplit=1) for line in text.splitlines())


def complaint(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    assert stop.value.code == 2
    return capsys.readouterr().err


def test_info():
    facts = table(subprocess.check_output([sys.executable, "-m", "fastact", "info"], text=True))
    assert facts.keys() == fa.info().keys()
    assert facts["version"] == fa.__version__
    assert facts["isa"] in facts["supported_isas"].split(", ")


def test_no_command_prints_help(capsys):
    main([])
    assert "draw activations" in capsys.readouterr().out


def test_version(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"fastact {fa.__version__}\n")


def test_list(capsys):
    main(["list"])
    formulas = table(capsys.readouterr().out)
    assert tuple(formulas) == fa.ACTIVATIONS
    assert formulas["relu"] == "max(x, 0)"
    assert formulas["hard_tanh"].endswith("[min_val=-1, max_val=1]")


@pytest.mark.parametrize(("file", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml")])
def test_plot(pyplot, folder, file, start):
    main(["plot", "gelu", "hardtanh:min_val=-2,max_val=3", "--xlim", "-5", "6", "-o", file])
    assert (folder / file).read_bytes().startswith(start)
    values = pyplot.gcf().axes[0]
    labels = [line.get_label() for line in values.lines]
    assert labels == ["gelu", "hard_tanh(min_val=-2, max_val=3)"]
    assert values.get_xlim() == (-5, 6)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("draw", "invalid choice"),
        ("plot gelu", "-o"),
        ("plot -o a.png", "NAME"),
        ("plot gleu -o a.png", "gelu"),
        ("plot softmax -o a.png", "works along an axis"),
        ("plot elu:alpha -o a.png", "PARAMETER=NUMBER"),
        ("plot elu:beta=2 -o a.png", "no parameter 'beta'"),
        ("plot celu:alpha=0 -o a.png", "neither 0"),
        ("plot gelu --xlim 2 1 -o a.png", "the smaller first"),
        ("plot gelu -o a", "needs an extension"),
        ("plot gelu -o a.txt", "not supported"),
        ("plot gelu -o missing/a.png", "No such file"),
    ],
)
def test_mistakes_get_a_message_and_no_file(pyplot, folder, capsys, command, message):
    assert message in complaint(command, capsys)
    assert not list(folder.iterdir())


def test_without_matplotlib(monkeypatch, folder, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install ".[plot]"' in complaint("plot gelu -o a.png", capsys)
