"""Turns statements into instructions. Variables are registers from the start, so their types may change."""

import ast
import operator
from collections.abc import Callable, Sequence

from metanneal.compiler.backend.direct import library, storage
from metanneal.compiler.backend.direct.calls import RETURNED
from metanneal.compiler.backend.direct.expressions import Expressions
from metanneal.compiler.backend.direct.values import (
    INT,
    SCALARS,
    UNSIGNED,
    OutsideSubsetError,
    Path,
    Value,
    constant,
    require,
)


class Statements(Expressions):
    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if self.path:
                self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, source):
                value = self.value(source)
                for each in targets:
                    self.assign(each, value)
            case ast.AnnAssign(target, _, ast.expr() as source):
                self.assign(target, self.value(source))
            case ast.AugAssign(ast.Name() as target, symbol, source):
                self.assign(target, self.operate(symbol, self.value(target), self.value(source)))
            case ast.AugAssign(ast.Subscript(owner, index), symbol, source):
                element = self.view(self.value(owner), index)
                storage.store(
                    self, element, self.operate(symbol, storage.loaded(self, element), self.value(source))
                )
            case ast.If(test, then, otherwise):
                other_path = self.branch(self.value(test))
                self.run(then)
                end, self.path = self.path, other_path
                self.run(otherwise)
                self.join([end, self.path])
            case ast.While(ast.Constant(True), body, []):
                self.loop(node, [], lambda: None, body)
            case ast.While(test, body, []):
                self.loop(node, [], lambda: self.branch(self.value(test)), body)
            case ast.For(target, source, body, []):
                self.for_loop(node, target, source, body)
            case ast.Return(source):
                self.assign(ast.Name(RETURNED), self.value(source))
                self.leave(self.returns)
            case ast.Break():
                self.leave(self.breaks)
            case ast.Continue():
                self.leave(self.continues)
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(source):
                self.value(source)
            case _:
                raise OutsideSubsetError(f"the statement {type(node).__name__}")

    def leave(self, paths: list[Path]) -> None:
        paths.append(self.path)
        self.path = None

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.path.variables[name] = value
            case ast.Tuple(targets) if len(targets) == len(value.items()):
                for each, item in zip(targets, value.items(), strict=True):
                    self.assign(each, item)
            case ast.Subscript(owner, index) if value.type in SCALARS:
                view = self.view(self.value(owner), index)
                if storage.shape_of(view):
                    self.call_function(library.fill, [view, value])
                else:
                    storage.store(self, view, value)
            case _:
                raise OutsideSubsetError(f"assigning to {type(target).__name__}")

    def for_loop(self, node: ast.stmt, target: ast.expr, source: ast.expr, body: list[ast.stmt]) -> None:
        array = None
        if (
            isinstance(source, ast.Call)
            and isinstance(source.func, ast.Name)
            and self.value(source.func) == constant(range)
        ):
            bounds = self.values(source.args)
            require(
                1 <= len(bounds) <= 3 and {each.type for each in bounds} == {INT}, "the bounds of a range"
            )
        else:
            array = self.value(source)
            bounds = [storage.length_of(array)]
        first, end, step = [*[constant(0)] * (len(bounds) == 1), *bounds, constant(1)][:3]
        require(step.literal(), "a range whose step is not a constant")
        counter = f"the counter of {next(self.names)}"
        self.path.variables[counter] = first

        def advance() -> Path:
            at = self.path.variables[counter]
            finished = self.branch(self.apply(operator.gt if step.only[0] == "-" else operator.lt, [at, end]))
            self.path.variables[counter] = Value(INT, (self.compute(f"add nsw i64 {at.only}, {step.only}"),))
            if array:
                at = storage.loaded(self, storage.row_of(self, array, self.convert(at, UNSIGNED)))
            self.assign(target, at)
            return finished

        self.loop(node, [counter], advance, body)

    def loop(
        self, node: ast.stmt, counters: list[str], advance: Callable[[], Path | None], body: list[ast.stmt]
    ) -> None:
        """`advance` begins each round, and returns the path on which there is none."""
        names = [
            each.id
            for each in ast.walk(node)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        ]
        before, head = self.path, self.new_block()
        known = before.variables
        changing = {name: self.unknown(known[name].type) for name in (*counters, *names) if name in known}
        self.path = Path(head, known | changing)
        outer = self.breaks, self.continues
        self.breaks, self.continues = [], []
        finished = advance()
        self.run(body)
        self.join([self.path, *self.continues])
        self.lead_to(head, changing, [before, self.path] if self.path else [before])
        self.join([finished, *self.breaks])
        self.breaks, self.continues = outer
