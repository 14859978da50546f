"""GHDL in child processes. No other module drives it."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, ToolError
from gatewright.runtime.tools import run_tool

#: These allow the Synopsys packages, what commercial tools accept, and UTF-8 in comments.
_FLAGS = ("-fsynopsys", "-fexplicit", "-frelaxed", "-C", "-fno-caret-diagnostics")
_ERROR = re.compile(
    r"^(?:([^:\n]+):(\d+):\d+|[^:\n]*ghdl[^:\n]*):(?!warning|note)(?:error:)? ?(.+)", re.MULTILINE
)
_REASON = re.compile(r"\((?:generic|port) [^()\n]+\)$", re.MULTILINE)
_STOP = re.compile(r":error: (.+)")
_PLACE = re.compile(r" at ([^:\s]+):(\d+)")


def run_ghdl(command: str, standard: str, arguments: Sequence[str], folder: Path, budget: Budget) -> str:
    """Run one of GHDL's commands on files in a folder.

    Returns
    -------
    str
        What it printed.

    Raises
    ------
    InputError
        With GHDL's first complaint about the files.
    ToolError
        If GHDL is not installed, or fails and gives no cause.
    """
    if not shutil.which("ghdl"):
        raise ToolError(
            "reading VHDL needs GHDL on the path; on Debian, apt install ghdl, or see https://ghdl.github.io/ghdl"
        )
    run = run_tool(["ghdl", command, f"--std={standard}", *_FLAGS, *arguments], folder, budget)
    # The export of the syntax tree ends with status 0 even after an error.
    failed = run.status or (command == "--file-to-xml" and "<?xml" not in run.output)
    if failed and command == "--elab-run" and (stop := _STOP.search(run.output)):
        place = _PLACE.search(stop[1])
        cause = f"GHDL's simulator stops on some input: {_PLACE.sub('', stop[1])}"
        raise InputError(cause, place[1] if place else None, int(place[2]) if place else None)
    if failed and (error := _ERROR.search(run.output)):
        reason = "".join(f" {each}" for each in _REASON.findall(run.output)[:1])
        raise InputError(f"GHDL: {error[3]}{reason}", error[1], int(error[2]) if error[2] else None)
    if "GHDL Bug occurred" in run.output:
        raise InputError("GHDL crashed on this design; it cannot synthesise all of VHDL")
    return run.checked("GHDL")
