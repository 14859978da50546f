"""What ``make bench`` runs next: the further modes of each command, on inputs that are drawn from a seed."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from gatewright.api.gadget import gadget
from gatewright.api.mask.command import mask
from gatewright.benchmarks import equivalence_circuits as circuits
from gatewright.benchmarks.command_cases import CommandCase, Inputs
from gatewright.benchmarks.equivalence import rewritten
from gatewright.formats.circuits.files import write_circuit
from gatewright.model.algebra import gf2
from gatewright.runtime.budget import Budget
from gatewright.runtime.tools import run_tool

_Cases = Iterator[CommandCase]
_CELLS = {"INV": (1, "!A"), "NAND2": (1.5, "!(A&B)"), "NOR2": (1.5, "!(A|B)"), "XOR2": (3, "A^B")}
_C_ROUNDS = """#include <stdint.h>
static uint32_t rol(uint32_t x, int n) {{ return x << n | x >> (32 - n); }}
void rounds(uint32_t s[2]) {{
    for (int i = 0; i < {count}; i++) {{
        uint32_t next = (rol(s[0], {a}) & rol(s[0], {b})) ^ rol(s[0], {c}) ^ s[1];
        s[1] = s[0], s[0] = next;
    }}
}}
"""
_VERILOG_ROUNDS = """module rounds(input logic [63:0] x, output logic [63:0] y);
    function automatic logic [31:0] rol(logic [31:0] v, int n); return v << n | v >> (32 - n); endfunction
    always_comb begin
        y = x;
        for (int i = 0; i < {count}; i++)
            y = {{y[31:0], rol(y[31:0], {a}) & rol(y[31:0], {b}) ^ rol(y[31:0], {c}) ^ y[63:32]}};
    end
endmodule
"""
_CORE = """module core(input clk, rst, load, input [{top}:0] x, output reg [{top}:0] y);
    wire [{top}:0] left = {{y, y}} >> {a}, right = {{y, y}} >> {b};
    always @(posedge clk) y <= rst ? 0 : load ? x : y + (left & ~right);
endmodule
"""


def _tables(inputs: Inputs) -> _Cases:
    for bits in 4, 8, 10:
        name = inputs.table_file(bits)
        call = f"gw.load_sbox('{name}').bct().size"
        yield CommandCase(f"the BCT of {bits} bits", f"info {name} --show bct -o out.csv", call)


def _matrix(inputs: Inputs) -> _Cases:
    for size in 2, 4, 8:
        row = " ".join(hex(inputs.rng.randrange(1, 256)) for _ in range(size))
        call = f"gw.info('circulant {row}', poly=0x11b)"
        yield CommandCase(f"{size}x{size} bytes", f"info 'circulant {row}' --poly 0x11b", call)


def _source(inputs: Inputs) -> _Cases:
    for count in 1, 10, 100:
        tables = (str(list(inputs.permutation(8)))[1:-1] for _ in range(count))
        inputs.write(
            "s.c", "".join(f"const uint8_t S{i}[256] = {{{row}}};\n" for i, row in enumerate(tables))
        )
        yield CommandCase(f"one of {count} tables in C", "info s.c --array S0", "gw.info('s.c', array='S0')")


def _by_size(metric: str, inputs: Inputs) -> _Cases:
    cells = (
        f"cell({name}){{area:{area};"
        + "".join(f"pin({pin}){{direction:input;}}" for pin in "AB" if pin in function)
        + f'pin(Y){{direction:output;function:"{function}";}}}}'
        for name, (area, function) in _CELLS.items()
    )
    inputs.write("cells.lib", f"library(cells){{{''.join(cells)}}}")
    flag, keyword = (" --liberty cells.lib", ", liberty='cells.lib'") if metric == "area" else ("", "")
    for bits in 4, 8:
        name = inputs.table_file(bits)
        call = f"gw.synth('{name}', 'out.v', metric='{metric}'{keyword})"
        yield CommandCase(f"a {bits}-bit permutation", f"synth {name} --metric {metric}{flag} -o out.v", call)


def _wide(inputs: Inputs) -> _Cases:
    for gates in 200, 2000:
        circuit = circuits.random_layers(gates, inputs.rng.getrandbits(32), gates // 10)
        write_circuit(rewritten(circuit), inputs.folder / (name := f"wide{gates}.aig"))
        call = f"gw.synth('{name}', 'out.bristol')"
        yield CommandCase(f"{gates} gates, resynthesised", f"synth {name} -o out.bristol", call)


def _certificate(inputs: Inputs) -> _Cases:
    for bits, metric in (3, "gates"), (4, "lut3"), (5, "and"):
        name = inputs.table_file(bits)
        call = f"gw.bound('{name}', metric='{metric}', proof='out.cert')"
        yield CommandCase(f"{bits} bits, {metric}", f"bound {name} --metric {metric} --proof out.cert", call)


def _in_place(inputs: Inputs) -> _Cases:
    for size in 4, 16, 160:
        rows = (" ".join(f"{row:0{size}b}") for row in gf2.random_basis(size, inputs.rng))
        inputs.write(name := f"matrix{size}.txt", "\n".join(rows))
        call = f"gw.linear('{name}', 'out.slp', in_place=True)"
        yield CommandCase(f"a {size}x{size} matrix", f"linear {name} --in-place -o out.slp", call)


def _gadget_property(kind: str, name: str, counts: tuple[int, ...], inputs: Inputs) -> _Cases:
    for shares in counts:
        gadget(name, shares, output=inputs.folder / (file := f"{name}{shares}.sage"))
        yield CommandCase(
            f"{name}, {shares} shares", f"check {file} --property {kind}", f"gw.check('{file}', '{kind}')"
        )


def _clocked(inputs: Inputs) -> _Cases:
    for gates in 20, 200, 2000:
        circuit = circuits.random_layers(gates, inputs.rng.getrandbits(32), max(4, gates // 5))
        mask(circuit, inputs.folder / f"masked{gates}", shares=2, target="verilog", scheme="hpc3", name="m")
        file, model = f"masked{gates}/m.v", "glitch+transition"
        call = f"gw.check('{file}', 'pini', model='{model}')"
        yield CommandCase(
            f"a pipeline for {gates} gates", f"check {file} --property pini --model {model}", call
        )


def _rounds(inputs: Inputs, count: int) -> None:
    """Write a Feistel network with new rotations, in C and in SystemVerilog."""
    a, b, c = inputs.rng.sample(range(1, 32), 3)
    for name, template in ("rounds.c", _C_ROUNDS), ("rounds.sv", _VERILOG_ROUNDS):
        inputs.write(name, template.format(count=count, a=a, b=b, c=c))


def _cipher(target: str, inputs: Inputs) -> _Cases:
    for count, shares in (2, 2), (32, 4):
        _rounds(inputs, count)
        yield CommandCase(
            f"{count} rounds in C, {shares} shares",
            f"mask rounds.c --shares {shares} --target {target} -o out",
            f"gw.mask('rounds.c', 'out', shares={shares}, target='{target}')",
        )


def _sources(inputs: Inputs) -> _Cases:
    for count in 2, 20, 200:
        _rounds(inputs, count)
        subject = f"{count} rounds, C against SystemVerilog"
        yield CommandCase(subject, "equiv rounds.c rounds.sv", "gw.equiv('rounds.c', 'rounds.sv')")


def _sequential(inputs: Inputs) -> _Cases:
    for width in 8, 64, 640:
        a, b = inputs.rng.sample(range(1, width), 2)
        inputs.write("core.v", _CORE.format(top=width - 1, a=a, b=b))
        script = "read_verilog core.v; synth -flatten; dffunmap; write_blif netlist.blif"
        run_tool(inputs.peers.yosys(script), inputs.folder, Budget()).checked("Yosys")
        call = "gw.equiv('core.v', 'netlist.blif', reset='rst')"
        yield CommandCase(
            f"{width} registers and Yosys's netlist", "equiv core.v netlist.blif --reset rst", call
        )


def _aiger(inputs: Inputs) -> _Cases:
    for gates in 100, 100_000, 1_000_000:
        name = inputs.circuit_file(gates, ".aig")
        peers = {"yosys": inputs.peers.yosys(f"read_aiger {name}; write_verilog out.v")}
        call = f"gw.convert('{name}', 'out.v')"
        yield CommandCase(f"{gates} gates, AIGER to Verilog", f"convert {name} -o out.v", call, peers)


FEATURE_SERIES: Mapping[str, Callable[[Inputs], _Cases]] = {
    "info-tables": _tables,
    "info-matrix": _matrix,
    "info-source": _source,
    **{f"synth-{metric}": partial(_by_size, metric) for metric in ("gates", "lut3", "area")},
    "synth-wide": _wide,
    "bound-certificate": _certificate,
    "linear-in-place": _in_place,
    "check-uniform": partial(_gadget_property, "uniform", "dom", (2, 4, 13)),
    "check-rp": partial(_gadget_property, "rp", "isw_mult", (2, 4, 6)),
    "check-opini": partial(_gadget_property, "opini", "hpc4", (2, 3, 5)),
    "check-clocked": _clocked,
    "mask-cipher": partial(_cipher, "cortex-m4"),
    "mask-riscv": partial(_cipher, "rv32i-zbb"),
    "equiv-sources": _sources,
    "equiv-clocked": _sequential,
    "convert-aiger": _aiger,
}
