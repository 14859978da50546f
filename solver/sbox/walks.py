"""The linear walk as a method for tables. See `rewrite.ands.walk`.

The decomposition gives every table of a size about the same count. The walk wins where the table is simpler
than most, as those of DES and of control logic are. So a short trial decides whether it gets its full work.
"""

import math
from collections.abc import Iterator

from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.and_program import AndProgram
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.budget import Budget
from gatewright.solver.rewrite.starts import expansion
from gatewright.solver.sbox.goal import Goal

# The work at effort 1, by the number of inputs. A circuit of few ANDs gets less, by the cube of their number.
_WORK = {**dict.fromkeys(range(7), 6e9), 7: 6e8, 8: 6e8}
_WORK_FROM_NINE_INPUTS, _WORK_PER_CUBED_AND = 1e10, 3e6
_TRIAL_SHARE, _TRIAL_MARGIN = 0.08, 1.2
_STARTS = 32
# A search settles early, for better or worse, so the work for a few inputs is split among several.
_SEARCHES = 4
# Above this many inputs, there is no trial if a plain expansion has so many times the ANDs of the best
# circuit.
_FEW_INPUTS, _HOPELESS_RATIO = 6, 3
# With fewer inputs, the expansion must also have this many ANDs. That of a random 6-bit permutation has 55.
_HOPELESS_ANDS = 50


def walks(sbox: SBox, goal: Goal, budget: Budget) -> Iterator[AndProgram]:
    """Yield the result of the trial, and then those of the full searches if the trial comes near the goal."""
    rng = budget.random("walks")
    circuits = [expansion(sbox, rng, 0), *filter(None, [goal.given])]
    ands = min(circuit.and_count for circuit in circuits)
    is_short = sbox.inputs <= _FEW_INPUTS and (ands < _HOPELESS_ANDS or goal.effort > 1)
    if not is_short and circuits[0].and_count > _HOPELESS_RATIO * goal.ceiling:
        return
    work = min(
        _WORK.get(sbox.inputs, _WORK_FROM_NINE_INPUTS), _WORK_PER_CUBED_AND * min(ands, goal.ceiling) ** 3
    )
    circuits += [expansion(sbox, rng, 0) for _ in range(_STARTS >> max(0, sbox.inputs - _FEW_INPUTS))]
    circuits = sorted(circuits, key=lambda circuit: circuit.gate_count)
    if circuits[0].and_depth > goal.depth and goal.best:
        circuits.insert(0, goal.best.circuit())
    ceiling = goal.ceiling
    searches = math.ceil((_SEARCHES if sbox.inputs <= _FEW_INPUTS else 1) * goal.effort**0.5)
    for number, share in enumerate([_TRIAL_SHARE, *[1 / searches] * searches]):
        if budget.expired() or not (
            program := _walked(circuits, work * share * goal.effort, number, goal, budget)
        ):
            return
        yield program
        if not number and program.and_count > _TRIAL_MARGIN * ceiling:
            return


def warm_up(budget: Budget) -> None:
    """Compile the kernels that a walk needs last."""
    from gatewright.solver.rewrite.ands.parts import Part, Times
    from gatewright.solver.rewrite.ands.walk import Walker

    part, walker = Part.of(expansion(SBox([0, 0, 0, 1], 1), budget.random(), 0)), Walker()
    walker.start(part, Times.within(part, None), 0)
    walker.run(1)
    walker.part()


def _walked(
    circuits: list[Circuit], work: float, number: int, goal: Goal, budget: Budget
) -> AndProgram | None:
    from gatewright.solver.rewrite.ands.ledger import tidied
    from gatewright.solver.rewrite.ands.parts import Part, Times
    from gatewright.solver.rewrite.ands.small import walked
    from gatewright.solver.rewrite.ands.walk import Walker

    parts = [tidied(Part.of(circuit)) for circuit in circuits if circuit.and_depth <= goal.depth]
    if not (parts := [part for part in parts if Walker.takes(part)]):
        return None
    budget.report(f"{circuits[0].name}: {goal.ceiling} ANDs, walking")
    best = walked(
        parts, Times.within(parts[0], goal.max_and_depth), work, budget.random("walk", number), budget
    )
    return AndProgram.from_circuit(best.circuit()).pruned()
