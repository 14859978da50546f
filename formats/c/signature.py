"""The parameters of a C function: which of them are inputs and outputs, and how many words they have."""

import math
import re
from collections.abc import Mapping, Sequence

from gatewright.formats.c.arithmetic import Arithmetic, Data, Number, ones
from gatewright.formats.c.interpreter import MAX_BYTES
from gatewright.formats.c.llvm import LlvmFunction, LlvmModule
from gatewright.formats.c.memory import CPointer, Storage, Value
from gatewright.model.circuit.words import WordOp, WordPort
from gatewright.runtime.errors import InputError

_QUALIFIERS = tuple(f"DW_TAG_{tag}" for tag in ("typedef", "const_type", "volatile_type", "restrict_type"))


class Parameter:
    """One parameter, with the words that the run has read from it."""

    def __init__(self, name: str, width: int, words: Arithmetic) -> None:
        self.name, self.width, self._words = name, width, words
        self.kind = f"{width}-bit number"
        #: The step that reads each word.
        self.reads: dict[int, Data] = {}
        self.value: Value = None
        self.is_input = False
        #: The array has a multiple of this many bytes, and just this many if ``is_sized``.
        self._unit, self._is_sized = 0, True

    def as_number(self, fixed: int | None) -> None:
        if fixed is not None and not -(1 << self.width - 1) <= fixed < 1 << self.width:
            raise InputError(f"{fixed} does not fit the parameter {self.name}")
        self.value = self._read(0)[2] if fixed is None else fixed & ones(self.width)

    def as_array(self, unit: int, count: int | None, is_constant: bool) -> None:
        self._unit, self._is_sized = unit * (count or 1), count is not None
        if self._unit > MAX_BYTES:
            raise InputError(f"{self.name} has more than {MAX_BYTES} bytes")
        self.value = CPointer(Storage(self.name, self._unit if count else MAX_BYTES, self._read))
        self.is_input = is_constant and self._is_sized
        self.kind = f"{'constant ' * is_constant}array"

    def _read(self, byte: int) -> tuple[int, int, Number]:
        size = max(1, self.width // 8)
        word = self._words.step(WordOp.INPUT, ones(self.width))
        assert isinstance(word, Data)
        self.reads[byte // size], self.is_input = word, True
        return byte - byte % size, size, word

    def port(self) -> WordPort:
        if not isinstance(self.value, CPointer):
            return WordPort(self.name, self.width, 1)
        units = 1 if self._is_sized else -(-self.value.block.extent // self._unit)
        return WordPort(self.name, self.width, 8 * units * self._unit // self.width)

    def results(self) -> list[Number]:
        """The words of an array that was written to. In one that is also read, the rest keep their values."""
        if not isinstance(self.value, CPointer) or not (block := self.value.block).is_written:
            return []
        if not self.is_input:
            block.forget_caller()
        found, size = [], self.width // 8
        for index in range(self.port().length):
            if not isinstance(word := block.load(index * size, size, self._words), int | Data):
                raise InputError(f"word {index} of {self.name} is never set to a number")
            found.append(word)
        return found


def _plain(module: LlvmModule, number: str | None) -> tuple[dict[str, str], bool]:
    """A type without its qualifiers and other names, and whether it is constant."""
    record, is_constant = module.record(number), False
    while record.get("tag") in _QUALIFIERS:
        is_constant |= record["tag"] == "DW_TAG_const_type"
        record = module.record(record.get("baseType"))
    return record, is_constant


def _word_width(module: LlvmModule, record: Mapping[str, str]) -> int:
    """The width of the first integer in a type, or 0 if it has none. ``void`` counts as bytes."""
    while "elements" in record or record.get("tag") == "DW_TAG_member":
        inner = record.get("baseType") or next(iter(module.members(record["elements"])), None)
        record = _plain(module, inner)[0]
    is_integer = re.search("signed|boolean", record.get("encoding", "" if record else "signed"))
    return int(record.get("size", 8)) if is_integer else 0


def _declared_count(declaration: str, name: str) -> int | None:
    found = re.search(rf"\b{re.escape(name)}\[[a-z_ ]*(\d+)\]", declaration)
    return int(found[1]) if found else None


def result_width(module: LlvmModule, function: LlvmFunction) -> int:
    """The width of what the function returns, or 0."""
    returned = module.members(module.record(module.record(function.record).get("type")).get("types"))[0]
    record = _plain(module, returned)[0]
    if record and ("encoding" not in record or not _word_width(module, record)):
        raise InputError(f"{function.name} must return an integer or nothing")
    return int(record.get("size", 0))


def parameters(
    module: LlvmModule, function: LlvmFunction, declaration: str, fixed: Mapping[str, int], words: Arithmetic
) -> Sequence[Parameter]:
    """``declaration`` is the function's head as clang prints it, which alone has the sizes of the arrays."""
    variables = map(module.record, module.members(module.record(function.record).get("retainedNodes")))
    found = []
    for variable in sorted((each for each in variables if "arg" in each), key=lambda each: int(each["arg"])):
        name, (record, _) = variable.get("name", "unnamed"), _plain(module, variable["type"])
        is_array = record.get("tag") == "DW_TAG_pointer_type"
        target, is_constant = _plain(module, record.get("baseType")) if is_array else (record, False)
        if not (width := _word_width(module, target)) or (not is_array and "encoding" not in record):
            raise InputError(
                f"the parameter {name} must be an integer, or point to integers or to a structure"
            )
        is_flag = record.get("encoding") == "DW_ATE_boolean"
        # A packed structure need not be a whole number of its first member's words.
        width = 1 if is_flag else math.gcd(width, int(target.get("size", 8)))
        found.append(parameter := Parameter(name, width, words))
        if is_array:
            parameter.as_array(
                int(target.get("size", 8)) // 8, _declared_count(declaration, name), is_constant
            )
        else:
            parameter.as_number(fixed.get(name))
    if len(found) != len(function.parameters):
        raise InputError(f"the parameters of {function.name} are not supported")
    return found
