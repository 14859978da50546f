"""What ``make bench`` runs first: each command on a small, a usual and a tenfold input, drawn from a seed."""

import random
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gatewright.api.gadget import gadget
from gatewright.benchmarks import equivalence_circuits as circuits
from gatewright.benchmarks.equivalence import provers, rewritten, write_pair
from gatewright.benchmarks.peers import Peers
from gatewright.formats.circuits.files import write_circuit
from gatewright.model.algebra.field import Field
from gatewright.model.algebra.sbox import SBox
from gatewright.runtime.errors import InputError
from gatewright.verify.equivalence.references import multiplier

SIZES = ("small", "usual", "tenfold")
_CASE_MODULE = "module s(input [3:0] x, output reg [3:0] y);\nalways @* case (x)\n{}endcase\nendmodule\n"


class CommandCase(NamedTuple):
    subject: str
    command_line: str
    #: The same job as an expression, in which ``gw`` is the package.
    call: str
    peers: Mapping[str, Sequence[str]] = {}

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.command_line)


class Inputs:
    """Each method yields the cases of one series by size, and writes their files just before."""

    def __init__(self, folder: Path, rng: random.Random, peers: Peers) -> None:
        self.folder, self.rng, self.peers = folder, rng, peers

    def list_names(self) -> Iterator[CommandCase]:
        yield CommandCase("the catalogue", "list", "gw.list_names()")

    def info(self) -> Iterator[CommandCase]:
        for bits in 4, 8, 11:
            name = self.table_file(bits)
            yield CommandCase(f"a {bits}-bit permutation", f"info {name}", f"gw.info('{name}')")

    def synth(self) -> Iterator[CommandCase]:
        for bits in 4, 8, 11:
            name = self.table_file(bits)
            script = f"read_truth -x -f {name}.truth; collapse; strash; dc2; dc2; &get; &st -m; &ps -m"
            yield CommandCase(
                f"a {bits}-bit permutation",
                f"synth {name} -o out.v",
                f"gw.synth('{name}', 'out.v')",
                {"abc dc2": self.peers.abc(script)},
            )

    def bound(self) -> Iterator[CommandCase]:
        name = self.table_file(4)
        yield CommandCase("a 4-bit permutation", f"bound {name}", f"gw.bound('{name}')")
        for count in 3, 30:
            tables = (bytes(self.permutation(5).table).hex() for _ in range(count))
            self.write("list.txt", "".join(f"box{i},{table}\n" for i, table in enumerate(tables)))
            yield CommandCase(f"{count} 5-bit permutations", "bound list.txt", "gw.bound_list('list.txt')")

    def linear(self) -> Iterator[CommandCase]:
        for size in 8, 32, 100:
            rows = (" ".join(f"{self.rng.getrandbits(size):0{size}b}") for _ in range(size))
            self.write(name := f"matrix{size}.txt", "\n".join(rows))
            yield CommandCase(
                f"a {size}x{size} matrix", f"linear {name} -o out.v", f"gw.linear('{name}', 'out.v')"
            )

    def chain(self) -> Iterator[CommandCase]:
        exponent = self.rng.randrange(3, 63)
        yield CommandCase(
            "a 6-bit power", f"chain --bits 6 --exponent {exponent}", f"gw.chain(6, {exponent})"
        )
        for bits in 8, 11:
            yield CommandCase(
                f"every {bits}-bit power", f"chain --bits {bits} --all", f"gw.chain_classes({bits})"
            )

    def gadget(self) -> Iterator[CommandCase]:
        for gates in 20, 1000, 10_000:
            name = self.circuit_file(gates, ".slp")
            yield CommandCase(
                f"{gates} gates, 4 shares",
                f"gadget pini1 --shares 4 --circuit {name} -o out.sage",
                f"gw.gadget('pini1', 4, circuit='{name}', output='out.sage')",
            )

    def check(self) -> Iterator[CommandCase]:
        gadget("isw_mult", 3, output=self.folder / "isw.sage")
        yield CommandCase("ISW, 3 shares", "check isw.sage --property sni", "gw.check('isw.sage', 'sni')")
        for gates in 1000, 10_000:
            circuit = self.folder / self.circuit_file(gates, ".slp")
            gadget("pini1", 4, circuit=circuit, output=self.folder / "big.sage")
            yield CommandCase(
                f"{gates} gates, 4 shares", "check big.sage --property pini", "gw.check('big.sage', 'pini')"
            )

    def mask(self, target: str, scheme: str) -> Iterator[CommandCase]:
        # From 4 shares to 13, the products in an AND grow tenfold.
        for bits, shares in (4, 2), (8, 4), (8, 13):
            name = self.table_file(bits)
            yield CommandCase(
                f"a {bits}-bit permutation, {shares} shares",
                f"mask {name} --shares {shares} --target {target} --scheme {scheme} -o {target}",
                f"gw.mask('{name}', '{target}', shares={shares}, target='{target}', scheme='{scheme}')",
            )

    def rtl(self) -> Iterator[CommandCase]:
        constant = self.rng.randrange(2, 256)
        yield CommandCase(
            "a constant",
            f"rtl cmm --constant {constant:#x} -o cmm",
            f"gw.rtl('cmm', 'cmm', constant={constant})",
        )
        for unit, subject in ("montgomery", "the multiplier"), ("upwb", "the whole core"):
            yield CommandCase(subject, f"rtl {unit} -o {unit}", f"gw.rtl('{unit}', '{unit}')")

    def convert(self) -> Iterator[CommandCase]:
        for gates in 100, 10_000, 100_000:
            name = self.circuit_file(gates, ".blif")
            peers = {
                "abc": self.peers.abc(f"read_blif {name}; write_verilog out.v"),
                "yosys": self.peers.yosys(f"read_blif {name}; write_verilog out.v"),
            }
            call = f"gw.convert('{name}', 'out.v')"
            yield CommandCase(f"{gates} gates, BLIF to Verilog", f"convert {name} -o out.v", call, peers)

    def equiv_logic(self) -> Iterator[CommandCase]:
        for gates in 50, 1000, 10_000:
            circuit = circuits.random_layers(gates, self.rng.getrandbits(32), max(8, gates // 10))
            yield self.equiv_case(f"{gates} gates and ABC's resynthesis", (circuit, rewritten(circuit)))

    def equiv_field(self) -> Iterator[CommandCase]:
        for bits in 4, 32, 128:
            field = self._field(bits)
            yield self.equiv_case(
                f"two GF(2^{bits}) multipliers", (multiplier(field), circuits.karatsuba(field))
            )

    def certify(self) -> Iterator[CommandCase]:
        """Yield manifests of behavioural Verilog files, each of which has to go through Yosys."""
        for count in 1, 100, 1000:
            claims = []
            for index in range(count):
                table = self.permutation(4).table
                cases = "".join(f"{x}: y = {y};\n" for x, y in enumerate(table))
                self.write(f"s{index}.v", _CASE_MODULE.format(cases))
                claims.append(f'[[claim]]\nfile = "s{index}.v"\nequals = {list(table)}\n')
            self.write(name := f"claims{count}.toml", "".join(claims))
            yield CommandCase(f"{count} of behavioural Verilog", f"certify {name}", f"gw.certify('{name}')")

    def reproduce(self) -> Iterator[CommandCase]:
        for name, subject in ("gr-7", "one table"), ("gps", "one paper"):
            yield CommandCase(subject, f"reproduce {name} -o tables", f"gw.reproduce(['{name}'], 'tables')")

    def equiv_case(self, subject: str, pair: circuits.Pair) -> CommandCase:
        stem = f"pair{self.rng.getrandbits(32):x}_"
        first, second = write_pair(pair, self.folder, stem)
        call = f"gw.equiv('{first}.aig', '{second}.aig')"
        return CommandCase(
            subject, f"equiv {first}.aig {second}.aig", call, provers(self.peers, first, second)
        )

    def _field(self, bits: int) -> Field:
        while True:
            with suppress(InputError):
                return Field(1 << bits | self.rng.getrandbits(bits) | 1)

    def permutation(self, bits: int) -> SBox:
        return SBox(self.rng.sample(range(1 << bits), 1 << bits))

    def table_file(self, bits: int) -> str:
        """Write a new permutation as a table, and as a truth table for ABC. Return the name of the first."""
        sbox, name = self.permutation(bits), f"sbox{self.rng.getrandbits(32):x}.txt"
        self.write(name, str(list(sbox.table)))
        self.write(f"{name}.truth", "".join(f"{bit:0{1 << bits}b}\n" for bit in sbox.coordinates))
        return name

    def circuit_file(self, gates: int, suffix: str) -> str:
        circuit = circuits.random_layers(gates, self.rng.getrandbits(32), max(4, min(128, gates // 10)))
        write_circuit(circuit, self.folder / (name := f"gates{gates}{suffix}"))
        return name

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8")


COMMAND_SERIES: Mapping[str, Callable[[Inputs], Iterator[CommandCase]]] = {
    "list": Inputs.list_names,
    "info": Inputs.info,
    "synth": Inputs.synth,
    "bound": Inputs.bound,
    "linear": Inputs.linear,
    "chain": Inputs.chain,
    "gadget": Inputs.gadget,
    "check": Inputs.check,
    "mask-arm": lambda inputs: inputs.mask("cortex-m4", "bitsliced"),
    "mask-verilog": lambda inputs: inputs.mask("verilog", "hpc2"),
    "mask-polynomial": lambda inputs: inputs.mask("c", "crv"),
    "rtl": Inputs.rtl,
    "convert": Inputs.convert,
    "equiv-logic": Inputs.equiv_logic,
    "equiv-field": Inputs.equiv_field,
    "certify": Inputs.certify,
    "reproduce": Inputs.reproduce,
}
