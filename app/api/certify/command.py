"""The CI gate: prove every claim of a manifest from the files as they are now."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

from gatewright.api.certify.claims import Claim, Finding, Obligation, settled
from gatewright.api.certify.manifest import DEFAULT_NAME, kinds_of, read_manifest
from gatewright.api.certify.results import Certificate, ClaimResult
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.deadline import SECONDS_TO_EXPLAIN, hard_stop
from gatewright.runtime.errors import InputError, UndecidedError
from gatewright.runtime.files import FilePath, check_writable, write_atomically
from gatewright.runtime.keywords import Limits, public
from gatewright.verify.verdict import Verdict

# With fewer claims, the cores are better spent inside each proof.
_MANY_CLAIMS = 8
# Starting the workers takes about half as long as this.
_SLOW_SECONDS = 1.0
# Under a time limit, a claim first gets this share of the time left, so that it cannot starve the others.
_FIRST_SHARE = 0.1
# A first try is never shorter than this, unless that is more than half of the time left.
_FIRST_SECONDS = 2.0


@public
def certify(
    manifest: FilePath = DEFAULT_NAME,
    *,
    junit: FilePath | None = None,
    budget: Budget | None = None,
    **_: Unpack[Limits],
) -> Certificate:
    """Prove each claim of a manifest.

    Parameters
    ----------
    manifest
        A manifest, or the folder that holds ``gatewright.toml``.
    junit
        Where to write a JUnit XML report.

    Returns
    -------
    Certificate
        The verdict on each claim. A claim that the time limit cuts short is unknown.

    Raises
    ------
    InputError
        For an unknown key, a missing or malformed file, or a manifest with no claims.
    """
    certification = Certification(manifest, junit)
    certification.prove(start(budget))
    return certification.conclude()


class _Attempt(NamedTuple):
    position: int
    line: int | None
    claim: Claim
    is_last: bool


class Certification:
    """One run over a manifest, which can be concluded at any moment."""

    def __init__(self, manifest: FilePath, junit: FilePath | None) -> None:
        if junit is not None:
            check_writable(junit)
            if Path(junit).suffix.lower() == ".toml":
                raise InputError("looks like a manifest, but --junit takes the report to write", junit)
        self._junit = junit
        self._path, self._claims = read_manifest(manifest)
        self._results: dict[int, ClaimResult] = {}
        self._why_unfinished = "the time limit was reached"

    def prove(self, budget: Budget) -> None:
        total = len(self._claims)
        one_round = budget.remaining() == math.inf or total == 1
        attempts = [_Attempt(position, *entry, one_round) for position, entry in enumerate(self._claims)]
        try:
            while attempts:
                postponed = []
                for position, result, was_cut_short in _try_all(self._path, attempts, budget):
                    self._results[position] = result
                    if was_cut_short:
                        postponed.append(_Attempt(position, *self._claims[position], is_last=True))
                    budget.report(f"{len(self._results)} of {total} claims", len(self._results) / total)
                attempts = [] if budget.expired() else postponed
        except UndecidedError as error:
            self._why_unfinished = str(error)

    def conclude(self) -> Certificate:
        """Return the verdicts so far, and write them to the JUnit report if there is one."""
        unfinished = (Finding(Verdict.UNKNOWN, self._why_unfinished),)
        results = (
            self._results.get(position, ClaimResult(claim.name, unfinished))
            for position, (_, claim) in enumerate(self._claims)
        )
        certificate = Certificate(self._path, tuple(results))
        if self._junit is not None:
            from gatewright.api.certify.junit import junit_xml

            write_atomically(self._junit, junit_xml(certificate))
        return certificate


def prove_claim(manifest: Path, line: int | None, claim: Claim, budget: Budget) -> ClaimResult:
    return _read(manifest, line, claim, budget).prove(budget)


def _try_all(
    manifest: Path, attempts: Sequence[_Attempt], budget: Budget
) -> Iterator[tuple[int, ClaimResult, bool]]:
    """Yield each claim's position and result as they come, and whether it deserves another attempt."""
    count = len(attempts)
    if count < _MANY_CLAIMS or budget.workers == 1 or (budget.executor and count < budget.workers):
        return _in_turn(manifest, attempts, budget)
    return _side_by_side(manifest, attempts, budget)


def _in_turn(
    manifest: Path, attempts: Sequence[_Attempt], budget: Budget
) -> Iterator[tuple[int, ClaimResult, bool]]:
    """Once the claims have turned out slow, the rest go side by side if they can keep every core busy."""
    started = time.monotonic()
    for done, attempt in enumerate(attempts):
        is_slow = time.monotonic() - started > _SLOW_SECONDS
        if is_slow and budget.executor is None and len(attempts) - done > budget.workers > 1:
            yield from _side_by_side(manifest, attempts[done:], budget)
            return
        yield _try_locally(manifest, budget.jobs, attempt, budget)


def _side_by_side(
    manifest: Path, attempts: Sequence[_Attempt], budget: Budget
) -> Iterator[tuple[int, ClaimResult, bool]]:
    from gatewright.runtime.workers import run_tasks

    if budget.executor is not None:
        # A cluster's workers cannot see the files.
        read = ((each.position, _read(manifest, each.line, each.claim, budget)) for each in attempts)
        return run_tasks(_prove_remotely, read, budget, ordered=False)
    at_once = min(budget.workers, len(attempts))
    prove = partial(_try_locally, manifest, budget.workers // at_once)
    return run_tasks(prove, attempts, replace(budget, jobs=at_once), ordered=False)


def _try_locally(
    manifest: Path, jobs: int | None, attempt: _Attempt, budget: Budget
) -> tuple[int, ClaimResult, bool]:
    budget = replace(budget, jobs=jobs)
    if not attempt.is_last and (left := budget.remaining()):
        budget = budget.portion(max(_FIRST_SHARE, min(_FIRST_SECONDS / left, 0.5)))
    result = prove_claim(manifest, attempt.line, attempt.claim, budget)
    return attempt.position, result, result.verdict is Verdict.UNKNOWN and not attempt.is_last


def _prove_remotely(task: tuple[int, "_ReadClaim"], budget: Budget) -> tuple[int, ClaimResult, bool]:
    return task[0], task[1].prove(budget), False


@dataclass(frozen=True)
class _ReadClaim:
    name: str
    manifest: Path
    line: int | None
    obligations: tuple[Obligation, ...]
    reading_seconds: float

    def prove(self, budget: Budget) -> ClaimResult:
        started = time.perf_counter() - self.reading_seconds
        findings: list[Finding] = []
        for obligation in self.obligations:
            try:
                with _blamed_on(self.manifest, self.line), hard_stop(budget, SECONDS_TO_EXPLAIN):
                    findings += obligation(budget) or [Finding(Verdict.UNKNOWN, "nothing was checked")]
            except UndecidedError as error:
                findings.append(Finding(Verdict.UNKNOWN, str(error)))
        return ClaimResult(self.name, tuple(findings), time.perf_counter() - started)


def _read(manifest: Path, line: int | None, claim: Claim, budget: Budget) -> _ReadClaim:
    started, obligations = time.perf_counter(), []
    for kind in kinds_of(claim.values):
        try:
            budget.check()
            with _blamed_on(manifest, line), hard_stop(budget):
                obligations.append(kind.read(claim, budget))
        except UndecidedError as error:
            obligations.append(settled(Finding(Verdict.UNKNOWN, str(error))))
    return _ReadClaim(claim.name, manifest, line, tuple(obligations), time.perf_counter() - started)


@contextmanager
def _blamed_on(manifest: Path, line: int | None) -> Iterator[None]:
    """Put the claim's place before that of the file at fault."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error), manifest, line) from error
