"""XOR counts beside the best known ones, for the catalogue's matrices and the constants of the AES field.

The records are those of November 2026, from the sources that docs/measurements/circuits.md names.
"""

import random
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from gatewright.api.bound.xor import XorBound, bound_xor
from gatewright.api.linear import LinearResult, linear
from gatewright.benchmarks.timing import publish
from gatewright.formats.tables.matrices import load_matrix
from gatewright.model.algebra.matrix import Matrix
from gatewright.runtime.budget import Budget

Row = dict[str, object]

#: The best known count at any depth, the least depth, and the best known count there.
RECORDS: dict[str, tuple[int, int, int | None]] = {
    "aes_mixcolumns": (88, 3, 97),
    "aes_inv_mixcolumns": (88, 5, 118),
    "anubis_clefia_m0": (91, 4, None),
    "anubis_0x11b": (99, 4, None),
    "clefia_m1": (99, 4, 113),
    "twofish": (106, 4, 141),
    "fox_mu4": (119, 4, 141),
    "joltik": (42, 3, 46),
    "smallscale_aes": (42, 3, 45),
    "midori": (24, 2, 24),
    "prince_m0": (24, 2, 24),
    "skinny": (12, 2, 12),
    "camellia_p": (16, 3, 19),
    "khazad": (340, 5, 1055),
    "whirlpool": (390, 5, 759),
    "mds_klsw17_16": (32, 3, None),
    "mds_ls16_16": (43, 3, 43),
    "mds_jpst17_16": (39, 3, 43),
    "mds_ss16_involutory_16": (37, 3, 40),
    "mds_jpst17_32": (78, 3, 86),
    "mds_skop15_32": (86, 3, 94),
    "gf256_mul_68": (13, 3, 14),
    "gf256_mul_d1": (14, 3, 16),
    "gf256_mul_8d": (3, 1, 3),
}


class _ProgressClock:
    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def read(self) -> Row:
        wall, cpu = time.perf_counter() - self._wall, time.process_time() - self._cpu
        return {"seconds": round(wall, 2), "cpu_seconds": round(cpu, 2)}


def matrices(
    names: Sequence[str] = tuple(RECORDS), time_limit: float | None = None, jobs: int | None = None
) -> pd.DataFrame:
    """Search each matrix at any depth and at its least depth, with seed 0."""
    return _frame(row for name in names for row in _matrix_rows(name, time_limit, jobs))


def _frame(rows: Iterable[Row]) -> pd.DataFrame:
    """Collect the rows in a frame. Each takes seconds, so it is also printed as it comes."""
    shown = []
    for row in rows:
        print(*row.values(), file=sys.stderr)
        shown.append(row)
    return pd.DataFrame(shown).convert_dtypes()


def _matrix_rows(name: str, time_limit: float | None, jobs: int | None) -> Iterator[Row]:
    record, min_depth, shallow_record = RECORDS[name]
    for max_depth, best_known in ((None, record), (min_depth, shallow_record)):
        budget, clock = Budget(time_limit=time_limit, jobs=jobs), _ProgressClock()
        result = linear(name, max_depth=max_depth, budget=budget)
        counts = {"best_known": best_known, "xor_count": result.xor_count, "depth": result.depth}
        limits = {"time_limit": time_limit, "jobs": budget.workers}
        yield (
            {"matrix": name, "size": result.matrix.inputs, "max_depth": max_depth}
            | counts
            | limits
            | clock.read()
        )


def constants(jobs: int | None = None) -> pd.DataFrame:
    """Total the XORs for 0x02 to 0xff modulo 0x11b. `bound_xor` settles what `linear` leaves open."""
    return _frame(row for max_depth in (3, None) for row in _constant_rows(max_depth, Budget(jobs=jobs)))


def _constant_rows(max_depth: int | None, budget: Budget) -> Iterator[Row]:
    def row(function: str, results: Sequence[LinearResult | XorBound]) -> Row:
        totals = {"constants": len(results), "xor_count": sum(r.circuit.xor_count for r in results)}
        proved = {"proved_optimal": sum(r.optimal for r in results)}
        return {"function": function, "max_depth": max_depth} | totals | proved | clock.read()

    clock = _ProgressClock()
    found = [linear(constant=c, poly=0x11B, max_depth=max_depth, budget=budget) for c in range(2, 256)]
    yield row("linear", found)
    clock = _ProgressClock()
    if open_ones := [result.matrix for result in found if not result.optimal]:
        yield row("bound_xor", [bound_xor(m, max_depth=max_depth, budget=budget) for m in open_ones])


def methods(jobs: int | None = None) -> pd.DataFrame:
    """Return the methods side by side, each with its default amount of work."""
    rng = random.Random(0)
    dense = Matrix(tuple(rng.getrandbits(256) for _ in range(256)), 256, "random_256")
    greedy = ("backward", "paar", "boyar-peralta")
    cases = [(load_matrix(name), method) for name in ("joltik", "aes", "twofish") for method in greedy]
    cases += [(dense, "paar"), (dense, "auto")]
    return _frame(_method_row(matrix, method, Budget(jobs=jobs)) for matrix, method in cases)


def _method_row(matrix: Matrix, method: str, budget: Budget) -> Row:
    clock = _ProgressClock()
    result = linear(matrix, method=method, budget=budget)
    counts = {"xor_count": result.xor_count, "depth": result.depth}
    return {"matrix": matrix.name, "method": method} | counts | clock.read()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", default="matrices", choices=("matrices", "constants", "methods"))
    parser.add_argument("--only", nargs="+", default=tuple(RECORDS), choices=tuple(RECORDS), metavar="NAME")
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    # Load the kernels, or compile them, before any clock runs.
    for max_depth in (None, 3):
        linear("gf256_mul_68", max_depth=max_depth)
    if arguments.table == "matrices":
        frame = matrices(arguments.only, arguments.time_limit, arguments.jobs)
    else:
        frame = (constants if arguments.table == "constants" else methods)(arguments.jobs)
    publish(frame, f"linear_{arguments.table}")


if __name__ == "__main__":
    main()
