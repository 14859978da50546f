"""Assembling, compiling and linking for the processors."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright.runtime.assembly_text import require_portable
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
                flags = preprocessor_flags(file, include, define)
                _translate(file, draft, processor, flags, budget)
                if file.suffix != ".c":
                    text, triple = content.decode(errors="replace"), PROCESSORS[processor].triple
                    preprocess = partial(
                        _translate, file, "-", processor, [*flags, "-E", "-w", "-Qunused-arguments"], budget
                    )
                    require_portable(file, text, triple, include, preprocess)
                    _require_same_code(file, text, draft, processor, flags, budget)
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


def is_source(file: Path) -> bool:
    """Whether clang has to build it."""
    return not read_bytes(file, MAX_FILE_BYTES).startswith(_ELF_MAGIC)


def _require_same_code(
    source: Path, text: str, built: Path, processor: str, flags: Sequence[str], budget: Budget
) -> None:
    """Refuse assembly whose code changes in the other ways in which builds preprocess it."""
    ways = {}
    if source.suffix not in (".S", ".sx"):
        ways["whether it is preprocessed; if it is, name the file .S"] = ["-x", "assembler"]
    if re.search(r"#\s*i[fn]", text):
        ways["the compiler; give the object file"] = ["-U__clang__", "-U__llvm__"]
    for cause, options in ways.items():
        try:
            _translate(source, other := built.with_suffix(".other"), processor, [*flags, *options], budget)
        except InputError:
            continue
        if other.read_bytes() != built.read_bytes():
            raise InputError(f"its code depends on {cause}", source)


def _translate(source: Path, output: Path | str, processor: str, flags: Sequence[str], budget: Budget) -> str:
    language = (
        ["-O2", "-ffreestanding", "-ffunction-sections"]
        if source.suffix == ".c"
        else ["-x", "assembler-with-cpp"]
    )
    core = PROCESSORS[processor]
    options = [f"--target={core.triple}", *instruction_set_of(processor).compiler_flags(core), *language]
    return run_zig(
        ["clang", *options, *flags, "-c", str(source.absolute()), "-o", str(output)],
        source,
        budget,
    )
