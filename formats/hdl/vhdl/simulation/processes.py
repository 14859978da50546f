"""Processes as drivers of nets, with the rules on when a simulator runs them.

A process is first run with no event on any clock. If it tests for one, it is run again for each edge of that
clock. A cell that the first run leaves alone, on some path, is then a register, and otherwise a latch.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

from gatewright.formats.hdl.logic import Word
from gatewright.formats.hdl.memory import Writes
from gatewright.formats.hdl.skew import TIME, Lag
from gatewright.formats.hdl.vhdl.simulation.names import NAMES, SELECTIONS, Scope
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.subprograms import Interpreter
from gatewright.formats.hdl.vhdl.simulation.values import Level, Part, Role, UnsupportedError
from gatewright.formats.hdl.vhdl.tree import Node
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import Op

_LATCH = "wire {} can be x: some path through its process does not assign it, which makes a latch"
_UNSETTLED = "wire {} can be x: its value depends on how often its process wakes between two clock edges"
_LOAD = "wire {} is loaded asynchronously with a value that can change; load on the clock"


class Process:
    """``variables`` are the cells that the scope has for the process's own."""

    def __init__(self, signals: Signals, node: Node, scope: Scope, variables: Sequence[int]) -> None:
        self._signals, self._node, self._variables = signals, node, variables
        self._run = Interpreter(signals, node, scope)
        #: Each register that is set asynchronously, with the nets that it can be set to.
        self.loads: dict[int, set[int]] = {}

    def read(self) -> None:
        signals, node = self._signals, self._node
        driven = [*dict.fromkeys(cell for name in _signal_targets(node) for cell in self._cells_of(name))]
        cells = [*driven, *self._variables]
        nets = signals.nets(cells)
        try:
            word = self._values(cells)
        except (UnsupportedError, RecursionError) as error:
            if not isinstance(error, UnsupportedError):
                error = UnsupportedError("calls are nested too deeply")
            signals.spoil(nets, error, node)
            word = [0] * len(nets)
        signals.drive(nets, word, node)
        signals.place(nets, node)
        for cell in driven:
            delays = self._run.delays.get(cell, {False})
            lag = Lag(1 if False in delays else TIME, TIME if True in delays else 1)
            signals.lags |= dict.fromkeys(signals.nets([cell]), lag)

    def _cells_of(self, name: Node) -> Sequence[int]:
        """A process drives the longest static prefix of each name that it could assign."""
        while name.kind in SELECTIONS:
            try:
                if name.name_staticness != "none":
                    return self._run.locate(name, is_static=True).items  # type: ignore[no-any-return]
            except UnsupportedError:
                pass
            name = name.prefix
        try:
            part = self._run.locate(name)
        except UnsupportedError:
            # A parameter or an alias within a procedure stands for a signal that is named elsewhere.
            aliased = name.named_entity.name if name.kind in NAMES else None
            return self._cells_of(aliased) if aliased else ()
        return part.items if part.role is Role.SIGNAL else ()  # type: ignore[no-any-return]

    def _values(self, cells: Sequence[int]) -> Word:
        """What drives the nets of the cells."""
        signals, run = self._signals, self._run
        if self._node.postponed_flag == "true":
            raise UnsupportedError("a postponed process makes an assignment")
        run.reads = set()
        self._wake()
        written = run.memory.values.keys() & cells
        idle = self._bits(cells, {})
        halted = signals.logic.any(run.halts)
        cone = reachable([*idle, halted], self._operands)
        edges = self._edges(cells) if run.clocks else {}
        self._require_sensitivity(cone)
        written.update(*(changed for changed, *_ in edges.values()))
        held = {net: bit for cell in run.holds for net, bit in zip(signals.nets([cell]), run.holds[cell])}
        unwritten = set(signals.nets(set(cells) - written))
        for net in unwritten:
            initial = signals.initial.get(net)
            value = signals.unknown("wire {} is never assigned", self._node) if initial is None else initial
            signals.drive([held.pop(net)], [value], self._node)
        nets = signals.nets(cells)
        if edges:
            idle = self._with_registers(nets, idle, {n: bit for n, bit in held.items() if bit in cone}, edges)
        else:
            self._with_latches(nets, idle, held)
        return [signals.logic.xor(bit, halted) for bit in idle]

    def _operands(self, net: int) -> Any:
        return self._signals.draft.netlist.drivers[net][1] if net < 0 else ()

    def _bits(self, cells: Sequence[int], writes: Writes[Any]) -> list[int]:
        run, shapes = self._run, self._signals.shapes
        values = (writes[cell] if cell in writes else run.memory.read(cell) for cell in cells)
        return [bit for cell, value in zip(cells, values) for bit in run.bits(value, shapes[cell])]

    def _wake(self) -> None:
        run, statements = self._run, self._node.sequential_statement_chain or []
        if self._node.kind != "process_statement":
            run.sequence(statements)
        elif not (wait := self._wait()).condition_clause:
            run.sequence([each for each in statements if each is not wait])
        else:
            run.branch([(self._resumes(wait), partial(run.sequence, statements[1:]))])

    def _wait(self) -> Node:
        first, last = (self._node.sequential_statement_chain or [self._node])[:1][0], self._node
        last = (self._node.sequential_statement_chain or [self._node])[-1]
        if first.kind == "wait_statement" and first.condition_clause and not first.timeout_clause:
            return first  # type: ignore[no-any-return]
        if last.kind == "wait_statement" and not last.condition_clause and not last.timeout_clause:
            return last  # type: ignore[no-any-return]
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

    def _edges(self, cells: Sequence[int]) -> dict[int, tuple[Collection[int], list[int]]]:
        """For the edge on which the process acts: the cells that it writes, and the values of all nets."""
        signals, run, logic = self._signals, self._run, self._signals.logic
        clock, edges = next(iter(run.clocks)), {}
        again = self._bits(cells, run.memory.try_path(self._wake)[1])
        self._again = again
        for level in 0, 1:
            del run.halts[:]
            (loaded, settled), writes = run.memory.try_path(partial(self._at_edge, cells, clock, level))
            if loaded != again or run.halts:
                halted = logic.any(run.halts)
                word = [logic.xor(self._if_same(*pair), halted) for pair in zip(loaded, settled)]
                edges[level] = writes.keys(), word
        if len(run.clocks) > 1 or len(edges) > 1:
            raise UnsupportedError("wire {} is set by a process that acts on more than one clock edge")
        return edges

    def _at_edge(self, cells: Sequence[int], clock: int, level: int) -> tuple[list[int], list[int]]:
        """The values just after an edge, and those after the process has woken once more."""
        run, current = self._run, self._signals.current
        shown, run.event = current[clock], clock
        current[clock] = Level(level) if self._signals.shapes[clock].is_level else level
        try:
            self._wake()
        finally:
            current[clock], run.event = shown, None
        return self._bits(cells, {}), self._bits(cells, run.memory.try_path(self._wake)[1])

    def _if_same(self, bit: int, other: int) -> int:
        logic = self._signals.logic
        if bit == other:
            return bit
        return logic.xor(
            bit, logic.and_(logic.xor(bit, other), self._signals.unknown(_UNSETTLED, self._node))
        )

    def _with_registers(
        self, nets: Sequence[int], idle: Word, held: dict[int, int], edges: dict[int, Any]
    ) -> list[int]:
        signals, draft = self._signals, self._signals.draft
        ((level, (_, loaded)),) = edges.items()
        shown = [*map(self._if_same, idle, self._again)]
        for position, (net, bit, following) in enumerate(zip(nets, idle, loaded)):
            if net in held:
                register = draft.registers[net] = held[net]
                draft.netlist.names[register] = draft.netlist.describe(net)
                draft.netlist.drivers[register] = Op.REGISTER, (following,)
                draft.clocks[register] = next(iter(self._run.clocks)), bool(level)
                if net in signals.initial:
                    draft.netlist.initial[register] = signals.initial[net]
                if bit != register:
                    self.loads[net] = self._choices_of(bit, register) - {register}
        return shown

    def _choices_of(self, bit: int, register: int) -> set[int]:
        choices = self._signals.logic.choices
        found = reachable([bit], lambda net: choices[net][1:] if net in choices else ())
        return found - choices.keys()

    def _with_latches(self, nets: Sequence[int], idle: Word, held: dict[int, int]) -> None:
        signals, draft = self._signals, self._signals.draft
        draft.latches.update(held.items())
        draft.undefined |= dict.fromkeys(held.values(), signals.fault(_LATCH, self._node))
        if len(nets) == 1 and held and (choice := signals.logic.choices.get(idle[0])):
            select, *inputs = choice
            if held[nets[0]] in inputs:
                signals.latch_pins[nets[0]] = select, inputs[inputs[0] == held[nets[0]]]

    def refuse_changing_loads(self) -> None:
        draft = self._signals.draft
        for net, values in self.loads.items():
            behind = draft.logic_behind(values)
            if len(values) > 1 or any(n in draft.netlist.inputs or n in draft.clocks for n in behind):
                self._signals.spoil([net], UnsupportedError(_LOAD), self._node)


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
