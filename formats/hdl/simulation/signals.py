"""The nets of a design's variables and wires, and who drives each."""

import re
from collections.abc import Iterable
from itertools import product
from math import prod
from typing import Any, TypeAlias

from pyslang import ast

from gatewright.formats.hdl.draft import Draft, Fault
from gatewright.formats.hdl.logic import Logic, Word
from gatewright.formats.hdl.simulation.compilation import Sources
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.netlist import MAX_PORTS
from gatewright.runtime.errors import InputError

#: A symbol, statement or expression of slang's typed tree. Its ``kind`` tells which attributes it has.
Node: TypeAlias = Any

_PLAIN_NETS = ("wire", "tri", "uwire")
_SUPPLIES = {"supply0": 0, "supply1": 1}
_WIRED_NETS = {"wor": Op.OR, "trior": Op.OR, "wand": Op.AND, "triand": Op.AND}


class UnsupportedError(Exception):
    """A construct that is not modelled, or that simulators and synthesis tools read differently."""

    def __init__(self, cause: str, node: Node) -> None:
        super().__init__(cause)
        self.cause, self.node = cause, node


def not_modelled(node: Node) -> UnsupportedError:
    text = " ".join(str(node.syntax or node.kind.name).split())
    return UnsupportedError(f"'{text[:40]}{'...' * (len(text) > 40)}' is not a construct that is read", node)


class Signals:
    def __init__(self, sources: Sources, top: Node) -> None:
        self.sources, self.draft = sources, Draft(top.name)
        self.logic = Logic(self.draft.netlist)
        self._prefix, self._next = f"{top.hierarchicalPath}.", 2
        self._nets: dict[Node, range] = {}
        self._wired: dict[int, Op] = {}
        #: The symbols whose initial values or declared assignments are still to be read.
        self.initialised: list[Node] = []
        #: The bits of input ports, which nothing inside their module may drive.
        self.incoming: set[int] = set()
        #: The name and the text of each file that has been read into a memory.
        self.memories: set[tuple[str, str]] = set()

    def fresh(self, width: int) -> range:
        self._next += width
        return range(self._next - width, self._next)

    def width(self, node: Node) -> int:
        """The number of bits in the type of a symbol or an expression."""
        kind = node.type
        if not (kind.isIntegral or (kind.isFixedSize and kind.isBitstreamType())):
            raise UnsupportedError(f"a value of type {kind} has no bits", node)
        if (width := int(kind.bitstreamWidth)) > MAX_PORTS:
            fault = self.fault("", node)
            raise InputError(
                f"a width or a length is above the limit of {MAX_PORTS:,}", fault.file, fault.line
            )
        return width

    def name(self, symbol: Node) -> str:
        return str(symbol.hierarchicalPath).removeprefix(self._prefix).replace("\\", "").replace(" ", "")

    def nets(self, symbol: Node) -> range:
        if (nets := self._nets.get(symbol)) is None:
            nets = self._nets[symbol] = self.fresh(self.width(symbol))
            self._name_bits(symbol, nets)
            if symbol.initializer is not None:
                self.initialised.append(symbol)
            if symbol.kind is ast.SymbolKind.Net and (kind := symbol.netType.name) not in _PLAIN_NETS:
                if kind in _SUPPLIES:
                    self.drive(nets, [_SUPPLIES[kind]] * len(nets), symbol)
                elif kind in _WIRED_NETS:
                    self._wired |= dict.fromkeys(nets, _WIRED_NETS[kind])
                else:
                    self.spoil(nets, f"wire {{}} is a {kind} net, which is not read", symbol)
        return nets

    def _name_bits(self, symbol: Node, nets: range) -> None:
        """Each word of an array is a signal too, under the names that ``read_verilog`` may give it."""
        name, kind, dimensions = self.name(symbol), symbol.type, []
        while kind.isUnpackedArray:
            dimensions.append(indices(kind.fixedRange))
            kind = kind.arrayElementType
        self.draft.signals[name], size = nets, len(nets) // prod(map(len, dimensions))
        is_vector = size > 1 and kind.isSimpleBitVector
        bits = (
            [f"[{i}]" for i in (indices(kind.fixedRange) if is_vector else range(size))] if size > 1 else [""]
        )
        for position, place in enumerate(product(*dimensions)):
            word, word_name = nets[position * size :][:size], name + "".join(f"[{i}]" for i in place)
            self.draft.netlist.names.update(zip(word, [word_name + bit for bit in bits]))
            self.draft.signals[word_name] = word
            if len(place) > 1:
                address = 0
                for index, dimension in zip(place, dimensions):
                    address = address * len(dimension) + abs(index - dimension[-1])
                self.draft.signals[f"{name}[{address}]"] = word

    def is_plain(self, symbol: Node) -> bool:
        """Whether it has one driver's value, and none of its own."""
        return symbol.kind is not ast.SymbolKind.Net or symbol.netType.name in _PLAIN_NETS

    def declare_undriven(self) -> None:
        """Give each net that nothing drives the place of its declaration, for the message."""
        draft = self.draft
        for symbol, nets in self._nets.items():
            if undriven := [net for net in nets if draft.is_x(net) and net not in draft.undefined]:
                draft.undefined |= dict.fromkeys(undriven, self.fault("wire {} has no driver", symbol))

    def fault(self, cause: str, node: Node) -> Fault:
        location = node.location if isinstance(node, ast.Symbol) else node.sourceRange.start
        file, line = self.sources.place(location)
        return Fault(cause, line, file)

    def unknown(self, node: Node, cause: str = "wire {} can be x or z") -> int:
        net = self.logic.gate(Op.ZERO)
        self.draft.undefined[net] = self.fault(cause, node)
        return net

    def spoil(self, nets: Iterable[int], cause: str, node: Node) -> None:
        fault = self.fault(cause, node)
        for net in nets:
            if net in self.incoming:
                # A simulator joins a port to the wire outside, which this would spoil too.
                raise self.draft.error(net, fault)
            self.draft.unsupported.setdefault(net, fault)

    def drive(self, nets: Iterable[int], word: Word, node: Node) -> None:
        drivers = self.draft.netlist.drivers
        for net, bit in zip(nets, word, strict=True):
            if net in self.incoming:
                fault = self.fault("wire {} is driven twice: it is an input", node)
                raise self.draft.error(net, fault)
            if net not in drivers:
                drivers[net] = Op.COPY, (bit,)
            elif net in self._wired:
                drivers[net] = Op.COPY, (self.logic.gate(self._wired[net], drivers[net][1][0], bit),)
            else:
                self.spoil([net], "wire {} is driven twice", node)


def indices(bounds: Node) -> range:
    """The indices of a declared range, from the rightmost, which is the least significant."""
    step = 1 if bounds.left >= bounds.right else -1
    return range(bounds.right, bounds.left + step, step)


def mentioned(node: Node) -> set[Node]:
    """The variables and wires that a piece of the tree names. Functions are not entered."""
    found: set[Node] = set()

    def note(name: Node) -> None:
        symbol = name.symbol
        if symbol.kind is ast.SymbolKind.ModportPort:
            found.update(mentioned(symbol.explicitConnection) if symbol.explicitConnection else ())
            symbol = symbol.internalSymbol
        if isinstance(symbol, ast.VariableSymbol | ast.NetSymbol):
            found.add(symbol)

    kinds = ast.ExpressionKind
    node.visit(lookup_table={kinds.NamedValue: note, kinds.HierarchicalValue: note})
    return found


def written(node: Node) -> set[Node]:
    """Every symbol that a piece of the tree may write, through the functions that it calls too."""
    found: set[Node] = set()
    entered: set[Node] = set()

    def note(target: Node) -> None:
        while isinstance(target, _SELECTS):
            target = target.value
        if target.kind is ast.ExpressionKind.Concatenation:
            for part in target.operands:
                note(part)
        else:
            found.update(mentioned(target))

    def enter(call: Node) -> None:
        if call.isSystemCall:
            # A system task's results are assignments in the tree, but a method changes its array in silence.
            if call.arguments and not _ONLY_READS.fullmatch(call.subroutineName):
                note(call.arguments[0])
            return
        for formal, actual in zip(call.subroutine.arguments, call.arguments):
            if formal.direction is ast.ArgumentDirection.Ref:
                note(actual)
        if call.subroutine not in entered:
            entered.add(call.subroutine)
            call.subroutine.body.visit(lookup_table=handlers)

    handlers = {
        ast.ExpressionKind.Assignment: lambda assignment: note(assignment.left),
        ast.ExpressionKind.UnaryOp: lambda unary: note(unary.operand) if unary.op in STEPS else None,
        ast.ExpressionKind.Call: enter,
    }
    node.visit(lookup_table=handlers)
    return found


_ONLY_READS = re.compile(
    r"\$(?!u?random$|dist_)\w+|name|size|num|len|first|last|next|prev|sum|product|and|x?or|min|max|find\w*"
)
_SELECTS = (ast.ElementSelectExpression, ast.RangeSelectExpression, ast.MemberAccessExpression)
#: For ``++`` and ``--``: what they add, and whether their own value is the old one.
STEPS = {
    ast.UnaryOperator.Preincrement: (1, False),
    ast.UnaryOperator.Predecrement: (-1, False),
    ast.UnaryOperator.Postincrement: (1, True),
    ast.UnaryOperator.Postdecrement: (-1, True),
}
