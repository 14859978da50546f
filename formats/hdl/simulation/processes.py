"""Blocks and assignments as drivers of nets, with the rules on when a simulator runs them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple, cast

from pyslang import ast

from gatewright.formats.hdl.logic import Word
from gatewright.formats.hdl.memory import Writes
from gatewright.formats.hdl.simulation.signals import (
    Node,
    Signals,
    UnsupportedError,
    mentioned,
    not_modelled,
    written,
)
from gatewright.formats.hdl.simulation.statements import Interpreter
from gatewright.formats.hdl.skew import Lag, Paths, Route
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.netlist import Net

_Timing, _Block = ast.TimingControlKind, ast.ProceduralBlockKind
_LEVELS = {ast.EdgeKind.PosEdge: 1, ast.EdgeKind.NegEdge: 0}

#: Stands among a block's events for one that is no net which it reads.
_SOME_EVENT = 0
_STALE = "wire {} can be x: its block reads it before it assigns it"
_LATCH = "wire {} is a latch: on some path through its block it gets no value, and can be x"
_OVERTAKEN = "wire {} can get its values out of order; assign it in one way, with one delay"
_RACE = "{} is assigned with = in one clocked block and reaches another, which is a race; use <="
_LOAD = (
    "wire {} is loaded asynchronously with a value that can change, which simulation and synthesis read "
    "differently; load on the clock, or give --define SYNTHESIS to check what synthesis sees"
)


class _Listener(NamedTuple):
    """A block without a clock: what it reads, what makes a simulator run it, and what it drives."""

    block: Node
    reads: set[int]
    events: set[int]
    drives: list[int]


class Processes:
    def __init__(self, signals: Signals) -> None:
        self._signals, self._drivers = signals, signals.draft.netlist.drivers
        self._listeners: list[_Listener] = []
        self._initial: Writes[int] = {}
        self._set_by_blocks: Writes[int] = {}
        #: The ``initial`` block of each net that it assigns with ``<=``, after the other blocks have run.
        self._set_late: dict[int, Node] = {}
        #: The block of each register that is assigned with ``=``.
        self._blocking: dict[int, Node] = {}
        #: What each clocked block reads: the block, the stand-in and the net.
        self._sampled: list[tuple[Node, int, int]] = []
        #: The block of each net that is assigned with a delay, or with ``<=`` and no clock.
        self._deferred: dict[int, Node] = {}
        #: The delta cycles at each port of a VHDL entity, with the assignment that states them.
        self._lags: dict[Net, tuple[Lag, Node]] = {}
        #: Each reset with less delay than the data of its register: the block, both nets and the difference.
        self._early_resets: list[tuple[Node, int, int, float]] = []
        self._least_delays: dict[Net, float] = {}
        self._loads: list[tuple[Node, int, int]] = []
        #: The most rounds that the loops of any one block make.
        self.rounds = 0

    @contextmanager
    def attempt(self, node: Node, *driven: Node) -> Iterator[None]:
        """If a part of the design cannot be read, spoil all that it may write, and ``driven``."""
        try:
            yield
        except UnsupportedError as error:
            for symbol in {*written(node), *driven}:
                if symbol.type.isFixedSize and symbol.type.isBitstreamType():
                    self._signals.spoil(self._signals.nets(symbol), error.cause, error.node)

    def continuous(self, owner: Node, action: Callable[[Interpreter], Word]) -> Word:
        """Evaluate for an assignment or a connection, drive what is assigned, and return the value."""
        run = Interpreter(self._signals, owner)
        word, writes = action(run), self._writes(run)
        for net, stand_in in run.memory.stand_ins.items():
            self._drivers[stand_in] = Op.COPY, (abs(net),)
        if run.has_side_effects:
            raise UnsupportedError("wire {} is set by a function, as a side effect of an assignment", owner)
        self._signals.drive(writes, list(writes.values()), owner)
        if (delay := getattr(owner, "delay", None)) and self._signals.sources.is_translated(owner.location):
            lag = Lag(int(delay.expr1.value), int(delay.expr2.value))
            self._lags |= dict.fromkeys(writes, (lag, owner))
        elif delay:
            self._deferred |= dict.fromkeys(writes, owner)
        if run.has_called:
            unheard = {
                net: stand_in for net, stand_in in run.memory.stand_ins.items() if net not in run.heard
            }
            self._listeners += [_Listener(owner, {net}, {_SOME_EVENT}, [bit]) for net, bit in unheard.items()]
        self.rounds = max(self.rounds, run.rounds)
        return word

    def assign(self, owner: Node, assignment: Node, implied: Word | None = None) -> None:
        """A continuous assignment, or the connection of an output port that holds ``implied``."""
        self.continuous(owner, lambda run: run.assignment(assignment, implied))

    def initialise(self, symbol: Node, value: Node) -> None:
        """Read the value that a wire or a variable is declared with."""
        nets = self._signals.nets(symbol)
        with self.attempt(value, symbol):
            if symbol.kind is ast.SymbolKind.Net:
                self._signals.drive(nets, self.continuous(symbol, lambda run: run.value(value)), symbol)
            else:
                run = Interpreter(self._signals, symbol)
                self._initial.update(zip(nets, run.value(value), strict=True))
                self._end_initial(run, symbol, self._writes(run))

    def note_delay(self, net: Node) -> None:
        self._deferred |= dict.fromkeys(self._signals.nets(net), net)

    def block(self, block: Node) -> None:
        kind, body = block.procedureKind, block.body
        with self.attempt(body):
            if kind is _Block.Initial:
                run = self._run(block, body)
                writes = self._writes(run)
                self._set_late |= {-cell: block for cell in writes if cell < 0}
                self._end_initial(run, block, self._final(run, writes))
            elif kind in (_Block.AlwaysComb, _Block.AlwaysLatch):
                self._combinational(block, body, None)
            elif kind is not _Block.Final:
                self._timed(block, body)

    def finish(self) -> None:
        """The checks that need every driver."""
        signals, netlist = self._signals, self._signals.draft.netlist
        constants = set()
        for net, bit in (self._initial | self._set_by_blocks).items():
            if net in signals.draft.registers and bit in (0, 1):
                netlist.initial[signals.draft.registers[net]] = bit
            elif net not in self._drivers:
                self._drivers[net] = Op.COPY, (bit,)
                constants.add(net)
            elif (
                net in self._set_late
                and net not in signals.draft.registers
                and net not in signals.draft.latches
            ):
                cause = "wire {} has a driver, whose first value an initial block overwrites; remove that"
                signals.spoil([net], cause, self._set_late[net])
        for block, reads, events, drives in self._listeners:
            if missed := reads - events - constants:
                name = netlist.describe(min(missed))
                signals.spoil(
                    drives, f"{name} is read by a block that is not sensitive to it; list it", block
                )
            elif not events - constants:
                signals.spoil(
                    drives, "the block that sets {} reads no signal, so a simulator never runs it", block
                )
        if not signals.sources.as_synthesised:
            self._check_races()
            self._check_clocks()
            self._check_entities()
            self._check_resets()
            for block, net, value in self._loads:
                if any(n in netlist.inputs or n in signals.draft.clocks for n in netlist.reach([value])):
                    signals.spoil([net], _LOAD, block)

    def _run(self, block: Node, body: Node, forced: Writes[int] | None = None) -> Interpreter:
        run = Interpreter(self._signals, block)
        run.memory.stand_ins |= forced or {}
        run.run(body)
        self.rounds = max(self.rounds, run.rounds)
        return run

    def _writes(self, run: Interpreter) -> Writes[int]:
        return {cell: bit for cell, bit in run.memory.values.items() if abs(cell) not in run.memory.locals}

    def _final(self, run: Interpreter, writes: Writes[int]) -> Writes[int]:
        """The value of each written net once the non-blocking assignments have taken effect."""
        memory = run.memory
        for cell in [cell for cell in memory.stand_ins if cell < 0]:
            self._drivers[memory.stand_ins.pop(cell)] = Op.COPY, (memory.read(-cell),)
        return {abs(cell): writes.get(-abs(cell), bit) for cell, bit in writes.items()}

    def _end_initial(self, run: Interpreter, owner: Node, writes: Writes[int]) -> None:
        for net, stand_in in run.memory.stand_ins.items():
            name = self._signals.draft.netlist.describe(abs(net))
            cause = f"{name} is read for an initial value, which a simulator computes only once; use assign"
            self._signals.spoil([stand_in], cause, owner)
        for net, bit in writes.items():
            if self._set_by_blocks.setdefault(net, bit) != bit:
                self._signals.spoil([net], "wire {} is given two initial values", owner)

    def _timed(self, block: Node, body: Node) -> None:
        if body.kind is not ast.StatementKind.Timed or body.timing.kind is _Timing.Delay:
            raise UnsupportedError("the block that sets {} never waits for an event; use always @*", block)
        timing = body.timing
        events = [] if timing.kind is _Timing.ImplicitEvent else list(getattr(timing, "events", [timing]))
        if any(event.kind is not _Timing.SignalEvent or event.iffCondition for event in events):
            raise not_modelled(timing)
        watcher = Interpreter(self._signals, block)
        watched = [(event.edge, watcher.targets(event.expr)) for event in events]
        if any(len(part.choices) != 1 or part.choices[0][0] != 1 for _, parts in watched for part in parts):
            raise not_modelled(timing)
        bits = [(edge, [net or 0 for part in parts for net in part.choices[0][1]]) for edge, parts in watched]
        if all(edge.name == "None_" for edge, _ in bits):
            self._combinational(block, body.stmt, {net for _, nets in bits for net in nets})
        elif all(edge in _LEVELS for edge, _ in bits) and len({nets[0] for _, nets in bits}) == len(bits):
            self._clocked(block, body.stmt, {nets[0]: _LEVELS[edge] for edge, nets in bits})
        else:
            raise not_modelled(timing)

    def _combinational(self, block: Node, body: Node, events: set[int] | None) -> None:
        """``events`` is empty for ``@*``, and None for ``always_comb``, which misses only its own outputs."""
        signals = self._signals
        is_timed = events is not None and body.kind is ast.StatementKind.Timed
        if is_delayed := is_timed and body.timing.kind is _Timing.Delay:
            body = body.stmt
        run = self._run(block, body)
        writes, memory = self._writes(run), run.memory
        for net, delays in run.delays.items():
            if len(delays) > 1 or (net in writes and -net in memory.stand_ins):
                signals.spoil([net], _OVERTAKEN, block)
        late = [-cell for cell in memory.stand_ins if cell < 0 and -cell not in writes]
        latches = {net: memory.stand_ins.pop(-net) for net in late}
        final, reads = self._final(run, writes), set()
        for net, stand_in in memory.stand_ins.items():
            if net in writes and net not in run.read_early:
                latches[net] = stand_in
            elif net in writes or (net in final and events is None):
                signals.draft.undefined[stand_in] = signals.fault(_STALE, block)
            else:
                self._drivers[stand_in] = Op.COPY, (net,)
                reads.add(net)
        signals.draft.latches.update(latches.items())
        signals.draft.undefined |= dict.fromkeys(latches.values(), signals.fault(_LATCH, block))
        self._deferred |= {abs(cell): block for cell in writes if cell < 0 or is_delayed}
        signals.drive(final, list(final.values()), block)
        if events is not None:
            if not events:
                # A signal in a branch that a parameter rules out is not read, but it does wake the block.
                events = run.heard - writes.keys() or (
                    {_SOME_EVENT} if mentioned(body) - written(body) else set()
                )
            self._listeners.append(_Listener(block, reads, events - writes.keys(), list(final)))
        else:
            self._listeners.append(
                _Listener(block, reads, {_SOME_EVENT, *run.read_outside_tasks}, list(final))
            )

    def _clocked(self, block: Node, body: Node, levels: dict[int, int]) -> None:
        """``levels`` has the level to which each edge leads. The one that is never tested is the clock."""
        signals, logic = self._signals, self._signals.logic
        run = self._run(block, body)
        writes = self._writes(run)
        final = self._final(run, writes)
        resets = [net for net in levels if net in run.memory.stand_ins and len(levels) > 1]
        if len(levels) - len(resets) != 1:
            raise UnsupportedError("wire {} is set at the edges of more than one clock", block)
        # A library's cell is the hardware itself, so there is no other reading of it.
        is_free = signals.sources.as_synthesised or signals.fault("", block).line is None
        if len(resets) > 1 and not is_free:
            raise UnsupportedError(_LOAD, block)
        (clock,) = levels.keys() - resets
        registers = {net: logic.gate(Op.REGISTER, bit) for net, bit in final.items()}
        shown = dict(registers)
        for reset in resets:
            active, pulse = logic.xnor(reset, levels[reset]), self._run(block, body, {reset: levels[reset]})
            loaded = self._final(pulse, self._writes(pulse))
            del pulse.memory.stand_ins[reset]
            self._connect(block, pulse, registers)
            for net, bit in loaded.items():
                if bit == pulse.memory.stand_ins.get(net):
                    continue
                shown[net] = logic.mux(active, shown[net], bit)
                if (lead := max(run.delays.get(net, [0])) - min(pulse.delays.get(net, [0]))) > 0:
                    self._early_resets.append((block, net, reset, lead))
                self._loads += [(block, net, bit)] * (bit not in (0, 1) and not is_free)
        self._connect(block, run, {})
        self._least_delays |= {registers[net]: min(run.delays[net]) for net in run.delays.keys() & registers}
        signals.drive(shown, list(shown.values()), block)
        signals.draft.registers.update(registers.items())
        signals.draft.clocks.update(
            (register, (clock, bool(levels[clock]))) for register in registers.values()
        )
        self._blocking |= {net: block for net in writes if net > 0}

    def _connect(self, block: Node, run: Interpreter, held: Writes[int]) -> None:
        for net, stand_in in run.memory.stand_ins.items():
            self._drivers[stand_in] = Op.COPY, (held.get(net, net),)
            self._sampled.append((block, stand_in, net))

    def _sources(self, net: Net) -> Sequence[Net]:
        draft = self._signals.draft
        return () if net in draft.latches or draft.is_leaf(net) else self._drivers[net][1]

    def _check_entities(self) -> None:
        """Count the delta cycles between the registers of VHDL entities, and those around them."""
        draft, loaded = self._signals.draft, dict[Route[Net], list[Net]]()

        def lag(net: Net) -> Lag:
            return self._lags[net][0] if net in self._lags else Lag(least=net in draft.clocks)

        paths = Paths(self._sources, lag, draft.netlist.inputs.__contains__)
        route = cache(paths.route)
        routes = {net: route(pin) for net, (pin, _) in draft.clocks.items()} if self._lags else {}
        for register, own in routes.items():
            loaded.setdefault(own, []).extend(self._drivers[register][1])
        for net in {net for later, _ in paths.races(loaded, routes.get) for net in later}:
            cause = "the clock {} is late for only some registers, so it races with the data"
            self._signals.spoil([cast(int, net)], cause, self._lags[net][1])

    def _check_resets(self) -> None:
        """A reset that comes from a register can act while the value of the same edge is still on its way."""
        draft = self._signals.draft
        behind = cache(lambda reset: draft.logic_behind([reset]) & draft.clocks.keys())
        for block, net, reset, lead in self._early_resets:
            if any(self._least_delays.get(register, 0) < lead for register in behind(reset)):
                self._signals.spoil([net], _OVERTAKEN, block)

    def _check_clocks(self) -> None:
        """A clock that is late for only some registers finds the others already changed."""
        draft, sources = self._signals.draft, self._sources
        pins = {pin for pin, _ in draft.clocks.values()} if self._deferred else set()
        paths = [reachable([pin], sources) for pin in pins]
        tree = set().union(*paths)
        delayed: set[Net] = {net for net in self._deferred if net not in draft.latches}
        uneven = {net for net in delayed & tree if not all(net in path for path in paths)}
        # A clock gate glitches unless its latch gets the clock just when its AND does.
        for latch in tree & draft.latches.keys():
            own = reachable(self._drivers[latch][1], sources) if latch in self._drivers else set()
            for net in delayed & (own ^ set().union(*(path for path in paths if latch in path))):
                behind = reachable([net], sources)
                if latch not in behind and not tree.isdisjoint(behind & draft.netlist.inputs.keys()):
                    uneven.add(net)
        for net in (net for net in self._deferred if net in uneven):
            cause = "the clock {} passes through <= or a delay, so it races with the data"
            self._signals.spoil([net], cause, self._deferred[net])

    def _check_races(self) -> None:
        """Another block may see the old or the new value of a register that is assigned with ``=``."""
        if not self._blocking:
            return
        readers: dict[Net, list[Net]] = {}
        for net, (op, operands) in self._drivers.items():
            for operand in operands if op is not Op.REGISTER else ():
                readers.setdefault(operand, []).append(net)
        origins: dict[Net, int] = {net: net for net in self._blocking}
        for net in (queue := list(origins)):
            queue += (fresh := [reader for reader in readers.pop(net, ()) if reader not in origins])
            origins |= dict.fromkeys(fresh, origins[net])
        for block, stand_in, net in self._sampled:
            if net in origins and self._blocking.get(net) is not block:
                name = self._signals.draft.netlist.describe(origins[net])
                self._signals.spoil([stand_in], _RACE.format(name), self._blocking[origins[net]])
