"""The vectors whose bounds GHDL's synthesis may get wrong, and the code whose meaning depends on those.

For a simulator ``a xor b`` runs from 1 to n, and for synthesis from n-1 down to 0. An object with no bounds
of its own takes them over. Code that only walks such a vector from one end to the other is safe.
"""

import re
from collections.abc import Iterator
from pathlib import PurePath
from xml.etree.ElementTree import Element

from gatewright.formats.hdl.vhdl.tree import (
    ArrayShape,
    RecordShape,
    Scalar,
    Tree,
    is_vector,
    name_of,
    place_of,
)
from gatewright.runtime.errors import InputError

#: By the start of their package's name, the functions to whose result synthesis gives an operand's bounds.
_KEEPING = {"numeric_": ("shift_right", "sra"), "std_logic_": ("+", "-", "abs")}
_RANGES = ("range_array_attribute", "reverse_range_array_attribute")
_CHOICES = ("choice_by_expression", "choice_by_range")
_ENDS = ("left_array_attribute", "right_array_attribute")
_BOUNDS = (*_RANGES, *_ENDS, "low_array_attribute", "high_array_attribute", "ascending_array_attribute")


def refuse_doubtful_bounds(tree: Tree) -> None:
    nodes = [node for unit in tree.units for node in unit.iter() if node.get("kind")]
    doubtful = _Doubtful(tree, nodes)
    harmless = set(doubtful.harmless_uses(nodes))
    for node in nodes:
        kind = node.get("kind")
        used = tree.child(node, "prefix") if kind in ("indexed_name", "slice_name", *_BOUNDS) else node
        is_index = tree.child(node, "named_entity").get("kind") == "iterator_declaration"
        is_used = (used is not node or is_index) and node not in harmless and doubtful.origin(used)
        names_index = any(
            each.get("kind") in _CHOICES for each in node.iterfind("association_choices_chain/el")
        )
        if is_used or (names_index and tree.child(node, "type") in doubtful.subtypes):
            raise InputError(
                "this depends on the bounds of a result, a generic or an alias, which GHDL's synthesis can "
                "get wrong; first copy it to an object with a range of its own",
                *place_of(node)[:2],
            )


class _Doubtful:
    def __init__(self, tree: Tree, nodes: list[Element]) -> None:
        self._tree = tree
        #: For each object with doubtful bounds, the one whose range it shares. A loop's index counts too.
        self._origins: dict[object, object] = {}
        self._owners = {
            formal: name_of(node)
            for node in nodes
            for chain in ("interface_declaration_chain", "port_chain", "generic_chain")
            for formal in node.iterfind(f"{chain}/el")
        }
        generics = {self._key(formal) for node in nodes for formal in node.iterfind("generic_chain/el")}
        flows = [flow for node in nodes for flow in self._flows(node)]
        # Synthesis builds one entity for all instances whose generics have the same bits.
        forms: dict[object, set[object]] = {}
        for key, source, _ in flows:
            if key in generics:
                form = source.get("kind") if source.get("kind") == "string_literal8" else source
                forms.setdefault(key, set()).add(self._ends_at_zero(source) or form)
        self._origins |= {key: key for key, found in forms.items() if len(found) > 1}
        self._origins |= {node: node for node in nodes if self._is_renumbered_by_name(node)}
        while found := {
            key: origin if shares_range else key
            for key, source, shares_range in flows
            if key not in self._origins and (origin := self.origin(source))
        }:
            self._origins |= found
        self.subtypes = {tree.child(key, "type") for key in self._origins if isinstance(key, Element)}

    def origin(self, node: Element) -> object:
        """What the bounds of an expression come from, if they are doubtful."""
        tree, kind = self._tree, node.get("kind")
        if kind in ("simple_name", "selected_name"):
            return self._origins.get(self._key(tree.child(node, "named_entity")))
        if kind == "selected_element":
            return self.origin(tree.child(node, "prefix"))
        if kind == "aggregate" and isinstance(tree.shape(node), RecordShape):
            return node if any(map(self.origin, node.iterfind("*/el/associated_expr"))) else None
        if kind in ("parenthesis_expression", "type_conversion", "qualified_expression"):
            inner = tree.child(node, "expression")
            sets_bounds = _is_constrained(tree.child(node, "type_mark", "type"))
            is_literal = inner.get("kind") in ("string_literal8", "aggregate")
            if (
                sets_bounds
                and not is_literal
                and not (self._ends_at_zero(node) and self._ends_at_zero(inner))
            ):
                return node
            return self.origin(inner)
        if node.find("implementation") is None or not isinstance(tree.shape(node), ArrayShape):
            return None
        callee = tree.child(node, "implementation")
        name, file = name_of(callee), PurePath(callee.get("file", "")).name
        vectors = [actual for _, actual in tree.arguments(node) if is_vector(tree.shape(actual))]
        if file.startswith("std_logic_1164"):
            return None if re.match(r"&|to_(?:std|bit)", name) or not name else node
        if callee.get("implicit_definition", "").startswith("IIR_PREDEFINED_TF_ARRAY"):
            return None if all(map(self._ends_at_zero, vectors)) else node
        if any(file.startswith(start) and name in names for start, names in _KEEPING.items()):
            return node if len(vectors) == 1 and not self._ends_at_zero(vectors[0]) else None
        return self._origins.get(self._key(callee))

    def harmless_uses(self, nodes: list[Element]) -> Iterator[Element]:
        """A range that an object or a loop takes over, and an index from the vector's own range."""
        tree = self._tree
        for node in nodes:
            yield from self._taken_ranges(node)
            if node.get("kind") == "indexed_name" and (origin := self.origin(tree.child(node, "prefix"))):
                index = tree.child(node, "index_list", "el")
                if (
                    self.origin(tree.child(index, "prefix") if index.get("kind") in _ENDS else index)
                    == origin
                ):
                    yield from (node, index)

    def _flows(self, node: Element) -> Iterator[tuple[object, Element, bool]]:
        """Each object that gets its bounds here, their source, and whether the two have one range."""
        tree, kind = self._tree, node.get("kind")
        for formal, actual in tree.arguments(node):
            if not _is_constrained(tree.child(formal, "type")):
                yield self._key(formal), actual, False
        for taken in self._taken_ranges(node):
            yield node, tree.child(taken, "prefix"), True
        if kind in ("constant_declaration", "object_alias_declaration"):
            declared = tree.child(node, "subtype_indication")
            if not (_is_constrained(declared) or _is_constrained(tree.child(declared, "type"))):
                yield node, tree.child(node, "default_value" if kind[0] == "c" else "name"), True
        function = tree.child(node, "subprogram_specification")
        if kind == "function_body" and not _is_constrained(tree.child(function, "return_type")):
            for result in node.iterfind(".//*[@kind='return_statement']/expression"):
                yield self._key(function), result, False

    def _is_renumbered_by_name(self, alias: Element) -> bool:
        """Synthesis ignores the subtype of an alias if that is only a name."""
        tree = self._tree
        return (
            alias.get("kind") == "object_alias_declaration"
            and isinstance(shape := tree.shape(alias), ArrayShape)
            and _is_constrained(tree.child(alias, "subtype_indication", "type"))
            and not (
                isinstance(shape.element, Scalar)
                and self._ends_at_zero(alias)
                and self._ends_at_zero(tree.child(alias, "name"))
            )
        )

    def _taken_ranges(self, node: Element) -> list[Element]:
        if not node.get("kind", "").startswith(("variable_", "signal_", "constant_", "iterator_", "object_")):
            return []
        declared = self._tree.child(node, "subtype_indication")
        return [each for each in declared.iter() if each.get("kind") in _RANGES]

    def _key(self, declaration: Element) -> object:
        """A function and a port go by their names, since a body or an entity declares them again."""
        if declaration.get("kind") == "function_declaration":
            return "", name_of(declaration)
        owner = self._owners.get(declaration)
        return (owner, name_of(declaration)) if owner else declaration

    def _ends_at_zero(self, vector: Element) -> bool:
        tree = self._tree
        bounds = tree.child(vector, "type", "index_constraint_list", "el", "range_constraint")
        if bounds.get("kind") != "range_expression":
            return vector.get("kind") == "type_conversion" and self._ends_at_zero(
                tree.child(vector, "expression")
            )
        return bounds.get("direction") == "downto" and tree.child(bounds, "right_limit").get("value") == " 0"


def _is_constrained(kind: Element) -> bool:
    return kind.get("constraint_state") == "fully constrained"
