"""What the languages' own functions do with a table, and whether a name stands for one of those."""

import builtins
import re

from gatewright.formats.tables.mentions import line_start
from gatewright.formats.tables.tokens import SourceCode

#: Calls and members that keep nothing of a table.
READERS = re.compile(
    r"len|length|Length|size|sizeof|_?countof|ARRAY_SIZE|shape|ndim|dtype|index|[iI]ndexOf|count|includes|contains"
    r"|f?printf|s?n?printf|print|println|Print(?:f|ln)?|Write(?:Line)?|putchar|disp|log|pprint|format|str|repr|hex"
    r"|join|toString|equals|assertEqual|memcmp|isinstance|all|any|set|bytes|bytearray|SBox|matrix|Matrix|deepcopy"
    r"|argsort|array_equal|tolist|tobytes|dot|[Ii]nverse|rank|nrows|ncols|keys|\$(?:display|write|size|bits|signed|unsigned)"
)
#: Of those, the ones that print or check. Any other whose result is unused must change something.
SHOWS = re.compile(r"\$?(?i:\w*print\w*|write\w*|putchar|disp\w*|log|assert\w*|format)")
#: Those that give a new table, which shares the rows of the old one.
COPIES = re.compile(
    r"list|tuple|dict|sorted|reversed|iter|copy|clone|Clone|slice|concat|copyOf|array|astype|flatten|values|items"
    r"|enumerate|zip|max|min|sum|toList"
)
#: Those that give the same entries under another name.
VIEWS = re.compile(r"T|transpose|reshape|ravel|asarray|c?begin|c?end|data")
_LIBRARIES = re.compile(
    r"np|numpy|sympy|array|copy|pprint|rich|sage|math|Math|std|Arrays?|Object|Buffer|List|(?:Ui|I)nt\d+Array|fmt|slices"
    r"|bytes|bytearray|java|System|Console"
)
#: The methods that leave their argument alone, whatever object has them.
_READS_ITS_ARGUMENT = re.compile(r"join|format|dot|equals|concat|assertEqual|log|print(?:f|ln)?")
#: The functions that need no import, in the languages that have few.
_BUILT_IN = {
    "c": r"[fs]?n?printf|memcmp|_?countof|ARRAY_SIZE",
    "cpp": r"[fs]?n?printf|memcmp|_?countof|ARRAY_SIZE|size|c?begin|c?end|data",
    "go": "len|print|println",
    **dict.fromkeys(["java", "csharp", "javascript", "typescript"], "(?!)"),
}
#: Of these calls, only the argument with this number is written.
TARGETS = {"memcpy": 0, "memmove": 0, "arraycopy": 2}


def is_of_a_library(code: SourceCode, start: int, callee: int) -> bool:
    """Whether a function with a reader's name is the language's own. Its owners begin at ``start``."""
    name, lexer = code[callee], code.language.lexer
    if start == callee and code[callee - 1] != ".":
        return not is_foreign(code, name) and bool(
            re.fullmatch(_BUILT_IN.get(lexer, r"(?![Ii]nverse).*"), name)
        )
    is_typed_copy = name == "set" and lexer in ("javascript", "typescript") and "Map" not in code.words
    return is_library(code, code[start]) or bool(_READS_ITS_ARGUMENT.fullmatch(name)) or is_typed_copy


def is_library(code: SourceCode, name: str) -> bool:
    origins = _origins(code, name)
    return all(map(_LIBRARIES.fullmatch, origins or [name]))


def is_foreign(code: SourceCode, name: str) -> bool:
    """Whether Python may import this name from a module that is not known."""
    origins = _origins(code, name) or _origins(code, "*") * (name not in vars(builtins))
    return not all(map(_LIBRARIES.fullmatch, origins))


def _origins(code: SourceCode, name: str) -> list[str]:
    """The packages from which Python imports a name."""
    origins = []
    for place in code.places("import") if code.language.lexer == "python" else ():
        first, end = line_start(code, place), max(code.line_end(place), code.after(place + 1))
        source = code[first + 1] if code[first] == "from" else ""
        for item in code.text(place + 1, end).partition(";")[0].strip("() ").split(" , "):
            package, *rest = item.split() or [""]
            if name == (rest[-1] if "as" in rest else package):
                origins.append(source or package)
    return origins
