"""The values of aggregates and strings, with the bounds that their context gives them."""

from collections.abc import Iterator, Sequence
from typing import Any

from gatewright.formats.hdl.vhdl.simulation.names import Names
from gatewright.formats.hdl.vhdl.simulation.values import (
    ArrayShape,
    HaltError,
    Part,
    Range,
    RecordShape,
    Scalar,
    UnsupportedError,
    scalars_of,
)
from gatewright.formats.hdl.vhdl.tree import RAW_POSITIONS, Node


def string(text: str, shape: Any) -> Part:
    positions = {literal: position for position, literal in enumerate(shape.element.literals)}
    codes = [positions.get(f"'{letter}'", ord(letter) - RAW_POSITIONS) for letter in text]
    if min(codes, default=0) < 0:
        raise UnsupportedError("a string has a character that is not read")
    items = [*map(shape.element.at, codes)]
    return Part(shape.bounded((shape.range or shape.indices).with_length(len(items))), items)


def aggregate(run: Names, node: Node, shape: Any) -> Part:
    if isinstance(shape, RecordShape):
        return _record(run, node, shape)
    choices = [*_choices(node)]
    if choices[0][0].kind == "choice_by_none":
        return _positional(run, choices, shape)
    return _named(run, choices, shape)


def _choices(node: Node) -> Iterator[tuple[Node, Node]]:
    """Each choice with its expression, which several can share."""
    for choice in node.association_choices_chain:
        if choice.associated_expr:
            expression = choice.associated_expr
        yield choice, expression


def _record(run: Names, node: Node, shape: RecordShape) -> Part:
    given: dict[str, Node] = {}
    for position, (choice, expression) in enumerate(_choices(node)):
        if choice.kind == "choice_by_others":
            given = dict.fromkeys(shape.names, expression) | given
        else:
            given[choice.choice_name.identifier if choice.choice_name else shape.names[position]] = expression
    values = [run.assigned(given[name], field) for name, field in zip(shape.names, shape.fields)]
    fields = [value.shape if isinstance(value, Part) else field for value, field in zip(values, shape.fields)]
    return Part(shape.with_fields(fields), [item for value in values for item in scalars_of(value)])


class _Elements:
    """The first element settles the bounds that the subtype leaves open for all."""

    def __init__(self, run: Names, shape: ArrayShape) -> None:
        self._run, self.shape = run, shape

    def of(self, choice: Node, expression: Node) -> list[Sequence[Scalar]]:
        """One element, or those of an array that VHDL-2008 lets stand for several."""
        run = self._run
        if _is_slice(choice):
            values = [*map(run.load, run.value(expression).elements())]
        else:
            values = [run.value(expression, self.shape.element)]
        for position, value in enumerate(values):
            values[position] = value = run.conformed(value, self.shape.element)
            if self.shape.element.size is None:
                self.shape = self.shape.bounded(self.shape.range, value.shape)
        return [*map(scalars_of, values)]

    def array(self, bounds: Range, elements: Sequence[Sequence[Scalar]]) -> Part:
        return Part(self.shape.bounded(bounds), [item for element in elements for item in element])


def _is_slice(choice: Node) -> bool:
    return bool(choice.element_type_flag == "false")


def _positional(run: Names, choices: Sequence[tuple[Node, Node]], shape: ArrayShape) -> Part:
    elements, row = _Elements(run, shape), list[Sequence[Scalar]]()
    for choice, expression in choices:
        count = len(_context(shape).indices) - len(row) if choice.kind == "choice_by_others" else 1
        row += elements.of(choice, expression) * count
    return elements.array((shape.range or shape.indices).with_length(len(row)), row)


def _named(run: Names, choices: Sequence[tuple[Node, Node]], shape: ArrayShape) -> Part:
    elements, given, ranges = _Elements(run, shape), dict[int, Sequence[Scalar]](), []
    ascending, rest = (shape.range or shape.indices).ascending, None
    for choice, expression in choices:
        row = elements.of(choice, expression)
        if choice.kind == "choice_by_others":
            rest = row[0]
            continue
        if choice.choice_range:
            bounds = run.bounds(choice.choice_range)
        else:
            bounds = Range(index := run.fixed(run.value(choice.choice_expression)), index, True)
        shape.bounded(bounds)
        if not _is_slice(choice):
            row *= len(bounds.indices)
        elif len(row) != len(bounds.indices):
            raise HaltError("the lengths of two arrays differ")
        elif shape.range is None:
            ascending = bounds.ascending
        ranges.append(bounds)
        # A slice is matched with its range from the left, in the direction of the whole array.
        given.update(zip(sorted(bounds.indices, reverse=not ascending), row))
    if rest is None:
        low, high = min(each.low for each in ranges), max(each.high for each in ranges)
        bounds = Range(low, high, True) if ascending else Range(high, low, False)
    else:
        bounds = _context(shape)
        given = dict.fromkeys(bounds.indices, rest) | given
    if given.keys() != {*bounds.indices}:
        raise HaltError("the choices of an aggregate do not fit its range")
    return elements.array(bounds, [given[index] for index in bounds.indices])


def _context(shape: ArrayShape) -> Range:
    if shape.range is None:
        raise UnsupportedError("an aggregate has 'others' where its bounds are open")
    return shape.range
