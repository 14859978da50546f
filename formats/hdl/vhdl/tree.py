"""GHDL's syntax tree, which shows what its netlist loses: interfaces, sensitivity lists and calls."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring

from gatewright.formats.hdl.vhdl.workarounds import OWN_FUNCTION
from gatewright.runtime.errors import InputError

_SIGNALS = ("signal_declaration", "interface_signal_declaration", "guard_signal_declaration")
_PARTS = ("indexed_name", "slice_name", "selected_element")
_BOUNDS = tuple(
    f"{name}_array_attribute"
    for name in ["left", "right", "high", "low", "length", "range", "reverse_range", "ascending"]
)
#: With a vector and an integer that is too large for it, GHDL's synthesis gets these functions wrong.
_CUTTING = ("=", "/=", "<", "<=", ">", ">=", "*")
_CUTTING_IF_SIGNED = ("mod", "rem")
#: A signal, and then the parts that are selected from it, one within the other.
_Path = tuple[object, ...]


class Scalar(NamedTuple):
    type_name: str
    #: The number of values of an enumeration. An integer has none.
    literals: int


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


def _scalar_names(shape: Shape) -> list[str]:
    if isinstance(shape, Scalar):
        return [shape.type_name]
    parts = [shape.element] if isinstance(shape, ArrayShape) else [part for _, part in shape.fields]
    return [name for part in parts for name in _scalar_names(part)]


class Entity(NamedTuple):
    name: str
    #: The name of the base type of each generic, in the order of their declarations.
    generics: dict[str, str]
    #: The type of each port, in the order of their declarations. Each field of a record is a port.
    ports: dict[str, Shape]


class Tree:
    """The output of ``ghdl --file-to-xml``, in which ``ref`` points to the node with that ``id``."""

    def __init__(self, text: str) -> None:
        root = fromstring(text[text.index("<?xml") :])
        self._nodes = {node.attrib["id"]: node for node in root.iter() if "id" in node.attrib}
        work = [library for library in root if library.get("identifier") == "work"]
        self._units = [unit for library in work for unit in library.iter("library_unit")]

    def entities(self) -> Iterator[Entity]:
        for unit in self._units:
            if unit.get("kind") == "entity_declaration":
                generics = {_name(each): self._type_name(each) for each in unit.findall("generic_chain/el")}
                ports: dict[str, Shape] = {}
                for port in unit.findall("port_chain/el"):
                    if isinstance(shape := self._shape(port), RecordShape):
                        ports |= {f"{_name(port)}.{field}": part for field, part in shape.fields}
                    else:
                        ports[_name(port)] = shape
                if len({name.replace("\\", "").lower() for name in ports}) < len(ports):
                    raise InputError(
                        f"two ports of {_name(unit)} differ only as extended identifiers; rename one"
                    )
                yield Entity(_name(unit), generics, ports)

    def refuse_encoded_ports(self, entity: Entity) -> None:
        """Some synthesis tools give a type the codes of its ``enum_encoding``, and GHDL does not."""
        used = {name for shape in entity.ports.values() for name in _scalar_names(shape)}
        for unit in self._units:
            for node in unit.iterfind(".//*[@kind='attribute_specification']"):
                encoded = used.intersection(map(_name, node.iterfind("entity_name_list/el")))
                if encoded and _name(self._child(node, "attribute_designator")).endswith("enum_encoding"):
                    cause = (
                        f"a port has the type {min(encoded)}, whose codes depend on the tool; use a vector"
                    )
                    raise InputError(cause, *_place(node)[:2])

    def slices(self) -> Iterator[tuple[str, int, int]]:
        """The file, line and column of each slice."""
        for unit in self._units:
            yield from map(_place, unit.iterfind(".//*[@kind='slice_name']"))

    def signals(self) -> dict[tuple[str, int, int], set[bool | None]]:
        """The place of each signal's declaration, and whether its assignments have a delay, if known."""
        delays: dict[object, set[bool | None]] = {}
        nodes = [node for unit in self._units for node in unit.iter()]
        for node in nodes:
            for path in filter(None, map(self._path, self._child(node, "target").iter())):
                waveforms = node.iterfind(".//*[@kind='waveform_element']")
                delays.setdefault(path[0], set()).update(
                    self._is_positive(self._child(each, "time")) for each in waveforms
                )
        return {
            _place(node): delays.get(node.attrib["id"], set())
            for node in nodes
            if node.get("kind") in _SIGNALS
        }

    def _is_positive(self, time: Element) -> bool | None:
        named = self._child(time, "named_entity")
        if named.get("kind") == "constant_declaration" and named.find("default_value") is not None:
            return self._is_positive(self._child(named, "default_value"))
        value = time.get("value", time.get("fp_value")) if time.tag else "0"
        return None if value is None else float(value) > 0

    def require_full_sensitivity(self, entity: str) -> None:
        """Refuse a process that does not wake for a signal that it reads, which synthesis overlooks."""
        for unit in self._units:
            if unit.get("kind") == "architecture_body" and _name(self._child(unit, "entity_name")) == entity:
                for process in unit.iterfind(".//*[@kind='sensitized_process_statement']"):
                    self._check(process, process)
                for wait in unit.iterfind(".//*[@kind='wait_statement']"):
                    self._check(wait, self._child(wait, "condition_clause"))
                # A concurrent call of a procedure is a process that waits for the signals in its arguments.
                for call in unit.iterfind(".//*[@kind='process_statement'][process_origin]"):
                    for wait in call.iterfind("sequential_statement_chain/el[@kind='wait_statement']"):
                        self._check(wait, call, is_implicit=True)

    def refuse_known_faults(self) -> None:
        """Refuse a weak level, and a call of a library function that GHDL's synthesis may get wrong."""
        waiting = list(self._units)
        while waiting:
            node = waiting.pop()
            if node.find(f"declaration_chain/el[@identifier='{OWN_FUNCTION}']") is None:
                waiting += node
                if cause := self._weak_level(node) or self._faulty_call(node):
                    raise InputError(cause, node.get("file"), int(node.attrib["line"]))

    def _weak_level(self, node: Element) -> str:
        if node.get("kind") == "character_literal":
            letters, kind = _name(node), self._type_name(node)
        elif node.get("kind") == "string_literal8":
            letters, shape = self._child(node, "string8_id").get("content", ""), self._shape(node)
            kind = "std_ulogic" if isinstance(shape, ArrayShape) and shape.element[0] == "std_ulogic" else ""
        else:
            return ""
        is_weak = kind == "std_ulogic" and not {"H", "L"}.isdisjoint(letters)
        return (
            "GHDL's synthesis takes 'H' for '1' and 'L' for '0', but a comparison does not; write '1' or '0'"
            * is_weak
        )

    def _faulty_call(self, node: Element) -> str:
        callee = self._child(node, "implementation")
        name, file = _name(callee), PurePath(callee.get("file", "")).name
        if not file.startswith(("numeric_", "std_logic_")) or file.startswith("std_logic_signed"):
            return ""
        formals = [self._shape(each) for each in self._child(callee, "interface_declaration_chain")]
        numbers = [isinstance(each, Scalar) and each.type_name == "integer" for each in formals]
        if sorted(numbers) != [False, True] or not is_vector(formals[numbers[0]]):
            return ""
        vector = self._child(callee, "interface_declaration_chain")[numbers[0]]
        is_signed = self._type_name(vector) in ("signed", "unresolved_signed")
        is_cutting = name in _CUTTING or (is_signed and name in (*_CUTTING_IF_SIGNED, "resize"))
        if not is_cutting or (is_signed and file.startswith("std_logic_arith")):
            return ""
        associations = node.findall("parameter_association_chain/el")
        operands = [self._child(each, "actual") for each in associations if each.find("formal") is None]
        operands = operands if associations else [self._child(node, "left"), self._child(node, "right")]
        length = self._length(operands[numbers[0]]) if len(operands) == 2 else None
        value = self._integer(operands[numbers[1]]) if len(operands) == 2 else None
        if name == "resize":
            is_safe = length is not None and value is not None and value >= length
            return (
                "GHDL can lose the sign in this resize; use a slice, or plain resize in an architecture"
                * (not is_safe)
            )
        bits = (length or 1) - is_signed
        is_safe = (bits >= 31 and is_signed) or (
            value is not None and -is_signed << bits <= value < 1 << bits
        )
        return f'GHDL can cut the integer in this "{name}"; convert it to a vector that holds it' * (
            not is_safe
        )

    def _integer(self, node: Element) -> int | None:
        """The value of a literal or of a constant that is one."""
        named = self._child(node, "named_entity")
        if named.get("kind") == "constant_declaration":
            return self._integer(self._child(named, "default_value"))
        return int(node.attrib["value"]) if node.get("kind") == "integer_literal" else None

    def _length(self, vector: Element) -> int | None:
        """The length of a vector, if it depends on no generic."""
        for index in self._child(vector, "type", "index_constraint_list")[:1]:
            bounds = self._child(self._resolved(index), "range_constraint")
            left, right = (self._integer(self._child(bounds, f"{side}_limit")) for side in ("left", "right"))
            if left is not None and right is not None:
                return abs(left - right) + 1
        return (
            self._length(self._child(vector, "expression"))
            if vector.get("kind") == "type_conversion"
            else None
        )

    def _check(self, waiter: Element, reader: Element, is_implicit: bool = False) -> None:
        listed = self._child(waiter, "sensitivity_list")
        place = waiter.get("file"), int(waiter.attrib["line"])
        if waiter.find("timeout_clause") is not None:
            raise InputError("a process waits for a time", *place)
        # The list is empty for "process (all)" and for a plain "wait until", which need no check.
        if len(listed) or is_implicit or waiter.find("process_origin") is not None:
            covered = {self._path(self._resolved(each)) for each in listed}
            for path in self._reads(reader, set()):
                if not any(path[:length] in covered for length in range(1, len(path) + 1)):
                    name = _name(self._nodes[str(path[0])])
                    raise InputError(
                        f"the sensitivity list leaves out {name}, which the process reads", *place
                    )

    def _resolved(self, node: Element) -> Element:
        return self._nodes.get(node.get("ref", ""), node)

    def _child(self, node: Element, *tags: str) -> Element:
        """The node at the end of these fields, or an empty one."""
        for tag in tags:
            found = node.find(tag)
            node = Element("") if found is None else self._resolved(found)
        return node

    def _base(self, kind: Element) -> Element:
        while kind.find("parent_type") is not None:
            kind = self._child(kind, "parent_type")
        return kind

    def _type_name(self, node: Element, field: str = "type") -> str:
        return _name(self._child(self._base(self._child(node, field)), "type_declarator"))

    def _shape(self, node: Element, field: str = "type") -> Shape:
        kind = self._base(self._child(node, field))
        if kind.find("element_subtype") is not None:
            indices = (self._child(kind, f"index_{tag}_list") for tag in ("subtype_definition", "constraint"))
            return ArrayShape(max(1, *map(len, indices)), self._shape(kind, "element_subtype"))
        if fields := list(map(self._resolved, self._child(kind, "elements_declaration_list"))):
            return RecordShape([(_name(each), self._shape(each)) for each in fields])
        return Scalar(self._type_name(node, field), len(self._child(kind, "enumeration_literal_list")))

    def _path(self, node: Element) -> _Path:
        """The part of a signal that a node names, or nothing."""
        kind = node.get("kind")
        if kind in _SIGNALS:
            return (node.attrib["id"],)
        if kind in ("simple_name", "selected_name", "reference_name"):
            return self._path(self._child(node, "named_entity"))
        if kind == "object_alias_declaration" and (whole := self._path(self._child(node, "name"))):
            return (*whole, node.attrib["id"])
        if kind in _PARTS and (whole := self._path(self._child(node, "prefix"))):
            choice = [each for tag in ("index_list", "suffix") for each in self._child(node, tag).iter()]
            return (
                *whole,
                (_name(node), *((each.get("kind"), each.get("value"), _name(each)) for each in choice)),
            )
        return ()

    def _reads(self, node: Element, seen: set[Element], is_target: bool = False) -> Iterator[_Path]:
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
        if not is_target and (path := self._path(node)):
            yield path
            is_target = True
        condition = node if node.tag == "condition_clause" else self._child(node, "condition")
        if clocks := list(self._clocks(condition)):
            yield from clocks
            yield from self._reads(self._child(node, "else_clause"), seen)
            return
        callee = self._child(node, "implementation")
        outputs = self._written_actuals(node, callee)
        for child in node:
            if child.tag == "parameter_association_chain":
                for actual in child.iterfind("el/actual"):
                    yield from self._reads(actual, seen, actual in outputs)
            elif child.get("kind") not in ("function_body", "procedure_body"):
                yield from self._reads(
                    child,
                    seen,
                    child.tag == "target" or (is_target and child.tag not in ("index_list", "suffix")),
                )
        # A function that claims to be pure can read a signal too, and so can a parameter's default.
        if callee.get("file", "").startswith("source") and callee not in seen:
            seen.add(callee)
            formals = self._child(callee, "interface_declaration_chain")
            own = {each.get("id") for each in formals}
            for part in self._child(callee, "subprogram_body"), *formals.iterfind("el/default_value"):
                yield from (path for path in self._reads(part, seen) if path[0] not in own)

    def _written_actuals(self, call: Element, callee: Element) -> list[Element]:
        formals = self._child(callee, "interface_declaration_chain")
        actuals = []
        for position, association in enumerate(call.findall("parameter_association_chain/el")):
            is_named = association.find("formal") is not None
            formal = self._child(association, "formal", "named_entity") if is_named else formals[position]
            actuals += association.findall("actual") * (formal.get("mode") == "out")
        return actuals

    def _clocks(self, condition: Element) -> Iterator[_Path]:
        """The signals of which a condition needs an edge."""
        kind = condition.get("kind")
        if kind == "event_attribute":
            yield self._path(self._child(condition, "prefix"))
        elif kind == "function_call":
            callee = self._child(condition, "implementation")
            is_standard = not callee.get("file", "").startswith("source")
            if _name(callee) in ("rising_edge", "falling_edge") and is_standard:
                yield self._path(self._child(condition, "parameter_association_chain/el/actual"))
        elif kind in ("and_operator", "parenthesis_expression"):
            for tag in ("left", "right", "expression"):
                yield from self._clocks(self._child(condition, tag))


def _place(node: Element) -> tuple[str, int, int]:
    return node.attrib["file"], int(node.attrib["line"]), int(node.attrib["col"])


def _name(node: Element) -> str:
    return node.get("identifier", "")
