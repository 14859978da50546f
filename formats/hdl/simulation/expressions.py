"""The values of expressions, and assignments to them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from pyslang import SVInt, ast

from gatewright.formats.hdl.logic import Word, constant, resized, value_of
from gatewright.formats.hdl.memory import Memory
from gatewright.formats.hdl.simulation import operators
from gatewright.formats.hdl.simulation.signals import (
    STEPS,
    Node,
    Signals,
    UnsupportedError,
    indices,
    not_modelled,
)

_Kind, _Binary = ast.ExpressionKind, ast.BinaryOperator
_NAMES = (_Kind.NamedValue, _Kind.HierarchicalValue)
_SELECTS = (_Kind.ElementSelect, _Kind.RangeSelect, _Kind.MemberAccess)
_PATTERNS = (
    _Kind.SimpleAssignmentPattern,
    _Kind.StructuredAssignmentPattern,
    _Kind.ReplicatedAssignmentPattern,
)
#: For each operator that may skip its right operand: the left value that makes it do so, and its result then.
_SHORT_CIRCUITS = {_Binary.LogicalAnd: (0, 0), _Binary.LogicalOr: (1, 1), _Binary.LogicalImplication: (0, 1)}


class Selection(NamedTuple):
    """The bits that a name and its selects stand for. None is a bit out of range."""

    #: With a variable index there is one for each of its values, with the bit that tells if it is the one.
    choices: list[tuple[int, Sequence[int | None]]]
    width: int
    #: Whether they are cells of memory. Otherwise they are values.
    is_variable: bool
    #: Whether every value of the indices is known to have its choice.
    is_complete: bool = True


class Expressions:
    """Evaluates for one run of a block, or for one continuous assignment."""

    def __init__(self, signals: Signals, owner: Node) -> None:
        self.signals, self.logic, self._owner = signals, signals.logic, owner
        #: The delay of the ``<=`` that is being run, and all those with which each cell is assigned.
        self.delay, self.delays = 0.0, dict[int, set[float]]()
        #: The name of each cell that a block declares, outside any function.
        self.block_cells: dict[int, str] = {}
        #: A cell is the net of a signal's bit, or a fresh number for a bit of a local variable. The cell
        #: ``-net`` holds what a non-blocking assignment will give that net.
        self.memory = Memory(signals.fresh, lambda _: signals.fresh(1)[0], signals.logic.mux)
        #: The cells of the local variables of the function that is running, or of the block itself.
        self.frame: dict[Node, range] = {}
        self.call_depth = 0
        self.task_depth = 0
        #: The nets that are read outside functions and tasks, which are those that ``@*`` listens to.
        self.heard: set[int] = set()
        #: Those that ``always_comb`` listens to.
        self.read_outside_tasks: set[int] = set()
        #: The nets that are read while they still have their old values.
        self.read_early: set[int] = set()
        self.has_called = self.has_side_effects = False
        #: What the left side of ``+=``, or the port of an output connection, holds.
        self._implied: Callable[[], Word] = list

    def value(self, node: Node) -> Word:
        kind = node.kind
        if kind in _NAMES or kind in _SELECTS:
            return self._read(self.selection(node), node)
        if kind is _Kind.Conversion:
            return self._conversion(node)
        if kind is _Kind.BinaryOp:
            return self._binary(node)
        if kind is _Kind.UnaryOp:
            is_step = node.op in STEPS
            return (
                self._step(node)
                if is_step
                else operators.unary(self.logic, node.op, self.value(node.operand))
            )
        if kind is _Kind.ConditionalOp:
            return self._conditional(node)
        if kind is _Kind.Concatenation:
            return self._joined([part for part in node.operands if not part.type.isVoid])
        if kind is _Kind.Replication or kind in _PATTERNS:
            width = self.signals.width(node)
            part = self.value(node.concat) if kind is _Kind.Replication else self._joined(node.elements)
            return list(part) * (width // len(part))
        if kind is _Kind.Streaming:
            parts = [stream.operand for stream in node.streams]
            return self._streamed(node, self._joined(parts))
        if kind is _Kind.Inside:
            return [self.inside(self.value(node.left), node.left.type.isSigned, node.rangeList)]
        if kind is _Kind.Assignment:
            return self.assignment(node)
        if kind in (_Kind.LValueReference, _Kind.EmptyArgument):
            return self._implied()
        return self.call(node) if kind is _Kind.Call else self.constant(node)

    def call(self, node: Node) -> Word:
        """`Interpreter` runs functions."""
        raise NotImplementedError

    def truth(self, node: Node) -> int:
        if node.type.isFloating and (value := node.eval(ast.EvalContext(self._owner))):
            return int(value.isTrue())
        return self.logic.any(self.value(node))

    def condition(self, node: Node) -> int:
        """That of an ``if`` or a ``?:``."""
        if len(node.conditions) != 1 or node.conditions[0].pattern is not None:
            raise not_modelled(node)
        return self.truth(node.conditions[0].expr)

    def digits(self, node: Node) -> str | None:
        """The digits 0, 1, x and z of a constant, least significant first. None if it is no constant."""
        value = node.constant or node.eval(ast.EvalContext(self._owner))
        return _digits(value) if value else None

    def constant(self, node: Node) -> Word:
        width = self.signals.width(node)
        if (digits := self.digits(node)) is None or len(digits) != width:
            raise not_modelled(node)
        return self.word(digits, node)

    def word(self, digits: str, node: Node) -> Word:
        unknown = self.signals.unknown(node) if digits.strip("01") else 0
        return [int(digit) if digit in "01" else unknown for digit in digits]

    def matches(self, subject: Word, pattern: Node, wildcards: str) -> int:
        """Whether a word equals a pattern, in which the ``wildcards`` match anything, and x or z nothing."""
        logic = self.logic
        if (digits := self.digits(pattern)) is None or len(digits) != len(subject):
            return logic.equal(subject, self.value(pattern))
        pairs = [(bit, digit) for bit, digit in zip(subject, digits) if digit not in wildcards]
        return logic.all(
            logic.xnor(int(digit), bit) if digit in "01" else logic.xor(bit, bit) for bit, digit in pairs
        )

    def inside(self, subject: Word, signed: bool, members: Sequence[Node]) -> int:
        logic, found = self.logic, 0
        for member in members:
            if member.kind is _Kind.ValueRange:
                low, high = self.value(member.left), self.value(member.right)
                if {len(low), len(high)} != {len(subject)} or str(member.syntax.op).strip() != ":":
                    raise not_modelled(member)
                bounds = (_Binary.GreaterThanEqual, low), (_Binary.LessThanEqual, high)
                hit = logic.all(operators.binary(logic, op, subject, end, signed)[0] for op, end in bounds)
            elif member.type.isIntegral and member.type.bitWidth == len(subject):
                hit = self.matches(subject, member, "xz")
            else:
                raise not_modelled(member)
            found = logic.or_(found, hit)
        return found

    def selection(self, node: Node) -> Selection:
        if node.kind in _NAMES:
            return self._named(node)
        if node.kind not in _SELECTS:
            word = self.value(node)
            return Selection([(1, word)], len(word), is_variable=False)
        whole, width = self.selection(node.value), self.signals.width(node)
        starts, index_values = self._starts(node, whole.width, width)
        choices = [
            (self.logic.and_(outer, inner), _window(bits, start, width))
            for inner, start in starts
            for outer, bits in whole.choices
        ]
        return Selection(choices, width, whole.is_variable, whole.is_complete and len(starts) == index_values)

    def assignment(self, node: Node, implied: Word | None = None) -> Word:
        """Make an assignment, and return the value. ``implied`` is that of an output port or argument."""
        targets, outer = self.targets(node.left), self._implied
        self._implied = lambda: implied or [bit for target in targets for bit in self._read(target, node)]
        word, self._implied = self.value(node.right), outer
        if node.left.kind is _Kind.Streaming:
            # A stream is filled from the left, and its slices are turned round if they are whole.
            if node.left.bitstreamWidth % (node.left.sliceSize or 1):
                raise not_modelled(node)
            word = self._streamed(node.left, word[-node.left.bitstreamWidth :])
        self.store(targets, word, node)
        return word

    def targets(self, node: Node) -> list[Selection]:
        """The parts of the left side of an assignment, least significant first."""
        if node.kind is _Kind.Concatenation:
            parts = list(node.operands)
        elif node.kind is _Kind.Streaming and all(stream.withExpr is None for stream in node.streams):
            parts = [stream.operand for stream in node.streams]
        elif (node.kind in _NAMES or node.kind in _SELECTS) and (found := self.selection(node)).is_variable:
            return [found]
        else:
            raise not_modelled(node)
        return [target for found in reversed([self.targets(part) for part in parts]) for target in found]

    def store(self, targets: Sequence[Selection], word: Word, node: Node) -> None:
        if sum(target.width for target in targets) != len(word):
            raise not_modelled(node)
        memory, sign = self.memory, -1 if getattr(node, "isNonBlocking", False) else 1
        for target in targets:
            part, word = word[: target.width], word[target.width :]
            for chosen, cells in target.choices:
                for cell, bit in zip(cells, part):
                    if cell is not None:
                        self.has_side_effects |= self.call_depth > 0 and cell not in memory.locals
                        if sign < 0:
                            self.delays.setdefault(cell, set()).add(self.delay)
                        if cell in self.block_cells:
                            self.signals.draft.block_values.setdefault(bit, self.block_cells[cell])
                        old = bit if chosen == 1 else memory.read(sign * cell)
                        memory.write(sign * cell, self.logic.mux(chosen, old, bit))

    def _named(self, node: Node) -> Selection:
        symbol = node.symbol
        if symbol.kind is ast.SymbolKind.ModportPort:
            if symbol.explicitConnection is not None:
                return self.selection(symbol.explicitConnection)
            symbol = symbol.internalSymbol
        if (cells := self.frame.get(symbol)) is None:
            if symbol.kind not in (ast.SymbolKind.Net, ast.SymbolKind.Variable):
                word = _known_parameter(symbol) or self.constant(node)
                return Selection([(1, word)], len(word), is_variable=False)
            cells = self.signals.nets(symbol)
        return Selection([(1, cells)], len(cells), is_variable=True)

    def _read(self, selection: Selection, node: Node) -> Word:
        logic, read = self.logic, self.memory.read if selection.is_variable else int
        word, any_chosen = [0] * selection.width, 0
        for chosen, bits in selection.choices:
            if selection.is_variable:
                early = [bit for bit in bits if bit is not None and bit not in self.memory.values]
                self.read_early.update(early)
                self.heard.update(() if self.call_depth else early)
                self.read_outside_tasks.update(() if self.task_depth else early)
            own = [self.signals.unknown(node) if bit is None else read(bit) for bit in bits]
            if chosen == 1:
                return own
            word = [logic.or_(total, logic.and_(chosen, bit)) for total, bit in zip(word, own)]
            any_chosen = logic.or_(any_chosen, chosen)
        if selection.is_complete:
            return logic.strict(word, [any_chosen])
        out_of_range = logic.and_(logic.not_(any_chosen), self.signals.unknown(node))
        return [logic.xor(bit, out_of_range) for bit in word]

    def _starts(self, node: Node, whole_width: int, width: int) -> tuple[list[tuple[int, int]], int]:
        """Each position at which a select may start, after the bit that tells if it does.

        The second result is the number of values that the index can have.
        """
        outer = node.value.type.canonicalType
        if node.kind is _Kind.MemberAccess:
            if outer.isTaggedUnion or not (outer.isStruct or outer.isPackedUnion):
                raise not_modelled(node)
            fields = (
                [field for field in outer if field.kind is ast.SymbolKind.Field] if outer.isStruct else []
            )
            later = [field for field in fields if field.fieldIndex > node.member.fieldIndex]
            return [(1, sum(map(self.signals.width, later)))], 1
        declared = indices(outer.fixedRange)
        stride = whole_width // len(declared)
        count, index, shift = (
            width // stride,
            node.selector if node.kind is _Kind.ElementSelect else node.right,
            0,
        )
        if node.kind is _Kind.RangeSelect and node.selectionKind is not ast.RangeSelectionKind.Simple:
            # The index names the leftmost element if the select runs towards the right.
            runs_up = node.selectionKind is ast.RangeSelectionKind.IndexedUp
            index, shift = node.left, 0 if runs_up == (declared.step > 0) else count - 1
        word, signed = self.value(index), index.type.isSigned
        if (number := value_of(word, signed)) is not None:
            return [(1, ((number - declared.start) * declared.step - shift) * stride)], 1
        holds = self.logic.decoder(word, signed)
        return [
            (chosen, position * stride)
            for position in range(1 - count, len(declared))
            if (chosen := holds(declared.start + (position + shift) * declared.step))
        ], 1 << sum(bit not in (0, 1) for bit in word)

    def _conversion(self, node: Node) -> Word:
        operand, width, how = node.operand, self.signals.width(node), node.conversionKind
        if operand.kind is not _Kind.Streaming and not operand.type.isBitstreamType():
            return self.constant(node)
        word = self.value(operand)
        if how is ast.ConversionKind.StreamingConcat and len(word) <= width:
            return [*[0] * (width - len(word)), *word]
        if len(word) != width and not (operand.type.isIntegral and node.type.isIntegral):
            raise not_modelled(node)
        # An operand that takes on the type of its context is extended by that type's sign.
        return resized(word, width, (node if how is ast.ConversionKind.Propagated else operand).type.isSigned)

    def _binary(self, node: Node) -> Word:
        logic, op, left, right = self.logic, node.op, node.left, node.right
        if (
            any(side.type.isFloating or side.type.isString for side in (left, right))
            or left.kind is _Kind.TypeReference
        ):
            return self.constant(node)
        a = self.value(left)
        if op in _SHORT_CIRCUITS:
            settling, result = _SHORT_CIRCUITS[op]
            goes_on = logic.xor(logic.any(a), settling)
            with self.memory.narrowing() as only_if:
                rest = self.truth(right) if only_if(goes_on) else 0
            return [logic.or_(logic.not_(goes_on), rest) if result else logic.and_(goes_on, rest)]
        if op in (_Binary.WildcardEquality, _Binary.WildcardInequality):
            return [logic.xor(self.matches(a, right, "xz"), int(op is _Binary.WildcardInequality))]
        b = self.value(right)
        if op is _Binary.LogicalEquivalence:
            return [logic.xnor(logic.any(a), logic.any(b))]
        if op is _Binary.Power:
            return self._power(a, b, node)
        word = operators.binary(logic, op, a, b, left.type.isSigned)
        if op in (_Binary.Divide, _Binary.Mod) and (by_zero := logic.not_(logic.any(b))):
            return logic.choose(by_zero, word, [self.signals.unknown(node)] * len(word))
        return word

    def _power(self, a: Word, b: Word, node: Node) -> Word:
        base, exponent = value_of(a, node.type.isSigned), value_of(b, node.right.type.isSigned)
        if base == 2 and exponent is None and not node.right.type.isSigned:
            return self.logic.strict(self.logic.shift_left(constant(1, len(a)), b, 0), b)
        if base is None or exponent is None:
            raise not_modelled(node)
        if exponent >= 0 or abs(base) == 1:
            return constant(pow(base, abs(exponent), 1 << len(a)), len(a))
        return [0 if base else self.signals.unknown(node)] * len(a)

    def _conditional(self, node: Node) -> Word:
        select = self.condition(node)
        if select in (0, 1):
            return self.value(node.left if select else node.right)
        high, high_writes = self.memory.try_path(lambda: self.value(node.left))
        low, low_writes = self.memory.try_path(lambda: self.value(node.right))
        self.memory.merge([(select, high_writes), (1, low_writes)])
        return self.logic.choose(select, low, high)

    def _step(self, node: Node) -> Word:
        targets, (step, gives_old) = self.targets(node.operand), STEPS[node.op]
        old = [bit for target in targets for bit in self._read(target, node)]
        new = operators.binary(self.logic, _Binary.Add, old, constant(step, len(old)), signed=False)
        self.store(targets, new, node)
        return old if gives_old else new

    def _joined(self, parts: Sequence[Node]) -> list[int]:
        return [bit for word in reversed([self.value(part) for part in parts]) for bit in word]

    def _streamed(self, node: Node, word: Word) -> Word:
        if any(stream.withExpr is not None for stream in node.streams):
            raise UnsupportedError("a stream with a range is not read", node)
        size = node.sliceSize or len(word)
        return [bit for start in reversed(range(0, len(word), size)) for bit in word[start : start + size]]


def _window(bits: Sequence[int | None], start: int, width: int) -> Sequence[int | None]:
    if 0 <= start <= len(bits) - width:
        return bits[start : start + width]
    return [bits[position] if 0 <= position < len(bits) else None for position in range(start, start + width)]


def _digits(value: Node) -> str | None:
    content = value.value
    if isinstance(content, SVInt):
        width = content.bitWidth
        if content.hasUnknown:
            return "".join(str(content[position]) for position in range(width))
        return f"{int(content) & (1 << width) - 1:0{width}b}"[::-1]
    parts = [_digits(part) for part in reversed(content)] if isinstance(content, list) else [None]
    return None if None in parts else "".join(map(str, parts))


@cache
def _known_parameter(symbol: Node) -> Word | None:
    """A table that is a parameter is read in every round of a loop, and converted once."""
    digits = _digits(symbol.value) if symbol.kind is ast.SymbolKind.Parameter else None
    return [int(digit) for digit in digits] if digits and not digits.strip("01") else None
