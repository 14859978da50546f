"""The delta cycles on the paths of a VHDL design, from which `skew` finds its races."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from gatewright.formats.hdl.draft import Fault
from gatewright.formats.hdl.skew import TIME, Lag, Paths, Route
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.model.circuit.netlist import Net

_MOST_COUNTED = 4


class Timing:
    def __init__(self, signals: Signals) -> None:
        self._draft = draft = signals.draft
        self._lags, drivers = signals.lags, draft.netlist.drivers
        #: The clock and the data of each register, and of each latch that may be a clock gate's.
        self._stores = {net: (pin, drivers[net][1][0]) for net, (pin, _) in draft.clocks.items()}
        self._stores |= signals.latch_pins
        self._paths = Paths(self._sources, self._lag, draft.netlist.inputs.__contains__)
        self._route = cache(self._paths.route)
        self._loaded: dict[Route[Net], list[Net]] = {}
        for pin, data in self._stores.values():
            self._loaded.setdefault(self._route(pin), []).append(data)

    def _sources(self, net: Net) -> Sequence[Net]:
        return () if net in self._stores or self._draft.is_leaf(net) else self._draft.netlist.drivers[net][1]

    def _lag(self, net: Net) -> Lag:
        return self._lags.get(net) or Lag()

    def refuse_races(self) -> None:
        """Raise `InputError` if a new value can reach a register no later than the edge that made it."""
        draft = self._draft

        def clock_of(net: Net) -> Route[Net] | None:
            return self._route(draft.clocks[net][0]) if net in draft.clocks else None

        for later, register in self._paths.races(self._loaded, clock_of):
            shown = next(net for net, own in draft.registers.items() if own == register)
            cause = (
                "the clock passes through this signal for only some registers, so it races with the value "
                f"stored in line {draft.declared[shown]}; use one clock, or copy it for all"
            )
            raise draft.error(min(later, key=str), Fault(cause))

    def port_lags(self, ports: Iterable[Sequence[Net]]) -> Iterator[Lag]:
        """What each port adds on the way to a clock pin within, or on the way out."""
        inputs, clocks = self._draft.netlist.inputs, self._draft.clocks
        lateness = max(map(self._most, self._loaded), default=0)
        sources = {net for net, _ in self._paths.origins({pin for pin, _ in self._stores.values()}, 0)}
        for nets in ports:
            if nets[0] in inputs:
                yield Lag(0, lateness * (not sources.isdisjoint(nets)))
                continue
            # A register's own delta cycle is counted with the register.
            counts = [
                deltas - (net in clocks)
                for net, deltas in self._paths.origins(nets, _MOST_COUNTED)
                if net in inputs or net in self._stores
            ]
            most = self._most(self._route(nets[0])) if len(nets) == 1 else TIME
            yield Lag(max(min(counts, default=0), 0), most)

    def _most(self, route: Route[Net]) -> int:
        return sum(self._lag(net).most for net in route.possible)
