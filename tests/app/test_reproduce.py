import csv
import re

import pytest

from gatewright import Budget, OutOfBudgetError
from gatewright.benchmarks import lab as lab_module
from gatewright.benchmarks.lab import Lab
from gatewright.benchmarks.papers import table
from gatewright.benchmarks.papers.table import recomputed, searched
from gatewright.benchmarks.reproduce import TABLES
from gatewright.solver.checkpoint import Checkpoint

QUICK = ["gr-6", "gr-7", "gr-10", "gr-15", "gps-1", "gps-2", "gps-6", "gps-7", "cgpz-2"]


def test_the_quick_tables_are_no_worse_than_the_papers(cli, tmp_path):
    run = cli("reproduce", *QUICK, "-o", "out", "--jobs", 1, "--json")
    assert (run.status, list(run.json["tables"])) == (0, QUICK)
    assert run.json["tables"]["gps-7"]["statuses"] == {"matches": 12, "misprint": 1}
    with (tmp_path / "out/gr-15.csv").open() as stream:
        (row,) = csv.DictReader(stream)
    assert (row["printed"], row["best"], row["exact"]) == ("11", "8", "8")
    assert cli("equiv", "out/gr-15.slp", "sc2000_5").status == 0
    assert all(f"({name}.csv)" in (tmp_path / "out/README.md").read_text() for name in QUICK)


@pytest.mark.parametrize("name", ["README.md", "runs.csv"])
def test_a_file_of_the_users_own_is_left_alone(cli, tmp_path, name):
    (tmp_path / name).write_text("mine")
    run = cli("reproduce", "gr-7", "-o", ".")
    assert (run.status, [path.read_text() for path in tmp_path.iterdir()]) == (2, ["mine"])
    assert f"{name}: is not as reproduce wrote it" in run.err


def test_the_report_covers_earlier_tables_that_are_still_whole(cli, tmp_path):
    cli("reproduce", "gr-6", "gr-7", "gps-1", "--full", "-o", ".", "--jobs", 1)
    (tmp_path / "gr-6.csv").write_text((tmp_path / "gr-6.csv").read_text().replace(",", ";"))
    (tmp_path / "gps-1.csv").unlink()
    assert cli("reproduce", "gps-6", "-o", ".", "--jobs", 1).status == 0
    rows = re.findall(r"\| \[(.*?)].*\| (\S+) \|", (tmp_path / "README.md").read_text())
    assert rows == [("gr-7", "`--full`"), ("gps-6", "default")]


def test_a_worse_row_exits_1(cli, monkeypatch):
    monkeypatch.setitem(TABLES, "gr-1", table.Table("", lambda _: [searched({}, 4, best=5)]))
    assert cli("reproduce", "gr-1", "-o", "out").status == 1


def test_an_unknown_table_is_refused(cli, tmp_path):
    run = cli("reproduce", "gr-99", "-o", "out")
    assert (run.status, "no table 'gr-99'" in run.err, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(
    ("row", "status"),
    [
        (recomputed({}, 87, 81, 81), "misprint"),
        (recomputed({}, 87, 87, 81), "worse"),
        (recomputed({}, 87, 81), "worse"),
        (searched({}, 61, 60, paper_method=61, best=51), "worse"),
        (searched({}, 61, 60, paper_method=59), "better"),
        (searched({}, 61, best=61), "matches"),
    ],
)
def test_statuses(row, status):
    assert row["status"] == status


def test_a_run_resumes_but_not_from_other_inputs_or_another_version(tmp_path, monkeypatch):
    calls = []

    def square(budget, value):
        calls.append(value)
        if calls == [0, 1, 2]:
            budget.stop()
        return value * value

    def run(seed=0):
        lab = Lab(Budget(jobs=1, seed=seed), journal=Checkpoint(tmp_path / "journal"))
        return lab.run(square, [{"value": value} for value in range(4)])

    with pytest.raises(OutOfBudgetError):
        run()
    assert (run(), calls) == ([0, 1, 4, 9], [0, 1, 2, 2, 3])
    run(seed=1)
    monkeypatch.setattr(lab_module, "code_digest", lambda: "another")
    run()
    assert calls[5:] == [0, 1, 2, 3] * 2


def test_the_printed_figures_match_their_source(shared):
    for path in (shared / "data/tables").glob("*.csv"):
        if path.stem in TABLES and path.stem not in {"upwb-7", *(f"gr-{n}" for n in range(15, 20))}:
            with path.open(encoding="utf-8") as stream:
                assert table.printed_rows(path.stem) == list(csv.DictReader(stream))
