"""A compiler catches what a header or a type does to a table, and takes every table that is read rightly."""

import pytest

from gatewright import load_matrix, load_sbox
from gatewright.formats.options import TableOptions
from gatewright.formats.tables import confirmation
from gatewright.runtime.errors import InputError

AGREED = {
    "a.c": "#include <stdint.h>\nstatic const uint8_t S[4] = {2, 0, 3, 1};",
    "b.c": "int f(int x) { const short S[2][2] = {{2, 0}, {3, 1}}; return S[x / 2][x % 2]; }",
    "c.c": "int f(int x) { static const char S[] = {[3] = 1, [0] = 2, [1] = 0, [2] = 3}; return S[x]; }",
    "d.cpp": "namespace n { struct C { static constexpr int S[4] = {2, 0, 3, 1}; }; }",
    "e.cpp": "#include <array>\nconst std::array<unsigned char, 4> S = {2, 0, 3, 1};",
    "f.sv": "package p; localparam logic [1:0] S [3:0] = '{1, 3, 0, 2}; endpackage",
    "g.sv": "package p; parameter logic [3:0][1:0] S = {2'd1, 2'd3, 2'd0, 2'd2}; endpackage",
    "h.sv": "module m; localparam logic [0:1][1:0][1:0] S = '{'{0, 2}, '{1, 3}}; endmodule",
    "i.svh": "localparam int S [4] = '{2, 0, 3, 1};",
}
#: Each file, the header beside it, and what the compiler finds.
CHANGED = {
    "narrow.c": (
        '#include "h"\nconst cell S[4] = {2, 0, 3, 257};',
        "typedef unsigned char cell;",
        "1 for entry 3",
    ),
    "flag.c": ('#include "h"\nconst cell S[4] = {2, 0, 3, 1};', "#define cell _Bool", "1 for entry 0"),
    "long.c": ('#include "h"\nconst int S[N] = {2, 0, 3, 1};', "enum { N = 8 };", "8 entries"),
    "rows.c": ('#include "h"\nconst row S[4] = {2, 0, 3, 1};', "typedef int row[2];", "8 entries"),
    "narrow.svh": ('`include "h"\nlocalparam t S [4] = \'{2, 0, 3, 1};', "typedef bit t;", "0 for entry 0"),
}


@pytest.mark.parametrize("name", AGREED)
def test_the_compiler_finds_the_same_entries(name, tmp_path, monkeypatch):
    found, compiled = [], confirmation._compiled
    monkeypatch.setattr(confirmation, "_compiled", lambda *given: found.extend(compiled(*given)) or found)
    (tmp_path / name).write_text(AGREED[name])
    assert load_sbox(tmp_path / name, TableOptions(array="S")).table == (2, 0, 3, 1)
    assert found == [[2, 0, 3, 1]]


@pytest.mark.parametrize("name", CHANGED)
def test_a_header_changes_the_table(name, tmp_path):
    text, header, finding = CHANGED[name]
    (tmp_path / name).write_text(text)
    (tmp_path / "h").write_text(header)
    with pytest.raises(InputError, match=f"{name}:2: .lang gives S {finding}, unlike its list"):
        load_sbox(tmp_path / name)


def test_a_matrix_and_one_row_of_an_array_are_confirmed(tmp_path):
    (tmp_path / "h").write_text("#define cell _Bool")
    (path := tmp_path / "m.c").write_text('#include "h"\nconst cell M[2][2] = {{1, 1}, {2, 1}};')
    with pytest.raises(InputError, match="clang gives M 1 for entry 2"):
        load_matrix(path, poly="x^2+x+1")
    with pytest.raises(InputError, match="clang gives M 1 for entry 2"):
        load_sbox(path, TableOptions(array="M[1]"))
