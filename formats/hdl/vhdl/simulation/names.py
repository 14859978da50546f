"""What the names of a design stand for: subtypes, constants, and the cells of signals and variables."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

from gatewright.formats.hdl.logic import Word
from gatewright.formats.hdl.memory import Memory
from gatewright.formats.hdl.vhdl.simulation.scalars import STOPS, UNKNOWN, Scalars, word_of
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.values import (
    ArrayShape,
    HaltError,
    Level,
    Number,
    Part,
    Range,
    RecordShape,
    Role,
    Scalar,
    ScalarShape,
    Shape,
    UnsupportedError,
    Value,
    completed,
    not_modelled,
    value_from,
)
from gatewright.formats.hdl.vhdl.tree import Node

NAMES = ("simple_name", "selected_name", "reference_name", "character_literal")
SELECTIONS = ("indexed_name", "slice_name", "selected_element")
TYPES = ("type_declaration", "subtype_declaration")
OUT_OF_BOUNDS = STOPS + "an index is out of bounds"

_SCALARS = ("integer", "enumeration", "floating", "physical")
#: GHDL keeps a base type of integers in 32 bits, unless it needs 64.
_BASE_RANGES = {str(bits): Range(-(1 << bits - 1), (1 << bits - 1) - 1, True) for bits in (32, 64)}
_ANY: Any = float("inf")


class Scope(NamedTuple):
    """The meaning of each declaration. One that cannot be read has its error, raised only if it is used."""

    meanings: dict[Node, Any]
    outer: "Scope | None" = None


class Names(Scalars, ABC):
    def __init__(self, signals: Signals, node: Node, scope: Scope | None) -> None:
        super().__init__(signals, node)
        self.scope, self.memory = scope, Memory(signals.fresh, self._held, self.mux)
        #: The nets that stand for what each cell held when the process woke.
        self.holds: dict[int, Word] = {}
        #: The cells of the signals that have been read. None while the design is elaborated.
        self.reads: set[int] | None = None
        #: Those that were named outside any function, and so wake a process that has no list of its own.
        self.heard: set[int] = set()
        #: The first cell of the function that is running, or 0 outside any.
        self.first_local = 0

    @abstractmethod
    def value(self, node: Node, context: Shape | None = None) -> Any: ...

    @contextmanager
    def inside(self, scope: Scope | None) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def _held(self, cell: int) -> Scalar:
        shape = self.signals.shapes[cell]
        self.holds[cell] = self.signals.fresh(shape.width)
        return self.decoded(self.holds[cell], shape)

    def meaning(self, declaration: Node) -> Any:
        scope = self.scope
        while scope and declaration not in scope.meanings:
            scope = scope.outer
        found = scope.meanings[declaration] if scope else self._in_package(declaration)
        if isinstance(found, UnsupportedError):
            raise found
        return found

    def _in_package(self, declaration: Node) -> Any:
        known = self.signals.known
        if declaration not in known:
            if declaration.kind == "enumeration_literal":
                return self.shape(declaration.type).at(int(declaration.enum_pos))
            if not declaration.parent.kind.startswith("package"):
                raise UnsupportedError(f"{declaration.identifier} has no value here")
            with self.inside(None):
                known[declaration] = self.declared(declaration)
        return known[declaration]

    def declared(self, node: Node) -> Any:
        """The meaning of a declaration that needs no cells."""
        if node.kind in TYPES:
            return self._built(node.type_definition) if node.type_definition else self.subtype_of(node)
        if node.kind == "constant_declaration":
            node = node if node.default_value else node.deferred_declaration or node
            return self.assigned(node.default_value, self.subtype_of(node))
        if node.kind == "object_alias_declaration":
            named = self.locate(node.name, is_static=True)
            is_renumbered = isinstance(named, Part) and node.subtype_indication
            return named.seen_as(self.subtype_of(node)) if is_renumbered else named
        if node.kind == "unit_declaration":
            return int(node.physical_literal.value)
        if node.shared_flag == "true":
            cause = f"the value of the shared variable {node.identifier} depends on which process runs first"
            raise UnsupportedError(f"{cause}; use a signal, or a variable of one process")
        raise not_modelled(node)

    def subtype_of(self, declaration: Node) -> Any:
        if not (indication := declaration.subtype_indication or declaration.type):
            raise not_modelled(declaration)
        return self.shape(indication)

    def shape(self, node: Node) -> Any:
        """The subtype that an indication or a type's definition denotes."""
        if node.kind in NAMES:
            return self.meaning(node.named_entity)
        if node.kind == "subtype_attribute":
            return self.locate(node.prefix).shape
        if node.kind == "element_attribute":
            return self.prefix_shape(node).element
        known = self.signals.known
        if node not in known:
            shape = self._built(node)
            if node.type_staticness != "local" and not (node.is_standard and node.parent_type is None):
                return shape
            known[node] = shape
        return known[node]

    def prefix_shape(self, attribute: Node) -> Any:
        prefix = attribute.prefix
        if prefix.kind.endswith("_attribute") or (prefix.kind in NAMES and prefix.named_entity.kind in TYPES):
            return self.shape(prefix)
        return self.locate(prefix).shape

    def _built(self, node: Node) -> Any:
        family = node.kind.partition("_")[0]
        for name in node.resolution_indication.parts() if node.resolution_indication else ():
            if name.named_entity and not name.named_entity.is_standard:
                cause = "synthesis leaves out a resolution function; call it in an assignment"
                raise UnsupportedError(cause, node)
        if family not in (*_SCALARS, "array", "record"):
            raise not_modelled(node)
        parent = node.parent_type and self.shape(node.subtype_type_mark or node.parent_type)
        if family == "array":
            return self._constrained(node, parent) if parent else self._array(node)
        if family == "record":
            elements = node.elements_declaration_list
            fields = [
                inherited if inherited and inherited.size is not None else self.subtype_of(element)
                for element, inherited in zip(elements, parent.fields if parent else [None] * len(elements))
            ]
            return RecordShape(tuple(each.identifier for each in elements), (), 0).with_fields(fields)
        if parent:
            bounds = self.bounds(node.range_constraint) if node.range_constraint else parent.range
            return parent._replace(range=bounds)
        literals = tuple(each.identifier for each in node.enumeration_literal_list or ())
        bounds = Range(0, len(literals) - 1, True) if literals else Range(-_ANY, _ANY, True)
        if family == "integer":
            bounds = _BASE_RANGES[node.scalar_size]
        name = node.type_declarator.identifier if node.type_declarator else ""
        return ScalarShape(bounds, name, literals)

    def _array(self, node: Node) -> Any:
        shape = self.shape(node.element_subtype_indication or node.element_subtype)
        for index in reversed(node.index_subtype_list):
            shape = ArrayShape(None, shape, self.shape(index).range, None)
        return shape

    def _constrained(self, node: Node, parent: ArrayShape) -> Any:
        axes: list[Any] = [parent]
        while len(axes) <= len(node.index_subtype_list):
            axes.append(axes[-1].element)
        if (shape := axes.pop()).size is None:
            shape = self.shape(node.element_subtype)
        for axis, index in reversed([*zip(axes, node.index_subtype_list)]):
            is_given = axis.range is None and node.index_constraint_flag == "true"
            shape = axis.bounded(self.bounds(index) if is_given else axis.range, shape)
        return shape

    def bounds(self, node: Node) -> Range:
        """The range that an expression, an attribute or a subtype denotes."""
        if node.kind == "range_expression":
            if node.range_origin:
                return self.bounds(node.range_origin)
            left, right = (self.fixed(self.value(limit)) for limit in (node.left_limit, node.right_limit))
            return Range(left, right, node.direction == "to")
        if node.kind not in ("range_array_attribute", "reverse_range_array_attribute"):
            subtype: ScalarShape = self.shape(node)
            return subtype.range
        left, right, ascending, _ = bounds = self.sure(self.attribute_range(node))
        return bounds if node.kind.startswith("range") else Range(right, left, not ascending)

    def attribute_range(self, node: Node) -> Range:
        shape: ArrayShape = self.prefix_shape(node)
        for _ in range(1, self.fixed(self.value(node.parameter)) if node.parameter else 1):
            shape = cast("ArrayShape", shape.element)
        if shape.range is None:
            raise not_modelled(node)
        return shape.range

    def sure(self, bounds: Range) -> Range:
        if not bounds.is_sure and self.tested is None:
            raise UnsupportedError("the bounds of a function's result depend on a signal; give it a range")
        return bounds

    def assigned(self, node: Node, shape: Shape) -> Any:
        """The value of an expression, for an object of this subtype."""
        return self.conformed(self.value(node, shape), shape)

    def conformed(self, value: Any, shape: Shape) -> Any:
        if isinstance(shape, ScalarShape):
            return self.fitted(value, shape)
        return value if value.shape is shape else Part(completed(shape, value.shape), value.items)

    def load(self, part: Any) -> Any:
        if type(part) is not Part:
            return part
        if part.role is Role.VALUE:
            return value_from(part.shape, part.items)
        if part.role is Role.VARIABLE:
            return value_from(part.shape, [*map(self.memory.read, part.items)])
        if self.reads is None:
            raise UnsupportedError(
                "a constant or an initial value reads a signal, which a simulator does once"
            )
        self.reads.update(part.items)
        if not self.first_local:
            self.heard.update(part.items)
        return value_from(part.shape, [*map(self.signals.current.__getitem__, part.items)])

    def locate(self, node: Node, is_static: bool = False) -> Any:
        """What a name stands for. Nothing is read, unless an index varies and ``is_static`` allows that."""
        if node.kind in NAMES:
            return self.meaning(node.named_entity)
        if node.kind not in SELECTIONS:
            return self.meaning(node) if node.kind.endswith("_declaration") else self.value(node)
        part = self.locate(node.prefix, is_static)
        if node.kind != "indexed_name":
            return self._narrowed(node, part)
        for index in map(self.value, node.index_list):
            position = self.fixed(index) if is_static else self.position(index)
            if type(position) is not Number:
                part = self._element(part, position)
            else:
                doubt = self.doubt(index) if type(index) is Level else 0
                part = self.spoilt(self._looked_up(self.load(part), position), doubt)
        return part

    def targets(self, node: Node) -> list[tuple[int, Part]]:
        """The parts that a name may stand for, each with its condition."""
        if node.kind not in SELECTIONS:
            return [(1, self.locate(node))]
        choices, logic = self.targets(node.prefix), self.logic
        if node.kind != "indexed_name":
            return [(condition, self._narrowed(node, part)) for condition, part in choices]
        for index in map(self.position, map(self.value, node.index_list)):
            if type(index) is not Number:
                choices = [(condition, self._element(part, index)) for condition, part in choices]
                continue
            reachable, is_inside = self._reachable(choices[0][1], index)
            for condition, part in choices if is_inside != 1 else ():
                is_lost = logic.and_(condition, logic.not_(is_inside))
                self.store(is_lost, part, [UNKNOWN] * len(part.items), OUT_OF_BOUNDS)
            holds = logic.decoder(index.word, index.low < 0)
            choices = [
                (logic.and_(condition, holds(position)), self._element(part, position))
                for condition, part in choices
                for position in reachable
            ]
        return choices

    def store(
        self, condition: int, part: Part, scalars: Sequence[Scalar], cause: str = "wire {} can be x"
    ) -> None:
        memory = self.memory
        if part.items and part.items[0] < self.first_local:
            raise UnsupportedError("a function assigns to a variable outside it; use a procedure")
        for cell, scalar in zip(part.items, scalars, strict=True) if condition else ():
            new = scalar if condition == 1 else self.mux(condition, memory.read(cell), scalar, cause)
            memory.write(cell, new)

    def _narrowed(self, node: Node, part: Part) -> Part:
        if node.kind == "selected_element":
            return part.field(node.identifier)
        whole, bounds = self.sure(part.shape.range), self.bounds(node.suffix)
        if bounds.ascending != whole.ascending:
            raise HaltError("a slice runs the other way than its array")
        if bounds.indices and not whole.low <= bounds.low <= bounds.high <= whole.high:
            raise HaltError("a slice is out of bounds")
        return part.member(
            part.shape.bounded(bounds), abs(bounds.left - whole.left) * part.shape.element.size
        )

    def _element(self, part: Part, position: int) -> Part:
        bounds, element = self.sure(part.shape.range), part.shape.element
        if not bounds.low <= position <= bounds.high:
            raise HaltError("an index is out of bounds")
        return part.member(element, abs(position - bounds.left) * element.size)

    def _reachable(self, part: Part, index: Number) -> tuple[range, int]:
        """The indices that a number can have, and whether it has one of them."""
        bounds = self.sure(part.shape.range)
        if not (reachable := range(max(bounds.low, index.low), min(bounds.high, index.high) + 1)):
            raise HaltError("an index is out of bounds")
        return reachable, self.within(index, bounds.low, bounds.high)

    def _looked_up(self, array: Part, index: Number) -> Value:
        reachable, is_inside = self._reachable(array, index)
        width, blank = (len(reachable) - 1).bit_length(), [UNKNOWN] * array.shape.element.size
        entries: list[Sequence[Scalar]] = [blank] * (1 << width)
        for position in reachable:
            entries[position % len(entries)] = self._element(array, position).items
        for select in word_of(index, width):
            entries = [self.choose(select, *pair, OUT_OF_BOUNDS) for pair in zip(entries[::2], entries[1::2])]
        return Part(array.shape.element, self.choose(is_inside, blank, entries[0], OUT_OF_BOUNDS))
