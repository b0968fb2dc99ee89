"""The words in which a function is declared."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from math import inf
from typing import Any, NamedTuple


class Role(Enum):
    """What an argument is for."""

    DATA = "data"  # decides the result's dtype; the first one gives the call its shape
    GRADIENT = "gradient"  # the same, but a Python number takes the others' dtype
    PARAMETER = "parameter"  # is rounded to the type computed in, and checked against its domain
    TARGET = "target"  # a parameter of the data's own size, such as soft labels
    MASK = "mask"  # keeps the entries where it is not 0
    LABELS = "labels"  # a position along the axis, for each row
    SETTING = "setting"  # a parameter that is a single number
    IGNORED_LABEL = "ignored label"
    AXIS = "axis"
    AXES = "axes"  # one, a tuple, or None for all
    CAUSAL = "causal"  # a flag: row i of the last two axes, Q by K, ends after entry i + K - Q
    KEEPDIMS = "keepdims"  # a flag: results for each row keep the axes, with length 1
    FLAG = "flag"  # asks for a result
    NUMBERS = "numbers"  # a tuple of those that a formula read from outside
    WANTED = "wanted"  # the names of the parameters whose gradients are to be returned
    OUT = "out"
    UNUSED = "unused"  # must be None in this signature


DATA_ROLES = (Role.DATA, Role.GRADIENT)
ARRAY_ROLES = (*DATA_ROLES, Role.PARAMETER, Role.TARGET, Role.MASK, Role.LABELS)
NUMERIC_ROLES = (*ARRAY_ROLES, Role.SETTING)  # a container may hold any of these
KERNEL_ROLES = (*NUMERIC_ROLES, Role.IGNORED_LABEL, Role.CAUSAL)
AXIS_ROLES = (Role.AXIS, Role.AXES)


def data_first(arguments: Iterable[Argument]) -> list[Argument]:
    """The data, then the gradients, and then the rest as they were."""
    return sorted(arguments, key=lambda a: (a.role is not Role.DATA, a.role is not Role.GRADIENT))


class Extent(Enum):
    """An array's length along the axes that a call works along, beside the first operand's."""

    WHOLE = "whole"
    HALF = "half"
    ROW = "row"  # it lacks those axes
    ENTRY = "entry"  # it has that one axis alone


class Engine(Enum):
    """The folder of csrc that runs a signature."""

    MAP = "map"
    ROWS = "rows"
    PROGRAM = "program"


class Habit:
    """How another library's reduction may differ from NumPy's of the same spelling."""

    SKIPS_NAN = "skips NaN"
    WORKS_BY_COLUMN = "works by column"  # if no axis is given
    IS_UNBIASED = "is unbiased"  # if no ddof is given


class Domain(NamedTuple):
    """The values that a parameter may take in the type computed in. NaN is never one."""

    words: str  # for an error message
    lowest: float = -inf
    highest: float = inf
    finite: bool = True
    invertible: bool = False


NUMBER = Domain("a number, not NaN", finite=False)
FINITE = Domain("finite")
INVERTIBLE = Domain("finite, and neither 0 nor subnormal", invertible=True)
NON_NEGATIVE = Domain("finite and not negative", lowest=0)


class Missing(Enum):
    REQUIRED = "required"


REQUIRED = Missing.REQUIRED


class Argument(NamedTuple):
    name: str
    role: Role
    default: Any = REQUIRED  # an operand whose default is None may be absent
    text: str = ""
    extent: Extent = Extent.WHOLE
    exact: bool = False  # it has the shape of its extent, and is not broadcast to it
    domain: Domain | None = None
    at_most: str | None = None  # another parameter, which this one may not exceed
    clips: bool = False  # the output stops at it, so a slope from y needs it rounded as y was
    per_entry: bool = False  # if it is 1-D, the last axis must be among those of the rows
    floating: bool = False  # integers are refused, as they would mean something else
    kernel_widens: bool = False  # the kernel finds where its float64 array does not fit float32
    neutral: float | None = None  # what None stands for, in an elementwise kernel
    absent: float | None = None  # of the first operand: the value that takes no part in a row


class Result(NamedTuple):
    name: str
    out: str | None = None  # the argument that may receive it; a tuple if several name the same
    extent: Extent = Extent.WHOLE
    gradient_of: str | None = None  # it has that operand's shape, and is returned in a dict
    when: str | None = None  # it is made only if this argument is given, or this flag set
    returned: bool = True
    dtype: str | None = None  # that a formula casts it to


class Signature(NamedTuple):
    """One way to call a function: the function itself, or one of its methods."""

    kernel: str  # its name in the C core
    arguments: tuple[Argument, ...]
    positional: int  # so many of them may be given by position
    results: tuple[Result, ...]
    cost: int  # picoseconds per float32 element with AVX-512; it decides what is worth threads
    summary: str = ""
    engine: Engine = Engine.MAP
    file: str = ""  # a row function's, in csrc/rows/functions
    has_shortcut: bool = False  # for a few numbers, if its other operands are single numbers
    as_step: tuple[str, str] | None = None  # the activation and method that it is, in a formula
    hidden: float = 0.0  # the result of an entry that takes no part
    halves: bool = False  # the kernel takes each whole operand as its second half and its first
    # A signature with the same arguments, which holds if the named one is given; for labels, if
    # they have as many axes as the data.
    instead: tuple[str, Signature] | None = None
    second_of: str | None = None  # a method whose formula is differentiated to give this one's
    traced: Any = None  # the formula, if the engine runs programs
    entrance: Any = None  # the way to a user's function, whose recordings do the computing
    alias: str | None = None  # another name for the first operand
    gives_dict: bool = False  # of gradients, even if there are none
    refusal: str | None = None  # why this one cannot be computed
    together: bool = False  # data and parameters broadcast together, and that is the call's shape
    # Of a formula: it refuses integers that float64 cannot hold, and bad parameters of built-ins.
    checks_values: bool = False
    widest: str | None = None  # the type that it casts a number to, and so computes in at least
    reduces: bool = False  # its operands and results line up by _formula/geometry.py

    @property
    def is_formula(self) -> bool:
        return self.traced is not None or self.entrance is not None

    @property
    def along_rows(self) -> bool:
        return self.engine is Engine.ROWS

    @property
    def chooses(self) -> bool:
        """Whether it ends with an elementwise `where`, which chooses the entries to write."""
        return not self.along_rows and self.arguments[-1].role is Role.MASK

    @property
    def operands(self) -> tuple[str, ...]:
        """The arguments and results that the kernel takes, in an elementwise kernel's order."""
        arguments = self.arguments[:-1] if self.chooses else self.arguments
        inputs = [a.name for a in data_first(arguments) if a.role in KERNEL_ROLES]
        sums = [result.name for result in self.results if result.gradient_of]
        outputs = [result.name for result in self.results if not result.gradient_of]
        return (*inputs, *outputs, *sums) if self.along_rows else (*outputs, *inputs, *sums)

    def variants(self) -> list[Signature]:
        return [self, *(self.instead[1].variants() if self.instead else ())]


class Declaration(NamedTuple):
    """A public function. Its checks, containers, stubs, docstring and C tables follow from this."""

    name: str
    text: str
    example: str  # lines of code, given `np` and `fa`
    methods: dict[str, Signature]  # the function itself is "__call__"


X = Argument(
    "x", Role.DATA, text="Floating types are kept; integers, booleans and lists become float64."
)
G = Argument("g", Role.GRADIENT, text="The gradient of the loss for the result.")
OUT = Argument("out", Role.OUT, None, "Receives the result. It may be an input.")
AXIS = Argument("axis", Role.AXIS, -1, "A number, or the name of a pandas or xarray axis.")
AXES = Argument(
    "axis", Role.AXES, -1, "One axis, by number or name; a tuple of them; or None for all."
)
WHERE = Argument(
    "where", Role.MASK, None, "Boolean or integer. Entries where it is 0 take no part."
)
WHERE_TO_WRITE = WHERE._replace(
    text="Boolean or integer. It needs out, which stays as it was where this is 0."
)
WHERE_NEEDS_OUT = (
    "{} takes where= only with an out= for each result, as the entries left out would be "
    "uninitialised; pass an ndarray that holds what they should be, such as "
    "out=np.zeros_like(x) or out=np.array(x)"
)
# For a function that takes no mask from its user. A masked array's comes this way.
PRESENT = Argument("_present", Role.MASK, None)
WRT = Argument(
    "wrt", Role.WANTED, None, "The parameters whose gradients are wanted; by default all."
)
RESULT = Result("out", "out")
