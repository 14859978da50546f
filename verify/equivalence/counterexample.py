"""An input that tells two designs apart, replayed on both and put in the user's names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gatewright.runtime.errors import InternalError
from gatewright.verify.equivalence.pairing import Pairing
from gatewright.verify.equivalence.unrolling import sources_of

_MAX_SHOWN = 40


@dataclass(frozen=True)
class Counterexample:
    """The values of the ports of two designs. ``x@2`` is x in cycle 2, and ``r@start`` a register's start.

    Inputs of cycles other than 0, and registers, are listed only if they are not 0.
    """

    inputs: Mapping[str, int]
    outputs: Mapping[str, int]
    reference_inputs: Mapping[str, int]
    reference_outputs: Mapping[str, int]
    #: The output bits of the first design that are wrong.
    differing: Sequence[str]
    is_sequential: bool = False

    def json(self) -> dict[str, object]:
        """Return the values as hexadecimal strings, since many JSON readers round numbers above 2**53."""
        tables = {name: table for name, table in vars(self).items() if isinstance(table, Mapping)}
        values = {name: {port: hex(value) for port, value in table.items()} for name, table in tables.items()}
        return {**values, "differing": list(self.differing)}

    def describe(self, first: str, second: str) -> str:
        same_inputs = self.reference_inputs.items() <= self.inputs.items()
        reference_input = "" if same_inputs else f" on {self._stimulus(self.reference_inputs)}"
        bits = ", ".join(self.differing[:4]) + (", ..." if len(self.differing) > 4 else "")
        rest = " (and 0 in other cycles and registers)" if self.is_sequential else ""
        return (
            f"on input {self._stimulus(self.inputs)}{rest}, {first} gives {_listed(self.outputs)} "
            f"but {second} gives {_listed(self.reference_outputs)}{reference_input} (they differ in {bits})"
        )

    def _stimulus(self, values: Mapping[str, int]) -> str:
        if not self.is_sequential or len(values) <= _MAX_SHOWN:
            return _listed(values)
        shown = dict(list(values.items())[:_MAX_SHOWN])
        return f"{_listed(shown)} and {len(values) - _MAX_SHOWN:,} more values that --json lists"


def _listed(values: Mapping[str, int]) -> str:
    return " ".join(
        f"{port}={value:#x}" if value > 1 else f"{port}={value}" for port, value in values.items()
    )


def replay(pairing: Pairing, witness: int) -> Counterexample:
    """Simulate both designs on a witness. Raise `InternalError` if they do not differ there."""
    first, second, variable_count, _ = pairing
    sources = sources_of(witness, variable_count)
    (bits, outputs), (reference_bits, reference_outputs) = first.replay(sources), second.replay(sources)
    differing = [first.tap_name(tap) for tap, a, b in zip(first.taps, bits, reference_bits) if a != b]
    if not differing:
        raise InternalError("a counterexample does not replay on the designs as they were read")
    is_sequential = any(run.state or len(run.frames) > 1 for run in (first, second))
    return Counterexample(
        first.stimulus(sources),
        outputs,
        second.stimulus(sources),
        reference_outputs,
        differing,
        is_sequential,
    )
