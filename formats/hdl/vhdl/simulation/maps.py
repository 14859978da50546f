"""Generic maps, and port maps as drivers of nets."""

from typing import Any, NamedTuple

from gatewright.formats.hdl.skew import Lag
from gatewright.formats.hdl.vhdl.simulation.names import NAMES, SELECTIONS
from gatewright.formats.hdl.vhdl.simulation.subprograms import Interpreter
from gatewright.formats.hdl.vhdl.simulation.values import (
    Part,
    Shape,
    UnsupportedError,
    not_modelled,
    scalars_of,
)
from gatewright.formats.hdl.vhdl.tree import Node


class Link(NamedTuple):
    """An element of a map. It has no ``formal`` if it is for the whole generic or port."""

    actual: Node
    formal: Node | None = None
    actual_conversion: Node | None = None
    formal_conversion: Node | None = None


def _root(name: Node) -> Node:
    return _root(name.prefix) if name.kind in SELECTIONS else name


def links_of(side: str, unit: Node, maps: Node | None, component: Node | None) -> dict[str, list[Link]]:
    """The links of each generic, or of each port. Where there is no map, a component's meet them by name."""
    links: dict[str, list[Link]] = {}
    associations = maps and getattr(maps, f"{side}_map_aspect_chain")
    if component and not associations:
        return {local.identifier: [Link(local)] for local in getattr(component, f"{side}_chain") or ()}
    for position, each in enumerate(associations or ()):
        if each.actual:
            whole = _root(each.formal) if each.formal else getattr(unit, f"{side}_chain")[position]
            part = None if each.formal is whole else each.formal
            link = Link(each.actual, part, each.actual_conversion, each.formal_conversion)
            links.setdefault(whole.identifier, []).append(link)
    return links


def connect_output(run: Interpreter, port: Part, link: Link) -> None:
    value = _converted(run, run.load(port), link.formal_conversion)
    drive(run, run.locate(link.actual, is_static=True), value)


def connect_input(run: Interpreter, port: Part, link: Link) -> None:
    signals, actual = run.signals, link.actual
    try:
        drive(run, port, incoming(run, link, port.shape))
    except UnsupportedError as error:
        signals.spoil(signals.nets(port.items), error, actual)
    if _root(actual).kind not in (*NAMES, "interface_signal_declaration") or actual.name_staticness == "none":
        # An expression takes a delta cycle, unless a tool takes it for a conversion.
        signals.lags |= dict.fromkeys(signals.nets(port.items), Lag(0, 1))


def incoming(run: Interpreter, link: Link, shape: Shape) -> Any:
    return _converted(run, run.value(link.actual, shape), link.actual_conversion)


def drive(run: Interpreter, part: Part, value: Any) -> None:
    if run.clocks or (run.reads or set()) - run.heard:
        raise UnsupportedError("a port map tests for an event, or has a function that reads a signal")
    signals, value = run.signals, run.spoilt(run.conformed(value, part.shape), run.logic.any(run.halts))
    cells = zip(part.items, scalars_of(value))
    word = [bit for cell, scalar in cells for bit in run.bits(scalar, signals.shapes[cell])]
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
