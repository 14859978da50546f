"""The store of terms, the reuse of a round's proof, and the engine for multiplexers, against simulation."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from circuit_samples import mutant, random_circuit, restructured

from gatewright.model.circuit.gates import vector_names
from gatewright.model.circuit.graph import FALSE, Graph
from gatewright.runtime.abc import abc_program
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import UndecidedError
from gatewright.verify.equivalence.machine import bits_of, choice
from gatewright.verify.equivalence.miter import Miter
from gatewright.verify.equivalence.outside import by_abc_sweeping
from gatewright.verify.equivalence.rounds import Rounds
from gatewright.verify.equivalence.selection import by_selection
from gatewright.verify.equivalence.terms import UNKNOWN, Program, RoundTerms

BUDGET = Budget(jobs=1)
WIDTH = 24


def test_terms_have_the_values_of_the_circuit():
    for seed in range(200):
        rng, circuit = Random(seed), random_circuit(seed, inputs=6, gates=30, outputs=4)
        terms = RoundTerms(rng)
        choices = [0, 1, UNKNOWN, *(int(each) ^ flip for each in terms.variables(3) for flip in (0, 1))]
        inputs = [rng.choice(choices) for _ in range(6)]
        outputs = terms.apply(Program(circuit), [np.array(inputs, np.int32)]).tolist()

        def value(literal, terms=terms, rng=rng):
            lanes = rng.getrandbits(64) if literal >> 1 == 1 else int(terms.signatures[literal >> 1])
            return lanes ^ (literal & 1) * (2**64 - 1)

        for literal, wanted in zip(outputs, circuit.simulate(list(map(value, inputs)), 2**64 - 1)):
            assert literal >> 1 == 1 or value(literal) == wanted, seed


def round_of(is_spelt_with_or, trapdoor=None):
    """Chi of a state plus a key. With a trapdoor, one bit is wrong for that one sum."""
    graph = Graph(2 * WIDTH)
    x = list(map(graph.xor, graph.inputs[:WIDTH], graph.inputs[WIDTH:]))
    y = [
        graph.xor(graph.xor(x[i - 2], x[i - 1]), graph.or_(x[i - 1], x[i]))
        if is_spelt_with_or
        else graph.xor(x[i - 2], graph.and_(x[i - 1] ^ 1, x[i]))
        for i in range(WIDTH)
    ]
    if trapdoor is not None:
        rare = 1
        for bit, wanted in zip(x, bits_of(trapdoor, WIDTH)):
            rare = graph.and_(rare, bit ^ wanted ^ 1)
        y[3] = graph.xor(y[3], rare)
    return Program(graph.circuit(vector_names("x", 2 * WIDTH), y))


def followed(cores, rounds_in_a_cycle=1):
    """Whether the rounds of a core give the names of as many rounds of the reference."""
    terms, reference = RoundTerms(Random(0)), round_of(False)
    rounds, keys = Rounds(terms, BUDGET), [terms.variables(WIDTH) for _ in cores]
    state = wanted = rounds.start(WIDTH)
    for key in keys:
        wanted = rounds.step(reference, [wanted, key])
    for number, (core, key) in enumerate(zip(cores, keys), 1):
        state = terms.apply(core, [state, key])
        state = state if number % rounds_in_a_cycle else rounds.named(state)
    return np.array_equal(state, wanted), rounds.proofs, rounds.reuses


def test_a_repeated_round_is_proved_once():
    assert followed([round_of(True)] * 100) == (True, 1, 99)
    assert followed([round_of(True)] * 100, rounds_in_a_cycle=2) == (True, 1, 49)


@pytest.mark.parametrize("place", [0, 7, 19])
def test_a_round_that_is_seldom_wrong_gets_no_earlier_proof(place):
    cores = [round_of(True)] * 20
    cores[place] = round_of(True, trapdoor=0x5A3C96)
    with pytest.raises(UndecidedError):
        followed(cores)


def read_port(is_tree, selects=3):
    graph = Graph(selects + (1 << selects))
    address, words = graph.inputs[:selects], graph.inputs[selects:]
    if is_tree:
        for select in address:
            words = [choice(graph, select, low, high) for low, high in zip(words[::2], words[1::2])]
    else:
        total = FALSE
        for number, word in enumerate(words):
            chosen = 1
            for select, bit in zip(address, bits_of(number, selects)):
                chosen = graph.and_(chosen, select ^ bit ^ 1)
            total = graph.or_(total, graph.and_(chosen, word))
        words = [total]
    return graph.circuit(vector_names("x", len(graph.inputs)), words)


def test_a_tree_of_multiplexers_equals_a_decoder():
    assert not by_selection(Miter.of(read_port(True, 7), read_port(False, 7)), BUDGET).open.pairs


def test_selection_proves_only_what_is_equal():
    proved = Counter()
    for seed in range(1500):
        first = read_port(True) if seed % 2 else random_circuit(seed, inputs=5, gates=12, outputs=1)
        second = read_port(False) if seed % 2 else restructured(first, seed)
        miter = Miter.of(first, second := mutant(second, seed))
        if miter.pairs and not by_selection(miter, BUDGET).open.pairs:
            proved[seed % 2] += 1
            assert first.truth_tables() == second.truth_tables(), seed
    assert min(proved[0], proved[1]) >= 5


@pytest.mark.skipif(abc_program() is None, reason="ABC is not installed")
def test_abc_removes_exactly_the_equal_pairs():
    for seed in range(8):
        first = random_circuit(seed, inputs=8, gates=60, outputs=8)
        miter = Miter.of(first, mutant(restructured(first, seed), seed))
        tables = [circuit.truth_tables() for circuit in miter.circuits()]
        differing = [pair for pair, a, b in zip(miter.pairs, *tables) if a != b]
        assert list(by_abc_sweeping(miter, BUDGET).open.pairs) == differing
