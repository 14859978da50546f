"""A whole design: its instances, their connections and their blocks. It runs in a process of its own."""

import sys

from pyslang import ast

from gatewright.formats.hdl.draft import Draft
from gatewright.formats.hdl.front_ends import Script
from gatewright.formats.hdl.logic import Logic, Word
from gatewright.formats.hdl.project import Project
from gatewright.formats.hdl.simulation.compilation import Sources
from gatewright.formats.hdl.simulation.processes import Processes
from gatewright.formats.hdl.simulation.signals import Node, Signals, UnsupportedError, not_modelled, written
from gatewright.formats.hdl.simulation.statements import Interpreter
from gatewright.runtime.errors import InputError

_Kind, _Direction = ast.SymbolKind, ast.ArgumentDirection
_DRIVERS = (_Kind.ContinuousAssign, _Kind.ProceduralBlock, _Kind.Instance, _Kind.PrimitiveInstance)
_SCOPES = (_Kind.GenerateBlock, _Kind.GenerateBlockArray, _Kind.InstanceArray)
#: The members that can give a wire a value in a way that is not modelled. The others only declare.
_UNREAD = (
    _Kind.NetAlias,
    _Kind.CheckerInstance,
    _Kind.UninstantiatedDef,
    _Kind.ClassType,
    _Kind.GenericClassDef,
)
_GATES = {"and": Logic.all, "or": Logic.any, "xor": Logic.parity, "buf": Logic.parity}
_INVERTING_GATES = {"nand": "and", "nor": "or", "xnor": "xor", "not": "buf"}


def job(project: Project) -> tuple[Draft, Script]:
    # A long chain of operators is a deep tree.
    sys.setrecursionlimit(100_000)
    sources = Sources(project)
    return _Walk(sources, sources.top_instance(), project.keep_unused).read()


def _is_renumbered(port_type: Node) -> bool:
    """Whether an index on a port of this type means something else once the port is flattened."""
    port_type = port_type.canonicalType
    if port_type.isUnpackedArray:
        bounds = port_type.fixedRange
        return bool(port_type.arrayElementType.bitWidth != 1 or bounds.right != 0)
    return bool(port_type.isPackedArray and port_type.arrayElementType.bitWidth != 1)


class _Walk:
    def __init__(self, sources: Sources, top: Node, probes_unused: bool) -> None:
        self._probes_unused = probes_unused
        self._top, self._signals = top, Signals(sources, top)
        self._processes = Processes(self._signals)
        self._draft = self._signals.draft
        #: The nets on the two sides of each output port, which a simulator makes one wire.
        self._joined: list[tuple[range, Node]] = []
        self._subroutines: set[str] = set()
        self._has_path_delays = False

    def read(self) -> tuple[Draft, Script]:
        signals, draft = self._signals, self._draft
        try:
            for port in self._top.body.portList:
                # A comma at the end of a port list leaves a port with no name and no wire.
                if not (port.kind is _Kind.Port and port.isNullPort):
                    self._top_port(port)
            self._members(self._top.body)
            while signals.initialised:
                symbol = signals.initialised.pop()
                self._processes.initialise(symbol, symbol.initializer)
        except UnsupportedError as error:
            fault = signals.fault(error.cause, error.node)
            raise InputError(fault.cause, fault.file, fault.line) from None
        self._processes.finish()
        for inner, connection in self._joined if draft.unsupported else ():
            outer = {net for symbol in written(connection) for net in signals.nets(symbol)}
            for net in outer & draft.unsupported.keys():
                if "driven twice" in draft.unsupported[net].cause:
                    draft.unsupported |= dict.fromkeys(inner, draft.unsupported[net])
        signals.declare_undriven()
        draft.idle_selectors = signals.logic.idle_selectors
        return draft, signals.sources.script._replace(
            arrays={port.name for port in self._top.body.portList if port.name and _is_renumbered(port.type)},
            rounds=self._processes.rounds,
            subroutines=self._subroutines,
            memories=signals.memories,
            has_path_delays=self._has_path_delays,
        )

    def _inner(self, port: Node) -> Node:
        """The wire or variable that a port is inside its module."""
        if port.kind is not _Kind.Port or port.internalSymbol is None or port.internalExpr is not None:
            raise UnsupportedError(f"port {port.name or '(unnamed)'} is not one plain signal", port)
        if port.direction is _Direction.Ref:
            raise not_modelled(port)
        if port.direction is _Direction.Out and port.initializer is not None:
            self._processes.initialise(port.internalSymbol, port.initializer)
        return port.internalSymbol

    def _top_port(self, port: Node) -> None:
        nets, netlist = self._signals.nets(self._inner(port)), self._draft.netlist
        if port.direction is _Direction.InOut:
            raise UnsupportedError(f"port {port.name} is inout; only inputs and outputs are read", port)
        if port.direction is _Direction.Out:
            self._draft.outputs += nets
            self._draft.output_names += map(netlist.describe, nets)
            return
        for net in nets:
            netlist.add_input(net, netlist.describe(net))
        self._signals.incoming.update(nets)

    def _members(self, scope: Node) -> None:
        processes = self._processes
        for member in scope:
            kind = member.kind
            if kind in (_Kind.Net, _Kind.Variable):
                if kind is _Kind.Net and member.delay is not None:
                    processes.note_delay(member)
                if (
                    member.initializer is not None
                    and member.type.isFixedSize
                    and member.type.isBitstreamType()
                ):
                    self._signals.nets(member)
                elif member.initializer is not None:
                    with processes.attempt(member.initializer):
                        raise not_modelled(member.initializer)
            elif kind is _Kind.ContinuousAssign:
                with processes.attempt(member.assignment):
                    self._require_plain_strength(member)
                    processes.assign(member, member.assignment)
            elif kind is _Kind.ProceduralBlock:
                processes.block(member)
            elif kind is _Kind.Instance:
                self._instance(member)
            elif kind is _Kind.PrimitiveInstance:
                if member.primitiveType.name.startswith(("tran", "rtran")):
                    raise UnsupportedError("a switch that conducts both ways is not read", member)
                with processes.attempt(member):
                    self._gate(member)
            elif kind in _SCOPES:
                if kind is not _Kind.GenerateBlock or not member.isUninstantiated:
                    self._members(member)
            elif kind is _Kind.Subroutine:
                self._subroutines.add(self._signals.name(member))
            elif kind is _Kind.SpecifyBlock:
                self._has_path_delays |= any(item.kind is _Kind.TimingPath for item in member)
            elif kind in _UNREAD or (kind is _Kind.ClockingBlock and len(member)):
                raise not_modelled(member)

    def _instance(self, instance: Node) -> None:
        signals, processes, body = self._signals, self._processes, instance.body
        is_empty = instance.isModule and not any(
            member.kind in _DRIVERS or member.kind in _SCOPES or getattr(member, "initializer", None)
            for member in body
            if member.kind is not _Kind.Parameter
        )
        if self._probes_unused and self._hides_outputs(instance, is_empty):
            cause = f"{body.name} is a black box, which may leak; give its source or its Liberty file"
            raise UnsupportedError(cause, instance)
        for connection in instance.portConnections:
            port, outer = connection.port, connection.expression
            if port.kind is _Kind.InterfacePort or (port.kind is _Kind.Port and port.isNullPort):
                continue
            nets = signals.nets(inner := self._inner(port))
            joined = [inner, *(written(outer) if outer and port.direction is _Direction.Out else ())]
            if not all(map(signals.is_plain, joined)):
                raise UnsupportedError(f"port {port.name} joins a wire that resolves its drivers", instance)
            if port.direction is not _Direction.Out:
                self._input(instance, port, inner, outer)
                continue
            if is_empty:
                cause = f"wire {{}} comes from the black box {body.name}; give its source or its Liberty file"
                signals.spoil(nets, cause, instance)
            if outer is not None:
                self._joined.append((nets, outer))
                with processes.attempt(outer):
                    processes.assign(instance, outer, nets)
        self._members(body)

    def _hides_outputs(self, instance: Node, is_empty: bool) -> bool:
        """Whether it has outputs, and synthesis sees no logic behind them."""
        is_marked = any(
            each.name in ("blackbox", "syn_black_box", "black_box") and not each.value.isFalse()
            for each in self._signals.sources.compilation.getAttributes(instance.definition)
        )
        directions = (getattr(port, "direction", None) for port in instance.body.portList)
        return (is_empty or is_marked) and any(each is _Direction.Out for each in directions)

    def _input(self, instance: Node, port: Node, inner: Node, outer: Node | None) -> None:
        """An inout port, as a cell's power pin often is, counts as an input."""
        signals, nets = self._signals, self._signals.nets(inner)
        if outer is None:
            cause = f"pin {port.name} of instance {signals.name(instance)} is not connected"
            self._draft.undefined |= dict.fromkeys(nets, signals.fault(cause, instance))
        else:
            source = outer.left if port.direction is _Direction.InOut else outer
            with self._processes.attempt(source, inner):
                word = self._processes.continuous(instance, lambda run: run.value(source))
                if len(word) != len(nets):
                    raise not_modelled(source)
                signals.drive(nets, word, instance)
        signals.incoming.update(nets)

    def _gate(self, gate: Node) -> None:
        name, terminals = gate.primitiveType.name, list(gate.portConnections)
        if gate.primitiveType.primitiveKind is ast.PrimitiveSymbol.PrimitiveKind.UserDefined:
            cause = (
                f"{name} is a user-defined primitive, and those are not read; give the cells with --liberty"
            )
            raise UnsupportedError(cause, gate)
        self._require_plain_strength(gate)
        if (plain := _INVERTING_GATES.get(name, name)) not in _GATES:
            raise UnsupportedError(f"wire {{}} comes from a {name} gate, which is not read", gate)
        outputs = len(terminals) - 1 if plain == "buf" else 1

        def drive(run: Interpreter) -> Word:
            inputs = [run.value(terminal) for terminal in terminals[outputs:]]
            if any(len(word) != 1 for word in inputs):
                raise not_modelled(gate)
            bit = run.logic.xor(_GATES[plain](run.logic, [word[0] for word in inputs]), int(plain != name))
            return [run.assignment(terminal, [bit])[0] for terminal in terminals[:outputs]]

        self._processes.continuous(gate, drive)

    def _require_plain_strength(self, driver: Node) -> None:
        if driver.syntax.parent.strength is not None:
            raise UnsupportedError("wire {} is driven with a strength, which is not read", driver)
