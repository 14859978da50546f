"""Programs of steps x ^= y, held to running them, to their files and to the exact optima."""

import random
import re
from collections import deque
from pathlib import Path

import pytest

from gatewright import InputError, Matrix, equiv, linear
from gatewright.model.algebra import gf2
from gatewright.solver.linear.elimination import eliminated


def computed_rows(steps, outputs):
    variables = [1 << i for i in range(len(outputs))]
    for target, source in steps:
        variables[target] ^= variables[source]
    return tuple(variables[variable] for variable in outputs)


def invertible(width, seed):
    return Matrix(tuple(gf2.random_basis(width, random.Random(seed))), width)


def fewest_steps(width):
    """The distance of every set of rows from the identity's, by breadth-first search."""
    distances = {frozenset(1 << i for i in range(width)): 0}
    queue = deque(distances)
    while queue:
        rows = queue.popleft()
        for following in (rows - {a} | {a ^ b} for a in rows for b in rows - {a}):
            if following not in distances:
                distances[following] = distances[rows] + 1
                queue.append(following)
    return distances


@pytest.mark.parametrize("width", [1, 2, 3, 7, 64, 65, 200])
def test_elimination_gives_the_matrix(width):
    matrix = invertible(width, width)
    assert computed_rows(*eliminated(matrix.rows)) == matrix.rows


@pytest.mark.parametrize("width", [1, 2, 5, 12, 70, 130])
def test_the_steps_compute_the_matrix(width):
    result = linear(matrix := invertible(width, 1), in_place=True, effort=0.01)
    assert computed_rows(result.steps, result.output_variables) == matrix.rows
    assert result.lower_bound <= result.xor_count == len(result.steps) <= len(eliminated(matrix.rows).steps)


def test_small_matrices_get_their_optimum():
    distances = fewest_steps(4)
    for rows in random.Random(0).sample(sorted(map(sorted, distances)), 40):
        assert linear(Matrix(tuple(rows), 4), in_place=True).xor_count == distances[frozenset(rows)]


def test_mixcolumns_takes_at_most_92_steps(cli):
    run = cli("linear", "aes_mixcolumns", "--in-place", "-o", "mix.slp", "--json")
    steps = re.findall(r"^x\[(\d+)\] \^= x\[(\d+)\]$", Path("mix.slp").read_text(), re.MULTILINE)
    assert [list(map(int, step)) for step in steps] == run.json["steps"]
    assert len(steps) == run.json["xor_count"] <= 92
    assert equiv("mix.slp", "aes_mixcolumns")


@pytest.mark.parametrize("suffix", [".slp", ".v"])
@pytest.mark.parametrize("rows", [(1,), (2, 1), (4, 3, 2, 8), (0b0101, 0b1010, 0b0001, 0b0010)])
def test_a_file_holds_the_matrix_even_where_variables_only_move(tmp_path, rows, suffix):
    linear(matrix := Matrix(rows, len(rows)), path := tmp_path / f"a{suffix}", in_place=True)
    assert equiv(path, matrix)


def test_the_jobs_do_not_change_the_program():
    one, two = (linear("joltik", in_place=True, effort=0.05, jobs=jobs).steps for jobs in (1, 2))
    assert one == two


@pytest.mark.parametrize("rows", [[[1, 1], [1, 1]], [[1, 1, 0], [0, 1, 1]]])
def test_only_an_invertible_matrix_is_taken(rows):
    with pytest.raises(InputError, match="only an invertible matrix"):
        linear(rows, in_place=True)


@pytest.mark.parametrize("option", [{"max_depth": 9}, {"method": "paar"}, {"arrivals": [0] * 16}])
def test_options_of_the_other_searches_are_refused(option):
    with pytest.raises(InputError, match="a search of its own"):
        linear("joltik", in_place=True, **option)
