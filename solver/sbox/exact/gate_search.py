"""The fewest gates for an S-box of up to six inputs, by trying every set of helper gates.

A circuit of k gates for m outputs has k - m *helpers*, the gates that are no output. An output is taken as
soon as one gate can give it, since that never hurts, so the search branches on the helpers alone. It visits
each set of them once, and the first only up to the S-box's symmetries. The last helper is found backwards:
each missing output that nothing else gives must be one gate away from it. The method is this project's own,
and ``docs/methods/bounds.md`` argues for it.

>>> from gatewright.model.circuit.gate_sets import NAMED
>>> search = GateSearch(SBox([0, 0, 0, 1, 0, 1, 1, 1]), NAMED["bitslice"])
>>> search.decide(3, Budget()), search.decide(4, Budget()).gate_count
(False, 4)
"""

import random
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import combinations, permutations
from typing import Literal

import numpy as np

from gatewright.formats.certificates import ProofStep, whole_space
from gatewright.model.algebra import gf2
from gatewright.model.algebra.sbox import SBox
from gatewright.model.algebra.truth_tables import all_ones, input_tables, moebius
from gatewright.model.circuit.cells import GATE_CELLS, CellBuilder, applied, support
from gatewright.model.circuit.gate_sets import GateSet, placements
from gatewright.model.circuit.gates import Cell, Circuit
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InternalError
from gatewright.runtime.kernels import Array
from gatewright.solver.checkpoint import Checkpoint, fingerprint
from gatewright.solver.parts import Report, search_parts
from gatewright.solver.sbox.exact import gate_kernels as kernels

# The work of one kernel call, and of one question at effort 1. A unit is about two nanoseconds.
_SLICE, _WORK = 10**7, 2 * 10**10
# No search through more helpers would ever end.
_MOST_HELPERS = {2: 12, 3: 6}
# From this many helpers on, each first helper is cut into shares of the second.
_HELPERS_FOR_SHARES = {2: 6, 3: 3}
_PARTS = 1000


class GateSearch:
    """The search for one S-box, over a set of gates or, with none, over all gates of three inputs."""

    def __init__(
        self, sbox: SBox, gates: GateSet | None, effort: float = 1.0, checkpoint: Checkpoint | None = None
    ) -> None:
        self._sbox, self._gates, self._effort, self._checkpoint = sbox, gates, effort, checkpoint
        self._arity = 2 if gates else 3
        # The kernels judge covering on the first 16 rows, which must therefore be a fair sample.
        self._rows = list(range(len(sbox.table))) * max(1, 16 >> sbox.inputs)
        random.Random(0).shuffle(self._rows)
        self._ones = (1 << len(self._rows)) - 1
        self._inputs = list(map(self._shuffled, input_tables(sbox.inputs)))
        self._coordinates = list(map(self._shuffled, sbox.coordinates))
        free = (0, self._ones, *self._inputs)
        self._gate_outputs = [table for table in dict.fromkeys(self._coordinates) if table not in free]
        normal = dict.fromkeys(map(self._normal, self._gate_outputs))
        self._wanted = [table for table in normal if table not in free]

    def decide(self, count: int, budget: Budget) -> Circuit | Literal[False] | None:
        """A circuit of at most ``count`` gates, False if there is none, or None if the work did not tell."""
        helpers = count - len(self._gate_outputs)
        if helpers < 0:
            return False
        if not self._root["levels"][0, kernels.MISSING]:
            return self._circuit(self._root["signals"][: self._root["levels"][0, kernels.SIGNALS]].tolist())
        room = kernels.MOST_SIGNALS - len(self._inputs) - len(self._wanted)
        if not 0 < helpers <= min(room, _MOST_HELPERS[self._arity]):
            return None if helpers else False
        shares = max(1, _PARTS // len(self._firsts)) if helpers >= _HELPERS_FOR_SHARES[self._arity] else 1
        parts = [(first, share, shares) for share in range(shares) for first in self._firsts]
        limit = self._effort * _WORK
        task = partial(_search_part, self._masks, self._inputs, self._wanted, self._ones, helpers, limit)
        key = fingerprint("helpers", self._inputs, self._wanted, self._gates, helpers, parts)
        report = search_parts(
            task, parts, budget, limit=limit, checkpoint=self._checkpoint, key=key, threads=True
        )
        if report.found is None:
            return False if report.complete else None
        return self._circuit(report.found)

    def steps(self, count: int) -> list[ProofStep]:
        """The argument that this many gates are too few, once `decide` has found so."""
        rows = {row: place for place, row in enumerate(self._rows)}
        tables = self._root["reach"][self._firsts].tolist()
        cases = [gf2.pack(table >> rows[row] & 1 for row in range(len(rows))) for table in tables]
        return [ProofStep("cases", count + 1, whole_space(self._sbox.inputs), self._symmetries, cases)]

    @cached_property
    def _symmetries(self) -> list[list[int]]:
        """The permutations of the inputs that only permute the outputs, each as an affine map."""
        _identity, *maps = ([0, *units] for units in permutations(whole_space(self._sbox.inputs)[1:]))
        return [each for each in maps if {self._moved(t, each) for t in self._wanted} == set(self._wanted)]

    @cached_property
    def _firsts(self) -> list[int]:
        """The places in the reach of the values that no symmetry maps to an earlier one."""
        start, end = self._root["levels"][0, [kernels.NEXT, kernels.REACH]].tolist()
        seen, firsts = set[int](), []
        for place, table in enumerate(self._root["reach"][start:end].tolist(), start):
            if table not in seen:
                firsts.append(place)
                seen.update(self._moved(table, symmetry) for symmetry in self._symmetries)
        return firsts

    @cached_property
    def _root(self) -> kernels.Walk:
        return _walk(self._masks, self._inputs, self._wanted, self._ones, 0)[0]

    @cached_property
    def _masks(self) -> list[Array]:
        """Each function of the gate set under every order of its operands, by the number that it reads."""
        masks = []
        for arity in 1, 2, 3:
            variables, ones = input_tables(arity), all_ones(arity)
            tables = set(range(0, ones, 2))
            if self._gates:
                gates = placements(self._gates, arity)
                tables = {
                    applied(GATE_CELLS[op].table, [variables[wire] for wire in order], ones)
                    for op, wires in gates
                    for order in permutations(wires)
                }
            # The last operand is the free one, so the upper half of the normal form is the slope.
            forms = [moebius(table, arity) for table in sorted(tables) if len(support(table, arity)) == arity]
            rows = [[self._ones * (form >> term & 1) for term in range(1 << arity)] for form in forms]
            masks.append(np.array(rows, np.uint64).reshape(-1, 1 << arity))
        return masks

    def _shuffled(self, table: int) -> int:
        return gf2.pack(table >> row & 1 for row in self._rows)

    def _normal(self, table: int) -> int:
        """A gate of three inputs absorbs complements, so there every signal can be 0 at the input 0."""
        return table ^ self._ones if not self._gates and table >> self._rows.index(0) & 1 else table

    def _moved(self, table: int, symmetry: Sequence[int]) -> int:
        values, images = dict(zip(self._rows, f"{table:064b}"[::-1])), gf2.all_sums(symmetry[1:])
        return gf2.pack(values[images[row]] == "1" for row in self._rows)

    def _circuit(self, signals: Sequence[int]) -> Circuit:
        builder = CellBuilder(self._sbox.inputs)
        wires = dict(zip(self._inputs, builder.inputs))
        polarities = {self._normal(table): table for table in self._gate_outputs}
        taken = [polarities.get(signal, signal) for signal in signals[len(wires) :]]
        for table in (*taken, *self._gate_outputs):
            if table not in wires:
                cell, operands = next(self._gates_for(table, list(wires)))
                wires[table] = builder.add(cell, [wires[operand] for operand in operands])
        outputs = [wires[t] if t in wires else builder.constant(t & 1) for t in self._coordinates]
        return builder.build(outputs, name=self._sbox.name).pruned()

    def _gates_for(self, table: int, signals: Sequence[int]) -> Iterator[tuple[Cell, Sequence[int]]]:
        """The gates on these signals that give a truth table."""
        for op, wires in placements(self._gates or (), len(signals)):
            operands = [signals[wire] for wire in wires]
            if applied(GATE_CELLS[op].table, operands, self._ones) == table:
                yield GATE_CELLS[op], operands
        for arity in (1, 2, 3) if not self._gates else ():
            for chosen in combinations(signals, arity):
                function = gf2.pack(
                    bool(applied(1 << x, chosen, self._ones) & table) for x in range(1 << arity)
                )
                if applied(function, chosen, self._ones) == table:
                    yield Cell(function, arity), chosen
        raise InternalError("the search took a signal that no gate gives")


def _walk(gates: Sequence[Array], inputs: list[int], wanted: list[int], ones: int, helpers: int) -> Array:
    """An array of one walk, at its root."""
    walks = np.zeros(1, kernels.WALK)
    walk = walks[0]
    walk["inputs"], walk["output_count"], walk["helpers"] = len(inputs), len(wanted), helpers
    walk["partners"][: len(wanted) + len(inputs)] = np.array([*wanted, *inputs], np.uint64)
    for read, masks in enumerate(gates):
        walk["gate_counts"][read] = len(masks)
        walk["gates"][read, : len(masks), : 2 << read] = masks
    kernels.begin(walks, np.uint64(ones))
    return walks


def _search_part(
    gates: Sequence[Array],
    inputs: list[int],
    wanted: list[int],
    ones: int,
    helpers: int,
    limit: float,
    part: tuple[int, int, int],
    budget: Budget,
) -> Report[list[int]]:
    walk, status, level, work = _walk(gates, inputs, wanted, ones, helpers), kernels.RUNNING, 0, 0
    walk["levels"][0][0, kernels.NEXT] = part[0]
    while status == kernels.RUNNING and work < limit:
        budget.check()
        status, level, spent = kernels.advance(walk, level, *part, _SLICE)
        work += spent
    signals = walk["signals"][0][: walk["levels"][0][level, kernels.SIGNALS]].tolist()
    return Report(signals if status == kernels.FOUND else None, status == kernels.EXHAUSTED, work)
