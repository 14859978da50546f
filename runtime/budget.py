"""The one object that carries time limit, seed, workers and progress through every search and proof."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from gatewright.runtime.errors import InputError, OutOfBudgetError
from gatewright.runtime.memory import usable_bytes

if TYPE_CHECKING:
    from concurrent.futures import Executor

Progress = Callable[[str, float | None], None]

_BYTES_PER_WORKER = 512 << 20
_MOST_EFFORT = 1e6


@dataclass
class _Stop:
    """A flag that also reads as set when the flag of an enclosing budget is."""

    outer: _Stop | None = None
    #: Why the work is to end. It is empty until then.
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.reason or self.outer)

    def __str__(self) -> str:
        return self.reason or str(self.outer or "interrupted")


@dataclass(frozen=True)
class Budget:
    """What a search or a proof may spend.

    Parameters
    ----------
    time_limit
        Seconds, counted from the start of the call that receives the budget. With None a search does a
        fixed amount of work, so that its result depends on the seed alone.
    seed
        Decides every random choice.
    jobs
        How many tasks run at once. The default is one per core, within a container's CPU and memory limits.
    progress
        Called with a description and, where known, the share of the work that is done.
    executor
        Runs the tasks in place of the local cores.
    """

    time_limit: float | None = None
    seed: int = 0
    jobs: int | None = None
    progress: Progress | None = None
    executor: Executor | None = None
    # The deadline is in wall-clock time, so that it means the same in a worker process.
    _deadline: float | None = field(default=None, repr=False)
    _stop: _Stop = field(default_factory=_Stop, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral):
            raise InputError(f"the seed must be a whole number, not {self.seed!r}")
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, Real) and 0 < limit < math.inf):
            raise InputError(f"the time limit must be a positive number of seconds, not {limit!r}")
        if self.jobs is not None and not (isinstance(self.jobs, Integral) and self.jobs >= 1):
            raise InputError(f"the number of jobs must be at least 1, not {self.jobs!r}")

    @property
    def workers(self) -> int:
        """The number of tasks to run at once."""
        return self.jobs or _default_workers()

    def overridden(self, **limits: Any) -> Budget:
        """Return this budget with some fields changed. A new time limit gets a new clock."""
        if "time_limit" in limits:
            limits["_deadline"] = None
        return replace(self, **limits) if limits else self

    def started(self) -> Budget:
        """Return this budget with its clock running. A clock that already runs is left alone."""
        if self._deadline is not None or self.time_limit is None:
            return self
        return replace(self, _deadline=time.time() + self.time_limit)

    def remaining(self) -> float:
        """Return the seconds left, which are infinite with no limit, and zero once stopped."""
        if self._stop:
            return 0.0
        return math.inf if self._deadline is None else max(0.0, self._deadline - time.time())

    def overrun(self) -> float:
        """Return the seconds past the time limit: negative until then, and minus infinity with no limit."""
        return -math.inf if self._deadline is None else time.time() - self._deadline

    def expired(self) -> bool:
        return self.remaining() == 0

    def check(self) -> None:
        """Raise `OutOfBudgetError` if the budget is spent."""
        if self.expired():
            raise self.exhausted()

    def exhausted(self) -> OutOfBudgetError:
        """Return the error that says why this budget ended."""
        return OutOfBudgetError("the time limit was reached" if self.overrun() >= 0 else str(self._stop))

    def stop(self, reason: str = "interrupted") -> None:
        """End the work early, as Ctrl-C does. Safe to call from a signal handler or another thread."""
        self._stop.reason = self._stop.reason or reason

    def portion(self, share: float = 1.0) -> Budget:
        """Return a budget for one phase, with a share of the time that is left. It can be stopped alone."""
        deadline = None if self._deadline is None else time.time() + share * self.remaining()
        return replace(self, _deadline=deadline, _stop=_Stop(self._stop))

    def leaving(self, seconds: float) -> Budget:
        """Return a budget that ends this much sooner, to leave time for checking and writing a result."""
        return self.portion(max(0.0, 1 - seconds / left) if (left := self.remaining()) else 0.0)

    def for_task(self) -> Budget:
        """Return the budget that one task sees. It can be pickled, and it runs nested tasks in line."""
        return replace(self, jobs=1, progress=None, executor=None)

    def random(self, *purpose: object) -> random.Random:
        """Return a generator that depends on the seed and on ``purpose``, and on nothing else."""
        return random.Random(repr((self.seed, *purpose)))

    def report(self, description: str, done: float | None = None) -> None:
        if self.progress is not None:
            self.progress(description, done)


@cache
def _default_workers() -> int:
    # Unlike the standard library, loky reads the CPU quota of a container.
    from loky import cpu_count

    return max(1, min(int(cpu_count()), usable_bytes() // _BYTES_PER_WORKER))


def check_effort(effort: float) -> None:
    """Raise `InputError` unless this can scale the fixed work of a search."""
    if not 0 < effort <= _MOST_EFFORT:
        raise InputError(f"the effort must be above 0 and at most {_MOST_EFFORT:.0f}, not {effort}")


def start(budget: Budget | None) -> Budget:
    """Return the running budget of an API call."""
    return (budget or Budget()).started()
