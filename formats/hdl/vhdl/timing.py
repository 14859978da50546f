"""The delta cycles on the paths of a VHDL design, from which `skew` finds its races."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import permutations

from gatewright.formats.hdl.draft import Fault
from gatewright.formats.hdl.skew import TIME, Lag, Paths, Route
from gatewright.formats.hdl.three_valued import Ternary, evaluate
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.graph import FALSE, Graph
from gatewright.model.circuit.netlist import Net

_MOST_COUNTED = 4


class Timing:
    def __init__(self, signals: Signals) -> None:
        self._draft = draft = signals.draft
        self._signals, self._lags, drivers = signals, signals.lags, draft.netlist.drivers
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

    def refuse_faults(self) -> None:
        """Raise `InputError` if the delta cycles on a clock's way make a simulator differ from hardware."""
        self._refuse_races()
        self._refuse_glitches()
        started = (self._draft.clocks[register] for register in self._draft.netlist.initial)
        for pin, rising in dict.fromkeys(started):
            self._refuse_first_edge(pin, rising)

    def _refuse_first_edge(self, pin: Net, rising: bool) -> None:
        """The signals on a clock's way settle at time 0, and an edge then would spoil an initial value."""
        draft, way = self._draft, self._route(pin).possible
        starts = {self._signals.start(net) for net in way}
        if not way or (starts == {None} and pin not in self._signals.loose_clocks):
            return
        ends = (net for net in reachable([pin], self._sources) if net in self._stores or draft.is_leaf(net))
        while_low = {net: Ternary(FALSE, int(net not in draft.netlist.inputs)) for net in ends}
        evaluate(draft, [pin], Graph(0), while_low)
        if not rising or 1 in starts or any(while_low[net] != Ternary(FALSE) for net in way):
            cause = (
                "the clock {} can have an edge at time 0, which spoils the initial values of its registers; "
                "use rising_edge or falling_edge, on the port or on a std_logic with no initial value"
            )
            raise draft.error(pin, Fault(cause))

    def _refuse_glitches(self) -> None:
        """When the clock falls, a gate's latch must not open before its AND has shut."""
        draft, latches = self._draft, self._signals.latch_pins
        ends = [*(pin for pin, _ in self._stores.values()), *draft.outputs] if latches else []
        cone, readers = reachable(ends, self._sources), dict[Net, list[Net]]()
        for net in cone:
            for source in self._sources(net):
                readers.setdefault(source, []).append(net)
        for latch in sorted(cone & latches.keys(), key=str):
            opens = self._least(latches[latch][0], self._draft.netlist.inputs)
            enabled = reachable([latch], lambda net: readers.get(net, ()))
            for net in sorted(enabled, key=str):
                pairs = permutations(self._sources(net), 2)
                for held, clock in (
                    (one, other) for one, other in pairs if one in enabled and other not in enabled
                ):
                    if opens + self._least(held, [latch]) < self._most(self._route(clock)):
                        cause = "the clock reaches this gate later than its latch, so wire {} can glitch"
                        raise draft.error(net, Fault(cause))

    def _least(self, net: Net, starts: Container[Net]) -> int:
        origins = self._paths.origins([net], _MOST_COUNTED)
        return min((deltas for start, deltas in origins if start in starts), default=0)

    def _refuse_races(self) -> None:
        """A new value must not reach a register as soon as the edge that made it."""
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
