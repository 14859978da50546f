"""Holding a table in C, C++ or SystemVerilog to a compiler.

Tokens do not show what a header, a macro or a type does to a list. Where the file compiles by itself, the
compiler knows, and it must find the same entries.
"""

from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright.formats.options import NO_OPTIONS, FileOptions
from gatewright.formats.tables.source import find_grid
from gatewright.formats.tables.tokens import LANGUAGES, Language
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath

_COMPILERS = {"c": "clang", "cpp": "clang", "systemverilog": "slang"}


def confirm_table(path: FilePath, text: str, options: FileOptions) -> None:
    """Raise `InputError` if a compiler gives the table in this file other entries than its tokens do."""
    language = LANGUAGES.get(Path(path).suffix.lower(), Language())
    if language.lexer not in _COMPILERS:
        return
    array = options.get("table", NO_OPTIONS).array
    grid = find_grid(text, Path(path).suffix, array, lambda cell: cell.is_number)
    read = [cell.value(language.base or 10) for cell in grid.whole]
    if not read or None in read or grid.open_order:
        return
    name = grid.name.partition("[")[0].strip()
    for compiled in _compiled(Path(path), language, name, len(read), start(options.get("budget"))):
        # C ends a string with a zero, which is no entry.
        compiled = compiled[:-1] if compiled == [*read, 0] else compiled
        for index, (own, other) in enumerate(zip_longest(read, compiled)):
            if own != other:
                found = f"{len(compiled)} entries" if None in (own, other) else f"{other} for entry {index}"
                raise InputError(
                    f"{_COMPILERS[language.lexer]} gives {name} {found}, unlike its list; a macro or a type "
                    "changes it, so write out the result",
                    line=grid.whole[min(index, len(read) - 1)].line,
                )


def _compiled(path: Path, language: Language, name: str, count: int, budget: Budget) -> list[list[int]]:
    if language.lexer != "systemverilog":
        from gatewright.formats.c.variables import initial_values

        return initial_values(path, name, language.lexer == "cpp", budget) if find_spec("ziglang") else []
    from gatewright.formats.hdl.verilog import allowance
    from gatewright.runtime.isolation import run_isolated

    with TemporaryDirectory() as folder, allowance(path.stat().st_size, budget) as limited:
        job = "gatewright.formats.hdl.simulation.parameters"
        values: list[list[int]] = run_isolated(
            "slang", job, [path.absolute(), name, count], Path(), Path(folder, "log"), limited
        )
    return values
