"""ABC as a prover of ordinary logic: in a race, in turn with the other engines, and alone."""

from dataclasses import replace

import pytest
from circuit_samples import mutant, random_circuit, restructured, with_trapdoor

from gatewright import equiv
from gatewright.benchmarks.equivalence import rewritten
from gatewright.benchmarks.equivalence_circuits import matrix_pair
from gatewright.formats.circuits.files import write_circuit
from gatewright.model.circuit.builder import Builder
from gatewright.model.circuit.gates import AND_FORMS, Gate, Op
from gatewright.runtime.abc import AbcAnswer, abc_program, compare
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InternalError, ToolError
from gatewright.verify.equivalence import outside, prove
from gatewright.verify.equivalence.prove import prove_equal
from gatewright.verify.verdict import Verdict

pytestmark = pytest.mark.skipif(abc_program() is None, reason="this Yosys has no ABC program")
WIDTH = 48


def chained_adders(rounds=6):
    """Additions in AND and OR gates alone, each of the last sum and a rotation of the first operand."""
    builder = Builder(2 * WIDTH)

    def xor(a, b):
        return builder.gate(Op.ANDN, builder.gate(Op.OR, a, b), builder.and_(a, b))

    first, total = builder.inputs[:WIDTH], builder.inputs[WIDTH:]
    for turn in range(rounds):
        carry, sums = builder.constant(0), []
        for a, b in zip(first[turn:] + first[:turn], total):
            sums.append(xor(xor(a, b), carry))
            carry = builder.gate(Op.OR, builder.and_(a, b), builder.and_(carry, builder.gate(Op.OR, a, b)))
        total = sums
    return builder.build(total)


@pytest.fixture(scope="module")
def pair():
    circuit = chained_adders()
    return circuit, rewritten(circuit)


@pytest.fixture
def others_give_up(monkeypatch):
    monkeypatch.setattr(prove, "_steps", lambda *_: iter(()))


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_proof_by_abc_says_that_it_trusts_abc(pair, others_give_up, jobs):
    result = equiv(*pair, jobs=jobs)
    assert (result.verdict, result.trusts) == (Verdict.PROVED, ("ABC",))
    assert "trusts ABC" in result.summary


def test_abc_finds_a_difference_on_one_input(pair, others_give_up):
    point = Budget().random().getrandbits(2 * WIDTH)
    result = prove_equal(pair[0], with_trapdoor(pair[1], point), Budget(jobs=2), with_abc=True)
    assert (result.verdict, result.engine, result.witness) == (Verdict.REFUTED, "abc", point)


def test_a_plain_difference_has_the_same_witness_whoever_wins(pair, monkeypatch):
    faulty = replace(pair[1], outputs=pair[1].outputs[::-1])
    alone = prove_equal(pair[0], faulty)
    monkeypatch.setattr(prove, "_steps", lambda *_: iter(()))
    assert prove_equal(pair[0], faulty, Budget(jobs=2), with_abc=True) == alone


def test_a_counterexample_of_abc_is_replayed(pair, others_give_up, monkeypatch):
    monkeypatch.setattr(outside, "compare", lambda *_: AbcAnswer(True, ("1" * 2 * WIDTH,)))
    with pytest.raises(InternalError, match="does not replay"):
        prove_equal(*pair, Budget(jobs=2), with_abc=True)


def test_if_abc_fails_the_others_decide(pair, monkeypatch):
    def crash(*_):
        raise ToolError("ABC was killed")

    monkeypatch.setattr(outside, "compare", crash)
    result = equiv(*pair, jobs=2)
    assert (result.verdict, result.trusts) == (Verdict.PROVED, ())


def test_if_nobody_decides_the_verdict_is_unknown(pair, others_give_up, monkeypatch):
    monkeypatch.setattr(outside, "compare", lambda *_: AbcAnswer(None))
    assert equiv(*pair, jobs=2).verdict is Verdict.UNKNOWN


def test_a_named_engine_keeps_abc_out(pair):
    assert equiv(*pair, engine="sweep", jobs=2).engine == "sweep"


@pytest.mark.parametrize("seed", range(25))
def test_abc_alone_agrees_with_the_truth_tables(seed):
    circuit = random_circuit(seed, ops=[*AND_FORMS, Op.XOR, Op.NOT, Op.ONE])
    other = restructured(mutant(circuit, seed) if seed % 2 else circuit, seed)
    assert bool(prove_equal(circuit, other, engine="abc")) == (circuit.truth_tables() == other.truth_tables())


@pytest.mark.parametrize("inputs", [0, 1])
def test_abc_tells_constants_apart(inputs):
    builder = Builder(inputs)
    zero = builder.build([builder.constant(0)])
    assert prove_equal(zero, replace(zero, gates=(Gate(Op.ONE),)), engine="abc").verdict is Verdict.REFUTED


def test_abc_is_not_asked_about_circuits_with_different_ports():
    with pytest.raises(InternalError, match="different ports"):
        compare(b"aig 2 2 0 1 0\n0\n", b"aig 3 3 0 1 0\n2\n", Budget())


def test_sums_that_are_spelt_in_ands_do_not_wait_for_abc(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(outside, "by_abc_sweeping", lambda *_: pytest.fail("ABC is slow on long sums"))
    for name, circuit in zip("ab", matrix_pair(64, 1)):
        write_circuit(circuit, f"{name}.aig")
    assert equiv("a.aig", "b.aig", jobs=1).engine == "affine"
