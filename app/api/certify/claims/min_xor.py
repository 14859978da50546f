"""The claim that a matrix needs at least so many XOR gates, at any depth or ``within_depth``."""

from functools import partial

from gatewright.api.certify.claims import TABLE_KEYS, Claim, Finding, Obligation, settled
from gatewright.api.readings import how_read, with_reading
from gatewright.formats.options import TableOptions
from gatewright.formats.proofs import BrokenProofError, Proof, read_proof
from gatewright.model.algebra.matrix import Matrix
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, UndecidedError
from gatewright.verify.verdict import Verdict

KEYS = {"min_xor": int, "matrix": (str, list), "poly": (str, int), "within_depth": int, "proof": str}


def read(claim: Claim, _budget: Budget) -> Obligation:
    from gatewright.formats.tables.matrices import load_matrix

    least = claim.require("min_xor")
    if least < 1:
        raise InputError(f"min_xor must be at least 1, not {least}")
    if "matrix" in claim.values and claim.given("file", "equals"):
        raise InputError("'matrix' is for a claim with no file; with a file, 'equals' names the matrix")
    source = claim.require("equals" if "equals" in claim.values else "matrix")
    matrix = load_matrix(source, claim.folder, poly=claim.values.get("poly"))
    if "equals" in claim.values:
        from gatewright.api.operands import load_operand

        compared = load_operand(source, TableOptions(**claim.given(*TABLE_KEYS)), claim.folder)
        if compared != matrix:
            raise InputError(
                "'equals' compares the file with another function than min_xor bounds; "
                "give the matrix in a file, with any polynomial on its poly line"
            )
    depth = claim.values.get("within_depth")
    needed = (max(1, *map(int.bit_count, matrix.rows)) - 1).bit_length()
    if depth is not None and depth < needed:
        raise InputError(f"no circuit has depth {depth}; the minimum depth is {needed}")
    if "proof" not in claim.values:
        return partial(_from_solver, matrix, depth, least)
    try:
        return partial(_from_proof, matrix, depth, least, read_proof(claim.path("proof")))
    except BrokenProofError as error:
        return settled(Finding(Verdict.UNKNOWN, str(error)))


def _from_solver(matrix: Matrix, depth: int | None, least: int, budget: Budget) -> list[Finding]:
    from gatewright.api.linear import checked_circuit, xor_problem
    from gatewright.formats.circuits.files import circuit_text
    from gatewright.solver.linear.engines import by_sat_with_proof
    from gatewright.solver.linear.methods import QUICK_EFFORT, minimise

    problem = xor_problem(matrix, depth)
    found = minimise(problem, "local", budget.portion(0.5), QUICK_EFFORT).splits
    answer = found if len(found) < least else by_sat_with_proof(problem, least - 1, budget, {})
    if answer is None:
        raise UndecidedError("the default amount of work was spent; a time limit allows more")
    if isinstance(answer, Proof):
        return _from_proof(matrix, depth, least, answer, budget)
    circuit = checked_circuit(answer, matrix, problem)
    summary = f"{circuit.xor_count} XORs are enough for {matrix.name} {_scope(depth)}"
    return [Finding(Verdict.REFUTED, summary, {"circuit": circuit_text(circuit, ".slp")})]


def _from_proof(matrix: Matrix, depth: int | None, least: int, proof: Proof, budget: Budget) -> list[Finding]:
    from gatewright.verify.bounds.xor_proofs import PROOF_TRUSTS, refutation_fault

    # The formula comes from the claim, whatever the proof says of itself.
    if fault := refutation_fault(matrix, least - 1, depth, proof, budget):
        return [Finding(Verdict.UNKNOWN, f"the proof does not show that {least} XORs are needed: {fault}")]
    summary = f"{matrix.name} needs {least} XORs {_scope(depth)} (trusts {', '.join(PROOF_TRUSTS)})"
    summary = with_reading(summary, how_read({matrix.name: matrix.read_as}))
    return [Finding(Verdict.PROVED, summary, {"trusts": list(PROOF_TRUSTS)})]


def _scope(depth: int | None) -> str:
    return "at any depth" if depth is None else f"within depth {depth}"
