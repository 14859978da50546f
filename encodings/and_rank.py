"""The default encoding of "k ANDs suffice": circuits in a normal form that is built on the rank bound.

Let the outputs have rank r modulo affine functions. Then r *output gates* each yield one more combination
of outputs, and the other k - r are *slack gates*. An operand is a sum of inputs, of outputs that were
already yielded and of slack products. Only the last of these are unknown functions, so the formula has
almost no depth, and what the solver learns about an operand holds whatever the other gates do.

``docs/methods/bounds.md`` gives the argument for each rule. Stored proofs refer to these very clauses, so
they must not change.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product
from typing import TYPE_CHECKING, NamedTuple

from gatewright.encodings.cnf import Cnf
from gatewright.encodings.first_slack import first_slack_orbits
from gatewright.encodings.query import SatQuery
from gatewright.model.algebra import gf2
from gatewright.model.algebra.sbox import SBox
from gatewright.model.algebra.truth_tables import all_ones, input_tables
from gatewright.model.circuit.and_bounds import Symmetry

if TYPE_CHECKING:
    from gatewright.model.circuit.and_program import AndProgram

#: The formula is built on these two.
NORMAL_FORM = ("rank", "no-constants")
#: Each of these can be left out.
SYMMETRY_RULES = ("operand-echelon", "output-echelon", "gate-order", "first-slack")
# The choices of a first gate are listed only up to this width, where there are 651.
_MAX_LISTED_INPUTS = 6
_STAGES = 2
_SPLIT_GATES, _SPLIT_SELECTORS = 2, 5


class _Gate(NamedTuple):
    #: Each selects inputs, then outputs, then slack products.
    left: list[int]
    right: list[int]
    #: Literal t says that the gate comes after time t. A time is an AND depth if that is limited, and
    #: otherwise the number of output gates that come first.
    after: list[int]


def encode_rank(
    sbox: SBox,
    ands: int,
    max_and_depth: int | None = None,
    symmetries: Sequence[Symmetry] = (),
    rules: Collection[str] = SYMMETRY_RULES,
) -> SatQuery["AndProgram"]:
    """The symmetries are hints: each is checked before the rule ``first-slack`` uses it."""
    formula = _Formula(sbox, ands, max_and_depth, rules)
    cubes = []
    if {"first-slack", "operand-echelon"} <= set(rules) and formula.slack_gates:
        cubes = formula.restrict_first_slack(symmetries)
    stages = list(formula.multiply())[:-1][:_STAGES]
    used_rules = [*NORMAL_FORM, *formula.rules]
    return SatQuery(formula.cnf, formula.decode, cubes, used_rules, stages, formula.splits(bool(cubes)))


class _Formula:
    def __init__(self, sbox: SBox, ands: int, max_depth: int | None, rules: Collection[str]) -> None:
        self.cnf, self.sbox, self.rules = Cnf(), sbox, [rule for rule in SYMMETRY_RULES if rule in rules]
        self.tables = [*input_tables(sbox.inputs), *_systematic_outputs(sbox)]
        self.rank = len(self.tables) - sbox.inputs
        self.layered = max_depth is not None and max_depth < ands
        self.times = max_depth if max_depth is not None and self.layered else self.rank
        self.columns = gf2.transpose(self.tables, len(sbox.table))[1:]
        self.plan = _addition_plan(self.columns)
        self.slack_gates: list[_Gate] = []
        self.output_gates: list[_Gate] = []
        self.products: list[list[int]] = []
        self.results: list[list[int]] = []
        #: Output combination c is on hand before output gate j if c is orthogonal to vectors j and later.
        self.duals = [self.cnf.vector(self.rank) for _ in range(self.rank)]
        if ands < self.rank or (self.rank and not self.times):
            self.cnf.add()
            self.rules = []
        elif self.rank:
            self._build(ands - self.rank)

    def _build(self, slack: int) -> None:
        cnf, fixed = self.cnf, len(self.tables)
        self.slack_gates = [self._gate(fixed + i, None) for i in range(slack)]
        self.output_gates = [self._gate(fixed + slack, None if self.layered else j) for j in range(self.rank)]
        for earlier, later in [*pairwise(self.slack_gates), *pairwise(self.output_gates)]:
            cnf.clauses += [[-first, second] for first, second in zip(earlier.after, later.after)]
        for gate in self.slack_gates:
            self._restrict_operands(gate)
            self.products.append(self._product(gate))
        needs = [self._output_gate(index) for index in range(self.rank)]
        if "output-echelon" in self.rules:
            for index, dual in enumerate(self.duals):
                for position, is_pivot in enumerate(self._pivot(dual) if index else ()):
                    cnf.clauses += [[-is_pivot, -earlier[position]] for earlier in self.duals[:index]]
        if "gate-order" in self.rules:
            for index in range(1, self.rank):
                self._order(index, needs[index])

    def _gate(self, width: int, time: int | None) -> _Gate:
        cnf = self.cnf
        # Two more literals save special cases: no gate is after the last time, and all are after -1.
        inner = [cnf.variable() if time is None else cnf.constant(t < time) for t in range(self.times - 1)]
        after = [*inner, cnf.constant(False), cnf.constant(True)]
        cnf.clauses += [[earlier, -later] for earlier, later in pairwise(inner)]
        gate = _Gate(cnf.vector(width), cnf.vector(width), after)
        if "operand-echelon" in self.rules:
            self._echelon(gate.left, gate.right)
        return gate

    def _echelon(self, left: list[int], right: list[int]) -> None:
        """Both operands are not 0, the left one's first term comes first, and it lacks the right one's."""
        self.cnf.add(*right)
        for position, is_pivot in enumerate(self._pivot(right)):
            self.cnf.add(-is_pivot, -left[position])
            self.cnf.add(-is_pivot, *left[:position])

    def _pivot(self, vector: list[int]) -> list[int]:
        """For each position, whether the first 1 is there."""
        return [self.cnf.conjunction([bit, *(-b for b in vector[:i])]) for i, bit in enumerate(vector)]

    def _require_earlier(self, condition: int, first: _Gate, second: _Gate, strictly: bool) -> None:
        for time in range(self.times):
            self.cnf.add(-condition, -first.after[time - strictly], second.after[time])

    def _restrict_operands(self, gate: _Gate) -> list[list[int]]:
        """Let a gate use only what comes before it. Returns the literals that say so for each output gate."""
        fixed, uses = len(self.tables), []
        for operand in gate.left, gate.right:
            uses.append([self._dot(operand[self.sbox.inputs : fixed], dual) for dual in self.duals])
            for used, other in zip(uses[-1], self.output_gates):
                self._require_earlier(used, other, gate, strictly=True)
            for used, other in zip(operand[fixed:], self.slack_gates):
                self._require_earlier(used, other, gate, strictly=self.layered)
        return [list(pair) for pair in zip(*uses)]

    def _output_gate(self, index: int) -> list[int]:
        """Make the product a new combination of outputs, plus inputs and slack products.

        Returns the literals that show it to need the previous output gate.
        """
        cnf, gate, fixed = self.cnf, self.output_gates[index], len(self.tables)
        uses = self._restrict_operands(gate)
        result = cnf.vector(len(gate.left))
        for used, other in zip(result[fixed:], self.slack_gates):
            self._require_earlier(used, other, gate, strictly=False)
        for later in range(index, self.rank):
            overlap = self._dot(result[self.sbox.inputs : fixed], self.duals[later])
            cnf.add(overlap if later == index else -overlap)
        self.results.append(result)
        return uses[index - 1]

    def multiply(self) -> Iterator[int]:
        """Tie each output gate's result to its operands, and yield the number of clauses after each."""
        for gate, result in zip(self.output_gates, self.results):
            for left, right, value in zip(*map(self._values, (gate.left, gate.right, result))):
                self.cnf.clauses += [[-value, left], [-value, right], [value, -left, -right]]
            yield len(self.cnf.clauses)

    def _order(self, index: int, needs_previous: list[int]) -> None:
        """Two output gates in a row that could trade places have their operands in increasing order."""
        cnf, (first, second) = self.cnf, self.output_gates[index - 1 : index + 1]
        if self.layered:
            excuses = [cnf.conjunction([-a, b]) for a, b in zip(first.after, second.after[: self.times - 1])]
        else:
            excuses = needs_previous + [
                cnf.conjunction([other.after[index - 1], -other.after[index]]) for other in self.slack_gates
            ]
        tied = -cnf.disjunction(excuses) if excuses else cnf.constant(True)
        for low, high in zip(first.left + first.right, second.left + second.right):
            still_tied = cnf.variable()
            cnf.clauses += [[-tied, -low, high], [-tied, -low, still_tied], [-tied, high, still_tied]]
            tied = still_tied
        cnf.add(-tied)

    def _dot(self, left: Sequence[int], right: Sequence[int]) -> int:
        return self.cnf.parity([self.cnf.conjunction(pair) for pair in zip(left, right)])

    def _product(self, gate: _Gate) -> list[int]:
        return [self.cnf.conjunction(pair) for pair in zip(self._values(gate.left), self._values(gate.right))]

    def _values(self, selectors: list[int]) -> list[int]:
        """The selected sum on each row but the first, where every function is 0."""
        cnf, fixed = self.cnf, len(self.tables)
        sums = {1 << i: selector for i, selector in enumerate(selectors[:fixed])}
        for first, second in self.plan:
            sums[first ^ second] = cnf.parity([sums[first], sums[second]])
        slack = list(zip(selectors[fixed:], self.products))
        return [
            cnf.parity([sums[column], *(cnf.conjunction([used, product[row]]) for used, product in slack)])
            for row, column in enumerate(self.columns)
        ]

    def restrict_first_slack(self, symmetries: Sequence[Symmetry]) -> list[tuple[int, ...]]:
        """Allow one product of each orbit as a first gate that is slack. Returns a cube for each."""
        inputs, first = self.sbox.inputs, self.slack_gates[0]
        orbits = first_slack_orbits(self.sbox, symmetries) if inputs <= _MAX_LISTED_INPUTS else []
        cubes = []
        for orbit in orbits:
            literals = [-first.after[0]]
            for mask, selectors in zip(orbit[0], (first.left, first.right)):
                literals += [s if mask >> i & 1 else -s for i, s in enumerate(selectors[:inputs])]
            cubes.append(tuple(literals))
        if cubes:
            self.cnf.add(first.after[0], *map(self.cnf.conjunction, cubes))
        return cubes

    def splits(self, first_is_fixed: bool) -> list[list[tuple[int, ...]]]:
        """Every choice of some inputs in one operand, for each operand of the earliest gates that are open.

        The first input is left out, since the echelon form all but decides it.
        """
        gates = [*self.slack_gates[first_is_fixed:], *self.output_gates][:_SPLIT_GATES]
        operands = [operand[1 : self.sbox.inputs] for gate in gates for operand in (gate.right, gate.left)]
        return [list(product(*((-s, s) for s in selectors[:_SPLIT_SELECTORS]))) for selectors in operands]

    def decode(self, model: frozenset[int]) -> "AndProgram":
        # Checking a proof decodes nothing, and should load no more code than it rests on.
        from gatewright.model.circuit.and_program import AndProgram

        def operands(gate: _Gate) -> tuple[int, int]:
            left, right = (gf2.pack(s in model for s in side) for side in (gate.left, gate.right))
            return gf2.combine(tables, left), gf2.combine(tables, right)

        tables = list(self.tables)
        for gate in self.slack_gates:
            left, right = operands(gate)
            tables.append(left & right)
        gates = sorted(
            [*self.slack_gates, *self.output_gates], key=lambda g: sum(t in model for t in g.after)
        )
        return AndProgram.from_truth_tables(self.sbox.inputs, map(operands, gates), self.sbox.coordinates)


def _systematic_outputs(sbox: SBox) -> list[int]:
    """A basis of the outputs modulo affine functions, each vector with a row of its own."""
    outputs: list[int] = []
    for table in sbox.nonlinear_basis:
        for vector in [all_ones(sbox.inputs), *input_tables(sbox.inputs), *outputs]:
            table ^= vector if table & vector & -vector else 0
        outputs = [other ^ table if other & table & -table else other for other in outputs] + [table]
    return outputs


def _addition_plan(targets: list[int]) -> list[tuple[int, int]]:
    """Pairs of vectors to add, starting from the unit vectors, so that every target is reached."""
    reached = dict.fromkeys(1 << i for i in range(max(targets).bit_length()))
    plan = []
    for target in sorted(targets, key=int.bit_count):
        while target not in reached:
            near = min(reached, key=lambda v: 0 if v ^ target in reached else (v ^ target).bit_count())
            gap = near ^ target
            plan.append((near, gap if gap in reached else gap & -gap))
            reached[near ^ plan[-1][1]] = None
    return plan
