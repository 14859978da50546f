"""One module per kind of manifest claim. Only those that a claim needs are loaded.

A module has a line of `TRIGGERS`, and defines:

``KEYS``
    Every key that it reads besides ``name``, with the type or types of the value.
``read(claim, budget) -> Obligation``
    Reads the files as they are now, and raises `InputError` if it cannot.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from gatewright.api.readings import how_read
from gatewright.encodings.metrics import METRICS
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.verify.verdict import Verdict

#: For each module, the keys that state something for it to prove. A claim goes to each that it triggers.
TRIGGERS = {
    "equals": ("equals", "max_and", "max_xor", "max_depth", "max_and_depth"),
    "machine": ("routine",),
    "masking": ("property",),
    "min_and": tuple(f"min_{metric}" for metric in METRICS),
    "min_xor": ("min_xor",),
    "printed": ("printed",),
    "size": ("max_gates", "max_area"),
    "unit": ("unit",),
}
#: How a claim's S-box table is read: the fields of ``TableOptions``.
TABLE_KEYS = {"outputs": int, "base": int, "digits": int, "layout": str, "array": str}
#: How a claim's circuit files are read: the keys of ``SourceOptions``.
SOURCE_KEYS: dict[str, type | tuple[type, ...]] = {
    "format": str,
    "function": str,
    **dict.fromkeys(("liberty", "sources", "include", "file_list"), (str, list)),
    **dict.fromkeys(("define", "param"), (str, list, dict)),
}


@dataclass(frozen=True)
class Claim:
    """One ``[[claim]]`` table, whose keys are known and whose values have the right types."""

    name: str
    values: Mapping[str, Any]
    #: Paths in the claim are relative to this.
    folder: Path

    def require(self, key: str) -> Any:
        if key not in self.values:
            raise InputError(f"the key '{key}' is missing")
        return self.values[key]

    def path(self, key: str) -> Path:
        return self.folder / str(self.require(key))

    def paths(self, key: str) -> list[Path]:
        """Return the files of a key, which may name one, list several, or be left out."""
        names = self.values.get(key, [])
        names = [names] if isinstance(names, str) else names
        if not all(isinstance(name, str) for name in names):
            raise InputError(f"'{key}' must list file names")
        return [self.folder / name for name in names]

    def reading(self) -> dict[str, Any]:
        """Return the keywords with which every reader of a circuit finds its cells and modules."""
        paths = {key: self.paths(key) for key in ("liberty", "sources", "include", "file_list")}
        return paths | self.given("format", "function", "define", "param")

    def given(self, *keys: str) -> dict[str, Any]:
        return {key: self.values[key] for key in keys if key in self.values}


@dataclass(frozen=True)
class Finding:
    """The verdict on one statement of a claim, with its evidence or its witness in one line."""

    verdict: Verdict
    summary: str
    #: Further keys for the JSON report, such as ``counterexample``.
    details: Mapping[str, object] = field(default_factory=dict)
    #: What a proof takes for granted about this claim in particular. Each reads on from "assumes".
    assumptions: tuple[str, ...] = ()


#: What is left to prove once a claim's files are read. It pickles and opens no file, to run anywhere.
Obligation = Callable[[Budget], list[Finding]]


def settled(*findings: Finding) -> Obligation:
    """Return an obligation with nothing left to prove, for findings that the reading has decided."""
    return partial(_known, findings)


def with_readings(findings: Sequence[Finding], readings: Mapping[str, str]) -> list[Finding]:
    """Add what the readers inferred about the labelled operands, since the verdict rests on it."""
    read_as = how_read(readings)
    return [*findings, *[Finding(Verdict.of_all(each.verdict for each in findings), read_as)] * bool(read_as)]


def _known(findings: tuple[Finding, ...], _budget: Budget) -> list[Finding]:
    return list(findings)
