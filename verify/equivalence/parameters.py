"""The check that pairing by position joins the parameters of C functions as a caller would.

A function's ports are only what it happens to read and write. So ``a ^= b`` and ``b ^= a`` have the same
circuit, and only their parameters tell them apart.
"""

from collections.abc import Sequence

from gatewright.model.circuit.design import Design
from gatewright.runtime.errors import InputError


def require_same_parameters(
    sides: Sequence[tuple[Design, str]], meetings: Sequence[tuple[str, str]], kind: str
) -> None:
    """Raise `InputError` unless each two ``inputs`` or ``outputs`` that meet can be one parameter.

    ``sides`` has the two designs with their labels, and ``meetings`` the names of each two bits.
    """
    (first, first_label), (second, second_label) = sides
    if not (first.program or second.program):
        return
    pairs = list(dict.fromkeys((a.partition("[")[0], b.partition("[")[0]) for a, b in meetings))
    renamed = [(a, b) for a, b in pairs if a != b]
    ours, theirs = (dict(each.program.parameters if each.program else ()) for each in (first, second))
    if list(ours.values()) == list(theirs.values()):
        partners = dict(zip(ours, theirs))
        wrong = [(a, b) for a, b in pairs if partners.get(a, a) != b] if renamed else []
    else:
        wrong = [(a, b) for a, b in renamed if a in _rivals(second, kind) or b in _rivals(first, kind)]
    for a, b in wrong:
        raise InputError(
            f"among the {kind}, {a} of {first_label} would meet {b} of {second_label}, which is another "
            "parameter; if that is meant, connect them with --port"
        )


def _rivals(design: Design, kind: str) -> set[str]:
    """The names with which a port of the other design would have a better partner than its position gives."""
    if not (design.program or design.named_ports):
        return set()
    inputs, outputs = (
        {name.partition("[")[0] for name in each} for each in (design.input_names, design.output_names)
    )
    unused = dict(design.program.parameters).keys() - inputs - outputs if design.program else set()
    return unused | (inputs if kind == "inputs" else outputs)
