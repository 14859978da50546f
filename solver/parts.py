"""One question as many parts, searched on all workers. It is refuted only if every part is."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from gatewright.runtime.budget import Budget
from gatewright.solver.batches import run_in_batches
from gatewright.solver.checkpoint import Checkpoint

Solution = TypeVar("Solution")
Part = TypeVar("Part")


@dataclass(frozen=True)
class Report(Generic[Solution]):
    """What the search of one part, or of all, came to."""

    found: Solution | None
    #: Whether it was searched in full. Only then does finding nothing prove anything.
    complete: bool
    work: float
    #: The proof of a part that was refuted, if one was asked for.
    evidence: list[str] = field(default_factory=list)
    #: In the report on all parts: the evidence of each that was refuted, by its number.
    refuted: Mapping[int, list[str]] = field(default_factory=dict)


def search_parts(
    search: Callable[[Part, Budget], Report[Solution]],
    parts: Sequence[Part],
    budget: Budget,
    *,
    limit: float,
    checkpoint: Checkpoint | None = None,
    key: str = "",
    open_key: str | None = None,
    threads: bool = False,
    isolate: bool = False,
) -> Report[Solution]:
    """Search parts until one holds a solution or their work passes the limit.

    Results count in the order of the parts, so the outcome does not depend on the number of workers.

    Parameters
    ----------
    key
        A refuted part goes into the checkpoint under this name as it ends, and is skipped if it is there.
    open_key
        Likewise for a part that the search gives up on. It stays open.
    """
    checkpoint = checkpoint or Checkpoint()
    saved = {index: checkpoint.get(f"{key}/{index}") for index in range(len(parts))}
    refuted = {index: evidence for index, evidence in saved.items() if isinstance(evidence, list)}
    pending = {
        index: part
        for index, part in enumerate(parts)
        if index not in refuted and not (open_key and checkpoint.get(f"{open_key}/{index}"))
    }
    uncounted, ended, work = deque(pending), dict[int, Report[Solution]](), 0.0
    budget.report("searching", 1 - len(pending) / len(parts) if len(parts) > 1 else None)
    with closing(run_in_batches(search, pending, budget, threads=threads, isolate=isolate)) as reports:
        for index, report in reports:
            ended[index] = report
            if report.found is None and report.complete:
                refuted[index] = report.evidence
                checkpoint.put(f"{key}/{index}", report.evidence)
            elif report.found is None and open_key:
                checkpoint.put(f"{open_key}/{index}", True)
            while uncounted and uncounted[0] in ended:
                counted = ended.pop(uncounted.popleft())
                work += counted.work
                if counted.found is not None or (work > limit and uncounted):
                    return Report(counted.found, False, work)
            budget.report("searching", 1 - (len(uncounted) - len(ended)) / len(parts))
    return Report(None, len(refuted) == len(parts), work, refuted=refuted)
