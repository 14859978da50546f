"""What an encoding hands to a solver: a formula, and the way back from a model to a circuit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from gatewright.encodings.cnf import Cnf

Solution = TypeVar("Solution")


@dataclass(frozen=True)
class SatQuery(Generic[Solution]):
    cnf: Cnf
    #: Takes the literals that are true.
    decode: Callable[[frozenset[int]], Solution]
    #: A good way to split the formula. The cubes need not cover it.
    cubes: Sequence[tuple[int, ...]] = ()
    #: The arguments, beyond the encoding itself, on which an unsatisfiable answer rests.
    rules: Sequence[str] = ()
    #: Numbers of leading clauses that are often unsatisfiable already, and then much easier to refute.
    stages: Sequence[int] = ()
    #: Ways to split a cube that turns out hard, one after the other.
    splits: Sequence[Sequence[tuple[int, ...]]] = ()
