"""Whether a table keeps the entries of its definition. Code is not run, so each mention must show it.

A mention is followed outwards, as from ``M`` to ``M[i]`` and ``list(M[i])``, until it ends in a form that
only reads, such as an operand of ``^``. If it is given to another name or to a parameter of a function in the
file, every mention of that name is followed too. Any other form is refused.
"""

import re
from itertools import islice, takewhile
from typing import NamedTuple

from gatewright.formats.tables import mentions
from gatewright.formats.tables.hidden import hidden_mentions
from gatewright.formats.tables.libraries import COPIES, READERS, SHOWS, TARGETS, VIEWS, is_of_a_library
from gatewright.formats.tables.mentions import ASSIGNS, KEYWORDS, ends_operand, is_applied, left_of, right_of
from gatewright.formats.tables.tokens import SourceCode
from gatewright.runtime.errors import InputError

_CALLBACK = re.compile(
    r"\. (?:map|forEach|every|some|filter|find|findIndex) \( (?:\w+ |\( \w+ (?:, \w+ )?\) )=> "
)
_COMPARES = ("==", "!=", "<", "<=", ">", ">=", "is", "not", "in")
_ARITHMETIC = ("^", "|", "&", "+", "-", "*", "/", "%", "@", "~", "!", "xor")
#: The words that may follow an operand. Any other may be a macro or a method that writes to it.
_INFIXES = (
    frozenset(
        [
            "instanceof",
            "shl",
            "shr",
            "ushr",
            "mod",
            "rem",
            "xnor",
            "nand",
            "nor",
            "sll",
            "srl",
            "rol",
            "ror",
            "to",
            "downto",
            "end",
            "after",
        ]
    )
    | KEYWORDS
)
#: An operator of several tokens that may assign. Behind a type, ``>`` may stand before a plain ``=``.
_UPDATES = re.compile(
    r"\? \? |(?:[-+*&|^@.:!?] ){1,2}(?:[-+*/%^&|:]?|<<|>>)= |> >>= |:: = |! (?:\+\+|--|[.\[]) |< : "
)
_MEMBER_BY_REFERENCE = re.compile(r"[{;:] (?:\w+ )+& \w+ ; ")
_CAST = re.compile(r"\( (?!const )[\w ]+\* \)|const_cast")
#: The most words and bracketed groups in a list of targets.
_LONGEST_TARGETS = 256
_BINDERS = ("del", "delete", "define", "`define", "import", "as", "def", "class", "for", "clear", "load")
#: After these, a type may stand between a name and its value.
_DECLARERS = ("const", "constant", "static", "val", "let", "var")
#: Here a call or a macro can write to a number that it is given, with no sign of that where it is called.
_BY_REFERENCE = ("", "c", "cpp", "systemverilog", "vhdl", "rust")
_POINTERS = ("", "c", "cpp", "go", "csharp")


class _Name(NamedTuple):
    word: str
    scope: range
    #: The number of indices that lead from it to an entry.
    levels: int
    #: It is a macro, and its arguments are no index.
    takes_arguments: bool = False


class _SourcePart(NamedTuple):
    """An expression that stands for the table, for a row or for an entry."""

    start: int
    end: int
    levels: int


class _MayChangeError(Exception):
    """A mention has none of the forms that only read."""


def require_unchanged(code: SourceCode, name: str, own: range, depth: int) -> None:
    """Refuse a table unless all code outside its own definition only reads it.

    ``depth`` indices lead to an entry. It is 0 for a constant, whose name can at most be given to another.
    """
    follower, place, through = _Follower(code, _Name(name, range(len(code)), depth)), own.start, name
    try:
        if depth and code[own.start - 1] == "=":
            follower.follow(_SourcePart(own.start, own.stop, depth))
        for known in follower.names:
            for place in hidden_mentions(code, through := known.word, own, known.levels):  # noqa: B007
                raise _MayChangeError
            for place in code.places(through):
                if place in known.scope and place not in own:
                    follower.check(known, place, is_constant=not depth)
    except _MayChangeError:
        cause = f"{name} is set or changed here too{f' through {through}' * (through != name)}, or may be"
        advice = "code is not run, so copy the final table into a file of its own"
        raise InputError(f"{cause}; {advice}", line=code.lines[place]) from None


class _Follower:
    def __init__(self, code: SourceCode, table: _Name) -> None:
        self._code, self._lexer = code, code.language.lexer
        self._has_pointers = self._lexer in _POINTERS and not code.is_hdl
        #: The table's own name, and then each that may stand for a part of it. The list grows.
        self.names = [table]

    def check(self, name: _Name, place: int, is_constant: bool) -> None:
        code, start, end = self._code, place, place + 1
        while code[start - 1] in (".", "::") or code.text(start - 2, start) == "- > ":
            owner = start - 2 - (code[start - 1] == ">")
            if not ends_operand(code, owner):
                break
            while code[owner] in (")", "]") and is_applied(code, code.partner.get(owner, 0)):
                owner = code.partner[owner] - 1
            start = min(owner, code.partner.get(owner, owner))
        is_alias = name is not self.names[0]
        if is_alias and self._is_rebound(name, start, place):
            return
        is_declared = not is_alias and code[place - 1] in _DECLARERS
        if is_declared and any(code[each] in ("=", ":=") for each in right_of(code, place)):
            raise _MayChangeError
        if name.takes_arguments and code[end] == "(":
            end = code.after(end)
        if not is_constant:
            if not self._is_declared(start, end):
                self.follow(_SourcePart(start, end, name.levels))
            return
        while is_applied(code, end) or (code[end] == "." and code[end + 1].isidentifier()):
            end = code.after(end + (code[end] == "."))
        if self._is_target(start, end) or (self._lexer == "rust" and self._is_bound_again(start)):
            raise _MayChangeError

    def _is_bound_again(self, start: int) -> bool:
        """Whether the name stands in the pattern of a ``let``."""
        words = [self._code[each] for each in self._outwards(start)]
        return next((word for word in words if word in ("let", "=", ":")), "") == "let"

    def _is_rebound(self, name: _Name, start: int, place: int) -> bool:
        """Whether another name is only declared here, or pointed at something else."""
        code, after = self._code, self._code[place + 1]
        if code[place - 1] == "define":
            return True
        if not name.levels:
            return code[place - 1] == "&" and after in ("=", ":", "{", "(") and self._is_type(place - 2)
        if self._is_prefix(start - 1, "*") or is_applied(code, place + 1):
            return code[place + 1] == "[" and self._is_type(start - 1)
        if (
            self._has_pointers
            and self._lexer
            and after in ("++", "--", "+=", "-=")
            and code[place + 2] in ";,)"
        ):
            return code[start - 1] in (";", ",", "{", "}")
        if code[start - 1] in ("++", "--"):
            return self._has_pointers and code[start - 2] in (";", ",", "{", "}") and after in (";", ",", ")")
        if code[start - 1] == ")" and code[code.partner.get(start - 1, 0) - 1] not in KEYWORDS:
            return False
        is_loop = after in (":", "of") and code[code.enclosing[place] - 1] == "for"
        is_updated = ASSIGNS.fullmatch(after) and after not in ("=", ":=")
        return is_loop or (not is_updated and after not in ("++", "--") and self._is_target(start, place + 1))

    def _is_type(self, position: int) -> bool:
        """Whether a type ends here, so that a name after it is being declared."""
        code = self._code
        while code[position] in ("*", "&"):
            position -= 1
        if code[position] == "]" and (code.is_hdl or code[position - 1] == "["):
            return self._is_type(code.partner.get(position, 0) - 1)
        word = code[position]
        return (
            word.isidentifier()
            and word not in {*KEYWORDS, *_BINDERS, "ref", "out", "mut"} - {"const", "let", "var"}
            and code[position - 1] not in ("@", "define")
            and not mentions.starts_statement(code, position + 1)
        )

    def _is_prefix(self, position: int, sign: str) -> bool:
        """Whether this sign stands here with no operand on its left. A bracket there may be a cast."""
        code = self._code
        if code[position] != sign or (sign == "&" and code[position - 1] == "&"):
            return False
        if code[position - 1] == ")":
            opening = code.partner.get(position - 1, 0)
            is_cast = re.fullmatch(r"\( (?:[^\W\d]\w* |:: )+(?:\* )*\) ", code.text(opening, position))
            is_header = code[opening - 1] in ("if", "for", "while") or code[opening - 2] == "define"
            return is_header or bool(is_cast and not is_applied(code, opening))
        return mentions.starts_statement(code, position) or not ends_operand(code, position - 1)

    def _is_declared(self, start: int, end: int) -> bool:
        """Whether the name is only listed, as by ``extern``, ``global`` or a list of parameters."""
        code, opening = self._code, self._code.enclosing[start]
        while code[end] == "[":
            end = code.after(end)
        if self._is_target(start, end):
            return False
        is_parameter = code[opening] == "(" and code[start - 1] != "="
        if is_parameter and (code[opening - 2] == "module" or mentions.function_at(code, opening - 1)):
            return True
        if re.search(
            r"\b(?:global|nonlocal|export \{|exports = \{|signal) (?:\w+ , )*$", code.text(start - 20, start)
        ):
            return True
        is_typed = self._lexer in ("", "c", "cpp", "java", "csharp", "systemverilog")
        is_last = code[end] in (";", ",", ")") or (not self._lexer and code[end].isidentifier())
        return (is_typed and is_last and code[start - 1] not in ("*", "&") and self._is_type(start - 1)) or (
            code[start - 1] == "var"
        )

    def _is_target(self, start: int, end: int) -> bool:
        """Whether an assignment or a loop writes to this expression, alone or as one of several."""
        code, before = self._code, self._code[start - 1]
        if ASSIGNS.fullmatch(code[end]) or {before, code[end]} & {"++", "--"}:
            return True
        if before in _BINDERS and not mentions.starts_statement(code, start):
            return True
        if _UPDATES.match(code.text(end, end + 4)) and not mentions.starts_statement(code, end):
            return True
        if code[end] in _ARITHMETIC and not mentions.starts_statement(code, end) and self._lexer != "octave":
            return False
        left = [code[each] for each in islice(left_of(code, start), _LONGEST_TARGETS)]
        opening = code.enclosing[start]
        if code[end] == "<=" and code.is_hdl:
            return code[opening] not in ("(", "[") and not {"=", "<=", ":=", "when"} & {*left[:1]}
        if code[end] == ":" and self._lexer == "python" and left[:1] in ([], [":"]) and opening < 0:
            return True
        is_listed = before in (",", "(", "[", "{", "*", "...", ":", "=", "}", ")") or not ends_operand(
            code, start - 1
        )
        ends_item = code[end] in (",", ")", "]", "}", ";", "in", "of") or mentions.starts_statement(code, end)
        is_loose = code[opening] == "[" and self._lexer == "octave"
        if not (is_loose or (ends_item and (is_listed or not left))) or is_applied(code, opening):
            return False
        if next((word for word in left if word in ("in", "=", ":=", *_BINDERS)), "") in _BINDERS:
            return before == ","
        if code[end] in ("in", "of"):
            return code[opening - 1] == "for" and not left
        # Where a comma also parts declarations or expressions, several targets need brackets around them.
        if (
            self._lexer in ("", "python", "go", "julia")
            and code[end] == ","
            and (self._lexer or "=" not in left)
        ):
            sign = next(
                (
                    code[each]
                    for each in islice(right_of(code, end), _LONGEST_TARGETS)
                    if code[each] in ("=", ":=", ":")
                ),
                "",
            )
            if sign in ("=", ":="):
                return True
        # In some languages the brackets after "for" hold only its targets.
        is_header = code[opening - 1] in ("if", "while", "for", "switch", "case")
        is_pattern = opening >= 0 and (not is_header or code[code.after(opening)] in ("in", "=", ","))
        is_block = (
            code[opening] == "{"
            and not code.is_hdl
            and (code[end] == ";" or code[opening - 1] in (")", "else"))
        )
        if not is_pattern or is_block or (code[code.after(opening)] in ("++", "--") and code[opening] != "("):
            return False
        return not self._is_prefix(opening - 1, "*") and self._is_target(opening, code.after(opening))

    def follow(self, first: _SourcePart) -> None:
        """Follow an expression outwards to a form that only reads."""
        part: _SourcePart | None = first
        while part:
            part = self._selected(part) or self._used(part)

    def _selected(self, part: _SourcePart) -> _SourcePart | None:
        """The expression with its next index or member, if it has one."""
        code, (start, end, levels) = self._code, part
        if is_applied(code, end):
            indices = [code.text(each.start, each.stop) for each in mentions.items(code, end)]
            # A string picks a method in JavaScript.
            if levels and re.match("[\"']", indices[0]) and self._lexer in ("javascript", "typescript"):
                raise _MayChangeError
            if code[end] == "(" and self._lexer in ("javascript", "typescript"):
                raise _MayChangeError
            ranges = [
                each
                for each in indices
                if re.search(r":|\. ?\.|^\( \) $|\b(?:None|newaxis|slice|s_)\b", each)
            ]
            is_named_range = self._lexer == "python" and bool(code.places("slice") + code.places("s_"))
            ranges = indices if is_named_range and self._is_array() else ranges
            if ranges and levels == 1 and self._lexer == "python" and not self._is_array():
                return _SourcePart(start, code.after(end), 0)
            added = sum(each.endswith(("None ", "newaxis ")) for each in ranges)
            return _SourcePart(start, code.after(end), max(levels - len(indices) + len(ranges) + added, 0))
        if code[end] != "." or not code[end + 1].isidentifier():
            return None
        member, after = code[end + 1], code.after(end + 2) if code[end + 2] == "(" else end + 2
        if not levels and self._lexer not in ("rust", "swift", "cpp"):
            return _SourcePart(start, after, 0)
        if levels and member in ("at", "get", "front", "back"):
            return _SourcePart(start, after, levels - 1)
        if levels == 1 and _CALLBACK.match(code.text(end, end + 10)):
            return _SourcePart(start, after, 0)
        if member == "set":
            raise _MayChangeError
        return self._result(member, _SourcePart(start, after, levels), range(end + 2, after))

    def _is_array(self) -> bool:
        """A slice of a list is a copy, but that of a NumPy array is not."""
        return any(map(self._code.places, ("numpy", "np", "array", "asarray", "matrix")))

    def _result(self, function: str, call: _SourcePart, arguments: range) -> _SourcePart:
        """What a function of the language's library gives. A number or a flat copy has no levels."""
        words = {self._code[each] for each in arguments}
        if "key" in words and call.levels > 1:
            raise _MayChangeError
        given = len(mentions.items(self._code, arguments.start))
        # NumPy's flag "copy" follows the type.
        has_flags = (
            function in ("array", "astype", "matrix") and given > 2 and bool(self._code.places("numpy"))
        )
        may_share = bool((COPIES.fullmatch(function) or function == "matrix") and words & {"copy", "False"})
        may_share |= has_flags
        if function == "reshape":
            return call._replace(levels=call.levels + sum(self._code[each] == "," for each in arguments))
        is_choice = function in ("max", "min", "sum") and given > 1
        # In Node, a slice of a Buffer is no copy.
        may_share |= function == "slice" and bool(self._code.places("Buffer"))
        if VIEWS.fullmatch(function) or may_share or is_choice:
            return call
        if COPIES.fullmatch(function):
            is_paired = function in ("enumerate", "zip", "items")
            return call._replace(levels=call.levels + is_paired if call.levels > 1 else 0)
        if not READERS.fullmatch(function) and (function, self._lexer) != ("unique", "python"):
            raise _MayChangeError
        return call._replace(levels=0)

    def _used(self, part: _SourcePart) -> _SourcePart | None:
        """The next larger expression that still stands for a part of the table, if there is one."""
        code, (start, end, levels) = self._code, part
        before, opening = (
            code[start - 1] * (not mentions.starts_statement(code, start)),
            code.enclosing[start],
        )
        after = code[end] * (not mentions.starts_statement(code, end))
        is_unknown = (after.isidentifier() and after not in _INFIXES and self._lexer) or not after.isascii()
        if (is_unknown and (after.isascii() or code[end + 1] == "=")) or code.text(end, end + 2) == "| > ":
            raise _MayChangeError
        if code.is_vhdl and "alias" in (code[each] for each in left_of(code, start)):
            raise _MayChangeError
        if self._has_pointers and levels and self._is_prefix(start - 1, "*") and self._lexer != "python":
            return _SourcePart(start - 1, end + (after in ("++", "--")), levels - 1)
        if self._is_target(start, end) or before in ("ref", "out", "mut"):
            raise _MayChangeError
        if self._is_prefix(start - 1, "&") and not code.is_hdl:
            if self._lexer == "swift":
                raise _MayChangeError
            return _SourcePart(start - 1, end, levels + (not levels or self._lexer == "go"))
        if before == "(" and after == ")" and not is_applied(code, opening):
            is_condition = code[opening - 1] in ("if", "while", "switch", "case", "@")
            return None if is_condition else _SourcePart(opening, end + 1, levels)
        if code[start - 2] == "@" and self._lexer == "julia":
            raise _MayChangeError
        if self._lexer == "typescript" and (after == "as" or (levels and before == ">")):
            return self._widened(part) if before in ("(", ">") else None
        if not levels and self._lexer not in _BY_REFERENCE:
            return None
        if before == "sizeof":
            return None
        if self._is_loop(start, end, levels):
            return None
        is_template_argument = self._lexer == "cpp" and levels and (before == "<" or after == ">")
        is_overloaded = self._lexer == "cpp" and levels and before == "&"
        if is_template_argument or is_overloaded or self._may_be_streamed_into(start):
            raise _MayChangeError
        if before in _COMPARES or after in _COMPARES:
            return None
        if before in ("*", "...") and not ends_operand(code, start - 2) and levels:
            return None if levels == 1 else _SourcePart(start - 1, end, levels)
        if before in _ARITHMETIC or after in _ARITHMETIC:
            is_pointer = self._has_pointers and {before, after} & {"+", "-"}
            is_choice = code.text(end, end + 2) in ("| | ", "& & ") or code.text(start - 2, start) in (
                "| | ",
                "& & ",
            )
            if not levels or (levels == 1 and not is_pointer and not is_choice):
                return None
        whole = self._widened(part)
        return whole if whole != part else self._received(part)

    def _may_be_streamed_into(self, start: int) -> bool:
        """In C++, ``>>`` with no assignment before it may read a stream into what follows it."""
        code = self._code
        if code.text(start - 2, start) != "> > " or self._lexer not in ("", "cpp") or code.is_hdl:
            return False
        words = [code[each] for each in self._outwards(start)]
        streams = {"cin", *re.findall(r"\bi?(?:f|string)?stream (?:& )?(\w+) ", code.whole)}
        return not streams.isdisjoint(words) or not any(
            ASSIGNS.fullmatch(word) or word == "return" for word in words
        )

    def _outwards(self, position: int) -> list[int]:
        """The tokens to the left of this one in its statement, also outside its round and square brackets."""
        code, found = self._code, list(left_of(self._code, position))
        opening = code.enclosing[position]
        return found + self._outwards(opening) if code[opening] in ("(", "[") else found

    def _widened(self, part: _SourcePart) -> _SourcePart:
        """The whole of a sum, a cast or a choice, which may be the table again."""
        code = self._code
        stops = (",", "return", "for", "in", "of", "range", "=>", "lambda", "yield", "define", "assert")

        def goes_on(position: int) -> bool:
            is_header_end = code[position] == ":" and position >= part.end and self._lexer == "python"
            return not (code[position] in stops or is_header_end or ASSIGNS.fullmatch(code[position]))

        left = list(takewhile(goes_on, left_of(code, part.start)))
        right = list(takewhile(goes_on, right_of(code, part.end)))
        if left and code[left[-1] - 1] == "define":
            del left[-1 - is_applied(code, left[-1] + 1) :]
        if code[code.enclosing[part.start] - 1] == "for" and ":" in (words := [code[each] for each in left]):
            del left[words.index(":") :]
        return _SourcePart(
            left[-1] if left else part.start, code.after(right[-1]) if right else part.end, part.levels
        )

    def _is_loop(self, start: int, end: int, levels: int) -> bool:
        """Whether a loop runs over this expression. Its variables then stand for the rows."""
        code = self._code
        if code[start - 1] not in ("in", "of", ":", "range") or not levels:
            return False
        left, opening = list(left_of(code, start)), code.enclosing[start]
        first = next((each for each in left if code[each] in ("for", "if")), opening - 1)
        if code[first] not in ("for", "foreach"):
            return False
        if code[end] == ",":
            raise _MayChangeError
        words = code.words[first:start]
        targets = [
            each
            for each in range(first + 1, start - 1)
            if code[each + 1] in (",", ")", "]", ":=", "=") or each == start - 2
        ]
        targets = [each for each in targets if code[each].isidentifier()]
        is_unpacked = len(targets) > 1 and self._lexer != "go" and "*" not in words
        inner = levels - 1 - (is_unpacked and levels > 2)
        if inner or ({"&", "ref"} & {*words} and "const" not in words):
            for target in targets:
                self._add(_Name(code[target], mentions.local_scope(code, target), inner))
        return True

    def _received(self, part: _SourcePart) -> _SourcePart | None:
        """Follow a whole expression to the name, the list, the call or the caller that takes it."""
        code, (start, end, levels) = self._code, part
        before, opening = code[start - 1], code.enclosing[start]
        line = mentions.line_start(code, start)
        body = code.after(line + 3) if is_applied(code, line + 3) else line + 3
        if code.text(line, line + 2) == "# define " and start == body:
            self._add(_Name(code[line + 2], range(len(code)), levels, start > line + 3))
            return None
        is_call = is_applied(code, opening) and code[opening] == "("
        if code.is_hdl:
            self._check_in_hardware(part, is_call)
            return None
        if is_call and (before in ("(", ",") or (before == "=" and code[start - 3] in ("(", ","))):
            return self._passed(part, opening)
        if ASSIGNS.fullmatch(before):
            return self._assigned(part)
        if before in ("return", "=>", "yield") or (
            self._lexer == "python" and "lambda" in (code[each] for each in left_of(code, start))
        ):
            if levels or self._may_return_reference(start):
                raise _MayChangeError
            return None
        # In C, an index and a pointer may change places.
        if is_applied(code, opening) and not (levels and self._lexer in ("c", "cpp")):
            return None
        is_item = before in (",", "(", "[", "{") and code[end] in (",", ")", "]", "}", "for")
        if is_item and opening >= 0 and not is_applied(code, opening):
            if not levels and (
                self._lexer != "cpp"
                or (code[opening - 1] == "=" and not _MEMBER_BY_REFERENCE.search(code.whole))
            ):
                return None
            return _SourcePart(
                opening,
                code.after(opening),
                levels + (code[opening] != "(" or self._lexer in ("python", "julia")),
            )
        # What is left is a statement of its own, or a condition.
        is_alone = mentions.starts_statement(code, start) or before in ("assert", "{")
        if (
            is_alone
            and code[end] != ","
            and (
                not levels
                or (self._lexer in ("python", "", "julia") and code[start] not in ("match", "with", "raise"))
            )
        ):
            return None
        raise _MayChangeError

    def _check_in_hardware(self, part: _SourcePart, is_call: bool) -> None:
        """Hardware languages copy on assignment, but a task or an instance may write to its argument."""
        code = self._code
        if not is_call or READERS.fullmatch(code[code.enclosing[part.start] - 1]):
            return
        # A function of VHDL cannot write to its arguments, and a procedure's call is a whole statement.
        callee = code.enclosing[part.start] - 1
        while code[callee - 1] == ".":
            callee -= 2
        is_statement = code[callee - 1] in ("", ";", ":", "=>", "then", "else", "begin", "loop", "generate")
        if not code.is_vhdl or is_statement or code[callee] == "map":
            raise _MayChangeError

    def _may_return_reference(self, position: int) -> bool:
        code, opening = self._code, self._code.enclosing[position]
        while opening >= 0 and self._lexer in ("", "cpp"):
            header = code.text(min(left_of(code, opening), default=opening), opening)
            if re.search(r"& (?:\w+ :: )*(?:operator .*|\w+ )\(|\) .*- > .*&|decltype", header):
                return True
            opening = code.enclosing[opening]
        return False

    def _is_reference(self, words: list[str]) -> bool:
        """Whether a name of the type with these words may stand for an entry, and not for its value."""
        is_named = any(
            re.search(rf"& {word} ;|using {word} = [^;]*&|define {word} \w+ &", self._code.whole)
            for word in filter(str.isidentifier, words if self._lexer == "cpp" else ())
        )
        return "const" not in words and (is_named or not {"&", "ref", "decltype"}.isdisjoint(words))

    def _assigned(self, part: _SourcePart) -> _SourcePart | None:
        code, sign, levels = self._code, part.start - 1, part.levels
        left = list(takewhile(lambda each: code[each] not in ("=", ","), left_of(code, sign)))
        words = [code[each] for each in left]
        if not levels:
            if self._is_reference(words[1:]):
                self._add(_Name(code[sign - 1], mentions.local_scope(code, sign - 1), 0))
            return None
        if (
            self._lexer in ("c", "cpp")
            and words[-1:] == ["const"]
            and "*" in words
            and not _CAST.search(code.whole)
        ):
            return None
        if code[sign] not in ("=", ":=") and levels == 1:
            return None
        # The name stands before its type in some languages, and before its indices in all.
        if ":" in words and self._lexer not in ("c", "cpp", "java", "csharp"):
            typed = left[words.index(":") + 1 :]
            left = (
                typed if len(typed) == 1 or code[left[-1]] in ("let", "const", "var", "val", "self") else left
            )
        elif words[-1:] == ["var"] and self._lexer == "go":
            left = left[-2:]
        indices = list(takewhile(lambda each: is_applied(code, each) and code[each] == "[", left))
        target = left[len(indices)] if len(indices) < len(left) else sign
        is_single = (
            code[left[-1] - 1] != "," if left and self._lexer in ("", "python", "go", "julia") else True
        )
        if (
            not code[target].isidentifier()
            or not is_single
            or (code[part.end] == "," and self._lexer == "python")
        ):
            raise _MayChangeError
        if (
            (code[target - 1] == "." or code.text(target - 2, target) == "- > ")
            and code[target - 2] not in ("self", "this")
            and code[target - 3] != "this"
        ):
            raise _MayChangeError
        self._add(_Name(code[target], mentions.local_scope(code, target), levels + len(indices)))
        # An assignment has a value too, as in "a = b = S".
        is_nested = code[left[-1] - 1] == "=" or (code[left[-1] - 1] == "(" and code[part.end] == ")")
        return _SourcePart(left[-1], part.end, levels) if is_nested else None

    def _passed(self, part: _SourcePart, opening: int) -> _SourcePart | None:
        code, callee = self._code, self._code[opening - 1]
        if opening not in code.partner or any(
            map(self._is_redefined, code.places(callee) if callee.isidentifier() else ())
        ):
            raise _MayChangeError
        number = next((i for i, each in enumerate(mentions.items(code, opening)) if part.start in each), 0)
        keyword = code[part.start - 2] * (code[part.start - 1] == "=")
        # After an argument that is spread, the position of this one is open.
        if part.levels and any(
            code[each.start] in ("*", "...") for each in mentions.items(code, opening)[:number]
        ):
            raise _MayChangeError
        if keyword and mentions.function_at(code, opening - 1):
            self._add(_Name(keyword, range(len(code)), part.levels))
            return None
        functions = list(filter(None, (mentions.function_at(code, each) for each in code.places(callee))))
        if functions and callee.isidentifier():
            for function in functions:
                self._bind(function, number, keyword, part.levels)
                # A method's first parameter need not be called self.
                first = code[function.parameters[0].start]
                is_method = (
                    self._lexer == "python" and code[opening - 2] == "." and first not in ("self", "cls")
                )
                if is_method and number + 1 < len(function.parameters):
                    self._bind(function, number + 1, keyword, part.levels)
                # Through its class, a method is given its object as an argument.
                if (
                    number
                    and first == "self"
                    and (code[opening + 1] == "self" or self._is_class(opening - 3))
                ):
                    self._bind(function, number - 1, keyword, part.levels)
            # A method of another object may share its name with a function of the file.
            if code[opening - 2] != "." or code[opening - 3] in ("self", "this", "cls"):
                return None
            if self._is_class(opening - 3):
                return None
        if callee == "!" and re.match(r"(?:debug_)?assert|e?print|format|write", code[opening - 2]):
            return None
        target = 0 if (callee, self._lexer) == ("copy", "go") else TARGETS.get(callee)
        if target is not None and number != target and part.levels <= 1:
            return None
        is_plain = code[opening - 2] not in (".", "::") or code[opening - 3] not in ("np", "numpy")
        # NumPy takes an array for the result after the operands.
        may_be_result = (
            number > (callee in ("dot", "array_equal"))
            if not is_plain
            else number and code[opening - 2] == "." and callee in ("dot", "sum", "max", "min", "all", "any")
        )
        if keyword or target is not None or may_be_result:
            raise _MayChangeError
        if (callee, self._lexer) == ("copy", "cpp") or (
            callee.startswith("s") and "printf" in callee and not number
        ):
            raise _MayChangeError
        is_cast = re.search(
            r"(?:static_cast < [\w :]+>|\b(?:u?int\d*(?:_t)?|char|short|unsigned)) $",
            code.text(opening - 8, opening),
        )
        if not part.levels and (is_cast or (self._lexer == "rust" and callee != "!")):
            return None
        start = opening - 1
        while code[start - 1] in (".", "::") and code[start - 2].isidentifier():
            start -= 2
        call = _SourcePart(start, code.after(opening), part.levels)
        is_statement = code[start - 1] in (";", "{", "}", ")") and code[call.end] == ";"
        is_for_effect = is_statement and start == opening - 1 and not SHOWS.fullmatch(callee)
        if part.levels and self._lexer and (is_for_effect or not is_of_a_library(code, start, opening - 1)):
            raise _MayChangeError
        result = self._result(callee, call, range(opening, call.end))
        return result if result.levels or not READERS.fullmatch(callee) else None

    def _is_class(self, place: int) -> bool:
        return any(self._code[each + 1] == self._code[place] for each in self._code.places("class"))

    def _is_redefined(self, place: int) -> bool:
        """Whether the name of a function may get a meaning here that no definition in the file shows."""
        code = self._code
        if code[place - 1] == "def":
            above = code.text(mentions.line_start(code, place - 2), place - 1)
            return above.startswith("@") and not re.search(r"staticmethod|classmethod|jit|cache", above)
        is_bound = code[place - 1] in ("as", "define") or (
            code[place + 1] == "=" and code[code.enclosing[place]] != "("
        )
        return is_bound and not mentions.function_at(code, place)

    def _bind(self, function: mentions.SourceFunction, number: int, keyword: str, levels: int) -> None:
        """Follow an argument into a function of the file."""
        code = self._code
        parameters = [code.words[each.start : each.stop] for each in function.parameters]
        parameters = parameters[parameters[0][:1] in (["self"], ["cls"]) :]
        is_packed = any(
            "..." in each or "params" in each or each[:1] == ["*"] for each in parameters[: number + 1]
        )
        chosen = (
            [each for each in parameters if each[:1] == [keyword]] if keyword else parameters[number:][:1]
        )
        body = code.text(function.body.start, function.body.stop)
        if is_packed or not chosen or " arguments " in body:
            raise _MayChangeError
        words = list(takewhile(lambda word: word not in ("=", ":"), chosen[0]))
        is_const = self._lexer in ("", "c", "cpp") and "const" in takewhile(
            lambda word: word not in "*&", words
        )
        # Before the name of a pointer's type, const fixes only the pointer.
        if is_const and {"*", "&", "["} & {*words} and not _CAST.search(body):
            return
        if not levels and not function.is_macro and not self._is_reference(words):
            return
        if {"[", "{"} & {*words[:1]}:
            raise _MayChangeError
        # Go names a parameter before its type, and the others name it last.
        names = re.findall(r"[^\W\d]\w*", re.sub(r"\[.*?\]", "", " ".join(words)))
        if not names:
            raise _MayChangeError
        self._add(_Name(names[0 if self._lexer == "go" else -1], function.body, levels))

    def _add(self, name: _Name) -> None:
        if name.levels > 16:
            raise _MayChangeError
        if name not in self.names:
            self.names.append(name)
