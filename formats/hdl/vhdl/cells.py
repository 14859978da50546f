"""GHDL's cells as plain Verilog. Their meanings are those of GHDL's netlists-gates.ads.

GHDL can print Verilog itself, but that text has another meaning for several cells.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from gatewright.formats.hdl.vhdl.modules import Port, origin_comment, wire_name
from gatewright.formats.hdl.vhdl.netlist import EDGES, REGISTERS, SIGNALS, GhdlCell, Net
from gatewright.model.circuit.cones import reachable

_A, _B = "$signed({0})", "$signed({1})"
_REMAINDER = "{{" + f"{_A} % {_B}" + "}}"
#: The operands are numbered, and ``w`` is the width of the result. Verilog extends them to that width.
_EXPRESSIONS = {
    **dict.fromkeys(["$signal", "$isignal", "$output", "$ioutput", "$port", "$nop", "$uextend"], "{0}"),
    "$sextend": _A, "$not": "~{0}", "$mux2": "{0} ? {2} : {1}",
    "$and": "{0} & {1}", "$or": "{0} | {1}", "$xor": "{0} ^ {1}",
    "$nand": "~({0} & {1})", "$nor": "~({0} | {1})", "$xnor": "{0} ~^ {1}",
    "$red_and": "&{0}", "$red_or": "|{0}", "$red_xor": "^{0}",
    "$add": "{0} + {1}", "$sub": "{0} - {1}", "$neg": "-{0}", "$abs": _A + " < 0 ? -{0} : {0}",
    "$umul": "{0} * {1}", "$udiv": "{0} / {1}", "$umod": "{0} % {1}",
    "$smul": f"{_A} * {_B}", "$sdiv": f"{_A} / {_B}", "$srem": f"{_A} % {_B}",
    "$smod": f"{_REMAINDER} + ({_REMAINDER} != 0 && ({_A} < 0) != ({_B} < 0) ? {{1}} : {{w}}'b0)",
    "$eq": "{0} == {1}", "$ne": "{0} != {1}",
    "$ult": "{0} < {1}", "$ule": "{0} <= {1}", "$ugt": "{0} > {1}", "$uge": "{0} >= {1}",
    "$slt": f"{_A} < {_B}", "$sle": f"{_A} <= {_B}", "$sgt": f"{_A} > {_B}", "$sge": f"{_A} >= {_B}",
    "$umin": "{0} < {1} ? {0} : {1}", "$smin": f"{_A} < {_B} ? {{0}} : {{1}}",
    "$umax": "{0} > {1} ? {0} : {1}", "$smax": f"{_A} > {_B} ? {{0}} : {{1}}",
    "$lsl": "{0} << {1}", "$lsr": "{0} >> {1}", "$asr": _A + " >>> {1}",
    "$rol": "{0} << {1} | {0} >> {w} - {1}", "$ror": "{0} >> {1} | {0} << {w} - {1}",
}  # fmt: skip
#: GHDL computes with integers in 32 bits. These cells need so many more than their larger operand.
_GROWTH = {
    **dict.fromkeys(["$add", "$sub", "$neg", "$abs", "$sdiv"], 1),
    **dict.fromkeys(["$srem", "$smod", "$eq", "$ne", "$slt", "$sle", "$sgt", "$sge"], 0),
}
_SHIFTS = ("$lsl", "$lsr", "$asr", "$rol", "$ror")
_SLICES = ("$extract", "$utrunc", "$strunc")
_CONSTANTS = ("$const_UB32", "$const_SB32", "$const_UL32", "$const_bit", "$const_log", "$const_X", "$const_Z")
#: These are written as part of the cells that read them.
_ABSORBED = (*_SLICES, *_CONSTANTS, *EDGES, "$memidx", "$addidx")


class _Index(NamedTuple):
    selector: Net
    #: The number of its low bits that tell the places apart.
    width: int
    #: The offset for each value of those bits that has one.
    offsets: dict[int, int]
    #: What must hold for the index to be in range, since the selector may have only its low bits.
    conditions: list[str]


class Translator:
    """Writes the body of one module.

    ``ports`` maps each pin to its port. The names of instantiated modules get the ``prefix``. At the lines in
    ``latches``, a value that is not driven stands for one that is held.
    """

    def __init__(
        self,
        cells: Sequence[GhdlCell],
        ports: Mapping[str, Port],
        prefix: str,
        latches: Collection[tuple[Path, int]],
    ) -> None:
        self._boundary, *self._cells = cells
        self._ports, self._prefix, self._latches = ports, prefix, latches
        self._drivers = {net: cell for cell in cells for net in cell.outputs.values()}
        self._taken = {port.name.lower() for port in ports.values()}
        self._names = {
            net: f"\\{ports[pin].name} "
            for pin, net in self._boundary.outputs.items()
            if net.width and (ports[pin].left, ports[pin].right) == (net.width - 1, 0)
            if not any(ports[pin].lag)
        }
        self._declared = set(self._names)
        for cell in self._cells:
            if cell.kind in SIGNALS:
                self._name_signal(cell)
        self._constants = {
            cell.outputs["$o"]: _constant(cell) for cell in self._cells if cell.kind in _CONSTANTS
        }
        #: The number of bits in which an operation on integers is done, if fewer than GHDL's will do.
        self._sizes: dict[Net, int] = {}
        for cell in self._cells:
            if cell.kind in _GROWTH or cell.kind == "$smul":
                self._narrow(cell)
            elif cell.kind == "$isignal" and cell.undriven:
                self._fill_undriven(cell)

    def body(self) -> str:
        declarations, statements = [], []
        for cell in [self._boundary, *self._cells]:
            if cell.kind not in _ABSORBED:
                comment = origin_comment(cell.place)
                declarations += [line + comment for line in self._declarations(cell)]
                statements += [line + comment for line in self._statements(cell)]
        return "\n".join(declarations + statements)

    def _name_signal(self, cell: GhdlCell) -> None:
        """A signal shares its name with the gate or register that drives it, unless that has one already."""
        source, output = cell.inputs["$i"], cell.outputs["$o"]
        self._names[output] = self._fresh(cell.name)
        if source and source not in self._names and self._drivers[source].kind not in (*_ABSORBED, *SIGNALS):
            self._names[source] = self._names[output]
            self._declared.add(output)

    def _fill_undriven(self, signal: GhdlCell) -> None:
        """A part of a signal that nothing drives keeps its initial value, where GHDL puts a Z."""
        value, initial = self._parts(signal)
        offset, whole = 0, self._drivers[value]
        if whole.kind.startswith("$concat") and initial in self._constants:
            for part in reversed(self._parts(whole)):
                if offset in signal.undriven and self._drivers[part].kind == "$const_Z":
                    self._constants[part] = self._constants[initial][offset : offset + part.width]
                offset += part.width

    def _fresh(self, path: str) -> str:
        name = wire_name(path)
        while name.lower() in self._taken:
            name += "_"
        self._taken.add(name.lower())
        return f"\\{name} "

    def _name(self, net: Net) -> str:
        return self._names.get(net, f"_{net.number}_")

    def _bits(self, net: Net | None, offset: int = 0, width: int = 0) -> str:
        """An operand for a net, or for ``width`` bits of it."""
        if net is None:
            return "'x"
        cell, width = self._drivers[net], width or net.width
        if cell.kind in EDGES:
            raise cell.error("a clock edge is used for something other than a register")
        if width == 0 or offset + width > net.width or cell.kind in ("$memidx", "$addidx"):
            raise cell.error("an empty vector or a part out of range is used as a value")
        if cell.kind in _SLICES:
            return self._bits(cell.inputs["$i"], offset + sum(map(int, cell.parameters)), width)
        if net in self._constants:
            return f"{width}'b{self._constants[net][offset : offset + width][::-1]}"
        return self._name(net) + (f"[{offset + width - 1}:{offset}]" if width < net.width else "")

    def _fixed(self, net: Net | None) -> str:
        """An operand in which no wire stands for a constant, as an initial or a reset value must be."""
        if net and self._drivers[net].kind.startswith("$concat"):
            return self._joined([self._fixed(part) for part in self._parts(self._drivers[net])])
        return self._bits(net)

    @staticmethod
    def _joined(parts: Sequence[str]) -> str:
        return f"{{{', '.join(parts)}}}"

    @staticmethod
    def _parts(cell: GhdlCell) -> list[Net]:
        if None in cell.inputs.values():
            raise cell.error("a part of a vector has no value")
        return [net for net in cell.inputs.values() if net and net.width]

    def _declarations(self, cell: GhdlCell) -> Iterator[str]:
        is_variable = (
            cell.kind in REGISTERS or cell.kind.startswith("$dyn_insert") or cell.is_latch(self._latches)
        )
        initial = f" = {self._fixed(cell.inputs['$init'])}" if cell.kind in ("$idff", "$iadff") else ""
        for net in cell.outputs.values():
            if net.width and net not in self._declared:
                bounds = f"[{net.width - 1}:0] " * (net.width > 1)
                yield f"{'reg' if is_variable else 'wire'} {bounds}{self._name(net)}{initial};"

    def _statements(self, cell: GhdlCell) -> Iterator[str]:
        if cell is self._boundary:
            yield from self._port_assignments()
        elif cell.kind[0] != "$":
            nets = {**cell.inputs, **cell.outputs}
            pins = [f".\\{pin} ({self._bits(net)})" for pin, net in nets.items() if net and net.width]
            yield f"\\{self._prefix}{cell.kind[1:]} {self._fresh(cell.name)}({', '.join(pins)});"
        elif len(cell.outputs) != 1:
            raise _unknown(cell)
        elif (output := next(iter(cell.outputs.values()))).width and output not in self._declared:
            yield self._gate(cell, self._name(output), output.width)

    def _port_assignments(self) -> Iterator[str]:
        for pin, port in self._ports.items():
            assign = f"assign #({port.lag.least}, {port.lag.most})" if any(port.lag) else "assign"
            if port.direction == "output":
                yield f"{assign} \\{port.name} = {self._bits(self._boundary.inputs[pin])};"
            elif (net := self._boundary.outputs[pin]) not in self._declared:
                yield f"{assign} {self._name(net)} = \\{port.name} ;"

    def _gate(self, cell: GhdlCell, target: str, width: int) -> str:
        if cell.kind in REGISTERS:
            return self._register(cell, target)
        if cell.kind in ("$dyn_insert", "$dyn_insert_en"):
            return self._insertion(cell, target)
        if cell.is_latch(self._latches):
            pins = [*map(self._bits, cell.inputs.values())]
            enable, value = (pins[1], pins[0]) if cell.kind == "$tri" else (pins[0], pins[2])
            return f"always_latch if ({enable}) {target} = {value};"
        return f"assign {target} = {self._expression(cell, width)};"

    def _expression(self, cell: GhdlCell, width: int) -> str:
        if cell.kind in ("$concat2", "$concat3", "$concat4", "$concatn"):
            return self._joined([*map(self._bits, self._parts(cell))])
        if cell.kind == "$dyn_extract":
            return self._extraction(cell, width)
        if cell.kind == "$mux4":
            selector, *values = self._parts(cell)
            return self._tree(selector, [*map(self._bits, values)])
        if cell.kind == "$pmux":
            # At most one bit of the selector is set, and bit 0 selects the first value.
            selector, default, *values = self._parts(cell)
            terms = [f"{{{width}{{~|{self._bits(selector)}}}}} & {self._bits(default)}"]
            # A case that lists every value still needs "others", and null there would look like a latch.
            terms *= not (self._lists_every_value(selector) and self._is_fed_back(cell, default))
            terms += [
                f"{{{width}{{{self._bits(selector, i, 1)}}}}} & {self._bits(net)}"
                for i, net in enumerate(values)
            ]
            while len(terms) > 1:
                terms = [f"({' | '.join(terms[i : i + 2])})" for i in range(0, len(terms), 2)]
            return terms[0]
        if cell.kind not in _EXPRESSIONS:
            raise _unknown(cell)
        form, nets = _EXPRESSIONS[cell.kind], list(cell.inputs.values())
        if cell.kind in _SHIFTS:
            value, count = self._parts(cell)
            count = self._unextended(count)
            if cell.kind in ("$rol", "$ror") and 1 << count.width > width:
                return form.format(
                    self._bits(value), f"{{{self._bits(count)} % {count.width}'d{width}}}", w=width
                )
            nets = [value, count]
        elif size := self._sizes.get(cell.outputs["$o"]):
            narrow = form.format(*(self._bits(net, 0, size) for net in nets), w=size)
            return f"$signed({{{narrow}}})"
        return form.format(*map(self._bits, nets), w=width)

    def _lists_every_value(self, selector: Net) -> bool:
        tests, labels = [selector], set()
        for net in tests:
            cell = self._drivers[net]
            if cell.kind.startswith("$concat") or (cell.kind == "$or" and net.width == 1):
                tests += self._parts(cell)
            elif cell.kind == "$eq":
                tested, label = self._parts(cell)
                labels.add((tested, self._constants.get(label, "x")))
        counts = Counter(net for net, digits in labels if "x" not in digits)
        return any(count == 1 << net.width for net, count in counts.items())

    def _is_fed_back(self, cell: GhdlCell, net: Net) -> bool:
        def operands(each: Net) -> list[Net]:
            driver = self._drivers[each]
            is_gate = driver.kind[0] == "$" and driver.kind not in REGISTERS and driver is not self._boundary
            return [*filter(None, driver.inputs.values())] * is_gate

        return cell.outputs["$o"] in reachable([net], operands)

    def _unextended(self, net: Net) -> Net:
        cell = self._drivers[net]
        return self._unextended(self._parts(cell)[0]) if cell.kind == "$uextend" else net

    def _signed_size(self, net: Net) -> int:
        """How many low bits of a net are sure to hold its value, as a signed number."""
        cell = self._drivers[net]
        if (digits := self._constants.get(net)) and "x" not in digits:
            return len(digits.rstrip(digits[-1])) + 1
        if cell.kind == "$sextend":
            return self._parts(cell)[0].width
        return min(self._sizes.get(net, self._unextended(net).width + 1), net.width)

    def _narrow(self, cell: GhdlCell) -> None:
        nets = self._parts(cell)
        sizes = [*map(self._signed_size, nets)]
        size = sum(sizes) if cell.kind == "$smul" else max(sizes) + _GROWTH[cell.kind]
        if all(net.width == 32 for net in nets) and size < 32:
            self._sizes[cell.outputs["$o"]] = size

    def _register(self, cell: GhdlCell, target: str) -> str:
        pins = cell.inputs
        edge = self._drivers[pins["$clk"]] if pins["$clk"] else cell
        if edge.kind not in EDGES:
            raise cell.error("a register's clock is not one edge of a signal")
        events, load = (
            f"{edge.kind[1:]} {self._bits(edge.inputs['$i'])}",
            f"{target} <= {self._bits(pins['$d'])};",
        )
        if "$rst" not in pins:
            return f"always @({events}) {load}"
        reset = self._bits(pins["$rst"])
        clear = f"{target} <= {self._fixed(pins['$rst_val'])};"
        return f"always @({events} or posedge {reset}) if ({reset}) {clear} else {load}"

    def _tree(self, selector: Net, values: list[str]) -> str:
        """The value that the selector numbers."""
        for bit in range(len(values).bit_length() - 1):
            test = self._bits(selector, bit, 1)
            values = [
                low if low == high else f"({test} ? {high} : {low})"
                for low, high in zip(values[::2], values[1::2])
            ]
        return values[0]

    def _indices(self, net: Net | None, user: GhdlCell) -> list[_Index]:
        """The indices whose offsets add up to a position, the outermost first."""
        cell = self._drivers[net] if net else user
        if cell.kind == "$addidx":
            return [index for part in cell.inputs.values() for index in self._indices(part, user)]
        if cell.kind != "$memidx" or (selector := cell.inputs["$i"]) is None:
            raise _unknown(user)
        step, last = map(int, cell.parameters)
        # For a slice, GHDL allows every value of the index's type.
        last = min(last, (self._parts(user)[0].width - 1) // step)
        width = min(selector.width, last.bit_length() or 1)
        # GHDL cuts an index to the bits that the array needs, and takes its distance from the right bound.
        # The cells that do so are placed at the bracket, and so before any of the user's own.
        right, direction, difference = 0, 1, self._drivers[selector]
        if difference.kind == "$sub" and difference.place < cell.place:
            selector, bound = self._parts(difference)
            if self._drivers[selector].kind == "$const_UB32":
                selector, bound, direction = bound, selector, -1
            right = int(self._drivers[bound].parameters[0])
        cut = self._drivers[selector]
        whole = self._parts(cut)[0] if cut.kind == "$utrunc" and cut.place <= cell.place else selector
        low, conditions = min(right, right + direction * last), []
        if 0 <= low <= right < 1 << 31:
            conditions += [f"{self._bits(whole)} >= {low}"] * (low > 0)
            conditions += [f"{self._bits(whole)} <= {low + last}"] * (low + last + 1 < 1 << whole.width)
        distances = [direction * (value - right) % (1 << width) for value in range(1 << width)]
        offsets = {value: step * each for value, each in enumerate(distances) if each <= last}
        return [_Index(selector, width, offsets, conditions)]

    def _extraction(self, cell: GhdlCell, width: int) -> str:
        vector, indices = self._parts(cell)[0], self._indices(cell.inputs["$i"], cell)

        def chosen(rest: Sequence[_Index], offset: int) -> str:
            if offset + width > vector.width:
                return f"{width}'bx"
            if not rest:
                return self._bits(vector, offset, width)
            selector, bits, offsets, _ = rest[0]
            values = [
                chosen(rest[1:], offset + offsets.get(value, vector.width)) for value in range(1 << bits)
            ]
            return self._tree(selector, values)

        conditions = [condition for index in indices for condition in index.conditions]
        value = chosen(indices, int(cell.parameters[0]))
        return f"{' && '.join(conditions)} ? {value} : {width}'bx" if conditions else value

    def _insertion(self, cell: GhdlCell, target: str) -> str:
        vector, value, position, *enable = self._parts(cell)
        indices, guard = self._indices(position, cell), [*map(self._bits, enable)]
        selector = self._joined([self._bits(index.selector, 0, index.width) for index in indices])
        hits, steps = [], [f"{target} = {self._bits(vector)};"]
        # In a case statement, each item would cost a multiplexer for the whole vector.
        for choice in product(*(index.offsets.items() for index in indices)):
            start = int(cell.parameters[0]) + sum(offset for _, offset in choice)
            if start + value.width <= vector.width:
                label = [f"{index.width}'d{number}" for index, (number, _) in zip(indices, choice)]
                part = f"[{start} +: {value.width}]" * (vector.width > 1)
                hits.append(f"{selector} == {self._joined(label)}")
                steps.append(f"if ({' && '.join([*guard, hits[-1]])}) {target}{part} = {self._bits(value)};")
        checks = [condition for index in indices for condition in index.conditions]
        if len(hits) < 1 << sum(index.width for index in indices):
            checks.append(f"|{self._joined(hits or ['0'])}")
        steps += [f"if ({' && '.join([*guard, f'!({check})'])}) {target} = 'x;" for check in checks]
        return f"always_comb begin {' '.join(steps)} end"


def _constant(cell: GhdlCell) -> str:
    """The digits of a constant, the least significant first."""
    width, words = cell.outputs["$o"].width, [f"{int(word):032b}"[::-1] for word in cell.parameters]
    if cell.kind in ("$const_UL32", "$const_log"):
        pairs = zip("".join(words[::2]), "".join(words[1::2]))
        digits = "".join("x" if unknown == "1" else digit for digit, unknown in pairs)
    else:
        digits = "".join(words)
    filler = digits[-1] if cell.kind == "$const_SB32" else "0" if digits else "x"
    return digits[:width].ljust(width, filler)


def _unknown(cell: GhdlCell) -> Exception:
    if cell.kind in ("$tri", "$resolver", "$inout", "$iinout"):
        return cell.error("a tristate driver, a signal with two drivers or an inout port is not supported")
    if cell.kind in ("$mdff", "$midff"):
        return cell.error("a register has two clocks or edges")
    return cell.error(f"GHDL makes a cell {cell.kind} of this, which is not supported")
