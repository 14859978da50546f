"""A program that loads Yosys once, and gives each run a fresh fork of it.

Yosys numbers its cells from a global counter and exits on an error, so runs cannot share a process. Each line
of input is a JSON list of commands, a folder and a log file. The answer is a line with the exit status.
"""

import ctypes
import json
import os
import resource
import select
import signal
import sys


def await_run() -> list[str]:
    """Serve until the input ends. It returns only in a fork, with the commands to run there."""
    for line in sys.stdin:
        commands, folder, log = json.loads(line)
        closes_with_fork, held_by_fork = os.pipe()
        if not (fork := os.fork()):
            output = os.open(log, os.O_WRONLY)
            for source, descriptor in (os.open(os.devnull, os.O_RDONLY), 0), (output, 1), (output, 2):
                os.dup2(source, descriptor)
            os.chdir(folder)
            return list(commands)
        os.close(held_by_fork)
        # Input during a run can only be its end: the client has cancelled the run, or has died.
        if cancelled := 0 in select.select([0, closes_with_fork], [], [])[0]:
            os.kill(fork, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
        os.close(closes_with_fork)
        if not cancelled:
            print(status, flush=True)
    os._exit(0)


def limit_memory() -> None:
    """A few lines of Verilog can ask for any amount. Yosys fails before the machine starts to swap."""
    half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and not 0 <= soft <= half:
        resource.setrlimit(resource.RLIMIT_AS, (half, hard))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    limit_memory()
    # Python ignores the limit on file size, and Yosys would not notice that a write had failed.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    from pyosys import libyosys

    script = await_run()
    design = libyosys.Design()
    for command in script:
        libyosys.run_pass(command, design)
    # Taking the design and the interpreter apart would take as long as a small run.
    os._exit(ctypes.CDLL(None).fflush(None))
