"""The ports of a top entity, whose order and bounds GHDL's netlist loses."""

from collections.abc import Iterator, Mapping

from gatewright.formats.hdl.vhdl.modules import Port
from gatewright.formats.hdl.vhdl.simulation.hierarchy import Elaboration
from gatewright.formats.hdl.vhdl.simulation.values import ArrayShape, RecordShape, ScalarShape, Shape, leaves
from gatewright.runtime.errors import InputError


def port_shapes(simulated: Elaboration) -> Iterator[tuple[str, Shape]]:
    """Each field of a record is a port."""
    for port, part in simulated.ports.items():
        if isinstance(part.shape, RecordShape):
            yield from ((f"{port.identifier}.{name}", part.field(name).shape) for name in part.shape.names)
        else:
            yield port.identifier, part.shape


def is_vector(shape: Shape) -> bool:
    element = shape.element if isinstance(shape, ArrayShape) else None
    return isinstance(element, ScalarShape) and element.name in ("bit", "std_ulogic", "boolean")


def declared_ports(simulated: Elaboration, pins: Mapping[str, Port]) -> dict[str, Port]:
    """The netlist's ports in the order of their declarations, and vectors of bits with their bounds."""
    _refuse_encodings(simulated)
    spelt, ports = {pin.lower(): pin for pin in pins}, {}
    for name, shape in port_shapes(simulated):
        if pin := spelt.get(name.replace("\\", "").lower()):
            ports[pin] = port = pins[pin]
            if isinstance(shape, ArrayShape) and shape.range and is_vector(shape):
                ports[pin] = port._replace(left=shape.range.left, right=shape.range.right, is_vector=True)
    return ports


def _refuse_encodings(simulated: Elaboration) -> None:
    """Some synthesis tools give a type the codes of its ``enum_encoding``, and GHDL does not."""
    used = {leaf.name for _, shape in port_shapes(simulated) for leaf in set(leaves(shape))}
    for node in simulated.signals.tree.find("attribute_specification"):
        encoded = used.intersection(name.identifier for name in node.entity_name_list or ())
        if encoded and node.attribute_designator.identifier.endswith("enum_encoding"):
            cause = f"a port has the type {min(encoded)}, whose codes depend on the tool; use a vector"
            cause, line, file = simulated.signals.fault(cause, node)
            raise InputError(cause, file, line)
