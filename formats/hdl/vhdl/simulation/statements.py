"""Running sequential code on all of its paths at once. Loops are unrolled, and subprograms are entered."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from gatewright.formats.hdl.memory import MAX_ROUNDS, MAX_UNCERTAIN_ROUNDS, Writes
from gatewright.formats.hdl.vhdl.simulation.expressions import Expressions
from gatewright.formats.hdl.vhdl.simulation.names import Scope
from gatewright.formats.hdl.vhdl.simulation.operators import equal, matches
from gatewright.formats.hdl.vhdl.simulation.scalars import STOPS, UNKNOWN, NotConstantError
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.values import (
    HaltError,
    Level,
    Number,
    Part,
    Role,
    UnsupportedError,
    Value,
    not_modelled,
    scalars_of,
)
from gatewright.formats.hdl.vhdl.tree import Node

#: The most values for which a statement is run one by one, as it is if the bounds of a slice vary.
MAX_CASES = 1 << 12
_WITH_VARIABLES = ("process_statement", "procedure_body", "function_body")


class Flow(NamedTuple):
    """Whether the next statement is reached, and the condition of each jump past it."""

    goes_on: int
    jumps: dict[object, int]


ONWARD = Flow(1, {})
Action: TypeAlias = Callable[[], Flow]


class Statements(Expressions):
    def __init__(self, signals: Signals, node: Node, scope: Scope | None) -> None:
        super().__init__(signals, node, scope)
        #: For each place at which a simulator can stop, a net that is x if it does, and else 0.
        self.halts: list[int] = []
        #: For each cell of a signal, whether its assignments have a delay.
        self.delays: dict[int, set[bool]] = {}
        self.loops: list[Node] = []

    def sequence(self, statements: Sequence[Node] | None) -> Flow:
        if statements and len(statements) == 1:
            return self.run(statements[0])
        return self._in_turn(partial(self.run, each) for each in statements or ())

    def _in_turn(self, actions: Iterable[Action]) -> Flow:
        logic, depth, goes_on, jumps = self.logic, len(self.path), 1, dict[object, int]()
        try:
            with self.memory.narrowing() as only_if:
                for action in actions:
                    flow = action() if goes_on == 1 else self._unless_halted(action)
                    if flow is not ONWARD:
                        for target, condition in flow.jumps.items():
                            jumps[target] = logic.or_(jumps.get(target, 0), logic.and_(goes_on, condition))
                        goes_on = logic.and_(goes_on, flow.goes_on)
                        if not only_if(flow.goes_on):
                            break
                        self.path.append(flow.goes_on)
        finally:
            del self.path[depth:]
        return Flow(goes_on, jumps) if jumps or goes_on != 1 else ONWARD

    def _unless_halted(self, action: Action) -> Flow:
        try:
            return action()
        except HaltError as error:
            self.halt(1, error.cause)
            return Flow(0, {})

    def halt(self, condition: int, cause: str) -> None:
        self.halts.append(self.logic.all([*self.path, condition, self.unknown(STOPS + cause)]))

    def branch(self, arms: Iterable[tuple[int, Action]], is_whole: bool = True) -> Flow:
        """Run the first arm whose condition holds. Unless ``is_whole``, what they write is x if none does."""
        logic, is_open = self.logic, 1
        paths: list[tuple[int, Writes[Any]]] = []
        flows = []
        for condition, action in arms:
            if condition == 1 and not paths:
                return action()
            if condition:
                self.path.append(logic.and_(is_open, condition))
                try:
                    flow, writes = self.memory.try_path(partial(self._unless_halted, action))
                finally:
                    self.path.pop()
                paths.append((condition, writes))
                flows.append((condition, flow))
                if not (is_open := logic.and_(is_open, logic.not_(condition))):
                    break
        if is_open and not is_whole:
            if not paths:
                raise HaltError("no choice fits")
            paths.append((1, {cell: UNKNOWN for _, writes in paths for cell in writes}))
        self.memory.merge(paths)
        if all(flow is ONWARD for _, flow in flows):
            return ONWARD
        goes_on, jumps = 1 if is_whole else flows[-1][1].goes_on, dict[object, int]()
        if is_open and not is_whole:
            self.halt(is_open, "no choice fits")
        for condition, flow in reversed(flows):
            goes_on = logic.mux(condition, goes_on, flow.goes_on)
            jumps = {
                target: logic.mux(condition, jumps.get(target, 0), flow.jumps.get(target, 0))
                for target in {**jumps, **flow.jumps}
            }
        return Flow(goes_on, jumps)

    def run(self, node: Node) -> Flow:
        outer = self.node
        self.node = outer if node.is_standard else node
        try:
            return self.statement(node)
        except NotConstantError as error:
            if error.number.high - error.number.low >= MAX_CASES:
                raise UnsupportedError(error.cause, self.node) from None
            number = error.number
            return self.branch(
                (
                    self.equal(number, value) if value < number.high else 1,
                    partial(self._run_for, number, value, node),
                )
                for value in range(number.low, number.high + 1)
            )
        except UnsupportedError as error:
            error.node = self.node if error.node is None or error.node.is_standard else error.node
            raise
        finally:
            self.node = outer

    def _run_for(self, number: Number, value: int, node: Node) -> Flow:
        self.pinned[number.word] = value
        try:
            return self.run(node)
        finally:
            del self.pinned[number.word]

    def statement(self, node: Node) -> Flow:
        kind = node.kind.removesuffix("_statement")
        if kind == "variable_assignment":
            return self._assign(node, node.expression)
        if kind == "simple_signal_assignment":
            return self._drive(node, node.waveform_chain)
        if kind == "if":
            return self.branch(self._clauses(node))
        if kind == "case":
            return self._case(node, node.case_statement_alternative_chain, self.sequence)
        if kind == "selected_waveform_assignment":
            return self._case(node, node.selected_waveform_chain, partial(self._drive, node))
        if kind == "conditional_signal_assignment":
            return self.branch(
                (self.condition(arm.condition), partial(self._drive, node, arm.waveform_chain))
                for arm in node.conditional_waveform_chain
            )
        if kind == "conditional_variable_assignment":
            return self.branch(
                (self.condition(arm.condition), partial(self._assign, node, arm.expression))
                for arm in node.conditional_expression_chain
            )
        if kind in ("for_loop", "while_loop"):
            return self._loop(node)
        if kind in ("next", "exit"):
            loop = node.loop_label.named_entity if node.loop_label else self.loops[-1]
            condition = self.condition(node.condition)
            return Flow(self.logic.not_(condition), {(kind, loop): condition}) if condition else ONWARD
        if kind in ("assertion", "report"):
            # Only a function within a process can have an effect, which is refused when it is run.
            for call in () if node.is_standard else node.parts():
                if call.implementation and call.implementation.parent.kind.endswith(_WITH_VARIABLES):
                    self.value(call)
            return ONWARD
        if kind == "null":
            return ONWARD
        raise not_modelled(node)

    def _clauses(self, clause: Node | None) -> Iterator[tuple[int, Action]]:
        while clause:
            yield self.condition(clause.condition), partial(self.sequence, clause.sequential_statement_chain)
            clause = clause.else_clause

    def _drive(self, node: Node, waveform: Sequence[Node] | None) -> Flow:
        if not waveform or waveform[0].kind == "unaffected_waveform":
            return ONWARD
        if len(waveform) > 1:
            raise UnsupportedError("a waveform has several values, and synthesis keeps the first")
        is_delayed = bool(waveform[0].time and self.fixed(self.value(waveform[0].time)))
        return self._assign(node, waveform[0].we_value, is_delayed)

    def _assign(self, node: Node, expression: Node, is_delayed: bool = False) -> Flow:
        if node.target.kind == "aggregate":
            rest = scalars_of(self.value(expression))
            groups = [self.targets(each.associated_expr) for each in node.target.association_choices_chain]
            if any(each.kind != "choice_by_none" for each in node.target.association_choices_chain):
                raise not_modelled(node.target)
            if sum(len(choices[0][1].items) for choices in groups) != len(rest):
                raise HaltError("the lengths of two arrays differ")
            for choices in groups:
                part = choices[0][1]
                own, rest = Part(part.shape, rest[: len(part.items)]), rest[len(part.items) :]
                self.write(choices, self.load(own), is_delayed)
        else:
            choices = self.targets(node.target)
            self.write(choices, self.value(expression, choices[0][1].shape), is_delayed)
        return ONWARD

    def write(self, choices: Sequence[tuple[int, Part]], value: Value, is_delayed: bool = False) -> None:
        scalars = scalars_of(self.conformed(value, choices[0][1].shape))
        for condition, part in choices:
            self.store(condition, part, scalars)
            for cell in part.items if part.role is Role.SIGNAL else ():
                self.delays.setdefault(cell, set()).add(is_delayed)

    def _case(self, node: Node, choices: Sequence[Node], action: Callable[[Any], Flow]) -> Flow:
        groups: list[list[Node]] = []
        for choice in choices:
            groups += [[]] * (choice.same_alternative_flag != "true")
            groups[-1].append(choice)

        def chosen(selector: Any) -> Flow:
            arms = [
                (
                    self.logic.any(self._fits(node, selector, choice) for choice in group),
                    partial(action, group[0].associated_chain),
                )
                for group in groups
            ]
            if choices[-1].kind == "choice_by_others" and self._lists_every_value(
                node, selector, choices[:-1]
            ):
                # The last arm is then left for an x, which saves a solver from finding that out.
                doubt = self.logic.any(self.doubt(self.net(bit)) for bit in scalars_of(selector))
                arms = [(doubt, arms[-1][1]), *arms[:-2], (1, arms[-2][1])]
            return self.branch(arms, is_whole=False)

        selector = self.value(node.expression)
        if type(selector) is Level and self.tested is not None:
            self.doubt(selector)
            return self.branch([(selector, partial(chosen, Level(1))), (1, partial(chosen, Level(0)))])
        return chosen(selector)

    def _lists_every_value(self, node: Node, selector: Value, choices: Sequence[Node]) -> bool:
        """Whether the choices are all the strings of '0' and '1'."""
        bits = scalars_of(selector)
        if node.matching_flag == "true" or len(choices) != 1 << len(bits) or {*map(type, bits)} != {Level}:
            return False
        labels = [choice.choice_expression and self.value(choice.choice_expression) for choice in choices]
        return all(type(bit) is Level for label in labels for bit in scalars_of(label)) and (
            len({tuple(scalars_of(label)) for label in labels}) == len(choices)
        )

    def _fits(self, node: Node, selector: Any, choice: Node) -> int:
        if choice.kind == "choice_by_others":
            return 1
        if choice.choice_range:
            bounds = self.bounds(choice.choice_range)
            if type(selector) in (Level, str):
                doubt = self.doubt(selector) if type(selector) is Level else 0
                return self.logic.xor(self.within(self.position(selector), bounds.low, bounds.high), doubt)
            return self.within(selector, bounds.low, bounds.high)
        label = self.value(choice.choice_expression)
        if node.matching_flag == "true":
            return matches(self, "=", selector, label)
        return equal(self, selector, label)

    def _loop(self, node: Node) -> Flow:
        iterator, scope = node.parameter_specification, Scope({}, self.scope)
        shape = iterator and self.subtype_of(iterator)
        depth = len(self.path)

        def one_round() -> Flow:
            return self.landed(self.sequence(node.sequential_statement_chain), ("next", node))

        def rounds() -> Iterator[Action]:
            for number, index in enumerate(shape.range.indices if iterator else count()):
                self.signals.budget.check()
                if number > MAX_ROUNDS or (not iterator and len(self.path) - depth > MAX_UNCERTAIN_ROUNDS):
                    raise UnsupportedError("a loop makes more rounds than the limit", node)
                if iterator:
                    scope.meanings[iterator] = shape.at(index)
                else:
                    yield partial(self._while, node)
                yield one_round

        self.loops.append(node)
        try:
            with self.inside(scope):
                flow = self._in_turn(rounds())
        finally:
            self.loops.pop()
        return self.landed(flow, ("exit", node))

    def landed(self, flow: Flow, place: object) -> Flow:
        """The flow after the place to which some of its jumps lead."""
        if place not in flow.jumps:
            return flow
        jumps = {target: net for target, net in flow.jumps.items() if target != place}
        return Flow(self.logic.not_(self.logic.any(jumps.values())), jumps) if jumps else ONWARD

    def _while(self, loop: Node) -> Flow:
        try:
            holds = self.condition(loop.condition)
        except NotConstantError as error:
            # The rounds so far cannot be undone.
            raise UnsupportedError("a bound in a loop's condition depends on a signal", loop) from error
        return ONWARD if holds == 1 else Flow(holds, {("exit", loop): self.logic.not_(holds)})
