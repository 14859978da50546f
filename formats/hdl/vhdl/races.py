"""Races between registers whose clocks arrive at different moments, which synthesis overlooks.

Each assignment to a signal takes one delta cycle of the simulator, and a port map takes none. After
``late <= clk``, a register on ``late`` so loads the value that one on ``clk`` has only just stored. A random
run need not reach a state in which that shows, so the assignments on each path are counted.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gatewright.formats.hdl.vhdl.netlist import EDGES, REGISTERS, GhdlCell, Net, Place
from gatewright.model.circuit.cones import reachable

_HOLDERS = ("$signal", "$isignal", "$output", "$ioutput")
_WIRING = ("$extract", "$concat", "$nop")
_BITWISE = (*_HOLDERS, "$port", "$nop", "$not", "$and", "$or", "$xor", "$nand", "$nor", "$xnor", "$mux2")


class _Bit(NamedTuple):
    #: The instances that lead from the top entity to the net.
    instances: tuple[GhdlCell, ...]
    net: Net
    offset: int


class _Route(NamedTuple):
    """The assignments that a clock passes for certain, and those that it may pass."""

    sure: frozenset[_Bit]
    possible: frozenset[_Bit]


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
        self._route = cache(self._find_route)
        #: What the registers and latches load, by the route of their clock.
        self._loaded: dict[_Route, list[_Bit]] = {}
        for instances, cell in self._stores((), next(iter(modules.values()))):
            _, *data = filter(None, cell.inputs.values())
            self._loaded.setdefault(self._clock_of(instances, cell), []).extend(_bits(instances, data))

    @property
    def has_late_clock(self) -> bool:
        """Whether some register gets its clock later than the port does."""
        return any(route.possible for route in self._loaded)

    def refuse_races(self) -> None:
        """Raise `InputError` if a new value can reach a register no later than the edge that made it."""
        if len({route.possible for route in self._loaded}) > 1:
            for route, bits in self._loaded.items():
                self._check(route, bits)

    def _check(self, route: _Route, inputs: Sequence[_Bit]) -> None:
        beyond = len(route.possible) + 1

        def earlier(state: tuple[_Bit, int]) -> Iterator[tuple[_Bit, int]]:
            bit, deltas = state
            deltas = beyond if self._has_after(bit) else min(deltas + self._is_assigned(bit), beyond)
            return ((source, deltas) for source in self._sources(bit))

        for bit, deltas in reachable([(bit, 0) for bit in inputs], earlier):
            if (cell := self._drivers[bit.net]).kind in REGISTERS:
                first = self._clock_of(bit.instances, cell)
                later, sooner = route.possible - first.sure, first.sure - route.possible
                if first.possible != route.possible and (
                    any(self._delays(each) - {False} for each in later)
                    or (deltas <= len(later) - len(sooner) and not any(map(self._has_after, sooner)))
                ):
                    raise min((self._drivers[each.net] for each in later), key=lambda each: each.place).error(
                        "the clock passes through this signal for only some registers, so it races with "
                        f"the value stored in line {cell.place.line}; use one clock, or copy it for all"
                    )

    def _stores(
        self, instances: tuple[GhdlCell, ...], cells: Sequence[GhdlCell]
    ) -> Iterator[tuple[tuple[GhdlCell, ...], GhdlCell]]:
        for cell in cells[1:]:
            if cell.kind[0] != "$":
                yield from self._stores((*instances, cell), self._modules[cell.kind])
            elif cell.kind in REGISTERS or cell.is_latch(self._latches):
                yield instances, cell

    def _clock_of(self, instances: tuple[GhdlCell, ...], store: GhdlCell) -> _Route:
        clock = next(filter(None, store.inputs.values()))
        if (edge := self._drivers[clock]).kind in EDGES:
            clock = edge.inputs["$i"] or clock
        return self._route(_Bit(instances, clock, 0))

    def _find_route(self, clock: _Bit) -> _Route:
        cone = reachable([clock], self._sources)
        ports = [bit for bit in cone if not bit.instances and self._drivers[bit.net] in self._boundaries]
        readers: dict[_Bit, list[_Bit]] = {}
        for bit in cone:
            for source in self._sources(bit):
                readers.setdefault(source, []).append(bit)
        tree = reachable(ports, lambda bit: readers.get(bit, ()))
        assigned = frozenset(filter(self._is_assigned, tree))
        forks = any(len(tree.intersection(self._sources(bit))) > 1 for bit in tree)
        return _Route(frozenset() if forks else assigned, assigned | set(filter(self._is_computed, tree)))

    def _origin(self, bit: _Bit) -> GhdlCell:
        """The cell from which a signal or a port gets this bit."""
        for source in self._sources(bit)[:1]:
            cell = self._drivers[source.net]
            return self._origin(source) if cell.kind.startswith(_WIRING) else cell
        return self._drivers[bit.net]

    def _is_assigned(self, bit: _Bit) -> bool:
        """Whether it is a bit of a signal that is not simply the output of an instance."""
        cell = self._drivers[bit.net]
        return cell.kind in _HOLDERS and cell.place in self._signals and self._origin(bit).kind != "$port"

    def _is_computed(self, bit: _Bit) -> bool:
        """An expression in a port map takes a delta cycle, unless it is a conversion."""
        if not bit.instances or self._drivers[bit.net] not in self._boundaries:
            return False
        origin = self._origin(bit)
        return origin.kind not in _HOLDERS and origin not in self._boundaries

    def _delays(self, bit: _Bit) -> set[bool | None]:
        return self._signals[self._drivers[bit.net].place] if self._is_assigned(bit) else set()

    def _has_after(self, bit: _Bit) -> bool:
        return self._delays(bit) == {True}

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
