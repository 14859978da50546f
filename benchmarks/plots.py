"""The plots of the report, each drawn from one reproduced table."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from gatewright.runtime.files import atomic_output

_OURS = "tab:red"


class _Plot(NamedTuple):
    table: str
    title: str
    draw: Callable[[Axes, pd.DataFrame], None]


def draw_all(frames: Mapping[str, pd.DataFrame], folder: Path) -> Iterator[tuple[str, str]]:
    """Draw each plot whose table is there, and yield its file name and title."""
    for name, (table, title, draw) in _PLOTS.items():
        if table in frames:
            figure = Figure(figsize=(7, 4.6), layout="constrained")
            axes = figure.add_subplot(title=title)
            draw(axes, frames[table])
            axes.set_axisbelow(True)
            axes.grid(alpha=0.3)
            figure.legend(loc="outside lower center", ncols=2, frameon=False)
            with atomic_output(folder / f"{name}.png") as stream:
                figure.savefig(stream, format="png", dpi=110)
            yield f"{name}.png", title


def _plain_log_scale(axes: Axes, ticks: list[float]) -> None:
    axes.set_yscale("log")
    axes.set_yticks(ticks)
    axes.yaxis.set_major_formatter(ScalarFormatter())
    axes.yaxis.set_minor_locator(NullLocator())


def _ands_by_width(axes: Axes, frame: pd.DataFrame) -> None:
    labels = {"theorem2": "Theorem 2", "generic": "generic method", "improved": "improved method, in theory"}
    for method, label in labels.items():
        rows = frame[frame["method"] == method]
        axes.plot(
            rows["n"], rows["corrected"].fillna(rows["printed"]), "o--", markersize=4, label=f"paper: {label}"
        )
    axes.plot(rows["n"], rows["best"], "o-", color=_OURS, label="Gatewright")
    for n, count in zip(rows["n"], rows["best"]):
        axes.annotate(str(count), (n, count), (6, -11), textcoords="offset points", color=_OURS)
    _plain_log_scale(axes, [5, 10, 20, 50, 100, 200])
    axes.margins(0.09, 0.1)
    axes.set(xlabel="bits of a random permutation", ylabel="AND gates")


def _distribution(axes: Axes, frame: pd.DataFrame) -> None:
    note, rows = frame["note"].iloc[0], frame[frame["count"] != "mean"]
    counts, ours = rows["count"].astype(int), f" ({note})" if isinstance(note, str) else ""
    axes.bar(counts - 0.2, rows["printed"], 0.4, label="paper: as printed")
    axes.bar(counts + 0.2, rows["paper_method"], 0.4, label=f"paper's method, run here{ours}")
    axes.bar(counts, rows["best"], 0.4, color=_OURS, label=f"Gatewright{ours}")
    axes.set(xlabel="AND gates", ylabel="S-boxes per thousand", xticks=range(counts.min(), counts.max() + 1))


def _cycles(axes: Axes, frame: pd.DataFrame) -> None:
    rows = frame[frame["n"] == 8]
    for method, printed in rows.groupby("method", sort=False):
        axes.semilogy(printed["d"], printed["printed"], "o--", markersize=4, label=f"paper: {method}")
    ours = rows.dropna(subset="best")
    axes.semilogy(ours["d"], ours["best"], "o-", color=_OURS, label="Gatewright")
    axes.set(xlabel="shares", ylabel="ARM7 cycles for 16 random 8-bit S-boxes", xticks=range(2, 21, 2))


def _verification(axes: Axes, frame: pd.DataFrame) -> None:
    for (name, goal, model), rows in frame.groupby(["name", "goal", "model"], sort=False):
        axes.semilogy(rows["shares"], rows["best"], "o-", label=f"{name}: {str(goal).upper()}, {model} model")
    axes.set(xlabel="shares", ylabel="CPU seconds")


_PLOTS = {
    "ands-by-width": _Plot("gr-2", "AND count against width", _ands_by_width),
    "distribution": _Plot("gr-9", "AND counts of random 8-bit S-boxes", _distribution),
    "cycles": _Plot("gr-13", "Cycles against shares", _cycles),
    "verification": _Plot("verification", "Verification time against shares", _verification),
}
