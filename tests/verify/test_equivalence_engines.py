"""Every engine against enumeration by other code, on equal circuits and on mutants."""

import random
from collections import Counter
from dataclasses import replace

import pytest
from circuit_samples import mutant, random_circuit, restructured, with_trapdoor

from gatewright.benchmarks.equivalence_circuits import karatsuba, matrix_pair, prefix_adder, random_layers
from gatewright.benchmarks.peers import run_abc
from gatewright.formats.circuits.files import read_circuit, write_circuit
from gatewright.formats.tables.sboxes import load_sbox
from gatewright.model.algebra import gf2
from gatewright.model.algebra.field import Field
from gatewright.model.algebra.matrix import Matrix
from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.builder import Builder
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.graph import Graph
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, InternalError
from gatewright.verify.equivalence import prove
from gatewright.verify.equivalence.affine import check_matrix
from gatewright.verify.equivalence.enumeration import check_table
from gatewright.verify.equivalence.miter import Answer
from gatewright.verify.equivalence.prove import ENGINES, prove_equal
from gatewright.verify.equivalence.references import field_operation, multiplier, table_circuit
from gatewright.verify.equivalence.windows import WindowProver
from gatewright.verify.verdict import Verdict

ONE_CORE = Budget(jobs=1)


@pytest.fixture(scope="module")
def mutants():
    """1000 circuits, a fifth of them affine, each beside a restructured copy with one gate changed."""
    cases = []
    for seed in range(1000):
        ops = {"ops": [Op.XOR, Op.XOR, Op.XNOR, Op.NOT]} if seed % 5 == 0 else {}
        circuit = random_circuit(
            seed, inputs=3 + seed % 10, gates=10 + seed % 50, outputs=1 + seed % 4, **ops
        )
        changed = mutant(restructured(circuit, seed), seed)
        cases.append((circuit, changed, circuit.truth_tables() == changed.truth_tables()))
    return cases


@pytest.mark.parametrize("engine", ENGINES)
def test_engines_agree_with_enumeration_on_mutants(mutants, engine):
    verdicts = Counter()
    # ABC is a program that has to be started for each.
    for circuit, changed, equal in mutants[:: 25 if engine == "abc" else 1]:
        result = prove_equal(circuit, changed, ONE_CORE, engine=engine)
        verdicts[result.verdict] += 1
        if result.verdict is Verdict.UNKNOWN:
            assert engine == "affine"
            assert circuit.and_count + changed.and_count
        else:
            assert bool(result) == equal
            assert equal or circuit(result.witness) != changed(result.witness)
    assert min(verdicts[Verdict.PROVED], verdicts[Verdict.REFUTED]) >= (1 if engine == "abc" else 30)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("family", ["matrix", "multiplier", "layers"])
def test_one_input_in_2_to_the_64_is_never_missed(family, engine):
    first, second = {
        "matrix": lambda: matrix_pair(64, 0),
        "multiplier": lambda: (multiplier(Field.of_degree(32)), karatsuba(Field.of_degree(32))),
        "layers": lambda: (random_layers(300, 0, 64), restructured(random_layers(300, 0, 64), 0)),
    }[family]()
    point = random.Random(family).getrandbits(64)
    budget = ONE_CORE if engine in ("auto", "sweep") else Budget(time_limit=0.3, jobs=1)
    result = prove_equal(first, with_trapdoor(second, point), budget, engine=engine)
    assert result.witness == point or (budget.time_limit and result.verdict is Verdict.UNKNOWN)


@pytest.mark.parametrize("inputs", [17, 19, 25])
def test_enumeration_reaches_every_block(inputs):
    circuit = random_layers(100, 1, inputs)
    copy = restructured(circuit, 1)
    assert prove_equal(circuit, copy, ONE_CORE, engine="enumeration")
    for point in (0, (1 << inputs) - 1, random.Random(inputs).getrandbits(inputs)):
        assert (
            prove_equal(circuit, with_trapdoor(copy, point), ONE_CORE, engine="enumeration").witness == point
        )


def test_windows_prove_exactly_the_equal_gates_of_small_graphs():
    for seed in range(30):
        circuit, graph = random_circuit(seed, inputs=6), Graph(6)
        for version in (circuit, restructured(circuit, seed)):
            graph.include(version, graph.inputs)
        literals = range(2 * len(graph.fanins))
        tables, prover = graph.circuit("abcdef", literals).truth_tables(), WindowProver(graph, seed % 2 == 0)
        for a in literals[::2]:
            for b in literals[max(0, a - 12) : a]:
                assert prover.proves(a, b) == (tables[a] == tables[b])


def test_each_output_gets_its_engine():
    field = Field.of_degree(32)
    sides = []
    for matrix, product, adder in zip(
        matrix_pair(64, 2),
        (multiplier(field), karatsuba(field)),
        (prefix_adder(32), restructured(prefix_adder(32), 0)),
    ):
        builder = Builder(64)
        sides.append(
            builder.build(
                [w for part in (matrix, product, adder) for w in builder.include(part, builder.inputs)]
            )
        )
    result = prove_equal(*sides, ONE_CORE)
    assert result
    assert result.engine == "affine+enumeration+anf+sweep"


def test_a_multiplier_mapped_to_look_up_tables(tmp_path):
    field = Field.of_degree(32)
    write_circuit(karatsuba(field), tmp_path / "k.aig")
    run_abc("read k.aig; dc2; if -K 4; write k.blif", tmp_path)
    mapped = read_circuit(tmp_path / "k.blif")
    assert mapped.and_count > 3 * karatsuba(field).and_count
    assert prove_equal(multiplier(field), mapped, ONE_CORE, engine="anf")
    assert prove_equal(multiplier(field), with_trapdoor(mapped, 1 << 40), ONE_CORE).witness == 1 << 40


def test_a_deep_circuit_hits_no_recursion_limit():
    circuit = random_layers(12_000, 0, 40)
    assert circuit.depth > 1000
    assert prove_equal(circuit, restructured(circuit, 0), ONE_CORE)


def test_limits_give_unknown(monkeypatch):
    field = Field.of_degree(16)
    monkeypatch.setattr(prove, "MAX_CONFLICTS", 100)
    for engine, budget in (("sat", ONE_CORE), ("affine", ONE_CORE), ("smt", Budget(time_limit=0.1))):
        result = prove_equal(multiplier(field), karatsuba(field), budget, engine=engine)
        assert (result.verdict, bool(result.reason)) == (Verdict.UNKNOWN, True)


def test_a_false_counterexample_is_not_shown(monkeypatch):
    monkeypatch.setattr(prove, "by_simulation", lambda miter, budget: Answer(miter, 5))
    with pytest.raises(InternalError, match="does not replay"):
        prove_equal(*matrix_pair(16, 0))


def test_references_match_their_definitions():
    field = Field(0x25)
    expected = {
        "gf:mul:0x25": lambda x: field.multiply(x & 31, x >> 5),
        "GF:inv:x^5+x^2+1": field.inverse,
        "gf:square:37": lambda x: field.multiply(x, x),
        "gf:pow:11:0x25": lambda x: field.power(x, 11),
        "gf:const:0x1a:0x25": lambda x: field.multiply(x, 0x1A),
    }
    for text, function in expected.items():
        circuit = field_operation(text)
        assert circuit.truth_tables() == gf2.transpose(
            list(map(function, range(1 << circuit.input_count))), 5
        )
    for name in ("aes", "des_s1"):
        assert SBox.from_circuit(table_circuit(load_sbox(name))) == load_sbox(name)
    with pytest.raises(InputError, match="reducible"):
        field_operation("gf:mul:0x11")


def test_search_results_are_checked():
    present, matrix = load_sbox("present"), Matrix((3, 6, 7), 3)
    check_table(table_circuit(present), present)
    check_matrix(matrix.circuit(), matrix)
    with pytest.raises(InternalError, match="wrong at input 0x9"):
        check_table(with_trapdoor(table_circuit(present), 9), present)
    circuit = matrix.circuit()
    complemented = replace(circuit, gates=(circuit.gates[0]._replace(op=Op.XNOR), *circuit.gates[1:]))
    with pytest.raises(InternalError, match="wrong in row 0"):
        check_matrix(complemented, matrix)
