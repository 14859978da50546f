"""Machine code and its constant data, as read from an ELF file."""

import io
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.runtime.errors import InputError
from gatewright.runtime.processors import instruction_set_of

CODE_ADDRESS = 0x10000

_WRITABLE, _ALLOCATED = 1, 2
# Sections lie this far apart at least, so that an address just past one is in no other.
_GAP = 16


class Relocation(NamedTuple):
    """A place that the linker fills in from a symbol."""

    #: Its name in the processor's ABI, such as R_ARM_ABS32.
    kind: str
    #: The address of the symbol's section if that is code or constant data, and otherwise a unique name.
    section: int | str
    #: Where the symbol is in its section, plus an explicit addend. Bit 0 marks a Thumb function.
    offset: int
    is_function: bool


class Image(NamedTuple):
    #: The content of each read-only section, by its address.
    sections: Mapping[int, bytes]
    #: The address of each global function. Bit 0 marks Thumb code.
    symbols: Mapping[str, int]
    #: What the code is to run on. A directive or an object file can bring in instructions that it lacks.
    processor: str = ""
    #: The alignment of each section that is still to be linked. The address of such a section only names it.
    movable: Mapping[int, int] = {}
    relocations: Mapping[int, Relocation] = {}

    @property
    def size(self) -> int:
        return sum(map(len, self.sections.values()))

    def section_at(self, address: int) -> int | None:
        return next((at for at, content in self.sections.items() if at <= address < at + len(content)), None)

    def read(self, address: int, length: int) -> bytes:
        """Return ``length`` bytes from an address, or fewer if the section ends before that."""
        start = self.section_at(address)
        return b"" if start is None else self.sections[start][address - start : address - start + length]

    def entry(self, name: str) -> int:
        if name not in self.symbols:
            found = ", ".join(sorted(self.symbols)[:10]) or "none"
            raise InputError(f"there is no global function '{name}' (found: {found})")
        return self.symbols[name]


def read_image(content: bytes, source: Path, processor: str) -> Image:
    """Return the code and constants of an executable or an object file.

    Raises
    ------
    InputError
        If the file is damaged, is for another processor, or lacks a symbol that it uses.
    """
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        elf = ELFFile(io.BytesIO(content))
        if (elf["e_machine"], elf.elfclass, elf.little_endian) != (
            instruction_set_of(processor).ELF_MACHINE,
            32,
            True,
        ):
            raise InputError(f"is not little-endian 32-bit code for {processor}", source)
        constant = {
            number: section
            for number, section in enumerate(elf.iter_sections())
            if section["sh_type"] == "SHT_PROGBITS" and section["sh_size"]
            if section["sh_flags"] & (_ALLOCATED | _WRITABLE) == _ALLOCATED
        }
        if elf["e_type"] == "ET_REL":
            return _object_image(elf, constant, source, processor)
        spans = sorted((each["sh_addr"], each["sh_size"], each.name) for each in constant.values())
        for (start, size, name), (later, _, other) in pairwise(spans):
            if start + size > later:
                raise InputError(f"the sections {name} and {other} overlap; give the object file", source)
        sections = {section["sh_addr"]: section.data() for section in constant.values()}
        symbols = {each.name: each["st_value"] for each in _globals(elf) if each["st_shndx"] != "SHN_UNDEF"}
        return Image(sections, symbols, processor)
    except ELFError as error:
        raise InputError(f"is a damaged ELF file: {error}", source) from error


def _globals(elf: Any) -> Iterator[Any]:
    for table in elf.iter_sections("SHT_SYMTAB"):
        yield from (symbol for symbol in table.iter_symbols() if symbol["st_info"]["bind"] == "STB_GLOBAL")


def _object_image(elf: Any, constant: Mapping[int, Any], source: Path, processor: str) -> Image:
    starts, free = {}, CODE_ADDRESS
    for number, section in constant.items():
        starts[number] = free
        free += (section["sh_size"] // _GAP + 2) * _GAP
    return Image(
        {starts[number]: section.data() for number, section in constant.items()},
        {s.name: starts[s["st_shndx"]] + s["st_value"] for s in _globals(elf) if s["st_shndx"] in starts},
        processor,
        {starts[number]: max(1, section["sh_addralign"]) for number, section in constant.items()},
        dict(_relocations(elf, starts, source, processor)),
    )


def _relocations(
    elf: Any, starts: Mapping[int, int], source: Path, processor: str
) -> Iterator[tuple[int, Relocation]]:
    taken, tools = set(), instruction_set_of(processor)
    for table in (*elf.iter_sections("SHT_REL"), *elf.iter_sections("SHT_RELA")):
        if table["sh_info"] not in starts:
            continue
        symbols = elf.get_section(table["sh_link"])
        for entry in table.iter_relocations():
            kind, symbol = (
                tools.relocation_name(entry["r_info_type"], elf),
                symbols.get_symbol(entry["r_info_sym"]),
            )
            if kind in tools.IDLE_RELOCATIONS:
                continue
            if symbol["st_shndx"] == "SHN_UNDEF" and symbol["st_info"]["bind"] == "STB_GLOBAL":
                raise InputError(f"undefined symbol: {symbol.name}", source)
            if (
                place := starts[table["sh_info"]] + entry["r_offset"]
            ) in taken or table.is_RELA() != tools.EXPLICIT_ADDENDS:
                kind = "a compound relocation"
            taken.add(place)
            is_function = symbol["st_info"]["type"] == "STT_FUNC"
            # A later link may replace a weak symbol, so nothing is known of what stands there.
            home = None if symbol["st_info"]["bind"] == "STB_WEAK" else symbol["st_shndx"]
            elsewhere = f"{symbol.name} (number {entry['r_info_sym']})"
            section = starts[home] if home is not None and home in starts else elsewhere
            addend = entry["r_addend"] if table.is_RELA() else 0
            yield place, Relocation(kind, section, symbol["st_value"] + addend, is_function)
