"""Proving two circuits equal, with the engine that suits each output."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from gatewright.model.circuit.gates import Circuit, Gate, Op
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError, InternalError, OutOfBudgetError, UndecidedError, one_of
from gatewright.runtime.memory import collection_paused
from gatewright.verify.equivalence.affine import by_matrices
from gatewright.verify.equivalence.enumeration import by_enumeration
from gatewright.verify.equivalence.miter import Answer, Miter
from gatewright.verify.equivalence.selection import by_selection
from gatewright.verify.equivalence.simulation import by_simulation
from gatewright.verify.verdict import Verdict

if TYPE_CHECKING:
    from gatewright.verify.equivalence.solvers import Refutation

ENGINES = ("auto", "affine", "enumeration", "anf", "sweep", "sat", "smt", "abc")

#: With no time limit, a SAT search ends after this many conflicts, which take some minutes.
MAX_CONFLICTS = 2_000_000
# Past this many gates each conflict is slower, and the search gets fewer in proportion.
_GATES_FOR_ALL_CONFLICTS = 10_000
# Below this size, a proof that does not rest on ABC takes seconds too.
_GATES_FOR_ABC = 50_000
# Below this size, the other engines are done about as soon as ABC has started.
_GATES_FOR_RACE = 1500

_Step = tuple[str, Callable[[Miter, Budget], Answer]]
_GAVE_UP = {
    "affine": "are not affine",
    "enumeration": "have too many inputs to enumerate",
    "anf": "have too large a normal form",
    "abc": "were not decided by ABC",
    "sweep": "are still open after a fixed effort; with a time limit the search goes on until then",
}


@dataclass(frozen=True)
class Comparison:
    """The verdict on two circuits. It is true only if they are proved equal.

    Parameters
    ----------
    engine
        The engines that proved some output, joined by ``+``, or the one that refuted or gave up.
    witness
        An input, packed into an integer, on which the circuits were simulated and found to differ.
    reason
        Why the verdict is unknown.
    """

    verdict: Verdict
    engine: str
    witness: int | None = None
    reason: str = ""
    proof: "Refutation | None" = None

    def __bool__(self) -> bool:
        return bool(self.verdict)


def checked_engine(engine: str, with_proof: bool = False) -> str:
    """Return the engine's name. Raise `InputError` if it is unknown, or cannot write a wanted proof."""
    engine = one_of("the engine", engine, ENGINES)
    if with_proof and engine not in ("auto", "sat"):
        raise InputError(f"only the engine sat writes a DRAT proof, not {engine}")
    return engine


def prove_equal(
    first: Circuit,
    second: Circuit,
    budget: Budget | None = None,
    *,
    engine: str = "auto",
    with_proof: bool = False,
    with_abc: bool = False,
) -> Comparison:
    """Decide whether two Boolean circuits compute the same function, with ports matched by position.

    A register counts as a wire; `pairing.Pairing` unrolls a design in time.

    Parameters
    ----------
    engine
        One of `ENGINES`.
    with_proof
        Use the plain miter, and return a checked DRAT proof with a proved verdict.
    with_abc
        Let ABC take part on large, ordinary logic. The result's ``engine`` says if it did.

    Returns
    -------
    Comparison
        The verdict, which is unknown if the budget ends. A witness has been replayed on both circuits.

    Raises
    ------
    InputError
        If the numbers of ports differ, or the engine is unknown or cannot write a proof.
    """
    engine = checked_engine(engine, with_proof)
    if (first.input_count, len(first.outputs)) != (second.input_count, len(second.outputs)):
        raise InputError(f"{first!r} and {second!r} differ in their numbers of inputs or outputs")
    budget, engine = start(budget), "sat" if with_proof else engine
    try:
        if engine in ("sat", "smt"):
            result = _by_plain_miter(first, second, budget, engine, with_proof)
        else:
            with collection_paused():
                if with_abc and engine == "auto" and _suits_abc(first, second):
                    result = _beside_abc(first, second, budget)
                else:
                    result = _by_steps(Miter.of(first, second, budget), budget, engine)
    except UndecidedError as error:
        return Comparison(Verdict.UNKNOWN, engine, reason=str(error))
    if result.witness is not None and first(result.witness) == second(result.witness):
        raise InternalError(f"the engine {result.engine} gave a counterexample that does not replay")
    return result


def prove_pairs(miter: Miter, budget: Budget, engine: str = "auto", with_abc: bool = False) -> Comparison:
    """Like `prove_equal`, for pairs of literals in one graph. The caller replays the witness.

    ``with_abc`` lets ABC sweep a large miter first.
    """
    miter = Miter(miter.graph, [(a, b) for a, b in dict.fromkeys(miter.pairs) if a != b])
    if engine in ("sat", "smt") and miter.pairs:
        return prove_equal(*miter.circuits(), budget, engine=engine)
    with collection_paused():
        return _by_steps(miter, budget, engine, with_abc and len(miter.graph.fanins) > _GATES_FOR_ABC)


def find_one(circuit: Circuit, budget: Budget) -> int | None:
    """Return an input that sets some output, or None. Raise `UndecidedError` if that stays open."""
    zeros = (circuit.input_count,) * len(circuit.outputs)
    result = prove_equal(
        circuit, Circuit(circuit.input_names, (Gate(Op.ZERO),), zeros, circuit.output_names), budget
    )
    if result.verdict is Verdict.UNKNOWN:
        raise UndecidedError(result.reason)
    return result.witness


def _conflict_limit(budget: Budget, gates: int) -> int | None:
    if budget.remaining() < math.inf:
        return None
    return MAX_CONFLICTS * _GATES_FOR_ALL_CONFLICTS // max(gates, _GATES_FOR_ALL_CONFLICTS)


def _by_plain_miter(
    first: Circuit, second: Circuit, budget: Budget, engine: str, with_proof: bool
) -> Comparison:
    from gatewright.verify.equivalence.solvers import solve_miter, solve_with_z3

    budget.report(f"solving the miter ({engine})")
    if engine == "smt":
        found: int | Refutation | None = solve_with_z3(first, second, budget)
    else:
        limit = _conflict_limit(budget, len(first.gates) + len(second.gates))
        found = solve_miter(first, second, budget, limit, with_proof)
    if isinstance(found, int):
        return Comparison(Verdict.REFUTED, engine, found)
    return Comparison(Verdict.PROVED, engine, proof=found)


def _suits_abc(first: Circuit, second: Circuit) -> bool:
    ands, xors = first.and_count + second.and_count, first.xor_count + second.xor_count
    return ands > xors and ands + xors >= _GATES_FOR_RACE


def _beside_abc(first: Circuit, second: Circuit, budget: Budget) -> Comparison:
    """Race ABC against the other engines. With one job they take turns."""
    from gatewright.verify.equivalence.outside import Race

    if budget.jobs == 1:
        miter = Miter.of(first, second, budget)
        return _by_steps(miter, budget, "auto", abc_first=miter.is_ordinary)
    with Race(first, second, budget) as race, suppress(OutOfBudgetError):
        miter = Miter.of(first, second, race.budget)
        if not miter.is_ordinary:
            race.dismiss_abc()
        result = _by_steps(miter, race.budget, "auto")
        if result.verdict is not Verdict.UNKNOWN or not race.wait():
            return result
    if not race.is_won:
        raise budget.exhausted()
    if race.witness is None:
        return Comparison(Verdict.PROVED, "abc")
    # Whichever side is first, a difference that simulation finds is shown by the same input.
    found = by_simulation(Miter.of(first, second, budget), budget).witness
    return Comparison(Verdict.REFUTED, *(("abc", race.witness) if found is None else ("simulation", found)))


def _by_steps(miter: Miter, budget: Budget, engine: str, abc_first: bool = False) -> Comparison:
    used: dict[str, None] = {}
    steps = _steps(engine, _conflict_limit(budget, len(miter.graph.fanins)))
    if abc_first:
        from gatewright.verify.equivalence.outside import by_abc_sweeping

        steps = chain([("abc", by_abc_sweeping)], steps)
    while miter.pairs:
        name, step = next(steps, ("", None))
        if step is None:
            last = "sweep" if engine == "auto" else engine
            return Comparison(Verdict.UNKNOWN, last, reason=f"{len(miter.pairs)} outputs {_GAVE_UP[last]}")
        budget.check()
        rest, witness = step(miter, budget)
        if witness is not None:
            return Comparison(Verdict.REFUTED, name, witness)
        if rest is not miter:
            used[name] = None
        miter = rest
    return Comparison(Verdict.PROVED, "+".join(used) or ("structure" if engine == "auto" else engine))


def _steps(engine: str, max_conflicts: int | None) -> Iterator[_Step]:
    """Yield the engines in the order in which they run, cheapest first. Each gets the pairs still open.

    A later engine is imported only when it is reached, so a proof loads little more than it rests on.
    """
    auto = engine == "auto"
    if auto:
        yield "simulation", by_simulation
    if auto or engine == "affine":
        yield "affine", by_matrices
    if engine == "abc":
        from gatewright.verify.equivalence.outside import by_abc

        yield "abc", by_abc
    if auto:
        yield "enumeration", partial(by_enumeration, max_work=1 << 30)
        yield "selection", by_selection
    from gatewright.verify.equivalence.anf import by_normal_form
    from gatewright.verify.equivalence.degrees import MAX_DEGREE, by_lowering_degrees

    if auto:
        yield "anf", partial(by_normal_form, max_work=1 << 26, max_degree=MAX_DEGREE)
        yield "enumeration", partial(by_enumeration, max_work=1 << 34)
    if auto or engine == "anf":
        yield "anf", partial(by_lowering_degrees, max_work=1 << 26)
    if auto or engine == "sweep":
        from gatewright.verify.equivalence.sweeping import by_solving, by_sweeping

        yield "sweep", by_sweeping
    if auto:
        yield "sweep", partial(by_solving, max_conflicts=10_000)
    if auto or engine == "anf":
        yield "anf", partial(by_normal_form, max_work=1 << 23 if auto else 1 << 28)
    if auto or engine == "enumeration":
        yield "enumeration", partial(by_enumeration, max_work=1 << 44 if auto else 1 << 48)
    if auto or engine == "sweep":
        yield "sweep", partial(by_solving, max_conflicts=max_conflicts or math.inf)
