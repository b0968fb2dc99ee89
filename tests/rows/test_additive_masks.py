"""An additive mask of integers would keep only the padding, so it is refused as `where`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastact
from validation.samples import normal

X = normal((4, 4))
ADDITIVE = np.array([0, 0, -100, -100])
ADVICE = r"negative entry.*where=\(mask == 0\)"

MASKS = {
    **{code: ADDITIVE.astype(code) for code in ("i1", "i2", "i4", "i8", ">i4")},
    "list": ADDITIVE.tolist(),
    "number": -1,
    "broadcast": np.broadcast_to(ADDITIVE, X.shape),
    "one among positives": np.array([1, 1, 1, -1], np.int8),
    "low bytes of 0": ADDITIVE * 2**40,
}


@pytest.mark.parametrize("where", MASKS.values(), ids=MASKS)
def test_a_negative_entry_is_refused_before_anything_is_written(api, where):
    out = np.zeros_like(X)
    for function in (api.softmax, api.log_softmax):
        for causal in (False, True):
            with pytest.raises(ValueError, match=ADVICE):
                function(X, where=where, causal=causal, out=out)
    with pytest.raises(ValueError, match=ADVICE):
        api.logsumexp(X, where=where)
    assert not out.any()


def test_a_floating_mask_gets_the_same_advice(api):
    with pytest.raises(TypeError, match=r"where=\(mask == 0\)"):
        api.softmax(X, where=ADDITIVE.astype(float))


def test_the_advice_is_right_and_other_integers_still_keep(api):
    for where in (ADDITIVE == 0, np.array([255, 128, 0, 0], np.uint8), [2**40, 7, 0, 0]):
        assert_array_equal(api.softmax(np.zeros(4), where=where), [0.5, 0.5, 0, 0])
    assert api.softmax(np.zeros((2, 0)), where=np.zeros(0, int)).shape == (2, 0)


def test_a_container_refuses_it_too(contain):
    for where in (ADDITIVE, contain(ADDITIVE)):
        with pytest.raises(ValueError, match=ADVICE):
            np.asarray(fastact.softmax(contain(X[0]), where=where))
