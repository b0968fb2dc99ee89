"""What describes an elementwise activation, and the signatures that follow from that."""

from __future__ import annotations

from typing import Any, NamedTuple

from .rules import Rule, flat
from .vocabulary import (
    FINITE,
    OUT,
    RESULT,
    WHERE_TO_WRITE,
    WRT,
    Argument,
    Declaration,
    Domain,
    G,
    Result,
    Role,
    Signature,
    X,
)

_UNFOLDED = Domain("finite and not negative to give the derivative from y=; pass x=", lowest=0)
_Y = Argument("y", Role.DATA, text="The forward pass's output, in place of x.")
_NOT_Y = _Y._replace(role=Role.UNUSED, default=None)
_NOT_X = X._replace(role=Role.UNUSED, default=None)


def parameter(name: str, default: float, domain: Domain = FINITE, **more: Any) -> Argument:
    return Argument(name, Role.PARAMETER, default, domain=domain, **more)


class Sprint(NamedTuple):
    """How a formula runs along a long row, if that beats the plain loop. It changes no bit."""

    abreast: int = 0  # so many vectors a turn, if the CPU has four registers for each ...
    or_else: int = 0  # ... or else so many
    lagged: bool = False  # its header splits it into an opening, which runs ahead, and a closing


class Description(NamedTuple):
    name: str
    summary: str
    formula: str
    range: str  # with the default parameters
    parameters: tuple[Argument, ...] = ()
    cost: int = 100  # of the value: picoseconds per float32 element, with AVX-512
    aliases: tuple[str, ...] = ()
    from_y: bool = False  # the output determines the derivative ...
    from_y_unless_negative: str | None = None  # ... unless this parameter folds the curve
    learnable: bool = False  # has backward_with_params
    # For traced functions, from (f, x, *parameters), where f has the words by name:
    second: Rule = flat  # f''(x); the default suits straight pieces only
    partials: tuple[Rule, ...] = ()  # the value's derivative by each parameter
    slope_from_y: Rule | None = None  # from (f, y, *parameters), unless it is f'(y)
    paired: bool = False  # its header gives the value and the slope together, for programs
    smooth: bool = False  # it has every derivative, and so no slope jumps
    steep: bool = False  # its slope can overflow where the product with g does not
    poles: tuple[float, ...] = ()  # the inputs at which it is infinite
    window: tuple[float, float] = (-4.0, 4.0)  # the inputs that show its shape in a plot
    framed: tuple[float, float] | None = None  # beyond these it may leave a plot's frame
    value_sprint: Sprint = Sprint()
    slope_sprint: Sprint = Sprint()

    def declaration(self) -> Declaration:
        source = "y=y" if self.from_y else "x=x"
        example = [
            "x, g = np.array([0.25, 0.75]), np.ones(2)",
            f"y = fa.{self.name}(x)",
            f"slope = fa.{self.name}.grad(x)",
            f"dx = fa.{self.name}.backward(g, {source}, out=g)",
        ]
        if self.learnable:
            example.append(f"dx, d_params = fa.{self.name}.backward_with_params(g, x=x)")
        defaults = ", with the defaults" if self.parameters else ""
        text = f"{self.summary}.\n\nFormula: {self.formula}\nRange:   {self.range}{defaults}"
        return Declaration(self.name, text, "\n".join(example), self._methods())

    def _methods(self) -> dict[str, Signature]:
        name, cost = self.name, self.cost
        parameters = tuple(p._replace(clips=False) if p.clips else p for p in self.parameters)
        forward = (X, *parameters, OUT, WHERE_TO_WRITE), 1 + len(parameters), (RESULT,), cost
        methods = {
            "__call__": Signature(f"{name}_value", *forward, has_shortcut=True),
            "grad": Signature(f"{name}_grad", *forward, "The derivative f'(x).", has_shortcut=True),
            "grad2": Signature(
                f"{name}_grad2", *forward, "The second derivative f''(x).", second_of="grad"
            ),
            "backward": Signature(
                f"{name}_backward",
                (G, X, _NOT_Y, OUT, *parameters, WHERE_TO_WRITE),
                1,
                (RESULT,),
                cost * 3 // 2,
                "g * f'(x) in one pass, from the input x or, if `accepts_y`, from the output y.",
                instead=("y", self._backward_from_y()),
            ),
        }
        methods = {key: each._replace(as_step=(name, key)) for key, each in methods.items()}
        if self.learnable:
            methods["backward_with_params"] = Signature(
                f"{name}_backward_with_params",
                (G, X, OUT, *parameters, *[WRT] * all(p.name != WRT.name for p in parameters)),
                1,
                (RESULT, *(Result(f"d_{p.name}", gradient_of=p.name) for p in parameters)),
                cost * 5 // 2,
                "`backward`, and a dict of each parameter's gradient in that parameter's shape.",
            )
        return methods

    def _backward_from_y(self) -> Signature:
        parameters = [
            p._replace(domain=_UNFOLDED) if p.name == self.from_y_unless_negative else p
            for p in self.parameters
        ]
        arguments = (G, _NOT_X, _Y, OUT, *parameters, WHERE_TO_WRITE)
        signature = Signature(f"{self.name}_backward_from_y", arguments, 1, (RESULT,), 70)
        if self.from_y:
            return signature
        refusal = f"{self.name} cannot find its derivative from y=; pass x="
        return signature._replace(refusal=refusal)
