"""Files that were once misread or refused, and the rules by which a file finds its reader."""

import io

import numpy as np
import pandas as pd
import pytest

import gatewright as gw
from gatewright import InputError, TableOptions

BOX = [3, 8, 15, 1, 10, 6, 5, 11, 14, 13, 4, 2, 7, 0, 9, 12]


@pytest.fixture(autouse=True)
def cases(request, monkeypatch):
    monkeypatch.chdir(request.path.parent / "table_cases")


@pytest.mark.parametrize(
    "name", ["box.svh", "packed.svh", "box.vhd", "down.vhd", "Box.java", "box.go", "case.vhd", "select.vhd"]
)
def test_one_table_in_many_languages(name):
    figures = gw.info(name)
    assert figures["table"] == BOX
    assert figures["read_as"].startswith("a 4-bit S-box from ")


def test_signed_bytes():
    assert gw.info("S.java")["table"] == [128, 5, 253, 127, 0, 9, 179, 64]


def test_several_arrays():
    with pytest.raises(InputError, match="choose one with --array: FWD, INV"):
        gw.info("boxes.h")
    assert gw.info("boxes.h", array="FWD")["table"] == BOX
    assert gw.load_sbox("boxes.h", TableOptions(array="INV")) == gw.SBox(BOX).inverse()


def test_a_range_is_no_table():
    with pytest.raises(InputError, match="--layout reversed"):
        gw.equiv("one.vh", "two.vh")
    assert gw.info("one.vh", layout="flat")["table"] == BOX


@pytest.mark.parametrize("name", ["braces.txt", "paper.txt", "hex.txt"])
def test_mixcolumns_as_papers_print_it(name):
    assert gw.load_matrix(name, poly=0x11B) == gw.load_matrix("aes_mixcolumns")
    assert gw.info(name, poly="0x11b")["read_as"] == "y = Mx with a 4x4 matrix over GF(2^8) from line 1"
    with pytest.raises(InputError, match=r"needs its polynomial \(--poly\)"):
        gw.info(name)


def test_packed_words():
    matrix = gw.load_matrix("layer.h", format="packed-columns")
    assert matrix.rows == (14, 13, 11, 7)
    assert gw.info("layer.h", format="packed-rows")["kind"] == "matrix"
    assert gw.info("layer.h")["read_as"] == "a 2-to-4-bit S-box from the initial value of layer on line 4"


def test_circuits_are_not_tables(tmp_path):
    for name in ("p.c", "p.slp"):
        gw.convert("present", tmp_path / name)
    assert gw.equiv(tmp_path / "p.c", "present")
    with pytest.raises(InputError, match="holds a circuit, but an S-box is needed"):
        gw.load_sbox(tmp_path / "p.c")
    with pytest.raises(InputError, match="holds a circuit, but an S-box is needed"):
        gw.load_sbox(tmp_path / "p.slp")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("y0 = x0 & x1", "circuit"),
        ("1 3\n1 2\n1 1\n\n2 1 0 1 2 AND\n", "circuit"),
        ("0 1 3 2", "sbox"),
        ("1 1\n0 1", "matrix"),
    ],
)
def test_plain_text_has_one_grammar(text, kind, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    (tmp_path / "f.txt").write_text(text)
    assert gw.info("-")["kind"] == gw.info(tmp_path / "f.txt")["kind"] == kind


def test_extensions_and_formats(tmp_path):
    (path := tmp_path / "f.xyz").write_text("y = a & b")
    with pytest.raises(InputError, match=r"pass --format, or use one of \.slp, \.bristol"):
        gw.info(path)
    assert gw.info(path, format="slp")["and_count"] == 1
    (path := tmp_path / "f.txt").write_text("y0 = x0 & x1\ny1 = x0 ^\n")
    with pytest.raises(InputError, match=r"f\.txt:2"):
        gw.info(path)


@pytest.mark.parametrize("option", [{"top": "m"}, {"bit_order": "msb"}, {"define": "A"}])
def test_an_option_must_have_an_effect(option):
    with pytest.raises(InputError, match="has no effect"):
        gw.info("S.java", **option)
    with pytest.raises(InputError, match="--base has no effect"):
        gw.info("present", base=16)
    with pytest.raises(TypeError):
        gw.read_circuit("f.slp", bitorder="msb")


def test_values_never_wrap():
    box, field, matrix = gw.SBox(BOX), gw.Field(0x13), gw.Matrix([[1, 0], [1, 1]], 2)
    assert (box[2], len(box), list(box), matrix.rows) == (15, 16, BOX, (1, 3))
    assert gw.Matrix(np.eye(2, dtype=int), 2).rows == (1, 2)
    assert gw.load_matrix(pd.DataFrame([[1, 0], [1, 1]])) == matrix
    assert gw.load_matrix([[2]], poly=field) == field.multiplication_matrix(2)
    assert field.power(2, -1) == 9
    for function in (box, matrix, field.inverse, lambda value: field.multiply(value, 1)):
        for value in (-1, 16, 1.5):
            with pytest.raises(InputError):
                function(value)
