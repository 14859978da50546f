"""`equiv` beside ABC's cec and &cec and Yosys's equiv_simple, each from its files to its verdict.

python -m gatewright.benchmarks.equivalence [--published FOLDER] [--peer-factor N] [--only NAME ...]

The folder holds the published aes_128.txt, adder64.txt and int2float.aig, and NIST's AES S-box circuits.
"""

import math
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from gatewright.benchmarks import equivalence_circuits as circuits
from gatewright.benchmarks.equivalence_circuits import Pair
from gatewright.benchmarks.peers import Peers, run_abc
from gatewright.benchmarks.timing import GATEWRIGHT, publish, time_process
from gatewright.formats.circuits.files import read_circuit, write_circuit
from gatewright.model.algebra.field import Field
from gatewright.model.circuit.gates import Circuit, vector_names
from gatewright.verify.equivalence.references import multiplier

_LEAST_PEER_SECONDS, _MOST_ABC_SECONDS = 5, 45
_RESYNTHESIS = "dc2; &get; &b; &dch; &if -K 4; &st; &put"
_READ_AND_SIMULATE = "import sys, gatewright; print(gatewright.read_circuit(sys.argv[1])(1))"
_PEER_PROOFS = ("Networks are equivalent", "Equivalence successfully proven")


def equivalence(
    published: Path | None = None,
    peer_factor: float = 20,
    only: Collection[str] = (),
    peers: Peers | None = None,
) -> pd.DataFrame:
    """Measure the CPU seconds, with start-up, until each tool proves a pair, gives up or is stopped.

    A peer is stopped once it has used ``peer_factor`` times the CPU time of our slower run.
    """
    rows = []
    for name, make in _cases(published):
        if not only or name in only:
            with TemporaryDirectory() as folder:
                rows.append({"case": name, **_measure(make(), Path(folder), peer_factor, peers or Peers())})
            print(rows[-1], file=sys.stderr)
    return pd.DataFrame(rows)


def _cases(published: Path | None) -> Iterator[tuple[str, Callable[[], Pair]]]:
    yield "matrix_128", partial(circuits.matrix_pair, 128, 2027)
    for modulus in (0x1100B, 0x1_0040_0007, 0x1_B000_0000_0000_0001):
        field = Field(modulus)
        yield f"gf_{field.degree}", partial(_multipliers, field)
    yield (
        "gf_32_rewritten",
        lambda: (multiplier(Field(0x1_0040_0007)), rewritten(circuits.karatsuba(Field(0x1_0040_0007)))),
    )
    if published is None:
        return
    yield "adder64", lambda: (read_circuit(published / "adder64.txt"), circuits.prefix_adder(64))
    yield "int2float", lambda: (circuit := read_circuit(published / "int2float.aig"), rewritten(circuit))
    aes, sbox = published / "aes_128.txt", next(published.glob("aes-sbox-a35-*"))
    yield (
        "aes_sboxes",
        lambda: (c := read_circuit(aes), circuits.with_other_sboxes(c, read_circuit(sbox, bit_order="msb"))),
    )
    yield "aes_rewritten", lambda: (circuit := read_circuit(aes), rewritten(circuit, "dc2"))


def _multipliers(field: Field) -> Pair:
    return multiplier(field), circuits.karatsuba(field)


def rewritten(circuit: Circuit, script: str = _RESYNTHESIS) -> Circuit:
    with TemporaryDirectory() as folder:
        write_circuit(circuit, Path(folder, "in.aig"))
        run_abc(f"read in.aig; {script}; write out.aig", Path(folder))
        return read_circuit(Path(folder, "out.aig"))


def write_pair(pair: Pair, folder: Path, stem: str = "") -> tuple[str, str]:
    """Write both circuits as Verilog and as AIGER, with the same ports, and return their names."""
    names = f"{stem}a", f"{stem}b"
    for name, circuit in zip(names, pair):
        inputs, outputs = vector_names("x", circuit.input_count), vector_names("y", len(circuit.outputs))
        for suffix in (".v", ".aig"):
            write_circuit(
                Circuit(inputs, circuit.gates, circuit.outputs, outputs, name), folder / f"{name}{suffix}"
            )
    return names


def provers(peers: Peers, a: str, b: str) -> Mapping[str, Sequence[str]]:
    """Return the peers' commands that compare the files of `write_pair`."""
    reading = f"read_verilog {a}.v {b}.v; rename -hide w:t*; opt_clean -purge"
    proving = f"equiv_make {a} {b} e; hierarchy -top e; equiv_simple; equiv_status -assert"
    return {
        "abc_cec": peers.abc(f"cec {a}.aig {b}.aig"),
        "abc_&cec": peers.abc(f"&cec {a}.aig {b}.aig"),
        "yosys_equiv_simple": peers.yosys(f"{reading}; {proving}"),
    }


def _measure(pair: Pair, folder: Path, peer_factor: float, peers: Peers) -> dict[str, object]:
    a, b = write_pair(pair, folder)
    results = {}
    for suffix in "v", "aig":
        ours = time_process([*GATEWRIGHT, "equiv", f"{a}.{suffix}", f"{b}.{suffix}", "--jobs=1"], folder)
        results[f"gatewright_{suffix}"] = ours.status == 0, ours.cpu_s
    limit = max(_LEAST_PEER_SECONDS, math.ceil(peer_factor * max(seconds for _, seconds in results.values())))
    for name, command in provers(peers, a, b).items():
        theirs = time_process(command, folder, limit)
        results[name] = any(phrase in theirs.output for phrase in _PEER_PROOFS), theirs.cpu_s
    row: dict[str, object] = {"gates_a": pair[0].gate_count, "gates_b": pair[1].gate_count}
    for name, (proved, seconds) in results.items():
        row |= {f"{name}_proved": proved, name: round(seconds, 2)}
    return row | {"peer_limit": limit}


def ordinary_logic(folder: Path, peers: Peers) -> pd.DataFrame:
    """Measure the wall time to prove each AIGER file equal to ABC's resynthesis of it, beside ABC."""
    rows = []
    for path in sorted(folder.glob("*.aig")):
        with TemporaryDirectory() as name:
            work = Path(name)
            shutil.copy(path, work / "a.aig")
            run_abc(f"read a.aig; {_RESYNTHESIS}; write b.aig", work)
            ours = time_process([*GATEWRIGHT, "equiv", "a.aig", "b.aig"], work)
            row = {"circuit": path.stem, "proved": ours.status == 0, **ours.figures}
            for label, command in {"&cec": "&cec", "&cec_x": "&cec -x"}.items():
                theirs = time_process(peers.abc(f"{command} a.aig b.aig"), work, _MOST_ABC_SECONDS)
                row |= {f"{label}_proved": _PEER_PROOFS[0] in theirs.output, label: round(theirs.wall_s, 3)}
        rows.append(row)
        print(row, file=sys.stderr)
    return pd.DataFrame(rows)


def large_files(gates: int = 1_000_000) -> pd.DataFrame:
    """Measure the CPU time and the memory that it takes to read a deep circuit and simulate one input."""
    circuit, rows = circuits.random_layers(gates, 0), []
    with TemporaryDirectory() as folder:
        for suffix in (".slp", ".bristol", ".blif", ".v", ".aig"):
            write_circuit(circuit, path := Path(folder, f"large{suffix}"))
            timing = time_process([sys.executable, "-P", "-c", _READ_AND_SIMULATE, path])
            figures = {"seconds": round(timing.cpu_s, 1), "mb": timing.peak_mb}
            rows.append({"format": suffix, **figures, "right": int(timing.output) == circuit(1)})
    return pd.DataFrame(rows)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--published", type=Path)
    parser.add_argument("--peer-factor", type=float, default=20)
    parser.add_argument("--only", nargs="+", default=())
    parser.add_argument("--large-files", action="store_true", help="measure reading a million gates instead")
    parser.add_argument("--ordinary", type=Path, metavar="FOLDER", help="measure its AIGER files instead")
    Peers.add_options(parser)
    options = parser.parse_args()
    if options.large_files:
        publish(large_files(), "large_files")
    elif options.ordinary:
        publish(ordinary_logic(options.ordinary, Peers.of(options)), "ordinary_logic")
    else:
        frame = equivalence(options.published, options.peer_factor, options.only, Peers.of(options))
        publish(frame, "equivalence")


if __name__ == "__main__":
    main()
