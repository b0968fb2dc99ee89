"""The checks that a built-in function makes of its parameters, for a formula that passes it some.

A key is a function's name, or an activation's with ".backward" for its slope from y.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._binding.form import Form
from .._binding.function import Function
from .._functions import DECLARATIONS
from .._functions.vocabulary import OUT, RESULT, Argument, Engine, Role, Signature, X
from .._runtime.caching import cached


@cached
def checked_arguments(key: str) -> tuple[Argument, ...]:
    name, _, method = key.partition(".")
    signature = DECLARATIONS[name].methods[method or "__call__"]
    signature = signature.variants()[-1] if method else signature
    return tuple(a for a in signature.arguments if a.domain and not a.name.startswith("grad_"))


class ParameterCheck:
    """Raises what the built-in would for these parameters."""

    def __init__(self, key: str) -> None:
        parameters = [a._replace(role=Role.PARAMETER, exact=False) for a in checked_arguments(key)]
        arguments, count = (X, *parameters, OUT), 1 + len(parameters)
        self.form = Form(
            key, Signature("interpret", arguments, count, (RESULT,), 0, "", Engine.PROGRAM)
        )
        self._function = Function(self.form, {}, lambda *computed: None)

    def __call__(self, parameters: Sequence[Any], dtype: Any) -> None:
        nothing = np.empty((0, *np.broadcast_shapes(*map(np.shape, parameters))), dtype)
        self._function(nothing, *parameters)


@cached
def parameter_check(key: str) -> ParameterCheck:
    return ParameterCheck(key)
