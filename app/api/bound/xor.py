"""The least number of XORs for a matrix, at any depth or within a bound."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

from gatewright.api.bound.cross_check import cross_checked
from gatewright.api.bound.result import CostBound
from gatewright.api.linear import checked_circuit, xor_problem
from gatewright.api.readings import how_read
from gatewright.formats.circuits.files import check_output_path, write_circuit
from gatewright.formats.proofs import Proof, write_proof
from gatewright.formats.tables.matrices import MatrixSource, load_matrix
from gatewright.model.algebra.field import Field
from gatewright.model.algebra.matrix import Matrix
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.deadline import unless_compiling
from gatewright.runtime.errors import InputError, InternalError, OutOfBudgetError, UndecidedError, one_of
from gatewright.runtime.files import FilePath, check_writable
from gatewright.runtime.keywords import Limits, public
from gatewright.solver.linear.engines import ENGINES, Answer, by_sat_with_proof
from gatewright.solver.linear.methods import QUICK_EFFORT, minimise
from gatewright.solver.linear.program import Splits, XorProblem
from gatewright.solver.tighten import Interval, tighten
from gatewright.verify.bounds.xor_proofs import PROOF_TRUSTS, proof_statement, refutation_fault

# The direct search leaves larger matrices to SAT, whose formula stays small while the depth does.
_SEARCH_INPUTS = 20


@dataclass(frozen=True)
class XorBound(CostBound):
    """A bound on the XORs of a matrix."""


@public
def bound_xor(
    matrix: MatrixSource,
    output: FilePath | None = None,
    *,
    poly: int | str | Field | None = None,
    format: str | None = None,
    array: str | None = None,
    engine: str | None = None,
    max_depth: int | None = None,
    proof: FilePath | None = None,
    cross_check: bool = False,
    budget: Budget | None = None,
    **_: Unpack[Limits],
) -> XorBound:
    """Close in on the least number of XOR gates, from a heuristic circuit above and exact answers below.

    Parameters
    ----------
    output
        Where to write the best circuit.
    poly, format, array
        How to read the matrix; see `load_matrix`.
    engine
        ``search``, ``sat`` or ``smt``. The default is ``sat`` for a proof or a wide matrix, else ``search``.
    proof
        A file for a DRAT proof of ``lower``, which is checked before it is written.
    cross_check
        Put the deciding questions to every engine.

    Returns
    -------
    XorBound
        Both bounds and a checked circuit. If the budget ends first, it is the interval so far.

    Raises
    ------
    InputError
        If the matrix cannot be read, or no circuit has this depth.
    InternalError
        If two engines disagree.
    """
    budget = start(budget)
    if output is not None:
        check_output_path(output)
    loaded = load_matrix(matrix, poly=poly, format=format, array=array)
    problem = xor_problem(loaded, max_depth)
    engine = _engine(engine and one_of("the engine", engine, ENGINES), problem, proof)
    found = minimise(problem, "local", budget.portion(0.5), QUICK_EFFORT).splits
    # A proof must cover its bound, so it starts from what the formula itself sees at once.
    interval = Interval(problem.lower_bound if proof is None else len(problem.targets), len(found), found)
    questions = _Questions(problem, engine, None if proof is None else loaded)
    interval = tighten(interval, questions.decide, len, budget.portion(0.5 if cross_check else 1))
    if proof is not None:
        write_proof(questions.proof_of(interval.lower), proof)
    circuit = checked_circuit(interval.best, loaded, problem)
    reason = "" if interval.lower == interval.upper else questions.reason
    trusts = _trusts(engine, problem, interval.lower) if proof is None else PROOF_TRUSTS
    path = None if proof is None else Path(proof)
    result = XorBound(
        interval.lower,
        interval.upper,
        circuit,
        engine,
        trusts,
        proof=path,
        reason=reason,
        read_as=how_read({loaded.name: loaded.read_as}),
    )
    if cross_check:
        result = cross_checked(
            result, {name: partial(_ask, name, loaded, problem) for name in ENGINES}, budget
        )
    if output is not None:
        write_circuit(circuit, output)
    return result


def _ask(engine: str, matrix: Matrix, problem: XorProblem, gates: int, budget: Budget) -> Answer:
    answer = ENGINES[engine](problem, gates, budget) if problem.targets else Splits()
    if isinstance(answer, dict) and checked_circuit(answer, matrix, problem).xor_count > gates:
        raise InternalError(f"the engine {engine} gave a circuit of more than {gates} gates")
    return answer


def _trusts(engine: str, problem: XorProblem, lower: int) -> tuple[str, ...]:
    if lower <= problem.lower_bound:
        return ("counting",)
    if engine == "search":
        return ("the exhaustive search",)
    if engine == "sat":
        return "CaDiCaL", "the level encoding"
    return "z3", f"the {'bit-vector' if problem.max_depth is None else 'level'} encoding"


def _engine(name: str | None, problem: XorProblem, proof: FilePath | None) -> str:
    if proof is None:
        return name or ("search" if problem.inputs <= _SEARCH_INPUTS else "sat")
    if name not in (None, "sat"):
        raise InputError(f"only the sat engine writes a proof, not {name}")
    check_writable(proof)
    return "sat"


class _Questions:
    """Asks one engine. If ``proved`` is a matrix, it checks a proof of each answer and keeps the last."""

    def __init__(self, problem: XorProblem, engine: str, proved: Matrix | None) -> None:
        self._problem, self._engine, self._proved = problem, engine, proved
        self._proofs: dict[int, Proof] = {}
        self.reason = "the time ran out or the run was interrupted"

    def decide(self, gates: int, budget: Budget) -> Answer:
        try:
            ask = ENGINES[self._engine] if self._proved is None else partial(self._prove, self._proved)
            answer = unless_compiling(partial(ask, self._problem, gates), budget)
        except OutOfBudgetError:
            raise
        except UndecidedError as error:
            self.reason = str(error)
            return None
        if answer is None:
            self.reason = "the default amount of work was spent; a time limit allows more"
        return answer

    def proof_of(self, lower: int) -> Proof:
        assert self._proved is not None
        if lower - 1 not in self._proofs:
            # There are fewer gates than targets, which takes no time to refute.
            self._prove(self._proved, self._problem, lower - 1, Budget())
        return self._proofs[lower - 1]

    def _prove(self, matrix: Matrix, problem: XorProblem, gates: int, budget: Budget) -> Answer:
        answer = by_sat_with_proof(problem, gates, budget, proof_statement(matrix, gates, problem.max_depth))
        if not isinstance(answer, Proof):
            return answer
        if fault := refutation_fault(matrix, gates, problem.max_depth, answer, budget):
            raise InternalError(f"the solver's proof for {gates} gates failed its check: {fault}")
        self._proofs = {gates: answer}
        return False
