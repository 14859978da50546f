"""Running a C function once, with symbols for its inputs.

Only public values may steer the run, so it has one path. Clang's sanitiser puts a test before each operation
that may be undefined, and a branch to a trap. Where such a test depends on the data, the run goes on and
notes a `Hazard`, which the reader must then show never to happen.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from gatewright.formats.c import operators
from gatewright.formats.c.arithmetic import Arithmetic, Data, Number, ones, signed
from gatewright.formats.c.escapes import Use, worst_use
from gatewright.formats.c.llvm import Indexed, LlvmFunction, LlvmModule, Operand, Tokens, Type, widths
from gatewright.formats.c.memory import UNINITIALISED, CPointer, Storage, Value
from gatewright.formats.c.promises import Promises
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

MAX_BLOCKS, MAX_DEPTH, MAX_BYTES = 1_000_000, 64, 1 << 20
#: The arguments of ``llvm.ubsantrap``, from clang's list of sanitiser checks.
_TRAPS = {
    "3": "a division by zero, or one that overflows",
    "18": "an index outside its array",
    "20": "a shift by too many bits, or of a signed value past its sign",
}
_OVERFLOW = "an overflow of a signed integer"
_LOCAL = "a local variable"
_DATA_BRANCH = "a branch depends on the data"

_Frame = dict[str, Value]
_Action = Callable[[_Frame], Value]


class Hazard(NamedTuple):
    """Undefined behaviour at a place, if ``condition`` can be other than 0."""

    condition: Data
    cause: str
    file: str | None
    line: int | None


class _Code(NamedTuple):
    """One block: the line, the name of the result and the action of each instruction."""

    body: list[tuple[str, str, _Action]]
    #: The last line, and what it chooses between.
    line: str
    condition: Operand
    targets: dict[int | None, str]


class _CallSite(NamedTuple):
    #: The width on which an intrinsic works.
    bits: int
    widths: list[str]
    effect: str


class CInterpreter:
    """The variables and functions that the modules do not keep to themselves are shared between them."""

    def __init__(self, modules: Sequence[LlvmModule], budget: Budget) -> None:
        self.words, self.hazards, self.loops = Arithmetic(), list[Hazard](), list[list[int]]()
        #: The variables that are not declared constant, and whose initial values were used.
        self.assumed: list[str] = []
        #: Whether it reads volatile memory that is not its own.
        self.reads_volatile = False
        self._promises = Promises()
        self._modules, self._budget = modules, budget
        self._module, self._line = modules[0], ""
        self._variables: dict[tuple[LlvmModule, str], Storage] = {}
        self._code: dict[tuple[LlvmModule, str, str], _Code] = {}
        self._blocks = self._depth = 0

    def place(self) -> tuple[str | None, int | None]:
        """The file and the line of the instruction at hand."""
        return self._module.place(self._line)

    def call(self, module: LlvmModule, function: LlvmFunction, arguments: Sequence[Value]) -> Value:
        if self._depth == MAX_DEPTH:
            raise InputError(f"calls are nested more than {MAX_DEPTH} deep")
        caller, self._module, self._depth = (self._module, self._line), module, self._depth + 1
        frame: _Frame = dict(zip(function.parameters, arguments))
        label, is_repeat, rounds = next(iter(function.blocks)), False, dict[str, list[int]]()
        while True:
            self._count_block()
            # Any block may turn out to be the head of a loop.
            if not is_repeat:
                rounds[label] = []
            rounds[label].append(len(self.words.steps))
            if len(rounds[label]) == 2:
                self.loops.append(rounds[label])
            code = self._parsed(function, label)
            for self._line, name, action in code.body:
                frame[name] = action(frame)
            self._line, frame["came from"] = code.line, label
            if not code.targets:
                break
            target = self._target(function, code, self._value(code.condition, frame))
            label, is_repeat = target, target in rounds and int(target[1:]) <= int(label[1:])
        result = self._value(code.condition, frame)
        if result is None:
            raise InputError(UNINITIALISED)
        for name, value in frame.items():
            if name.startswith("local") and isinstance(value, CPointer):
                value.block.is_alive = False
        (self._module, self._line), self._depth = caller, self._depth - 1
        return result

    def _count_block(self) -> None:
        self._blocks += 1
        if self._blocks > MAX_BLOCKS:
            raise InputError(f"the function does not return within {MAX_BLOCKS} branches")
        if not self._blocks % 1024:
            self._budget.check()

    def _target(self, function: LlvmFunction, code: _Code, condition: Value) -> str:
        if condition is None:
            raise InputError(UNINITIALISED)
        if isinstance(condition, int):
            target = code.targets.get(condition, code.targets[None])
            if cause := _trap_in(function, target):
                raise InputError(f"undefined behaviour: {cause}")
            return target
        if not isinstance(condition, Data) or not (cause := _trap_in(function, code.targets[None])):
            raise InputError(_DATA_BRANCH)
        self._note(self.words.xor(condition, 1), cause)
        return code.targets[1]

    def _note(self, condition: Number, cause: str) -> None:
        if isinstance(condition, Data):
            self.hazards.append(Hazard(condition, cause, *self.place()))
        elif condition:
            raise InputError(f"undefined behaviour: {cause}")

    def _parsed(self, function: LlvmFunction, label: str) -> _Code:
        if (key := (self._module, function.name, label)) not in self._code:
            *lines, last = function.blocks[label]
            body = []
            for self._line in lines:
                tokens = Tokens(self._line, self._module)
                name = (tokens.take(), tokens.take())[0] if tokens.peek().startswith("%") else ""
                tokens.skip_attributes()
                body.append((self._line, name, self._action(tokens.take(), tokens, name)))
            self._line = last
            self._code[key] = _Code(body, last, *_ending(Tokens(last, self._module)))
        return self._code[key]

    def _action(self, opcode: str, tokens: Tokens, name: str) -> _Action:
        value, words = self._value, self.words
        if opcode == "alloca":
            size = tokens.type().size
            if size > MAX_BYTES or (tokens.skip(",") and tokens.peek() != "align"):
                raise InputError(f"a local array must have a fixed size of at most {MAX_BYTES} bytes")
            return lambda frame: frame.get(f"local {name}") or self._allocate(frame, f"local {name}", size)
        if opcode == "load":
            is_volatile = tokens.peek() == "volatile"
            kind, _, (_, address) = tokens.type(), tokens.take(), tokens.typed()
            return lambda frame: self._load(
                self._accessed(value(address, frame), kind.touched, False, is_volatile), kind
            )
        if opcode == "store":
            (kind, stored), _, (_, address) = tokens.typed(), tokens.take(), tokens.typed()
            return lambda frame: self._store(
                self._accessed(value(address, frame), kind.touched, True), kind, value(stored, frame)
            )
        if opcode == "getelementptr":
            indexed = tokens.address()
            return lambda frame: value(indexed, frame)
        if opcode == "call":
            return self._call_action(tokens)
        if opcode == "phi":
            kind, choices = tokens.type(), {}
            while tokens.peek() == "[":
                choice, label = tokens.listed(lambda: tokens.operand(kind))
                choices[label] = choice
                tokens.skip(",")
            return lambda frame: value(choices[frame["came from"]], frame)  # type: ignore[index]
        if opcode == "select":
            test, yes, no = ((tokens.typed()[1], tokens.skip(","))[0] for _ in range(3))
            return lambda frame: value(yes if _public(value(test, frame), _DATA_BRANCH) else no, frame)
        if opcode == "extractvalue":
            (_, whole), _, index = tokens.typed(), tokens.take(), int(tokens.take())
            return lambda frame: cast(list[Value], value(whole, frame))[index]
        if opcode in ("zext", "sext", "trunc", "ptrtoint"):
            (source, word), _, kind = tokens.typed(), tokens.take(), tokens.type()
            if opcode == "ptrtoint" and kind.bits != 32:
                raise InputError("an address is converted to a number of another width")
            return lambda frame: operators.convert(words, opcode, value(word, frame), source.bits, kind.bits)
        operation = tokens.take() if opcode == "icmp" else opcode
        if operation not in operators.BINARY:
            raise InputError(f"the operation '{opcode}' is not supported")
        (kind, left), _ = tokens.typed(), tokens.take()
        right = tokens.operand(kind)
        return lambda frame: operators.binary(
            words, operation, value(left, frame), value(right, frame), kind.bits
        )

    def _allocate(self, frame: _Frame, name: str, size: int) -> CPointer:
        frame[name] = pointer = CPointer(Storage(_LOCAL, size))
        self._promises.note_local(pointer.block)
        return pointer

    def _accessed(self, address: Value, size: int, writes: bool, is_volatile: bool = False) -> CPointer:
        self._promises.note_access(pointer := _pointer(address), size, writes)
        self.reads_volatile |= is_volatile and pointer.block.name != _LOCAL
        return pointer

    def _call_action(self, tokens: Tokens) -> _Action:
        kind = tokens.type()
        if tokens.peek() == "(":
            raise InputError(
                "a function with a variable number of arguments, such as printf, cannot be called"
            )
        if tokens.skip("asm"):
            tokens.skip_attributes()
            template, _, constraints = tokens.take(), tokens.take(), tokens.take()
            # Constant-time code hides a value from the optimiser with an empty statement.
            if template != '""' or not re.fullmatch(r'"(=r,0)?(,?~\{\w+\})*"', constraints):
                raise InputError("inline assembly is not supported")
            hidden = tokens.listed(tokens.typed)
            return lambda frame: self._value(hidden[0][1], frame) if hidden else None
        callee = tokens.take()
        arguments = tokens.listed(tokens.typed)
        bits = arguments[0][0].bits if arguments else kind.bits
        site = _CallSite(
            bits,
            widths([kind.bits, *(each.bits for each, _ in arguments)], self._line),
            self._module.effect(self._line),
        )
        return lambda frame: self._dispatch(
            frame.get(callee, callee), [self._value(each, frame) for _, each in arguments], site
        )

    def _dispatch(self, callee: Value, arguments: list[Value], site: _CallSite) -> Value:
        if not isinstance(callee, str):
            raise InputError("undefined behaviour: a call of something that is no function")
        callee, _, number = callee.partition(" ")
        homes = [self._modules[int(number)] if number else self._module]
        homes += [each for each in self._modules if callee in each.external]
        _refuse_rivals(callee, [each for each in homes if callee in each.external], homes[0])
        for module in sorted(homes, key=lambda each: callee in each.weak):
            if module.defines(callee):
                if (function := module.function(callee)).widths != site.widths:
                    raise InputError(
                        f"undefined behaviour: {function.name} is defined with other types than in this call"
                    )
                with self._promises.call(arguments, function.restricted, site.effect) as tagged:
                    return self.call(module, function, tagged)
        name = callee.removeprefix("@").removeprefix("llvm.")
        if name.startswith("lifetime."):
            block = _pointer(arguments[-1]).block
            block.begin()
            block.is_alive = name.startswith("lifetime.start")
            return None
        if (routine := name.split(".")[0]) in ("memcpy", "memmove", "memset"):
            return self._copy(routine, *arguments[:3])
        if not callee.startswith("@llvm."):
            raise InputError(f"the function {name} is not defined here; add its file with --source")
        return operators.intrinsic(
            self.words, f"{routine}.sat" if ".sat." in name else routine, arguments, site.bits
        )

    def _copy(self, routine: str, target: Value, source: Value, length: Value) -> Value:
        size, (block, start) = _public(length, "a length depends on the data"), _fixed(target)
        if size > MAX_BYTES:
            raise InputError(f"{routine} of more than {MAX_BYTES} bytes is not supported")
        self._accessed(target, size, True)
        if routine == "memset":
            byte = operators.convert(self.words, "trunc", source, 32, 8)
            pieces = [(at, 1, byte) for at in range(size)]
        else:
            origin, first = _fixed(self._accessed(source, size, False))
            # An assignment of a structure to itself is printed as memcpy too.
            if routine == "memcpy" and origin is block and 0 < abs(first - start) < size:
                raise InputError("undefined behaviour: the two arrays of memcpy overlap")
            pieces = origin.pieces(first, size, self.words)
        for at, width, piece in pieces:
            block.store(start + at, width, piece, self.words)
        return target

    def _value(self, operand: Operand, frame: _Frame) -> Value:
        if isinstance(operand, str):
            return frame[operand] if operand[0] == "%" else self._variable(operand)
        if isinstance(operand, Indexed):
            block, offset, tags = _pointer(self._value(operand.base, frame))
            offset = self.words.add(offset, operand.offset, 32)
            for name, bits, stride in operand.indices:
                index = operators.convert(self.words, "sext", self._value(name, frame), bits, 32)
                offset = self.words.add(offset, self.words.multiply(operators.number(index), stride, 32), 32)
            return CPointer(block, offset, tags)
        return [self._value(each, frame) for each in operand] if isinstance(operand, list) else operand

    def _variable(self, name: str) -> Value:
        if name not in self._module.variables:
            # A pointer to a function may be called in a file that has a static one of that name.
            return f"{name} {self._modules.index(self._module)}"
        shared = (
            m for m in self._modules if not re.match("internal|private", m.variables.get(name, "private"))
        )
        homes = [m for m in (self._module, *shared) if not m.variables[name].startswith("extern")]
        if not re.match("internal|private", self._module.variables[name]):
            _refuse_rivals(name, homes, None)
        if (module := min(homes, key=lambda each: name in each.weak, default=None)) is None:
            raise InputError(f"the variable {name[1:]} is not defined here; add its file with --source")
        if (module, name) not in self._variables:
            tokens = Tokens(module.variables[name], module)
            while (word := tokens.take()) not in ("global", "constant"):
                pass
            self.assumed += [name[1:]] * (word == "global")
            kind, content = tokens.typed()
            if word == "global":
                self._require_never_set(name, module, is_blank=content == 0, is_array=not kind.bits)
            if kind.size > MAX_BYTES:
                raise InputError(f"{name[1:]} has more than {MAX_BYTES} bytes")
            block = self._variables[module, name] = Storage(name[1:], kind.size)
            user, self._module = self._module, module
            self._store(CPointer(block), kind, self._value(content, {}))
            self._module, block.is_constant = user, True
        return CPointer(self._variables[module, name])

    def _require_never_set(self, name: str, home: LlvmModule, is_blank: bool, is_array: bool) -> None:
        """A variable that has no value is there to be set, by whatever code can reach it."""
        is_static = re.match("internal|private", home.variables[name])
        use = worst_use(name, [home] if is_static else self._modules, self._modules)
        # Constant-time code reads a volatile zero to hide a value from the optimiser.
        is_barrier = not is_array and "load volatile" in self._line
        if use is Use.WRITTEN or (is_blank and (use or not (is_static or is_barrier))):
            raise InputError(
                f"{name[1:]} {(use or Use.UNKNOWN).value}, but a variable outside the function must stay "
                "constant; make it a parameter, or declare it const"
            )

    def _load(self, address: Value, kind: Type) -> Value:
        block, offset, _ = _pointer(address)
        if kind.element or kind.fields:
            return [self._load(CPointer(block, _fixed(address)[1] + at), part) for at, part in kind.parts()]
        if isinstance(offset, int):
            return block.load(signed(offset, 32), kind.touched, self.words)

        def entry(at: int) -> int:
            found = block.load(at, kind.touched, self.words) if at <= block.size - kind.touched else 0
            return _public(found, "an index depends on the data, and its array is not a constant table")

        # Bits beyond the table need not count towards the width of the index, once they are shown to be 0.
        places = (block.size - 1).bit_length()
        self._note(self.words.is_nonzero(self.words.shift(offset, -places, 32)), _TRAPS["18"])
        offset = self.words.and_(offset, ones(places))
        outside = self.words.tabulated(offset, lambda at: int(at > block.size - kind.touched))
        self._note(outside, _TRAPS["18"])
        return self.words.tabulated(offset, entry)

    def _store(self, address: Value, kind: Type, value: Value) -> None:
        block, offset = _fixed(address)
        if not kind.element and not kind.fields:
            block.store(offset, kind.touched, value, self.words)
            return
        for index, (at, part) in enumerate(kind.parts()):
            self._store(
                CPointer(block, offset + at), part, value[index] if isinstance(value, list) else value
            )


def _public(value: Value, cause: str) -> int:
    if not isinstance(value, int):
        raise InputError(UNINITIALISED if value is None else cause)
    return value


def _pointer(value: Value) -> CPointer:
    if not isinstance(value, CPointer):
        raise InputError(UNINITIALISED if value is None else "undefined behaviour: a null pointer is used")
    return value


def _fixed(value: Value) -> tuple[Storage, int]:
    block, offset, _ = _pointer(value)
    return block, signed(_public(offset, "the index of a write or a copy depends on the data") & ones(32), 32)


def _trap_in(function: LlvmFunction, label: str) -> str | None:
    found = re.match(r"\s*call void @llvm\.ubsantrap\(i8 (\d+)", function.blocks[label][0])
    return _TRAPS.get(found[1], _OVERFLOW) if found else None


def _ending(tokens: Tokens) -> tuple[Operand, dict[int | None, str]]:
    """What the last instruction of a block tests or returns, and its target for each value and the rest."""
    opcode = tokens.take()
    if opcode == "ret":
        return 0 if tokens.peek() == "void" else tokens.typed()[1], {}
    if opcode not in ("br", "switch"):
        raise InputError("undefined behaviour: this place is marked as unreachable")

    def label() -> str:
        tokens.skip(",")
        return (tokens.take(), tokens.take())[1]

    if tokens.peek() == "label":
        return 0, {None: label()}
    condition = tokens.typed()[1]
    if opcode == "br":
        return condition, {1: label(), None: label()}
    default = label()
    cases = tokens.listed(lambda: (tokens.typed()[1], label()))
    return condition, {None: default, **dict(cases)}  # type: ignore[arg-type]


def _refuse_rivals(name: str, homes: Sequence[LlvmModule], own: LlvmModule | None) -> None:
    """A linker would refuse two definitions or pick one. A file's own function is the one that it means."""
    strong = {each for each in homes if name not in each.weak}
    is_own = own and own.defines(name) and name not in own.weak
    if len(strong or set(homes)) > 1 and not is_own:
        raise InputError(f"{name[1:]} is defined in more than one file")
