"""The nets of a design's signals and variables, and who drives each."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gatewright.formats.hdl.draft import Draft, Fault
from gatewright.formats.hdl.logic import Logic, Word
from gatewright.formats.hdl.skew import Lag
from gatewright.formats.hdl.vhdl.simulation.values import (
    ArrayShape,
    Part,
    RecordShape,
    Role,
    Scalar,
    ScalarShape,
    Shape,
    UnsupportedError,
    in_bit_order,
    leaves,
)
from gatewright.formats.hdl.vhdl.tree import Node, Tree
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.netlist import Net
from gatewright.runtime.budget import Budget

_LOAD = "wire {} is loaded asynchronously with a value that can change; load on the clock"
_TWO_DRIVERS = "wire {} has two drivers; a process drives all of a signal that it indexes in a loop"


class SharedLogic(Logic):
    """Equal gates are one net, so two runs of a process can be compared by their nets."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft.netlist)
        self.gate = cache(self.gate)
        #: The selector and the two inputs of each multiplexer.
        self.choices: dict[int, tuple[int, int, int]] = {}

    def mux(self, select: int, low: int, high: int) -> int:
        if (inner := self.choices.get(low)) and inner[0] == select:
            low = inner[1]
        if (inner := self.choices.get(high)) and inner[0] == select:
            high = inner[2]
        net = super().mux(select, low, high)
        if net < 0 and net not in (select, low, high):
            self.choices[net] = select, low, high
        return net


class Signals:
    """A cell holds one scalar. That of a signal, or of a process's variable, has the number of its first net.

    The nets of gates are negative.
    """

    def __init__(self, name: str, tree: Tree, files: Mapping[str, Path], budget: Budget) -> None:
        self.draft, self.tree, self.budget, self._files = Draft(name), tree, budget, files
        self.logic, self._next = SharedLogic(self.draft), 2
        self.shapes: dict[int, ScalarShape] = {}
        #: What a process reads in the cell of a signal.
        self.current: dict[int, Scalar] = {}
        #: The constant with which a net is declared.
        self.initial: dict[int, int] = {}
        self.lags: dict[Net, Lag] = {}
        #: For each latch of a single bit, its enable and its data.
        self.latch_pins: dict[Net, tuple[Net, Net]] = {}
        #: The clocks that are tested with 'event or a wait, for which a step from 'U' is an edge too.
        self.loose_clocks: set[Net] = set()
        #: Each register that is set asynchronously, with the nets that it can be set to.
        self.loads: dict[int, set[int]] = {}
        #: The condition of each overflow, with the x that it gives.
        self.overflows: list[tuple[int, int]] = []
        #: What the packages declare, the subtypes that never change, and the results of standard functions.
        self.known: dict[object, Any] = {}
        self.unknown = cache(self._unknown)

    def fresh(self, count: int) -> range:
        self._next += count
        return range(self._next - count, self._next)

    def nets(self, cells: Iterable[int]) -> list[int]:
        return [net for cell in cells for net in range(cell, cell + self.shapes[cell].width)]

    def start(self, net: Any) -> int | None:
        """The level of a signal's net at time 0, or None for 'U'."""
        shape = self.shapes.get(net)
        return self.initial.get(net, None if shape and shape.is_level else 0)

    def declare(self, shape: Shape, role: Role, node: Node, name: str | None) -> Part:
        cells = []
        for leaf in leaves(shape):
            cells.append(cell := self.fresh(leaf.width or 1)[0])
            self.shapes[cell] = leaf
        part = Part(shape, cells, role)
        self.place(self.nets(cells), node)
        if name is not None:
            is_split = node.kind.startswith("interface") and isinstance(shape, RecordShape)
            for field in part.shape.names if is_split else [""]:
                self._name(part.field(field) if field else part, f"{name}.{field}" if field else name)
        return part

    def _name(self, part: Part, name: str) -> None:
        nets = self.draft.signals[name] = self.nets(in_bit_order(part))
        declared = part.shape.range.indices if type(part.shape) is ArrayShape and part.shape.range else ()
        is_vector = len(declared) == len(nets)
        indices = reversed(declared) if is_vector else range(len(nets))
        labels = [f"{name}[{index}]" for index in indices] if is_vector or len(nets) > 1 else [name]
        self.draft.netlist.names.update(zip(nets, labels))

    def place(self, nets: Sequence[int], node: Node) -> None:
        _, line, file = self.fault("", node)
        self.draft.declared |= dict.fromkeys(nets, line)
        self.draft.files |= dict.fromkeys(nets, file)

    def fault(self, cause: str, node: Node) -> Fault:
        file = self._files.get(node.file)
        return Fault(cause, int(node.line), str(file)) if file else Fault(cause)

    def _unknown(self, cause: str, node: Node) -> int:
        (net,) = self.fresh(1)
        self.draft.undefined[net] = self.fault(cause, node)
        return net

    def spoil(self, nets: Iterable[int], error: UnsupportedError, node: Node) -> None:
        """``node`` stands in if the error has no place in the user's text."""
        fault = self.fault(error.cause, node if error.node is None or error.node.is_standard else error.node)
        for net in nets:
            self.draft.unsupported.setdefault(net, fault)

    def finish(self) -> None:
        """What needs every driver."""
        draft = self.draft
        for net, bit in self.initial.items():
            draft.netlist.drivers.setdefault(net, (Op.COPY, (bit,)))
        for register, values in self.loads.items():
            behind = draft.logic_behind(values)
            if len(values) > 1 or any(net in draft.netlist.inputs or net in draft.clocks for net in behind):
                draft.unsupported[register] = Fault(_LOAD)
        draft.require_supported(draft.trace(draft.outputs))

    def drive(self, nets: Iterable[int], word: Word, node: Node) -> None:
        drivers = self.draft.netlist.drivers
        for net, bit in zip(nets, word, strict=True):
            if net in drivers:
                self.spoil([net], UnsupportedError(_TWO_DRIVERS), node)
            drivers[net] = Op.COPY, (int(bit),)
