import random
from pathlib import Path

import numpy as np
import pytest
from circuit_samples import mutant, random_circuit

from gatewright import Budget, Verdict, equiv, load_sbox, read_circuit, synth, write_circuit
from gatewright.api.hints import hints_beside
from gatewright.formats.circuits.files import read_design
from gatewright.formats.circuits.hints import packed, write_hints
from gatewright.model.circuit.builder import Builder
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.rewrites import Rewrites
from gatewright.runtime.errors import InputError, UndecidedError
from gatewright.solver.rewrite.ands import sampling, search
from gatewright.verify.equivalence.references import table_circuit

QUICK = {"effort": 0.05}


def adder(width):
    """With textbook gates: four ANDs for each bit."""
    builder = Builder(2 * width)
    carry, sums = builder.constant(0), []
    for a, b in zip(builder.inputs[:width], builder.inputs[width:]):
        sums.append(builder.xor_all([a, b, carry]))
        carry = builder.gate(Op.OR, builder.and_(a, b), builder.and_(builder.gate(Op.OR, a, b), carry))
    return builder.build([*sums, carry])


def tangle(seed, gates=500):
    return random_circuit(seed, inputs=13 + seed % 3, gates=gates, outputs=40)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_circuit_keeps_its_function_and_gets_no_worse(seed):
    given = tangle(seed)
    depth = given.and_depth if seed % 2 else None
    result = synth(given, max_and_depth=depth, budget=Budget(seed=seed), **QUICK)
    assert result.circuit.truth_tables() == given.truth_tables()
    assert result.lower_bound <= result.circuit.and_count < given.and_count
    assert depth is None or result.circuit.and_depth <= depth
    assert (result.circuit.input_names, result.circuit.output_names) == (
        given.input_names,
        given.output_names,
    )


@pytest.mark.parametrize("depth", [None, 12])
def test_regions_give_the_same_circuit_with_any_number_of_jobs(monkeypatch, depth):
    monkeypatch.setattr(search, "_REGION_GATES", 60)
    monkeypatch.setattr(sampling, "MAX_GATES", 100)
    monkeypatch.setattr(sampling, "MAX_INPUTS", 160)
    given = tangle(1, 1500)
    one, two = (
        synth(given, max_and_depth=depth, budget=Budget(jobs=jobs), **QUICK).circuit for jobs in (1, 2)
    )
    assert one == two
    assert one.truth_tables() == given.truth_tables()


@pytest.mark.parametrize("gates", [0, 1, 3])
@pytest.mark.parametrize("ops", [(Op.XOR, Op.NOT), (Op.ZERO, Op.COPY), (Op.AND,)])
def test_circuits_with_next_to_no_gates(gates, ops):
    given = random_circuit(0, inputs=13, gates=gates, ops=ops)
    assert synth(given, tradeoff=True, **QUICK).circuit.truth_tables() == given.truth_tables()


@pytest.mark.parametrize(
    ("expression", "outputs", "ands"),
    [("a + b", 32, 31), ("a - b", 32, 31), ("a < b", 1, 32), ("b[5] ? a : b", 32, 32)],
)
def test_the_operators_of_verilog_take_one_and_for_each_bit(tmp_path, expression, outputs, ands):
    source = tmp_path / "m.v"
    source.write_text(
        f"module m(input [31:0] a, b, output [{outputs - 1}:0] y); assign y = {expression}; endmodule"
    )
    assert synth(source, effort=0.2).circuit.and_count <= ands


def test_the_boxes_of_a_cipher_are_found_in_any_disguise():
    rng, builder, box = random.Random(0), Builder(16), table_circuit(load_sbox("present"))
    state = list(builder.inputs)
    for _ in range(3):
        rng.shuffle(state)
        state = [builder.xor_all([state[index - far] for far in (0, 3, 10)]) for index in range(16)]
        state = [wire for first in range(0, 16, 4) for wire in builder.include(box, state[first : first + 4])]
    given = builder.build(state)
    result = synth(given, effort=0.001).circuit
    assert result.and_count <= 12 * 4
    assert result.truth_tables() == given.truth_tables()


def test_a_depth_is_reached_or_refused():
    given = adder(16)
    result = synth(given, max_and_depth=6, **QUICK).circuit
    assert result.and_depth <= 6
    assert equiv(given, result)
    with pytest.raises(UndecidedError, match="no circuit within AND depth 3 was found; the shallowest has"):
        synth(given, max_and_depth=3, **QUICK)
    with pytest.raises(InputError, match="has AND depth 0"):
        synth(given, max_and_depth=0)


def test_a_tradeoff_runs_from_a_tree_to_a_ripple():
    given = adder(16)
    result = synth(given, tradeoff=True, effort=0.2)
    depths, counts = zip(*((each.and_depth, each.and_count) for each in result.tradeoff))
    assert (list(depths), list(counts)) == (sorted(set(depths)), sorted(set(counts), reverse=True))
    assert (depths[0] <= 6, counts[-1], result.optimal) == (True, 16, True)
    assert all(equiv(given, each) for each in result.tradeoff)


@pytest.mark.parametrize("metric", ["and", "gates"])
@pytest.mark.parametrize("width", [3, 12])
def test_registers_are_kept(cli, metric, width):
    Path("sum.v").write_text(
        f"module sum(input clk, input [{width - 1}:0] a, output reg [{width - 1}:0] s = 5);"
        "always @(posedge clk) s <= s + a; endmodule"
    )
    assert cli("synth", "sum.v", "--metric", metric, "--effort", 0.02, "-o", "new.v").status == 0
    old, new = read_design("sum.v"), read_design("new.v")
    assert (new.register_count, new.initial, new.clock) == (width, old.initial, "clk")
    assert metric != "and" or new.logic.and_count == width - 1
    assert cli("equiv", "sum.v", "new.v").status == 0
    assert cli("synth", "sum.v", "-o", "new.bristol").status == 2


@pytest.mark.parametrize("suffix", ["bristol", "aig", "blif"])
def test_equiv_and_certify_follow_the_hints_and_do_not_trust_them(cli, suffix):
    write_circuit(tangle(2), "old.slp")
    new = f"new.{suffix}"
    assert cli("synth", "old.slp", "--effort", 0.05, "-o", new).status == 0
    for operands in ("old.slp", new), (new, "old.slp"):
        assert cli("equiv", *operands, "--json").json["engine"] == "hints+structure"
    Path("gatewright.toml").write_text(f'[[claim]]\nfile = "{new}"\nequals = "old.slp"\n')
    assert "hints+structure" in cli("certify").out
    right = read_circuit(new)
    for seed in range(5):
        write_circuit(wrong := mutant(right, seed), new)
        is_equal = wrong.truth_tables() == right.truth_tables()
        assert equiv("old.slp", new).verdict is (Verdict.PROVED if is_equal else Verdict.REFUTED)
    write_circuit(right, new)
    hints = Path(f"{new}.hints")
    hints.write_bytes(hints.read_bytes()[:-3000] + b"junk")
    assert equiv("old.slp", new)


@pytest.mark.parametrize("orders", ["msb,lsb", "msb-each,lsb", "msb,msb", "lsb,msb"])
@pytest.mark.parametrize("tie", [{}, {"k": 1}])
def test_hints_never_change_which_ports_meet(tmp_path, orders, tie):
    old, new = tmp_path / "old.v", tmp_path / "new.v"
    old.write_text("module m(input [1:0] k, input x, z, output y); assign y = k[0] & x ^ k[1] & z; endmodule")
    no_change = packed(Rewrites(np.zeros((0, 3), np.int32), np.zeros((1, 2), np.int32)))
    ports = "input z, x" if tie else "input p, q, input [1:0] r"
    verdicts = set()
    for body in ["z", "x"] if tie else ["r[0] & p ^ r[1] & q", "r[1] & p ^ r[0] & q", "r[0] & r[1]"]:
        new.write_text(f"module m({ports}, output y); assign y = {body}; endmodule")
        hints_beside(new).unlink(missing_ok=True)
        plain = equiv(old, new, bit_order=orders, tie=tie)
        write_hints(read_design(old).logic, [no_change], hints_beside(new))
        hinted = equiv(old, new, bit_order=orders, tie=tie)
        assert hinted.verdict is plain.verdict
        assert not hinted or hinted.engine.startswith("hints")
        verdicts.add(plain.verdict)
    assert verdicts == {Verdict.PROVED, Verdict.REFUTED}


def test_hints_serve_a_source_in_another_bit_order(tmp_path):
    old, new = tmp_path / "old.bristol", tmp_path / "new.bristol"
    write_circuit(tangle(2), old)
    synth(old, new, bit_order="msb", **QUICK)
    assert equiv(old, new, bit_order="msb,lsb").engine == "hints+structure"


def test_a_stopped_run_is_proved_and_resumes_to_the_same_circuit(tmp_path):
    given, reports = tangle(3), []

    def stop_soon(description, _done):
        reports.append(description)
        if len(reports) == 6:
            budget.stop()

    budget = Budget(progress=stop_soon)
    stopped = synth(given, checkpoint=tmp_path / "work", budget=budget, **QUICK).circuit
    assert stopped.truth_tables() == given.truth_tables()
    assert stopped.and_count < given.and_count
    saved = (tmp_path / "work").read_text()
    assert synth(given, checkpoint=tmp_path / "work", **QUICK).circuit == synth(given, **QUICK).circuit
    lines = (tmp_path / "work").read_text().splitlines()
    assert 3 < saved.count("\n") < len(lines) == len(set(lines))


def test_keep_only_shares_the_xors():
    builder = Builder(14)
    given = builder.build(
        [
            builder.and_(builder.xor_all(builder.inputs[first:][::order]), first)
            for first, order in ((0, 1), (1, -1))
        ]
    )
    result = synth(given, method="keep").circuit
    assert (result.and_count, result.truth_tables()) == (2, given.truth_tables())
    assert result.xor_count < given.xor_count


@pytest.mark.parametrize("setting", [{"parallel": 2}, {"method": "exact"}, {"like": "present"}])
def test_settings_for_tables_are_refused(setting):
    with pytest.raises(InputError, match="is for tables and small circuits"):
        synth(adder(8), **setting)


def test_the_walk_and_the_butterfly_beat_the_decomposition():
    assert synth("apn_6", method="structure").circuit.and_count == 12
    assert synth("des_s4", method="walk", effort=0.05).circuit.and_count <= 11


def test_published_circuits_reach_their_records(shared):
    folder = shared / "data/circuits/epfl"
    for name, record in ("ctrl", 45), ("priority", 323):
        assert synth(folder / f"{name}.aig", effort=0.1).circuit.and_count < record
