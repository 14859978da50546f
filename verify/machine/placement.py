"""The addresses of code and constant data, so that a proof holds wherever a linker puts each section."""

from typing import NamedTuple, TypeGuard

from gatewright.runtime.errors import UndecidedError
from gatewright.runtime.image import Image, Relocation

_SHORT_BRANCHES = {"R_ARM_THM_JUMP8", "R_ARM_THM_JUMP11"}
_BRANCHES = _SHORT_BRANCHES | {
    f"R_ARM_{kind}" for kind in ("PC24", "CALL", "JUMP24", "THM_CALL", "THM_JUMP24", "THM_JUMP19")
}
_HALVES = {
    "movw": ("R_ARM_MOVW_ABS_NC", "R_ARM_THM_MOVW_ABS_NC"),
    "movt": ("R_ARM_MOVT_ABS", "R_ARM_THM_MOVT_ABS"),
}
_LOW_HALF = "the low half of "
_SYMBOL = "the symbol "
_SIGN, _HALF_SIGN = 1 << 31, 1 << 15


class Pointer(NamedTuple):
    """A public word that the caller or the linker chose, plus an offset. A proof holds for every choice."""

    region: str
    offset: int = 0


#: A number in an executable, and a pointer into its section in an object file.
Address = int | Pointer


def _region(section: int | str) -> str:
    return f"{_SYMBOL}{section}" if isinstance(section, str) else f"the section at {section:#x}"


class Placement:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._starts = {_region(start): start for start in image.movable}
        #: The bytes in each region.
        self.sizes = {region: len(image.sections[start]) for region, start in self._starts.items()}

    def is_static(self, word: object) -> TypeGuard[Address]:
        """Whether it is an address that is the same in every call."""
        return isinstance(word, int) or (
            isinstance(word, Pointer) and (word.region in self._starts or word.region.startswith(_SYMBOL))
        )

    def relative(self, address: int, place: int) -> Address:
        """An address that the instruction at ``place`` computes from its own."""
        start = self._image.section_at(place)
        if start is None or start not in self._image.movable:
            return address
        return Pointer(_region(start), address - start)

    def is_aligned(self, place: int, size: int) -> bool:
        """Whether the section around a place always starts at a multiple of ``size``."""
        return self._image.movable.get(self._image.section_at(place) or 0, size) >= size

    def place_of(self, address: Address) -> int | None:
        """Where the image has the byte at an address, if it has that byte however it is linked."""
        if isinstance(address, int):
            return None if self._image.movable else address
        if 0 <= address.offset < self.sizes.get(address.region, 0):
            return self._starts[address.region] + address.offset
        return None

    def constant(self, address: Address, size: int) -> Address:
        """Raises `UndecidedError` with the rest of a sentence that starts with the instruction."""
        place = self.place_of(address)
        if place is None or len(content := self._image.read(place, size)) < size or place % size:
            raise UndecidedError("reads at an address that is not that of aligned constant data")
        if not self.is_aligned(place, size):
            raise UndecidedError(f"reads from a section that needs .balign {size}")
        number = int.from_bytes(content, "little")
        match self._relocations(place, size):
            case []:
                return number
            case [(0, relocation)] if size == 4 and relocation.kind == "R_ARM_ABS32":
                return _symbol(relocation, (number ^ _SIGN) - _SIGN)
        raise UndecidedError("reads something that the linker decides")

    def relocation(self, place: int, size: int, name: str) -> Relocation | None:
        """That of an instruction. Raises `UndecidedError` if it does not suit the instruction's name."""
        match self._relocations(place, size):
            case []:
                return None
            case [(0, found)] if size == _width(found) and found.kind in (
                _BRANCHES if name in ("b", "bl") else _HALVES.get(name, ())
            ):
                return found
        raise UndecidedError(
            f"the instruction at {place:#x} has a relocation that is not known to the lifter"
        )

    def _relocations(self, place: int, size: int) -> list[tuple[int, Relocation]]:
        """Those that may change any of some bytes, each with its distance from them."""
        known = self._image.relocations
        near = ((shift, known[place + shift]) for shift in range(-3, size) if place + shift in known)
        return [(shift, relocation) for shift, relocation in near if shift + _width(relocation) > 0]


def _width(relocation: Relocation) -> int:
    return 2 if relocation.kind in _SHORT_BRANCHES else 4


def _symbol(relocation: Relocation, addend: int) -> Pointer:
    thumb = relocation.is_function and relocation.offset & 1
    return Pointer(_region(relocation.section), relocation.offset - thumb + addend | thumb)


def branch_target(relocation: Relocation, addend: int, thumb: int) -> Pointer:
    """A branch to a function changes to that function's instruction set."""
    region, offset = _symbol(relocation, addend)
    return Pointer(region, offset if relocation.is_function else offset | thumb)


def low_half(relocation: Relocation, immediate: int) -> Pointer:
    """What MOVW loads. The offset is part of the region's name, since a sum may carry out of the half."""
    region, offset = _symbol(relocation, (immediate ^ _HALF_SIGN) - _HALF_SIGN)
    return Pointer(f"{_LOW_HALF}{region} plus {offset}")


def with_high_half(low: object, relocation: Relocation, immediate: int) -> Pointer | None:
    """What MOVT leaves, if its register has the low half of the same address."""
    if low != low_half(relocation, immediate):
        return None
    return _symbol(relocation, (immediate ^ _HALF_SIGN) - _HALF_SIGN)
