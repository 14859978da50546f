"""What `check` does alike for gadgets and for netlists."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from gatewright.api.check.random_probing import RandomProbingFlags
from gatewright.api.check.references import load_reference
from gatewright.formats.options import SourceOptions
from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit
from gatewright.model.masking.gadget import Gadget
from gatewright.model.masking.words import Function
from gatewright.runtime.budget import Budget
from gatewright.runtime.deadline import SECONDS_TO_EXPLAIN, hard_stop, memory_stop
from gatewright.runtime.errors import OutOfBudgetError
from gatewright.runtime.files import FilePath, write_together
from gatewright.verify.masked_function.bits import Computation
from gatewright.verify.probing.results import Security, Statement
from gatewright.verify.verdict import Verdict

_FUNCTION_SHARE = 0.2
_Found = TypeVar("_Found")


@dataclass(frozen=True)
class CheckRequest:
    """The arguments of `check` that mean the same for every subject."""

    statement: Statement
    computes: str | Path | Circuit | SBox | Design | None
    folder: FilePath | None
    reading: SourceOptions
    method: str
    dot: FilePath | None
    proof: FilePath | None
    vcd: FilePath | None
    counting: RandomProbingFlags
    budget: Budget

    def decide(
        self,
        secure: Callable[[], _Found],
        claimed: tuple[str, Function] | None,
        compute: Callable[[Function, Budget], Computation],
        describe: Callable[[], str],
    ) -> tuple[_Found | None, Computation | None, str]:
        """Return the verdicts on security and on the claimed function, and the name of the function."""
        budget, computation, security = self.budget, None, None
        function = claimed[0] if claimed else "not determined"
        with suppress(OutOfBudgetError), hard_stop(budget, SECONDS_TO_EXPLAIN), memory_stop(budget):
            # A wrong function nearly always shows at once, so a long search for an attack must not hide it.
            if claimed and budget.remaining() < math.inf:
                with suppress(OutOfBudgetError), hard_stop(first := budget.portion(_FUNCTION_SHARE)):
                    computation = compute(claimed[1], first)
            security = secure()
            if not claimed:
                function = describe()
            elif computation is None or computation.verdict is Verdict.UNKNOWN:
                computation = compute(claimed[1], budget)
        if claimed and computation is None:
            computation = Computation(Verdict.UNKNOWN, f"its function is undecided: {budget.exhausted()}")
        return security, computation, function

    def reference(self, gadget: Gadget) -> str | Circuit | SBox | None:
        computes = self.computes
        if isinstance(computes, Design):
            from gatewright.api.operands import as_function

            computes = as_function(computes.circuit())
        return load_reference(gadget.argument_names, computes, self.folder, self.reading)

    def out_of_time(self) -> Security:
        return Security(Verdict.UNKNOWN, "direct", reason=str(self.budget.exhausted()))

    def save_proof(self, security: Security) -> None:
        if self.proof and (checked := security.certificate):
            write_together({Path(f"{self.proof}.cnf"): checked.dimacs, Path(self.proof): checked.drat})
