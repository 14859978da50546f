"""Finding a table or a matrix in code.

A table is a named literal list that is the whole right-hand side, and that nothing else changes. It may also
be a case statement or a row of assignments, and a list with no name may be all of a text. Whatever looks like
one of these counts, even if it is faulty, so that a slip in one table never makes another one the only one.
"""

import ast
import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from gatewright.formats.options import NoArraysError
from gatewright.formats.pasted import could_be_title, plain_source
from gatewright.formats.tables import declarations
from gatewright.formats.tables.cells import Grid, GridCell
from gatewright.formats.tables.changes import require_unchanged
from gatewright.formats.tables.declarations import Dimension
from gatewright.formats.tables.element_types import in_type, spelled_out, type_width
from gatewright.formats.tables.grid import cells_of, headings_of, read_grid, without_markup
from gatewright.formats.tables.labels import falling_range, require_closed_title, require_rising
from gatewright.formats.tables.libraries import is_foreign, is_library
from gatewright.formats.tables.literals import (
    EntryStatements,
    KeyedList,
    Nested,
    leaves,
    number_count,
    read_list,
    statement_runs,
)
from gatewright.formats.tables.mentions import FREE_FORM
from gatewright.formats.tables.surroundings import require_alone
from gatewright.formats.tables.tokens import CLOSERS, LANGUAGES, Language, SourceCode, without_comments
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import located

_SIGN_OF_CODE = re.compile(
    r"""[\[{(]\s*+(?: [\[{(] | $ | [-$]?[\w'".+^]++(?:\(\w+\))?(?:\s*+(?:[,;:]|=>)|\s++[\w$]) )  # A list.
        | [\[(][\w']*\d\w*[\])]\s*+[:<]?=\s*+\w++\s*+(?:[;,]\s*(?:[^\W\d]|$)|[-+^*]|$)  # One element is set.
        | :\s*+(?:\w++\s*+<?=|return\b) | \bwhen\s++\S*["\d]                            # An item of a case.
        | \bb['"] | "\\x | fromhex | \b(?:local)?param\w*\s*+(?:logic|\[)               # Bytes, or a vector.
    """,
    re.VERBOSE,
)
#: A title that ends in a formula, such as "Table 1: y = S(x)" or "y = Mx (mod 2)", and so is no assignment.
_FORMULA_TITLE = re.compile(r"\A(.*)\b[a-z] ?= ?[A-Z]\w*(?: [a-z]|\([a-z]\))?(?: \(mod 2\))?(?=[. \t]*\n)")
#: The calls that yield their list as it is.
_CONSTRUCTOR = (
    r"(?:new )?(?:\w+ \. )*(?:SBox|(?:as)?array|Array|[Mm]atrix|bytes|bytearray|tuple|list|List|Seq|Vector"
    r"|vector|u?int\d+|(?:Ui|I)nt\d+Array(?: \. (?:from|of))?|Buffer \. from|List \. of"
    r"|freeze|(?:u?(?:byte|short|int|long)A|booleanA|a)rrayOf|listOf) "
)
#: The calls whose arguments are the entries. Those of ``vector(4, 2)`` are a length and a value.
_TAKES_ENTRIES = re.compile(
    r"(?:^|[^\w] |new )(?:SBox|\w*[aA]rrayOf|listOf|of|fromhex) $|^(?:Array|List|Seq) $"
)
_SET_TYPE = re.compile(r"\b(?:(?:\w+_|multi)?set|\w*Set) <|: \w*Set $")
#: The types of C and C++ that keep a list in its order. Any other may be a structure of unknown length.
_SEQUENCE = re.compile(r"\b(?:\w*(?i:array|vector|list|string|deque|span|matrix)\w*|auto|char)\b")
_RECORD = re.compile(r"\b(?:struct|union|pair|tuple|\w*map)\b")
_SIGNED = re.compile(r"\b(?:signed|char|s?byte|int8(?:_t)?|i8)\b")
_PREFIX = re.compile(
    rf"""(?:{_CONSTRUCTOR}\( (?:["'][bBhHiIlL]["'] , )?)*"""
    r"(?:(?:GF \( 2 \) |\w+(?<!\d) ), (?P<shape>(?:\d+ , ){0,2}))?"
    rf"(?:{_CONSTRUCTOR}|' |vec ! |bytes \. fromhex "
    r"|(?:new \w+ |& )?(?P<lengths>(?:\[ [^\[\]]*\] )*)(?:(?<=\] )\w+ )?)"
)
#: The calls that take each character of a string for one byte. Node's Buffer encodes it first.
_TAKES_BYTES = re.compile(r"""(?:^|\b(?:bytes|bytearray|list|tuple|SBox) \( |fromhex |['"][bB]['"] , |& )$""")
#: Between bytes and an array of wider words, the memory is copied and not the entries.
_COPIES_MEMORY = re.compile(
    r"""['"][hHiIlL]['"] , byte"""
    r"""|\bbyte(?:s|array) \( (?:\w+ \. )*(?:(?:as)?array|u?int(?!8)\d+) \( (?!['"]B)"""
)
_ARGUMENTS = r"(?:(?:dtype|big_endian|sparse) = (?:\w+ \. )?\S+ |(?:np \. )?u?int\d* )"
_SUFFIX = re.compile(
    rf"(?:(?:, {_ARGUMENTS})*(?:, )?\) )*"
    r"(?:\. reshape \( (?:\( )?(?P<shape>\d+ , \d+ )(?:\) )?\) |as const )?"
)
#: A sentence above a named list in plain text. Its words are not code.
_TITLE = re.compile(r"\A(\s*+)[A-Z][a-z-][\w'.-]*+(?: [\w',.-]++){2,}+:?(?=\s*\n[^\n=]*=)")
_GOES_ON = re.compile(r"[^\w#@`$'\"};]+|and|or|xor|xnor|when|\d.*")
#: In these languages, brackets after a name pick entries and do not declare a length.
_UNDECLARED = ("python", "javascript", "octave", "julia")
_DEFINERS = ("def", "class", "function", "fn", "fun", "func", "as")
_JSON_OBJECT = re.compile(r'(?:\s|//.*+)*+\{\s*"(?:[a-zA-Z][\w -]+|[nm])"\s*:')
_JSON_KEYS = ("table", "sbox", "lut", "values", "matrix")
_JSON_FIELD_KEYS = ("poly", "polynomial", "modulus")
_JSON_SIZE_KEYS = ("inputs", "n", "outputs", "m")
_JSON_REMARKS = ("name", "title", "description", "comment", "source", "reference", "author", "cipher")


class _Found(NamedTuple):
    name: str
    size: int
    read: Callable[[], tuple[Nested, Grid]]


def find_grid(text: str, suffix: str, array: str | None, is_entry: Callable[[GridCell], bool]) -> Grid:
    """The entries in a text. The extension names its language, and ``array`` picks one of several tables."""
    language = LANGUAGES.get(suffix.lower(), Language())
    if not language.lexer and _JSON_OBJECT.match(plain_source(text)):
        return _json_grid(re.sub(r"(?m)^[ \t]*//.*", "", plain_source(text)), array)
    text = _cleaned(text, language)
    if _is_code(text, language):
        return _code_grid(text, language, array)
    if array:
        raise NoArraysError(f"there is no array {array}: this is not code")
    return replace(read_grid(text, is_entry), base=language.base)


# A text is read once to tell a matrix from a table, and then again as the one that it is.
@lru_cache(maxsize=1)
def _cleaned(text: str, language: Language) -> str:
    return without_comments(text, language) if language.lexer else without_markup(text)


def _is_code(text: str, language: Language) -> bool:
    if language.lexer:
        return not re.fullmatch(r"(?:[\s,]|\d\w*+)*+", text)
    lines = _FORMULA_TITLE.sub(r"\1", text.strip(), count=1).split("\n")
    while len(lines) > 1 and could_be_title(lines[0]) and re.match(r"[^\[{(]*\s\S*\s", lines[0]):
        if re.search(r"[\[{(,;]\s*$|when", lines[0]):
            break
        del lines[0]
    return any(map(_SIGN_OF_CODE.search, lines))


@lru_cache(maxsize=1)
def _code_grid(text: str, language: Language, array: str | None) -> Grid:
    code = SourceCode(text if language.lexer else _TITLE.sub(r"\1", text, count=1), language)
    found = list(_named_lists(code, bool(array)))
    found += [_Found(run.name, len(run.keys), partial(_from_statements, code, run, bool(array)))
              for run in statement_runs(code)]  # fmt: skip
    name, *indices = re.split(r"\s*\[", (array or "").strip())
    found = _chosen(found, name.lower() if code.is_vhdl else name)
    if found:
        nested, grid = found[0].read()
        if len(found) > 1:
            raise InputError(f"{len(found)} tables are called {found[0].name}; keep the one that counts")
    elif language.lexer and code[0] not in (*CLOSERS, "'", "SBox"):
        hint = "; to read a C function, give --function" if language.lexer in ("c", "cpp") else ""
        raise InputError(f"holds no table, which is a named list of numbers{hint}")
    else:
        nested, grid = _whole_text(text, code)
    for index in indices:
        if isinstance(nested, GridCell) or index not in [f"{position}]" for position in range(len(nested))]:
            raise InputError(f"there is no {array}")
        nested = nested[int(index[:-1])]
    around = (each.directive[:60] for each in code.conditionals if leaves(nested)[0].line in each.lines)
    return _with_rows(replace(grid, name=array or grid.name, conditions=tuple(around)), nested)


def _chosen(found: list[_Found], name: str) -> list[_Found]:
    """The table of this name, or the only one. Beside a longer list, a pair or a triple is no table."""
    longer = [each for each in found if each.size > 3] or found
    names = list(dict.fromkeys(each.name for each in longer))
    listed = ", ".join(names[:40]) + ", ..." * (len(names) > 40)
    if name and not any(each.name == name for each in found):
        cause = f"there is no array {name}"
        raise InputError(f"{cause}; there are {listed}") if names else NoArraysError(cause)
    if not name and len(names) > 1:
        raise InputError(f"holds {len(names)} arrays; choose one with --array: {listed}")
    return [each for each in found if each.name == name] if name else longer


def _named_lists(code: SourceCode, is_chosen: bool) -> Iterator[_Found]:
    position = 0 if {"=", ":=", "define", "`define"}.intersection(code.words) else len(code)
    while position < len(code):
        is_macro = code[position - 1].lstrip("`") == "define" and code[position + 1] in ("{", "'")
        if is_macro or code[position] in ("=", ":="):
            start = position if is_macro else declarations.head_start(code, position)
            head = code.text(start, position + is_macro)
            name, (opening, size) = declarations.declared_name(head), _first_list(code, position + 1)
            if name and size:
                yield _Found(name, size, partial(_named, code, name, start, position + 1, opening, is_chosen))
                position = code.after(opening) - 1
        position += 1


def _first_list(code: SourceCode, start: int) -> tuple[int, int]:
    """The first list of numbers in the expression that starts here, and its size; 0 if there is none."""
    for position in range(start, min(start + 40, len(code))):
        word, before = code[position], code[position - 1]
        is_outside = code.enclosing[position] <= code.enclosing[start]
        is_new_line = code.starts_line(position) and (word != "{" or code.language.lexer == "python")
        if is_outside and position > start and (word in (";", ",", "=") or is_new_line):
            break
        is_call = before.isidentifier() and word != "{" and position > start
        if word in CLOSERS and not (word == "(" and is_call and _holds_list(code, position)):
            size = number_count(code, position)
            is_plain = _PREFIX.fullmatch(code.text(start, position)) and code[position + 2] != ":"
            if size >= (2 if is_plain else 4 if word != "(" or not is_call else 8):
                return position, size
        is_vector = code.is_hdl and position == start and (code.cell(word, 0).width or 0) >= 24
        is_bytes = re.fullmatch(r"""b?["'](?:\\x\w\w){2}.*|b["'].*\\x.*""", word) and len(word) > 10
        if is_vector or is_bytes or (code[position - 2] == "fromhex" and word[0] in "\"'"):
            return position - (code[position - 2] == "fromhex"), 4
    return start, 0


def _holds_list(code: SourceCode, opening: int) -> bool:
    """Whether the arguments of a call have a list among them, and are not themselves the list."""
    inside = code.words[opening + 1 : min(code.after(opening), opening + 20)]
    return "[" in inside or "{" in inside or inside[:1] == ["("]


def _named(
    code: SourceCode, name: str, start: int, first: int, opening: int, is_chosen: bool
) -> tuple[Nested, Grid]:
    head = declarations.shared_type(code, start) + code.text(start, first - (code[first - 1] != name))
    if name in ("let", "val", "var", "auto", "mut") or _is_in_tuple(code, start, start - 1):
        raise InputError("the list is unpacked into several names", line=code.lines[start])
    nested, grid, end = _value(code, head, name, first, opening)
    if isinstance(nested, list) and not code.is_hdl and code.language.lexer in ("", "c", "cpp"):
        # C fills a list with zeros up to the length of an earlier declaration.
        with located(None, code.lines[start]):
            for earlier in declarations.heads(code, name, range(start, end)):
                if re.search(r"\b(?:extern|static) ", earlier):
                    nested = declarations.shaped(nested, declarations.lengths(code, earlier))
    depth = 0
    inner: Nested = [nested] if isinstance(nested, GridCell) else nested
    while isinstance(inner, list) and not _is_constant(code, head, first, opening, nested):
        depth, inner = depth + 1, inner[0]
    _check_surroundings(code, name, range(start, end), depth, is_chosen)
    if code.language.lexer in ("octave", "julia") and 1 < len(nested) < len(leaves(nested)):
        for place in code.places(name):
            if code[place + 1] in ("(", "[") and not any(
                code[each] == "," and code.enclosing[each] == place + 1
                for each in range(place, code.after(place + 1))
            ):
                cause = f"one index runs down the columns of {name}; write it as one row, in that order"
                raise InputError(cause, line=code.lines[place])
    return nested, replace(
        grid,
        name=name,
        whole=tuple(leaves(nested)),
        is_initial=_is_among_code(code, range(start, end)) and bool(depth),
    )


def _is_among_code(code: SourceCode, own: range) -> bool:
    """Whether the file has more than this definition."""
    return not {*code.words[: own.start], *code.words[own.stop :]} <= {";"}


def _is_constant(code: SourceCode, head: str, first: int, opening: int, nested: Nested) -> bool:
    """Whether the language lets no entry change, unless the name is given to another table."""
    lexer, words, before = code.language.lexer, set(head.split()), code.text(first, opening)
    if words & {"define", "`define"} or lexer == "octave" or "SBox " in before:
        return True
    if code.is_hdl:
        return bool(words & {"parameter", "localparam", "constant", "const"})
    # With no type, it is JavaScript's const, which fixes only the name. So does one after a star.
    is_typed = lexer in ("c", "cpp", "") and not re.fullmatch(r"(?:export )?const \w+ (?::.*)?", head)
    if is_typed and re.search(r"\bconst(?:expr)? ", head.partition("*")[0]):
        # Hardware may change what is volatile, and the linker may replace what is weak.
        return not words & {"volatile", "weak"} and "define const " not in code.whole
    if lexer in ("rust", "swift"):
        return not words & {"mut", "var"} and "mut " not in before
    is_flat = isinstance(nested, GridCell) or list not in map(type, nested)
    if re.fullmatch(r"(?:bytes|tuple|Object \. freeze) \( |bytes \. fromhex |listOf |List \. of ", before):
        return is_flat
    is_tuple = not before and "[" not in code.words[opening : code.after(opening)] and code[opening] != "{"
    return is_tuple or (lexer == "scala" and is_flat and before in ("List ", "Seq ", "Vector "))


def _is_in_tuple(code: SourceCode, start: int, comma: int) -> bool:
    """Whether a comma beside the definition that starts here builds a tuple, and parts no definitions."""
    if code[comma] != "," or code[code.enclosing[comma]] == "(" or code.is_hdl:
        return False
    if code.language.lexer:
        return code.language.lexer in ("python", "julia", "go")
    if comma < start:
        before = code.text(bisect_left(code.lines, code.lines[comma]), comma + 1)
        return bool(re.search(r"(?:^|; )(?:\w+ , )+$", before))
    return code[start] != "{" and not re.match(r"$|[^,;=]*= ", _rest_of_line(code, comma + 1))


def _rest_of_line(code: SourceCode, start: int) -> str:
    return code.text(start, code.line_end(start)) if start < len(code) else ""


def _check_surroundings(
    code: SourceCode, name: str, own: range, depth: int, is_chosen: bool, is_case: bool = False
) -> None:
    if name != "return":
        require_unchanged(code, name, own, depth)
    if not code.language.lexer and not is_chosen:
        _refuse_stray_rows(code, own.start, own.stop)
    for lines, directive, _ in (each for each in code.conditionals if each.has_other_branch):
        includes = any(code.lines[place] in lines for place in code.places("include"))
        if code.lines[own.stop - 1] in lines and (includes or not is_chosen):
            advice = (
                "remove the other branch" if includes else f"if this branch is built, pass --array {name}"
            )
            raise InputError(f"{name} depends on '{directive[:60]}'; {advice}", line=lines.start)
    if not is_chosen:
        require_alone(code, name, own, is_case)


def _refuse_stray_rows(code: SourceCode, start: int, end: int) -> None:
    """In plain text, a line of numbers beside the table may be a part of it."""
    for position in (*range(start), *range(end, len(code))):
        is_first = code.starts_line(position) or code[position - 1] == ";"
        word = code[position + (code[position] in CLOSERS)]
        if (
            is_first
            and word[:1].isdigit()
            and not re.match(r"\S+ (?:- )?[^\W\d]", code.text(position, position + 3))
        ):
            raise InputError("a number stands outside the table", line=code.lines[position])


def _whole_text(text: str, code: SourceCode) -> tuple[Nested, Grid]:
    """A list with no name, or several that are its rows, below any title."""
    language = code.language
    title = re.match(r"(?:\s*+(?![^\n]*(?:[\[{]|[(,]\s*\n))\w[^\n=]*+\n(?=\s*\S))*(?:[^\n\[{(=]*:)?", text)
    lines = title[0].split("\n") if title and not language.lexer else [""]
    for number, line in enumerate(lines, 1):
        if len(re.findall(r"\b\d\w*", line)) > len(re.findall(r"\b[^\W\d]\w*", line)):
            raise InputError("a number stands outside the rows", line=number)
        require_rising(headings_of(line, cells) if (cells := cells_of(line, number)) else [])
    for number, line in [(number, line) for number, line in enumerate(lines, 1) if line.strip()][-1:]:
        require_closed_title(line, number)
    body = "\n" * (len(lines) - 1) + text[len("\n".join(lines)) :]
    code = code if body == text else SourceCode(body, language)
    if _are_cycles(code, "\n".join(lines)):
        cause = "this looks like the cycles of a permutation; list its values, in square brackets"
        raise InputError(cause, line=code.lines[0])
    if code[0] in CLOSERS and code[code.after(0)] in (",", code[0]):
        code = SourceCode(f"[{body.rstrip().rstrip(';')}]", language)
    opening, size = _first_list(code, 0)
    if not size and code[0] not in CLOSERS:
        raise InputError("there is no table here", line=code.lines[0] if code.lines else None)
    nested, grid, end = _value(code, "", "", 0, opening)
    if rest := code.text(end, len(code)).strip("; "):
        raise InputError(f"'{rest[:30]}' follows the list", line=code.lines[end])
    return nested, grid


def _are_cycles(code: SourceCode, title: str) -> bool:
    """Cycles of one length would pass for rows. They hold each number once, and open with their least."""
    if code[0] == "(" == code[code.after(0)] and not code.starts_line(code.after(0)):
        return True
    groups = [re.findall(r"\w+", inside) for inside in re.findall(r"(?<!\w )\( ([^()\[\]{}]*)\)", code.whole)]
    cycles = [[GridCell(text, 0).value(16) or 0 for text in group] for group in groups if group]
    if cycles and "cycl" in title.lower():
        return True
    is_permutation = sum(map(len, cycles)) == len({value for cycle in cycles for value in cycle})
    return len(cycles) > 1 and is_permutation and all(cycle[0] == min(cycle) for cycle in cycles)


def _value(code: SourceCode, head: str, name: str, first: int, opening: int) -> tuple[Nested, Grid, int]:
    """The right-hand side that starts at ``first``, in its declared shape, and the position after it."""
    with located(None, code.lines[opening]):
        declarations.check_head(head)
        nested = _literal(code, opening)
        has_keys = isinstance(nested, KeyedList)
        if (
            code.text(opening, opening + 2) == "( [ "
            and code.text(code.after(opening + 1), code.after(opening)) == ", ) "
        ):
            raise InputError("the comma makes a tuple that holds the list; remove the comma")
        if code.language.lexer in _UNDECLARED and re.search(rf"\b{name} [\[(]", head):
            raise InputError(f"this sets a part of {name}, and code is not run; write out the whole table")
        if code.language.lexer == "python" and code[opening] == "{" and not has_keys:
            raise InputError("a set has no order; write the table in square brackets")
        if _SET_TYPE.search(spelled_out(code, head)):
            raise InputError("a set does not keep the order of its entries; declare the table as an array")
        _require_list(code, head, name, code.text(first, opening), has_keys)
        end = _end_of_statement(code, first, opening)
        before, after = code.text(first, opening), code.text(code.after(opening), end)
        _require_entries(code, first, opening, is_typed=head != f"{name} " * bool(name), has_keys=has_keys)
        prefix, suffix = _PREFIX.fullmatch(before), _SUFFIX.fullmatch(after)
        if (
            not prefix
            or not suffix
            or before.count("(") - before.count(")") != after.count(")") - after.count("(")
        ):
            extra, place = (after, "follows") if prefix else (before, "precedes")
            shown = extra.replace(" ", "").lstrip(")")[:40] or code[end]
            cause = f"'{shown}' {place} the list, and code is not run"
            raise InputError(f"{cause}; write out the result", line=code.lines[end - 1 if prefix else first])
        is_string = code[opening] not in CLOSERS and not code.is_hdl
        if (is_string and not _TAKES_BYTES.search(before)) or (
            _COPIES_MEMORY.search(before) and "uint8" not in after
        ):
            raise InputError("this call converts the entries, and code is not run; write out the result")
        declaration, open_order = spelled_out(code, re.sub(rf"\b{name} ", "", head) + before + after), ""
        if code.language.lexer == "octave":
            # One entry of an integer type gives that type to all.
            casts = re.findall(r"\bu?int\d+ \( ", code.text(opening, end))
            declaration += "".join(sorted(set(casts)))
        width = type_width(declaration)
        ring = re.search(r"(?:[Mm]atrix|vector) \( ([^\W\d]\w*) ,", before)
        if ring and ring[1] not in ("ZZ", "QQ") and code.language.lexer == "python":
            _require_bits(nested, ring[1])
        if code.is_hdl and name:
            is_packed = code[opening] not in CLOSERS or (code[opening] == "{" and before != "' ")
            nested, width, open_order = _in_ranges(code, head, name, nested, is_packed)
            joins = not is_packed and re.search(r"(?<!' )\{ ", code.text(opening + 1, end))
            if joins and any(cell.width != width for cell in leaves(nested)):
                raise InputError("inner braces join bits here, and list no entries; write '{ for a list")
        elif isinstance(nested, list):
            open_order = falling_range(head)
            # The second pair of braces around a std::array is no dimension.
            nested = (
                nested[0]
                if "array <" in head and len(nested) == 1 and isinstance(nested[0], list)
                else nested
            )
            shape = [
                Dimension(int(size)) for size in re.findall(r"\d+", prefix["shape"] or suffix["shape"] or "")
            ]
            if len(shape) == 1 and isinstance(nested[0], GridCell):
                if code[first - 1] == ":=" and len(nested) != (shape[0].length or 0) ** 2:
                    raise InputError("one size can count the rows or the columns; give both")
                shape.append(Dimension(len(nested) // (shape[0].length or 1)))
            for dimensions in (
                declarations.lengths(code, head),
                declarations.lengths(code, prefix["lengths"] or ""),
                shape,
            ):
                nested = declarations.shaped(nested, dimensions)
                # With no type before it, S[x] is a paper's notation and declares nothing.
                is_declared = code.language.lexer or not head.startswith(f"{name} ")
                unknown = [each.unknown for each in dimensions if each.unknown]
                if unknown and is_declared and not _looks_complete(nested):
                    cause = "the list may be shorter, and end in zeros; write the length as a number"
                    raise InputError(f"this file does not settle the length {unknown[0]}, so {cause}")
        base = code.language.base
        typed = _mapped(nested, lambda cell: in_type(cell, declaration, width, code)) if width else nested
    is_run = isinstance(typed, GridCell)
    return typed, Grid([], is_code=not is_run, base=None if is_run else base, open_order=open_order), end


def _require_list(code: SourceCode, head: str, name: str, before: str, has_keys: bool) -> None:
    """Refuse a call or a type that may make something else of its list."""
    lexer = code.language.lexer
    if has_keys and before and lexer == "python":
        raise InputError("a call on a dictionary takes its keys; write out a list")
    for word in re.findall(r"(?<!\. )(?<!\w)([^\W\d]\w*) (?=\(|$)", before):
        if any(
            code[place - 1] in _DEFINERS or (code[place + 1] == "=" and code.starts_line(place))
            for place in code.places(word)
        ):
            raise InputError(f"this file defines {word}, and code is not run; write out the result")
    for word, dot in (
        re.findall(r"(?<!\. )(?<!\w)([^\W\d]\w*) (?:(\.) |\(|$)", before) if lexer == "python" else ()
    ):
        if not is_library(code, word) if dot else word != "GF" and is_foreign(code, word):
            raise InputError(f"{word} comes from another file, and code is not run; write out the result")
    if lexer in ("c", "cpp") and name and not before:
        kind = spelled_out(code, re.sub(r"\w+ :: ", "", f" {head}".rpartition(f" {name} ")[0] + " ")).strip()
        is_defined = any(
            re.search(rf"\b(?:struct|union|class) {word} |\}} {word} [;\[]", code.whole)
            for word in filter(str.isidentifier, (kind or name).split())
        )
        is_list = not kind or declarations.lengths(code, head) or _SEQUENCE.search(kind)
        if is_defined or _RECORD.search(kind) or not is_list:
            raise InputError("its type may be a structure; declare it as an array of integers")


def _require_bits(nested: Nested, ring: str) -> None:
    """Sage takes a number as a multiple of 1, so that 2 is 0 in every field of characteristic 2."""
    for cell in leaves(nested):
        if cell.text[0].isdigit() and (cell.value(10) or 0) > 1:
            cause = (
                f"Sage reduces {cell.text[:40]} in {ring}; write a polynomial, or a plain list of the numbers"
            )
            raise InputError(cause, line=cell.line)


def _require_entries(code: SourceCode, first: int, opening: int, is_typed: bool, has_keys: bool) -> None:
    """Refuse brackets whose content only looks like the entries."""
    before = code.text(first, opening)
    if code[opening] == "(" and _PREFIX.fullmatch(before) and not _TAKES_ENTRIES.search(before):
        is_call = bool(before) and code[opening - 1].isidentifier()
        if is_call or code.language.base == 8:
            raise InputError("the numbers in these round brackets are not its entries; write out a list")
    if is_typed or (code[opening] == "{" and not has_keys):
        _refuse_characters(code, range(opening, code.after(opening)))


def _refuse_characters(code: SourceCode, span: range) -> None:
    if not code.is_vhdl and re.search(r"'\w'", code.text(span.start, span.stop)):
        cause = "the entries are characters, whose codes are not their digits; write numbers"
        raise InputError(cause, line=code.lines[span.start])


def _looks_complete(items: list[Nested]) -> bool:
    """No one means a permutation, a square matrix or rows of bits to be filled up with zeros."""
    cells = leaves(items)
    if isinstance(items[0], list) and (
        len(items) ** 2 == len(cells) or {c.text for c in cells} <= {"0", "1"}
    ):
        return True
    return any({cell.value(base) for cell in cells} == set(range(len(cells))) for base in (8, 10, 16))


def _mapped(nested: Nested, change: Callable[[GridCell], GridCell]) -> Nested:
    return change(nested) if isinstance(nested, GridCell) else [_mapped(item, change) for item in nested]


def _literal(code: SourceCode, opening: int) -> Nested:
    """A list, a string of bytes or one long number."""
    is_hex = code[opening - 1] == "fromhex" and code.after(opening) == opening + 3
    word, line = code[opening + is_hex], code.lines[opening]
    if word in CLOSERS:
        items = read_list(code, opening)
        if not leaves(items):
            raise InputError("the list is empty")
        return items
    if code.is_hdl:
        return code.cell(word, line)
    if word[0] == '"' and re.search(r"\\x[\da-fA-F]{3}", word) and code.language.lexer != "python":
        raise InputError("C reads all the digits after \\x as one character; write each byte as an escape")
    try:
        content = bytes.fromhex(word[1:-1]) if is_hex else ast.literal_eval("b" + word.removeprefix("b"))
    except (ValueError, SyntaxError) as error:
        raise InputError(f"{word[:40]} is not a string of bytes") from error
    return [GridCell(hex(byte), line) for byte in content]


def _end_of_statement(code: SourceCode, first: int, opening: int) -> int:
    end, is_macro = code.after(opening), code[first - 2].endswith("define")
    ends_with_line = is_macro or code.language.lexer not in FREE_FORM
    while end < len(code):
        if code.enclosing[end] <= code.enclosing[first] and code.partner.get(end, end) >= first:
            is_next = code[end] == "," and not re.match(r"[\d\[{(-]", code[end + 1])
            is_next = is_next and not _is_in_tuple(code, opening, end)
            goes_on = _GOES_ON.fullmatch(code[end]) or (code[end] == "'" and not code.starts_line(end))
            goes_on = goes_on and not (
                code.language.lexer == "python" and code.enclosing[end] < 0 and not code[end][0].isdigit()
            )
            goes_on = goes_on or (code[end][0] == code[opening][0] == '"' and not is_macro)
            if code[end] == ";" or is_next or (ends_with_line and code.starts_line(end) and not goes_on):
                break
        elif code.partner.get(end, end) < first:
            break
        end = code.after(end)
    return end


def _in_ranges(
    code: SourceCode, head: str, name: str, nested: Nested, is_packed: bool
) -> tuple[Nested, int | None, str]:
    """The entries of a constant in Verilog or VHDL, their width, and why their order is open, if it is."""
    dimensions = declarations.ranges(code, head, name)
    is_unpacked = not code.is_vhdl and not head.endswith(f"{name} ")
    depth = max(len(_levels(nested)), 1)
    for dimension in dimensions[: max(len(dimensions) - 1, 1) if is_packed else depth]:
        if dimension.unknown:
            raise InputError(f"the range {dimension.unknown}of {name} has no end at 0")
    if is_packed and not is_unpacked:
        if len(dimensions) < 2:
            digits = declarations.unpacked(nested, 4)
            declarations.shaped([*digits] * 4, dimensions)
            run = GridCell("".join(f"{cell.value(2):x}" for cell in leaves(digits)), leaves(nested)[0].line)
            is_list = (
                isinstance(nested, list) and len(nested) > 1 and len({c.width for c in leaves(nested)}) == 1
            )
            return nested if is_list else run, None, f"{name} is one vector"
        nested, depth = declarations.unpacked(nested, dimensions[-1].length), len(dimensions) - 1
    width = dimensions[depth].length if len(dimensions) > depth else None
    directions = [each.is_falling for each in dimensions] + [None] * depth
    keyed = [all(isinstance(each, KeyedList) for each in level) for level in _levels(nested)] + [
        False
    ] * depth
    is_known = all(keyed[level] or directions[level] is not None for level in range(depth))
    if isinstance(nested, list):
        nested = declarations.shaped(nested, dimensions[:depth])
    return nested, width, "" if is_known else f"the range of {name} is not in this file"


def _levels(nested: Nested) -> list[list[list[Nested]]]:
    """The lists at each depth, the outermost first."""
    levels, level = [], [nested]
    while lists := [each for each in level if isinstance(each, list)]:
        levels.append(lists)
        level = [item for each in lists for item in each]
    return levels


def _from_statements(code: SourceCode, run: EntryStatements, is_chosen: bool) -> tuple[Nested, Grid]:
    (selector, function), entries = run.selector(code), run.entries(code)
    own = range(run.start - 2 * (code[run.start - 1] == "<="), run.end)
    _check_surroundings(code, run.name, own, int(not run.is_case), is_chosen, run.is_case)
    _refuse_characters(code, own)
    indices = int(not run.is_case)
    for head in declarations.heads(code, function or run.name, own):
        if code.is_hdl:
            dimensions = declarations.ranges(code, head, function or run.name)
            # An index that uses up the only range of a vector picks one bit.
            of_bits = dimensions and re.search(r"\b(?:reg|logic|wire|bit) (?:\w*signed )?\[ ", head)
            width = next((each.length for each in dimensions[indices:]), 1 if of_bits else None)
        else:
            width = type_width(spelled_out(code, head))
            declarations.shaped(entries, declarations.lengths(code, head)[:indices])
        entries = [in_type(cell, head, width, code) for cell in leaves(entries)]
    for name in filter(None, (selector, function)):
        require_unchanged(code, name, own, 0)
    if function and code.language.lexer in ("javascript", "typescript"):
        for place in (each for each in code.places("return") if each in own and code.starts_line(each + 1)):
            raise InputError("this return ends with its line, and so has no value", line=code.lines[place])
    inputs = list(declarations.heads(code, selector, own)) if selector else []
    for head in inputs:
        kind = spelled_out(code, head)
        is_signed = bool(_SIGNED.search(kind) and "unsigned" not in kind)
        # Verilog compares a signed selector with a label of its own width bit by bit.
        is_cut = code.is_hdl and is_signed and not run.keys[0].width
        if is_cut or (not code.is_hdl and len(entries) > 1 << (type_width(kind) or 32) - is_signed):
            raise InputError(f"the type of {selector} cannot hold every label", line=code.lines[run.start])
    inputs = inputs if code.is_hdl else []
    # A first argument with no type is one bit.
    untyped = rf"\bfunction [^;(]*\( {selector} [,)] (?!.*endfunction)"
    if code.is_hdl and not code.is_vhdl and re.search(untyped, code.text(0, run.start)):
        inputs.append(f"logic {selector} ")
    for head in inputs:
        for width, _, _ in declarations.ranges(code, head, selector)[:1]:
            if width and len(entries).bit_length() != width + 1:
                cause = f"the case has {len(entries)} entries for the {width} bits of {selector}"
                raise InputError(cause, line=code.lines[run.start])
    # The entries are in the order of their keys, and their lines are no rows.
    is_initial = not run.is_case and _is_among_code(code, own)
    return [entries], Grid([], is_code=True, base=code.language.base, name=run.name, is_initial=is_initial)


def _with_rows(grid: Grid, nested: Nested) -> Grid:
    """The innermost lists are the rows. The rows of a flat list are its lines."""
    level: list[Any] = [[nested] if isinstance(nested, GridCell) else nested]
    is_flat = True
    while any(list in map(type, row) for row in level):
        level, is_flat = [item for row in level for item in row], False
        for row in level:
            line = (leaves(row) or leaves(nested))[0].line
            if isinstance(row, GridCell):
                raise InputError("a number stands outside the rows", line=line)
            if len(row) != len(level[0]) and isinstance(level[0], list):
                raise InputError(
                    f"this row has {len(row)} entries, but the first has {len(level[0])}", line=line
                )
    if any(KeyedList in map(type, row) for row in level):
        cause = "keys within keys do not show which are the rows; write a list of lists"
        raise InputError(cause)
    for row in level if grid.base else ():
        for cell in dict.fromkeys(row):
            if cell.text[0].isalpha() and cell.is_number and len(cell.text) > 1:
                raise InputError(f"'{cell.text[:40]}' is a name, and not a number", line=cell.line)
    return replace(grid, rows=level, is_flat=is_flat, only_spaces=isinstance(nested, GridCell))


def _json_grid(text: str, array: str | None) -> Grid:
    try:
        pairs = json.loads(text, object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON: {error.msg}", line=error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise InputError("invalid JSON: it is nested too deeply, or holds a huge number") from error
    document = {key.lower(): value for key, value in pairs}
    lists = [key for key, value in document.items() if isinstance(value, list)]
    keys = [array.lower()] if array else [key for key in _JSON_KEYS if key in document] or lists
    if len(keys) != 1 or len(document) != len(pairs) or not isinstance(document.get(keys[0]), list | str):
        raise InputError(
            f'a JSON object must hold one "table", or --array must name one of: {", ".join(lists)}'
        )
    known = (keys[0], *_JSON_SIZE_KEYS, *_JSON_FIELD_KEYS, *_JSON_REMARKS)
    for other, value in document.items():
        is_another_table = isinstance(value, list | tuple) and (array or other == "inverse")
        if other not in known and not is_another_table:
            raise InputError(f'the key "{other[:40]}" is unknown, and may change the meaning; remove it')
    code = SourceCode(text, Language())
    # A word in a remark must not turn the quoted entries into the bit strings of VHDL.
    code.is_vhdl = code.is_hdl = False
    key = next(
        position
        for position, word in enumerate(code.words)
        if code.enclosing[position] == 0 and code[position + 1] == ":" and json.loads(word).lower() == keys[0]
    )
    if isinstance(table := document[keys[0]], str):
        grid = find_grid("\n" * (code.lines[key] - 1) + table, "", None, lambda cell: cell.is_number)
    else:
        with located(None, code.lines[key]):
            is_quoted = any(isinstance(entry, str) for entry in table)
            grid = _with_rows(Grid([], is_code=not is_quoted), _literal(code, key + 2))
    inputs, outputs = _json_size(document, "inputs", "n"), _json_size(document, "outputs", "m")
    if grid.is_flat and inputs is not None and len(grid.rows[0]).bit_length() != inputs + 1:
        raise InputError(f'"inputs" is {inputs}, but the table has {len(grid.rows[0])} entries')
    return replace(grid, name=keys[0], outputs=outputs, poly=_json_setting(document, *_JSON_FIELD_KEYS))


def _json_setting(document: dict[str, Any], *synonyms: str) -> str | None:
    values = {str(document[key]) for key in synonyms if document.get(key) is not None}
    if len(values) > 1:
        raise InputError(f"the keys {' and '.join(key for key in synonyms if key in document)} disagree")
    return next(iter(values), None)


def _json_size(document: dict[str, Any], key: str, synonym: str) -> int | None:
    written = _json_setting(document, key, synonym)
    if (size := GridCell(written or "", 1).value(10)) is None and written is not None:
        raise InputError(f'"{key}" must be the number of {key[:-1]} bits')
    return size
