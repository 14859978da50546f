"""Loading the function that a masked design is claimed to compute."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from gatewright.api.readings import by_position, how_read
from gatewright.formats.gadgets.functions import function_of, function_of_equations
from gatewright.formats.options import SourceOptions
from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit
from gatewright.model.circuit.ports import crossed_ports, family_of, renamed_port
from gatewright.model.masking.gadget import Gadget
from gatewright.model.masking.words import Function
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath

_LIBRARIES = ("liberty", "sources", "include", "define", "file_list", "param")


def claimed_function(gadget: Gadget, reference: str | Circuit | SBox | None) -> tuple[str, Function] | None:
    if isinstance(reference, Circuit):
        _refuse_crossed_names(gadget, reference)
    if isinstance(reference, Circuit | SBox):
        return reference.name, function_of(reference, gadget)
    equations = reference or gadget.computes
    return (equations, function_of_equations(equations, gadget)) if equations else None


def _refuse_crossed_names(gadget: Gadget, reference: Circuit) -> None:
    """Ports correspond by position, which must not part those of one name."""
    for ours, theirs in _meeting_names(gadget, reference):
        if crossed_ports(ours, theirs):
            own, other = (" ".join([*dict.fromkeys(names)][:8]) for names in (ours, theirs))
            raise InputError(
                f"{reference.name} has the ports {other}, and the gadget has {own}; list them in one order"
            )


def _meeting_names(gadget: Gadget, reference: Circuit) -> Iterator[tuple[list[str], Sequence[str]]]:
    """Yield the names that the gadget and the reference have for the input bits, and then for the outputs."""
    degree, outputs = gadget.field.degree, [sharing.name for sharing in gadget.outputs]
    for words, theirs in (gadget.argument_names, reference.input_names), (outputs, reference.output_names):
        # An element of a larger field meets a whole vector.
        vectors = theirs if degree == 1 else [*map(family_of, theirs)]
        yield [name for name in words for _ in range(degree)], vectors


def how_both_read(gadget: Gadget, gadget_read_as: str, reference: str | Circuit | SBox | None) -> str:
    """Say what the readers inferred, and which ports meet by position under different names."""
    if not isinstance(reference, Circuit | SBox):
        return how_read({"the gadget": gadget_read_as})
    sides = _meeting_names(gadget, reference) if isinstance(reference, Circuit) else ()
    renamed = [example for ours, theirs in sides for example in renamed_port(ours, theirs)]
    read_as = how_read({"the gadget": gadget_read_as, reference.name: reference.read_as})
    return "; ".join(filter(None, [by_position(renamed), read_as]))


def load_reference(
    names: Sequence[str],
    computes: str | Path | Circuit | SBox | None,
    folder: FilePath | None,
    reading: SourceOptions | None = None,
) -> str | Circuit | SBox | None:
    """Return the circuit or the S-box that ``computes`` names. Equations in ``names`` stay text."""
    if not isinstance(computes, str | Path):
        return computes
    text, path = str(computes), Path(folder or "", computes)
    is_equation = not set(text).isdisjoint("=+*&^~") or text.strip() in names
    if isinstance(computes, str) and is_equation and not os.access(path, os.F_OK):
        return text
    from gatewright.api.operands import as_function, load_design, load_operand

    libraries = _libraries(computes, folder, reading or {})
    if libraries.get("param"):
        # The reference need not have the parameters of the design.
        return as_function(load_design(computes, folder=folder, **libraries).circuit())
    return cast(Circuit | SBox, load_operand(computes, folder=folder, matrices=False, **libraries))


def load_clocked_reference(
    computes: str | Path | Circuit | SBox | Design | None, folder: FilePath | None, reading: SourceOptions
) -> Design:
    """Load the design that ``computes`` names, with its registers. Raise `InputError` if there is none."""
    from gatewright.api.operands import load_design

    if computes is None:
        raise InputError("reference_cycles has no effect unless a function is claimed")
    return load_design(computes, folder=folder, **_libraries(computes, folder, reading))


def _libraries(
    computes: str | Path | Circuit | SBox | Design, folder: FilePath | None, reading: SourceOptions
) -> SourceOptions:
    """Return the options of the design that hold for its reference too."""
    from gatewright.api.operands import circuit_path, sources_for
    from gatewright.formats.registry import format_of

    path = circuit_path(computes, folder)
    found = format_of(path, {}) if path else None
    if found and found.name == "c":
        sources = sources_for(True, reading.get("sources"))
        reading, heeded = reading | {"sources": sources}, ["define", "include", *["sources"] * bool(sources)]
    else:
        heeded = found.keywords.split() if found and found.is_netlist else []
    return cast(
        SourceOptions, {key: reading.get(key) for key in _LIBRARIES if key in heeded and key in reading}
    )
