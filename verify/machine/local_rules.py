"""A proof of PINI at every order, in time linear in the run.

The run is put into a sequence of steps, each of which is PINI: a meeting of two shares in PINI1, or a whole
ISW multiplication after a refresh. Everything else must stay within one share index. It remains to show that
each thing that a probe can see lies within one share index, or is one probe of one step. The argument is in
docs/methods/machine-code.md.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from gatewright.verify.machine.products import MatchedMeeting, Multiplications, Product
from gatewright.verify.machine.state import Leakage
from gatewright.verify.machine.terms import Kind, Terms, WordTerm

ISW_THEOREM = (
    "the ISW refresh and multiplication are SNI (Barthe et al., CCS 2016), also if a probe on a product sees "
    "its two factors, and so together PINI (Cassiers and Standaert, 2020)"
)
_RANDOM, _MASKED = 1, 2


class Reach(NamedTuple):
    """What suffices to compute a term."""

    #: A share index whose inputs and whose results of steps suffice, if there is one.
    share: int | None
    #: The latest step that it depends on, or 0.
    step: int = 0
    #: The probes of that step that suffice. Each sees all that one index had before it, and one word more:
    #: bit 2i is for the random word, and bit 2i + 1 for the other index's factor plus that word.
    probes: int = 0


_PUBLIC = Reach(None, -1)


def _joined(first: Reach | None, second: Reach | None) -> Reach | None:
    """What suffices for both, or None if one probe is not known to."""
    if first is None or second is None:
        return None
    if first is _PUBLIC or second is _PUBLIC:
        return second if first is _PUBLIC else first
    early, late = (first, second) if first.step <= second.step else (second, first)
    if early.step == late.step:
        probes = early.probes & late.probes
    else:
        probes = 0 if early.share is None else late.probes & (_RANDOM | _MASKED) << 2 * early.share
    share = early.share if early.share == late.share else None
    return None if share is None and not probes else Reach(share, late.step, probes)


def obstacle(
    terms: Terms,
    found: Multiplications,
    outputs: Sequence[Sequence[WordTerm]],
    leakage: Leakage,
    shares: int,
    distance: bool,
) -> str | None:
    """None if the run is PINI, and otherwise the first thing that the rules do not cover.

    Any sequence of the steps will do. They are tried as their random words are loaded, and as they are used.
    """
    steps: list[MatchedMeeting | Product] = [
        *found.meetings,
        *(each for each in found.products if each.wires),
    ]
    reasons = []
    for order in dict.fromkeys(tuple(sorted(steps, key=lambda step: _times(step)[n])) for n in range(3)):
        if not (
            reason := _obstacle(terms, _PiniSteps(order, found.guesses, shares), outputs, leakage, distance)
        ):
            return None
        reasons.append(reason)
    return reasons[0]


def _times(step: MatchedMeeting | Product) -> list[int]:
    """When a step first has a random word, a masked factor and a product."""
    if isinstance(step, Product):
        return [
            min(t.index for t in step.wires if t.kind is kind) for kind in (Kind.RANDOM, Kind.XOR, Kind.AND)
        ]
    products = (term.index for side in step.sides for term in side.products)
    return [step.random.index, min(side.masked.index for side in step.sides), min(products)]


def _obstacle(
    terms: Terms, steps: "_PiniSteps", outputs: Sequence[Sequence[WordTerm]], leakage: Leakage, distance: bool
) -> str | None:
    reach = steps.reach_of_all(terms)
    for term, instruction in leakage.values.items():
        if reach[term.index] is None:
            return f"the value in {instruction} is neither within one share nor part of a known gadget"
    for term, share, step in steps.inputs:
        found = reach[term.index]
        if found is None or found.share != share or found.step >= step:
            return "a multiplication takes a factor that is not within its own share"
    if not steps.distinct:
        return "a multiplication takes two factors from one share index"
    for bit, sharing in enumerate(outputs):
        for share, term in enumerate(sharing):
            found = reach[term.index]
            if found is None or (found is not _PUBLIC and found.share != share):
                return f"share {share} of output {bit} is not computed within that share"
    for (old, new), instruction in leakage.overwrites.items() if distance else ():
        if _joined(reach[old.index], reach[new.index]) is None and not _is_one_wire(old, new, steps.seeds):
            return f"{instruction} puts one value in the place of another that a probe must not see with it"
    return None


def _is_one_wire(old: WordTerm, new: WordTerm, wires: Mapping[WordTerm, Reach]) -> bool:
    """Whether the difference is an operand, or lies between a factor and its product inside ISW."""
    if old not in new.operands:
        return False
    in_isw = new in wires and wires[new].share is None and not wires[new].probes
    return new.kind is Kind.XOR or (new.kind is Kind.AND and in_isw)


class _PiniSteps:
    """What the steps yield, provided that their inputs are as listed."""

    def __init__(
        self, order: Sequence[MatchedMeeting | Product], guesses: Sequence[int], shares: int
    ) -> None:
        self.seeds: dict[WordTerm, Reach] = {}
        #: Each term must lie within the share beside it, and be ready before the step beside it.
        self.inputs: list[tuple[WordTerm, int, int]] = []
        self.distinct = True
        self._shares = shares
        for step, each in enumerate(order, 1):
            a = each.a if isinstance(each, Product) else [side.a for side in each.sides]
            indices = [guesses[term.index] for term in a]
            self.distinct &= len(set(indices)) == len(indices)
            self.inputs += [(term, i, step) for factor in (a, each.b) for term, i in zip(factor, indices)]
            if isinstance(each, Product):
                self.seeds |= dict.fromkeys(each.wires, Reach(None, step))
                self.seeds |= {term: Reach(share, step) for term, share in zip(each.summands, indices)}
            else:
                self._add_meeting(each, indices, step)

    def _add_meeting(self, meeting: MatchedMeeting, indices: Sequence[int], step: int) -> None:
        def probes(summands: Collection[WordTerm]) -> int:
            """The random word plus some of the two factors is a probe at either index."""
            foreign = zip(indices, meeting.b[::-1])
            return sum((_MASKED if b in summands else _RANDOM) << 2 * own for own, b in foreign)

        self.seeds[meeting.random] = Reach(None, step, probes(()))
        for side, own in zip(meeting.sides, indices):
            self.seeds[side.masked] = Reach(None, step, probes(side.summands))
            if len(side.summands) == 2:
                self.seeds[side.masked.other(side.summands[1])] = Reach(None, step, probes(side.summands[:1]))
            for product, probe in zip(side.products, (_MASKED, _RANDOM)):
                self.seeds[product] = Reach(own, step, probe << 2 * own)

    def reach_of_all(self, terms: Terms) -> list[Reach | None]:
        reach: list[Reach | None] = []
        for term in terms.all:
            found = self.seeds.get(term)
            if found is None and term.operands:
                found = _joined(reach[term.operands[0].index], reach[term.operands[-1].index])
                # A wire of ISW may be probed, and its complement or a part of it shows no more.
                found = found or (reach[term.operands[0].index] if len(term.operands) == 1 else None)
            elif term.kind is Kind.CONSTANT:
                found = _PUBLIC
            elif term.kind in (Kind.INPUT, Kind.OLD_OUTPUT):
                found = Reach(term.number % self._shares)
            reach.append(found)
        return reach
