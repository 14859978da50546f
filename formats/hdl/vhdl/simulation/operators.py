"""The operators that VHDL itself defines."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from gatewright.formats.hdl.logic import ORDERINGS, Logic
from gatewright.formats.hdl.vhdl.simulation.names import Names
from gatewright.formats.hdl.vhdl.simulation.scalars import truth
from gatewright.formats.hdl.vhdl.simulation.values import (
    HaltError,
    Level,
    Number,
    Part,
    Scalar,
    UnsupportedError,
    completed,
    scalars_of,
)
from gatewright.formats.hdl.vhdl.tree import Node

#: Each with its gate, the operand that leaves the other as it is, and whether it is negated.
GATES: dict[str, tuple[Callable[[Logic, int, int], int], int, int]] = {
    "and": (Logic.and_, 1, 0),
    "or": (Logic.or_, 0, 0),
    "xor": (Logic.xor, 0, 0),
    "nand": (Logic.and_, 1, 1),
    "nor": (Logic.or_, 0, 1),
    "xnor": (Logic.xor, 0, 1),
}
_OPPOSITES = {"sll": "srl", "sla": "sra", "rol": "ror", "srl": "sll", "sra": "sla", "ror": "rol"}
_ARITHMETIC = ("+", "-", "*", "/", "mod", "rem", "**", "abs")


def predefined(run: Names, call: Node, operands: Sequence[Any]) -> Any:
    callee = call.implementation
    name = callee.identifier
    if name in _ARITHMETIC:
        result = _arithmetic(run, name, *operands)
        if call.type.kind.startswith("physical") and isinstance(result, float):
            return round(result)
        return run.fitted(result, run.shape(call.type.base_type)) if _is_wide(result) else result
    if name in ("=", "/=") or name in ORDERINGS:
        return truth(_related(run, name, *operands))
    if name in GATES or name == "not":
        return logical(run, name, operands, truth)
    if name == "&":
        return _joined(run, call, operands)
    if name in _OPPOSITES:
        array, count = operands
        return Part(array.shape, shifted(run, name, array.items, count, 0))
    if name in ("minimum", "maximum"):
        return _extreme(run, name, operands if len(operands) == 2 else operands[0].items)
    if name == "??":
        return truth(run.net(operands[0]))
    if name.startswith("?"):
        kind = truth if "_BIT_" in callee.implicit_definition else Level
        return kind(matches(run, name[1:], *operands))
    raise UnsupportedError(f"{name} is not a function that is read")


def _is_wide(value: Any) -> bool:
    return type(value) is Number and len(value.word) > 31


def _arithmetic(run: Names, name: str, a: Any, b: Any = None) -> Any:
    if b is not None:
        return run.arithmetic(name, a, b)
    if name == "+":
        return a
    negated = run.arithmetic("-", 0, a)
    return negated if name == "-" else run.mux(run.less(a, 0), a, negated)


def logical(run: Names, name: str, operands: Sequence[Any], kind: Callable[[int], Scalar]) -> Any:
    """An operator on bits or on arrays of them. A result has the bounds of the first array."""
    logic, nets = run.logic, [[*map(run.net, scalars_of(operand))] for operand in operands]
    arrays = [operand for operand in operands if isinstance(operand, Part)]
    if name == "not":
        results = [*map(logic.not_, nets[0])]
    else:
        gate, neutral, negated = GATES[name]
        if len(operands) == 1:
            return kind(logic.xor(reduce(partial(gate, logic), nets[0], neutral), negated))
        if len(arrays) == 2 and len(nets[0]) != len(nets[1]):
            raise HaltError("the lengths of two arrays differ")
        if len(arrays) == 1:
            nets = [
                word if each is arrays[0] else word * len(arrays[0].items)
                for each, word in zip(operands, nets)
            ]
        results = [logic.xor(gate(logic, a, b), negated) for a, b in zip(*nets)]
    return Part(arrays[0].shape, [*map(kind, results)]) if arrays else kind(results[0])


def equal(run: Names, a: Any, b: Any) -> int:
    if not isinstance(a, Part):
        return run.equal(a, b)
    try:
        completed(a.shape, b.shape)
    except HaltError:
        return int(not a.items and not b.items)
    return run.logic.all(map(run.equal, reversed(a.items), reversed(b.items)))


def _related(run: Names, name: str, a: Any, b: Any) -> int:
    logic = run.logic
    if name not in ORDERINGS:
        return logic.xor(equal(run, a, b), name == "/=")
    swapped, negated = ORDERINGS[name]
    left, right = map(scalars_of, (b, a) if swapped else (a, b))
    less = int(len(left) < len(right))
    for x, y in reversed([*zip(left, right)]):
        less = logic.or_(run.less(x, y), less and logic.and_(run.equal(x, y), less))
    return logic.xor(less, negated)


def matches(run: Names, name: str, a: Any, b: Any) -> int:
    """A matching relation, for which a constant '-' equals anything."""
    left, right = scalars_of(a), scalars_of(b)
    if len(left) != len(right):
        raise HaltError("the lengths of two arrays differ")
    pairs = [pair for pair in zip(left, right) if "-" not in pair or name in ORDERINGS]
    nets = [[run.net(pair[side]) for pair in pairs] for side in (0, 1)]
    if name in ORDERINGS:
        return _related(run, name, Level(nets[0][0]), Level(nets[1][0]))
    return run.logic.xor(run.logic.equal(*nets), name == "/=")


def _extreme(run: Names, name: str, values: Sequence[Any]) -> Any:
    if not values or isinstance(values[0], Part):
        raise UnsupportedError(f"this {name} is not a function that is read")
    sign = "<" if name == "minimum" else ">"
    return reduce(lambda best, each: run.mux(_related(run, sign, each, best), best, each), values)


def _joined(run: Names, call: Node, operands: Sequence[Any]) -> Part:
    kinds = call.implementation.implicit_definition.split("_")[2:4]
    shape, items, length = run.shape(call.type.base_type), list[Scalar](), 0
    element = shape.element
    for kind, operand in zip(kinds, operands):
        if kind == "ELEMENT":
            operand = run.conformed(operand, element)
            element = operand.shape if isinstance(operand, Part) else element
        elif operand.shape.range.indices:
            element = completed(element, operand.shape.element)
        length += 1 if kind == "ELEMENT" else len(operand.shape.range.indices)
        items += scalars_of(operand)
    return Part(shape.bounded(shape.indices.with_length(length), element), items) if length else operands[1]


def shifted(run: Names, name: str, items: Sequence[Scalar], count: Any, zero: Scalar) -> Sequence[Scalar]:
    """The elements of an array after a shift or a rotation. A negative count goes the other way."""
    if not items:
        return items
    if (is_negative := run.less(count, 0)) == 1:
        return shifted(run, _OPPOSITES[name], items, run.arithmetic("-", 0, count), zero)
    if is_negative:
        distance = _arithmetic(run, "abs", count)
        forward, back = (_stepped(run, way, items, distance.word, zero) for way in (name, _OPPOSITES[name]))
        return run.choose(is_negative, forward, back)
    word = count.word if type(count) is Number else [count >> bit & 1 for bit in range(count.bit_length())]
    return _stepped(run, name, items, word, zero)


def _stepped(
    run: Names, name: str, items: Sequence[Scalar], word: Sequence[int], zero: Scalar
) -> Sequence[Scalar]:
    order = 1 if name in ("sll", "sla", "rol") else -1
    row: Sequence[Scalar] = items[::order]
    for power, select in enumerate(word):
        if name.startswith("r"):
            distance = (1 << power) % len(row)
            fill = row[:distance]
        else:
            distance = min(1 << power, len(row))
            fill = [row[-1] if name.endswith("a") else zero] * distance
        row = run.choose(select, row, [*row[distance:], *fill])
    return row[::order]
