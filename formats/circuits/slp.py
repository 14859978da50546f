"""Reading straight-line programs: equations such as ``t1 = a ^ b``, and NIST's lines such as ``XOR t1 a b``.

Equations assign each wire once, in any order. A program that updates a name, as in ``x3 ^= x0``,
is in place instead: it runs from top to bottom, and a name stands for its latest value.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count

from gatewright.formats.circuits.expressions import (
    NAME,
    QUOTED,
    Cursor,
    ExpressionReader,
    is_name,
    split_tokens,
    unquote,
)
from gatewright.formats.circuits.slp_ports import (
    abridged,
    inferred_inputs,
    inferred_outputs,
    listed_ports,
    numbered,
    without_gaps,
)
from gatewright.formats.circuits.three_inputs import ThreeInputGates
from gatewright.formats.pasted import could_be_title, line_of, plain_source, refuse_disabled_lines
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import ARITY, Op
from gatewright.model.circuit.netlist import Net, Netlist, check_ports
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import located

_NIST_GATES = {op.name: op for op in (Op.XOR, Op.XNOR, Op.AND, Op.NAND, Op.OR, Op.NOR, Op.NOT, Op.COPY)}
_NIST_GATES |= {"INV": Op.NOT, "BUF": Op.COPY, "EQUAL": Op.COPY}

_PLAIN_GATE = re.compile(rf"({NAME}) = ({NAME}) ([\^&]) ({NAME})")
_BLOCK_COMMENT = re.compile(rf"{QUOTED}|(?:#|%|//).*|/\*(?s:.*?)(\*/|\Z)")
_MARK = re.compile(rf"{QUOTED}|[#%;]|//")
# Taken for a comment, the % of ``a * b % 2 + c`` would hide the rest of the expression.
_REMAINDER = re.compile(r"%\s*+2\b[\s)]*+(?:[^\w\s#%/.,:(]|(?:and|or|xor|if)\b)")
_HALVING = re.compile(r"\)\s*+//\s*+2[\s);]*+(?:$|[-+*^&|%#])")
_PLUS_SIGNS = {"+", "\N{CIRCLED PLUS}"}
_EQUATION = re.compile(rf"({NAME}|{QUOTED})\s*(?::|([\^&|+*\N{{CIRCLED PLUS}}]))?=(.*)")
_HEADER = re.compile(r"(input|output|internal|initial|gatesyntax)s?(?:\s*:|\s+(?!:?=)|$)(.*)", re.IGNORECASE)
_FRAME = re.compile(r"(begin|end)(?:\s+(slp)|\s+(circuit)(?:\s[^=]*)?)?", re.IGNORECASE)
# Boyar and Peralta open a listing with these counts, and name the ports below theirs.
_COUNT = re.compile(r"(\d{1,9})\s+(gate|input|output)s?", re.IGNORECASE)


def read_slp(text: str, budget: Budget | None = None) -> Design:
    text = plain_source(text)
    if "/*" in text:
        text = _BLOCK_COMMENT.sub(_without_comment, text)
    refuse_disabled_lines(text, r"#[ \t]*endif\b")
    lines = text.split("\n")
    try:
        return _Program(lines, budget, in_place=False).design()
    except InputError:
        # An update is always an error among equations, so large files need no search for one beforehand.
        if not any(map(_updates_a_name, lines)):
            raise
    return _Program(lines, budget, in_place=True).design()


def _without_comment(found: re.Match[str]) -> str:
    if found[1] == "":
        raise InputError("a comment is never closed", line=line_of(found.string, found.start()))
    return found[0] if found[0][0] != "/" else " " + "\n" * found[0].count("\n")


def _pieces(line: str) -> Iterator[tuple[str, str]]:
    """Cut a line at each ``;`` and ``#``, up to a ``%`` or ``//``. Each piece comes with its end mark."""
    start = 0
    for mark in _MARK.finditer(line):
        if mark[0][0] != '"':
            yield line[start : mark.start()].strip(), mark[0]
            start = mark.end()
            if mark[0] in ("%", "//"):
                return
    yield line[start:].strip(), ""


def _updates_a_name(line: str) -> bool:
    for piece, mark in _pieces(line) if "=" in line else ():
        if equation := _EQUATION.fullmatch(piece):
            tokens = split_tokens(equation[3])
            if equation[2] or (equation[1] in _operands(tokens) and "reg" not in tokens):
                return True
        if mark == "#":
            break
    return False


def _operands(tokens: list[str]) -> list[str]:
    """Every other token, once brackets and complements are left out."""
    return _flat(tokens)[::2]


def _flat(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in ("(", ")") and token not in ExpressionReader.unary]


class _Program:
    def __init__(self, lines: list[str], budget: Budget | None, in_place: bool) -> None:
        self._lines, self._in_place, self._netlist = lines, in_place, Netlist(budget)
        self._expressions = ExpressionReader(self._netlist)
        self._three_inputs = ThreeInputGates(self._netlist)
        self._versions = count()
        #: The line that lists each output, and the net that each label such as ``y[1]`` marks.
        self._outputs: dict[str, int] = {}
        self._labels: dict[str, Net] = {}
        self._initial: dict[str, tuple[int, int]] = {}
        #: The announced numbers of gates and ports, each with its line.
        self._counts: dict[str, tuple[int, int]] = {}
        self._open_frames: list[str] = []
        self._has_ended = self._has_inputs = False
        self._statement_count, self._plus_signs = 0, set[str]()
        self._title: tuple[str, int] | None = None

    def design(self) -> Design:
        netlist = self._netlist
        for number, text in enumerate(self._lines, 1):
            if not (self._in_place or self._has_ended) and (plain := _PLAIN_GATE.fullmatch(text)):
                netlist.drive(plain[1], Op.XOR if plain[3] == "^" else Op.AND, (plain[2], plain[4]), number)
                self._statement_count += 1
                continue
            with located(None, number):
                for statement in self._statements(text):
                    self._read(statement, number)
                    self._note_plus(statement)
        if self._title:
            self._check_title(*self._title)
        if not netlist.drivers and not self._outputs:
            raise InputError("holds no equations or gates")
        if self._open_frames and not self._has_ended:
            raise InputError(
                f"'{f'end {self._open_frames[-1]}'.strip()}' is missing: the file may be cut short"
            )
        names, read_as = self._ports()
        for kind, (announced, line) in self._counts.items():
            if announced != (found := self._found(kind)):
                raise InputError(f"{announced} {kind}s are announced, but there are {found}", line=line)
        final = self._expressions.current | self._labels
        outputs = [final.get(name, name) for name in names]
        for name, (value, line) in self._initial.items():
            if netlist.drivers.get(name, (None,))[0] is not Op.REGISTER:
                raise InputError(f"{name} has an initial value, but no equation {name} = reg(...)", line=line)
            netlist.initial[name] = value
        if self._expressions.has_inverters:
            netlist.absorb_inverters(outputs)
        design = self._three_inputs.marked(Design.from_netlist(netlist, outputs, names))
        return replace(design, read_as=read_as)

    def _ports(self) -> tuple[list[str], str]:
        """Settle the inputs. Return the names of the outputs, and the words that say what was inferred."""
        netlist, outputs, inferred = self._netlist, list(self._outputs), []
        for name, line in self._outputs.items():
            netlist.lines.setdefault(name, line)
        if self._labels and not self._labels.keys().isdisjoint(
            {*self._mentioned_in_gates(), *netlist.inputs}
        ):
            raise InputError(
                "a label at the end of a line is also the name of a wire; is an operator missing?"
            )
        for label in sorted(self._labels.keys() - outputs) if outputs else ():
            raise InputError(f"the label {label} is not among the outputs; is an operator missing?")
        if not self._has_inputs:
            inputs = inferred_inputs(netlist, self._assigned())
            netlist.inputs.update(zip(inputs, inputs))
            inferred.append(f"inputs {abridged(inputs) or 'none'}")
        if not outputs:
            if 0 < len(self._labels) < len(netlist.inputs):
                raise InputError(
                    "there are fewer labels than inputs; list the outputs in a line 'outputs: ...'"
                )
            outputs = without_gaps(self._labels, "outputs") or inferred_outputs(netlist, self._assigned())
            inferred.append(f"outputs {abridged(outputs)}")
        kind = "an in-place program" if self._in_place else "equations"
        details = f" with {' and '.join(inferred)}" * bool(inferred)
        # No rule tells every title from a line of code.
        details += f" below the title '{self._title[0][:60]}'" if self._title else ""
        return outputs, kind + details if details or self._in_place else ""

    def _assigned(self) -> dict[str, Net]:
        """The last value of each name that is assigned."""
        return self._expressions.current or {
            net: net for net in self._netlist.drivers if isinstance(net, str)
        }

    def _mentioned_in_gates(self) -> set[Net]:
        drivers = self._netlist.drivers.values()
        return {*self._assigned(), *(net for _, operands in drivers for net in operands)}

    def _found(self, kind: str) -> int:
        counts = {"gate": self._statement_count, "input": len(self._netlist.inputs)}
        return counts.get(kind, len(self._outputs))

    def _note_plus(self, statement: str) -> None:
        """An author who writes XOR as a circled plus may well mean OR by a plain one."""
        if any(sign in statement for sign in _PLUS_SIGNS - self._plus_signs):
            self._plus_signs.update(sign for sign in split_tokens(statement) if sign in _PLUS_SIGNS)
            if self._plus_signs == _PLUS_SIGNS:
                raise InputError("beside \N{CIRCLED PLUS}, + could be OR or XOR; write | or ^ in its place")

    def _statements(self, line: str) -> Iterator[str]:
        """The statements of a line, without its comment, and with each ``#`` that is a gate spelt xnor."""
        if not _MARK.search(line):
            yield from filter(None, [line.strip().rstrip(", \t")])
            return
        statement, pieces = "", list(_pieces(line))
        for (piece, mark), (following, _) in zip(pieces, [*pieces[1:], ("", "")]):
            statement += piece
            if mark == "%" and statement and _REMAINDER.search(line):
                raise InputError("'% 2' would start a comment here; leave it out, since sums are modulo 2")
            if mark == "//" and statement and _HALVING.search(line):
                raise InputError("'// 2' could be a division or a comment; write out the carry, or use #")
            if mark == "#" and self._is_xnor(statement, following):
                statement += " xnor "
                continue
            if statement := statement.rstrip(", \t"):
                yield statement
            if mark != ";":
                return
            statement = ""

    def _is_xnor(self, before: str, after: str) -> bool:
        """Whether a ``#`` is the XNOR of Boyar and Peralta's listings, and not the start of a comment.

        Raises `InputError` if it could be either, so that no operand is ever lost.
        """
        if not after or not (equation := _EQUATION.fullmatch(before)):
            return False
        left, right = split_tokens(equation[3]), _flat(split_tokens(after.rstrip(", \t")))
        brackets, is_alone = Counter(left), len(_flat(left)) == 1 and not equation[2]
        if brackets["("] > brackets[")"]:
            return True
        is_wire = [self._could_be_wire(token) for token in right[::2]]
        if is_alone and len(right) == 1 and (is_wire[0] or right[0] == "1"):
            return True
        is_expression = len(right) % 2 and all(
            sign.lower() in ExpressionReader.binary for sign in right[1::2]
        )
        # With no list of inputs, any name may be one.
        could_be_operand = [
            token in ("0", "1") or (known if self._has_inputs else is_name(token))
            for token, known in zip(right[::2], is_wire)
        ]
        # An XNOR with 1 changes nothing, so both readings of a lone 1 agree.
        is_whole = is_expression and all(could_be_operand) and split_tokens(after) != ["1"]
        # A slip further on must not turn the start of an expression into a comment.
        sign = right[1] if len(right) > 1 and is_wire[0] and "=" not in after else ""
        is_begun = sign in ExpressionReader.binary and not sign.isalpha()
        is_labelled = self._in_place and len(right) == 2 and all(map(self._could_be_wire, right))
        if is_whole or is_begun or is_labelled or (is_alone and right and (is_expression or is_wire[0])):
            raise InputError(
                f"'# {after[:40]}' could be an XNOR or a comment: write xnor for the one, or % for the other"
            )
        return False

    def _could_be_wire(self, token: str) -> bool:
        stem, number = numbered(token)
        return bool(is_name(token)) and (
            stem in self._stems or (len(stem) == 1 and number >= 0) or len(token) == 1
        )

    @cached_property
    def _stems(self) -> set[str]:
        """The names in the program's equations and lists of ports, without their numbers."""
        names: set[str] = set()
        for line in self._lines:
            for piece, mark in _pieces(line):
                if equation := _EQUATION.fullmatch(piece):
                    names.update([equation[1]], _operands(split_tokens(equation[3])))
                elif header := _HEADER.fullmatch(piece):
                    names.update(split_tokens(header[2]))
                if mark == "#":
                    break
        return {numbered(name)[0] for name in names}

    def _read(self, statement: str, line: int) -> None:
        if not self._has_ended and (equation := _EQUATION.fullmatch(statement)):
            self._assign(equation[1], equation[2], split_tokens(equation[3]), line)
            return
        words = statement.replace(",", " ").split() or [statement]
        if frame := _FRAME.fullmatch(statement):
            self._enter_or_leave(frame[1].lower(), (frame[2] or frame[3] or "").lower())
        elif self._has_ended:
            raise InputError(f"'{statement[:60]}' comes after the end of the circuit")
        elif op := _NIST_GATES.get(words[0].upper()):
            if len(words) != ARITY[op] + 2 or not is_name(words[1]):
                raise InputError(f"{words[0]} takes an output and {ARITY[op]} inputs: '{statement[:60]}'")
            operands = [words[2], op.value, words[3]] if ARITY[op] == 2 else words[2:]
            self._assign(words[1], None, ["~", *operands] if op is Op.NOT else operands, line)
        elif header := _HEADER.fullmatch(statement):
            self._declare(header[1].lower(), header[2], line)
        elif (counted := _COUNT.fullmatch(statement)) and counted[2].lower() not in self._counts:
            self._counts[counted[2].lower()] = int(counted[1]), line
        elif lacking := [k for k, (n, _) in self._counts.items() if k != "gate" and self._found(k) < n]:
            self._declare(lacking[0], statement, line)
        elif could_be_title(statement) and not any(
            (self._title, self._statement_count, self._has_inputs, self._outputs, self._open_frames)
        ):
            self._title = statement, line
        else:
            raise _not_a_statement(statement, line)

    def _enter_or_leave(self, action: str, kind: str) -> None:
        if action == "begin" and not self._has_ended and kind not in self._open_frames:
            self._open_frames.append(kind)
        elif action == "end" and self._open_frames[-1:] == [kind]:
            self._open_frames.pop()
            self._has_ended = True
        else:
            raise InputError(f"'{f'{action} {kind}'.strip()}' is out of place; a file holds one circuit")

    def _assign(self, target: str, update: str | None, expression: list[str], line: int) -> None:
        self._statement_count += 1
        name = unquote(target)
        if not self._in_place:
            if update:
                raise InputError(f"'{update}=' updates {name}")
            if not self._three_inputs.read_call(name, Cursor(expression), self._expressions, line):
                self._expressions.assign_tokens(name, expression, line)
            return
        net, tokens = next(self._versions), Cursor(expression)
        self._expressions.assign_next(net, tokens, line)
        if update:
            operands, net = (self._expressions.current.get(name, name), net), next(self._versions)
            self._netlist.drive(net, ExpressionReader.binary[update], operands, line)
        self._expressions.current[name], self._netlist.names[net] = net, name
        if tokens.peek():
            self._read_label(tokens, net)

    def _read_label(self, tokens: Cursor, net: Net) -> None:
        """In papers on in-place programs, ``y[1]`` or ``[y1]`` after a line marks its result as an output."""
        is_bracketed = tokens.accept("[")
        if not is_name(tokens.peek()) or numbered(tokens.peek())[1] < 0:
            tokens.fail("an operator (^, & or |) or a label such as y[1]")
        if self._labels.setdefault(label := tokens.take(), net) != net:
            raise InputError(f"the label {label} is used twice")
        if is_bracketed:
            tokens.expect("]")
        tokens.expect("")

    def _check_title(self, title: str, line: int) -> None:
        """A first line that names wires is a statement with a slip in it, and no title. Nor is a loop."""
        stems = {numbered(net)[0] for net in self._mentioned_in_gates() if isinstance(net, str)}
        is_code = re.match(
            r"(?i:for(?:each|ever)?|while|if|else|when|unless|repeat|loop|do|always)\b(?!-)"
            r"|.*\b(?:\w+ times|twice)(?:\W*|.*:)$",
            title,
        )
        if (
            not stems
            or is_code
            or any(numbered(word)[0] in stems for word in re.findall(r"[^\W\d][\w.]*", title))
        ):
            raise _not_a_statement(title, line)

    def _declare(self, kind: str, rest: str, line: int) -> None:
        if kind == "gatesyntax":
            if rest.lower().split() != ["gatename", "output", "inputs"]:
                raise InputError("the only gate syntax that is read is 'GateName Output Inputs'")
        elif kind == "initial":
            for word in re.sub(" ?= ?", "=", " ".join(rest.replace(",", " ").split())).split():
                name, _, value = word.rpartition("=")
                if value not in ("0", "1") or unquote(name) in self._initial:
                    raise InputError(f"'{word[:40]}' is not a register's one initial value, such as q=1")
                self._initial[unquote(name)] = int(value), line
        elif kind == "input":
            self._has_inputs = True
            for name in listed_ports(rest):
                self._netlist.add_input(name, name, line)
        elif kind == "internal":
            # This list says nothing that the gates do not, so only its syntax is checked.
            listed_ports(rest)
        else:
            for name in listed_ports(rest):
                if name in self._outputs:
                    raise InputError(f"output {name} is listed twice")
                self._outputs[name] = line
            check_ports(len(self._outputs))


def _not_a_statement(statement: str, line: int) -> InputError:
    return InputError(
        f"'{statement[:60]}' is not an equation such as 't = a ^ b', a gate such as 'XOR t a b' "
        "or a comment (start it with #)",
        line=line,
    )
