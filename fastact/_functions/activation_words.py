"""Each built-in activation is also some words of formulas. csrc/map/activation.c has their code."""

from __future__ import annotations

from typing import Any

from .activations import DESCRIPTIONS
from .words import Pole, Sign, Word, not_negative, of_exponential, positive

# The forms: f(x), f'(x), both at once, and a b f'(x), where a and b follow the parameters.
VALUE, GRAD, PAIR, GRAD_TIMES_BOTH = "value", "grad", "pair", "grad_times_both"


def word_for(activation: str, form: str) -> str:
    return f"{activation}_{form}"


_EXPONENTIAL = {"tangent": of_exponential, "times_both": word_for("exponential", GRAD_TIMES_BOTH)}
_MORE: dict[tuple[str, str], dict[str, Any]] = {
    ("exponential", VALUE): {**_EXPONENTIAL, "sign": positive},
    ("exponential", GRAD): _EXPONENTIAL,
    ("sigmoid", VALUE): {"scipy": ("expit",), "sign": positive},
    ("tanh", VALUE): {"numpy": ("tanh",)},
    ("logit", VALUE): {"scipy": ("logit",)},
    ("log_sigmoid", VALUE): {"scipy": ("log_expit",)},
    ("softplus", VALUE): {"sign": lambda x, beta: min(beta, Sign.NOT_NEGATIVE)},
    ("relu", VALUE): {"sign": not_negative},
    ("relu2", VALUE): {"sign": not_negative},
}


def _forms(name: str) -> list[Word]:
    entry = DESCRIPTIONS[name]
    value = Word(
        1 + len(entry.parameters),
        cost=entry.cost - 30,
        poles=tuple(map(Pole, entry.poles)),
        smooth=entry.smooth,
        jumps=not entry.smooth,
        activation=name,
        form=VALUE,
        defaults=tuple(parameter.default for parameter in entry.parameters),
    )
    if not entry.steep:
        pair = value._replace(form=PAIR, gives_two=True, cost=value.cost + 30)
        return [value, value._replace(form=GRAD), *[pair] * entry.paired]
    return [
        value,
        value._replace(form=GRAD, times_both=word_for(name, GRAD_TIMES_BOTH)),
        Word(value.arity + 2, cost=entry.cost, activation=name, form=GRAD_TIMES_BOTH),
    ]


ACTIVATION_WORDS = {
    word_for(name, word.form): word._replace(**_MORE.get((name, word.form), {}))
    for name in DESCRIPTIONS
    for word in _forms(name)
}
