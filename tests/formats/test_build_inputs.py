"""C and assembly are built from the files, and by the rules, that the user's own tools would follow."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from saved_files import written

from gatewright import InputError, certify, check, claim_tests, equiv, read_circuit
from gatewright.formats.circuits.files import read_design
from gatewright.runtime.assembler import build

XOR, OR = "0 1 1 0", "0 1 1 1"
FUNCTION = "unsigned f(unsigned a, unsigned b) { return @; }\n"
CLAIM = f'[[claim]]\nroutine = "f"\nfile = "f.S"\ntarget = "cortex-m4"\nshares = 1\ncomputes = "{XOR}"\n'
ROUTINE = """.syntax unified\n.thumb\n.global f\n.type f, %function
f: ldr r2, [r1]\nldr r3, [r1, #4]\n@\nstr r2, [r0]\nbx lr\n"""

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def built(name):
    return build([Path(name)], "cortex-m4")


def test_a_header_s_own_include_does_not_start_beside_the_source():
    source = written(
        "src/f.c", '#include "ops.h"\n#include "../last.h"\n' + FUNCTION.replace("@", "a OP b LAST")
    )
    written("common/ops.h", '#include "config.h"')
    written("board/config.h", "#define OP |")
    written("src/config.h", "#define OP ^")
    written("last.h", "#define LAST")
    assert equiv(source, OR, include=["common", "board"])
    assert equiv(source, XOR, include="common")


def test_a_link_takes_the_files_beside_itself():
    written("one/f.S", '#include "op.h"\n' + ROUTINE.replace("@", "OP r2, r2, r3"))
    written("one/claims.toml", CLAIM)
    written("one/op.h", "#define OP eor")
    written("two/op.h", "#define OP orr")
    for name in "f.S", "claims.toml":
        Path("two", name).symlink_to(f"../one/{name}")
    assert certify("one/claims.toml")
    assert not certify("two/claims.toml")
    test = claim_tests("two/claims.toml")
    with pytest.raises(pytest.fail.Exception, match="refuted"):
        test(*test.pytestmark[0].args[1][0])


@pytest.mark.parametrize("hidden", ["#if 0\nmvn r2, r2\n#endif", "// a comment \\\nmvn r2, r2"])
def test_a_plain_assembly_file_must_not_depend_on_the_preprocessor(hidden):
    assert built(written("f.s", ROUTINE.replace("@", "# a comment"))).symbols
    assert built(written("f.S", ROUTINE.replace("@", hidden))).symbols
    with pytest.raises(InputError, match="whether it is preprocessed"):
        built(written("f.s", ROUTINE.replace("@", hidden)))


@pytest.mark.parametrize("opening", ['#include "head"', '.include "head"'])
def test_thumb_code_must_name_its_syntax(opening):
    source = written("f.S", ROUTINE.replace(".syntax unified", opening).replace("@", ""))
    written("head", ".syntax unified\n")
    assert built(source).symbols
    written("head", "")
    with pytest.raises(InputError, match=r"does not open with '\.syntax unified'"):
        built(source)


def test_an_included_file_in_two_places_must_be_the_same():
    source = written("own/f.S", ROUTINE.replace("@", '.include "op"'))
    written("own/op", "eor r2, r2, r3\n")
    assert built(source).symbols
    written("op", "orr r2, r2, r3\n")
    with pytest.raises(InputError, match="or the one in the current folder"):
        built(source)


@pytest.mark.skipif(not shutil.which("arm-none-eabi-ld"), reason="GNU's linker for ARM is not installed")
def test_overlays_are_refused():
    written("f.s", '.section .one, "ax"\n.global f\nf: bx lr\n.section .two, "ax"\nnop\n')
    written("f.ld", "SECTIONS { OVERLAY 0x2000 : AT(0x8000) { .one { *(.one) } .two { *(.two) } } }")
    subprocess.run(["arm-none-eabi-as", "f.s", "-o", "f.o"], check=True)
    subprocess.run(["arm-none-eabi-ld", "-Tf.ld", "f.o", "-o", "f.elf"], check=True)
    with pytest.raises(InputError, match=r"\.one and \.two overlap"):
        built("f.elf")


def test_a_callback_is_the_function_whose_address_was_taken():
    head = "unsigned apply(unsigned (*op)(unsigned, unsigned), unsigned a, unsigned b)"
    mix = FUNCTION.replace(" f(", " mix(")
    main = written("f.c", f"{head};" + mix.replace("@", "a | b") + FUNCTION.replace("@", "apply(mix, a, b)"))
    other = written("g.c", "static " + mix.replace("@", "a ^ b") + head + "{ return op(a, b); }")
    assert equiv(main, OR, function="f", sources=other)


STEP = "static void step(unsigned *restrict y, const unsigned *restrict x) { y[0] = x[0] ^ x[1]; }"
ADD = "static __attribute__((@)) unsigned add(unsigned *s, unsigned k) { unsigned t = *s ^ k; return "


@pytest.mark.parametrize(
    ("before", "body", "source", "sound", "faulty", "message"),
    [
        (STEP, "unsigned s[3] = {a, b}; step(s + @, s); return s[@];", "", "2", "1", "restrict pointer"),
        (ADD.replace("@", "pure") + "@; }", "return add(&a, b);", "", "t", "*s = t", "pure or const"),
        (ADD + "t; }", "return add(&a, b);", "", "pure", "const", "pure or const"),
        (
            "unsigned g(unsigned);",
            "return g(a) ^ b;",
            "unsigned g(@ a) { return a; }",
            "int",
            "char",
            "other types",
        ),
        (
            "__attribute__((weak)) int g(int a) { return ~a; }",
            "return g(a) ^ b;",
            "@ int g(int a) { return a; }",
            "",
            "__attribute__((weak))",
            "more than one file",
        ),
    ],
)
def test_a_call_with_no_defined_result_is_refused(before, body, source, sound, faulty, message):
    def files(choice):
        main = written("f.c", (before + FUNCTION.replace("return @;", body)).replace("@", choice))
        return main, written("g.c", source.replace("@", choice))

    main, other = files(sound)
    assert equiv(main, XOR, function="f", sources=other)
    main, other = files(faulty)
    with pytest.raises(InputError, match=message):
        read_circuit(main, function="f", sources=other)


@pytest.mark.parametrize(("parameter", "local"), [("volatile", ""), ("", "volatile")])
def test_a_verdict_says_that_volatile_memory_is_taken_to_rest(parameter, local):
    source = written("f.c", f"unsigned f({parameter} unsigned *r) {{ {local} unsigned t = *r; return t; }}")
    assert ("volatile" in read_design(source).read_as) == bool(parameter)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.S", "/* .syntax unified */\n" + ROUTINE.replace(".syntax unified", ""), "does not open with"),
        ("f.S", ROUTINE.replace(".syntax unified", "") + ".syntax unified\n", "does not open with"),
        ("f.asm", ROUTINE.replace("@", "#if 0\nmvn r2, r2\n#endif"), "whether it is preprocessed"),
        ("f.S", ROUTINE.replace("@", "#ifdef __clang__\nmvn r2, r2\n#endif"), "depends on the compiler"),
        ("f.S", ".macro MVN a, b\nnop\n.endm\n" + ROUTINE.replace("@", "mvn r2, r2"), "for the macro MVN"),
    ],
)
def test_assembly_that_gnu_reads_otherwise(name, text, message):
    with pytest.raises(InputError, match=message):
        built(written(name, text.replace("@", "")))


@pytest.mark.parametrize(
    "setter",
    [
        "key[1] = k;",
        "for (int i = 0; i < 2; i++) key[i] = k;",
        "__builtin_memset(key, k, 8);",
        "put(key, k);",
        "unsigned *p = key; *++p = k;",
        "elsewhere(key);",
        "kept = key;",
    ],
)
def test_a_variable_that_another_function_sets_is_refused(setter):
    text = "static unsigned key[2], *kept; void elsewhere(unsigned *);\n"
    text += "static void put(unsigned *p, unsigned k) { p[1] = k; }\n"
    text += "static unsigned get(unsigned *p) { p++; return *p; }\n"
    text += "unsigned g(unsigned k) { @ return k; }\n"
    text += FUNCTION.replace("@", "a ^ b ^ key[1]")
    reader = "unsigned t[2]; t[key[0]] = get(key); __builtin_memcpy(t, key, 8);"
    assert equiv(written("f.c", text.replace("@", reader)), XOR, function="f")
    with pytest.raises(InputError, match=r"key (?:is|may be) written to"):
        read_circuit(written("f.c", text.replace("@", setter)), function="f")


def test_every_verdict_says_how_its_reference_was_read(cli):
    written("f.c", "static unsigned flip;\n" + FUNCTION.replace("@", "a ^ b ^ flip"))
    written("f.S", ROUTINE.replace("@", "eor r2, r2, r3"))
    gadget = written("g.sage", "#SHARES 2\n#IN a b\n#OUT c\nc0 = a0 + b0\nc1 = a1 + b1\n")
    assert "initial value of flip" in check(gadget, "ni", computes="f.c").summary
    for claim in CLAIM.replace(XOR, "f.c"), '[[claim]]\nfile = "f.c"\nmax_gates = 1\n':
        done = cli("certify", written("claims.toml", claim))
        assert (done.status, "initial value of flip" in done.out) == (0, True)
        assert ("clang builds" in done.out) == ("routine" in claim)


def test_c_on_standard_input():
    command = [sys.executable, "-m", "gatewright", "equiv", "-", XOR, "--format", "c"]
    subprocess.run(command, input=FUNCTION.replace("@", "a ^ b"), text=True, check=True, capture_output=True)


def test_a_program_s_own_memset_is_the_one_that_runs():
    own = "void *memset(void *p, int c, unsigned n) { while (--n) ((char *)p)[n] = c; return p; }"
    main = written("f.c", "#include <string.h>\nunsigned f(unsigned x) { memset(&x, 0, 2); return x; }")
    text = "module m(input [31:0] x, output [31:0] y); assign y = x & 32'hffff00@; endmodule"
    assert equiv(main, written("m.v", text.replace("@", "00")))
    assert equiv(main, written("m.v", text.replace("@", "ff")), sources=written("own.c", own))


def test_an_address_in_64_bits_is_refused():
    text = "long long f(const int a[2]) { return a[0] ^ ((long long)&a[0] - (long long)&a[1]); }"
    with pytest.raises(InputError, match="number of another width"):
        read_circuit(written("f.c", text))


@pytest.mark.parametrize(
    ("variable", "use"),
    [
        ("unsigned zero[2] = {0, 1}; void show(const void *); void g(void) { show(zero); }", "zero[0]"),
        ("volatile unsigned zero = 0;", "zero"),
    ],
)
def test_a_variable_that_nothing_sets_has_its_initial_value(variable, use):
    result = equiv(written("f.c", variable + FUNCTION.replace("@", f"a ^ b ^ {use}")), XOR, function="f")
    assert (bool(result), "initial value of zero" in result.summary) == (True, True)


@pytest.mark.parametrize("opening", ["N = 4", "ptr .req r0", ".ifndef N\nN = 1\n.endif", "# one; two"])
def test_declarations_may_precede_the_syntax(opening):
    assert "f" in built(written("f.s", f"{opening}\n{ROUTINE.replace('@', '')}")).symbols
