"""A table in code is read only if every other mention of it can do nothing but read it."""

import pytest

from gatewright import InputError, TableOptions
from gatewright.formats.tables.matrix_text import parse_matrix
from gatewright.formats.tables.sbox_text import parse_table

BOX = (7, 6, 0, 4, 2, 5, 1, 3)
LIST = ", ".join(map(str, BOX))
#: For each kind of file, its extension and its text, with @ for the code below the table.
FILES = {
    "c": ("c", f"unsigned char S[8] = {{{LIST}}};\n@"),
    "c body": ("c", f"unsigned char S[8] = {{{LIST}}};\nint main(void) {{ @ }}"),
    "const": ("c", f"static const unsigned char S[8] = {{{LIST}}};\nint main(void) {{ @ }}"),
    "cpp": ("cpp", f"int S[8] = {{{LIST}}};\n@"),
    "cpp body": ("cpp", f"std::array<int, 8> S = {{{LIST}}};\nint main() {{ @ }}"),
    "cs": ("cs", f"class A {{ static readonly byte[] S = {{{LIST}}};\nstatic A() {{ @ }} }}"),
    "java": ("java", f"class A {{ static final int[] S = {{{LIST}}};\nint f(int x) {{ @ }} }}"),
    "go": ("go", f"var S = []byte{{{LIST}}}\nfunc f(x byte) byte {{\n@\n}}"),
    "js": ("js", f"const S = [{LIST}];\n@"),
    "py": ("py", f"S = [{LIST}]\n@"),
    "numpy": ("py", f"import numpy as np\nS = np.array([{LIST}])\n@"),
    "tuple": ("py", f"S = ({LIST})\n@"),
    "rows": ("py", "S = [[7, 6, 0, 4], [2, 5, 1, 3]]\n@"),
    "jl": ("jl", f"S = [{LIST}]\n@"),
    "m": ("m", f"S = [{LIST}];\n@"),
    "kt": ("kt", f"val S = intArrayOf({LIST})\nfun f(x: Int) {{\n@\n}}"),
    "scala": ("scala", f"val S = Array({LIST})\n@"),
    "swift": ("swift", f"var S = [{LIST}]\n@"),
    "rs": ("rs", f"fn f() {{ let mut S = [{LIST}];\n@ }}"),
    "rs const": ("rs", f"fn f() {{ let S = [{LIST}];\n@ }}"),
    "ts": ("ts", f"const S: number[] = [{LIST}];\n@"),
    "sv": ("sv", f"module m(input [2:0] x, output [2:0] y); logic [2:0] S [8] = '{{{LIST}}};\n@ endmodule"),
    "vhd": ("vhd", f"type t is array (0 to 7) of integer; signal S : t := ({LIST});\nbegin @"),
    "txt": ("txt", f"const S = [{LIST}];\n@"),
}
CHANGES = {
    "c": [
        "#define P (&S[0])\nvoid f() { *P = 2; }", "#define printf wipe\nvoid f() { printf(S); }",
        "void f() { EACH(p, S) { *p = 1; } }", "void f() { SET(S[0]; }",
        "void f() { long v = (long) S; *(char *) v = 1; }",
        "#define X(a, b) ((a) ^= (b))\nvoid f() { X(S[0], 3); }",
        "#define X(a, b) a ^= b\n#define Y(c) X(c, 1)\nvoid f() { Y(S[0]); }",
        "#define AT(i) S[i]\nvoid f() { AT(0) = 3; }", "#define AT(i) (S[i])\nvoid f() { AT(0)++; }",
        "#define T S\nvoid f() { T[0] = 3; }", "#define SET ^= 1\nvoid f() { S[0] SET; }",
        "#define OP(a, o) a o 1\nvoid f() { OP(S[0], ^=); }", "unsigned char *get(void) { return S; }",
        "struct c { unsigned char *t; } k = { S };\nvoid f() { k.t[0] = 1; }",
        "struct c k = { .t = S };\nvoid f() { g(&k); }",
        "unsigned char *p;\nvoid g(unsigned char *t) { p = t; }\nvoid f() { g(S); p[0] = 1; }",
        "void g(unsigned char t[8]) { t[0] = 1; }\nvoid f() { g(S); }",
        "void g(const unsigned char *t) { ((unsigned char *) t)[0] = 1; }\nvoid f() { g(S); }",
    ],
    "c body": [
        "use(S);", "SET(S[0]);", 'scanf("%c", &S[0]);', "0[S] = 1;", "*S = 1;", "(*S)++;", "++*S;", "--S[1];",
        "if (a) S[0]++;", "if (a) (S[0]) = 1;", "if (a) *S = 1;", "a = S[0] = 1;", "(a ? S : T)[0] = 1;",
        "char *p = S + 1; p[0] = 1;", "char *p; p = q = S; *p = 1;", "*(1 + S) = 1;", "memset(S + 1, 0, 2);",
        "memcpy(&S[1], T, 2);", 'sprintf(S, "a");', "((int *) S)[0] = 1;", "*(int *) S = 1;",
        "T[S[0]++] = 1;", "for (char *p = S; p < S + 8; p++) *p ^= 1;", "k->t = S; g(k);", "*q = S;",
        "T[0] = S; T[0][0] = 1;", "char *p = &S[0]; *(p++) = 1;", "char *p = S, **q = &p; **q = 1;",
        "x = (unsigned char *) &S[0]; *x = 1;", "char *p = S; *++p = 1;", 'asm("" : "=m"(S[0]));',
        "char *p = S; a = b; *p = 1;",
    ],
    "cpp": [
        "void g(int &v) { v ^= 3; }\nvoid f() { g(S[0]); }",
        "typedef int &R;\nvoid g(R v) { v = 3; }\nvoid f() { g(S[0]); }",
        "template <class T> void g(T &&v) { v = 3; }\nvoid f() { g(S[0]); }",
        "void g(int (&t)[8]) { t[0] = 3; }\nvoid f() { g(S); }", "int &at(int i) { return S[i]; }",
        "struct K { int &v; K() : v(S[0]) { v = 1; } };",
    ],
    "cpp body": [
        "S.at(1) ^= 3;", "std::reverse(&S[0], &S[8]);", "std::sort(S.begin(), S.end());", "std::cin >> S[0];",
        "std::swap(S[0], S[1]);", "int &v = S[0]; v = 1;", "auto &&v = S[0]; v = 1;", "int &v{S[0]}; v = 1;",
        "int &v(S[0]); v = 1;", "(a ? S[0] : S[1]) = 1;", "S.data()[0] = 1;", "*S.begin() = 1;", "S.fill(0);",
        "auto &[a, b] = S; a = 1;", "std::tie(S[0], a) = p;", "auto &T = S; T[0] = 1;", "S.front() = 1;",
        "for (int &v : S) v++;", "std::span<int> t(S); t[0] = 1;", "auto g = [](int &v) { v = 1; }; g(S[0]);",
        "std::copy(T, T + 8, S.begin());", "std::max(S[0], S[1]) = 1;", "(a, S[0]) = 1;", "S[0] xor_eq 1;",
    ],
    "cs": [
        "Swap(ref S[0], ref S[1]);", "Get(out S[0]);", "Array.Reverse(S);", "T.CopyTo(S, 0);",
        "ref byte v = ref S[0];", "(S[0], S[1]) = (1, 2);", "var t = S.AsSpan(); t[0] = 1;",
    ],
    "java": [
        "Arrays.sort(S);", "int[] t = S; t[0] = 1;", "A.S[0] = 1;", "return S;", "new B(S);",
        "this.t = S; t[0]++;",
    ],
    "go": [
        "S[0], S[1] = S[1], S[0]", "a, S[1] = 1, 2", "t := S[1:]\nt[0] = 1", "p := &S[0]\n*p = 1",
        "rand.Read(S)", "for S[0] = range T {}", "a, t := 1, S\nt[0] = 1", "var t []byte = S\nt[0] = 1",
        "S[0]++",
    ],
    "js": [
        "const T = Object.assign(S, [1]);",
        "function f() { [S[0], S[1]] = [S[1], S[0]]; }", "({a: S[0]} = b);", "for (S[0] of T) {}",
        "S.length = 4;", "Object.assign(S, T);", "const o = {t: S}; o.t[0] = 1;", "const o = {S}; g(o);",
        "S[0] ||= 1;", "S[0] ??= 1;", "const t = a || S; t[0] = 1;", "S['reverse']();", "eval('S[0] = 1');",
        "const [t] = [S]; t[0] = 1;", "S?.reverse();", "function g(t = S) { t[0] = 1; }",
        "function g() { arguments[0][0] = 1; }\ng(S);", "delete S[0];", "[S[0] = 1] = T;", "S.set(T);",
        "S.copyWithin(0, 4);", "if (a) [S[0], b] = T;",
    ],
    "py": [
        "def assign(t, i): t[i] = 0\nassign(S, 1)", "def select(t): t.sort()\nselect(S)",
        "if 1: S[0]: int = 1",
        "class A:\n    def f(self, t, k): t.sort()\n    def g(self): A.f(self, S, 0)",
        "from random import shuffle as log\nlog(S)", "@d\ndef g(t): pass\ng(S)", "T = max(S, U)\nT[0] = 1",
        "class A:\n  def g(this, t, u): t[0] = 1\n  def h(self): self.g(S, 1)",
        "S[0], \\\n    t = 6, 7", "a = S[0], b = 1, 2", "(S[0]) = 1", "[S[0], a] = 1, 2",
        "(a, (b, S[0])) = T", "for S[0] in T: pass", "for a, S[0] in T: pass", "with f() as S[0]: pass",
        "del a, S[0]", "S[0]: int = 1", "if a: S[0], b = 1, 2", "S[:] = T", "list.reverse(S)",
        "g = S.reverse\ng()", "globals()['S'][0] = 1", "exec('S[0] = 1')", "from other import *",
        "def len(t): t[0] = 1\nlen(S)", "def g(t=S): t[0] = 1", "def g(a, t): t[0] = 1\ng(t=S, a=1)",
        "def g(*a): a[0][0] = 1\ng(S)", "a, t = 1, S\nt[0] = 1", "t, a = S, 1\nt[0] = 1",
        "d = {'a': S}\nd['a'][0] = 1", "d = dict(a=S)", "for t in S, T:\n    t[0] = 1",
        "for t in (S, T):\n    t[0] = 1", "t = a or S\nt[0] = 1", "(t := S)[0] = 1", "t = S\nt *= 2",
        "g = lambda: S", "(lambda t: t.reverse())(S)", "class A:\n    t = S\nA.t[0] = 1", "*a, S[0] = T",
        "print(f'{S.pop()}')", "def g():\n    global t\n    t = S\ng()\nt[0] = 1",
        "match S:\n    case t: t[0] = 1", "a = [S] * 2\na[0][0] = 1",
        "def g():\n    t = S\n    return t\ng()[0] = 1", "t = [S][0]\nt[0] = 1", "print(S.pop())",
        "x = 1; S[0], a = T",
    ],
    "numpy": [
        "T = S.reshape(2, 4)\nr = T[0]\nr ^= 1", "T = S[None]\nr = T[0]\nr ^= 1", "a.sum(0, None, S)",
        "k = slice(0, 4)\nT = S[k]\nT ^= 1",
        "T = np.asarray(S)\nT ^= 3", "np.bitwise_xor(S, 3, out=S)", "T = S[:]\nT[0] = 1", "S.T[0] = 1",
        "T = np.array(S, copy=False)\nT[0] = 1", "np.dot(a, b, S)", "S.flat[0] = 1", "S.shape = (2, 4)",
        "T = S[...]\nT += 1", "a.dot(b, S)", "S.dot(a, out=S)", "T = np.matrix(S, copy=False)\nT[0] = 1",
    ],
    "tuple": [
        "for (name, S) in T: pass", "for [i, (S, j)] in T: pass", "if True: S: tuple = S[::-1]",
        "for S in T: pass", "from a import b, S", "import a as S", "def S(): pass", "a, S = T", "S: list = T",
        "from a import (b,\n S)", "(S := T)", "S += (1,)", "with a as (b, S): pass",
    ],
    "rows": [
        "for row, i in zip(S, range(3)):\n    row[i] ^= 1", "A = list(S)\nA[0][2] = 1",
        "A = S[:]\nA[0][2] = 1", "A = S.copy()\nA[0][2] = 1", "a, b = S\na[0] = 1",
        "[row.reverse() for row in S]", "A = [*S]\nA[0][0] = 1", "A = [row for row in S]\nA[0][0] = 1",
        "A = S + []\nA[0][0] = 1", "max(S)[0] = 1", "sorted(S, key=g)",
        "for p in enumerate(S):\n    r = p[1]\n    r[0] = 1", "list(map(list.reverse, S))", "g(*S)",
        "for i, (a, b) in enumerate(zip(S, T)):\n    a[0] = 1", "A = S * 1\nA[0][0] = 1",
    ],
    "jl": [
        "for (i, S) in T\nend",
        "S .= 0", "S .+= 1", "S[1] \u22bb= 1", "t = @view S[1:2]\nt[1] = 0", "t = view(S, 1:2)",
        "S[1], a = 1, 2", "S |> reverse!", "@. S = S + 1",
    ],
    "m": [
        "if x > 1 [S, i] = sort(S); end",
        "[S, t] = deal(1, 2);", "[t S] = f();", "load other.mat", "eval('S(1) = 0');", "for S = 1:2\nend",
        "S(1)++;",
    ],
    "kt": [
        "S.reverse()", "S.set(0, 1)", "S.apply { this[0] = 1 }", "with(S) { reverse() }",
        "val t = S\nt[0] = 1",
    ],
    "scala": ["S(0) = 1", "S.update(0, 1)", "S update (0, 1)", "val t = S\nt(0) = 1"],
    "swift": ["swap(&S[0], &a)", "S.swapAt(0, 1)", "S[0].negate()"],
    "rs": [
        "S.swap(0, 1);", "for v in S.iter_mut() { *v = 1; }", "let v = &mut S[0];", "set!(S[0]);",
        "let ref mut v = S[0]; *v = 1;", "(S[0], a) = (1, 2);", "S[0].add_assign(1);",
    ],
    "sv": [
        'initial $readmemh("s.hex", S);', "initial S.reverse();", "initial t(S[0]);", "sub u(.o(S[0]));",
        "always @(x) S[0] <= 1;", "initial {a, S[0]} = 0;", "initial if (a) S[0] <= 1;", "sub u(.S);",
        "sub u(.*);", 'initial a = $fscanf(f, "%d", S[0]);', "initial `SET(S[0]);",
        "always @(x) {a, S[0]} <= 0;",
    ],
    "vhd": [
        "process begin if a then p(S(0)); end if; end process;",
        "S(0) <= 1;", "p(S);", "u : entity work.e port map (o => S(0));", "alias v : t is S;",
        "(a, S(0)) <= b;",
    ],
    "txt": ["S.reverse();", "tweak(S);"],
}  # fmt: skip
READS = {
    "c": [
        "#define SUB(x) (S[(x) & 7] << 1 | S[(x) >> 3])\nint f(int a) { return SUB(a); }",
        "#define SUB(x) S[x]\nint f(int a) { a = SUB(a); return a; }",
        "#define ROL(a, n) ((a) << (n) | (a) >> (8 - (n)))\nint f(int a) { return ROL(S[a], 1); }",
        "extern char S[8];\nint twice(int a) { a <<= 1; return a; }\nint f() { return twice(S[0]); }",
        "void g(const unsigned char *t, int *s) { *s = t[*s]; }\nvoid f() { g(S, &a); }",
    ],
    "c body": [
        "x = S[i];", "x ^= S[a] ^ b;", "return S[x];", "n = sizeof S / sizeof(S[0]);", "T[S[i]] = i;",
        "x = a & S[i];", "if (S[i] == x) return i;", 'printf("%d", S[i]);', "memcpy(T, S, 8);",
        "x = (int) S[i] << 8;", "x = *(S + i);", "x = a ? S[i] : S[j];", "int t[2] = {S[0], S[1]};",
        "x = a * S[i];", "while (S[i]) i++;", "*p++ = S[*q++];", "x = (a + b) & S[i];", "switch (S[i]) { }",
        "for (i = 0; i < S[0]; i++) x++;", "x = (a) & S[i];",
    ],
    "const": ["use(S, &S[1]); SET(S[0]);"],
    "cpp body": [
        "for (auto v : S) std::cout << v << S[0];", "x = S.at(1) + S.size();", "x = a >> S[i];",
        "x = static_cast<int>(S[i]);", "for (const auto &v : S) x += v;",
    ],
    "cs": ["x = (byte)(S[a] ^ S.Length);", "foreach (var v in S) Use(v);"],
    "java": [
        "return S[x & 7] & 0xff;", "int[] t = S.clone(); t[0] = 1;", "g(S[x], A.S[1]);",
        "for (int v : S) g(v);", "System.arraycopy(S, 0, T, 0, 8);",
        "System.out.println(Arrays.toString(S));",
    ],
    "go": [
        "a, b = S[a], S[b]", "for i, v := range S {\nT[v] = byte(i)\n}", "return S[x] ^ byte(len(S))",
        "copy(T, S)",
    ],
    "js": [
        "const T = S.map(x => x ^ 1);", "[a, b] = [S[a], S[b]];", "module.exports = { S };",
        "const T = [...S];", "for (const v of S) console.log(v, S);",
        "for (let i = 0; i < S.length; i++) T[S[i]] = i;",
    ],
    "py": [
        "a, b = S[a], S[b]", "T = [S[x] for x in range(len(S))]", "for i, v in enumerate(S):\n    T[v] = i",
        "assert sorted(S) == list(range(8))", "def f(x):\n    return S[x] ^ S[x >> 1], 1",
        "if x in S: print(S)", "g(S[0], key=S[1])", "T = {v: i for i, v in enumerate(S)}",
        "T = list(S)\nT.reverse()", "T = S[::-1]", "def sub(x, box=S):\n    return box[x]",
        "x = S[a] if b else S[c]", "if S[a] == 1: b = 2", "T[S[a]], b = 1, 2",
        "def f(box):\n    return [box[x] for x in range(len(box))]\nprint(f(S))", "print(f'{S[0]} {S}')",
        "print(f'{g(S[0]):02x} {len(S)=} (S)')", '"""S.reverse() {S.sort()}"""',
        "T = {S[i]: i for i in range(8)}", "for v in S:\n    g(v)", "g = lambda x: S[x]",
    ],
    "numpy": ["y = S[x] ^ 1", "n = S.shape[0]", "T = np.argsort(S)"],
    "tuple": ["use(S)\nT = S\nfor v in S: g(S, v)", "a, b = S, S", "if a: T = S"],
    "rows": [
        "for row in S:\n    print(sum(row), row[0])", "y = S[a][b]", "T = [v for row in S for v in row]",
        "for i, row in enumerate(S):\n    for j, v in enumerate(row):\n        T[v] = 4 * i + j",
    ],
    "jl": ["y = S[x + 1]\nprintln(length(S))"],
    "m": ["y = f(S(x + 1), S);\nT = [S S];"],
    "kt": ["g(S[x].toByte(), S.size)"],
    "scala": ["val y = S(x) ^ S.length"],
    "rs": ["let y = S[x] as u32 ^ 1; g(S[0]);"],
    "sv": [
        "assign y = S[x];", "always @(x) if (S[x] <= 1) y <= S[x] ^ S[0];",
        "assign y = {S[x][0], S[x][2:1]};",
    ],
    "vhd": ["y <= to_unsigned(S(to_integer(x)), 3);"],
    "txt": ["y = S[x] ^ 1"],
}  # fmt: skip


#: Code that a string, a pattern or another file hides.
HIDDEN = {
    "py": [
        "print(f'''{S.reverse()}\n''')", "T = S\nprint(f'{T.sort()}')", "print(f'{shuffle(S)}')",
        'exec(\n"""\nS[0] = 1\n""")', "from util import count\nn = count(S)", "n = util.count(S)",
        "\N{FULLWIDTH LATIN CAPITAL LETTER S}.sort()", "def f(a, b, t): t.sort()\nf(*T, S)",
    ],
    "tuple": ["match T:\n    case S: pass", "match T:\n    case [a, *S]: pass"],
    "numpy": ["T = S[()]\nT[0] = 1", "T = np.matrix(S, int, 0)\nT[0, 0] = 1"],
    "js": [
        "n = T.copy(S);", "n = hex(S);", "S[k]();", 'a = /"/; S.reverse(); b = /"/;', r"\u0053.reverse();",
        "a = `'`; S.reverse(); b = `'`;", "m = new Map(); x = m.set(1, S);",
    ],
    "ts": ["S!.reverse();", "S[0]!++;", "(<any>S).reverse();", "(S[0] as number) = 1;"],
    "c": [
        'extern char T[8] __attribute__((alias("S")));',
        "void g(const P p) { p[0] = 1; }\nvoid f() { g(S); }",
    ],
    "c body": ["n = count(S);", "S<:0:> = 1;", "const P p = S; p[0] = 1;"],
    "cpp": ["struct A { int &r; }; A a = {S[0]}; void f() { a.r = 1; }"],
    "cpp body": ['a = R"(")"; S[0] = 1; b = R"(")";', "archive & S;"],
    "java": ["x = size(S);", r"\u0053[0] = 1;"],
    "cs": [r'a = @"\"; S[0] = 1; b = @"\";'],
    "go": ['a := `"`; S[0] = 1; a = `"`'],
    "m": ["a = b.'; S(1) = 1; a = b.';"],
    "rs const": ["let S: [u8; 8] = g();", "let Some(S) = g() else { return };"],
    "scala": ["S :+= 1", "S ::= 1"],
    "kt": ['println("${S[0]++}")', 'println("""\n${S.reverse()}""")', 'println("${g("a", S)}")'],
    "swift": [r'print("\(S.removeFirst())")', "S[0] &+= 1"],
    "jl": ['println("$(reverse!(S))")'],
}  # fmt: skip


def cases(groups):
    return [(kind, code) for kind, codes in groups.items() for code in codes]


def read(extension, text, array=None):
    return parse_table(text, TableOptions(array=array), suffix=f".{extension}").table


def with_code(kind, code):
    extension, text = FILES[kind]
    return extension, text.replace("@", code)


@pytest.mark.parametrize(("kind", "code"), cases(CHANGES) + cases(HIDDEN))
def test_what_may_change_a_table_is_refused(kind, code):
    with pytest.raises(InputError, match=r"(?i)line \d+: S is set or changed .* a file of its own"):
        read(*with_code(kind, code), array="S")
    with pytest.raises(InputError):
        read(*with_code(kind, code))


@pytest.mark.parametrize(("kind", "code"), cases(READS))
def test_what_only_reads_a_table_is_accepted(kind, code):
    extension, text = with_code(kind, code)
    assert parse_table(text, TableOptions(array="S", layout="flat"), suffix=f".{extension}").table == BOX


@pytest.mark.parametrize(
    "change", ["#define C(a, b) a##b\nvoid f() { C(S, B)[0] = 1; }", "void f() { S\\\nB[0] = 1; }"]
)
def test_a_name_that_the_preprocessor_joins(change):
    with pytest.raises(InputError, match="SB is set or changed"):
        read("c", f"char SB[8] = {{{LIST}}};\n{change}")


@pytest.mark.parametrize(
    ("own", "foreign", "call"),
    [
        ("import numpy as xp", "import util as xp", "xp.array"),
        ("from numpy import (zeros,\n array)", "from util import (zeros,\n array)", "array"),
        ("from sage.all import *", "from util import *", "SBox"),
    ],
)
def test_a_constructor_must_come_from_a_known_library(own, foreign, call):
    assert read("py", f"{own}\nS = {call}([{LIST}])") == BOX
    with pytest.raises(InputError, match="comes from another file"):
        read("py", f"{foreign}\nS = {call}([{LIST}])")


@pytest.mark.parametrize(("kind", "is_initial"), [("", True), ("const", False), ("const volatile", True)])
def test_a_verdict_on_a_variable_among_code_is_about_its_initial_value(kind, is_initial):
    table = f"{kind} char S[8] = {{{LIST}}};"
    assert "initial" not in parse_table(table, suffix=".c").read_as
    among_code = parse_table(table + '\n#include "more.c"', suffix=".c")
    assert ("from the initial value of S on line 1" in among_code.read_as) == is_initial


ROW = "type row is array (3 downto 0) of integer; "
OPEN = "type row is array (integer range <>) of bit_vector(3 downto 0); type t is array (0 to 0) of row; "


@pytest.mark.parametrize(
    ("extension", "text", "array"),
    [
        ("sv", "localparam logic [1:0] S [0:0][3:0] = '{'{0: 2, 1: 0, 2: 3, 3: 1}};", "S[0]"),
        ("sv", "localparam logic [1:0] S [1:0][3:0] = '{0: '{1, 3, 0, 2}, 1: '{0, 1, 2, 3}};", "S[0]"),
        ("sv", "localparam logic [1:0] S [1][1:0][3:0] = '{'{'{0, 1, 2, 3}, '{1, 3, 0, 2}}};", "S[0][0]"),
        (
            "vhd",
            ROW + "type t is array (0 to 0) of row; "
            "constant S : t := (0 => (0 => 2, 1 => 0, 2 => 3, 3 => 1));",
            "S[0]",
        ),
        (
            "vhd",
            ROW + "type t is array (0 to 0, 1 downto 0) of row; "
            "constant S : t := (0 => ((0, 1, 2, 3), (1, 3, 0, 2)));",
            "S[0][0]",
        ),
        ("vhd", OPEN + 'constant S : t(open)(0 to 3) := (0 => (x"2", x"0", x"3", x"1"));', "S[0]"),
        ("vhd", OPEN + 'constant S : t(open)(3 downto 0) := (0 => (x"1", x"3", x"0", x"2"));', "S[0]"),
        ("svh", "`define A 0\n`ifdef B\n`elsif A\nlocalparam int S [4] = '{2, 0, 3, 1};\n`endif", "S"),
        ("py", "S = \\\n [2, 0, \\\n 3, 1]", None),
    ],
)
def test_each_level_has_its_own_order(extension, text, array):
    assert read(extension, text, array) == (2, 0, 3, 1)


@pytest.mark.parametrize(
    ("extension", "text", "message"),
    [
        ("py", f"S = [{LIST}] \\\n    if a else b", "follows the list"),
        ("py", f"S = ([{LIST}],)", "makes a tuple"),
        ("py", f"def f():\n    return g()\n    S = [{LIST}]", "after 'return'"),
        ("py", f"S = [{LIST}]\ndef f():\n    return [0, 1, 2, 3, 4, 5, 6, 7]", "another list is returned"),
        ("c", f"int f() {{ return 1;\nconst int S[8] = {{{LIST}}}; }}", "after 'return'"),
        ("c", f"#ifndef A\nint S[] = {{{LIST}}};\n#else\n#define A\nint S[] = {{0, 1}};\n#endif", "S is set"),
        ("c", f"#ifndef A\n#define A\nint S[] = {{{LIST}}};\n#else\nint S[] = {{0, 1}};\n#endif", "S is set"),
        ("c", f"#if 0\n#elifdef A\nint S[] = {{0, 1}};\n#else\nint S[] = {{{LIST}}};\n#endif", "S is set"),
        ("m", "S = int8([200 0 1 2]);", "saturates"),
        ("m", "S = [int8(1) 200 0 2];", "saturates|not a number"),
        ("m", "S = [uint8(1), 300, 0, 2];", "does not fit"),
        ("m", "S = int16([40000 0 1 2]);", "saturates"),
        ("m", "S = [0 1 | 3 2 1];", "not a number"),
        ("c", "typedef unsigned char cell;\nconst cell S[4] = {256, 0, 1, 2};", "does not fit"),
        ("cpp", "const ap_uint<2> S[4] = {4, 0, 1, 2};", "does not fit"),
        ("py", "S = np.array([256, 0, 1, 2], dtype='u1')", "may change the entries"),
        ("py", "S = np.array([2049, 0, 1, 2], dtype=np.float16)", "may change the entries"),
        ("sage", "S = vector(F, [3, 0, 1, 2])", "Sage reduces 3"),
        ("sv", "localparam logic [1:0] S [-3:0] = '{2, 0, 3, 1};", "no end at 0"),
        ("vhd", OPEN + 'constant S : t := (0 => (x"2", x"0", x"3", x"1"));', "range of s"),
    ],
)
def test_a_list_that_is_not_the_table_is_refused(extension, text, message):
    with pytest.raises(InputError, match=message):
        read(extension, text)


@pytest.mark.parametrize(
    ("extension", "rows"),
    [
        ("jl", "[[1,1,0] [0,1,1]]"),
        ("jl", "[[1,1,0]; [0,1,1]]"),
        ("jl", "[1; 1; 0;; 0; 1; 1]"),
        ("m", "[[1 1 0], [0 1 1]]"),
        ("m", "[[1; 1; 0] [0; 1; 1]]"),
    ],
)
def test_blocks_are_not_taken_for_rows(extension, rows):
    with pytest.raises(InputError, match="columns or blocks"):
        parse_matrix(f"M = {rows}", suffix=f".{extension}")


@pytest.mark.parametrize(("extension", "rows"), [("jl", "[[1,1,0], [0,1,1]]"), ("m", "[[1 1 0]; [0 1 1]]")])
def test_inner_lists_that_are_rows(extension, rows):
    assert parse_matrix(f"M = {rows}", suffix=f".{extension}") == parse_matrix("1 1 0\n0 1 1")


CASES = "".join(f"{x}: return {y}; " for x, y in enumerate(BOX))


@pytest.mark.parametrize(
    ("extension", "text", "array"),
    [
        ("rs", f"mod old {{ const S: [u8; 8] = [{LIST}]; }}\nconst S: [u8; 8] = [{LIST}];", "S"),
        (
            "rs",
            f"trait T {{ const S: [u8; 8] = [{LIST}]; }}\nimpl T for U {{ const S: [u8; 8] = make(); }}",
            "S",
        ),
        ("go", f"var S [8]byte = [8]byte{{{LIST}}}\nfunc f() {{ var S [8]byte = g() }}", "S"),
        (
            "vhd",
            f"type t is array (0 to 7) of integer; constant S : t := ({LIST});\nconstant S : t := f(1);",
            "S",
        ),
        (
            "svh",
            "".join(
                f"function int {name}(input logic [2:0] x); case (x) {CASES} endcase endfunction\n"
                for name in "fg"
            ),
            "return",
        ),
    ],
)
def test_a_second_definition_of_the_name_is_refused(extension, text, array):
    assert read(extension, text.partition("\n")[0], array) == BOX
    with pytest.raises(InputError, match=r"is set or changed here too|2 tables are called"):
        read(extension, text, array)


def test_a_buffer_holds_bytes():
    with pytest.raises(InputError, match="256 does not fit in the 8 bits"):
        read("js", f"const S = Buffer.from({list(range(512))});")


SWITCH = "function s(x) { switch (x) {" + "".join(f"case {x}: return {y};" for x, y in enumerate(BOX)) + "} }"


@pytest.mark.parametrize(
    ("extension", "sound", "faulty"),
    [
        ("js", SWITCH, f"{SWITCH}\ns = x => 0;"),
        ("js", SWITCH, SWITCH.replace("return 7", "return\n7")),
        ("js", f"const S = [{LIST}];", f"const $3 = 7, S = [{LIST.replace('3', '$3')}];"),
        ("py", f"S = [{LIST.replace('1', 'True')}]", f"TRUE = 3\nS = [{LIST.replace('1', 'TRUE')}]"),
        ("py", f"S = np.uint16([{LIST}])", f"S = bytes(np.uint16([{LIST}]))"),
        ("sage", f"S = ({LIST})\nR.<x> = GF(2)[]", f"S = ({LIST})\nR.<x, S> = GF(2)[]"),
        ("kt", f"val S = listOf({LIST})", f"val S = listOf({LIST})\n  get() = field.reversed()"),
        ("m", f"S = [{LIST}];\nx = {{1}}'; y = S';", f"S = [{LIST}];\nx = {{1}}'; S(1) = 0; y = S';"),
    ],
)
def test_a_language_gives_a_near_form_another_meaning(extension, sound, faulty):
    assert read(extension, sound) == BOX
    with pytest.raises(InputError):
        read(extension, faulty)
