"""The elaboration of an entity: its generics, its instances and its generate statements."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.formats.hdl.vhdl.modules import wire_name
from gatewright.formats.hdl.vhdl.simulation.aggregates import string
from gatewright.formats.hdl.vhdl.simulation.maps import (
    Link,
    connect_input,
    connect_output,
    drive,
    incoming,
    links_of,
)
from gatewright.formats.hdl.vhdl.simulation.names import NAMES, Scope
from gatewright.formats.hdl.vhdl.simulation.processes import Process
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.subprograms import Interpreter
from gatewright.formats.hdl.vhdl.simulation.values import (
    Part,
    Role,
    ScalarShape,
    Shape,
    UnsupportedError,
    completed,
    in_bit_order,
    not_modelled,
    scalars_of,
)
from gatewright.formats.hdl.vhdl.tree import Node, Tree
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

#: These concurrent statements only watch.
_PASSIVE = ("psl_", "concurrent_assertion")


class _Place(NamedTuple):
    """Where a statement stands: the instances that lead there, and the blocks within the last of them."""

    scope: Scope
    #: None for the ports of a component, which are no wires of their own.
    instances: str | None
    blocks: str = ""

    def name(self, label: str) -> str | None:
        return None if self.instances is None else self.instances + wire_name(f"{self.blocks}.{label}")

    def within(self, label: str) -> "_Place":
        return _Place(Scope({}, self.scope), self.instances, f"{self.blocks}.{label}")


class Elaboration:
    """``ports`` has each port of the top entity with its cells."""

    def __init__(
        self, tree: Tree, entity: Node, generics: Mapping[str, str], files: Mapping[str, Path], budget: Budget
    ) -> None:
        self.signals = signals = Signals(entity.identifier, tree, files, budget)
        self.ports: dict[Node, Part] = {}
        try:
            self._top(entity, {name.lower(): text for name, text in generics.items()})
        except UnsupportedError as error:
            cause, line, file = signals.fault(error.cause, error.node or entity)
            raise InputError(cause, file, line) from None
        except RecursionError:
            raise InputError("instances or calls are nested too deeply") from None
        signals.finish()

    @contextmanager
    def _running(self, node: Node, scope: Scope) -> Iterator[Interpreter]:
        """An interpreter for what is computed once, before any signal has a value."""
        run = Interpreter(self.signals, node, scope)
        try:
            yield run
        except UnsupportedError as error:
            error.node = node if error.node is None or error.node.is_standard else error.node
            raise

    def _top(self, entity: Node, generics: Mapping[str, str]) -> None:
        place, draft = _Place(Scope({}), ""), self.signals.draft
        for generic in entity.generic_chain or ():
            with self._running(generic, place.scope) as run:
                shape = run.subtype_of(generic)
                if generic.identifier in generics:
                    value = run.conformed(_literal(generics[generic.identifier], shape), shape)
                elif generic.default_value:
                    value = run.initial(generic, shape)
                else:
                    raise UnsupportedError(f"generic {generic.identifier} has no value; give it with --param")
                place.scope.meanings[generic] = value
        for port in entity.port_chain or ():
            part = place.scope.meanings[port] = self.ports[port] = self._object(port, place)
            nets = self.signals.nets(in_bit_order(part))
            if port.mode == "in":
                draft.netlist.inputs.update((net, draft.netlist.describe(net)) for net in nets)
            else:
                draft.outputs += nets
        self._architecture(entity, None, place)

    def _object(self, node: Node, place: _Place, shape: Shape | None = None) -> Part:
        """The cells of a signal, a port or a process's variable."""
        signals, role = self.signals, Role.VARIABLE if node.kind.startswith("variable") else Role.SIGNAL
        with self._running(node, place.scope) as run:
            if node.guarded_signal_flag == "true":
                raise not_modelled(node)
            if node.mode in ("inout", "linkage"):
                raise UnsupportedError(
                    f"port {node.identifier} is {node.mode}; only inputs and outputs are read"
                )
            shape = shape or run.subtype_of(node)
            part = signals.declare(shape, role, node, place.name(node.identifier))
            for cell in part.items:
                signals.current[cell] = run.decoded(signals.nets([cell]), signals.shapes[cell])
            if role is Role.VARIABLE or (node.default_value and node.mode != "in"):
                for cell, value in zip(part.items, scalars_of(run.initial(node, shape))):
                    bits = zip(signals.nets([cell]), run.bits(value, signals.shapes[cell]))
                    signals.initial |= {net: int(bit) for net, bit in bits if bit in (0, 1)}
        return part

    def _architecture(self, entity: Node, name: str | None, place: _Place) -> None:
        bodies = [
            unit
            for unit in self.signals.tree.units
            if unit.kind == "architecture_body" and unit.entity_name.identifier == entity.identifier
            if name in (None, unit.identifier)
        ]
        if not bodies:
            raise UnsupportedError(f"entity {entity.identifier} lacks its architecture", entity)
        self._declare(entity, place)
        self._region(bodies[-1], place)

    def _declare(self, region: Node, place: _Place) -> None:
        with self._running(region, place.scope) as run:
            run.declare(region.declaration_chain, lambda node: self._object(node, place))

    def _region(self, region: Node, place: _Place) -> None:
        self._declare(region, place)
        for statement in region.concurrent_statement_chain or ():
            self.signals.budget.check()
            with self._running(statement, place.scope) as run:
                self._statement(statement, place, run)

    def _statement(self, node: Node, place: _Place, run: Interpreter) -> None:
        kind = node.kind.removesuffix("_statement")
        if kind.endswith("process"):
            inner = place.within(node.label or "")
            self._declare(node, inner)
            parts = (each for each in inner.scope.meanings.values() if isinstance(each, Part))
            variables = {cell: None for part in parts if part.role is Role.VARIABLE for cell in part.items}
            Process(self.signals, node, inner.scope, [*variables]).read()
        elif kind == "component_instantiation":
            self._instance(node, place)
        elif kind == "block" and not node.guard_decl and not node.block_header:
            self._region(node, place.within(node.label))
        elif kind == "for_generate":
            shape = run.subtype_of(node.parameter_specification)
            for number, index in enumerate(shape.range.indices, 1):
                inner = place.within(f"{node.label}.{number}")
                inner.scope.meanings[node.parameter_specification] = shape.at(index)
                self._region(node.generate_statement_body, inner)
        elif kind == "if_generate":
            clause = node
            while clause and clause.condition and not run.fixed(run.value(clause.condition)):
                clause = clause.generate_else_clause
            if clause:
                self._region(clause.generate_statement_body, place.within(node.label))
        elif not kind.startswith(_PASSIVE):
            raise not_modelled(node)

    def _instance(self, node: Node, place: _Place) -> None:
        aspect, maps, component, scope = node.instantiated_unit, node, None, place.scope
        if aspect.kind in NAMES:
            component, scope = aspect.named_entity, Scope({}, place.scope)
            self._connect(component, node, None, place.scope, _Place(scope, None))
            maps = node.configuration_specification and node.configuration_specification.binding_indication
            aspect = maps and maps.entity_aspect
        if aspect and aspect.kind != "entity_aspect_entity":
            raise UnsupportedError("an instance is open, or bound by a configuration; name its entity")
        name = (aspect.entity_name if aspect else node.instantiated_unit).named_entity.identifier
        if (entity := self.signals.tree.entities.get(name)) is None:
            raise UnsupportedError(f"component {name} has no entity; give its file with --source")
        inner = _Place(Scope({}), f"{place.name(node.label)}.")
        self._connect(entity, maps, component, scope, inner)
        self._architecture(entity, aspect and aspect.architecture and aspect.architecture.identifier, inner)

    def _connect(
        self, unit: Node, maps: Node | None, component: Node | None, outer: Scope, inner: _Place
    ) -> None:
        for side, connect in ("generic", self._generic), ("port", self._port):
            links = links_of(side, unit, maps, component)
            for formal in getattr(unit, f"{side}_chain") or ():
                connect(formal, links.get(formal.identifier, []), outer, inner)

    def _generic(self, formal: Node, links: Sequence[Link], outer: Scope, inner: _Place) -> None:
        try:
            with self._running(formal, inner.scope) as run:
                if formal.kind != "interface_constant_declaration" or any(link.formal for link in links):
                    raise not_modelled(formal)
                shape = run.subtype_of(formal)
                with run.inside(outer if links else inner.scope):
                    value = run.assigned(links[0].actual, shape) if links else run.initial(formal, shape)
        except UnsupportedError as error:
            value = error
        inner.scope.meanings[formal] = value

    def _port(self, formal: Node, links: Sequence[Link], outer: Scope, inner: _Place) -> None:
        with self._running(formal, inner.scope) as run:
            shape = run.subtype_of(formal)
            default = run.initial(formal, shape) if formal.default_value and not links else None
        with self._running(links[0].actual if links else formal, outer) as run:
            run.reads = set()
            if shape.size is None:
                whole = incoming(run, links[0], shape) if links and not links[0].formal else default
                if whole is None:
                    raise UnsupportedError(f"port {formal.identifier} needs bounds, or one whole actual")
                shape = completed(shape, whole.shape)
            part = inner.scope.meanings[formal] = self._object(formal, inner, shape)
            if default is not None and formal.mode == "in":
                drive(run, part, default)
            for link in links:
                with run.inside(Scope({formal: part}, outer)):
                    own = run.locate(link.formal, is_static=True) if link.formal else part
                (connect_input if formal.mode == "in" else connect_output)(run, own, link)


def _literal(text: str, shape: Any) -> Any:
    """The value of a generic as the command line gives it."""
    if not isinstance(shape, ScalarShape):
        return string(text, shape)
    try:
        if shape.literals:
            return shape.at(shape.literals.index(text if text.startswith("'") else text.lower()))
        return int(text)
    except ValueError:
        raise UnsupportedError(f"{text} is not a value that is read for a generic") from None
