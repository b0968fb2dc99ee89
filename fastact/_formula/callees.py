"""What a call of one of fastact's functions becomes, inside a formula."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .._binding.form import Form
from .._binding.tape import unknown_word
from .composed import composition_of
from .pickles import Replay
from .recording import Recording, outside_names
from .traced import Traced, built_in


def _replayed(recording: Recording, _numbers: Any, **named: Any) -> list[Any]:
    names = list(recording.header.arguments)
    names[0] = "x" if recording.header.is_activation else names[0]
    replay = Replay(recording, [named[each] for each in outside_names(recording.steps)], _numbers)
    results = replay(*map(named.get, names))
    return list(results) if recording.several else [results]


def callee_of(form: Form) -> Traced | Callable[..., list[Any]]:
    """One step, or a function of the arguments by name that takes several."""
    signature = form.signature
    if any(result.gradient_of for result in signature.results) or signature.gives_dict:
        raise unknown_word(f"{form.owner}, which sums its gradients")
    if signature.reduces:
        recording, method = signature.traced.origin
        if method != "__call__":
            raise unknown_word(f"{form.owner}, the gradient of a reduction")
        return partial(_replayed, recording)
    if signature.traced is None and signature.as_step:
        signature = built_in(*signature.as_step)
    if callee := signature.traced or composition_of(form.owner, signature):
        return callee
    raise unknown_word(f"fastact.{form.owner}")
