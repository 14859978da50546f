"""Cycles, size and proof time of masked machine code, beside the figures of the papers."""

from collections.abc import Iterator
from functools import cache
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from gatewright.api.certify.command import certify
from gatewright.api.mask.bitsliced import circuit_for
from gatewright.api.mask.command import mask
from gatewright.benchmarks.synthesis import random_permutation
from gatewright.benchmarks.timing import cpu_seconds, publish
from gatewright.formats.tables.sboxes import load_sbox
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.budget import Budget

# Goudarzi and Rivain, Table 13: cycles for 16 S-boxes of each width, as a polynomial in the number of shares.
GOUDARZI_RIVAIN = {8: (656, 19786, 5764), 4: (59, 1068, 994)}
# Coron, Greuet, Prouff and Zeitoun, Table 3: cycles for one AES S-box of 16 on a Cortex-M0.
COMMON_SHARES_PAPER = {
    "rp10": {8: 20333, 16: 77264, 32: 303000},
    "common-shares": {8: 18156, 16: 65556, 32: 251000},
    "gps": {8: 13796, 16: 54133, 32: 215000},
    "gps-common-shares": {8: 13156, 16: 50560, 32: 200000},
}
_WIDTHS = {"random8": 8, "present": 4, "prince": 4}
_MODELS = ("standard", "pipeline")
_BUDGET = Budget(jobs=1)


class CodeCase(NamedTuple):
    sbox: str
    target: str
    scheme: str
    model: str
    shares: int
    lanes: int
    #: The paper's cycles for as many S-boxes.
    paper: int | None = None
    certified: bool = False


def cases() -> Iterator[CodeCase]:
    for model in _MODELS:
        for sbox, width in _WIDTHS.items():
            a, b, c = GOUDARZI_RIVAIN[width]
            for d in (2, 3, 4, 6, 8, 12, 20):
                yield CodeCase(sbox, "arm7", "bitsliced", model, d, 16, a * d * d + b * d + c)
        for d in (8, 16, 32):
            best = min(row[d] for row in COMMON_SHARES_PAPER.values())
            yield CodeCase("aes", "cortex-m0", "bitsliced", model, d, 32, 32 * best)
            for scheme, row in COMMON_SHARES_PAPER.items():
                yield CodeCase("aes", "cortex-m0", scheme, model, d, 16, 16 * row[d])
    for d in (4, 8, 32):
        yield CodeCase("random8", "cortex-m4", "bitsliced", "pipeline", d, 32, certified=True)
        yield CodeCase("aes", "cortex-m4", "common-shares", "pipeline", d, 1, certified=True)
    yield CodeCase("random8", "arm7", "bitsliced", "pipeline", 32, 32)


@cache
def _circuit(name: str, paired: bool) -> Circuit:
    sbox = random_permutation(8, 0) if name == "random8" else load_sbox(name)
    return circuit_for(sbox, 16 if paired else 32, _BUDGET)


def _row(case: CodeCase) -> dict[str, object]:
    bitsliced = case.scheme == "bitsliced"
    source = _circuit(case.sbox, _WIDTHS.get(case.sbox) == 4) if bitsliced else case.sbox
    settings = {key: getattr(case, key) for key in ("target", "scheme", "model", "shares")}
    lanes, boxes = (case.lanes, None) if bitsliced else (None, case.lanes)
    with TemporaryDirectory() as folder:
        result = mask(source, folder, lanes=lanes, boxes=boxes, budget=_BUDGET, **settings)
        row = {
            "sbox": case.sbox,
            **settings,
            "sboxes": case.lanes,
            "cycles": result.cycles,
            "paper_cycles": case.paper,
        }
        row["share_of_paper"] = round(result.cycles / case.paper, 3) if case.paper and result.cycles else None
        row |= {key: getattr(result, key) for key in ("code_bytes", "stack_bytes", "random_words")}
        if case.certified:
            started = cpu_seconds()
            row["verdict"] = certify(folder, budget=_BUDGET).verdict
            row["certify_seconds"] = round(cpu_seconds() - started, 1)
    return row


def measure() -> pd.DataFrame:
    return pd.DataFrame(map(_row, cases())).astype({"paper_cycles": "Int64"})


if __name__ == "__main__":
    publish(measure(), "masked_code")
