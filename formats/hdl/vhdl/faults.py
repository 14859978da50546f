"""The code that GHDL 2.0 is known to synthesise wrongly, and that `workarounds` does not rewrite."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from xml.etree.ElementTree import Element

from gatewright.formats.hdl.vhdl.bounds import refuse_doubtful_bounds
from gatewright.formats.hdl.vhdl.order import ORDER_CHECKS
from gatewright.formats.hdl.vhdl.tree import (
    ArrayShape,
    Scalar,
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


def refuse_known_faults(tree: Tree) -> None:
    refuse_doubtful_bounds(tree)
    _refuse_tests_for_x(tree)
    _refuse_overloads_on_integers(tree)
    waiting = list(tree.units)
    while waiting:
        node = waiting.pop()
        if not _is_own(node):
            waiting += node
            for check in _CHECKS:
                if cause := check(tree, node):
                    raise InputError(cause, node.get("file"), int(node.attrib["line"]))


def _refuse_tests_for_x(tree: Tree) -> None:
    """For synthesis ``is_x`` is false and a choice of 'Z' never matches, so an x could vanish in them."""

    def has_x(code: Element) -> bool:
        return any(set(_levels(tree, node)) & set("UXZW-") for node in code.iter())

    def own_parts(node: Element) -> Iterator[Element]:
        for part in node:
            if not part.get("kind", "").endswith("_statement"):
                yield from (part, *own_parts(part))

    nodes = [node for unit in tree.units for node in unit.iter()]
    values = [node for node in nodes if node.tag in ("we_value", "expression") and has_x(node)]
    for statement in (node for node in nodes if values and node.get("kind", "").endswith("_statement")):
        calls = {name_of(tree.child(part, "implementation")) for part in own_parts(statement)}
        is_test = bool(calls & {"is_x", "to_01"}) and "assert" not in statement.attrib["kind"]
        is_choice = statement.get("matching_flag") != "true" and any(
            map(has_x, statement.iterfind("*/el/choice_expression"))
        )
        # An x that is assigned only in answer to the test is the usual guard for simulation.
        if (is_test or is_choice) and not {*statement.iter()}.issuperset(values):
            cause = "this tests for a value other than '0' and '1', which synthesis takes for impossible"
            raise InputError(cause, *place_of(statement)[:2])


def _refuse_overloads_on_integers(tree: Tree) -> None:
    """Once an integer type has become a subtype, a subprogram for it could hide one for other integers."""
    nodes = [node for unit in tree.units for node in unit.iter()]
    marks = (node.find("subtype_type_mark") for node in nodes if node.tag == "subtype_indication")
    if not any(
        mark is not None and mark.get("kind") == "selected_name" and name_of(mark) == "integer"
        for mark in marks
    ):
        return
    bodies = [node for node in nodes if node.get("kind") in ("function_body", "procedure_body")]
    headers = [tree.child(body, "subprogram_specification") for body in bodies if not _is_own(body)]
    aliases = [node for node in nodes if node.get("kind") == "non_object_alias_declaration"]
    standard = (node for node in tree.nodes.values() if not node.get("file", "source").startswith("source"))
    names = Counter(
        map(
            name_of,
            [*headers, *aliases, *(node for node in standard if node.find("return_type") is not None)],
        )
    )
    for named in *headers, *aliases:
        header = named if named in headers else tree.child(named, "name", "named_entity")
        kinds = map(tree.type_name, tree.child(header, "interface_declaration_chain"))
        if names[name_of(named)] > 1 and "integer" in (*kinds, tree.type_name(header, "return_type")):
            cause = "GHDL computes wrongly in an integer type of the design's own, and a subtype in its place"
            cause += f" could change which {name_of(named)} is called; use a subtype, or another name"
            raise InputError(cause, *place_of(named)[:2])


def _is_own(body: Element) -> bool:
    return body.find(f"declaration_chain/el[@identifier='{OWN_FUNCTION}']") is not None


def _integer_type(tree: Tree, node: Element) -> str:
    is_type = tree.child(node, "type_definition").get("kind") == "integer_type_definition"
    return "GHDL computes wrongly in this type; declare a subtype of integer" * is_type


def _levels(tree: Tree, node: Element) -> str:
    """The letters of a literal of std_ulogic, or of a vector of them."""
    if node.get("kind") == "character_literal":
        return name_of(node) * (tree.type_name(node) == "std_ulogic")
    is_string = node.get("kind") == "string_literal8"
    if is_string and isinstance(shape := tree.shape(node), ArrayShape) and shape.element[0] == "std_ulogic":
        return tree.child(node, "string8_id").get("content", "")
    return ""


def _weak_level(tree: Tree, node: Element) -> str:
    cause = "GHDL's synthesis takes 'H' for '1' and 'L' for '0', but a comparison does not; write '1' or '0'"
    return cause * (not {"H", "L"}.isdisjoint(_levels(tree, node)))


def _range_of_levels(tree: Tree, node: Element) -> str:
    is_lost = tree.type_name(tree.child(node, "expression")) == "std_ulogic" and any(
        each.get("kind") == "choice_by_range" for each in node.iterfind("*/el")
    )
    return "GHDL's synthesis loses a range among the choices of a std_logic; list its values" * is_lost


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


_CHECKS = (
    _weak_level,
    _range_of_levels,
    _integer_type,
    _faulty_call,
    _cut_integer,
    _dropped_conversion,
    _own_resolution,
    *ORDER_CHECKS,
)
