"""GHDL's syntax tree, in which names and overloads are resolved. GHDL's vhdl-nodes.ads lists the fields."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from gatewright.runtime.budget import Budget
from gatewright.runtime.ghdl import run_ghdl

#: The copies of the user's files have names that start with this.
USER_FILE = "source"

#: In some strings GHDL prints each element's position as a raw byte, which XML does not allow. Such a byte
#: is moved to this block of characters.
RAW_POSITIONS = 0xE000
_CONTROL_CHARACTERS = {code: RAW_POSITIONS + code for code in range(32)}
#: The subprograms of each standard package that has been needed, by their line and column.
_PACKAGES: dict[tuple[str, tuple[str, ...]], dict[tuple[str, str], "Node"]] = {}


class Node:
    """Each field is an attribute: a text, a node, a list of nodes, or None if it is not set."""

    def __init__(self, element: Element, tree: "Tree") -> None:
        self._element, self._tree = element, tree
        self.kind = element.get("kind", "")

    def __getattr__(self, field: str) -> Any:
        child = self._element.find(field)
        value = self._element.get(field) if child is None else self._tree.content(child)
        setattr(self, field, value)
        return value

    @cached_property
    def is_standard(self) -> bool:
        return not (self.file or "").startswith(USER_FILE)

    @cached_property
    def base_type(self) -> "Node":
        return self if self.parent_type is None else self.parent_type.base_type

    def parts(self) -> Iterator["Node"]:
        """The node, and all that is written within it."""
        return (self._tree.content(each) for each in self._element.iter() if "kind" in each.attrib)


class Tree:
    """The output of ``ghdl --file-to-xml`` for some files."""

    def __init__(self, standard: str, files: list[str], folder: Path, budget: Budget) -> None:
        self._standard, self._budget = standard, budget
        text = run_ghdl("--file-to-xml", standard, files, folder, budget)
        text = re.sub('content="[^"]*"', lambda found: found[0].translate(_CONTROL_CHARACTERS), text)
        self._root = fromstring(text[text.index("<?xml") :])
        self._elements: dict[tuple[str, str], Element] = {
            (label, each.attrib[label]): each
            for each in self._root.iter()
            for label in ("id", "flist-id", "list-id")
            if label in each.attrib
        }
        self._nodes: dict[str | None, Node] = {}
        self.units: list[Node] = [
            self.content(unit) for unit in self._root.iterfind("*[@identifier='work']//library_unit")
        ]
        self.entities = {unit.identifier: unit for unit in self.units if unit.kind == "entity_declaration"}

    def content(self, element: Element) -> Any:
        for label in "ref", "flist-ref", "list-ref":
            if label in element.attrib:
                target = self._elements.get((label[:-3] + "id", element.attrib[label]))
                # GHDL leaves out a few nodes that it refers to.
                return self.content(Element("", kind="subtype") if target is None else target)
        if "kind" not in element.attrib:
            return element.attrib.get("content", [*map(self.content, element)])
        # A node can be printed more than once.
        if (number := element.get("id")) not in self._nodes:
            self._nodes[number] = Node(element, self)
        return self._nodes[number]

    def find(self, kind: str) -> Iterator[Node]:
        """The nodes of one kind in the user's files."""
        return map(self.content, self._root.iterfind(f"*[@identifier='work']//*[@kind='{kind}']"))

    def body(self, subprogram: Node) -> Node | None:
        """The body of a subprogram. That of a standard package is analysed from GHDL's own sources."""
        if subprogram.subprogram_body is None and subprogram.is_standard:
            found = self._package(subprogram.parent.identifier).get((subprogram.line, subprogram.col))
            subprogram = found or subprogram
        body: Node | None = subprogram.subprogram_body
        return body

    def _package(self, name: str) -> dict[tuple[str, str], Node]:
        homes = {
            file.attrib["design_file_directory"] + file.attrib["design_file_filename"]: unit.attrib["kind"]
            for file in self._root.iterfind("*[@identifier='ieee']//*[@kind='design_file']")
            for unit in file.iterfind(f"*/*/library_unit[@identifier='{name}']")
        }
        files = tuple(sorted(homes, key=lambda file: homes[file] == "package_body"))
        if files and (self._standard, files) not in _PACKAGES:
            with TemporaryDirectory() as folder:
                units = Tree(self._standard, [*files], Path(folder), self._budget).units
            declarations = (each for unit in units for each in unit.declaration_chain)
            _PACKAGES[self._standard, files] = {
                (each.line, each.col): each for each in declarations if each.subprogram_body
            }
        return _PACKAGES.get((self._standard, files), {})
