"""Yosys's word-level cells as gates, with the meanings that its simlib.v gives them.

Yosys's own lowering keeps every constant bit of a 32-bit number as gates, gives x any value that suits it,
and builds a multiplier of a shape that no solver could compare with the simulated one.
"""

from collections.abc import Callable, Mapping
from functools import cached_property

from gatewright.formats.hdl.logic import ORDERINGS, Logic, Word, resized, value_of
from gatewright.runtime.errors import InputError

_ORDERINGS = {"$lt": ORDERINGS["<"], "$gt": ORDERINGS[">"], "$ge": ORDERINGS[">="], "$le": ORDERINGS["<="]}
_EQUALITIES = {"$eq": 0, "$eqx": 0, "$ne": 1, "$nex": 1}
_ARITHMETIC = ("$neg", "$add", "$sub", "$mul", "$div", "$mod")
_SHIFTS = ("$shl", "$sshl", "$shr", "$sshr", "$shift", "$shiftx", "$pow")
_SELECTORS = ("$mux", "$bwmux", "$pmux", "$bmux", "$demux")
WORD_CELLS = frozenset((*_ORDERINGS, *_EQUALITIES, *_ARITHMETIC, *_SHIFTS, *_SELECTORS))


class WordCell:
    """One cell. ``unknown`` makes the bit that stands for x."""

    def __init__(
        self, logic: Logic, pins: Mapping[str, Word], signed: set[str], width: int, unknown: Callable[[], int]
    ) -> None:
        self._logic, self._pins, self._signed, self._width, self._unknown = (
            logic,
            pins,
            signed,
            width,
            unknown,
        )

    @cached_property
    def _x(self) -> int:
        return self._unknown()

    def result(self, kind: str) -> Word:
        if kind in _SELECTORS:
            return self._selected(kind)
        return resized(self._shifted(kind) if kind in _SHIFTS else self._computed(kind), self._width)

    def _computed(self, kind: str) -> Word:
        logic, words = self._logic, [self._pins[pin] for pin in "AB" if pin in self._pins]
        signed = len(self._signed) == len(words)
        width = max(1, *map(len, words), self._width * (kind in _ARITHMETIC))
        if kind in ("$neg", "$add", "$sub", "$mul"):
            width = self._width
        a, b = (resized(word or [0], width, signed) for word in (words[0], words[-1]))
        if kind in _EQUALITIES:
            return [logic.xor(logic.equal(a, b), _EQUALITIES[kind])]
        if kind in _ORDERINGS:
            swapped, negated = _ORDERINGS[kind]
            return [logic.xor(logic.less(b, a, signed) if swapped else logic.less(a, b, signed), negated)]
        if kind in ("$div", "$mod"):
            return logic.choose(logic.any(b), [self._x] * width, logic.divide(a, b, signed)[kind == "$mod"])
        if kind == "$neg":
            return logic.negated_if(1, a)
        return {"$add": logic.add, "$sub": logic.subtract, "$mul": logic.multiply}[kind](a, b)

    def _shifted(self, kind: str) -> Word:
        logic, a, amount = self._logic, self._pins["A"], self._pins["B"]
        width, signed = max(len(a), self._width), "A" in self._signed
        if kind == "$pow":
            if value_of(a, signed) != 2 or ("B" in self._signed and amount[-1] != 0):
                raise InputError("a power is read only if its base is 2, or it is constant")
            return logic.shift_left(resized([1], width), amount, 0)
        fill = self._x if kind == "$shiftx" else 0
        a = [*a, *[fill] * (width - len(a))] if kind == "$shiftx" else resized(a, width, signed)
        if kind in ("$shl", "$sshl"):
            return logic.shift_left(a, amount, 0)
        if kind in ("$shr", "$sshr") or "B" not in self._signed or amount[-1] == 0:
            return logic.shift_right(a, amount, a[-1] if signed and kind == "$sshr" else fill)
        # A negative amount shifts to the left, by its complement and one more.
        left = logic.shift_left([fill, *a[:-1]], [logic.not_(bit) for bit in amount[:-1]], fill)
        return logic.choose(amount[-1], logic.shift_right(a, amount[:-1], fill), left)

    def _selected(self, kind: str) -> Word:
        logic, a, select, width = self._logic, self._pins["A"], self._pins["S"], self._width
        if kind in ("$mux", "$bwmux"):
            return list(map(logic.mux, list(select) * (width // len(select)), a, self._pins["B"]))
        if kind == "$demux":
            holds = logic.decoder(select, signed=False)
            return [logic.and_(holds(number), bit) for number in range(1 << len(select)) for bit in a]
        if kind == "$bmux":
            for bit in reversed(select):
                a = logic.choose(bit, a[: len(a) // 2], a[len(a) // 2 :])
            return a
        arms, some, several = self._pins["B"], logic.any(select), 0
        if self._x:
            earlier = 0
            for bit in select:
                several, earlier = logic.or_(several, logic.and_(earlier, bit)), logic.or_(earlier, bit)
        chosen = [logic.any(map(logic.and_, select, arms[place::width])) for place in range(width)]
        none, spoilt = logic.not_(some), logic.and_(several, self._x)
        return [
            logic.xor(logic.or_(bit, logic.and_(none, default)), spoilt) for bit, default in zip(chosen, a)
        ]
