"""The tokens of source code. Pygments knows where each language has its comments and strings."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import compress, count, groupby, pairwise
from typing import Any, NamedTuple

from gatewright.formats.pasted import line_of, plain_source
from gatewright.formats.tables.cells import GridCell
from gatewright.runtime.errors import InputError

_TOKEN = re.compile(
    r"""\\?\n | ,(?:\ *+\d++,){16,}+ | \d*[xXbBoO]?"(?:[^"\\\n]|\\.)*+" | \d*'[hbodHBOD][\da-fA-FxXzZ_]++(?!')
        | b'(?:[^'\\\n]|\\.)*+'
        | (?<![\w)\]}.])'(?![{(])(?:[^'\\\n]|\\.)*+' | 16\#\w+\# | \d+\.(?!\.)\d*(?:e\+\d+)? | \d+e\+\d+
        | [$`]?\w+ | \.\.\. | \+\+ | -- | :: | => | (?:<<|>>>?|\*\*|//|&\^|[-+*/%^&|<>=!:])?= | \S""",
    re.VERBOSE,
)
_SIGN_OF_VHDL = re.compile(r'(?i)\b(?:downto|when|constant)\b|\bx"')
_SIGN_OF_VERILOG = re.compile(r"\b(?:localparam|parameter|logic|wire|reg)\b|\d'[hbd]")
_DIRECTIVE = re.compile(
    r"[ \t]*[#`][ \t]*(if|ifdef|ifndef|elif|elifdef|elifndef|elsif|elseif|else|endif|define|undef)\b(.*)"
)
_STANDARD_HEADER = r"<(?:\w+|(?:std\w+|string|limits|inttypes|assert|math|time|ctype|errno)\.h)>"
_UNSETTLES_MACROS = re.compile(
    rf"[ \t]*[#`][ \t]*(?:undefineall|pragma\s+pop_macro|(?:include\w*+|import)\s*+(?!{_STANDARD_HEADER}))"
    r"|\s*+\S.*`(?:undef|define|include)"
)
#: A definition is left on its lines, since it may hold a table.
_CONTINUED_DIRECTIVE = re.compile(r"(?m)^[ \t]*+#(?![ \t]*define[ \t]+\w+[ \t(])(?:.*\\\n)+.*")
_NOT_IN_A_STRING = re.compile(r"""["'\n]|\\(?!\()""")
_RAW_STRING = re.compile(r"""`(?:(?!\$\{).)*`|/.*/\w*|(?:@|(?:u8|[uUL])?R|r?#+)".*"#*""")
_ODD_BLOCK_COMMENT = re.compile(r"(?m)\S[ \t]*+%\{[ \t]*$|^[ \t]*%\{[ \t]*$(?s:(?!%\}).)*?%\{[ \t]*$")
_RUN_OF_NUMBERS = re.compile(r"(?<=,)[\d \t,]{64,}(?=,)")
CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Language(NamedTuple):
    #: The name of the Pygments lexer. Code in plain text, whose language is unknown, has none.
    lexer: str = ""
    #: 8 where a leading zero makes a number octal.
    base: int | None = None

    @property
    def needs_commas(self) -> bool:
        return self.lexer not in ("", "octave", "julia")


LANGUAGES = {
    extension: Language(lexer, base)
    for lexer, base, extensions in (
        ("c", 8, ".c .h .inc"),
        ("cpp", 8, ".cc .cpp .cxx .hh .hpp .cu"),
        ("csharp", 10, ".cs"),
        ("java", 8, ".java"),
        ("kotlin", 10, ".kt"),
        ("scala", 10, ".scala"),
        ("go", 8, ".go"),
        ("rust", 10, ".rs"),
        ("swift", 10, ".swift"),
        ("python", 10, ".py .sage"),
        ("javascript", 8, ".js .mjs"),
        ("typescript", 8, ".ts"),
        ("octave", 10, ".m"),
        ("julia", 10, ".jl"),
        ("systemverilog", 10, ".v .sv .vh .svh"),
        ("vhdl", 10, ".vhd .vhdl"),
    )
    for extension in extensions.split()
}


def without_comments(text: str, language: Language) -> str:
    """Source code without its comments and its strings of several lines. Each line keeps its number."""
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment, String
    from pygments.token import is_token_subtype as is_a

    # Pygments would take every condition that starts with 0 for false.
    text = re.sub(r"(#[ \t]*if[ \t]+)(0\w*)", r"\1(\2)", plain_source(text))
    # Compilers join a line to the next even if spaces follow its backslash.
    text = re.sub(r"\\[ \t]++\n", "\\\\\n", text) if language.lexer in ("c", "cpp") else text
    if language.lexer == "java" and (odd := re.search(r"(?<!\\)\\u+00(?:0[aAdD]|2[2aAfF])", text)):
        raise InputError(
            "Java lets this escape end a comment or a string; write the character",
            line=line_of(text, odd.start()),
        )
    if language.lexer == "octave" and (odd := _ODD_BLOCK_COMMENT.search(text)):
        cause = "%{ must stand alone on its line, and outside other blocks of comment"
        raise InputError(cause, line=line_of(text, odd.end()))
    # A long run of numbers opens no comment and no string, so the slow lexer gets a stand-in for it.
    runs: list[str] = []

    def stand_in(run: re.Match[str]) -> str:
        runs.append(run[0])
        return f" \0{len(runs)}\0"

    text = _RUN_OF_NUMBERS.sub(stand_in, text.replace("\0", "?"))
    parts, long_string, in_long_string = list[str](), "", False
    keeps_docstrings = bool(re.search(r"\b(?:exec|eval)\b", text))
    for kind, part in _whole_strings(get_lexer_by_name(language.lexer, stripnl=False).get_tokens(text)):
        is_quote = is_a(kind, String) and part in ('"""', "'''")
        in_long_string ^= is_quote
        is_comment = (
            is_a(kind, Comment) and not is_a(kind, Comment.Preproc) and not is_a(kind, Comment.PreprocFile)
        )
        if is_comment and language.lexer == "kotlin" and part.startswith("/*") and "/*" in part[2:]:
            raise InputError(
                "a comment holds another; remove the inner one", line=1 + "".join(parts).count("\n")
            )
        is_long = (
            is_quote or in_long_string or (is_a(kind, String) and ("\n" in part or is_a(kind, String.Doc)))
        )
        if is_long and (keeps_docstrings or not is_a(kind, String.Doc)):
            long_string += part
            continue
        if long_string:
            # It may hold code that is run, so it stays, as a string of one line.
            parts.append(_as_string(long_string) + "\\\n" * long_string.count("\n"))
            long_string = ""
        if is_comment or is_long:
            # A directive goes on after a comment of several lines.
            is_inside = part.startswith("/*") and "\n" in part and _last_line(parts).lstrip().startswith("#")
            part = " " + ("\\\n" if is_inside else "\n") * part.count("\n")
        parts.append(part)
    return re.sub(r" \0(\d+)\0", lambda found: runs[int(found[1]) - 1], "".join(parts))


def _whole_strings(tokens: Iterable[tuple[Any, str]]) -> Iterator[tuple[Any, str]]:
    """The tokens, with no quote left inside a raw string, a template or a regular expression."""
    from pygments.token import String

    for is_string, group in groupby(tokens, lambda token: token[0] in String):
        run = list(group)
        literal = "".join(part for _, part in run) if is_string else ""
        if _RAW_STRING.fullmatch(literal):
            yield String, _as_string(literal)
        else:
            yield from (
                (
                    kind,
                    _NOT_IN_A_STRING.sub(" ", part) if kind in String.Backtick and "\n" not in part else part,
                )
                for kind, part in run
            )


def _as_string(content: str) -> str:
    return f'"{_NOT_IN_A_STRING.sub(" ", content)}"'


def _last_line(parts: list[str]) -> str:
    """The end of a text, from the last line break that no backslash removes."""
    line = ""
    for part in reversed(parts):
        *earlier, line = re.split(r"(?<!\\)\n", part + line)
        if earlier:
            break
    return line


class Conditional(NamedTuple):
    """A conditional of the preprocessor that the file does not settle."""

    lines: range
    directive: str
    has_other_branch: bool


def _preprocessed(text: str) -> tuple[str, list[Conditional]]:
    """The text without the branches that are certainly dead, and the conditionals that stay open.

    A condition is settled if it tests or compares numbers, or macros that the file itself certainly defines.
    """
    text = _CONTINUED_DIRECTIVE.sub(
        lambda found: found[0].replace("\\\n", "") + "\n" * found[0].count("\n"), text
    )
    lines, choices, macros = text.split("\n"), [], dict[str, str]()
    # For each conditional that is open: its first line, and whether each condition so far holds.
    stack: list[tuple[int, list[bool | None]]] = []
    guards = _include_guards(lines)
    for number, line in enumerate(lines):
        found = _DIRECTIVE.match(line)
        word, rest = (found[1], re.sub(r"[()]", " ", found[2]).split()) if found else ("", [])
        if word.startswith("if"):
            stack.append((number, []))
        if stack and word.startswith(("if", "el")):
            stack[-1][1].append(word == "else" or _holds(word, rest, macros, number in guards))
        is_dead = not all(_is_live(held) for _, held in stack)
        if is_dead or (stack and word.startswith(("if", "el", "end")) and None not in stack[-1][1]):
            # In Verilog, code may follow on the line of a directive.
            lines[number] = found[2] if found and word in ("else", "endif") and "`" in line else ""
            if is_dead and not (word == "endif" and all(_is_live(held) for _, held in stack[:-1])):
                lines[number] = ""
        if word in ("define", "undef") and rest and not is_dead:
            macros.pop(rest[0], None)
            if word == "define" and not any(None in held for _, held in stack):
                macros[rest[0]] = "?" if f"{rest[0]}(" in line else " ".join(rest[1:])
        if _UNSETTLES_MACROS.match(line) and (not is_dead or line.count("`") > 1):
            macros.clear()
        if word == "endif" and stack:
            first, held = stack.pop()
            if None in held:
                directive, is_choice = " ".join(lines[first].split()), len(held) - held.count(False) > 1
                choices.append(Conditional(range(first + 1, number + 2), directive, is_choice))
    return "\n".join(lines), choices


def _is_live(held: list[bool | None]) -> bool:
    return held[-1] is not False and True not in held[:-1]


def _include_guards(lines: list[str]) -> set[int]:
    """The lines of each ``ifndef`` that at once defines its macro with no value, and has no other branch."""
    guards, opened = set(), []
    written = [(number, _DIRECTIVE.match(line)) for number, line in enumerate(lines) if line.strip()]
    for (number, found), (_, below) in pairwise([*written, (0, None)]):
        if not found:
            continue
        if found[1].startswith("if"):
            opened.append(number)
            if (
                found[1] == "ifndef"
                and below
                and (below[1], below[2].split()) == ("define", found[2].split())
            ):
                guards.add(number)
        elif opened and found[1].startswith("el"):
            guards.discard(opened[-1])
        elif opened and found[1] == "endif":
            opened.pop()
    return guards


def _holds(word: str, rest: list[str], macros: dict[str, str], is_guard: bool) -> bool | None:
    condition = " ".join(rest)
    if word.endswith("def") or word == "elsif":
        return not word.endswith("ndef") if condition in macros else is_guard or None
    if not rest:
        return None
    if rest[0] == "defined" and len(rest) == 2 and rest[1] in macros:
        return True
    if compared := re.fullmatch(r"(\w+) ?([=!<>]=|[<>]) ?(\w+)", condition):
        sides = [macros.get(side, side) for side in (compared[1], compared[3])]
        if all(re.fullmatch("0|[1-9][0-9]{0,8}", side) for side in sides):
            left, right = map(int, sides)
            relation = "<" if left < right else ">" if left > right else "="
            return relation != "=" if compared[2] == "!=" else relation in compared[2]
    # In C, "true" is 0 unless a header defines it.
    return {"0": False, "false": False, "1": True}.get(macros.get(condition, condition))


class SourceCode:
    """A list of tokens, in which brackets know their partners. Past either end the text is empty."""

    def __init__(self, text: str, language: Language) -> None:
        self.language, self.source = language, text
        unknown = "" if language.lexer else _RUN_OF_NUMBERS.sub("", text)
        self.is_vhdl = language.lexer == "vhdl" or bool(_SIGN_OF_VHDL.search(unknown))
        self.is_hdl = (
            self.is_vhdl or language.lexer == "systemverilog" or bool(_SIGN_OF_VERILOG.search(unknown))
        )
        self.words: list[str] = []
        self.lines: list[int] = []
        self.partner: dict[int, int] = {}
        #: For each token, the innermost bracket that is open there, or -1.
        self.enclosing: list[int] = []
        self.conditionals: list[Conditional] = []
        if "endif" in text:
            text, self.conditionals = _preprocessed(text)
        self._source_lines = text.split("\n")
        if language.lexer == "cpp":
            text = re.sub(r"(\]|>\s*+\w++)(?=\s*+\{[\s{]*+\d)", r"\1 =", text)
        self._places: dict[str, list[int]] = {}
        words, lines, enclosing = self.words, self.lines, self.enclosing
        line, opened, closer = 1, [-1], ""
        has_rows = language.lexer in ("octave", "julia")
        #: The tokens that continue the line before theirs.
        self._joined: set[int] = set()
        # VHDL ignores letter case.
        for word in _TOKEN.findall(text.lower() if self.is_vhdl else text):
            if word[-1] == "\n":
                line += 1
                if has_rows and words[-1:] == ["..."]:
                    del words[-1], lines[-1], enclosing[-1]
                    word = "\\\n"
                if word != "\n":
                    self._joined.add(len(words))
                    continue
                self._joined.discard(len(words))
                # In MATLAB and Julia, the end of a line ends a row, as a semicolon does.
                if not has_rows or closer != "]" or words[-1] in "[;" + "," * (language.lexer == "julia"):
                    continue
                word = ";"
            elif word[0] == "," and len(word) > 1:
                # Most of a large matrix is long runs of digits and commas, each of which is cut up at once.
                run = word.replace(",", " , ").split()
                words += run
                lines += [line] * len(run)
                enclosing += [opened[-1]] * len(run)
                continue
            elif word[-1] in "\"'" and words and self._continues_string(word, line, opened[-1] >= 0):
                words[-1] = words[-1][:-1] + word.removeprefix("b")[1:]
                continue
            elif word == closer:
                self.partner[opened[-1]], self.partner[len(words)] = len(words), opened[-1]
                opened.pop()
                closer = CLOSERS.get(self[opened[-1]], "")
            enclosing.append(opened[-1])
            if word in CLOSERS:
                opened.append(len(words))
                closer = CLOSERS[word]
            words.append(word)
            lines.append(line)

    def _continues_string(self, word: str, line: int, in_brackets: bool) -> bool:
        """C and Python join neighbouring strings. One that opens with an escape can simply be appended."""
        opening = re.match(r"""(b?["'])\\""", word)
        if not (opening and self.words[-1].startswith(f"{opening[1]}\\")):
            return False
        if opening[1] == '"' and self.language.lexer in ("c", "cpp", ""):
            return True
        is_one_line = in_brackets or line == self.lines[-1] or len(self.words) in self._joined
        return is_one_line and self.language.lexer in ("python", "")

    @cached_property
    def whole(self) -> str:
        return self.text(0, len(self))

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.words))

    def places(self, word: str) -> list[int]:
        if word not in self._places:
            self._places[word] = list(compress(count(), map(word.__eq__, self.words)))
        return self._places[word]

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, position: int) -> str:
        return self.words[position] if 0 <= position < len(self.words) else ""

    def text(self, start: int, end: int) -> str:
        """These tokens, each followed by one space, which is the form that patterns are matched against."""
        return " ".join([*self.words[max(start, 0) : end], ""])

    def starts_line(self, position: int) -> bool:
        if not 0 < position < len(self):
            return True
        return self.lines[position - 1] != self.lines[position] and position not in self._joined

    def line_end(self, position: int) -> int:
        """The position after the line of this token, and after the lines that continue it."""
        return next(each for each in count(position + 1) if self.starts_line(each))

    def source_line(self, position: int) -> str:
        return self._source_lines[self.lines[position] - 1]

    def indent(self, position: int) -> int:
        return len(line := self.source_line(position)) - len(line.lstrip())

    def after(self, position: int) -> int:
        """The position after this token or, for an opening bracket, after its partner."""
        return max(position, self.partner.get(position, 0)) + 1

    def cell(self, text: str, line: int) -> GridCell:
        """An entry, with the literals of VHDL and Python spelled as `GridCell` knows them."""
        if not text.isalnum() or text[0] in "TtFf":
            lexer = self.language.lexer
            # Elsewhere these are names, which the program may give any value.
            if lexer in ("", "c", "cpp") or text.islower() or (lexer == "python" and text.istitle()):
                text = {"true": "1", "false": "0"}.get(text.lower(), text)
            text = f"the name {text}" if lexer and "$" in text[:2] else text
            if self.is_vhdl and (found := re.fullmatch(r'(\d*)([xbo]?)"(\w+)"', text)):
                bits, letter = {"x": (4, "h"), "o": (3, "o")}.get(found[2], (1, "b"))
                text = f"{found[1] or bits * len(found[3].replace('_', ''))}'{letter}{found[3]}"
            text = re.sub(r"""^hex2dec \( ["'](\w+)["'] \)$""", r"0x\1", text)
            text = re.sub(r"^16#(\w+)#$", r"0x\1", text)
            text = re.sub(r"^(0b[01_]+)$", lambda number: number[0].replace("_", ""), text)
            if self.is_vhdl or not self.language.lexer:
                text = re.sub(r"""^(["'])(\w+)\1$""", r"\2", text)
        return GridCell(text, line)
