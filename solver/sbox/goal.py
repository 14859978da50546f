"""What a search for an S-box circuit has to beat, and the best that has been found."""

import math
from dataclasses import dataclass, field

from gatewright.model.circuit.and_program import AndProgram
from gatewright.model.circuit.gates import Circuit


@dataclass
class Goal:
    """The state that the methods share. Each can skip work that cannot improve on it."""

    max_and_depth: int | None = None
    #: Scales the work of the searches.
    effort: float = 1.0
    #: The improved method tries up to alpha 2^delta systems for each count.
    alpha: int = 8
    delta: int | None = None
    #: How many ANDs will run at once.
    group: int = 1
    #: Whether to save ANDs even where each costs many XORs. Masking pays for XORs too, so it does not.
    at_any_price: bool = False
    #: A circuit that the user gave, from which the walk can start.
    given: Circuit | None = None
    #: The best programs so far, all with the same count and depth.
    leaders: list[AndProgram] = field(default_factory=list, init=False)
    method: str = ""
    #: No circuit within the AND depth has fewer ANDs.
    lower: int = 0

    @property
    def best(self) -> AndProgram | None:
        return self.leaders[0] if self.leaders else None

    @property
    def depth(self) -> float:
        return math.inf if self.max_and_depth is None else self.max_and_depth

    @property
    def ceiling(self) -> int:
        """The count that a program must go below."""
        return 1 << 30 if self.best is None else self.best.and_count

    @property
    def is_met(self) -> bool:
        return self.ceiling <= self.lower

    def offer(self, program: AndProgram, method: str) -> None:
        """Keep the program if it fits the depth and is no worse, by its ANDs and then by their depth."""
        if program.and_depth > self.depth:
            return
        if self.best is None or _cost(program) < _cost(self.best):
            self.leaders, self.method = [program], method
        elif _cost(program) == _cost(self.best) and method == self.method and program not in self.leaders:
            self.leaders.append(program)


def _cost(program: AndProgram) -> tuple[int, int]:
    return program.and_count, program.and_depth
