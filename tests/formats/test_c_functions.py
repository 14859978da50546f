"""C functions as operands, against clang's machine code, the standards, and published sources."""

import random
from functools import cache
from pathlib import Path

import pytest
from random_c import random_function
from standard_vectors import CHECKS, EXAMPLES

import gatewright
from gatewright.formats.c.reader import read_program
from gatewright.formats.circuits.files import read_circuit, write_circuit
from gatewright.runtime.assembler import build
from gatewright.runtime.emulator import call
from gatewright.runtime.errors import InputError

HEAD = "#include <stdint.h>\n#include <string.h>\n"
PRESENT = "static const uint8_t S[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="f.c"):
    Path(name).write_text(HEAD + text)
    return name


@pytest.mark.parametrize("seed", range(12))
def test_a_random_function_does_what_its_machine_code_does(seed):
    rng = random.Random(seed)
    text, width = random_function(rng)
    program, image = read_program(saved(text), {}), build([Path("f.c")], "cortex-m4")
    circuit, count = program.circuit(), width // 8
    for _ in range(4):
        words = [rng.choice([rng.getrandbits(32), rng.getrandbits(32), 0xFFFF_FFFF]) for _ in range(count)]
        out = call(image, "f", [[0] * count, words], max_instructions=10**6).buffers[0]
        given, expected = (sum(word << 32 * n for n, word in enumerate(side)) for side in (words, out))
        assert program(given) == circuit(given) == expected


@pytest.mark.parametrize("cipher", CHECKS)
def test_the_examples_meet_their_standards(cipher):
    program = cache(lambda function: read_program(EXAMPLES / f"{cipher}.c", {"function": function}))

    def run(function, data):
        read = program(function)
        return read(int.from_bytes(data, "little")).to_bytes(read.output_bits // 8, "little")

    CHECKS[cipher](run)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if (in[0]) out[0] = 1; else out[0] = 2;", "a branch depends on the data"),
        ("out[0] = in[0] & 1 ? 3 : 5;", "a branch depends on the data"),
        ("out[0] = in[0] && in[1];", "a branch depends on the data"),
        ("out[0] = 0; for (uint32_t i = 0; i < in[0]; i++) out[0]++;", "a branch depends on the data"),
        ("out[0] = in[in[0] & 1];", "is not a constant table"),
        ("uint32_t t[2]; t[in[0] & 1] = 1; out[0] = t[0];", "index of a write"),
        ("out[0] = in[0] << (in[1] & 7);", "amount of a shift depends"),
        ("out[0] = in[0] / 3;", "power of two"),
        ("int n = 32; out[0] = in[0] << n;", "undefined behaviour: a shift"),
        ("out[0] = (uint8_t)in[0] << 24;", "undefined behaviour on the input"),
        ("out[0] = (int)in[0] + (int)in[1];", "overflow of a signed integer"),
        ("out[0] = (uint16_t)in[0] * 65535;", "overflow of a signed integer"),
        ("int big = 0x7fffffff; out[0] = in[0] ^ (big + 1);", "overflow of a signed integer"),
        ("int zero = 0; out[0] = in[0] ^ 1 / zero;", "division by zero"),
        ("out[0] = S[in[0] & 31];", "an index outside its array"),
        ("const uint8_t *p = S + 1; out[0] = p[in[0] & 15];", "an index outside its array"),
        ("out[0] = in[2];", "byte 8 is outside in"),
        ("out[1] = in[0];", "byte 4 is outside out"),
        ("uint32_t t; out[0] = in[0] ^ t;", "used before it is set"),
        ("uint32_t *p; { uint32_t t = in[0]; p = &t; } out[0] = *p;", "after the end of its block"),
        ("int i = 0; out[0] = in[i++] ^ in[i++];", "unsequenced"),
        ("uint32_t t[3] = {in[0]}; memcpy(t + 1, t, 8); out[0] = t[1];", "overlap"),
        ("static uint32_t state; state ^= in[0]; out[0] = state;", "must stay constant"),
        ("out[0] = in[0] * 0.5;", "not supported"),
        ('__asm__("nop"); out[0] = in[0];', "inline assembly"),
        ("out[0] = (uintptr_t)in & 3;", "where an array lies"),
        ("uint32_t g(uint32_t); out[0] = g(in[0]);", "add its file with --source"),
        ("out[0] = in[0]", "expected ';'"),
    ],
)
def test_what_has_no_meaning_as_a_circuit_is_an_error_with_its_line(body, cause):
    saved(f"{PRESENT}void f(uint32_t out[1], const uint32_t in[2]) {{\n{body}\n}}\n")
    with pytest.raises(InputError, match=rf"^f\.c:5: .*{cause}"):
        read_circuit("f.c")


def test_an_endless_loop_and_an_unwritten_output_are_errors(monkeypatch):
    monkeypatch.setattr("gatewright.formats.c.interpreter.MAX_BLOCKS", 1000)
    with pytest.raises(InputError, match="does not return"):
        read_circuit(saved("void f(uint32_t *x) { for (;;) x[0] = ~x[0]; }"))
    with pytest.raises(InputError, match="word 0 of out is never set"):
        read_circuit(saved("void f(uint32_t out[2], const uint32_t *in) { out[1] = in[0]; }"))


def test_undefined_behaviour_that_no_input_reaches_is_no_error():
    body = "uint32_t x = in[0] & 31; out[0] = S[x ^ (x & 16)];"
    assert (
        read_circuit(saved(f"{PRESENT}void f(uint32_t out[1], const uint32_t in[1]) {{ {body} }}"))(0x11) == 5
    )


def test_structures_numbers_and_several_files():
    saved(f"{PRESENT.removeprefix('static')} uint8_t twice(uint8_t x) {{ return S[S[x & 15]]; }}", "box.c")
    saved(
        """typedef struct { uint16_t a, b[2]; } state; uint8_t twice(uint8_t);
        static state turned(state s) { state t = {s.b[0], {s.b[1], s.a}}; return t; }
        uint8_t f(state *s, uint8_t key, int rounds) {
            while (rounds--) *s = turned(*s); return twice(key ^ K); }"""
    )
    circuit = read_circuit("f.c", sources="box.c", param="rounds=2", define="K=1")
    assert circuit(0x01_3333_2222_1111) == 0x04_2222_1111_3333


def test_lanes_are_taken_to_fit_the_other_operand(cli):
    saved("void f(uint8_t out[1], const uint8_t in[2]) { out[0] = in[0] & ~in[1]; }")
    saved("uint8_t g(uint8_t a, uint8_t b) { return a - (a & b); }", "g.c")
    assert "bitsliced" in gatewright.equiv("f.c", "0 1 0 0", outputs=1).summary
    assert cli("equiv", "f.c", "g.c").status == 0
    assert cli("equiv", "f.c", "0 0 1 0").status == 1


def test_a_function_and_its_table_from_one_file(cli):
    gates = gatewright.synth("present").circuit
    write_circuit(gates, "gates.c")
    assert gatewright.equiv("gates.c", gates)
    saved(PRESENT + Path("gates.c").read_text())
    assert cli("info", "f.c", "--json").json["kind"] == "sbox"
    assert cli("equiv", "f.c", "f.c", "--function", gates.name, "--array", "S").status == 0
    claim = f'[[claim]]\nfile = "f.c"\nfunction = "{gates.name}"\nequals = "f.c"\narray = "S"\n'
    Path("gatewright.toml").write_text(claim)
    assert cli("certify").status == 0


def test_our_own_c_keeps_an_input_that_it_does_not_use():
    Path("a.slp").write_text("inputs: a b c\noutputs: y z\ny = a | b\nz = 1\n")
    write_circuit(read_circuit("a.slp"), "a.c")
    assert gatewright.equiv("a.c", "a.slp")


def test_several_functions_need_a_choice(cli):
    saved("uint8_t f(uint8_t x) { return x + x; } uint8_t g(uint8_t x) { return x << 1; }")
    assert "choose a function with --function (external ones: f, g)" in cli("info", "f.c").err
    assert cli("equiv", "f.c", "f.c", "--function", "f,g").status == 0
    assert "there is no function 'h'" in cli("info", "f.c", "--function", "h").err


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "struct s { uint32_t a : 24; uint8_t b; }; F { struct s v; v.b = x; v.a = 5; return v.b + v.a; }",
            "",
        ),
        (
            "__attribute__((weak)) int g(int x) { return x; } F { return g(x); }",
            "int g(int x) { return x ^ 7; }",
        ),
        (
            "__attribute__((weak)) const char T[2] = {1, 2}; F { return T[x & 1]; }",
            "const char T[2] = {7, 14};",
        ),
        (
            "static int r(int x) { return x ^ 21; } int g(int (*)(int), int); F { return g(r, x); }",
            "static int r(int x) { return x >> 1; } int g(int (*p)(int), int x) { return r(p(x)); }",
        ),
    ],
)
def test_bit_fields_and_names_mean_what_they_do_to_a_linker(first, second):
    options = {"function": "f", "sources": [saved(second, "g.c")]}
    assert read_program(saved(first.replace("F {", "uint8_t f(uint8_t x) {")), options)(9) == 14


@pytest.mark.parametrize(
    "head",
    [
        "#pragma scalar_storage_order big-endian\n",
        'struct __attribute__((scalar_storage_order("big-endian"))) s;',
    ],
)
def test_another_order_of_bytes_is_refused(head):
    with pytest.raises(InputError, match="poisoned"):
        read_program(saved(head + "uint8_t f(uint8_t x) { return x; }"), {})


@pytest.mark.parametrize(
    "definition", ["static const uint32_t M = (1u << @) - 1;", "enum { M = (1u << @) - 1 };"]
)
def test_a_shift_in_an_initialiser_must_be_in_range(definition):
    text = f"{definition} uint32_t f(uint32_t x) {{ return x & M; }}"
    assert read_circuit(saved(text.replace("@", "4")))(0xFF) == 0xF
    with pytest.raises(InputError, match=r"f\.c:3: (?:shift count|expression is not an integer constant)"):
        read_circuit(saved(text.replace("@", "32")))
