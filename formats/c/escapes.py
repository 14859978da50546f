"""Whether any function may change a variable that is not declared constant.

Only one function is run, on the variable's initial value. That value means nothing if another function, such
as a key schedule, sets it first. So the variable's address is followed through every function, until each use
is shown to be a read.
"""

import re
from collections.abc import Iterator, Sequence

from gatewright.formats.c.llvm import LlvmModule
from gatewright.model.circuit.cones import reachable

_NAME = re.compile(r"%\d+|@[\w.$]+")
_PASSES_ON = re.compile(r"\s*%\d+ = (?:getelementptr|phi|select) ")
_CALL = re.compile(r"\s*(?:%\d+ = )?(?:tail )?call [^@]*?(@[\w.$]+)\((.*)")
_ARGUMENT = re.compile(r"(?:[^(),]|\((?:[^()]|\([^()]*\))*\))+")
_READS_ITS_SECOND = re.compile(r"@(?:llvm\.)?mem(?:cpy|move)\b")
_ONLY_READS = re.compile(r"@(?:memcmp|llvm\.lifetime)\b")

#: A function, a name in it, and whether that is a local variable which holds the address, not the address.
_Holder = tuple[LlvmModule, str, str, bool]


def may_change(variable: str, users: Sequence[LlvmModule], modules: Sequence[LlvmModule]) -> bool:
    """``users`` are those of the modules that can name the variable."""
    if any(variable in _NAME.findall(text) for each in users for text in each.variables.values()):
        return True

    def onwards(holder: _Holder | None) -> Iterator[_Holder | None]:
        if holder:
            for block in holder[0].function(holder[1]).blocks.values():
                for line in (line for line in block if holder[2] in _NAME.findall(line)):
                    yield from _after(line, holder, modules)

    starts: list[_Holder | None] = [
        (each, name, variable, False) for each in users for name in each.functions_naming(variable)
    ]
    return None in reachable(starts, onwards)


def _after(line: str, holder: _Holder, modules: Sequence[LlvmModule]) -> Iterator[_Holder | None]:
    """What holds the address after an instruction. None stands for a use that may be a write."""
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
            yield None
    elif (call := _CALL.match(line)) and _ONLY_READS.match(call[1]):
        return
    elif is_variable:
        yield None
    elif _PASSES_ON.match(line):
        yield module, function, first, False
    elif call:
        homes = [each for each in (module, *modules) if each.defines(call[1])]
        for place, argument in enumerate(_ARGUMENT.findall(call[2])):
            if name in _NAME.findall(argument) and not (place == 1 and _READS_ITS_SECOND.match(call[1])):
                takers = [(each, each.function(call[1]).parameters[place:][:1]) for each in homes]
                yield from [(each, call[1], own[0], False) if own else None for each, own in takers] or [None]
    else:
        yield None
