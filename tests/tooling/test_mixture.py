"""The mixture example agrees with scikit-learn, and would say so if it did not."""

import re

import pytest

pytest.importorskip("sklearn")
mixture = pytest.importorskip("examples.mixture")

SMALL = ["--components", "4", "--steps", "5", "--every", "200"]


def test_it_prints_both_times_and_one_likelihood(capsys):
    mixture.main(SMALL)
    rows = re.findall(r"^(\S+) +[\d.]+ s +log-likelihood (\S+)", capsys.readouterr().out, re.M)
    (ours, found), (theirs, expected) = rows
    assert (ours, theirs) == ("fastact", "scikit-learn")
    assert float(found) == pytest.approx(float(expected), abs=1e-8)


def test_a_wrong_answer_fails(monkeypatch):
    fit = mixture.fit
    monkeypatch.setattr(mixture, "fit", lambda x, start, steps: fit(x, start, steps - 1))
    with pytest.raises(SystemExit, match="differ"):
        mixture.main(SMALL)
