"""A clock that reaches some registers late is refused just where GHDL's simulator shows a race."""

import random
import shutil
import subprocess
from contextlib import nullcontext

import pytest

from gatewright.formats.circuits.files import read_design
from gatewright.runtime.errors import InputError

pytestmark = pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not installed")

CONTEXT = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"
PARTS = f"""{CONTEXT}entity copy is port (i : std_logic; o : out std_logic); end;
architecture r of copy is begin o <= i; end;
{CONTEXT}entity wrapped is port (i : std_logic; o : out std_logic); end;
architecture r of wrapped is begin u: entity work.copy port map (i, o); end;
{CONTEXT}entity flop is port (c, d : std_logic; q : out std_logic := '0'); end;
architecture r of flop is begin q <= d when rising_edge(c); end;
"""
HOPS = [
    "{1} <= {0};",
    "{1} <= not (not {0});",
    "{1}_u: entity work.copy port map ({0}, {1});",
    "{1}_u: entity work.wrapped port map ({0}, {1});",
    "{1}_v(0) <= {0}; {1}_v(1) <= {1}_v(0); {1} <= {1}_v(1);",
    "{1}_u: entity work.copy port map ({0}, {1}_v(1)); {1} <= {1}_v(1);",
    "process ({0}) variable v : std_logic; begin v := {0}; {1} <= v; end process;",
]
STORES = ["{2} <= {1} when rising_edge({0});", "{2}_u: entity work.flop port map ({0}, {1}, {2});"]
BENCH = f"""{CONTEXT}entity bench is end;
architecture r of bench is signal clk, d, q : std_logic := '0'; begin
  u: entity work.shift port map (clk, d, q);
  process begin
    d <= '1'; wait for 1 us; clk <= '1'; wait for 1 us; report "q=" & std_logic'image(q); wait;
  end process;
end;"""


def shift_register(chains, first=STORES[0], second=STORES[0]):
    """Two registers in a row. The chains lead to the first's clock, the second's clock and its data."""
    names, body, ends = ["middle", "last"], [], []
    for source, chain in zip(("clk", "clk", "middle"), chains):
        for hop in chain:
            names.append(f"s{len(names)}")
            body.append(hop.format(source, names[-1]))
            source = names[-1]
        ends.append(source)
    body += [first.format(ends[0], "d", "middle"), second.format(ends[1], ends[2], "last"), "q <= last;"]
    signals = "".join(
        f"signal {n} : std_logic := '0'; signal {n}_v : unsigned(1 downto 0) := \"00\";" for n in names
    )
    entity = "entity shift is port (clk, d : std_logic; q : out std_logic); end;"
    return "\n".join([PARTS + CONTEXT + entity, f"architecture r of shift is {signals} begin", *body, "end;"])


def compare(text, folder):
    (folder / "shift.vhd").write_text(text)
    (folder / "bench.vhd").write_text(BENCH)
    command = ["ghdl", "-c", "--std=08", "shift.vhd", "bench.vhd", "-r", "bench"]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    races = "q='1'" in printed.stdout + printed.stderr
    if races:
        with pytest.raises(InputError, match=r"shift\.vhd:\d+: the clock passes through this signal"):
            read_design(folder / "shift.vhd", top="shift")
    else:
        assert read_design(folder / "shift.vhd", top="shift").register_count == 2
    return races


@pytest.mark.parametrize("seed", range(12))
def test_random_paths(seed, tmp_path):
    rng = random.Random(seed)
    chains = [rng.choices(HOPS, k=rng.randrange(most)) for most in (2, 4, 2)]
    compare(shift_register(chains, *rng.choices(STORES, k=2)), tmp_path)


AFTER = "{1} <= {0} after 1 ns;"


@pytest.mark.parametrize(
    ("chains", "second", "races"),
    [
        (([], [HOPS[0]], []), STORES[0], True),
        (([HOPS[0]], [HOPS[2]], []), STORES[0], False),
        (([], [HOPS[0]], [AFTER]), STORES[0], False),
        (([], [HOPS[0]] * 2, [AFTER.replace("1 ns", "0 ns")]), STORES[0], True),
        (([], [HOPS[0]] * 2, ["{1} <= {0} after 1 ns when {0} = '0' else {0};"]), STORES[0], True),
        (([], [AFTER], [HOPS[0]] * 3), STORES[0], True),
        (([AFTER], [HOPS[4]], []), STORES[0], False),
        (([], [], []), STORES[1].replace("({0}", "(not (not {0})"), True),
    ],
)
def test_delays_and_port_maps(chains, second, races, tmp_path):
    assert compare(shift_register(chains, second=second), tmp_path) == races


GATE = "process (clk, en) begin\nif clk = '0' then held <= en; end if;\nend process;\nlate <= clk and held;"


@pytest.mark.parametrize("clock", ["late <= clk;", GATE])
def test_a_race_that_no_random_run_reaches(clock, tmp_path):
    text = f"""{CONTEXT}entity e is port (clk, en : std_logic; q : out unsigned(19 downto 0) := x"00000");
        end; architecture r of e is signal early, late, held : std_logic;
          signal n : unsigned(19 downto 0) := x"00000";
        begin early <= clk;\n{clock}
          n <= n + 1 when rising_edge(@);
          q <= n when rising_edge(late) and n = 900000;
        end;"""
    (path := tmp_path / "e.vhd").write_text(text.replace("@", "clk"))
    with pytest.raises(InputError, match="races with the value stored in line"):
        read_design(path)
    path.write_text(text.replace("@", "early"))
    assert read_design(path).register_count == 40


def test_a_procedure_delays_the_signal_that_it_is_given(tmp_path):
    text = shift_register([[], ["delay({0}, {1});"], [HOPS[0]] * 2]).replace(
        "of shift is",
        "of shift is procedure delay(signal i : std_logic; signal o : out std_logic) is "
        "begin o <= i after 1 ns; end;",
    )
    assert compare(text, tmp_path)
    assert not compare(text.replace(" after 1 ns", ""), tmp_path)


LATE = f"""{CONTEXT}entity late is port (c, d : std_logic; q : out std_logic := '0'); end;
architecture r of late is signal inner : std_logic; begin inner <= c; q <= d when rising_edge(inner); end;"""


@pytest.mark.parametrize(
    ("instances", "races"),
    [
        ("flop a(clk, d, m); flop b(clk, m, q);", False),
        ("flop a(clk, d, m); late b(clk, m, q);", True),
        ("flop a(clk, d, m); copy u(clk, c); flop b(c, m, q);", True),
        ("flop a(c, d, m); copy u(clk, c); flop b(c, m, q);", False),
        ("flop a(clk, d, m); copy u(m, c); late b(clk, c, q);", False),
        ("reg r; always @(posedge clk) r <= d; late b(clk, r, q);", True),
        ("late a(clk, d, m); flop b(clk, m, q);", False),
        ("copy u(d, m); late b(clk, m, q);", False),
    ],
)
def test_entities_under_verilog(instances, races, tmp_path):
    (parts := tmp_path / "parts.vhd").write_text(PARTS + LATE)
    (top := tmp_path / "top.v").write_text(
        f"module top(input clk, d, output q); wire m, c; {instances} endmodule"
    )
    with pytest.raises(InputError, match="races with the data") if races else nullcontext():
        assert read_design(top, sources=parts).clock == "clk"


@pytest.mark.parametrize(
    ("second", "glitches"), [("clk", False), ("c1", False), ("c2", True), ("slow", True)]
)
def test_a_latch_must_not_open_before_its_gate_shuts(second, glitches, tmp_path):
    text = f"""{CONTEXT}entity e is port (clk, en, d : std_logic; p, q : out std_logic); end;
        architecture r of e is signal held, late, other, c1, c2, slow : std_logic; begin\n{GATE}
          c1 <= clk; c2 <= c1; slow <= clk after 1 ns; other <= {second} and held;
          p <= d when rising_edge(late); q <= d when rising_edge(other);
        end;"""
    (path := tmp_path / "e.vhd").write_text(text)
    with pytest.raises(InputError, match="can glitch") if glitches else nullcontext():
        assert read_design(path).register_count == 2


@pytest.mark.parametrize(
    ("start", "source", "edge"),
    [
        ("", "not clk", "rising_edge(c)"),
        (":= '0'", "not clk", "rising_edge(c)"),
        ("", "not clk", "c'event and c = '1'"),
        (":= '0'", "clk", "c'event and c = '1'"),
        (":= '1'", "clk", "falling_edge(c)"),
        ("", "clk", "c'event and c = '0'"),
    ],
)
def test_an_edge_at_time_0(start, source, edge, tmp_path):
    text = f"""{CONTEXT}entity e is port (clk : std_logic := '0'; q : buffer std_logic := '0'); end;
        architecture r of e is signal c : std_logic {start}; begin
          c <= {source}; q <= not q when {edge}; assert q = '0' report "toggled";
        end;"""
    (path := tmp_path / "e.vhd").write_text(text)
    run = subprocess.run(["ghdl", "-c", "e.vhd", "-r", "e"], cwd=tmp_path, capture_output=True, text=True)
    toggles = "toggled" in run.stdout + run.stderr
    with pytest.raises(InputError, match="edge at time 0") if toggles else nullcontext():
        assert read_design(path).initial == (0,)
