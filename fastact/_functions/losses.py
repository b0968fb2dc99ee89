"""Losses, and sums in log space."""

from __future__ import annotations

from .vocabulary import (
    AXES,
    AXIS,
    FINITE,
    NON_NEGATIVE,
    OUT,
    PRESENT,
    RESULT,
    WHERE,
    WHERE_TO_WRITE,
    Argument,
    Declaration,
    Domain,
    Engine,
    Extent,
    G,
    Result,
    Role,
    Signature,
    X,
)

_FRACTION = Domain("from 0 to 1", 0, 1)
_LOGITS = X._replace(name="logits")
_GRAD_OUT = Argument(
    "grad_out", Role.OUT, None, "Receives grad_scale times the gradient. It may be logits."
)
_GRAD_SCALE = Argument(
    "grad_scale",
    Role.PARAMETER,
    1.0,
    "1 / count for the mean's gradient, or sample weights. It does not scale the loss.",
    domain=FINITE,
)
_CLASS_WEIGHT = Argument(
    "class_weight", Role.PARAMETER, None, "One for each class.", Extent.ENTRY, True, NON_NEGATIVE
)
_SMOOTHING = Argument(
    "label_smoothing",
    Role.SETTING,
    0.0,
    "The share spread evenly over the classes.",
    domain=_FRACTION,
)
_GRADIENT = Result("gradient", "grad_out", when="grad_out", returned=False)


def _softmax_loss(kernel: str, labels: Argument, ignore_index: Argument) -> Signature:
    arguments = (
        _LOGITS,
        labels,
        AXIS,
        ignore_index,
        _CLASS_WEIGHT,
        _SMOOTHING,
        _GRAD_OUT,
        _GRAD_SCALE._replace(extent=Extent.ROW),
        PRESENT,
    )
    results = Result("loss", extent=Extent.ROW), _GRADIENT
    return Signature(kernel, arguments, 2, results, 230, engine=Engine.ROWS, file="cross_entropy")


_IGNORED = Argument(
    "ignore_index", Role.IGNORED_LABEL, None, "Rows with this label have no loss and no gradient."
)
_LABELS = Argument(
    "labels",
    Role.LABELS,
    text="An integer class for each row, or floating soft labels of the logits' shape.",
    extent=Extent.ROW,
    exact=True,
)
_SOFT_LABELS = _LABELS._replace(
    role=Role.TARGET, extent=Extent.WHOLE, domain=NON_NEGATIVE, floating=True
)

_HARD = _softmax_loss("softmax_cross_entropy", _LABELS, _IGNORED)
_SOFT = _softmax_loss("soft_cross_entropy", _SOFT_LABELS, _IGNORED._replace(role=Role.UNUSED))

_SOFTMAX_LOSS = Declaration(
    "softmax_cross_entropy",
    "The loss -log_softmax(logits)[label] of each row, and its gradient in the same pass.",
    "logits = np.zeros((2, 5))\nlosses = fa.softmax_cross_entropy(logits, [3, 0], grad_out=logits)",
    {"__call__": _HARD._replace(instead=("labels", _SOFT))},
)

_BINARY = Signature(
    "sigmoid_cross_entropy",
    (
        _LOGITS,
        Argument(
            "targets", Role.TARGET, text="Of the logits' shape.", exact=True, domain=_FRACTION
        ),
        Argument(
            "pos_weight",
            Role.PARAMETER,
            None,
            "Multiplies the positive term.",
            domain=NON_NEGATIVE,
            neutral=1.0,
        ),
        _GRAD_OUT,
        _GRAD_SCALE,
        OUT._replace(text="Receives the losses. It may be an input."),
    ),
    2,
    (Result("loss", "out"),),
    360,
)
_BINARY_WITH_GRADIENT = _BINARY._replace(
    kernel="sigmoid_cross_entropy_with_gradient", results=(*_BINARY.results, _GRADIENT)
)

_SIGMOID_LOSS = Declaration(
    "sigmoid_cross_entropy",
    "The binary loss of each logit, and its gradient in the same pass:\n"
    "-pos_weight * target * log(sigmoid(x)) - (1 - target) * log(sigmoid(-x)).",
    "logits = np.array([2.0, -1.0])\n"
    "losses = fa.sigmoid_cross_entropy(logits, [1, 0], grad_out=logits)",
    {"__call__": _BINARY._replace(instead=("grad_out", _BINARY_WITH_GRADIENT))},
)

_TERMS = (
    AXES,
    Argument(
        "b", Role.PARAMETER, None, "Weights, of either sign. A term whose weight is 0 is left out."
    ),
    Argument("scale", Role.SETTING, 1.0, "Multiplies x.", domain=FINITE),
    WHERE,
)

_LOGSUMEXP = Declaration(
    "logsumexp",
    "log(sum(b * exp(scale * x))) over the entries that `where` keeps; -inf if there are none.",
    "x = np.log([[1.0, 2.0], [3.0, 4.0]])\n"
    "total = fa.logsumexp(x)\ndx = fa.logsumexp.backward(np.ones(2), x=x)",
    {
        "__call__": Signature(
            "logsumexp",
            (
                X,
                *_TERMS,
                Argument("keepdims", Role.KEEPDIMS, False, "Keep the axes, with length 1."),
                Argument(
                    "return_sign",
                    Role.FLAG,
                    False,
                    "Give log|sum| and its sign. Otherwise a negative sum gives NaN.",
                ),
                OUT,
            ),
            2,
            (
                Result("out", "out", Extent.ROW),
                Result("sign", extent=Extent.ROW, when="return_sign"),
            ),
            120,
            engine=Engine.ROWS,
            file="logsumexp",
            has_shortcut=True,
        ),
        "backward": Signature(
            "logsumexp_backward",
            (
                G._replace(
                    extent=Extent.ROW, text="Of the result's shape, with or without the kept axes."
                ),
                X,
                *_TERMS,
                OUT,
            ),
            1,
            (Result("dx", "out"),),
            130,
            "The gradient for x: g * scale times each term's share of the sum.",
            Engine.ROWS,
            "logsumexp",
        ),
    },
)

_LOGADDEXP = Declaration(
    "logaddexp",
    "log(exp(a) + exp(b)). The two broadcast together and promote as in NumPy.",
    "total = fa.logaddexp(np.log([1.0, 2.0]), np.log(3.0))",
    {
        "__call__": Signature(
            "logaddexp",
            (
                Argument("a", Role.DATA, text="The logarithm of one term."),
                Argument("b", Role.DATA, text="That of the other."),
                OUT,
                WHERE_TO_WRITE,
            ),
            2,
            (RESULT,),
            250,
            together=True,
        )
    },
)

DECLARATIONS = (_SOFTMAX_LOSS, _SIGMOID_LOSS, _LOGSUMEXP, _LOGADDEXP)
