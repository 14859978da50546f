"""Every command, through the command line and the API, with ABC and Yosys beside it where they do the job.

With --first-runs, the small and the usual case also run with no compiled kernels, as a new user's do.
"""

import math
import os
import random
import sys
from argparse import ArgumentParser
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from gatewright.benchmarks.command_cases import COMMAND_SERIES, SIZES, CommandCase, Inputs
from gatewright.benchmarks.feature_cases import FEATURE_SERIES
from gatewright.benchmarks.peers import Peers
from gatewright.benchmarks.timing import GATEWRIGHT, ProcessTiming, publish, time_process
from gatewright.runtime.errors import InputError

SERIES = {**COMMAND_SERIES, **FEATURE_SERIES}
_Row = dict[str, object]
# The first call loads the libraries and kernels, as any earlier call in a user's script would have.
_API_SCRIPT = """
import time, gatewright as gw
{warm_up}
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""
# A quick run is repeated, and the best counts.
_QUICK_SECONDS, _REPEATS = 1.0, 3
_PEER_FACTOR, _LEAST_PEER_SECONDS = 3, 5


def measure(
    only: Collection[str] = (), seed: int = 0, peers: Peers | None = None, first_runs: bool = False
) -> pd.DataFrame:
    """Return one row for each series, size and way to run it."""
    rows: list[_Row] = [{"series": "--help", "size": "small", **_row("cli", _best([*GATEWRIGHT, "--help"]))}]
    for name in only or SERIES:
        if name not in SERIES:
            raise InputError(f"the series are {', '.join(SERIES)}, not '{name}'")
        with TemporaryDirectory() as folder:
            inputs = Inputs(Path(folder), random.Random(f"{seed} {name}"), peers or Peers())
            smallest = None
            for size, case in zip(SIZES, SERIES[name](inputs)):
                smallest = smallest or case
                for row in _ways(case, smallest, first_runs and size != "tenfold", inputs.folder):
                    rows.append({"series": name, "size": size, "input": case.subject, **row})
                    print(*rows[-1].values(), file=sys.stderr)
    columns = ["series", "size", "input", "way", "wall_s", "cpu_s", "peak_mb", "status", "result"]
    return pd.DataFrame(rows, columns=columns, dtype=object)


def _ways(case: CommandCase, smallest: CommandCase, also_first_run: bool, folder: Path) -> Iterator[_Row]:
    command = [*GATEWRIGHT, *case.arguments]
    ours = _best(command, folder)
    yield _row("cli", ours)
    if also_first_run:
        with TemporaryDirectory() as cache:
            first = time_process(command, folder, environment=os.environ | {"NUMBA_CACHE_DIR": cache})
            if any(Path(cache).rglob("*.nbi")):
                yield _row("first run", first) | {"result": first.messages.partition("\n")[0]}
    script = _API_SCRIPT.format(warm_up=smallest.call, call=case.call)
    api = time_process([sys.executable, "-P", "-c", script], folder)
    seconds = None if api.status else round(float(api.output), 3)
    yield {"way": "api", "wall_s": seconds, "peak_mb": api.peak_mb, "status": api.status}
    limit = max(_LEAST_PEER_SECONDS, math.ceil(_PEER_FACTOR * ours.cpu_s))
    for name, peer in case.peers.items():
        yield _row(name, _best(peer, folder, limit))


def _best(command: Sequence[str], folder: Path | None = None, cpu_limit: int = 3600) -> ProcessTiming:
    timing = time_process(command, folder, cpu_limit)
    if "compiling kernels" in timing.messages:
        timing = time_process(command, folder, cpu_limit)
    repeats = [time_process(command, folder) for _ in range(_REPEATS - 1) if timing.wall_s < _QUICK_SECONDS]
    return min([timing, *repeats], key=lambda each: each.wall_s)


def _row(way: str, timing: ProcessTiming) -> _Row:
    # Gatewright starts with its result, and the peers end with theirs.
    lines = (timing.output or timing.messages).strip().splitlines()[:: 1 if way == "cli" else -1]
    result = "stopped" if timing.status < 0 else " ".join("".join(lines[:1]).split())[:100]
    return {"way": way, **timing.figures, "status": timing.status, "result": result}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="SERIES", help=f"any of {', '.join(SERIES)}")
    parser.add_argument("--seed", type=int, default=0, help="draws other inputs")
    parser.add_argument("--first-runs", action="store_true", help="also time each with no compiled kernels")
    Peers.add_options(parser)
    arguments = parser.parse_args()
    frame = measure(arguments.only, arguments.seed, Peers.of(arguments), arguments.first_runs)
    if arguments.only:
        print(frame.to_string(index=False))
    else:
        publish(frame, "commands")


if __name__ == "__main__":
    main()
