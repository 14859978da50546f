"""The values that one run of a block has written so far, on all of its paths at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

#: The most rounds of one loop, and the most of them that may depend on the inputs.
MAX_ROUNDS, MAX_UNCERTAIN_ROUNDS = 1 << 20, 256

_Result = TypeVar("_Result")
_Value = TypeVar("_Value")

#: The cells that one path has written, with their values.
Writes = dict[int, _Value]


class Memory(Generic[_Value]):
    """Where a cell is read before it is written, a stand-in is made.

    That is driven when the run is over and it is known what the block writes.
    """

    def __init__(
        self,
        fresh: Callable[[int], range],
        stand_in: Callable[[int], _Value],
        mux: Callable[[int, _Value, _Value], _Value],
    ) -> None:
        self._fresh, self._stand_in, self._mux = fresh, stand_in, mux
        self.values: Writes[_Value] = {}
        self.stand_ins: Writes[_Value] = {}
        self.locals: set[int] = set()
        #: For each open path, the values that its writes have replaced.
        self._journals: list[dict[int, _Value | None]] = []

    def read(self, cell: int) -> _Value:
        if (value := self.values.get(cell)) is None and (value := self.stand_ins.get(cell)) is None:
            value = self.stand_ins[cell] = self._stand_in(cell)
        return value

    def write(self, cell: int, value: _Value) -> None:
        if self._journals:
            self._journals[-1].setdefault(cell, self.values.get(cell))
        self.values[cell] = value

    def allocate(self, word: Sequence[_Value]) -> range:
        cells = self._fresh(len(word))
        self.values.update(zip(cells, word))
        self.locals.update(cells)
        return cells

    def release(self, cells: Sequence[int]) -> None:
        """Forget local cells, so that no gates are spent on merging them."""
        for cell in cells:
            del self.values[cell]
            if self._journals:
                self._journals[-1].pop(cell, None)

    def try_path(self, action: Callable[[], _Result]) -> tuple[_Result, Writes[_Value]]:
        """The result of an action, and what it writes. Memory is left as it was."""
        self._journals.append({})
        try:
            result = action()
        finally:
            writes = self._undo()
        return result, writes

    def merge(self, paths: Sequence[tuple[int, Writes[_Value]]]) -> None:
        """Keep the writes of the first path whose condition holds."""
        mux = self._mux
        for cell in dict.fromkeys(cell for _, writes in paths for cell in writes):
            value = None
            for condition, writes in reversed(paths):
                own = writes[cell] if cell in writes else self.read(cell)
                value = (
                    own
                    if condition == 1
                    else mux(condition, self.read(cell) if value is None else value, own)
                )
            self.write(cell, own if value is None else value)

    @contextmanager
    def narrowing(self) -> Iterator[Callable[[int], bool]]:
        """Gives a function after whose call the writes count only if its argument holds.

        It tells whether that can be.
        """
        conditions: list[int] = []

        def only_if(condition: int) -> bool:
            if condition not in (0, 1):
                conditions.append(condition)
                self._journals.append({})
            return condition != 0

        try:
            yield only_if
        finally:
            for condition in reversed(conditions):
                self.merge([(condition, self._undo())])

    def _undo(self) -> Writes[_Value]:
        journal = self._journals.pop()
        writes = {cell: self.values[cell] for cell in journal}
        for cell, old in journal.items():
            if old is None:
                del self.values[cell]
            else:
                self.values[cell] = old
        return writes
