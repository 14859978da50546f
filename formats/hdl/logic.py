"""Gates and arithmetic on bits that may be symbolic or x.

A bit is a net, and the nets 0 and 1 are the constants. A word is a list of bits, least significant first.
Only constants are folded: ``a ^ a`` stays a gate, because it is x if ``a`` is.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from typing import cast

from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.netlist import Netlist

Word = Sequence[int]

#: Each as ``<``: whether its operands are swapped, and whether it is negated.
ORDERINGS = {"<": (False, 0), ">": (True, 0), ">=": (False, 1), "<=": (True, 1)}
_CONSTANTS = frozenset((0, 1))


def constant(value: int, width: int) -> list[int]:
    return [value >> position & 1 for position in range(width)]


def value_of(word: Word, signed: bool = False) -> int | None:
    """The number that a word holds, or None if it is not constant."""
    if not _CONSTANTS.issuperset(word):
        return None
    value = int("0" + "".join(map(str, reversed(word))), 2)
    return value - (word[-1] << len(word)) if signed else value


def resized(word: Word, width: int, signed: bool = False) -> list[int]:
    return [*word[:width], *[word[-1] if signed else 0] * (width - len(word))]


def _tree(gate: Callable[[int, int], int], bits: Iterable[int], neutral: int) -> int:
    level = [bit for bit in bits if bit != neutral] or [neutral]
    while len(level) > 1:
        level = [*map(gate, level[::2], level[1::2]), *level[len(level) & ~1 :]]
    return level[0]


class Logic:
    def __init__(self, netlist: Netlist) -> None:
        netlist.drive(0, Op.ZERO, ())
        netlist.drive(1, Op.ONE, ())
        #: The selectors of the multiplexers that were left out because their two inputs were one wire.
        self.idle_selectors: set[int] = set()
        self.gate = cast("Callable[..., int]", netlist.gate)

    def not_(self, a: int) -> int:
        return a ^ 1 if a in _CONSTANTS else self.gate(Op.NOT, a)

    def and_(self, a: int, b: int) -> int:
        return 0 if a == 0 or b == 0 else b if a == 1 else a if b == 1 else self.gate(Op.AND, a, b)

    def or_(self, a: int, b: int) -> int:
        return 1 if a == 1 or b == 1 else b if a == 0 else a if b == 0 else self.gate(Op.OR, a, b)

    def xor(self, a: int, b: int) -> int:
        if a in _CONSTANTS:
            return self.not_(b) if a else b
        return self.xor(b, a) if b in _CONSTANTS else self.gate(Op.XOR, a, b)

    def xnor(self, a: int, b: int) -> int:
        return self.xor(a ^ 1, b) if a in _CONSTANTS else self.xor(a, self.not_(b))

    def mux(self, select: int, low: int, high: int) -> int:
        if low == high and low not in _CONSTANTS and select not in _CONSTANTS:
            self.idle_selectors.add(select)
        if low == high or select in _CONSTANTS:
            return high if select == 1 else low
        return self.or_(self.and_(select, high), self.and_(self.not_(select), low) if low else 0)

    def choose(self, select: int, low: Word, high: Word) -> list[int]:
        return [self.mux(select, a, b) for a, b in zip(low, high, strict=True)]

    def any(self, bits: Iterable[int]) -> int:
        return _tree(self.or_, bits, 0)

    def all(self, bits: Iterable[int]) -> int:
        return _tree(self.and_, bits, 1)

    def parity(self, bits: Iterable[int]) -> int:
        return _tree(self.xor, bits, 0)

    def equal(self, a: Word, b: Word) -> int:
        return self.all(map(self.xnor, a, b))

    def strict(self, result: Word, *operands: Word) -> list[int]:
        """The result, but all x if any bit of an operand is, as arithmetic has it."""
        spoilt = self.any(self.xor(bit, bit) for word in operands for bit in word)
        return [self.xor(bit, spoilt) for bit in result]

    def add(self, a: Word, b: Word, carry: int = 0) -> list[int]:
        """The sum, with its carry as one more bit."""
        total = []
        for left, right in zip(a, b, strict=True):
            half = self.xor(left, carry)
            total.append(self.xor(half, right))
            carry = self._majority(left, right, carry, half)
        return [*total, carry]

    def _majority(self, a: int, b: int, c: int, a_xor_c: int) -> int:
        """It takes one AND gate."""
        for fixed, *others in (a, b, c), (b, a, c), (c, a, b):
            if fixed in _CONSTANTS:
                return self.or_(*others) if fixed else self.and_(*others)
        return self.xor(c, self.and_(a_xor_c, self.xor(b, c)))

    def subtract(self, a: Word, b: Word) -> list[int]:
        """The difference, and one more bit that tells whether a >= b as unsigned numbers."""
        return self.add(a, [self.not_(bit) for bit in b], 1)

    def less(self, a: Word, b: Word, signed: bool) -> int:
        width = len(a) + 1
        return self.subtract(resized(a, width, signed), resized(b, width, signed))[-2]

    def negated_if(self, condition: int, a: Word) -> list[int]:
        return self.add([self.xor(bit, condition) for bit in a], [0] * len(a), condition)[:-1]

    def multiply(self, a: Word, b: Word) -> list[int]:
        total = [0] * len(a)
        for row, factor in enumerate(b):
            if factor:
                total[row:] = self.add(total[row:], [self.and_(bit, factor) for bit in a[: len(a) - row]])[
                    :-1
                ]
        return total

    def divide(self, a: Word, b: Word, signed: bool) -> tuple[list[int], list[int]]:
        """The quotient, rounded towards zero, and the remainder."""
        signs = (a[-1], b[-1]) if signed else (0, 0)
        a, b = self.negated_if(signs[0], a), self.negated_if(signs[1], b)
        quotient, rest = list[int](), [0] * len(a)
        for bit in reversed(a):
            *difference, fits = self.subtract([bit, *rest], [*b, 0])
            rest = self.choose(fits, [bit, *rest[:-1]], difference[:-1])
            quotient.insert(0, fits)
        return self.negated_if(self.xor(*signs), quotient), self.negated_if(signs[0], rest)

    def shift_right(self, a: Word, amount: Word, fill: int) -> list[int]:
        word, width = list(a), len(a)
        for level, select in enumerate(amount):
            if select:
                distance = min(1 << level, width)
                word = self.choose(select, word, word[distance:] + [fill] * distance)
        return word

    def shift_left(self, a: Word, amount: Word, fill: int) -> list[int]:
        return self.shift_right(a[::-1], amount, fill)[::-1]

    def count_ones(self, a: Word) -> list[int]:
        zero = [0] * len(a).bit_length()
        return reduce(lambda total, bit: self.add(total, zero, bit)[:-1], a, zero)

    def decoder(self, word: Word, signed: bool) -> Callable[[int], int]:
        """A function from a number to the bit that tells whether the word holds it."""

        @cache
        def matches(level: int, high_bits: int) -> int:
            if level == len(word):
                return 1
            above = matches(level + 1, high_bits >> 1)
            return above and self.and_(above, word[level] if high_bits & 1 else self.not_(word[level]))

        least = -(1 << len(word) - 1) if signed else 0
        return lambda number: matches(0, number) if 0 <= number - least < 1 << len(word) else 0
