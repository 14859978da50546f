"""From one circuit format to another, gate for gate."""

from dataclasses import replace
from typing import Unpack

from gatewright.api.flags import TableFlags
from gatewright.api.operands import Operand, as_circuit, defined_design, load_alone
from gatewright.formats.circuits.files import check_output_path, write_circuit
from gatewright.formats.options import NO_OPTIONS, ReadOptions, TableOptions, file_options
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit
from gatewright.runtime.budget import start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath, located
from gatewright.runtime.keywords import public
from gatewright.runtime.memory import collection_paused


class ConvertFlags(TableFlags, ReadOptions, total=False):
    """Since ``source`` is the operand here, the flag ``--source`` is the keyword ``sources``."""


@public
def convert(
    source: Operand,
    output: FilePath,
    *,
    name: str | None = None,
    options: TableOptions = NO_OPTIONS,
    **flags: Unpack[ConvertFlags],
) -> Circuit:
    """Write a circuit in the format that the extension of ``output`` names.

    An S-box, a matrix or a field operation is written as its definition, with no search for a small circuit.
    Registers keep their initial values and their clock edge, and may have feedback.

    Parameters
    ----------
    name
        The name of the module or function. By default it keeps its own.
    flags
        How to read the source; see `read_design`.

    Returns
    -------
    Circuit
        What was written. If there is feedback, it is one clock cycle: the registers follow the inputs, and
        their next values follow the outputs.

    Raises
    ------
    InputError
        If the source is faulty, or if the output's format is unknown or cannot hold registers.
    """
    reading: ReadOptions = flags
    design = write_converted(source, output, name, options, reading)
    try:
        return design.circuit()
    except InputError:
        return design.logic


@collection_paused()
def write_converted(
    source: Operand, output: FilePath, name: str | None, options: TableOptions, reading: ReadOptions
) -> Design:
    """Like `convert`, but return the design."""
    check_output_path(output)
    budget = start(reading.get("budget"))
    loaded = load_alone(source, file_options(reading, table=options, budget=budget))
    design = loaded if isinstance(loaded, Design) else Design(as_circuit(loaded), read_as=loaded.read_as)
    design = defined_design(design, source, budget)
    if name is not None:
        design = replace(design, logic=replace(design.logic, name=name))
    with located(output):
        write_circuit(design, output)
    return design
