"""Faults of GHDL's synthesis that a run on random inputs would not reach."""

import shutil
from contextlib import nullcontext
from functools import partial

import pytest
from random_vhdl import LIBRARIES
from saved_files import written

from gatewright import InputError, read_circuit
from gatewright.formats.circuits.files import read_design
from gatewright.runtime.budget import Budget
from gatewright.verify.equivalence.prove import find_one

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not installed"),
]


def defined(path):
    return read_design(path, top="e").defined(partial(find_one, budget=Budget()))


def late_design(declarations, statements):
    text = f"""{LIBRARIES}entity e is port (clk, rst : std_logic; a, b : std_logic_vector(3 downto 0);
          y : out integer); end;
        architecture r of e is signal n : unsigned(19 downto 0) := x"00000";
          function one(x : std_logic) return integer is begin if x = '1' then return 1; end if; return 0; end;
        begin process (clk) variable v : integer; {declarations} begin if rising_edge(clk) then
          n <= n + 1; if n = 900000 then {statements} end if; if rst = '1' then n <= x"00000"; end if;
        end if; end process; end;"""
    return written("e.vhd", text)


DIFFERS = r"e\.vhd:\d+: GHDL's synthesis and a simulator give y"
WALK = """function f(x : std_logic_vector) return integer is begin
    for i in x'range loop if x(i) = '1' then return i; end if; end loop; return 0; end;"""
UNKNOWN = "w := '0'; if a(0) = '1' then w := 'Z'; end if; "
OWN_TYPE = "type t is range 0 to 15; function {}(l, r : t) return t is begin return l; end;"


@pytest.mark.parametrize(
    ("own", "statements", "message"),
    [
        (WALK, "y <= f(a and b);", DIFFERS),
        (WALK, "y <= f(a);", ""),
        ("impure function f return boolean is begin v := 1; return true; end;",
         "if a(0) = '1' and f then v := 3; end if; y <= v;", "assigns to a variable outside it"),
        ("impure function f return boolean is begin v := 1; return true; end;",
         "v := one(a(0)); assert f; y <= v;", "assigns to a variable outside it"),
        ("procedure p(x : integer) is begin v := 1; y <= x; end;", "v := one(a(0)); p(v);", DIFFERS),
        ("procedure p(x : integer) is begin v := 1; y <= x; end;", "v := one(a(0)); p(v + 1);", ""),
        ("variable w : std_logic;", UNKNOWN + "y <= boolean'pos(is_x(w));", "can be x"),
        ("variable w : std_logic;", "if is_x(a) then w := 'X'; else w := a(0); end if; y <= one(w);", ""),
        (OWN_TYPE.format('"+"'), "y <= one(a(0)) + 1;", DIFFERS),
        (OWN_TYPE.format("plus"), "y <= one(a(0)) + integer(plus(1, 2));", ""),
        ("", "y <= to_integer(resize(signed(a), signed(b(1 downto 0))));", DIFFERS),
        ("", "y <= one(a((to_integer(n) + 5) mod 8));", "index is out of bounds"),
    ],
)  # fmt: skip
def test_code_that_only_a_late_cycle_would_show(own, statements, message):
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert defined(late_design(own, statements)).register_count > 20


EDGE = "if rising_edge(clk) then if {} then {} end if; end if;"
RARELY = EDGE.format("a = rare", "y(0) <= '1';")
PART = "u{} : entity work.part generic map ({}) port map ({}, {});"


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (PART.format(1, "falling", "patched(a)", "y"), DIFFERS),
        (PART.format(1, "falling", "x => a", "patched(z) => y"), DIFFERS),
        (PART.format(1, "falling", "a", "s") + PART.format(2, "falling", "s", "y"), ""),
        (PART.format(1, "falling", "a", "s") + PART.format(2, "rising", "s", "y"), DIFFERS),
        ("process (clk) begin {} {} end process;".format(RARELY, EDGE.format("a(0) = '0'", "y(0) <= '0';")),
         DIFFERS),
        (f"process (clk) procedure p is begin {RARELY} end; begin p; end process;", ""),
        ("y <= a when rising_edge(clk);", ""),
        ("""process (clk) begin if rising_edge(clk) and a(0) = '1' then s <= a;
            elsif rising_edge(clk) then y(0) <= '0'; end if; end process;""", DIFFERS),
        ("""b : block type words is array (natural range <>) of integer;
            function first(w : words) return integer is begin return w(w'left); end;
            signal r : first integer; begin r <= 1; y <= a when r = 1 else not a; end block;""",
         "a resolution function"),
    ],
)  # fmt: skip
def test_logic_that_synthesis_would_drop(statements, message):
    word = "std_logic_vector(31 downto 0)"
    text = f"""{LIBRARIES}entity part is generic (k : std_logic_vector);
          port (x : {word}; z : out {word}); end;
        architecture r of part is begin z <= not x when k(0) = '1' else x; end;
        {LIBRARIES}entity e is port (clk : std_logic; a : {word}; y : out {word} := x"00000000"); end;
        architecture r of e is signal s : {word};
          constant rare : {word} := x"12345678" xor x"DEADBEEF";
          constant falling : std_logic_vector(1 downto 0) := "01"; constant rising : std_logic_vector := "01";
          function patched(k : {word}) return std_logic_vector is variable r : {word} := k;
          begin if k = rare then r := x"00000000"; end if; return r; end;
        begin {statements} end;"""
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert len(defined(written("e.vhd", text)).output_names) == 32


@pytest.mark.parametrize(
    ("packages", "expression", "function"),
    [
        (["numeric_std"], "std_logic_vector(n - signed(x))", lambda n, x: n - x),
        (["std_logic_arith"], "n - signed(x)", lambda n, x: n - x),
        (["std_logic_arith"], "n - unsigned(x)", lambda n, x: n - x),
        (["std_logic_arith"], "std_logic_vector(conv_unsigned(n, 40))", lambda n, _: n),
        (["std_logic_arith", "std_logic_signed"], "n - x", lambda n, x: n - x),
        (["std_logic_arith", "std_logic_unsigned"], "n + x", lambda n, x: n + x),
    ],
)
def test_a_negative_integer_before_a_wide_vector(packages, expression, function):
    text = f"""library ieee; use ieee.std_logic_1164.all; {"".join(f"use ieee.{p}.all;" for p in packages)}
        entity e is port (n : integer range -8 to 7; x : std_logic_vector(39 downto 0);
          y : out std_logic_vector(39 downto 0)); end;
        architecture r of e is begin y <= {expression}; end;"""
    circuit = read_circuit(written("e.vhd", text))
    for n, x in (-3, 1), (5, 1 << 39), (-8, 12345):
        assert circuit(n % 16 | x << 4) == function(n, x) % (1 << 40)


def test_an_integer_type_of_its_own_has_no_sign():
    text = """package p is type byte is range 0 to 255; type pair is array (1 downto 0) of byte; end;
        use work.p.all; entity e is port (x : pair; y : out boolean); end;
        architecture r of e is begin y <= x(0) < x(1) / 2; end;"""
    circuit = read_circuit(written("e.vhd", text))
    assert [circuit(low | high << 8) for low, high in ((1, 200), (200, 1), (100, 200))] == [1, 0, 0]


@pytest.mark.parametrize("other", ["0", "a(0 downto 1)"])
def test_an_empty_number_equals_nothing(other):
    text = f"""{LIBRARIES}entity e is port (a : unsigned(1 downto 0); y : out boolean); end;
        architecture r of e is begin y <= a(0) = '1' and a(-1 downto 0) /= {other}; end;"""
    assert [*map(read_circuit(written("e.vhd", text)), range(2))] == [0, 1]


def test_an_x_that_a_full_case_sends_to_its_others_is_seen():
    statements = """w := a(1 downto 0); if b(0) = '1' then w := "XX"; end if;
        case w is when "00" | "01" | "10" | "11" => y <= 0; when others => y <= 1; end case;"""
    assert read_design(late_design("variable w : std_logic_vector(1 downto 0);", statements)).undefined


def test_a_counter_that_can_overflow_is_named_in_the_verdict():
    text = """entity e is port (clk : bit; y : buffer natural range 0 to 9); end; architecture r of e is begin
        process (clk) begin if clk'event and clk = '1' then y <= y + 1; @ end if; end process; end;"""
    design = defined(written("e.vhd", text.replace("@", "")))
    assert design.read_as == "VHDL in which a value that overflows in line 2 of e.vhd keeps its low bits"
    assert [design.logic(state) >> 4 for state in (8, 9, 15)] == [9, 10, 0]
    guarded = text.replace("y <= y + 1; @", "if y = 9 then y <= 0; else y <= y + 1; end if;")
    assert defined(written("e.vhd", guarded)).read_as == ""


CLOCKED = "if rising_edge(clk) then v := d; end if;"


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (f"{CLOCKED} y <= v;", ""),
        (f"{CLOCKED} y <= not v;", ""),
        (f"if rst = '1' then v := '0'; els{CLOCKED} y <= v;", ""),
        (f"{CLOCKED} if rst = '1' then v := '0'; end if; y <= v;", ""),
        (f"y <= v; {CLOCKED}", "how often|a clock edge is used"),
        (f"if rst = '1' then v := '0'; end if; {CLOCKED} y <= v;", "how often|GHDL"),
        (f"if rst = '1' then v := d; els{CLOCKED} y <= v;", "loaded asynchronously"),
        (f"{CLOCKED} if falling_edge(clk) then y <= v; end if;", "more than one clock edge"),
        ("if clk'event then y <= d; end if;", "more than one clock edge"),
    ],
)
def test_a_process_must_settle_between_its_edges(statements, message):
    text = f"""{LIBRARIES}entity e is port (clk, rst, d : std_logic; y : out std_logic); end;
        architecture r of e is begin
        process (all) variable v : std_logic; begin {statements} end process; end;"""
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert defined(written("e.vhd", text)).register_count == 1
