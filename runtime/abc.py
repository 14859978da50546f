"""Berkeley's ABC, as pyosys ships it, in a child process. No other module drives it.

Every question is whether an output of a binary AIGER file can be 1.
"""

import math
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InternalError, ToolError
from gatewright.runtime.tools import run_tool
from gatewright.runtime.yosys import yosys_package

# With no time limit, pdr stops at these. It counts no other work, so only the seconds bound it for certain.
_PDR_LIMITS = "-F 2000 -C 100000 -T 120"
_BMC_LIMITS = "-F 32 -C 2000 -T 30"
_SWEEP_CONFLICTS = 1000
_LAST_CONFLICTS = 1_000_000
_CONSTANT_ZERO = re.compile(rb"aig \d+ \d+ 0 1 0\n0\n")


class AbcAnswer(NamedTuple):
    """Whether the output can be 1, or None if that stays open. ``inputs`` has the inputs of each cycle."""

    can_be_one: bool | None
    inputs: tuple[str, ...] = ()


def abc_program() -> Path | None:
    """Return the program, or None where Yosys is the WebAssembly build, which has ABC only inside itself."""
    try:
        program = yosys_package() / "yosys-abc"
    except ToolError:
        return None
    return program if program.is_file() else None


def check_sequential(aiger: bytes, budget: Budget) -> AbcAnswer:
    """Merge equal signals by induction (scorr), then try a few cycles (bmc3), and then all (pdr).

    Raises
    ------
    ToolError
        If ABC is missing or fails.
    """
    limits = _PDR_LIMITS if budget.remaining() == math.inf else "-F 1000000000"
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "given.aig").write_bytes(aiger)
        _run("read_aiger given.aig; scleanup; scorr; write_aiger merged.aig", folder, budget)
        merged = (folder / "merged.aig").read_bytes()
        # pdr calls an output that is already constant undecided.
        if _CONSTANT_ZERO.match(merged):
            return AbcAnswer(False)
        has_registers = merged.split(maxsplit=4)[3] != b"0"
        answer = _answer("merged.aig", f"bmc3 {_BMC_LIMITS}", folder, budget) if has_registers else None
        # A bounded search may only refute.
        return (
            answer if answer and answer.can_be_one else _answer("merged.aig", f"pdr {limits}", folder, budget)
        )


def zero_outputs(aiger: bytes, budget: Budget) -> list[bool]:
    """Return, for each output of a circuit with no registers, whether SAT sweeping shows it to be 0.

    Raises
    ------
    ToolError
        If ABC is missing or fails.
    """
    with TemporaryDirectory() as name:
        (Path(name) / "given.aig").write_bytes(aiger)
        return _swept("&r given.aig", Path(name), budget)


def compare(first: bytes, second: bytes, budget: Budget) -> AbcAnswer:
    """Tell whether two circuits with no registers can differ: merge equal gates, and solve what is left.

    Raises
    ------
    ToolError
        If ABC is missing or fails.
    """
    # ABC would go on with the first circuit alone, whose outputs would then pass for differences.
    if first.split(maxsplit=5)[2:5] != second.split(maxsplit=5)[2:5]:
        raise InternalError("ABC was asked to compare circuits with different ports")
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "first.aig").write_bytes(first)
        (folder / "second.aig").write_bytes(second)
        if all(_swept("&r first.aig; &miter second.aig", folder, budget)):
            return AbcAnswer(False)
        limit = f" -M {_LAST_CONFLICTS}" if budget.remaining() == math.inf else ""
        verdict, lines = _status(f"read_aiger merged.aig; orpos; iprove{limit}", "write_cex", folder, budget)
        return AbcAnswer(verdict, tuple(line.partition("#")[0] for line in lines))


def _swept(reading: str, folder: Path, budget: Budget) -> list[bool]:
    """The outputs are read from the merged file, so that no message of ABC has to be interpreted."""
    output = _run(f"{reading}; &fraig -x -C {_SWEEP_CONFLICTS}; &w merged.aig", folder, budget)
    if not (folder / "merged.aig").is_file():
        raise ToolError(f"ABC gave no answer: {output[-300:].strip()}")
    header, *lines = (folder / "merged.aig").read_bytes().split(b"\n")
    return [line == b"0" for line in lines[: int(header.split()[4])]]


def _answer(file: str, command: str, folder: Path, budget: Budget) -> AbcAnswer:
    verdict, lines = _status(f"read_aiger {file}; {command}", "write_cex -a", folder, budget)
    # The first line has the registers, and the last is a comment.
    return AbcAnswer(verdict, tuple(lines[1:-1]))


def _status(script: str, write_trace: str, folder: Path, budget: Budget) -> tuple[bool | None, list[str]]:
    """Return whether the script finds that the output can be 1, and if so the lines of its trace."""
    status, trace = folder / "status", folder / "trace"
    status.unlink(missing_ok=True)
    output = _run(f"{script}; write_status status; {write_trace} trace", folder, budget)
    if not status.is_file():
        raise ToolError(f"ABC gave no answer: {output[-300:].strip()}")
    verdict = {"snl_SAT": True, "snl_UNSAT": False}.get(status.read_text().split()[0])
    return verdict, trace.read_text().splitlines() if verdict else []


def _run(script: str, folder: Path, budget: Budget) -> str:
    if (program := abc_program()) is None:
        raise ToolError("this needs ABC, which comes with pyosys: pip install pyosys")
    # Without -s, ABC would run an abc.rc that it finds, in which commands can be redefined.
    return run_tool([str(program), "-s", "-q", script], folder, budget).checked("ABC")
