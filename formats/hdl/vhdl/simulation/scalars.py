"""Choices, comparisons and arithmetic on scalars that may be symbolic."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from gatewright.formats.hdl.logic import Word, constant, resized, value_of
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.values import (
    LETTERS,
    HaltError,
    Level,
    Number,
    Part,
    Scalar,
    ScalarShape,
    UnsupportedError,
    width_of,
)
from gatewright.formats.hdl.vhdl.tree import Node

#: In a choice, this stands for an x of any type.
UNKNOWN = "X"
STOPS = "wire {} can be x: a simulator stops because "


def _quotient(a: Any, b: Any) -> Any:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _power(a: Any, b: Any) -> Any:
    if isinstance(a, int) and (b < 0 or (abs(a) > 1 and b > 64)):
        raise HaltError("a power is no integer of its type")
    return a**b


_ON_CONSTANTS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "mod": operator.mod,
    "rem": lambda a, b: a - b * _quotient(a, b),
    "**": _power,
}


class NotConstantError(UnsupportedError):
    """The statement has to be run once for each value of this number."""

    def __init__(self, number: Number) -> None:
        super().__init__("a bound depends on a signal with too many values")
        self.number = number.origin or number


def truth(net: int) -> Scalar:
    """A boolean or a bit."""
    return int(net) if net in (0, 1) else Number((net,), 0, 1)


def number_from(word: Word, low: int, high: int, valid: int = 1, origin: Number | None = None) -> Any:
    word = word[: width_of(low, high) or 1]
    value = value_of(word, low < 0)
    return Number(tuple(word), low, high, valid, origin) if value is None else value


def _as_number(value: Any) -> Number:
    if isinstance(value, Number):
        return value
    if isinstance(value, float):
        raise UnsupportedError("a real number depends on a signal")
    return Number(tuple(constant(value, width_of(value, value) or 1)), value, value)


def word_of(value: Scalar, width: int) -> list[int]:
    number = _as_number(value)
    return resized(number.word, width, number.low < 0)


class Scalars:
    """``node`` is the user's statement that is being run, to which each x is traced."""

    def __init__(self, signals: Signals, node: Node) -> None:
        self.signals, self.logic, self.node = signals, signals.logic, node
        #: The conditions under which the run has come to where it is.
        self.path: list[int] = []
        #: The constants that stand for some numbers while a statement is run for each of their values.
        self.pinned: dict[tuple[int, ...], int] = {}
        #: Within a standard package, the nets that it has tested for values other than '0' and '1'.
        self.tested: dict[int, None] | None = None

    def unknown(self, cause: str = "wire {} can be x") -> int:
        return self.signals.unknown(cause, self.node)

    def net(self, value: Any) -> int:
        """The net of a std_ulogic, a bit or a boolean."""
        return value.word[0] if type(value) is Number else self.unknown() if type(value) is str else value

    def doubt(self, net: int) -> int:
        """A net that is 0, or x if this one is. A standard function's whole result is spoilt instead."""
        if self.tested is None or net in (0, 1):
            return self.logic.xor(net, net)
        self.tested[net] = None
        return 0

    def spoilt(self, value: Any, flag: int) -> Any:
        """The value, or x if the flag is x. The flag is never 1."""
        if not flag or isinstance(value, str):
            return value
        if isinstance(value, Part):
            return Part(value.shape, [self.spoilt(item, flag) for item in value.items])
        if isinstance(value, Level):
            return Level(self.logic.xor(value, flag))
        number = _as_number(value)
        return number._replace(word=tuple(self.logic.xor(bit, flag) for bit in number.word), origin=None)

    def position(self, value: Any) -> Any:
        if type(value) is Level:
            return number_from((value, 1), 2, 3)
        return LETTERS.index(value) if type(value) is str else value

    def fixed(self, value: Any) -> Any:
        """The position of a scalar that has to be constant."""
        if type(value := self.position(value)) is Number:
            if value.word not in self.pinned:
                raise NotConstantError(value)
            return self.pinned[value.word]
        return value

    def bits(self, value: Scalar, shape: ScalarShape) -> Word:
        return [self.net(value)] if shape.is_level else word_of(value, shape.width)

    def decoded(self, word: Word, shape: ScalarShape) -> Scalar:
        """The value on some nets, which may hold any code."""
        if shape.is_level or not word:
            return Level(word[0]) if word else 0
        low = -(shape.range.low < 0) << len(word) - 1
        number = Number(tuple(word), low, low + (1 << len(word)) - 1)
        return number._replace(valid=self.within(number, shape.range.low, shape.range.high))

    def mux(self, select: int, low: Any, high: Any, cause: str = "wire {} can be x") -> Any:
        if low == high or select in (0, 1):
            return high if select == 1 else low
        mux, kinds = self.logic.mux, {type(low), type(high)}
        if kinds <= {Level, str}:
            return Level(mux(select, *(self.unknown(cause) if type(v) is str else v for v in (low, high))))
        numbers = [_as_number(each) for each in (low, high) if type(each) is not str]
        least, most = min(each.low for each in numbers), max(each.high for each in numbers)
        if str in kinds:
            least, most = min(least, 0), max(most, 1)
        width = width_of(least, most) or 1
        words = [[self.unknown(cause)] * width if type(v) is str else word_of(v, width) for v in (low, high)]
        valid = mux(select, numbers[0].valid, numbers[-1].valid)
        return number_from(self.logic.choose(select, *words), least, most, valid)

    def choose(
        self, select: int, low: Sequence[Scalar], high: Sequence[Scalar], cause: str = "wire {} can be x"
    ) -> Sequence[Scalar]:
        return low if low is high else [self.mux(select, a, b, cause) for a, b in zip(low, high, strict=True)]

    def equal(self, a: Any, b: Any) -> int:
        kinds = type(a), type(b)
        if kinds == (Level, Level):
            return self.logic.xnor(a, b)
        if Level in kinds:
            return self.doubt(a if kinds[0] is Level else b)
        if Number not in kinds:
            return int(a == b)
        a, b = _as_number(a), _as_number(b)
        if a.high < b.low or b.high < a.low:
            return 0
        width = width_of(min(a.low, b.low), max(a.high, b.high)) or 1
        return self.logic.equal(word_of(a, width), word_of(b, width))

    def less(self, a: Any, b: Any) -> int:
        logic, kinds = self.logic, (type(a), type(b))
        if Level in kinds or str in kinds:
            doubts = [self.doubt(each) for each in (a, b) if type(each) is Level]
            return logic.xor(self.less(self.position(a), self.position(b)), logic.any(doubts))
        if Number not in kinds:
            return int(a < b)
        a, b = _as_number(a), _as_number(b)
        if a.high < b.low or b.high <= a.low:
            return int(a.high < b.low)
        least = min(a.low, b.low)
        width = width_of(least, max(a.high, b.high))
        return logic.less(word_of(a, width), word_of(b, width), least < 0)

    def within(self, value: Scalar, low: int, high: int) -> int:
        return self.logic.not_(self.logic.or_(self.less(value, low), self.less(high, value)))

    def fitted(self, value: Any, shape: ScalarShape) -> Any:
        """A value in a subtype. If it overflows, it is x, or keeps the bits that hardware has for it."""
        low, high = shape.range.low, shape.range.high
        if type(value) is not Number:
            if type(value) is not Level and not low <= self.position(value) <= high:
                raise HaltError("a value is outside its subtype")
            return value
        if low <= value.low and value.high <= high:
            return value._replace(origin=None) if value.origin else value
        overflow = self.logic.and_(value.valid, self.logic.not_(self.within(value, low, high)))
        width = shape.width
        least = -(low < 0) << max(width - 1, 0)
        if value.low < least or value.high >= least + (1 << width):
            word = word_of(value, width) or [0]
            value = number_from(word, least, least + (1 << width) - 1, value.valid)
        unknown = self.unknown(STOPS + "a value overflows its range")
        self.signals.overflows.append((self.logic.all([*self.path, overflow]), unknown))
        return self.spoilt(value, self.logic.and_(overflow, unknown))

    def arithmetic(self, sign: str, a: Any, b: Any) -> Any:
        """The exact result, however many bits it needs."""
        a, b = (self.pinned.get(each.word, each) if type(each) is Number else each for each in (a, b))
        if sign in ("/", "mod", "rem") and b == 0:
            raise HaltError("a divisor is zero")
        if type(a) is not Number and type(b) is not Number:
            return _ON_CONSTANTS[sign](a, b)
        first = a if type(a) is Number else b
        if sign == "**":
            return self._power(a, b)
        a, b = _as_number(a), _as_number(b)
        word, low, high = self._divided(sign, a, b) if sign in ("/", "mod", "rem") else self._ring(sign, a, b)
        return number_from(word, low, high, self.logic.and_(a.valid, b.valid), first.origin or first)

    def _power(self, base: Any, exponent: Any) -> Any:
        result = 1
        for _ in range(min(count := self.fixed(exponent), 64)):
            result = self.arithmetic("*", result, base)
        if not 0 <= count <= 64:
            raise HaltError("a power is no integer of its type")
        return result

    def _ring(self, sign: str, a: Number, b: Number) -> tuple[Word, int, int]:
        corners = [_ON_CONSTANTS[sign](x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        width = width_of(min(corners), max(corners)) or 1
        left, right = word_of(a, width), word_of(b, width)
        if sign == "+" and left == right:
            word = [0, *left]
        else:
            word = {"+": self.logic.add, "-": self.logic.subtract, "*": self.logic.multiply}[sign](
                left, right
            )
        return word, min(corners), max(corners)

    def _divided(self, sign: str, a: Number, b: Number) -> tuple[Word, int, int]:
        logic, is_signed = self.logic, min(a.low, b.low) < 0
        if b.low == b.high > 0 and b.low.bit_count() == 1 and (a.low >= 0 or sign != "rem"):
            shift = b.low.bit_length() - 1
            if sign == "/":
                word: Word = word_of(a, len(a.word) + shift + 1)
                # A negative number is rounded up.
                rounding = logic.and_(word[-1], logic.any(word[:shift]))
                word = logic.add(word[shift:], [0] * (len(word) - shift), rounding)
                return word, _quotient(a.low, b.low), _quotient(a.high, b.low)
            return [*word_of(a, shift), 0], 0, b.low - 1 if a.low < 0 else min(a.high, b.low - 1)
        most_a, most_b = max(a.high, -a.low), max(b.high, -b.low)
        width = width_of(-is_signed, max(most_a, most_b)) or 1
        divisor = word_of(b, width)
        quotient, rest = logic.divide(word_of(a, width), divisor, is_signed)
        if sign == "/":
            most = most_a // (b.low if b.low > 0 else 1)
            word, low, high = quotient, -most * is_signed, most
        elif sign == "rem" or not is_signed:
            most = min(most_a, max(most_b - 1, 0))
            word, low, high = rest, -most * (a.low < 0), most
        else:
            differs = logic.and_(logic.any(rest), logic.xor(word_of(a, width)[-1], divisor[-1]))
            word = logic.add(rest, [logic.and_(bit, differs) for bit in divisor])[:-1]
            low, high = min(b.low + 1, 0), max(b.high - 1, 0)
        return self.unless_zero(divisor, word), low, high

    def unless_zero(self, divisor: Word, word: Word) -> Word:
        unknown = self.unknown(STOPS + "a divisor is zero")
        return self.logic.choose(self.logic.any(divisor), [unknown] * len(word), word)
