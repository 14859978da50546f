import random
import sys

import pytest

import gatewright
from gatewright.benchmarks.command_cases import Inputs
from gatewright.benchmarks.commands import SERIES, measure
from gatewright.benchmarks.peers import Peers
from gatewright.benchmarks.timing import time_process
from gatewright.cli.main import build_parser


@pytest.mark.parametrize("series", SERIES)
def test_the_small_case_of_a_series_works_both_ways(cli, tmp_path, series):
    case = next(SERIES[series](Inputs(tmp_path, random.Random(1), Peers())))
    run = cli(*case.arguments)
    assert run.status == 0, run.err
    assert eval(case.call, {"gw": gatewright})


def test_every_command_has_a_series():
    (commands,) = (action.choices for action in build_parser()._actions if action.choices)
    assert {name.partition("-")[0] for name in SERIES} == set(commands)


def test_each_way_gets_a_row():
    frame = measure(["list"])
    assert list(frame["way"]) == ["cli", "cli", "api"]
    assert list(frame["status"]) == [0, 0, 0]


def test_the_peak_memory_is_the_child_s_own():
    def peak(megabytes):
        return time_process([sys.executable, "-S", "-c", f"b'x' * ({megabytes} << 20)"]).peak_mb

    assert peak(0) < 30
    assert 200 < peak(200) < 230
