"""A flat module, as Yosys writes it in JSON."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, cast

from gatewright.formats.hdl.draft import Draft, Fault
from gatewright.formats.hdl.logic import Logic
from gatewright.formats.hdl.word_cells import WORD_CELLS, WordCell
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.netlist import CELL_WIRE, Net
from gatewright.runtime.errors import InputError

_Json = Mapping[str, Any]
_GATES = {f"$_{op.name}_": op for op in (Op.NOT, Op.AND, Op.NAND, Op.OR, Op.NOR, Op.XOR, Op.XNOR)}
_GATES |= {"$_BUF_": Op.COPY, "$_ANDNOT_": Op.ANDN, "$_ORNOT_": Op.ORN}
_AND_OR_CELLS = {"$_AOI3_": (Op.AND, Op.NOR), "$_OAI3_": (Op.OR, Op.NAND)}
_AND_OR_CELLS |= {name.replace("3", "4"): ops for name, ops in _AND_OR_CELLS.items()}
_CONSTANTS = {"0": Op.ZERO, "1": Op.ONE}
#: The letters give the clock's edge, and then the level at which each asynchronous pin acts.
_FLIP_FLOP = re.compile(r"\$_(?:DFF|ALDFF|DFFSR)_([NP])([NP]*)([01]?)_")
_OF_A_CALL = re.compile(r"\$func\$.*:\d")
_OWN_ATTRIBUTES = ("src", "single_bit_vector", "hdlname", "init")
_X, _LATCH = Fault("wire {} can be x or z"), Fault("wire {} is a latch")


def read_netlist(text: str, source: str, ports: Sequence[str] | None = None) -> Draft:
    """The top module. Line numbers are taken only from the file that Yosys knew as ``source``.

    ``ports`` gives the order of the ports, which ``read_slang`` does not keep. It comes from a simulated
    reading, which also knows where x matters, so that a word-level cell may take its own x as 0.
    """
    modules = json.loads(text)["modules"]
    tops = [name for name, module in modules.items() if "top" in module["attributes"]]
    if len(tops) != 1 or "blackbox" in modules[tops[0]]["attributes"]:
        raise InputError("the top module is empty or a black box")
    module = modules[tops[0]]
    if ports is not None:
        if module["ports"].keys() != set(ports):
            raise InputError("simulation and synthesis see different ports")
        module["ports"] = {name: module["ports"][name] for name in ports}
    return _Reader(module, tops[0], source, keeps_x=ports is None).read()


def _named_bits(name: str, wire: _Json) -> Iterator[tuple[Any, str]]:
    bits, offset = wire["bits"], wire.get("offset", 0)
    is_vector = len(bits) > 1 or offset or "single_bit_vector" in wire["attributes"]
    for position, bit in enumerate(bits):
        index = offset + (len(bits) - 1 - position if wire.get("upto") else position)
        yield bit, f"{name}[{index}]" if is_vector else name


def _attribute_text(value: str) -> str:
    """Yosys writes a number in binary, and adds a space to a string that looks like one."""
    return str(int(value, 2)) if re.fullmatch("[01]+", value) else re.sub(r"^([01xz]* *) $", r"\1", value)


class _Reader:
    def __init__(self, module: _Json, name: str, source: str, keeps_x: bool) -> None:
        self._module, self._draft, self._keeps_x = module, Draft(name), keeps_x
        self._source_lines = re.compile(rf"(?<![^|/]){re.escape(source)}:(\d+)").findall
        self._netlist = self._draft.netlist
        self._logic = Logic(self._netlist)
        #: The literal zeros. An undefined or unsupported net has the same driver, as a placeholder.
        self._zeros: set[Net] = set()
        self._initial: dict[Net, set[int]] = {}

    def read(self) -> Draft:
        drivers = self._netlist.drivers
        self._read_wire_names()
        self._read_initial_values()
        self._read_ports()
        cells = [(self._line(cell), cell) for cell in self._module["cells"].values()]
        for line, cell in sorted(cells, key=lambda placed: placed[0] or 0):
            known = len(drivers)
            self._read_cell(cell, line)
            if CELL_WIRE in cell["attributes"].get("src", ""):
                self._draft.cell_gates.update(islice(reversed(drivers), len(drivers) - known))
            elif self._keeps_x:
                # No simulated reading judges this one, so it is a netlist, whose cells are all built.
                self._draft.cell_pins.update(cell["connections"].get("Y", cell["connections"].get("Q", ())))
        return self._draft

    def _line(self, item: _Json) -> int | None:
        lines = self._source_lines(item["attributes"].get("src", ""))
        return int(lines[-1]) or None if lines else None

    def _read_wire_names(self) -> None:
        for name, wire in self._module["netnames"].items():
            if wire["hide_name"] or _OF_A_CALL.search(name):
                continue
            self._draft.signals[name] = wire["bits"]
            if CELL_WIRE in wire["attributes"]:
                self._draft.cell_pins.update(wire["bits"])
                continue
            line = self._line(wire)
            for bit, bit_name in _named_bits(name, wire):
                if isinstance(bit, int):
                    self._netlist.names.setdefault(bit, bit_name)
                    self._draft.declared.setdefault(bit, line)

    def _read_initial_values(self) -> None:
        """A value may stand on any name of a register's wire, and buffers lie between those names."""
        buffers = (cell["connections"] for cell in self._module["cells"].values() if cell["type"] == "$_BUF_")
        sources = {pins["Y"][0]: pins["A"] for pins in buffers}
        for wire in self._module["netnames"].values():
            for bit, value in zip(wire["bits"], reversed(wire["attributes"].get("init", ""))):
                for source in reachable([bit], lambda each: sources.get(each, ())) if value in "01" else ():
                    self._initial.setdefault(source, set()).add(int(value))

    def _read_ports(self) -> None:
        # MATCHI and fullVerif give the number of shares on the module, which is filed under the empty name.
        for key in "fv_order", "matchi_shares":
            if shares := self._module["attributes"].get(key):
                self._draft.attributes[""] = {"matchi_shares": _attribute_text(shares)}
        for name, port in self._module["ports"].items():
            wire = self._module["netnames"][name]
            line = self._line(wire)
            if port["direction"] == "inout":
                raise InputError(f"port {name} is inout; only inputs and outputs are read", line=line)
            if len(port["bits"]) > 1:
                self._draft.vectors.add(name)
            given = {key: value for key, value in wire["attributes"].items() if key not in _OWN_ATTRIBUTES}
            given = {key: _attribute_text(value) for key, value in given.items()}
            for bit, bit_name in _named_bits(name, wire):
                if given:
                    self._draft.attributes[bit_name] = given
                if port["direction"] == "input":
                    self._netlist.add_input(bit, bit_name, line)
                else:
                    self._draft.outputs.append(self._net(bit, line))
                    self._draft.output_names.append(bit_name)

    def _net(self, bit: int | str, line: int | None) -> Net:
        if isinstance(bit, int):
            return bit
        net = self._netlist.gate(_CONSTANTS.get(bit, Op.ZERO), line=line)
        if bit == "0":
            self._zeros.add(net)
        elif bit not in _CONSTANTS:
            self._draft.undefined[net] = _X
        return net

    def _read_cell(self, cell: _Json, line: int | None) -> None:
        kind, pins, netlist = cell["type"], cell["connections"], self._netlist
        directions = cell.get("port_directions", {})
        results = [bit for pin in pins if directions.get(pin) != "input" for bit in pins[pin]]
        if not all(isinstance(bit, int) for bit in results):
            raise InputError("a wire is driven twice, by a gate and by a constant", line=line)
        if not results:
            # What goes into a black box is a wire, even if nothing comes out.
            if not kind.startswith("$"):
                self._draft.cell_pins.update(bit for bits in pins.values() for bit in bits)
            return
        result = results[0]
        line = line or self._draft.declared.get(result)
        if not netlist.drivers.keys().isdisjoint(results):
            # Several always blocks may share a loop counter, which reaches no output.
            self._draft.unsupported |= dict.fromkeys(results, Fault("wire {} is driven twice", line))
            return

        def read(*names: str) -> tuple[Net, ...]:
            return tuple([self._net(pins[pin][0], line) for pin in names if pin in pins])

        if kind in WORD_CELLS:
            self._read_word_cell(cell, results, line)
        elif kind in _GATES:
            netlist.drive(result, _GATES[kind], read("A", "B"), line)
        elif kind in ("$_MUX_", "$_NMUX_"):
            join = Op.OR if kind == "$_MUX_" else Op.NOR
            netlist.assign(result, self._multiplexer(join, *read("S", "A", "B"), line=line), line)
        elif kind in ("$_TBUF_", "$_DLATCH_P_", "$_DLATCH_N_"):
            arms = [idle := self._net("z", line), *read("A", "D")][:: -1 if kind == "$_DLATCH_N_" else 1]
            netlist.assign(result, self._multiplexer(Op.OR, *read("E"), *arms, line=line), line)
            if kind != "$_TBUF_":
                self._draft.undefined[idle] = _LATCH
                self._draft.latches[result] = idle
        elif kind in _AND_OR_CELLS:
            inner, outer = _AND_OR_CELLS[kind]
            second = netlist.gate(inner, *read("C", "D"), line=line) if "D" in pins else read("C")[0]
            netlist.drive(result, outer, (netlist.gate(inner, *read("A", "B"), line=line), second), line)
        elif found := _FLIP_FLOP.fullmatch(kind):
            values = read("AD") or [self._net(digit, line) for digit in found[3] or "10"]
            loads = list(zip(read("S", "R", "L"), found[2], values))
            self._read_flip_flop(result, *read("D", "C"), rising=found[1] == "P", loads=loads, line=line)
        else:
            self._read_opaque_cell(kind, results, line)

    def _read_word_cell(self, cell: _Json, results: list[int], line: int | None) -> None:
        def unknown() -> int:
            return cast(int, self._net("x", line)) if self._keeps_x else 0

        pins = {
            pin: [
                bit if isinstance(bit, int) else int(bit) if bit in _CONSTANTS else unknown() for bit in bits
            ]
            for pin, bits in cell["connections"].items()
        }
        if "S" in pins and pins["A"] == pins.get("B"):
            # No gate will read this selector, but it was computed and can leak.
            self._draft.cell_pins.update(pins["S"])
        signed = {pin for pin in "AB" if "1" in cell["parameters"].get(f"{pin}_SIGNED", "")}
        word = WordCell(self._logic, pins, signed, len(results), unknown).result(cell["type"])
        for net, bit in zip(results, word):
            self._netlist.drive(net, Op.COPY, (bit,), line)

    def _multiplexer(self, join: Op, *pins: Net, line: int | None) -> Net:
        """In this form, an x on the input that is not selected stays out of the result."""
        select, low, high = pins
        arms = [
            self._netlist.gate(op, net, select, line=line)
            for op, net in ((Op.ANDN, low), (Op.AND, high))
            if join is Op.NOR or net not in self._zeros
        ]
        if len(arms) == 2:
            return self._netlist.gate(join, *arms, line=line)
        return arms[0] if arms else self._netlist.gate(Op.ZERO)

    def _read_flip_flop(
        self, result: Net, *pins: Net, rising: bool, loads: list[tuple[Net, str, Net]], line: int | None
    ) -> None:
        """An asynchronous load acts at once and at the next edge. The last one has priority."""

        def loaded(net: Net) -> Net:
            for pin, level, value in loads:
                # A register may be loaded with what it holds.
                value = register if value == result and net == register else value
                arms = (net, value) if level == "P" else (value, net)
                net = self._multiplexer(Op.OR, pin, *arms, line=line)
            return net

        (data, clock), register = pins, result
        if loads:
            register = self._netlist.gate(Op.REGISTER, loaded(data), line=line)
            self._netlist.assign(result, loaded(register), line)
        else:
            self._netlist.drive(result, Op.REGISTER, (data,), line)
        self._draft.clocks[register], self._draft.registers[result] = (clock, rising), register
        if len(values := self._initial.get(result, ())) > 1:
            raise InputError(f"register {self._netlist.describe(result)} has two initial values", line=line)
        self._netlist.initial.update((register, value) for value in values)

    def _read_opaque_cell(self, kind: str, results: list[Net], line: int | None) -> None:
        for net in results:
            self._netlist.drive(net, Op.ZERO, (), line or self._draft.declared.get(net))
            if kind == "$anyseq":
                self._draft.undefined[net] = _X
            elif kind.startswith(("$_DLATCH", "$_SR_")):
                self._draft.undefined[net] = _LATCH
                self._draft.latches[net] = net
            elif kind.startswith("$"):
                cause = f"wire {{}} comes from a {kind} cell, which has no Boolean meaning here"
                self._draft.unsupported[net] = Fault(cause)
            else:
                cause = f"wire {{}} comes from the black box {kind}; give its source or its Liberty file"
                self._draft.unsupported[net] = Fault(cause)
