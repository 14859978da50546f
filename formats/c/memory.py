"""The variables of a C function as it runs, byte by byte."""

from collections.abc import Callable
from typing import NamedTuple

from gatewright.formats.c.arithmetic import Arithmetic, Data, Number
from gatewright.runtime.errors import InputError

UNINITIALISED = "undefined behaviour: a value is used before it is set"


class CPointer(NamedTuple):
    block: "Storage"
    offset: Number = 0
    #: The restrict parameters from which it is derived.
    tags: tuple[int, ...] = ()


class Patchwork(NamedTuple):
    """A word of which some bytes are not set, as when a structure with padding is passed in registers."""

    pieces: "list[tuple[int, int, Value]]"


#: A string names a function, and the number of the file that named it.
#: A list is an aggregate, and None is not initialised.
Value = Number | CPointer | Patchwork | str | list["Value"] | None


class Storage:
    """One variable, or the array behind one parameter.

    Parameters
    ----------
    fill
        For a parameter: gives the first byte, the size and the value of the caller's word around a byte.
    """

    def __init__(
        self, name: str, size: int, fill: Callable[[int], tuple[int, int, Number]] | None = None
    ) -> None:
        self.name, self.size, self._fill = name, size, fill
        #: The value and the size of what was stored at each offset. No two overlap.
        self._cells: dict[int, tuple[Value, int]] = {}
        self.is_alive, self.is_constant, self.is_written = True, False, False
        #: Just past the highest byte that was touched.
        self.extent = 0

    def begin(self) -> None:
        self._cells, self.is_alive = {}, True

    def _check(self, offset: int, size: int) -> None:
        if not self.is_alive:
            raise InputError("undefined behaviour: a variable is used after the end of its block")
        if not 0 <= offset <= self.size - size:
            raise InputError(f"undefined behaviour: byte {offset} is outside {self.name}")
        self.extent = max(self.extent, offset + size)

    def load(self, offset: int, size: int, words: Arithmetic) -> Value:
        value, stored = self._cells.get(offset, (None, 0))
        if stored == size and self.is_alive:
            return value
        total: Number = 0
        for start, length, piece in (pieces := self.pieces(offset, size, words)):
            if length == size:
                return piece
            if not isinstance(piece, Number):
                return Patchwork(pieces) if any(each[2] is not None for each in pieces) else None
            total = words.or_(total, words.shift(piece, 8 * start, 8 * size))
        return total

    def pieces(self, offset: int, size: int, words: Arithmetic) -> list[tuple[int, int, Value]]:
        """The start, the size and the value of each run of bytes that was stored together."""
        self._check(offset, size)
        found, at = [], offset
        while at < offset + size:
            if (start := self._cell_around(at)) is None and self._fill is not None:
                self._take_from_caller(*self._fill(at), words)
                start = self._cell_around(at)
            value, stored = (None, 1) if start is None else self._cells[start]
            skipped = 0 if start is None else at - start
            length = min(stored - skipped, offset + size - at)
            found.append(
                (at - offset, length, value if length == stored else _part(value, skipped, length, words))
            )
            at += length
        return found

    def _cell_around(self, at: int) -> int | None:
        cells = self._cells
        return next((s for s in range(at, at - 8, -1) if s in cells and s + cells[s][1] > at), None)

    def _take_from_caller(self, start: int, size: int, word: Number, words: Arithmetic) -> None:
        missing = [at for at in range(start, start + size) if self._cell_around(at) is None]
        if len(missing) == size:
            self._cells[start] = word, size
        else:
            self._cells |= {at: (_part(word, at - start, 1, words), 1) for at in missing}

    def store(self, offset: int, size: int, value: Value, words: Arithmetic) -> None:
        if self.is_constant:
            raise InputError(
                f"{self.name} is written to, but a variable outside the function must stay constant"
            )
        if isinstance(value, Patchwork):
            for start, length, piece in value.pieces:
                self.store(offset + start, length, piece, words)
            return
        self._check(offset, size)
        self.is_written, cells, end = True, self._cells, offset + size
        if cells.get(offset, (None, 0))[1] != size:
            for start in [s for s in range(offset - 7, end) if s in cells and s + cells[s][1] > offset]:
                old, stored = cells.pop(start)
                if start < offset:
                    cells[start] = _part(old, 0, offset - start, words), offset - start
                if start + stored > end:
                    cells[end] = _part(old, end - start, start + stored - end, words), start + stored - end
        cells[offset] = value, size

    def forget_caller(self) -> None:
        """From here on, what was never written counts as not initialised."""
        self._fill = None


def _part(value: Value, start: int, size: int, words: Arithmetic) -> Value:
    return words.shift(value, -8 * start, 8 * size) if isinstance(value, int | Data) else None
