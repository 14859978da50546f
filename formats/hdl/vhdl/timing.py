"""The delta cycles on the paths of a VHDL design, from which `skew` finds its races."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gatewright.formats.hdl.skew import TIME, Lag, Paths, Route
from gatewright.formats.hdl.vhdl.netlist import EDGES, REGISTERS, GhdlCell, Net, Place
from gatewright.runtime.errors import InputError

_MOST_COUNTED = 4
_HOLDERS = ("$signal", "$isignal", "$output", "$ioutput")
_WIRING = ("$extract", "$concat", "$nop")
_BITWISE = (*_HOLDERS, "$port", "$nop", "$not", "$and", "$or", "$xor", "$nand", "$nor", "$xnor", "$mux2")


class _Bit(NamedTuple):
    #: The instances that lead from the top entity to the net.
    instances: tuple[GhdlCell, ...]
    net: Net
    offset: int


class Timing:
    """The bits of a design that GHDL has not cleaned up, so that it still has every signal.

    ``signals`` tells for the place of each signal's declaration whether its assignments have an ``after``.
    """

    def __init__(
        self,
        modules: Mapping[str, Sequence[GhdlCell]],
        signals: Mapping[Place, set[bool | None]],
        latches: Collection[tuple[Path, int]],
    ) -> None:
        self._modules, self._signals, self._latches = modules, signals, latches
        self._drivers = {
            net: cell for cells in modules.values() for cell in cells for net in cell.outputs.values()
        }
        self._boundaries = {cells[0] for cells in modules.values()}
        self._sources = cache(self._find_sources)
        self._paths = Paths(self._sources, cache(self._lag), self._is_port)
        self._route = cache(self._paths.route)
        self._top = next(iter(modules.values()))
        #: What the registers and latches load, by the route of their clock.
        self._loaded: dict[Route[_Bit], list[_Bit]] = {}
        for instances, cell in self._stores((), self._top):
            _, *data = filter(None, cell.inputs.values())
            self._loaded.setdefault(self._clock_of(instances, cell), []).extend(_bits(instances, data))

    def refuse_races(self) -> None:
        """Raise `InputError` if a new value can reach a register no later than the edge that made it."""

        def clock_of(bit: _Bit) -> Route[_Bit] | None:
            cell = self._drivers[bit.net]
            return self._clock_of(bit.instances, cell) if cell.kind in REGISTERS else None

        races = (
            (self._drivers[bit.net].place, self._drivers[register.net].place.line)
            for later, register in self._paths.races(self._loaded, clock_of)
            for bit in later
        )
        if race := min(races, default=None):
            raise InputError(
                "the clock passes through this signal for only some registers, so it races with the value "
                f"stored in line {race[1]}; use one clock, or copy it for all",
                *race[0][:2],
            )

    def port_lags(self) -> dict[str, Lag]:
        """What each port adds on the way to a clock pin within, or on the way out."""
        lateness = max(map(self._most, self._loaded), default=0)
        clocks = {
            bit.net
            for instances, cell in self._stores((), self._top)
            for bit, _ in self._paths.origins([self._clock_pin(instances, cell)], 0)
        }
        lags = {pin: Lag(0, lateness * (net in clocks)) for pin, net in self._top[0].outputs.items()}
        for pin, net in self._top[0].inputs.items():
            bits = _bits((), [net] if net else [])
            # A register's own delta cycle is counted with the register.
            starts = self._paths.origins(bits, _MOST_COUNTED)
            counts = [
                deltas - (not self._is_port(bit))
                for bit, deltas in starts
                if not self._drivers[bit.net].kind.startswith("$const")
            ]
            least = min(counts, default=0)
            lags[pin] = Lag(max(least, 0), self._most(self._route(bits[0])) if len(bits) == 1 else TIME)
        return lags

    def _most(self, route: Route[_Bit]) -> int:
        return sum(self._paths.lag(bit).most for bit in route.possible)

    def _stores(
        self, instances: tuple[GhdlCell, ...], cells: Sequence[GhdlCell]
    ) -> Iterator[tuple[tuple[GhdlCell, ...], GhdlCell]]:
        for cell in cells[1:]:
            if cell.kind[0] != "$":
                yield from self._stores((*instances, cell), self._modules[cell.kind])
            elif cell.kind in REGISTERS or cell.is_latch(self._latches):
                yield instances, cell

    def _clock_pin(self, instances: tuple[GhdlCell, ...], store: GhdlCell) -> _Bit:
        clock = next(filter(None, store.inputs.values()))
        if (edge := self._drivers[clock]).kind in EDGES:
            clock = edge.inputs["$i"] or clock
        return _Bit(instances, clock, 0)

    def _clock_of(self, instances: tuple[GhdlCell, ...], store: GhdlCell) -> Route[_Bit]:
        return self._route(self._clock_pin(instances, store))

    def _is_port(self, bit: _Bit) -> bool:
        return not bit.instances and self._drivers[bit.net] in self._boundaries

    def _origin(self, bit: _Bit) -> GhdlCell:
        """The cell from which a signal or a port gets this bit."""
        for source in self._sources(bit)[:1]:
            cell = self._drivers[source.net]
            return self._origin(source) if cell.kind.startswith(_WIRING) else cell
        return self._drivers[bit.net]

    def _lag(self, bit: _Bit) -> Lag:
        cell = self._drivers[bit.net]
        if cell in self._boundaries and bit.instances:
            # An expression in a port map takes a delta cycle, unless it is a conversion.
            origin = self._origin(bit)
            return Lag(0, int(origin.kind not in _HOLDERS and origin not in self._boundaries))
        # The output of an instance is the signal itself, and no assignment to it.
        if cell.kind not in _HOLDERS or cell.place not in self._signals or self._origin(bit).kind == "$port":
            return Lag()
        delays = self._signals[cell.place]
        return Lag(TIME if delays == {True} else 1, TIME if delays - {False} else 1)

    def _find_sources(self, bit: _Bit) -> list[_Bit]:
        """The bits from which one is computed, with no register or latch between them."""
        instances, net, offset = bit
        cell = self._drivers[net]
        if cell.kind[0] != "$":
            pin = next(pin for pin, output in cell.outputs.items() if output == net)
            if cell not in self._boundaries:
                instances, source = (*instances, cell), self._modules[cell.kind][0].inputs[pin]
            else:
                instances, source = instances[:-1], instances[-1].inputs[pin] if instances else None
            return [_Bit(instances, source, offset)] if source else []
        nets = [*filter(None, cell.inputs.values())]
        if cell.kind in REGISTERS or cell.is_latch(self._latches):
            return []
        if cell.kind == "$extract":
            return [_Bit(instances, nets[0], offset + int(cell.parameters[0]))]
        if cell.kind.startswith("$concat"):
            for part in reversed(nets):
                if offset < part.width:
                    return [_Bit(instances, part, offset)]
                offset -= part.width
        if cell.kind in _BITWISE:
            return [_Bit(instances, each, min(offset, each.width - 1)) for each in nets]
        return _bits(instances, nets)


def _bits(instances: tuple[GhdlCell, ...], nets: Sequence[Net]) -> list[_Bit]:
    return [_Bit(instances, net, offset) for net in nets for offset in range(net.width)]
