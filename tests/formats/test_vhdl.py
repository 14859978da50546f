"""VHDL is read as GHDL simulates it, or refused."""

import shutil

import pytest
from random_vhdl import LIBRARIES, read_and_simulated

from gatewright import check, equiv
from gatewright.formats.circuits.files import read_circuit, read_design
from gatewright.runtime.errors import InputError, ToolError

needs_ghdl = pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not installed")

INVERTER = """entity g is
  port (p : in bit_vector(1 downto 0); z : out bit_vector(1 downto 0));
end g;
architecture r of g is begin
  z <= not p;
end r;
"""
ENTITY = "entity m is port (x : in unsigned(3 downto 0); y : out unsigned(3 downto 0)); end;\n"
ADDER = """entity Add is generic (Width : positive := 2; Amount : natural := 1; Flip : boolean := false);
  port (A : in unsigned(1 to Width); Sum : out unsigned(Width - 1 downto 0)); end;
architecture r of Add is begin Sum <= not (A + Amount) when Flip else A + Amount; end;
"""
CASE = """process (x) begin y(3 downto 2) <= "00"; case x(1 downto 0) is
    when "00" | "11" => y(1 downto 0) <= "10"; {} when others => null; end case; end process;"""
READ = {
    "two dimensions": (
        """type t is array (0 to 1, 0 to 1) of std_logic; constant c : t := ("01", "11");""",
        "y <= (0 => c(to_integer(x(0 downto 0)), to_integer(x(1 downto 1))), others => '0');",
        lambda x: x % 4 > 0,
    ),
    "null for no value": (
        "",
        CASE.format('when "01" | "10" => y(1 downto 0) <= "01";'),
        lambda x: 2 - (x ^ x >> 1) % 2,
    ),
    "Synopsys": (
        "use ieee.std_logic_unsigned.all;",
        "y <= unsigned(std_logic_vector(x) + 3);",
        lambda x: x + 3,
    ),
    "2008": (
        "",
        "process (all) begin y <= x when x(0) else not x; end process;",
        lambda x: x ^ 15 * (~x & 1),
    ),
    "word of 2008": ("signal force : unsigned(3 downto 0);", "force <= x; y <= force;", lambda x: x),
    "signed resize": ("", "y <= '0' & unsigned(resize(signed(x), 3));", lambda x: x >> 3 << 2 | x & 3),
    "guarded index": ("", 'y <= "000" & x(to_integer(x)) when x < 4 else x"0";', lambda x: x >> x & 1),
    "translate_off": ("", "y <= x\n-- pragma translate_off\n+ 1\n-- pragma translate_on\n;", lambda x: x + 1),
    "large integer": ("", 'y <= x when x < 16 and 17 /= x else x"0";', lambda x: x),
    "Synopsys comparison": (
        "use ieee.std_logic_unsigned.all;",
        'y <= x when std_logic_vector(x) /= 17 and std_logic_vector(x) < 9 else x"0";',
        lambda x: x * (x < 9),
    ),
    "product": ("", "y <= resize(x * 17 srl 1, 4);", lambda x: x // 2),
    "undriven part": (
        'signal t : unsigned(0 to 3) := "1001";',
        "t(1) <= x(0); y <= t;",
        lambda x: 9 | x << 2 & 4,
    ),
    "bounds of a variable": (
        "function f(p : unsigned) return std_logic is variable v : unsigned(0 to 3) := p; "
        "begin return v(0); end;",
        'y <= "000" & f(x);',
        lambda x: x >> 3,
    ),
    "procedure": (
        "procedure copy(signal a : unsigned; signal b : out unsigned) is begin b <= a; end;",
        "process (x) begin copy(x, y); end process;",
        lambda x: x,
    ),
}
REFUSED = {
    "short list": (
        "signal t : unsigned(3 downto 0);",
        "t <= x; process (x) begin y <= t; end process;",
        "leaves out t",
    ),
    "part of a list": ("", "process (x(0)) begin y <= (others => x(1)); end process;", "leaves out x"),
    "index not listed": (
        "signal i : natural;",
        'i <= to_integer(x) mod 4; process (x) begin y <= x"0"; y(i) <= x(0); end process;',
        "leaves out i",
    ),
    "reset not listed": (
        "signal r : std_logic;",
        "r <= x(1); process (x) begin if r = '1' then y <= x\"0\"; elsif rising_edge(x(0)) then "
        "y <= x; end if; end process;",
        "leaves out r",
    ),
    "read in a procedure": (
        "signal t : unsigned(3 downto 0);",
        "t <= x; process (x) procedure p is begin y <= t; end; begin p; end process;",
        "leaves out t",
    ),
    "function that is not pure": (
        "signal t : unsigned(0 to 3); function f(v : unsigned) return unsigned is begin return v + t; end;",
        "t <= x; y <= f(x);",
        "leaves out t",
    ),
    "default argument": (
        "signal t : unsigned(0 to 3); function f(v : unsigned := t) return unsigned is begin return v; end;",
        "t <= x; y <= x + f;",
        "leaves out t",
    ),
    "concurrent call": (
        "procedure p(signal o : out unsigned) is begin o <= x; end;",
        "p(y);",
        "leaves out x",
    ),
    "shared variable": (
        "shared variable v : unsigned(3 downto 0);",
        "process (x) begin v := x; y <= v; end process;",
        "shared variable v",
    ),
    "postponed": ("", "postponed process (x) begin y <= x after 1 ns; end process;", "postponed process"),
    "waveform": ("", 'y <= x, x"0" after 100 ms;', "waveform has several values"),
    "driven Z": ('signal t : unsigned(0 to 3) := x"0";', 't(0 to 1) <= "ZZ"; y <= t;', "can be x"),
    "latch": ("", "process (x) begin if x(0) = '1' then y <= x; end if; end process;", "latch|can be x"),
    "don't-care": ("", "y <= x when x > 0 else (others => '-');", "can be x"),
    "index out of range": ("", "y <= (others => x(to_integer(x)));", "out of bounds"),
    "variable slice": (
        "",
        'y <= "00" & x(to_integer(x(0 downto 0)) + 2 downto to_integer(x(0 downto 0)) + 1);',
        "different values",
    ),
    "black box": (
        "component c is port (a : unsigned(3 downto 0); b : out unsigned(3 downto 0)); end component;",
        "u : c port map (x, y);",
        "component c has no entity",
    ),
    "misspelling": ("", "y <= z;", 'no declaration for "z"'),
}
ONLY_SIMULATION_SHOWS = {
    "weak one": ("", "y <= x when x(0) = 'H' else not x;", "give y.0. different values"),
    "overflow": (
        "signal n : integer range 0 to 15;",
        "n <= to_integer(x) + 1; y <= to_unsigned(n, 4);",
        r"m\.vhd:3: .*overflows",
    ),
    "stale under process (all)": (
        "impure function f(v : std_logic) return std_logic is begin return v xor x(0); end;",
        "process (all) begin y <= (others => f(x(3))); end process;",
        "leaves out x",
    ),
    "negative index": ("", "y <= (others => x(to_integer(x(1 downto 0)) - 1));", r"m\.vhd:3: .*index"),
}
SHAPES = f"""{LIBRARIES} package types is
  type colour is (red, green, blue);
  type grid is array (0 to 1, 1 downto 0) of bit;
  type pair is record tint : colour; flag : boolean; word : unsigned(0 to 1); end record;
end;
{LIBRARIES} use work.types.all;
entity shapes is port (p : pair; g : in grid; n : integer range -2 to 1 := 0; c : colour;
  q : out pair; sum : out integer range -2 to 4; b, d : out bit); end;
architecture r of shapes is begin
  q.tint <= c when p.flag else p.tint; q.word <= p.word + 1; q.flag <= p.flag;
  sum <= n + to_integer(p.word); b <= g(0, 1) and g(1, 1); d <= g(0, 0);
end;"""


def saved(path, text):
    path.write_text(text)
    return path


def architecture(folder, declarations, statements):
    text = f"{LIBRARIES}{ENTITY}architecture r of m is {declarations} begin {statements} end;"
    return saved(folder / "m.vhd", text)


def table(circuit):
    return [circuit(x) for x in range(1 << circuit.input_count)]


def test_a_missing_ghdl_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match="needs GHDL on the path; on Debian, apt install ghdl"):
        read_design(saved(tmp_path / "m.vhd", INVERTER))


@needs_ghdl
def test_bit_vectors(tmp_path):
    design = read_design(saved(tmp_path / "m.vhd", INVERTER))
    assert table(design.circuit()) == [3, 2, 1, 0]


@needs_ghdl
@pytest.mark.parametrize("name", ONLY_SIMULATION_SHOWS)
def test_refused_alone_and_under_verilog(name, tmp_path):
    *code, message = ONLY_SIMULATION_SHOWS[name]
    entity = architecture(tmp_path, *code)
    with pytest.raises(InputError, match=message):
        read_circuit(entity)
    top = saved(tmp_path / "top.v", "module top(input [3:0] x, output [3:0] y); m inner(x, y); endmodule")
    with pytest.raises(InputError, match=message):
        read_circuit(top, sources=entity)


@needs_ghdl
def test_ports_of_every_shape(tmp_path):
    design = read_design(saved(tmp_path / "shapes.vhd", SHAPES))
    assert design.input_names[:5] == ("p.tint[0]", "p.tint[1]", "p.flag", "p.word[1]", "p.word[0]")
    unusual = SHAPES.replace("flag : boolean", "flag : natural range 0 to 1").replace(
        "p.flag e", "p.flag = 1 e"
    )
    assert (
        read_design(saved(tmp_path / "shapes.vhd", unusual)).circuit().truth_tables()
        == design.circuit().truth_tables()
    )


@needs_ghdl
@pytest.mark.parametrize(
    ("element", "width"),
    [("integer range -5 to 2", 4), ("small", 4), ("natural", 31), ("small range 1 to 2", 2)],
)
def test_an_array_of_integers(element, width, tmp_path):
    text = f"""package p is type small is range 0 to 9; type pair is array (0 to 1) of {element}; end;
        use work.p.all; entity e is port (x : pair; y : out pair); end;
        architecture r of e is begin y <= (x(1), x(0)); end;"""
    assert read_circuit(saved(tmp_path / "e.vhd", text))(1 | 2 << width) == 2 | 1 << width


@needs_ghdl
@pytest.mark.parametrize("name", READ)
def test_read(name, tmp_path):
    *code, function = READ[name]
    assert table(read_circuit(architecture(tmp_path, *code))) == [function(x) % 16 for x in range(16)]


@needs_ghdl
@pytest.mark.parametrize("name", REFUSED)
def test_refused_with_the_line(name, tmp_path):
    *code, message = REFUSED[name]
    with pytest.raises(InputError, match=rf"m\.vhd:3: .*(?:{message})"):
        read_circuit(architecture(tmp_path, *code))


@needs_ghdl
def test_generics_and_declared_indices(tmp_path):
    circuit = read_circuit(saved(tmp_path / "add.vhd", LIBRARIES + ADDER), param={"WIDTH": 3, "flip": "true"})
    assert circuit.input_names == ("A[3]", "A[2]", "A[1]")
    assert table(circuit) == [~(x + 1) % 8 for x in range(8)]


@needs_ghdl
def test_sources_in_any_order(tmp_path):
    main = architecture(tmp_path, "", "u : entity work.add generic map (4, work.p.k) port map (x, y);")
    files = {
        "body.vhd": "package body p is constant k : natural := 5; end;",
        "bench.vhd": "entity bench is end; architecture r of bench is begin u : entity work.absent; end;",
        "add.vhd": LIBRARIES + ADDER,
        "p.vhd": "package p is constant k : natural; end;",
    }
    sources = [saved(tmp_path / name, text) for name, text in files.items()]
    assert table(read_circuit(main, sources=sources)) == [(x + 5) % 16 for x in range(16)]


@needs_ghdl
def test_verilog_gives_each_instance_its_generics(tmp_path):
    top = """module top(input [3:0] x, output [3:0] y); wire [3:0] s, t;
        add #(4, 3) first(x, s);
        add #(.flip(1), .width(4)) second(.a(s), .sum(t));
        add low(t[1:0], y[1:0]), high(t[3:2], y[3:2]);
        endmodule"""
    circuit = read_circuit(
        saved(tmp_path / "top.v", top), sources=saved(tmp_path / "add.vhd", LIBRARIES + ADDER)
    )
    assert table(circuit) == [(t + 4 & 12) | (t + 1 & 3) for t in (~(x + 4) % 16 for x in range(16))]


@needs_ghdl
def test_a_clock_gate_becomes_an_enable(tmp_path):
    gated = """entity gated is port (clk, en, d : std_logic; q : out std_logic); end;
        architecture r of gated is signal held, slow : std_logic; signal stored : std_logic := '1'; begin
          process (clk, en) begin
            if clk = '0' then held <= en; end if;
          end process;
          slow <= clk and held;
          stored <= d when rising_edge(slow);
          q <= stored;
        end;"""
    design = read_design(saved(tmp_path / "gated.vhd", LIBRARIES + gated)).defined()
    assert (design.clock, design.logic.input_names, design.initial) == ("clk", ("en", "d", "stored"), (1,))
    assert [value >> 1 for value in table(design.logic)] == [0, 0, 0, 1, 1, 0, 1, 1]


@needs_ghdl
@pytest.mark.parametrize("seed", [1, 5])
def test_against_the_simulator(seed, tmp_path):
    read, simulated = read_and_simulated(seed, tmp_path)
    assert read == simulated


PIPELINE = """entity pipe is port (clk, d : std_logic; q : out std_logic); end;
    architecture r of pipe is signal s : std_logic_vector(0 to 2) := "000"; begin
      s(0) <= d; q <= s(2);
      process (clk) begin if rising_edge(clk) then @ end if; end process;
    end;"""
MASKED = """entity e is port (clk, en, r : std_logic; a : unsigned(1 downto 0); c : out unsigned(1 downto 0));
    end; architecture rtl of e is signal plain : std_logic; begin
      process (clk) variable v : std_logic; begin
        if rising_edge(clk) then if en = '1' then c <= a xor (r & r); @ end if; end if;
      end process;
    end;"""


@needs_ghdl
def test_a_loop_drives_all_of_a_signal(tmp_path):
    sound = PIPELINE.replace("@", "s(1) <= s(0); s(2) <= s(1);")
    assert read_design(saved(tmp_path / "pipe.vhd", LIBRARIES + sound)).register_count == 2
    faulty = PIPELINE.replace("@", "for i in 1 to 2 loop s(i) <= s(i - 1); end loop;")
    with pytest.raises(InputError, match=r"s\[0\] has two drivers"):
        read_design(saved(tmp_path / "pipe.vhd", LIBRARIES + faulty))


@needs_ghdl
@pytest.mark.parametrize("under_verilog", [False, True])
@pytest.mark.parametrize(
    ("unread", "is_secure"), [("", True), ("plain <= a(0) xor a(1);", False), ("v := a(0) xor a(1);", False)]
)
def test_what_nothing_reads_can_leak(unread, is_secure, under_verilog, tmp_path):
    entity = saved(tmp_path / "e.vhd", LIBRARIES + MASKED.replace("@", unread))
    top = "module top(input clk, en, r, input [1:0] a, output [1:0] c); e inner(clk, en, r, a, c); endmodule"
    path, sources = (saved(tmp_path / "top.v", top), [entity]) if under_verilog else (entity, [])
    roles = {"a": "share-major:2", "c": "share-major:2", "r": "random", "en": "public"}
    assert bool(check(path, property="probing", roles=roles, sources=sources, cycles=2)) == is_secure


@needs_ghdl
def test_an_architecture_may_name_its_entity_with_the_library(tmp_path):
    main = saved(tmp_path / "g.vhd", INVERTER.replace("of g", "of work.g"))
    assert table(read_circuit(main)) == [3, 2, 1, 0]
    other = saved(tmp_path / "other.vhd", "architecture b of WORK . g is begin z <= p; end;")
    with pytest.raises(InputError, match="has architectures in"):
        read_design(main, sources=other)


@needs_ghdl
@pytest.mark.parametrize(("literal", "expected"), [('"copy"', [0, 1]), ("copy", [0, 1]), ('"other"', [1, 0])])
def test_a_string_generic(literal, expected, tmp_path):
    text = """entity e is generic (mode : string := "none"); port (a : bit; y : out bit); end;
        architecture r of e is begin
          p: if mode = "copy" generate y <= a; end generate;
          n: if mode /= "copy" generate y <= not a; end generate;
        end;"""
    assert table(read_circuit(saved(tmp_path / "e.vhd", text), param={"mode": literal})) == expected


@needs_ghdl
def test_a_record_does_not_meet_a_struct_by_position(tmp_path):
    text = """package types is type pair is record a, b : bit; end record; end;
        use work.types.all; entity e is port (p : pair; y : out bit); end;
        architecture r of e is begin y <= p.a and not p.b; end;"""
    struct = "module e(input struct packed {logic a, b;} p, output y); assign y = p.b & ~p.a; endmodule"
    operands = saved(tmp_path / "e.vhd", text), saved(tmp_path / "e.sv", struct)
    with pytest.raises(InputError, match="p has fields in one operand"):
        equiv(*operands)
    assert not equiv(*operands, ports={"p.a": "p[1]", "p.b": "p[0]"})
    assert equiv(*operands, ports={"p.a": "p[0]", "p.b": "p[1]"})


@needs_ghdl
def test_a_port_whose_codes_depend_on_the_tool_is_refused(tmp_path):
    text = """package t is type state is (idle, run); attribute enum_encoding : string; @ end;
        use work.t.all; entity e is port (p : state; y : out bit); end;
        architecture r of e is begin y <= '1' when p = run else '0'; end;"""
    assert table(read_circuit(saved(tmp_path / "e.vhd", text.replace("@", "")))) == [0, 1]
    encoded = text.replace("@", 'attribute enum_encoding of state : type is "1 0";')
    with pytest.raises(InputError, match=r"e\.vhd:1: a port has the type state"):
        read_circuit(saved(tmp_path / "e.vhd", encoded))


@needs_ghdl
@pytest.mark.parametrize(
    ("opening", "closing", "added"),
    [
        ("-- synopsys translate_off", "--pragma synthesis_on", 0),
        ("-- -- pragma translate_off", "-- -- pragma translate_on", 1),
        ("-- The translate_off region is gone.", "", 1),
        ("-- vendor translate_off", "-- vendor translate_on", None),
        ("-- pragma translate_off", "", None),
        ("", "-- pragma translate_on", None),
    ],
)
def test_only_a_pair_of_pragmas_hides_code_from_synthesis(opening, closing, added, tmp_path):
    path = architecture(tmp_path, "", f"y <= x\n{opening}\n+ 1\n{closing}\n;")
    if added is None:
        with pytest.raises(InputError, match=r"m\.vhd:\d: .*translate_off"):
            read_circuit(path, define="SYNTHESIS")
    else:
        assert read_circuit(path, define="SYNTHESIS")(0) == added


@needs_ghdl
def test_names_that_the_netlist_would_merge_are_refused(tmp_path):
    text = r"entity e is port (a, \a\ : bit; y : out bit); end; architecture r of e is begin y <= a; end;"
    with pytest.raises(InputError, match="differ only as extended identifiers"):
        read_circuit(saved(tmp_path / "e.vhd", text))
    text = """entity g is port (a : bit; y : out bit); end;
        architecture p of g is begin y <= a; end; architecture q of g is begin y <= not (not a); end;
        entity e is port (a : bit; y, z : out bit); end; architecture r of e is begin
          u: entity work.g(p) port map (a, y); v: entity work.g(q) port map (a, z); end;"""
    with pytest.raises(InputError, match="g is used in two forms"):
        read_circuit(saved(tmp_path / "e.vhd", text))


@needs_ghdl
def test_each_unit_compares_by_its_own_packages(tmp_path):
    text = """library ieee; use ieee.std_logic_1164.all; use ieee.std_logic_@signed.all;
        entity @e is port (x : std_logic_vector(23 downto 0); y : out std_logic); end;
        architecture r of @e is begin y <= '1' when x = -3329 else '0'; end;
    """
    path = saved(tmp_path / "e.vhd", text.replace("@", "un") + text.replace("@", ""))
    assert read_circuit(path, top="e")(-3329 % (1 << 24)) == 1


@needs_ghdl
def test_the_reductions_of_the_synopsys_package(tmp_path):
    bits = " & ".join(f"{name}_reduce(std_logic_vector(x))" for name in ("xor", "and", "nor", "xnor"))
    text = f"{LIBRARIES}use ieee.std_logic_misc.all; {ENTITY}architecture r of m is begin y <= {bits}; end;"
    expected = [(8 if x.bit_count() % 2 else 1) | 4 * (x == 15) | 2 * (x == 0) for x in range(16)]
    assert table(read_circuit(saved(tmp_path / "m.vhd", text))) == expected


@needs_ghdl
def test_a_project_may_name_its_own_library(tmp_path):
    package = saved(tmp_path / "p.vhd", "package p is constant k : natural := 5; end;")
    text = (
        f"{LIBRARIES}library Core, std; use CORE.p.all; {ENTITY}architecture r of m is begin y <= x + k; end;"
    )
    assert read_circuit(saved(tmp_path / "m.vhd", text), sources=package)(1) == 6


@needs_ghdl
def test_the_top_entity_may_be_a_part_of_another_source(tmp_path):
    part = "architecture r of part is begin y <= x + 1; end;"
    uses = "architecture r of {} is begin u : entity work.{} port map (x, y); end;"
    text = LIBRARIES + ENTITY.replace(" m ", " part ") + part + LIBRARIES + ENTITY + uses.format("m", "part")
    chip = saved(tmp_path / "c.vhd", LIBRARIES + ENTITY.replace(" m ", " chip ") + uses.format("chip", "m"))
    assert read_circuit(saved(tmp_path / "m.vhd", text), sources=chip).name == "m"


@needs_ghdl
def test_null_for_one_value_is_a_latch(tmp_path):
    with pytest.raises(InputError, match="makes a latch"):
        read_circuit(architecture(tmp_path, "", CASE.format('when "01" => y(1 downto 0) <= "01";')))


@needs_ghdl
@pytest.mark.parametrize(
    ("statements", "added"),
    [
        ("y <= x -- A note.\f + 1\n;", 1),
        ("y <= x -- A note.\v + 1\n;", 1),
        ("""y <= x + character'pos(character'('"')) + f("--");""", 36),
        ('y <= x + f("\xe9");', 1),
        ('y <= x + f("\xc2\xa0");', 2),
    ],
)
def test_comments_and_strings_are_those_of_the_simulator(statements, added, tmp_path):
    path = architecture(tmp_path, "function f(s : string) return natural is begin return s'length; end;", "@")
    path.write_bytes(path.read_text().replace("@", statements).encode("latin-1"))
    assert read_circuit(path)(0) == added % 16


STEP = f"""{LIBRARIES}entity step is generic (by : natural := 1);
      port (a : unsigned(3 downto 0); s : out unsigned(3 downto 0); carry : std_logic := '0'); end;
    architecture down of step is begin s <= a - by; end;
    architecture up of step is begin s <= a + by + ("" & carry); end;"""
COMPONENT = """component step is generic (by : natural := 2);
    port (a : unsigned(3 downto 0); s : out unsigned(3 downto 0)); end component;"""
INSTANCE = "u : step port map (x, y);"


@needs_ghdl
@pytest.mark.parametrize(
    ("declarations", "statements", "function"),
    [
        (COMPONENT, INSTANCE, lambda x: x + 2),
        (f"{COMPONENT} for all : step use entity work.step(down);", INSTANCE, lambda x: x - 2),
        (
            f"{COMPONENT} for u : step use entity work.step generic map (by => by * 3);",
            INSTANCE,
            lambda x: x + 6,
        ),
        ("", "u : entity work.step port map (x, y, carry => '1');", lambda x: x + 2),
        ("", "u : entity work.step(down) port map (x, y, open);", lambda x: x - 1),
        (
            "",
            'u : entity work.step port map (a(3 downto 2) => x(1 downto 0), a(1 downto 0) => "00", s => y);',
            lambda x: 4 * x + 1,
        ),
        (
            "signal v : std_logic_vector(0 to 3);",
            "u : entity work.step port map (a => x, std_logic_vector(s) => v); y <= unsigned(v);",
            lambda x: x + 1,
        ),
        (
            "constant k : natural := 2;",
            "g : if k = 1 generate y <= x; elsif k = 2 generate y <= not x; "
            "else generate y <= x + 1; end generate;",
            lambda x: ~x,
        ),
        (
            "",
            "b : block signal p : unsigned(0 to 3); begin p <= x; y <= p(1 to 3) & p(0); end block;",
            lambda x: x << 1 | x >> 3,
        ),
    ],
)
def test_instances_and_generate_statements(declarations, statements, function, tmp_path):
    path, step = architecture(tmp_path, declarations, statements), saved(tmp_path / "step.vhd", STEP)
    assert table(read_circuit(path, sources=step)) == [function(x) % 16 for x in range(16)]


@needs_ghdl
def test_a_generic_with_no_value_is_named(tmp_path):
    with pytest.raises(InputError, match="generic width has no value; give it with --param"):
        read_design(saved(tmp_path / "add.vhd", LIBRARIES + ADDER.replace("positive := 2", "positive")))
