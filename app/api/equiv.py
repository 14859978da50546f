"""Proving that two circuit files, S-boxes, matrices or field operations compute the same function."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from gatewright.api.flags import SourceFlags
from gatewright.api.hints import load_hints, retraced
from gatewright.api.operands import (
    Operand,
    circuit_path,
    formats_per_operand,
    functions_per_operand,
    load_designs,
    operand_file,
    tables_per_operand,
)
from gatewright.api.readings import by_position, how_read, with_reading
from gatewright.api.results import Result
from gatewright.formats.options import NO_OPTIONS, SourceOptions, TableOptions
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit
from gatewright.model.circuit.ports import BIT_ORDERS, check_bit_order
from gatewright.runtime.abc import abc_program
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.deadline import SECONDS_TO_EXPLAIN, hard_stop
from gatewright.runtime.errors import InputError, InternalError, OutOfBudgetError, UndecidedError
from gatewright.runtime.files import FilePath, check_writable, located, write_atomically
from gatewright.runtime.keywords import Assignments, public
from gatewright.runtime.memory import collection_paused
from gatewright.verify.equivalence.counterexample import Counterexample, replay
from gatewright.verify.equivalence.miter import Miter
from gatewright.verify.equivalence.pairing import (
    Pairing,
    Wiring,
    is_for_all_time,
    lockstep,
    pair,
)
from gatewright.verify.equivalence.prove import Comparison, checked_engine, find_one, prove_equal, prove_pairs
from gatewright.verify.equivalence.unrolling import DesignRun
from gatewright.verify.verdict import Verdict

if TYPE_CHECKING:
    from gatewright.verify.equivalence.all_time import StartState

NO_WIRING = Wiring()

_RESET_NAME = re.compile(r"re?se?t", re.IGNORECASE)


@dataclass(frozen=True)
class Equivalence(Result):
    """The verdict on two operands. It is true only if they are proved equal.

    Parameters
    ----------
    summary
        The evidence, the counterexample or the reason, in one line.
    bit_order
        After a refutation, the bit orders with which the operands are proved equal, if there are such.
    read_as
        What the readers inferred about the operands. The summary repeats it.
    start
        For a proof of every cycle, what it takes the registers to hold at first. The summary counts them.
    """

    verdict: Verdict
    engine: str | None
    summary: str
    counterexample: Counterexample | None = None
    bit_order: str | None = None
    read_as: str = ""
    start: "StartState | None" = None

    @property
    def trusts(self) -> tuple[str, ...]:
        """The outside provers on whose word a proof rests, besides the SAT solver."""
        return ("ABC",) if self and "abc" in (self.engine or "").split("+") else ()

    def __bool__(self) -> bool:
        return bool(self.verdict)

    def details(self) -> dict[str, object]:
        """Return the keys of a JSON report, besides the verdict and the summary."""
        counterexample = self.counterexample and self.counterexample.json()
        return {
            "engine": self.engine,
            "counterexample": counterexample,
            "agrees_with_bit_order": self.bit_order,
            "read_as": self.read_as,
            "start": self.start and self.start.json(),
            "trusts": list(self.trusts),
        }


class _EquivFlags(SourceFlags, total=False):
    """`SourceFlags`, and the fields of `Wiring`."""

    port: Assignments
    ports: Assignments
    tie: Assignments
    latency: int | None
    reset: str | None
    hold: bool
    ignore_x: bool
    schedule: Sequence[Mapping[str, str | int]]


@public
def equiv(
    first: Operand,
    second: Operand,
    *,
    engine: str = "auto",
    bit_order: str | Sequence[str] = "lsb",
    wiring: Wiring = NO_WIRING,
    top: str | Sequence[str | None] | None = None,
    options: TableOptions = NO_OPTIONS,
    proof: FilePath | None = None,
    cross_check: bool = False,
    budget: Budget | None = None,
    **flags: Unpack[_EquivFlags],
) -> Equivalence:
    """Prove two operands equal, or find an input on which they differ.

    Two designs with registers and no ``latency`` are compared in every cycle, and a counterexample is then a
    sequence of inputs.

    Parameters
    ----------
    first, second
        Each a circuit or its file, an S-box, a matrix, or a field operation such as ``gf:mul:0x11b``.
    engine
        ``auto``, ``affine``, ``enumeration``, ``anf``, ``sweep``, ``sat``, ``smt`` or ``abc``.
    bit_order, top
        One for each operand, as a pair or with a comma between them; or one for every circuit.
    wiring
        Port maps, tied inputs and timing.
    flags
        The fields of ``wiring``, ``options`` and ``budget``, and the `SourceOptions` of both operands.
    options
        How to read an S-box table.
    proof
        Where to write a DRAT proof. The formula is written beside it, with ``.cnf`` added to the name.
    cross_check
        Also have z3 prove what was proved.

    Returns
    -------
    Equivalence
        Proved, refuted with a counterexample, or unknown with the reason.

    Raises
    ------
    InputError
        If an operand cannot be read, or the ports of the two cannot be matched.

    Examples
    --------
    >>> equiv("gf:square:0x13", "gf:pow:17:0x13").verdict
    <Verdict.PROVED: 'proved'>
    """
    budget, operands = start(budget), (first, second)
    reading: SourceOptions = flags
    engine = checked_engine(engine, proof is not None)
    if proof is not None:
        _check_proof_path(proof, operands)
    formats = formats_per_operand(reading.get("format"), operands)
    functions = functions_per_operand(reading.get("function"), operands, None, bool(options.array))
    tables = tables_per_operand(options, operands, formats, functions)
    is_circuit = [
        isinstance(item, Circuit | Design) or bool(circuit_path(item, None, table, name, function))
        for item, table, name, function in zip(operands, tables, formats, functions)
    ]
    orders = [check_bit_order(word or "lsb") for word in per_operand(bit_order, is_circuit, "bit orders")]
    try:
        with hard_stop(budget):
            tops = per_operand(top, is_circuit, "top modules")
            designs = load_designs(operands, tops, options, **reading, budget=budget)
    except UndecidedError as error:
        return Equivalence(Verdict.UNKNOWN, None, str(error))
    hints = load_hints(
        [operand_file(item) if has_gates else None for item, has_gates in zip(operands, is_circuit)]
    )
    task = Task(designs, [label_of(*both) for both in zip(operands, designs)], orders, wiring, hints)
    return task.decide(budget, engine, proof, cross_check, reversible=0 if is_circuit[0] else 1)


def per_operand(
    value: str | Sequence[str | None] | None, takes_single: Sequence[bool], what: str
) -> list[str | None]:
    words = (
        [word.strip() or None for word in value.split(",")]
        if isinstance(value, str)
        else list(value or [None])
    )
    if len(words) > 2:
        raise InputError(f"there are two operands, but {len(words)} {what}")
    if len(words) == 1 and words[0] not in (None, "lsb") and not any(takes_single):
        raise InputError(f"'{words[0]}' would have no effect, since single {what} apply to circuits only")
    return words if len(words) == 2 else [words[0] if takes else None for takes in takes_single]


def label_of(operand: Operand, design: Design) -> str:
    text = os.fspath(operand) if isinstance(operand, str | os.PathLike) else design.logic.name
    return text if len(text) <= 40 or operand_file(text) else f"{' '.join(text[:37].split())}..."


def _check_proof_path(proof: FilePath, operands: Sequence[Operand]) -> None:
    for path in (Path(proof), Path(f"{proof}.cnf")):
        check_writable(path)
        if any(
            (source := operand_file(item)) and Path(source).resolve() == path.resolve() for item in operands
        ):
            raise InputError("is an operand, and the proof would overwrite it", path)


@dataclass(frozen=True)
class Task:
    """A design and its reference, read and ready to be compared."""

    designs: Sequence[Design]
    labels: Sequence[str]
    orders: Sequence[str]
    wiring: Wiring
    #: For each design, the content of the hints that lead to it from the other, if there are any.
    hints: Sequence[bytes] = ()

    def decide(
        self,
        budget: Budget,
        engine: str = "auto",
        proof: FilePath | None = None,
        cross_check: bool = False,
        reversible: int = 0,
    ) -> Equivalence:
        """See `equiv`. After a refutation, the other bit orders are tried on the operand ``reversible``."""
        try:
            with hard_stop(budget, SECONDS_TO_EXPLAIN):
                # Whoever names an engine, or wants evidence or a second opinion, wants it for the files as
                # they are.
                takes_hints = engine == "auto" and proof is None and not cross_check
                result = (
                    self._by_hints(budget)
                    if takes_hints
                    else self._decide(budget, engine, proof, cross_check)
                )
        except OutOfBudgetError as error:
            result = Equivalence(Verdict.UNKNOWN, None, str(error))
        with suppress(OutOfBudgetError), hard_stop(budget):
            if is_for_all_time(self.designs, self.wiring):
                result = result if result else self._with_reset_hint(result, budget)
            elif result.verdict is Verdict.REFUTED:
                result = self._with_hint(result, budget, reversible)
        # The two operands may have one label.
        readings = (how_read({label: design.read_as}) for label, design in zip(self.labels, self.designs))
        read_as = "; ".join(dict.fromkeys(filter(None, readings)))
        return replace(result, summary=with_reading(result.summary, read_as), read_as=read_as)

    def _by_hints(self, budget: Budget) -> Equivalence:
        """Take one design towards the other, as far as the hints are proved, and compare what is left."""
        task, fault = self, ""
        for target in (index for index, hints in enumerate(self.hints) if hints):
            source = 1 - target
            design, fault = retraced(self.designs[source], self.orders[source], self.hints[target], budget)
            if design:
                designs = list(self.designs)
                designs[source] = design
                task = replace(self, designs=designs)
                break
        result = task._decide(budget, "auto", None, False)
        if task is not self and result:
            summary = result.summary.replace(f"({result.engine}", f"(hints+{result.engine}")
            return replace(result, engine=f"hints+{result.engine}", summary=summary)
        is_open = result.verdict is Verdict.UNKNOWN
        return replace(result, summary=f"{result.summary}; {fault}") if fault and is_open else result

    def _decide(self, budget: Budget, engine: str, proof: FilePath | None, cross_check: bool) -> Equivalence:
        if is_for_all_time(self.designs, self.wiring):
            if proof is not None:
                raise InputError("a DRAT proof covers one formula, so with registers it needs a latency")
            return self._decide_for_all_time(budget, engine, cross_check)
        pairing = self._pairing()
        try:
            circuits = self._circuits(pairing, budget)
        except UndecidedError as error:
            return Equivalence(Verdict.UNKNOWN, None, f"an x may reach an output: {error}")
        with_abc = _lets_abc_help(engine, cross_check)
        result = prove_equal(
            *circuits, budget, engine=engine, with_proof=proof is not None, with_abc=with_abc
        )
        if result and cross_check:
            result = _second_opinion(result, circuits, budget)
        if result.witness is not None:
            witness = replay(pairing, result.witness)
            return Equivalence(Verdict.REFUTED, result.engine, witness.describe(*self.labels), witness)
        if not result:
            return Equivalence(Verdict.UNKNOWN, result.engine, result.reason)
        if proof is not None and result.proof is not None:
            write_atomically(f"{proof}.cnf", result.proof.dimacs)
            write_atomically(proof, "\n".join([*result.proof.drat, ""]))
        return self._proved(result.engine, self._timing(pairing), pairing.first, pairing.renamed)

    def _decide_for_all_time(self, budget: Budget, engine: str, cross_check: bool) -> Equivalence:
        from gatewright.verify.equivalence.all_time import Methods, compare_always

        def prove(miter: Miter) -> Comparison:
            result = prove_pairs(miter, budget, engine, with_abc)
            return _second_opinion(result, miter.circuits(), budget) if result and cross_check else result

        if engine == "abc" and cross_check:
            raise InputError("z3 cannot confirm what ABC proves about every cycle")
        with_abc = engine == "abc" or _lets_abc_help(engine, cross_check)
        methods, wiring = Methods(None if engine == "abc" else prove, with_abc), self.wiring
        connected = lockstep(self.designs, self.labels, self.orders, wiring)
        with collection_paused():
            result = compare_always(connected, self.labels, methods, wiring.ignore_x, budget)
        if witness := result.counterexample:
            return Equivalence(Verdict.REFUTED, result.engine, witness.describe(*self.labels), witness)
        if result.start is None:
            return Equivalence(Verdict.UNKNOWN, result.engine, result.reason)
        parts = ["in every cycle"]
        if wiring.reset:
            parts[0] += f" after a reset by {wiring.reset}"
            parts[0] += "" if all(connected.has_reset) else " that does not recur"
        parts[0] += f" {result.start.describe()}"
        if wiring.ignore_x and any(design.undefined for design in self.designs):
            parts.append("leaving out outputs while they are x")
        proved = self._proved(result.engine, parts, connected.runs[0], connected.renamed)
        return replace(proved, start=result.start)

    def _proved(
        self, engine: str, timing: Sequence[str], run: DesignRun, renamed: Sequence[tuple[str, str]]
    ) -> Equivalence:
        parts = [*timing, *(f"with {port}={value}" for port, value in self.wiring.tie.items())]
        read = {tap.position for tap in run.taps}
        if unread := len(run.design.output_names) - len(read):
            parts.append(f"leaving {unread} of its output bits unread")
        result = Equivalence(Verdict.PROVED, engine, "")
        grounds = "; trusts ".join([engine, *result.trusts])
        conditions = " " + ", ".join(parts) if parts else ""
        summary = f"{self.labels[0]} equals {self.labels[1]}{conditions} ({grounds})"
        return replace(result, summary=with_reading(summary, by_position(renamed)))

    def _pairing(self) -> Pairing:
        return pair(self.designs, self.labels, self.orders, self.wiring)

    def _circuits(self, pairing: Pairing, budget: Budget) -> tuple[Circuit, Circuit]:
        circuits = []
        for run, label in zip((pairing.first, pairing.second), self.labels):
            with located(label), collection_paused():
                circuits.append(run.circuit(pairing.variable_count, partial(find_one, budget=budget)))
        return circuits[0], circuits[1]

    def _timing(self, pairing: Pairing) -> list[str]:
        wiring, parts = self.wiring, []
        if wiring.latency is not None:
            parts.append(f"at latency {wiring.latency}")
            if not set(pairing.first.state).isdisjoint(pairing.second.state):
                parts.append("from any state that both share")
            elif not wiring.reset:
                parts.append("from any state")
            if wiring.reset:
                parts.append(f"after a reset by {wiring.reset}")
        return parts + ["on its schedule"] * bool(wiring.schedule) + ["with its inputs held"] * wiring.hold

    def _with_reset_hint(self, result: Equivalence, budget: Budget) -> Equivalence:
        """Retry with an input that is named like a reset, since most designs are equal only after one."""
        names = [name for name in self.designs[0].input_names if _RESET_NAME.search(name) and "[" not in name]
        if self.wiring.reset or not names or result.engine == "abc":
            return result
        for level in (1, 0):
            reset = f"{names[0]}={level}"
            with suppress(UndecidedError, InputError):
                task = replace(self, wiring=replace(self.wiring, reset=reset))
                if task._decide_for_all_time(budget.portion(0.5), "auto", False):
                    hint = f'they agree after a reset: add --reset {reset} (in a manifest, reset = "{reset}")'
                    return replace(result, summary=f"{result.summary}; {hint}")
        return result

    def _with_hint(self, result: Equivalence, budget: Budget, reversible: int) -> Equivalence:
        for variant in self._variants(reversible):
            if not variant._holds(budget.portion(0.5)):
                continue
            if variant.orders == self.orders:
                hint = "they agree if the inputs are held: add --hold (in a manifest, hold = true)"
                return replace(result, summary=f"{result.summary}; {hint}")
            words = ",".join(variant.orders)
            flags = f'--bit-order {words} (in a manifest, bit_order = "{words}")'
            hint = f"they agree with the bit order reversed: use {flags}"
            return replace(result, summary=f"{result.summary}; {hint}", bit_order=words)
        return result

    def _variants(self, reversible: int) -> Iterator["Task"]:
        """Yield this task with other bit orders and with held inputs, which often explain a refutation."""
        for order in BIT_ORDERS:
            if order != self.orders[reversible]:
                yield replace(
                    self, orders=[order if i == reversible else own for i, own in enumerate(self.orders)]
                )
        if self.wiring.latency and not self.wiring.hold:
            yield replace(self, wiring=replace(self.wiring, hold=True))

    def _holds(self, budget: Budget) -> bool:
        with suppress(UndecidedError, InputError):
            pairing, rng = self._pairing(), budget.random("variants")
            # Nearly every wrong guess fails on the first inputs tried, and that spares building its circuits.
            lanes = [0, (1 << 64) - 1, *(rng.getrandbits(64) for _ in range(pairing.variable_count))]
            if pairing.first.simulate(lanes) == pairing.second.simulate(lanes):
                return bool(prove_equal(*self._circuits(pairing, budget), budget))
        return False


def _lets_abc_help(engine: str, cross_check: bool) -> bool:
    return engine == "auto" and not cross_check and abc_program() is not None


def _second_opinion(result: Comparison, circuits: tuple[Circuit, Circuit], budget: Budget) -> Comparison:
    second = prove_equal(*circuits, budget, engine="smt")
    if second.verdict is Verdict.REFUTED:
        raise InternalError(f"z3 refutes what the engine {result.engine} proved")
    if not second:
        return replace(
            second, reason=f"proved by {result.engine}, but z3 has not confirmed it: {second.reason}"
        )
    return replace(result, engine=f"{result.engine}+smt")
