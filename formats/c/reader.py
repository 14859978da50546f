"""A C function as a program on words, and as a circuit. Clang compiles it, and `interpreter` runs it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gatewright.formats.c import signature
from gatewright.formats.c.arithmetic import Data
from gatewright.formats.c.compiler import UNOPTIMISED, run_clang
from gatewright.formats.c.interpreter import CInterpreter, Hazard
from gatewright.formats.c.llvm import LlvmModule
from gatewright.formats.options import FileOptions, path_list, setting_table
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.words import WordPort, WordProgram
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.clang import shown_path
from gatewright.runtime.errors import InputError
from gatewright.runtime.extras import require_extra
from gatewright.runtime.files import FilePath, located

_CHECKED = (
    *UNOPTIMISED,
    "-fno-strict-aliasing",
    *("-fsanitize=shift,signed-integer-overflow,array-bounds,integer-divide-by-zero", "-fsanitize-trap=all"),
    *("-Werror=unsequenced", "-Werror=implicit-function-declaration"),
    # Clang folds an initialiser to a value of its own choice, with no test at run time.
    *(f"-Werror={name}" for name in ("shift-count-overflow", "shift-count-negative", "gnu-folding-constant")),
)
#: Clang puts its own meaning for a call of one of these, even if the program defines it.
_BUILT_IN = [
    f"@{name}"
    for name in [
        "memcpy",
        "memmove",
        "mempcpy",
        "memset",
        "memcmp",
        "bzero",
        "bcopy",
        "strlen",
        "abs",
        "labs",
        "llabs",
    ]
]


def read_c(path: FilePath, options: FileOptions) -> Design:
    """One lane of a function that treats all lanes alike, and otherwise all its bits."""
    program = read_program(path, options)
    # Conditionals and the widths of types can give the same file another meaning on the user's machine.
    lanes = ", bitsliced with a word for each bit" * bool(program.lanes)
    notes = [f"{program.name} for 32-bit ARM{lanes}", program.read_as]
    return Design(
        program.circuit(bitsliced=bool(program.lanes)),
        named_ports=False,
        parameters=frozenset(_fixed(options)),
        read_as=" and as ".join(filter(None, notes)),
        program=program,
    )


def read_program(path: FilePath, options: FileOptions) -> WordProgram:
    """Raises `InputError`, with the line, for undefined behaviour and for a path that depends on the data."""
    require_extra("arm", "reading C")
    budget, files = start(options.get("budget")), [path, *path_list(options.get("sources"))]
    modules = [LlvmModule(run_clang(file, _CHECKED, options, budget)) for file in files]
    if any(module.defines(name) for module in modules for name in _BUILT_IN):
        modules = [
            LlvmModule(run_clang(file, [*_CHECKED, "-fno-builtin"], options, budget)) for file in files
        ]
    with located(path):
        name = options.get("function") or _only_function(modules[0])
        if not modules[0].defines(f"@{name}"):
            raise InputError(f"there is no function '{name}' (external ones: {_listed(modules[0])})")
        if f"@{name}" in modules[0].weak and any(
            f"@{name}" in set(each.external) - each.weak for each in modules
        ):
            raise InputError(
                f"{name} is weak here, and a source overrides it; give that source as the operand"
            )
        redirected = {symbol for each in modules for symbol in each.redirected}
        for weak in sorted(
            symbol for each in modules for symbol in (each.weak - each.redirected) & redirected
        ):
            raise InputError(f"{weak[1:]} is weak, and an alias may override it; define it only once")
        printed = run_clang(
            path,
            ("-fsyntax-only", "-Xclang", "-ast-print", "-Xclang", f"-ast-dump-filter={name}"),
            options,
            budget,
        )
        heads = re.findall(rf"^Printing {re.escape(name)}:\n(.*)\{{$", printed, re.MULTILINE)
        run = CInterpreter(modules, budget)
        try:
            program = _run(run, modules[0], name, "".join(heads), _fixed(options))
        except InputError as error:
            file, line = run.place()
            raise InputError(error.cause, shown_path(file, path), line) from None
        _exclude(run.hazards, program, path, budget)
    return program


def _listed(module: LlvmModule) -> str:
    return ", ".join(name[1:] for name in module.external[:10]) or "none"


def _only_function(module: LlvmModule) -> str:
    names = [name[1:] for name in module.external if name != "@main"]
    if len(names) != 1:
        raise InputError(f"choose a function with --function (external ones: {_listed(module)})")
    return names[0]


def _fixed(options: FileOptions) -> dict[str, int]:
    try:
        return {name: int(value, 0) for name, value in setting_table(options.get("param"), "--param").items()}
    except ValueError:
        raise InputError("--param must give an integer to a parameter of a C function") from None


def _run(run: CInterpreter, module: LlvmModule, name: str, head: str, fixed: dict[str, int]) -> WordProgram:
    function, words = module.function(f"@{name}"), run.words
    width = signature.result_width(module, function)
    parameters = signature.parameters(module, function, head, fixed, words)
    for unused in fixed.keys() - {each.name for each in parameters if isinstance(each.value, int)}:
        raise InputError(f"{name} has no integer parameter {unused}")
    returned = run.call(module, function, [each.value for each in parameters])
    written = [(each.port(), results) for each in parameters if (results := each.results())]
    if width:
        if not isinstance(returned, int | Data):
            raise InputError(f"{name} must return an integer that is set in full")
        written.append((WordPort("return", width, 1), [returned]))
    inputs, first = [each for each in parameters if each.is_input], 0
    if not inputs or not written:
        raise InputError(f"{name} must read an input and give an output")
    for each in inputs:
        for index, word in each.reads.items():
            words.steps[word.position] = words.steps[word.position]._replace(
                number=first + index * each.width
            )
        first += each.width * each.port().length
    positions = tuple(words.position(word) for _, results in written for word in results)
    ports = tuple(each.port() for each in inputs), tuple(port for port, _ in written)
    sources, targets = (", ".join(port.name for port in side) for side in ports)
    notes = [f"from {sources} to {targets}"] * (len(parameters) > 2 or len(inputs) > 1)
    notes += [f"with the initial value of {', '.join(run.assumed)}"] * bool(run.assumed)
    notes += ["with volatile memory that nothing else changes"] * run.reads_volatile
    return WordProgram(
        name,
        *ports,
        tuple(words.steps),
        positions,
        tuple(words.tables),
        tuple(map(tuple, run.loops)),
        " ".join([name, *notes]) if notes else "",
        tuple((each.name, each.kind) for each in parameters),
    )


def _exclude(hazards: Sequence[Hazard], program: WordProgram, path: FilePath, budget: Budget) -> None:
    """Raise an error for the first undefined behaviour that some input leads to."""
    if not hazards:
        return
    from gatewright.verify.equivalence.prove import find_one

    conditions = tuple(hazard.condition.position for hazard in hazards)
    tests = replace(program, outputs=(WordPort("undefined", 1, len(hazards)),), results=conditions)
    if (witness := find_one(tests.circuit(), budget)) is not None:
        happened = tests(witness)
        _, cause, file, line = hazards[(happened & -happened).bit_length() - 1]
        raise InputError(
            f"undefined behaviour on the input {witness:#x}: {cause}", shown_path(file, path), line
        )
