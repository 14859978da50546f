"""XOR circuits for linear layers and constant multipliers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Unpack

from gatewright.api.readings import how_read
from gatewright.api.results import CircuitResult
from gatewright.formats.circuits.files import check_output_path, write_circuit
from gatewright.formats.circuits.slp_writer import write_in_place
from gatewright.formats.tables.matrices import MatrixSource, load_matrix
from gatewright.model.algebra.field import Field, parse_field, parse_polynomial
from gatewright.model.algebra.matrix import Matrix
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.budget import Budget, check_effort, start
from gatewright.runtime.errors import InputError, InternalError, one_of
from gatewright.runtime.files import FilePath, write_atomically
from gatewright.runtime.keywords import Limits, public
from gatewright.solver.linear.elimination import Step
from gatewright.solver.linear.methods import DEFAULT_METHOD, METHODS, minimise, minimise_in_place
from gatewright.solver.linear.program import Splits, XorProblem, to_circuit
from gatewright.verify.equivalence.affine import check_matrix

MAX_DEPTH = 10_000
# Building, checking and writing a circuit takes about this long for each one in the matrix.
_SECONDS_PER_ONE = 2e-5
_BARE_DECIMAL = re.compile(r"[1-9][0-9]+")
_BARE_HEX = re.compile(r"[1-9][0-9]*[a-f][0-9a-f]*", re.IGNORECASE)


@dataclass(frozen=True)
class LinearResult(CircuitResult):
    """A circuit that was checked against its matrix. Depths count from the arrival of the inputs."""

    circuit: Circuit
    matrix: Matrix
    #: The depth at which each input is ready.
    arrivals: tuple[int, ...]
    #: The least depth of any circuit for the matrix.
    min_depth: int
    #: No circuit (within the depth bound, if there is one) has fewer XORs.
    lower_bound: int
    method: str
    seed: int
    #: With ``in_place``: each step as (target, source), and the variable in which each output ends.
    steps: tuple[Step, ...] = ()
    output_variables: tuple[int, ...] = ()

    @property
    def depth(self) -> int:
        return _depth(self.circuit, self.arrivals)

    @property
    def optimal(self) -> bool:
        return self.xor_count == self.lower_bound

    @property
    def read_as(self) -> str:
        """What the reader inferred about the matrix, if anything."""
        return how_read({self.matrix.name: self.matrix.read_as})


@public
def linear(
    matrix: MatrixSource | None = None,
    output: FilePath | None = None,
    *,
    constant: int | str | None = None,
    circulant: str | Sequence[int | str] | None = None,
    hadamard: str | Sequence[int | str] | None = None,
    poly: int | str | Field | None = None,
    format: str | None = None,
    array: str | None = None,
    max_depth: int | None = None,
    arrivals: Sequence[int] | None = None,
    method: str = DEFAULT_METHOD,
    in_place: bool = False,
    effort: float = 1.0,
    budget: Budget | None = None,
    **_: Unpack[Limits],
) -> LinearResult:
    """Find a circuit with few XOR gates for a matrix, or for the product with a field constant.

    Parameters
    ----------
    matrix
        A `Matrix`, a catalogue name, a file, or nested lists. With ``poly``, its entries are field elements.
    output
        A file for the circuit. Its extension picks the format.
    constant, poly
        In place of a matrix: an element, and the polynomial of its field.
    circulant, hadamard
        In place of a matrix: the first row of one with that shape.
    format, array
        How to read a file: its format, and the array to take if it holds several.
    max_depth
        The most gates on a path to an output.
    arrivals
        The depth at which each input is ready. The default is 0 for all.
    method
        ``auto``, ``local``, ``paar``, ``backward`` or ``boyar-peralta``.
    in_place
        Use only steps ``x[i] ^= x[j]`` on the inputs. A ``.slp`` file then holds these steps.
    effort
        Scales the work of the search.

    Returns
    -------
    LinearResult
        The best circuit found, after it was checked against the matrix.

    Raises
    ------
    InputError
        If the input is faulty, or no circuit is as shallow as ``max_depth``.
    OutOfBudgetError
        If the time limit is too short to build and check any circuit.

    Examples
    --------
    >>> linear(constant=0x68, poly=0x11B, max_depth=3).xor_count
    14
    """
    budget, method = start(budget), one_of("the method", method, METHODS)
    check_effort(effort)
    if in_place and (max_depth is not None or arrivals is not None or method != DEFAULT_METHOD):
        raise InputError("--in-place has a search of its own, which takes no method, depth or arrivals")
    if output is not None:
        check_output_path(output)
    rows = {"circulant": circulant, "hadamard": hadamard}
    shapes = [_shaped(shape, row) for shape, row in rows.items() if row is not None]
    sources = [*([] if matrix is None else [matrix]), *shapes]
    if len(sources) + (constant is not None) != 1:
        raise InputError(
            "give either a matrix or a constant, or the first row of a circulant or Hadamard matrix"
        )
    poly = poly.modulus if isinstance(poly, Field) else poly
    if constant is None:
        loaded = load_matrix(sources[0], poly=poly, format=format, array=array)
    else:
        loaded = _multiplier(constant, poly)
    problem = xor_problem(loaded, max_depth, arrivals)
    budget = budget.leaving(_SECONDS_PER_ONE * problem.ones)
    if in_place:
        return _in_place(loaded, problem, output, effort, budget)
    splits, lower_bound = minimise(problem, method, budget, effort)
    circuit = checked_circuit(splits, loaded, problem)
    if output is not None:
        write_circuit(circuit, output)
    min_depth = _min_depth(loaded, problem)
    return LinearResult(circuit, loaded, tuple(problem.arrivals), min_depth, lower_bound, method, budget.seed)


def _in_place(
    matrix: Matrix, problem: XorProblem, output: FilePath | None, effort: float, budget: Budget
) -> LinearResult:
    if not matrix.inputs == matrix.outputs == matrix.rank:
        shape = f"{matrix.name} is {matrix.outputs}x{matrix.inputs} and has rank {matrix.rank}"
        raise InputError(f"only an invertible matrix can be computed in place, but {shape}")
    program = minimise_in_place(matrix.rows, budget, effort)
    check_matrix(circuit := program.circuit(matrix.name), matrix)
    if output is not None and Path(output).suffix.lower() == ".slp":
        write_atomically(output, write_in_place(*program))
    elif output is not None:
        write_circuit(circuit, output)
    bounds = _min_depth(matrix, problem), problem.lower_bound
    return LinearResult(circuit, matrix, problem.arrivals, *bounds, "in-place", budget.seed, *program)


def xor_problem(matrix: Matrix, max_depth: int | None, arrivals: Sequence[int] | None = None) -> XorProblem:
    """Return the problem for the searches. Raise `InputError` if a depth is out of range or of reach."""
    arrivals = [0] * matrix.inputs if arrivals is None else [int(arrival) for arrival in arrivals]
    if len(arrivals) != matrix.inputs:
        raise InputError(f"the matrix has {matrix.inputs} inputs, but {len(arrivals)} arrivals were given")
    for depth in (*arrivals, max_depth or 0):
        if not 0 <= depth <= MAX_DEPTH:
            raise InputError(f"a depth is a number from 0 to {MAX_DEPTH}, unlike {depth}")
    problem = XorProblem.of(matrix.rows, arrivals, max_depth)
    if max_depth is not None and max_depth < (least := _min_depth(matrix, problem)):
        row = max(matrix.rows, key=problem.load)
        cause = f"output {matrix.rows.index(row)} sums {row.bit_count()} inputs"
        raise InputError(f"no circuit has depth {max_depth}: {cause}, so the minimum depth is {least}")
    return problem


def checked_circuit(splits: Splits, matrix: Matrix, problem: XorProblem) -> Circuit:
    """Return the circuit of a program. Raise `InternalError` if it is wrong or too deep."""
    circuit = to_circuit(splits, matrix)
    check_matrix(circuit, matrix)
    if problem.max_depth is not None and _depth(circuit, problem.arrivals) > problem.max_depth:
        raise InternalError(f"the circuit found for {matrix.name} is deeper than {problem.max_depth}")
    return circuit


def _shaped(shape: str, row: str | Sequence[int | str]) -> str:
    """Return the text with which `load_matrix` builds a matrix from its first row."""
    if not isinstance(row, str):
        row = ",".join(hex(entry) if isinstance(entry, Integral) else str(entry) for entry in row)
    return f"{shape}({row})"


def _multiplier(constant: int | str, poly: int | str | None) -> Matrix:
    if poly is None:
        raise InputError("a constant needs the polynomial of its field, such as 0x11b for that of AES")
    if isinstance(constant, str) and _BARE_DECIMAL.fullmatch(constant) and _BARE_HEX.fullmatch(str(poly)):
        raise InputError(f"{constant} may be decimal or, like {poly}, hexadecimal: put 0x before hexadecimal")
    element = parse_polynomial(constant) if isinstance(constant, str) else constant
    return parse_field(poly).multiplication_matrix(element)


def _min_depth(matrix: Matrix, problem: XorProblem) -> int:
    return max((problem.least_depth(row) for row in matrix.rows if row), default=0)


def _depth(circuit: Circuit, arrivals: Sequence[int]) -> int:
    depths = list(arrivals)
    for gate in circuit.gates:
        depths.append(max((depths[wire] + 1 for wire in gate.operands), default=0))
    return max((depths[wire] for wire in circuit.outputs), default=0)
