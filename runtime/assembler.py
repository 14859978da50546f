"""Assembling, compiling and linking for ARM, and reading the result. No other module drives these tools."""

import io
import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError
from gatewright.runtime.extras import require_extra
from gatewright.runtime.files import MEGABYTE, read_bytes
from gatewright.runtime.tools import run_tool

#: The compiler's options for each processor.
PROCESSORS = {
    "arm7": ("--target=armv4t-none-eabi", "-mcpu=arm7tdmi"),
    "cortex-m0": ("--target=thumbv6m-none-eabi", "-mcpu=cortex-m0"),
    "cortex-m4": ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-mfloat-abi=soft"),
}
CODE_ADDRESS = 0x10000
MAX_FILE_BYTES = 64 * MEGABYTE

_TIMEOUT_SECONDS = 300
_ELF_MAGIC = b"\x7fELF"
_WRITABLE, _ALLOCATED = 1, 2
_ERROR = re.compile(r"^(?:(.*?):(\d+):\d+: |.*?)error: (.*)", re.MULTILINE)


class Image(NamedTuple):
    """Linked code."""

    #: The content of each read-only section, by its address.
    sections: Mapping[int, bytes]
    #: The address of each global function. Bit 0 marks Thumb code.
    symbols: Mapping[str, int]
    #: What the code is to run on. A directive or an object file can bring in instructions that it lacks.
    processor: str = ""

    @property
    def size(self) -> int:
        return sum(map(len, self.sections.values()))

    def read(self, address: int, length: int) -> bytes:
        """At most ``length`` bytes, up to the end of the section."""
        for base, content in self.sections.items():
            if base <= address < base + len(content):
                return content[address - base : address - base + length]
        return b""

    def entry(self, name: str) -> int:
        if name not in self.symbols:
            found = ", ".join(sorted(self.symbols)[:10]) or "none"
            raise InputError(f"there is no global function '{name}' (found: {found})")
        return self.symbols[name]


def require_tools() -> None:
    require_extra("arm", "ARM code")


def build(files: Sequence[Path], processor: str, budget: Budget | None = None) -> Image:
    """Link assembly files, C files and ELF objects. A linked ELF file, given alone, is read as it is."""
    require_tools()
    budget = start(budget)
    if processor not in PROCESSORS:
        raise InputError(f"the target must be one of {', '.join(PROCESSORS)}, not '{processor}'")
    with TemporaryDirectory() as folder:
        objects = []
        for number, file in enumerate(files):
            content, draft = read_bytes(file, MAX_FILE_BYTES), Path(folder, f"{number}.o")
            if not content.startswith(_ELF_MAGIC):
                _translate(file, draft, processor, budget)
            elif len(files) == 1 and content[16:17] == b"\2":
                return _read_image(content, file, processor)
            else:
                draft.write_bytes(content)
            objects.append(str(draft))
        linked = Path(folder, "linked.elf")
        layout = ["--image-base=0", f"-Ttext={CODE_ADDRESS:#x}", "--entry=0"]
        _run(["ld.lld", *layout, *objects, "-o", str(linked)], files[0], budget)
        return _read_image(linked.read_bytes(), files[0], processor)


def build_text(assembly: str, processor: str) -> Image:
    with TemporaryDirectory() as folder:
        (source := Path(folder, "code.S")).write_text(assembly)
        return build([source], processor)


def _translate(source: Path, output: Path, processor: str, budget: Budget) -> None:
    language = ["-O2", "-ffreestanding"] if source.suffix == ".c" else ["-x", "assembler-with-cpp"]
    path = source.resolve()
    options = [
        *PROCESSORS[processor],
        *language,
        "-I",
        str(path.parent),
        "-isystem",
        str(_zig_folder() / "lib/include"),
    ]
    _run(["clang", *options, "-c", str(path), "-o", str(output)], source, budget)


def _zig_folder() -> Path:
    spec = find_spec("ziglang")
    assert spec is not None
    return Path(str(spec.origin)).parent


def _run(arguments: Sequence[str], source: Path, budget: Budget) -> None:
    finished = run_tool([str(_zig_folder() / "zig"), *arguments], None, budget, _TIMEOUT_SECONDS)
    if finished.status and (error_line := _ERROR.search(finished.output)):
        file, line, cause = error_line.groups()
        raise InputError(cause, file or source, int(line or 0) or None)
    finished.checked(arguments[0])


def _read_image(content: bytes, source: Path, processor: str) -> Image:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        elf = ELFFile(io.BytesIO(content))
        if elf["e_machine"] != "EM_ARM" or not elf.little_endian:
            raise InputError("is not little-endian 32-bit ARM code", source)
        sections = {
            section["sh_addr"]: section.data()
            for section in elf.iter_sections("SHT_PROGBITS")
            if section["sh_flags"] & (_ALLOCATED | _WRITABLE) == _ALLOCATED
        }
        symbols = {
            symbol.name: symbol["st_value"]
            for table in elf.iter_sections("SHT_SYMTAB")
            for symbol in table.iter_symbols()
            if symbol["st_info"]["bind"] == "STB_GLOBAL" and symbol["st_shndx"] != "SHN_UNDEF"
        }
    except ELFError as error:
        raise InputError(f"is a damaged ELF file: {error}", source) from error
    return Image(sections, symbols, processor)
