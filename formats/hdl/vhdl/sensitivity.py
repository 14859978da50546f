"""Whether each process wakes for every signal that it reads. Synthesis takes that for granted."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from gatewright.formats.hdl.vhdl.tree import (
    SignalPart,
    Tree,
    name_of,
)
from gatewright.runtime.errors import InputError

_BOUNDS = tuple(
    f"{name}_array_attribute"
    for name in ["left", "right", "high", "low", "length", "range", "reverse_range", "ascending"]
)


def require_full_sensitivity(tree: Tree, entity: str) -> None:
    """Refuse a process that does not wake for a signal that it reads, which synthesis overlooks."""
    for unit in tree.units:
        if unit.get("kind") == "architecture_body" and name_of(tree.child(unit, "entity_name")) == entity:
            for process in unit.iterfind(".//*[@kind='sensitized_process_statement']"):
                _check(tree, process, process)
            for wait in unit.iterfind(".//*[@kind='wait_statement']"):
                _check(tree, wait, tree.child(wait, "condition_clause"))
            # A concurrent call of a procedure is a process that waits for the signals in its arguments.
            for call in unit.iterfind(".//*[@kind='process_statement'][process_origin]"):
                for wait in call.iterfind("sequential_statement_chain/el[@kind='wait_statement']"):
                    _check(tree, wait, call, is_implicit=True)


def _check(tree: Tree, waiter: Element, reader: Element, is_implicit: bool = False) -> None:
    listed = tree.child(waiter, "sensitivity_list")
    place = waiter.get("file"), int(waiter.attrib["line"])
    if waiter.find("timeout_clause") is not None:
        raise InputError("a process waits for a time", *place)
    # The list is empty for "process (all)" and for a plain "wait until", which need no check.
    if len(listed) or is_implicit or waiter.find("process_origin") is not None:
        covered = {tree.path(tree.resolved(each)) for each in listed}
        for path in _reads(tree, reader, set()):
            if not any(path[:length] in covered for length in range(1, len(path) + 1)):
                name = name_of(tree.nodes[str(path[0])])
                raise InputError(f"the sensitivity list leaves out {name}, which the process reads", *place)


def _reads(tree: Tree, node: Element, seen: set[Element], is_target: bool = False) -> Iterator[SignalPart]:
    """The signals that can change what a piece of code does while there is no clock edge."""
    kind = node.get("kind")
    if (
        "ref" in node.attrib
        or kind in _BOUNDS
        or node.tag in ("sensitivity_list", "literal_origin", "formal")
    ):
        return
    if kind in (
        "assertion_statement",
        "report_statement",
        "interface_signal_declaration",
        "object_alias_declaration",
    ):
        return
    if not is_target and (path := tree.path(node)):
        yield path
        is_target = True
    condition = node if node.tag == "condition_clause" else tree.child(node, "condition")
    if clocks := list(_clocks(tree, condition)):
        yield from clocks
        yield from _reads(tree, tree.child(node, "else_clause"), seen)
        return
    callee = tree.child(node, "implementation")
    outputs = tree.written_actuals(node, "out")
    for child in node:
        if child.tag == "parameter_association_chain":
            for actual in child.iterfind("el/actual"):
                yield from _reads(tree, actual, seen, actual in outputs)
        elif child.get("kind") not in ("function_body", "procedure_body"):
            yield from _reads(
                tree,
                child,
                seen,
                child.tag == "target" or (is_target and child.tag not in ("index_list", "suffix")),
            )
    # A function that claims to be pure can read a signal too, and so can a parameter's default.
    if callee.get("file", "").startswith("source") and callee not in seen:
        seen.add(callee)
        formals = tree.child(callee, "interface_declaration_chain")
        own = {each.get("id") for each in formals}
        for part in tree.child(callee, "subprogram_body"), *formals.iterfind("el/default_value"):
            yield from (path for path in _reads(tree, part, seen) if path[0] not in own)


def is_edge(tree: Tree, node: Element) -> bool:
    callee = tree.child(node, "implementation")
    is_standard = not callee.get("file", "").startswith("source")
    return node.get("kind") == "event_attribute" or (
        is_standard and name_of(callee) in ("rising_edge", "falling_edge")
    )


def _clocks(tree: Tree, condition: Element) -> Iterator[SignalPart]:
    """The signals of which a condition needs an edge."""
    kind = condition.get("kind")
    if is_edge(tree, condition):
        field = "prefix" if kind == "event_attribute" else "parameter_association_chain/el/actual"
        yield tree.path(tree.child(condition, field))
    elif kind in ("and_operator", "parenthesis_expression"):
        for tag in ("left", "right", "expression"):
            yield from _clocks(tree, tree.child(condition, tag))
