"""Structural Verilog-2001: one assignment for each gate, and one instance for each library cell."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from gatewright.formats.circuits.names import (
    EXPRESSIONS,
    NamedDesign,
    assignments,
    distinct,
    gate_lines,
    summary,
)
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Cell, Circuit, Op
from gatewright.model.circuit.ports import split_bit

_EXPRESSIONS = {**EXPRESSIONS, Op.ZERO: "1'b0", Op.ONE: "1'b1"}
# This is how Yosys writes a look-up table.
_THREE_INPUTS = "8'h{:02x} >> {{{}, {}, {}}}"

#: The reserved words of Verilog and SystemVerilog, and three more that Icarus Verilog reserves.
KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
        begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class
        clocking cmos config const constraint context continue cover covergroup coverpoint cross deassign
        default defparam design disable dist do edge else end endcase endchecker endclass endclocking
        endconfig endfunction endgenerate endgroup endinterface endmodule endpackage endprimitive endprogram
        endproperty endsequence endspecify endtable endtask enum event eventually expect export extends extern
        final first_match for force foreach forever fork forkjoin function generate genvar global highz0
        highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout
        input inside instance int integer interconnect interface intersect join join_any join_none large let
        liblist library local localparam logic longint macromodule matches medium modport module nand negedge
        nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed
        parameter pmos posedge primitive priority program property protected pull0 pull1 pulldown pullup
        pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref
        reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually
        s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled signed small soft
        solve specify specparam static string strong strong0 strong1 struct super supply0 supply1
        sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran
        tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until
        until_with untyped use uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while
        wildcard wire with within wor xnor xor bool wone wreal""",
    )
)


def identifier(name: str) -> str:
    """The name as a Verilog identifier, escaped if it is a keyword or holds punctuation."""
    name = _clean(name) or "_"
    return name if re.fullmatch(r"[A-Za-z_][\w$]*", name) and name not in KEYWORDS else f"\\{name} "


def _clean(name: str) -> str:
    """An escaped name is printable ASCII, in which preprocessors still see macros, quotes and comments."""
    # Icarus Verilog keeps the names # and @ for itself.
    return re.sub(r'[^!-~]|[`"\\]|/(?=[/*])|^[#@]$', "_", name)


def write_verilog(circuit: Circuit | Design) -> str:
    """A module with the circuit's ports in order. With registers, a clock port comes first."""
    named = NamedDesign(circuit, _clean)
    runs = [("input", run) for run in _runs(named.inputs)] + [("output", run) for run in _runs(named.outputs)]
    stems = Counter(split_bit(run[0])[0] for _, run in runs)
    ports, bits = [], []
    for direction, run in runs:
        declarations, references = _declare(run, stems)
        ports += [f"{direction} wire {declaration}" for declaration in declarations]
        bits += references
    logic, clock, first_output = named.logic, identifier(named.clock), len(named.inputs)
    if named.registers:
        ports.insert(0, f"input wire {clock}")
    names = [*bits[:first_output], *named.inner]
    lines = [f"// {summary(logic, library=True)}", f"module {identifier(logic.name)} ("]
    lines += [",\n".join(f"    {port}" for port in ports), ");"]
    for wire, _, initial in named.registers:
        lines.append(f"    reg {names[wire]}" + (";" if initial is None else f" = 1'b{initial};"))
    labels = distinct([*stems, named.clock, *(f"cell{i}" for i in range(len(logic.cells)))])
    unused_labels = iter(labels[len(stems) + 1 :])
    templates, three_input_line = assignments("    wire {} = {};", _EXPRESSIONS, _THREE_INPUTS)

    def cell_line(name: str, cell: Cell, sources: list[str]) -> str:
        if not cell.name:
            return three_input_line(name, cell, sources)
        pins = ", ".join(f".{identifier(pin)}({net})" for pin, net in zip(cell.pins, [*sources, name]))
        return f"    wire {name}; {identifier(cell.name)} {next(unused_labels)} ({pins});"

    lines += gate_lines(logic, names, templates, cell_line, library=True).values()
    event = f"{'negedge' if named.falling_edge else 'posedge'} {clock}"
    lines += [
        f"    always @({event}) {names[wire]} <= {names[source]};" for wire, source, _ in named.registers
    ]
    lines += [f"    assign {bit} = {names[wire]};" for bit, wire in zip(bits[first_output:], logic.outputs)]
    return "\n".join([*lines, "endmodule", ""])


def _runs(names: Sequence[str]) -> list[list[str]]:
    return [list(run) for _, run in groupby(names, key=lambda name: split_bit(name)[0])]


def _declare(run: Sequence[str], stems: Counter[str]) -> tuple[list[str], list[str]]:
    """Declarations and references for neighbouring bits: one vector if they form one, or else scalars."""
    stem = split_bit(run[0])[0]
    indices = [index for name in run if (index := split_bit(name)[1]) is not None]
    steps = {after - before for before, after in pairwise(indices)}
    if len(indices) == len(run) and stems[stem] == 1 and steps in (set(), {1}, {-1}):
        vector = identifier(stem)
        return [f"[{indices[-1]}:{indices[0]}] {vector}"], [f"{vector}[{index}]" for index in indices]
    scalars = [identifier(name) for name in run]
    return scalars, scalars
