"""Sequential code whose order GHDL's synthesis does not keep. Each check gives a node's fault, or nothing.

Where VHDL copies the value of a variable, synthesis often keeps the variable itself, and so sees what is
assigned to it later.
"""

from collections.abc import Iterator
from itertools import combinations
from xml.etree.ElementTree import Element

from gatewright.formats.hdl.vhdl.sensitivity import is_edge
from gatewright.formats.hdl.vhdl.tree import Scalar, Tree, name_of
from gatewright.formats.hdl.vhdl.workarounds import FIRST_VALUE

_VARIABLES = ("variable_declaration", "interface_variable_declaration")
_WRAPPERS = ("parenthesis_expression", "type_conversion", "qualified_expression")


def _constant_of_a_variable(tree: Tree, node: Element) -> str:
    is_constant = node.get("kind", "").endswith("constant_declaration") and FIRST_VALUE not in name_of(node)
    if is_constant and _variables(_base(tree, tree.child(node, "default_value"))):
        return f"GHDL's synthesis lets {name_of(node)} change with its variable; make it a variable too"
    return ""


def _assigned_to_its_parts(tree: Tree, node: Element) -> str:
    target = tree.child(node, "target")
    if target.get("kind") == "aggregate":
        shared = _variables(*_named(tree, target)) & {*_named(tree, tree.child(node, "expression"))}
        return "GHDL's synthesis assigns these parts one by one; copy the right side first" * bool(shared)
    return ""


def _function_with_a_state(tree: Tree, node: Element) -> str:
    """Synthesis also calls it to the right of an ``and`` whose left operand is false."""
    if node.get("kind") == "function_body" and (outer := _outer_variables(tree, node)):
        return f"this function uses the variable {min(map(name_of, outer))}; pass it as a parameter"
    return ""


def _passed_twice(tree: Tree, node: Element) -> str:
    """Synthesis passes every variable by reference, which shows if a procedure has another name for it."""
    if node.get("kind") != "procedure_call":
        return ""
    body = tree.child(node, "implementation", "subprogram_body")
    arguments = [(formal, actual, _base(tree, actual)) for formal, actual in tree.arguments(node)]
    twice = _outer_variables(tree, body) & {base for *_, base in arguments}
    statements = [each.get("kind") for each in body.iterfind("sequential_statement_chain/el")]
    for pair in combinations(arguments, 2) if statements != ["variable_assignment_statement"] else ():
        formals, actuals, bases = zip(*pair)
        is_whole = any(each.find("prefix") is None for each in actuals)
        if bases[0] is bases[1] and is_whole and any(each.get("mode") != "in" for each in formals):
            twice |= _variables(bases[0])
    return f"the procedure has two names for {min(map(name_of, twice))}; pass a copy" if twice else ""


def _two_edges(tree: Tree, node: Element) -> str:
    """Under a second test of an edge, synthesis forgets what was assigned under the first."""
    if node.get("kind", "").endswith("process_statement") and _edge_tests(tree, node, frozenset()) > 1:
        return "this process tests a clock edge more than once; put all that it clocks under one test"
    return ""


def _edge_tests(tree: Tree, node: Element, callers: frozenset[Element]) -> int:
    """How many tests of an edge one run of some code can make. A loop counts as two rounds."""
    kind = node.get("kind", "")
    if is_edge(tree, node) or kind.endswith("_body"):
        return is_edge(tree, node)
    body = tree.child(node, "implementation", "subprogram_body")
    count = sum(_edge_tests(tree, each, callers) for each in node if each.tag != "process_origin")
    if body.tag and body not in callers:
        count += sum(_edge_tests(tree, each, callers | {body}) for each in body)
    return count << kind.endswith("loop_statement")


def _unset_result(tree: Tree, node: Element) -> str:
    """A simulator copies a scalar back though the procedure has not set it, and synthesis does not."""
    if node.get("kind") == "procedure_body":
        for formal in tree.child(node, "subprogram_specification", "interface_declaration_chain"):
            is_result = (formal.get("kind"), formal.get("mode")) == ("interface_variable_declaration", "out")
            if not (is_result and isinstance(tree.shape(formal), Scalar)):
                continue
            if not _always_sets(tree, node, formal):
                return f"the procedure may leave {name_of(formal)} unset; set it first, or make it inout"
            written = {each for call in node.iter() for each in tree.written_actuals(call, "out")}
            reads = (each for each in node.iter() if each.tag != "target" and each not in written)
            if any(tree.child(each, "named_entity") is formal for each in reads):
                return f"the procedure reads {name_of(formal)}, which is not copied in; make it inout"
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


def _base(tree: Tree, node: Element) -> Element:
    """The declaration of the object that an expression is, or is a part of."""
    if node.get("kind") in _WRAPPERS:
        return _base(tree, tree.child(node, "expression"))
    if node.get("kind") in ("indexed_name", "slice_name", "selected_element"):
        return _base(tree, tree.child(node, "prefix"))
    named = tree.child(node, "named_entity")
    return (
        _base(tree, tree.child(named, "name")) if named.get("kind") == "object_alias_declaration" else named
    )


def _variables(*declarations: Element) -> set[Element]:
    return {each for each in declarations if each.get("kind") in _VARIABLES}


def _named(tree: Tree, code: Element) -> Iterator[Element]:
    return (_base(tree, node) for node in code.iter() if node.get("kind") == "simple_name")


def _outer_variables(tree: Tree, body: Element) -> set[Element]:
    """The variables that a subprogram uses, itself or through others, and that none of these declares."""
    bodies = [body]
    for each in bodies:
        called = (tree.child(call, "implementation", "subprogram_body") for call in each.iter())
        bodies += {other for other in called if other.tag and other not in bodies}
    used = _variables(*(named for each in bodies for named in _named(tree, each)))
    scopes = (scope for each in bodies for scope in (each, tree.child(each, "subprogram_specification")))
    return used.difference(node for scope in scopes for node in scope.iter())


ORDER_CHECKS = (
    _constant_of_a_variable,
    _assigned_to_its_parts,
    _function_with_a_state,
    _passed_twice,
    _two_edges,
    _unset_result,
)
