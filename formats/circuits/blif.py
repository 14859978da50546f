"""Reading the Berkeley Logic Interchange Format: models, covers, edge-triggered latches and library cells.

A hierarchy is flattened gate for gate. The wire ``w`` of an instance ``u`` is called ``u.w``.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import count, filterfalse, pairwise

from gatewright.formats.circuits.clocks import mixed_with_clocks, remove_clock, steps_on_falling_edge
from gatewright.formats.circuits.covers import drive_with_cover
from gatewright.formats.circuits.lines import source_text
from gatewright.formats.circuits.three_inputs import ThreeInputGates
from gatewright.formats.options import ReadOptions
from gatewright.formats.pasted import without_title
from gatewright.model.circuit.design import Design, Undefined
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.netlist import CELL_WIRE, Net, Netlist, check_size
from gatewright.runtime.errors import InputError, one_of
from gatewright.runtime.files import FilePath

# Timing and annotations, which do not change the function.
_ANNOTATION = re.compile(
    r"\.(attr|param|cname|area|delay|wire|wire_load_slope|cycle|clock_event"
    r"|(default_)?(input_arrival|output_required|input_drive|max_input_load|output_load))"
)
_STATEMENT_START = re.compile(r"\n(?=[^\S\n]*+\.)")
_MAX_DEPTH = 1000

#: Gives the net for a name in one instance.
_Scope = Callable[[str], Net]


#: A line's number, its keyword, its other words, and the text of the table below it.
_Statement = tuple[int, str, list[str], str]


def _is_instance(statement: _Statement) -> bool:
    _, keyword, words, _ = statement
    return keyword in (".subckt", ".gate") and bool(words)


@dataclass
class _Model:
    name: str = "circuit"
    ports: dict[str, list[str]] = field(default_factory=lambda: {".inputs": [], ".outputs": [], ".clock": []})
    #: The line that declares each port.
    lines: dict[str, int] = field(default_factory=dict)
    body: list[_Statement] = field(default_factory=list)

    @cached_property
    def instances(self) -> list[_Statement]:
        return [statement for statement in self.body if _is_instance(statement)]


def read_blif(path: FilePath, options: ReadOptions) -> Design:
    text = without_title(source_text(path), "model|inputs|outputs|names|latch|subckt|gate|clock")
    flattener = _Flattener(Netlist(options.get("budget")), bool(options.get("keep_unused")))
    models: list[_Model] = []
    if len(re.findall(r"\.(?i:model)", text)) <= 1 and not re.search(r"\.(?i:subckt|gate)", text):
        # A flat file goes into the netlist as it is read, which saves much memory on a million gates.
        flattener.add((statement for _, statement in _bodies(text, models)), str)
        return flattener.design(_top({each.name: each for each in models or [_Model()]}, options.get("top")))
    for model, statement in _bodies(text, models):
        model.body.append(statement)
    defined: dict[str, _Model] = {}
    for model in (model for model in models if [keyword for _, keyword, _, _ in model.body] != [".blackbox"]):
        if defined.setdefault(model.name, model) is not model:
            raise InputError(f"the model {model.name} is defined twice")
    top = _top(defined, options.get("top"))
    flattener.flatten(top, defined, options)
    return flattener.design(top)


def _statements(text: str) -> Iterator[_Statement]:
    """A continued line gets a carriage return for its line break, which reading has left nowhere else."""
    text = re.sub(r"#.*", "", text)
    if text.rstrip().endswith("\\") and "\n" not in text[text.rindex("\\") :]:
        raise InputError("the last line is continued, but nothing follows", line=text.count("\n") + 1)
    line = -1
    for part in _STATEMENT_START.split("\n" + re.sub(r"\\[^\S\n]*+\n", "\r", text)):
        head, _, table = part.partition("\n")
        line += 1 + head.count("\r")
        keyword, *words = head.split() or [""]
        if (keyword := keyword.lower()) != ".names":
            for number, row in _rows(table, line):
                raise InputError(f"'{' '.join(row)[:40]}' is outside any .names table", line=number)
        if keyword:
            yield line, keyword, words, table
        line += part.count("\n") + table.count("\r")


def _rows(table: str, line: int) -> Iterator[tuple[int, list[str]]]:
    """The words of each row below a line, after the row's own line."""
    for row in table.split("\n"):
        line += 1 + row.count("\r")
        if words := row.split():
            yield line, words


def _bodies(text: str, models: list[_Model]) -> Iterator[tuple[_Model, _Statement]]:
    """Append the models with their ports to a list, and yield the other statements with their models."""
    model, is_unnamed, instance = None, False, ""
    for statement in _statements(text):
        line, keyword, words, _ = statement
        if keyword == ".names" and model is not None:
            instance = ""
            yield model, statement
            continue
        if keyword == ".param" and instance and not instance.startswith("$"):
            cause = f"a parameter may change what {instance} computes; run Yosys's hierarchy -top first"
            raise InputError(cause, line=line)
        if not _ANNOTATION.fullmatch(keyword):
            instance = words[0] if _is_instance(statement) else ""
        if keyword == ".model" and len(words) <= 1:
            if is_unnamed:
                raise InputError("the lines above this .model belong to no model", line=line)
            models.append(model := _Model(words[0]) if words else _Model())
            continue
        if model is None:
            if models:
                raise InputError(f"'{keyword[:40]}' comes after the end of the model", line=line)
            models.append(model := _Model())
            is_unnamed = True
        if keyword in model.ports:
            model.ports[keyword] += words
            model.lines |= dict.fromkeys(words, line)
        elif keyword == ".end" and not words:
            model = None
        else:
            yield model, statement


def _top(models: Mapping[str, _Model], name: str | None) -> _Model:
    """The model that the user names, or else the only one that no other uses."""
    if name is not None:
        return models[name if name in models else one_of("the top model", name, models)]
    used = {word for model in models.values() for _, _, words, _ in model.instances for word in words[:1]}
    roots = [name for name in models if name not in used]
    if len(roots) != 1:
        found = f"{', '.join(roots[:8])} could each be" if roots else "no model can be"
        raise InputError(f"{found} the top model: choose one with --top")
    return models[roots[0]]


def _used_cells(top: _Model, models: Mapping[str, _Model]) -> dict[str, int]:
    """The first line of each cell below the top model. A hierarchy that is too large is refused here."""
    children = {
        name: [words[0] for _, _, words, _ in model.instances if words[0] in models]
        for name, model in models.items()
    }
    try:
        order = list(TopologicalSorter(children).static_order())
    except CycleError as error:
        raise InputError(f"the model {error.args[1][0]} contains itself") from None
    copies, depths = dict.fromkeys(models, 0) | {top.name: 1}, dict.fromkeys(models, 0)
    cells, total = dict[str, int](), 0
    for name in (name for name in reversed(order) if copies[name]):
        total += copies[name] * (1 + len(models[name].body) + len(models[name].lines))
        check_size(total, "gates and pins")
        if depths[name] > _MAX_DEPTH:
            raise InputError(f"the models are nested more than {_MAX_DEPTH} deep")
        for child in children[name]:
            copies[child] += copies[name]
            depths[child] = max(depths[child], depths[name] + 1)
        for line, _, words, _ in models[name].instances:
            if words[0] not in models:
                cells.setdefault(words[0], line)
    return cells


class _Flattener:
    """The nets of the top model are its names, and those inside instances are numbers."""

    def __init__(self, netlist: Netlist, keep_unused: bool) -> None:
        self._netlist, self._keep_unused, self._numbers = netlist, keep_unused, count()
        self._clocks: dict[Net, tuple[Net, bool]] = {}
        self._registers: list[Net] = []
        self._three_inputs = ThreeInputGates(netlist)
        self._undefined: dict[Net, Undefined] = {}
        self._covers: dict[tuple[str, int], tuple[str, ...]] = {}

    def flatten(self, top: _Model, models: Mapping[str, _Model], options: ReadOptions) -> None:
        from gatewright.formats.circuits.blif_cells import cell_designs

        cells = cell_designs(_used_cells(top, models), options)
        pending = [(top, "", self._scope(""))]
        for model, prefix, scope in pending:
            self.add(filterfalse(_is_instance, model.body), scope)
            names = {
                line: words for (line, *_), (_, key, words, _) in pairwise(model.body) if key == ".cname"
            }
            for number, (line, _, (kind, *words), _) in enumerate(model.instances, 1):
                if kind in cells:
                    self._add_cell(cells[kind], kind, words, scope, line)
                    continue
                inner_prefix = f"{prefix}{'_'.join(names.get(line) or [f'{kind}#{number}'])}."
                pending.append((models[kind], inner_prefix, inner := self._scope(inner_prefix)))
                ports = models[kind].ports
                inputs = {*ports[".inputs"], *ports[".clock"]}
                for pin, name in _connections(kind, words, models[kind].lines, line).items():
                    ends = (inner(pin), scope(name)) if pin in inputs else (scope(name), inner(pin))
                    self._netlist.assign(*ends, line)

    def _scope(self, prefix: str) -> _Scope:
        nets: dict[str, Net] = defaultdict(self._numbers.__next__)

        def net_of(name: str) -> Net:
            net = nets[name] if prefix else name
            self._netlist.names[net] = prefix + name
            return net

        return net_of

    def add(self, statements: Iterable[_Statement], scope: _Scope) -> None:
        for line, keyword, words, table in statements:
            if keyword == ".names" and words:
                *sources, target = map(scope, words)
                if (cover := self._covers.get((table, len(words)))) is None:
                    cover = self._covers[table, len(words)] = _cover(words, list(_rows(table, line)))
                drive_with_cover(self._netlist, target, sources, cover, line, self._keep_unused)
                if len(sources) == 3:
                    self._three_inputs.note(target, line)
                # Yosys writes an x as this wire, with the cover of 0.
                if not cover and words == ["$undef"]:
                    self._undefined[target] = Undefined("wire $undef is an x", line)
            elif keyword == ".latch" and 2 <= len(words) <= 5:
                self._add_latch(words, scope, line)
            elif keyword in (".conn", ".barbuf") and len(words) == 2:
                self._netlist.assign(scope(words[1]), scope(words[0]), line)
            elif not _ANNOTATION.fullmatch(keyword):
                cause = f"'{' '.join([keyword, *words])[:40]}' is malformed or not supported"
                raise InputError(cause, line=line)

    def _add_latch(self, words: list[str], scope: _Scope, line: int) -> None:
        """The words are: input, output, perhaps a type and a clock, and perhaps an initial value."""
        self._netlist.drive(register := scope(words[1]), Op.REGISTER, (scope(words[0]),), line)
        self._registers.append(register)
        if len(words) >= 4:
            if (kind := words[2].lower()) not in ("re", "fe"):
                raise InputError(f"wire {words[1]} is a latch of type '{kind}', not a flip-flop", line=line)
            if words[3] != "NIL":
                self._clocks[register] = scope(words[3]), kind == "re"
            elif kind == "fe":
                raise InputError(f"{words[1]} steps on a falling edge, but names no clock", line=line)
        if (initial := words[-1] if len(words) % 2 else "3") in ("0", "1"):
            self._netlist.initial[register] = int(initial)
        elif initial not in ("2", "3"):
            raise InputError(f"the initial value of {words[1]} is 0, 1, 2 or 3, not '{initial}'", line=line)

    def _add_cell(self, cell: Design, kind: str, words: list[str], scope: _Scope, line: int) -> None:
        netlist, logic, clock = self._netlist, cell.logic, [cell.clock] if cell.clock else []
        pins = _connections(kind, words, [*cell.input_names, *clock, *cell.output_names], line)
        if missing := [pin for pin in (*cell.input_names, *clock) if pin not in pins]:
            raise InputError(f"the pin {missing[0]} of {kind} is not connected", line=line)
        nets = [scope(pins[pin]) for pin in cell.input_names]
        first_register, output_count = len(nets), len(cell.output_names)
        nets += [next(self._numbers) for _ in range(first_register, logic.wire_count)]
        for wire, (op, operands, _) in logic.wires():
            netlist.drive(nets[wire], op, tuple([nets[operand] for operand in operands]), line)
            if wire not in logic.outputs[:output_count]:
                netlist.names[nets[wire]] = CELL_WIRE
        for register, wire in zip(nets[first_register:], logic.outputs[output_count:]):
            netlist.drive(register, Op.REGISTER, (nets[wire],), line)
            self._registers.append(register)
            if cell.clock:
                self._clocks[register] = scope(pins[cell.clock]), not cell.falling_edge
        for net, source in zip(nets[first_register + cell.register_count :], cell.undefined):
            netlist.drive(net, Op.ZERO, (), line)
            self._undefined[net] = Undefined(source.cause, line)
        for pin, wire in zip(cell.output_names, logic.outputs):
            if pin in pins:
                netlist.assign(scope(pins[pin]), nets[wire], line)

    def design(self, top: _Model) -> Design:
        netlist, clocks, outputs = self._netlist, self._clocks, top.ports[".outputs"]
        for name in top.ports[".inputs"]:
            netlist.add_input(name, name, top.lines[name])
        only_clocks = [name for name in top.ports[".clock"] if name not in netlist.inputs]
        for name in only_clocks:
            netlist.add_input(name, name, top.lines[name])
        registers = self._registers
        if not clocks and len(top.ports[".clock"]) == 1:
            clocks = dict.fromkeys(registers, (top.ports[".clock"][0], True))
        aliases = netlist.aliases()
        live = netlist.reach(outputs) if self._undefined else set()
        undefined = {net: source for net, source in self._undefined.items() if net in live}
        _, mixed = mixed_with_clocks(netlist, [pin for pin, _ in clocks.values()] * self._keep_unused)
        for net in sorted(filter(netlist.name, mixed), key=str):
            raise InputError(
                f"wire {netlist.name(net)} mixes the clock with data", line=netlist.lines.get(net)
            )
        falling_edge, clock = steps_on_falling_edge(netlist, clocks), remove_clock(netlist, clocks, outputs)
        if clock and len(clocks) != len(registers):
            raise InputError(f"there is more than one clock: some latches name {clock}, and others none")
        # A clock that nothing uses is still no data input.
        for name in only_clocks:
            netlist.inputs.pop(name, None)
        design = self._three_inputs.marked(
            Design.from_netlist(netlist, outputs, outputs, undefined, top.name)
        )
        return replace(design, clock=clock, falling_edge=falling_edge, aliases=aliases)


def _connections(kind: str, words: list[str], pins: Iterable[str], line: int) -> dict[str, str]:
    """The wire at each pin of an instance."""
    known, connections = set(pins), {}
    for word in words:
        pin, _, name = word.partition("=")
        if pin not in known:
            raise InputError(f"{kind} has no pin {pin[:40]}", line=line)
        if not name or pin in connections:
            raise InputError(f"the pin {pin} of {kind} needs exactly one wire, as in {pin}=w", line=line)
        connections[pin] = name
    return connections


def _cover(words: list[str], rows: list[tuple[int, list[str]]]) -> tuple[str, ...]:
    cover = tuple(["".join(row) for _, row in rows])
    for (line, row), cube in zip(rows, cover):
        if len(cube) != len(words) or cube.strip("01-") or cube[-1] == "-" or cube[-1] != cover[0][-1]:
            cause = f"needs {len(words) - 1} of 0, 1 and -, and then the same 0 or 1 as the other rows"
            raise InputError(f"the row '{' '.join(row)[:40]}' of {words[-1]} {cause}", line=line)
    return cover
