"""The statement, the call and the function around a place in code, as far as tokens show them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gatewright.formats.tables.tokens import CLOSERS, SourceCode

ASSIGNS = re.compile(r"(?:<<|>>>?|\*\*|//|&\^|[-+*/%^&|:])?=")
#: The words after which an operand starts. After any other word, a bracket opens a call or an index.
KEYWORDS = frozenset(
    [
        "if",
        "elif",
        "elsif",
        "else",
        "while",
        "until",
        "for",
        "foreach",
        "in",
        "of",
        "return",
        "yield",
        "and",
        "or",
        "not",
        "xor",
        "is",
        "case",
        "switch",
        "when",
        "then",
        "do",
        "assert",
        "del",
        "delete",
        "let",
        "var",
        "const",
        "range",
        "select",
        "with",
        "lambda",
        "assign",
        "begin",
        "force",
        "throw",
        "raise",
        "import",
        "as",
    ]
)
_DEFINERS = ("def", "func", "fn", "fun", "function", "define", "`define", "module", "task", "procedure")
#: These languages end no statement at the end of a line, except in a directive.
FREE_FORM = ("c", "cpp", "java", "csharp", "rust", "systemverilog", "vhdl")


class SourceFunction(NamedTuple):
    """A function or a macro that the file defines."""

    parameters: list[range]
    body: range
    is_macro: bool


def is_keyword(code: SourceCode, position: int) -> bool:
    """A keyword of one language may be the name of a function in another, or of a method in any."""
    word = code[position]
    return word in KEYWORDS and code[position - 1] != "." and _is_reserved(code.language.lexer, word)


@cache
def _is_reserved(lexer: str, word: str) -> bool:
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Keyword, Operator, is_token_subtype

    if not lexer:
        return True
    kind, _ = next(get_lexer_by_name(lexer).get_tokens(f"{word} x"))
    return is_token_subtype(kind, Keyword) or is_token_subtype(kind, Operator)


def ends_operand(code: SourceCode, position: int) -> bool:
    word = code[position]
    return word in (")", "]") or (bool(re.match(r"[$`]?\w|[\"'].", word)) and not is_keyword(code, position))


def is_applied(code: SourceCode, opening: int) -> bool:
    """Whether this bracket holds the arguments or the index of what stands before it."""
    if code[opening] not in ("(", "[") or starts_statement(code, opening):
        return False
    if (code[opening], code.language.lexer) == ("[", "octave"):
        return False
    if code[opening - 1] == ")":
        # This may close a condition, a cast or the parameters of a macro.
        inner = code.partner.get(opening - 1, 0)
        if code[inner - 1] in ("if", "for", "while"):
            return False
        has_casts = code.language.lexer in ("", *FREE_FORM)
        return (
            code[opening] == "["
            or not has_casts
            or (is_applied(code, inner) and code[inner - 2] not in _DEFINERS)
        )
    if code[opening - 2] == "define":
        return bool(re.search(rf"define\s+{re.escape(code[opening - 1])}\(", code.source_line(opening)))
    is_marked = (
        code[opening] == "(" and code[opening - 1] in ("!", ".", ">") and ends_operand(code, opening - 2)
    )
    if is_marked and code[opening - 1] == ">":
        return "<" in code.words[max(opening - 8, 0) : opening] and code.language.lexer != "python"
    return is_marked or ends_operand(code, opening - 1)


def line_start(code: SourceCode, position: int) -> int:
    while not code.starts_line(position):
        position -= 1
    return position


def starts_statement(code: SourceCode, position: int) -> bool:
    before = code[position - 1]
    if before in ("", ";") or position >= len(code):
        return True
    if not code.starts_line(position):
        return False
    if code.language.lexer in FREE_FORM:
        return code[position] in ("#", "`define") or code[line_start(code, position - 1)] in ("#", "`define")
    if code.language.lexer == "python":
        return code.enclosing[position] < 0 and code[position] not in CLOSERS.values()
    is_open = code[code.enclosing[position]] in ("(", "[")
    is_ended = ends_operand(code, position - 1) or before in ("}", "+" * 2, "-" * 2)
    return (
        not is_open and is_ended and code[position] not in (".", "?", ":", "{", "=", "|", "^", "+", ")", "]")
    )


def left_of(code: SourceCode, position: int) -> Iterator[int]:
    """The tokens before this one in its statement and its brackets, the nearest first. A group is one."""
    while position - 1 > code.enclosing[position] and not starts_statement(code, position):
        position = min(position - 1, code.partner.get(position - 1, position))
        if code[position] == "{" and code.language.lexer != "python" and code[position - 1] in (")", "else"):
            return
        yield position


def right_of(code: SourceCode, position: int) -> Iterator[int]:
    """This token and those after it in its statement and its brackets. A group is one."""
    while not (starts_statement(code, position) or code[position] in (";", ")", "]", "}")):
        yield position
        position = code.after(position)


def items(code: SourceCode, opening: int) -> list[range]:
    """What the commas in these brackets separate."""
    end = code.after(opening) - 1
    commas = [each for each in range(opening, end) if code[each] == "," and code.enclosing[each] == opening]
    return [range(first + 1, last) for first, last in zip([opening, *commas], [*commas, end])]


def block_below(code: SourceCode, header: int) -> range:
    """A line of Python, with the lines that are indented under it."""
    first, end = line_start(code, header), header + 1
    while end < len(code) and not (
        code.starts_line(end) and starts_statement(code, end) and code.indent(end) <= code.indent(first)
    ):
        end = code.after(end)
    return range(first, end)


def function_at(code: SourceCode, place: int) -> SourceFunction | None:
    """The function whose name stands here, if this is its definition."""
    opening = place + 1
    if code[opening] == "=":
        opening += 1 + (code[opening + 1] == "function")
        if code[opening] == "lambda" or code[opening + 1] == "=>":
            rest = list(right_of(code, opening))
            sign = next((each for each in rest if code[each] in (":", "=>")), opening)
            names = [each for each in range(opening, sign) if each == opening or code[each - 1] == ","]
            parameters = [range(*pair) for pair in zip(names, [*names[1:], sign])]
            return SourceFunction(parameters, range(sign, code.after(rest[-1])), False)
    # After a colon or a comma, C++ initialises a member.
    if (
        code[opening] != "("
        or is_keyword(code, place)
        or (code.language.lexer == "cpp" and code[place - 1] in (":", ","))
    ):
        return None
    end, parameters = code.after(opening), items(code, opening)
    if code[place - 1] == "define":
        return (
            SourceFunction(parameters, range(end, code.line_end(place)), True)
            if is_applied(code, opening)
            else None
        )
    # With no type before it, this is a macro that opens a block.
    if code.language.lexer in ("c", "cpp") and code[place - 1] in ("", ";", "{", "}", ")", "else"):
        return None
    if code.language.lexer in ("python", "") and code[place - 1] == "def":
        return SourceFunction(parameters, range(end, block_below(code, place).stop), False)
    if code.language.lexer in ("python", "julia", "octave") or code.is_hdl:
        return None
    rest = list(right_of(code, end))
    if code[end] == "=>" and opening > place + 1:
        return SourceFunction(parameters, range(end, code.after(rest[-1])), False)
    brace = next((each for each in rest if code[each] == "{"), None)
    is_header = code[place - 1] in _DEFINERS or (
        code.language.lexer not in ("go", "kotlin", "swift", "scala", "rust")
        and re.fullmatch(
            r"(?:(?:const|noexcept|override) |(?:throws|:|- >) [^{]*)*", code.text(end, brace or end)
        )
    )
    return SourceFunction(parameters, range(end, code.after(brace)), False) if brace and is_header else None


def local_scope(code: SourceCode, position: int) -> range:
    """Where a name that is bound here can be seen, or more."""
    name, everywhere = code[position], range(len(code))
    if code[position - 1] in (".", ">", "::"):
        return everywhere
    if code.language.lexer == "python":
        is_shared = re.search(rf"\b(?:global|nonlocal) (?:\w+ , )*{re.escape(name)} ", code.whole)
        blocks = (block_below(code, each) for each in reversed(code.places("def")) if each < position)
        block = next((each for each in blocks if position in each), everywhere)
        is_class = any(each in block for each in code.places("class"))
        return everywhere if is_shared or is_class else block
    is_declared = code[position + 1] == ":=" or code[position - 1] in ("let", "var", "const", "val")
    is_declared |= (
        code.language.lexer in FREE_FORM
        and not starts_statement(code, position)
        and (
            code[position - 1] in ("*", "&", "]")
            or (code[position - 1].isidentifier() and code[position - 1] not in KEYWORDS)
        )
    )
    scope, opening = everywhere, code.enclosing[position]
    while is_declared and opening >= 0:
        # The outermost block that follows a list of parameters is the function.
        if (
            code[opening] == "{"
            and code[opening - 1] == ")"
            and is_applied(code, code.partner.get(opening - 1, 0))
        ):
            scope = range(opening, code.after(opening))
        opening = code.enclosing[opening]
    return scope
