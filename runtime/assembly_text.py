"""Assembly that GNU's assembler is known to read otherwise than clang's, which is the one that is used."""

import filecmp
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from gatewright.runtime.errors import InputError

_COMMENT = re.compile(r'"[^"\n]*"|(/\*.*?\*/|(?://|(?<!\\)@)[^\n]*)', re.DOTALL)
_THUMB = re.compile(r"(?i)\.(?:thumb|force_thumb|code\s+16)")
_UNIFIED = re.compile(r"(?i)\.syntax\s+unified")
_NO_INSTRUCTION = re.compile(
    r"(?im)\.macro\b(?s:.*?)\.endm\b|^\s*#.*|\w+:|\w+[ \t]*(?:=|\.req\b)[^\n;]*|\.[^\n;]*|[\s;]"
)
_INCLUDED = re.compile(r'(?i)\.inc(lude|bin)\s+"([^"\0]+)"')
_MOST_NESTED = 8


def require_portable(
    source: Path, text: str, triple: str, include: Sequence[Path], preprocess: Callable[[], str]
) -> None:
    """Refuse such a file. ``preprocess`` gives its text after the C preprocessor."""
    text = preprocess() if re.search(r"(?m)^\s*#\s*(?:i[fn]|define)", text) else text
    text = _expanded(source, text, include, _MOST_NESTED)
    # By default, GNU takes Thumb's older syntax, in which more instructions set the flags.
    is_thumb = triple.startswith("thumb") or (triple.startswith("arm") and _THUMB.search(text))
    if is_thumb and not _opens_unified(text):
        cause = "assemblers differ on Thumb code that does not open with '.syntax unified'"
        raise InputError(f"{cause}; add that, or give the object file", source)
    macros = {name.lower(): name for name in re.findall(r"(?i)\.macro\s+([\w.]+)", text)}
    for word in re.findall(r"(?m)(?:^|[;:])[ \t]*([\w.]+)(?![\w.:])", text) if macros else ():
        if macros.get(word.lower(), word) != word:
            cause = f"only some assemblers take {word} for the macro {macros[word.lower()]}; rename the macro"
            raise InputError(cause, source)


def _opens_unified(text: str) -> bool:
    """Whether the directive comes before every instruction, and under no condition."""
    before, *after = _UNIFIED.split(text, 1)
    is_certain = len(re.findall(r"(?i)\.if", before)) == len(re.findall(r"(?i)\.endif", before))
    return bool(after) and is_certain and not _NO_INSTRUCTION.sub("", before)


def _expanded(source: Path, text: str, include: Sequence[Path], depth: int) -> str:
    """The text without its comments, and with the files that it includes."""

    def content(found: re.Match[str]) -> str:
        name = found[2]
        own = next(
            (path for folder in (*include, source.parent) if (path := folder / name).is_file()), Path(name)
        )
        # An assembler looks in the current folder first, so where it is run can change the code.
        if Path(name).is_file() and not filecmp.cmp(own, name, shallow=False):
            raise InputError(f"'{name}' may be {own} or the one in the current folder, which differ", source)
        if found[1].lower() == "bin" or not depth or not own.is_file():
            return found[0]
        return _expanded(source, own.read_text(errors="replace"), include, depth - 1) + "\n"

    return _INCLUDED.sub(content, _COMMENT.sub(lambda found: " " if found[1] else found[0], text))
