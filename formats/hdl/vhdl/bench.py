"""A test bench for any entity, with which GHDL's simulator runs the user's own text.

It reads one line of input bits for each step, and prints the bits of all ports once they have settled. Bits
are in the order of the netlist, least significant first. The bench is a further architecture of the entity,
because the generics and the types of the ports are visible there.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from gatewright.formats.hdl.vhdl.tree import ArrayShape, Entity, RecordShape, Scalar, Shape
from gatewright.formats.hdl.vhdl.workarounds import CONTEXT_CLAUSES

ARCHITECTURE = "gatewright_bench"
STIMULI = "stimuli.txt"
#: Each line of results starts with this, which sets it apart from what the design reports.
MARK = "gatewright="

_DECLARATION = re.compile(
    r"\s*(?:signal\s)?(?P<names>[^:]+):\s*(?:(?:in|out|buffer)\s)?(?P<type>.+?)(?::=.*)?", re.I | re.S
)
_PROCESS = r"""process
    file \file\ : std.textio.text open read_mode is "{stimuli}";
    variable \given\, \shown\ : std.textio.line;
    variable \value\ : integer;
    procedure \take\(\width\ : natural; \signed\ : boolean) is
        variable \bit\ : std.standard.bit;
        variable \bits\ : ieee.numeric_bit.signed(32 downto 0);
    begin
        for \i\ in 0 to 32 loop
            if \i\ < \width\ then std.textio.read(\given\, \bit\);
            elsif not \signed\ then \bit\ := '0';
            end if;
            \bits\(\i\) := \bit\;
        end loop;
        \value\ := ieee.numeric_bit.to_integer(\bits\(31 downto 0));
    end;
    procedure \show\(\number\ : integer; \width\ : natural) is
        constant \bits\ : ieee.numeric_bit.signed(31 downto 0) := ieee.numeric_bit.to_signed(\number\, 32);
    begin
        for \i\ in 0 to \width\ - 1 loop std.textio.write(\shown\, \bits\(\i\)); end loop;
    end;
    variable \bit\ : std.standard.bit;
    constant \levels\ : string(1 to 9) := "xx01xx01x";
begin
    while not std.textio.endfile(\file\) loop
        std.textio.readline(\file\, \given\);
        {assignments}
        wait for 1 ms;
        std.textio.write(\shown\, string'("{mark}"));
        {reports}
        std.textio.writeline(std.textio.output, \shown\);
    end loop;
    wait;
end process;"""


class NoBenchError(Exception):
    """The entity has a port that the bench cannot drive or print, such as some arrays of integers."""


def with_bench(
    code: str, header: str, entity: Entity, widths: Mapping[str, int], inputs: Sequence[str]
) -> str:
    """The text of an entity's architectures, with the bench before them. Every line keeps its number.

    The bench comes first, so that an instance of the entity is never bound to it. ``header`` is the text that
    declares the entity, and ``widths`` has the bits of each port. Neither text has comments.
    """
    types = dict(_port_types(header, entity.name))
    declarations = "".join(
        rf"subtype \{name} type\ is {kind}; signal \{name}\ : \{name} type\; " for name, kind in types.items()
    )
    generics = ", ".join(f"{name} => {name}" for name in entity.generics)
    ports = ", ".join(rf"{name} => \{name}\ " for name in types)
    statements = {}
    for name, width in widths.items():
        port, dot, field = name.partition(".")
        statements[name] = _statements(rf"\{port}\{dot}{field}", entity.ports[name], port, width, len(dot))
    process = _PROCESS.format(
        stimuli=STIMULI,
        mark=MARK,
        assignments="".join(statements[name][0] for name in inputs),
        reports="".join(report for _, report in statements.values()),
    )
    bench = (
        f"library ieee; architecture {ARCHITECTURE} of {entity.name} is {declarations} begin "
        rf"\tested\ : entity work.{entity.name} {f'generic map ({generics})' * bool(generics)} "
        f"port map ({ports}); {process} end; "
    )
    first = rf"(?i){CONTEXT_CLAUSES}\barchitecture\s+\w+\s+of\s+{entity.name}\s+is\b"
    return re.sub(first, lambda found: bench.replace("\n", " ") + found[0], code, count=1)


def _port_types(header: str, entity: str) -> Iterator[tuple[str, str]]:
    """The name of each port, and its type as the user wrote it."""
    rest = re.split(rf"(?is)\bentity\s+{entity}\s+is\b.*?\bport\s*\(", header, maxsplit=1)[-1]
    depth, start = 0, 0
    for mark in re.finditer(r"'.'|[();]", rest):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth < 0 or (mark[0] == ";" and not depth):
            if found := _DECLARATION.fullmatch(rest[start : mark.start()]):
                yield from ((name.strip().lower(), found["type"]) for name in found["names"].split(","))
            start = mark.end()
        if depth < 0:
            return


def _statements(part: str, shape: Shape, port: str, width: int, depth: int) -> tuple[str, str]:
    """The statements that assign a part of a port from the line of inputs, and those that print it."""
    if isinstance(shape, RecordShape):
        fields = [_statements(f"{part}.{name}", each, port, width, depth + 1) for name, each in shape.fields]
        return "".join(take for take, _ in fields), "".join(show for _, show in fields)
    if isinstance(shape, ArrayShape):
        indices = [rf"\i{depth} {axis}\ " for axis in range(shape.dimensions)]
        loops = "".join(
            f"for {index} in {part}'reverse_range({axis}) loop " for axis, index in enumerate(indices, 1)
        )
        take, show = _statements(f"{part}({', '.join(indices)})", shape.element, port, width, depth + 1)
        ends = " end loop;" * shape.dimensions
        return loops + take + ends, loops + show + ends
    if depth and not shape.literals:
        return _integer_statements(part, shape)
    return _scalar_statements(part, shape, rf"\{port} type\ " if not depth else shape.type_name, width)


def _integer_statements(part: str, integer: Scalar) -> tuple[str, str]:
    """The subtype of an element may have no name, so its bounds are written out."""
    if not integer.bounds:
        raise NoBenchError
    low, high = integer.bounds
    width = max(high, ~low, 0).bit_length() + (low < 0)
    return (
        rf"\take\({width}, {low < 0}); "
        rf"if \value\ >= {low} and \value\ <= {high} then {part} <= {integer.subtype_name}(\value\); end if;",
        rf"\show\(integer({part}), {width});",
    )


def _scalar_statements(part: str, scalar: Scalar, kind: str, port_width: int) -> tuple[str, str]:
    """An input keeps its last value when the bits are no value of its type."""
    if scalar.type_name == "std_ulogic":
        logic = "ieee.std_logic_1164.std_ulogic"
        return (
            rf"std.textio.read(\given\, \bit\); {part} <= {logic}'val(2 + std.standard.bit'pos(\bit\));",
            rf"std.textio.write(\shown\, \levels\(1 + {logic}'pos({part})));",
        )
    width = (scalar.literals - 1).bit_length() if scalar.literals else port_width
    low, high = f"{kind}'pos({kind}'low)", f"{kind}'pos({kind}'high)"
    return (
        rf"\take\({width}, {low} < 0); "
        rf"if \value\ >= {low} and \value\ <= {high} then {part} <= {kind}'val(\value\); end if;",
        rf"\show\({kind}'pos({part}), {width});",
    )
