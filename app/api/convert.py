"""From one circuit format to another, gate for gate."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gatewright.api.operands import Operand, as_circuit, load_operand
from gatewright.model.circuit import Circuit, Op
from gatewright.model.formats.circuits import check_output_path, write_circuit
from gatewright.model.formats.tables import NO_OPTIONS, TableOptions
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath


def convert(
    source: Operand,
    output: FilePath,
    *,
    bit_order: str = "lsb",
    top: str | None = None,
    liberty: FilePath | Sequence[FilePath] | None = None,
    sources: Sequence[FilePath] = (),
    name: str | None = None,
    options: TableOptions = NO_OPTIONS,
    budget: Budget | None = None,
) -> Circuit:
    """Write a circuit in the format that the extension of ``output`` names, and return it.

    An S-box, a matrix or a field operation is written as its definition, with no search for a small circuit.

    Parameters
    ----------
    bit_order, top, liberty, sources
        How to read a circuit file; see `read_design`.
    name
        The name of the module or function. By default it keeps its own.
    """
    check_output_path(output)
    loaded = load_operand(
        source, options, bit_order=bit_order, top=top, liberty=liberty, sources=sources, budget=start(budget)
    )
    circuit = as_circuit(loaded)
    suffix = Path(output).suffix.lower()
    if circuit.op_counts[Op.REGISTER] and suffix in (".bristol", ".c"):
        raise InputError(f"the circuit has registers, which a {suffix} file cannot hold", output)
    if name is not None:
        circuit = replace(circuit, name=name)
    write_circuit(circuit, output)
    return circuit
