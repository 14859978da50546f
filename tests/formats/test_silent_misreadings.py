"""Files that would be read as something else than what their own tools make of them."""

import shutil
import subprocess
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import pytest
from saved_files import written

from gatewright import (
    InputError,
    TableOptions,
    check,
    equiv,
    load_matrix,
    load_sbox,
    read_circuit,
)
from gatewright.formats.circuits.files import read_design
from gatewright.formats.vcd import read_cycles
from gatewright.runtime.budget import Budget
from gatewright.runtime.yosys import run_yosys

ROLES = {"a": "0_[1:0]", "c": "0_[1:0]"}
HEADER = "$scope module m $end $var wire 1 c clk $end $var wire 1 s s $end $upscope $end $enddefinitions $end"

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")
@pytest.mark.parametrize("value", [1, 2])
@pytest.mark.parametrize(
    ("port", "signal", "start", "depth"),
    [("0:1", "1:0", "0", 1), ("0:1", "1:0", "0", 0), ("2:1", "3:0", "0", 0), ("1:0", "1:0", "1'bx", 1)],
)
def test_a_trace_leaks_just_if_the_simulator_unmasked_the_secret(port, signal, start, depth, value):
    design = f"""module d(input clk, input [{port}] s, input [1:0] a, output reg [1:0] c);
      always @(posedge clk) c <= {{a[1], a[0] ^ (s[1] & a[1])}}; endmodule"""
    bench = f"""module bench; reg clk = {start}; reg [{signal}] s = {value};
      wire [1:0] c; d dut(clk, s, 2'b10, c);
      initial begin $dumpfile("run.vcd"); $dumpvars({depth}, bench);
        #5 clk = 1; #5 clk = 0; s = 0; $display("c=%b", c); repeat (4) #5 clk = ~clk; end endmodule"""
    sources = written("bench.v", bench), written("d.v", design)
    subprocess.run(["iverilog", "-o", "bench", *sources], check=True, capture_output=True)
    printed = subprocess.run(["vvp", "bench"], check=True, capture_output=True, text=True).stdout
    result = check("d.v", "probing", model="standard", roles={**ROLES, "s": "public"}, trace="run.vcd")
    assert result.verdict == ("refuted" if "c=11" in printed else "proved")


@pytest.mark.parametrize(
    ("start", "seen"), [("x", [1, 0, 0]), ("z", [1, 0, 0]), ("U", [0, 0]), ("1", [0, 0])]
)
def test_the_first_edge_of_a_clock(start, seen):
    path = written("run.vcd", f"{HEADER} #0 {start}c 1s #1 1c #2 0c 0s #3 1c")
    assert [cycle["s"] for cycle in read_cycles(path, "clk", ["s"])] == seen


def test_a_clock_that_becomes_unknown_is_refused():
    with pytest.raises(InputError, match="becomes unknown"):
        read_cycles(written("run.vcd", f"{HEADER} #0 0c 1s #1 xc #2 0c #3 1c"), "clk", ["s"])


BLIF = ".inputs a[0] a[1]\n.outputs c[0] c[1]\n.names a[1] c[1]\n1 1\n.names a[0] a[1] c[0]\n"
BENCH = "INPUT(a[0])\nINPUT(a[1])\nOUTPUT(c[0])\nOUTPUT(c[1])\nc[1] = BUF(a[1])\n"


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [
        ("g.blif", BLIF + "10 1\n11 1\n", "refuted"),
        ("g.blif", BLIF + "00 0\n01 0\n", "refuted"),
        ("g.blif", BLIF + "1- 1\n", "proved"),
        ("g.bench", BENCH + "c[0] = LUT 0xa (a[0], a[1])\n", "refuted"),
    ],
)
def test_a_glitch_carries_every_input_that_a_cover_reads(name, text, verdict):
    assert check(written(name, text), "probing", model="glitch", roles=ROLES).verdict == verdict
    assert read_circuit(name).and_count == 0


def test_bristol_gates_must_be_in_order():
    with pytest.raises(InputError, match=r":5: wire 2 is used but never defined above"):
        read_circuit(written("c.bristol", "2 4\n2 1 1\n1 1\n\n2 1 0 2 3 AND\n2 1 0 1 2 XOR\n"))


@pytest.mark.parametrize("rest", ["% 2 ^ c", "%2+c", "% 2; z = c"])
def test_a_remainder_hides_nothing(rest):
    with pytest.raises(InputError, match="modulo 2"):
        read_circuit(written("c.slp", f"y = (a * b) {rest}\n"))
    assert read_circuit(written("c.slp", "y = (a * b) % 2\nz = a + b % 2 gates\n")).and_count == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [("s.cpp", "const std::set<int> S = {2, 0, 3, 1};"), ("s.swift", "let S: Set<Int> = [2, 0, 3, 1]")],
)
def test_a_set_is_no_table(name, text):
    with pytest.raises(InputError, match="a set does not keep"):
        load_sbox(written(name, text))


PRESENT = list(load_sbox("present").table)
MATRIX = ["1,1,0", "0,1,0", "0,0,1"]


@pytest.mark.parametrize(
    "line",
    [
        "| S({x:X}) | {y:X} |",
        "S(0x{x:X}),0x{y:X}",
        "S1[{x}],{y}",
        "S-box({x}): {y}",
        "input 0x{x:X} = {y:#x}",
        "sbox_{x:02x} = {y:#x}",
        "@{x:x} {y:#x}",
        "$S_{{{x}}}$ & {y} \\\\",
    ],
)
@pytest.mark.parametrize("order", [lambda x: -x, str, lambda x: x ^ 1])
def test_labelled_entries_in_another_order_are_never_read_as_they_stand(line, order):
    def table(inputs):
        return load_sbox(written("t.txt", "\n".join(line.format(x=x, y=PRESENT[x]) for x in inputs)))

    assert list(table(range(16)).table) == PRESENT
    with pytest.raises(InputError, match="rising order"):
        table(sorted(range(16), key=order))


@pytest.mark.parametrize("name", ["$x_{{{}}}$", "x<{}>", "s[0][{}]", "bit {}", "x^{}", "x{}"])
@pytest.mark.parametrize("corner", ["", "output"])
def test_headings_that_fall_are_refused(name, corner):
    def matrix(columns):
        rows = [f"y{number},{row}" for number, row in enumerate(MATRIX)]
        return load_matrix(
            written("m.csv", "\n".join([",".join([corner, *map(name.format, columns)]), *rows]))
        )

    assert matrix([0, 1, 2]).rows == (3, 2, 4)
    with pytest.raises(InputError, match="rising order"):
        matrix([2, 1, 0])


@pytest.mark.parametrize(("heading", "label"), [("input,out0,out1,out2", "in"), (",y0,y1,y2", "x")])
def test_a_matrix_with_a_row_for_each_input_is_refused(heading, label):
    rows = [f"{label}{number},{row}" for number, row in enumerate(MATRIX)]
    with pytest.raises(InputError, match="transpose"):
        load_matrix(written("m.csv", "\n".join([heading, *rows])))


@pytest.mark.parametrize(
    ("heading", "label", "is_plain"),
    [("xx{:02b}", "{:02b}xx", True), ("{:02b}xx", "xx{:02b}", False), ("x{:02b}x", "{0:02b}", False)],
)
def test_patterns_must_put_the_first_digits_in_the_rows(heading, label, is_plain):
    labels = ["0yy0", "0yy1", "1yy0", "1yy1"] if "x" not in label else map(label.format, range(4))
    rows = [",".join([name, *map(hex, PRESENT[4 * row : 4 * row + 4])]) for row, name in enumerate(labels)]
    path = written("t.csv", "\n".join([",".join(["", *map(heading.format, range(4))]), *rows]))
    if is_plain:
        assert list(load_sbox(path).table) == PRESENT
    else:
        with pytest.raises(InputError, match="not in the order of their inputs"):
            load_sbox(path)


def test_outputs_before_inputs_are_refused():
    rows = [f"{y},{PRESENT.index(y)}" for y in range(16)]
    with pytest.raises(InputError, match="put the inputs before"):
        load_sbox(written("t.csv", "\n".join(["sbox_out,sbox_in", *rows])))


@pytest.mark.parametrize(
    "text",
    [
        "S[15:0] = {2, 1, 7, 4, 8, 15, 14, 3, 13, 10, 0, 9, 11, 6, 5, 12}",
        "S[15..0] = {2, 1, 7, 4, 8, 15, 14, 3, 13, 10, 0, 9, 11, 6, 5, 12}",
        "S[15..0] = 2 1 7 4 8 15 14 3 13 10 0 9 11 6 5 12",
        "uint64_t SBOX = 0x21748FE3DA09B65C;",
    ],
)
def test_a_falling_range_or_a_packed_number_leaves_the_order_open(text):
    with pytest.raises(InputError, match="--layout reversed"):
        load_sbox(written("t.txt", text))
    assert list(load_sbox("t.txt", TableOptions(layout="reversed")).table) == PRESENT


def test_field_elements_in_binary_and_in_sage_s_letter():
    plain = load_matrix(written("plain.txt", "poly 0x11b\n2 3\n3 2"))
    assert load_matrix(written("bits.txt", "poly 0x11b\n00000010 00000011\n00000011 00000010")) == plain
    with pytest.raises(InputError, match="ten or the root"):
        load_matrix(written("sage.txt", "poly 0x13\n[a 1]\n[1 a]"))


@pytest.mark.parametrize(
    "line",
    ["y = x0  # 0", "y = (x0 + x1) % 2 == 0", "y = (x0 + x1) // 2", "y = (x0 \N{CIRCLED PLUS} x1) + x0"],
)
def test_equations_with_two_meanings_are_refused(line):
    with pytest.raises(InputError, match=r"could be|would start a comment"):
        read_circuit(written("c.slp", f"inputs: x0 x1\n{line}"))


def test_a_vector_in_a_list_of_ports_starts_at_bit_0():
    assert read_circuit(written("c.slp", "input x[1:0]\ny = x[0] & ~x[1]")).truth_tables() == [0b0010]


TOP = "module top(input a, b, output y); sub inner(a, b, y); endmodule\n"
SUB = "module sub(input a, b, output y); assign y = a {} b; endmodule\n"
CHOICE = "`ifdef USE_AND\n" + SUB.format("&") + "`else\n" + SUB.format("^") + "`endif\n"
AND, XOR = [0b1000], [0b0110]


@pytest.mark.parametrize(("order", "table"), [("top.v sub.v", AND), ("sub.v top.v", XOR)])
def test_a_macro_holds_in_the_files_that_are_listed_after_it(order, table):
    written("top.v", f"`define USE_AND\n{TOP}"), written("sub.v", CHOICE)
    assert read_circuit("top.v", file_list=written("files.f", order)).truth_tables() == table
    written("own.v", TOP + CHOICE), written("macros.v", "`define USE_AND\n")
    listed = written("files.f", order.replace("top.v", "macros.v").replace("sub.v", "own.v"))
    assert read_circuit("own.v", file_list=listed).truth_tables() == table


def test_a_source_in_no_order_may_not_depend_on_the_main_file():
    written("macros.vh", "`define USE_AND\n"), written("top.v", f'`include "macros.vh"\n{TOP}')
    with pytest.raises(InputError, match="in their order"):
        read_circuit("top.v", sources=[written("sub.v", CHOICE)])
    written("sub.v", f'`include "macros.vh"\n{CHOICE}')
    assert read_circuit("top.v", sources=["sub.v"]).truth_tables() == AND


def test_a_module_folder_follows_its_extensions():
    Path("lib").mkdir()
    written("top.v", TOP), written("lib/sub.v", SUB.format("&")), written("lib/sub.sv", SUB.format("^"))
    for suffix, table in (".v", AND), (".sv", XOR):
        listed = written("files.f", f"+libext+{suffix} -y lib")
        assert read_circuit("top.v", file_list=listed).truth_tables() == table
    with pytest.raises(InputError, match="list the one that is meant"):
        read_circuit("top.v", file_list=written("files.f", "-y lib"))


def test_a_memory_file_in_two_places_must_be_the_same():
    Path("rtl").mkdir()
    body = 'reg rom [0:3]; initial $readmemh("rom.hex", rom); assign y = rom[x];'
    written("rtl/top.v", f"module top(input [1:0] x, output y); {body} endmodule")
    written("rom.hex", "0 0 0 1")
    assert read_circuit("rtl/top.v").truth_tables() == AND
    written("rtl/rom.hex", "0 1 1 0")
    with pytest.raises(InputError, match="which differ"):
        read_circuit("rtl/top.v")


@pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not installed")
def test_a_configuration_of_the_top_entity_is_not_ignored():
    entity = "entity top is port (a, b : in bit; y : out bit); end;\n"
    small, other = (f"architecture by_{op} of top is begin y <= a {op} b; end;\n" for op in ("and", "xor"))
    configuration = "configuration chosen of top is for by_and end for; end;\n"
    assert read_circuit(written("top.vhd", entity + small + configuration)).truth_tables() == AND
    with pytest.raises(InputError, match="configuration chosen"):
        read_circuit(written("top.vhd", entity + small + other + configuration))


def test_an_include_with_two_candidates_is_refused():
    Path("rtl").mkdir()
    written("rtl/top.v", f'`include "choice.vh"\n{TOP}{CHOICE}'), written("rtl/choice.vh", "")
    assert read_circuit("rtl/top.v").truth_tables() == XOR
    written("choice.vh", "`define USE_AND\n")
    with pytest.raises(InputError, match="which differ"):
        read_circuit("rtl/top.v")


def test_a_library_file_is_never_read_before_its_place():
    written("top.v", TOP + CHOICE), written("cells.v", "`define USE_AND\n")
    assert read_circuit("top.v", file_list=written("files.f", "top.v -v cells.v")).truth_tables() == XOR
    with pytest.raises(InputError, match="without -v"):
        read_circuit("top.v", file_list=written("files.f", "-v cells.v top.v"))


def test_a_config_and_a_false_macro_are_refused():
    config = "config other; design work.top; instance top.inner use work.sub; endconfig"
    with pytest.raises(InputError, match="this config"):
        read_circuit(written("top.v", TOP + CHOICE + config), top="top")
    with pytest.raises(InputError, match="would still be defined"):
        read_circuit(written("top.v", TOP + CHOICE), define={"USE_AND": False})


@pytest.mark.parametrize("header", ['"choice.h"', "<choice.h>"])
def test_c_takes_the_headers_that_a_compiler_takes(header):
    for folder, sign in ("first", "^"), ("second", "&"):
        Path(folder).mkdir()
        written(f"{folder}/choice.h", f"#define SIGN {sign}\n")
    function = "void f(unsigned out[1], const unsigned in[2]) { out[0] = in[0] SIGN in[1]; }"
    written("first/f.c", f"#include {header}\n{function}")
    Path("second/f.c").symlink_to("../first/f.c")
    assert read_circuit("second/f.c").truth_tables() == AND
    assert read_circuit("first/f.c", include=["second"]).truth_tables() == (XOR if '"' in header else AND)


@pytest.mark.parametrize(("tool", "count"), [("matchi", "matchi_shares"), ("fv", "fv_order")])
def test_a_sharing_has_as_many_shares_as_its_module_states(tool, count):
    role = f'(* {tool}_type="sharing" *)'
    ports = f"{role} input [3:0] a, {role} output [1:0] c"
    written("g.v", f"(* {count}=2 *) module g({ports}); assign c = {{a[2], a[0] ^ a[1]}}; endmodule")
    assert check("g.v", "probing", order=1).verdict == "refuted"


@pytest.mark.parametrize("last", ["t = ![a[0] + r];", "u := a[0] + r; t = ![u];"])
def test_a_register_in_maskverif_shows_its_glitches_beside_its_old_value(last):
    body = f"t = ![a[1]]; c[1] = ![t + r]; {last} c[0] := t;"
    written("g.mv", f"proc f: inputs: a[0:1] outputs: c[0:1] randoms: r; {body} end")
    assert check("g.mv", "probing", model="glitch").verdict == "proved"
    assert check("g.mv", "probing", model="glitch+transition").verdict == "refuted"


PAIRS = list(enumerate(PRESENT))


def rows_of(*rows):
    return "\n".join(",".join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        ", ".join(f"{x} -> {y}" for x, y in PAIRS),
        " ".join(f"{x}:{y}" for x, y in reversed(PAIRS)),
        rows_of(["x", *range(8)], ["S(x)", *PRESENT[:8]], ["x", *range(8, 16)], ["S(x)", *PRESENT[8:]]),
    ],
)
def test_inputs_beside_outputs_are_no_entries(text):
    assert list(load_sbox(written("t.txt", text)).table) == PRESENT


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(f"{x or 1} -> {y}" for x, y in PAIRS),
        rows_of(["x", "S(x)", "T(x)"], *([x, y, y // 2] for x, y in PAIRS)),
        rows_of(["", "S0", "S1"], *([x, y, 15 - y] for x, y in PAIRS)),
        rows_of(["x", "S(x)"] * 2, *([*PAIRS[x], *PAIRS[x + 8]] for x in range(8))),
        rows_of(["", "x", "y"], *([x, x, y] for x, y in PAIRS)),
        rows_of(["index", "value"], *([x + 1, y] for x, y in PAIRS)),
        str([[x + 1, y] for x, y in PAIRS]),
        rows_of(["x", *range(15, -1, -1)], ["f(x)", *(y % 4 for y in PRESENT)]),
        *(
            rows_of(heading, *([label.format(x), *PRESENT[x::4]] for x in range(4)))
            for heading, label in [
                (["", "0_", "1_", "2_", "3_"], "_{}"),
                (["", "00--", "01--", "10--", "11--"], "--{:02b}"),
                (["", "+0", "+4", "+8", "+12"], "{}"),
                (["low\\high", 0, 1, 2, 3], "{}"),
            ]
        ),
        "(0 3)(1 15)(2 14)(4 5)(6 11)(7 12)(8 13)(9 10)",
        "\n".join(f"{x} %{y:04b}" for x, y in PAIRS),
    ],
)
def test_a_table_in_another_arrangement_is_not_read_flat(text):
    with pytest.raises(InputError):
        load_sbox(written("t.txt", text))


@pytest.mark.parametrize(
    "text",
    [
        ",a2,a1,a0\nc0,1,1,1\nc1,0,1,1\nc2,0,0,1",
        "x2 x1 x0\n[[1 1 1]\n [0 1 1]\n [0 0 1]]",
        ",dout0,dout1,dout2\ndin0,1,1,1\ndin1,0,1,1\ndin2,0,0,1",
        ",z0,z1,z2\nx0,1,1,1\nx1,0,1,1\nx2,0,0,1",
        "in\\out,0,1,2\n0,1,1,1\n1,0,1,1\n2,0,0,1",
        '{"0": {"0": 1, "1": 0}, "1": {"0": 1, "1": 1}}',
    ],
)
def test_a_matrix_in_another_arrangement_is_refused(text):
    with pytest.raises(InputError, match=r"rising order|transpose|list of lists"):
        load_matrix(written("m.txt", text))


def test_a_letter_that_the_code_defines_is_not_the_root():
    matrix = "M = [[1, w], [w, 1]]"
    plain = load_matrix(written("m.txt", "1 2\n2 1"), poly=0x13)
    assert load_matrix(written("m.sage", f"w = F.gen()\n{matrix}"), poly=0x13) == plain
    assert load_matrix(written("m.sage", f"F.<w> = GF(2^4, modulus=x^4+x+1)\n{matrix}"), poly=0x13) == plain
    for name, line in [
        ("m.py", "w = 2"),
        *(("m.sage", line) for line in ("w = 3", "w, z = 3, 5", "w += 1", "K.<w> = F.subfield(2)")),
        *(("m.sage", f"F.<w> = GF({field})") for field in ("2^8", "16, modulus=x^4+x^3+1", "q")),
    ]:
        with pytest.raises(InputError, match=r"code is not run|this field differs"):
            load_matrix(written(name, f"{line}\n{matrix}"), poly=0x13, array="M")


@pytest.mark.parametrize("line", ["y = ab + ac + bc", "y = x0.x1 + x2", "c0 = a0b0 + a1b1", "y = a + b + ab"])
def test_a_product_with_no_sign_is_no_input(line):
    with pytest.raises(InputError, match="looks like a product"):
        read_circuit(written("c.slp", line))


def test_a_verdict_says_when_a_high_index_is_the_least_significant():
    written("c.blif", ".inputs x[1] x[0]\n.outputs y\n.names x[1] x[0] y\n10 1\n")
    assert "listing x[1] before x[0]" in equiv("c.blif", "0 1 0 0").summary


PMATRIX = r"\begin{pmatrix} 1 & 1 & 0 \\ 0 & 1 & 0 \\ 0 & 0 & 1 \end{pmatrix}"


@pytest.mark.parametrize("before", ["", "M = ", "$M =\n", "The layer is\n\\[", "The layer:\n"])
def test_a_matrix_that_is_a_whole_formula(before):
    assert load_matrix(written("m.tex", before + PMATRIX)).rows == (3, 2, 4)


@pytest.mark.parametrize(
    ("name", "text", "poly"),
    [
        *(
            ("m.tex", before + PMATRIX, None)
            for before in ("M = I + ", "M = {}^t", "y = x \\cdot\n", PMATRIX)
        ),
        ("m.tex", r"\begin{pmatrix} 2 & 3 & \\ & 2 & 3 \\ 3 & & 2 \end{pmatrix}", 0x13),
        ("m.md", "| y0 | 1 | 1 | |\n| y1 | | 1 | 1 |\n| y2 | 1 | | 1 |", None),
        ("m.txt", "1 1\n  1 1\n1   1", None),
        ("m.csv", "1,1\n,1,1\n1,,1", None),
        ("m.txt", "Circulant matrix with first row\n2 3 1 1", 0x11B),
        ("m.txt", "Entries in hexadecimal\n1 10\n10 1", 0x11B),
        ("m.txt", "2₁₆ 1₁₆\n1₁₆ 2₁₆", 0x11B),
        ("m.txt", "y = x M, with M =\n1 1\n0 1", None),
        ("m.txt", "2 2\n1 3\n3 1", 0x13),
        ("m.m", "M = [1 1 0 0 ...\n0 1 1 0];", None),
        ("m.sage", "M = matrix(GF(2), [1,1,0,\n0,1,1])", None),
    ],
)
def test_a_matrix_whose_surroundings_change_it_is_refused(name, text, poly):
    with pytest.raises(InputError, match=rf"{name}:\d"):
        load_matrix(written(name, text), poly=poly)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", "S-box in hexadecimal\n[10, 21, 13, 30]"),
        ("t.csv", rows_of(["sbox", "x"], *([y, PRESENT.index(y)] for y in range(16)))),
        ("t.txt", "x 1 2 3 4\nS(x) 3 1 4 2"),
        ("t.c", "extern const unsigned char S[8];\nconst unsigned char S[] = {2, 0, 3, 1};"),
    ],
)
def test_a_table_whose_surroundings_change_it_is_refused(name, text):
    with pytest.raises(InputError, match=rf"{name}:\d"):
        load_sbox(written(name, text))


def test_a_weak_function_that_a_source_overrides_is_refused():
    function = "void f(unsigned out[1], const unsigned in[2]) {{ out[0] = in[0] {} in[1]; }}"
    written("weak.c", "__attribute__((weak)) " + function.format("^"))
    assert read_circuit("weak.c").truth_tables() == XOR
    with pytest.raises(InputError, match="a source overrides it"):
        read_circuit("weak.c", sources=[written("port.c", function.format("&"))])


def test_a_parameter_of_an_instance_in_blif_is_refused():
    top = ".model top\n.inputs a\n.outputs y\n.subckt sub a=a y=y\n.cname inner\n.param INV 1\n.end\n"
    with pytest.raises(InputError, match="a parameter may change"):
        read_circuit(written("c.blif", f"{top}.model sub\n.inputs a\n.outputs y\n.names a y\n1 1\n.end\n"))


@pytest.mark.parametrize(
    ("port", "is_plain"), [("c [1:0]", True), ("[0:1] c", True), ("c [2]", False), ("[1:0][1:0] c", False)]
)
def test_an_index_on_a_port_is_the_design_s_own_or_is_refused(port, is_plain):
    written(
        "m.sv",
        f"module m(input logic {port}, input a, b, output y); assign y = c[0] ? a & b : a ^ b; endmodule",
    )
    if is_plain:
        assert equiv("m.sv", "0 0 0 1", tie={"c[0]": 1, "c[1]": 0})
        return
    with pytest.raises(InputError, match="c is an array"):
        equiv("m.sv", "0 0 0 1", tie={"c[0]": 1, "c[1]": 0})
    with pytest.raises(InputError, match="c is an array"):
        check("m.sv", "probing", roles={"c[0]": "0_0", "c[1]": "0_1"})
    assert equiv("m.sv", "0 1 1 0", tie={"c": 0})


@pytest.mark.parametrize("held", ["0", "c[0]"])
def test_the_elements_of_an_array_in_a_trace_are_not_taken_for_its_bits(held):
    signals = "$var wire 1 c clk $end $var wire 1 p m[0] $end $var wire 1 q m[1] $end"
    written("run.vcd", f"$scope module m $end {signals} $upscope $end $enddefinitions $end #0 0c 1p 0q #1 1c")

    def verdict(bounds):
        ports = f"input logic clk, input logic m [{bounds}], input logic [1:0] a, output logic [1:0] c"
        body = f"always_ff @(posedge clk) c <= {{a[1], a[0] ^ a[1] & m[0] ^ m[1] & {held}}};"
        written("d.sv", f"module d({ports}); {body} endmodule")
        return check(
            "d.sv", "probing", model="standard", roles={**ROLES, "m": "public"}, trace="run.vcd"
        ).verdict

    assert verdict("1:0") == "refuted"
    with pytest.raises(InputError, match="is missing"):
        verdict("2")


def test_the_top_module_is_one_of_the_operand_s_own_file():
    written("rtl.v", SUB.format("^")), written("mapped.v", SUB.format("&").replace("sub", "sub_W1"))
    with pytest.raises(InputError, match="no module sub in this file, which has sub_W1"):
        equiv("mapped.v", "rtl.v", top="sub", sources=["rtl.v"])


def test_a_call_in_maskverif_leaks_as_its_text_would():
    head = "inputs: {0}[0:1] outputs: {1}[0:1] randoms: r;"
    refresh = f"proc refresh: {head.format('x', 'y')} y[0] = ![x[0] + r]; y[1] = ![x[1] + r]; end"
    for start, verdict in ("", "proved"), ("c[0] = ![a[1]];", "refuted"):
        written("g.mv", f"{refresh}\nproc f: {head.format('a', 'c')} {start} c = refresh(a); end")
        assert check("g.mv", "probing", model="glitch+transition", top="f").verdict == verdict


def test_inputs_with_subscripts_count_as_numbers_do():
    subscripts = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
    lines = [f"y{bit} = x{str(bit).translate(subscripts)}" for bit in range(11)]
    assert read_circuit(written("c.slp", "\n".join(lines)))(0b100) == 0b100


def test_a_layout_goes_only_to_the_table_that_needs_one():
    written("spec.h", f"const unsigned char S[16] = {{{str(PRESENT)[1:-1]}}};")
    for digits, is_equal in ("21748FE3DA09B65C", True), ("C56B90AD3EF84712", False):
        written("packed.svh", f"localparam [63:0] S = 64'h{digits};")
        assert bool(equiv("packed.svh", "spec.h", layout="reversed")) is is_equal
    with pytest.raises(InputError, match="open which one"):
        equiv("spec.h", written("t.txt", str(PRESENT)), layout="reversed")


def test_a_design_stays_one_beside_a_file_of_arrays():
    written("two.h", "const char sbox[4] = {1, 2, 3, 0}, inv[4] = {3, 0, 1, 2};")
    for sign, is_equal in ("", True), ("~", False):
        body = f"localparam [1:0] sbox [4] = '{{1, 2, 3, 0}}; assign y = {sign}sbox[x];"
        written("rtl.sv", f"module s(input [1:0] x, output [1:0] y); {body} endmodule")
        assert bool(equiv("rtl.sv", "two.h", array="sbox")) is is_equal


def test_a_file_that_is_listed_again_to_restore_a_macro_is_refused():
    (
        written("top.v", TOP + CHOICE),
        written("on.vh", "`define USE_AND\n"),
        written("off.vh", "`undef USE_AND\n"),
    )
    assert read_circuit("top.v", file_list=written("files.f", "on.vh on.vh top.v")).truth_tables() == AND
    with pytest.raises(InputError, match="listed twice"):
        read_circuit("top.v", file_list=written("files.f", "on.vh off.vh on.vh top.v"))


CASE = "case (x) 0: t = 1; 1: t = 2; 2: t = 3; 3: t = 0; endcase"
SWITCH = (
    "int g(int x) { switch (x) { case 0: return 1; case 1: return 2; case 2: return 3; case 3: return 0; } }"
)


@pytest.mark.parametrize(
    ("name", "text", "plain", "changed"),
    [
        (
            "p.sv",
            f"function [1:0] f(input [1:0] x); logic [1:0] t; {CASE} return @; endfunction",
            "t",
            "t ^ 3",
        ),
        (
            "p.sv",
            f"function [1:0] f(input [1:0] x); logic [1:0] t; {CASE} f = @; endfunction",
            "t",
            "{t[0], t[1]}",
        ),
        ("s.h", f"{SWITCH}\n@", "", "int sbox(int x) { return g(x) ^ 3; }"),
        ("s.c", "const @ S[4] = {1, 2, 3, (int8_t)0x80};", "int8_t", "uint16_t"),
    ],
)
def test_code_that_changes_the_entries_afterwards_is_refused(name, text, plain, changed):
    assert load_sbox(written(name, text.replace("@", plain))).table[:3] == (1, 2, 3)
    with pytest.raises(InputError, match=r"code is not run|not a number"):
        load_sbox(written(name, text.replace("@", changed)))


@pytest.mark.parametrize(
    "head", [",high nibble,,,\nlow", "Rows: low nibble; columns: high nibble\n", "S(xy)\ny\\x"]
)
def test_a_grid_that_is_said_to_be_transposed_is_refused(head):
    with pytest.raises(InputError, match="last digits"):
        load_sbox(written("t.csv", f"{head},0,1,2,3\n" + rows_of(*([x, *PRESENT[x::4]] for x in range(4)))))


def test_other_letters_show_an_order_too():
    inverse = [PRESENT.index(y) for y in range(16)]
    for text in rows_of(["S(a)", "a"], *enumerate(inverse)), rows_of(["S[i]", *range(16)], ["i", *inverse]):
        with pytest.raises(InputError, match="inputs before the outputs"):
            load_sbox(written("t.csv", text))
    with pytest.raises(InputError, match="rising order"):
        load_matrix(written("m.txt", "  a b c\nb 1 1 0\na 0 1 0\nc 0 0 1"))


def test_c_refuses_what_a_compiler_or_a_linker_would_change():
    head = "void f(unsigned out[1], const unsigned in[2]"
    written("f.c", f"{head}, _Bool flip) {{ out[0] = flip ? in[0] & in[1] : in[0] ^ in[1]; }}")
    assert read_circuit("f.c", param={"flip": 1}).truth_tables() == AND
    with pytest.raises(InputError, match="does not fit"):
        read_circuit("f.c", param={"flip": 2})
    written("f.c", f"const unsigned K; {head}) {{ out[0] = in[0] ^ in[1] ^ *(volatile unsigned *)&K; }}")
    with pytest.raises(InputError, match="more than one file"):
        read_circuit("f.c", sources=[written("k.c", "const unsigned K = -1;")])


def test_a_trace_whose_slices_overlap_a_port_is_refused():
    signals = "$var wire 1 c clk $end $var wire 2 p m [1:0] $end $var wire 2 q m [3:2] $end"
    written("run.vcd", f"$scope module m $end {signals} $upscope $end $enddefinitions $end #0 0c b1 p #1 1c")
    with pytest.raises(InputError, match="several parts"):
        read_cycles("run.vcd", "clk", ["m[0]"], ["m[0]", "m[1]"], vectors=["m"])


def test_a_field_of_sage_with_no_modulus_is_conway_s():
    written("m.sage", "F.<w> = GF(2^8)\nM = [[1, w], [w, 1]]")
    assert load_matrix("m.sage", poly=0x11D) == load_matrix(written("m.txt", "1 2\n2 1"), poly=0x11D)
    with pytest.raises(InputError, match="this field differs"):
        load_matrix("m.sage", poly=0x11B)


def test_a_library_cell_is_connected_by_name():
    module = "module m(input a, b, output y); NAND2_X1 gate({}); endmodule"
    assert read_circuit(written("m.v", module.format(".A1(a), .A2(b), .ZN(y)"))).truth_tables() == [0b0111]
    with pytest.raises(InputError, match="have no order"):
        read_circuit(written("m.v", module.format("a, b, y")))


def test_a_table_whose_outputs_espresso_has_complemented_is_refused():
    table = ".i 2\n.o 1\n#.phase {}\n11 1\n.e\n"
    assert read_circuit(written("t.pla", table.format(1))).truth_tables() == AND
    with pytest.raises(InputError, match="complemented"):
        read_circuit(written("t.pla", table.format(0)))


@pytest.mark.parametrize("vectors", [["m"], []])
def test_a_wider_signal_of_a_trace_is_not_the_port(vectors):
    signals = "$var wire 1 c clk $end $var wire 4 p m [3:0] $end"
    written(
        "run.vcd", f"$scope module m $end {signals} $upscope $end $enddefinitions $end #0 0c b100 p #1 1c"
    )
    with pytest.raises(InputError, match=r"m\[0\] is missing"):
        read_cycles("run.vcd", "clk", ["m[0]"], ["m[0]", "m[1]"], vectors=vectors)


@pytest.mark.parametrize(("role", "verdict"), [("control", "refuted"), ("refresh", "proved")])
def test_each_escaped_port_has_its_own_role(role, verdict):
    module = f"""module m((* SILVER="0_[1:0]" *) input [1:0] a, (* SILVER="refresh" *) input \\r[0] ,
      (* SILVER="{role}" *) input \\r[1] , (* SILVER="0_[1:0]" *) output [1:0] y);
      wire t = a[0] ^ \\r[1] ; assign y = {{t ^ a[1], \\r[1] }}; endmodule"""
    assert check(written("m.v", module), "probing", model="standard").verdict == verdict


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3)])
def test_bits_that_are_listed_in_neither_direction_go_by_their_indices(order):
    inputs, outputs = (" ".join(f"{name}[{index}]" for index in order) for name in "ay")
    gates = ".names a[0] a[2] y[0]\n01 1\n10 1\n.names y[2]\n.names a[1] y[1]\n1 1\n.names a[3] y[3]\n1 1\n"
    written("g.blif", f".inputs {inputs}\n.outputs {outputs}\n{gates}")
    roles = dict.fromkeys("ay", "share-major:2")
    assert check("g.blif", "probing", model="standard", roles=roles).verdict == "refuted"


def test_a_falling_vector_is_mentioned_wherever_it_stands():
    written("k.blif", ".inputs a b s[1] s[0]\n.outputs y\n.names a b y\n11 1\n")
    assert "listing s[1] before s[0]" in equiv("k.blif", "k.blif").summary


@pytest.mark.parametrize(
    ("name", "declarations"),
    [
        ("s.c", "#define N 8\nextern const unsigned char S[N];\nconst unsigned char S[]"),
        ("s.cpp", "struct A { static const int S[8]; };\nconst int A::S[]"),
        ("s.cpp", "using T = std::array<int, 8>;\nconst T S"),
        ("s.cpp", "typedef std::array<int, 8> T;\nconst T S"),
        ("s.cpp", "using T = int[8];\nconst T S"),
    ],
)
def test_a_length_that_stands_elsewhere_must_match(name, declarations):
    with pytest.raises(InputError, match="declared with 8 entries"):
        load_sbox(written(name, f"{declarations} = {{2, 0, 3, 1}};"))
    assert load_sbox(written(name, f"{declarations.replace('8', '4')} = {{2, 0, 3, 1}};")).table == (
        2,
        0,
        3,
        1,
    )


@pytest.mark.parametrize(
    "between", ['#include "config.h"', "#include <config.h>", '#pragma pop_macro("A")', "#undef \\\n A"]
)
def test_a_macro_that_may_have_changed_chooses_no_table(between):
    tables = "#if A\nconst int S[] = {2, 0, 3, 1};\n#else\nconst int S[] = {1, 0, 3, 2};\n#endif\n"
    assert load_sbox(written("s.c", f"#define A 1\n#include <stdint.h>\n{tables}")).table == (2, 0, 3, 1)
    with pytest.raises(InputError):
        load_sbox(written("s.c", f"#define A 1\n{between}\n{tables}"))


def test_rows_of_several_functions_are_not_one_table():
    with pytest.raises(InputError, match="several outputs"):
        load_sbox(written("s.txt", "x 0 1 2 3\nf(x) 0 1 1 3\ng(x) 1 1 0 2\n"))


@pytest.mark.parametrize("title", ["Columns of M", "# in column-major order", "Left circulant matrix"])
def test_a_title_that_shows_another_order_of_a_matrix_is_not_skipped(title):
    with pytest.raises(InputError, match="shows another order"):
        load_matrix(written("m.txt", f"{title}\n1 1 0\n0 1 0\n0 1 1\n"))


def test_simulation_and_synthesis_must_start_a_register_alike():
    module = """module t(input clk, d, output reg q);
        `ifdef SYNTHESIS initial q = 1; `else initial q = 0; `endif
        always @(posedge clk) q <= q & d; endmodule"""
    with pytest.raises(InputError, match="different initial values"):
        read_design(written("t.v", module))
    assert read_design("t.v", define=["SYNTHESIS"]).initial == (1,)


def c_pair(prototype, first, second):
    return [
        written(name, f"#include <stdint.h>\n{prototype} {{ {body} }}\n")
        for name, body in (("first.c", first), ("second.c", second))
    ]


@pytest.mark.parametrize(
    ("prototype", "first", "second"),
    [
        ("void f(uint32_t a[1], uint32_t b[1])", "a[0] ^= b[0];", "b[0] ^= a[0];"),
        (
            "void f(uint8_t *y, const uint8_t *x, const uint8_t *k, const uint8_t *l)",
            "*y = *x + *k;",
            "*y = *x + *l;",
        ),
        (
            "uint8_t f(const uint8_t *a, const uint8_t *b)",
            "return a[0] + a[1] + b[0];",
            "return a[0] + b[0] + b[1];",
        ),
    ],
)
def test_functions_of_one_prototype_must_use_the_same_parameters(prototype, first, second):
    with pytest.raises(InputError, match="another parameter"):
        equiv(*c_pair(prototype, first, second))
    assert equiv(*c_pair(prototype, first, first))


def test_a_function_is_not_paired_past_its_unused_parameter():
    function, _ = c_pair("uint8_t f(uint8_t x, const uint8_t *k, uint8_t l)", "return x + l;", "")
    module = "module m(input [7:0] x, {}, output [7:0] y); assign y = x + {}; endmodule"
    assert "f from x, l to return" in equiv(function, written("m.v", module.format("l", "l"))).summary
    with pytest.raises(InputError, match="another parameter"):
        equiv(function, written("m.v", module.format("k", "k")))


def test_the_last_byte_of_a_packed_structure_counts():
    prototype = "struct __attribute__((packed)) s { uint16_t w; uint8_t tag; };\nvoid f(struct s *p)"
    assert equiv(*c_pair(prototype, "p->w ^= 5; p->tag = 1;", "p->w ^= 5; p->tag = 2;")).verdict == "refuted"


@pytest.mark.parametrize(
    ("test", "is_built"), [("V == 2", True), ("V == 1", False), ("V != 2", False), ("3 <= V", False)]
)
def test_a_comparison_of_known_numbers_settles_a_conditional(test, is_built):
    tables = "const int S[] = {2, 0, 3, 1};\n#else\nconst int S[] = {1, 0, 3, 2};"
    table = load_sbox(written("s.c", f"#define V 2\n#if {test}\n{tables}\n#endif\n")).table
    assert table == ((2, 0, 3, 1) if is_built else (1, 0, 3, 2))


def test_a_verdict_names_the_open_conditional_around_a_table():
    table = written("s.c", "#if V == 1\nconst int S[] = {2, 0, 3, 1};\n#endif\n")
    assert "under '#if V == 1'" in equiv(table, "2 0 3 1").summary


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("s.c", "typedef struct { unsigned char v[8]; } box;\nconst box S = {{2, 0, 3, 1}};"),
        ("s.cpp", "std::bitset<2> S[4] = {2, 0, 3, 1};\nvoid init() { S[0].flip(0); }"),
        ("s.cpp", "unsigned char S[4] = {2, 0, 3, 1};\nvoid init() { swap<S>(); }"),
        ("s.cpp", "const std::priority_queue<int> S = {2, 0, 3, 1};"),
        ("s.c", "const int S[4] = {\n// old \\ \n2, 0, 3, 1\n};"),
        ("s.py", "S = list({0: 2, 1: 0, 2: 3, 3: 1})"),
        ("s.py", "def SBox(t):\n    return t[::-1]\nS = SBox([2, 0, 3, 1])"),
        ("s.js", "const S = Buffer.from([2, 0, 3, 1]);\nS.slice(0, 2).reverse();"),
        ("s.swift", "let S: Set = [2, 0, 3, 1]"),
        ("s.kt", "val S = bitReversedArrayOf(2, 0, 3, 1)"),
        ("s.kt", "/* /* old */\nval S = intArrayOf(2, 0, 3, 1)\n*/"),
    ],
)
def test_code_that_makes_something_else_of_a_list_is_refused(name, code):
    with pytest.raises(InputError):
        load_sbox(written(name, code))


@pytest.mark.parametrize("stage", ["proc", "synth", "synth -flatten"])
def test_a_json_netlist_keeps_an_initial_value_under_any_name_of_its_wire(stage):
    module = """module shift(input clk, output [3:0] z);
          reg [3:0] s = {}; always @(posedge clk) s <= {{s[2:0], s[3] ^ s[2]}}; assign z = s; endmodule
        module t(input clk, output [3:0] y); wire [3:0] z; shift one(clk, z); assign y = z; endmodule"""
    for seed in 1, 9:
        written(f"{seed}.v", module.format(seed))
        commands = [f"read_verilog {seed}.v", "hierarchy -top t", stage, f"write_json {seed}.json"]
        run_yosys(commands, Path.cwd(), Path("log"), Budget())
    assert equiv("1.json", "9.json").verdict == "refuted"
    assert equiv("9.json", "9.v").start.initialised == 8


@pytest.mark.parametrize("bits", [2, 3, 4])
def test_a_json_netlist_may_have_wide_multiplexers(bits):
    ports = f"input [{(1 << bits) - 1}:0] d, input [{bits - 1}:0] s, output y"
    source = written("m.v", f"module m({ports}); assign y = d[s]; endmodule")
    run_yosys(
        ["read_verilog m.v", "synth -noabc", "muxcover", "write_json m.json"],
        Path.cwd(),
        Path("log"),
        Budget(),
    )
    assert f"$_MUX{1 << bits}_" in Path("m.json").read_text()
    assert equiv("m.json", source)


def test_a_large_structure_that_is_passed_by_value_is_named():
    text = """typedef struct { unsigned a[25]; } state; static unsigned first(state s) { return s.a[0]; }
        unsigned f(unsigned x) { state s = {{x}}; return first(s); }"""
    with pytest.raises(InputError, match="must be passed by a pointer"):
        read_circuit(written("f.c", text), function="f")


def test_a_branch_of_swift_is_not_taken_for_the_last():
    text = (
        "#if false\nlet S = [0, 1]\n#elseif true\nlet S = [2, 0, 3, 1]\n#else\nlet S = [1, 3, 0, 2]\n#endif"
    )
    with pytest.raises(InputError, match="S is set or changed"):
        load_sbox(written("s.swift", text))


def test_the_verdict_quotes_the_title_of_equations():
    plain = written("p.slp", "y = a ^ b")
    assert "below the title 'Half adder'" in equiv(written("t.slp", "Half adder\ny = a ^ b"), plain).summary
    with pytest.raises(InputError, match="is not an equation"):
        equiv(written("t.slp", "always @(posedge clk)\ny = a ^ b;"), plain)


def test_an_initial_value_that_only_synthesis_sees_is_refused():
    module = (
        "module t(input clk, output y); (* init = 1'b1 *) reg q; assign y = q; always @(posedge clk) q <= q;"
    )
    with pytest.raises(InputError, match="different initial values"):
        read_design(written("t.v", f"{module} endmodule"))


def test_numbered_ports_are_not_parted_from_their_namesakes():
    module = "module m(input {0}, {1}, {2}, output y); assign y = {2} & {0} & ~{1}; endmodule"
    first = written("first.v", module.format("s0", "s1", "en"))
    with pytest.raises(InputError, match="would meet s0"):
        equiv(first, written("swapped.v", module.format("s1", "s0", "enable")))
    assert equiv(first, written("shifted.v", module.format("s1", "s2", "enable")))


@pytest.mark.parametrize(
    ("name", "text"),
    [("t.pla", ".i 2\n.o 1\n.ob f\n10 1\n.e\n"), ("t.aag", "aag 3 2 0 1 1\n2\n4\n6\n6 2 5\no0 f\n")],
)
def test_inputs_with_no_names_match_by_position_though_the_outputs_have_names(name, text):
    module = written("m.v", "module m(input [0:1] x, output f); assign f = x[1] & ~x[0]; endmodule")
    assert equiv(written(name, text), module)


@pytest.mark.parametrize("factor", ["x2", "y1"])
def test_a_factor_with_no_operator_is_not_a_label(factor):
    with pytest.raises(InputError, match="is an operator missing"):
        read_circuit(written("t.slp", f"inputs: x0 x1 x2\noutputs: x0\nx0 = x0 + x1 {factor}\n"))


@pytest.mark.parametrize(
    ("name", "declaration"),
    [
        ("s.c", "const struct { unsigned char forward, inverse; } S[4]"),
        ("s.c", "typedef struct { unsigned char v : 1; } T;\nconst T S[4]"),
        ("s.c", "const unsigned _BitInt(1) S[4]"),
        ("s.cpp", "const std::pair<int, int> S[]"),
    ],
)
def test_entries_of_a_type_that_is_no_plain_integer_are_refused(name, declaration):
    with pytest.raises(InputError, match=r"may be a structure|does not fit"):
        load_sbox(written(name, f"{declaration} = {{2, 0, 3, 1}};"))


def test_a_delay_at_the_head_of_a_block_delays_a_clock():
    module = """module m(input clk, d, output reg y); reg q, late; always @(clk) #1 late = clk;
        always @(posedge clk) q <= d; always @(posedge late) y <= q; endmodule"""
    with pytest.raises(InputError, match="races with the data"):
        read_design(written("m.v", module))


@pytest.mark.parametrize(("at_latch", "at_gate"), list(product(["clk", "slow"], repeat=2)))
def test_a_clock_gate_must_get_one_clock_at_its_latch_and_its_and(at_latch, at_gate):
    module = f"""module m(input clk, en, output reg y = 0); wire slow; assign #2 slow = clk;
        reg held; always @* if (!{at_latch}) held = en; wire gated; assign #1 gated = {at_gate} & held;
        always @(posedge gated) y <= ~y; endmodule"""
    with nullcontext() if at_latch == at_gate else pytest.raises(InputError, match="races with the data"):
        assert read_design(written("m.v", module)).clock == "clk"


def test_a_verdict_says_that_path_delays_are_left_out():
    module = """module m(input clk, d, output reg y); wire late; slow one(clk, late);
        always @(posedge late) y <= d; endmodule
        module slow(input a, output z); assign z = a; specify (a => z) = 1; endspecify endmodule"""
    assert "specify" in equiv(written("m.v", module), "m.v").summary


def test_a_method_that_only_simulation_runs_may_change_a_table():
    module = """module m(input [1:0] x, output [1:0] y); logic [1:0] S [4] = '{0, 1, 2, 3};
        `ifndef SYNTHESIS initial S.reverse(); `endif assign y = S[x]; endmodule"""
    assert read_circuit(written("m.sv", module), define=["SYNTHESIS"]).truth_tables() == [0b1010, 0b1100]
    with pytest.raises(InputError):
        read_circuit("m.sv")


EIGHT = "7, 6, 0, 4, 2, 5, 1, 3"
CASES = "".join(f"{x}: S = {y};\n" for x, y in enumerate(EIGHT.split(", ")))
RETURNS = "".join(f"case {x}: return {255 - x};\n" for x in range(256))


@pytest.mark.parametrize(
    ("name", "template", "sound", "faulty"),
    [
        ("s.svh", f"`define R 7:0\nlocalparam logic [2:0] S [@] = '{{{EIGHT}}};", "8", "`R"),
        ("s.svh", f"localparam N = @;\nlocalparam logic [2:0] S [0:N] = '{{{EIGHT}}};", "7", "-7"),
        ("s.svh", f"package a; typedef int t [8]; endpackage\nlocalparam @::t S = '{{{EIGHT}}};", "a", "b"),
        ("s.svh", f"localparam logic [$clog2(@)-1:0] S [8] = '{{{EIGHT}}};", "8", "4"),
        ("s.svh", f"localparam logic [@:0] A = 0, S [8] = '{{{EIGHT}}};", "2", "1"),
        ("s.h", f"const @ A = 0, S[8] = {{{EIGHT}}};", "int", "bool"),
        ("s.h", "const unsigned short S[4] = {(@)0x80, 1, 2, 3};", "unsigned char", "char"),
        ("s.vh", f"function [2:0] S(input @ [2:0] x);\ncase (x)\n{CASES}endcase\nendfunction", "", "signed"),
        ("s.h", f"uint8_t S(@ x) {{ switch (x) {{\n{RETURNS}}} }}", "uint8_t", "int8_t"),
        ("s.h", f"#define F@ 1\n#if F\nint S[] = {{{EIGHT}}};\n#else\n#endif", "", "()"),
        (
            "s.svh",
            f"`define A\n@\n`ifdef A\nlocalparam int S [8] = '{{{EIGHT}}};\n`else\n`endif",
            "",
            "`ifndef KEEP `undef A `endif",
        ),
        ("s.py", f'S = [{EIGHT}]\nprint(f"{{S@}}")', "[0]", ".reverse()"),
        ("s.cpp", f"int S[8] = {{{EIGHT}}};\nvoid init() {{ std::@(S, S + 8, 1); }}", "count", "unique"),
        ("s.py", f"from numpy import @\nS = array([{EIGHT}])", "array", "flip as array"),
        ("s.m", f"S = [{EIGHT}]; @\ny = 1;\n%}}", "%", "%{"),
    ],
)
def test_a_small_change_that_alters_a_table_is_noticed(name, template, sound, faulty):
    assert len(load_sbox(written(name, template.replace("@", sound)))) >= 4
    with pytest.raises(InputError):
        load_sbox(written(name, template.replace("@", faulty)))


@pytest.mark.parametrize(("selector", "status"), [("a[0]", 0), ("a[0] ^ a[1]", 1)])
def test_the_selector_of_equal_arms_can_leak(cli, selector, status):
    text = f"""module e(input clk, r, input [1:0] a, output reg [1:0] c);
        wire m = ({selector}) ? r : r;
        always @(posedge clk) c <= a ^ {{m, m}};
        endmodule"""
    roles = ["--role=a=share-major:2", "--role=c=share-major:2", "--role=r=random"]
    assert cli("check", written("e.v", text), "--property", "probing", *roles).status == status


@pytest.mark.parametrize(
    ("name", "template", "sound", "faulty"),
    [
        ("s.js", "const S = Buffer.from(@);", "[130, 0, 3, 1]", r"'\x82\x00\x03\x01'"),
        ("s.py", r"S = array.array('@', b'\x02\x00\x03\x00\x01\x00\x00\x00')", "B", "H"),
        ("s.py", "S = array.array('@', bytes([2, 0, 3, 0, 1, 0, 0, 0]))", "B", "H"),
        ("s.py", "S = bytes(np.array([2, 0, 3, 1]@))", ", dtype=np.uint8", ""),
        ("s.js", "const S = new Uint@Array(new Int8Array([-2, 0, 3, 1]));", "8", "16"),
        ("s.py", "from util import inverse\nS = [2, 0, 3, 1]\n@(S)", "len", "inverse"),
        ("s.c", "int S[4] = {2, 0, 3, 1};\nvoid f(void) { @(S); }", "printf", "rank"),
        ("s.m", "S = [@];", "3, 2, 1, 0", "0:3, 1:2, 2:1, 3:0"),
    ],
)
def test_a_call_or_a_range_that_alters_the_entries_is_noticed(name, template, sound, faulty):
    assert len(load_sbox(written(name, template.replace("@", sound)))) >= 4
    with pytest.raises(InputError):
        load_sbox(written(name, template.replace("@", faulty)))


def test_ports_in_another_letter_case_are_not_crossed(cli):
    text = "module m(input [0:1] {}, {}, output [1:0] y); assign y = {} & ~{}; endmodule"
    lower = written("lower.v", text.replace("[0:1]", "[1:0]").format(*"abab"))
    assert cli("equiv", written("same.v", text.format(*"ABAB")), lower).status == 0
    run = cli("equiv", written("crossed.v", text.format(*"BABA")), lower)
    assert (run.status, "--port" in run.err) == (2, True)


@pytest.mark.parametrize("gap", ["/* a\n b */", "\\\n"])
def test_a_condition_goes_on_in_the_next_line(gap):
    text = "#if 1 @\nconst int S[] = {2, 0, 3, 1};\n#else\nconst int S[] = {1, 0, 3, 2};\n#endif\n"
    assert load_sbox(written("s.inc", text.replace("@", gap))).table == (2, 0, 3, 1)
    with pytest.raises(InputError, match="set or changed"):
        load_sbox(written("s.inc", text.replace("@", f"{gap} && 0")))


@pytest.mark.parametrize(
    "override", ['int g(int) __attribute__((alias("h")));', '__asm__(".global g\\n.set g, h");']
)
def test_a_weak_function_that_an_alias_overrides_is_refused(override):
    main = written("w.c", "__attribute__((weak)) int g(int a) { return a; } int f(int a) { return g(a); }")
    source = "int h(int a) { return ~a; }\n"
    assert read_circuit(main, function="f", sources=written("s.c", source)).input_count
    with pytest.raises(InputError, match="g is weak, and an alias may override it"):
        read_circuit(main, function="f", sources=written("s.c", source + override))


@pytest.mark.parametrize("title", ["MDS with irreducible polynomial @", "# poly = @"])
def test_a_title_that_names_another_field_is_not_skipped(title):
    for own in "0x11b", "0x1B":
        assert (
            load_matrix(written("m.txt", title.replace("@", own) + "\n2 3\n3 2\n"), poly=0x11B).inputs == 16
        )
    with pytest.raises(InputError, match="names the polynomial 0x11d"):
        load_matrix(written("m.txt", title.replace("@", "0x11d") + "\n2 3\n3 2\n"), poly=0x11B)


ROWS = "1 1 0\n0 1 1\n1 0 1\n"


def test_the_name_of_a_shape_may_be_the_title_of_a_whole_matrix():
    assert (
        load_matrix(written("m.txt", f"Circulant\n{ROWS}")).rows == load_matrix(written("n.txt", ROWS)).rows
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.txt", "Circulant\n1 1 0\n0 1 0\n1 0 1"),
        ("m.txt", f"M = I +\n{ROWS}"),
        ("m.txt", f"M = P\n{ROWS}"),
        ("m.txt", "Inverse of\ncirc(1, 1, 0, 1)"),
        ("m.txt", "Inverse of\n[[1, 1], [0, 1]]"),
        ("m.txt", f"out = in * M\n{ROWS}"),
        ("m.txt", f"O O 1\n{ROWS}"),
        ("m.txt", f"%%MatrixMarket matrix coordinate\n{ROWS}"),
        ("m.csv", "x\\y,a,b\nu,1,1\nv,0,1"),
        ("m.tex", f"The layer is $I \\oplus$\n{PMATRIX}"),
        ("m.tex", f"\\[ M = 2\n{PMATRIX} \\]"),
        ("m.tex", f"\\[ M =\nP\n{PMATRIX} \\]"),
    ],
)
def test_a_title_that_changes_a_matrix_is_not_skipped(name, text):
    with pytest.raises(InputError):
        load_matrix(written(name, text))


@pytest.mark.parametrize("comment", ["# GF(2^8)/0x11d", "# over GF(2^4)"])
def test_a_comment_that_names_another_field(comment):
    with pytest.raises(InputError, match="this names"):
        load_matrix(written("m.txt", f"{comment}\n2 3\n3 2\n"), poly=0x11B)


def test_headings_of_several_words_show_their_order():
    with pytest.raises(InputError, match="put the inputs before the outputs"):
        load_sbox(written("s.csv", "Output (hex),Input (hex)\n0,2\n1,0\n2,3\n3,1\n"))


def test_disabled_text_is_not_read_as_live():
    hidden = PMATRIX.replace("0 & 1 & 0 \\\\", "\n\\begin{comment}\n0 & 1 & 0 \\\\\n\\end{comment}\n")
    assert load_matrix(written("m.tex", hidden)).outputs == 2
    with pytest.raises(InputError, match="conditional of the preprocessor"):
        read_circuit(written("p.slp", "x1 ^= x0;\n#if 0\nx0 ^= x1;\n#endif\n"))


def test_a_second_header_on_a_line_counts_in_any_letter_case():
    with pytest.raises(InputError, match="#car needs a line of its own"):
        check(written("g.sage", "#SHARES 2 #car 3\n#IN a\n#OUT c\nc0 = a0\nc1 = a1\n"), property="ni")


@pytest.mark.parametrize(("conflict", "stored"), [("L", 0), ("H", 1)])
def test_a_cell_stores_what_it_shows_when_it_is_both_set_and_cleared(conflict, stored):
    pins = "".join(f"pin({name}) {{ direction: input; }}" for name in ("CK", "D", "R", "S"))
    library = f"""library(l) {{ cell(SR) {{ {pins} pin(Q) {{ direction: output; function: "IQ"; }}
        ff(IQ, IQN) {{ clocked_on: "CK"; next_state: "D"; clear: "R"; preset: "S";
        clear_preset_var1: {conflict}; }} }} }}"""
    head = "module t(input clk, d, r, output logic q);"
    netlist = written("n.sv", f"{head} SR u(.CK(clk), .D(d), .R(r), .S(r), .Q(q)); endmodule")
    plain = f"{head} always @(posedge clk, posedge r) if (r) q <= {stored}; else q <= d; endmodule"
    assert equiv(netlist, written("p.sv", plain), liberty=written("c.lib", library), reset="r")


@pytest.mark.parametrize(
    "line",
    [
        "for r in range(2):",
        "repeat 2 times",
        "repeat(3)",
        "Apply twice:",
        "For i from 1 to 3:",
        "Run 3 times what follows:",
        "if inverse:",
        "%{\n%}",
    ],
)
def test_a_line_that_governs_equations_is_no_title(line):
    assert read_circuit(written("p.slp", "A small program\nx0 ^= x1\nx1 ^= x0\n")).input_count == 2
    with pytest.raises(InputError, match=r"p\.slp:\d"):
        read_circuit(written("p.slp", f"{line}\nx0 ^= x1\nx1 ^= x0\n"))


@pytest.mark.parametrize("rest", [" % 4", " // 2", "\nS[0] %= 2", "\n%{\n%}", "\n# endif"])
def test_an_operator_is_no_comment(rest):
    table = "S = np.array([6, 4, 7, 5])"
    assert load_sbox(written("s.txt", f"{table} % 4 entries")).table == (6, 4, 7, 5)
    with pytest.raises(InputError):
        load_sbox(written("s.txt", table + rest))


@pytest.mark.parametrize(
    "title",
    [
        "y = x^T M",
        "y = M x + x",
        "y = Mx + x",
        "L(x) = xM",
        "L(x) = Mx + x",
        r"x \mapsto M^{-1} x",
        "y = M x xor x",
        "b = M^{-1} a",
        "y = (M + I) x",
        "y = M^T x",
        "y = M^{-1} x",
        "y = M x + 0x63",
        r"y = x \cdot M",
        "rows: inputs",
    ],
)
def test_a_title_must_show_the_plain_product(title):
    for plain in "y = M x", r"The layer y = A \cdot x of the cipher", "y = L(x)":
        assert load_matrix(written("m.md", f"{plain}\n{ROWS}")).inputs == 3
    with pytest.raises(InputError, match=r"another (?:map|order)|row for each input"):
        load_matrix(written("m.md", f"{title}\n{ROWS}"))


@pytest.mark.parametrize("text", ["to,from\n0,2\n1,0\n2,3\n3,1\n", "x,0,1,2,3\n~S(x),2,0,3,1\n"])
def test_further_labels_that_show_another_table(text):
    with pytest.raises(InputError, match=r"before the outputs|complements"):
        load_sbox(written("s.csv", text))


@pytest.mark.parametrize(
    "title",
    [
        *(
            "# y = Mx (mod 2)",
            "# y = A x (AES MixColumns)",
            "y = M x. Taken from a paper",
            "The map `y = M x`",
        ),
        *(r"The map \(y = \mathsf{M}x\)", "Needs w = 8 XORs", "y = Ax + b", "*The map y = L(x)*"),
        *("The layer consists of:", "y = Mx (mod 2)", "**Table 1: y = M(x)**"),
        *("L(x) = MC(SR(x))", "Modulo m(x) = 0x11B", "# c(x) = {0B}x^3 + {0D}x^2"),
    ],
)
def test_an_ordinary_title_is_skipped(title):
    assert load_matrix(written("m.md", f"{title}\n{ROWS}")).inputs == 3


def test_prose_with_formulas_may_precede_a_matrix():
    assert (
        load_matrix(
            written("m.tex", f"\\section{{Linear layer}}\n\nThe layer $L$ of \\cite{{a}} is\n{PMATRIX}")
        ).inputs
        == 3
    )
