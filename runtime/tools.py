"""Outside programs as child processes, which never outlive the budget or the call."""

import math
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import ToolError
from gatewright.runtime.files import FilePath

POLL_SECONDS = 0.02


class Finished(NamedTuple):
    status: int
    #: Standard output and standard error, mixed in the order in which they were written.
    output: str

    def checked(self, name: str) -> str:
        """Return the output. Raise `ToolError`, with the program's ``name``, if the run failed."""
        if self.status:
            ending = (
                f"was killed by signal {-self.status}"
                if self.status < 0
                else f"ended with status {self.status}"
            )
            raise ToolError(f"{name} {ending}: {self.output[-300:].strip()}".removesuffix(": "))
        return self.output


def run_tool(
    command: Sequence[str], folder: FilePath | None, budget: Budget, most_seconds: float = math.inf
) -> Finished:
    """Run a program to its end. ``most_seconds`` guards against a hang where the budget has no limit.

    Returns
    -------
    Finished
        Its exit status, which may be a failure, and its output.

    Raises
    ------
    OutOfBudgetError
        If the budget ends first.
    ToolError
        If it runs for more than ``most_seconds``.
    """
    budget.check()
    give_up = time.monotonic() + most_seconds
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as child:
        # With a timeout, communicate would copy all the output so far at every poll.
        outputs: list[bytes] = []
        reader = Thread(target=lambda: outputs.append(child.communicate()[0]), daemon=True)
        try:
            reader.start()
            while time.monotonic() < give_up:
                reader.join(POLL_SECONDS)
                if not reader.is_alive():
                    break
                budget.check()
            else:
                raise ToolError(f"{Path(command[0]).name} did not finish in {most_seconds:g} s")
        finally:
            end(child)
    # Ctrl-C at a terminal reaches the child too, and what it printed until then is not its answer.
    budget.check()
    return Finished(child.returncode, outputs[0].decode(errors="replace"))


def end(child: subprocess.Popen[bytes]) -> None:
    """Kill a child that is still running, and any processes that it has started."""
    if child.poll() is None:
        import psutil

        with suppress(psutil.NoSuchProcess):
            descendants = psutil.Process(child.pid).children(recursive=True)
            child.kill()
            for process in descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        child.wait()
