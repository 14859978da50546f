"""Processes as drivers of nets, with the rules on when a simulator runs them.

A process is first run with no event on any clock. If it tests for one, it is run again for each edge of that
clock. A cell that the first run leaves alone, on some path, is then a register, and otherwise a latch.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, cast

from gatewright.formats.hdl.logic import Word
from gatewright.formats.hdl.memory import Writes
from gatewright.formats.hdl.skew import TIME, Lag
from gatewright.formats.hdl.vhdl.simulation.names import NAMES, SELECTIONS, Scope
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.subprograms import Interpreter
from gatewright.formats.hdl.vhdl.simulation.values import Level, Part, Role, UnsupportedError, not_modelled
from gatewright.formats.hdl.vhdl.tree import Node
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import Op

_LATCH = "wire {} can be x: some path through its process does not assign it, which makes a latch"
_UNSETTLED = "wire {} can be x: its value depends on how often its process wakes between two clock edges"


class _Edge(NamedTuple):
    """What a process does when its clock goes to one level."""

    level: int
    written: Collection[int]
    loaded: Word


class Process:
    """``variables`` are the cells that the scope has for the process's own."""

    def __init__(self, signals: Signals, node: Node, scope: Scope, variables: Sequence[int]) -> None:
        self._signals, self._node, self._run = signals, node, Interpreter(signals, node, scope)
        self._driven = [
            *dict.fromkeys(cell for name in _signal_targets(node) for cell in self._cells_of(name))
        ]
        self._cells = [*self._driven, *variables]
        self._nets = signals.nets(self._cells)

    def read(self) -> None:
        signals, node, nets = self._signals, self._node, self._nets
        word: Word = [0] * len(nets)
        try:
            word = self._values()
        except UnsupportedError as error:
            signals.spoil(nets, error, node)
        except RecursionError:
            signals.spoil(nets, UnsupportedError("calls are nested too deeply"), node)
        signals.drive(nets, word, node)
        signals.place(nets, node)
        for cell in self._driven:
            delays = self._run.delays.get(cell, {False})
            lag = Lag(1 if False in delays else TIME, TIME if True in delays else 1)
            signals.lags |= dict.fromkeys(signals.nets([cell]), lag)

    def _cells_of(self, name: Node) -> Sequence[int]:
        """A process drives the longest static prefix of each name that it could assign."""
        if name.kind not in (*NAMES, *SELECTIONS):
            raise not_modelled(name)
        if name.kind in NAMES or name.name_staticness != "none":
            with suppress(UnsupportedError):
                part: Part = self._run.locate(name, is_static=True)
                return part.items
        # A procedure's parameter stands for a signal that its call names.
        whole = name.prefix if name.kind in SELECTIONS else name.named_entity.name
        return self._cells_of(whole) if whole else ()

    def _values(self) -> Word:
        """What drives the nets."""
        signals, run = self._signals, self._run
        if self._node.postponed_flag == "true":
            raise UnsupportedError("a postponed process makes an assignment")
        run.reads = set()
        self._wake()
        written, idle, halted = set(run.memory.values), self._bits({}), signals.logic.any(run.halts)
        drivers = signals.draft.netlist.drivers
        cone = reachable([*idle, halted], lambda net: cast("Word", drivers[net][1]) if net < 0 else ())
        again = self._bits(run.memory.try_path(self._wake)[1]) if run.clocks else idle
        edge = self._edge(again) if run.clocks else None
        self._require_sensitivity(cone)
        held = {net: bit for cell in run.holds for net, bit in zip(signals.nets([cell]), run.holds[cell])}
        for net in signals.nets(set(self._cells).difference(written, edge.written if edge else ())):
            value = signals.initial.get(net, signals.unknown("wire {} is never assigned", self._node))
            signals.drive([held.pop(net)], [value], self._node)
        if edge:
            self._add_registers(idle, {net: bit for net, bit in held.items() if bit in cone}, edge)
        else:
            self._add_latches(idle, held)
        return [signals.logic.xor(self._if_same(*pair), halted) for pair in zip(idle, again)]

    def _bits(self, writes: Writes[Any]) -> list[int]:
        run, shapes = self._run, self._signals.shapes
        values = (writes[cell] if cell in writes else run.memory.read(cell) for cell in self._cells)
        return [bit for cell, value in zip(self._cells, values) for bit in run.bits(value, shapes[cell])]

    def _wake(self) -> None:
        run, statements = self._run, self._node.sequential_statement_chain or []
        if self._node.kind != "process_statement":
            run.sequence(statements)
        elif not (wait := self._wait()).condition_clause:
            run.sequence([each for each in statements if each is not wait])
        else:
            run.branch([(self._resumes(wait), partial(run.sequence, statements[1:]))])

    def _wait(self) -> Node:
        statements: list[Node] = self._node.sequential_statement_chain or [self._node]
        for wait, has_condition in (statements[0], True), (statements[-1], False):
            is_plain = wait.kind == "wait_statement" and not wait.timeout_clause
            if is_plain and bool(wait.condition_clause) == has_condition:
                return wait
        raise UnsupportedError("a process must start with 'wait until', or end with 'wait on'")

    def _resumes(self, wait: Node) -> int:
        """A condition that tests for no edge itself counts only at an event on its signal."""
        run = self._run
        outer, run.heard = run.heard, set()
        holds, own = run.condition(wait.condition_clause), run.heard
        run.heard = outer | own
        if run.event is None and holds:
            for cell in self._listed(wait) or own:
                run.has_event(Part(self._signals.shapes[cell], [cell], Role.SIGNAL))
        return holds if run.event in (self._listed(wait) or own) else 0

    def _listed(self, node: Node) -> set[int]:
        return {cell for name in node.sensitivity_list or () for cell in self._run.locate(name, True).items}

    def _require_sensitivity(self, cone: Collection[int]) -> None:
        run, node = self._run, self._node
        if node.kind == "process_statement":
            wait = self._wait()
            listed = run.heard if wait.condition_clause else self._listed(wait)
        else:
            listed = run.heard if node.process_origin or not node.sensitivity_list else self._listed(node)
        for cell in sorted((run.reads or set()) - listed):
            nets = self._signals.nets([cell])
            if cell in run.clocks or any(net in cone for net in nets):
                name = self._signals.draft.netlist.describe(nets[0])
                raise UnsupportedError(f"the sensitivity list leaves out {name}, which the process reads")

    def _edge(self, idle: Word) -> _Edge | None:
        """The edge at which the process does more than it does without one."""
        run, logic, edges = self._run, self._signals.logic, []
        for level in 0, 1:
            run.halts.clear()
            (loaded, settled), writes = run.memory.try_path(partial(self._at_edge, level))
            if loaded != idle or run.halts:
                halted = logic.any(run.halts)
                word = [logic.xor(self._if_same(*pair), halted) for pair in zip(loaded, settled)]
                edges.append(_Edge(level, writes.keys(), word))
        if len(run.clocks) > 1 or len(edges) > 1:
            raise UnsupportedError("wire {} is set by a process that acts on more than one clock edge")
        return next(iter(edges), None)

    def _at_edge(self, level: int) -> tuple[list[int], list[int]]:
        """The values just after an edge, and those after the process has woken once more."""
        clock = next(iter(self._run.clocks))
        run, current = self._run, self._signals.current
        shown, run.event = current[clock], clock
        current[clock] = Level(level) if self._signals.shapes[clock].is_level else level
        try:
            self._wake()
        finally:
            current[clock], run.event = shown, None
        return self._bits({}), self._bits(run.memory.try_path(self._wake)[1])

    def _if_same(self, bit: int, other: int) -> int:
        logic = self._signals.logic
        if bit == other:
            return bit
        return logic.xor(
            bit, logic.and_(logic.xor(bit, other), self._signals.unknown(_UNSETTLED, self._node))
        )

    def _add_registers(self, idle: Word, held: dict[int, int], edge: _Edge) -> None:
        signals, draft, choices = self._signals, self._signals.draft, self._signals.logic.choices
        for net, bit, loaded in zip(self._nets, idle, edge.loaded):
            if net not in held:
                continue
            register = draft.registers[net] = held[net]
            draft.netlist.drivers[register] = Op.REGISTER, (loaded,)
            draft.netlist.names[register] = draft.netlist.describe(net)
            draft.clocks[register] = next(iter(self._run.clocks)), bool(edge.level)
            if net in signals.initial:
                draft.netlist.initial[register] = signals.initial[net]
            if bit != register:
                inputs = reachable([bit], lambda each: choices[each][1:] if each in choices else ())
                signals.loads[register] = {each for each in inputs if each not in choices} - {register}
        signals.place([*held.values()], self._node)

    def _add_latches(self, idle: Word, held: dict[int, int]) -> None:
        signals, draft = self._signals, self._signals.draft
        draft.latches.update(held.items())
        draft.undefined |= dict.fromkeys(held.values(), signals.fault(_LATCH, self._node))
        for net, bit in zip(self._nets, idle) if len(idle) == 1 else ():
            select, low, high = signals.logic.choices.get(bit, (0, 0, 0))
            if held.get(net) in (low, high):
                signals.latch_pins[net] = select, high if low == held[net] else low


def _signal_targets(process: Node) -> Iterator[Node]:
    """The names that a process may assign as signals, on any path."""
    for node in process.parts():
        if node.target and "variable" not in node.kind:
            yield from _names_in(node.target)
        elif node.kind == "procedure_call":
            formals = node.implementation.interface_declaration_chain or ()
            by_name = {formal.identifier: formal for formal in formals}
            for position, each in enumerate(node.parameter_association_chain or ()):
                name = each.formal
                while name and name.kind in SELECTIONS:
                    name = name.prefix
                formal = by_name[name.identifier] if name else formals[position]
                if each.actual and formal.kind == "interface_signal_declaration" and formal.mode != "in":
                    yield each.actual


def _names_in(target: Node) -> Iterator[Node]:
    if target.kind != "aggregate":
        yield target
    for choice in target.association_choices_chain or ():
        yield from _names_in(choice.associated_expr)
