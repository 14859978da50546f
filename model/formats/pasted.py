"""What comes along when text is pasted or exported: comments, markup, titles and invisible characters.

Every function here leaves each line at its number.
"""

import re
import unicodedata
from collections.abc import Iterator

from gatewright.runtime.errors import InputError

_INVISIBLE = re.compile("[\ufeff\u200b\u2060\x1a]")
_FENCE = re.compile(r"^```[\w+-]*[ \t]*$", re.MULTILINE)
_PROSE = re.compile(r"[ \t]*[^\W\d_][^=\n]{0,200}")
_FIRST_LINE = re.compile(r"(\s*+)(.*)")

# A spreadsheet's error cells start with # too, and must not hide the rest of their row.
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|(?://|#(?!N/A|[A-Z/0]{3,5}[!?])|%|(?<!\S)--\s)[^\n]*", re.DOTALL)
_ARGUMENT = r"\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*+\})*+\})*+\}"
_LATEX_LAYOUT = re.compile(
    rf"""\\begin\{{(?:tabular|array|longtable)\}}(?:\[\w\])?{_ARGUMENT} | \\begin\{{[\w*]+\}}(?:\[[\w!]+\])?
        | \\(?:end|caption|label|cline|cmidrule(?:\(\w+\))?){_ARGUMENT}
        | \\(?:hline|toprule|midrule|bottomrule|centering|small|footnotesize|scriptsize)\b
        | \\(?:left|right)[][().|] | \\[][]""",
    re.VERBOSE,
)
# A $ that a hex digit follows is a prefix, as in $0c.
_EMPHASIS = re.compile(
    r"""\\(?:text|math)(?:tt|bf|rm|sf|it)?\{([^{}\n]*)\} | \{\\(?:tt|bf)\b([^{}\n]*)\}
        | (?<![\w)])\*\*([^*\n]+)\*\* | \$([^$\n]*)\$(?![\da-fA-F]) | \$(?![\da-fA-F])""",
    re.VERBOSE,
)
_DRAWING = re.compile(r"[\u239b-\u23ae\u2500-\u257f]|^[ \t]*-[ \t](?=\w+[ \t]*$)", re.MULTILINE)
_DECIMAL_COMMAS = re.compile(r"^(?:\d++,0++[;\t]){2,}+\d++,0++[; \t]*$", re.MULTILINE)
#: Ends a row within a line, as LaTeX's double backslash does.
_ROW_END = "\r"
_ROW = re.compile(rf"(?:&[ \t]*\n|[^\n{_ROW_END}])++")
_OPERATION = re.compile(r"[\s\])}]*+(\.\s*(?:T|transpose|inverse)\b|\[::-1\]|\^|\*\*)", re.IGNORECASE)


def blanked(pattern: re.Pattern[str], text: str) -> str:
    """The text with a space for each match."""
    return pattern.sub(lambda match: " " + "\n" * match[0].count("\n"), text)


def line_of(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def plain_source(text: str) -> str:
    """A program without a Markdown code fence, no-break spaces and characters that cannot be seen."""
    if not text.isascii() or "\x1a" in text:
        text = _INVISIBLE.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
    return _FENCE.sub("", text) if "```" in text else text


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


def plain_numbers(text: str) -> str:
    """A table or a matrix without comments and markup. `numbered_rows` splits the result."""
    text = blanked(_COMMENT, unicodedata.normalize("NFKC", plain_source(text)))
    text = _LATEX_LAYOUT.sub(_ROW_END, text.replace("\\\\", _ROW_END))
    # One emphasis may hold another, as in $\mathtt{0c}$.
    for _ in range(2):
        text = _EMPHASIS.sub(lambda match: match[match.lastindex] if match.lastindex else "", text)
    text = blanked(_DRAWING, text)
    return _DECIMAL_COMMAS.sub(lambda row: re.sub(",0+", "", row[0]), text)


def numbered_rows(text: str) -> Iterator[tuple[int, str]]:
    """Each row that is not empty, after its line. A line that ends in ``&`` goes on in the next."""
    line, position = 1, 0
    for row in _ROW.finditer(text):
        line, position = line + text.count("\n", position, row.start()), row.start()
        yield line, row[0].replace("\n", " ")


def refuse_operation(text: str, end_of_list: int) -> None:
    """Code may go on to reverse or transpose its list, which then is not what the writer means."""
    if operation := _OPERATION.match(text, end_of_list):
        raise InputError(
            f"'{operation[1]}' follows the list, and code is not run; write out the result",
            line=line_of(text, operation.end()),
        )
