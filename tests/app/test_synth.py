import io
import itertools
import os
import re
import signal
import subprocess
import sys

import pytest
from sboxes import disguised, random_permutation

from gatewright import Budget, Builder, InputError, SBox, load_sbox, read_circuit, synth, write_circuit
from gatewright.model.circuit.gates import AND_FORMS
from gatewright.solver.sbox.schedule import schedule

KEYS = {"and_count", "xor_count", "and_depth", "depth", "lower_bound", "optimal", "method", "seed", "read_as"}
KEYS |= {"gate_count", "metric"}


def table_of(circuit):
    return tuple(circuit(x) for x in range(1 << circuit.input_count))


def test_present_is_optimal_and_the_file_is_what_was_reported(cli):
    report = cli("synth", "PRESENT", "-o", "p.slp", "--json").json
    circuit = read_circuit("p.slp")
    assert set(report) == KEYS
    assert (report["and_count"], report["lower_bound"], report["optimal"]) == (4, 4, True)
    assert table_of(circuit) == load_sbox("present").table
    assert all(
        getattr(circuit, key) == report[key] for key in ("and_count", "xor_count", "and_depth", "depth")
    )


def test_a_gap_to_the_lower_bound_is_not_called_optimal():
    result = synth("skipjack")
    assert (result.circuit.and_count, result.optimal) == (51, False)
    assert result.circuit.xor_count <= 480


def test_aes_from_its_table_alone():
    circuit = synth(list(load_sbox("aes").table), effort=0.3).circuit
    assert circuit.and_count <= 32
    assert circuit.xor_count <= 100


@pytest.mark.parametrize("suffix", [".slp", ".bristol", ".v", ".blif", ".aig"])
@pytest.mark.parametrize(
    "table", [(0, 0), (1, 1, 1, 1), (0, 1, 2, 3), (2, 3, 14, 15), (0, 0, 0, 7), (3, 1, 0, 2)]
)
def test_constant_copied_and_affine_outputs(table, suffix, tmp_path):
    synth(table, tmp_path / f"s{suffix}")
    assert table_of(read_circuit(tmp_path / f"s{suffix}")) == table


def test_the_same_seed_gives_the_same_file(cli, tmp_path):
    for jobs in 1, 2:
        cli("synth", "des_s2", "-o", f"{jobs}.slp", "--seed", 7, "--jobs", jobs, "--effort", 0.2)
    assert (tmp_path / "1.slp").read_text() == (tmp_path / "2.slp").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["1 2 3"], "the table has 3 entries"),
        (["0 1 2 9", "--outputs", 3], "entry 3 is 9, which does not fit in 3 output bits"),
        (["missing.txt"], "missing.txt: cannot be read"),
        (["aes", "--max-and-depth", 2], "aes has degree 7, so its AND depth is at least 3"),
        (["present", "--method", "magic"], "the method must be one of auto"),
        (["present", "--method", "keep"], "needs a circuit"),
        (["present", "--parallel", 0], "at least 1 AND"),
        (["present", "--time-limit", -1], "positive number of seconds"),
        (["present", "--frobnicate"], "unrecognized arguments"),
    ],
)
def test_bad_input_touches_no_file(cli, tmp_path, arguments, message):
    (tmp_path / "out.v").write_text("mine")
    run = cli("synth", *arguments, "-o", "out.v")
    assert (run.status, run.out, len(run.err.splitlines())) == (2, "", 1)
    assert message in run.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_named_method_that_finds_nothing_is_undecided(cli):
    run = cli("synth", "skipjack", "--method", "structure")
    assert (run.status, run.err) == (3, "gatewright: the method 'structure' found no circuit\n")


def test_a_spent_budget_still_gives_a_right_circuit():
    budget, sbox = Budget(), random_permutation(9, 1)
    budget.stop()
    assert table_of(synth(sbox, budget=budget).circuit) == sbox.table


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_keeps_the_best_circuit(tmp_path):
    # A progress line in a log shows that the search is under way.
    script = "import gatewright.runtime.progress as p, gatewright.cli.main as m; p._LOG_INTERVAL = 0; m.run()"
    command = [
        sys.executable,
        "-c",
        script,
        "synth",
        "sc2000_6",
        "--effort",
        "1000",
        "-o",
        tmp_path / "s.slp",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        assert any("looking for 16" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 0
    circuit = read_circuit(tmp_path / "s.slp")
    assert (table_of(circuit), circuit.and_count <= 17) == (load_sbox("sc2000_6").table, True)


def test_a_given_circuit_keeps_its_ports_and_never_gets_worse():
    builder = Builder(["a", "b", "c"])
    a, b, c = builder.inputs
    majority = builder.xor_all([builder.and_(a, b), builder.and_(a, c), builder.and_(b, c)])
    better = synth(builder.build([majority], ["carry"])).circuit
    assert (better.and_count, better.input_names, better.output_names) == (1, ("a", "b", "c"), ("carry",))
    again = synth(better, effort=0.01).circuit
    assert (again.and_count, again.xor_count) <= (better.and_count, better.xor_count)


def test_like_carries_a_circuit_over_or_says_why_not(tmp_path):
    write_circuit(synth("des_s4", effort=0.2).circuit, tmp_path / "des.slp")
    target = disguised(load_sbox("des_s4"), 1)
    result = synth(target, like=tmp_path / "des.slp", method="keep", effort=0.1)
    assert (table_of(result.circuit), result.method) == (target.table, "like")
    with pytest.raises(InputError, match="not affine equivalent to des_s5"):
        synth("des_s5", like=tmp_path / "des.slp")


def test_the_record_aes_circuit_serves_sm4_and_is_kept_for_aes(shared):
    record = next((shared / "data/sboxes/circuits").glob("aes-sbox-a28*"))
    assert synth("sm4", like=record, effort=0.05).circuit.and_count == 28
    kept = synth(record, bit_order="msb", effort=0.05).circuit
    assert (kept.and_count, kept.xor_count) <= (28, 103)


def test_the_tradeoff_falls_with_depth(cli):
    rows = cli("synth", "prince", "--tradeoff", "--json").json["tradeoff"]
    assert (rows[0]["and_depth"], rows[0]["and_count"]) == (2, 6)
    assert rows[-1]["and_count"] == 5


def assert_valid_schedule(circuit, groups, width):
    """No AND reads, through any gates, an AND of its own group or of a later one."""
    assert sorted(number for group in groups for number in group) == list(range(circuit.and_count))
    assert max(map(len, groups)) <= width
    stages = iter([index for index, group in enumerate(groups, 1) for _ in group])
    ready = [0] * circuit.input_count
    for gate in circuit.gates:
        ready.append(max((ready[wire] for wire in gate.operands), default=0))
        if gate.op in AND_FORMS:
            stage = next(stages)
            assert ready[-1] < stage
            ready[-1] = stage


@pytest.mark.parametrize(("width", "most"), [(2, 26), (4, 15)])
def test_parallel_groups_of_a_random_box(width, most):
    result = synth(random_permutation(8, 3), parallel=width, effort=0.1)
    assert len(result.and_groups) <= most
    assert_valid_schedule(result.circuit, result.and_groups, width)


@pytest.mark.parametrize(("width", "groups"), [(2, 16), (4, 9), (8, 6), (16, 6)])
def test_the_schedules_of_figure_4_are_exact(shared, width, groups):
    found = schedule(read_circuit(shared / "data/tables/gr-fig4-aes.slp"), width, Budget())
    assert len(found.groups) == found.lower == groups


@pytest.mark.parametrize("seed", range(25))
def test_schedules_match_exhaustive_search(seed):
    rng, builder, needs = Budget(seed=seed).random(), Builder(1), {0: frozenset()}
    for _ in range(11):
        read = rng.sample(list(needs), min(len(needs), rng.randint(1, 3)))
        needs[builder.and_(0, builder.xor_all(read))] = frozenset(read)
    done, steps = {frozenset([0])}, 0
    while frozenset(needs) not in done:
        ready = {state: [g for g in needs if g not in state and needs[g] <= state] for state in done}
        done = {s.union(c) for s, r in ready.items() for c in itertools.combinations(r, min(3, len(r)))}
        steps += 1
    assert len(schedule(builder.build([0]), 3, Budget()).groups) == steps


def test_info_and_list(cli):
    figures = cli("info", "present", "--json").json
    assert (figures["degree"], figures["differential_uniformity"], figures["linearity"]) == (3, 4, 8)
    report = cli("synth", "present", "-o", "p.v", "--json").json
    figures = cli("info", "p.v", "--json").json
    assert all(figures[key] == report[key] for key in ("and_count", "xor_count", "and_depth", "depth"))
    assert cli("info", "aes_mixcolumns", "--json").json["naive_xor_count"] == 152
    cli("gadget", "isw_mult", "--shares", 3, "-o", "g.sage")
    assert cli("info", "g.sage", "--json").json["randoms"] == 3
    assert re.search(r"S-box +skipjack +8 -> 8 +SageMath", cli("list", "SKIP").out)
    assert len(cli("list", "--json").json["sboxes"]) == 246


@pytest.mark.parametrize("seed", range(5))
def test_linearity_and_uniformity_match_their_definitions(seed):
    rng = Budget(seed=seed).random()
    sbox, points = SBox([rng.getrandbits(3) for _ in range(16)], 3), range(16)
    walsh = [
        sum((-1) ** (a & x ^ b & sbox(x)).bit_count() for x in points) for a in points for b in range(1, 8)
    ]
    counts = [sum(sbox(x) ^ sbox(x ^ a) == b for x in points) for a in points[1:] for b in range(8)]
    assert (sbox.linearity, sbox.differential_uniformity) == (max(map(abs, walsh)), max(counts))


@pytest.mark.parametrize(
    ("command", "text", "key", "value"),
    [
        (["synth", "-"], "7 6 0 4 2 5 1 3", "and_count", 3),
        (["bound", "-"], "7 6 0 4 2 5 1 3", "upper", 3),
        (["info", "-"], "7 6 0 4 2 5 1 3", "degree", 2),
        (["equiv", "-", "ctc2"], "7 6 0 4 2 5 1 3", "verdict", "proved"),
        (["info", "-"], "1 1 0\n0 1 1\n1 1 1", "rank", 3),
        (["linear", "-"], "1 1 0\n0 1 1\n1 1 1", "xor_count", 3),
    ],
)
def test_standard_input(cli, monkeypatch, command, text, key, value):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert cli(*command, "--json").json[key] == value


def test_a_grid_of_bits_is_a_truth_table(tmp_path):
    (tmp_path / "f.txt").write_text("0 0 0 1\n1 0 0 1\n0 1 1 1\n1 0 0 1\n")
    assert table_of(synth(tmp_path / "f.txt").circuit) == load_sbox("crypto1_fa").table


def test_aes_takes_29_ands_by_default():
    assert synth("aes").and_count <= 29
