"""The few standard subprograms that are not run from their text.

The text of the gates, and of an integer's conversion to bits, is too slow. That of a shift needs a constant
count, and no solver could compare that of a multiplier or a divider with what synthesis builds.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from gatewright.formats.hdl.logic import resized
from gatewright.formats.hdl.vhdl.simulation.names import Names
from gatewright.formats.hdl.vhdl.simulation.operators import GATES, logical, shifted
from gatewright.formats.hdl.vhdl.simulation.scalars import truth, word_of
from gatewright.formats.hdl.vhdl.simulation.values import (
    HaltError,
    Level,
    Number,
    Part,
    Range,
    Scalar,
    Value,
    scalars_of,
)
from gatewright.formats.hdl.vhdl.tree import Node

#: GHDL takes these from the C library.
_REAL_FUNCTIONS: dict[str, Callable[[float], float]] = {
    **{
        name: getattr(math, name)
        for name in ("ceil", "floor", "trunc", "sqrt", "exp", "log", "log2", "log10")
    },
    "sin": math.sin,
    "cos": math.cos,
    "round": lambda value: nearest(value),
}
_CONVERSIONS = ("to_unsigned", "to_signed", "conv_unsigned", "conv_signed", "conv_std_logic_vector")
_SHIFTS = {"xsll": "sll", "xsrl": "srl", "xsra": "sra", "xrol": "rol", "xror": "ror"}


def nearest(value: float) -> int:
    return int(math.copysign(math.floor(abs(value) + 0.5), value))


def built_in(run: Names, callee: Node, arguments: Sequence[Any]) -> Any:
    """The result of a call, or None if its text has to be run."""
    package, name = callee.parent.identifier, callee.identifier
    if package == "math_real" and name in _REAL_FUNCTIONS and len(arguments) == 1:
        try:
            return float(_REAL_FUNCTIONS[name](arguments[0]))
        except (ValueError, OverflowError):
            raise HaltError(f"{name} has no value there") from None
    if package == "std_logic_1164" and name in (*GATES, "not", "??") and not _has_letters(arguments):
        if name == "??":
            return truth(arguments[0])
        result = logical(run, name, arguments, Level)
        if isinstance(result, Part):
            return Part(result.shape.bounded(Range(1, len(result.items), True)), result.items)
        return result
    if package in ("numeric_std", "numeric_bit", "std_logic_arith") and not _has_letters(arguments):
        return _numeric(run, callee, arguments)
    return None


def _has_letters(arguments: Sequence[Any]) -> bool:
    return any(type(item) is str for argument in arguments for item in scalars_of(argument))


def _numeric(run: Names, callee: Node, arguments: Sequence[Any]) -> Value | None:
    name, vectors = callee.identifier, [each for each in arguments if isinstance(each, Part)]
    if (
        name in _CONVERSIONS
        and type(arguments[0]) in (int, Number)
        and type(arguments[1]) is int
        and arguments[1] > 0
    ):
        shape = run.shape(callee.return_type_mark).bounded(Range(arguments[1] - 1, 0, False))
        return Part(shape, [*map(Level if shape.element.is_level else truth, word_of(*arguments)[::-1])])
    if not vectors or not all(vector.items for vector in vectors):
        return None
    first, kind = vectors[0], Level if vectors[0].shape.element.is_level else truth
    if name in _SHIFTS and type(arguments[1]) is Number:
        result = _vector(first, shifted(run, _SHIFTS[name], first.items, arguments[1], kind(0)))
        # With a count of 0, the text returns the argument with its own bounds.
        bounds = result.shape.range._replace(
            is_sure=name != "xsra" or first.shape.range == result.shape.range
        )
        return Part(result.shape.bounded(bounds), result.items)
    if len(vectors) == 2 and name == ("mult" if callee.parent.identifier == "std_logic_arith" else "*"):
        is_signed = "unsigned" not in callee.return_type.base_type.type_declarator.identifier
        width = sum(len(vector.items) for vector in vectors)
        words = [resized(_word(run, vector), width, is_signed) for vector in vectors]
        return _vector(first, [*map(kind, reversed(run.logic.multiply(*words)))])
    return None


def divide(run: Names, dividend: Part, divisor: Part, *results: Part) -> None:
    """The procedure ``divmod`` of numeric_std and numeric_bit."""
    width, kind = (
        max(len(dividend.items), len(divisor.items)),
        Level if divisor.shape.element.is_level else truth,
    )
    a, b = (resized(_word(run, vector), width) for vector in (dividend, divisor))
    for result, word in zip(results, run.logic.divide(a, b, signed=False), strict=True):
        run.store(1, result, [*map(kind, reversed(resized(run.unless_zero(b, word), len(result.items))))])


def _word(run: Names, vector: Part) -> list[int]:
    word = [*map(run.net, reversed(vector.items))]
    for net in word:
        run.doubt(net)
    return word


def _vector(like: Part, items: Sequence[Scalar]) -> Part:
    return Part(like.shape.bounded(Range(len(items) - 1, 0, False)), items)
