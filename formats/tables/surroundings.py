"""Whether a table in code is what the file means: always defined, alone, and not a mere ingredient."""

import re
from collections.abc import Iterator

from gatewright.formats.tables.literals import number_count
from gatewright.formats.tables.mentions import starts_statement
from gatewright.formats.tables.tokens import CLOSERS, SourceCode
from gatewright.runtime.errors import InputError

_CONTROL = re.compile(
    r"\b(?:if|elif|else|elseif|unless|for|foreach|while|repeat|switch|case|match|when|catch|except|cfg|cfg_attr)\b"
)
_TELLING_NAME = re.compile(r"(?i)_*(?:[sm]_?\d*|table|lut|\w*(?:box|subst|matrix|mds)\w*|mat|sb\d*)")
_NAME_OF_A_BOX = re.compile(r"(?!SBox$|(?i:\w*inv|rs_?box))(?:S\d*|(?i:\w*(?<![^\W_s])box_?\d*))")
_COMPUTES = frozenset(("for", "while", "return", "def", "lambda", "function", "fn", "func", "fun", "map"))
#: Words that stand before a name and do not declare it.
_NO_TYPE = re.compile(
    r"return|not|n?and|x?n?or|ro[lr]|s[lr][la]|mod|rem|abs|if|elsif|else|when|case|with|inside"
)
_BEFORE_STATEMENT = ("", ";", "{", "}", ")", ":", "=>", "begin", "end", "else", "then", "assign", "select")
_SIGNS = ("=", "<=", ":=")
_GOVERNS = ("if", "else", "repeat", "while")
_LEAVES = ("return", "raise", "throw")
_OPENS_A_BLOCK = frozenset(
    ("if", "for", "while", "switch", "try", "function", "module", "struct", "let", "do")
)


def require_alone(code: SourceCode, name: str, own: range, is_case: bool) -> None:
    """Refuse a table that the user has not named, unless the file leaves no doubt that it is the one."""
    advice = f"if it is the table that you mean, pass --array {name}"
    for header in _headers(code, own.start, is_case):
        if (found := _CONTROL.search(header)) and not re.match(r"if __name__ ?==", header):
            raise InputError(f"{name} stands under '{found[0]}'; {advice}", line=code.lines[own.start])
    if is_case:
        if (place := _further_work(code, name, own)) is not None:
            cause = "the code goes on to work on the result of this case, and code is not run"
            raise InputError(f"{cause}; {advice}", line=code.lines[place])
        return
    for place in (each for word in _LEAVES for each in code.places(word)):
        if place < own.start and _ends_the_block(code, place, own.start):
            raise InputError(f"{name} stands after '{code[place]}'; {advice}", line=code.lines[own.start])
        if (
            code[place + 1] in CLOSERS
            and place not in own
            and number_count(code, place + 1) >= max(4, len(own) // 8)
        ):
            raise InputError(
                f"another list is returned here; {name} is named, and {advice}", line=code.lines[place]
            )
    others = {*code.words[: own.start], *code.words[own.stop :]} - {name}
    outside = code.text(0, own.start) + code.text(own.stop, len(code))
    if (
        others & _COMPUTES or re.search(r"= (?:\w+ \. )*(?!SBox )\w+ \( |\w+ \[ [^\W\d]", outside)
    ) and not _TELLING_NAME.fullmatch(name):
        cause = f"{name} is the only list here, but the file's code may compute the real table"
        raise InputError(f"{cause}; {advice}", line=code.lines[own.start])
    # A function that only looks its argument up, and a second name for the list, are the same table.
    same = rf"(?:\( [^()]*\) (?:\S+ ){{1,4}}?(?:return )?{name} \[ \w+ \] |= (?:SBox \( )?{name} (?:\) )?)"
    for rival in sorted(filter(_NAME_OF_A_BOX.fullmatch, others)):
        for place in [each for each in code.places(rival) if code[each + 1] in ("=", ":=", "[", "(")][:1]:
            if not re.match(rf"{same}(?:[\w;}}]|$)", code.text(place + 1, place + 30)):
                cause = f"{rival} is not a literal list, and code is not run; {name} is one, and {advice}"
                raise InputError(cause, line=code.lines[place])


def _further_work(code: SourceCode, name: str, own: range) -> int | None:
    """Where the result of a case is used for anything but to be handed on as it is."""
    defined = (i for i in reversed(range(own.start)) if code[i + 1] in "(;" and _defines_function(code, i))
    function = next((code[place] for place in defined), "")
    targets = [name]
    for target in targets:
        for place in code.places(target) if target not in ("return", function) else ():
            is_set = code[place - 1] in _BEFORE_STATEMENT and code[place + 1] in _SIGNS
            is_whole = code[place + 1] == ";"
            if is_whole and code[place - 1] in _SIGNS and code[place - 2].isidentifier():
                targets += [code[place - 2]] * (code[place - 2] not in targets)
            elif not (
                place in own
                or is_set
                or _is_declared(code, place)
                or (is_whole and code[place - 1] == "return")
            ):
                return place
    if not function or _NAME_OF_A_BOX.fullmatch(function):
        return None
    calls = (i for i, word in enumerate(code.words) if code[i + 1] == "(")
    return next(
        (
            i
            for i in calls
            if _NAME_OF_A_BOX.fullmatch(code[i]) or (code[i] == function and not _defines_function(code, i))
        ),
        None,
    )


def _is_declared(code: SourceCode, place: int) -> bool:
    last = place
    while code[place - 1] == "," and code[place - 2].isidentifier():
        place -= 2
    while code[last + 1] == "," and code[last + 2].isidentifier():
        last += 2
    before = code[place - 1]
    if before in "(;" and (code[place - 3] == "module" or (code.is_vhdl and code[last + 1] == ":")):
        return True
    return before == "]" or (
        before.isidentifier() and not _NO_TYPE.fullmatch(before) and before not in _BEFORE_STATEMENT
    )


def _defines_function(code: SourceCode, place: int) -> bool:
    if not code[place].isidentifier() or _CONTROL.fullmatch(code[place]):
        return False
    if code.is_hdl:
        return (
            bool(re.search(r"\bfunction [^;(]*$", code.text(place - 20, place))) and code[place - 2] != "end"
        )
    return code[place + 1] == "(" and code[place - 1] != "," and _is_declared(code, place)


def _ends_the_block(code: SourceCode, place: int, later: int) -> bool:
    """Whether the statement that starts here always runs before a later one."""
    if not (starts_statement(code, place) or code[place - 1] in ("{", "}")):
        return False
    if code.language.lexer in ("python", "octave", "julia", ""):
        lines = [
            each
            for each in range(place + 1, later + 1)
            if code.starts_line(each) and code.enclosing[each] < 0
        ]
        is_left = any(code.indent(each) < code.indent(place) or code[each] == "end" for each in lines)
        return code.starts_line(place) and not is_left
    return code.enclosing[place] >= 0 and later < code.after(code.enclosing[place])


def _headers(code: SourceCode, position: int, is_case: bool) -> Iterator[str]:
    """What opens the statement at this position, and each block around it."""
    if code.is_hdl or code.language.lexer in ("octave", "julia"):
        yield from _open_blocks(code, position)
        return
    if code.language.lexer in ("python", ""):
        yield from _indented_under(code, position)
    if code.language.lexer == "python" or is_case:
        return
    while position >= 0:
        start = position
        while start and code[start - 1] not in (";", "{", "}") and position - start < 200:
            start = min(start - 1, code.partner.get(start - 1, start))
        # Where a statement needs no semicolon, the lines above it are other statements.
        if code.language.lexer not in ("c", "cpp", "java", "csharp", "rust"):
            is_governed = code[position - 1] in (")", "else") and code.language.needs_commas
            first_line = code.lines[position] - (is_governed or code[position] == "{")
            start = next(each for each in range(start, position + 1) if code.lines[each] >= first_line)
        header = code.text(start, position + 1)
        if code.language.lexer == "rust" or not re.search(r"[#`]", header):
            yield header
        position = code.enclosing[position]


def _open_blocks(code: SourceCode, position: int) -> list[str]:
    """The words that govern this position, in a language that closes its blocks with ``end``."""
    blocks, statement = list[str](), ""
    for place, word in enumerate(code.words[:position]):
        if code.enclosing[place] >= 0 or (code.is_vhdl and code[place - 1] == "end"):
            continue
        if code.is_vhdl:
            blocks += [word] * (word == "if")
            if word == "end" and code[place + 1] in ("if", "generate"):
                del blocks[-1:]
        elif word == "end" or (not code.is_hdl and word in ("endif", "endfor", "endwhile", "endfunction")):
            del blocks[-1:]
        elif word == "begin" or (not code.is_hdl and word in _OPENS_A_BLOCK):
            blocks.append(statement or word)
        if code.is_hdl and not code.is_vhdl:
            statement = "" if word in (";", "begin", "end") else word if word in _GOVERNS else statement
    return [*blocks, statement]


def _indented_under(code: SourceCode, position: int) -> Iterator[str]:
    """The first words of the table's line, and of each line above it that is indented less."""
    limit = 1 << 30
    for place in range(position, -1, -1):
        is_first = code.starts_line(place) and (
            code.enclosing[place] < 0 or code[place - 1] in (";", "{", "}")
        )
        if is_first and code.indent(place) < limit:
            limit = code.indent(place)
            yield code.text(place, place + 3) if code[place + 1] == "__name__" else code[place]
