"""The elaboration of an entity: its generics, its instances and its generate statements."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.formats.hdl.skew import Lag
from gatewright.formats.hdl.vhdl.modules import wire_name
from gatewright.formats.hdl.vhdl.simulation.aggregates import string
from gatewright.formats.hdl.vhdl.simulation.names import NAMES, SELECTIONS, Scope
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
from gatewright.model.circuit.gates import Op
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

#: These concurrent statements only watch.
_PASSIVE = ("psl_", "concurrent_assertion")


class _Place(NamedTuple):
    """Where a statement stands: the instances that lead there, and the blocks within the last of them."""

    scope: Scope
    instances: str
    blocks: str = ""
    #: The block configuration that applies here.
    configuration: Node | None = None

    def name(self, label: str) -> str:
        return self.instances + wire_name(f"{self.blocks}.{label}")

    def within(self, label: str, statement: Node) -> "_Place":
        found = [
            item
            for item in _items(self.configuration, "block_configuration")
            if _root(item.block_specification).identifier == statement.label
        ]
        if len(found) > 1 or (found and found[0].block_specification.kind not in NAMES):
            raise UnsupportedError("a configuration of only some rounds of a generate statement", found[0])
        return _Place(
            Scope({}, self.scope), self.instances, f"{self.blocks}.{label}", next(iter(found), None)
        )


class _Link(NamedTuple):
    """An element of a map. It has no ``formal`` if it is for the whole generic or port."""

    actual: Node
    formal: Node | None = None
    association: Node | None = None


class Elaboration:
    """``ports`` has each port of the top entity with its cells."""

    def __init__(
        self, tree: Tree, entity: Node, generics: Mapping[str, str], files: Mapping[str, Path], budget: Budget
    ) -> None:
        self.signals = signals = Signals(entity.identifier, tree, files, budget)
        self._processes: list[Process] = []
        self.ports: dict[Node, Part] = {}
        try:
            self._top(entity, {name.lower(): text for name, text in generics.items()})
        except UnsupportedError as error:
            cause, line, file = signals.fault(error.cause, error.node or entity)
            raise InputError(cause, file, line) from None
        except RecursionError:
            raise InputError("instances or calls are nested too deeply") from None
        drivers = signals.draft.netlist.drivers
        for net, bit in signals.initial.items():
            if net not in signals.draft.netlist.inputs:
                drivers.setdefault(net, (Op.COPY, (bit,)))
        for process in self._processes:
            process.refuse_changing_loads()
        signals.draft.require_supported(signals.draft.trace(signals.draft.outputs))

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

    def _object(self, node: Node, place: _Place, shape: Shape | None = None, is_named: bool = True) -> Part:
        """The cells of a signal, a port or a process's variable."""
        signals, role = self.signals, Role.VARIABLE if node.kind.startswith("variable") else Role.SIGNAL
        with self._running(node, place.scope) as run:
            if node.guarded_signal_flag == "true":
                raise not_modelled(node)
            shape = shape or run.subtype_of(node)
            part = signals.declare(shape, role, node, place.name(node.identifier) if is_named else None)
            for cell in part.items:
                signals.current[cell] = run.decoded(signals.nets([cell]), signals.shapes[cell])
            if node.default_value and node.mode != "in":
                for cell, value in zip(part.items, scalars_of(run.initial(node, shape))):
                    bits = zip(signals.nets([cell]), run.bits(value, signals.shapes[cell]))
                    signals.initial |= {net: int(bit) for net, bit in bits if bit in (0, 1)}
        return part

    def _architecture(self, entity: Node, name: str | None, place: _Place) -> None:
        if place.configuration:
            name = place.configuration.block_specification.identifier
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
            inner = place.within(node.label or "", node)
            self._declare(node, inner)
            own = (inner.scope.meanings.get(each) for each in node.declaration_chain or ())
            parts = [
                part for each, part in zip(node.declaration_chain or (), own) if each.kind.startswith("var")
            ]
            variables = [cell for part in parts if isinstance(part, Part) for cell in part.items]
            (process := Process(self.signals, node, inner.scope, variables)).read()
            self._processes += [process] * bool(process.loads)
        elif kind == "component_instantiation":
            self._instance(node, place)
        elif kind == "block" and not node.guard_decl:
            inner = place.within(node.label, node)
            if node.block_header:
                self._connect(node.block_header, node.block_header, place, inner, is_named=False)
            self._region(node, inner)
        elif kind == "for_generate":
            shape = run.subtype_of(node.parameter_specification)
            for number, index in enumerate(shape.range.indices, 1):
                inner = place.within(f"{node.label}.{number}", node)
                inner.scope.meanings[node.parameter_specification] = shape.at(index)
                self._region(node.generate_statement_body, inner)
        elif kind in ("if_generate", "case_generate"):
            if body := next(_chosen_bodies(run, node), None):
                self._region(body, place.within(node.label, node))
        elif not kind.startswith(_PASSIVE):
            raise not_modelled(node)

    def _instance(self, node: Node, place: _Place) -> None:
        aspect, maps, component, configuration = node.instantiated_unit, node, None, None
        if aspect.kind in NAMES:
            component, local = aspect.named_entity, _Place(Scope({}, place.scope), "")
            self._connect(component, node, place, local, is_named=False)
            bindings = [node.configuration_specification, *_component_configurations(node, place)]
            configuration = bindings[-1] and bindings[-1].block_configuration
            bindings = [each.binding_indication for each in bindings if each and each.binding_indication]
            if len(bindings) > 1:
                raise UnsupportedError("an instance is bound twice")
            maps, place = next(iter(bindings), None), place._replace(scope=local.scope)
            aspect = maps and maps.entity_aspect
        if aspect and aspect.kind == "entity_aspect_configuration":
            aspect = aspect.configuration_name.named_entity
            configuration = aspect.block_configuration
        name = aspect.entity_name and aspect.entity_name.identifier if aspect else component.identifier
        if (entity := self.signals.tree.entities.get(name)) is None:
            raise UnsupportedError(
                f"component {name or node.label} has no entity; give its file with --source"
            )
        inner = _Place(Scope({}), f"{place.name(node.label)}.", "", configuration)
        self._connect(entity, maps, place, inner, component=component)
        self._architecture(entity, aspect and aspect.architecture and aspect.architecture.identifier, inner)

    def _connect(
        self,
        unit: Node,
        maps: Node | None,
        outer: _Place,
        inner: _Place,
        is_named: bool = True,
        component: Node | None = None,
    ) -> None:
        """Give a unit its generics and ports. Where there is no map, they meet a component's by name."""
        for side in "generic", "port":
            formals = getattr(unit, f"{side}_chain") or []
            associations = maps and getattr(maps, f"{side}_map_aspect_chain")
            links = _links(formals, associations or ())
            if component and not associations:
                locals_ = getattr(component, f"{side}_chain") or ()
                links = {local.identifier: [_Link(local)] for local in locals_}
            for formal in formals:
                own = links.get(formal.identifier, [])
                if side == "port":
                    self._port(formal, own, outer, inner, is_named)
                else:
                    self._generic(formal, own, outer, inner)

    def _generic(self, formal: Node, links: Sequence[_Link], outer: _Place, inner: _Place) -> None:
        try:
            with self._running(formal, inner.scope) as run:
                if formal.kind != "interface_constant_declaration" or any(link.formal for link in links):
                    raise not_modelled(formal)
                shape = run.subtype_of(formal)
                with run.inside(outer.scope if links else inner.scope):
                    value = run.assigned(links[0].actual, shape) if links else run.initial(formal, shape)
        except UnsupportedError as error:
            value = error
        inner.scope.meanings[formal] = value

    def _port(
        self, formal: Node, links: Sequence[_Link], outer: _Place, inner: _Place, is_named: bool
    ) -> None:
        signals, node = self.signals, links[0].actual if links else formal
        if formal.mode not in ("in", "out", "buffer"):
            raise UnsupportedError(f"port {formal.identifier} is {formal.mode}, which is not read", formal)
        with self._running(formal, inner.scope) as run:
            shape = run.subtype_of(formal)
            default = run.initial(formal, shape) if formal.default_value and not links else None
        with self._running(node, outer.scope) as run:
            run.reads = set()
            if shape.size is None:
                if len(links) > 1 or (links and links[0].formal) or not (links or default):
                    raise UnsupportedError(
                        f"port {formal.identifier} has no bounds, and is connected in parts"
                    )
                shape = completed(shape, (self._incoming(run, links[0], shape) if links else default).shape)
            part = inner.scope.meanings[formal] = self._object(formal, inner, shape, is_named)
            if default is not None and formal.mode == "in":
                self._drive(run, part, default)
            for link in links:
                with run.inside(Scope({formal: part}, outer.scope)):
                    own = run.locate(link.formal, is_static=True) if link.formal else part
                if formal.mode != "in":
                    value = _converted(
                        run, run.load(own), link.association and link.association.formal_conversion
                    )
                    self._drive(run, run.locate(link.actual, is_static=True), value)
                    continue
                try:
                    self._drive(run, own, self._incoming(run, link, own.shape))
                except UnsupportedError as error:
                    signals.spoil(signals.nets(own.items), error, node)
                if (
                    _root(link.actual).kind not in (*NAMES, formal.kind)
                    or link.actual.name_staticness == "none"
                ):
                    # An expression takes a delta cycle, unless a tool takes it for a conversion.
                    signals.lags |= dict.fromkeys(signals.nets(own.items), Lag(0, 1))

    def _incoming(self, run: Interpreter, link: _Link, shape: Shape) -> Any:
        conversion = link.association and link.association.actual_conversion
        value = _converted(run, run.value(link.actual, shape), conversion)
        if run.clocks or (run.reads or set()) - run.heard:
            raise UnsupportedError("a port map tests for an event, or has a function that reads a signal")
        return run.spoilt(value, run.logic.any(run.halts))

    def _drive(self, run: Interpreter, part: Part, value: Any) -> None:
        signals, scalars = self.signals, scalars_of(run.conformed(value, part.shape))
        word = [
            bit for cell, each in zip(part.items, scalars) for bit in run.bits(each, signals.shapes[cell])
        ]
        signals.drive(signals.nets(part.items), word, run.node)


def _converted(run: Interpreter, value: Any, conversion: Node | None) -> Any:
    if conversion is None:
        return value
    if conversion.kind == "type_conversion":
        return run.converted(value, conversion)
    callee = conversion.implementation
    first, *rest = callee.interface_declaration_chain
    if first.kind != "interface_constant_declaration":
        raise not_modelled(conversion)
    defaults = [run.argument(formal, formal.default_value) for formal in rest]
    return run.invoke(callee, [run.conformed(value, run.subtype_of(first)), *defaults])


def _root(name: Node) -> Node:
    return _root(name.prefix) if name.kind in (*SELECTIONS, "parenthesis_name") else name


def _links(formals: Sequence[Node], associations: Sequence[Node]) -> dict[str, list[_Link]]:
    links: dict[str, list[_Link]] = {}
    for position, each in enumerate(associations):
        if each.actual:
            root = _root(each.formal) if each.formal else formals[position]
            part = each.formal if each.formal and each.formal is not root else None
            links.setdefault(root.identifier, []).append(_Link(each.actual, part, each))
    return links


def _items(configuration: Node | None, kind: str) -> Iterator[Node]:
    items = configuration.configuration_item_chain if configuration else None
    return (item for item in items or () if item.kind == kind)


def _component_configurations(instance: Node, place: _Place) -> Iterator[Node]:
    for item in _items(place.configuration, "component_configuration"):
        if instance.label in (name.identifier for name in item.instantiation_list or ()):
            yield item


def _chosen_bodies(run: Interpreter, node: Node) -> Iterator[Node]:
    if node.kind == "if_generate_statement":
        clause = node
        while clause:
            if not clause.condition or run.fixed(run.value(clause.condition)):
                yield clause.generate_statement_body
            clause = clause.generate_else_clause
        return
    selector = run.value(node.expression)
    for choice in node.case_statement_alternative_chain:
        if choice.associated_block:
            body = choice.associated_block
        if run.fits(node, selector, choice):
            yield body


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
