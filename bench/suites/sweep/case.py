"""A call of a declared function, described by its traits, and the operands that it takes."""

from __future__ import annotations

import math
from dataclasses import dataclass

from fastact._functions import DECLARATIONS
from fastact._functions.vocabulary import AXIS_ROLES, Argument, Extent, Role, Signature, data_first

from ...harness.row import drawn
from ..comparisons import dimensions
from ..rows import in_domain

FLOATING = ("float64", "float32", "float16", "bfloat16")

# How an array is drawn, and what is then done to it.
LAYOUTS = {
    "contiguous": ("contiguous", ".copy()"),  # wherever NumPy's allocator puts it
    "on a cache line": ("contiguous", ""),
    "Fortran order": ("transposed", ""),
    "column slice": ("column slice", ""),
    "every other": ("x[::2]", ""),
    "reversed": ("contiguous", "[..., ::-1]"),
    "byte-swapped": ("contiguous", ".byteswap().view(dtype({dtype!r}).newbyteorder())"),
}


@dataclass(frozen=True)
class Case:
    function: str  # such as "gelu" or "gelu.backward"
    shape: tuple[int, ...]
    dtype: str = "float64"
    layout: str = "contiguous"
    axes: tuple[int, ...] = ()  # that the function works along
    options: tuple[str, ...] = ()  # the arguments with defaults that are given
    varying: tuple[int, ...] = ()  # the axes along which its parameters vary
    boolean: bool = False  # its second operand is

    @property
    def name(self) -> str:
        return self.function.partition(".")[0]

    @property
    def method(self) -> str:
        return self.function.partition(".")[2] or "__call__"

    @property
    def signature(self) -> Signature:
        signature = DECLARATIONS[self.name].methods[self.method]
        if signature.instead and signature.instead[0] in self.options:
            return signature.instead[1]
        return signature

    @property
    def real(self) -> str:
        """The result's dtype."""
        return self.dtype if self.dtype in FLOATING else "float64"

    @property
    def axis(self) -> int | tuple[int, ...]:
        return self.axes[0] if len(self.axes) == 1 else self.axes

    @property
    def length(self) -> int:
        """Of a row: along the function's axes, or else the last."""
        return math.prod(self.shape[axis] for axis in self.axes or (-1,))

    @property
    def batched(self) -> bool:
        return 0 not in self.axes

    @property
    def items(self) -> tuple[int, int]:
        """Its row's `batch` and `width`."""
        batch = self.shape[0] if self.batched else 1
        return batch, math.prod(self.shape) // batch

    def __str__(self) -> str:
        parts = [self.function, f"{dimensions(self.shape)} {self.dtype}", self.layout]
        parts += [f"axis={self.axis}"] * bool(self.axes) + [f"{name}=" for name in self.options]
        parts += [f"parameters along {self.varying}"] * bool(self.varying)
        return ", ".join(parts + ["boolean"] * self.boolean)

    def lengths(self, extent: Extent = Extent.WHOLE, only: tuple[int, ...] | None = None) -> str:
        """An operand's shape as text, with length 1 along all but the axes in `only`."""
        lengths = []
        for axis, length in enumerate(self.shape):
            along = axis in self.axes
            if (extent is Extent.ROW and along) or (extent is Extent.ENTRY and not along):
                continue
            if only is not None and axis not in only:
                lengths += ["1"] * bool(lengths)
            elif axis == 0 and self.batched:
                lengths.append("batch")
            else:
                lengths.append(str(length // 2 if extent is Extent.HALF and along else length))
        return ", ".join(lengths)

    def array(self, values: str, lengths: str, dtype: str = "") -> str:
        stored, then = LAYOUTS[self.layout if lengths else "contiguous"]
        dtype = dtype or self.real
        return drawn(values, lengths, layout=stored, dtype=dtype) + then.format(dtype=dtype)

    def takes(self, argument: Argument) -> bool:
        if argument.role in (Role.UNUSED, Role.OUT) or argument.name.startswith("_"):
            return False
        required = argument.name not in optional(self.signature)
        return required or argument.role in AXIS_ROLES or argument.name in self.options


def optional(signature: Signature) -> list[str]:
    """The arguments that a call may leave out."""
    return [
        a.name
        for a in signature.arguments
        if (a.default is None or isinstance(a.default, float | bool)) and a.role is not Role.UNUSED
    ]


def _data(case: Case, argument: Argument) -> str:
    lengths = case.lengths(argument.extent)
    if argument.name == "y":
        along = f", {case.axis}" * bool(case.axes)
        forward = f"reference.{case.name}({drawn('3 * z', lengths, dtype='float64')}{along})"
        return f"like({case.array('z', lengths)}, {forward})"
    if argument is data_first(case.signature.arguments)[0]:
        values = "z > 0" if case.dtype == "bool" else in_domain(case.name)
        return case.array(values, lengths, case.dtype)
    return case.array("z > 0", lengths, "bool") if case.boolean else case.array("z", lengths)


def _parameter(case: Case, argument: Argument) -> str:
    """Near its default, so that it is in its domain and the peers' shortcuts hold."""
    usual = argument.default or 0.5
    if argument.extent is not Extent.WHOLE:
        only = None if argument.extent is Extent.ENTRY else ()
    else:
        only = case.varying
    lengths = case.lengths(argument.extent, only)
    if not lengths and argument.default is not None:
        return repr(0.8713 * usual)
    return drawn(f"{usual} * (0.875 + tanh(z) / 16)", lengths) + ".copy()"


def operand(case: Case, argument: Argument) -> str:
    """An argument's expression, from its role."""
    match argument.role:
        case Role.DATA | Role.GRADIENT:
            return _data(case, argument)
        case Role.PARAMETER:
            return _parameter(case, argument)
        case Role.TARGET:
            return case.array("z > 0", case.lengths(), "bool" if case.boolean else "")
        case Role.MASK:  # along rows it keeps each one's first entry, as the peers need
            some = drawn("z > -0.5", case.lengths(), dtype="bool")
            first = f"indices({case.shape}, sparse=True)[{case.axis}] == 0"
            return f"{some} | ({first})" if case.signature.along_rows else some
        case Role.LABELS:
            label = f"(1e6 * z).astype(int) % {case.length}"
            if "ignore_index" in case.options:
                label = f"where(z < 1.25, -100, {label})"
            return drawn(label, case.lengths(Extent.ROW), dtype="int64")
        case Role.IGNORED_LABEL:
            return "-100"
        case Role.SETTING:
            return repr(0.125 if argument.name != "eps" else argument.default)
    return repr(case.axis if argument.role in AXIS_ROLES else True)
