"""What stands around a design's logic counts too: attributes, other modules, libraries and architectures."""

import json
import shutil
from contextlib import nullcontext

import pytest
from random_vhdl import LIBRARIES

from gatewright import InputError, TableOptions, check, equiv
from gatewright.api.operands import load_designs
from gatewright.formats.circuits.files import read_circuit, read_design

needs_ghdl = pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not installed")

NETLIST = "module t(a, b, y); @ input a, b; output y; G u(.A(a), .B(b), .Y(y)); endmodule\n"
LIBRARY = """library(l) { cell(G) { CELL pg_pin(VDD) { pg_type : primary_power; }
    pin(A) { direction : input; INPUT } pin(B) { direction : input; }
    pin(Y) { direction : output; function : "A+B"; OUTPUT } } }"""
TOP = "module t(input a, b, output y); parameter P=0; reg k=0; assign y = P ? a : a ^ b ^ k; endmodule\n"


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def library(saved, cell="", input="", output=""):
    return saved("c.lib", LIBRARY.replace("CELL", cell).replace("INPUT", input).replace("OUTPUT", output))


def table(circuit):
    return [circuit(x) for x in range(1 << circuit.input_count)]


@pytest.mark.parametrize("value", ["32'd2", "2'b10", "8'sh02", "002", "1'd0 + 2", "2'd6"])
def test_a_number_in_an_attribute_has_its_value(value, saved):
    netlist = saved("n.v", NETLIST.replace("@", f"(* fv_count = {value} *)"))
    assert read_design(netlist, liberty=library(saved)).attributes["a"] == {"fv_count": "2"}


def test_a_source_overrides_the_library_however_an_instance_is_spaced(saved):
    netlist = saved("n.v", NETLIST.replace("@", ""))
    cell = saved("g.v", "module G(input A, B, output Y); assign Y = A & B; endmodule")
    for source in cell, saved("all.v", '`include "g.v"\n'):
        assert table(read_circuit(netlist, liberty=library(saved), sources=source)) == [0, 0, 0, 1]


@pytest.mark.parametrize(
    "attribute",
    [
        {"output": 'x_function : "A*B";'},
        {"output": 'three_state : "A";'},
        {"output": "driver_type : open_drain;"},
        {"output": "driver_type : open_source;"},
        {"output": 'power_down_function : "!VDD + A";'},
        {"cell": 'contention_condition : "A*B";'},
        {"input": 'complementary_pin : "B";'},
    ],
)
def test_a_pin_with_no_value_is_an_x(attribute, saved):
    with pytest.raises(InputError, match="can be x"):
        read_circuit(saved("n.v", NETLIST.replace("@", "")), liberty=library(saved, **attribute))


def test_a_condition_that_never_holds_leaves_the_function(saved):
    cells = library(saved, output='x_function : "A*B"; power_down_function : "!VDD";')
    netlist = saved("n.v", NETLIST.replace("@", "").replace(".B(b)", ".B(1'b0)"))
    assert table(read_circuit(netlist, liberty=cells)) == [0, 1, 0, 1]


@pytest.mark.parametrize(
    "code", ["defparam t.P = 1;", "initial t.k = 1;", "initial force $root.t.y = 1;", "bind t other u(y);"]
)
def test_another_root_may_not_reach_into_the_top(code, saved):
    other = f"module cfg; {code} endmodule"
    with pytest.raises(InputError, match=r"t\.sv:2: code outside module t"):
        read_circuit(saved("t.sv", TOP + other), top="t")
    plain = saved("p.v", "module t(input a, output y); assign y = ~a; endmodule")
    with pytest.raises(InputError, match="code outside module t"):
        read_circuit(plain, sources=saved("cfg.sv", other))


def test_a_test_bench_may_reach_into_its_own_instance(saved):
    bench = "module bench; wire y; t t(1'b0, 1'b1, y); defparam t.P = 1; endmodule"
    assert table(read_circuit(saved("t.sv", TOP + bench), top="t")) == [0, 1, 1, 0]


@pytest.mark.parametrize("rest", ["c ^ 1", "0", "1 ^ c", "c ^ a b", "c ^"])
def test_an_xnor_keeps_its_operand(rest, saved):
    with pytest.raises(InputError, match="could be an XNOR"):
        read_circuit(saved("h.slp", f"inputs: a b c\noutputs: y\ny = a ^ b # {rest}\n"))


def test_top_must_name_the_only_model(saved):
    with pytest.raises(InputError, match="top model"):
        read_circuit(saved("m.blif", ".model m\n.inputs a\n.outputs y\n.names a y\n0 1\n.end\n"), top="other")


def test_array_is_left_to_the_operand_that_has_names(saved):
    source, options = saved("s.c", "int S[4] = {2, 0, 3, 1}, T[4] = {0, 1, 2, 3};"), TableOptions(array="S")
    for reference in "2 0 3 1", "[2, 0, 3, 1]", saved("s.txt", "2 0 3 1"):
        designs = load_designs([source, reference], [None, None], options)
        assert [table(each.circuit()) for each in designs] == [[2, 0, 3, 1]] * 2
    with pytest.raises(InputError, match="--array has no effect"):
        load_designs(["2 0 3 1", "2 0 3 1"], [None, None], options)


WIDE = "entity {} is port (a : in std_logic_vector(31 downto 0); y : out std_logic); end;\n"


def wide(saved, condition, package="", signals="", statements=""):
    body = f"architecture r of e is {signals} begin {statements} y <= '1' when {condition} else '0'; end;"
    return saved("e.vhd", f"{LIBRARIES} {package and f'use ieee.{package}.all;'} {WIDE.format('e')}{body}")


@needs_ghdl
@pytest.mark.parametrize(("choice", "value"), [("", 0xCAFEF00D), ("(old)", 0xDEADBEEF)])
def test_the_last_architecture_is_the_default(choice, value, saved):
    text = LIBRARIES + WIDE.format("part")
    for name, word in ("old", "DEADBEEF"), ("rtl", "CAFEF00D"):
        text += f"""architecture {name} of part is begin y <= '1' when a = x"{word}" else '0'; end;\n"""
    text += f"{LIBRARIES}{WIDE.format('e')} architecture r of e is begin "
    text += f"u : entity work.part{choice} port map (a, y); end;"
    assert read_circuit(saved("e.vhd", text))(value) == 1
    assert read_circuit(saved("e.vhd", text), top="part")(0xCAFEF00D) == 1


@needs_ghdl
@pytest.mark.parametrize(
    ("package", "condition", "values"),
    [
        ("", "unsigned(a(29 downto 0)) = 16#5EADBEEF#", {0x1EADBEEF: 0}),
        ("", "signed(a(30 downto 0)) = 16#5EADBEEF# or signed(a) = -5", {0x5EADBEEF: 0, 2**32 - 5: 1}),
        ("numeric_std_unsigned", "a(23 downto 0) = 16#1ABCDEF# or a = 7", {0xABCDEF: 0, 7: 1}),
        (
            "std_logic_unsigned",
            "a(29 downto 0) = 16#5EADBEEF# or a = -1 or a = 7",
            {0x1EADBEEF: 0, 2**32 - 1: 0, 7: 1},
        ),
        ("", "signed(a) mod 5 = 1 and ieee.numeric_std.resize(signed(a), 40) = 6", {6: 1, 11: 0}),
    ],
)
def test_a_wide_comparison_with_an_integer(package, condition, values, saved):
    circuit = read_circuit(wide(saved, condition, package))
    assert {x: circuit(x) for x in values} == values


@needs_ghdl
@pytest.mark.parametrize(
    "condition",
    [
        "ieee.numeric_std.resize(signed(a), 24) = 16#2BCDEF#",
        'ieee.numeric_std."="(unsigned(a(23 downto 0)), 16#1ABCDEF#)',
        'a = x"DEADBEE" & "111H"',
        "a(0) = '1' and a(0) /= 'H' and a = x\"DEADBEEF\"",
        'ieee.numeric_std."<"(unsigned(a(23 downto 0)), 16#1000000#) and a = x"DEADBEEF"',
    ],
)
def test_a_fault_of_synthesis_on_a_rare_input_is_refused(condition, saved):
    with pytest.raises(InputError, match="different values"):
        read_circuit(wide(saved, condition))


@needs_ghdl
def test_an_overflow_on_one_input_is_found(saved):
    counted = 'n <= to_integer(unsigned(a(23 downto 0)) xor x"123456") + 1;'
    path = wide(saved, "n = 0", "", "signal n : natural range 0 to 16#FFFFFF#;", counted)
    with pytest.raises(InputError, match="overflows its range"):
        equiv(path, path)


def test_a_folder_of_modules_overrides_the_library_too(saved):
    netlist = saved("n.v", NETLIST.replace("@", ""))
    cell = saved("G.v", "module G(input A, B, output Y); assign Y = A & B; endmodule")
    listed = saved("all.f", f"-y {cell.parent}\n")
    assert table(read_circuit(netlist, liberty=library(saved), file_list=listed)) == [0, 0, 0, 1]


def test_a_string_keeps_a_no_break_space(tmp_path):
    text = (
        'module m(input a, output [15:0] y);\N{NO-BREAK SPACE}assign y = "\N{NO-BREAK SPACE}" ^ a; endmodule'
    )
    (path := tmp_path / "m.v").write_text(text, encoding="utf-8")
    assert read_circuit(path)(0) == 0xC2A0


@pytest.mark.parametrize("struct", ["", "typedef struct packed {logic x;} s; s q; assign q = '{x: r};"])
@pytest.mark.parametrize(
    "block",
    [
        "always_ff @(posedge clk) begin logic t; t <= a[0] ^ @; end",
        "always_ff @(posedge clk) begin automatic logic t = a[0] ^ @; end",
        "always_comb for (int i = 0; i < 2; i++) begin : named logic t; t = a[i] ^ @; end",
        "wire t$func$1 = a[0] ^ @;",
    ],
)
def test_a_variable_of_a_block_can_leak(block, struct, saved):
    """Only one of Yosys's front ends reads the struct."""
    header = "module m(input logic clk, r, input logic [1:0] a, output logic [1:0] c);"
    roles = {"a": "share-major:2", "c": "share-major:2", "r": "random"}
    for other, is_secure in ("r", True), ("a[1]", False):
        body = block.replace("^ @", f"^ {other}")
        path = saved("m.sv", f"{header} always_ff @(posedge clk) c <= a; {body} {struct} endmodule")
        assert bool(check(path, property="probing", roles=roles)) == is_secure


def test_a_json_connection_that_may_be_signed_is_refused(saved):
    def module(bits, cells):
        ports = {"a": {"direction": "input", "bits": bits}, "y": {"direction": "output", "bits": bits[-1:]}}
        return {
            "ports": ports,
            "cells": cells,
            "netnames": {name: {"bits": ports[name]["bits"]} for name in ports},
        }

    cells = {"u": {"type": "part", "connections": {"a": [2]}}}
    text = json.dumps({"modules": {"part": module([2, 3], {}), "top": module([2], cells)}})
    with pytest.raises(InputError, match="pin a of u lacks some bits"):
        read_design(saved("n.json", text))


SHARES = {"a": "share-major:2", "y": "share-major:2", "r": "random"}
REFRESH = """module m(input clk, input [1:0] a, input r, output reg [1:0] y);
    always @(posedge clk) y <= a ^ {r, r}; reg q; @ endmodule"""


@pytest.mark.parametrize(
    "unread",
    [
        "wire c = a[0] ^ a[1]; always @(posedge c) q <= a[0];",
        "wire c = a[0] ^ a[1], g = clk & c; always @(posedge g) q <= c;",
        "reg h, k; always @* if (!clk) h = a[0]; always @* if (!clk) k = a[1];"
        "wire t = h ^ k, g = clk & (t | ~t); always @(posedge g) q <= r;",
    ],
)
def test_an_unread_register_hides_no_wire_in_its_clock(unread, saved):
    with pytest.raises(InputError, match=r"gated or derived|mixes the clock with data|is a latch"):
        check(saved("m.v", REFRESH.replace(" @ ", f" {unread} ")), property="probing", roles=SHARES)


def test_unread_logic_on_the_clock_of_a_blif_is_refused_where_it_could_leak(saved):
    path = saved("m.blif", ".inputs clk a\n.outputs y\n.latch a y re clk 0\n.names clk a t\n11 1\n.end\n")
    assert read_design(path).register_count == 1
    with pytest.raises(InputError, match="wire t mixes the clock with data"):
        read_design(path, keep_unused=True)


def test_an_unread_cell_of_a_json_netlist_can_leak(saved):
    bits = {"a": [2, 3], "y": [2, 3], "r": [5]}
    ports = {name: {"direction": "output" if name == "y" else "input", "bits": bits[name]} for name in bits}
    cells = {"leak": {"type": "$_XOR_", "connections": {"A": [2], "B": [3], "Y": [4]}}}
    for given, is_secure in ({}, True), (cells, False):
        path = saved("m.json", json.dumps({"modules": {"m": {"ports": ports, "cells": given}}}))
        assert bool(check(path, property="probing", roles=SHARES)) == is_secure


@pytest.mark.parametrize(
    "code",
    [
        "reg t; always @* t = a; initial t <= 1;",
        'reg t = 0;\n`ifndef SYNTHESIS\nfunction string f(); t = 1; return ""; endfunction '
        "string s = f();\n`endif",
        "integer t = 0;\n`ifndef SYNTHESIS\ninteger n; always @(a) n = $random(t);\n`endif",
    ],
)
def test_a_write_from_the_side_is_not_overlooked(code, saved):
    with pytest.raises(InputError, match=r"overwrites|is not a construct that is read|driven twice"):
        read_circuit(saved("m.sv", f"module m(input a, output y);\n{code}\nassign y = a ^ |t; endmodule"))


RESET = "always @(posedge c) r <= #{} a; always @(posedge c or posedge r) if (r) y <= #{} 0; else y <= #1 b;"


@pytest.mark.parametrize(
    ("code", "is_refused"),
    [
        (RESET.format(0, 0), True),
        (RESET.format(0, 1), False),
        (RESET.format(1, 0), False),
        ("always @* if (a) y <= #2 b; else y <= 0;", True),
        ("always @* if (a) y <= #2 b; else y <= #2 0;", False),
        ("always @* begin y = 0; if (a) y <= b; end", True),
    ],
)
def test_a_pending_assignment_must_not_land_last(code, is_refused, saved):
    path = saved("m.v", f"module m(input c, a, b, output reg y); reg r; {code} endmodule")
    with pytest.raises(InputError, match="out of order") if is_refused else nullcontext():
        assert read_design(path).output_names == ("y",)
