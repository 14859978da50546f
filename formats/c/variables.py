"""The initial values of a file's arrays, as clang compiles them."""

import re
from collections.abc import Iterator

from gatewright.formats.c.compiler import UNOPTIMISED, run_clang
from gatewright.formats.c.llvm import LlvmModule, Operand, Tokens, Type
from gatewright.runtime.budget import Budget
from gatewright.runtime.clang import cpp_flags
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath


def initial_values(path: FilePath, name: str, is_cpp: bool, budget: Budget) -> list[list[int]]:
    """The entries of each array of this name. There are none if the file does not compile by itself."""
    try:
        module = LlvmModule(run_clang(path, [*UNOPTIMISED, *cpp_flags() * is_cpp], {}, budget))
        return [
            list(_numbers(*Tokens(found[1], module).typed()))
            for symbol, definition in module.variables.items()
            if _source_name(module, symbol, definition) == name
            and (found := re.match(r"(?!external)[\w ]*\b(?:constant|global) (.*)", definition))
        ]
    except InputError:
        return []


def _source_name(module: LlvmModule, symbol: str, definition: str) -> str:
    """A local array has no record. It is filled from a constant whose symbol ends in its name."""
    record = re.search(r"!dbg (!\d+)$", definition)
    variable = module.record(module.record(record and record[1]).get("var"))
    return symbol.rpartition(".")[2] if symbol.startswith("@__const.") else variable.get("name", "")


def _numbers(kind: Type, value: Operand) -> Iterator[int]:
    if kind.bits and isinstance(value, int):
        yield value
    elif kind.bits or not (kind.element or kind.fields):
        raise InputError("an entry is not a number")
    else:
        for index, (_, part) in enumerate(kind.parts()):
            yield from _numbers(part, value[index] if isinstance(value, list) else value)
