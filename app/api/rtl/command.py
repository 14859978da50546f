"""Verilog for the UpWB accelerator and its units, with a manifest of what is proved of it."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypedDict, Unpack

from gatewright.api.certify.command import certify
from gatewright.api.certify.manifest import DEFAULT_NAME, MAX_MANIFEST_BYTES
from gatewright.api.certify.results import Certificate
from gatewright.api.manifest_writer import manifest_text
from gatewright.api.results import Result
from gatewright.api.rtl.counts import GateCounts, count_gates
from gatewright.api.rtl.simulation import (
    Simulation,
    simulate_core,
    simulate_kdf,
    standard_batches,
    timed_batches,
)
from gatewright.formats.hdl.writer import KEYWORDS
from gatewright.formats.upwb_vectors import read_vectors
from gatewright.model.algebra.field import Field
from gatewright.model.upwb.ciphers import KEY_BYTES
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError, InternalError, UndecidedError, one_of
from gatewright.runtime.extras import require_extra
from gatewright.runtime.files import (
    FilePath,
    check_folder_writable,
    check_writable,
    read_text,
    write_together,
)
from gatewright.runtime.icarus import require_icarus
from gatewright.runtime.keywords import Limits, public
from gatewright.verify.verdict import Verdict

if TYPE_CHECKING:
    from gatewright.api.rtl.units import UnitPlan

_ARRAY_OPTIONS = ("word_bits", "rows", "bits_per_clock", "modes")
UNIT_OPTIONS: Mapping[str, tuple[str, ...]] = {
    "cmm": ("constant", "poly", "max_depth"),
    "mixcolumns": ("width", "inverse", "max_depth"),
    "montgomery": _ARRAY_OPTIONS,
    "mvm": _ARRAY_OPTIONS,
    "kdf": ("key_bytes",),
    "round": (),
    "upwb": (),
}
_SIMULATED_UNITS = ("kdf", "upwb")
# The share of a time limit for a unit's only search, and for each of many.
_ONLY_SEARCH_SHARE, _SEARCH_SHARE = 0.5, 0.02
# In the whole core, the full effort on the linear layers would save one gate in a thousand.
_CORE_EFFORT = 0.1


class UnitOptions(TypedDict, total=False):
    """The keywords of `rtl` that shape a unit. `UNIT_OPTIONS` says which unit takes which."""

    constant: int | str
    poly: int | str | Field
    max_depth: int
    width: int
    inverse: bool
    word_bits: int
    rows: int
    bits_per_clock: int
    modes: Sequence[str | int]
    key_bytes: int


class _RtlFlags(UnitOptions, Limits, total=False):
    pass


@dataclass(frozen=True)
class RtlResult(Result):
    """Verilog whose manifest was proved from the text itself."""

    name: str
    verilog: str
    counts: GateCounts
    #: What was proved, a line per claim.
    proved: tuple[str, ...]
    #: What no claim covers, and only a simulation tests.
    unproved: str | None
    simulation: Simulation | None
    #: The files that were written. There are none if the simulation failed.
    files: tuple[Path, ...]


@public
def rtl(
    unit: str,
    output: FilePath | None = None,
    *,
    name: str | None = None,
    simulate: bool = False,
    vectors: FilePath | None = None,
    budget: Budget | None = None,
    **options: Unpack[_RtlFlags],
) -> RtlResult:
    """Generate a unit, prove its manifest and count its gates.

    Parameters
    ----------
    unit
        ``cmm``, ``mixcolumns``, ``montgomery``, ``mvm``, ``kdf``, ``round`` or ``upwb``.
    output
        A folder for ``NAME.v`` and ``gatewright.toml``. It is made if need be.
    name
        The top module. The default is the unit.
    simulate
        For ``kdf`` and ``upwb``: also test the whole unit under Icarus Verilog.
    vectors
        For ``upwb``: a JSON file of known answers to simulate as well.

    Returns
    -------
    RtlResult
        The Verilog, its gate counts, and what was proved and simulated.

    Raises
    ------
    InputError
        If the options do not fit the unit or each other.
    UndecidedError
        If the time limit ends the work. Nothing is written then.

    Examples
    --------
    >>> rtl("cmm", constant=0x68).counts.xor_count
    14
    """
    budget, unit = start(budget), one_of("the unit", unit, UNIT_OPTIONS)
    name, simulate = unit if name is None else name, simulate or vectors is not None
    _check_request(unit, name, options, simulate, vectors)
    known_answers = [] if vectors is None else read_vectors(vectors)
    if output is not None:
        _check_folder(Path(output), name)
    verilog, plan = _generated(unit, name, options, budget)
    files = {f"{name}.v": verilog, **plan.files, DEFAULT_NAME: _manifest(name, plan)}
    proved, counts = _proved_and_counted(files, verilog, budget)
    simulation = None
    if simulate and unit == "kdf":
        simulation = simulate_kdf(verilog, name, options.get("key_bytes", KEY_BYTES), budget)
    elif simulate:
        simulation = simulate_core(verilog, name, list(standard_batches(known_answers, budget)), budget)
    sound = simulation is None or bool(simulation)
    written = _write(Path(output), files) if output is not None and sound else ()
    return RtlResult(name, verilog, counts, proved, plan.unproved, simulation, written)


def core_cycles(budget: Budget | None = None) -> Simulation:
    """Simulate one full batch of each cipher and direction on a new core. Nothing is proved or written."""
    budget, unit = start(budget), "upwb"
    _check_request(unit, unit, {}, simulate=True, vectors=None)
    return simulate_core(_generated(unit, unit, {}, budget)[0], unit, timed_batches(budget), budget)


def _check_request(
    unit: str, name: str, options: UnitOptions, simulate: bool, vectors: FilePath | None
) -> None:
    for option in options:
        if option not in UNIT_OPTIONS[unit]:
            takers = " and ".join(other for other, known in UNIT_OPTIONS.items() if option in known)
            raise InputError(
                f"{option.replace('_', '-')} is an option of {takers or 'no unit'}, not of {unit}"
            )
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name) or name in KEYWORDS:
        raise InputError(
            f"a name is a Verilog identifier of up to 64 characters and no keyword, unlike {name!r}"
        )
    if vectors is not None and unit != "upwb":
        raise InputError(f"vectors are for the whole core, upwb, and not for {unit}")
    if simulate and unit not in _SIMULATED_UNITS:
        raise InputError(f"{unit} is proved as a whole; only {' and '.join(_SIMULATED_UNITS)} are simulated")
    require_extra("rtl", "generating hardware")
    if simulate:
        require_icarus()


def _check_folder(folder: Path, name: str) -> None:
    check_folder_writable(folder)
    for file in (f"{name}.v", DEFAULT_NAME) if folder.is_dir() else ():
        check_writable(folder / file)
    manifest = folder / DEFAULT_NAME
    if manifest.is_file() and not read_text(manifest, MAX_MANIFEST_BYTES).startswith(f"# {_heading(name)}"):
        raise InputError(
            "is another design's manifest, whose claims would be lost; choose another folder", manifest
        )


def _generated(unit: str, name: str, options: UnitOptions, budget: Budget) -> tuple[str, "UnitPlan"]:
    from gatewright.api.rtl.units import PLANNERS, new_library

    share = _ONLY_SEARCH_SHARE if unit == "cmm" or "width" in options else _SEARCH_SHARE
    plan = PLANNERS[unit](
        library := new_library(name, budget, share, _CORE_EFFORT if unit == "upwb" else 1), **options
    )
    return f"// The unit {unit} of UpWB, generated by Gatewright.\n\n{library.verilog(budget)}", plan


def _heading(name: str) -> str:
    return f"Generated with {name}.v, and replaced with it."


def _manifest(name: str, plan: "UnitPlan") -> str:
    comments = [_heading(name), *([f"These claims do not prove {plan.unproved}."] if plan.unproved else [])]
    claims = ({"name": claim.get("top", name), "file": f"{name}.v", **claim} for claim in plan.claims)
    return manifest_text(claims, comments)


def _proved_and_counted(
    files: Mapping[str, str], verilog: str, budget: Budget
) -> tuple[tuple[str, ...], GateCounts]:
    """Yosys counts the gates in a process of its own, so with a second job that runs beside the proofs."""
    counting = replace(budget.portion(), progress=None)
    with ThreadPoolExecutor(1) as thread:
        try:
            counts = thread.submit(count_gates, verilog, counting)
            if budget.jobs == 1:
                wait([counts])
            return tuple(claim.summary for claim in _certified(files, budget).claims), counts.result()
        finally:
            counting.stop()


def _certified(files: Mapping[str, str], budget: Budget) -> Certificate:
    with TemporaryDirectory() as folder:
        _write(Path(folder), files)
        certificate = certify(folder, budget=budget)
    for claim in certificate.claims:
        if claim.verdict is Verdict.REFUTED:
            raise InternalError(f"the generated {claim.name} is wrong: {claim.summary}")
        if not claim.verdict:
            raise UndecidedError(f"{claim.name} is not proved, so nothing was written: {claim.summary}")
    return certificate


def _write(folder: Path, files: Mapping[str, str]) -> tuple[Path, ...]:
    """Write the files in order. The manifest is the last, so it never names a file that is missing."""
    write_together(contents := {folder / file: text for file, text in files.items()})
    return tuple(contents)
