"""Whether any function may change a variable that is not declared constant.

Only one function is run, on the variable's initial value. That value means nothing if another function, such
as a key schedule, sets it first. So the variable's address is followed through every function.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum

from gatewright.formats.c.llvm import LlvmModule
from gatewright.model.circuit.cones import reachable

_NAME = re.compile(r"%\d+|@[\w.$]+")
_PASSES_ON = re.compile(r"\s*%\d+ = (?:getelementptr|phi|select) ")
_CALL = re.compile(r"\s*(?:%\d+ = )?(?:tail )?call [^@]*?(@[\w.$]+)\((.*)")
_ARGUMENT = re.compile(r"(?:[^(),]|\((?:[^()]|\([^()]*\))*\))+")
_READS_ITS_SECOND = re.compile(r"@(?:llvm\.)?mem(?:cpy|move)\b")
_WRITES_ITS_FIRST = re.compile(r"@(?:llvm\.)?mem(?:cpy|move|set)\b")
_ONLY_READS = re.compile(r"@(?:memcmp|llvm\.lifetime)\b")

#: A function, a name in it, and whether that is a local variable which holds the address, not the address.
_Holder = tuple[LlvmModule, str, str, bool]


class Use(Enum):
    WRITTEN = "is written to"
    UNKNOWN = "may be written to"


def worst_use(variable: str, users: Sequence[LlvmModule], modules: Sequence[LlvmModule]) -> Use | None:
    """None if the variable is only read. ``users`` are those of the modules that can name it."""

    def onwards(holder: _Holder | Use) -> Iterator[_Holder | Use]:
        if not isinstance(holder, Use):
            for block in holder[0].function(holder[1]).blocks.values():
                for line in (line for line in block if holder[2] in _NAME.findall(line)):
                    yield from _after(line, holder, modules)

    starts: list[_Holder | Use] = [
        (each, name, variable, False) for each in users for name in each.functions_naming(variable)
    ]
    if any(variable in _NAME.findall(text) for each in users for text in each.variables.values()):
        starts.append(Use.UNKNOWN)
    found = reachable(starts, onwards)
    return next((use for use in Use if use in found), None)


def _after(line: str, holder: _Holder, modules: Sequence[LlvmModule]) -> Iterator[_Holder | Use]:
    """What holds the address after an instruction, or how the instruction uses it."""
    module, function, name, is_variable = holder
    first, *rest = _NAME.findall(line)
    is_result = line.lstrip().startswith(f"{first} = ")
    if (is_result and name not in rest) or " = icmp " in line:
        return
    if " = load " in line:
        yield from [(module, function, first, False)] * is_variable
    elif line.lstrip().startswith("store "):
        target = [first, *rest][-1]
        is_local = any(
            f"{target} = alloca ptr" in each for each in next(iter(module.function(function).blocks.values()))
        )
        if is_local and (target == name) == is_variable:
            yield module, function, target, True
        else:
            yield Use.WRITTEN if target == name else Use.UNKNOWN
    elif (call := _CALL.match(line)) and _ONLY_READS.match(call[1]):
        return
    elif is_variable:
        yield Use.UNKNOWN
    elif _PASSES_ON.match(line):
        yield module, function, first, False
    elif call:
        homes = [each for each in (module, *modules) if each.defines(call[1])]
        for place, argument in enumerate(_ARGUMENT.findall(call[2])):
            if name in _NAME.findall(argument) and not (place == 1 and _READS_ITS_SECOND.match(call[1])):
                takers = [
                    (each, own) for each in homes for own in each.function(call[1]).parameters[place:][:1]
                ]
                yield from ((each, call[1], own, False) for each, own in takers)
                if not takers:
                    yield Use.WRITTEN if _WRITES_ITS_FIRST.match(call[1]) else Use.UNKNOWN
    else:
        yield Use.UNKNOWN
