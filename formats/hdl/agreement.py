"""The proof that a synthesis tool's reading of a design computes what a simulator does.

Inputs are paired by position and registers by name. Then the outputs, and the next value and the clock of
each register, are proved equal from every state, wherever the simulator has no x.

Both readings name the same wires, so the proof is cut there: each wire is compared as a function of the wires
just before it, which are shared variables. If all of those agree, so do the designs, by induction from the
inputs. A cut that fails is dropped, and the last resort has no cuts. So the names are only hints.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

from gatewright.formats.hdl.draft import UNDRIVEN, Draft, Fault
from gatewright.formats.hdl.three_valued import Ternary, evaluate
from gatewright.model.algebra import gf2
from gatewright.model.circuit.cones import reachable
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.graph import FALSE, TRUE, Graph
from gatewright.model.circuit.netlist import Net
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, UndecidedError
from gatewright.verify.equivalence.prove import prove_equal

_ROUNDS_WITH_CUTS = 4
_NO_LOGIC = (Op.COPY, Op.ZERO, Op.ONE)
_UNNAMED_BLOCK = re.compile(r"genblk\d+\.|(?<=genblk)\d+|\$unnamed_block\$\d+\.")


class _Pair(NamedTuple):
    simulated: Net
    read: Net
    #: What a message calls it, if not by the name of the simulated net.
    name: str = ""
    #: Set for the clocks of two registers that step on opposite edges.
    inverted: bool = False


class Agreement:
    """A synthesised reading beside the simulated one."""

    def __init__(self, simulated: Draft, reading: Draft, keep_unused: bool, budget: Budget) -> None:
        self._simulated, self._reading, self._budget = simulated, reading, budget
        if len({(len(draft.netlist.inputs), len(draft.outputs)) for draft in (simulated, reading)}) > 1:
            raise InputError("simulation and synthesis see different ports")
        wires = dict(_same_wires(simulated, reading))
        for read in [read for read, own in wires.items() if own in simulated.latches]:
            reading.cut_feedback(read)
        registers = {
            register: wires[net]
            for net, register in reading.registers.items()
            if wires.get(net) in simulated.registers
        }
        #: The simulated net for each input and register of the reading.
        self._shared = dict(zip(reading.netlist.inputs, simulated.netlist.inputs))
        self._shared |= {register: simulated.registers[net] for register, net in registers.items()}
        self._outputs = [
            _Pair(*nets) for nets in zip(simulated.outputs, reading.outputs, reading.output_names)
        ]
        self._roots, self._next_values = list(self._outputs), dict[Net, _Pair]()
        if keep_unused:
            self._roots += [_Pair(own, read) for read, own in wires.items() if not reading.is_x(read)]
        self._clock_pairs: list[_Pair] = []
        self._read_live = self._add_registers(registers)
        self._roots += self._clock_pairs
        self._share_latches(wires)
        self._live = simulated.trace([pair.simulated for pair in self._roots])
        simulated.require_supported(self._live)
        self._wires = wires
        self._cuts = {
            read: own
            for read, own in wires.items()
            if read in self._read_live and own in self._live
            if not (reading.is_leaf(read) or simulated.is_leaf(own))
        }

    def _add_registers(self, registers: dict[Net, Net]) -> set[Net]:
        """Compare the next value and the clock of each register that matters. Returns the nets that do."""
        simulated, reading = self._simulated, self._reading
        live = reading.netlist.reach(pair.read for pair in self._roots)
        while fresh := [net for net in registers if net in live and net not in self._next_values]:
            for register in fresh:
                own, name = self._shared[register], simulated.netlist.describe(registers[register])
                (own_clock, own_edge), (clock, edge) = simulated.clocks[own], reading.clocks[register]
                data = simulated.netlist.drivers[own][1][0], reading.netlist.drivers[register][1][0]
                self._next_values[register] = _Pair(*data, name)
                self._roots.append(_Pair(*data, name))
                self._clock_pairs.append(_Pair(own_clock, clock, f"the clock of {name}", own_edge != edge))
            live |= reading.netlist.reach(reading.clocks[register][0] for register in fresh)
        return live

    def _share_latches(self, wires: dict[Net, Net]) -> None:
        """What the latch of a clock gate holds is state, like a register's value. Elsewhere it is x."""
        simulated, reading = self._simulated, self._reading
        for latch in reading.logic_behind(pair.read for pair in self._clock_pairs) & reading.latches.keys():
            if wires.get(latch) in simulated.latches:
                self._shared[reading.latches[latch]] = simulated.latches[wires[latch]]
                self._roots.append(_Pair(wires[latch], latch))

    def prove(self, tool: str, remedy: str = "") -> None:
        """Raise `InputError`, with the wire, if the two differ anywhere that a simulator has no x."""
        self._require_same_start(tool)
        cuts, roots = self._cuts, self._roots
        for _ in range(_ROUNDS_WITH_CUTS):
            failed = self._unlike(roots, cuts)
            if failed.isdisjoint(map(_Pair, cuts.values(), cuts)):
                roots = [pair for pair in roots if pair in failed]
                break
            cuts = {read: own for read, own in cuts.items() if _Pair(own, read) not in failed}
        failed = self._unlike(roots, {}, is_final=True) if roots else set()
        for pair in filter(failed.__contains__, roots):
            reading, name = self._reading, pair.name or self._simulated.netlist.describe(pair.simulated)
            reading.require_supported(reading.trace([pair.read]))
            raise self._error(
                pair,
                f"{tool} and a simulator give {name} different values, so synthesis may build "
                f"another circuit than the one that is simulated{remedy}",
                reading.netlist.lines.get(pair.read) or reading.declared.get(pair.read),
            )

    def _error(self, pair: _Pair, cause: str, line: int | None) -> InputError:
        """A translated reading has no lines, and then the simulated one has the place."""
        if line is None and self._simulated.files:
            return self._simulated.error(pair.simulated, Fault(cause))
        return InputError(cause, line=line)

    def _require_same_start(self, tool: str) -> None:
        simulated, reading = self._simulated.netlist, self._reading.netlist
        for register, pair in self._next_values.items():
            if reading.initial.get(register) not in (None, simulated.initial.get(self._shared[register])):
                raise self._error(
                    pair,
                    f"{tool} and a simulator give {pair.name} different initial values; "
                    "give the value in its declaration, or --define SYNTHESIS to choose what synthesis sees",
                    reading.lines.get(register),
                )

    def _simulate(
        self, roots: Sequence[_Pair], cuts: Collection[Net], spare_inputs: int = 0
    ) -> tuple[Graph, dict[Net, Ternary], dict[Net, Ternary]]:
        """A graph, each simulated net in it, and what each cut is before a variable takes its place."""
        simulated = self._simulated
        free = list(
            dict.fromkeys([*self._shared.values(), *(net for net in simulated.clocks if net in self._live)])
        )
        graph, definitions = Graph(spare_inputs + len(free) + len(cuts)), dict[Net, Ternary]()
        variables = iter(graph.inputs[spare_inputs:])
        known = {net: Ternary(FALSE, TRUE) for net in self._live if simulated.is_x(net)}
        known |= {net: Ternary(literal) for net, literal in zip(free, variables)}

        def at_cut(net: Net, value: Ternary) -> Ternary:
            definitions[net] = value
            return Ternary(value.level if value.level >> 1 < graph.first_gate else next(variables))

        evaluate(simulated, [*(pair.simulated for pair in roots), *cuts], graph, known, cuts, at_cut)
        return graph, known, definitions

    def _unlike(self, roots: Sequence[_Pair], cuts: dict[Net, Net], is_final: bool = False) -> set[_Pair]:
        """The roots and the cuts that are not proved equal."""
        reading = self._reading
        leaves = [net for net in self._read_live if net not in self._shared and reading.is_leaf(net)]
        opaque = [net for net in leaves if not reading.is_x(net)]
        graph, simulated, definitions = self._simulate(roots, dict.fromkeys(cuts.values()), len(opaque))
        read = {net: Ternary(FALSE) for net in leaves} | dict(zip(opaque, map(Ternary, graph.inputs)))
        read |= {net: simulated[own] for net, own in self._shared.items()}
        sides: dict[_Pair, tuple[int, int]] = {}

        def at_cut(net: Net, value: Ternary) -> Ternary:
            sides[_Pair(cuts[net], net)] = definitions[cuts[net]].level, value.level
            return simulated[cuts[net]]

        evaluate(reading, [pair.read for pair in roots], graph, read, cuts, at_cut)
        for pair in roots:
            (own, is_x), other = simulated[pair.simulated], read[pair.read].level ^ pair.inverted
            if own != other:
                sides.setdefault(pair, (graph.and_(own, is_x ^ 1), graph.and_(other, is_x ^ 1)))
        pairs = list(sides)
        return {pairs[position] for position in self._differing(graph, list(sides.values()), is_final)}

    def _differing(self, graph: Graph, sides: Sequence[tuple[int, int]], is_final: bool = False) -> set[int]:
        """The positions of the pairs of literals that can differ. If ``is_final``, some of them suffice."""
        names, found = list(map(str, graph.inputs)), set[int]()
        while rest := [i for i, (first, second) in enumerate(sides) if first != second and i not in found]:
            first, second = (graph.circuit(names, [sides[i][side] for i in rest]) for side in (0, 1))
            rng = self._budget.random("agreement", len(found))
            lanes = [rng.getrandbits(256) for _ in names]
            results = zip(rest, first.simulate(lanes, (1 << 256) - 1), second.simulate(lanes, (1 << 256) - 1))
            if not (fresh := [i for i, one, other in results if one != other]):
                result = prove_equal(first, second, self._budget)
                if result:
                    break
                if result.witness is None:
                    raise UndecidedError(
                        f"it is open whether synthesis reads it as a simulator does: {result.reason}"
                    )
                fresh = [rest[bit] for bit in gf2.bits(first(result.witness) ^ second(result.witness))]
            found.update(fresh)
            if is_final:
                break
        return found

    def require_same_x(self, tool: str) -> None:
        """Raise `InputError` if the simulator can have an x where the reading has a value."""
        simulated, reading, roots = self._simulated, self._reading, self._roots
        if not self._makers_of_x(roots)[1]:
            return
        graph, known, _ = self._simulate(roots, ())
        read = {net: Ternary(FALSE, TRUE) for net in self._read_live if reading.is_leaf(net)}
        read |= {net: known[own] for net, own in self._shared.items()}
        evaluate(reading, [pair.read for pair in roots], graph, read)
        lost = [(graph.and_(known[pair.simulated].is_x, read[pair.read].is_x ^ 1), FALSE) for pair in roots]
        for position in sorted(self._differing(graph, lost, is_final=True)):
            pair = roots[position]
            sources = sorted(filter(simulated.is_x, simulated.logic_behind([pair.simulated])), key=str)
            error = simulated.error(sources[0], simulated.undefined.get(sources[0], UNDRIVEN))
            raise InputError(f"{error.cause}, and {tool} hides that", error.file, error.line)

    def can_be_set(self, nets: Sequence[Net]) -> list[Net]:
        """Some of these simulated nets that are 1 for some inputs and state, or none if none is."""
        simulated = self._simulated
        free = sorted(filter(simulated.is_leaf, simulated.logic_behind(nets)), key=str)
        graph = Graph(len(free))
        known = {net: Ternary(FALSE if simulated.is_x(net) else bit) for net, bit in zip(free, graph.inputs)}
        evaluate(simulated, nets, graph, known)
        found = self._differing(graph, [(known[net].level, FALSE) for net in nets], is_final=True)
        return [nets[position] for position in sorted(found)]

    def adopt(self) -> None:
        """After `prove`, give the reading the simulator's initial values and x's in place of its own."""
        reading, netlist, initial = self._reading, self._reading.netlist, self._simulated.netlist.initial
        netlist.initial = {net: initial[own] for net, own in self._shared.items() if own in initial}
        for net in list(filter(reading.is_x, self._read_live - self._shared.keys())):
            netlist.drivers[net] = Op.ZERO, ()
        reading.undefined = {net: fault for net, fault in reading.undefined.items() if net in self._shared}
        roots = [*self._outputs, *self._next_values.values()]
        spoilers = self._spoilers([*roots, *self._clock_pairs])
        for pair in filter(spoilers.__contains__, self._clock_pairs):
            source = next(
                filter(reading.undefined.__contains__, netlist.reach([spoilers[pair]]) - self._shared.keys())
            )
            raise InputError(
                f"{reading.undefined[source].cause}, and that reaches {pair.name}",
                line=reading.undefined[source].line,
            )
        if spoilers:
            nets = [
                netlist.gate(Op.XOR, pair.read, spoilers[pair]) if pair in spoilers else pair.read
                for pair in roots
            ]
            reading.outputs = nets[: len(self._outputs)]
            for register, net in zip(self._next_values, nets[len(self._outputs) :]):
                netlist.drivers[register] = Op.REGISTER, (net,)

    def restore_unread_logic(self) -> None:
        """Give the reading the simulator's gates for what it left out, which can leak like any unused wire.

        One kind is a variable that is an unread latch, usually a temporary of one branch. Nothing reads
        what it holds, so it is 0 on the other paths. Others are a condition whose branches do the same,
        and a value that is given to a block's own variable.
        """
        simulated, reading = self._simulated, self._reading
        copies = {own: read for read, own in self._wires.items() if not reading.is_x(read)}
        lost = {
            read: own for read, own in self._wires.items() if own in simulated.latches and own not in copies
        }

        used = simulated.netlist.reach(simulated.netlist.names) if simulated.idle_selectors else set()
        for number, own in enumerate(sorted(set(simulated.idle_selectors) - used, key=str), 1):
            lost[read := reading.netlist.gate(Op.ZERO)] = own
            reading.netlist.names[read] = f"condition {number}"
        kept = simulated.netlist.reach([*copies, *lost.values()]) if simulated.block_values else set()
        for number, (own, name) in enumerate(simulated.block_values.items(), 1):
            if own not in kept and simulated.netlist.drivers.get(own, (Op.COPY,))[0] not in _NO_LOGIC:
                lost[read := reading.netlist.gate(Op.ZERO)] = own
                reading.netlist.names[read] = f"{name}#{number}"

        def operands(net: Net) -> Sequence[Net]:
            return () if net in copies or simulated.is_leaf(net) else simulated.netlist.drivers[net][1]

        missing = sorted(reachable(lost.values(), operands) - copies.keys(), key=str)
        copies |= {net: reading.netlist.gate(Op.ZERO) for net in missing}
        for net in filterfalse(simulated.is_x, missing):
            if simulated.is_leaf(net):
                raise simulated.error(
                    net, Fault("wire {} feeds logic that nothing reads, and synthesis builds neither")
                )
            op, sources = simulated.netlist.drivers[net]
            reading.netlist.drivers[copies[net]] = op, tuple(copies[source] for source in sources)
        for read, own in lost.items():
            reading.netlist.drivers[read] = Op.COPY, (copies[own],)

    def _makers_of_x(self, roots: Sequence[_Pair]) -> tuple[set[Net], list[Net]]:
        """The simulated roots and cuts, and those that can be x though the cuts before them are not."""
        if not any(map(self._simulated.is_x, self._live)):
            return set(), []
        graph, known, definitions = self._simulate(roots, dict.fromkeys(self._cuts.values()))
        origins = {pair.simulated: known[pair.simulated] for pair in roots} | definitions
        nets = list(origins)
        makers = self._differing(graph, [(value.is_x, FALSE) for value in origins.values()])
        return set(nets), [nets[position] for position in makers]

    def _spoilers(self, roots: Sequence[_Pair]) -> dict[_Pair, Net]:
        """For each root that may be x, a new net of the reading that is x when the root is, and else 0."""
        simulated, reading = self._simulated, self._reading
        origins, makers = self._makers_of_x(roots)
        if not makers:
            return {}
        defined = origins - simulated.netlist.dependants(makers)

        # Each source of x becomes a switch, and the gates that let it through are added to the reading.
        sources = [net for net in self._live if simulated.is_leaf(net)]
        partners, graph = {own: net for net, own in self._shared.items()}, Graph(len(sources))
        known = {
            net: Ternary(x) if net in partners else Ternary(FALSE, x) for net, x in zip(sources, graph.inputs)
        }
        evaluate(
            simulated,
            [pair.simulated for pair in roots],
            graph,
            known,
            defined,
            lambda _, value: Ternary(value.level),
        )
        suspects = [pair for pair in roots if known[pair.simulated].is_x]
        circuit = graph.circuit(map(str, sources), [known[pair.simulated].is_x for pair in suspects])
        wires = [partners[net] if net in partners else reading.netlist.gate(Op.ZERO) for net in sources]
        used = {*circuit.outputs, *(wire for gate in circuit.gates for wire in gate.operands)}
        for wire in used.intersection(range(len(sources))):
            if sources[wire] not in partners:
                reading.undefined[wires[wire]] = Fault(*simulated.source_of_x(sources[wire]))
        return dict(zip(suspects, reading.include(circuit, wires)))


def _same_wires(simulated: Draft, reading: Draft) -> Iterator[tuple[Net, Net]]:
    """Each named net of the reading with its simulated one. Tools number the unnamed blocks differently."""
    by_stem: dict[str, list[str]] = {}
    for name in simulated.signals:
        if name not in reading.signals:
            by_stem.setdefault(_UNNAMED_BLOCK.sub("", name), []).append(name)
    for name, nets in reading.signals.items():
        others = [name] if name in simulated.signals else by_stem.get(_UNNAMED_BLOCK.sub("", name), [])
        if others and len(own := simulated.signals[others.pop(0)]) == len(nets):
            yield from ((net, partner) for net, partner in zip(nets, own) if isinstance(net, int))
