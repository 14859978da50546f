"""What the cells of a Liberty library compute, as Verilog modules. Power pins are taken to be supplied."""

import re
from collections.abc import Collection

from gatewright.formats.hdl.liberty import Group, Library
from gatewright.formats.hdl.writer import identifier
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath

_FUNCTION_TOKEN = re.compile(r"[\w.]++(?:\[\d+\])?|[^\s\\]")
_SLICE = re.compile(r"(.*)\[(\d+):(\d+)\]")
#: From the loosest binding. Two operands side by side are an AND.
_OPERATORS = (("|", "|+"), ("&", "&*"), ("^", "^"))
_FUNCTION_KEYS = ("function", "state_function", "internal_node")
_STORES = ("ff", "latch", "ff_bank", "latch_bank")
_DIGITS = str.maketrans("LH-", "01?")
_UNKNOWN = "1'bx"
_STATE_ON_CONFLICT = {"L": "1'b0", "H": "1'b1"}


def cell_modules(paths: list[FilePath], names: Collection[str], mark: str = "") -> dict[str, str]:
    """The Verilog of each of these cells that some library defines.

    With a ``mark``, which is put before each declaration, the modules have their power pins too.
    """
    modules: dict[str, str] = {}
    for path in paths:
        library = Library(path)
        for name in filter(names.__contains__, library.cell_names):
            try:
                module = _Cell(library, library.group("cell", name), mark).module()
            except InputError:
                raise
            except (StopIteration, ValueError, LookupError) as error:
                raise InputError(f"cell {name} is malformed: {error!r}", path) from error
            if modules.setdefault(name, module) != module:
                raise InputError(f"cell {name} differs from the one in an earlier library", path)
    return modules


class _Cell:
    def __init__(self, library: Library, cell: Group, mark: str) -> None:
        self._library, self._cell, self._mark = library, cell, mark
        #: The Verilog of the bits that each name stands for. A bus or a bundle has several.
        self._bits: dict[str, list[str]] = {}
        self._ports: list[str] = []
        self._body: list[str] = []
        #: For each pin's bit, its attributes and its place in its bus.
        self._pins: dict[str, tuple[Group, dict[str, str], int]] = {}

    def module(self) -> str:
        for group in self._cell.of_kind("pin", "bus", "bundle"):
            self._read_pins(group)
        if self._mark:
            names = [name for group in self._cell.of_kind("pg_pin") for name in group.names]
            self._ports += [f"{self._mark} input {identifier(name)}" for name in names]
        for group in self._cell.of_kind("statetable"):
            self._read_state_table(group)
        stores = self._cell.of_kind(*_STORES)
        for group in stores:
            for name in group.names[:2]:
                count = int(group.names[2]) if group.kind.endswith("_bank") else 1
                self._bits[name] = [identifier(f"{name}${place}") for place in range(count)]
                self._body += [f"{self._mark} wire {bit};" for bit in self._bits[name]]
        for group in stores:
            for place in range(len(self._bits[group.names[0]])):
                self._read_store(group, place)
        for bit, (group, attributes, place) in self._pins.items():
            functions = [attributes[key] for key in _FUNCTION_KEYS if key in attributes]
            if functions and attributes.get("direction") != "input":
                value = self._expression(group, functions[0], place)
                self._body.append(f"assign {bit} = {self._driven(value, group, attributes, place)};")
        header = f"module {identifier(self._cell.names[0])} ({', '.join(self._ports)});"
        return " ".join([header, *self._body, "endmodule\n"])

    def _driven(self, value: str, pin: Group, attributes: dict[str, str], place: int) -> str:
        """The value of a pin's function, or z where the pin floats, or x where the library gives no value."""
        drivers = attributes.get("driver_type", "").split()
        floats = [value] * ("open_drain" in drivers) + [f"~{value}"] * ("open_source" in drivers)
        if "three_state" in attributes:
            floats.append(self._expression(pin, attributes["three_state"], place))
        conditions = [attributes.get("x_function"), self._cell.attributes.get("contention_condition")]
        for given in (attributes, *(each.attributes for each in self._cell.of_kind(*_STORES, "statetable"))):
            conditions.append(self._while_supplied(given.get("power_down_function", "")))
        unknown = [self._expression(pin, condition, place) for condition in conditions if condition]
        # The two pins of a differential input have a meaning only while they differ.
        for bit, (group, given, index) in self._pins.items():
            if "complementary_pin" in given:
                unknown.append(f"({bit} ~^ {self._expression(group, given['complementary_pin'], index)})")
        for cases, level in (floats, "1'bz"), (unknown, _UNKNOWN):
            value = f"{' | '.join(cases)} ? {level} : {value}" if cases else value
        return value

    def _while_supplied(self, condition: str) -> str:
        """A condition with the power pins at their levels, or nothing if it names no other pin."""
        if self._bits.keys().isdisjoint(_FUNCTION_TOKEN.findall(condition)):
            return ""
        levels = {
            name: "0" if re.search("ground|pwell", group.attributes.get("pg_type", "")) else "1"
            for group in self._cell.of_kind("pg_pin")
            for name in group.names
        }
        return _FUNCTION_TOKEN.sub(lambda token: levels.get(token[0], token[0]), condition)

    def _read_pins(self, group: Group) -> None:
        members = group.of_kind("pin")
        direction = next(
            (g.attributes["direction"] for g in (group, *members) if "direction" in g.attributes), ""
        )
        for name in group.names:
            pins = group.attributes["members"].split() if group.kind == "bundle" else [name]
            bits, size = [identifier(pin) for pin in pins], ""
            if group.kind == "bus":
                first, last = self._bus_range(group)
                size, indices = f"[{first}:{last}]", _indices(first, last)
                pins, bits = [f"{name}[{i}]" for i in indices], [f"{bits[0]}[{i}]" for i in indices]
            for declared in [identifier(name)] if size else bits:
                kind = {"input": "input", "inout": "input", "output": "output"}.get(direction, "wire")
                declaration = f"{self._mark} {kind} {size} {declared}"
                self._body.append(f"{declaration};") if kind == "wire" else self._ports.append(declaration)
            self._bits |= {name: bits} | {pin: [bit] for pin, bit in zip(pins, bits)}
            self._pins |= {bit: (group, group.attributes, place) for place, bit in enumerate(bits)}
        for member in members:
            for name in member.names:
                found = _SLICE.fullmatch(name)
                pins = (
                    [f"{found[1]}[{i}]" for i in _indices(int(found[2]), int(found[3]))] if found else [name]
                )
                for pin in pins:
                    _, attributes, place = self._pins[bit := self._bits[pin][0]]
                    self._pins[bit] = member, attributes | member.attributes, place

    def _bus_range(self, bus: Group) -> tuple[int, int]:
        name = bus.attributes["bus_type"]
        own = [group for group in self._cell.of_kind("type") if group.names == [name]]
        sizes = (own[0] if own else self._library.group("type", name, bus)).attributes
        if "bit_from" in sizes or "bit_to" in sizes:
            return int(sizes.get("bit_from", 0)), int(sizes.get("bit_to", 0))
        top = int(sizes["bit_width"]) - 1
        return (top, 0) if sizes.get("downto") == "true" else (0, top)

    def _read_state_table(self, group: Group) -> None:
        """One state that follows levels, as a clock gate's does, is a latch. Any other table gives x."""
        inputs, states = (names.split() for names in group.names)
        self._bits |= {name: [_UNKNOWN] for name in states}
        rows = [row.replace("\\", " ").split(":") for row in group.attributes["table"].split(",")]
        rows = [["".join(part.split()) for part in row] for row in rows]
        is_mapped = any("input_map" in attributes for _, attributes, _ in self._pins.values())
        pattern = f"[LH-]{{{len(inputs)}}}:-:[LHNX]"
        if len(states) == 1 and not is_mapped and all(re.fullmatch(pattern, ":".join(row)) for row in rows):
            self._bits[states[0]] = [state := identifier(f"{states[0]}$state")]
            values = {
                "L": f"{state} = 1'b0;",
                "H": f"{state} = 1'b1;",
                "N": ";",
                "X": f"{state} = {_UNKNOWN};",
            }
            items = [f"{len(inputs)}'b{levels.translate(_DIGITS)}: {values[new]}" for levels, _, new in rows]
            subject = ", ".join(self._bits[name][0] for name in inputs)
            self._body.append(
                f"{self._mark} reg {state}; "
                f"always @* casez ({{{subject}}}) {' '.join(items)} default: {values['X']} endcase"
            )

    def _read_store(self, group: Group, place: int) -> None:
        given: dict[str, str] = {
            key: self._expression(group, group.attributes[key], place)
            for key in ("clocked_on", "next_state", "enable", "data_in", "clear", "preset")
            if key in group.attributes
        }
        clock, data = ("clocked_on", "next_state") if group.kind.startswith("ff") else ("enable", "data_in")
        if not {clock, data} <= given.keys() or f"{clock}_also" in group.attributes:
            return

        def forced(value: str, polarity: int) -> str:
            for key, level in ("preset", 1), ("clear", 0):
                value = f"{given[key]} ? 1'b{level ^ polarity} : {value}" if key in given else value
            if {"clear", "preset"} <= given.keys():
                conflict = _STATE_ON_CONFLICT.get(group.attributes.get(f"clear_preset_var{polarity + 1}", ""))
                if conflict != f"1'b{polarity}":
                    value = f"{given['clear']} & {given['preset']} ? {conflict or _UNKNOWN} : {value}"
            return value

        true, complement = (self._bits[name][place] for name in group.names[:2])
        state, edge = (identifier(f"{group.names[0]}${place}${part}") for part in ("state", "clock"))
        if clock == "clocked_on":
            loads = {
                identifier(f"{group.names[0]}${place}${key}"): key
                for key in ("clear", "preset")
                if key in given
            }
            update = "".join(
                f"{self._mark} wire {pin}; assign {pin} = {given[key]}; " for pin, key in loads.items()
            )
            update += f"always @({' or '.join(f'posedge {pin}' for pin in (edge, *loads))}) "
            values = {pin: f"1'b{int(key == 'preset')}" for pin, key in loads.items()}
            conflict = _STATE_ON_CONFLICT.get(group.attributes.get("clear_preset_var1", ""))
            if len(loads) == 2 and conflict is None:
                clear, preset = loads
                values[clear] = f"{preset} ? {_UNKNOWN} : 1'b0"
            # The load that is tested first is the one that is stored when both are active.
            for pin in list(loads)[:: -1 if conflict == "1'b1" else 1]:
                update += f"if ({pin}) {state} <= {values[pin]}; else "
            update += f"{state} <= {given[data]};"
        else:
            update = f"always @* if ({edge}) {state} = {forced(given[data], 0)};"
        shown = [state, f"~{state}"]
        if clock == "enable" or {"clear", "preset"} <= given.keys():
            shown = [forced(value, polarity) for polarity, value in enumerate(shown)]
        self._body += [
            f"{self._mark} reg {state}; {self._mark} wire {edge}; assign {edge} = {given[clock]}; {update}",
            f"assign {true} = {shown[0]}; assign {complement} = {shown[1]};",
        ]

    def _expression(self, group: Group, text: str, place: int) -> str:
        """A Liberty function in Verilog. A bus stands for its bit at ``place``."""
        tokens = ["", *reversed(_FUNCTION_TOKEN.findall(text))]

        def fail() -> InputError:
            fault = f"'{tokens[-1]}' is not understood" if tokens[-1] else "it ends too early"
            cause = f'in the function "{text}" of cell {self._cell.names[0]}, {fault}'
            return self._library.error(cause, group.position)

        def operand() -> str:
            if tokens[-1] == "!":
                tokens.pop()
                return f"(~{operand()})"
            if tokens[-1] == "(":
                tokens.pop()
                value = chain(0)
                if tokens[-1] != ")":
                    raise fail()
            elif tokens[-1] in ("0", "1"):
                value = f"1'b{tokens[-1]}"
            elif (bits := self._bits.get(tokens[-1])) and (len(bits) == 1 or place < len(bits)):
                value = bits[place if len(bits) > 1 else 0]
            else:
                raise fail()
            tokens.pop()
            while tokens[-1] == "'":
                value, _ = f"(~{value})", tokens.pop()
            return value

        def chain(level: int) -> str:
            if level == len(_OPERATORS):
                return operand()
            (operator, spellings), value = _OPERATORS[level], chain(level + 1)
            while tokens[-1] and (tokens[-1] in spellings or (operator == "&" and tokens[-1] not in "|+)")):
                if tokens[-1] in spellings:
                    tokens.pop()
                value = f"({value} {operator} {chain(level + 1)})"
            return value

        value = chain(0)
        if tokens[-1]:
            raise fail()
        return value


def _indices(first: int, last: int) -> range:
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)
