"""Assembling, compiling and linking for the processors."""

import filecmp
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright.runtime.budget import Budget, start
from gatewright.runtime.clang import preprocessor_flags, run_zig
from gatewright.runtime.errors import InputError, one_of
from gatewright.runtime.extras import require_extra
from gatewright.runtime.files import MEGABYTE, read_bytes
from gatewright.runtime.image import CODE_ADDRESS, Image, read_image
from gatewright.runtime.processors import PROCESSORS, instruction_set_of

MAX_FILE_BYTES = 64 * MEGABYTE

_AS_ONE_OBJECT = ("-r", "--unique")
_AS_EXECUTABLE = ("--image-base=0", f"-Ttext={CODE_ADDRESS:#x}", "--entry=0")
_THUMB = re.compile(r"(?i)\.(?:thumb|force_thumb|code\s+16)")
_UNIFIED = re.compile(r"(?i)\.syntax\s+unified")
_INCLUDED = re.compile(r'(?i)\.inc(?:lude|bin)\s+"([^"\0]+)"')
_ELF_MAGIC = b"\x7fELF"


def require_tools() -> None:
    require_extra("arm", "machine code")


def build(
    files: Sequence[Path],
    processor: str,
    budget: Budget | None = None,
    *,
    movable: bool = False,
    include: Sequence[Path] = (),
    define: Mapping[str, str] | None = None,
    only: str | None = None,
) -> Image:
    """Link assembly files, C files and ELF objects. A linked ELF file, given alone, is read as it is.

    With ``movable`` they only become one object, whose sections stay apart and have no addresses yet.
    ``only`` names a function, and leaves out the sections that it does not need.
    """
    require_tools()
    budget = start(budget)
    processor = one_of("the target", processor, PROCESSORS)
    with TemporaryDirectory() as folder:
        objects = []
        for number, file in enumerate(files):
            content, draft = read_bytes(file, MAX_FILE_BYTES), Path(folder, f"{number}.o")
            if not content.startswith(_ELF_MAGIC):
                _require_one_included(file, text := content.decode(errors="replace"), include)
                flags = preprocessor_flags(file, include, define)
                _translate(file, draft, processor, flags, budget)
                if file.suffix != ".c" and not _UNIFIED.search(text):
                    _require_unified(file, processor, flags, include, budget)
                if file.suffix == ".s" and not define:
                    _require_same_unprocessed(file, draft, processor, flags, budget)
            elif len(files) == 1 and content[16:17] == b"\2":
                return read_image(content, file, processor)
            else:
                draft.write_bytes(content)
            objects.append(str(draft))
        linked = Path(folder, "linked.elf")
        layout = [*(_AS_ONE_OBJECT if movable else _AS_EXECUTABLE)]
        layout += ["--gc-sections", f"--undefined={only}"] if only else []
        run_zig(["ld.lld", *layout, *objects, "-o", str(linked)], files[0], budget)
        return read_image(linked.read_bytes(), files[0], processor)


def build_text(assembly: str, processor: str, budget: Budget | None = None) -> Image:
    with TemporaryDirectory() as folder:
        (source := Path(folder, "code.S")).write_text(assembly)
        return build([source], processor, budget)


def _require_one_included(source: Path, text: str, include: Sequence[Path]) -> None:
    """An assembler looks in the current folder first, so where it is run can change the code."""
    for name in _INCLUDED.findall(text):
        own = next((path for folder in (*include, source.parent) if (path := folder / name).is_file()), None)
        if own and Path(name).is_file() and not filecmp.cmp(own, name, shallow=False):
            raise InputError(f"'{name}' may be {own} or the one in the current folder, which differ", source)


def _require_unified(
    source: Path, processor: str, flags: Sequence[str], include: Sequence[Path], budget: Budget
) -> None:
    """By default, GNU's assembler takes Thumb's older syntax, in which more instructions set the flags."""
    triple = PROCESSORS[processor].triple
    if not triple.startswith(("thumb", "arm")):
        return
    command = [
        "clang",
        f"--target={triple}",
        "-E",
        "-x",
        "assembler-with-cpp",
        *flags,
        str(source.absolute()),
    ]
    text = run_zig(command, source, budget)
    for name in _INCLUDED.findall(text):
        paths = (folder / name for folder in (Path(), *include, source.parent))
        text += "".join(path.read_text(errors="replace") for path in paths if path.is_file())
    if (triple.startswith("thumb") or _THUMB.search(text)) and not _UNIFIED.search(text):
        cause = (
            "assemblers differ on Thumb code that lacks '.syntax unified'; add that, or give the object file"
        )
        raise InputError(cause, source)


def _require_same_unprocessed(
    source: Path, processed: Path, processor: str, flags: Sequence[str], budget: Budget
) -> None:
    """Some builds preprocess a .s file, and others take its directives for comments."""
    plain = processed.with_suffix(".plain")
    try:
        _translate(source, plain, processor, [*flags, "-x", "assembler"], budget)
    except InputError:
        return
    if plain.read_bytes() != processed.read_bytes():
        raise InputError("its code depends on whether it is preprocessed; if it is, name the file .S", source)


def _translate(source: Path, output: Path, processor: str, flags: Sequence[str], budget: Budget) -> None:
    language = (
        ["-O2", "-ffreestanding", "-ffunction-sections"]
        if source.suffix == ".c"
        else ["-x", "assembler-with-cpp"]
    )
    core = PROCESSORS[processor]
    options = [f"--target={core.triple}", *instruction_set_of(processor).compiler_flags(core), *language]
    run_zig(
        ["clang", *options, *flags, "-c", str(source.absolute()), "-o", str(output)],
        source,
        budget,
    )
