"""Espresso's .pla tables: each row is a product of inputs, and says in which outputs it takes part."""

import re
from dataclasses import replace
from pathlib import Path

from gatewright.formats.circuits.covers import chain, product_of
from gatewright.formats.circuits.lines import numbered_lines, source_text
from gatewright.formats.options import ReadOptions
from gatewright.formats.pasted import line_of, without_title
from gatewright.model.circuit.design import Design, Undefined
from gatewright.model.circuit.gates import Op, vector_names
from gatewright.model.circuit.netlist import Net, Netlist, check_ports
from gatewright.runtime.errors import InputError, one_of
from gatewright.runtime.files import FilePath, located

_Lines = dict[str, tuple[int, list[str]]]
_KEYWORDS = (".i", ".o", ".p", ".ilb", ".ob", ".type")
#: For each type, the output symbols that have a meaning: 1 for on, 0 for off and - for either.
_TYPES = {"f": "1", "fd": "1-", "fr": "10", "fdr": "10-"}
_SYNONYMS = str.maketrans({"2": "-", "3": "~", "4": "1"})
_OPEN = "the table leaves a value open or contradicts itself"


def read_pla(path: FilePath, options: ReadOptions) -> Design:
    headers, rows = _sections(without_title(source_text(path), "i|o|p|ilb|ob|type"))
    inputs, outputs = _ports(headers, ".i", ".ilb", "x"), _ports(headers, ".o", ".ob", "y")
    if ".p" in headers and _number(headers, ".p") != len(rows):
        raise InputError(f"the table has {len(rows)} rows, and not as many as .p says", line=headers[".p"][0])
    type_line, words = headers.get(".type", (None, ["fd"]))
    with located(None, type_line):
        symbols = _TYPES[one_of("the type", " ".join(words), _TYPES)]
    netlist = Netlist(options.get("budget"))
    for name in inputs:
        netlist.add_input(name, name)
    sets: list[dict[str, list[Net]]] = [{symbol: [] for symbol in symbols} for _ in outputs]
    for line, row in rows:
        cube, values = row[: len(inputs)].replace("2", "-"), row[len(inputs) :].translate(_SYNONYMS)
        if cube.strip("01-") or values.strip("01-~") or len(values) != len(outputs):
            cause = f"a row has {len(inputs)} inputs and then {len(outputs)} outputs, each 0, 1 or -"
            raise InputError(cause, line=line)
        if members := [terms[value] for terms, value in zip(sets, values) if value in symbols]:
            term = product_of(netlist, inputs, cube, line)
            for member in members:
                member.append(term)
    undefined: dict[Net, Undefined] = {}
    nets = [_output(netlist, terms, undefined) for terms in sets]
    design = Design.from_netlist(netlist, nets, outputs, undefined, Path(path).stem)
    unnamed = frozenset(kind for kind, key in (("inputs", ".ilb"), ("outputs", ".ob")) if key not in headers)
    return replace(design, named_ports=len(unnamed) < 2, unnamed=unnamed)


def _output(netlist: Netlist, terms: dict[str, list[Net]], undefined: dict[Net, Undefined]) -> Net:
    """The sum of an output's products. It is undefined where the table does not settle its value."""
    value, unsettled = chain(netlist, Op.OR, terms["1"], None), terms.get("-", [])
    if "0" in terms:
        unsettled.append(netlist.gate(Op.XNOR, value, chain(netlist, Op.OR, terms["0"], None)))
    if not unsettled:
        return value
    undefined[unknown := netlist.gate(Op.ZERO)] = Undefined(_OPEN)
    return netlist.gate(Op.XOR, value, netlist.gate(Op.AND, chain(netlist, Op.OR, unsettled, None), unknown))


def _sections(text: str) -> tuple[_Lines, list[tuple[int, str]]]:
    """The words after each keyword, and the rows without their spaces, all with their lines."""
    if phase := re.search(r"(?m)^#\.phase\s+1*0", text):
        cause = "Espresso has complemented some outputs, as #.phase says; write the table without that"
        raise InputError(cause, line=line_of(text, phase.start()))
    headers, rows, has_ended = _Lines(), [], False
    for line, content in numbered_lines(text):
        keyword, *words = content.split()
        if has_ended:
            raise InputError(f"'{content[:40]}' comes after the end of the table", line=line)
        if not keyword.startswith("."):
            rows.append((line, re.sub(r"[\s|]", "", content)))
        elif content.lower() in (".e", ".end"):
            has_ended = True
        elif keyword.lower() in _KEYWORDS and keyword.lower() not in headers:
            headers[keyword.lower()] = line, words
        else:
            cause = f"'{content[:40]}' is repeated or is none of {', '.join(_KEYWORDS)} and .e"
            raise InputError(cause, line=line)
    return headers, rows


def _number(headers: _Lines, keyword: str) -> int:
    line, words = headers.get(keyword, (None, []))
    if not re.fullmatch("[0-9]{1,18}", " ".join(words)):
        raise InputError(f"expected a line with {keyword} and a number", line=line)
    return int(words[0])


def _ports(headers: _Lines, count_keyword: str, names_keyword: str, stem: str) -> list[str]:
    check_ports(count := _number(headers, count_keyword), headers[count_keyword][0])
    line, names = headers.get(names_keyword) or (None, list(vector_names(stem, count)))
    if len(names) != count:
        raise InputError(f"{names_keyword} has {len(names)} names, but {count_keyword} is {count}", line=line)
    return names
