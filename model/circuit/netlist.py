"""Wires and their drivers in any order, as a file gives them, and the checks that make them a circuit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import AND_FORMS, XOR_OPS, Circuit, Gate, Op
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

MAX_GATES = 4_000_000
#: The most input bits, and the most output bits. A header can announce them in a few bytes.
MAX_PORTS = 1 << 20
_GATES_BETWEEN_CHECKS = 4096
#: The name of every wire inside a library cell. Such a wire only spells out the cell's function.
CELL_WIRE = "gatewright_cell"

#: A wire's name, or a number for a wire that has none.
Net: TypeAlias = str | int
Driver: TypeAlias = tuple[Op, tuple[Net, ...]]

_OP_OF_FORM = {form: op for op, form in AND_FORMS.items()}


def check_size(count: int, what: str, line: int | None = None) -> None:
    """Raise `InputError` for more than `MAX_GATES` of something, which the message calls ``what``."""
    if count > MAX_GATES:
        raise InputError(f"{count:,} {what} are more than the limit of {MAX_GATES:,}", line=line)


def check_ports(count: int, line: int | None = None) -> None:
    if count > MAX_PORTS:
        raise InputError(f"{count:,} port bits are more than the limit of {MAX_PORTS:,}", line=line)


def and_gate(left: Net, right: Net, form: tuple[int, int, int]) -> Driver:
    """Return the one gate that is an AND with the complements (left, right, result)."""
    if form in _OP_OF_FORM:
        return _OP_OF_FORM[form], (left, right)
    return _OP_OF_FORM[form[1], form[0], form[2]], (right, left)


class Netlist:
    """A circuit that is being read. An `Op.COPY` driver joins two nets and leaves no gate."""

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget
        #: The name of each input, by its net.
        self.inputs: dict[Net, str] = {}
        self.drivers: dict[Net, Driver] = {}
        self.lines: dict[Net, int] = {}
        #: What the user calls a numbered net.
        self.names: dict[Net, str] = {}
        #: The initial value, 0 or 1, of each register that has one, by the net that the register drives.
        self.initial: dict[Net, int] = {}
        self._unnamed = 0

    def describe(self, net: Net) -> str:
        return self.name(net) or (str(net) if isinstance(net, int) and net >= 0 else "(unnamed)")

    def name(self, net: Net) -> str | None:
        return net if isinstance(net, str) else self.names.get(net)

    def add_input(self, net: Net, name: str, line: int | None = None) -> None:
        self._claim(net, line)
        self.inputs[net] = name
        check_ports(len(self.inputs), line)

    def drive(self, net: Net, op: Op, operands: tuple[Net, ...], line: int | None = None) -> None:
        self._claim(net, line)
        self.drivers[net] = op, operands

    def gate(self, op: Op, *operands: Net, line: int | None = None) -> Net:
        """Return a new unnamed net with this driver. Such nets have negative numbers."""
        self._unnamed -= 1
        self.drive(self._unnamed, op, operands, line)
        return self._unnamed

    def assign(self, net: Net, value: Net, line: int | None = None) -> None:
        """Drive a net with a value. If that is unnamed, its gate moves to the net, so nothing may read it."""
        unnamed = isinstance(value, int) and value < 0
        self.drive(net, *(self.drivers.pop(value) if unnamed else (Op.COPY, (value,))), line)

    def _claim(self, net: Net, line: int | None) -> None:
        if net in self.drivers or net in self.inputs:
            first = "it is an input" if net in self.inputs else "it already has a driver"
            where = f" (line {self.lines[net]})" if net in self.lines else ""
            raise InputError(f"wire {self.describe(net)} is driven twice: {first}{where}", line=line)
        if line:
            self.lines[net] = line
        if len(self.drivers) % _GATES_BETWEEN_CHECKS == 0:
            self._check_budget()
        if len(self.drivers) >= MAX_GATES:
            raise InputError(f"the circuit has more than the limit of {MAX_GATES:,} gates", line=line)

    def _check_budget(self) -> None:
        if self._budget is not None:
            self._budget.check()

    def reach(self, roots: Iterable[Net]) -> set[Net]:
        """Return the roots and every net on which they depend."""
        return reachable(roots, lambda net: self.drivers[net][1] if net in self.drivers else ())

    def dependants(self, sources: Iterable[Net]) -> set[Net]:
        """Return the sources and every net that depends on them."""
        readers: dict[Net, list[Net]] = {}
        for net, (_, operands) in self.drivers.items():
            for operand in operands:
                readers.setdefault(operand, []).append(net)
        return reachable(sources, lambda net: readers.get(net, ()))

    def aliases(self) -> dict[str, str]:
        """Map each of `names` to the first name of any net that copies join to it."""
        roots: dict[Net, Net] = {}
        first_names: dict[Net, str] = {}
        aliases = {}
        for net, name in self.names.items():
            path: dict[Net, None] = {}
            while net not in roots and net not in path and self.drivers.get(net, (None,))[0] is Op.COPY:
                path[net] = None
                net = self.drivers[net][1][0]
            root = roots.get(net, net)
            roots.update(dict.fromkeys(path, root))
            aliases[name] = first_names.setdefault(root, name)
        return aliases

    def absorb_inverters(self, outputs: Iterable[Net]) -> None:
        """Read ``~(a & b)`` and ``a & ~b`` as one gate each, if the inner wire has no name or other use."""
        uses = Counter([*outputs, *(net for _, operands in self.drivers.values() for net in operands)])
        private = {net for net, count in uses.items() if count == 1 and self.name(net) is None}

        def private_driver(net: Net) -> Driver:
            return self.drivers.get(net, (Op.COPY, ())) if net in private else (Op.COPY, ())

        for net, (op, operands) in list(self.drivers.items()):
            if len(operands) == 2 and not private.isdisjoint(operands):
                flips = [int(private_driver(operand)[0] is Op.NOT) for operand in operands]
                if any(flips):
                    bare = [self.drivers.pop(n)[1][0] if flip else n for n, flip in zip(operands, flips)]
                    self.drivers[net] = _complemented(op, bare, (flips[0], flips[1], 0))
        for net, (op, operands) in list(self.drivers.items()):
            if op is Op.NOT and len(private_driver(operands[0])[1]) == 2:
                self.drivers[net] = _complemented(*self.drivers.pop(operands[0]), (0, 0, 1))

    def circuit(self, outputs: Sequence[Net], output_names: Iterable[str], name: str = "circuit") -> Circuit:
        """Return the circuit. Gates keep their order, except that each is moved up to before its first use.

        Raises
        ------
        InputError
            If a wire is used but never driven, or the gates form a loop.
        """
        wires = {net: wire for wire, net in enumerate(self.inputs)}
        gates: list[Gate] = []
        first_gate, new_tuple = len(self.inputs), tuple.__new__
        for done, (net, (op, operands)) in enumerate(self.drivers.items()):
            if done % _GATES_BETWEEN_CHECKS == 0:
                self._check_budget()
            if net in wires:
                continue
            # Most gates have two operands that are placed already, and need no search.
            if len(operands) == 2 and operands[0] in wires and operands[1] in wires:
                wires[net] = first_gate + len(gates)
                gates.append(new_tuple(Gate, (op, (wires[operands[0]], wires[operands[1]]), ())))
            else:
                self._place(net, wires, gates)
        output_names = tuple(output_names)
        for net, output_name in zip(outputs, output_names):
            if net not in wires:
                raise InputError(f"output {output_name} is never defined", line=self.lines.get(net))
        # Of several names for one wire, the one nearest to its driver wins.
        placed = list(reversed(wires.items()))
        return Circuit(
            tuple(self.inputs.values()),
            tuple(gates),
            tuple([wires[net] for net in outputs]),
            output_names,
            name,
            {wire: known for net, wire in placed if (known := self.name(net))},
            {wire: self.lines[net] for net, wire in placed if net in self.lines},
        )

    def _place(self, root: Net, wires: dict[Net, int], gates: list[Gate]) -> None:
        path = {root: None}
        while path:
            net, _ = path.popitem()
            op, operands = self.drivers[net]
            try:
                sources = tuple([wires[operand] for operand in operands])
            except KeyError as missing:
                path[net] = None
                self._check_step(path, net, missing.args[0])
                path[missing.args[0]] = None
                continue
            if op is Op.COPY:
                wires[net] = sources[0]
            else:
                wires[net] = len(self.inputs) + len(gates)
                gates.append(Gate(op, sources))
                if len(gates) % _GATES_BETWEEN_CHECKS == 0:
                    self._check_budget()

    def _check_step(self, path: dict[Net, None], user: Net, net: Net) -> None:
        if net not in self.drivers:
            raise InputError(
                f"wire {self.describe(net)} is used but never defined", line=self.lines.get(user)
            )
        if net in path:
            loop = list(path)[list(path).index(net) :]
            named = [member for member in loop if self.name(member)] or loop
            shown = ", ".join(map(self.describe, named[:6])) + (", ..." if len(named) > 6 else "")
            registered = any(self.drivers[member][0] is Op.REGISTER for member in loop)
            kind = "feedback through a register" if registered else "a combinational loop (a cycle)"
            raise InputError(f"there is {kind}, through wire {shown}", line=self.lines.get(named[0]))


def _complemented(op: Op, operands: Sequence[Net], flips: tuple[int, int, int]) -> Driver:
    if op in XOR_OPS:
        return Op.XNOR if (sum(flips) + (op is Op.XNOR)) % 2 else Op.XOR, tuple(operands)
    left, right, result = (bit ^ flip for bit, flip in zip(AND_FORMS[op], flips))
    return and_gate(operands[0], operands[1], (left, right, result))
