from inspect import Signature
from typing import Any, Final, Self, final

from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import disjoint_base

from ._catalog import Description
from ._public import Axes, Axis

MAX_THREADS: Final[int]

@disjoint_base
class Activation:
    """An elementwise activation and its gradients. `fastact.get` finds one by name."""

    def __new__(cls, description: Description, bound: dict[str, Any], doc: str | None) -> Self: ...
    def __call__(
        self, x: ArrayLike, *args: Any, out: NDArray[Any] | None = None, **params: Any
    ) -> Any: ...
    def grad(self, x: ArrayLike, *args: Any, out: NDArray[Any] | None = None, **params: Any) -> Any:
        """The derivative f'(x). It takes the same arguments as the activation itself."""

    def backward(
        self,
        g: ArrayLike,
        *,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        out: NDArray[Any] | None = None,
        **params: Any,
    ) -> Any:
        """g * f'(x) in one pass, from the input `x` or, if `accepts_y`, from the output `y`."""

    def backward_with_params(
        self, g: ArrayLike, *, x: ArrayLike, out: NDArray[Any] | None = None, **params: Any
    ) -> tuple[Any, dict[str, Any]]:
        """`backward`, and a dict of each parameter's gradient in that parameter's shape."""

    @property
    def name(self) -> str: ...
    @property
    def accepts_y(self) -> bool:
        """Whether `backward` can work from the output, with the parameters that are bound."""

    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value: the one bound by `fastact.get`, or its default."""

    @property
    def __signature__(self) -> Signature: ...
    def __deepcopy__(self, memo: dict[int, Any]) -> Self: ...

@final
class Parameters:
    def __init__(self, description: Description, bound: dict[str, Any]) -> None: ...

def supported_isas() -> tuple[str, ...]: ...
def use_isa(name: str) -> None: ...
def current_isa() -> str: ...
def start_threads(library: bytes, cgroups: bytes) -> str | None: ...
def thread_runtime() -> str | None: ...
def set_threads(count: int, within_affinity: bool) -> None: ...
def thread_limits() -> dict[str, int]: ...
def container_kind(value: object) -> str | None: ...
def any_container(
    first: object,
    second: object = None,
    third: object = None,
    fourth: object = None,
    fifth: object = None,
    /,
) -> bool: ...
def as_array(value: ArrayLike, name: str) -> NDArray[Any]: ...
def as_floating(value: ArrayLike, name: str) -> NDArray[Any]: ...
def compact(a: NDArray[Any]) -> NDArray[Any]: ...
def converted(a: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]: ...
def promoted(a: NDArray[Any], other: ArrayLike, name: str) -> tuple[NDArray[Any], NDArray[Any]]: ...
def gate_and_up(gate: ArrayLike, up: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]: ...
def check_broadcasts(a: NDArray[Any], target: NDArray[Any], name: str) -> int: ...
def destination(out: NDArray[Any] | None, like: NDArray[Any], name: str) -> NDArray[Any]: ...
def deliver(out: NDArray[Any] | None, result: NDArray[Any]) -> Any: ...
def share_memory(a: NDArray[Any], b: NDArray[Any]) -> bool: ...
def row_axis(axis: Axis, ndim: int) -> tuple[int, ...]: ...
def row_axes(axis: Axes, ndim: int) -> tuple[int, ...]: ...
def halved_axis(axis: Axis, shape: tuple[int, ...]) -> int: ...
def checked_scale(scale: float, x: NDArray[Any], name: str) -> float: ...
def run_gated(
    activation: str,
    results: tuple[NDArray[Any], ...],
    inputs: tuple[NDArray[Any], ...],
    fresh: bool,
) -> None: ...
def run_rows(
    function: str,
    x: NDArray[Any],
    axes: tuple[int, ...],
    *,
    out: NDArray[Any] | None = None,
    g: NDArray[Any] | None = None,
    mask: NDArray[Any] | None = None,
    limits: NDArray[Any] | None = None,
    labels: NDArray[Any] | None = None,
    results: NDArray[Any] | None = None,
    scale: float = 1.0,
    gradient_scale: float = 1.0,
) -> None: ...
