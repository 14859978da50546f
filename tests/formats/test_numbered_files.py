"""AIGER and Bristol files that are long enough to be read as arrays."""

import pickle
import random

import pytest
from circuit_samples import random_circuit

from gatewright import InputError, read_circuit, write_circuit
from gatewright.benchmarks.equivalence_circuits import random_layers
from gatewright.benchmarks.peers import run_abc
from gatewright.model.circuit.gates import GateColumns


@pytest.mark.parametrize("suffix", [".aig", ".aag", ".bristol"])
def test_a_file_of_many_runs_keeps_its_function(tmp_path, suffix):
    circuit = random_layers(70_000, 1)
    write_circuit(circuit, path := tmp_path / f"a{suffix}")
    lanes = [random.Random(i).getrandbits(64) for i in range(circuit.input_count)]
    assert read_circuit(path).simulate(lanes, 2**64 - 1) == circuit.simulate(lanes, 2**64 - 1)


@pytest.mark.parametrize("seed", range(5))
def test_abc_reads_the_aiger_as_the_blif(tmp_path, seed):
    circuit = random_circuit(seed, inputs=8, gates=600, outputs=40)
    for name in "a.aig", "a.blif":
        write_circuit(circuit, tmp_path / name)
    assert "Networks are equivalent" in run_abc("cec -n a.aig a.blif", tmp_path)


def test_gates_in_arrays_equal_the_same_gates_in_a_tuple(tmp_path):
    circuit = random_layers(200, 2, width=8)
    write_circuit(circuit, tmp_path / "a.bristol")
    read = read_circuit(tmp_path / "a.bristol")
    assert isinstance(read.gates, GateColumns)
    assert (read.gates, hash(read.gates)) == (tuple(read.gates), hash(tuple(read.gates)))
    assert pickle.loads(pickle.dumps(read)) == read
    assert (read.depth, read.and_depth, read.op_counts) == (
        circuit.depth,
        circuit.and_depth,
        circuit.op_counts,
    )


def chain_file(tmp_path, changes=()):
    """Wire n + 2 is the sum of the two before it, on line n + 5."""
    rows = dict(enumerate(f"2 1 {n} {n + 1} {n + 2} XOR" for n in range(100))) | dict(changes)
    (path := tmp_path / "a.bristol").write_text("100 102\n1 2\n1 1\n\n" + "\n".join(rows.values()))
    return path


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2 1 50 102 52 XOR", "wire 102 is out of range"),
        ("2 1 50 53 52 XOR", "wire 53 is used but never defined above"),
        ("2 1 50 52 52 XOR", "wire 52 is used but never defined above"),
        ("2 1 50 51 52 INV", "INV needs '1 1'"),
        ("2 1 50 51 52 XORS", "'XORS' is not a gate"),
        ("2 1 50 -1 52 XOR", "expected whole numbers"),
    ],
)
def test_a_fault_among_plain_rows_has_its_line(tmp_path, row, message):
    with pytest.raises(InputError, match=message) as caught:
        read_circuit(chain_file(tmp_path, {50: row}))
    assert caught.value.line == 55


def test_copies_among_plain_rows_leave_no_gate(tmp_path):
    circuit = read_circuit(chain_file(tmp_path, {n: f"1 1 {n + 1} {n + 2} EQW" for n in range(1, 100)}))
    assert (circuit.truth_tables(), len(circuit.gates), dict(circuit.wire_lines)) == ([0b0110], 1, {2: 5})


def test_ascii_gates_may_have_any_numbers_and_order(tmp_path):
    far = 10**15
    (path := tmp_path / "a.aag").write_text(f"aag {far} 2 0 1 2\n2\n4\n7\n6 {2 * far + 1} 2\n{2 * far} 2 4\n")
    assert read_circuit(path).truth_tables() == [0b1101]
