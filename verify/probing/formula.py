"""A formula that has a model if some set of probes breaks a masking property.

A model need not be an attack. The argument that every attack gives a model is in docs/methods/gadgets.md.

For example, with u = a0 + r and v = a1 + r, a model may probe u and v, whose sum has no random value and
holds two shares. A probe on u alone gives no model, because r never cancels.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from gatewright.encodings.cnf import Cnf
from gatewright.model.algebra import gf2
from gatewright.model.circuit.gates import Gate, Op
from gatewright.model.masking.gadget import Property
from gatewright.model.masking.words import cone
from gatewright.verify.probing.probes import BY_INDEX
from gatewright.verify.probing.values import ValueGraph


class Site(NamedTuple):
    """A probe in the formula: the nodes that it sees and, for an output probe, its output and share."""

    nodes: frozenset[int]
    output: int | None = None
    share: int | None = None


class Relaxation(StrEnum):
    #: The formula finds the gates that are left when no random value can be peeled off. This suits any
    #: gadget.
    PEELING = "peeling"
    #: The formula finds sums of probed values in which the randoms cancel. This needs
    #: `AttackProblem.has_sums`.
    SUMS = "sums"


@dataclass(frozen=True)
class AttackProblem:
    graph: ValueGraph
    sites: tuple[Site, ...]
    goal: Property
    order: int
    #: For SNI: the order bounds the inner probes plus those on each output, and not on all outputs.
    per_output: bool = False

    @cached_property
    def gates(self) -> dict[int, Gate]:
        """The gates below the probes."""
        gates = self.graph.gates
        nodes = cone(gates.__getitem__, (node for site in self.sites for node in site.nodes))
        return {node: gate for node in nodes if (gate := gates[node])}

    @cached_property
    def linear(self) -> bool:
        """Whether random values are only ever added."""
        return all(gate.op is Op.XOR for node, gate in self.gates.items() if self.graph.masked[node])

    @cached_property
    def has_sums(self) -> bool:
        """Whether random values are only added or, over GF(2), multiplied by what is not random."""
        masked = self.graph.masked
        return self.linear or (
            self.graph.gadget.field.degree == 1
            and all(
                op is Op.XOR or (op is Op.AND and not (masked[operands[0]] and masked[operands[1]]))
                for node, (op, operands, _) in self.gates.items()
                if masked[node]
            )
        )

    @property
    def product_depth(self) -> int:
        """The most products and tables on a path to a probe."""
        depths: dict[int, int] = {}
        for node, (op, operands, _) in self.gates.items():
            below = max((depths.get(operand, 0) for operand in operands), default=0)
            depths[node] = below + (op in (Op.AND, Op.TABLE))
        return max(depths.values(), default=0)

    @property
    def targets(self) -> int:
        return 1 if self.goal in BY_INDEX else len(self.graph.gadget.inputs)

    @property
    def one_sum_suffices(self) -> bool:
        if self.goal is Property.PROBING:
            # In a larger field the sum that shows a secret may need coefficients other than 0 and 1.
            return self.linear and self.graph.gadget.field.degree == 1
        if self.goal is Property.OPINI:
            return False
        return self.linear and all(len(site.nodes) <= 1 for site in self.sites if self.allows_share(site))

    def allows_share(self, site: Site) -> bool:
        """Tell whether a probe raises the number of shares that the simulator may have."""
        return site.output is None or self.goal is Property.NI

    def is_broken(self, sites: Sequence[Site], shares: int) -> bool:
        """Tell whether these probes break the property if they need these shares, or these secrets."""
        if self.goal is Property.PROBING:
            return bool(shares)
        indices = self.graph.indices(shares)
        if self.goal in BY_INDEX:
            indices = [reduce(or_, indices) & ~sum(1 << s.share for s in sites if s.share is not None)]
        return max(map(int.bit_count, indices)) > sum(map(self.allows_share, sites))

    def implied_outputs(self, shares: int) -> list[int]:
        """Return the output sites, by number, that an O-PINI simulator with these shares must supply too."""
        indices = reduce(or_, self.graph.indices(shares)) if self.goal is Property.OPINI else 0
        return [
            n for n, site in enumerate(self.sites) if site.share is not None and indices >> site.share & 1
        ]


class Round(NamedTuple):
    """A variable for each site that is simulated, and one for each share that they might need."""

    simulated: list[int]
    shown: list[int]


class AttackFormula:
    """The clauses for one problem.

    Attributes
    ----------
    probed
        A variable for each site.
    rounds
        The first simulates the probed sites. For O-PINI each later one adds the outputs at the indices that
        the round before it showed.
    targets
        A variable for each input whose shares are counted; for PINI, one for all inputs together.
    """

    def __init__(self, problem: AttackProblem, relaxation: Relaxation) -> None:
        self.problem, self.graph = problem, problem.graph
        self.shares = self.graph.shares
        self.cnf = Cnf()
        self.probed = self.cnf.vector(len(problem.sites))
        self.rounds = [Round(self.probed, self.cnf.vector(len(self.graph.share_wires)))]
        self.targets = self.cnf.vector(problem.targets)
        self._relax(relaxation)
        # Each round that matters adds an index, and an attack needs one more than it has inner probes.
        for _ in range(min(problem.order, self.shares - 1) if problem.goal is Property.OPINI else 0):
            self.rounds.append(self._next_round())
            self._relax(relaxation)
        self._hidden, self._groups = self._hidden_indices(), list(_groups(problem))
        self._count(self._hidden)

    def decode(self, model: Container[int]) -> list[tuple[list[int], int]]:
        """Return, for each round, the numbers of the simulated sites and the set of shown shares."""
        return [
            (
                [number for number, variable in enumerate(simulated) if variable in model],
                gf2.pack(variable in model for variable in shown),
            )
            for simulated, shown in self.rounds
        ]

    def case(self, number: int) -> list[list[int]]:
        """Return the clauses of one of ``shares + 1`` cases, which together leave out no assignment.

        An attack shows more indices than it has inner probes, so some index is shown with no inner probe near
        it. A case says which is the last such index, and the final case says that there is none.
        """
        taken = [[hidden] for hidden in self._hidden]
        for site, group, probed in zip(self.problem.sites, self._groups, self.probed):
            if site.output is None:
                taken[group].append(probed)
        taken.reverse()
        return taken[:number] + [[-literal] for free in taken[number : number + 1] for literal in free]

    def _relax(self, relaxation: Relaxation) -> None:
        """Tie the shown shares of the last round to its sites."""
        self._seen = self._seen_nodes()
        if relaxation is Relaxation.PEELING:
            self._show(self._peeling(), range(self.shares))
        elif self.problem.one_sum_suffices:
            self._show(self._sum(), range(self.shares))
        else:
            for index in range(self.shares):
                self._show(self._sum(), [index])

    def _next_round(self) -> Round:
        before, shown = self.rounds[-1]
        simulated = [
            variable
            if site.share is None
            else self.cnf.disjunction([variable, *shown[site.share :: self.shares]])
            for site, variable in zip(self.problem.sites, before)
        ]
        return Round(simulated, self.cnf.vector(len(shown)))

    def _seen_nodes(self) -> dict[int, int]:
        viewers: dict[int, list[int]] = {}
        for site, variable in zip(self.problem.sites, self.rounds[-1].simulated):
            for node in sorted(site.nodes):
                viewers.setdefault(node, []).append(variable)
        return {node: self.cnf.disjunction(variables) for node, variables in viewers.items()}

    def _show(self, exposures: list[tuple[int, int]], indices: Container[int]) -> None:
        """Allow a share at these indices to be shown only if a node that is computed from it is exposed."""
        reasons: list[list[int]] = [[] for _ in self.graph.share_wires]
        for node, literal in exposures:
            for share in gf2.bits(self.graph.support[node]):
                reasons[share].append(literal)
        for share, variable in enumerate(self.rounds[-1].shown):
            if share % self.shares in indices:
                self.cnf.add(-variable, *dict.fromkeys(reasons[share]))

    def _peeling(self) -> list[tuple[int, int]]:
        """Choose gates such that every wire at which one could be peeled off is seen, or touches another."""
        masked = self.graph.masked
        gates = {node: gate for node, gate in self.problem.gates.items() if masked[node]}
        kept = {node: self.cnf.variable() for node in gates}
        exposures = [(node, seen) for node, seen in self._seen.items() if not masked[node]]
        touching = {node: [seen] for node, seen in self._seen.items()}
        for node, gate in gates.items():
            for wire in {node, *gate.operands}:
                touching.setdefault(wire, []).append(kept[node])
            exposures += [(operand, kept[node]) for operand in gate.operands if not masked[operand]]
        for node, gate in gates.items():
            for wire in (node, *gate.operands) if self.graph.bijective(node) else (node,):
                if masked[wire]:
                    self.cnf.add(-kept[node], *(other for other in touching[wire] if other != kept[node]))
        return exposures

    def _sum(self) -> list[tuple[int, int]]:
        """Choose a sum of seen nodes, and follow its coefficients down to the randoms, where they vanish."""
        graph, cnf, gates = self.graph, self.cnf, self.problem.gates
        terms: dict[int, list[int]] = {}
        for node, seen in self._seen.items():
            terms[node] = [cnf.variable()]
            cnf.add(-terms[node][0], seen)
        exposures = []
        factors: dict[int, int] = {}
        for node in reversed(range(len(graph.gates))):
            if node not in terms:
                continue
            coefficient, gate = cnf.parity(terms[node]), gates.get(node)
            if gate and gate.op is Op.XOR:
                for operand in gate.operands:
                    terms.setdefault(operand, []).append(coefficient)
            elif not graph.masked[node]:
                exposures.append((node, coefficient))
            elif gate:
                factor, operand = sorted(gate.operands, key=graph.masked.__getitem__)
                base, complemented = graph.base[factor]
                value = factors[base] = factors.get(base) or cnf.variable()
                terms.setdefault(operand, []).append(
                    cnf.conjunction([coefficient, -value if complemented else value])
                )
                exposures.append((factor, coefficient))
            else:
                cnf.add(-coefficient)
        return exposures

    def _hidden_indices(self) -> list[int]:
        """Return a variable for each share index, which is true unless the target shows it and it counts."""
        hidden = self.cnf.vector(self.shares)
        self.cnf.add(*self.targets)
        for index, variable in enumerate(hidden):
            shown = self.rounds[-1].shown[index :: self.shares]
            if self.problem.goal in BY_INDEX:
                self.cnf.add(variable, *shown)
                for site, probed in zip(self.problem.sites, self.probed):
                    if site.share == index:
                        self.cnf.add(variable, -probed)
            else:
                for target, share in zip(self.targets, shown):
                    self.cnf.add(variable, -target, share)
        return hidden

    def _count(self, hidden: list[int]) -> None:
        """Require at most ``order`` probes, and more shown indices than they allow.

        The counters add up the probes near each output share first. That is only the shape of a sum, but it
        lets the solver reason about one share index at a time.
        """
        problem, shares = self.problem, self.shares
        limit = min(len(self.probed), max(problem.order, shares - 1))
        inner: list[list[list[int]]] = [[] for _ in range(shares)]
        outputs: list[dict[int, int]] = [{} for _ in range(shares)]
        for site, group, probed in zip(problem.sites, self._groups, self.probed):
            if site.share is None or site.output is None:
                inner[group].append([probed])
            else:
                outputs[site.share][site.output] = probed
        counts = [self._merge(group, limit) for group in inner]
        everything = [list(group.values()) for group in outputs]
        if problem.goal is Property.PROBING:
            self.cnf.at_most(hidden, 0)
        else:
            extra = everything if problem.goal is Property.NI else [[] for _ in hidden]
            self._at_most(counts, [[*more, literal] for more, literal in zip(extra, hidden)], shares - 1)
        if problem.per_output:
            for output in range(len(self.graph.gadget.outputs)):
                self._at_most(
                    counts, [[group[output]] if output in group else [] for group in outputs], problem.order
                )
        elif problem.goal is not Property.NI or problem.order < shares - 1:
            self._at_most(counts, everything, problem.order)

    def _at_most(self, counts: list[list[int]], extras: list[list[int]], bound: int) -> None:
        groups = [self._merge([count, *([x] for x in extra)], bound) for count, extra in zip(counts, extras)]
        for exceeded in self._merge(groups, bound)[bound:]:
            self.cnf.add(-exceeded)

    def _merge(self, counts: Sequence[list[int]], bound: int) -> list[int]:
        """Add unary numbers: literal k of the sum is forced true when it exceeds k, for k up to ``bound``."""
        if len(counts) < 2:
            return counts[0][: bound + 1] if counts else []
        left, right = (
            self._merge(half, bound) for half in (counts[: len(counts) // 2], counts[len(counts) // 2 :])
        )
        if not left or not right:
            return left or right
        total = self.cnf.vector(min(len(left) + len(right), bound + 1))
        for i, a in enumerate([0, *left]):
            for j, b in enumerate([0, *right]):
                if 0 < i + j <= len(total):
                    self.cnf.add(*(-literal for literal in (a, b) if literal), total[i + j - 1])
        return total


def _groups(problem: AttackProblem) -> Iterable[int]:
    """Return, for each site, an output share that its latest node flows into."""
    group = {max(site.nodes): site.share for site in problem.sites if site.share is not None and site.nodes}
    for node, gate in reversed(problem.gates.items()):
        for operand in gate.operands:
            if node in group:
                group[operand] = min(group[node], group.get(operand, group[node]))
    return (group.get(max(site.nodes, default=0), 0) for site in problem.sites)
