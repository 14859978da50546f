"""What a function promises its compiler with ``restrict``, ``pure`` or ``const``.

An optimiser relies on these promises, so a call that breaks one has no defined result. The accesses during
such a call are watched.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from gatewright.formats.c.memory import CPointer, Storage, Value
from gatewright.runtime.errors import InputError


class Promises:
    def __init__(self) -> None:
        self._tags = count()
        #: For each block, the tags of the restrict pointers into it. For each tag and byte, the accesses:
        #: whether each went through that pointer, and whether it wrote.
        self._restricted: dict[Storage, dict[int, dict[int, set[tuple[bool, bool]]]]] = {}
        #: For each pure or const call, whether it may read, and the blocks that are its own.
        self._pure: list[tuple[bool, set[Storage]]] = []

    @contextmanager
    def call(
        self, arguments: Sequence[Value], restricted: Sequence[bool], effect: str
    ) -> Iterator[list[Value]]:
        """Give a call's arguments their tags. ``effect`` is ``read`` if it is pure, or ``none`` if const."""
        tagged, watched = list(arguments), []
        for place, (pointer, is_restricted) in enumerate(zip(arguments, restricted)):
            if is_restricted and isinstance(pointer, CPointer):
                watched.append((pointer.block, tag := next(self._tags)))
                self._restricted.setdefault(pointer.block, {})[tag] = {}
                tagged[place] = pointer._replace(tags=(*pointer.tags, tag))
        outer = self._pure
        self._pure = [*outer, (effect == "read", set())] if effect else outer
        yield tagged
        self._pure = outer
        for block, tag in watched:
            del self._restricted[block][tag]

    def note_local(self, block: Storage) -> None:
        for _, own in self._pure:
            own.add(block)

    def note_access(self, pointer: CPointer, size: int, writes: bool) -> None:
        block, offset, tags = pointer
        for may_read, own in self._pure:
            if block not in own and (writes or not (may_read or block.is_constant)):
                raise InputError(
                    f"undefined behaviour: a pure or const function uses {block.name} as it must not"
                )
        for tag, accesses in self._restricted.get(block, {}).items():
            for byte in range(offset, offset + size) if isinstance(offset, int) else range(block.size):
                (seen := accesses.setdefault(byte, set())).add((tag in tags, writes))
                if len({way for way, _ in seen}) == 2 and any(wrote for _, wrote in seen):
                    raise InputError(
                        "undefined behaviour: memory behind a restrict pointer is also used by another"
                    )
