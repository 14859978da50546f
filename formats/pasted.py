"""What comes along when text is pasted or exported: titles, code fences and invisible characters.

Every function here leaves each line at its number.
"""

import re
import unicodedata

from gatewright.runtime.errors import InputError

_INVISIBLE = re.compile("[\ufeff\u200b\u2060\x1a]")
_STRING = re.compile(r'("(?:[^"\\\n]|\\.)*+")')
_FENCE = re.compile(r"^```[\w+-]*[ \t]*$", re.MULTILINE)
_PROSE = re.compile(r"[ \t]*[^\W\d_][^=\n]{0,200}")
_FIRST_LINE = re.compile(r"(\s*+)(.*)")


def line_of(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def plain_source(text: str, keeps_strings: bool = False) -> str:
    """A program without a Markdown code fence, no-break spaces and characters that cannot be seen."""
    if not text.isascii() or "\x1a" in text:
        parts = _STRING.split(text) if keeps_strings else [text]
        parts[::2] = [_INVISIBLE.sub("", part).replace("\N{NO-BREAK SPACE}", " ") for part in parts[::2]]
        text = "".join(parts)
    return _FENCE.sub("", text) if "```" in text else text


def refuse_disabled_lines(text: str, ending: str) -> None:
    """Refuse MATLAB's block comment, or a conditional that has this ending. Both look like mere comments."""
    if ("endif" in text or "%}" in text) and (
        found := re.search(rf"(?m)^[ \t]*(?:{ending}|%\}}[ \t]*$)", text)
    ):
        cause = (
            "a conditional of the preprocessor or a block comment ends here; keep only the lines that count"
        )
        raise InputError(cause, line=line_of(text, found.start()))


def could_be_title(line: str) -> bool:
    return _PROSE.fullmatch(line) is not None


def without_title(text: str, keywords: str = "") -> str:
    """The `plain_source`, without a first line of words, unless the pattern ``keywords`` opens that line."""
    text = plain_source(text)
    first = _FIRST_LINE.match(text)
    if (
        not first
        or not could_be_title(first[2])
        or (keywords and re.match(rf"(?i)(?:{keywords})\b", first[2]))
    ):
        return text
    return first[1] + text[first.end() :]


def odd_character(text: str, line: int | None) -> str:
    """For the message of another parser, which shows none: a remark on a line's first non-ASCII character."""
    lines = text.split("\n")
    found = re.search(r"[^\t -~]", lines[line - 1]) if line and line <= len(lines) else None
    if found is None:
        return ""
    name = unicodedata.name(found[0], "control character").lower()
    return f"; the line holds U+{ord(found[0]):04X} ({name})"
