"""Claims that C files are still those that were printed from the claim's proved program."""

import re
from hashlib import sha256
from typing import Any

from gatewright.api.certify.claims import Claim, Finding, Obligation, settled
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import MEGABYTE, read_text
from gatewright.verify.verdict import Verdict

KEYS = {"printed": dict}

_MAX_FILE_BYTES = 256 * MEGABYTE
_NAME_WITHOUT_DIGEST = re.compile(r"(\w+\.c): the proof covers the program that the C was printed from.*")


def digest(text: str) -> str:
    """Return the SHA-256 of a text as `read_text` gives it, so that Git may convert its line ends."""
    return sha256(text.encode()).hexdigest()


def upgraded(values: dict[str, Any]) -> dict[str, Any]:
    """Upgrade a claim of 0.2.0, which gave its C file only in its name. The file gets no digest."""
    old = _NAME_WITHOUT_DIGEST.fullmatch(str(values.get("name")))
    return {"printed": {old[1]: ""}, **values, "name": old[1]} if old else values


def read(claim: Claim, budget: Budget) -> Obligation:
    digests, program = claim.values["printed"], claim.require("file")
    if not digests or not all(isinstance(each, str) for each in digests.values()):
        raise InputError("'printed' must give the SHA-256 of each file, by its name in quotes")
    for name, recorded in digests.items():
        found = digest(read_text(claim.folder / name, _MAX_FILE_BYTES))
        if not recorded:
            reason = f"the manifest has no digest that ties {name} to {program}; run mask again"
            return settled(Finding(Verdict.UNKNOWN, reason))
        if found != recorded.lower():
            return settled(Finding(Verdict.REFUTED, f"{name} has changed since mask wrote it"))
    if program not in digests:
        return settled(Finding(Verdict.UNKNOWN, f"no digest ties {program} to the C; run mask again"))
    files = " and ".join(name for name in digests if name != program)
    summary = f"that is proved of {program}, the program that the C was printed from; {files} are unchanged"
    return settled(Finding(Verdict.PROVED, f"{summary}, and no proof covers their compiled code"))
