"""ABC as a prover of circuits with no registers: as one engine among others, or in a race against them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import starmap
from typing import Self

from gatewright.formats.circuits.aiger_writer import write_binary_aiger
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit, vector_names
from gatewright.runtime.abc import AbcAnswer, compare, zero_outputs
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import OutOfBudgetError, ToolError
from gatewright.verify.equivalence.miter import Answer, Miter

# Starting ABC takes many short steps, and each would wait for the GIL while the other engines run.
_HEAD_START_SECONDS = 0.03


def by_abc(miter: Miter, budget: Budget) -> Answer:
    """Decide all pairs at once."""
    first, second = map(_as_aiger, miter.circuits())
    answer = compare(first, second, budget)
    return Answer(miter.without(miter.pairs) if answer.can_be_one is False else miter, _witness(answer))


def by_abc_sweeping(miter: Miter, budget: Budget) -> Answer:
    """Return the miter without the pairs that ABC merges with little effort."""
    budget.report("merging equal gates with ABC")
    graph = miter.graph
    differences = graph.circuit(vector_names("x", len(graph.inputs)), list(starmap(graph.xor, miter.pairs)))
    is_equal = zero_outputs(_as_aiger(differences), budget)
    return Answer(miter.without(pair for pair, proved in zip(miter.pairs, is_equal, strict=True) if proved))


class Race:
    """ABC compares two circuits in the background while the block runs. Its answer ends `budget`."""

    def __init__(self, first: Circuit, second: Circuit, budget: Budget) -> None:
        self.budget, self._abc_budget = budget.portion(), budget.portion()
        self._files = _as_aiger(first), _as_aiger(second)
        self._answer = AbcAnswer(None)

    def __enter__(self) -> Self:
        self._thread = ThreadPoolExecutor(1)
        self._run = self._thread.submit(self._compare)
        with suppress(TimeoutError):
            self._run.result(_HEAD_START_SECONDS)
        return self

    def __exit__(self, *_error: object) -> None:
        self.dismiss_abc()
        self._thread.shutdown()

    @property
    def is_won(self) -> bool:
        """Whether ABC has decided."""
        return self._answer.can_be_one is not None

    @property
    def witness(self) -> int | None:
        return _witness(self._answer)

    def dismiss_abc(self) -> None:
        self._abc_budget.stop()

    def wait(self) -> bool:
        """Let ABC finish, and return `is_won`."""
        self._run.result()
        return self.is_won

    def _compare(self) -> None:
        # If ABC fails, the other engines still decide.
        with suppress(OutOfBudgetError, ToolError):
            self._answer = compare(*self._files, self._abc_budget)
        if self.is_won:
            self.budget.stop()


def _as_aiger(circuit: Circuit) -> bytes:
    """In a `Design` with no registers of its own, a register gate is a wire."""
    return write_binary_aiger(Design(circuit))


def _witness(answer: AbcAnswer) -> int | None:
    return int("0" + answer.inputs[0][::-1], 2) if answer.can_be_one else None
