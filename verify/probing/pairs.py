"""A proof of SNI at every order, for gadgets that treat each pair of shares on its own, as ISW does.

The conditions are checked on the gates. The argument that they suffice is in docs/methods/gadgets.md, in the
words below.

operand
    An input share or, after CommonShares, one of its values. It has a share index, and belongs to a *group*
    of inputs.
mask
    Any other random value that is only ever added.
row
    The sums that add up one output share: those that hold two masks or more.
cell
    The other values, as far as they are connected by random values that are not operands.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from gatewright.model.circuit.gates import Op
from gatewright.model.masking.gadget import Gadget
from gatewright.runtime.memory import collection_paused
from gatewright.verify.probing.values import ValueGraph

Groups = tuple[tuple[int, ...], ...]
_Nodes = frozenset[int]
_NONE: _Nodes = frozenset()


class _NotPairwiseError(Exception):
    """A condition fails. That says nothing about security."""


class _IndexedOperand(NamedTuple):
    input: int
    share: int


def pairwise_groups(gadget: Gadget) -> Groups | None:
    """Try to prove a gadget SNI for each output, in the standard model, below its number of shares.

    Returns
    -------
    Groups or None
        The inputs in groups, for each of which one set of share indices serves. None if a condition fails.
    """
    with collection_paused():
        graph = ValueGraph(gadget)
        # A rewriting for GF(2) alone would keep the proof from holding in every field.
        for common in () if graph.binary else dict.fromkeys([_common_randoms(graph), _NONE]):
            with suppress(_NotPairwiseError):
                return _Check(graph, common).run()
    return None


def _require(condition: object) -> None:
    if not condition:
        raise _NotPairwiseError


def _common_randoms(graph: ValueGraph) -> _Nodes:
    """Guess the random values of CommonShares: those to which two input shares are added in turn."""
    shares, found = set(graph.share_wires), set()
    random_in = {wire: wire for wire in graph.gadget.randoms}
    for node, gate in enumerate(graph.gates):
        if gate and gate.op is Op.XOR and len(others := set(gate.operands) - shares) == 1:
            (other,) = others
            if other in random_in:
                random_in[node] = random_in[other]
                found |= {random_in[other]} - {other}
    return frozenset(found)


class _Partition:
    def __init__(self) -> None:
        self._parents: dict[int, int] = {}

    def __getitem__(self, member: int) -> int:
        while member in self._parents:
            member = self._parents[member]
        return member

    def join(self, members: Iterable[int]) -> None:
        first, *others = sorted({self[member] for member in members})
        self._parents |= dict.fromkeys(others, first)


class _Check:
    def __init__(self, graph: ValueGraph, common: _Nodes) -> None:
        self.graph, self.gadget = graph, graph.gadget
        self.groups, self.cells = _Partition(), _Partition()
        self.operands = self._operands(common)
        #: For each node: the operands and the other random values that it is computed from, and those of the
        #: latter that it holds just once, as a summand.
        self.reads: list[_Nodes] = []
        self.draws: list[_Nodes] = []
        self.fresh: list[_Nodes] = []
        self.masks = set(self.gadget.randoms) - common
        self._trace()

    def _operands(self, common: _Nodes) -> dict[int, _IndexedOperand]:
        """Find the operands. One from CommonShares is a random value plus shares of at most two indices."""
        shares = {
            wire: _IndexedOperand(number, index)
            for number, sharing in enumerate(self.gadget.inputs)
            for index, wire in enumerate(sharing.wires)
        }
        random_in = {wire: wire for wire in common}
        added: dict[int, set[_IndexedOperand]] = {wire: set() for wire in common}
        for node, gate in enumerate(self.graph.gates):
            for value, share in (gate.operands, gate.operands[::-1]) if gate and gate.op is Op.XOR else ():
                if value in random_in and share in shares:
                    random_in[node] = random_in[value]
                    added[random_in[node]].add(shares[share])
        operands = dict(shares)
        indices = {random: {each.share for each in added[random]} for random in common}
        for random in common:
            _require(1 <= len(indices[random]) <= 2)
            self.groups.join(each.input for each in added[random])
        for node, random in random_in.items():
            index = min(indices[random]) if node == random else max(indices[random])
            operands[node] = _IndexedOperand(next(iter(added[random])).input, index)
        return operands

    def _trace(self) -> None:
        for node, gate in enumerate(self.graph.gates):
            reads = draws = fresh = _NONE
            if node in self.operands:
                reads = frozenset([node])
            elif gate is None and self.graph.masked[node]:
                draws = fresh = frozenset([node])
            elif gate and gate.operands:
                left, right = gate.operands[0], gate.operands[-1]
                reads, draws = self.reads[left] | self.reads[right], self.draws[left] | self.draws[right]
                if gate.op is Op.XOR:
                    fresh = self.fresh[left] - self.draws[right] | self.fresh[right] - self.draws[left]
                else:
                    self.masks -= draws
            self.reads.append(reads)
            self.draws.append(draws)
            self.fresh.append(fresh)

    def run(self) -> Groups:
        sums = {node for node, draws in enumerate(self.draws) if len(draws & self.masks) > 1}
        cell_reads = self._check_cells([node for node in range(len(self.draws)) if node not in sums])
        #: For each mask, the output and the share index of each row that adds it.
        ends: dict[int, list[tuple[int, int]]] = {}
        unclaimed = set(sums)
        for output, sharing in enumerate(self.gadget.outputs):
            for index, wire in enumerate(sharing.wires):
                terms = self._terms(self.graph.sum_of([wire]), sums, unclaimed)
                for mask in self._check_row(terms, index, cell_reads):
                    ends.setdefault(mask, []).append((output, index))
        _require(not unclaimed)
        self._check_masks(ends, cell_reads)
        numbers = range(len(self.gadget.inputs))
        firsts = sorted({self.groups[number] for number in numbers})
        return tuple(tuple(n for n in numbers if self.groups[n] == first) for first in firsts)

    def _one_of_each_group(self, operands: Iterable[int]) -> bool:
        groups = [self.groups[self.operands[node].input] for node in operands]
        return len(groups) == len(set(groups))

    def _check_cells(self, nodes: list[int]) -> dict[int, set[int]]:
        """Require each value outside the rows to need at most one operand per group. Return cells' reads."""
        blinded: set[int] = set()
        for node in nodes:
            gate = self.graph.gates[node]
            if self.fresh[node] or (gate and len(gate.operands) == 1 and gate.operands[0] in blinded):
                blinded.add(node)
            else:
                _require(self._one_of_each_group(self.reads[node]))
            if len(self.draws[node]) > 1:
                self.cells.join(self.draws[node])
        cell_reads: dict[int, set[int]] = {}
        for node in nodes:
            if self.draws[node]:
                cell_reads.setdefault(self.cells[min(self.draws[node])], set()).update(self.reads[node])
        return cell_reads

    def _terms(self, root: int, sums: set[int], unclaimed: set[int]) -> list[int]:
        """Return the terms that a row adds up. Require each sum to belong to one row, and to be used once."""
        terms, pending = [], [root]
        while pending:
            if (node := pending.pop()) in sums and (gate := self.graph.gates[node]):
                _require(node in unclaimed)
                unclaimed.remove(node)
                pending += gate.operands
            else:
                terms.append(node)
        return terms

    def _check_row(self, terms: list[int], index: int, cell_reads: dict[int, set[int]]) -> list[int]:
        """Return a row's masks. Require one in each random term, and at most one operand of each group."""
        masks, own = list[int](), set[int]()
        for term in terms:
            if not self.draws[term]:
                own |= self.reads[term]
                continue
            _require(found := self.fresh[term] & self.masks)
            masks += found
            own.update(n for n in cell_reads[self.cells[min(found)]] if self.operands[n].share == index)
        _require(self._one_of_each_group(own))
        return masks

    def _check_masks(self, ends: dict[int, list[tuple[int, int]]], cell_reads: dict[int, set[int]]) -> None:
        """Require one mask for every two shares of an output, and each cell to keep to its masks' indices."""
        _require(
            all(len(rows) == 2 and rows[0][0] == rows[1][0] and rows[0] != rows[1] for rows in ends.values())
        )
        shares, joined = self.gadget.shares, {tuple(rows) for rows in ends.values()}
        _require(len(joined) == len(ends) == len(self.gadget.outputs) * shares * (shares - 1) // 2)
        indices: dict[int, set[int]] = {}
        for mask, rows in ends.items():
            pair = {index for _, index in rows}
            _require(indices.setdefault(self.cells[mask], pair) == pair)
        for cell, reads in cell_reads.items():
            _require(all(self.operands[node].share in indices.get(cell, ()) for node in reads))
