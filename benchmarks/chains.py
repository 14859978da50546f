"""The cheapest chain of every cyclotomic class, by each engine, with the CPU time for all of them."""

import time

import pandas as pd

from gatewright.api.chain import chain_classes
from gatewright.benchmarks.timing import publish
from gatewright.runtime.budget import Budget

RUNS = [(bits, engine) for bits in (4, 6, 8) for engine in ("search", "sat", "smt")] + [(10, "search")]


def measure() -> pd.DataFrame:
    rows = []
    for bits, engine in RUNS:
        started = time.process_time()
        results = chain_classes(bits, engine=engine, budget=Budget(jobs=1))
        seconds = round(time.process_time() - started, 2)
        rows += [(bits, engine, r.exponents[0], r.type2, r.type3, r.optimal, seconds) for r in results]
    columns = ["bits", "engine", "leader", "type2", "type3", "optimal", "seconds_for_all_classes"]
    return pd.DataFrame(rows, columns=columns)


if __name__ == "__main__":
    publish(measure(), "chains")
