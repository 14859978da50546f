"""Naming some of a circuit's port bits, and ordering them."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import groupby

from gatewright.runtime.errors import InputError, one_of

BIT_ORDERS = ("lsb", "msb", "msb-each")

_BIT = re.compile(r"(.+)\[(0|-?[1-9][0-9]{0,8})\]", re.DOTALL)
_SLICE = re.compile(r"(.+?)\s*\[\s*(-?\d{1,9})\s*(?::\s*(-?\d{1,9})\s*)?\]", re.DOTALL)
_STREAM = re.compile(r"\{\s*+<<\s*+([1-9]\d{0,8})?\s*+\{([^{},]++)\}\s*+\}")
_FLAT_STREAM = re.compile(r"<<([1-9]\d{0,8})? (.+)", re.DOTALL)


def split_bit(name: str) -> tuple[str, int | None]:
    """Return the vector and the index in a name such as ``x[3]``; any other name comes back with None."""
    match = _BIT.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, None)


def family_of(name: str) -> str:
    """Return the vector of ``x[3]``, and also of ``x3``."""
    vector, index = split_bit(name)
    return name.rstrip("0123456789") if index is None else vector


def families(names: Sequence[str]) -> list[list[int]]:
    """Return the positions of the ports, in runs that belong to one vector."""
    return [
        list(run) for _, run in groupby(range(len(names)), key=lambda position: family_of(names[position]))
    ]


def _by_significance(names: Sequence[str], positions: list[int]) -> list[int]:
    """Bits that are listed in neither direction, as ``x[1] x[10] x[2]`` are, go by their numbers."""
    if len(positions) < 3:
        return positions
    numbers = [re.search(r"(-?\d{1,9})\]?$", names[position]) for position in positions]
    ranked = sorted((int(number[1]), position) for number, position in zip(numbers, positions) if number)
    rising = [position for _, position in ranked]
    return rising if len(rising) == len(positions) and rising[::-1] != positions else positions


def check_bit_order(word: str) -> str:
    return one_of("the bit order", word, BIT_ORDERS)


def in_bit_order(names: Sequence[str], order: str) -> list[int]:
    """Return the positions of the ports, least significant first."""
    if order == "msb-each":
        return [position for family in families(names) for position in reversed(family)]
    positions = range(len(names))
    return list(reversed(positions) if order == "msb" else positions)


def refuse_elements(selection: str, arrays: Collection[str]) -> None:
    """An index on an array would pick a bit of the flattened port, and not the element that is meant."""
    for name in re.findall(r"([^\s\[\]{},<]+)\s*\[", selection):
        if name in arrays:
            raise InputError(f"the port {name} is an array, and can only be given whole, with no index")


class Ports:
    """The inputs or the outputs of a circuit. For ``arrays``, see `Design`."""

    def __init__(self, names: Sequence[str], arrays: Collection[str] = ()) -> None:
        self.names, self._arrays = names, arrays
        self._positions = {name: position for position, name in enumerate(names)}
        #: The positions of each vector's bits, least significant first. A scalar is a vector of its own.
        self.vectors: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self.vectors.setdefault(split_bit(name)[0], []).append(position)
        self.vectors |= {vector: _by_significance(names, bits) for vector, bits in self.vectors.items()}

    def find(self, selection: str) -> list[int] | None:
        """Return the bits of ``a``, ``a[3]``, ``a[7:4]`` or ``{a, b[0]}``, as in Verilog, lowest first.

        ``{<<8{a}}`` is ``a`` with its bytes reversed, and may be a part of a concatenation.
        """
        refuse_elements(selection, self._arrays)
        if selection in self._positions:
            return [self._positions[selection]]
        flat = _STREAM.sub(r"<<\1 \2", selection).strip().strip("{}")
        parts = [self._streamed(part.strip()) for part in flat.split(",")]
        return [position for part in reversed(parts) for position in part] if all(parts) else None

    def select(self, selection: str, what: str) -> list[int]:
        if (positions := self.find(selection)) is None:
            similar = get_close_matches(selection, self.vectors, 3) or list(self.vectors)[:8]
            raise InputError(f"'{selection}' is not among the {what} (there are {', '.join(similar)})")
        return positions

    def _streamed(self, text: str) -> list[int]:
        if not (match := _FLAT_STREAM.fullmatch(text)):
            return self._part(text)
        bits, size = self._part(match[2].strip()), int(match[1] or 1)
        return [bit for low in reversed(range(0, len(bits), size)) for bit in bits[low : low + size]]

    def _part(self, text: str) -> list[int]:
        if text in self.vectors:
            return self.vectors[text]
        if not (match := _SLICE.fullmatch(text)):
            family = [position for position, name in enumerate(self.names) if family_of(name) == text]
            return _by_significance(self.names, family)
        high, low = int(match[2]), int(match[3] or match[2])
        indices = range(low, high + 1) if low <= high else range(low, high - 1, -1)
        for pattern in ("{}[{}]", "{}{}") if len(indices) <= len(self.names) else ():
            bits = [pattern.format(match[1], index) for index in indices]
            if all(bit in self._positions for bit in bits):
                return [self._positions[bit] for bit in bits]
        return []

    def values(self, bits: Sequence[int]) -> dict[str, int]:
        """Return the value of each vector, from the value of each bit."""
        return {
            vector: sum(bits[position] << weight for weight, position in enumerate(positions))
            for vector, positions in self.vectors.items()
        }

    def describe(self, positions: Sequence[int]) -> str:
        vectors = list(dict.fromkeys(split_bit(self.names[position])[0] for position in positions))
        return ", ".join(vectors[:8]) + (", ..." if len(vectors) > 8 else "")


def spelling_of(name: str) -> str:
    """What the ways to write one port have in common, such as ``x3`` for ``X[3]`` and ``x_3_``."""
    return re.sub(r"[\W_]+", "", name).lower()


def crossed_ports(names: Sequence[str], partners: Sequence[str]) -> tuple[str, str] | None:
    """Two ports that meet by position, though the names give the first another partner.

    >>> crossed_ports(["b1", "a1"], ["A[0]", "B[0]"])
    ('b1', 'A[0]')
    >>> crossed_ports(["x1", "x2"], ["x[0]", "x[1]"])
    """
    # Two ports of one design may have the same spelling, as a and A do.
    for spell in str, spelling_of:
        ours, theirs = [*map(spell, names)], [*map(spell, partners)]
        own, known, left_over = set(ours), set(theirs), set(ours[len(theirs) :])
        shared = {*map(family_of, ours)} & {*map(family_of, theirs)}
        # One file may count from 1 where the other counts from 0.
        shifts: dict[str, int] = {}
        for name, partner, one, other in zip(names, partners, ours, theirs):
            if (family := family_of(one)) == family_of(other) and family in (one, other):
                is_crossed = one != other and one in known and other in own
            elif family == family_of(other):
                shift = _last_number(one) - _last_number(other)
                is_uneven = shifts.setdefault(family, shift) != shift
                is_crossed = is_uneven and one != other and (one in known or other in own)
            else:
                is_crossed = one in known or other in left_over or {family, family_of(other)} <= shared
            if is_crossed:
                return name, partner
    return None


def crossed_vectors(names: Sequence[str], partners: Sequence[str]) -> tuple[str, str] | None:
    """As `crossed_ports`, where one list is in another bit order, so that only whole ports are to keep apart.

    >>> crossed_vectors(["b[1]", "b[0]", "a"], ["a[0]", "a[1]", "b"])
    ('b', 'a')
    """
    ours, theirs = [*map(family_of, names)], [*map(family_of, partners)]
    # Ports such as a, b, c and d are the bits of one word.
    is_one_word = all(len(set(side)) == len(side) for side in (ours, theirs)) and ours == theirs[::-1]
    return None if is_one_word else crossed_ports(ours, theirs)


def renamed_port(names: Sequence[str], partners: Sequence[str]) -> list[tuple[str, str]]:
    """The first two ports that meet by position and have different names, if there are any."""
    return [pair for pair in zip(names, partners) if len({*map(spelling_of, pair)}) > 1][:1]


def _last_number(name: str) -> int:
    return int(re.findall(r"\d{1,18}", name)[-1])
