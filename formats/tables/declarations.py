"""What the code around a list says about it: its name, lengths, ranges and type."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from gatewright.formats.tables.cells import GridCell
from gatewright.formats.tables.literals import KeyedList, Nested, leaves
from gatewright.formats.tables.mentions import FREE_FORM, left_of
from gatewright.formats.tables.tokens import CLOSERS, SourceCode
from gatewright.runtime.errors import InputError

_ATTRIBUTE = re.compile(
    r"\b(?:PROGMEM|__\w+|\w*(?i:align)\w*) (?:\( (?:[^()]|\( [^()]*\) |\( \( .*?\) \) )*\) )?(?=$)"
)
_LENGTH = re.compile(r"\[ ([^\[\];:,]*)\] |; ([^\[\]]+)\] |, (\w+ )> ")
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.floordiv,
    ast.LShift: operator.lshift, ast.Pow: lambda base, exponent: base**exponent if base == 2 else 1 << 32,
}  # fmt: skip
_MAX_TYPE_DEPTH = 8
#: The widths of the types of Verilog and VHDL that need no range.
_SCALARS = dict.fromkeys(("bit", "logic", "reg", "wire", "input", "output", "std_logic", "std_ulogic"), 1)
_SCALARS |= {"function": 1, "automatic": 1, "static": 1, "byte": 8}


class Dimension(NamedTuple):
    #: None where the code does not show it.
    length: int | None
    #: None where the code does not show the direction.
    is_falling: bool | None = False
    #: A length or a range as it is written, if it leaves open which indices the entries have.
    unknown: str = ""


def head_start(code: SourceCode, sign: int) -> int:
    """Where the declaration that ends before this equals sign starts."""
    start = sign
    while start and code[start - 1] not in (";", "}", "=", ":=", *CLOSERS) and sign - start < 100:
        if start < sign and code.starts_line(start) and not code.is_hdl and code[start] != "[":
            break
        if code[start - 1] == "," and not re.search(r"^\w+ > ", code.text(start, sign)):
            break
        start = min(start - 1, code.partner.get(start - 1, start))
        if code[start] in ("parameter", "localparam", "constant", "signal", "variable") and code.is_hdl:
            break
    return start


def shared_type(code: SourceCode, start: int) -> str:
    """The type of a declarator that follows a comma and has none of its own, as S in ``bool A, S[8]``."""
    if code[start - 1] != "," or code[start + 1].isidentifier() or code.language.lexer not in FREE_FORM:
        return ""
    head = ""
    for position in (*left_of(code, start - 1), None):
        if position is not None and code[position] != ",":
            head = "" if code[position] == "=" else code.text(position, code.after(position)) + head
        elif kind := f" {head}".rpartition(f" {declared_name(head)} ")[0].strip():
            return f"{kind} "
        else:
            head = ""
    return ""


def declared_name(head: str) -> str:
    head = _ATTRIBUTE.sub("", head) or head
    for _ in range(3):
        head = re.sub(r"\[ [^\[\]]*\] |\( [^()]*\) ", "", head)
    found = re.search(r"\bvar (\w+) |(\w+) : |(\w+) \W*$", head)
    return found[found.lastindex or 0] if found else ""


def heads(code: SourceCode, name: str, own: range) -> Iterator[str]:
    """The declarations of a variable, port or function, without the other names that they declare."""
    opening = r"(?:^|[;,({}] |\b(?=extern |static ))"
    declaration = rf"{opening}((?:[^\W\d]\w* )+?(?:\[ [^\[\]]*\] )*)(?:\w+ , )*{re.escape(name)} $"
    for place in code.places(name) if not code.is_vhdl else ():
        end = place + 1
        while code[end] == "[":
            end = code.after(end)
        is_declared = place not in own and code[end] in (";", ",", ")", "(")
        found = is_declared and re.search(declaration, code.text(place - 40, place + 1))
        if found and "return" not in found[1]:
            yield found[1] + code.text(place, end)


def check_head(head: str) -> None:
    """Outside its brackets, a declaration has only names and a few signs."""
    if found := re.search(r"\[ ([^\w\s\[\]]) ; |: (\?) ", head):
        raise InputError(f"'{found[found.lastindex or 0]}' is not a type")
    for _ in range(4):
        head = re.sub(r"\[ [^\[\]]*\] |\( [^()]*\) |< [^<>]*> ", "", head)
    # A question mark after a type makes it optional.
    for word in re.sub(r"(?<=\w) \? (?=[^\W\d]|$)", " ", head).split():
        if not re.fullmatch(r"[`$]?[^\W\d]\w*|::|[:*&.#@!]", word):
            raise InputError(f"'{word[:40]}' has no place in the declaration of a table")


def _constant(code: SourceCode, expression: str, depth: int = 0) -> int | None:
    """The value of an expression of whole numbers. A name stands for the one value that the file gives it."""

    def value_of(found: re.Match[str]) -> str:
        values = {GridCell(found[0], 0).value(code.language.base or 10)} if found[0][0].isdigit() else set()
        for place in code.places(found[0]) if not values and depth < 4 else ():
            line = code.text(place + 1, code.line_end(place))
            pattern = "(.+)" if code[place - 1].endswith("define") else r"(?:: \w+ )?:?= ([^;,}]+)"
            for given in re.findall(f"^{pattern}", line):
                # A macro is text, so with no brackets its operators mix with those around it.
                is_loose = pattern == "(.+)" and not re.fullmatch(r"\S+ |\( .*\) ", given)
                is_alone = expression.strip() == found[0]
                values.add(None if is_loose and not is_alone else _constant(code, given, depth + 1))
        return f"({values.pop()})" if len(values) == 1 else "?"

    def evaluate(node: ast.expr) -> int:
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return node.value
        if isinstance(node, ast.Call) and len(node.args) == 1 and ast.unparse(node.func) == "clog2":
            return (evaluate(node.args[0]) - 1).bit_length()
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return -evaluate(node.operand)
        if not isinstance(node, ast.BinOp) or (right := evaluate(node.right)) > 1 << 16:
            raise ValueError(expression)
        return int(_OPERATORS[type(node.op)](evaluate(node.left), right))

    try:
        source = re.sub(r"(?<![$\w])\w[\w']*", value_of, expression[:200])
        source = re.sub("[ `$]", "", source)
        return value if abs(value := evaluate(ast.parse(source, mode="eval").body)) < 1 << 32 else None
    except (SyntaxError, ValueError, KeyError, ZeroDivisionError):
        return None


def lengths(code: SourceCode, declaration: str) -> list[Dimension]:
    """The lengths in a declaration of C, Java, Go or Rust. Rust lists the innermost first."""
    has_aliases = declaration and not {"typedef", "using", "type"}.isdisjoint(code.words)
    for word in filter(str.isidentifier, declaration.split() if has_aliases else ()):
        alias = (
            rf"\btypedef (?:[\w ]+ {word} ((?:\[ [^]]*\] )+)|([^;]+> ){word} );"
            rf"|\b(?:using {word} = ([^;]+);|type {word} (?:= )?((?:\[ [^]]*\] )+))"
        )
        declaration += "".join(next(iter(re.findall(alias, code.whole)), ()))
    found = []
    for written in map("".join, _LENGTH.findall(declaration)):
        length = _constant(code, written)
        # These languages fill a short list with zeros, where the others refuse it.
        may_pad = length is None and code.language.lexer in ("", "c", "cpp", "go") and written != "... "
        found.append(Dimension(length, unknown=written.replace(" ", "") * may_pad))
    return found[::-1] if "; " in declaration or "> " in declaration else found


def ranges(
    code: SourceCode, head: str, name: str, depth: int = 0, given: Sequence[Dimension] = ()
) -> list[Dimension]:
    """The ranges in a declaration of Verilog or VHDL and in the types that it names, outermost first.

    ``given`` has the ranges that the user of a VHDL type gives it, for those that it leaves open.
    """
    before, _, after = f" {head}".rpartition(f" {name} ")
    tokens, found, words = SourceCode(f"{after} {before}", code.language), [], []
    given = list(given)
    for position, word in enumerate(tokens.words):
        if tokens.enclosing[position] >= 0:
            continue
        if word != ("(" if code.is_vhdl else "["):
            words += [word] * word.isidentifier()
            continue
        end = tokens.after(position) - 1
        own = [each for each in range(position + 1, end) if tokens.enclosing[each] == position]
        for first, last in pairwise([position, *(each for each in own if tokens[each] == ","), end]):
            signs = [each for each in own if first < each < last and tokens[each] in (":", "to", "downto")]
            written = tokens.text(first + 1, last)
            if signs:
                left = tokens.text(first + 1, signs[0]).rpartition("range ")[2]
                dimension = _range(code, left, tokens[signs[0]], tokens.text(signs[0] + 1, last))
            elif not code.is_vhdl:
                # A macro may stand for a whole range.
                length = _constant(code, written)
                dimension = Dimension(length, None if length is None and "`" in written else False)
            else:
                dimension = Dimension(None, False if written == "natural range < > " else None)
            if code.is_vhdl and tokens[position - 1] != "array":
                given.append(dimension)
            else:
                outer = given.pop(0) if given else dimension
                found.append(outer if written.endswith("< > ") else dimension)
    for word in words if depth < _MAX_TYPE_DEPTH else ():
        pattern = rf"type ({word} is [^;]*);"
        if not code.is_vhdl:
            pattern = rf"typedef ([^;]*\b{word} (?:\[ [^\]]*\] )*);"
        scope = code.whole
        if (owner := re.search(rf"(\w+) :: {word} ", head)) and not code.is_vhdl:
            scope = "".join(re.findall(rf"\bpackage {owner[1]} ; (.*?)endpackage", scope))
        if len(definitions := set(re.findall(pattern, scope))) > 1:
            raise InputError(f"the type {word} has {len(definitions)} different definitions")
        for definition in definitions:
            found, given = found + ranges(code, definition, word, depth + 1, given), []
    found += given
    # A type with no range of its own is the last word before the name, or the last of all in VHDL.
    scalar = re.sub(r"\b(?:un)?signed\b", "", after if code.is_vhdl else before).split()[-1:]
    return found + [Dimension(_SCALARS[word]) for word in scalar if word in _SCALARS]


def _range(code: SourceCode, left: str, direction: str, right: str) -> Dimension:
    high, low = _constant(code, left), _constant(code, right)
    return Dimension(
        None if high is None or low is None else abs(high - low) + 1,
        direction == "downto" or (direction == ":" and high != 0),
        ""
        if 0 in (high, low) and min(high or 0, low or 0) == 0 and "-" not in (left[:1], right[:1])
        else f"{left}{direction} {right}",
    )


def shaped(nested: list[Nested], dimensions: list[Dimension]) -> list[Nested]:
    """The list in its declared shape, with index 0 first in each dimension."""
    if not dimensions:
        return nested
    (length, is_falling, _), *inner = dimensions
    sizes = [each.length or 0 for each in dimensions]
    if inner and all(isinstance(item, GridCell) for item in nested) and (step := math.prod(sizes[1:])):
        if len(nested) % step or length not in (None, len(nested) // step):
            raise InputError(f"the list has {len(nested)} entries, which do not fill {length} rows of {step}")
        if isinstance(nested, KeyedList):
            raise InputError("the entries name one index, but the array has several")
        nested = [nested[start : start + step] for start in range(0, len(nested), step)]
    if length not in (None, len(nested)):
        raise InputError(f"the array is declared with {length} entries but lists {len(nested)}")
    items = nested[::-1] if is_falling and not isinstance(nested, KeyedList) else nested
    return [item if isinstance(item, GridCell) else shaped(item, inner) for item in items]


def unpacked(nested: Nested, width: int | None) -> list[Nested]:
    """A concatenation of sized literals, cut into entries of this width from the left."""
    bits = []
    for cell in leaves(nested):
        if (value := cell.value(10)) is None or not cell.width or value < 0:
            raise InputError(f"'{cell.text[:40]}' is not a number with a width, as 4'h3 is", line=cell.line)
        bits += [(bit, cell.line) for bit in f"{value:0{cell.width}b}"]
        if len(bits) > 1 << 20:
            raise InputError("the vector has more bits than any table", line=cell.line)
    if not width or len(bits) % width:
        raise InputError(f"the {len(bits)} bits do not make entries of a known width")
    entries = (bits[start : start + width] for start in range(0, len(bits), width))
    return [GridCell(f"{width}'b" + "".join(bit for bit, _ in entry), entry[0][1]) for entry in entries]
