"""The subtypes and the values of VHDL. An array of several dimensions is an array of arrays."""

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

from gatewright.formats.hdl.vhdl.tree import Node
from gatewright.model.circuit.netlist import MAX_PORTS

#: The values of std_ulogic.
LETTERS = "UX01ZWLH-"


class UnsupportedError(Exception):
    """A construct that is not modelled, or that simulators and synthesis tools read differently."""

    def __init__(self, cause: str, node: Node | None = None) -> None:
        super().__init__(cause)
        self.cause, self.node = cause, node


class HaltError(UnsupportedError):
    """A simulator stops with an error if it gets here."""


def not_modelled(node: Node) -> UnsupportedError:
    return UnsupportedError(f"this {node.kind.replace('_', ' ')} is not a construct that is read", node)


class Level(int):
    """The net of a std_ulogic. The nets 0 and 1 are '0' and '1', and the other constants are letters."""

    __slots__ = ()


class Number(NamedTuple):
    """An integer, or the position of a literal, that is not constant. It is signed if ``low`` is negative."""

    word: tuple[int, ...]
    low: int
    high: int
    #: The net that tells whether the signals behind it hold values of their subtypes, and no spare codes.
    valid: int = 1
    #: The first operand of the expression that gave it.
    origin: "Number | None" = None


Scalar: TypeAlias = Level | str | Number | int | float


class Range(NamedTuple):
    left: int
    right: int
    ascending: bool
    #: False for the result of a function whose returns have different bounds.
    is_sure: bool = True

    @property
    def low(self) -> int:
        return self.left if self.ascending else self.right

    @property
    def high(self) -> int:
        return self.right if self.ascending else self.left

    @property
    def indices(self) -> range:
        step = 1 if self.ascending else -1
        return range(self.left, self.right + step, step)

    def with_length(self, length: int) -> "Range":
        return Range(self.left, self.left + (length - 1) * (1 if self.ascending else -1), self.ascending)


class ScalarShape(NamedTuple):
    range: Range
    #: The name of the base type.
    name: str
    literals: tuple[str, ...] = ()
    size: int = 1

    @property
    def is_level(self) -> bool:
        return self.name == "std_ulogic" and len(self.literals) == len(LETTERS)

    @property
    def width(self) -> int:
        """The number of bits that synthesis gives it."""
        if isinstance(self.range.left, float):
            raise UnsupportedError("a real number depends on a signal")
        is_bit = self.is_level or self.name in ("bit", "boolean")
        return 1 if is_bit else width_of(self.range.low, self.range.high)

    def at(self, position: int) -> Scalar:
        return level(LETTERS[position]) if self.is_level else position


class ArrayShape(NamedTuple):
    range: Range | None
    element: "Shape"
    #: The range of the index's subtype.
    indices: Range
    #: The number of scalars, or None if some bounds are open.
    size: int | None

    def bounded(self, bounds: Range | None, element: "Shape | None" = None) -> "ArrayShape":
        element = element or self.element
        size = None if bounds is None or element.size is None else len(bounds.indices) * element.size
        if size and size > MAX_PORTS:
            raise UnsupportedError(f"a width or a length is above the limit of {MAX_PORTS:,}")
        return ArrayShape(bounds, element, self.indices, size)


class RecordShape(NamedTuple):
    names: tuple[str, ...]
    fields: "tuple[Shape, ...]"
    size: int | None

    def with_fields(self, fields: "Sequence[Shape]") -> "RecordShape":
        sizes = [field.size for field in fields if field.size is not None]
        return RecordShape(self.names, tuple(fields), sum(sizes) if len(sizes) == len(fields) else None)


Shape: TypeAlias = ScalarShape | ArrayShape | RecordShape


class Role(Enum):
    VALUE, VARIABLE, SIGNAL = range(3)


class Part(NamedTuple):
    """The scalars of an array or a record from the left, or the cells of a variable or a signal."""

    shape: Any
    items: Sequence[Any]
    role: Role = Role.VALUE

    def member(self, shape: Shape, start: int) -> "Part":
        return Part(shape, self.items[start : start + (shape.size or 0)], self.role)

    def seen_as(self, shape: Shape) -> "Part":
        """The same object under the bounds of an alias or a parameter. A scalar keeps its own subtype."""
        return self if isinstance(shape, ScalarShape) else self._replace(shape=completed(shape, self.shape))

    def field(self, name: str) -> "Part":
        position = self.shape.names.index(name)
        start = sum(field.size for field in self.shape.fields[:position])
        return self.member(self.shape.fields[position], start)

    def elements(self) -> list["Part"]:
        element = self.shape.element
        return [self.member(element, i * element.size) for i in range(len(self.shape.range.indices))]


Value: TypeAlias = Scalar | Part


def level(letter: str) -> Scalar:
    return Level(letter) if letter in "01" else letter


def width_of(low: int, high: int) -> int:
    return max(high, ~low, 0).bit_length() + (low < 0)


def scalars_of(value: Value) -> Sequence[Scalar]:
    return value.items if isinstance(value, Part) else [value]


def value_from(shape: Shape, scalars: Sequence[Scalar]) -> Value:
    return scalars[0] if isinstance(shape, ScalarShape) else Part(shape, scalars)


def leaves(shape: Shape) -> list[ScalarShape]:
    """The subtype of each scalar, from the left."""
    if isinstance(shape, ScalarShape):
        return [shape]
    if isinstance(shape, RecordShape):
        return [leaf for field in shape.fields for leaf in leaves(field)]
    if shape.range is None:
        raise UnsupportedError("an array has no bounds")
    return leaves(shape.element) * len(shape.range.indices)


def in_bit_order(part: Part) -> Iterator[Any]:
    """The items in the order of synthesis: an array from its right, and a record from its first field."""
    if isinstance(part.shape, RecordShape):
        for name in part.shape.names:
            yield from in_bit_order(part.field(name))
    elif isinstance(part.shape, ScalarShape) or isinstance(part.shape.element, ScalarShape):
        yield from reversed(part.items)
    else:
        for element in reversed(part.elements()):
            yield from in_bit_order(element)


def completed(declared: Any, actual: Any) -> Shape:
    """A subtype with the bounds that it leaves open taken from a value, whose lengths must fit it."""
    if isinstance(declared, ScalarShape) or declared is actual:
        result: Shape = declared
    elif isinstance(declared, RecordShape):
        result = declared.with_fields([*map(completed, declared.fields, actual.fields)])
    elif declared.range and len(declared.range.indices) != len(actual.range.indices):
        raise HaltError("the lengths of two arrays differ")
    else:
        result = declared.bounded(declared.range or actual.range, completed(declared.element, actual.element))
    return result


def shared_shape(first: Any, second: Any) -> Shape:
    """The subtype of a value that is one of two."""
    if first == second or isinstance(first, ScalarShape):
        result: Shape = first
    elif isinstance(first, RecordShape):
        result = first.with_fields([*map(shared_shape, first.fields, second.fields)])
    elif len(first.range.indices) != len(second.range.indices):
        raise UnsupportedError("the length of a function's result depends on a signal")
    else:
        bounds = first.range._replace(is_sure=first.range.is_sure and first.range == second.range)
        result = first.bounded(bounds, shared_shape(first.element, second.element))
    return result
