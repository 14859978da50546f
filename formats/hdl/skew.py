"""Races between registers whose clocks arrive at different moments, which synthesis overlooks.

Each assignment to a signal of VHDL takes one delta cycle of the simulator, and a port map takes none. After
``late <= clk``, a register on ``late`` so loads the value that one on ``clk`` has only just stored. A random
run need not reach a state in which that shows, so the delta cycles on each path are counted.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from gatewright.model.circuit.cones import reachable

Wire = TypeVar("Wire", bound=Hashable)

#: This many delta cycles stand for a delay in time, which is longer than any number of them.
TIME = 1 << 20


class Lag(NamedTuple):
    """The delta cycles that a wire adds."""

    least: int = 0
    most: int = 0


class Route(NamedTuple, Generic[Wire]):
    """The wires with a lag that a clock passes for certain, and those that it may pass."""

    sure: frozenset[Wire]
    possible: frozenset[Wire]


class Paths(NamedTuple, Generic[Wire]):
    """A design's logic. ``sources`` gives nothing for a port, a register or a latch."""

    sources: Callable[[Wire], Sequence[Wire]]
    lag: Callable[[Wire], Lag]
    is_port: Callable[[Wire], bool]

    def route(self, clock: Wire) -> Route[Wire]:
        readers: dict[Wire, list[Wire]] = {}
        for wire in (cone := reachable([clock], self.sources)):
            for source in self.sources(wire):
                readers.setdefault(source, []).append(wire)
        tree = reachable(filter(self.is_port, cone), lambda wire: readers.get(wire, ()))
        lagging = frozenset(wire for wire in tree if self.lag(wire).most)
        forks = any(len(tree.intersection(self.sources(wire))) > 1 for wire in tree)
        return Route(frozenset() if forks else lagging, lagging)

    def origins(self, wires: Iterable[Wire], limit: int) -> Iterator[tuple[Wire, int]]:
        """Where the paths to some wires start, each with its least delta cycles, counted up to a limit."""

        def earlier(state: tuple[Wire, int]) -> Iterator[tuple[Wire, int]]:
            deltas = min(state[1] + self.lag(state[0]).least, limit)
            return ((source, deltas) for source in self.sources(state[0]))

        states = reachable([(wire, 0) for wire in wires], earlier)
        return (
            (wire, min(deltas + self.lag(wire).least, limit))
            for wire, deltas in states
            if not self.sources(wire)
        )

    def races(
        self, loaded: Mapping[Route[Wire], Sequence[Wire]], clock_of: Callable[[Wire], Route[Wire] | None]
    ) -> Iterator[tuple[frozenset[Wire], Wire]]:
        """The wires that make a clock late, with a register whose new value gets there no later.

        ``loaded`` has what the registers on each route load. ``clock_of`` gives a register's route.
        """
        for route, wires in loaded.items() if len({each.possible for each in loaded}) > 1 else ():
            limit = 1 + sum(self.lag(wire).most % TIME for wire in route.possible)
            for register, deltas in self.origins(wires, limit):
                if (first := clock_of(register)) and first.possible != route.possible:
                    later, sooner = route.possible - first.sure, first.sure - route.possible
                    lateness = sum(self.lag(wire).most for wire in later)
                    if lateness >= TIME or deltas + sum(self.lag(wire).least for wire in sooner) <= lateness:
                        yield later, register
