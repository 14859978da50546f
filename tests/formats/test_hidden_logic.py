"""Verilog whose macros, headers or unread logic one front end would treat otherwise than another tool."""

from pathlib import Path

import pytest
from saved_files import written

from gatewright import InputError, check, equiv, read_circuit

#: Yosys's read_verilog cannot read this, which leaves slang on its own.
ONLY_SLANG = "function automatic logic same(input logic x); return x; endfunction "
GATE = f"module m(input a, b, output y); {ONLY_SLANG} assign y = `V ? a | b : same(a) & b; endmodule\n"
ROLES = {"a": "0_[1:0]", "c": "0_[1:0]", "r": "refresh"}

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_a_source_may_not_define_a_given_macro_differently():
    main = written("m.sv", '`include "v.svh"\n' + GATE)
    for header in "`ifndef V\n`define V 0\n`endif\n", "`define V 1\n":
        written("v.svh", header)
        assert equiv(main, "0 1 1 1", define="V=1")
    written("v.svh", "`define V 0\n")
    with pytest.raises(InputError, match="defines V again"):
        read_circuit(main, define="V=1")


def test_a_linked_header_has_two_folders():
    main = written("build/m.sv", '`include "all.vh"\n' + GATE)
    written("rtl/all.vh", '`include "v.vh"\n')
    written("rtl/v.vh", "`define V 1\n")
    Path("build/all.vh").symlink_to("../rtl/all.vh")
    assert equiv(main, "0 1 1 1")
    written("build/v.vh", "`define V 0\n")
    with pytest.raises(InputError, match="which differ"):
        read_circuit(main)


def test_a_quoted_macro_in_a_file_list_is_refused():
    with pytest.raises(InputError, match=r"m\.f:1: simulators differ on the quotes"):
        read_circuit(written("m.sv", GATE), file_list=written("m.f", '+define+V="0"\n'))


def gadget(body, others=""):
    head = "module m(input clk, r, input [1:0] a, output logic [1:0] c); logic p, l0, l1, q0, q1;"
    return written("m.sv", f"{head} always @(posedge clk) c <= a ^ {{r, r}}; {body} endmodule {others}")


@pytest.mark.parametrize("function", ["", ONLY_SLANG])
@pytest.mark.parametrize(
    "choice", ["always_comb if (@) p = r; else p = r;", "always_comb case (@) 0: p = r; 1: p = r; endcase"]
)
def test_a_condition_with_equal_branches_can_leak(choice, function):
    assert check(gadget(function + choice.replace("(@)", "(a[0] ^ r)")), "probing", roles=ROLES)
    assert not check(gadget(function + choice.replace("(@)", "(a[0] ^ a[1])")), "probing", roles=ROLES)


def test_a_message_s_condition_is_no_probe():
    assert check(gadget('always @(posedge clk) if (a[0] ^ a[1]) $display("one");'), "probing", roles=ROLES)


def test_logic_behind_the_latches_of_clock_gates_is_not_dropped():
    gates = "".join(
        f"always @* if (!clk) l{i} = a[{i}]; wire g{i} = clk & l{i}; always @(posedge g{i}) q{i} <= r;"
        for i in range(2)
    )
    assert check(gadget(gates), "probing", roles=ROLES)
    with pytest.raises(InputError, match="wire plain is a latch"):
        check(gadget(gates + "wire plain = l0 ^ l1;"), "probing", roles=ROLES)


@pytest.mark.parametrize(("mark", "body"), [("", ""), ("(* blackbox *)", "assign y = ^x;")])
def test_a_black_box_may_leak(mark, body):
    design = gadget("box u(.x(a), .y());", f"{mark} module box(input [1:0] x, output y); {body} endmodule")
    with pytest.raises(InputError, match="box is a black box"):
        check(design, "probing", roles=ROLES)


def test_a_case_that_lists_every_value_of_an_expression_needs_no_default():
    text = "module m(input a, b, output logic y); always_comb case (a ^ b) 0: y = 1; @ endcase endmodule"
    assert equiv(written("m.sv", text.replace("@", "1: y = 0;")), "1 0 0 1")
    with pytest.raises(InputError, match="is a latch"):
        read_circuit(written("m.sv", text.replace("@", "")))
