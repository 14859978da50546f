"""The constructs of VHDL to which GHDL's synthesis may give another meaning than other tools do."""

from gatewright.formats.hdl.vhdl.tree import (
    ArrayShape,
    Entity,
    Scalar,
    Shape,
    Tree,
    name_of,
    place_of,
)
from gatewright.runtime.errors import InputError


def refuse_encoded_ports(tree: Tree, entity: Entity) -> None:
    """Some synthesis tools give a type the codes of its ``enum_encoding``, and GHDL does not."""
    used = {name for shape in entity.ports.values() for name in _scalar_names(shape)}
    for unit in tree.units:
        for node in unit.iterfind(".//*[@kind='attribute_specification']"):
            encoded = used.intersection(map(name_of, node.iterfind("entity_name_list/el")))
            if encoded and name_of(tree.child(node, "attribute_designator")).endswith("enum_encoding"):
                cause = f"a port has the type {min(encoded)}, whose codes depend on the tool; use a vector"
                raise InputError(cause, *place_of(node)[:2])


def refuse_order_of_processes(tree: Tree) -> None:
    """Refuse what makes it matter which process runs first, or when a signal is read."""
    for unit in tree.units:
        for later in unit.iterfind(".//waveform_chain/el[2]"):
            raise InputError(
                "a waveform has several values, and synthesis keeps the first", *place_of(later)[:2]
            )
        for process in unit.iterfind(".//*[@postponed_flag='true']"):
            if process.find(".//target") is not None:
                raise InputError("a postponed process makes an assignment", *place_of(process)[:2])
        for name in unit.iterfind(".//*[named_entity]"):
            if tree.child(name, "named_entity").get("shared_flag") == "true":
                cause = (
                    f"the value of the shared variable {name_of(name)} depends on which process runs first"
                )
                raise InputError(f"{cause}; use a signal, or a variable of one process", *place_of(name)[:2])


def _scalar_names(shape: Shape) -> list[str]:
    if isinstance(shape, Scalar):
        return [shape.type_name]
    parts = [shape.element] if isinstance(shape, ArrayShape) else [part for _, part in shape.fields]
    return [name for part in parts for name in _scalar_names(part)]
