"""Rewriting of ordinary VHDL that GHDL 2.0 refuses or misreads. Every line keeps its number."""

import re
from itertools import count

from gatewright.formats.pasted import line_of

#: A process, on lines of its own, that is one latch and nothing else.
_LATCH = re.compile(
    r"^[ \t]*(?:\w+\s*:\s*)?process\s*\([\w\s,]+\)\s*(?:is\s+)?begin\s+"
    r"(?P<if>if)\b[\s(]*(?P<clock>\w+)\s*=\s*'[01]'[\s)]*then\s+(?P<held>\w+)\s*<=[\w\s()]+;"
    r"(?P<end>\s*end\s+if\s*;\s*end\s+process\b[\s\w]*;[ \t]*$)",
    re.IGNORECASE | re.MULTILINE,
)
#: Each operator on bit_vector that GHDL lacks, with its last operand and one bit of its result.
_BIT_OPERATORS = {
    'function "not"(l : bit_vector) return bit_vector': ("l", "not a(i)"),
    **{
        f'function "{name}"(l, r : bit_vector) return bit_vector': ("r", f"a(i) {name} b(i)")
        for name in ("and", "or", "nand", "nor", "xnor")
    },
}
BIT_PACKAGE = "package gatewright_bits is {}; end; package body gatewright_bits is {} end;".format(
    "; ".join(_BIT_OPERATORS),
    "".join(
        f"{header} is variable a : bit_vector(l'range); variable b : bit_vector(l'range); "
        f"begin a := l; b := {second}; for i in l'range loop a(i) := {bit}; end loop; return a; end;\n"
        for header, (second, bit) in _BIT_OPERATORS.items()
    ),
)
#: GHDL cannot evaluate these on constants of std_logic, as the functions of packages often need.
_INVERTED = {"nand": "and", "nor": "or", "xnor": "xor"}
#: GHDL drops the sign bit of a signed number that is made shorter, which numeric_std keeps.
_RESIZE = " ".join(
    """function resize(arg : @signed; new_size : natural) return @signed is
    variable old : @signed(arg'length - 1 downto 0) := arg; variable result : @signed(new_size - 1 downto 0);
    begin if new_size >= arg'length or new_size = 0 then return @resize(arg, new_size); end if;
    result := old(new_size - 1 downto 0); result(new_size - 1) := old(old'left); return result; end;
    """.replace("@", "ieee.numeric_std.").split()
)
#: GHDL does not extend the sign of the integer beyond 32 bits.
_CONV_UNSIGNED = (
    " function conv_unsigned(arg : integer; size : integer) return ieee.std_logic_arith.unsigned is "
    "begin return ieee.std_logic_arith.unsigned(ieee.numeric_std.to_signed(arg, size)); end;"
)
_RELATIONS = ("=", "/=", "<", "<=", ">", ">=")
_LOGIC_VECTOR = "ieee.std_logic_1164.std_logic_vector"
#: GHDL lacks these functions of std_logic_misc.
_REDUCTIONS = "".join(
    f" function {name}_reduce(arg : {_LOGIC_VECTOR}) return ieee.std_logic_1164.ux01 is "
    f"variable r : ieee.std_logic_1164.std_ulogic := '{int(plain == 'and')}'; begin "
    f"for i in arg'range loop r := r {plain} arg(i); end loop; return {'not ' * (name != plain)}r; end;"
    for name, plain in {**_INVERTED, "and": "and", "xor": "xor"}.items()
)
#: The Synopsys packages compare an unsigned vector v with an integer n cut to one bit more, with a sign.
_WRAPPED = "(n + 2 ** v'length) mod 2 ** (v'length + 1) - 2 ** v'length"
#: A variable with an initial value. It is no parameter, which has a mode, and no pointer.
_VARIABLE = re.compile(
    r"""(?<!shared\s)\bvariable\s+(?P<names>(?P<first>\w+)[\w\s,]*):(?!\s*(?:in|out|inout)\b)(?P<type>[^;:]+):="""
    r"""(?!\s*(?:null|new)\b)(?P<value>(?:"[^"\n]*"|'.'|[^;])*+);""",
    re.IGNORECASE,
)
_INTEGER_TYPE = re.compile(r"\b(type\s+\w+\s+is\s+)(?=range\b(?:(?!\d\.\d|\bunits\b)[^;])*+;)", re.IGNORECASE)
_UNLABELLED = re.compile(
    r"""'.'|"[^"\n]*"|(;|=>|\bbegin\b|\bgenerate\b)(?=\s*(?:postponed\s+)?process\b)""", re.IGNORECASE
)
_BODY = re.compile(r"\b(?:package\s+body|architecture\s+\w+\s+of)\s+(\w+)\s+is\b", re.IGNORECASE)
_CONTEXT_CLAUSES = r"(?:\b(?:library|use|context)\s+\w[.,\s\w]*;\s*)*"
_UNIT = re.compile(
    _CONTEXT_CLAUSES
    + r"\b(?:(?P<body>package\s+body|architecture\s+\w+\s+of)|entity|package)\s+(?P<name>\w+)\s+is\b"
)


def _comparisons(package: str, vector: str, number: str, is_signed: bool = False) -> str:
    """Comparisons of a vector v with an integer n, which GHDL would cut to the vector's length."""
    is_synopsys = package.startswith("std_logic")
    narrow = (
        (f"ieee.{package}.conv_integer(v)", _WRAPPED)
        if is_synopsys
        else (f"ieee.{package}.to_integer(v)", "n")
    )
    bits = "ieee.numeric_std.signed(v)" if is_signed else "ieee.numeric_std.unsigned(v)"
    wide = f"ieee.numeric_std.signed(ieee.numeric_std.resize({bits}, v'length + 3))", "k"
    cut = "if v'length = 30 then k(31) := k(30); end if; " * is_synopsys
    return "".join(
        f' function "{sign}"({order.format(f"v : {vector}", f"n : {number}").replace(",", ";")}) '
        f"return boolean is variable k : ieee.numeric_std.signed(31 downto 0); "
        f"begin if v'length = 0 and {not is_synopsys} then return {sign == '/='}; end if; "
        f"""if v'length < 30 then return "{sign}"({order.format(*narrow)}); end if; """
        f"k := ieee.numeric_std.to_signed(n, 32); {cut}"
        f"""return ieee.numeric_std."{sign}"({order.format(*wide)}); end;"""
        for order in ("{0}, {1}", "{1}, {0}")
        for sign in _RELATIONS
    )


def _vector_comparisons(vector: str) -> str:
    """An empty vector differs from every other, and GHDL would take it for 0."""
    return "".join(
        f' function "{sign}"(l, r : {vector}) return boolean is begin '
        f"if l'length = 0 or r'length = 0 then return {sign == '/='}; end if; "
        f'return ieee.numeric_std."{sign}"(l, r); end;'
        for sign in _RELATIONS
    )


def _integer_first(signs: str, vector: str, *results: str) -> str:
    """Sums and differences of an integer and a vector. GHDL swaps the two, or stops the sign at 32 bits."""
    operands = "ieee.numeric_std.to_signed(n, v'length), ieee.numeric_std.signed(v)"
    bounds = "v'range" if vector == _LOGIC_VECTOR else "v'length - 1 downto 0"
    return "".join(
        f' function "{sign}"(n : integer; v : {vector}) return {result} is '
        f"variable r : {result}({bounds}); "
        f"""begin r := {result}(ieee.numeric_std."{sign}"({operands})); return r; end;"""
        for sign in signs
        for result in (vector, *results)
    )


def _units(code: str) -> list[tuple[int, str, bool, str]]:
    """For each design unit: its end, its name, whether it is a body, and its text from its context on."""
    headers = list(_UNIT.finditer(code))
    ends = [*(header.start() for header in headers[1:]), len(code)]
    return [
        (end, header["name"], bool(header["body"]), code[header.start() : end])
        for header, end in zip(headers, ends)
    ]


def _arithmetic(code: str, is_whole: bool) -> str:
    """The functions that GHDL gets wrong, of the packages that a body may use.

    ``code`` has the body and its declaration, unless that is in another file and so ``is_whole`` is false.
    """
    functions = ""
    is_open = not is_whole or bool(re.search(r"\bcontext\b", code))
    if is_open or "numeric_std" in code:
        functions += _RESIZE + _integer_first("-", "ieee.numeric_std.signed")
        for kind, number in ("unsigned", "natural"), ("signed", "integer"):
            vector = f"ieee.numeric_std.{kind}"
            functions += _comparisons("numeric_std", vector, number, kind == "signed")
            functions += _vector_comparisons(vector)
            # In a product it is numeric_std that cuts the integer, and GHDL that does not.
            functions += "".join(
                f' function "*"({parameters}) return {vector} is begin '
                f"""return ieee.numeric_std."*"(v, ieee.numeric_std.to_{kind}(n, v'length)); end;"""
                for parameters in (f"v : {vector}; n : {number}", f"n : {number}; v : {vector}")
            )
    if "ieee.std_logic_arith.all" in code:
        functions += _comparisons("std_logic_arith", "ieee.std_logic_arith.unsigned", "integer")
        functions += _integer_first("-", "ieee.std_logic_arith.signed", _LOGIC_VECTOR) + _CONV_UNSIGNED
        functions += _integer_first("+-", "ieee.std_logic_arith.unsigned", _LOGIC_VECTOR)
    if "ieee.std_logic_misc.all" in code and "ieee.std_logic_1164.all" in code:
        functions += _REDUCTIONS * (not re.search(r"\bfunction\s+\w+_reduce\b", code))
    # These packages compare the same types in different ways, and a function here would hide them all.
    if len(set(re.findall(r"\b(?:std_logic_(?:un)?signed|numeric_std_unsigned)\b", code))) > 1:
        return functions
    if "ieee.std_logic_unsigned.all" in code:
        functions += _comparisons("std_logic_unsigned", _LOGIC_VECTOR, "integer")
        functions += _integer_first("+-", _LOGIC_VECTOR)
    if "ieee.std_logic_signed.all" in code:
        functions += _integer_first("-", _LOGIC_VECTOR)
    if "ieee.numeric_std_unsigned.all" in code:
        functions += _comparisons("numeric_std_unsigned", "ieee.std_logic_1164.std_ulogic_vector", "natural")
    return functions


def with_operators(text: str) -> str:
    """The text with its own definitions of the standard functions that GHDL lacks or gets wrong."""
    code = text.lower()
    if "bit_vector" in code:
        unit = r"(?im)(?:^|(?<=;))(?=[ \t]*(?:entity|package)\s+\w+\s+is\b(?!\s*new\b))"
        text = re.sub(unit, "use work.gatewright_bits.all; ", text)
    units = _units(text.lower())
    declarations = {name: unit for _, name, is_body, unit in units if not is_body}

    def with_arithmetic(header: re.Match[str]) -> str:
        name, unit = next((name, unit) for end, name, _, unit in units if end > header.start())
        arithmetic = _arithmetic(declarations.get(name, "") + unit, name in declarations)
        return f"library ieee; {header[0]} {arithmetic}" if arithmetic else header[0]

    text = _BODY.sub(with_arithmetic, text)
    functions = "".join(
        f' function "{name}"(l, r : std_ulogic) return ux01 is begin return not (l {plain} r); end;'
        for name, plain in _INVERTED.items()
        if "ieee.std_logic_1164.all" in code and re.search(rf"\b{name}\b", code) and f'"{name}"' not in code
    )
    return re.sub(r"(?i)\bpackage\s+body\s+\w+\s+is\b", lambda header: header[0] + functions, text)


def with_one_library(text: str) -> str:
    """The text with ``work`` for each library of a project's own, since all its files go there."""
    clauses = re.findall(r"(?i)\blibrary\s+(\w+(?:\s*,\s*\w+)*)\s*;", text)
    for name in set(re.findall(r"\w+", " ".join(clauses).lower())) - {"ieee", "std", "work"}:
        before = r"\b(?:use|entity|configuration|context)\s+"
        text = re.sub(rf"(?i)({before}){name}(?=\s*\.)", r"\1work", text)
        text = re.sub(rf"(?i)(\blibrary\s[\w\s,]*?)\b{name}\b(?=[\w\s,]*;)", r"\1work", text)
    return re.sub(r"(?i)(\barchitecture\s+\w+\s+of\s+)work(\s*)\.", r"\1\2", text)


def with_labelled_processes(text: str) -> str:
    """The text with a label on each process, from which its variables get the same names in both readings."""
    numbers = count(1)
    return _UNLABELLED.sub(lambda found: found[0] + f" unlabelled{next(numbers)} : " * bool(found[1]), text)


def with_plain_integers(text: str) -> str:
    """The text with a subtype for each integer type, in whose few bits GHDL would compute, with a sign."""
    return _INTEGER_TYPE.sub(r"sub\1std.standard.integer ", text)


def with_declared_bounds(text: str) -> str:
    """The text with each variable's initial value in a constant of its type.

    GHDL gives a variable the bounds of its initial value, but a constant the declared ones.
    """

    def split(variable: re.Match[str]) -> str:
        constant, kind = f"\\{variable['first']} at first\\", " ".join(variable["type"].split())
        return (
            f"constant {constant} :{variable['type']}:={variable['value']}; "
            f"variable {variable['names']}: {kind} := {constant};"
        )

    return _VARIABLE.sub(split, text)


def with_marked_latches(text: str) -> tuple[str, list[int]]:
    """The text with a tristate driver for the latch of each clock gate, and the lines of those drivers.

    GHDL makes a latch an x or an error. The driver has the same two inputs, so the latch can be put back.
    """
    lines = []

    def marked(latch: re.Match[str]) -> str:
        clock, held = latch["clock"], latch["held"]
        if not re.search(rf"(?i)\b(?:{clock}\s+and\s+{held}|{held}\s+and\s+{clock})\b", text):
            return latch[0]
        lines.append(line_of(text, latch.start("if")))
        return f"{latch[0].removesuffix(latch['end'])} else {held} <= 'Z';{latch['end']}"

    return _LATCH.sub(marked, text), lines
