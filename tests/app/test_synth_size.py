"""The metrics gates, lut3 and area, and the claims about them."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from circuit_samples import random_circuit
from sboxes import random_function

from gatewright import Budget, Builder, InputError, SBox, equiv, load_sbox, read_circuit, synth
from gatewright import write_circuit as write
from gatewright.model.circuit.cells import CellBuilder, size_of
from gatewright.model.circuit.gates import LOGIC_OPS, Cell

ROOT = Path(__file__).parents[2]
QUICK = {"effort": 0.02, "budget": Budget(jobs=1)}
AREAS = {"INV": 2, "NAND2": 3, "NOR2": 3, "XOR2": 6, "AOI21": 4, "OAI22": 5}
FUNCTIONS = ["!A", "!(A&B)", "!(A|B)", "A^B", "!(A&B|C)", "!((A|B)&(C|D))"]


def library(path, extra="", names=AREAS):
    cells = []
    for (name, area), function in zip(AREAS.items(), FUNCTIONS):
        pins = "".join(f"pin({pin}){{direction:input;}}" for pin in sorted(set(re.findall(r"\w", function))))
        cells += [f'cell({name}){{area:{area};{pins}pin(Y){{direction:output;function:"{function}";}}}}'] * (
            name in names
        )
    Path(path).write_text("\n".join(["library(test){", *cells, extra, "}"]))
    return path


def table_of(circuit):
    return tuple(circuit(x) for x in range(1 << circuit.input_count))


def claim(cli, **keys):
    Path("gatewright.toml").write_text("[[claim]]\n" + "".join(f"{k} = {v!r}\n" for k, v in keys.items()))
    return cli("certify").status


def fewest_nands(table):
    """By brute force, for a function of two inputs."""
    states = {frozenset({0b1010, 0b1100})}
    while not any(table in state for state in states):
        states = {state | {15 ^ a & b} for state in states for a in state for b in state}
    return max(map(len, states)) - 2


@pytest.mark.parametrize("table", range(1, 15))
def test_two_inputs_take_as_few_nands_as_brute_force_finds(table):
    sbox = SBox([table >> x & 1 for x in range(4)], 1)
    assert synth(sbox, metric="gates", gates="nand").size.gate_count == fewest_nands(table)


@pytest.mark.parametrize(
    "gates", ["bitslice", "all", "nor", "and,not", "and,or,xor,andn,not", "and,xor,xnor"]
)
def test_only_the_gates_of_the_set_are_used_and_each_is_counted(cli, gates):
    options = "--metric", "gates", "--gates", gates, "--effort", 0.02, "--json"
    report = cli("synth", "prince", *options, "-o", "p.slp").json
    circuit = read_circuit("p.slp")
    assert table_of(circuit) == load_sbox("prince").table
    assert circuit.gate_count == report["gate_count"]
    allowed = {"bitslice": ["and", "or", "xor", "not"], "all": LOGIC_OPS}.get(gates, gates.split(","))
    assert circuit.op_counts.keys() & LOGIC_OPS <= set(allowed)


def test_published_counts():
    assert synth("present", metric="gates", effort=0.3).size.gate_count <= 14
    assert synth("serpent_s0", metric="lut3", effort=0.2).size.gate_count <= 8
    assert synth("des_s4", metric="gates", gates="and,or,xor,andn,not", effort=0.05).size.gate_count <= 33


@pytest.mark.parametrize("metric", ["gates", "lut3", "area"])
def test_depths(tmp_path, metric):
    settings = {"metric": metric, "liberty": library(tmp_path / "a.lib") if metric == "area" else None}
    sizes = [
        size_of(each) for each in synth(random_function(5, 3, 0), tradeoff=True, **settings, **QUICK).tradeoff
    ]
    assert len(sizes) > 1
    assert all(a.depth < b.depth and a.area > b.area for a, b in itertools.pairwise(sizes))
    assert synth("present", max_depth=5, **settings, **QUICK).size.depth <= 5
    with pytest.raises(InputError, match=r"has depth 0; in .* it takes at least"):
        synth("present", max_depth=0, **settings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--metric gates --gates xor,not", "all that they give is affine"),
        ("--metric gates --gates and,or", "all that they give is monotone"),
        ("--metric gates --gates and,xor", "0 when all inputs are 0"),
        ("--metric gates --max-depth 2", "it takes at least 3"),
        ("--metric area --liberty affine.lib", "the cells of affine.lib cannot express"),
        ("--metric area", "needs --liberty"),
        ("--metric lut3 --gates all", "goes with the metric 'gates'"),
        ("--metric gates --parallel 2", "goes with the metric 'and'"),
        ("--max-depth 9", "there is --max-and-depth"),
    ],
)
def test_what_cannot_be_done_is_an_error(cli, flags, message):
    library("affine.lib", names=("INV", "XOR2"))
    run = cli("synth", "present", *flags.split(), "--effort", 0.02)
    assert (run.status, message in run.err) == (2, True), run.err


@pytest.mark.parametrize("metric", ["gates", "lut3", "area"])
@pytest.mark.parametrize("table", [(0, 0), (1, 1, 1, 1), (0, 1, 2, 3), (2, 3, 14, 15), (3, 1, 0, 2)])
def test_constant_copied_and_inverted_outputs(tmp_path, metric, table):
    liberty = library(tmp_path / "a.lib") if metric == "area" else None
    synth(table, tmp_path / "a.blif", metric=metric, liberty=liberty, **QUICK)
    assert table_of(read_circuit(tmp_path / "a.blif", liberty=liberty)) == table


@pytest.mark.parametrize("metric", ["gates", "lut3", "area"])
def test_a_given_circuit_is_never_made_worse(tmp_path, metric):
    settings = {"metric": metric, "liberty": library(tmp_path / "a.lib") if metric == "area" else None}
    good = synth("ascon", tmp_path / "a.v", effort=0.1, **settings)
    assert synth(tmp_path / "a.v", effort=1e-6, **settings).size.area <= good.size.area


def test_the_seed_alone_decides():
    sbox = random_function(5, 3, 0)
    runs = [
        synth(sbox, metric="gates", effort=0.02, seed=seed, jobs=jobs)
        for seed, jobs in ((1, 1), (1, 2), (2, 2))
    ]
    assert runs[0].circuit == runs[1].circuit != runs[2].circuit


def test_an_interrupted_search_keeps_its_best():
    counts = []

    def stop_early(text, _done):
        counts.extend(map(int, re.findall(r"(\d+) gates", text)))
        budget.stop()

    budget = Budget(jobs=1, progress=stop_early)
    result = synth("des_s1", metric="gates", effort=0.1, budget=budget)
    assert result.size.gate_count <= counts[0] < 80
    assert table_of(result.circuit) == load_sbox("des_s1").table


@pytest.mark.parametrize("metric", ["gates", "lut3"])
def test_a_wide_circuit_shrinks_within_its_depth(metric):
    circuit = random_circuit(3, inputs=16, gates=400, outputs=30).pruned()
    gates = "all" if metric == "gates" else None
    result = synth(circuit, metric=metric, gates=gates, max_depth=circuit.depth, effort=0.001)
    assert result.circuit.truth_tables() == circuit.truth_tables()
    assert (result.size.gate_count < 0.8 * circuit.gate_count, result.size.depth <= circuit.depth) == (
        True,
        True,
    )


def every_three_input_gate():
    builder = CellBuilder(3)
    return builder.build([builder.add(Cell(table, 3), builder.inputs) for table in range(256)], name="luts")


@pytest.mark.parametrize("suffix", [".slp", ".blif", ".v"])
def test_three_input_gates_survive(cli, suffix):
    report = cli("synth", "prince", "--metric", "lut3", "--effort", 0.02, "-o", f"a{suffix}", "--json").json
    keys = {"file": f"a{suffix}", "metric": "lut3", "max_gates": report["gate_count"]}
    assert claim(cli, **keys, equals="prince", max_depth=report["depth"]) == 0
    assert claim(cli, **keys | {"max_gates": report["gate_count"] - 1}) == 1
    assert claim(cli, **keys, max_depth=report["depth"] - 1) == 1
    assert claim(cli, **keys | {"metric": "gates"}) == 1
    write(every_three_input_gate(), f"all{suffix}")
    assert read_circuit(f"all{suffix}").truth_tables() == list(range(256))


def test_the_first_operand_of_lut3_is_the_most_significant(tmp_path):
    (tmp_path / "a.slp").write_text("inputs: c b a\noutputs: y\ny = lut3(0xca, a, b, c)\n")
    assert read_circuit(tmp_path / "a.slp").truth_tables() == [0xCA]


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
@pytest.mark.parametrize("avx512", [False, True])
def test_the_c_macro_gives_every_table(tmp_path, avx512):
    if avx512 and "avx512f" not in (info.read_text() if (info := Path("/proc/cpuinfo")).exists() else ""):
        pytest.skip("this processor has no AVX-512")
    write(every_three_input_gate(), tmp_path / "luts.c")
    (tmp_path / "main.c").write_text(f"""
        #include <string.h>
        typedef unsigned word {"__attribute__((vector_size(64)))" * avx512};
        #define GATEWRIGHT_WORD word
        #include "luts.c"
        int main(void) {{
            word in[3], out[256], wanted;
            for (int i = 0; i < 3; i++) memset(in + i, "\\xaa\\xcc\\xf0"[i], sizeof(word));
            luts(out, in);
            for (int t = 0; t < 256; t++)
                if (memcmp(out + t, memset(&wanted, t, sizeof(word)), sizeof(word))) return 1;
            return 0;
        }}""")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", *["-mavx512f"] * avx512]
    subprocess.run(["gcc", *flags, "-save-temps", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0
    assert not avx512 or (tmp_path / "main.s").read_text().count("vpternlog") >= 200


@pytest.mark.parametrize("suffix", [".v", ".blif"])
def test_the_area_is_that_of_the_cells_in_the_file(cli, suffix):
    pins = 'pin(A){direction:input;}pin(B){direction:input;}pin(Y){direction:output;function:"A^B";}'
    library("a.lib", f"cell(BANNED){{area:0.1;dont_use:true;{pins}}}")
    options = "--metric", "area", "--liberty", "a.lib", "--effort", 0.02, "--json"
    area = cli("synth", "present", *options, "-o", f"a{suffix}").json["area"]
    words = Path(f"a{suffix}").read_text().split()
    assert (sum(AREAS.get(word, 0) for word in words), "BANNED" in words) == (area, False)
    keys = {"file": f"a{suffix}", "liberty": "a.lib"}
    assert claim(cli, **keys, max_area=area, equals="present") == 0
    assert claim(cli, **keys, max_area=area - 0.5) == 1


@pytest.mark.parametrize("body", [".blackbox", ".names A Y\n1 1"])
def test_a_cell_that_the_file_declares_or_defines_keeps_its_area(cli, body):
    pins = 'pin(A){direction:input;}pin(Y){direction:output;function:"A";}'
    Path("a.blif").write_text(
        ".model t\n.inputs a\n.outputs y\n.subckt FLIP A=a Y=y\n.end\n"
        f".model FLIP\n.inputs A\n.outputs Y\n{body}\n.end\n"
    )
    keys = {"file": "a.blif", "liberty": library("a.lib", f"cell(FLIP){{area:4;{pins}}}")}
    assert [claim(cli, **keys, max_area=area) for area in (3, 4)] == [1, 0]


def test_a_claim_names_its_gates_and_unmapped_logic_has_no_area(cli):
    builder = Builder(2)
    write(builder.build([builder.xor(0, builder.and_(0, 1))]), "a.v")
    assert claim(cli, file="a.v", max_gates=2, gates="and,xor") == 0
    assert claim(cli, file="a.v", max_gates=2, gates="nand") == 1
    assert claim(cli, file="a.v", max_area=99, liberty=library("a.lib")) == 2
    assert equiv("a.v", SBox([0, 1, 0, 0], 1))
