"""The constructs of VHDL to which GHDL's synthesis may give another meaning than other tools do."""

from pathlib import PurePath
from xml.etree.ElementTree import Element

from gatewright.formats.hdl.vhdl.bounds import refuse_doubtful_bounds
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
_LAZY = ("and_operator", "or_operator", "nand_operator", "nor_operator")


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
    """Refuse a weak level, and a call of a library function that GHDL's synthesis may get wrong."""
    refuse_doubtful_bounds(tree)
    waiting = list(tree.units)
    while waiting:
        node = waiting.pop()
        if node.find(f"declaration_chain/el[@identifier='{OWN_FUNCTION}']") is None:
            waiting += node
            for check in _weak_level, _faulty_call, _cut_integer, _unset_result, _skipped_effect:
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


def _skipped_effect(tree: Tree, node: Element) -> str:
    """Synthesis evaluates the right operand of a logical operator even where a simulator skips it."""
    if node.get("kind") in _LAZY and tree.type_name(node) in ("boolean", "bit"):
        for call in tree.child(node, "right").iter():
            if _may_assign(tree, _impure_body(tree, call)):
                name = name_of(tree.child(call, "implementation"))
                return f"synthesis calls {name} even if the left operand settles the result; nest two ifs"
    return ""


def _impure_body(tree: Tree, call: Element) -> Element:
    callee = tree.child(call, "implementation")
    return tree.child(callee, "subprogram_body") if callee.get("pure_flag") == "false" else Element("")


def _may_assign(tree: Tree, body: Element) -> bool:
    """Whether a function may set a variable that is not its own."""
    own = body.findall("declaration_chain/el")
    for node in body.iter():
        target = tree.child(node, "target")
        while target.find("prefix") is not None:
            target = tree.child(target, "prefix")
        variable = tree.child(target, "named_entity")
        is_own = variable in own and variable.get("kind") == "variable_declaration"
        if (
            (target.tag and not is_own)
            or _impure_body(tree, node).tag
            or node.get("kind") == "procedure_call"
        ):
            return True
    return False


def _unset_result(tree: Tree, node: Element) -> str:
    """A simulator copies a scalar back though the procedure has not set it, and synthesis does not."""
    if node.get("kind") == "procedure_body":
        for formal in tree.child(node, "subprogram_specification", "interface_declaration_chain"):
            is_result = (formal.get("kind"), formal.get("mode")) == ("interface_variable_declaration", "out")
            if is_result and isinstance(tree.shape(formal), Scalar) and not _always_sets(tree, node, formal):
                return f"the procedure may leave {name_of(formal)} unset; set it first, or make it inout"
    return ""


def _always_sets(tree: Tree, block: Element, formal: Element) -> bool:
    for statement in block.findall("sequential_statement_chain/el") + block.findall("associated_chain/el"):
        call = tree.child(statement, "procedure_call")
        targets = [
            *statement.findall("target"),
            *tree.written_actuals(call, "out"),
        ]
        arms = [
            arm
            for arm in statement.iterfind("case_statement_alternative_chain/el")
            if arm.find("associated_chain") is not None
        ]
        if statement.get("kind") == "if_statement":
            arms = [statement]
            while arms[-1].find("condition") is not None:
                arms.append(tree.child(arms[-1], "else_clause"))
        if any(tree.child(each, "named_entity") is formal for each in targets) or (
            arms and all(_always_sets(tree, arm, formal) for arm in arms)
        ):
            return True
        if (
            statement.find(".//*[@kind='return_statement']") is not None
            or statement.get("kind") == "return_statement"
        ):
            break
    return False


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
