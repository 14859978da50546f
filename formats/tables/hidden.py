"""The ways in which code can reach a table without the token of its name."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterator

from gatewright.formats.tables.libraries import COPIES, READERS
from gatewright.formats.tables.tokens import SourceCode

_REFLECTION = (
    "eval",
    "exec",
    "evalin",
    "assignin",
    "globals",
    "locals",
    "vars",
    "getattr",
    "setattr",
    "alias",
)
_INTERPOLATES = ("", "python", "kotlin", "scala", "swift", "julia", "csharp")
#: A quote within such code ends the token, so its start or its end may be missing.
_INTERPOLATION = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*\}?|[\\$]\(.*|^[^{]*\}")


def hidden_mentions(code: SourceCode, name: str, own: range, depth: int) -> Iterator[int]:
    """Their places. ``depth`` indices lead to an entry, or none for a constant."""
    lexer = code.language.lexer
    yield from _in_strings(code, name, depth)
    yield from _other_spellings(code, name, depth)
    if lexer == "python":
        yield from _written_in_python(code, name, own)
        yield from (each for each in code.places("import") if each > own.start and code[each + 1] == "*")
        # Sage names the generators of a ring in this way.
        yield from (
            each for each in code.places(name) if re.search(r"\. < (?:\w+ , )*$", code.text(each - 20, each))
        )
    if lexer == "kotlin" and code.text(own.stop, own.stop + 2) == "get ( ":
        yield own.stop
    if lexer in ("python", "") and code.places("match"):
        # A name in a pattern is given the value that matches.
        for case in filter(code.starts_line, code.places("case")):
            line = range(case, code.line_end(case))
            yield from (each for each in code.places(name) if each in line and code[each + 1] != "[")
    if code.is_hdl and depth:
        yield from (each for each in code.places(".") if code[each + 1] == "*")
    if lexer == "octave":
        yield from (each for each in code.places("load") if each > own.start and code[each - 1] != "=")


def _written_in_python(code: SourceCode, name: str, own: range) -> Iterator[int]:
    """Python's own parser knows every form of a target, but not those that Sage adds."""
    later = [each for each in code.places(name) if code.lines[each] > code.lines[own.stop - 1]]
    if name not in code.words[own.start : own.stop] or not later:
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code.source)))
    except (SyntaxError, RecursionError, MemoryError):
        return
    targets = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)]
    lines = set()
    for whole in targets:
        while isinstance(whole, ast.Subscript):
            whole = whole.value
        if isinstance(whole, ast.Name) and whole.id == name:
            lines.add(whole.lineno)
    yield from (each for each in later if code.lines[each] in lines)


def _in_strings(code: SourceCode, name: str, depth: int) -> Iterator[int]:
    reflects = any(code[each + 1] == "(" for word in _REFLECTION for each in code.places(word))
    spelled = re.compile(rf"""["'].*\b{re.escape(name)}\b""")
    for word in filter(spelled.match, code.distinct):
        is_run = reflects or (code.language.lexer in _INTERPOLATES and _is_changed_within(word, name, depth))
        for place in code.places(word):
            if is_run or (word[1:-1] == name and code[place + 1] == "]"):
                yield place


def _is_changed_within(string: str, name: str, depth: int) -> bool:
    """Whether the code that is set into a string names a table, and may do more than read it."""
    mention = rf"\b{re.escape(name)}\b"
    entry = mention + r"\[[^\[\]:]*\]" * depth
    for code in _INTERPOLATION.findall(string):
        if re.search(mention, code) and re.search(r"(?<![=!<>])=(?!\s*[=}!:])|\+\+|--", code):
            return True
        calls = map("".join, re.findall(r"\.([^\W\d]\w*)|(\w+!?)\s*\(", code))
        is_read = all(READERS.fullmatch(word) or COPIES.fullmatch(word) for word in calls)
        # The call that takes the table may have opened before the token did.
        if re.search(mention, re.sub(entry, "", code)) and not (
            is_read and code.count("(") == code.count(")")
        ):
            return True
    return False


def _other_spellings(code: SourceCode, name: str, depth: int) -> Iterator[int]:
    """A name in other characters, with an escape, cut by the end of a line, or pasted by a macro."""
    for word in code.distinct:
        if word != name and not word.isascii() and unicodedata.normalize("NFKC", word) == name:
            yield from code.places(word)
    if not code.is_hdl:
        yield from (
            each for each in code.places("\\") if re.match(r"[uU]+(?:[\da-fA-F]{4}|$)", code[each + 1])
        )
    if code.language.lexer in ("c", "cpp") and depth:
        is_split = any(code.places(name[:end]) and code.places(name[end:]) for end in range(1, len(name)))
        starts = [place for end in range(1, len(name)) for place in code.places(name[:end])]
        yield from (
            each for each in starts if code[each + 1] and name.startswith(code[each] + code[each + 1])
        )
        yield from (each for each in code.places("#") if is_split and code[each + 1] == "#")
