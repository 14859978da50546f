"""GHDL's syntax tree, which shows what its netlist loses: interfaces, delays and calls."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring

from gatewright.runtime.errors import InputError

_CONTROL_CHARACTERS = dict.fromkeys(range(32), " ")
_SIGNALS = ("signal_declaration", "interface_signal_declaration", "guard_signal_declaration")
_PARTS = ("indexed_name", "slice_name", "selected_element")
#: A signal, and then the parts that are selected from it, one within the other.
SignalPart = tuple[object, ...]


class Scalar(NamedTuple):
    type_name: str
    #: The number of values of an enumeration. An integer has none.
    literals: int
    #: The least and the greatest value of an integer, unless they depend on generics.
    bounds: tuple[int, ...] = ()
    #: The name of its subtype, if that has one.
    subtype_name: str = ""


class ArrayShape(NamedTuple):
    dimensions: int
    element: "Shape"


class RecordShape(NamedTuple):
    fields: "list[tuple[str, Shape]]"


#: What a type is made of. Its bounds can depend on generics, so the tree does not have them.
Shape = Scalar | ArrayShape | RecordShape


def is_vector(shape: Shape) -> bool:
    """Whether it is an array of bits."""
    match shape:
        case ArrayShape(1, Scalar("bit" | "std_ulogic" | "boolean")):
            return True
    return False


class Entity(NamedTuple):
    name: str
    #: The name of the base type of each generic, in the order of their declarations.
    generics: dict[str, str]
    #: The type of each port, in the order of their declarations. Each field of a record is a port.
    ports: dict[str, Shape]


class Tree:
    """The output of ``ghdl --file-to-xml``, in which ``ref`` points to the node with that ``id``."""

    def __init__(self, text: str) -> None:
        # GHDL prints the elements of some strings as raw bytes, which XML does not allow.
        root = fromstring(text[text.index("<?xml") :].translate(_CONTROL_CHARACTERS))
        self.nodes = {node.attrib["id"]: node for node in root.iter() if "id" in node.attrib}
        work = [library for library in root if library.get("identifier") == "work"]
        self.units = [unit for library in work for unit in library.iter("library_unit")]

    def entities(self) -> Iterator[Entity]:
        for unit in self.units:
            if unit.get("kind") == "entity_declaration":
                generics = {name_of(each): self.type_name(each) for each in unit.findall("generic_chain/el")}
                ports: dict[str, Shape] = {}
                for port in unit.findall("port_chain/el"):
                    if isinstance(shape := self.shape(port), RecordShape):
                        ports |= {f"{name_of(port)}.{field}": part for field, part in shape.fields}
                    else:
                        ports[name_of(port)] = shape
                if len({name.replace("\\", "").lower() for name in ports}) < len(ports):
                    raise InputError(
                        f"two ports of {name_of(unit)} differ only as extended identifiers; rename one"
                    )
                yield Entity(name_of(unit), generics, ports)

    def slices(self) -> Iterator[tuple[str, int, int]]:
        """The file, line and column of each slice."""
        for unit in self.units:
            yield from map(place_of, unit.iterfind(".//*[@kind='slice_name']"))

    def literals(self) -> set[str]:
        """The digits of each string of bits and each integer in the sources, the least significant first."""
        nodes = [node for unit in self.units for node in unit.iter()]
        strings = {node.get("content", "") for node in nodes if node.tag == "string8_id"}
        numbers = {int(node.attrib["value"]) for node in nodes if node.get("kind") == "integer_literal"}
        digits = {text for text in strings if not text.strip("01")} | {f"{abs(n):b}" for n in numbers}
        return {text[::-1] for text in digits}

    def signals(self) -> dict[tuple[str, int, int], set[bool | None]]:
        """The place of each signal's declaration, and whether its assignments have a delay, if known."""
        delays: dict[object, set[bool | None]] = {}
        nodes = [node for unit in self.units for node in unit.iter()]
        for node in nodes:
            for path in filter(None, map(self.path, self.child(node, "target").iter())):
                waveforms = node.iterfind(".//*[@kind='waveform_element']")
                delays.setdefault(path[0], set()).update(
                    self._is_positive(self.child(each, "time")) for each in waveforms
                )
        # A procedure's parameter stands for any signal that is passed to it.
        formals = [node for node in nodes if node.get("kind") == "interface_signal_declaration"]
        passed = {
            delay
            for node in formals
            if not self.child(node, "parent").get("kind", "").startswith("entity")
            for delay in delays.get(node.attrib["id"], ())
        }
        for call in (node for node in nodes if node.get("kind") == "procedure_call"):
            for actual in self.written_actuals(call, "out", "inout"):
                for path in filter(None, map(self.path, actual.iter())):
                    delays.setdefault(path[0], set()).update(passed)
        return {
            place_of(node): delays.get(node.attrib["id"], set())
            for node in nodes
            if node.get("kind") in _SIGNALS
        }

    def _is_positive(self, time: Element) -> bool | None:
        named = self.child(time, "named_entity")
        if named.get("kind") == "constant_declaration" and named.find("default_value") is not None:
            return self._is_positive(self.child(named, "default_value"))
        value = time.get("value", time.get("fp_value")) if time.tag else "0"
        return None if value is None else float(value) > 0

    def resolved(self, node: Element) -> Element:
        return self.nodes.get(node.get("ref", ""), node)

    def child(self, node: Element, *tags: str) -> Element:
        """The node at the end of these fields, or an empty one."""
        for tag in tags:
            found = node.find(tag)
            node = Element("") if found is None else self.resolved(found)
        return node

    def _base(self, kind: Element) -> Element:
        while kind.find("parent_type") is not None:
            kind = self.child(kind, "parent_type")
        return kind

    def type_name(self, node: Element, field: str = "type") -> str:
        return name_of(self.child(self._base(self.child(node, field)), "type_declarator"))

    def shape(self, node: Element, field: str = "type") -> Shape:
        kind = self._base(self.child(node, field))
        if kind.find("element_subtype") is not None:
            indices = (self.child(kind, f"index_{tag}_list") for tag in ("subtype_definition", "constraint"))
            return ArrayShape(max(1, *map(len, indices)), self.shape(kind, "element_subtype"))
        if fields := list(map(self.resolved, self.child(kind, "elements_declaration_list"))):
            return RecordShape([(name_of(each), self.shape(each)) for each in fields])
        limits = [self.child(node, field, "range_constraint", f"{side}_limit") for side in ("left", "right")]
        values = sorted(int(each.attrib["value"]) for each in limits if each.get("kind") == "integer_literal")
        literals = len(self.child(kind, "enumeration_literal_list"))
        subtype = name_of(self.child(node, field, "type_declarator"))
        return Scalar(self.type_name(node, field), literals, tuple(values) * (len(values) == 2), subtype)

    def path(self, node: Element) -> SignalPart:
        """The part of a signal that a node names, or nothing."""
        kind = node.get("kind")
        if kind in _SIGNALS:
            return (node.attrib["id"],)
        if kind in ("simple_name", "selected_name", "reference_name"):
            return self.path(self.child(node, "named_entity"))
        if kind == "object_alias_declaration" and (whole := self.path(self.child(node, "name"))):
            return (*whole, node.attrib["id"])
        if kind in _PARTS and (whole := self.path(self.child(node, "prefix"))):
            choice = [each for tag in ("index_list", "suffix") for each in self.child(node, tag).iter()]
            return (
                *whole,
                (name_of(node), *((each.get("kind"), each.get("value"), name_of(each)) for each in choice)),
            )
        return ()

    def arguments(self, node: Element) -> Iterator[tuple[Element, Element]]:
        """Each formal of a call, an operator or an instance, with its actual."""
        unit = self.child(node, "instantiated_unit")
        unit = self.child(
            unit if unit.find("entity_name") is None else self.child(unit, "entity_name"), "named_entity"
        )
        parameters = self.child(node, "implementation", "interface_declaration_chain")
        operands = [each for each in node if each.tag in ("operand", "left", "right")]
        yield from zip(parameters, map(self.resolved, operands))
        for chain, formals in (
            ("parameter_association_chain", parameters),
            ("generic_map_aspect_chain", self.child(unit, "generic_chain")),
            ("port_map_aspect_chain", self.child(unit, "port_chain")),
        ):
            for association, formal in zip_longest(self.child(node, chain), formals, fillvalue=Element("")):
                is_named = association.find("formal") is not None
                for actual in association.findall("actual"):
                    yield self.child(association, "formal", "named_entity") if is_named else formal, actual

    def written_actuals(self, call: Element, *modes: str) -> list[Element]:
        return [actual for formal, actual in self.arguments(call) if formal.get("mode") in modes]


def place_of(node: Element) -> tuple[str, int, int]:
    return node.attrib["file"], int(node.attrib["line"]), int(node.attrib["col"])


def name_of(node: Element) -> str:
    return node.get("identifier", "")
