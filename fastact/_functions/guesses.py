"""What users of other libraries try first, and fastact's spelling of it.

Only an error imports this. `tools/write_guesses.py` puts the same tables in the manual.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from . import DECLARATIONS
from .vocabulary import REQUIRED, Extent, Role, Signature


class Name(NamedTuple):
    guesses: str  # separated by spaces
    right: str
    note: str = ""


class Keyword(NamedTuple):
    guesses: str  # separated by spaces
    value: str
    right: str  # keywords of the same call, or another function
    functions: str = ""  # by default, every one that has the right keyword
    note: str = ""


_LOGITS_FIRST = "It takes logits, and then the targets, and does not average the losses."
_SOFTMAXES = "softmax log_softmax"
_NORMS = "layer_norm rms_norm"
_LOSSES = "softmax_cross_entropy sigmoid_cross_entropy"

NAMES = (
    Name("expit logistic", "fa.sigmoid(x)"),
    Name("log_expit", "fa.log_sigmoid(x)"),
    Name(
        "erf erfc ndtr",
        "fa.gelu(x)",
        "That is the whole GELU, x * ndtr(x). For the function alone, use scipy.special.",
    ),
    Name("heaviside", "fa.step(x)", "It is 1 at 0."),
    Name("clip clamp", "fa.hard_tanh(x, low, high)"),
    Name("rrelu", "fa.leaky_relu(x, 11 / 48)", "That is its form outside training."),
    Name("softmin", "fa.softmax(x, scale=-1)"),
    Name("masked_softmax", "fa.softmax(x, where=mask)"),
    Name("standardize layer_normalization", "fa.layer_norm(x)"),
    Name("rms_normalization", "fa.rms_norm(x)"),
    Name(
        "cross_entropy cross_entropy_loss categorical_crossentropy sparse_categorical_crossentropy"
        " softmax_cross_entropy_with_logits softmax_cross_entropy_with_integer_labels",
        "fa.softmax_cross_entropy(logits, labels)",
        _LOGITS_FIRST,
    ),
    Name(
        "binary_cross_entropy binary_cross_entropy_with_logits bce_with_logits_loss"
        " sigmoid_binary_cross_entropy sigmoid_cross_entropy_with_logits",
        "fa.sigmoid_cross_entropy(logits, targets)",
        _LOGITS_FIRST,
    ),
    Name("grad", "fa.gelu.grad(x)", "Each activation has its own."),
    Name("jit compile", "fa.fuse(formula)", "It takes a formula without matrix products."),
)

IN_PLACE = Keyword("inplace", "True", "out=x", note="The result must have the input's shape.")

KEYWORDS = (
    Keyword("dim dims axes", "k", "axis=k"),
    Keyword("keepdim", "True", "keepdims=True"),
    IN_PLACE,
    Keyword("temperature tau", "t", "scale=1 / t"),
    Keyword(
        "mask attn_mask",
        "mask",
        "where=mask",
        f"{_SOFTMAXES} logsumexp",
        "True keeps an entry.",
    ),
    Keyword("mask attn_mask", "additive", "bias=additive", _SOFTMAXES),
    Keyword(
        "is_causal", "True", "causal=True", note="The last query is aligned with the last key."
    ),
    Keyword("approximate", '"tanh"', "fa.gelu_tanh", "gelu", "fa.gelu is always exact."),
    Keyword("approximate", '"tanh"', "fa.geglu_tanh", "geglu", "fa.geglu is always exact."),
    Keyword("alpha slope", "a", "negative_slope=a", "leaky_relu"),
    Keyword("negative_slope alpha", "a", "fa.leaky_relu", "relu"),
    Keyword("max_value", "high", "fa.hard_tanh", "relu", "Give it min_val=0 and max_val=high."),
    Keyword("threshold", "t", "fa.threshold", "relu"),
    Keyword("threshold", "t", "lambd=t", "hard_shrink soft_shrink"),
    Keyword("default_value", "a", "value=a", "threshold"),
    Keyword("weight", "a", "alpha=a", "prelu"),
    Keyword("epsilon", "e", "eps=e", _NORMS),
    Keyword("gamma scale", "w", "weight=w", _NORMS),
    Keyword("beta offset", "w", "bias=w", "layer_norm"),
    Keyword(
        "normalized_shape", "(m, n)", "axis=(-2, -1)", _NORMS, "Name the axes, not their lengths."
    ),
    Keyword("weight", "w", "class_weight=w", "softmax_cross_entropy"),
    Keyword("ignore_class", "k", "ignore_index=k"),
    Keyword("reduction", '"mean"', "", _LOSSES, "The losses come unreduced: take their .mean()."),
    Keyword("from_logits", "True", "", _LOSSES, "It always takes logits."),
)

# What torch, Keras and segmentation data sets mark padding with.
PADDING_LABELS = (-100, -1, 255)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def for_name(name: str, get: Callable[[str], Any]) -> str:
    """What to add to the error for a name that the package lacks. Like the rest, it may be ""."""
    for entry in NAMES:
        if _plain(name) in map(_plain, entry.guesses.split()):
            return f". Write {entry.right}. {entry.note}".rstrip()
    for ours in DECLARATIONS:
        if _plain(name) == _plain(ours):
            return f". Write fa.{ours}."
    try:
        found = get(name)
    except ValueError:
        return ""
    if found.name in DECLARATIONS and not found._bound:
        return f". Write fa.{found.name}."
    return f". Write fa.get({name!r})."


def way_out(entry: Keyword, owner: str, signature: Signature) -> str | None:
    """The entry's spelling for this function or method, or None if it does not apply there."""
    function, dot, method = owner.partition(".")
    names = [argument.name for argument in signature.arguments]
    if entry is IN_PLACE:
        outs = [result for result in signature.results if result.out == "out"]
        fits = len(outs) == 1 and outs[0].extent is Extent.WHOLE and not signature.halves
        return f"out={names[0]}" if fits and signature.arguments[0].extent is Extent.WHOLE else None
    built_in = not signature.is_formula or (method == "grad2" and function in DECLARATIONS)
    if not built_in:  # a user's words may mean anything
        return None
    if entry.functions and function not in entry.functions.split():
        return None
    if entry.right.startswith("fa."):
        return entry.right + dot + method
    return entry.right if not entry.right or entry.right.partition("=")[0] in names else None


def for_keyword(owner: str, signature: Signature, keyword: str) -> str:
    text = ""
    for entry in KEYWORDS:
        if keyword in entry.guesses.split():
            right = way_out(entry, owner, signature)
            if right is not None:
                advice = f"write {right}" if right else "write nothing"
                text += f" For {keyword}={entry.value}, {advice}. {entry.note}".rstrip()
    return text and f".{text}"


def for_positions(owner: str, signature: Signature) -> str:
    """For too many arguments by position."""
    if owner in _NORMS.split():
        return ". It takes no normalized_shape: name the axes with axis=."
    if not owner.partition(".")[2].startswith("backward"):
        return ""
    leading = [a.name for a in signature.arguments[: signature.positional]]
    data = [a for a in signature.arguments[signature.positional :] if a.role is Role.DATA]
    needed = [a for a in data if a.default is REQUIRED] or data[:1]
    return f". Write {owner}({', '.join(leading + [f'{a.name}={a.name}' for a in needed])})."


def for_label(label: int) -> str:
    """For a label out of range, when none is ignored."""
    return f". To skip such rows, write ignore_index={label}." if label in PADDING_LABELS else ""


_FOR_WORDS = {
    "float()": "use NumPy's functions, and convert the result where the function is called",
    ".tolist": "convert the result where the function is called",
    ".item": "convert the result where the function is called",
    ".T": "give the reductions another axis instead",
    "matmul": "compute it outside, and for the rows' dot products, write (a * b).sum(-1)",
    "matrix product": "compute it outside and pass it in",
    "vecdot": "write (a * b).sum(-1)",
    "einsum": "write it with * and sum, or compute it outside and pass it in",
    "reshape": "reshape the argument where the function is called; a sum needs no reshape",
    "argmax": "compare, as in x == x.max(-1, keepdims=True), or compute it outside",
    "indexing": "index the argument outside; to pick a class, multiply by a one-hot array and sum",
    "a loop": "write the loop's body on the whole array, and use np.sum for a total",
}


def for_word(name: str) -> str:
    """What to do about an operation that formulas lack."""
    usual = (
        "compute that outside and pass it in, or write it in the words that docs/formulas.md lists"
    )
    return next((advice for key, advice in _FOR_WORDS.items() if key in name), usual)
