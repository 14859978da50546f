"""Nothing that a reader finds or is told gets lost on its way to a command's result."""

import pytest
from saved_files import written

from gatewright import InputError, certify, check, equiv, mask, read_circuit, synth
from gatewright.formats.circuits.files import read_design
from gatewright.formats.tables.sbox_lists import load_sbox_list

XOR = "#SHARES 2\n#IN a b\n#OUT c\nc0 = a0 + b0\nc1 = a1 + b1\n"
MASKED = """module m #(parameter INV = 0) (input [1:0] a, b, output [1:0] c); assign c = a ^ b; endmodule"""
ROLES = {"a": "0_[1:0]", "b": "1_[1:0]", "c": "0_[1:0]"}
CLOCKED = """module r(input clk, a, b, output c); reg p, q; always @(posedge clk) {p, q} <= {a, b};
    assign c = p ^ $; endmodule"""

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_each_command_says_how_a_c_function_was_read():
    source = written("f.c", "unsigned f(unsigned a, unsigned b) { return a & b; }")
    assert "bitsliced" in synth(source).read_as
    assert "bitsliced" in "".join(mask(source, shares=2, target="c").notes)
    whole = written("w.v", "module w(input [31:0] a, b, output [31:0] y); assign y = a & b; endmodule")
    assert "for 32-bit ARM" in equiv(source, whole).summary


def test_an_external_variable_with_no_value_is_there_to_be_set():
    text = "unsigned key@; unsigned f(unsigned a) { return a ^ key; }"
    assert "initial value of key" in read_circuit(written("f.c", text.replace("@", " = 5"))).read_as
    with pytest.raises(InputError, match="key may be written to"):
        read_circuit(written("f.c", text.replace("@", "")))


def test_a_reference_s_registers_must_only_delay_it():
    gadget = written("g.sage", XOR)
    assert check(gadget, "ni", computes=written("r.v", CLOCKED.replace("$", "q")))
    late = written("r.v", CLOCKED.replace("$", "b"))
    for reference in late, read_design(late):
        with pytest.raises(InputError, match="mixes values from different cycles"):
            check(gadget, "ni", computes=reference)
    with pytest.raises(InputError, match="mixes values from different cycles"):
        mask(late, shares=2, target="c")


@pytest.mark.parametrize(
    ("name", "text", "option"),
    [
        (
            "r.c",
            "#ifndef INV\n#define INV 0\n#endif\nunsigned f(unsigned a, unsigned b) { return a ^ b ^ -INV; }",
            "define",
        ),
        (
            "r.v",
            "module r #(parameter INV = 0) (input a, b, output c); assign c = a ^ b ^ INV; endmodule",
            "param",
        ),
    ],
)
def test_a_reference_gets_the_options_of_the_design(name, text, option):
    for value in 0, 1:
        given = {option: f"INV={value}", "roles": ROLES, "computes": written(name, text)}
        assert bool(check(written("m.v", MASKED), "ni", **given)) == (value == 0)


def test_a_reference_with_crossed_names_is_refused():
    with pytest.raises(InputError, match="list them in one order"):
        check(written("g.sage", XOR), "ni", computes=written("r.slp", "inputs: b a\noutputs: c\nc = a ^ b"))


def test_a_routine_s_claim_refuses_a_parameter_that_its_reference_lacks():
    written("r.v", "module r #(parameter INV = 0) (input a, output c); assign c = a; endmodule")
    written("f.S", ".syntax unified\n.thumb\n.global f\nf: bx lr\n")
    claim = (
        'routine = "f"\nfile = "f.S"\ntarget = "cortex-m4"\nshares = 1\ncomputes = "r.v"\nparam = {INVV = 1}'
    )
    with pytest.raises(InputError, match="INVV"):
        certify(written("claims.toml", f"[[claim]]\n{claim}"))


def test_a_bit_order_is_not_ignored():
    source = written("f.c", "unsigned f(unsigned a, unsigned b) { return a + b; }")
    with pytest.raises(InputError, match="--bit-order has no effect"):
        mask(source, shares=2, bit_order="msb")


def test_a_table_under_an_unknown_heading_is_not_replaced_by_its_namesake():
    assert load_sbox_list(written("l.csv", "name,year\ngift,2017\n"))[0].table[0] == 1
    with pytest.raises(InputError, match="'entries' may hold the table"):
        load_sbox_list(written("l.csv", "name,entries\ngift,0 1 2 3\n"))


def test_a_circuit_says_what_it_has_lost_of_its_design():
    text = CLOCKED.replace("$", "q").replace("reg p,", "reg p = 1,").replace("posedge", "negedge")
    result = equiv(
        read_circuit(written("a.v", text)), read_circuit(written("b.v", CLOCKED.replace("$", "q")))
    )
    assert "without its initial values, a circuit without its falling clock edge" in result.summary


@pytest.mark.parametrize("bit", ["{}{}", "{}_{}_"])
def test_numbered_bits_are_not_crossed_with_vectors(bit):
    vectors = written("v.v", "module v(input [1:0] a, b, output [1:0] y); assign y = a & ~b; endmodule")

    def bits(first, second):
        x0, x1, k0, k1 = (bit.format(name, index) for name in (first, second) for index in (0, 1))
        return written("b.slp", f"inputs: {x0} {x1} {k0} {k1}\ny0 = {x0} & ~{k0}\ny1 = {x1} & ~{k1}")

    assert equiv(bits("a", "b"), vectors)
    with pytest.raises(InputError, match="it has a namesake"):
        equiv(bits("B", "A"), vectors)


def test_a_public_input_does_not_hide_crossed_names():
    gadget = written("g.sage", XOR.replace("#OUT", "#PUBLIC e\n#OUT"))
    with pytest.raises(InputError, match="list them in one order"):
        check(gadget, "ni", computes=written("r.slp", "inputs: B A\noutputs: c\nc = A ^ B"))


def test_all_outputs_of_a_reference_come_in_one_cycle():
    with pytest.raises(InputError, match="mixes values from different cycles"):
        mask(written("r.slp", "y0 = reg(a)\ny1 = ~b"), shares=2, target="c")


def test_a_reference_in_c_gets_every_source_that_is_not_hardware():
    head = "unsigned g(unsigned a, unsigned b)"
    function = "unsigned f(unsigned a, unsigned b) { return g(a, b); }"
    weak = written("w.c", f"__attribute__((weak)) {head} {{ return a ^ b; }} {function}")
    strong = written("s.inc", f"{head} {{ return a | b; }}")
    either = written("or.v", "module m(input a, b, output c); assign c = a | b; endmodule")
    assert equiv(weak, "0 1 1 1", function="f", sources=strong)
    assert equiv(weak, either, function="f", sources=strong)


def test_a_refutation_stands_if_another_bit_order_cannot_be_tried():
    source = written("f.c", "unsigned f(unsigned a, unsigned b) { return a | b; }")
    other = written("m.v", "module m(input a, b, output y); assign y = a & ~b; endmodule")
    assert equiv(source, other).verdict == "refuted"


def test_ports_that_meet_by_position_are_refused_or_named():
    vector = written("v.v", "module v(input [1:0] x, output y); assign y = x[0] & ~x[1]; endmodule")

    def scalars(first, second):
        return written("s.slp", f"inputs: {first} {second}\ny = {first} & ~{second}")

    assert "position" not in equiv(scalars("x0", "X_1"), vector).summary
    assert "by position, x1 meets x[0]" in equiv(scalars("x1", "x2"), vector).summary
    with pytest.raises(InputError, match="by position x0 of"):
        equiv(scalars("x1", "x0"), vector)
    with pytest.raises(InputError, match="list them in one order"):
        check(written("g.sage", XOR), "ni", computes=scalars("k", "a"))


@pytest.mark.parametrize("order", ["msb-each,lsb", "lsb,msb-each", "msb,lsb"])
def test_another_bit_order_does_not_cross_two_vectors(order):
    module = "module m(input [1:0] {0}, {1}, output [1:0] y); assign y = {0} & ~{1}; endmodule"
    ours, theirs = written("a.v", module.format("a", "b")), written("b.v", module.format("b", "a"))
    assert "msb-each" not in equiv(ours, theirs).summary
    with pytest.raises(InputError, match="it has a namesake"):
        equiv(ours, ours if order == "msb,lsb" else theirs, bit_order=order)


def test_single_bits_may_be_reversed_as_one_word():
    ours, theirs = (written(f"{n}.slp", f"inputs: a b c\ny = {n} & b") for n in "ac")
    assert "by position, c meets a" in equiv(ours, theirs, bit_order="msb,lsb").summary


@pytest.mark.parametrize(
    ("headers", "ports"),
    [
        ("#FIELD 0x7\n#IN x1 x0", "input [1:0] x0, x1, output [1:0] c); assign c = x0 ^ x1"),
        ("#IN x1 x0\n#PUBLIC p", "input x1, p, output c); assign c = x1 ^ p"),
    ],
)
def test_a_gadget_meets_the_namesakes_of_its_elements_and_public_inputs(headers, ports):
    gadget = written("g.sage", f"#SHARES 2\n{headers}\n#OUT c\nc0 = x10 + x00\nc1 = x11 + x01")
    with pytest.raises(InputError, match="list them in one order"):
        check(gadget, "ni", computes=written("r.v", f"module r({ports}; endmodule"))


@pytest.mark.parametrize(("ports", "is_renamed"), [("A B", False), ("p q", True)])
def test_a_gadget_names_the_ports_that_meet_by_position(ports, is_renamed):
    reference = written("r.slp", f"inputs: {ports}\nc = " + ports.replace(" ", " ^ "))
    result = check(written("g.sage", XOR), "ni", computes=reference)
    assert result
    assert ("by position, a meets p" in result.summary) == ("position" in result.summary) == is_renamed


@pytest.mark.parametrize(
    ("ours", "theirs"), [("a A k_0", "A a k0"), ("x1 x0 k", "x0 x1 x2"), ("x3 x2 x1", "x0 x1 x2")]
)
def test_a_swap_is_neither_another_spelling_nor_another_count(ours, theirs):
    files = [
        written(name, f"inputs: {ports}\ny = " + "{} & ~{} ^ {}".format(*ports.split()))
        for name, ports in (("a.slp", ours), ("b.slp", theirs))
    ]
    with pytest.raises(InputError, match="it has a namesake"):
        equiv(*files)
