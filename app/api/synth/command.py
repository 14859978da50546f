"""From an S-box or a circuit to a circuit with few ANDs, few gates or little area."""

from dataclasses import replace
from typing import Any, Unpack

from gatewright.api.flags import ReadFlags
from gatewright.api.hints import hints_beside
from gatewright.api.operands import Operand
from gatewright.api.readings import how_read
from gatewright.api.synth.result import Synthesis, frontier_of
from gatewright.api.synth.sources import load_source
from gatewright.api.synth.tables import SECONDS_PER_TABLE_BIT, by_table
from gatewright.formats.circuits.files import check_output_path, check_writer, write_circuit
from gatewright.formats.options import NO_OPTIONS, ReadOptions, TableOptions, path_list
from gatewright.model.algebra.sbox import MAX_INPUTS, MAX_OUTPUTS, SBox
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.budget import Budget, check_effort, start
from gatewright.runtime.errors import InputError, one_of
from gatewright.runtime.files import FilePath, is_file
from gatewright.runtime.keywords import public
from gatewright.solver.checkpoint import Checkpoint
from gatewright.solver.sbox import best
from gatewright.solver.sbox.goal import Goal

METRICS = ("and", "gates", "lut3", "area")
METHODS = ("auto", *best.METHODS, "keep")
_WIDE = f"more than {MAX_INPUTS} inputs or {MAX_OUTPUTS} outputs"


@public
def synth(
    sbox: Operand,
    output: FilePath | None = None,
    *,
    metric: str = "and",
    gates: str | None = None,
    max_depth: int | None = None,
    method: str = "auto",
    parallel: int | None = None,
    max_and_depth: int | None = None,
    like: Operand | None = None,
    tradeoff: bool = False,
    effort: float = 1.0,
    alpha: int = 8,
    delta: int | None = None,
    checkpoint: FilePath | None = None,
    options: TableOptions = NO_OPTIONS,
    **flags: Unpack[ReadFlags],
) -> Synthesis:
    """Find a circuit with few ANDs and then few XORs, or one with few gates or little area.

    Parameters
    ----------
    sbox
        An S-box in any form, or a circuit of any width, whose ports and registers are kept. The default
        method never returns a worse circuit than it is given.
    output
        A file to write, in the format that its extension names. For a circuit of more than 12 inputs, the
        hints for ``equiv`` and ``certify`` go beside it, with ``.hints`` added to the name.
    metric
        ``and``; ``gates`` for two-input gates and inverters; ``lut3`` for gates of up to three inputs; or
        ``area`` for the cells of the libraries that the flag ``liberty`` names.
    gates
        For the metric ``gates``: ``bitslice`` (the default), ``all``, or a list such as ``nand,xor``.
    max_depth
        For every metric but ``and``: the most gates on a path.
    method
        ``auto`` keeps the best of all that apply. ``keep`` leaves the ANDs of a given circuit as they are.
    parallel
        Minimise the number of groups of this many ANDs, and return the schedule.
    like
        A circuit for an affine equivalent S-box, to be carried over.
    tradeoff
        Also search at lower depths. For the metric ``and`` these are AND depths.
    effort
        Scales the work of every search.
    alpha, delta
        The ``improved`` method tries up to alpha 2^delta systems for each count.
    checkpoint
        For the ANDs of a circuit of more than 12 inputs or 16 outputs: a file that keeps the finished work,
        and from which a run resumes.
    options
        How to read a table.
    flags
        ``budget`` or its fields, the fields of ``options``, and how to read a circuit file.

    Returns
    -------
    Synthesis
        The best circuit found, after it was proved equal to its source.

    Raises
    ------
    InputError
        If a depth is out of reach, the gates cannot express the function, ``like`` is not affine
        equivalent, or a setting does not go with the metric.
    UndecidedError
        If a method that was asked for by name finds nothing, no circuit is found within ``max_depth``, or
        the time limit is too short for any circuit.

    Examples
    --------
    >>> result = synth("present")
    >>> result.circuit.and_count, result.optimal
    (4, True)
    """
    reading: ReadOptions = flags
    budget = start(reading.get("budget"))
    method = one_of("the method", method, METHODS)
    _check_settings(parallel, effort, alpha, delta)
    metric = one_of("the metric", metric, METRICS)
    for_ands: dict[str, Any] = {
        "method": None if method == "auto" else method,
        "parallel": parallel,
        "max_and_depth": max_and_depth,
    }
    for_ands |= {
        "like": like,
        "alpha": None if alpha == 8 else alpha,
        "delta": delta,
        "checkpoint": checkpoint,
    }
    _check_metric(metric, for_ands, gates, max_depth, reading)
    if output is not None:
        check_output_path(output)
    source = load_source(sbox, options, reading, metric)
    design = source if isinstance(source, Design) and source.register_count else None
    if design and output is not None:
        check_writer(design, output)
    function, hints = source.logic if isinstance(source, Design) else source, list[bytes]()
    if metric != "and":
        result = _by_size(function, metric, gates, max_depth, tradeoff, effort, reading)
    elif isinstance(function, Circuit) and not _fits_table(function):
        _check_wide(method, {name: for_ands[name] for name in ("parallel", "like", "alpha", "delta")})
        result, hints = _by_windows(
            function, method, Goal(max_and_depth, effort), tradeoff, checkpoint, budget
        )
    elif checkpoint is not None:
        raise InputError(f"--checkpoint goes with a circuit of {_WIDE}, since a table takes only seconds")
    else:
        goal = Goal(max_and_depth, effort, alpha, delta, parallel or 1, at_any_price=True)
        result = by_table(function, method, goal, like, tradeoff, parallel, reading)
    if isinstance(source, Design):
        result = replace(result, read_as=how_read({source.logic.name: source.read_as}))
    if design:
        result = replace(result, design=replace(design, logic=result.circuit, program=None))
    if output is not None:
        write_circuit(result.design or result.circuit, output)
        if hints and isinstance(function, Circuit) and function.input_count > MAX_INPUTS and is_file(output):
            from gatewright.formats.circuits.hints import write_hints

            write_hints(function, hints, hints_beside(output))
    return result


def _by_windows(
    given: Circuit, method: str, goal: Goal, tradeoff: bool, checkpoint: FilePath | None, budget: Budget
) -> tuple[Synthesis, list[bytes]]:
    from gatewright.api.synth.wide import WideJob

    job = WideJob(given, goal.effort, Checkpoint(checkpoint))
    circuit, hints = job.solve(goal.max_and_depth, method == "keep", budget.portion(0.5 if tradeoff else 1))
    result = Synthesis(
        circuit, job.lower_bound, "windows" if hints and method == "auto" else "keep", budget.seed
    )
    if tradeoff:
        options = [
            circuit,
            given.pruned(),
            *(job.shallower(circuit.and_depth, budget) if method == "auto" else ()),
        ]
        result = replace(
            result, tradeoff=frontier_of([each for each in options if each.and_depth <= goal.depth])
        )
    return result, hints


def _check_settings(parallel: int | None, effort: float, alpha: int, delta: int | None) -> None:
    if parallel is not None and parallel < 1:
        raise InputError(f"a parallel group holds at least 1 AND, not {parallel}")
    check_effort(effort)
    if alpha < 1 or not 0 <= (delta or 0) <= 64:
        raise InputError(f"alpha must be at least 1 and delta from 0 to 64, not {alpha} and {delta}")


def _check_metric(
    metric: str, for_ands: dict[str, Any], gates: str | None, max_depth: int | None, reading: ReadOptions
) -> None:
    if metric != "and" and (given := [name for name, value in for_ands.items() if value is not None]):
        raise InputError(f"--{given[0].replace('_', '-')} goes with the metric 'and', not '{metric}'")
    if metric == "and" and max_depth is not None:
        raise InputError(
            "--max-depth goes with the metric gates, lut3 or area; for ANDs there is --max-and-depth"
        )
    if max_depth is not None and max_depth < 0:
        raise InputError(f"a depth cannot be negative, as {max_depth} is")
    if gates is not None and metric != "gates":
        raise InputError(f"--gates goes with the metric 'gates', not '{metric}'")
    if metric == "area" and not path_list(reading.get("liberty")):
        raise InputError("the metric 'area' needs --liberty FILE, the library of cells to build from")


def _fits_table(circuit: Circuit) -> bool:
    return 0 < circuit.input_count <= MAX_INPUTS and len(circuit.outputs) <= MAX_OUTPUTS


def _check_wide(method: str, for_tables: dict[str, Any]) -> None:
    given = [f"--{name}" for name, value in for_tables.items() if value is not None]
    if given := given + [f"--method {method}"] * (method not in ("auto", "keep")):
        raise InputError(f"{given[0]} is for tables and small circuits, not for one of {_WIDE}")


def _by_size(
    source: SBox | Circuit,
    metric: str,
    gates: str | None,
    max_depth: int | None,
    tradeoff: bool,
    effort: float,
    reading: ReadOptions,
) -> Synthesis:
    from gatewright.api.synth.size import SizeJob

    budget = start(reading.get("budget"))
    job = SizeJob.of(source, metric, gates, reading.get("liberty"))
    if isinstance(job.function, SBox):
        budget = budget.leaving(SECONDS_PER_TABLE_BIT * job.function.outputs * 2**job.function.inputs)
    circuits = job.solve(max_depth, tradeoff, effort, budget)
    return Synthesis(
        circuits[0],
        job.lower_bound,
        "anneal",
        budget.seed,
        tradeoff=tuple(reversed(circuits)) if tradeoff else None,
        read_as=how_read({source.name: source.read_as}) if isinstance(source, SBox) else "",
        metric=metric,
    )
