"""Which entity and architecture an instance stands for, by default or by a configuration."""

from collections.abc import Iterator
from typing import NamedTuple

from gatewright.formats.hdl.vhdl.simulation.maps import root
from gatewright.formats.hdl.vhdl.simulation.names import NAMES
from gatewright.formats.hdl.vhdl.simulation.values import UnsupportedError
from gatewright.formats.hdl.vhdl.tree import Node


class Binding(NamedTuple):
    entity: str | None
    #: None stands for the last architecture.
    architecture: str | None = None
    #: The block configuration of that architecture.
    configuration: Node | None = None
    component: Node | None = None
    #: What holds the entity's generic map and port map.
    maps: Node | None = None


def binding_of(instance: Node, around: Node | None) -> Binding:
    """``around`` is the block configuration of the region that has the instance."""
    if instance.instantiated_unit.kind not in NAMES:
        return _named_by(instance.instantiated_unit)._replace(maps=instance)
    component = instance.instantiated_unit.named_entity
    items = [
        item
        for item in _items(around, "component_configuration")
        if instance.label in (name.identifier for name in item.instantiation_list or ())
    ]
    indications = [each.binding_indication for each in (instance.configuration_specification, *items) if each]
    maps, *further = [*filter(None, indications)] or [None]
    if further:
        raise UnsupportedError("an instance is bound twice")
    binding = _named_by(maps.entity_aspect) if maps and maps.entity_aspect else Binding(component.identifier)
    if items and (block := items[0].block_configuration):
        binding = binding._replace(architecture=block.block_specification.identifier, configuration=block)
    return binding._replace(component=component, maps=maps)


def _named_by(aspect: Node) -> Binding:
    if aspect.configuration_name:
        declaration = aspect.configuration_name.named_entity
        block = declaration.block_configuration
        return Binding(declaration.entity_name.identifier, block.block_specification.identifier, block)
    return Binding(*(name and name.identifier for name in (aspect.entity_name, aspect.architecture)))


def configuration_of(statement: Node, around: Node | None) -> Node | None:
    """The block configuration of a block or a generate statement."""
    for item in _items(around, "block_configuration"):
        if root(item.block_specification).identifier == statement.label:
            if item.block_specification.kind not in NAMES:
                raise UnsupportedError("a configuration is for only a part of a generate statement", item)
            return item
    return None


def _items(configuration: Node | None, kind: str) -> Iterator[Node]:
    items = configuration.configuration_item_chain if configuration else None
    return (item for item in items or () if item.kind == kind)
