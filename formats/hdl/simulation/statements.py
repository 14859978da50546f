"""Running procedural code on all of its paths at once. Loops are unrolled, and functions are entered."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, product

from pyslang import ast

from gatewright.formats.hdl.logic import Word, constant, value_of
from gatewright.formats.hdl.memory import MAX_ROUNDS, MAX_UNCERTAIN_ROUNDS, Writes
from gatewright.formats.hdl.simulation.expressions import Expressions, Selection
from gatewright.formats.hdl.simulation.signals import (
    Node,
    Signals,
    UnsupportedError,
    indices,
    not_modelled,
    written,
)
from gatewright.formats.hdl.simulation.system import ONLY_WATCHES, system_call

MAX_CALL_DEPTH = 128

_Kind, _Check = ast.StatementKind, ast.UniquePriorityCheck
_LOOPS = (
    _Kind.ForLoop,
    _Kind.WhileLoop,
    _Kind.DoWhileLoop,
    _Kind.RepeatLoop,
    _Kind.ForeachLoop,
    _Kind.ForeverLoop,
)
_JUMPS = (_Kind.Return, _Kind.Break, _Kind.Continue, _Kind.Disable, _Kind.Timed, _Kind.Wait)
_WILDCARDS = {"Normal": "", "WildcardJustZ": "z", "WildcardXOrZ": "xz"}
_PRAGMA = re.compile(r"\b(parallel|full)_case\b")
_PROMISES = {_Check.Unique: {"parallel", "full"}, _Check.Unique0: {"parallel"}, _Check.Priority: {"full"}}
_BROKEN_PROMISES = {
    "parallel": "wire {} can be x: overlapping items break the promise of a parallel or unique case",
    "full": "wire {} can be x: no item of a full, unique or priority case matches",
}


class Interpreter(Expressions):
    """``break``, ``continue`` and ``return`` each set a flag, and what follows counts only if it is clear."""

    def __init__(self, signals: Signals, owner: Node) -> None:
        super().__init__(signals, owner)
        self._broken, self._continued, self._returned = self.memory.allocate([0, 0, 0])
        self._result: range | None = None
        #: The delay of the last non-blocking assignment to each cell.
        self._delays: dict[int, float] = {}
        self.rounds = 0

    def run(self, node: Node) -> None:
        kind, memory = node.kind, self.memory
        if kind is _Kind.ExpressionStatement:
            # A string can only be meant for a message.
            self._pass_over(node) if node.expr.type.isString else self.value(node.expr)
        elif kind is _Kind.List:
            with memory.narrowing() as only_if:
                for statement in node.list:
                    if not self._goes_on(only_if, self._continued, self._returned):
                        break
                    self.run(statement)
        elif kind is _Kind.Block and node.blockKind is ast.StatementBlockKind.Sequential:
            self.run(node.body)
        elif kind is _Kind.Conditional:
            self._branch(node, self._arms(node), set(_PROMISES.get(node.check, ())))
        elif kind is _Kind.Case:
            self._branch(node, self._items(node), {*_PROMISES.get(node.check, ()), *self._pragmas(node)})
        elif kind in _LOOPS:
            self._loop(node)
        elif kind is _Kind.VariableDeclaration:
            self._declare(node.symbol)
        elif kind is _Kind.Return:
            if node.expr is not None and self._result is not None:
                self._set(self._result, self.value(node.expr))
            memory.write(self._returned, 1)
        elif kind in (_Kind.Break, _Kind.Continue):
            memory.write(self._continued, 1)
            memory.write(self._broken, int(kind is _Kind.Break))
        elif kind in (_Kind.ImmediateAssertion, _Kind.ConcurrentAssertion):
            self._pass_over(node)
        elif kind is _Kind.Timed:
            raise UnsupportedError(
                "wire {} changes over time, after a delay or an event inside a block", node
            )
        elif kind is not _Kind.Empty:
            raise not_modelled(node)

    def assignment(self, node: Node, implied: Word | None = None) -> Word:
        timing = node.timingControl
        if timing is not None and not (node.isNonBlocking and timing.kind is ast.TimingControlKind.Delay):
            raise UnsupportedError(
                "wire {} changes over time, after a delay or an event inside a block", node
            )
        if not node.isNonBlocking or not (timing or self._delays):
            return super().assignment(node, implied)
        delay = timing.expr.eval(ast.EvalContext(self._owner)).convertToReal().value if timing else 0
        self.delay = delay or 0.0
        word, writes = self.memory.try_path(partial(super().assignment, node))
        for cell, value in writes.items():
            if delay is None or (cell in self.memory.values and delay < self._delays.get(cell, 0)):
                raise UnsupportedError("wire {} gets its values out of order, because of their delays", node)
            self._delays[cell] = max(delay, self._delays.get(cell, 0))
            self.memory.write(cell, value)
        return word

    def call(self, node: Node) -> Word:
        if node.isSystemCall:
            if not ONLY_WATCHES.fullmatch(node.subroutineName):
                return system_call(self, node)
            self._pass_over(node)
            return []
        function, memory, direction = node.subroutine, self.memory, ast.ArgumentDirection
        is_static = function.defaultLifetime is ast.VariableLifetime.Static
        if function.flags or node.thisClass or self.call_depth > MAX_CALL_DEPTH:
            raise not_modelled(node)
        if is_static and any(formal in self.frame for formal in function.arguments):
            raise UnsupportedError(f"{function.name} calls itself, and is not automatic", node)
        frame, pairs = {}, list(zip(function.arguments, node.arguments, strict=True))
        for formal, actual in pairs:
            if formal.direction in (direction.InOut, direction.Ref):
                frame[formal] = memory.allocate(self._passed_in(formal, actual))
            else:
                is_input = formal.direction is direction.In
                frame[formal] = memory.allocate(self.value(actual) if is_input else self._unset(formal))
        result = None
        if not function.returnType.isVoid:
            result = frame[function.returnValVar] = memory.allocate(self._unset(function.returnValVar))
        self._enter(function, frame, result)
        words = {symbol: [memory.values[cell] for cell in cells] for symbol, cells in frame.items()}
        for cells in frame.values():
            memory.release(cells)
        for formal, actual in pairs:
            if formal.direction in (direction.Out, direction.InOut):
                self.assignment(actual, words[formal])
        return [] if result is None else words[function.returnValVar]

    def _passed_in(self, formal: Node, actual: Node) -> Word:
        if formal.direction is ast.ArgumentDirection.Ref or not actual.left.type.isEquivalent(formal.type):
            raise not_modelled(actual)
        return self.value(actual.left)

    def _enter(self, function: Node, frame: dict[Node, range], result: range | None) -> None:
        caller = self.frame, self._result, self._broken, self._continued, self._returned
        flags = self.memory.allocate([0, 0, 0])
        self.frame, self._result, (self._broken, self._continued, self._returned) = frame, result, flags
        self.call_depth += 1
        self.has_called = True
        is_task = function.subroutineKind is ast.SubroutineKind.Task
        self.task_depth += is_task
        self.run(function.body)
        self.task_depth -= is_task
        self.call_depth -= 1
        self.memory.release(flags)
        self.frame, self._result, self._broken, self._continued, self._returned = caller

    def _declare(self, symbol: Node) -> None:
        is_automatic = symbol.lifetime is ast.VariableLifetime.Automatic
        if symbol in self.frame and is_automatic:
            self._set(self.frame[symbol], self._unset(symbol))
        elif symbol not in self.frame and (is_automatic or self.call_depth):
            self.frame[symbol] = self.memory.allocate(self._unset(symbol))
        if not self.call_depth and symbol.type.isFixedSize and symbol.type.isBitstreamType():
            self.block_cells |= dict.fromkeys(
                self.frame.get(symbol) or self.signals.nets(symbol), symbol.name
            )
        if symbol.initializer is not None and is_automatic:
            cells = self.frame[symbol]
            self.store([Selection([(1, cells)], len(cells), True)], self.value(symbol.initializer), symbol)

    def _unset(self, symbol: Node) -> Word:
        """A static variable of a function has what an earlier call left, which counts as x."""
        width = self.signals.width(symbol)
        if symbol.lifetime is ast.VariableLifetime.Automatic and not symbol.type.isFourState:
            if symbol.type.isIntegral:
                return [0] * width
        elif symbol.flags & ast.VariableFlags.Const and symbol.initializer is not None:
            return self.constant(symbol.initializer)
        return [self.signals.unknown(symbol)] * width

    def _set(self, cells: range, word: Word) -> None:
        for cell, bit in zip(cells, word, strict=True):
            self.memory.write(cell, bit)

    def _pass_over(self, node: Node) -> None:
        """Assertions and messages are not run. Whatever else they write is spoilt."""
        jumps: list[Node] = []
        node.visit(lookup_table=dict.fromkeys(_JUMPS, jumps.append))
        if jumps:
            raise not_modelled(jumps[0])
        for symbol in written(node):
            if symbol in self.frame:
                raise not_modelled(node)
            if symbol.type.isFixedSize and symbol.type.isBitstreamType():
                self.signals.spoil(
                    self.signals.nets(symbol), "wire {} is set by an assertion or a message", node
                )
                self._set(
                    self.signals.nets(symbol), [self.signals.unknown(node)] * self.signals.width(symbol)
                )

    def _goes_on(self, only_if: Callable[[int], bool], *flags: int) -> bool:
        values = self.memory.values
        if not (stops := self.logic.any(values[flag] for flag in flags)):
            return True
        if not only_if(self.logic.not_(stops)):
            return False
        for flag in flags:
            self.memory.write(flag, 0)
        return True

    def _arms(self, node: Node) -> Iterator[tuple[int | None, Node]]:
        """Each condition of an ``if`` and its ``else if``s, with its statement. ``else`` has None."""
        yield self.condition(node), node.ifTrue
        rest = node.ifFalse
        while node.check in _PROMISES and rest is not None and rest.kind is _Kind.Conditional:
            yield self._purely(partial(self.condition, rest), rest), rest.ifTrue
            rest = rest.ifFalse
        if rest is not None:
            yield None, rest

    def _items(self, node: Node) -> Iterator[tuple[int | None, Node]]:
        subject = self.value(node.expr)

        def matches(item: Node) -> int:
            if node.condition is ast.CaseStatementCondition.Inside:
                return self.inside(subject, node.expr.type.isSigned, item.expressions)
            wildcards = _WILDCARDS[node.condition.name]
            return self.logic.any([self.matches(subject, label, wildcards) for label in item.expressions])

        for item in node.items:
            yield self._purely(partial(matches, item), node), item.stmt
        if node.defaultCase is not None:
            yield None, node.defaultCase

    def _purely(self, test: Callable[[], int], node: Node) -> int:
        """A simulator stops at the first match, so a later test must have no side effect."""
        result, writes = self.memory.try_path(test)
        if writes:
            raise not_modelled(node)
        return result

    def _pragmas(self, node: Node) -> list[str]:
        names = [attribute.name for attribute in self.signals.sources.compilation.getAttributes(node)]
        comments = [
            trivia.getRawText() for item in node.syntax.items[:1] for trivia in item.getFirstToken().trivia
        ]
        return _PRAGMA.findall(" ".join([*names, *filter(re.compile("syn(opsys|thesis)").search, comments)]))

    def _branch(self, node: Node, arms: Iterable[tuple[int | None, Node]], promises: set[str]) -> None:
        """Synthesis relies on ``promises`` that a simulator ignores, so where one fails the result is x."""
        logic, paths = self.logic, list[tuple[int, Writes[int]]]()
        matched, overlap, is_settled = 0, 0, False
        for condition, statement in arms:
            if condition is not None and "parallel" in promises:
                overlap = logic.or_(overlap, logic.and_(matched, condition))
            condition = 1 if condition is None else condition
            if promises:
                matched = logic.or_(matched, condition)
            if condition and not is_settled:
                paths.append((condition, self.memory.try_path(partial(self.run, statement))[1]))
                is_settled = condition == 1
            if is_settled and not promises:
                break
        cells = [cell for _, writes in paths for cell in writes]
        for promise, is_broken in ("parallel", overlap), ("full", logic.not_(matched)):
            if promise in promises and is_broken:
                paths.insert(
                    0,
                    (is_broken, dict.fromkeys(cells, self.signals.unknown(node, _BROKEN_PROMISES[promise]))),
                )
        self.memory.merge(paths)

    def _loop(self, node: Node) -> None:
        memory, outer, uncertain = self.memory, (self._broken, self._continued), 0
        self._broken, self._continued = flags = memory.allocate([0, 0])
        with memory.narrowing() as only_if:
            for done, condition in enumerate(self._rounds(node)):
                if not only_if(condition):
                    break
                self.rounds += 1
                self.run(node.body)
                memory.write(self._continued, 0)
                uncertain += condition != 1
                if done > MAX_ROUNDS or uncertain > MAX_UNCERTAIN_ROUNDS:
                    raise UnsupportedError(
                        "wire {} is set in a loop whose length is not fixed, or is huge", node
                    )
                if not self._goes_on(only_if, self._broken, self._returned):
                    break
        memory.release(flags)
        self._broken, self._continued = outer

    def _rounds(self, node: Node) -> Iterator[int]:
        """Prepare each round of a loop, and give the bit that tells whether it takes place."""
        if node.kind is _Kind.ForLoop:
            for start in node.initializers:
                self.value(start)
            while True:
                yield 1 if node.stopExpr is None else self.truth(node.stopExpr)
                for step in node.steps:
                    self.value(step)
        elif node.kind is _Kind.ForeachLoop:
            dimensions = [dimension for dimension in node.loopDims if dimension.loopVar is not None]
            if any(dimension.range is None for dimension in dimensions):
                raise not_modelled(node)
            for place in product(*(reversed(indices(dimension.range)) for dimension in dimensions)):
                for dimension, index in zip(dimensions, place):
                    self.frame[dimension.loopVar] = self.memory.allocate(constant(index, 32))
                yield 1
        elif node.kind is _Kind.RepeatLoop:
            if (times := value_of(self.value(node.count), node.count.type.isSigned)) is None:
                raise not_modelled(node)
            yield from (1 for _ in range(times))
        else:
            for done in count():
                is_certain = node.kind is _Kind.ForeverLoop or (node.kind is _Kind.DoWhileLoop and not done)
                yield 1 if is_certain else self.truth(node.cond)
