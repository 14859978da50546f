"""CPU time of the masking verifier on one core, from a .sage file to the verdict on security and function."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from gatewright.api.check.command import check
from gatewright.api.gadget import gadget
from gatewright.api.synth.command import synth
from gatewright.benchmarks.timing import publish
from gatewright.formats.gadgets.files import write_gadget
from gatewright.model.masking.builder import GadgetBuilder
from gatewright.model.masking.gadget import Gadget
from gatewright.runtime.budget import Budget


class Case(NamedTuple):
    name: str
    build: Callable[[int], Gadget]
    goal: str
    model: str
    shares: tuple[int, ...]
    method: str = "direct"
    computes: str | None = None


def _standard(name: str, shares: int) -> Gadget:
    return gadget(name, shares).gadget


def _registered_isw(shares: int) -> Gadget:
    """Build the ISW multiplication with a register after every gate."""
    plain, build = _standard("isw_mult", shares), GadgetBuilder(shares)
    wires = [*build.input("a"), *build.input("b"), *(build.random() for _ in plain.randoms)]
    for op, operands, _ in plain.circuit.gates:
        wires.append(build.register(build.gate(op, *[wires[operand] for operand in operands])))
    return build.finish({"c": [wires[wire] for wire in plain.circuit.outputs]}, computes=plain.computes)


def _masked_aes(name: str, shares: int) -> Gadget:
    return gadget(name, shares, circuit=synth("aes", effort=0.5).circuit).gadget


CASES = (
    Case("ISW multiplication", partial(_standard, "isw_mult"), "sni", "standard", (8, 10, 12)),
    Case("ISW refresh", partial(_standard, "isw_refresh"), "sni", "standard", (9, 16, 32)),
    Case("ISW with registers", _registered_isw, "sni", "glitch", (6, 8)),
    Case("DOM", partial(_standard, "dom"), "ni", "glitch", (10, 32)),
    Case("HPC2", partial(_standard, "hpc2"), "pini", "glitch", (8, 16)),
    Case("ISW multiplication", partial(_standard, "isw_mult"), "rp", "standard", (3, 4, 5)),
    Case("type II", partial(_standard, "type2"), "sni", "standard", (4, 8)),
    Case("CommonShares", partial(_standard, "common_shares"), "ni", "standard", (4, 16)),
    Case("CommonMult", partial(_standard, "common_mult"), "sni", "standard", (4, 7)),
    Case("ParaQuad, 2 boxes", partial(_standard, "para_quadratic"), "sni", "standard", (4, 6)),
    Case("SecExp254", partial(_standard, "sec_exp254"), "sni", "standard", (4, 6)),
    Case("SecExp254'", partial(_standard, "common_exp254"), "sni", "standard", (4, 6)),
    Case(
        "AES S-box, refresh and ISW",
        partial(_masked_aes, "isw_mult"),
        "pini",
        "standard",
        (4, 32),
        "auto",
        "aes",
    ),
    Case("AES S-box, HPC2", partial(_masked_aes, "hpc2"), "pini", "glitch", (32,), "auto", "aes"),
)


def measure() -> pd.DataFrame:
    rows = []
    with TemporaryDirectory() as folder:
        path = Path(folder, "gadget.sage")
        for name, build, goal, model, counts, method, computes in CASES:
            for shares in counts:
                write_gadget(built := build(shares), path)
                started = time.process_time()
                result = check(
                    path,
                    goal,
                    model=model,
                    per_output=goal == "sni",
                    max_size=shares if goal == "rp" else None,
                    method=method,
                    computes=computes,
                    budget=Budget(jobs=1),
                )
                seconds = round(time.process_time() - started, 2)
                rows.append(
                    (
                        name,
                        shares,
                        len(built.circuit.gates),
                        goal,
                        model,
                        result.method,
                        result.verdict,
                        seconds,
                    )
                )
    return pd.DataFrame(
        rows, columns=["gadget", "shares", "gates", "property", "model", "method", "verdict", "seconds"]
    )


if __name__ == "__main__":
    publish(measure(), "masking")
