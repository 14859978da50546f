"""Reading IronMask's gadget format, with this project's additions: fields, tables, linear maps and calls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gatewright.formats.gadgets.syntax import GadgetTokens, Term, Variables, apply_operator, check_expansion
from gatewright.formats.pasted import without_title
from gatewright.model.algebra.field import Field
from gatewright.model.circuit.gates import Op
from gatewright.model.masking.builder import GadgetBuilder
from gatewright.model.masking.gadget import GF2, Gadget
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import located

VERSION = 1
_SYNONYMS = {
    "INPUT": "IN",
    "INPUTS": "IN",
    "OUTPUT": "OUT",
    "OUTPUTS": "OUT",
    "RANDOM": "RANDOMS",
    "PUBLICS": "PUBLIC",
    "COMPUTE": "COMPUTES",
    "CHARACTERISTIC": "CAR",
}
# A first line that starts like this is a header without its #, and no title.
_HEADER_WORDS = (
    r"shares|in|inputs?|out|outputs?|randoms?|publics?"
    r"|(?:field|version|car|characteristic|duplications)[\s:]+\d\w*"
)
_DEFINITION = re.compile(r"#GADGET\b[: \t]*+([\w']*+)(.*?)(?:#END\b|\Z)", re.IGNORECASE | re.DOTALL)
_LATE_HEADER = re.compile(
    r"\s*+(?:#[A-Za-z]|[^#])[^#]*+(#(?:(?:IN|OUT)(?:PUTS?)?|RANDOMS?|PUBLICS?|COMPUTES?|FIELD|CAR|DUPLICATIONS))\b"
)
#: In lower case, such a word after a statement is a comment, unless a number follows it.
_LATE_IN_ANY_CASE = re.compile(
    r"(?:\s*+#[a-z][^#]*+(?=#(?:in|out|random|public|compute)(?:put)?s?\b)"
    r"|\s*+(?:#[a-z]|[^#])[^#]*+(?=#(?:field|car|characteristic|duplications)[\s:]++\d))(#\w+)",
    re.IGNORECASE,
)
_Lines = Iterator[tuple[int, str]]


@dataclass
class _Definitions:
    """What all the gadgets of one file share."""

    shares: int | None = None
    base_field: Field | None = None
    maps: dict[str, tuple[Op, tuple[int, ...]]] = field(default_factory=dict)
    gadgets: dict[str, Gadget] = field(default_factory=dict)

    def check_new(self, name: str) -> str:
        if name in self.maps or name in self.gadgets:
            raise InputError(f"'{name}' is defined twice")
        return name


def parse_sage(text: str, name: str = "gadget") -> Gadget:
    text = without_title(text, _HEADER_WORDS)
    check_expansion((found[1], found[2]) for found in _DEFINITION.finditer(text))
    lines = (line.partition("//")[0] for line in text.split("\n"))
    return _SageReader(_Definitions(), name).read(enumerate(lines, 1), nested=False)


def _header_tokens(text: str) -> GadgetTokens:
    return GadgetTokens(re.sub("[,;]", " ", text))


class _SageReader:
    def __init__(self, file: _Definitions, name: str) -> None:
        self.file, self.name = file, name
        self.ports: list[tuple[str, str, int]] = []
        self.computes: list[str] = []
        self.statements: list[tuple[int, str]] = []

    def read(self, lines: _Lines, nested: bool) -> Gadget:
        for number, line in lines:
            word, rest = "", ""
            if header := re.match(r"\s*#([A-Za-z]+):?([^#]*)", line):
                word, rest = _SYNONYMS.get(header[1].upper(), header[1].upper()), header[2]
            elif statement := line.partition("#")[0].strip().rstrip(",; \t"):
                self.statements.append((number, statement))
            if late := _LATE_HEADER.match(line) or _LATE_IN_ANY_CASE.match(line):
                raise InputError(f"the header {late[1]} needs a line of its own", line=number)
            if word == "COMPUTES" and nested:
                raise InputError(
                    "#COMPUTES is proved only for the main gadget, not in a #GADGET", line=number
                )
            if word == "END" and nested:
                with located(None, number):
                    _header_tokens(rest).expect("")
                return self._build()
            with located(None, number):
                if word == "GADGET" and not nested:
                    name = self.file.check_new((tokens := _header_tokens(rest)).name())
                    tokens.expect("")
                    self.file.gadgets[name] = _SageReader(self.file, name).read(lines, nested=True)
                elif word:
                    self._header(word, rest, number)
        if nested:
            raise InputError(f"#GADGET {self.name} has no #END")
        return self._build()

    def _header(self, word: str, rest: str, line: int) -> None:
        tokens, file = _header_tokens(rest), self.file
        if word in ("IN", "OUT", "RANDOMS", "PUBLIC"):
            while tokens.peek():
                self.ports.append((word, tokens.name(), line))
        elif word == "COMPUTES":
            self.computes.append(" ".join(rest.split()).rstrip(",;"))
        elif word in ("TABLE", "LINEAR"):
            name, values = file.check_new(tokens.name()), []
            while tokens.peek():
                values.append(tokens.number())
            file.maps[name] = Op[word], tuple(values)
        elif word in ("SHARES", "FIELD", "VERSION", "CAR", "DUPLICATIONS", "ORDER"):
            self._setting(word, tokens.number())
            tokens.expect("")
        elif word in ("GADGET", "END"):
            raise InputError(f"#{word} is out of place: definitions do not nest")
        else:
            raise InputError(f"the header #{word[:40]} is unknown; a comment needs a space after its #")

    def _setting(self, word: str, value: int) -> None:
        file = self.file
        if word == "SHARES" and file.shares in (None, value):
            file.shares = value
        elif word == "FIELD" and file.base_field in (None, Field(value)):
            file.base_field = Field(value)
        elif word in ("SHARES", "FIELD"):
            raise InputError(f"#{word} contradicts an earlier line")
        elif word == "CAR" and value != 2:
            raise InputError(f"#CAR {value} is not supported: only fields of characteristic 2 are")
        # IronMask itself does not use the number after #ORDER.
        elif value != (supported := {"VERSION": VERSION, "DUPLICATIONS": 1}.get(word, value)):
            raise InputError(f"#{word} {value} is not supported, only #{word} {supported}")

    def _build(self) -> Gadget:
        if self.file.shares is None:
            raise InputError("the header #SHARES is missing")
        self.build = build = GadgetBuilder(self.file.shares, self.file.base_field or GF2)
        self.scope = Variables(build)
        for role, name, build.line in self.ports:
            with located(None, build.line):
                self._declare(role, name)
        for build.line, statement in self.statements:
            with located(None, build.line):
                self._statement(GadgetTokens(statement))
        outputs: dict[str, list[int]] = {}
        for name, line in ((name, line) for role, name, line in self.ports if role == "OUT"):
            if name in outputs:
                raise InputError(f"the output '{name}' is declared twice", line=line)
            if missing := [share for share in self._share_names(name) if share not in self.scope.wires]:
                raise InputError(f"the output share {missing[0]} is never assigned", line=line)
            outputs[name] = [self.scope.read(share) for share in self._share_names(name)]
        return build.finish(outputs, self.name, "; ".join(self.computes))

    def _declare(self, role: str, name: str) -> None:
        if role == "IN":
            for share, wire in zip(self._share_names(name), self.build.input(name)):
                self.scope.declare(share, wire)
        elif role != "OUT":
            self.scope.declare(
                name, self.build.random(name) if role == "RANDOMS" else self.build.public(name)
            )

    def _share_names(self, name: str) -> list[str]:
        return [f"{name}{index}" for index in range(self.build.shares)]

    def _statement(self, tokens: GadgetTokens) -> None:
        targets = tokens.separated(tokens.factor)
        tokens.expect("=")
        value = tokens.expression()
        tokens.expect("")
        first_new = len(self.build.gates)
        if value.kind == "call" and value.name in self.file.gadgets:
            self._call(targets, value)
        elif len(targets) == 1 and targets[0].kind == "name":
            self.scope.assign(targets[0].name, self._wire(value), first_new)
            self.scope.name_parts(targets[0].name, first_new)
        elif value.kind == "call":
            raise InputError(f"no #GADGET is called '{value.name}'")
        else:
            raise InputError("the left side must be one name")

    def _call(self, targets: list[Term], call: Term) -> None:
        callee = self.file.gadgets[call.name]
        if len(targets) != len(callee.outputs):
            raise InputError(f"{call.name} has {len(callee.outputs)} outputs, not {len(targets)}")
        inputs = [[self.scope.read(name) for name in self._sharing(term)] for term in call.operands]
        for target, wires in zip(targets, self.build.call(callee, *inputs)):
            for name, wire in zip(self._sharing(target), wires):
                if name in self.scope.wires:
                    self.scope.assign(name, wire, len(self.build.gates))
                else:
                    self.scope.declare(name, wire)
                    if wire >= 0:
                        self.build.names[wire] = name

    def _sharing(self, term: Term) -> list[str]:
        names = self._share_names(term.name) if term.kind == "name" else []
        if term.kind == "list":
            names = [item.name for item in term.operands if item.kind == "name"]
        if len(names) != self.build.shares or len(term.operands) > len(names):
            raise InputError(f"a sharing is a name, or a list of {self.build.shares} names such as [x, y]")
        return names

    def _wire(self, term: Term) -> int:
        if term.kind == "name":
            return self.scope.read(term.name)
        if term.kind == "number":
            return self.build.constant(term.number)
        if term.kind in ("+", "*", "~", "!"):
            return apply_operator(self.build, term.kind, [self._wire(operand) for operand in term.operands])
        if term.kind != "call":
            raise InputError(f"'{term.kind}' is not an operation of this format")
        if term.name not in self.file.maps or len(term.operands) != 1:
            raise InputError(f"'{term.name}' is not a #TABLE or a #LINEAR map of one operand")
        op, values = self.file.maps[term.name]
        return self.build.gate(op, self._wire(term.operands[0]), values=values)
