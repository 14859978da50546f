"""The metric ``and`` of `synth` for a table, or for a circuit that is small enough to be one."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

from gatewright.api.operands import Operand, circuit_path
from gatewright.api.readings import how_read
from gatewright.api.synth.result import Synthesis, frontier_of
from gatewright.api.synth.sources import load_source
from gatewright.formats.options import NO_OPTIONS, ReadOptions
from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.and_bounds import check_and_depth
from gatewright.model.circuit.and_program import AndProgram
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.deadline import unless_compiling
from gatewright.runtime.errors import InputError, OutOfBudgetError, UndecidedError
from gatewright.runtime.files import located
from gatewright.solver.linear import sums
from gatewright.solver.sbox import best, walks
from gatewright.solver.sbox.fewest_xors import fewest_xors
from gatewright.solver.sbox.goal import Goal
from gatewright.verify.equivalence.enumeration import check_table

# The share of a time limit that goes to the ANDs; the XORs get the rest.
_AND_SHARE = 0.85
# The paper's methods are run to compare AND counts, so their many XORs get less work.
_XOR_SHARES = dict.fromkeys(("monomial", "generic", "improved"), 0.1)
# Building, checking and writing a circuit takes about this long for each bit of the table.
SECONDS_PER_TABLE_BIT = 1e-5
_PARALLEL_SEEDS = 4
# Up to this many inputs, the XORs are shared without kernels.
_TINY_INPUTS = 4


def by_table(
    function: SBox | Circuit,
    method: str,
    goal: Goal,
    like: Operand | None,
    tradeoff: bool,
    parallel: int | None,
    reading: ReadOptions,
) -> Synthesis:
    budget = start(reading.get("budget"))
    target, given = (
        (function, None) if isinstance(function, SBox) else (SBox.from_circuit(function), function)
    )
    check_and_depth(target, goal.max_and_depth)
    if method == "keep" and given is None and like is None:
        raise InputError("the method 'keep' needs a circuit, not a table")
    carried = None if like is None else _carried(like, target, reading, budget)
    budget = budget.leaving(SECONDS_PER_TABLE_BIT * target.outputs * 2**target.inputs)
    job = _Job(target, given, method, goal, carried)
    with job.preparing_kernels(budget):
        result = job.run(budget.portion(0.5 if tradeoff else 1))
    shallower = list(_shallower(job, result, budget)) if tradeoff else None
    if parallel is not None:
        result = _fewest_groups(job, result, shallower, parallel, budget)
    if shallower is not None:
        result = replace(result, tradeoff=frontier_of([each.circuit for each in (result, *shallower)]))
    for circuit in (result.circuit, *(result.tradeoff or ())):
        check_table(circuit, target)
    return replace(result, read_as=how_read({target.name: target.read_as}))


@dataclass(frozen=True)
class _Job:
    sbox: SBox
    given: Circuit | None
    method: str
    #: This holds the settings only, since each run searches on a copy.
    goal: Goal
    carried: AndProgram | None

    def run(self, budget: Budget) -> Synthesis:
        goal = replace(self.goal, given=self.given)
        if self.given is not None and self.method in ("auto", "keep"):
            goal.offer(program := AndProgram.from_circuit(self.given).pruned(), "keep")
            goal.offer(program.simplified(), "keep")
        if self.carried is not None:
            goal.offer(self.carried, "like")
        searched = goal
        with suppress(OutOfBudgetError):
            improve = partial(best.improve, self.sbox, searched, method=self.method, walks=True)
            unless_compiling(improve, budget.portion(_AND_SHARE))
        # A search that was left behind in the compiler must not change what is used from here on.
        goal = copy(searched)
        goal.leaders = list(searched.leaders)
        if goal.best is None:
            budget.check()
            within = "" if goal.max_and_depth is None else f" within AND depth {goal.max_and_depth}"
            raise UndecidedError(f"the method '{self.method}' found no circuit{within}")
        budget.report(f"{self.sbox.name}: {goal.ceiling} ANDs, sharing XORs")
        effort = goal.effort * _XOR_SHARES.get(self.method, 1)
        try:
            circuit = unless_compiling(partial(fewest_xors, goal.leaders, effort, self.sbox.name), budget)
        except OutOfBudgetError:
            circuit = fewest_xors(goal.leaders[:1], 0, self.sbox.name, budget)
        result = Synthesis(circuit, goal.lower, goal.method, budget.seed)
        if self.given is None:
            return result
        kept = self.given.pruned()
        if (
            self.method in ("auto", "keep")
            and kept.and_depth <= goal.depth
            and kept.and_size <= circuit.and_size
        ):
            return replace(result, circuit=replace(kept, cells={}), method="keep")
        ports = replace(circuit, input_names=kept.input_names, output_names=kept.output_names)
        return replace(result, circuit=ports)

    def preparing_kernels(self, budget: Budget) -> AbstractContextManager[None]:
        """On a first run, the kernels that are needed last compile beside the first."""
        if self.sbox.inputs <= _TINY_INPUTS or self.method in ("keep", "monomial"):
            return nullcontext()
        from gatewright.runtime.kernels import compiling_ahead

        return compiling_ahead(_warm_up, budget)


def _warm_up(budget: Budget) -> None:
    sums.warm_up(budget)
    walks.warm_up(budget)


def _carried(like: Operand, target: SBox, reading: ReadOptions, budget: Budget) -> AndProgram:
    from gatewright.solver.sbox.structure.affine import carried, input_maps

    if isinstance(design := load_source(like, NO_OPTIONS, reading), SBox):
        raise InputError("--like takes a circuit, not a table")
    with located(circuit_path(like)):
        if design.register_count:
            raise InputError("--like takes a circuit with no registers")
        source = SBox.from_circuit(circuit := design.logic)
    if (input_map := next(input_maps(source, target, budget), None)) is None:
        raise InputError(f"this circuit is not affine equivalent to {target.name}", circuit_path(like))
    return carried(AndProgram.from_circuit(circuit), input_map, target)


def _shallower(job: _Job, deepest: Synthesis, budget: Budget) -> Iterator[Synthesis]:
    """A search at each AND depth that the degree allows, below that of a circuit."""
    depths = range(job.sbox.least_and_depth, deepest.circuit.and_depth)
    for depth in depths:
        within = replace(job, goal=replace(job.goal, max_and_depth=depth))
        try:
            # Its own lower bound holds within its depth only.
            yield replace(
                within.run(budget.portion(1 / (depths.stop - depth))), lower_bound=deepest.lower_bound
            )
        except UndecidedError:
            continue


def _fewest_groups(
    job: _Job, first: Synthesis, shallower: list[Synthesis] | None, width: int, budget: Budget
) -> Synthesis:
    """Schedule the smallest circuit. While its groups are not full, try other seeds and lower depths."""
    from gatewright.solver.sbox.schedule import in_schedule_order, schedule

    def candidates() -> Iterator[Synthesis]:
        yield first
        if job.method == "auto":
            yield from _shallower(job, first, budget) if shallower is None else shallower
            for seed in range(1, _PARALLEL_SEEDS):
                yield replace(job.run(replace(budget, seed=budget.seed + (seed << 32))), seed=budget.seed)

    scheduled = []
    for result in candidates():
        groups = schedule(result.circuit, width, budget).groups
        scheduled.append(((len(groups), *result.circuit.and_size), result, groups))
        if len(groups) <= max(math.ceil(first.circuit.and_count / width), job.sbox.least_and_depth):
            break
        if budget.expired():
            break
    _, result, groups = min(scheduled, key=lambda entry: entry[0])
    numbers = iter(range(result.circuit.and_count))
    and_groups = tuple(tuple(next(numbers) for _ in group) for group in groups)
    return replace(result, circuit=in_schedule_order(result.circuit, groups), and_groups=and_groups)
