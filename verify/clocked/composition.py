"""A proof that a whole run is PINI, from small gadgets, in a time that does not depend on its length.

The design must consist of pipelined gadgets, each with random ports of its own, and of logic that stays
within one share index. Such logic may hold state, and public control may steer it in any way. Each distinct
gadget is proved PINI directly. A transition shows one probe two executions of a gadget, which is harmless
unless one feeds the other. So every loop through a gadget must take more cycles than there are probes. The
idea is that of Cassiers and Standaert (TCHES 2021), and docs/methods/clocked.md has the argument.

For example, HPC2 with a state register that feeds its early operand has a loop of 3 cycles, which is enough
for 2 probes. If its output goes straight to its late operand, the loop takes 1 cycle, and nothing is proved.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush

from gatewright.model.masking.design import MaskedDesign
from gatewright.model.masking.gadget import Model, Property
from gatewright.runtime.budget import Budget
from gatewright.verify.clocked.partition import Partition
from gatewright.verify.clocked.stages import StagedGadget
from gatewright.verify.clocked.values import Unrolled
from gatewright.verify.probing.parts import NotComposedError
from gatewright.verify.probing.results import Statement
from gatewright.verify.probing.security import check_security

_MAX_GADGET_WIRES = 2000
_GROWTH_ROUNDS = 2
_MAX_SUSPECTS = 64
#: For each node, the nodes that it feeds, with the number of cycles between them.
_Delays = dict[int, list[tuple[int, int]]]


class FaultyPartError(NotComposedError):
    """Composition fails at these wires, which are the first to search for an attack."""

    def __init__(self, reason: str, wires: frozenset[int]) -> None:
        super().__init__(reason)
        self.wires = wires


def compose_run(run: Unrolled, statement: Statement, budget: Budget) -> int:
    """Prove a run PINI, NI or probing secure, and return the number of its gadgets.

    Raises
    ------
    NotComposedError
        With the place at which the argument does not apply. That says nothing about security.
    """
    masked, goal = run.masked, statement.goal
    if not goal.follows_from_pini:
        raise NotComposedError(f"it gives PINI, which does not imply {goal.label}")
    if goal is Property.PROBING and statement.order >= masked.shares:
        raise NotComposedError("probing security follows from PINI only below the number of shares")
    for wire in masked.held_randoms:
        if masked.readers[wire] or any(wire in sharing.wires for sharing in masked.outputs):
            raise NotComposedError(f"{masked.describe(wire)} is held, and a gadget needs fresh random bits")
    partition = Partition(masked)
    try:
        gadgets = _Prover(run, partition, statement, budget).proved_gadgets()
    except FaultyPartError:
        # Shares that meet before a gadget make it fail too, and their meeting is the better place to look.
        _check_joins(masked, set().union(*partition.gadgets()), partition.indices)
        raise
    inside = {wire for gadget in gadgets for wire in gadget.stages}
    _check_indices(masked, inside, partition.indices, goal)
    _check_loops(masked, gadgets, inside, statement.order if statement.model.sees_overwrites else 0, budget)
    return len(gadgets)


class _Prover:
    def __init__(self, run: Unrolled, partition: Partition, statement: Statement, budget: Budget) -> None:
        self._run, self._partition, self._statement, self._budget = run, partition, statement, budget
        shares = {wire for sharing in run.masked.outputs for wire in sharing.wires}
        self._results = shares if statement.goal is Property.PINI else set()
        self._verdicts: dict[object, bool] = {}

    def proved_gadgets(self) -> list[StagedGadget]:
        """Prove each gadget, growing those that fail. Then prove the executions that the start cuts short."""
        proved: dict[frozenset[int], StagedGadget] = {}
        for rounds_left in reversed(range(_GROWTH_ROUNDS + 1)):
            guesses, faults = self._partition.gadgets(), list[FaultyPartError]()
            for wires in (wires for wires in guesses if wires not in proved):
                try:
                    proved[wires] = self._proved(wires)
                except NotComposedError as error:
                    faults.append(FaultyPartError(str(error), wires))
                    if not rounds_left or len(wires) > _MAX_GADGET_WIRES:
                        raise faults[-1] from None
            if not faults:
                break
            for fault in faults:
                self._partition.grow(fault.wires)
        gadgets = [proved[wires] for wires in guesses]
        idle = self._idle_frames(gadgets)
        for gadget in gadgets:
            if gadget.last_input > idle and not self._is_pini(gadget, idle):
                raise FaultyPartError(
                    f"shares reach {self._name(frozenset(gadget.stages))} before its random bits have filled "
                    "it; schedule them later",
                    frozenset(gadget.stages),
                )
        return gadgets

    def _proved(self, wires: frozenset[int]) -> StagedGadget:
        if len(wires) > _MAX_GADGET_WIRES:
            raise NotComposedError(f"{self._name(wires)} has more than {_MAX_GADGET_WIRES} wires")
        gadget = StagedGadget(self._run.masked, wires, self._partition.indices, self._results)
        if not self._is_pini(gadget, gadget.last_input):
            raise NotComposedError(f"{self._name(wires)} is not proved PINI")
        return gadget

    def _is_pini(self, gadget: StagedGadget, idle_frames: int) -> bool:
        self._budget.check()
        if (question := gadget.question(self._statement.model.glitches, idle_frames)) is None:
            return True
        if (key := (question.structure, question.publics)) not in self._verdicts:
            # With as many probes as it has share indices, a simulator may take them all.
            order = min(self._statement.order, question.shares - 1)
            claim = Statement(Property.PINI, order, Model.GLITCH)
            self._verdicts[key] = bool(check_security(question, claim, self._budget, method="direct").verdict)
        return self._verdicts[key]

    def _idle_frames(self, gadgets: Sequence[StagedGadget]) -> int:
        """Count the frames at the start in which no operand of any gadget depends on a share."""
        run, deepest = self._run, max((gadget.last_input for gadget in gadgets), default=0)
        if run.masked.depth is not None:
            return run.masked.depth
        operands = {wire for gadget in gadgets for wire, _ in gadget.inputs}
        # The proof is for a run of any length, so a frame past the end of this one does not count as idle.
        for frame in range(known := min(deepest, len(run.stimulus.frames))):
            if any(run.support(run.frame(frame)[wire] >> 1) > 1 for wire in operands):
                return frame
        return known

    def _name(self, wires: frozenset[int]) -> str:
        return _gadget_name(self._run.masked, wires)


def _gadget_name(masked: MaskedDesign, wires: frozenset[int]) -> str:
    stored = [wire for wire in wires if wire in masked.registers and wire in masked.behind_shares]
    return f"the gadget with {masked.describe(min(wires))} and {masked.describe(max(stored or wires))}"


def _check_indices(
    masked: MaskedDesign, inside: set[int], indices: Mapping[int, int], goal: Property
) -> None:
    """Raise unless each wire outside the gadgets is public or reads one share index alone."""
    for sharing in masked.inputs:
        for index, wire in enumerate(sharing.wires):
            if wire in inside or indices.get(wire) != index:
                raise NotComposedError(f"{masked.describe(wire)} is not taken for share {index}")
    _check_joins(masked, inside, indices)
    for name, wires in masked.outputs if goal is Property.PINI else ():
        for index, wire in enumerate(wires):
            if wire in masked.hidden and indices.get(wire) != index:
                raise NotComposedError(f"share {index} of the output {name} is computed from another index")


def _check_joins(masked: MaskedDesign, inside: set[int], indices: Mapping[int, int]) -> None:
    joins = []
    for wire in sorted(masked.hidden - inside):
        read = {indices.get(other) for other in (wire, *masked.operands[wire]) if other in masked.hidden}
        if len(read) > 1 or None in read or wire in masked.randoms:
            joins.append(wire)
    if joins:
        reason = f"{masked.describe(joins[0])} joins different share indices outside any gadget"
        raise FaultyPartError(reason, frozenset(joins[:_MAX_SUSPECTS]))


def _check_loops(
    masked: MaskedDesign, gadgets: Sequence[StagedGadget], inside: set[int], most: int, budget: Budget
) -> None:
    """Raise unless each loop through a gadget takes more than ``most`` cycles. Gadget i is node ``~i``."""
    delays: _Delays = {}
    for wire in masked.hidden - inside:
        for operand in masked.hidden.intersection(masked.operands[wire]):
            delays.setdefault(operand, []).append((wire, int(wire in masked.registers)))
    for number, gadget in enumerate(gadgets):
        for wire, stage in gadget.inputs:
            delays.setdefault(wire, []).append((~number, gadget.last_input - stage))
        delays[~number] = [(wire, gadget.stages[wire] - gadget.last_input) for wire in gadget.outputs]
    for node in sorted((node for node in _on_or_behind_loops(delays) if node < 0), reverse=True):
        budget.check()
        if (length := _shortest_loop(delays, node, most)) is not None:
            wires = frozenset(gadgets[~node].stages)
            raise FaultyPartError(
                f"{_gadget_name(masked, wires)} can take its own result after {length} cycles, and PINI "
                f"covers that only after {most + 1}; put a register in the loop",
                wires,
            )


def _on_or_behind_loops(delays: _Delays) -> list[int]:
    waiting = Counter(target for edges in delays.values() for target, _ in edges)
    free = [node for node in delays if not waiting[node]]
    for node in free:
        for target, _ in delays.get(node, ()):
            waiting[target] -= 1
            if not waiting[target]:
                free.append(target)
    return [node for node, count in waiting.items() if count]


def _shortest_loop(delays: _Delays, start: int, most: int) -> int | None:
    """Return the length of the shortest loop through a node, if that is at most ``most``."""
    queue, done = sorted((delay, target) for target, delay in delays[start]), set[int]()
    while queue and queue[0][0] <= most:
        length, node = heappop(queue)
        if node == start:
            return length
        if node not in done:
            done.add(node)
            for target, delay in delays.get(node, ()):
                heappush(queue, (length + delay, target))
    return None
