"""Certificates: the tree of cases of an exhaustive search, as lines of JSON.

::

    gatewright certificate 1
    {"table": [...], "metric": "and", "max_and_depth": null}
    {"rule": "cases", "least": 7, "flat": [0, 1, 2, 4, 8, 16], "symmetries": [], "cases": [...]}
    {"rule": "restrict", "least": 8, "flat": [0, 1, 2, 4, 8, 16, 32], "symmetries": [], "cases": []}
    end (the SHA-256 of the lines between, without white space)

Each step follows from the earlier ones by its rule. ``docs/methods/bounds.md`` has the rules.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gatewright.formats.proofs import BrokenProofError
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath, write_atomically

VERSION = 1


class ProofStep(NamedTuple):
    """The statement that the S-box costs at least ``least`` on a flat, which is an affine subspace."""

    rule: str
    least: int
    #: A point of the flat, and then a basis of its directions.
    flat: Sequence[int]
    #: Affine maps, each as the image of 0 and then the columns of its matrix.
    symmetries: Sequence[Sequence[int]] = ()
    #: The truth table of the first gate of each case.
    cases: Sequence[int] = ()


class BoundCertificate(NamedTuple):
    #: JSON values that name the S-box and the metric. A checker compares them with its claim.
    problem: Mapping[str, object]
    steps: Sequence[ProofStep]


def whole_space(inputs: int) -> tuple[int, ...]:
    """The flat of all inputs."""
    return (0, *(1 << i for i in range(inputs)))


def write_certificate(certificate: BoundCertificate, path: FilePath) -> None:
    lines = [json.dumps(certificate.problem), *(json.dumps(step._asdict()) for step in certificate.steps)]
    write_atomically(
        path, "\n".join([f"gatewright certificate {VERSION}", *lines, f"end {_digest(lines)}\n"])
    )


def parse_certificate(text: str, path: FilePath) -> BoundCertificate:
    """Read a text whose first line is that of a certificate.

    Raises
    ------
    InputError
        If a later release wrote it.
    BrokenProofError
        If it is not a whole certificate.
    """
    _, *lines = (line for line in text.splitlines() if line.strip())
    if (version := int(text.split(maxsplit=3)[2])) > VERSION:
        raise InputError(f"is a certificate of version {version}; this release reads up to {VERSION}", path)
    if len(lines) < 2 or lines.pop().split() != ["end", _digest(lines)]:
        raise BrokenProofError("is cut off, or was altered after it was written", path)
    try:
        problem, *records = map(json.loads, lines)
        certificate = BoundCertificate(dict(problem), [ProofStep(**record) for record in records])
    except (ValueError, TypeError, RecursionError):
        raise BrokenProofError("has a line that is no step of a certificate", path) from None
    for step in certificate.steps:
        if not _are_naturals([[[step.least], step.flat, step.cases], step.symmetries], 3):
            raise BrokenProofError("has a step with a value that is no natural number", path)
    return certificate


def _are_naturals(value: Any, depth: int) -> bool:
    if not depth:
        return type(value) is int and value >= 0
    return isinstance(value, list | tuple) and all(_are_naturals(each, depth - 1) for each in value)


def _digest(lines: Sequence[str]) -> str:
    return hashlib.sha256("".join("".join(lines).split()).encode()).hexdigest()
