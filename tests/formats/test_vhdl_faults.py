"""Faults of GHDL's synthesis that a run on random inputs would not reach."""

import shutil
from contextlib import nullcontext

import pytest
from random_vhdl import LIBRARIES
from saved_files import written

from gatewright import InputError, read_circuit
from gatewright.formats.circuits.files import read_design

pytestmark = [
    pytest.mark.usefixtures("in_empty_folder"),
    pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not installed"),
]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("o := false; if a(0) = '1' then o := true; end if;", ""),
        ("if a(0) = '1' then o := true; elsif a(1) = '1' then o := true; else o := false; end if;", ""),
        ("case a(0) is when '1' | '0' => o := true; when others => o := false; end case;", ""),
        ("o := a / 2 = a;", ""),
        ("o := o or a(0) = '1';", "not copied in"),
        ("if a(0) = '1' then o := true; end if;", "may leave o unset"),
        ("case a(0) is when '1' => o := true; when others => null; end case;", "may leave o unset"),
        ("o := a / 128 = a;", 'cut the integer in this "/"'),
    ],
)
def test_faults_that_only_a_late_cycle_would_show(body, message):
    text = f"""{LIBRARIES}entity e is port (clk : std_logic; x : signed(7 downto 0); y : out boolean); end;
        architecture r of e is signal n : unsigned(19 downto 0) := x"00000";
          procedure p(a : signed(7 downto 0); o : out boolean) is begin {body} end;
        begin process (clk) variable v : boolean; begin if rising_edge(clk) then
          n <= n + 1; if n = 900000 then v := true; p(x, v); y <= v; end if;
        end if; end process; end;"""
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert read_design(written("e.vhd", text)).register_count >= 21


def late_design(declarations, statements, cycle=900000):
    text = f"""{LIBRARIES}entity e is port (clk, rst : std_logic; a, b : std_logic_vector(3 downto 0);
          y : out integer); end;
        architecture r of e is signal n : unsigned(19 downto 0) := x"00000";
          function one(x : std_logic) return integer is begin if x = '1' then return 1; end if; return 0; end;
        begin process (clk) variable v : integer; {declarations} begin if rising_edge(clk) then
          n <= n + 1; if n = {cycle} then {statements} end if; if rst = '1' then n <= x"00000"; end if;
        end if; end process; end;"""
    return written("e.vhd", text)


WALK = "for i in x'range loop if x(i) = '1' then {} end if; end loop;"


@pytest.mark.parametrize(
    ("own", "body", "argument", "is_refused"),
    [
        ("", WALK.format("return i;"), "a and b", True),
        ("", WALK.format("return i;"), "a", False),
        ("", WALK.format("return i;"), "a & b", False),
        ("", WALK.format("k := 2 * k + 1;"), "not a", False),
        ("", "k := x'low;", "x => (a xor b)", True),
        ("", "k := x'length + one(x(x'left));", "a xor b", False),
        ("", "k := one(x(2));", "same(a or b)", True),
        ("", "k := one(x(2));", "same(a)", False),
        ("", "k := one(x(2));", "rising(a)", True),
        ("", "k := one(x(2));", "std_logic_vector(unsigned(a) + 1)", False),
        ("alias z : std_logic_vector(1 to 4) is x;", "k := one(z(2));", "a xor b", False),
        ("", "k := one(x(2));", "std_logic_vector(shift_right(signed(a), 1))", False),
        ("", "k := one(x(2));", "std_logic_vector(shift_right(signed(a(3 downto 1)), 1))", True),
        ("alias z : rising is x;", "k := one(z(2));", "a", True),
        ("subtype s is std_logic_vector(3 downto 0); alias z : s is a;", "k := one(z(2));", "a", False),
        ("variable z : std_logic_vector(x'range);", "z := (1 => '1', others => '0');", "not a", True),
        ("variable z : std_logic_vector(x'range);", "z := (others => '0');", "not a", False),
        (
            "type box is record v : std_logic_vector; end record;"
            "function g(r : box) return integer is begin return one(r.v(1)); end;",
            "k := g((v => x));",
            "not a",
            True,
        ),
        (
            "type rows is array (natural range <>) of std_logic_vector;"
            "subtype s is rows(0 downto 0)(0 to 3);"
            "variable w : rows(0 downto 0)(3 downto 0); alias z : s is w;",
            "w(0) := x; k := one(z(0)(0));",
            "a",
            True,
        ),
        ("alias z is x;", "k := one(z(2));", "a xor b", True),
        ("constant z : std_logic_vector := x;", "k := to_integer(unsigned(z(2 downto 1)));", "not a", True),
        ("variable z : std_logic_vector(x'range);", "z := x; k := one(z(2));", "not a", True),
        ("variable z : std_logic_vector(x'range);", WALK.format("z(i) := '0';"), "not a", False),
    ],
)
def test_the_bounds_of_a_result_must_not_matter(own, body, argument, is_refused):
    declarations = f"""subtype rising is std_logic_vector(1 to 4);
        function same(x : std_logic_vector) return std_logic_vector is begin return x; end;
        function f(x : std_logic_vector) return integer is variable k : integer := 0; {own}
        begin {body} return k; end;"""
    with pytest.raises(InputError, match="depends on the bounds") if is_refused else nullcontext():
        assert read_design(late_design(declarations, f"y <= f({argument});")).register_count > 20


UNKNOWN = "w := '0'; if a(0) = '1' then w := 'Z'; end if; "
OWN_TYPE = "type t is range 0 to 15; function {}(l, r : t) return t is begin return l; end;"
TWO_STEPS = "procedure p(x : integer; z : inout integer) is begin z := 1; z := z + x; end;"


@pytest.mark.parametrize(
    ("own", "statements", "message"),
    [
        ("impure function f return boolean is begin v := 1; return true; end;",
         "if a(0) = '1' and f then v := 3; end if; y <= v;", "uses the variable v"),
        ("function f(x : integer) return integer is variable w : integer; begin w := x; return w; end;",
         "if a(0) = '1' and f(one(b(0))) = 1 then y <= 3; end if;", ""),
        ("procedure p(s : inout integer) is constant c : integer := s; begin s := 1; s := s + c; end;",
         "v := one(a(0)); p(v); y <= v;", "lets c change"),
        ("procedure p(s : inout integer) is variable c : integer := s; begin s := 1; s := s + c; end;",
         "v := one(a(0)); p(v); y <= v;", ""),
        ("procedure p(x : integer) is begin v := 1; y <= x; end;",
         "v := one(a(0)); p(v);", "two names for v"),
        ("procedure p(x : integer) is begin v := 1; y <= x; end;", "v := one(a(0)); p(v + 1);", ""),
        ("procedure p(x : integer := v) is begin v := 1; y <= x; end;",
         "v := one(a(0)); p;", "lets x change"),
        (TWO_STEPS, "v := one(a(0)); p(v, v); y <= v;", "two names for v"),
        ("procedure p(x : integer; z : out integer) is begin z := x + 1; end;",
         "v := one(a(0)); p(v, v); y <= v;", ""),
        ("variable w : std_logic_vector(1 downto 0);",
         "w := a(1 downto 0); (w(0), w(1)) := w; y <= one(w(0));", "one by one"),
        ("", "case a(0) is when '1' to 'Z' => y <= 1; when others => y <= 0; end case;", "loses a range"),
        ("variable w : std_logic;", UNKNOWN + "if is_x(w) then y <= 1; else y <= 0; end if;", "tests for a"),
        ("variable w : std_logic;",
         UNKNOWN + "case w is when 'Z' => y <= 1; when others => y <= 0; end case;", "tests for a"),
        ("variable w : std_logic;", "if is_x(a) then w := 'X'; else w := a(0); end if; y <= one(w);", ""),
        ("variable w : std_logic; variable bad : boolean;",
         UNKNOWN + "bad := is_x(w); if bad then y <= 1; else y <= 0; end if;", "tests for a"),
        ("type t is range 0 to integer(2.0 * 8.0);", "y <= 1;", "declare a subtype of integer"),
        (OWN_TYPE.format('"+"'), "y <= one(a(0)) + 1;", "which . is called"),
        (OWN_TYPE.format("plus"), "y <= one(a(0)) + integer(plus(1, 2));", ""),
        (OWN_TYPE.format("plus") + 'alias "+" is plus[t, t return t];', "y <= one(a(0)) + 1;", "is called"),
        ("", "y <= find_leftmost(unsigned(a), '0');", "gets find_leftmost wrong"),
        ("", "y <= to_integer(resize(signed(a), signed(b(1 downto 0))));", "lose the sign"),
        ("", """y <= to_integer(ieee.numeric_std."-"(3, signed(a)));""", "swaps an integer"),
    ],
)  # fmt: skip
def test_code_that_only_a_late_cycle_would_show(own, statements, message):
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert read_design(late_design(own, statements)).register_count > 20


EDGE = "if rising_edge(clk) then if {} then {} end if; end if;"
RARELY = EDGE.format("a = rare", "y(0) <= '1';")
LOOP = "process (clk) begin for i in y'range loop {} end loop; end process;"
PART = "u{} : entity work.part generic map ({}) port map ({}, {});"


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (PART.format(1, "falling", "patched(a)", "y"), "leaves out patched"),
        (PART.format(1, "falling", "x => a", "patched(z) => y"), "leaves out patched"),
        (PART.format(1, "falling", "a", "s") + PART.format(2, "falling", "s", "y"), ""),
        (PART.format(1, "falling", "a", "s") + PART.format(2, "rising", "s", "y"), "on the bounds of"),
        ("process (clk) begin {} {} end process;".format(RARELY, EDGE.format("a(0) = '0'", "y(0) <= '0';")),
         "more than once"),
        (LOOP.format(RARELY), "more than once"),
        (f"process (clk) procedure p is begin {RARELY} end; begin p; p; end process;", "more than once"),
        (f"process (clk) procedure p is begin {RARELY} end; begin p; end process;", ""),
        ("y <= a when rising_edge(clk);", ""),
        ("""process (clk) begin if rising_edge(clk) and a(0) = '1' then s <= a;
            elsif rising_edge(clk) then y(0) <= '0'; end if; end process;""", "more than once"),
        ("""b : block type words is array (natural range <>) of integer;
            function first(w : words) return integer is begin return w(w'left); end;
            signal r : first integer; begin r <= 1; y <= a; end block;""", "a resolution function"),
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
          constant falling : std_logic_vector(1 downto 0) := "11"; constant rising : std_logic_vector := "11";
          function patched(k : {word}) return std_logic_vector is variable r : {word} := k;
          begin if k = rare then r := x"00000000"; end if; return r; end;
        begin {statements} end;"""
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert len(read_design(written("e.vhd", text), top="e").output_names) == 32


def test_a_counter_runs_on_in_the_simulator():
    with pytest.raises(InputError, match="simulator stops on some input"):
        read_design(late_design("", "y <= one(a(to_integer(n) mod 8));", cycle=1005))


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


@pytest.mark.parametrize("constant", ['x"DEADBEEF"', "123456789"])
def test_the_constants_of_the_source_are_tried(constant):
    text = f"""{LIBRARIES}entity e is port (clk : std_logic; a : unsigned(31 downto 0); y : out bit := '0');
        end; architecture r of e is begin process (clk) begin
          {EDGE.format(f"a = {constant}", "y <= '1';")} {EDGE.format("a = 1", "y <= '0';")}
        end process; end;"""
    with pytest.raises(InputError, match="synthesis and its simulator differ"):
        read_design(written("e.vhd", text))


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
