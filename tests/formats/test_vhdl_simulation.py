"""The symbolic run of VHDL agrees with GHDL's simulator, whatever GHDL's synthesis makes of the code."""

import random
import shutil
from contextlib import suppress
from itertools import product

import pytest
from vhdl_oracle import Pieces

from gatewright import InputError

pytestmark = pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not installed")

RELATIONS = ["=", "/=", "<", "<=", ">", ">="]
GATES = ["and", "or", "xor", "nand", "nor", "xnor"]
SHIFTS = ["sll", "srl", "rol", "ror"]
SMALL = "(one(b(0)) + 2 * one(b(1)) + 4 * one(b(3)))"
NATURALS = ["0", "3", "17", SMALL, f"{SMALL} * 5"]
INTEGERS = [*NATURALS, "(-9)", f"({SMALL} - 4)"]
BITS = ["a", "b(3 downto 1)", "(a(1 downto 0) & b)"]
ODD = ["std_logic_vector'(b(3 downto 1) & '1')", "std_logic_vector'(b(0) & '1')"]


def calls(forms, *operands):
    return [form.format(*each) for form in forms for each in product(*operands)]


def infix(signs, *operands):
    return calls([f"({{}} {sign} {{}})" for sign in signs], *operands)


def numeric_std():
    expressions = []
    for kind, numbers in ("unsigned", NATURALS), ("signed", INTEGERS):
        vectors, odd = calls([f"{kind}({{}})"], [*BITS, "a(0 downto 1)"]), calls([f"{kind}({{}})"], ODD)
        for pair in (vectors, vectors), (vectors, numbers), (numbers, vectors):
            expressions += infix(["+", "-", "*", *RELATIONS], *pair)
        expressions += infix(["/", "mod", "rem"], vectors, odd) + infix(["/"], numbers, odd)
        expressions += infix(["/", "mod", "rem"], vectors[:3], ["3", "17", f"({SMALL} + 1)"])
        expressions += infix(GATES, vectors[:1], vectors[:1])
        expressions += calls([f"to_integer({{}} {sign} {{}})" for sign in SHIFTS], vectors[:3], INTEGERS)
        names = ["shift_left", "shift_right", "rotate_left", "rotate_right"]
        expressions += calls([f"to_integer({name}({{}}, {{}}))" for name in names], vectors[:3], NATURALS)
        expressions += calls(["resize({}, {})"], vectors, ["0", "1", "3", "9"])
        expressions += calls([f"to_{kind}({{}}, {{}})"], numbers, ["2", "7"])
        expressions += calls(["to_integer({})", "(not {})", "to_01({})", 'std_match({}, "1-0-")'], vectors)
    return expressions + calls(["(-signed({}))", "(abs signed({}))"], BITS)


def synopsys():
    vectors = calls(["unsigned({})", "signed({})"], BITS)
    expressions = [*infix(RELATIONS, vectors, [*vectors, *INTEGERS]), *infix(RELATIONS, INTEGERS, vectors)]
    sums = [*infix("+-*", vectors, vectors), *infix("+-", vectors, INTEGERS), *infix("+-", INTEGERS, vectors)]
    expressions += calls(
        ["std_logic_vector'{}"], [*sums, *infix("+-*", BITS, BITS), *infix("+-", BITS, INTEGERS)]
    )
    expressions += infix(RELATIONS, BITS, [*BITS, *INTEGERS])
    conversions = [f"conv_{name}({{}}, {{}})" for name in ("signed", "unsigned", "std_logic_vector")]
    expressions += calls(conversions, [*vectors, *INTEGERS], ["2", "9"])
    expressions += calls(["shl({}, unsigned({}))", "shr({}, unsigned({}))"], vectors, BITS[:2])
    expressions += calls(["sxt({}, {})", "ext({}, {})"], BITS, ["2", "9"])
    return expressions + calls(["conv_integer({})"], [*vectors, *BITS]) + calls(["xor_reduce({})"], BITS)


def language():
    numbers = [*INTEGERS, "to_integer(signed(a))"]
    expressions = infix(["+", "-", "*", *RELATIONS], numbers, numbers[3:])
    expressions += infix(["/", "mod", "rem"], numbers[3:], ["4", "(-4)", "3", f"(2 * {SMALL} - 7)"])
    expressions += infix([*RELATIONS, "&"], calls(["std_logic_vector'({})"], BITS), BITS)
    expressions += infix([*GATES, *RELATIONS, "?=", "?/=", "?<", "?>="], ["a(0)"], ["b(1)", "'1'"])
    expressions += infix(GATES, ["a", "a(0)"], ["b", "b(0)"]) + infix(["?=", "?/="], ["a"], ["b", '"1-0-"'])
    expressions += infix(GATES, ["(a(0) = '1')"], ["(a = b)"]) + calls(["({} a)"], [*GATES, "not"])
    shifted = [f"to_stdlogicvector(to_bitvector(a) {sign} {{}})" for sign in [*SHIFTS, "sla", "sra"]]
    expressions += calls([*shifted, "(abs {})", "minimum({}, 2)", "maximum({}, 2)"], INTEGERS)
    expressions += calls(["find_leftmost({}, '0')", "find_rightmost({}, '1')"], ["unsigned(a)"])
    return [*expressions, f"2 ** {SMALL}", "is_x(a)", "to_x01(a)", "std_logic'pos(a(0))", "(?? a(0))"]


FAMILIES = {
    "numeric_std": (numeric_std, ["numeric_std"]),
    "Synopsys": (synopsys, ["std_logic_arith", "std_logic_unsigned", "std_logic_misc"]),
    "language": (language, ["numeric_std"]),
}


def unlike(folder, expressions, packages, standard):
    """The expressions on which the two differ."""
    pieces = Pieces(folder, [("", f"y <= shown({each});") for each in expressions], packages, standard)
    results = zip(expressions, pieces.symbolic(), pieces.simulated(), strict=True)
    return [expression for expression, symbolic, simulated in results if symbolic != simulated]


@pytest.mark.parametrize(
    ("family", "standard"),
    [("numeric_std", "93c"), ("numeric_std", "08"), ("Synopsys", "93c"), ("language", "08")],
)
def test_operators_and_standard_functions(family, standard, tmp_path):
    make, packages = FAMILIES[family]
    assert unlike(tmp_path, random.Random(0).sample(make(), 100), packages, standard) == []


WALK = "for i in x'range loop if x(i) = '1' then {} end if; end loop;"
TWO_STEPS = "procedure p(x : integer; z : inout integer) is begin z := 1; z := z + x; end;"
BYTE = "variable w : std_logic_vector(7 downto 0); variable n : natural;"


def function(own, body, argument):
    declarations = f"""subtype rising is std_logic_vector(1 to 4);
        function same(x : std_logic_vector) return std_logic_vector is begin return x; end;
        function f(x : std_logic_vector) return integer is variable k : integer := 0; {own}
        begin {body} return k; end;"""
    return declarations, f"y <= shown(f({argument}));"


def with_variable(own, statements):
    return f"variable v : integer; {own}", f"v := one(a(0)); {statements} y <= shown(v);"


#: GHDL 2.0 synthesises each of these wrongly, or crashes on it.
FAULTS = {
    "index of a result": function("", WALK.format("return i;"), "a and b"),
    "bound of a result": function("", "k := x'low;", "x => (a xor b)"),
    "result passed on": function("", "k := one(x(1));", "same(a or b)"),
    "alias by a name": function("alias z : rising is x;", "k := one(z(1));", "a"),
    "aggregate in a result's range": function(
        "variable z : std_logic_vector(x'range);",
        "z := (1 => '1', others => '0'); k := one(z(z'left));",
        "not a",
    ),
    "constant of a variable": with_variable(
        "procedure p(s : inout integer) is constant c : integer := s; begin s := 1; s := s + c; end;", "p(v);"
    ),
    "result left unset": with_variable(
        "procedure p(o : out natural) is begin if a(1) = '1' then o := 2; end if; end;", "p(v);"
    ),
    "swap": (
        "variable w : std_logic_vector(1 downto 0);",
        "w := a(1 downto 0); (w(0), w(1)) := w; y <= shown(w);",
    ),
    "range of levels": with_variable(
        "", "case a(1) is when '1' to 'Z' => v := 2; when others => null; end case;"
    ),
    "integer first": ("", 'y <= shown(ieee.numeric_std."-"(3, signed(a)));'),
    "large divisor": ("", "y <= shown(signed(a) / 8);"),
    "empty sum": ("", "y <= shown(unsigned(a) + unsigned(b(0 downto 1)));"),
    "weak one": ("", "y <= shown(a(0) = 'H');"),
}
SOUND = {
    "shifted slice": function(
        "", "k := one(x(2));", "std_logic_vector(shift_right(signed(a(3 downto 1)), 1))"
    ),
    "variable passed twice": with_variable(TWO_STEPS, "p(v, v);"),
    "find": ("", "y <= shown(find_leftmost(unsigned(a), '0'));"),
    "moving slice": (BYTE, "n := one(a(0)); y <= shown(to_integer(unsigned(b(n + 2 downto n + 1))));"),
    "walk": function("", WALK.format("k := 2 * k + 1;"), "not a"),
    "early return": function("", WALK.format("return i;"), "a & b"),
    "renumbered": function("alias z : std_logic_vector(1 to 4) is x;", "k := one(z(2));", "a xor b"),
    "next and exit": with_variable(
        "",
        """outer : for i in 0 to 3 loop for j in 0 to 3 loop next outer when b(j) = a(i);
           exit outer when b(i) = '1' and j = 2; next when j = 1; v := v + j + 1; end loop; end loop;""",
    ),
    "inout": with_variable(TWO_STEPS, "p(one(b(0)), v);"),
    "two returns": (
        "function f(c : std_logic; p, q : std_logic_vector) return std_logic_vector is begin "
        "if c = '1' then return p; end if; return p xor q; end;",
        "y <= shown(to_integer(unsigned(f(a(0), a, b))));",
    ),
    "nibbles": (BYTE, "w := a & b; n := one(a(0)); w(4 * n + 3 downto 4 * n) := not b; y <= shown(w);"),
    "aggregates": (
        "variable w : std_logic_vector(7 downto 0); variable u : std_logic_vector(2 to 5);",
        "u := (5 => a(0), 3 | 2 => b(0), 4 => '1'); w := (7 downto 6 => a(1), 0 => b(2), others => '0');"
        "y <= shown(u & w & std_logic_vector'(1 => a(2), 0 => a(3)));",
    ),
    "records": (
        "type pair is record n : natural range 0 to 3; v : unsigned(1 to 2); end record;"
        "type pairs is array (boolean) of pair; variable t : pairs;",
        "t := (others => (v => unsigned(b(1 downto 0)), n => 2)); t(a(0) = '1').v(1 + one(a(1))) := a(2);"
        "y <= shown(t(a(3) = '1').v + t(false).n);",
    ),
    "states": (
        "type state is (s0, s1, s2); type table is array (state, 0 to 1) of state; variable s : state;"
        "constant t : table := (s1 => (s2, s0), s0 => (s1, s1), s2 => (s0, s2));",
        "s := s0; for i in a'range loop s := t(s, one(a(i))); end loop;"
        "case s is when s0 to s1 => y <= shown(state'pos(s)); when s2 => y <= shown(b); end case;",
    ),
    "recursion": (
        "function f(v : std_logic_vector) return std_logic is begin "
        "if v'length = 1 then return v(v'low); end if;"
        "return v(v'high) nand f(v(v'high - 1 downto v'low)); end;",
        "y <= shown(f(a));",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_what_synthesis_gets_wrong_is_refused(name, tmp_path):
    pieces = Pieces(tmp_path, [FAULTS[name]])
    assert pieces.symbolic() == (simulated := pieces.simulated())
    # A later GHDL may get it right.
    with suppress(InputError):
        assert pieces.read() == simulated


def test_sound_code_is_read(tmp_path):
    pieces = Pieces(tmp_path, list(SOUND.values()))
    assert pieces.symbolic() == pieces.simulated() == pieces.read()


@pytest.mark.parametrize(
    "statements",
    [
        "if a(0) = '1' then w := a(1); end if; y <= shown(is_x(w));",
        "w := a(1); if a(0) = '1' then w := 'Z'; end if; case w is when 'Z' => y <= shown(1); "
        "when others => y <= shown(0); end case;",
        "w := a(1); if a(0) = '1' then w := 'H'; end if; y <= shown(w = '1');",
        "w := a(1); if a(0) = '1' then w := 'X'; end if; y <= shown(to_01(unsigned'(w & '1'))(0));",
        "y <= shown(unsigned(a) / unsigned(b));",
        "n := to_integer(unsigned(a)); y <= shown(n);",
        "y <= shown(a(to_integer(unsigned(b))));",
    ],
)
def test_what_a_simulator_leaves_open_is_refused(statements, tmp_path):
    with pytest.raises(InputError, match=r"can be x|different values|GHDL"):
        Pieces(tmp_path, [("variable w : std_logic; variable n : natural range 0 to 14;", statements)]).read()
