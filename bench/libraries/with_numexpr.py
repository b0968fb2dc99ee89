"""numexpr, compiled beforehand. What it has no word for, such as a sum, is left to NumPy."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numexpr
import numpy as np

from ..harness.library import Candidate
from ..harness.operands import Operands
from ..harness.row import Row
from ..harness.source import (
    NUMPY_NAMES,
    PLAIN_SIGMOID,
    PLAIN_SILU,
    parts,
    translations,
)

WORDS = {
    "relu": ["where({0} > 0, {0}, 0)"],
    "maximum": ["where({0} > {1}, {0}, {1})"],  # its own computes in float64
    "minimum": ["where({0} < {1}, {0}, {1})"],
    "clip": ["where({0} < {1}, {1}, where({0} > {2}, {2}, {0}))"],
    "sigmoid": [PLAIN_SIGMOID],
    "silu": [PLAIN_SILU],
    "gelu": ["{0} * ndtr({0})"],
}


def configure(threads: int) -> str:
    numexpr.set_num_threads(threads)
    return str(numexpr.__version__)


def _is_elementwise(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in numexpr.expressions.functions
    if isinstance(node, ast.UnaryOp):
        return not isinstance(node.operand, ast.Constant)
    return isinstance(node, ast.BinOp | ast.Compare)


class _Inliner(ast.NodeTransformer):
    """Puts elementwise steps where they are used: repeated work, but no array between them."""

    def __init__(self) -> None:
        self._steps: dict[str, ast.expr] = {}

    def visit_Assign(self, node: ast.Assign) -> ast.Assign | None:
        node.value = self.visit(node.value)
        if not _is_elementwise(node.value):
            return node
        self._steps[ast.unparse(node.targets[0])] = node.value
        return None

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return deepcopy(self._steps.get(node.id, node))


class _Compiler(ast.NodeTransformer):
    """Turns each largest elementwise expression into a call of a program in `names`."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.names: dict[str, Any] = {}
        self._dtype = dtype

    def visit(self, node: ast.AST) -> Any:
        return self.call(node) if _is_elementwise(node) else self.generic_visit(node)

    def call(self, node: ast.AST, out: str = "None") -> ast.expr:
        operands: dict[str, str] = {}
        text = ast.unparse(self._with_operands(node, operands))
        kind = float if self._dtype == np.float32 else np.float64  # numexpr's float is C's
        program = self._name(numexpr.NumExpr(text, [(name, kind) for name in operands.values()]))
        code = f"{program}({', '.join(operands)}, out={out}, ex_uses_vml={numexpr.use_vml})"
        return ast.parse(code, mode="eval").body

    def _name(self, value: Any) -> str:
        self.names[name := f"_{len(self.names)}"] = value
        return name

    def _with_operands(self, node: Any, operands: dict[str, str]) -> ast.expr:
        if not _is_elementwise(node):
            try:  # a literal would be a double, and take the whole expression with it
                number = np.array(ast.literal_eval(node), self._dtype)
                self.names[code := f"_0x{number.tobytes().hex()}"] = number
            except ValueError:
                code = ast.unparse(self.visit(node))
            return ast.Name(operands.setdefault(code, f"v{len(operands)}"))
        is_power = isinstance(getattr(node, "op", None), ast.Pow)  # a literal one is multiplied out
        for field, child in ast.iter_fields(node):
            if field in ("left", "operand") or (field == "right" and not is_power):
                setattr(node, field, self._with_operands(child, operands))
            elif field in ("args", "comparators"):
                setattr(node, field, [self._with_operands(each, operands) for each in child])
        return node


def _statements(module: ast.Module, compiler: _Compiler, several: bool) -> Iterator[str]:
    *steps, last = module.body
    yield from (ast.unparse(compiler.visit(step)) for step in steps)
    assert isinstance(last, ast.Expr)
    match last.value:
        case ast.Call(ast.Name("concatenate"), [ast.Tuple(pieces), axis]):  # equal ones, in place
            yield f"views = split(into[0], {len(pieces)}, {ast.unparse(axis)})"
            yield from (ast.unparse(compiler.call(p, f"views[{i}]")) for i, p in enumerate(pieces))
            yield "out = into[0]"
        case result:
            calls = (
                compiler.call(each, f"into[{i}]") if _is_elementwise(each) else compiler.visit(each)
                for i, each in enumerate(result.elts if several else [result])
            )
            yield f"out = {', '.join(map(ast.unparse, calls))}"


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    into = parts(operands["out"])
    for formula in translations(spelling, WORDS):
        for text in dict.fromkeys([formula, ast.unparse(_Inliner().visit(ast.parse(formula)))]):
            compiler = _Compiler(into[0].dtype)
            try:
                code = "\n".join(_statements(ast.parse(text), compiler, len(into) > 1))
            except NotImplementedError:
                continue  # it has no instruction for these types
            names = NUMPY_NAMES | compiler.names | operands | {"into": into}
            yield Candidate(text, code, names)
