"""The text that clang prints for a C file before any optimisation: types, constants, functions and lines.

Clang has then done all that is hard about C: macros, declarations, promotions and the order of evaluation.
The syntax is that of the LLVM Language Reference. Each instruction is parsed when it is first reached, so
what a function does not use may be anything that clang accepts.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar

from gatewright.runtime.errors import InputError

_Item = TypeVar("_Item")
_TOKEN = re.compile(r'[%@c]?"[^"]*"|[%@!#]?[-\w.$]+|<\{|\}>|\S')
_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_CLOSING = {"{": "}", "<{": "}>", "[": "]", "(": ")"}
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,()]+)')
_NUMBERS = {"true": 1, "false": 0, "null": 0}
_ATTRIBUTES_WITH_ARGUMENTS = ("align", "dereferenceable", "dereferenceable_or_null", "sret", "range")
_ATTRIBUTES = {
    *("noundef", "zeroext", "signext", "noalias", "nonnull", "writable", "dead_on_unwind", "dead_on_return"),
    *("inbounds", "nuw", "nsw", "nusw", "exact", "volatile", "disjoint", "nneg", "samesign", "tail"),
    *("arm_aapcscc", "sideeffect"),
}


class Type(NamedTuple):
    """An integer has ``bits``, an array an ``element``, and a structure ``fields`` with their offsets."""

    size: int
    align: int = 1
    bits: int = 0
    element: "Type | None" = None
    fields: "tuple[tuple[int, Type], ...]" = ()

    @property
    def touched(self) -> int:
        """The bytes of a load or a store. A bit-field of 24 bits takes three, not four."""
        return -(-self.bits // 8) or self.size

    def part(self, index: int) -> "tuple[int, Type]":
        return self.fields[index] if self.element is None else (index * self.element.size, self.element)

    def parts(self) -> "Iterator[tuple[int, Type]]":
        return map(self.part, range(self.size // self.element.size if self.element else len(self.fields)))


POINTER = Type(4, 4)


class Indexed(NamedTuple):
    """An address: a base, plus a constant, plus some signed indices, each with its width and its stride."""

    base: "Operand"
    offset: int
    indices: "tuple[tuple[Operand, int, int], ...]"


#: A number; a name that starts with % or @; an address; the parts of an aggregate; None if undefined.
Operand = int | str | Indexed | list[Any] | None


class LlvmFunction(NamedTuple):
    name: str
    parameters: list[str]
    #: The lines of each block, by its label. The entry comes first.
    blocks: dict[str, list[str]]
    is_external: bool
    #: The number of its debugging record.
    record: str
    #: What a call must agree with: see `widths`.
    widths: list[str]
    #: For each parameter, whether it is a restrict pointer.
    restricted: list[bool]


def widths(kinds: Iterable[int], line: str) -> list[str]:
    """The bits of a function's result and parameters, and how a line has the narrow ones extended."""
    return [*map(str, kinds), *re.findall(r"\b(?:sign|zero)ext\b", line)]


class LlvmModule:
    def __init__(self, text: str) -> None:
        self._types = dict(re.findall(rf"^(%{_NAME}) = type (.*)", text, re.MULTILINE))
        self._records = dict(re.findall(r"^(!\d+) = (.*)", text, re.MULTILINE))
        self._effects = dict(re.findall(r"^attributes (#\d+) = .* memory\((read|none)\)", text, re.MULTILINE))
        #: What follows the name of each variable.
        self.variables: dict[str, str] = dict(re.findall(rf"^(@{_NAME}) = (.*)", text, re.MULTILINE))
        definitions = re.findall(rf"^define ([^@]*)(@{_NAME})(.*)\n((?s:.*?))^}}", text, re.MULTILINE)
        self._definitions = {name: (kind, *rest) for kind, name, *rest in definitions}
        self.external: list[str] = [
            name for kind, name, *_ in definitions if not re.search("internal|available_", kind)
        ]
        #: The functions and variables that give way to one of the same name in another file.
        self.weak = {name for kind, name, *_ in definitions if re.search(r"\bweak\b", kind)}
        self.weak |= {name for name, rest in self.variables.items() if rest.startswith("weak")}
        #: The names that an alias or some assembly text may define, which is not followed.
        self.redirected = {
            name for name, rest in self.variables.items() if re.match(r"[\w ]*\b(?:alias|ifunc) ", rest)
        }
        for assembly in re.findall(r"^module asm.*(?:\n +\".*)*", text, re.MULTILINE):
            self.redirected |= {f"@{word}" for word in re.findall(r"\w+", re.sub(r"\\\w\w", " ", assembly))}
        self.function = cache(self._function)
        self.named_type = cache(lambda name: Tokens(self._types[name], self).type())

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def _function(self, name: str) -> LlvmFunction:
        kind, head, body = self._definitions[name]
        parameters = re.findall(r"(%\d+)(?=[,)])", head)
        body = re.sub(r"\n +(?=i\d+ -?\d+, label|\])", " ", body)
        blocks = {f"%{len(parameters)}": (lines := list[str]())}
        for line in body.splitlines():
            if label := re.match(r"(\d+):", line):
                blocks[f"%{label[1]}"] = lines = []
            elif line and not line.lstrip().startswith("#dbg"):
                lines.append(line)
        record = re.search(r"!dbg (!\d+)", head)
        declared = re.findall(r"(?:^\(|, )(.*?)%\d+(?=[,)])", head)
        integers = [re.search(r"\bi(\d+) $", kind), *(re.match(r"i(\d+) ", each) for each in declared)]
        return LlvmFunction(
            name[1:],
            parameters,
            blocks,
            name in self.external,
            record[1] if record else "",
            widths((int(each[1]) if each else 0 for each in integers), kind + head),
            ["noalias" in each and "sret" not in each for each in declared],
        )

    def functions_naming(self, variable: str) -> list[str]:
        return [name for name, (_, _, body) in self._definitions.items() if variable in body]

    def effect(self, call: str) -> str:
        """``read`` for a call of a function that is declared pure, ``none`` for a const one, or nothing."""
        group = re.search(r"\) (#\d+)", call)
        return self._effects.get(group[1], "") if group else ""

    def record(self, number: str | None) -> dict[str, str]:
        """The fields of a debugging record."""
        return {key: value.strip('"') for key, value in _FIELD.findall(self._records.get(number or "", ""))}

    def members(self, number: str | None) -> list[str]:
        """The entries of a list of records."""
        return re.findall(r"!\d+|null", self._records.get(number or "", ""))

    def place(self, line: str) -> tuple[str | None, int | None]:
        """The file and the line in C that an instruction comes from."""
        found = re.search(r"!dbg (!\d+)", line)
        location = self.record(found and found[1])
        file = self.record(self.record(location.get("scope")).get("file"))
        name = _unescaped(file.get("filename", "")).decode(errors="replace")
        return name or None, int(location.get("line", 0)) or None


def _unescaped(text: str) -> bytes:
    return re.sub(rb"\\(\\|\w\w)", lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text.encode())


class Tokens:
    """One line, read from the left."""

    def __init__(self, line: str, module: LlvmModule) -> None:
        self._rest, self._module = ["", *reversed(_TOKEN.findall(line))], module

    def peek(self) -> str:
        return self._rest[-1]

    def take(self) -> str:
        if not self._rest[-1]:
            raise InputError("this construct is not supported")
        return self._rest.pop()

    def skip(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def listed(self, item: Callable[[], _Item]) -> list[_Item]:
        """The items between the next bracket and its partner."""
        closing, items = _CLOSING[self.take()], []
        while not self.skip(closing):
            items.append(item())
            self.skip(",")
        return items

    def skip_attributes(self) -> None:
        while self.peek() in _ATTRIBUTES or self.peek() in _ATTRIBUTES_WITH_ARGUMENTS:
            if self.take() in _ATTRIBUTES_WITH_ARGUMENTS:
                self.listed(self.take) if self.peek() == "(" else self.take()

    def type(self) -> Type:
        self.skip_attributes()
        if self.peek() in ("{", "<{"):
            is_packed = self.peek() == "<{"
            return _structure(self.listed(self.type), is_packed)
        token = self.take()
        if token == "[":
            count, _, element, _ = int(self.take()), self.take(), self.type(), self.take()
            return Type(count * element.size, element.align, element=element)
        if re.fullmatch(r"i\d+", token) and (bits := int(token[1:])) <= 64:
            return Type(size := 1 << ((bits - 1) // 8).bit_length(), size, bits)
        if token.startswith("%"):
            return self._module.named_type(token)
        if token not in ("ptr", "void"):
            raise InputError("only integers of up to 64 bits are supported, and no vectors or floating point")
        return POINTER

    def typed(self) -> tuple[Type, Operand]:
        kind = self.type()
        self.skip_attributes()
        if self.peek() == "byval":
            raise InputError("a structure of this size must be passed by a pointer")
        return kind, self.operand(kind)

    def operand(self, kind: Type) -> Operand:
        self.skip_attributes()
        if self.peek() in ("[", "{", "<{"):
            return self.listed(lambda: self.typed()[1])
        token = self.take()
        if token[0] in "%@":
            return token
        if token == "getelementptr":
            self.skip_attributes()
            self.take()
            address = self.address()
            self.take()
            return address
        if token.startswith('c"'):
            return list(_unescaped(token[2:-1]))
        if token in ("undef", "poison"):
            return None
        if token == "zeroinitializer":
            return 0
        if not re.fullmatch(r"-?\d+", token) and token not in _NUMBERS:
            raise InputError("an address is used as a number, or a number as an address")
        return _NUMBERS[token] if token in _NUMBERS else int(token) % (1 << kind.bits)

    def address(self) -> Indexed:
        """The operands of ``getelementptr``."""
        kind, offset, indices = Type(0, element=self.type()), 0, []
        self.take()
        base = self.typed()[1]
        while self.skip(",") and not self.peek().startswith("!"):
            index_type, index = self.typed()
            if kind.element is None:
                assert isinstance(index, int)
                start, kind = kind.fields[index]
                offset += start
            else:
                kind = kind.element
                indices.append((index, index_type.bits, kind.size))
        return Indexed(base, offset, tuple(indices))


def _structure(parts: list[Type], is_packed: bool) -> Type:
    size, fields = 0, []
    for part in parts:
        size += 0 if is_packed else -size % part.align
        fields.append((size, part))
        size += part.size
    align = 1 if is_packed else max((part.align for part in parts), default=1)
    return Type(size + -size % align, align, fields=tuple(fields))
