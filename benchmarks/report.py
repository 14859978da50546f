"""The page that sums up a folder of reproduced tables."""

import logging
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gatewright.runtime.errors import ToolError
from gatewright.runtime.extras import require_extra
from gatewright.runtime.files import write_atomically

_OPENING = """\
# Results

`gatewright reproduce` writes this page. Each table has the printed value, the corrected one where the print
is wrong, our value by the paper's method, our best value, and the exact optimum where it is known.

- `gr`: Goudarzi and Rivain, "On the Multiplicative Complexity of Boolean Functions and Bitsliced
  Higher-Order Masking", full version.
- `gps`: Grosso, Prouff and Standaert, "Efficient Masked S-Boxes Processing: A Step Forward".
- `cgpz`: Coron, Greuet, Prouff and Zeitoun, "Faster Evaluation of SBoxes via Common Shares".
- `upwb`: Chen et al., "UpWB: An Uncoupled Architecture Design for White-box Cryptography Using Vectorized
  Montgomery Multiplication".

[runs.csv](runs.csv) has the command, seed, version, hardware and time of each table.
"""


def status_counts(frame: pd.DataFrame) -> dict[str, int]:
    return dict(Counter(frame["status"]))


def status_text(frame: pd.DataFrame) -> str:
    return ", ".join(f"{count} {status}" for status, count in status_counts(frame).items())


def write_report(folder: Path, titles: Mapping[str, str]) -> None:
    """Cover every table in the folder, also those of earlier runs."""
    frames = {
        name: pd.read_csv(folder / f"{name}.csv") for name in titles if (folder / f"{name}.csv").exists()
    }
    lines = [_OPENING]
    try:
        require_extra("plots", "plotting")
    except ToolError as error:
        logging.getLogger("gatewright").info("%s", error)
    else:
        from gatewright.benchmarks.plots import draw_all

        lines += [f"![{title}]({file_name})\n" for file_name, title in draw_all(frames, folder)]
    lines += ["| Table | Subject | Rows |", "|---|---|---|"]
    lines += [
        f"| [{name}]({name}.csv) | {titles[name]} | {status_text(frame)} |" for name, frame in frames.items()
    ]
    write_atomically(folder / "README.md", "\n".join(lines) + "\n")
