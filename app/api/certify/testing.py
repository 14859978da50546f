"""Each claim of a manifest as a test in the user's own pytest suite."""

from collections.abc import Callable
from pathlib import Path

from gatewright.api.certify.claims import Claim
from gatewright.api.certify.command import prove_claim
from gatewright.api.certify.manifest import read_manifest
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.files import FilePath
from gatewright.runtime.keywords import public


@public
def claim_tests(manifest: FilePath, budget: Budget | None = None) -> Callable[..., None]:
    """Return a test function with one case per claim, which passes only if the claim is proved.

    Give it a name that pytest collects: ``test_claims = claim_tests(Path(__file__).parent)``. A time limit
    in the budget applies to each claim.

    Returns
    -------
    Callable
        The parametrised test function.

    Raises
    ------
    InputError
        If the manifest cannot be read.
    """
    import pytest

    # A fixture may change the working folder before the test runs.
    path, claims = read_manifest(Path(manifest).absolute())

    @pytest.mark.parametrize(("line", "claim"), claims, ids=[claim.name for _, claim in claims])
    def test_claim(line: int | None, claim: Claim) -> None:
        own = start(budget and budget.overridden(time_limit=budget.time_limit))
        if not (result := prove_claim(path, line, claim, own)):
            pytest.fail(f"{result.verdict}: {result.summary}", pytrace=False)

    return test_claim
