"""Which port of a design goes with which port of its reference, and in which clock cycle."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple, TypeVar

from gatewright.model.circuit.design import Design
from gatewright.model.circuit.ports import (
    Ports,
    crossed_ports,
    crossed_vectors,
    family_of,
    in_bit_order,
    renamed_port,
)
from gatewright.runtime.errors import InputError
from gatewright.verify.equivalence.parameters import require_same_parameters
from gatewright.verify.equivalence.unrolling import FIRST_VARIABLE, DesignRun, Source, Tap, check_steps

Value = TypeVar("Value")

_ANY = "any"


@dataclass(frozen=True)
class Wiring:
    """How a design is connected to its reference. Ports are selected as in Verilog: ``a``, ``a[7:4]``.

    Parameters
    ----------
    ports
        For a port of the design, the port of the reference or a number. ``"y@3"`` reads an output in cycle 3.
    tie
        A constant for an input of either.
    latency
        The cycle in which the outputs are read. The inputs are applied in cycle 0. With None, two designs
        with registers are compared in every cycle.
    reset
        An input, as ``rst`` or ``rst_n=0``, that is active in one cycle before cycle 0. With a latency it
        is never active again.
    hold
        Inputs keep their value from cycle to cycle. Otherwise they may take any value after cycle 0.
    schedule
        From cycle 0 on, for inputs of the design: inputs of the reference, a number, or ``"any"``.
    ignore_x
        With no latency: an output is not compared in a cycle in which it is x.
    """

    ports: Mapping[str, str | int] = field(default_factory=dict)
    tie: Mapping[str, str | int] = field(default_factory=dict)
    latency: int | None = None
    reset: str | None = None
    hold: bool = False
    schedule: Sequence[Mapping[str, str | int]] = ()
    ignore_x: bool = False

    def __post_init__(self) -> None:
        for name, kind in (("latency", int), ("reset", str)):
            if (value := getattr(self, name)) is not None and type(value) is not kind:
                raise InputError(f"the {name} cannot be {value!r:.60}")
        if self.latency is None and (self.hold or self.schedule):
            raise InputError("hold and schedule need a latency")
        if self.latency is not None and self.latency < max(0, len(self.schedule) - 1):
            raise InputError(f"the latency is at least 0 and ends no schedule early, unlike {self.latency}")
        for table in (self.ports, self.tie, *self.schedule):
            if not isinstance(table, Mapping) or not all(
                type(value) in (str, int) for value in table.values()
            ):
                raise InputError(f"expected a table of port names or numbers, not {table!r:.60}")


class Pairing(NamedTuple):
    """Two runs over the same variables, whose taps are to agree."""

    first: DesignRun
    second: DesignRun
    variable_count: int
    #: The first input and the first output that meet one of another name, by their positions.
    renamed: Sequence[tuple[str, str]] = ()


class Lockstep(NamedTuple):
    """Two runs of one frame and no state, which stand for every cycle.

    Parameters
    ----------
    reset
        The active level of the reset, if there is one. The reset is then the last variable.
    renamed
        As in `Pairing`.
    """

    runs: tuple[DesignRun, DesignRun]
    variable_count: int
    reset: int | None
    renamed: Sequence[tuple[str, str]] = ()

    @property
    def has_reset(self) -> list[bool]:
        """For each design, whether the reset is one of its inputs."""
        source = FIRST_VARIABLE + self.variable_count - 1
        return [self.reset is not None and source in run.frames[0] for run in self.runs]


def pair(designs: Sequence[Design], labels: Sequence[str], orders: Sequence[str], wiring: Wiring) -> Pairing:
    """Connect a design and its reference. The labels are for messages, and the bit orders for positions.

    Returns
    -------
    Pairing
        A run of each, over the same variables.

    Raises
    ------
    InputError
        If the ports cannot be matched, or the wiring contradicts itself.
    """
    if wiring.ignore_x:
        raise InputError("ignore_x applies only to two designs with registers and no latency")
    pairing = _connector(designs, labels, orders, wiring).pairing()
    if wiring.reset and wiring.latency is None:
        raise InputError("without registers in both operands, reset and hold need a latency")
    return pairing


def is_for_all_time(designs: Sequence[Design], wiring: Wiring) -> bool:
    """Tell whether designs are compared in every cycle (`lockstep`), and not at one latency (`pair`)."""
    return wiring.latency is None and all(design.register_count for design in designs)


def lockstep(
    designs: Sequence[Design], labels: Sequence[str], orders: Sequence[str], wiring: Wiring
) -> Lockstep:
    """Connect two designs in the same way in every cycle. The arguments and errors are those of `pair`."""
    if timed := [key for key in wiring.ports if re.search(r"@\s*\d+$", key)]:
        raise InputError(f"{timed[0]} names one cycle, so it needs a latency")
    return _connector(designs, labels, orders, replace(wiring, latency=0)).lockstep()


def _connector(
    designs: Sequence[Design], labels: Sequence[str], orders: Sequence[str], wiring: Wiring
) -> "_Connector":
    design, reference = map(_Side, designs, labels, orders)
    if all(side.clock and side.register_count for side in designs):
        _require_one_clock(design, reference)
    return _Connector(design, reference, wiring)


def _require_one_clock(first: "_Side", second: "_Side") -> None:
    if first.design.falling_edge != second.design.falling_edge:
        raise InputError(f"{first.label} and {second.label} step on opposite edges of their clocks")
    for one, other in (first, second), (second, first):
        clock, own_clock = (str(side.design.clock).lower() for side in (one, other))
        if one.design.clock in other.inputs.names or (
            clock != own_clock and clock in map(str.lower, other.inputs.names)
        ):
            raise InputError(
                f"{one.label} is clocked by {one.design.clock}, but {other.label}, "
                f"which has that input too, by {other.design.clock}"
            )


class _Side:
    def __init__(self, design: Design, label: str, order: str) -> None:
        self.design, self.label, self.order = design, label, order
        self.inputs = Ports(design.input_names, design.arrays)
        self.outputs = Ports(design.output_names, design.arrays)
        self.tied: dict[int, Source] = {}
        #: The reset input, with its active level.
        self.reset: dict[int, Source] = {}

    def data_inputs(self) -> list[int]:
        ordered = in_bit_order(self.inputs.names, self.order)
        return [position for position in ordered if position not in self.tied and position not in self.reset]


def constant_bits(value: str | int, width: int, port: str) -> list[Source]:
    """Return the bits of a user's number for a port, lowest first. Raise `InputError` if it is bad."""
    try:
        number = value if isinstance(value, int) else int(value, 0)
    except ValueError:
        raise InputError(f"{port} needs a number such as 1 or 0x1f, not '{value}'") from None
    if not 0 <= number < 1 << width:
        raise InputError(f"{value} does not fit in the {width} bits of {port}")
    return [number >> bit & 1 for bit in range(width)]


def parse_reset(text: str) -> tuple[str, int]:
    """Return the port and the active level in ``rst`` or ``rst_n=0``.

    Raises
    ------
    InputError
        If the name suggests a reset that is active low, and no level is given.
    """
    port, has_level, level = map(str.strip, text.partition("="))
    if not has_level and re.search(r"^n_?(re?se?t)|(re?se?t)_?[nb](_?i)?$", port, re.IGNORECASE):
        raise InputError(f"the reset {port} may be active low; write {port}=0 or {port}=1")
    return port, constant_bits(level if has_level else 1, 1, port)[0]


def _is_number(value: str | int) -> bool:
    return isinstance(value, int) or value.strip()[:1].isdigit()


class _Connector:
    def __init__(self, design: _Side, reference: _Side, wiring: Wiring) -> None:
        self._design, self._reference, self._wiring = design, reference, wiring
        self._fresh = count(FIRST_VARIABLE)
        self._bind_controls()
        #: The source of each data input of the reference, by its position.
        self._variables = {position: next(self._fresh) for position in sorted(reference.data_inputs())}
        self._renamed: list[tuple[str, str]] = []
        self._connected: set[int] = set()
        #: For each input of the design that is wired to one of the reference, the position of the latter.
        self._partners: dict[int, int] = {}
        # The latency also applies to a design without registers, unless only the reference has registers.
        design_is_timed = design.design.register_count or not reference.design.register_count
        self._last_cycle = self._latency(design) if design_is_timed or wiring.schedule else 0
        self._reference_cycle = self._latency(reference) if reference.design.register_count else 0

    def pairing(self) -> Pairing:
        ports = self._wiring.ports
        inputs = {key: value for key, value in ports.items() if self._design.inputs.find(key) is not None}
        given = self._given(inputs)
        taps = self._taps({key: value for key, value in ports.items() if key not in inputs})
        ours, theirs = [tap for tap, _ in taps], [tap for _, tap in taps]
        second = self._run(self._reference, [dict(self._variables)], self._reference_cycle, theirs)
        first = self._run(self._design, given, self._last_cycle, ours, second)
        return Pairing(first, second, next(self._fresh) - FIRST_VARIABLE, self._renamed)

    def lockstep(self) -> Lockstep:
        runs, sides = self.pairing()[:2], (self._design, self._reference)
        used = sorted({source for run in runs for source in run.frames[-1]} - {0, 1})
        numbers = {source: number for number, source in enumerate([0, 1, *used])}
        first, second = (
            replace(
                run,
                state=(),
                first_cycle=0,
                frames=[
                    [len(numbers) if i in side.reset else numbers[s] for i, s in enumerate(run.frames[-1])]
                ],
            )
            for run, side in zip(runs, sides)
        )
        reset = None if self._wiring.reset is None else parse_reset(self._wiring.reset)[1]
        return Lockstep((first, second), len(used) + (reset is not None), reset, self._renamed)

    def _latency(self, side: _Side) -> int:
        if self._wiring.latency is None and (registers := side.design.register_count):
            raise InputError(f"{side.label} has {registers} registers, so it needs a latency (--latency N)")
        latency = self._wiring.latency or 0
        if latency:
            check_steps(latency + 1, side.design)
        return latency

    def _bind_controls(self) -> None:
        for port, value in self._wiring.tie.items():
            for side, positions in self._holders(port):
                _bind(side.tied, positions, constant_bits(value, len(positions), port), port)
        if self._wiring.reset is None:
            return
        port, level = parse_reset(self._wiring.reset)
        for side, positions in self._holders(port):
            if len(positions) != 1 or positions[0] in side.tied:
                raise InputError(f"the reset {port} must be one bit, and not tied")
            side.reset[positions[0]] = level

    def _holders(self, port: str) -> list[tuple[_Side, list[int]]]:
        """Return the operands that have this input. A table's default name counts only if no file has it."""
        found = [(side, bits) for side in (self._design, self._reference) if (bits := side.inputs.find(port))]
        if not found:
            self._design.inputs.select(port, f"inputs of {self._design.label}")
        return [holder for holder in found if holder[0].design.named_ports] or found[:1]

    def _given(self, mapped: Mapping[str, str | int]) -> list[dict[int, Source | None]]:
        """Return the sources of the inputs in cycle 0 and in each scheduled cycle. None means any value."""
        cycles = [self._sources(table) for table in self._wiring.schedule or [{}]]
        wired = self._sources(mapped)
        for position, source in wired.items():
            _bind(cycles[0], [position], [source], self._design.inputs.names[position])
        bound = {position for cycle in cycles for position in cycle}
        ours = [position for position in self._design.data_inputs() if position not in bound]
        theirs = [position for position in self._reference.data_inputs() if position not in self._connected]
        # Once the user has connected every input of the reference, the design's others may take any value.
        if theirs or not self._connected:
            matches = self._match(ours, theirs, self._design.inputs, self._reference.inputs, "inputs")
            wired |= {position: self._variables[match] for position, match in matches}
            cycles[0] |= wired
        owners: dict[Source | None, int] = {source: place for place, source in self._variables.items()}
        self._partners = {position: owners[source] for position, source in wired.items() if source in owners}
        return cycles

    def _sources(self, table: Mapping[str, str | int]) -> dict[int, Source | None]:
        sources: dict[int, Source | None] = {}
        for port, value in table.items():
            positions = self._design.inputs.select(port, f"inputs of {self._design.label}")
            if not self._design.tied.keys().isdisjoint(positions):
                raise InputError(f"{port} is tied, so it can take no other value")
            if _is_number(value):
                bits: Sequence[Source | None] = constant_bits(value, len(positions), port)
            elif value == _ANY and _ANY not in self._reference.inputs.vectors:
                bits = [None] * len(positions)
            else:
                bits = self._reference_inputs(str(value))
            _bind(sources, positions, bits, port)
        return sources

    def _reference_inputs(self, selection: str) -> list[Source]:
        positions = self._reference.inputs.select(selection, f"inputs of {self._reference.label}")
        if not self._variables.keys() >= set(positions):
            raise InputError(
                f"{selection} of {self._reference.label} is tied or a reset, and carries no data"
            )
        self._connected.update(positions)
        return [self._variables[position] for position in positions]

    def _taps(self, mapped: Mapping[str, str | int]) -> list[tuple[Tap, Tap]]:
        design, reference = self._design, self._reference
        taps = [tap for key, value in mapped.items() for tap in self._mapped_taps(key, value)]
        read, covered = {a.position for a, _ in taps}, {b.position for _, b in taps if b.cycle is not None}
        ours = [bit for bit in in_bit_order(design.outputs.names, design.order) if bit not in read]
        theirs = [bit for bit in in_bit_order(reference.outputs.names, reference.order) if bit not in covered]
        # Once the user has connected every output of the reference, the design's others are not read.
        if theirs:
            matches = self._match(ours, theirs, design.outputs, reference.outputs, "outputs")
            taps += [(Tap(self._last_cycle, a), Tap(self._reference_cycle, b)) for a, b in matches]
        return sorted(taps, key=lambda both: (both[1].cycle is None, both[1].position))

    def _mapped_taps(self, key: str, value: str | int) -> list[tuple[Tap, Tap]]:
        timed = (
            re.fullmatch(r"(.*?)\s*@\s*(\d{1,9})", key) if self._design.outputs.find(key) is None else None
        )
        port, cycle = (timed[1], int(timed[2])) if timed else (key, self._last_cycle)
        if cycle > self._last_cycle:
            raise InputError(f"{key} comes after the last cycle, {self._last_cycle}")
        positions = self._design.outputs.select(port, f"ports of {self._design.label}")
        if _is_number(value):
            expected = [Tap(None, bit) for bit in constant_bits(value, len(positions), port)]
        else:
            selected = self._reference.outputs.select(str(value), f"outputs of {self._reference.label}")
            expected = [Tap(self._reference_cycle, position) for position in selected]
        _check_width(positions, expected, key)
        return [(Tap(cycle, position), tap) for position, tap in zip(positions, expected)]

    def _match(
        self, ours: list[int], theirs: list[int], our_ports: Ports, their_ports: Ports, kind: str
    ) -> list[tuple[int, int]]:
        design, reference = self._design, self._reference
        if len(ours) != len(theirs):
            raise InputError(
                f"{design.label} has {len(ours)} {kind} to match ({our_ports.describe(ours)}), but "
                f"{reference.label} has {len(theirs)} ({their_ports.describe(theirs)}); "
                + ("see --port, --tie and --reset" if kind == "inputs" else "see --port and --outputs")
            )
        vectors = _common_vectors(design.design.vectors, reference.design.vectors)
        our_names, their_names = (_names_by_weight(ports, vectors) for ports in (our_ports, their_ports))
        by_name = {their_names[position]: position for position in theirs}
        names = [our_names[position] for position in ours]
        sides, is_one_order = (design, reference), design.order == reference.order
        named = all(side.design.named_ports and kind not in side.design.unnamed for side in sides)
        if named and is_one_order and len(by_name) == len(theirs) and by_name.keys() == set(names):
            return [(position, by_name[name]) for position, name in zip(ours, names)]
        if named:
            partners = [their_names[position] for position in theirs]
            _refuse_fields_against_bits(names, partners)
            if crossed := (crossed_ports if is_one_order else crossed_vectors)(names, partners):
                raise InputError(
                    f"among the {kind}, by position {crossed[0]} of {design.label} would meet "
                    f"{crossed[1]} of {reference.label}, though it has a namesake; connect them with --port"
                )
            self._renamed += renamed_port(names, partners)
        meetings = [(our_ports.names[a], their_ports.names[b]) for a, b in zip(ours, theirs)]
        require_same_parameters([(side.design, side.label) for side in sides], meetings, kind)
        return list(zip(ours, theirs))

    def _run(
        self,
        side: _Side,
        given: Sequence[Mapping[int, Source | None]],
        last_cycle: int,
        taps: list[Tap],
        reference: DesignRun | None = None,
    ) -> DesignRun:
        """Build one side's run. Inputs that are wired to the ``reference`` equal it while both run."""
        their_frames = dict(enumerate(reference.frames, reference.first_cycle)) if reference else {}

        def frame(cycle: int, known: Mapping[int, Source | None]) -> list[Source]:
            if cycle in their_frames:
                known = {ours: their_frames[cycle][theirs] for ours, theirs in self._partners.items()} | {
                    **known
                }
            sources = map(known.get, range(len(side.inputs.names)))
            return [next(self._fresh) if source is None else source for source in sources]

        idle = {position: level ^ 1 for position, level in side.reset.items()} | side.tied
        frames = [frame(-1, {**side.tied, **side.reset})] if side.reset else []
        held: dict[int, Source | None] = {}
        for cycle in range(last_cycle + 1):
            held = {**(held if self._wiring.hold else {}), **(given[cycle] if cycle < len(given) else {})}
            frames.append(frame(cycle, {**idle, **held}))
        state = _shared_state(side.design, reference) if reference else None
        state = state or [next(self._fresh) for _ in range(side.design.register_count)]
        return DesignRun(side.design, state, frames, -1 if side.reset else 0, taps)


def _refuse_fields_against_bits(names: list[str], partners: list[str]) -> None:
    """A record of VHDL has its first field lowest, and a flattened struct its last."""
    for one, other in (names, partners), (partners, names):
        records = {name.partition(".")[0].lower() for name in one if "." in name}
        for port in (
            sorted(records.intersection(family_of(name.lower()) for name in other)) if records else ()
        ):
            raise InputError(
                f"{port} has fields in one operand and is a vector in the other; connect them with --port"
            )


def _common_vectors(first: frozenset[str], second: frozenset[str]) -> frozenset[str]:
    """The vectors that both designs have, in any letter case."""
    common = {*map(str.lower, first)} & {*map(str.lower, second)}
    return frozenset(name for name in first | second if name.lower() in common)


def _shared_state(design: Design, reference: DesignRun) -> list[Source] | None:
    """Start each register as its namesake does, if both designs have the same names and initial values."""
    ours, theirs = _registers(design), _registers(reference.design)
    sources = dict(zip(theirs, reference.state))
    if len(ours) == len(theirs) == len(sources) and set(ours) == sources.keys():
        return [sources[register] for register in ours]
    return None


def _registers(design: Design) -> list[tuple[str, int | None]]:
    names = design.logic.input_names[len(design.input_names) :][: design.register_count]
    return list(zip(names, design.initial or [None] * len(names)))


def _names_by_weight(ports: Ports, vectors: Collection[str]) -> list[str]:
    """Number each vector's bits from 0, since Verilog connects [3:0], [0:3] and [4:1] by value."""
    names = list(ports.names)
    for vector in ports.vectors.keys() & vectors:
        for weight, position in enumerate(ports.vectors[vector]):
            names[position] = f"{vector}[{weight}]"
    return names


def _check_width(positions: Sequence[int], values: Sequence[object], port: str) -> None:
    if len(positions) != len(values):
        raise InputError(f"{port} has {len(positions)} bits, but is connected to {len(values)}")


def _bind(table: dict[int, Value], positions: Sequence[int], values: Sequence[Value], port: str) -> None:
    _check_width(positions, values, port)
    if len(set(positions)) != len(positions) or not table.keys().isdisjoint(positions):
        raise InputError(f"a bit of {port} is given two values")
    table.update(zip(positions, values))
