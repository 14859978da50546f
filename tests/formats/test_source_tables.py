import re

import pytest
from token_mutation import unnoticed_changes

from gatewright import InputError, TableOptions, load_matrix, load_sbox
from gatewright.formats.tables.matrix_text import looks_like_matrix, parse_matrix
from gatewright.formats.tables.sbox_text import parse_table

BOX = (3, 8, 15, 1, 10, 6, 5, 11, 14, 13, 4, 2, 7, 0, 9, 12)
LIST = ", ".join(map(str, BOX))
NIBBLES = ", ".join(f"4'h{value:X}" for value in BOX)
BACKWARDS = ", ".join(f"4'h{value:X}" for value in BOX[::-1])
STRINGS = ", ".join(f'x"{value:X}"' for value in BOX)
STRINGS_BACKWARDS = ", ".join(f'x"{value:X}"' for value in BOX[::-1])
VECTOR = "64'h" + "".join(f"{value:X}" for value in BOX[::-1])


def each(pattern, count=16):
    return "".join(pattern.format(x=x, y=y) for x, y in enumerate(BOX[:count]))


def read(name, text, **options):
    return parse_table(text, TableOptions(**options), suffix="." + name.rpartition(".")[2])


SOURCES = [
    (
        "h",
        f"#ifndef S_H\n#define S_H\n#define N 16\nconst uint8_t\n S[N] PROGMEM = {{{LIST},}};\n#endif",
    ),
    ("c", f'#if 0\nint S[2] = {{1, 0}};\n#endif\nchar *t = "T = {{0, 1, 2, 3}}";\nint S[] = {{{LIST}}};'),
    (
        "c",
        f"int S[16] = {{{LIST}}};\nvoid f(void) {{ while (i--) T[S[i]] = i; int a = S[0], b = 2; }}",
    ),
    ("c", "const int S[16] = {" + each("0{y:o}, ") + "};"),
    ("c", "const int S[16] = {" + "".join(f"[{x}] = {BOX[x]}, " for x in range(15, -1, -1)) + "};"),
    ("c", "int s(int x) { switch (x) {\n" + each("case {x}: return {y};\n") + "} }"),
    ("h", f"#define S {{ \\\n {LIST} }}\n"),
    ("cpp", f"constexpr std::array<uint8_t, 16> S = {{{{{LIST}}}}};"),
    ("java", f"class A {{ static final byte[] S = new byte[] {{{LIST}}}; int f() {{ return S.length; }} }}"),
    ("go", f"package a\nvar s = [...]uint8{{\n{LIST},\n}}\nfunc F(a byte) byte {{ return s[a] }}"),
    ("rs", f"pub static S: [u8; 16] = [{LIST}];\nfn f<'a>(x: &'a u8) -> u8 {{ g(&S, x) }}"),
    ("py", f'"""Not T = [0, 1, 2, 3]."""\nS = [{LIST}]  # S = [1, 0]\nINV = [S.index(x) for x in range(16)]'),
    ("py", f"class A:\n    S: tuple = (\n        {LIST})\n    shape = (4, 4)\n"),
    ("sage", f"from sage.crypto.sbox import SBox\nS = SBox({LIST})\n"),
    ("js", f"const S = new Uint8Array([{LIST}]);"),
    ("m", f"% A box.\nS = uint8([{LIST.replace(',', '')}]);"),
    ("kt", f"val S = intArrayOf({LIST})"),
    ("svh", f"localparam logic [3:0] BOX [16] = '{{{NIBBLES}}};"),
    ("svh", f"localparam logic [3:0] BOX [15:0] = '{{{BACKWARDS}}};"),
    ("svh", f"localparam logic [15:0][3:0] BOX = {{{BACKWARDS}}};"),
    ("svh", f"localparam logic [0:15][3:0]\n BOX = {{{NIBBLES}}};"),
    ("sv", f"package p; parameter logic [15:0][3:0] S = {VECTOR}; endpackage"),
    ("sv", f"typedef logic [15:0][3:0] box_t;\nparameter box_t S = {{{BACKWARDS}}};"),
    ("v", "case (x)\n" + each("4'd{x}: y = 4'd{y};\n", 15) + "default: y = 4'd12;\nendcase"),
    ("v", "wire [3:0] s [0:15];\n" + each("assign s[4'd{x}] = 4'd{y};\n") + "assign y = s[x];"),
    ("vhd", f"type t is array (0 to 15) of std_logic_vector(3 downto 0);\nconstant BOX : t := ({STRINGS});"),
    (
        "vhd",
        f"TYPE t IS ARRAY (15 DOWNTO 0) OF bit_vector(3 DOWNTO 0);\nCONSTANT B : t := ({STRINGS_BACKWARDS});",
    ),
    ("vhd", f"constant BOX : rom_t(15 downto 0) := ({STRINGS_BACKWARDS});"),
    ("vhd", "constant B : t(15 downto 0) := (" + each('{x} => "{y:04b}", ', 15) + 'others => "1100");'),
    (
        "vhd",
        "case x is\n" + each('when x"{x:X}" => y <= x"{y:X}";\n') + 'when others => y <= "XXXX";\nend case;',
    ),
    ("vhd", "with x select y <=\n" + each('x"{y:X}" when x"{x:X}",\n', 15) + 'x"C" when others;'),
    ("txt", f"#include <stdint.h>\nconst uint8_t S[16] = {{{LIST}}};\nint f(int a) {{ return S[a]; }}"),
    ("txt", f"The S-box of my cipher\n[{LIST}]"),
    ("txt", f"S-box: [{LIST}]"),
    ("c", f"int S[] = {{{LIST[:-2]}\n#if 0\n13\n#else\n12\n#endif\n}};"),
    ("c", f"#define A\n#ifndef A\nint S[] = {{0, 1}};\n#else\nint S[] = {{{LIST}}};\n#endif"),
    ("c", f"#if defined(AES)\nconst int S[SIZE] = {{{LIST}}};\n#endif"),
    ("c", f"#define BITS 4\n#define N (1 << BITS)\nconst int S[N] = {{{LIST}}};"),
    ("cpp", f"const int S[16]{{{LIST}}};"),
    ("js", f"var i, S = [{LIST}], j;"),
    ("txt", f"S-box for my cipher:\nS = [{LIST}]"),
    ("txt", f"int n, S[16] = {{{LIST}}}, i;"),
    ("sage", f"S = SBox([{LIST}])\nprint(S.nonlinearity())"),
    ("m", f"if a\nb = 1;\nend\nS = [{LIST}];"),
    ("json", '{"comment": "a constant", "table": [' + each('"{y}", ')[:-2] + "]}"),
    ("scala", f"val S = Array({LIST})"),
    ("py", f"if a:\n    b()\nif __name__ == '__main__':\n    S = [{LIST}]"),
    ("c", f"const int S[] = {{{LIST}}};\nint sbox(int x) {{ return S[x]; }}"),
    (
        "v",
        "module m(input [3:0] x, output reg [3:0] y);\nalways @* case (x)\n"
        + each("{x}: y = {y};\n")
        + "endcase\nendmodule",
    ),
    ("json", f'```json\n// A box.\n{{"table": [{LIST}]}}\n```'),
    ("vhd", f"type t is array (0 to (2**4)-1) of bit_vector(3 downto 0);\nconstant B : t := ({STRINGS});"),
    (
        "vhd",
        "type t is array (natural range <>) of bit_vector(0 to 3);\n"
        f"constant B : t((2**N)-1 downto 0) := ({STRINGS_BACKWARDS});",
    ),
    ("m", "S = [ ...\n" + each("hex2dec('{y:x}'), ... % {x}\n") + "];"),
    ("m", "S = [3 8 15 1\n10 6 5 11\n14 13 4 2\n7 0 9 12];\ny = S(r, c);"),
    ("svh", f"localparam logic [3:0] BOX [] = '{{{NIBBLES}}};"),
    ("svh", f"localparam logic [3:0] BOX [p::N] = '{{{NIBBLES}}};"),
    ("vhd", f"type t is array (0 to 15) of bit_vector(1 to 4);\nconstant BOX : t := ({STRINGS});"),
]


@pytest.mark.parametrize(("name", "text"), SOURCES, ids=range(len(SOURCES)))
def test_sources(name, text):
    assert read(name, text).table == BOX


CASE = "case (x)\n" + each("4'd{x}: y = 4'd{y};\n") + "endcase"
SWITCH = "switch (x) {\n" + each("case {x}: return {y};\n") + "}"
FAULTS = [
    ("py", f"S = [{LIST}]\nS.reverse()", "line 2: S is set or changed"),
    ("py", f"S = [{LIST}]\nS[0], t = 5, 1", "line 2: S is set or changed"),
    ("py", f"S = [{LIST}]\nS = S[::-1]", "line 2: S is set or changed"),
    ("py", f"S = [{LIST}]\nS += S", "line 2: S is set or changed"),
    ("py", f"S = [{LIST}]\nrandom.shuffle(S)", "line 2: S is set or changed"),
    ("py", f"S = [{LIST}]\nT = S\nT[0] = 1", "S is set or changed"),
    ("py", f"S = [{LIST}] * 2", "follows the list"),
    ("py", f"S = [{LIST}] \\\n + [1]", "follows the list"),
    ("py", f"S = [{LIST}] if a else b", "follows the list"),
    ("py", f"S = inverse([{LIST}])", "precedes the list"),
    ("py", f"S = [x ^ 1 for x in [{LIST}]]", "the list|not a number"),
    ("py", f"S = SBox({LIST}).inverse()", "follows the list"),
    ("py", f"S = [{LIST.replace('10', 'a')}]", "'a' is"),
    ("c", f"int S[16] = {{{LIST}}};\nvoid f() {{ S[3] ^= 1; }}", "line 2: S is set or changed"),
    ("c", f"int S[16] = {{{LIST}}};\nvoid f() {{ tweak(S); }}", "S is set or changed"),
    ("c", f"#define N 32\nint S[N] = {{{LIST}}};", "declared with 32 entries but lists 16"),
    ("c", "int S[] = {0, 1,\n#ifdef A\n 2, 3,\n#else\n 3, 2,\n#endif\n 4, 5};", "is not a number"),
    ("txt", "int S[] = {0, 1,\n#ifdef A\n 2, 3,\n#else\n 3, 2,\n#endif\n 4, 5};", "is not a number"),
    ("c", "#ifdef A\nint S[] = {0, 1, 2, 3};\n#else\nint S[] = {1, 0, 2, 3};\n#endif", "line 4: S is set"),
    ("c", "int S[4] = {1, [2] = 3, 0, 2};", "some entries name their index"),
    ("c", "int S[2][4] = {{1, 2, 3}, {0, 4, 5, 6, 7}};", "declared with 4 entries but lists 3"),
    ("c", "uint8_t S[4] = {1, 2, 3, 256};", "256 does not fit in the 8 bits"),
    ("c", "int S[8];\nS[0] = 1; S[1] = 0; S[2] = 2; S[3] = 3;", "declared with 8 entries"),
    ("c", "int S[4] = {0, 1, 3, 2};\nint T[4] = {0, 1, 2, oops};", "choose one with --array: S, T"),
    ("m", "S = [0 1 3 2];\nS(2) = 3;", "line 2: S is set or changed"),
    ("svh", f"localparam [63:0] BOX = {VECTOR};", "--layout flat.*--layout reversed"),
    ("svh", f"localparam [63:0] BOX = {{{NIBBLES}}};", "--layout flat.*--layout reversed"),
    ("svh", f"localparam box_t BOX = '{{{NIBBLES}}};", "range of BOX is not in this file"),
    ("svh", f"localparam logic [2:0] BOX [16] = '{{{NIBBLES}}};", "does not fit in the 3 bits"),
    ("svh", f"localparam logic [3:0] BOX [1:16] = '{{{NIBBLES}}};", "has no end at 0"),
    ("v", "case (x)\n" + each("4'd{x}: y = 4'd{y};\n", 8) + "endcase", "8 entries for 4 bits"),
    ("v", "case (~x)\n" + each("4'd{x}: y = 4'd{y};\n") + "endcase", "one plain name"),
    ("v", "case (x)\n" + each("4'd{x}: y = 4'd{y};\n") + "endcase\ny = ~y;", "y is set or changed"),
    ("vhd", f"constant BOX : rom_t := ({STRINGS});", "range of box is not in this file"),
    ("txt", "S = [0, 1, 3, 2]\n4 5 6 7", "line 2: '4567' follows"),
    ("txt", "4 5 6 7\n[0, 1, 3, 2]", "line 1: a number stands outside"),
    ("vhd", f"constant B : t(indices)(15 downto 0) := ({STRINGS});", "range of b"),
    ("csv", "x,y\n" + each("{x},\n"), "no outputs beside it"),
    ("txt", "S(x) 0 1 2 3\nx 1 2 3 0", "put the inputs before the outputs"),
    ("csv", "out,in\n0,1\n1,2\n2,3\n3,0", "put the inputs before the outputs"),
    ("json", '{"table": [0, 1, 3, 2], "inputs": 3}', '"inputs" is 3'),
    ("c", f"#if (0)\nint S[] = {{{LIST}}};\n#endif", "no table"),
    ("cs", f"#if false\nint[] S = {{{LIST}}};\n#endif", "no table"),
    ("c", f"#if 1\nint a;\n#else\nint S[] = {{{LIST}}};\n#endif", "no table"),
    ("c", "#if 0 || A\nint S[] = {0, 1, 2, 3};\n#else\nint S[] = {1, 0, 2, 3};\n#endif", "S is set"),
    ("c", f"#ifdef A\nconst int S[] = {{{LIST}}};\n#else\nint *T;\n#endif", "depends on '#ifdef A'"),
    ("c", "const int S[N] = {1, 1, 3, 2};", "does not settle the length N"),
    ("c", f"const int S[1 << 5] = {{{LIST}}};", "declared with 32 entries"),
    ("c", f"typedef int box[32];\nconst box S = {{{LIST}}};", "declared with 32 entries"),
    ("c", "const BYTE S[4] = {1, 2, 3, 256};", "does not fit in the 8 bits"),
    ("c", "int S[4];\nvoid f() { if (a)\nS[0] = 1; S[1] = 0; S[2] = 2; S[3] = 3; }", "under a condition"),
    ("c", "const int S[2][64] = {" + f"{{{', '.join([LIST] * 4)}}}," * 2 + "};", "an S-box of its own"),
    ("cpp", f"const int S[16]{{{LIST}}};\nconst int RC[4] = {{1, 2, 4, 8}};", "--array: S, RC"),
    ("py", f"S = np.array([{LIST}], dtype=bool)", "does not fit in the 1 bits"),
    ("py", f"S = {{{LIST}}}", "a set has no order"),
    ("py", f"S[::-1] = [{LIST}]", "sets a part of S"),
    ("m", "S = [0 1; 3 2];\ny = S(x + 1);", "line 2: one index runs down the columns"),
    (
        "vhd",
        f"type t is array (idx) of bit_vector(15 downto 0);\nconstant B : t := ({STRINGS});",
        "range of b",
    ),
    *[(name, f"S = [{LIST}], T", "follows the list") for name in ("py", "txt", "jl")],
    *[(name, "a,b,c,S = [0, 1, 3, 2]", "unpacked") for name in ("py", "txt", "jl")],
    ("txt", "x = 1\na,b,c,S = [0, 1, 3, 2]", "unpacked"),
    ("txt", f"S = [{LIST}], T\nx = 1", "follows the list"),
    ("cpp", "auto S = (4, 2);", "not its entries"),
    ("txt", "int f(int x) { switch (x) { case 0: return '1'; case 1: return '0'; } }", "characters"),
    ("svh", "localparam bit unsigned S [4] = '{0, 1, 3, 2};", "does not fit in the 1 bits"),
    ("jl", f"if false\nS = [{LIST}]\nend", "under 'if'"),
    ("v", f"always @* if (en) begin {CASE} end", "under 'if'"),
    ("js", f"const P = [{LIST}];\nconst f = x => P[x] ^ 1;", "may compute the real table"),
    ("py", f"P = [{LIST}]\nT = make()", "may compute the real table"),
    ("py", f"a, *S = [{LIST}]", "unpacked"),
    ("rs", "let (a, b, c, d) = (0, 1, 3, 2);", "unpacked"),
    *[(name, "auto S = vector(4, 2);", "not its entries") for name in ("cpp", "txt")],
    ("js", "S = new Uint8Array(4, 2)", "not its entries"),
    ("sage", "S = vector(GF(2), [0, 1, 3, 2])", "does not fit in the 1 bits"),
    ("txt", "char S[] = {'0', '1', '3', '2'};", "characters"),
    ("txt", "{'0', '1', '3', '2'}", "characters"),
    ("svh", "localparam bit S [4] = '{0, 1, 3, 2};", "does not fit in the 1 bits"),
    ("svh", "typedef logic t;\nlocalparam t S [4] = '{0, 1, 3, 2};", "does not fit in the 1 bits"),
    ("svh", "localparam byte S [4] = '{0, 1, 3, 256};", "does not fit in the 8 bits"),
    ("v", "reg [2:0] z, y;\nalways @* " + CASE, "does not fit in the 3 bits"),
    ("v", "module m(input [3:0] x, output reg y);\nalways @* " + CASE, "does not fit in the 1 bits"),
    ("v", "wire [2:0] x;\nalways @* " + CASE, "16 entries for the 3 bits"),
    ("v", "x = ~a;\n" + CASE, "x is set or changed"),
    ("v", "wire [2:0] s [0:15];\n" + each("assign s[{x}] = {y};\n"), "does not fit in the 3 bits"),
    ("c", f"bool s(int x) {{ {SWITCH} }}", "does not fit in the 1 bits"),
    ("c", f"int s(int x) {{ x ^= 1; {SWITCH} }}", "must open a function"),
    ("c", f"int s(int x) {{ if (x == 3) return 0; {SWITCH} }}", "must open a function"),
    ("c", f"int s(int x) {{ if (x) {{ {SWITCH} }} }}", "must open a function"),
    ("py", f"if False:\n    a = 1\n    S = [{LIST}]", "under 'if'"),
    ("py", f"if False: S = [{LIST}]", "under 'if'|no place"),
    ("py", f"try:\n    from a import *\nexcept E:\n    class A:\n        S = [{LIST}]", "under 'except'"),
    ("m", f"if 0\n  S = [{LIST}];\nend", "under 'if'"),
    ("js", f"if (false) {{\n var S = [{LIST}];\n}}", "under 'if'"),
    ("js", f"if (false)\n S = [{LIST}];", "under 'if'"),
    ("rs", f"#[cfg(any())]\nconst S: [u8; 16] = [{LIST}];", "under 'cfg'"),
    ("rs", f"#[cfg(test)]\nmod t {{\nuse a;\nconst S: [u8; 16] = [{LIST}];\n}}", "under 'cfg'"),
    ("py", f"P = [{LIST}]\ndef f(x):\n    return P[x] ^ 1", "may compute the real table"),
    ("py", f"S4 = [{LIST}]\nSBOX = [S4[x >> 4] << 4 | S4[x & 15] for x in range(256)]", "SBOX is not a"),
    ("c", f"const int S[] = {{{LIST}}};\nint sbox(int x) {{ return S[x] ^ 1; }}", "sbox is not a literal"),
    ("c", f"const int K[8 * 16] = {{{', '.join([LIST] * 8)}}};", "8 S-boxes of 16 entries"),
    ("txt", each("{y:x}") * 8, "8 S-boxes of 16 entries|--digits"),
    ("json", '{"table": [0, 1, 3, 2], "bit_order": "msb"}', '"bit_order" is unknown'),
    ("json", '{"table": [0, 1, 3, 2], "inverse": true}', '"inverse" is unknown'),
    ("json", '{"table": [0, 1, 3, 2], "m": 3, "outputs": 2}', "disagree"),
    ("txt", "y1 0\ny0 1\ny2 3\ny3 2", "'y0' follows 'y1'"),
]


@pytest.mark.parametrize(("name", "text", "message"), FAULTS, ids=range(len(FAULTS)))
def test_what_is_not_understood_is_refused(name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


C_BOX = f"int S[16] = {{{LIST}}};\n"
PYTHON_BOX = f"S = [{LIST}]\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c", C_BOX + "void f() { int *p = (int *) S; p[0] = 1; }"),
        ("c", C_BOX + "void f() { int *p = &S[1]; *p++ = 1; }"),
        ("c", C_BOX + "void f() { *(S + 1) = 1; }"),
        ("c", C_BOX + "void f() { SWAP(t, S[0], S[1]); }"),
        ("c", C_BOX + "void g(int n, int *t) { t[n] = 0; }\nvoid f() { g(1, S); }"),
        ("c", f"#ifdef A\n{C_BOX}#else\n#define S other\n#endif"),
        ("cpp", C_BOX + "void f() { for (auto &v : S) v ^= 1; }"),
        ("java", f"class A {{ int[] S = {{{LIST}}}; {{ System.arraycopy(T, 0, S, 0, 4); }} }}"),
        ("java", f"class A {{ int[] S = {{{LIST}}}; {{ S[0] >>>= 1; }} }}"),
        ("go", f"var S = []byte{{{LIST}}}\nfunc init() {{ copy(S, T) }}"),
        ("rs", f"static mut S: [u8; 16] = [{LIST}];\nfn f() {{ g(&mut S) }}"),
        ("js", PYTHON_BOX + "S.forEach((v, i, all) => { all[i] = v ^ 1; });"),
        ("js", PYTHON_BOX + "S.map(change);"),
        ("js", PYTHON_BOX + "const f = (t) => { t[0] = 1; };\nf(S);"),
        ("js", "S = [[0, 1], [3, 2]];\nS.forEach(row => row.reverse());"),
        ("py", PYTHON_BOX + "S.__imul__(2)"),
        ("jl", PYTHON_BOX + "reverse!(S)"),
        ("py", PYTHON_BOX + "T = S\nU = T\nU.reverse()"),
        ("py", PYTHON_BOX + "def g(n, t):\n    t[0] = n\ng(1, S)"),
        ("py", PYTHON_BOX + "box = T if inverse else S\nbox[0] = 1"),
        ("py", PYTHON_BOX + "boxes = [S, T]\nboxes[0][0] = 1"),
        ("py", "T = " + PYTHON_BOX + "T[0] = 1"),
        ("py", "S = ([0, 1], [3, 2])\nfor row in S:\n    row.reverse()"),
        ("py", "S = [[0, 1], [3, 2]]\nrow = S[0]\nrow[0] = 1"),
    ],
)
def test_naming_a_table_does_not_hide_a_change(name, text):
    with pytest.raises(InputError, match="S is set or changed"):
        read(name, text, array="S")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c", C_BOX + "void g(int *s, int *t) { s[0] = t[s[0]]; }\nvoid f() { int *p = S; p = 0; g(a, S); }"),
        ("c", f"#ifdef A\n{C_BOX}#else\nint *T;\n#endif"),
        ("py", PYTHON_BOX + "def g(s, t):\n    s[0] = t[s[0]]\ndef h(t):\n    t[0] = 1\ng(a, S)"),
        ("py", PYTHON_BOX + "T = S.copy()\nT[0] = 1"),
        ("js", PYTHON_BOX + "S.forEach((v, i) => { T[v] = i; });"),
        ("py", "if fast:\n    " + PYTHON_BOX),
        ("py", PYTHON_BOX + "T = S[:]\nT[0] = 1"),
    ],
)
def test_a_table_that_is_only_read_elsewhere(name, text):
    assert read(name, text, array="S").table == BOX


@pytest.mark.parametrize("suffix", [".txt", ".json", ".py", ".m"])
def test_long_rows_and_their_comments(suffix):
    rows = [[(row * column) % 3 % 2 for column in range(70)] for row in range(1, 4)]
    text = ",\n".join(map(str, rows))
    text = {
        ".py": f"# {rows[0]}\nM = [{text}]",
        ".m": f"% {rows[0]}\nM = [" + text.replace("],", "").replace("[", ""),
    }.get(suffix, f"[{text}]")
    assert parse_matrix(text, suffix=suffix) == load_matrix(rows)
    assert looks_like_matrix(text, suffix)


def test_options_settle_what_the_code_leaves_open():
    assert read("vh", f"localparam [63:0] BOX = {VECTOR};", layout="reversed").table == BOX
    assert read("c", f"const int S[16] = {{{LIST}}};\nvoid f() {{ use(S); }}").table == BOX
    boxes = f"const int S[2][16] = {{{{{str(BOX[::-1])[1:-1]}}},\n{{{LIST}}}}};"
    with pytest.raises(InputError, match=r"--array 'S\[0\]'"):
        read("c", boxes)
    picked = read("c", boxes, array="S[1]")
    assert (picked.table, picked.read_as) == (BOX, "a 4-bit S-box from S[1] on line 2")


@pytest.mark.parametrize(
    "text",
    [
        "{02} {03} {01} {01}\n{01} {02} {03} {01}\n{01} {01} {02} {03}\n{03} {01} {01} {02}",
        "x x+1 1 1\n1 x x + 1 1\n1 1 x 1+x\nx+1 1 1 x",
        "\u03b1,\u03b1\u2075\u00b2+1,1,1\n1,\u03b1,\u03b1+1,1\n1,1,\u03b1,\u03b1+1\n\u03b1+1,1,1,\u03b1",
        r"\alpha & \alpha^{-50}+1 & 1 & 1 \\ 1 & \alpha & 3 & 1 \\ 1 & 1 & 2 & 3 \\ 3 & 1 & 1 & 2",
        "M = matrix(F, [[a, a + 1, 1, 1], [1, a, a+1, 1], [1, 1, a, a+1], [a+1, 1, 1, a]])",
        "circ(x, x+1, 1, 1)",
        "0: 2 3 1 1\n1: 1 2 3 1\n2: 1 1 2 3\n3: 3 1 1 2",
    ],
)
def test_entries_of_a_field(text):
    assert load_matrix(text, poly=0x11B) == load_matrix("aes_mixcolumns")


def test_packed_words():
    rows = load_matrix("[0x3, 0x6, 0x4]", format="packed-rows")
    assert rows == load_matrix([[1, 1, 0], [0, 1, 1], [0, 0, 1]])
    assert load_matrix([3, 6, 4], format="packed-columns") == rows.transpose()


def test_the_reading_is_recorded():
    assert load_sbox("My box\n\n" + LIST).read_as == "a 4-bit S-box from line 3"
    assert load_matrix("1 0 1\n0 1 1").read_as == "y = Mx with a 2x3 matrix over GF(2) from line 1"
    assert load_sbox("present").read_as == load_matrix("midori").read_as == ""


MUTATED = {
    "rows.txt": "# A comment\n7 6 0 4\n2 5 1 3\n",
    "pairs.csv": "0,2\n1,0\n2,3\n3,1\n",
    "header.txt": "x 0 1 2 3\nS 2 0 3 1\n",
    "list.json": "[2, 0, 3, 1]",
    "array.c": "int S[4] = {2, 0, 3, 1};",
    "keys.c": "int S[4] = {[1] = 0, [0] = 2, [2] = 3, [3] = 1};",
    "array.py": "S = SBox([2, 0, 3, 1])",
    "array.rs": "const S: [u8; 4] = [2, 0, 3, 1];",
    "assigned.txt": "S[0] = 2;\nS[1] = 0;\nS[2] = 3;\nS[3] = 1;",
    "packed.svh": "parameter [3:0][1:0] S = {2'd1, 2'd3, 2'd0, 2'd2};",
    "case.v": "case (x)\n2'd0: y = 2;\n2'd1: y = 0;\n2'd2: y = 3;\n2'd3: y = 1;\nendcase",
    "array.vhd": "constant S : t(3 downto 0) := (1, 3, 0, 2);",
    "matrix.txt": "1 1 0\n0 1 1\n1 0 0\n",
    "matrix.csv": "3,2\n1,1\n0,1\n1,0\n",
    "matrix.md": "1101\n0110\n1000\n",
    "matrix.py": "M = [[1, 1, 0], [0, 1, 1]]",
    "matrix.m": "M = [1 1 0; 0 1 1];",
    "matrix.tex": "poly 0x13\n{02} {03}\nx+1 1\n",
    "matrix.tsv": "poly 0x13\ncirculant 2 3 1\n",
}


def is_harmless(old, new, before, after):
    """The changes that leave the table what it was."""
    return bool(
        # Any type that holds the entries will do, and without its type the table still has its name.
        (old in ("int", "const", "u8", "t", "parameter", "constant") and re.fullmatch(r"\w*", new))
        # Labels, and the input of a case, may have any name.
        or old + after in ("x 0 1 2 3", "S 2 0 3 1")
        or (old + after == "x)" and new.isidentifier())
        # A list in round brackets is still that list.
        or (old == "SBox" and not new)
        # In a plain grid, one separator is as good as another.
        or (old == "," and new == "&")
        # Spaces separate too, and the bits of a row may run together.
        or (old == "," and not new)
        # A line of sizes is redundant, and may turn into a title.
        or (before, after) == ("3", "2")
        # The colon of a declaration, and the width of a key that still fits, say nothing of the entries.
        or (old == ":" and before.endswith(("S", "S ", "0) ")))
        # A length that the file does not define, as when it is in another header, cannot be checked.
        or (
            before.endswith(("S[", "parameter [", "t(", "[u8", "[u8; "))
            and not new.isdigit()
            and old in "34;"
        )
        or (before.endswith("[u8") and old == ";")
        or (not before and after.startswith("'d"))
        # A statement needs no semicolon at the end of its line.
        or (old == ";" and not after and new in ("", ","))
        # A leading zero, or the sign of a zero, leaves a number as it is.
        or (old.isdigit() and new.isdigit() and int(old) == int(new))
    )


@pytest.mark.parametrize("name", MUTATED)
def test_every_token_counts(name):
    suffix = "." + name.partition(".")[2]
    parse = parse_matrix if name.startswith("matrix") else parse_table

    def result(text):
        function = parse(text, suffix=suffix)
        return function, function.read_as

    changes = unnoticed_changes(MUTATED[name], result, skip="#.*", harmless=is_harmless)
    assert not changes
