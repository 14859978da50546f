"""The constructs of VHDL to which GHDL's synthesis may give another meaning than other tools do."""

from pathlib import PurePath
from xml.etree.ElementTree import Element

from gatewright.formats.hdl.vhdl.bounds import refuse_doubtful_bounds
from gatewright.formats.hdl.vhdl.order import ORDER_CHECKS
from gatewright.formats.hdl.vhdl.tree import (
    ArrayShape,
    Entity,
    Scalar,
    Shape,
    Tree,
    is_vector,
    name_of,
    place_of,
)
from gatewright.formats.hdl.vhdl.workarounds import OWN_FUNCTION
from gatewright.runtime.errors import InputError

#: With a vector and an integer that is too large for it, GHDL's synthesis gets these functions wrong.
_CUTTING = ("=", "/=", "<", "<=", ">", ">=", "*")
_CUTTING_IF_SIGNED = ("mod", "rem", "/")
#: These change only the type of their bits.
_CASTS = ("to_std", "to_bit", "to_x01", "to_ux01")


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


def refuse_known_faults(tree: Tree) -> None:
    """Refuse the code that GHDL's synthesis is known to get wrong, and that is not rewritten for it."""
    refuse_doubtful_bounds(tree)
    waiting = list(tree.units)
    while waiting:
        node = waiting.pop()
        if node.find(f"declaration_chain/el[@identifier='{OWN_FUNCTION}']") is None:
            waiting += node
            for check in (
                _weak_level,
                _faulty_call,
                _cut_integer,
                _dropped_conversion,
                _own_resolution,
                *ORDER_CHECKS,
            ):
                if cause := check(tree, node):
                    raise InputError(cause, node.get("file"), int(node.attrib["line"]))


def _weak_level(tree: Tree, node: Element) -> str:
    if node.get("kind") == "character_literal":
        letters, kind = name_of(node), tree.type_name(node)
    elif node.get("kind") == "string_literal8":
        letters, shape = tree.child(node, "string8_id").get("content", ""), tree.shape(node)
        kind = "std_ulogic" if isinstance(shape, ArrayShape) and shape.element[0] == "std_ulogic" else ""
    else:
        return ""
    is_weak = kind == "std_ulogic" and not {"H", "L"}.isdisjoint(letters)
    return (
        "GHDL's synthesis takes 'H' for '1' and 'L' for '0', but a comparison does not; write '1' or '0'"
        * is_weak
    )


def _faulty_call(tree: Tree, node: Element) -> str:
    callee = tree.child(node, "implementation")
    name, file = name_of(callee), PurePath(callee.get("file", "")).name
    if not file.startswith(("numeric_", "std_logic_")):
        return ""
    kinds = [tree.type_name(each) for each in tree.child(callee, "interface_declaration_chain")]
    is_signed = kinds[-1:] in (["signed"], ["unresolved_signed"]) or file.startswith("std_logic_signed")
    if name == "-" and is_signed and kinds[0] == "integer":
        return "GHDL swaps an integer and the signed vector that is taken from it; convert it to a vector"
    if name in ("+", "-", "conv_unsigned") and kinds[0] == "integer" and file.startswith("std_logic_"):
        number = next(actual for _, actual in tree.arguments(node))
        is_variable = number.get("expr_staticness") == "none" and not is_signed
        return "GHDL can lose the sign of this integer; convert it with conv_signed" * is_variable
    if name == "resize" and is_signed:
        return "GHDL can lose the sign in this resize; give the length as a number"
    return f"GHDL's synthesis gets {name} wrong; write a loop" * name.startswith("find_")


def _cut_integer(tree: Tree, node: Element) -> str:
    callee = tree.child(node, "implementation")
    name, file = name_of(callee), PurePath(callee.get("file", "")).name
    if not file.startswith(("numeric_", "std_logic_")) or file.startswith("std_logic_signed"):
        return ""
    formals = [tree.shape(each) for each in tree.child(callee, "interface_declaration_chain")]
    numbers = [isinstance(each, Scalar) and each.type_name == "integer" for each in formals]
    if sorted(numbers) != [False, True] or not is_vector(formals[numbers[0]]):
        return ""
    vector = tree.child(callee, "interface_declaration_chain")[numbers[0]]
    is_signed = tree.type_name(vector) in ("signed", "unresolved_signed")
    is_cutting = name in _CUTTING or (is_signed and name in (*_CUTTING_IF_SIGNED, "resize"))
    if not is_cutting or (is_signed and file.startswith("std_logic_arith")):
        return ""
    operands = {formal is vector: actual for formal, actual in tree.arguments(node)}
    length, value = _length(tree, operands.get(True, Element(""))), _integer(tree, operands[False])
    if name == "resize":
        is_safe = length is not None and value is not None and value >= length
        return "GHDL can lose the sign in this resize; use a slice, or plain resize in an architecture" * (
            not is_safe
        )
    bits = (length or 1) - is_signed
    is_safe = (bits >= 31 and is_signed) or (value is not None and -is_signed << bits <= value < 1 << bits)
    return f'GHDL can cut the integer in this "{name}"; convert it to a vector that holds it' * (not is_safe)


def _dropped_conversion(tree: Tree, node: Element) -> str:
    """A call with one name for its argument is a conversion in a port map, and synthesis leaves it out."""
    callee = tree.child(node, "implementation")
    is_plain = not callee.get("file", "").startswith("source") and name_of(callee).startswith(_CASTS)
    if node.tag in ("actual_conversion", "formal_conversion") and callee.tag and not is_plain:
        return f"GHDL's synthesis leaves out {name_of(callee)} here; assign its result to a signal first"
    return ""


def _own_resolution(tree: Tree, node: Element) -> str:
    """A simulator calls it even for one driver, and synthesis never does."""
    for name in node.iterfind("resolution_indication"):
        functions = (tree.child(each, "named_entity") for each in name.iter())
        if any(each.get("file", "").startswith("source") for each in functions):
            return "GHDL's synthesis leaves out a resolution function; call it in an assignment"
    return ""


def _integer(tree: Tree, node: Element) -> int | None:
    """The value of a literal or of a constant that is one."""
    named = tree.child(node, "named_entity")
    if named.get("kind") == "constant_declaration":
        return _integer(tree, tree.child(named, "default_value"))
    return int(node.attrib["value"]) if node.get("kind") == "integer_literal" else None


def _length(tree: Tree, vector: Element) -> int | None:
    """The length of a vector, if it depends on no generic."""
    for index in tree.child(vector, "type", "index_constraint_list")[:1]:
        bounds = tree.child(tree.resolved(index), "range_constraint")
        left, right = (_integer(tree, tree.child(bounds, f"{side}_limit")) for side in ("left", "right"))
        if left is not None and right is not None:
            return abs(left - right) + 1
    return (
        _length(tree, tree.child(vector, "expression")) if vector.get("kind") == "type_conversion" else None
    )


def _scalar_names(shape: Shape) -> list[str]:
    if isinstance(shape, Scalar):
        return [shape.type_name]
    parts = [shape.element] if isinstance(shape, ArrayShape) else [part for _, part in shape.fields]
    return [name for part in parts for name in _scalar_names(part)]
